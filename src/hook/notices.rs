//! What a hook tells the person: new pins, a changed `USER.md`, and each warning once a session.

use anyhow::Result;

use super::RunningHook;
use super::call::Answer;
use crate::context::Briefing;
use crate::home::{Busy, Lock, state};
use crate::id::Id;
use crate::ingest::{self, SessionState};
use crate::pins::{self, NewPin};
use crate::recall::Recalled;
use crate::text::{self, count};
use crate::trace::{OrTrace, trace};

const MOST_PINS_QUOTED: usize = 5;

#[derive(Default)]
pub struct Notices {
    pub lines: Vec<String>,
    pub pins: Vec<NewPin>,
    /// Faults in the person's files.
    pub problems: Vec<String>,
    /// Writes that failed. They mostly share one cause, so the person hears only of the first.
    pub failures: Vec<anyhow::Error>,
}

impl Notices {
    pub fn new(problems: Vec<String>) -> Self {
        Self { problems, ..Self::default() }
    }

    pub fn or_report<T>(&mut self, result: Result<T>) -> Option<T> {
        result.map_err(|error| self.failures.push(error)).ok()
    }

    /// Such as `[Context] IDENTITY.md, SOUL.md (cut), 3 pins`.
    pub fn tell_sources(&mut self, briefing: &Briefing) {
        let sent = briefing.context.shares.iter().filter(|share| share.sent > 0);
        let names: Vec<_> = sent
            .map(|share| {
                format!("{}{}", share.summary, if share.cut.is_some() { " (cut)" } else { "" })
            })
            .collect();
        let list = if names.is_empty() {
            "already in the conversation".to_owned()
        } else {
            names.join(", ")
        };
        self.lines.push(format!("[Context] {}", text::excerpt(&list, 400)));
    }

    /// Such as `[Recalled] 2026-01-05 "celery or rq?" and 1 more`.
    pub fn tell_recalled(&mut self, recalled: &[Recalled]) {
        let Some(Recalled { date, asked, answered, .. }) = recalled.last() else { return };
        let said = text::excerpt(asked.as_ref().or(answered.as_ref()).map_or("", |said| said), 60);
        let others = if recalled.len() > 1 {
            format!(" and {} more", recalled.len() - 1)
        } else {
            String::new()
        };
        self.lines.push(format!("[Recalled] {date} \"{said}\"{others}"));
    }

    /// The session has to remember what was told, and the person has to be told if it cannot be
    /// saved. So one step does both.
    pub fn save_and_tell(
        mut self,
        occasion: &RunningHook,
        lock: Option<&Lock>,
        session: &mut SessionState,
        answer: Answer,
    ) -> Answer {
        let (home, is_shown) = (occasion.home, occasion.call.shows_notices);
        let already_warned = session.warned.clone();
        let mut user_file_news = None;
        if is_shown {
            if let Some(lock) = lock {
                self.pins.extend(pins::take_untold(
                    lock,
                    occasion.session,
                    &occasion.place.project.scope,
                ));
            }
            self.tell_pins(std::mem::take(&mut session.untold_pins));
            user_file_news = lock.and_then(|lock| changed_user_file(lock, session));
            let keys =
                self.problems.iter().map(Id::of).chain(self.failures.first().map(failure_key));
            session.warned.extend(keys.filter(|key| !already_warned.contains(key)));
        } else {
            session.untold_pins += self.pins.len();
        }
        let saved = lock.map(|lock| ingest::save_session(lock, occasion.session, session));
        let is_saved = saved.and_then(|saved| self.or_report(saved)).is_some();
        if is_saved {
            self.lines.extend(user_file_news);
        }

        let is_news = |key: Id| {
            let is_counted = is_shown && occasion.call.session.is_some() && !home.is_dry_run();
            let lasting_key =
                key.and(occasion.session).and(home.root.as_path().as_os_str().as_encoded_bytes());
            !is_counted
                || !already_warned.contains(&key)
                    && (is_saved || state::first_time_outside(&home.env.temp_folder, lasting_key))
        };
        self.problems.dedup();
        self.problems.iter().for_each(|problem| trace!("problem: {problem}"));
        self.failures.iter().for_each(|failure| trace!("failure: {failure:#}"));
        let mut warnings: Vec<_> =
            self.problems.into_iter().filter(|problem| is_news(Id::of(problem))).collect();
        if let Some(failure) = self.failures.first().filter(|failure| is_news(failure_key(failure)))
        {
            let cause = home.filter.apply(format!("{failure:#}"));
            state::log_error(home, home.now(), occasion.call.hook.subcommand(), &cause);
            warnings.push(format!(
                "{cause}. Memory catches up once that is fixed; `klaus-hook doctor` names the fix"
            ));
        }
        if is_shown {
            self.lines.extend(
                warnings
                    .drain(..)
                    .map(|warning| format!("klaus-hook: {}", text::one_line(&warning))),
            );
        }
        let notices = self.lines.iter().map(|line| text::harmless(line)).collect();
        Answer { notices, unshown_warnings: warnings, ..answer }
    }

    fn tell_pins(&mut self, untold: usize) {
        for NewPin { pin, replaced } in self.pins.iter().take(MOST_PINS_QUOTED) {
            self.lines.push(format!(
                "[Pinned] {} (undo: klaus-hook unpin {})",
                text::excerpt(&pin.text, 200),
                pin.id
            ));
            self.lines.extend(
                replaced.iter().map(|old| format!("[Replaced] {}", text::excerpt(&old.text, 200))),
            );
        }
        let unquoted = untold + self.pins.len().saturating_sub(MOST_PINS_QUOTED);
        if unquoted > 0 {
            self.lines
                .push(format!("[Pinned] {}; see klaus-hook pins", count(unquoted, "more note")));
        }
    }
}

/// A busy lock passes, so it must not use up the session's one warning of a write that fails.
fn failure_key(failure: &anyhow::Error) -> Id {
    Id::of(if failure.is::<Busy>() { "the lock is busy" } else { "a write failed" })
}

/// The model can edit this file, and every later session reads it, so no edit may go unseen.
fn changed_user_file(lock: &Lock, session: &mut SessionState) -> Option<String> {
    let (home, path) = (&lock, lock.user_file());
    let version = Id::of(home.read(&path).or_trace()?.unwrap_or_default());
    let in_session = session.user_file.replace(version);
    if in_session == Some(version) {
        return None;
    }
    let last_told = in_session.or_else(|| state::load(home, &state::user_version_path(home)));
    state::save(lock, &state::user_version_path(home), &version).or_trace();
    last_told.is_some_and(|told| told != version).then(|| format!("[Changed] {}", path.display()))
}
