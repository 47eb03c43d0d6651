//! `session-end`: logs what is left.

use super::running_hook::RunningHook;
use super::{Answer, cleared_sessions};
use crate::ingest::Start;
use crate::sync;

pub fn run(mut hook: RunningHook) -> Answer {
    if hook.is_off_record() {
        return Answer::default();
    }
    if let Some(lock) = hook.lock_and_load() {
        let activity_before = hook.state.progress.work.activity.clone();
        hook.log(&lock, |log| {
            log.catch_up()?;
            log.settle_actions()
        });
        if hook.state.progress.work.activity != activity_before {
            hook.refresh_checkpoint(&lock);
        }
        if hook.call.start == Start::Cleared {
            cleared_sessions::leave_note(&hook, &lock);
        }
        hook.save(lock);
    }
    let starts_sync = sync::is_automatic(hook.home);
    hook.tell(Answer { starts_sync, ..Answer::default() })
}
