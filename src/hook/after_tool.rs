//! The hook after a tool, in a host that has none after a compaction. It gives the context back in
//! the middle of a turn that was compacted.

use super::Answer;
use super::running::RunningHook;

pub fn run(mut hook: RunningHook) -> Answer {
    if hook.is_off_record() {
        return Answer::default();
    }
    let must_restore;
    match hook.lock_and_load() {
        Some(lock) => {
            hook.log(&lock, |log| log.read_transcript());
            must_restore = note_new_compaction(&mut hook);
            hook.save(lock);
        }
        None => {
            hook.go_on_unlogged();
            must_restore = note_new_compaction(&mut hook);
        }
    }
    let context = if must_restore { hook.brief(None, None).context.text } else { String::new() };
    hook.tell(Answer { context, ..Answer::default() })
}

/// True once for each compaction that has left the model without its context. The transcript may be
/// too slow to show that this was mended, so the session remembers it.
fn note_new_compaction(hook: &mut RunningHook) -> bool {
    let live = &hook.state.progress.live;
    let is_lost = live.was_compacted() && live.held().today().is_none();
    let is_new = is_lost && !hook.is_repeat && hook.state.restored_for != live.started_at();
    if is_new {
        hook.state.restored_for = live.started_at();
    }
    is_new
}
