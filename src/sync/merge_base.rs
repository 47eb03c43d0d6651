//! Decides whether the merge base still describes the remote.

use super::base::Base;
use super::pushes::Pushes;
use super::{Syncing, pushes};

impl Syncing<'_> {
    /// Finds out whether the push of an interrupted run landed. Then drops the base if the remote has
    /// lost pushes, since what it lacks was then never deleted.
    pub fn find_base(&mut self, tip: Option<&str>, history: &Pushes) {
        let base = &mut self.base;
        if let Some((pushed, changes)) = base.pushing.take()
            && history.has_last_push_of(&pushed, &base.machine)
        {
            base.apply(changes);
            base.history = pushed;
        }
        if !history.continues(&base.history) {
            *base = Base { must_prune: true, ..Base::first() };
            if tip.is_some() && !self.has_new_remote {
                self.report.note("the remote has lost pushes, as after a restore from a backup, so nothing was deleted, and it gets back what it lacked".to_owned());
            }
        }
        let files = self.remote_files.iter().map(|(name, blob)| (&**name, &**blob));
        self.is_remote_checked = history.are_all_checked(&base.history, pushes::hash_of(files));
        let is_rewritten = base
            .clean_tip
            .as_deref()
            .zip(tip)
            .map(|(clean, tip)| !self.git.is_ancestor(clean, tip));
        self.is_history_as_known = is_rewritten == Some(false);
        base.must_purge |= is_rewritten == Some(true);
        base.must_prune |= is_rewritten == Some(true);
        base.clean_tip = tip.map(str::to_owned);
    }
}
