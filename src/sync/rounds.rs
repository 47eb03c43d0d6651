//! The steps of one sync, in their order.

use std::thread;
use std::time::Duration;

use anyhow::{Context, Result};

use super::access::{self, Access};
use super::base::Base;
use super::branch::{Branch, Layout, Push};
use super::files::{SyncedFile, all_in};
use super::git::{Git, Refusal};
use super::incoming::{self, Unwritten};
use super::key::Key;
use super::outgoing::{self, Outgoing};
use super::purge::{self, Purge};
use super::report::Report;
use super::{SyncOptions, SyncStep, removed, stored};
use crate::home::{Deletions, FORGOTTEN_FILE, Home};
use crate::id::Id;
use crate::log::forgotten;
use crate::{ingest, log, projects, text};

const MOST_ROUNDS: u32 = 10;
/// Another machine may be in the middle of its own push, so a rejection is believed only after this
/// many.
const TRIES_AT_ONE_TIP: u32 = 3;

/// git leaves a few loose files for each commit, and they are packed after this many.
const PUSHES_BETWEEN_PACKING: u64 = 200;

/// One sync, which is as many rounds as it takes.
pub struct Run<'a> {
    home: &'a Home,
    options: &'a SyncOptions<'a>,
    pub git: Git,
    pub report: Report,
    access: Option<Access>,
    /// The remote has answered, so a failure may lie with our git objects.
    pub has_reached_remote: bool,
}

/// One attempt, at one commit of the remote's.
pub struct Round<'a> {
    pub home: &'a Home,
    pub options: &'a SyncOptions<'a>,
    pub git: &'a Git,
    pub branch: Branch,
    pub base: Base,
    pub deletions: Deletions,
    pub report: &'a mut Report,
}

impl<'a> Run<'a> {
    pub fn new(home: &'a Home, options: &'a SyncOptions, git: Git, remote: String) -> Self {
        let report = Report {
            has_dropped_password: remote != git.remote,
            remote,
            is_dry_run: home.is_dry_run(),
            ..Report::default()
        };
        Self { home, options, git, report, access: None, has_reached_remote: false }
    }

    pub fn until_pushed(&mut self) -> Result<()> {
        let mut tip = self.fetch()?;
        let mut tries = 0;
        let mut first_refusal = None;
        for round in 1.. {
            let Some(refusal) = self.round(tip.clone())? else { break };
            let before = std::mem::replace(&mut tip, self.fetch()?);
            tries = if tip == before { tries + 1 } else { 0 };
            if round >= MOST_ROUNDS
                || tip == before && !self.may_try_again(&refusal, tip.is_some(), tries)?
            {
                // The second try at an empty remote is with another hash, whose error would mislead.
                let error = first_refusal.filter(|_| tip.is_none()).unwrap_or(refusal.error);
                let remote = &self.report.remote;
                return Err(error.context(format!(
                    "cannot push to {remote}; nothing is lost, and the next sync sends it"
                )));
            }
            first_refusal.get_or_insert(refusal.error);
            let chance = Id::of(std::process::id().to_le_bytes()).narrow() % 40;
            thread::sleep(Duration::from_millis(u64::from(round * chance)));
        }
        Ok(())
    }

    fn fetch(&mut self) -> Result<Option<String>> {
        (self.options.progress)(SyncStep::Fetching);
        let remote = &self.report.remote;
        let cannot_read = || format!("cannot read {remote}; check that `git ls-remote` can");
        let refs = self.git.refs().with_context(cannot_read)?;
        self.has_reached_remote = true;
        let tip = self.git.fetch(&refs).with_context(cannot_read)?;
        self.report.other_refs = refs.others;
        Ok(tip)
    }

    /// The push failed although the branch has not moved.
    fn may_try_again(&mut self, refusal: &Refusal, has_branch: bool, tries: u32) -> Result<bool> {
        if !has_branch && !refusal.is_rejection && tries == 1 {
            // An empty remote does not say which kind of hash it takes.
            let other = if self.git.hash().as_deref() == Some("sha1") { "sha256" } else { "sha1" };
            return self.git.start_anew(other).map(|()| true);
        } else if !refusal.is_rejection || tries < TRIES_AT_ONE_TIP {
            return Ok(refusal.is_rejection);
        }
        // A remote that guards its history can still take the new files on top of that.
        Ok(self.report.replaces_history
            && self.report.kept_history.replace(refusal.error.to_string()).is_none())
    }

    /// Returns why the remote did not take the push, if it did not.
    fn round(&mut self, tip: Option<String>) -> Result<Option<Refusal>> {
        let Self { home, options, git, report, .. } = self;
        // A branch that is refused must be so before anything has changed.
        let cannot_sync = || format!("cannot sync with {}", report.remote);
        let mut branch = Branch::at(git, tip).with_context(cannot_sync)?;
        let earlier = self.access.take();
        let is_first = earlier.is_none();
        let access = access::decide(home, options, &report.remote, &mut branch, earlier);
        let access = self.access.insert(access.with_context(cannot_sync)?);
        let base = Base::load(home);
        branch.list_files(&base)?;
        if !home.is_dry_run() {
            stored::join(&log::lock(home)?, report, access)?;
            if is_first {
                prepare(home, &base)?;
            }
        }

        let deletions = Deletions::load(home)?;
        let mut round = Round { home, options, git, branch, base, deletions, report };
        let is_history_as_known = round.follow_history();
        let unwritten = incoming::receive(&mut round)?;
        for (name, why) in &round.branch.strays {
            let name = text::excerpt(name, 100);
            round.report.note(format!("{name} on the remote was left out, because {why}"));
        }
        let refusal = round.send(access, &unwritten)?;
        if refusal.is_none() {
            round.conclude(is_history_as_known)?;
        }
        Ok(refusal)
    }
}

fn prepare(home: &Home, base: &Base) -> Result<()> {
    let lock = log::lock(home)?;
    lock.ensure_gitignore()?;
    if !lock.config.privacy_unreadable {
        ingest::log_spooled(&lock, None)?;
    }
    drop(lock);
    if base.files.is_empty() { projects::record_all(home) } else { Ok(()) }
}

impl Round<'_> {
    /// Those of either side and of the base, in the order in which they are merged.
    pub fn all_files(&self) -> Result<Vec<SyncedFile>> {
        let mut files = all_in(&self.home.root)?;
        let names = self.branch.files.keys().chain(self.base.files.keys());
        files.extend(names.filter_map(|name| SyncedFile::named(name)));
        files.sort_by(|a, b| a.order().cmp(&b.order()));
        files.dedup();
        Ok(files)
    }

    pub fn has_changed_there(&self, file: &SyncedFile) -> bool {
        self.branch.files.get(&file.name) != self.base.files.get(&file.name).map(|it| &it.location)
    }

    /// Returns whether the remote's history goes on from the one that we knew. If it was replaced,
    /// another machine has forgotten something that our git objects may still have.
    fn follow_history(&mut self) -> bool {
        let known = std::mem::replace(&mut self.base.clean_tip, self.branch.tip.clone());
        let goes_on = known.as_ref().zip(self.branch.tip.as_ref());
        let goes_on = goes_on.map(|(known, tip)| self.git.is_ancestor(known, tip));
        self.base.must_purge |= goes_on == Some(false);
        self.base.must_prune |= known.is_some() && goes_on != Some(true);
        goes_on == Some(true)
    }

    fn send(&mut self, access: &Access, unwritten: &Unwritten) -> Result<Option<Refusal>> {
        let home = self.home;
        let has_branch = self.branch.tip.is_some();
        let is_new_key = matches!(access, Access::NewKey(_));
        // It is read first, so that a `forget` from now on is left for the next sync.
        let mut forgetting = stored::forgetting(home)?;
        // The history also has the plain text, or the key under its old passphrase.
        if forgetting.is_none() && (is_new_key && has_branch || self.forgets_more()?) {
            stored::ask_for_new_history(&home.lock()?)?;
            forgetting = stored::forgetting(home)?;
        }
        // A `forget` may have been cut short, and a backup may have been put back since.
        self.base.must_purge |= forgetting.is_some();
        let forgetting = forgetting.filter(|_| self.report.kept_history.is_none());
        let starts_history = forgetting.is_some() || !has_branch;
        let is_whole = starts_history || is_new_key || !self.branch.strays.is_empty();
        let outgoing = self.gather_purged(unwritten, access.key(), is_whole)?;
        if let Access::ReadOnly(why) = access {
            self.report.not_sent = Some(why.clone());
            return Ok(None);
        }
        self.report.replaces_history = starts_history && has_branch;
        self.report.has_new_key = is_new_key;
        self.report.converts = is_new_key && self.branch.layout == Layout::Plain;
        let Outgoing { push, versions, has_obstacle, moved } = outgoing;
        if push.is_none() && !is_whole || home.is_dry_run() {
            self.report.sent = moved;
            return Ok(None);
        }

        let mut push =
            push.map_or_else(|| Push::onto(self.git, &self.branch, access.key(), true), Ok)?;
        let tip = self.branch.tip.as_deref();
        let parent = tip.filter(|_| !starts_history);
        let commit = push.finish(&self.branch, parent, home.now().as_second().max(0))?;
        if self.report.replaces_history || self.base.must_prune {
            self.base.must_prune = true;
            self.base.save(home)?;
        }
        (self.options.progress)(SyncStep::Pushing);
        if let Some(refusal) = self.git.push(&commit, tip)? {
            return Ok(Some(refusal));
        }

        for (name, version) in versions {
            let location = push.locations.remove(&name).unwrap_or_default();
            match version {
                Some(version) => {
                    self.base.files.insert(name, super::SyncedVersion { location, ..version })
                }
                None => self.base.files.remove(&name),
            };
        }
        self.base.archive = push.last_archive.filter(|_| !has_obstacle);
        self.base.clean_tip = Some(commit);
        self.base.pushes += 1;
        self.report.sent = moved;
        self.report.has_pushed = true;
        let lock = home.lock()?;
        if let Some(key) = access.key() {
            stored::keep_key(&lock, key)?;
        }
        forgetting.map_or(Ok(()), |note| stored::end_forgetting(&lock, &note))?;
        Ok(None)
    }

    /// Gathers, and on the way finishes any purge that is due.
    fn gather_purged<'k>(
        &mut self,
        unwritten: &Unwritten,
        key: Option<&'k Key>,
        is_whole: bool,
    ) -> Result<Outgoing<'k>> {
        if !self.base.must_purge || self.home.is_dry_run() {
            return outgoing::gather(self, unwritten, key, is_whole);
        }
        // A purge can find more to list as forgotten, which the files before must then lose too.
        let outgoing = loop {
            let purge = Purge::open(self.home)?;
            purge.apply_to_rest()?;
            let outgoing = outgoing::gather(self, unwritten, key, is_whole)?;
            if purge.is_current() {
                break outgoing;
            }
        };
        purge::clear_copies(self.home)?;
        // Both are saved at once, so a sync that is killed later leaves the pruning to the next.
        (self.base.must_purge, self.base.must_prune) = (false, true);
        self.report.has_purged = true;
        Ok(outgoing)
    }

    /// Whether `forgotten.txt` has gained lines by other means than `forget` in this data home.
    fn forgets_more(&mut self) -> Result<bool> {
        let known = self.base.files.get(FORGOTTEN_FILE).map(|known| known.content);
        let ours = self.home.read(&self.home.forgotten())?.filter(|it| Some(Id::of(it)) != known);
        let Some((ours, file)) = ours.zip(SyncedFile::named(FORGOTTEN_FILE)) else {
            return Ok(false);
        };
        let theirs = self.branch.read(&file)?.unwrap_or_default();
        Ok(forgotten::hides_more(&text::decode(&theirs), &text::decode(&ours)))
    }

    fn conclude(self, is_history_as_known: bool) -> Result<()> {
        let Self { home, git, branch, mut base, report, .. } = self;
        if home.is_dry_run() {
            return Ok(());
        }
        // Its git still has the folder's files open.
        drop(branch);
        if report.has_purged && is_history_as_known && !report.replaces_history
            || report.kept_history.is_some()
            || report.not_sent.is_some() && base.must_prune
        {
            // The remote's history still has what was forgotten, and so does our copy of that.
            git.discard();
        } else if base.must_prune
            || report.has_pushed && base.pushes.is_multiple_of(PUSHES_BETWEEN_PACKING)
        {
            git.prune()?;
        }
        base.must_prune = false;
        base.save(home)?;
        removed::drop_old(&home.lock()?)
    }
}
