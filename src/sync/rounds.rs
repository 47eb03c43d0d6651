//! The steps of one sync, in their order.

use std::thread;
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, bail};

use super::base::{Base, SyncTimes};
use super::excluded::Excluded;
use super::git::{BRANCH, Blobs, Refusal};
use super::guarding::{ChangedMeanwhile, Findings};
use super::pushes::{MARKER, Pushes};
use super::report::Report;
use super::{SyncStep, Syncing, folder, removed, stored};
use crate::home::SyncJournal;
use crate::id::Id;
use crate::{ingest, log, projects, text};

const MOST_ROUNDS: u32 = 10;
/// Another machine may be in the middle of its own push, so a rejection is believed only after this
/// many.
const TRIES_AT_ONE_TIP: u32 = 3;

/// git leaves a few loose files for each commit, and they are packed after this many.
const PUSHES_BETWEEN_PACKING: u64 = 200;

impl Syncing<'_> {
    pub fn run(&mut self) -> Result<()> {
        let began = SystemTime::now();
        let mut tip = self.fetch()?;
        let mut tries = 0;
        for round in 1.. {
            let refusal = match self.round(tip.as_deref(), round == 1) {
                Ok(None) => break,
                Ok(Some(refusal)) => refusal,
                Err(error) if error.is::<ChangedMeanwhile>() && round < MOST_ROUNDS => continue,
                Err(error) => return Err(error),
            };
            let before = std::mem::replace(&mut tip, self.fetch()?);
            tries = if tip == before { tries + 1 } else { 0 };
            if round >= MOST_ROUNDS
                || tip == before && !self.may_try_again(&refusal, tip.is_some(), tries)?
            {
                let remote = &self.report.remote;
                return Err(refusal.error.context(format!(
                    "cannot push to {remote}; nothing is lost, and the next sync sends it"
                )));
            }
            thread::sleep(Duration::from_millis(u64::from(
                round * (Id::of(&self.base.machine).narrow() % 40),
            )));
        }
        self.conclude(began)
    }

    fn round(&mut self, tip: Option<&str>, is_first: bool) -> Result<Option<Refusal>> {
        self.base = Base::load(self.home);
        self.times = SyncTimes::load(self.home);
        let history = self.read_branch(tip)?;
        if is_first {
            self.prepare()?;
        }
        self.find_base(tip, &history);
        self.journal = SyncJournal::load(self.home)?;
        self.findings = Findings::default();
        self.receive()?;
        self.base.history = history;
        self.base.tip = tip.map(str::to_owned);
        self.send(tip)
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

    fn fetch(&mut self) -> Result<Option<String>> {
        (self.progress)(SyncStep::Fetching);
        let remote = &self.report.remote;
        let cannot_read = || format!("cannot read {remote}; check that `git ls-remote` can");
        let refs = self.git.refs().with_context(cannot_read)?;
        if refs.tip.is_none() {
            self.git.ensure_store_is_reachable().with_context(cannot_read)?;
        }
        self.has_reached_remote = true;
        let tip = self.git.fetch(&refs).with_context(cannot_read)?;
        self.report.other_refs = refs.others;
        Ok(tip)
    }

    /// Lists the remote's files, and returns its pushes. A branch that is not ours is refused before
    /// anything has changed.
    fn read_branch(&mut self, tip: Option<&str>) -> Result<Pushes> {
        let Some(tip) = tip else {
            self.take_listing(Vec::new());
            return Ok(Pushes::default());
        };
        if self.base.tip.as_deref() == Some(tip) {
            self.remote_files = self
                .base
                .files
                .iter()
                .map(|(name, known)| (name.clone(), known.blob.clone()))
                .collect();
            return Ok(self.base.history.clone());
        }
        let listing = self.git.list(tip)?;
        let marker = listing.iter().find(|listed| listed.name == MARKER && listed.is_file);
        let marker = marker
            .map(|marker| Blobs::of(&self.git).read(&marker.blob, 1 << 20))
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
        self.take_listing(listing);
        Ok(history)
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
        folder::merge_conflict_copies(self.home, &mut self.report)?;
        if self.base.files.is_empty() { projects::record_all(self.home) } else { Ok(()) }
    }

    pub fn save_base(&self) -> Result<()> {
        if self.home.is_dry_run() { Ok(()) } else { self.base.save(self.home) }
    }

    fn conclude(&mut self, began: SystemTime) -> Result<()> {
        if self.home.is_dry_run() {
            return Ok(());
        }
        let Report { has_pushed, has_purged, replaces_history, .. } = self.report;
        let pushes = self.base.history.pushes_by(&self.base.machine);
        if has_purged && self.is_history_as_known && !replaces_history
            || self.report.kept_history.is_some()
        {
            // The remote's history still has what was forgotten, and so does our copy of that.
            self.git.discard();
        } else if self.base.must_prune
            || has_pushed && pushes.is_multiple_of(PUSHES_BETWEEN_PACKING)
        {
            self.git.prune()?;
        }
        self.base.must_prune = false;
        self.save_base()?;
        let lock = self.home.lock()?;
        if !self.is_unattended {
            Excluded::note_named(&lock, &self.report.excluded)?;
        }
        self.journal.clear(&lock)?;
        SyncTimes::save(&lock, began)?;
        removed::drop_old(&lock)
    }
}
