//! A hook call while it is being answered, and the steps with which every hook begins and ends.

use std::cell::OnceCell;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use super::log_steps::Logged;
use super::notices::Notices;
use super::{Call, Hook};
use crate::checkpoints::Activity;
use crate::home::{Home, Lock, Place, owners};
use crate::ingest::{
    self, Formats, PayloadMessage, Provenance, SessionState, Sign, Whereabouts, is_same_call,
};
use crate::log::{self, Role};
use crate::projects;
use crate::trace::{OrTrace, trace};

/// For the lock and the catch-up together. The rest of 2 s, or of 1 s at a session's end, is for
/// what follows them.
const PATIENCE: Duration = Duration::from_millis(1_600);
const PATIENCE_AT_END: Duration = Duration::from_millis(700);
/// Of that time, this much may go to the prompts that are not confirmed yet.
const PATIENCE_TO_SETTLE: Duration = Duration::from_millis(400);
/// The session of a payload that names none.
const BY_HAND: &str = "by-hand";

pub struct RunningHook<'a> {
    pub home: &'a Home,
    pub call: Call,
    pub session: String,
    pub place: Place,
    pub deadline: Instant,
    /// What the payload says was said, once it has passed the filter.
    pub message: Option<PayloadMessage>,
    /// Empty until [`Self::lock_and_load`].
    pub state: SessionState,
    /// The session has had no call before this one.
    pub is_first_call: bool,
    /// The call repeats the last, as it does when the hook is registered twice.
    pub is_repeat: bool,
    pub logged: Logged,
    pub notices: Notices,
    /// Whether [`Self::save`] has worked.
    pub is_saved: bool,
}

impl<'a> RunningHook<'a> {
    pub fn new(home: &'a Home, mut call: Call) -> Self {
        let session = call.session.clone().unwrap_or_else(|| BY_HAND.to_owned());
        trace!("{} from {}, session {session}", call.hook.subcommand(), call.host);
        let place = projects::find(home, &call.project_folder);
        let is_own_words =
            call.channel.as_ref().is_none_or(|channel| home.config.lists_channel(channel));
        let text = if is_own_words { call.message.take() } else { None };
        let role = if call.hook == Hook::UserPromptSubmit { Role::User } else { Role::Assistant };
        let message = text.map(|text| PayloadMessage {
            session: session.clone(),
            provenance: Provenance {
                project: place.project.label.clone(),
                host: Some(call.host.to_owned()),
                branch: home.branch_at(&place),
            },
            role,
            at: home.now(),
            turn: call.turn,
            text: home.filter.apply(ingest::as_said(role, text)),
            // A file of ours cannot hold a path that is not UTF-8.
            transcript: call
                .transcript
                .as_ref()
                .map(|it| it.path.to_string_lossy().into_owned().into()),
            signature: OnceCell::new(),
        });
        message.as_ref().map(PayloadMessage::signature);
        let patience = if call.hook == Hook::SessionEnd { PATIENCE_AT_END } else { PATIENCE };
        Self {
            home,
            call,
            session,
            place,
            deadline: home.env.started + patience,
            message,
            state: SessionState::default(),
            is_first_call: false,
            is_repeat: false,
            logged: Logged::default(),
            notices: Notices::new(home.problems.clone()),
            is_saved: false,
        }
    }

    pub fn is_off_record(&self) -> bool {
        let is_excluded =
            |folder: &PathBuf| *folder != self.place.start && self.home.is_excluded(folder);
        let is_off = self.home.is_off_record(&self.place)
            || self.call.current_folder.as_ref().is_some_and(is_excluded);
        if is_off {
            trace!("this turn is off the record");
        }
        is_off
    }

    pub fn gets_context(&self) -> bool {
        self.call.takes_context && !self.is_repeat && !self.state.progress.work.is_paused
    }

    /// Comes first, so that a prompt which has reached a model is in the context and the checkpoint.
    pub fn settle_prompts(&self, formats: Formats) {
        let session = &*self.session;
        let sign = match (self.call.hook, &self.message) {
            (Hook::Stop, _) => Some(Sign::Reply { session, turn: self.call.turn }),
            (_, Some(prompt)) => Some(Sign::Prompt { session, digest: prompt.signature().0 }),
            (_, None) => None,
        };
        ingest::settle_prompts(
            self.home,
            formats,
            sign,
            self.home.env.started + PATIENCE_TO_SETTLE,
        );
    }

    /// Takes the lock if it can be had in time, and loads the session's state either way.
    pub fn lock_and_load(&mut self) -> Option<Lock<'a>> {
        let lock = self.notices.or_report(self.home.lock_by(self.deadline));
        if let Some(lock) = &lock {
            self.finish_earlier_calls(lock);
        }
        owners::record(self.home, &self.place).or_trace();
        self.state = ingest::load_session(self.home, &self.session);
        self.note_call();
        lock
    }

    /// Does what calls that were killed, or that could not have the lock, have left undone.
    fn finish_earlier_calls(&mut self, lock: &Lock) {
        log::undo_torn_append(lock);
        self.notices.or_report(lock.ensure_home());
        if !lock.config.privacy_unreadable {
            self.notices.or_report(ingest::log_spooled(lock, Some(self.deadline)));
        }
    }

    fn note_call(&mut self) {
        let Self { call, state, .. } = self;
        let now = self.home.now();
        self.is_first_call =
            state.last_runs[..Hook::SubagentStart.position()].iter().all(Option::is_none);
        self.is_repeat = state
            .last_call
            .is_some_and(|(last, at)| Some(last) == call.fingerprint && is_same_call(at, now));
        if self.is_repeat {
            trace!("the call repeats the last, so it gets no context");
        } else {
            state.last_call =
                call.fingerprint.map(|fingerprint| (fingerprint, now.as_millisecond()));
        }
        state.last_runs[call.hook.position()] = Some(now.as_second());
        // The state cannot hold a path that is not UTF-8.
        if let Some(transcript) = &call.transcript
            && transcript.path.to_str().is_some()
        {
            state.transcript = Some(transcript.path.clone());
        }
        // A session that moves to another project starts a checkpoint there, with nothing of the old one.
        let project = &self.place.project;
        let last = state.whereabouts.replace(Whereabouts {
            session: self.session.clone(),
            host: call.host.to_owned(),
            folder: self.place.start.to_string_lossy().into_owned(),
            label: project.label.clone(),
        });
        if last.is_some_and(|last| !project.own.contains(&last.label)) {
            state.progress.work.activity = Activity::default();
        }
    }

    /// The last step under the lock. It takes the news that waits for the person, and saves the
    /// session's state, which then says that they have been told.
    pub fn save(&mut self, lock: Lock) {
        self.take_news(&lock);
        // If the logging failed, the next call must find the same work still to do.
        let unlogged = (!self.logged.is_complete).then(|| {
            let saved = ingest::load_session(&lock, &self.session).progress;
            std::mem::replace(&mut self.state.progress, saved)
        });
        self.is_saved = self
            .notices
            .or_report(ingest::save_session(&lock, &self.session, &self.state))
            .is_some();
        if let Some(progress) = unlogged {
            self.state.progress = progress;
        }
    }

    /// For what is known only after the lock was let go. The state is loaded again, since another
    /// process may have changed it. Returns whether the change was saved.
    pub fn update_saved_state(&self, change: impl FnOnce(&mut SessionState)) -> bool {
        let update = || {
            let lock = self.home.lock_by(self.deadline)?;
            let mut state = ingest::load_session(&lock, &self.session);
            change(&mut state);
            ingest::save_session(&lock, &self.session, &state)
        };
        self.is_saved && update().or_trace().is_some()
    }
}
