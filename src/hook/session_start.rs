//! `session-start`: gives the model its context when a session starts, is resumed or cleared, or
//! has been compacted.

use super::running_hook::RunningHook;
use super::{Answer, cleared_sessions};
use crate::context::Audience;
use crate::ingest::Start;
use crate::sync;

pub fn run(mut hook: RunningHook) -> Answer {
    if hook.is_off_record() {
        return Answer::default();
    }
    let start = hook.call.start;
    match hook.lock_and_load() {
        Some(lock) => {
            hook.log(&lock, |log| match start {
                Start::Compacted => log.catch_up(),
                // There is no checkpoint to give back, so today's log need not be read for one.
                Start::AsRecorded | Start::Cleared => log.read_transcript(),
            });
            begin(&mut hook);
            if start == Start::Cleared {
                cleared_sessions::remove_note(&hook, &lock);
            }
            hook.save(lock);
        }
        None => {
            hook.go_on_unlogged();
            begin(&mut hook);
        }
    }
    let context = if hook.gets_context() { context(&mut hook) } else { String::new() };
    let starts_sync = start != Start::Compacted && sync::is_automatic(hook.home);
    hook.tell(Answer { context, starts_sync, ..Answer::default() })
}

/// Notes what the model has lost.
fn begin(hook: &mut RunningHook) {
    if hook.call.start == Start::Cleared {
        cleared_sessions::learn_cleared_sessions(hook);
    }
    if hook.gets_context() {
        let state = &mut hook.state;
        state.progress.live.start_session(
            hook.call.start,
            state.progress.cursor.mark.offset,
            hook.home.now(),
        );
        state.has_prompt_rescanned = false;
        state.has_stopped = false;
    }
}

fn context(hook: &mut RunningHook) -> String {
    let briefing = hook.brief(Audience::default(), None);
    hook.notices.tell_sources(&briefing);
    // The transcript shows this late or never, so the session has to remember that it was sent.
    if hook.logged.is_complete {
        hook.update_saved_state(|state| {
            state.progress.live.delivered_at_start(&briefing.context.text)
        });
    }
    briefing.context.text
}
