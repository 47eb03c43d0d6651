//! A person who clears the conversation wants a fresh start, so the next session must know which
//! one was cleared.

use super::RunningHook;
use super::call::Hook;
use crate::home::{Lock, state};
use crate::id::Id;
use crate::ingest::{self, SessionState, Start};
use crate::log;
use crate::trace::OrTrace;

const MOST_REMEMBERED: usize = 32;

/// The session that ends leaves its id, with those that it followed, and the one that starts takes
/// them.
pub fn follow(occasion: &RunningHook, lock: Option<&Lock>, session: &mut SessionState) {
    let RunningHook { home, call, ref place, .. } = *occasion;
    if call.start != Start::Cleared {
        return;
    }
    let path = state::recent_folder(home).join(format!("cleared-{}", Id::of(&place.project.name)));
    if call.hook == Hook::SessionEnd {
        let earlier = &session.cleared[session.cleared.len().saturating_sub(MOST_REMEMBERED)..];
        let cleared = [earlier, &[occasion.session.to_owned()]].concat();
        lock.and_then(|lock| state::save(lock, &path, &cleared).or_trace());
    } else if let Some(cleared) = state::load(home, &path) {
        session.cleared = cleared;
        lock.and_then(|lock| lock.remove(&path).or_trace());
    } else if session.cleared.is_empty()
        && let Some(last) = log::last_speaker(home, place, home.today()).or_trace().flatten()
    {
        // The session's end was missed, and the one that spoke last is the best guess.
        session.cleared = [ingest::load_session(home, &last).cleared, vec![last]].concat();
    }
}
