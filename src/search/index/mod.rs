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
mod reader;
mod refresh;
mod save;
mod segments;
mod writer;

use std::cmp::Reverse;
use std::time::Instant;
use std::{io, thread};

use anyhow::{Context, Result};

pub use self::budget::{IndexBudget, Rescan};
pub use self::indexer::ExchangeNumbers;
pub use self::posting::{DocumentId, ExchangeKey, Posting, Row, Sketch, Traits};
pub use self::reader::{Exchange, ExchangeReader};
pub use self::segments::{Index, ProjectFilter};
use super::Typo;
use crate::home::{Caches, Home};
use crate::log;
use crate::trace::{OrTrace, trace};

/// How often work is done again that another process's save has spoiled.
const MOST_TRIES: usize = 4;

/// Asks the index, once it is as fresh as the budget allows. No lock is held meanwhile.
pub fn with_index<T>(
    home: &Home,
    budget: &IndexBudget,
    ask: impl FnMut(&Index) -> Result<T>,
) -> Result<T> {
    let (answer, saved) = ask_and_save(home, budget, ask)?;
    saved.or_trace();
    Ok(answer)
}

/// With the answer comes whether the saved index is now the one that gave it. A damaged index is
/// built anew and asked again.
fn ask_and_save<T>(
    home: &Home,
    budget: &IndexBudget,
    mut ask: impl FnMut(&Index) -> Result<T>,
) -> Result<(T, Result<bool>)> {
    let caches = Caches::open(home);
    let mut attempt = |mut index: Index| {
        let is_worth_saving = refresh::refresh(home, &mut index, budget)?;
        let answer = ask(&index)?;
        match if is_worth_saving { save(home, &caches, &index, budget) } else { Ok(true) } {
            // Merging reads whole segments, so it may be the first to meet their damage.
            Err(error) if is_damage(&error) => Err(error),
            saved => Ok((answer, saved)),
        }
    };
    match Index::open(home).map_err(Into::into).and_then(&mut attempt) {
        Err(error) if error.is::<io::Error>() => {
            trace!("the index cannot be read, so it is built again: {error:#}");
            attempt(Index::replacing_damaged(home))
        }
        result => result,
    }
}

fn save(home: &Home, caches: &Caches, index: &Index, budget: &IndexBudget) -> Result<bool> {
    let patience = budget.patience.context("the index stays in memory")?;
    anyhow::ensure!(home.is_created() && !home.is_dry_run(), "the index stays in memory");
    let merges = index.prepare_merges(home, budget.most_merged)?;
    index.save(&caches.lock(Instant::now() + patience)?, merges)
}

fn is_damage(error: &anyhow::Error) -> bool {
    error
        .downcast_ref::<io::Error>()
        .is_some_and(|error| error.kind() == io::ErrorKind::InvalidData)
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
    finish_index(home, progress).or_trace();
    with_index(home, &IndexBudget::ALL, ask)
}

/// Indexes all that is left, and saves after each slice, so that a kill loses little.
pub fn finish_index(home: &Home, progress: &dyn Fn(usize)) -> Result<()> {
    if home.is_dry_run() || !home.is_created() {
        return Ok(());
    }
    let mut rescan = Rescan::All;
    let mut left_before = usize::MAX;
    let mut spoiled = 0;
    while left_before > 0 && spoiled < MOST_TRIES {
        let count_left = |index: &Index| Ok(index.manifest.backlog.len());
        let (left, saved) = ask_and_save(home, &IndexBudget::slice(rescan), count_left)?;
        progress(left);
        if saved? && left <= left_before {
            rescan = Rescan::None;
            left_before = left;
        } else {
            spoiled += 1;
        }
    }
    // A merge that stays undone only makes lookups a little slower, until a Stop does it.
    let merging = IndexBudget { most_merged: u64::MAX, ..IndexBudget::slice(Rescan::None) };
    for _ in 0..MOST_TRIES {
        if ask_and_save(home, &merging, |_| Ok(()))?.1? {
            break;
        }
    }
    Ok(())
}

/// The usual case, which needs neither the lock nor a write. Looking at every log for edits
/// takes as long as the question does, so another thread starts on that meanwhile.
fn ask_if_whole<T>(home: &Home, ask: impl FnOnce(&Index) -> Result<T>) -> Result<Option<T>> {
    let listing = log::LogListing::of(home)?;
    thread::scope(|scope| {
        let helper = thread::Builder::new().spawn_scoped(scope, || listing.take_versions())?;
        let mut index = Index::open(home)?;
        refresh::refresh(home, &mut index, &IndexBudget::before_search())?;
        if !index.manifest.backlog.is_empty() {
            return Ok(None);
        }
        let answer = ask(&index)?;
        let mut stamps = index.stamps(usize::MAX)?;
        stamps.pop_if(|(document, _)| *document == DocumentId::PINS);
        let mut logs = listing.take_versions()?;
        let Ok(helpers_share) = helper.join() else { return Ok(None) };
        logs.extend(helpers_share?);
        logs.sort_unstable_by_key(|&(day, _)| Reverse(DocumentId::of(day)));
        let is_indexed = logs.iter().zip(&stamps).all(|(&(day, file), (document, stamp))| {
            *document == DocumentId::of(day) && stamp.vouches_for(file)
        });
        Ok((logs.len() == stamps.len() && is_indexed).then_some(answer))
    })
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
    let (start, end) = typo.halves();
    let mut best = None;
    for term in index.terms_like(start, end, |term| typo.could_mean(term))? {
        let (entries, postings) = index.look_up(&term, projects, most)?;
        if entries > best.as_ref().map_or(0, |(_, entries, _)| *entries) {
            best = Some((term, entries, postings));
        }
    }
    Ok(best)
}
