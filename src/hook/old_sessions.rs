//! Removes the state of sessions that ended long ago. One that is resumed after all replays its
//! transcript.

use std::time::{Duration, Instant};

use anyhow::Result;
use jiff::civil::Date;

use crate::home::{Lock, file_version, state};
use crate::ingest::SessionState;

const KEPT_SECONDS: i64 = 45 * 86_400;
const PATIENCE: Duration = Duration::from_millis(150);

/// It runs once a day, or again at the next chance if time ran out while there was work.
pub fn prune_old_sessions(lock: &Lock) -> Result<()> {
    let started = Instant::now();
    let marker = lock.state().join("pruned");
    if lock.is_dry_run() || state::load::<Date>(lock, &marker) == Some(lock.today()) {
        return Ok(());
    }
    crate::stats::prune(lock)?;
    let oldest_kept = lock.now().as_second() - KEPT_SECONDS;
    let mut has_removed = false;
    for path in state::session_paths(lock)? {
        if started.elapsed() > PATIENCE {
            return if has_removed { Ok(()) } else { state::save(lock, &marker, &lock.today()) };
        }
        let is_wanted = |session: SessionState| {
            let written = file_version(&path).map(|(_, nanoseconds)| nanoseconds / 1_000_000_000);
            let last_run =
                session.last_runs.into_iter().flatten().max().into_iter().chain(written).min();
            !session.progress.waiting_pins.is_empty() || last_run >= Some(oldest_kept)
        };
        if !state::load(lock, &path).is_some_and(is_wanted) {
            lock.remove(&path)?;
            has_removed = true;
        }
    }
    state::save(lock, &marker, &lock.today())
}
