//! `pre-compact`: freezes a checkpoint, and gives the summariser the pins.

use super::running_hook::RunningHook;
use super::{Answer, after_tool};
use crate::{context, pins};

pub fn run(mut hook: RunningHook) -> Answer {
    if hook.is_off_record() {
        return Answer::default();
    }
    let mut frozen = None;
    match hook.lock_and_load() {
        Some(lock) => {
            hook.log(&lock, |log| {
                log.read_transcript()?;
                log.recover_checkpoint()?;
                log.take_records()?;
                log.settle_actions()
            });
            if !hook.is_repeat {
                hook.state.progress.live.expect_compaction(lock.now());
                // A host may go on running tools while it compacts. Until that ends, the model lacks nothing.
                after_tool::note_change_since_compaction(&mut hook);
                frozen = hook.freeze_checkpoint(&lock);
            }
            hook.save(lock);
        }
        None => hook.go_on_unlogged(),
    }
    if hook.is_repeat {
        return hook.tell(Answer::default());
    }
    let pins = pins::current(hook.home, &hook.place.project.scope, None);
    let pins = hook.notices.or_report(pins).unwrap_or_default();
    let context = context::for_summariser(&pins, &hook.home.pins(), frozen.as_deref());
    hook.tell(Answer { context, ..Answer::default() })
}
