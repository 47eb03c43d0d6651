//! The steps of one hook call, in their order. Each step that fails is reported, and the others still run.

use std::time::{Duration, Instant};

use anyhow::Result;
use jiff::civil::Date;

use super::notices::Notices;
use super::recording::Recorded;
use crate::capture::Repeats;
use crate::commands::app::App;
use crate::commands::memory::{self, Heard, Session};
use crate::host::output::Output;
use crate::host::{Hook, Host, Payload};
use crate::model::{Id, Role};
use crate::store::Lock;
use crate::store::project::{self, Place};

/// For the lock and the catch-up together. The rest of 2 s, or of 1 s at a session's end, is for what follows them.
const PATIENCE: Duration = Duration::from_millis(1_600);
const PATIENCE_AT_END: Duration = Duration::from_millis(700);

/// The session of a payload that names none.
const BY_HAND: &str = "by-hand";

pub struct Call<'a> {
    pub(super) app: &'a App,
    pub(super) host: Host,
    pub(super) hook: Hook,
    pub(super) payload: Payload,
    pub(super) place: Place,
    pub(super) id: String,
    pub(super) deadline: Instant,
    /// The payload's hash, where the host may call twice with it.
    pub(super) fingerprint: Option<Id>,
    /// The day from whose log the checkpoint is built if there is nothing else.
    pub(super) last_active: Date,
    pub(super) session: Session,
    pub(super) recorded: Recorded,
    pub(super) notices: Notices,
}

impl<'a> Call<'a> {
    pub fn new(app: &'a App, host: Host, hook: Hook, mut payload: Payload) -> Self {
        payload.transcript = payload.transcript.map(|path| app.env.folder.join(app.env.user_home.expand(path)));
        Self {
            app,
            host,
            hook,
            place: app.place(payload.folder.as_deref()),
            id: payload.session.clone().unwrap_or_else(|| BY_HAND.to_owned()),
            payload,
            deadline: app.env.started + if hook == Hook::SessionEnd { PATIENCE_AT_END } else { PATIENCE },
            fingerprint: None,
            last_active: app.today(),
            session: Session::default(),
            recorded: Recorded::default(),
            notices: Notices { problems: app.problems.clone(), ..Notices::default() },
        }
    }

    pub fn run(mut self) -> Output {
        let App { home, config, .. } = self.app;
        if self.is_off_record() {
            return self.note_off_record();
        }
        let recalled = self.recall();
        let heard = self.take_heard();

        let lock = self.or_report(Lock::acquire(home, self.deadline)).flatten();
        let may_record = lock.is_some() && !config.privacy_unreadable;
        if lock.is_some() {
            self.or_report(home.ensure());
        }
        if may_record {
            self.or_report(memory::log_spooled(self.app, || Instant::now() < self.deadline));
        }
        let is_repeat = self.load_session();
        let before_end = (self.hook == Hook::SessionEnd).then(|| self.session.progress.activity.clone());
        self.record(heard, may_record);

        let context = match self.hook {
            Hook::Stop | Hook::SessionEnd => {
                if before_end.as_ref() != Some(&self.session.progress.activity) {
                    self.refresh_checkpoint();
                }
                String::new()
            }
            _ if is_repeat => String::new(),
            Hook::SessionStart => self.start_session(),
            Hook::UserPromptSubmit => self.inject(recalled),
            Hook::PreCompact => self.before_compaction(),
        };

        if !self.recorded.is_complete {
            self.session.progress = Session::load(home, &self.id).progress;
        }
        let save =
            |session: &Session| if lock.is_some() { session.save(home, &self.id).map(|()| true) } else { Ok(false) };
        let notices = self.notices.tell(self.app, self.hook, self.payload.session.as_deref(), &mut self.session, save);
        Output { context, notices }
    }

    pub(super) fn or_report<T>(&mut self, result: Result<T>) -> Option<T> {
        result.map_err(|error| self.notices.failures.push(error)).ok()
    }

    pub(super) fn is_off_record(&self) -> bool {
        let App { env, config, .. } = self.app;
        let went_into_excluded =
            self.payload.folder.as_ref().is_some_and(|folder| project::is_excluded(folder, config));
        env.disabled || self.place.is_excluded(config) || went_into_excluded
    }

    /// The payload's own message, filtered.
    pub(super) fn take_heard(&mut self) -> Option<Heard> {
        let (role, text) = match self.hook {
            Hook::UserPromptSubmit => (Role::User, self.payload.prompt.take()?),
            Hook::Stop => (Role::Assistant, self.payload.reply.take()?),
            _ => return None,
        };
        let (session, project) = (self.id.clone(), self.place.project.name.clone());
        let (at, turn) = (self.app.env.now.timestamp(), self.payload.turn);
        Some(Heard { session, project, role, at, turn, text: self.app.filter.apply(text) })
    }

    /// Returns whether this call repeats the last, as it does when the hook is registered twice.
    fn load_session(&mut self) -> bool {
        let (mut session, now) = (Session::load(&self.app.home, &self.id), self.app.env.now.timestamp());
        let is_same = |(last, at)| Some(last) == self.fingerprint && Repeats::is_same_call(at, now);
        let is_repeat = session.last_call.is_some_and(is_same);
        if !is_repeat {
            session.last_call = self.fingerprint.map(|fingerprint| (fingerprint, now.as_millisecond()));
        }
        session.last_runs[self.hook as usize] = Some(now.as_second());
        // State cannot hold a path that is not UTF-8.
        let transcript = self.payload.transcript.clone().filter(|path| path.to_str().is_some());
        self.session = Session { transcript: transcript.or(session.transcript), ..session };
        is_repeat
    }
}
