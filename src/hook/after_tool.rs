//! The hook after a tool, in a host that has none after a compaction. It gives the context back in
//! the middle of a turn that was compacted. Hosts take little here, so that may need several tools.

use super::Answer;
use super::running_hook::RunningHook;
use crate::context::{Audience, Context};

pub fn run(mut hook: RunningHook) -> Answer {
    if hook.is_off_record() {
        return Answer::default();
    }
    let may_lack_context;
    match hook.lock_and_load() {
        Some(lock) => {
            hook.log(&lock, |log| log.read_transcript());
            may_lack_context = note_change_since_compaction(&mut hook);
            hook.save(lock);
        }
        None => {
            hook.go_on_unlogged();
            may_lack_context = note_change_since_compaction(&mut hook);
        }
    }
    let context = may_lack_context.then(|| hook.brief(Audience::default(), None).context);
    // What other sessions have said meanwhile can wait for the next prompt.
    let context = context.filter(Context::restores_anything);
    hook.tell(Answer {
        context: context.map(|context| context.text).unwrap_or_default(),
        ..Answer::default()
    })
}

/// True once for each thing that the transcript shows the model to hold after a compaction. The
/// transcript may be slow, and the next part must wait until it shows that the last one arrived.
pub fn note_change_since_compaction(hook: &mut RunningHook) -> bool {
    let live = &hook.state.progress.live;
    if !live.was_compacted() || hook.is_repeat {
        return false;
    }
    let held = live.held().fingerprint().and(format!("{:?}", live.started_at()));
    hook.state.held_after_tool.replace(held) != Some(held)
}
