//! What a hook tells the person: new pins, a changed `USER.md`, and each warning once a session.

use crate::commands::app::App;
use crate::commands::memory::{Briefing, Session};
use crate::commands::terminal;
use crate::host::{Hook, output};
use crate::model::text::{self, count};
use crate::model::{Id, Pin};
use crate::store::state;

const MOST_PINS_QUOTED: usize = 5;

#[derive(Default)]
pub struct Notices {
    pub pins: Vec<Pin>,
    /// Faults in the person's files.
    pub problems: Vec<String>,
    /// Writes that failed. They mostly share one cause, so the person hears only of the first.
    pub failures: Vec<anyhow::Error>,
    pub sources: Option<String>,
}

/// Such as `[Context] IDENTITY.md, SOUL.md (cut), 3 pins`.
pub fn sources_line(briefing: &Briefing) -> String {
    let sent = briefing.context.shares.iter().filter(|share| share.sent > 0);
    let names: Vec<_> =
        sent.map(|share| format!("{}{}", share.summary, if share.cut.is_some() { " (cut)" } else { "" })).collect();
    let list = if names.is_empty() { "already in the conversation".to_owned() } else { names.join(", ") };
    format!("[Context] {}", text::excerpt(&list, 400))
}

impl Notices {
    /// `save` stores the session, which has to remember what was told, and says whether it could.
    pub fn tell(
        mut self,
        app: &App,
        hook: Hook,
        id: Option<&str>,
        session: &mut Session,
        save: impl FnOnce(&Session) -> anyhow::Result<bool>,
    ) -> Vec<String> {
        let is_shown = output::shows_notices(hook);
        let already_warned = session.warned.clone();
        let failure_key = Id::of("a write failed");
        let mut lines = Vec::from_iter(self.sources.take());
        let mut user_file_news = None;
        if is_shown {
            let unquoted = std::mem::take(&mut session.untold_pins) + self.pins.len().saturating_sub(MOST_PINS_QUOTED);
            lines.extend(
                self.pins.iter().take(MOST_PINS_QUOTED).map(|pin| {
                    format!("[Pinned] {} (undo: klaus-hook unpin {})", text::excerpt(&pin.text, 200), pin.id)
                }),
            );
            lines.extend(
                (unquoted > 0).then(|| format!("[Pinned] {}; see klaus-hook pins", count(unquoted, "more note"))),
            );
            user_file_news = changed_user_file(app, session);
            let keys = self.problems.iter().map(Id::of).chain(self.failures.first().map(|_| failure_key));
            session.warned.extend(keys.filter(|key| !already_warned.contains(key)));
        } else {
            session.untold_pins += self.pins.len();
        }
        let is_saved = save(session).map_err(|error| self.failures.push(error)).unwrap_or(false);
        lines.extend(user_file_news.filter(|_| is_saved));

        let is_news = |key: Id| {
            let Some(id) = id.filter(|_| is_shown && !app.home.disk.is_dry_run()) else { return true };
            let elsewhere = || {
                state::first_time_outside(
                    &app.env.temp_folder,
                    key.and(id).and(app.home.root.as_os_str().as_encoded_bytes()),
                )
            };
            !already_warned.contains(&key) && (is_saved || elsewhere())
        };
        self.problems.dedup();
        let mut warnings: Vec<_> = self.problems.into_iter().filter(|problem| is_news(Id::of(problem))).collect();
        if let Some(failure) = self.failures.first().filter(|_| is_news(failure_key)) {
            let failure = app.filter.apply(format!("{failure:#}"));
            state::log_error(&app.home, app.env.now.timestamp(), hook.subcommand(), &failure);
            warnings
                .push(format!("{failure}. Memory catches up once that is fixed; `klaus-hook doctor` names the fix"));
        }
        if is_shown {
            lines.extend(warnings.iter().map(|warning| format!("klaus-hook: {}", text::one_line(warning))));
        } else {
            warnings.iter().for_each(|warning| terminal::note(warning));
        }
        lines.iter().map(|line| terminal::harmless(line)).collect()
    }
}

/// The model can edit this file, and every later session reads it, so no edit may go unseen.
fn changed_user_file(app: &App, session: &mut Session) -> Option<String> {
    let (home, path) = (&app.home, app.home.user_file());
    let version = Id::of(home.disk.read(&path).ok()?.unwrap_or_default());
    let in_session = session.user_file.replace(version);
    if in_session == Some(version) {
        return None;
    }
    let last_told = in_session.or_else(|| state::load(home, &state::user_version_path(home)));
    let _ = state::save(home, &state::user_version_path(home), &version);
    last_told.filter(|&told| told != version).map(|_| format!("[Changed] {}", path.display()))
}
