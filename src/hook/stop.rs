//! `stop`: logs the turn, refreshes the checkpoint, and indexes what is new.

use super::old_sessions::prune_old_sessions;
use super::running_hook::RunningHook;
use super::{Answer, off_record};
use crate::search::{self, IndexBudget, Rescan};
use crate::trace::OrTrace;

pub fn run(mut hook: RunningHook) -> Answer {
    if hook.is_off_record() {
        return off_record::mark_turn(&hook);
    }
    let Some(lock) = hook.lock_and_load() else {
        hook.go_on_unlogged();
        return hook.tell(Answer::default());
    };
    hook.log(&lock, |log| {
        log.catch_up()?;
        log.settle_actions()?;
        log.take_message()
    });
    hook.refresh_checkpoint(&lock);
    let is_first_stop = !std::mem::replace(&mut hook.state.has_stopped, true);
    if is_first_stop {
        prune_old_sessions(&lock).or_trace();
    }
    hook.save(lock);

    if hook.home.config.recall && !hook.logged.is_behind {
        // The first also looks at every log for edits by hand.
        let rescan = if is_first_stop { Rescan::All } else { Rescan::None };
        let budget = IndexBudget {
            rescan,
            written_days: hook.logged.days.clone(),
            ..IndexBudget::after_turn()
        };
        search::with_index(hook.home, &budget, |_| Ok(())).or_trace();
    }
    hook.tell(Answer::default())
}
