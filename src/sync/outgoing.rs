//! Finds what differs from the remote, and pushes it.

use std::collections::{BTreeSet, HashSet};
use std::time::Instant;

use anyhow::Result;

use super::base::{Changes, FileStamp, SyncedVersion};
use super::cleaning::{cleaned, neighbours, without_entries_of_other_days};
use super::git::Commit;
use super::incoming::SLICE;
use super::pushes::MARKER;
use super::{Moved, SyncStep, SyncedFile, Syncing, all_in, stored};
use crate::home::{FORGOTTEN_FILE, Lock, state};
use crate::id::Id;
use crate::log::{Logs, forgotten};
use crate::text;

/// How much is read under the lock before git gets it.
const SLICE_BYTES: usize = 8 << 20;

struct Outgoing {
    /// `None` if we have deleted the file.
    bytes: Option<Vec<u8>>,
    stamp: Option<FileStamp>,
}

/// The commit that is being made.
#[derive(Default)]
struct OutgoingCommit {
    commit: Option<Commit>,
    changes: Changes,
    moved: Moved,
}

impl Syncing<'_> {
    /// The inner error is a push that the remote did not take.
    pub fn send(&mut self, tip: Option<&str>) -> Result<Result<()>> {
        let home = self.home;
        // It is read first, so that a `forget` from now on is left for the next sync.
        let mut forgetting = stored::forgetting(home)?;
        let mut outgoing_commit = OutgoingCommit::default();
        self.gather(&mut outgoing_commit, tip.is_some())?;
        if self.base.must_purge && !home.is_dry_run() {
            state::remove_all_quotations(&self.lock()?)?;
            self.base.must_purge = false;
        }
        if forgetting.is_none() && self.forgets_more(&outgoing_commit, tip)? {
            stored::ask_for_new_history(&self.lock()?)?;
            forgetting = stored::forgetting(home)?;
        }
        let forgetting = if self.report.kept_history.is_some() { None } else { forgetting };
        self.report.replaces_history = forgetting.is_some() && tip.is_some();
        if outgoing_commit.changes.is_empty() && forgetting.is_none() || home.is_dry_run() {
            self.report.sent = outgoing_commit.moved;
            return Ok(Ok(()));
        }

        let history = self.base.history.with_push_by(&self.base.machine);
        let mut commit = outgoing_commit.commit.map_or_else(|| self.git.commit(), Ok)?;
        let marker = commit.add_blob(history.render().as_bytes())?;
        let parent = if forgetting.is_some() { None } else { tip };
        let is_whole = parent.is_none() || self.base.has_strays;
        let changed = outgoing_commit
            .changes
            .iter()
            .map(|(name, known)| (&**name, known.as_ref().map(|known| &*known.blob)));
        let unchanged = self
            .base
            .files
            .iter()
            .filter(|(name, _)| is_whole && !outgoing_commit.changes.contains_key(*name));
        let files = changed
            .chain(unchanged.map(|(name, known)| (&**name, Some(&*known.blob))))
            .chain([(MARKER, Some(&*marker))]);
        let commit = commit.finish(parent, is_whole, files, self.home.now().as_second().max(0))?;

        self.base.must_prune |= self.report.replaces_history;
        self.base.pushing = Some((history, outgoing_commit.changes));
        self.save_base()?;
        if !std::mem::replace(&mut self.has_warned, true)
            && self.base.history.pushes_by(&self.base.machine) == 0
        {
            (self.progress)(SyncStep::FirstPush);
        }
        (self.progress)(SyncStep::Pushing);
        if let Err(refusal) = self.git.push(&commit, tip) {
            return Ok(Err(refusal));
        }
        let (history, changes) = self.base.pushing.take().unwrap_or_default();
        self.base.apply(changes);
        self.base.history = history;
        self.base.has_strays = false;
        self.base.tip = Some(commit.clone());
        self.base.clean_tip = Some(commit);
        self.report.sent = outgoing_commit.moved;
        self.report.has_pushed = true;
        forgetting.map(|note| stored::end_forgetting(&self.lock()?, &note)).transpose()?;
        Ok(Ok(()))
    }

    /// Whether `forgotten.txt` has gained lines by other means than `forget` in this data home.
    fn forgets_more(&self, outgoing_commit: &OutgoingCommit, tip: Option<&str>) -> Result<bool> {
        if tip.is_none() || !outgoing_commit.changes.contains_key(FORGOTTEN_FILE) {
            return Ok(false);
        }
        let theirs = self
            .base
            .files
            .get(FORGOTTEN_FILE)
            .map(|known| self.git.blobs()?.read(&known.blob, u64::MAX))
            .transpose()?;
        Ok(forgotten::hides_more(
            &text::decode(&theirs.flatten().unwrap_or_default()),
            &self.home.read_text(&self.home.forgotten())?.unwrap_or_default(),
        ))
    }

    fn gather(&mut self, outgoing_commit: &mut OutgoingCommit, has_branch: bool) -> Result<()> {
        let root = &self.home.root;
        let present = all_in(root)?;
        let names: HashSet<_> = present.iter().map(|file| &file.name).collect();
        let absent: BTreeSet<_> = self
            .base
            .files
            .keys()
            .chain(self.unwritten.keys())
            .filter(|name| !names.contains(name))
            .collect();
        let absent: Vec<_> =
            absent.into_iter().filter_map(|name| SyncedFile::named(name)).collect();
        let may_differ = |file: &SyncedFile| {
            let stamp = self.base.files.get(&file.name).and_then(|known| known.stamp);
            self.base.must_purge || stamp.is_none() || stamp != FileStamp::of(&file.path(root))
        };
        let files: Vec<_> = present.into_iter().filter(may_differ).chain(absent).collect();
        let total = files.len();
        let mut left = files.into_iter().peekable();
        while left.peek().is_some() {
            (self.progress)(SyncStep::Packing(total - left.len(), total));
            let lock = self.lock()?;
            let started = Instant::now();
            let logs = Logs::open(self.home)?;
            let mut differing = Vec::new();
            let mut size = 0;
            while started.elapsed() < SLICE
                && size < SLICE_BYTES
                && let Some(file) = left.next()
            {
                if let Some(outgoing) = self.differing(&lock, &logs, &file, has_branch)? {
                    size += outgoing.bytes.as_ref().map_or(0, Vec::len);
                    differing.push((file, outgoing));
                }
            }
            drop(lock);
            differing
                .into_iter()
                .try_for_each(|(file, outgoing)| self.pack(outgoing_commit, &file, outgoing))?;
            if left.peek().is_some() {
                Lock::let_others_in();
            }
        }
        Ok(())
    }

    /// The file, if it differs from the remote's. What was forgotten is first purged from our own copy.
    fn differing(
        &mut self,
        lock: &Lock,
        logs: &Logs,
        file: &SyncedFile,
        has_branch: bool,
    ) -> Result<Option<Outgoing>> {
        if let Some(merged) = self.unwritten.get(&file.name) {
            return Ok(merged.clone().map(|bytes| Outgoing { bytes: Some(bytes), stamp: None }));
        }
        let path = file.path(&lock.root);
        let stamp = FileStamp::of(&path);
        let obstacle = match stamp {
            Some(FileStamp { length, .. }) if length > file.limit_mib() << 20 => {
                Some(format!("over the limit of {} MiB", file.limit_mib()))
            }
            _ => (!path.is_file() && path.symlink_metadata().is_ok())
                .then(|| "a broken link, or no file".to_owned()),
        };
        if let Some(obstacle) = obstacle {
            self.report.note(format!("{} was not sent, because it is {obstacle}", path.display()));
            return Ok(None);
        }
        let stored = file.read(lock)?;
        let is_same = |known: &SyncedVersion, bytes: &Option<Vec<u8>>| {
            bytes.as_ref().is_some_and(|bytes| Id::of(bytes) == known.content)
        };
        let is_as_synced =
            self.base.files.get(&file.name).is_some_and(|known| is_same(known, &stored));
        let mut bytes = stored.clone();
        if !is_as_synced || self.base.must_purge {
            bytes = bytes
                .and_then(|bytes| cleaned(lock, logs, file, bytes))
                .map(|bytes| self.without_twins(file, &bytes).unwrap_or(bytes));
        }
        if bytes != stored && !lock.is_dry_run() {
            file.write(lock, bytes.as_deref())?;
        }
        Ok(match self.base.files.get_mut(&file.name) {
            Some(known) if is_same(known, &bytes) => {
                known.stamp = stamp.filter(|stamp| stamp.is_settled() && is_as_synced);
                None
            }
            // Another machine may have deleted the file that a new data home starts with.
            None if bytes
                .as_ref()
                .is_none_or(|bytes| has_branch && file.is_untouched_default(bytes)) =>
            {
                None
            }
            _ => Some(Outgoing {
                stamp: stamp.filter(|stamp| stamp.is_settled() && bytes == stored),
                bytes,
            }),
        })
    }

    /// Drops the entries that the remote already has under a neighbouring day, and not under this one.
    fn without_twins(&self, file: &SyncedFile, log: &[u8]) -> Option<Vec<u8>> {
        let synced = self.base.files.get(&file.name).into_iter().flat_map(|known| &known.outline);
        let synced: HashSet<_> = synced.map(|item| item.key).collect();
        let has_synced_neighbour =
            neighbours(file).any(|other| self.base.files.contains_key(&other.name));
        without_entries_of_other_days(
            self.home,
            file,
            has_synced_neighbour.then_some(log)?,
            |other, id| {
                !synced.contains(&id)
                    && self
                        .base
                        .files
                        .get(&other.name)
                        .is_some_and(|known| known.outline.iter().any(|item| item.key == id))
            },
        )
    }

    fn pack(
        &mut self,
        outgoing_commit: &mut OutgoingCommit,
        file: &SyncedFile,
        Outgoing { bytes, stamp }: Outgoing,
    ) -> Result<()> {
        let mut known = bytes.as_ref().map(|bytes| SyncedVersion::new(file, String::new(), bytes));
        if !self.home.is_dry_run()
            && let Some((known, bytes)) = known.as_mut().zip(bytes)
        {
            let commit = match &mut outgoing_commit.commit {
                Some(commit) => commit,
                None => outgoing_commit.commit.insert(self.git.commit()?),
            };
            known.blob = commit.add_blob(&bytes)?;
            known.stamp = stamp;
        }
        let outline = |known: Option<&SyncedVersion>| known.map(|known| known.outline.clone());
        outgoing_commit.moved.count_outlines(
            file,
            outline(self.base.files.get(&file.name)),
            outline(known.as_ref()),
        );
        outgoing_commit.changes.insert(file.name.clone(), known);
        Ok(())
    }
}
