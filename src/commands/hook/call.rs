//! One hook call, from payload to output. Each step that fails is reported, and the others still run.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::Result;
use jiff::civil::{Date, DateTime};

use super::catch_up::{Recording, catch_up};
use super::notices::{self, Notices};
use super::off_record;
use crate::capture::Repeats;
use crate::commands::app::App;
use crate::commands::memory::{self, Audience, Heard, Progress, Recorder, Scan, Session};
use crate::context::{self, Held, Note};
use crate::host::output::Output;
use crate::host::typed::PluginCommand;
use crate::host::{Delivery, Hook, Host, Payload};
use crate::model::{Checkpoint, Id, Inject, Role, Start};
use crate::store::project::{self, Place};
use crate::store::{Listings, Lock, checkpoints, pins, state};

/// For the lock and the catch-up together. What is left of 2 s, or of the host's 1 s at a session's end, is for the rest.
const PATIENCE: Duration = Duration::from_millis(1_600);
const PATIENCE_AT_END: Duration = Duration::from_millis(700);

const RECALLED_EXCHANGES: usize = 8;

/// The session of a payload that names none.
const BY_HAND: &str = "by-hand";

/// `fingerprint` is the payload's hash, where the host may call twice with it.
pub fn handle(app: &App, host: Host, hook: Hook, payload: Payload, fingerprint: Option<Id>) -> Output {
    handle_recovering(app, host, hook, payload, fingerprint, app.today())
}

/// `last_active` is the day from whose log the checkpoint is built if there is nothing else.
pub fn handle_recovering(
    app: &App,
    host: Host,
    hook: Hook,
    mut payload: Payload,
    fingerprint: Option<Id>,
    last_active: Date,
) -> Output {
    let deadline = app.env.started + if hook == Hook::SessionEnd { PATIENCE_AT_END } else { PATIENCE };
    let place = app.place(payload.folder.as_deref());
    let id = payload.session.clone().unwrap_or_else(|| BY_HAND.to_owned());
    let recall = match payload.prompt.as_deref().and_then(PluginCommand::parse) {
        Some(PluginCommand::Recall(words)) => Some(words.to_owned()),
        _ => None,
    };
    let said = match hook {
        Hook::UserPromptSubmit => payload.prompt.take().map(|text| (Role::User, text)),
        Hook::Stop => payload.reply.take().map(|text| (Role::Assistant, text)),
        _ => None,
    };
    let (session, project, at) = (id.clone(), place.project.name.clone(), app.env.now.timestamp());
    let heard =
        said.map(|(role, text)| Heard { session, project, role, at, turn: payload.turn, text: app.filter.apply(text) });

    let in_excluded_folder = payload.folder.as_ref().is_some_and(|folder| project::is_excluded(folder, &app.config));
    if app.env.disabled || place.is_excluded(&app.config) || in_excluded_folder {
        // Silence would hide that the turn can still be imported.
        let failure = off_record::note(app, hook, &payload, heard, deadline).err();
        let notices = failure.map(|error| format!("klaus-hook: this turn is not marked as off the record: {error:#}"));
        return Output { notices: notices.into_iter().collect(), ..Output::default() };
    }
    let notices = Notices { problems: app.problems.clone(), ..Notices::default() };
    let recalled = recall.map(|words| self::recall(app, &place, &words));
    Call { app, host, hook, payload, place: &place, id: &id, deadline, notices }.run(
        heard,
        recalled,
        fingerprint,
        last_active,
    )
}

struct Call<'a> {
    app: &'a App,
    host: Host,
    hook: Hook,
    payload: Payload,
    place: &'a Place,
    id: &'a str,
    deadline: Instant,
    notices: Notices,
}

/// How the recording went.
#[derive(Default)]
struct Recorded {
    /// All that was read is in the log.
    is_logged: bool,
    /// The progress may be saved.
    is_complete: bool,
    may_checkpoint: bool,
    behind: bool,
    entry: Option<Id>,
}

impl Call<'_> {
    fn run(
        mut self,
        heard: Option<Heard>,
        recalled: Option<Note>,
        fingerprint: Option<Id>,
        last_active: Date,
    ) -> Output {
        let App { home, env, config, .. } = self.app;
        let lock = self.or_report(Lock::acquire(home, self.deadline)).flatten();
        let may_record = lock.is_some() && !config.privacy_unreadable;
        if lock.is_some() {
            self.or_report(home.ensure());
        }
        if may_record {
            self.or_report(memory::log_spooled(self.app, || Instant::now() < self.deadline));
        }

        let mut session = Session::load(home, self.id);
        let now = env.now.timestamp();
        let is_repeat =
            session.last_call.is_some_and(|(last, at)| Some(last) == fingerprint && Repeats::is_same_call(at, now));
        if !is_repeat {
            session.last_call = fingerprint.map(|fingerprint| (fingerprint, now.as_millisecond()));
        }
        session.transcript =
            self.payload.transcript.clone().filter(|path| path.to_str().is_some()).or(session.transcript);

        session.last_runs[self.hook as usize] = Some(now.as_second());

        let mut progress = std::mem::take(&mut session.progress);
        let at_end = (self.hook == Hook::SessionEnd).then(|| progress.activity.clone());
        let recorded = self.record(&mut progress, heard.as_ref(), may_record, last_active);
        if let Some(heard) =
            heard.filter(|heard| !recorded.is_logged && !config.privacy_unreadable && !heard.text.trim().is_empty())
        {
            self.or_report(state::spool(home, heard.at, &heard));
        }
        let has_news = at_end.is_some_and(|before| before != progress.activity);
        let mut context = String::new();
        match self.hook {
            Hook::Stop => drop(self.checkpoint(&progress, &recorded, false)),
            Hook::SessionEnd if has_news => drop(self.checkpoint(&progress, &recorded, false)),
            _ if is_repeat => {}
            Hook::SessionEnd => {}
            Hook::PreCompact => context = self.before_compaction(&mut progress, &recorded),
            Hook::UserPromptSubmit => context = self.inject(&progress, &recorded, recalled, &mut session.listings),
            Hook::SessionStart => {
                progress.branch.start_session(self.payload.start(), progress.cursor.mark.offset);
                context = self.inject(&progress, &recorded, None, &mut session.listings);
                progress.branch.delivered_at_start(&context);
            }
        }
        session.progress = if recorded.is_complete { progress } else { Session::load(home, self.id).progress };
        let save = |session: &Session| {
            lock.as_ref().map(|_| session.save(home, self.id)).transpose().map(|saved| saved.is_some())
        };
        Output {
            context,
            notices: self.notices.tell(self.app, self.hook, self.payload.session.as_deref(), &mut session, save),
        }
    }

    fn or_report<T>(&mut self, result: Result<T>) -> Option<T> {
        result.map_err(|error| self.notices.failures.push(error)).ok()
    }

    fn record(
        &mut self,
        progress: &mut Progress,
        heard: Option<&Heard>,
        may_record: bool,
        last_active: Date,
    ) -> Recorded {
        let mut recording =
            match may_record.then(|| Recorder::open(self.app, self.id, &self.place.project.name, progress)) {
                Some(Ok(recorder)) => Recording::On(Box::new(recorder)),
                Some(Err(error)) => Recording::Failed(error),
                None => Recording::Off,
            };
        let may_checkpoint = recording.attempt(|recorder| Ok(!recorder.is_forgotten())).unwrap_or(false);
        let caught_up = self
            .payload
            .transcript
            .as_ref()
            .map(|path| catch_up(path, progress, &mut recording, self.deadline))
            .unwrap_or_default();
        self.notices.problems.extend(caught_up.problems);
        let records = std::mem::take(&mut self.payload.records);
        let mut is_logged = false;
        let finished = recording.attempt(|recorder| {
            let is_new = self.hook == Hook::SessionStart && self.payload.start() != Start::Compacted;
            if progress.activity.is_empty() && !is_new && (self.hook == Hook::PreCompact || recorder.has_unclaimed()?) {
                recorder.recover_activity(progress, last_active)?;
            }
            for mut record in records {
                recorder.take(progress, &mut record)?;
            }
            let entry = heard.map(|heard| recorder.hear(progress, heard)).transpose()?.flatten();
            let finished = recorder.write().and_then(|()| {
                is_logged = true;
                recorder.finish(progress, !caught_up.behind)
            });
            self.notices.pins.append(&mut recorder.new_pins);
            self.notices.failures.extend(recorder.side_failure.take());
            finished.map(|()| entry)
        });
        if let Recording::Failed(error) = recording {
            self.notices.failures.insert(0, error);
        }
        Recorded {
            is_logged,
            is_complete: finished.is_some(),
            may_checkpoint,
            behind: caught_up.behind,
            entry: finished.flatten(),
        }
    }

    fn checkpoint_of(&self, progress: &Progress) -> Checkpoint {
        let mut activity = progress.activity.clone();
        activity.branch =
            activity.branch.or_else(|| self.place.git_branch().map(|branch| self.app.filter.apply(branch)));
        Checkpoint {
            session: self.id.to_owned(),
            project: self.place.project.name.clone(),
            updated: self.app.env.now.datetime(),
            activity,
        }
    }

    /// Returns the path of the checkpoint, if one was written.
    fn checkpoint(&mut self, progress: &Progress, recorded: &Recorded, frozen: bool) -> Option<PathBuf> {
        if !recorded.may_checkpoint || progress.activity.is_empty() && !frozen {
            return None;
        }
        let (app, checkpoint) = (self.app, self.checkpoint_of(progress));
        let mut pins = pins::of_session(&app.home, self.id).unwrap_or_default();
        pins.iter_mut().for_each(|pin| pin.text = app.filter.apply(std::mem::take(&mut pin.text)));
        let path = if frozen {
            checkpoints::frozen_path(&app.home, &checkpoint)
        } else {
            checkpoints::rolling_path(&app.home, &checkpoint.project, self.id)
        };
        self.or_report(checkpoints::save(&app.home, &path, &checkpoints::render(&app.home, &checkpoint, &pins), frozen))
            .map(|()| path)
    }

    fn before_compaction(&mut self, progress: &mut Progress, recorded: &Recorded) -> String {
        progress.branch.expect_compaction();
        let frozen = self.checkpoint(progress, recorded, true);
        let pins = self.or_report(memory::pins_for(self.app, self.place, &Held::default())).flatten();
        context::for_summariser(
            &pins.map(|pins| pins.list).unwrap_or_default(),
            &self.app.home.pins(),
            frozen.as_deref(),
        )
    }

    fn inject(
        &mut self,
        progress: &Progress,
        recorded: &Recorded,
        recalled: Option<Note>,
        listings: &mut Listings,
    ) -> String {
        let compacted_at = self.payload.compacted_at.map(|at| self.app.local(at));
        let (is_tracked, has_own_since) = match self.host.delivery {
            Delivery::Conversation { .. } => (self.app.config.inject == Inject::Once && !recorded.behind, None),
            Delivery::SystemPrompt { .. } => (false, Some(compacted_at.unwrap_or(DateTime::MIN))),
        };
        let restored = match self.host.delivery {
            Delivery::Conversation { .. } => progress.branch.was_compacted().then(|| self.checkpoint_of(progress)),
            // The frozen one, since the rolling one would change the system prompt every turn.
            Delivery::SystemPrompt { .. } => {
                compacted_at.and_then(|_| checkpoints::last_frozen(&self.app.home, &self.place.project.name, self.id))
            }
        };
        let held = if is_tracked { progress.branch.held() } else { Held::default() };
        let loaded_files = std::mem::take(&mut self.payload.loaded_files);
        let audience = Audience {
            session: Some(self.id),
            held,
            has_own_since,
            prompt: recorded.entry,
            restored,
            loaded_files,
            recalled,
            listings: std::mem::take(listings),
        };
        let mut briefing = memory::brief(self.app, self.place, self.host, audience);
        self.notices.problems.append(&mut briefing.problems);
        self.notices.sources = (self.hook == Hook::SessionStart).then(|| notices::sources_line(&briefing));
        *listings = briefing.listings;
        briefing.context.text
    }
}

fn recall(app: &App, place: &Place, words: &str) -> Note {
    let (hits, _) = memory::find(
        app,
        &Scan { query: words, scope: &place.project.scope, days: Date::MIN..=Date::MAX, limit: RECALLED_EXCHANGES },
    );
    let line = |hit: &memory::Found| {
        format!("- {}.md line {}, {}, {}: {}\n", hit.date, hit.line, hit.time, hit.role.title(), hit.snippet)
    };
    Note::recalled(&hits.iter().map(line).collect::<String>(), app.home.conversations())
}
