//! The steps of a call that write a checkpoint.

use std::path::PathBuf;

use super::call::Call;
use crate::commands::app::App;
use crate::commands::memory;
use crate::context::{self, Held};
use crate::model::Checkpoint;
use crate::store::{checkpoints, pins};

impl Call<'_> {
    pub(super) fn checkpoint(&self) -> Checkpoint {
        let mut activity = self.session.progress.activity.clone();
        activity.branch = activity.branch.or_else(|| Some(self.app.filter.apply(self.place.git_branch()?)));
        let (session, project) = (self.id.clone(), self.place.project.name.clone());
        Checkpoint { session, project, updated: self.app.env.now.datetime(), activity }
    }

    pub(super) fn refresh_checkpoint(&mut self) {
        if !self.session.progress.activity.is_empty() {
            self.save_checkpoint(false);
        }
    }

    /// Returns the text for the summariser.
    pub(super) fn before_compaction(&mut self) -> String {
        self.session.progress.branch.expect_compaction();
        let frozen = self.save_checkpoint(true);
        let pins = self.or_report(memory::pins_for(self.app, &self.place, &Held::default())).flatten();
        let pins = pins.map(|pins| pins.list).unwrap_or_default();
        context::for_summariser(&pins, &self.app.home.pins(), frozen.as_deref())
    }

    /// Returns the path, if a checkpoint was written.
    fn save_checkpoint(&mut self, frozen: bool) -> Option<PathBuf> {
        let App { home, filter, .. } = self.app;
        let checkpoint = self.recorded.may_checkpoint.then(|| self.checkpoint())?;
        let mut pins = pins::of_session(home, &self.id).unwrap_or_default();
        // A person may have edited a secret into one.
        pins.iter_mut().for_each(|pin| pin.text = filter.apply(std::mem::take(&mut pin.text)));
        self.or_report(checkpoints::save(home, &checkpoint, &pins, frozen))
    }
}
