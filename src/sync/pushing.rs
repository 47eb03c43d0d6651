//! Pushes what differs. After a forgetting, the commit takes the place of the remote's whole history.

use std::collections::BTreeMap;

use anyhow::Result;

use super::git::{Blobs, Refusal};
use super::outgoing::Outgoing;
use super::purging::Purge;
use super::pushes::MARKER;
use super::{SyncStep, Syncing, purging, pushes, stored};
use crate::home::FORGOTTEN_FILE;
use crate::id::Id;
use crate::log::forgotten;
use crate::text;

impl Syncing<'_> {
    /// Returns why the remote did not take the push, if it did not.
    pub fn send(&mut self, tip: Option<&str>) -> Result<Option<Refusal>> {
        let home = self.home;
        // It is read first, so that a `forget` from now on is left for the next sync.
        let mut forgetting = stored::forgetting(home)?;
        if forgetting.is_none() && self.forgets_more()? {
            stored::ask_for_new_history(&home.lock()?)?;
            forgetting = stored::forgetting(home)?;
        }
        // A `forget` may have been cut short, and a backup may have been put back since.
        self.base.must_purge |= forgetting.is_some();
        let outgoing = self.gather_purged(tip.is_some())?;
        let forgetting = if self.report.kept_history.is_some() { None } else { forgetting };
        self.report.replaces_history = forgetting.is_some() && tip.is_some();
        if outgoing.changes.is_empty() && forgetting.is_none() || home.is_dry_run() {
            self.report.sent = outgoing.moved;
            return Ok(None);
        }

        let Outgoing { commit, changes, moved } = outgoing;
        let mut files: BTreeMap<_, _> =
            self.base.files.iter().map(|(name, known)| (&**name, Some(&*known.blob))).collect();
        let changed = || {
            changes.iter().map(|(name, known)| (&**name, known.as_ref().map(|known| &*known.blob)))
        };
        files.extend(changed());
        let present = files.iter().filter_map(|(name, blob)| Some((*name, (*blob)?)));
        let history = self.base.history.with_push_by(&self.base.machine, pushes::hash_of(present));
        let mut commit = commit.map_or_else(|| self.git.commit(), Ok)?;
        let marker = commit.add_blob(history.render().as_bytes())?;
        let parent = if forgetting.is_some() { None } else { tip };
        let is_whole = parent.is_none() || self.base.has_strays;
        let mut files = if is_whole { files } else { changed().collect() };
        files.insert(MARKER, Some(&marker));
        let commit =
            commit.finish(parent, is_whole, files.into_iter(), home.now().as_second().max(0))?;

        self.base.must_prune |= self.report.replaces_history;
        self.base.pushing = Some((history, changes));
        self.save_base()?;
        if !std::mem::replace(&mut self.has_warned, true)
            && self.base.history.pushes_by(&self.base.machine) == 0
            && self.git.encrypted_store().is_none()
        {
            (self.progress)(SyncStep::FirstPush);
        }
        (self.progress)(SyncStep::Pushing);
        let refusal = match self.git.encrypted_store() {
            Some(store) if self.report.replaces_history => {
                self.git.replace_encrypted(store, &commit, tip)?
            }
            _ => self.git.push(&commit, tip)?,
        };
        if refusal.is_some() {
            return Ok(refusal);
        }
        let (history, changes) = self.base.pushing.take().unwrap_or_default();
        self.base.apply(changes);
        self.base.history = history;
        self.base.has_strays = false;
        self.base.tip = Some(commit.clone());
        self.base.clean_tip = Some(commit);
        self.report.sent = moved;
        self.report.has_pushed = true;
        forgetting.map(|note| stored::end_forgetting(&home.lock()?, &note)).transpose()?;
        Ok(None)
    }

    /// Gathers, and on the way finishes any purge that is due.
    fn gather_purged(&mut self, has_branch: bool) -> Result<Outgoing> {
        if !self.base.must_purge || self.home.is_dry_run() {
            return self.gather(has_branch);
        }
        // A purge can find more to list as forgotten, which the files before must then lose too.
        let outgoing = loop {
            let purge = Purge::open(self.home)?;
            purge.apply_to_rest()?;
            let outgoing = self.gather(has_branch)?;
            if purge.is_current() {
                break outgoing;
            }
        };
        purging::clear_copies(self.home)?;
        self.base.must_purge = false;
        // This is saved with that, so a sync that is killed now leaves the pruning to the next.
        self.base.must_prune = true;
        self.report.has_purged = true;
        Ok(outgoing)
    }

    /// Whether `forgotten.txt` has gained lines by other means than `forget` in this data home.
    fn forgets_more(&self) -> Result<bool> {
        let known = self.base.files.get(FORGOTTEN_FILE);
        let Some(ours) = self.home.read(&self.home.forgotten())? else { return Ok(false) };
        if known.is_some_and(|known| known.content == Id::of(&ours)) {
            return Ok(false);
        }
        let theirs =
            known.map(|known| Blobs::of(&self.git).read(&known.blob, u64::MAX)).transpose()?;
        Ok(forgotten::hides_more(
            &text::decode(&theirs.flatten().unwrap_or_default()),
            &text::decode(&ours),
        ))
    }
}
