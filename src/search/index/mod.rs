//! Keeps the index in step with the markdown, and reads back what it points to.
//!
//! The index is only ever a hint. Text is read from the markdown and checked there, and a failure
//! here costs recall and nothing else.

mod budget;
mod builder;
mod codec;
mod indexer;
mod merge;
mod posting;
mod reading;
mod refresh;
mod segments;
mod writer;

use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;

pub use self::budget::{IndexBudget, Rescan};
pub use self::indexer::ExchangeNumbers;
pub use self::posting::{DocumentId, ExchangeKey, Posting, Row, Traits};
pub use self::reading::{EntryText, Exchange, ExchangeReader};
pub use self::segments::{Index, ProjectFilter};
use super::typos::Typo;
use crate::home::{Home, Lock, state};
use crate::log;
use crate::trace::{OrTrace, trace};

/// A person who searches would rather have the markdown read than wait for a busy lock.
const LOCK_PATIENCE: Duration = Duration::from_millis(300);

const MOST_MERGES: usize = 4;

/// Asks the index, once it is as fresh as the budget allows. A damaged one is built anew and
/// asked again.
pub fn with_index<T>(
    home: &Home,
    lock: Option<&Lock>,
    budget: &IndexBudget,
    mut ask: impl FnMut(&Index) -> Result<T>,
) -> Result<T> {
    let lock = lock.filter(|lock| !lock.is_dry_run());
    let mut attempt = |mut index: Index| {
        refresh::refresh(home, lock, &mut index, budget)?;
        ask(&index)
    };
    match Index::open(home).map_err(Into::into).and_then(&mut attempt) {
        Ok(answer) => Ok(answer),
        Err(error) if error.is::<std::io::Error>() => {
            trace!("the index cannot be read, so it is built again: {error:#}");
            lock.map(|lock| state::delete_index(lock).or_trace());
            attempt(Index::default())
        }
        Err(error) => Err(error),
    }
}

/// Asks an index that has everything. What cannot be written is read into memory. `progress` is
/// told how many files are left.
pub fn with_whole_index<T>(
    home: &Home,
    progress: &dyn Fn(usize),
    mut ask: impl FnMut(&Index) -> Result<T>,
) -> Result<T> {
    if let Some(answer) = ask_if_whole(home, &mut ask).or_trace().flatten() {
        return Ok(answer);
    }
    if home.is_created() {
        finish_index(home, progress).or_trace();
    }
    let lock = if home.is_created() { home.lock_by(Instant::now()).or_trace() } else { None };
    with_index(home, lock.as_ref(), &IndexBudget::ALL, ask)
}

/// The usual case, which needs neither the lock nor a write. Looking at every log for edits
/// takes as long as the question does, so another thread does it meanwhile.
fn ask_if_whole<T>(home: &Home, ask: impl FnOnce(&Index) -> Result<T>) -> Result<Option<T>> {
    let folder = home.conversations();
    thread::scope(|scope| {
        let listing = thread::Builder::new().spawn_scoped(scope, || log::versions_in(&folder))?;
        let mut index = Index::open(home)?;
        refresh::refresh(home, None, &mut index, &IndexBudget::BEFORE_SEARCH)?;
        if !index.manifest.backlog.is_empty() {
            return Ok(None);
        }
        let (answer, mut stamps) = (ask(&index)?, index.stamps(usize::MAX)?);
        stamps.remove(&DocumentId::PINS);
        let Ok(logs) = listing.join() else { return Ok(None) };
        let logs = logs?;
        let is_indexed = |&(day, file): &_| {
            stamps.get(&DocumentId::of(day)).is_some_and(|stamp| stamp.vouches_for(file))
        };
        Ok((logs.len() == stamps.len() && logs.iter().all(is_indexed)).then_some(answer))
    })
}

/// Indexes all that is left, a slice at a time, so that hooks get the lock in between.
pub fn finish_index(home: &Home, progress: &dyn Fn(usize)) -> Result<()> {
    if home.is_dry_run() {
        return Ok(());
    }
    let mut budget = IndexBudget { rescan: Rescan::All, ..IndexBudget::SLICE };
    let mut left_before = usize::MAX;
    loop {
        let lock = home.lock_by(Instant::now() + LOCK_PATIENCE)?;
        let left =
            with_index(home, Some(&lock), &budget, |index| Ok(index.manifest.backlog.len()))?;
        progress(left);
        let is_saved = Index::open(home)?.manifest.backlog.len() == left;
        drop(lock);
        if left == 0 || !is_saved || left > left_before {
            return merge_index(home);
        }
        (budget.rescan, left_before) = (Rescan::None, left);
        Lock::let_others_in();
    }
}

/// A hook that changes a segment meanwhile spoils a merge, which then starts again. What is left
/// after the last try only makes lookups a little slower, until a Stop merges it.
fn merge_index(home: &Home) -> Result<()> {
    for _ in 0..MOST_MERGES {
        let prepared = Index::open(home).and_then(|index| index.prepare_merge(home));
        let Some(prepared) = prepared.transpose() else { break };
        let lock = home.lock_by(Instant::now() + LOCK_PATIENCE)?;
        let merged = prepared
            .map_err(anyhow::Error::from)
            .and_then(|prepared| Index::open(home)?.finish_merge(&lock, prepared));
        if merged.or_trace().is_none() {
            // This meets the error again, and mends a damaged index.
            let budget = IndexBudget { rescan: Rescan::None, ..IndexBudget::ALL };
            return with_index(home, Some(&lock), &budget, |_| Ok(()));
        }
    }
    Ok(())
}

/// A term, how many entries have it, and its postings unless they are too many.
type Mended = (String, usize, Option<Vec<Posting>>);

/// The term that a word which the history lacks was meant to be, with its postings. Of several, the
/// commonest.
pub fn mend_typo(
    index: &Index,
    projects: &ProjectFilter,
    typed: &str,
    most: usize,
) -> Result<Option<Mended>> {
    let Some(typo) = Typo::of(typed) else { return Ok(None) };
    let ((start, end), mut best) = (typo.halves(), None);
    for term in index.terms_like(start, end, |term| typo.could_mean(term))? {
        let (entries, postings) = index.look_up(&term, projects, most)?;
        if entries > best.as_ref().map_or(0, |(_, entries, _)| *entries) {
            best = Some((term, entries, postings));
        }
    }
    Ok(best)
}
