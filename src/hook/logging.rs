//! The step of a call that logs: first what the transcript has gained, then what the payload says.

use anyhow::Result;
use jiff::civil::Date;

use super::RunningHook;
use super::call::Hook;
use super::notices::Notices;
use crate::home::{Lock, state};
use crate::id::Id;
use crate::ingest::{Entries, PayloadMessage, Progress, Record, Recorder, Start, catch_up};

/// How the logging went.
pub struct Logged {
    /// All that was read is in the log, so the progress may be saved.
    pub is_complete: bool,
    pub may_checkpoint: bool,
    pub has_new_activity: bool,
    /// Time ran out before the transcript's end.
    pub is_behind: bool,
    /// The entry of the payload's message.
    pub entry: Option<Id>,
    /// The days whose logs were added to.
    pub days: Vec<Date>,
}

/// The recorder until it fails. The transcript is followed even without one, because the context
/// depends on that.
struct UntilFailure<'a> {
    recorder: Option<Recorder<'a>>,
    failure: Option<anyhow::Error>,
}

impl<'a> UntilFailure<'a> {
    fn attempt<T>(&mut self, step: impl FnOnce(&mut Recorder<'a>) -> Result<T>) -> Option<T> {
        match step(self.recorder.as_mut()?) {
            Ok(outcome) => Some(outcome),
            Err(error) => {
                *self = Self { recorder: None, failure: Some(error) };
                None
            }
        }
    }
}

impl Entries for UntilFailure<'_> {
    fn log(&mut self, progress: &mut Progress, record: &mut Record) -> Option<Vec<Id>> {
        self.attempt(|recorder| recorder.take_record(progress, record))
    }

    fn entry_of(&mut self, record: Id) -> Option<Id> {
        self.attempt(|recorder| recorder.entry_of(record))
    }
}

pub fn log(
    occasion: &RunningHook,
    lock: Option<&Lock>,
    progress: &mut Progress,
    mut records: Vec<Record>,
    message: Option<&PayloadMessage>,
    notices: &mut Notices,
) -> Logged {
    let RunningHook { home, call, deadline, .. } = *occasion;
    let may_record = !home.config.privacy_unreadable;
    let activity_before = (call.hook == Hook::SessionEnd).then(|| progress.work.activity.clone());
    let mut recorder = match lock {
        Some(lock) if may_record => notices.or_report(Recorder::open(
            lock,
            occasion.session,
            occasion.provenance(),
            progress,
        )),
        _ => None,
    };
    if let Some(recorder) = &mut recorder {
        recorder.transcript = call.transcript.as_ref().map(|transcript| (transcript, deadline));
        recorder.place = Some(&occasion.place);
    }
    let may_checkpoint = recorder.as_ref().is_some_and(|recorder| !recorder.is_forgotten());
    let mut recorder = UntilFailure { recorder, failure: None };

    let mut is_behind = false;
    if let Some(transcript) = &call.transcript {
        is_behind =
            catch_up::run(transcript, progress, &mut recorder, deadline, &mut notices.problems);
    }
    let entry = recorder.attempt(|recorder| {
        let is_fresh_start = call.hook == Hook::SessionStart && call.start != Start::Compacted;
        if progress.work.activity.is_empty()
            && !is_fresh_start
            && (call.hook == Hook::PreCompact || recorder.has_unclaimed()?)
        {
            recorder.recover_activity(progress, call.last_active.unwrap_or(home.today()))?;
        }
        for record in &mut records {
            recorder.take_record(progress, record)?;
        }
        call.scheduled.iter().for_each(|prompt| recorder.note_scheduled(progress, prompt.clone()));
        if call.hook != Hook::SessionStart && !is_behind {
            recorder.settle_edits(progress)?;
        }
        let entry =
            message.map(|message| recorder.take_payload(progress, message)).transpose()?.flatten();
        let written = recorder.write();
        notices.pins.append(&mut recorder.pinned.new);
        notices.problems.append(&mut recorder.pinned.refusals);
        notices.failures.extend(recorder.pin_failure.take());
        written.map(|()| entry)
    });
    let is_caught_up =
        !is_behind && (call.transcript.is_some() || progress.cursor.mark.offset == 0);
    let is_complete =
        recorder.attempt(|recorder| recorder.finish(progress, is_caught_up)).is_some();
    let days =
        recorder.recorder.map(|recorder| Vec::from_iter(recorder.written_days)).unwrap_or_default();
    if let Some(failure) = recorder.failure {
        notices.failures.insert(0, failure);
    }

    if entry.is_none()
        && may_record
        && let Some(message) = message.filter(|message| !message.text.trim().is_empty())
    {
        notices.or_report(state::spool(home, message.at, message));
    }
    let has_new_activity = activity_before.as_ref() != Some(&progress.work.activity);
    Logged {
        is_complete,
        may_checkpoint,
        has_new_activity,
        is_behind,
        entry: entry.flatten(),
        days,
    }
}
