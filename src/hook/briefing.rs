//! The steps of a hook that work out the model's context. They hold no lock.

use jiff::civil::DateTime;

use super::Hook;
use super::running_hook::RunningHook;
use crate::context::{self, Audience, Briefing, Delivery, Note, Recaller};
use crate::home::{Caches, Inject, servers};
use crate::stats;

/// What a prompt adds to the context.
#[derive(Default)]
pub struct Prompted<'a> {
    pub asked: Option<&'a str>,
    pub is_first_subject: bool,
    /// What the recall command found.
    pub searched: Option<Note>,
    pub recall: Option<Recaller<'a>>,
}

impl RunningHook<'_> {
    /// What the model lacks. A hook with no prompt gives the default for `prompted`.
    pub fn brief(&mut self, prompted: Prompted) -> Briefing {
        let Prompted { asked, is_first_subject, searched, recall } = prompted;
        let mut caches = Caches::open(self.home);
        let audience = Audience { asked, is_first_subject, searched, ..self.audience() };
        let mut briefing = context::brief(self.home, &mut caches, &self.place, audience, recall);
        caches.save();
        if self.call.hook != Hook::AfterTool || briefing.context.restores_anything() {
            stats::record_briefing(
                self.home,
                &self.place,
                &briefing,
                self.call.hook == Hook::UserPromptSubmit,
            );
        }
        self.notices.problems.append(&mut briefing.problems);
        briefing
    }

    /// Works out what the model already has.
    fn audience(&self) -> Audience<'_> {
        let Self { home, call, state, logged, .. } = self;
        let mut audience = Audience {
            session: Some(&self.session),
            prompt: logged.entry,
            is_lost_with_prompt: call.drops_context_of_blocked_prompt,
            is_first_prompt: state.progress.work.activity.exchanges <= 1,
            cleared: state.cleared.clone(),
            has_tools: servers::is_registered(home, call.host, &self.place.start),
            loaded_files: (call.loaded_files)(&self.place.start),
            ..Audience::new(call.delivery)
        };
        match call.delivery {
            Delivery::Conversation(_) => {
                let live = &state.progress.live;
                if home.config.inject == Inject::Once && !logged.is_behind {
                    audience.held = live.held();
                }
                audience.has_own_since =
                    live.started_at().map_or(DateTime::MIN, |at| home.local(at));
                audience.restored = live.was_compacted().then(|| self.checkpoint());
            }
            Delivery::SystemPrompt { .. } => {
                audience.has_own_since =
                    call.compacted_at.map_or(DateTime::MIN, |at| home.local(at));
                for injection in call.earlier_injections.iter() {
                    audience.held.receive_injection(injection);
                }
            }
        }
        audience
    }
}
