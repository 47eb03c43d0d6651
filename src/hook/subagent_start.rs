//! `subagent-start`: gives a subagent the pins and `USER.md`, at its start and after its compaction.
//! Nothing is logged, and what its parent holds is left as it is.

use anyhow::Result;

use super::running_hook::RunningHook;
use super::{Answer, Hook};
use crate::context::{self, Cap};
use crate::ingest::{self, is_same_call};
use crate::list::keep_last;
use crate::stats;
use crate::trace::OrTrace;

const USUAL_CAP: Cap = Cap::in_units(10_000);
const MOST_REMEMBERED: usize = 32;

pub fn run(hook: RunningHook) -> Answer {
    let cap = hook.call.delivery.cap().unwrap_or(USUAL_CAP);
    if hook.is_off_record() || is_repeat(&hook).or_trace().unwrap_or(false) {
        return Answer::default();
    }
    match context::for_subagent(hook.home, &hook.place, cap) {
        Ok(context) => {
            stats::record_subagent(hook.home, &hook.place, &context.text);
            Answer { context: context.text, ..Answer::default() }
        }
        Err(error) => Answer { unshown_warnings: vec![format!("{error:#}")], ..Answer::default() },
    }
}

/// A hook that is registered twice is called twice, and the subagent must get its pins once.
fn is_repeat(hook: &RunningHook) -> Result<bool> {
    let Some(fingerprint) = hook.call.fingerprint else { return Ok(false) };
    let lock = hook.home.lock_by(hook.deadline)?;
    let now = lock.now();
    let mut state = ingest::load_session(&lock, &hook.session);
    // A subagent starts once, but may be compacted again and again.
    let is_still_held = |at| hook.call.hook == Hook::SubagentStart || is_same_call(at, now);
    if state.subagent_calls.iter().any(|&(earlier, at)| earlier == fingerprint && is_still_held(at))
    {
        return Ok(true);
    }
    state.subagent_calls.push((fingerprint, now.as_millisecond()));
    keep_last(&mut state.subagent_calls, MOST_REMEMBERED);
    state.last_runs[Hook::SubagentStart.position()] = Some(now.as_second());
    ingest::save_session(&lock, &hook.session, &state)?;
    Ok(false)
}
