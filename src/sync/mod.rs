//! Keeps this data home the same as others, through a git remote.
//!
//! A round fetches the remote's branch, merges what has changed there into our files, and pushes
//! what then differs. The push lands only if the branch has not moved, and else there is another
//! round. The lock is held for a slice of the merging at a time, and never while git talks.

mod base;
mod cleaning;
mod files;
mod folder;
mod git;
mod incoming;
mod merge_base;
mod news;
mod outgoing;
mod pushes;
mod report;
mod stored;

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Context, Result, bail};

use self::base::Base;
pub use self::files::{SyncedFile, all_in};
pub use self::folder::{import_home, is_data_home};
use self::git::{BRANCH, Git, TreeEntry};
pub use self::news::{is_automatic, note_outcome, take_news};
use self::pushes::{MARKER, Pushes};
pub use self::report::{Moved, Report};
pub use self::stored::{LastSync, note_forgetting, remote};
use crate::home::{Home, Lock, remotes};
use crate::id::Id;
use crate::trace::{OrTrace, trace};
use crate::{ingest, log, projects, text};

const MOST_ROUNDS: u32 = 10;

/// git leaves a few loose files for each commit, and they are packed after this many.
const PUSHES_BETWEEN_PACKING: u64 = 200;

pub struct SyncOptions<'a> {
    /// The remote to join. `None` for the one that was joined before.
    pub remote: Option<String>,
    /// It was started by a hook, so nobody is there to answer or to read.
    pub is_unattended: bool,
    pub progress: &'a dyn Fn(SyncStep),
}

pub enum SyncStep {
    /// For another sync on this machine.
    Waiting,
    Fetching,
    /// So many files, of so many.
    Merging(usize, usize),
    Packing(usize, usize),
    FirstPush,
    Pushing,
}

/// One run.
struct Syncing<'a> {
    home: &'a Home,
    progress: &'a dyn Fn(SyncStep),
    git: Git,
    base: Base,
    report: Report,
    /// The person has been told that the remote holds plain text.
    has_warned: bool,
    /// The base is on disk. If it vanishes during the run, someone has emptied the data home.
    has_saved_base: bool,
    /// In a dry run, the files that the merge would have changed. `None` for one that it would have
    /// made the same as the remote's.
    unwritten: BTreeMap<String, Option<Vec<u8>>>,
}

/// `None` if it was left to another sync that is about to start.
pub fn run(home: &Home, options: SyncOptions) -> Result<Option<Report>> {
    let joined = stored::remote(home)?;
    let remote =
        options.remote.as_deref().map(|typed| remote_as_typed(home, typed)).or(joined.clone());
    let remote = remote.context("this data home has no remote yet; name one, as in: klaus-hook sync git@github.com:you/memory.git")?;
    let _turn = if home.is_dry_run() {
        None
    } else {
        let waiting = || (options.progress)(SyncStep::Waiting);
        let Some(turn) = stored::take_turn(home, options.is_unattended, waiting)? else {
            return Ok(None);
        };
        Some(turn)
    };
    let result = sync_with(home, &remote, &options);
    if !home.is_dry_run() && stored::remote(home)? == Some(without_password(&remote)) {
        note_outcome(home, result.as_ref(), options.is_unattended).or_trace();
    }
    result.map(Some)
}

/// Returns the remote that it had.
pub fn stop(home: &Home) -> Result<Option<String>> {
    let Some(remote) = stored::remote(home)? else { return Ok(None) };
    let _turn = if home.is_dry_run() { None } else { stored::take_turn(home, false, || {})? };
    stored::leave(&log::lock(home)?)?;
    Ok(Some(remote))
}

/// A folder must mean the same wherever a later sync runs.
fn remote_as_typed(home: &Home, typed: &str) -> String {
    match remotes::local_path(typed) {
        Some(path) if path == typed => home.env.resolve(path).to_string_lossy().into_owned(),
        _ => typed.to_owned(),
    }
}

fn sync_with(home: &Home, remote: &str, options: &SyncOptions) -> Result<Report> {
    let program = home.env.find_program("git");
    let program = program.context("sync needs git, which is not on PATH; install it with your package manager, or from https://git-scm.com/downloads")?;
    let cache = stored::git_folder(home);
    let scratch = home.is_dry_run().then(tempfile::tempdir).transpose()?;
    let open = || {
        let folder = scratch.as_ref().map_or(cache.clone(), |scratch| scratch.path().join("git"));
        let git = Git::open(program.clone(), folder, remote.to_owned(), options.is_unattended)?;
        scratch.as_ref().map(|_| git.borrow_objects(&cache)).transpose()?;
        anyhow::Ok(git)
    };
    let had_cache = cache.exists();
    let report = Report {
        remote: without_password(remote),
        has_dropped_password: without_password(remote) != remote,
        ..Report::default()
    };
    let mut run = Syncing {
        home,
        progress: options.progress,
        git: open()?,
        base: Base::first(),
        report,
        has_warned: false,
        has_saved_base: false,
        unwritten: BTreeMap::new(),
    };
    let mut result = run.run();
    // A kill or a full disk can damage the git folder, and `forget` removes it at any moment.
    if result.as_ref().is_err_and(|error| !cache.exists() || had_cache && looks_like_damage(error))
        && scratch.is_none()
    {
        trace!("the sync starts again with a new git folder");
        run.git.discard();
        run.git = open()?;
        result = run.run();
    }
    if result.is_err()
        && (run.base.must_prune
            || !had_cache && run.base.tip.is_none()
            || stored::forgetting(home)?.is_some())
    {
        run.git.discard();
    }
    result.map(|()| run.report)
}

fn looks_like_damage(error: &anyhow::Error) -> bool {
    let said = format!("{error:#}").to_lowercase();
    ["object", "corrupt", "packfile", "broken", "sync.git", "bad config"]
        .iter()
        .any(|sign| said.contains(sign))
}

/// A password in an address is git's to keep, in its credential helper.
fn without_password(remote: &str) -> String {
    let web = remote.split_once("://").filter(|(scheme, _)| scheme.starts_with("http"));
    match web.and_then(|(scheme, rest)| Some((scheme, rest.rsplit_once('@')?))) {
        // A token can stand in the place of the name.
        Some((scheme, (name, address))) if name.contains(':') || name.len() >= 30 => {
            format!("{scheme}://{address}")
        }
        _ => remote.to_owned(),
    }
}

impl<'a> Syncing<'a> {
    fn run(&mut self) -> Result<()> {
        let mut tip = self.fetch()?;
        for round in 1.. {
            let (history, listing) = self.read_branch(tip.as_deref())?;
            if round == 1 {
                self.prepare()?;
            }
            self.find_base(tip.as_deref(), &history)?;
            if let Some(listing) = self.if_unmerged(tip.as_deref(), listing)? {
                self.receive(listing)?;
            }
            self.base.tip.clone_from(&tip);
            let Err(refusal) = self.send(tip.as_deref())? else { break };
            let before = std::mem::replace(&mut tip, self.fetch()?);
            if round == MOST_ROUNDS || tip == before && !self.may_try_again(&refusal, round) {
                let remote = &self.report.remote;
                return Err(refusal.context(format!(
                    "cannot push to {remote}; nothing is lost, and the next sync sends it"
                )));
            }
            std::thread::sleep(Duration::from_millis(u64::from(
                round * (Id::of(&self.base.machine).narrow() % 40),
            )));
        }
        self.conclude()
    }

    /// The push failed although the branch has not moved. If another machine was in the middle of its
    /// own push, ours works a moment later. If the remote forbids replacing its history, the new files
    /// can still be pushed on top of it.
    fn may_try_again(&mut self, refusal: &anyhow::Error, round: u32) -> bool {
        let said = refusal.to_string();
        if said.contains("lock") && !said.contains("block") || said.contains("failed to update ref")
        {
            return round < 4;
        }
        let was_rewriting = stored::forgetting(self.home).is_ok_and(|note| note.is_some());
        was_rewriting && self.report.kept_history.replace(said).is_none()
    }

    fn fetch(&self) -> Result<Option<String>> {
        (self.progress)(SyncStep::Fetching);
        self.git.fetch().with_context(|| {
            format!("cannot read {}; check that `git ls-remote` can", self.report.remote)
        })
    }

    /// Refuses a branch that is not ours before anything has changed. One that has not moved is not
    /// listed.
    fn read_branch(&mut self, tip: Option<&str>) -> Result<(Pushes, Option<Vec<TreeEntry>>)> {
        self.base = Base::load(self.home);
        let Some(tip) = tip else { return Ok((Pushes::default(), Some(Vec::new()))) };
        if self.base.tip.as_deref() == Some(tip) {
            return Ok((self.base.history.clone(), None));
        }
        let listing = self.git.list(tip)?;
        let marker = listing.iter().find(|listed| listed.name == MARKER && listed.is_file);
        let marker = marker
            .map(|marker| self.git.blobs()?.read(&marker.blob, 1 << 20))
            .transpose()?
            .flatten();
        let Some(history) = Pushes::parse(&text::decode(&marker.unwrap_or_default()))? else {
            let example = listing.first().map_or(String::new(), |listed| {
                format!(", such as {}", text::excerpt(&listed.name, 60))
            });
            bail!(
                "the branch {BRANCH} of {} holds something else{example}; delete that branch, or use another remote",
                self.report.remote
            );
        };
        Ok((history, Some(listing)))
    }

    fn if_unmerged(
        &self,
        tip: Option<&str>,
        listing: Option<Vec<TreeEntry>>,
    ) -> Result<Option<Vec<TreeEntry>>> {
        match (listing, tip) {
            (None, Some(tip)) if self.base.tip.is_none() => self.git.list(tip).map(Some),
            (listing, _) => Ok(listing),
        }
    }

    fn prepare(&mut self) -> Result<()> {
        if self.home.is_dry_run() {
            return Ok(());
        }
        let lock = log::lock(self.home)?;
        lock.ensure_gitignore()?;
        if !lock.config.privacy_unreadable {
            ingest::log_spooled(&lock, None)?;
        }
        if stored::remote(&lock)?.as_ref() != Some(&self.report.remote) {
            stored::join(&lock, &self.report.remote)?;
        }
        drop(lock);
        if self.base.files.is_empty() { projects::record_all_clones(self.home) } else { Ok(()) }
    }

    /// The lock, for one slice of the work.
    fn lock(&self) -> Result<Lock<'a>> {
        let lock = log::lock(self.home)?;
        if self.has_saved_base && !Base::is_saved(&lock) {
            bail!("the data home was emptied during the sync; run it again");
        }
        Ok(lock)
    }

    fn save_base(&mut self) -> Result<()> {
        if !self.home.is_dry_run() {
            self.base.save(&self.lock()?)?;
            self.has_saved_base = true;
        }
        Ok(())
    }

    fn conclude(&mut self) -> Result<()> {
        let pushes = self.base.history.pushes_by(&self.base.machine);
        let is_due = self.report.has_pushed && pushes.is_multiple_of(PUSHES_BETWEEN_PACKING);
        if (self.base.must_prune || is_due) && !self.home.is_dry_run() {
            self.git.prune()?;
            self.base.must_prune = false;
        }
        self.save_base()
    }
}
