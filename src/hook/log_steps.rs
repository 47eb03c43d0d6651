//! The steps of a hook that log: what the transcript has gained, and what the payload says.

use std::time::Instant;

use anyhow::Result;
use jiff::civil::Date;

use super::Call;
use super::running_hook::RunningHook;
use crate::home::{Lock, state};
use crate::id::Id;
use crate::ingest::{self, Event, Pass, PayloadMessage, Progress, Record, Recorder, Source};
use crate::trace::trace;

/// How the logging went.
#[derive(Default)]
pub struct Logged {
    /// All that was read is in the log, so the session's progress may be saved.
    pub is_complete: bool,
    /// Not while nothing may be recorded, or once the session has been forgotten.
    pub may_checkpoint: bool,
    /// Time ran out before the transcript's end.
    pub is_behind: bool,
    /// The payload's message has been dealt with, and need not be set aside.
    has_taken_message: bool,
    /// The entry of that message.
    pub entry: Option<Id>,
    /// The days whose logs were added to.
    pub days: Vec<Date>,
}

/// What a hook can do while the log is open.
pub struct Logging<'a> {
    recorder: Recorder<'a>,
    source: Source<'a>,
    deadline: Instant,
    call: &'a Call,
    message: Option<&'a PayloadMessage>,
    progress: &'a mut Progress,
    logged: &'a mut Logged,
    problems: &'a mut Vec<String>,
}

impl RunningHook<'_> {
    /// Runs the hook's steps, and writes what they have found. If that fails, the hook goes on as it
    /// would without the lock.
    pub fn log(&mut self, lock: &Lock, steps: impl FnOnce(&mut Logging) -> Result<()>) {
        if !lock.config.privacy_unreadable
            && let Err(failure) = self.try_logging(lock, steps)
        {
            self.notices.failures.insert(0, failure);
            let Progress { cursor, live, .. } = ingest::load_session(lock, &self.session).progress;
            self.state.progress.cursor = cursor;
            self.state.progress.live = live;
        }
        if !self.logged.is_complete {
            self.go_on_unlogged();
        }
        trace!("logging is done");
    }

    fn try_logging(
        &mut self,
        lock: &Lock,
        steps: impl FnOnce(&mut Logging) -> Result<()>,
    ) -> Result<()> {
        let Self { call, session, place, deadline, message, state, logged, notices, .. } = self;
        let mut recorder = Recorder::open(lock, session, &mut state.progress)?;
        recorder.scope = Some(&place.project.scope);
        logged.may_checkpoint = !recorder.is_forgotten();
        let source = Source {
            session,
            host: call.host,
            place,
            transcript: call.transcript.as_ref(),
            deadline: Some(*deadline),
        };
        let mut logging = Logging {
            recorder,
            source,
            deadline: *deadline,
            call,
            message: message.as_ref(),
            progress: &mut state.progress,
            logged,
            problems: &mut notices.problems,
        };
        let outcome = steps(&mut logging).and_then(|()| logging.finish());
        let Recorder { pinned, pin_failure, written_days, .. } = logging.recorder;
        notices.pins.extend(pinned.new);
        notices.problems.extend(pinned.refusals);
        notices.failures.extend(pin_failure);
        logged.days = Vec::from_iter(written_days);
        logged.is_complete = outcome.is_ok();
        outcome
    }

    /// The short path of a hook that cannot log. Its message waits for the next holder of the lock, and
    /// the transcript is only followed, since the context depends on that.
    pub fn go_on_unlogged(&mut self) {
        let Self { home, call, message, state, logged, notices, .. } = self;
        let may_wait =
            !logged.has_taken_message && !call.is_expanded && !home.config.privacy_unreadable;
        if may_wait
            && let Some(message) = message
            && !message.text.trim().is_empty()
        {
            notices.or_report(state::spool(home, message.at, message));
        }
        if let Some(transcript) = &call.transcript {
            let own_ids =
                &mut |_: &mut _, record: &mut Record, _| Ok(record.message_ids().collect());
            let followed = ingest::catch_up(
                transcript,
                &mut state.progress,
                own_ids,
                self.deadline,
                &mut notices.problems,
            );
            logged.is_behind = followed.unwrap_or(true);
        }
    }
}

impl Logging<'_> {
    /// Logs what the transcript has gained since the last call.
    pub fn read_transcript(&mut self) -> Result<()> {
        let Self { recorder, source, .. } = self;
        let Some(transcript) = source.transcript else { return Ok(()) };
        let entries_of = &mut |progress: &mut _, record: &mut _, pass| match pass {
            Pass::First => recorder.take_record(*source, progress, record),
            Pass::Again => recorder.entries_of(record),
        };
        self.logged.is_behind =
            ingest::catch_up(transcript, self.progress, entries_of, self.deadline, self.problems)?;
        Ok(())
    }

    /// The usual start: the transcript, then what a lost state has cost, then what the call brings.
    pub fn catch_up(&mut self) -> Result<()> {
        self.read_transcript()?;
        if self.progress.work.activity.is_empty() && self.recorder.has_unclaimed()? {
            self.recover_checkpoint()?;
        }
        self.take_records()
    }

    /// With no transcript to replay, a checkpoint that was lost is built again from the log.
    pub fn recover_checkpoint(&mut self) -> Result<()> {
        if !self.progress.work.activity.is_empty() {
            return Ok(());
        }
        self.recorder.recover_activity(
            self.progress,
            &self.source.place.project,
            self.call.last_active,
        )
    }

    /// Takes the records of a host that has no transcript file, and the prompts that are scheduled.
    pub fn take_records(&mut self) -> Result<()> {
        let scheduled = self
            .call
            .scheduled
            .iter()
            .map(|prompt| Record::of_event(Event::Scheduled { prompt: prompt.clone() }));
        for mut record in self.call.records.iter().cloned().chain(scheduled) {
            self.recorder.take_record(self.source, self.progress, &mut record)?;
        }
        Ok(())
    }

    /// Logs what the exchange has done, unless a record that is still unread could say that a call failed.
    pub fn settle_actions(&mut self) -> Result<()> {
        if self.logged.is_behind {
            Ok(())
        } else {
            self.recorder.settle_actions(self.source, self.progress)
        }
    }

    /// Logs the payload's message. One that the host has expanded is left to its record.
    pub fn take_message(&mut self) -> Result<()> {
        if self.call.is_expanded {
            return Ok(());
        }
        let Some(message) = self.message else { return Ok(()) };
        let entry = self.recorder.take_payload(self.progress, message)?;
        self.recorder.write()?;
        self.logged.entry = entry;
        self.logged.has_taken_message = true;
        Ok(())
    }

    fn finish(&mut self) -> Result<()> {
        let has_lost_transcript =
            self.call.transcript.is_none() && self.progress.cursor.mark.offset > 0;
        self.recorder.finish(self.progress, !self.logged.is_behind && !has_lost_transcript)
    }
}
