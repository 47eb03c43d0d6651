//! Gives an imported session the checkpoint that its hooks would have left.

use anyhow::Result;

use super::{Importer, SoFar};
use crate::checkpoints::{self, Checkpoint};
use crate::log::{self, Logs};

impl Importer<'_> {
    /// Only a session of substance gets one, and one that is there already stays unless the
    /// transcript has more.
    pub fn save_checkpoint(&mut self, so_far: &mut SoFar) -> Result<()> {
        let work = std::mem::take(&mut so_far.work);
        let pins = std::mem::take(&mut so_far.pins);
        let (Some(place), Some(at)) = (&so_far.place, so_far.last_kept.take()) else {
            return Ok(());
        };
        let home = self.home;
        let checkpoint = Checkpoint {
            session: so_far.session.clone(),
            project: place.project.label.clone(),
            worktree: Some(home.env.user_home.abbreviate(&place.checkout)),
            updated: home.local(at),
            at: Some(at),
            activity: work.activity,
            pins,
        };
        if !checkpoint.has_substance() || home.is_dry_run() {
            return Ok(());
        }
        let lock = log::lock(home)?;
        let saved = checkpoints::load(
            home,
            &checkpoints::rolling_path(home, &checkpoint.project, &checkpoint.session),
        )?;
        let saved_at = saved.map(|saved| checkpoints::saved_at(home, &saved).as_second());
        // `forget` may have run since the transcript was read.
        let checkpoint = checkpoint.without_forgotten(&Logs::open(home)?);
        if saved_at < Some(at.as_second()) && !checkpoint.activity.is_empty() {
            checkpoints::save(&lock, &checkpoint, false)?;
        }
        Ok(())
    }
}
