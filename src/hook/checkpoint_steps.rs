//! The steps of a hook that write the session's checkpoint.

use std::path::PathBuf;

use super::running_hook::RunningHook;
use crate::checkpoints::{self, Bullet, Checkpoint};
use crate::home::Lock;
use crate::id::Id;
use crate::log::Unconfirmed;
use crate::pins::{self, Pin};
use crate::trace::OrTrace;

impl RunningHook<'_> {
    /// Where the session stands now, without its pins.
    pub fn checkpoint(&self) -> Checkpoint {
        let Self { home, place, .. } = self;
        let mut activity = self.state.progress.work.activity.clone();
        activity.branch = activity.branch.or_else(|| home.branch_at(place));
        Checkpoint {
            session: self.session.clone(),
            project: place.project.label.clone(),
            worktree: Some(home.env.user_home.abbreviate(&place.checkout)),
            updated: home.env.now.datetime(),
            at: Some(home.now()),
            activity,
            pins: Vec::new(),
        }
    }

    /// Replaces the checkpoint that follows the session from turn to turn.
    pub fn refresh_checkpoint(&mut self, lock: &Lock) {
        if !self.state.progress.work.activity.is_empty() {
            self.save_checkpoint(lock, false);
        }
    }

    /// Keeps a checkpoint of this moment for good, and returns its file.
    pub fn freeze_checkpoint(&mut self, lock: &Lock) -> Option<PathBuf> {
        self.save_checkpoint(lock, true)
    }

    fn save_checkpoint(&mut self, lock: &Lock, is_frozen: bool) -> Option<PathBuf> {
        if !self.logged.may_checkpoint {
            return None;
        }
        let unconfirmed = self.notices.or_report(Unconfirmed::load(lock))?;
        let mut pins = pins::of_session(lock, &self.session).or_trace().unwrap_or_default();
        // The session may have come from another project.
        let own = &self.place.project.own;
        pins.retain(|pin| {
            !pin.is_among(&unconfirmed) && pin.project.iter().all(|it| own.contains(it))
        });
        // A person may have edited a secret into one.
        let bullet =
            |pin: Pin| Bullet { id: Id::from_label(&pin.id), text: lock.filter.apply(pin.text) };
        let mut checkpoint =
            Checkpoint { pins: pins.into_iter().map(bullet).collect(), ..self.checkpoint() };
        for list in checkpoint.activity.lists_mut() {
            list.retain(|bullet| !bullet.is_among(&unconfirmed));
        }
        if is_frozen {
            checkpoint = checkpoints::without_forgotten(lock, checkpoint);
        }
        self.notices.or_report(checkpoints::save(lock, &checkpoint, is_frozen))
    }
}
