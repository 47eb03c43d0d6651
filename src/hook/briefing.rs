//! The steps of a hook that work out the model's context. They hold no lock.

use super::Hook;
use super::running_hook::RunningHook;
use crate::context::{self, Audience, Briefing, Delivery, Recaller};
use crate::home::{Caches, Inject, servers};
use crate::stats;

impl RunningHook<'_> {
    /// What the model lacks. `prompted` has what a prompt adds to that, and is else the default.
    pub fn brief(&mut self, prompted: Audience, recall: Option<Recaller>) -> Briefing {
        let Self { home, call, state, logged, place, .. } = &*self;
        let live = &state.progress.live;
        let mut audience = Audience {
            delivery: call.delivery,
            session: Some(&self.session),
            prompt: logged.entry,
            is_lost_with_prompt: call.drops_context_of_blocked_prompt,
            is_first_prompt: state.progress.work.activity.exchanges <= 1,
            cleared: state.cleared.clone(),
            has_tools: servers::is_registered(home, call.host, &place.start),
            loaded_files: (call.loaded_files)(&place.start),
            ..prompted
        };
        match call.delivery {
            Delivery::Conversation(_) => {
                if home.config.inject == Inject::Once && !logged.is_behind {
                    audience.held = live.held();
                }
                audience.has_own_since = live.started_at().map(|at| home.local(at));
                audience.restored = live.was_compacted().then(|| self.checkpoint());
            }
            Delivery::SystemPrompt { .. } => {
                audience.has_own_since = call.compacted_at.map(|at| home.local(at));
                for injection in &call.earlier_injections {
                    audience.held.receive_injection(injection);
                }
            }
        }
        let mut caches = Caches::open(home);
        let mut briefing = context::brief(home, &mut caches, place, audience, recall);
        caches.save();
        if call.hook != Hook::AfterTool || briefing.context.restores_anything() {
            stats::record_briefing(home, place, &briefing, call.hook == Hook::UserPromptSubmit);
        }
        self.notices.problems.append(&mut briefing.problems);
        briefing
    }
}
