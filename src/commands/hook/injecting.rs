//! The steps of a call that give the model its context.

use jiff::civil::{Date, DateTime};

use super::call::Call;
use super::notices;
use crate::commands::memory::{self, Audience, Found, Scan};
use crate::context::Note;
use crate::host::typed::PluginCommand;
use crate::host::{Delivery, Hook};
use crate::model::Inject;
use crate::store::checkpoints;

const RECALLED_EXCHANGES: usize = 8;

impl Call<'_> {
    pub(super) fn start_session(&mut self) -> String {
        let progress = &mut self.session.progress;
        progress.branch.start_session(self.payload.start(), progress.cursor.mark.offset);
        let context = self.inject(None);
        self.session.progress.branch.delivered_at_start(&context);
        context
    }

    pub(super) fn inject(&mut self, recalled: Option<Note>) -> String {
        let mut audience = Audience {
            session: Some(&self.id),
            prompt: self.recorded.entry,
            loaded_files: std::mem::take(&mut self.payload.loaded_files),
            listings: std::mem::take(&mut self.session.listings),
            recalled,
            ..Audience::default()
        };
        match self.host.delivery {
            Delivery::Conversation { .. } => {
                let branch = &self.session.progress.branch;
                if self.app.config.inject == Inject::Once && !self.recorded.behind {
                    audience.held = branch.held();
                }
                audience.restored = branch.was_compacted().then(|| self.checkpoint());
            }
            Delivery::SystemPrompt { .. } => {
                let compacted_at = self.payload.compacted_at.map(|at| self.app.local(at));
                audience.has_own_since = Some(compacted_at.unwrap_or(DateTime::MIN));
                // The frozen one, since the rolling one would change the system prompt every turn.
                let frozen = || checkpoints::last_frozen(&self.app.home, &self.place.project.name, &self.id);
                audience.restored = compacted_at.and_then(|_| frozen());
            }
        }
        let mut briefing = memory::brief(self.app, &self.place, self.host, audience);
        self.notices.problems.append(&mut briefing.problems);
        self.notices.sources = (self.hook == Hook::SessionStart).then(|| notices::sources_line(&briefing));
        self.session.listings = briefing.listings;
        briefing.context.text
    }

    /// Carries out the plugin's recall command, if that is what the prompt is.
    pub(super) fn recall(&self) -> Option<Note> {
        let PluginCommand::Recall(query) = PluginCommand::parse(self.payload.prompt.as_deref()?)? else { return None };
        let scan =
            Scan { query, scope: &self.place.project.scope, days: Date::MIN..=Date::MAX, limit: RECALLED_EXCHANGES };
        let line = |Found { date, line, time, role, snippet, .. }| {
            format!("- {date}.md line {line}, {time}, {}: {snippet}\n", role.title())
        };
        let hits: String = memory::find(self.app, &scan).0.into_iter().map(line).collect();
        Some(Note::recalled(&hits, self.app.home.conversations()))
    }
}
