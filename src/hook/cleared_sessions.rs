//! A person who clears the conversation wants a fresh start, so the next session must know which
//! one was cleared.

use std::path::PathBuf;

use super::running_hook::RunningHook;
use crate::home::{Lock, state};
use crate::id::Id;
use crate::list::keep_last;
use crate::trace::OrTrace;
use crate::{ingest, log};

const MOST_REMEMBERED: usize = 32;

/// The session that ends leaves its id, after those of the sessions that it followed.
pub fn leave_note(hook: &RunningHook, lock: &Lock) {
    let mut cleared = hook.state.cleared.clone();
    keep_last(&mut cleared, MOST_REMEMBERED);
    cleared.push(hook.session.clone());
    state::save(lock, &note_path(hook), &cleared).or_trace();
}

pub fn learn_cleared_sessions(hook: &mut RunningHook) {
    let home = hook.home;
    if let Some(cleared) = state::load(home, &note_path(hook)) {
        hook.state.cleared = cleared;
    } else if hook.state.cleared.is_empty()
        && let Some(last) = log::last_speaker(home, &hook.place, home.today()).or_trace().flatten()
    {
        // The session's end was missed, and the one that spoke last is the best guess.
        hook.state.cleared = [ingest::load_session(home, &last).cleared, vec![last]].concat();
    }
}

pub fn remove_note(hook: &RunningHook, lock: &Lock) {
    if note_path(hook).exists() {
        lock.remove(&note_path(hook)).or_trace();
    }
}

fn note_path(hook: &RunningHook) -> PathBuf {
    state::caches_folder(hook.home).join(format!("cleared-{}", Id::of(&hook.place.project.label)))
}
