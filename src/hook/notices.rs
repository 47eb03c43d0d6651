//! What a hook tells the person: new pins, a changed `USER.md`, and each warning once a session.

use anyhow::Result;

use super::Answer;
use super::running_hook::RunningHook;
use crate::context::Briefing;
use crate::home::{Busy, Lock, state};
use crate::id::Id;
use crate::ingest::SessionState;
use crate::pins::{self, NewPin};
use crate::recall::{Quotation, Recalled};
use crate::sync;
use crate::text::{self, count};
use crate::trace::{OrTrace, trace};

const MOST_PINS_QUOTED: usize = 5;

#[derive(Default)]
pub struct Notices {
    pub lines: Vec<String>,
    pub pins: Vec<NewPin>,
    /// How many more were made by hooks that could show no message.
    untold_pins: usize,
    changed_user_file: Option<String>,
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

    /// Such as `[Recalled] 2026-01-05 "celery or rq?" and 1 more (ids 3fa2b1c9, 77e01b2d)`.
    pub fn tell_recalled(&mut self, recalled: &[Recalled]) {
        let Some(Recalled { date, quotes, .. }) = recalled.last() else { return };
        let opening = text::excerpt(&quotes.first().map(Quotation::text).unwrap_or_default(), 60);
        let ids: Vec<_> =
            recalled.iter().rev().map(|exchange| text::head(&exchange.id, 8)).collect();
        let rest = match recalled.len() - 1 {
            0 => format!("(id {})", ids[0]),
            more => format!("and {more} more (ids {})", ids.join(", ")),
        };
        self.lines.push(format!("[Recalled] {date} \"{opening}\" {rest}"));
    }

    fn tell_pins(&mut self) {
        for NewPin { pin, replaced } in self.pins.iter().take(MOST_PINS_QUOTED) {
            self.lines.push(format!(
                "[Pinned] {} (undo: klaus-hook unpin {}{})",
                text::excerpt(&pin.text, 200),
                if replaced.is_some() { "--restore " } else { "" },
                pin.id
            ));
            self.lines.extend(
                replaced.iter().map(|old| format!("[Replaced] {}", text::excerpt(&old.text, 200))),
            );
        }
        let unquoted = self.untold_pins + self.pins.len().saturating_sub(MOST_PINS_QUOTED);
        if unquoted > 0 {
            self.lines
                .push(format!("[Pinned] {}; see klaus-hook pins", count(unquoted, "more note")));
        }
    }
}

impl RunningHook<'_> {
    /// Takes what other processes have left for the person, if this hook can show it.
    pub fn take_news(&mut self, lock: &Lock) {
        let Self { state, notices, .. } = self;
        if !self.call.shows_notices {
            state.untold_pins += notices.pins.len();
            return;
        }
        notices.problems.extend(sync::take_news(lock));
        notices.pins.extend(pins::take_untold(lock, &self.session, &self.place.project.scope));
        notices.untold_pins = std::mem::take(&mut state.untold_pins);
        notices.changed_user_file = changed_user_file(lock, state);
    }

    /// The last step of every hook: adds to the answer what the person is to be told.
    pub fn tell(mut self, answer: Answer) -> Answer {
        let mut warnings = self.new_warnings();
        let notices = &mut self.notices;
        if self.call.shows_notices {
            notices.tell_pins();
            // A session that cannot remember having said this would say it on every call.
            if self.is_saved {
                notices.lines.extend(notices.changed_user_file.take());
            }
            notices.lines.extend(
                warnings
                    .drain(..)
                    .map(|warning| format!("klaus-hook: {}", text::one_line(&warning))),
            );
        }
        let notices = notices.lines.iter().map(|line| text::harmless(line)).collect();
        Answer { notices, unshown_warnings: warnings, ..answer }
    }

    /// The warnings that the session has not had yet. A failure also goes to the error log.
    fn new_warnings(&self) -> Vec<String> {
        let Self { home, call, notices, .. } = self;
        for problem in notices.problems.iter() {
            trace!("problem: {problem}");
        }
        for failure in notices.failures.iter() {
            trace!("failure: {failure:#}");
        }
        let mut keys: Vec<_> = notices
            .problems
            .iter()
            .map(Id::of)
            .chain(notices.failures.first().map(failure_key))
            .collect();
        if call.shows_notices && call.session.is_some() && !home.is_dry_run() {
            keys.retain(|key| !self.state.warned.contains(key));
            if !keys.is_empty() && !self.update_saved_state(|state| state.warned.extend(&keys)) {
                let of_session =
                    |key: &Id| key.and(&self.session).and(home.root.as_os_str().as_encoded_bytes());
                keys.retain(|key| {
                    state::first_time_outside(&home.env.temp_folder, of_session(key))
                });
            }
        }
        let mut warnings = notices.problems.clone();
        warnings.retain(|problem| keys.contains(&Id::of(problem)));
        warnings.dedup();
        if let Some(failure) = notices.failures.first()
            && keys.contains(&failure_key(failure))
        {
            let cause = home.filter.apply(format!("{failure:#}"));
            state::log_error(home, home.now(), call.hook.subcommand(), &cause);
            warnings.push(format!(
                "{cause}. Memory catches up once that is fixed; `klaus-hook doctor` names the fix"
            ));
        }
        warnings
    }
}

/// A busy lock passes, so it must not use up the session's one warning of a write that fails.
fn failure_key(failure: &anyhow::Error) -> Id {
    Id::of(if failure.is::<Busy>() { "the lock is busy" } else { "a write failed" })
}

/// The model can edit this file, and every later session reads it, so no edit may go unseen.
fn changed_user_file(lock: &Lock, session: &mut SessionState) -> Option<String> {
    let path = lock.user_file();
    let version = Id::of(lock.read(&path).or_trace()?.unwrap_or_default());
    let in_session = session.user_file.replace(version);
    if in_session == Some(version) {
        return None;
    }
    let last_told = in_session.or_else(|| state::load(lock, &state::user_version_path(lock)));
    state::save(lock, &state::user_version_path(lock), &version).or_trace();
    last_told.is_some_and(|told| told != version).then(|| format!("[Changed] {}", path.display()))
}
