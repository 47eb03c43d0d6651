//! Decides whether the merge base can still be used. What the base has and one side lacks counts as
//! deleted. So if either side has lost its files, the base must go, or that loss would spread.

use std::collections::HashSet;

use anyhow::Result;

use super::base::Base;
use super::files::Kind;
use super::pushes::Pushes;
use super::{SyncedFile, Syncing, stored};

impl Syncing<'_> {
    /// Finds out whether the push of an interrupted run landed. Then drops the base if either side has
    /// lost its files.
    pub fn find_base(&mut self, tip: Option<&str>, history: &Pushes) -> Result<()> {
        let base = &mut self.base;
        if let Some((pushed, changes)) = base.pushing.take()
            && history.has_last_push_of(&pushed, &base.machine)
        {
            base.apply(changes);
            base.history = pushed;
        }
        let is_emptied = self.is_emptied()?;
        self.has_saved_base = Base::is_saved(self.home);
        if is_emptied || !history.continues(&self.base.history) {
            self.report.notes.extend(is_emptied.then(|| {
                "this data home had lost its files, so they were brought back".to_owned()
            }));
            self.base = Base { must_prune: true, ..Base::first() };
        }
        let is_rewritten = self
            .base
            .clean_tip
            .as_deref()
            .zip(tip)
            .is_some_and(|(clean, tip)| !self.git.is_ancestor(clean, tip));
        self.base.must_purge |= is_rewritten;
        self.base.must_prune |= is_rewritten;
        self.base.history = history.clone();
        self.base.clean_tip = tip.map(str::to_owned);
        Ok(())
    }

    /// A person deletes an entry or a day. When every entry is gone, something else has happened.
    fn is_emptied(&self) -> Result<bool> {
        let home = &self.home;
        if !Base::is_saved(home) || !home.is_created() {
            return Ok(!self.base.files.is_empty());
        }
        let files = || {
            self.base
                .files
                .iter()
                .filter_map(|(name, known)| Some((SyncedFile::named(name)?, known)))
        };
        let mut emptied_logs = 0;
        for (file, known) in files().filter(|(file, _)| file.kind == Kind::Log) {
            let synced: HashSet<_> =
                known.outline.iter().filter(|item| item.counts).map(|item| item.key).collect();
            if file
                .outline(&file.read(home)?.unwrap_or_default())
                .iter()
                .any(|item| synced.contains(&item.key))
            {
                return Ok(false);
            }
            emptied_logs += usize::from(!synced.is_empty());
        }
        let has_forgotten = stored::forgetting(home)?.is_some() && home.forgotten().exists();
        // With a single day's log, only the identity files can tell.
        let mut identity =
            files().map(|(file, _)| file).filter(|file| file.kind == Kind::Identity).peekable();
        let is_gone = |file: SyncedFile| {
            file.path(&home.root).metadata().map_or(true, |found| found.len() == 0)
        };
        Ok(!has_forgotten
            && (emptied_logs > 1 || identity.peek().is_some() && identity.all(is_gone)))
    }
}
