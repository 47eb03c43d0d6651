//! One hook call, from what the host said to what it is told. A step that fails is reported, and
//! the others still run.

mod call;
mod checkpointing;
mod clearing;
mod injecting;
mod logging;
mod notices;
mod off_record;
mod pruning;

use std::time::Duration;

pub use self::call::{Answer, Call, Hook, Wants};
use self::logging::Logged;
use self::notices::Notices;
use crate::home::{Home, Lock, Place, project, remotes, state};
use crate::id::Id;
use crate::ingest::{self, PayloadMessage, Provenance, SessionState, Start, is_same_call};
use crate::log::{self, Role};
use crate::search::{self, IndexBudget, Rescan};
use crate::trace::{OrTrace, trace};
use crate::{projects, sync};

/// For the lock and the catch-up together. The rest of 2 s, or of 1 s at a session's end, is for
/// what follows them.
const PATIENCE: Duration = Duration::from_millis(1_600);
const PATIENCE_AT_END: Duration = Duration::from_millis(700);

/// The session of a payload that names none.
const BY_HAND: &str = "by-hand";

/// What every step of a call goes by. None of it changes during the call.
struct RunningHook<'a> {
    home: &'a Home,
    call: &'a Call,
    session: &'a str,
    place: Place,
    deadline: std::time::Instant,
}

pub fn answer(home: &Home, mut call: Call) -> Answer {
    let (text, records) = (call.message.take(), std::mem::take(&mut call.records));
    let is_listed = |channel: &String| home.config.lists_channel(channel);
    let text = text.filter(|_| call.channel.as_ref().is_none_or(is_listed));
    let occasion = RunningHook {
        home,
        call: &call,
        session: call.session.as_deref().unwrap_or(BY_HAND),
        place: projects::find(home, &call.project_folder),
        deadline: home.env.started
            + if call.hook == Hook::SessionEnd { PATIENCE_AT_END } else { PATIENCE },
    };
    trace!("{} from {}, session {}", call.hook.subcommand(), call.host, occasion.session);
    let message = text.map(|text| occasion.payload_message(text));
    if occasion.is_off_record() {
        trace!("this turn is off the record");
        return off_record::note(&occasion, message, &records);
    }

    let mut notices = Notices::new(home.problems.clone());
    let lock = occasion.take_lock(&mut notices);
    let mut session = ingest::load_session(home, occasion.session);
    let is_first_stop = call.hook == Hook::Stop && session.last_runs[Hook::Stop as usize].is_none();
    let starts_sync = occasion.is_moment_to_sync(&session) && sync::is_automatic(home);
    let sync_news = lock.as_ref().filter(|_| call.shows_notices).map(sync::take_news);
    notices.problems.extend(sync_news.into_iter().flatten());
    let is_repeat = occasion.note_call(&mut session);
    occasion.note_project(&mut session);
    let logged = logging::log(
        &occasion,
        lock.as_ref(),
        &mut session.progress,
        records,
        message.as_ref().filter(|_| !call.is_expanded),
        &mut notices,
    );
    trace!("logging is done");
    clearing::follow(&occasion, lock.as_ref(), &mut session);
    let answer = if is_repeat && !matches!(call.hook, Hook::Stop | Hook::SessionEnd) {
        trace!("the call repeats the last, so it gets no context");
        Answer::default()
    } else {
        occasion.respond(lock.as_ref(), &mut session, message.as_ref(), &logged, &mut notices)
    };

    if !logged.is_complete {
        session.progress = ingest::load_session(home, occasion.session).progress;
    }
    let sweeps = call.hook == Hook::Stop
        && home.config.recall
        && !std::mem::replace(&mut session.has_stop_rescanned, true);
    let answer = notices.save_and_tell(&occasion, lock.as_ref(), &mut session, answer);
    // This comes last, so that nothing else depends on it.
    if home.config.recall && call.hook == Hook::Stop && !logged.is_behind && lock.is_some() {
        let rescan = if sweeps { Rescan::All } else { Rescan::None };
        let budget = IndexBudget { rescan, written_days: logged.days, ..IndexBudget::AFTER_TURN };
        search::with_index(home, lock.as_ref(), &budget, |_| Ok(())).or_trace();
    }
    if let Some(lock) = lock.as_ref().filter(|_| is_first_stop && !home.is_dry_run()) {
        pruning::prune(lock).or_trace();
    }
    trace!("done, with {} bytes of context", answer.context.len());
    Answer { starts_sync, ..answer }
}

/// Keeps the error of a hook that could not even read its input, for `doctor`.
pub fn note_error(home: &Home, hook: Hook, error: &anyhow::Error) {
    if home.state().exists() {
        state::log_error(
            home,
            home.now(),
            hook.subcommand(),
            &home.filter.apply(format!("{error:#}")),
        );
    }
}

impl<'a> RunningHook<'a> {
    fn is_off_record(&self) -> bool {
        let is_excluded =
            |folder: &std::path::PathBuf| project::is_excluded(folder, &self.home.config);
        self.home.is_off_record(&self.place)
            || self.call.current_folder.as_ref().is_some_and(is_excluded)
    }

    fn provenance(&self) -> Provenance {
        Provenance {
            project: self.place.project.name.clone(),
            host: Some(self.call.host.to_owned()),
            branch: None,
        }
    }

    fn git_branch(&self) -> Option<String> {
        Some(self.home.filter.apply(self.place.git_branch()?))
    }

    fn payload_message(&self, text: String) -> PayloadMessage {
        PayloadMessage {
            session: self.session.to_owned(),
            provenance: Provenance { branch: self.git_branch(), ..self.provenance() },
            role: if self.call.hook == Hook::UserPromptSubmit {
                Role::User
            } else {
                Role::Assistant
            },
            at: self.home.now(),
            turn: self.call.turn,
            text: self.home.filter.apply(text),
        }
    }

    /// The holder of the lock also does what earlier calls had to leave.
    fn take_lock(&self, notices: &mut Notices) -> Option<Lock<'a>> {
        let lock = notices.or_report(self.home.lock_by(self.deadline))?;
        log::undo_torn_append(&lock);
        notices.or_report(lock.ensure_home());
        remotes::record_clones(self.home, &self.place).or_trace();
        if !lock.config.privacy_unreadable {
            notices.or_report(ingest::log_spooled(&lock, Some(self.deadline)));
        }
        Some(lock)
    }

    /// A session's start or end. For a host with no hook at the start, that is its first prompt.
    fn is_moment_to_sync(&self, session: &SessionState) -> bool {
        match self.call.hook {
            Hook::SessionStart => {
                self.call.start != Start::Compacted && self.call.wants != Wants::ContextIfCompacted
            }
            Hook::UserPromptSubmit => session.last_runs.iter().all(Option::is_none),
            Hook::SessionEnd => true,
            Hook::Stop | Hook::PreCompact => false,
        }
    }

    /// Returns whether this call repeats the last, as it does when the hook is registered twice.
    fn note_call(&self, session: &mut SessionState) -> bool {
        let (call, now) = (self.call, self.home.now());
        let is_repeat = session
            .last_call
            .is_some_and(|(last, at)| Some(last) == call.fingerprint && is_same_call(at, now));
        if !is_repeat {
            session.last_call =
                call.fingerprint.map(|fingerprint| (fingerprint, now.as_millisecond()));
        }
        session.last_runs[call.hook as usize] = Some(now.as_second());
        // State cannot hold a path that is not UTF-8.
        if let Some(transcript) = &call.transcript
            && transcript.path.to_str().is_some()
        {
            session.transcript = Some(transcript.path.clone());
        }
        is_repeat
    }

    /// A session that moves to another project starts a checkpoint there, with nothing of the old
    /// one.
    fn note_project(&self, session: &mut SessionState) {
        let project = Id::of(&self.place.project.name);
        if session.project.replace(project).is_some_and(|last| last != project) {
            session.progress.work.activity = Default::default();
        }
    }

    /// Does what is particular to the hook.
    fn respond(
        &self,
        lock: Option<&Lock>,
        session: &mut SessionState,
        prompt: Option<&PayloadMessage>,
        logged: &Logged,
        notices: &mut Notices,
    ) -> Answer {
        let checkpoint_writer = if logged.may_checkpoint { lock } else { None };
        let context = match self.call.hook {
            Hook::SessionStart | Hook::UserPromptSubmit if self.call.wants == Wants::NoContext => {
                String::new()
            }
            Hook::SessionStart if self.call.wants == Wants::ContextIfCompacted => {
                injecting::in_mid_turn(self, lock, session, logged, notices)
            }
            Hook::SessionStart => injecting::at_start(self, lock, session, logged, notices),
            Hook::UserPromptSubmit => {
                return injecting::with_prompt(self, lock, session, prompt, logged, notices);
            }
            Hook::PreCompact => {
                checkpointing::freeze(self, checkpoint_writer, &mut session.progress, notices)
            }
            Hook::SessionEnd if !logged.has_new_activity => String::new(),
            Hook::Stop | Hook::SessionEnd => {
                if let Some(lock) = checkpoint_writer {
                    notices.or_report(checkpointing::refresh(self, lock, &session.progress));
                }
                String::new()
            }
        };
        Answer { context, ..Answer::default() }
    }
}
