//! The step of a call that logs: first what the transcript has gained, then what the payload says.

use anyhow::Result;

use super::call::Call;
use super::catch_up::catch_up;
use crate::commands::memory::{Heard, Recorder};
use crate::host::Hook;
use crate::model::{Id, Start};
use crate::store::state;

/// The recorder while it works. After a failure the transcript is still followed, because the context depends on it.
pub enum Recording<'a> {
    On(Box<Recorder<'a>>),
    Off,
    Failed(anyhow::Error),
}

impl<'a> Recording<'a> {
    pub fn attempt<T>(&mut self, step: impl FnOnce(&mut Recorder<'a>) -> Result<T>) -> Option<T> {
        let Self::On(recorder) = self else { return None };
        step(recorder).map_err(|error| *self = Self::Failed(error)).ok()
    }
}

/// How the recording went.
#[derive(Default)]
pub struct Recorded {
    /// All that was read is in the log, so the progress may be saved.
    pub is_complete: bool,
    pub may_checkpoint: bool,
    /// Time ran out before the transcript's end.
    pub behind: bool,
    /// The entry of the payload's message.
    pub entry: Option<Id>,
}

impl Call<'_> {
    pub(super) fn record(&mut self, heard: Option<Heard>, may_record: bool) {
        let Self { app, hook, payload, place, id, session, notices, .. } = self;
        let progress = &mut session.progress;
        let mut recording = match may_record.then(|| Recorder::open(app, id, &place.project.name, progress)) {
            Some(Ok(recorder)) => Recording::On(Box::new(recorder)),
            Some(Err(error)) => Recording::Failed(error),
            None => Recording::Off,
        };
        let may_checkpoint = recording.attempt(|recorder| Ok(!recorder.is_forgotten())).unwrap_or(false);
        let caught_up = payload.transcript.as_ref().map(|path| catch_up(path, progress, &mut recording, self.deadline));
        let caught_up = caught_up.unwrap_or_default();
        notices.problems.extend(caught_up.problems);

        let logged = recording.attempt(|recorder| {
            let is_new = *hook == Hook::SessionStart && payload.start() != Start::Compacted;
            if progress.activity.is_empty() && !is_new && (*hook == Hook::PreCompact || recorder.has_unclaimed()?) {
                recorder.recover_activity(progress, self.last_active)?;
            }
            for record in &mut payload.records {
                recorder.take(progress, record)?;
            }
            let entry = heard.as_ref().map(|heard| recorder.hear(progress, heard)).transpose()?.flatten();
            let written = recorder.write();
            notices.pins.append(&mut recorder.new_pins);
            notices.failures.extend(recorder.side_failure.take());
            written.map(|()| entry)
        });
        let is_complete = recording.attempt(|recorder| recorder.finish(progress, !caught_up.behind)).is_some();
        if let Recording::Failed(error) = recording {
            notices.failures.insert(0, error);
        }
        self.recorded = Recorded { is_complete, may_checkpoint, behind: caught_up.behind, entry: logged.flatten() };

        let must_wait = logged.is_none() && !self.app.config.privacy_unreadable;
        if let Some(heard) = heard.filter(|heard| must_wait && !heard.text.trim().is_empty()) {
            self.or_report(state::spool(&self.app.home, heard.at, &heard));
        }
    }
}
