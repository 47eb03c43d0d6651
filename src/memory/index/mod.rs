//! Keeps the index in step with the markdown, and reads back what it points to.
//!
//! The index is only ever a hint. Text is read from the markdown and checked there, and a failure
//! here costs recall and nothing else.

mod effort;
mod indexer;
mod reading;
mod refresh;

use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;

pub use self::effort::{Effort, Sweep};
pub use self::indexer::Exchanges;
pub use self::reading::{Exchange, ExchangeReader};
use super::{Memory, Writer};
use crate::model::{Page, Posting};
use crate::search::Typo;
use crate::store::index::{self, Index, Projects};
use crate::store::{Lock, log};
use crate::trace::{OrTrace, trace};

/// A person who searches would rather have the markdown read than wait for a busy lock.
const LOCK_PATIENCE: Duration = Duration::from_millis(300);

const MOST_MERGES: usize = 4;

impl Memory {
    /// Asks the index, once it is as fresh as the effort allows. A damaged one is built anew and
    /// asked again.
    pub(super) fn with_index<T>(
        &self,
        writer: Option<&Writer>,
        effort: &Effort,
        mut ask: impl FnMut(&Index) -> Result<T>,
    ) -> Result<T> {
        let writer = writer.filter(|writer| !writer.home.is_dry_run());
        let mut attempt = |mut index: Index| {
            refresh::refresh(self, writer, &mut index, effort)?;
            ask(&index)
        };
        match Index::open(&self.home).map_err(Into::into).and_then(&mut attempt) {
            Ok(answer) => Ok(answer),
            Err(error) if error.is::<std::io::Error>() => {
                trace!("the index cannot be read, so it is built again: {error:#}");
                writer.map(|writer| index::delete(&writer.lock).or_trace());
                attempt(Index::default())
            }
            Err(error) => Err(error),
        }
    }

    /// Asks an index that has everything. What cannot be written is read into memory. `progress` is
    /// told how many files are left.
    pub(super) fn with_whole_index<T>(
        &self,
        progress: &dyn Fn(usize),
        mut ask: impl FnMut(&Index) -> Result<T>,
    ) -> Result<T> {
        if let Some(answer) = self.ask_if_whole(&mut ask).or_trace().flatten() {
            return Ok(answer);
        }
        if self.home.is_created() {
            self.finish_index(progress).or_trace();
        }
        let writer =
            if self.home.is_created() { self.writer_by(Instant::now()).or_trace() } else { None };
        self.with_index(writer.as_ref(), &Effort::ALL, ask)
    }

    /// The usual case, which needs neither the lock nor a write. Looking at every log for edits
    /// takes as long as the question does, so another thread does it meanwhile.
    fn ask_if_whole<T>(&self, ask: impl FnOnce(&Index) -> Result<T>) -> Result<Option<T>> {
        let folder = self.home.conversations();
        thread::scope(|scope| {
            let listing =
                thread::Builder::new().spawn_scoped(scope, || log::versions_in(&folder))?;
            let mut index = Index::open(&self.home)?;
            refresh::refresh(self, None, &mut index, &Effort::BEFORE_SEARCH)?;
            if !index.manifest.backlog.is_empty() {
                return Ok(None);
            }
            let (answer, mut stamps) = (ask(&index)?, index.stamps(usize::MAX)?);
            stamps.remove(&Page::PINS);
            let Ok(logs) = listing.join() else { return Ok(None) };
            let logs = logs?;
            let is_indexed = |&(day, file): &_| {
                stamps.get(&Page::of(day)).is_some_and(|stamp| stamp.vouches_for(file))
            };
            Ok((logs.len() == stamps.len() && logs.iter().all(is_indexed)).then_some(answer))
        })
    }

    /// Indexes all that is left, a slice at a time, so that hooks get the lock in between.
    pub fn finish_index(&self, progress: &dyn Fn(usize)) -> Result<()> {
        if self.home.is_dry_run() {
            return Ok(());
        }
        let mut effort = Effort { sweep: Sweep::All, ..Effort::SLICE };
        let mut left_before = usize::MAX;
        loop {
            let writer = self.writer_by(Instant::now() + LOCK_PATIENCE)?;
            let left =
                self.with_index(Some(&writer), &effort, |index| Ok(index.manifest.backlog.len()))?;
            progress(left);
            let is_saved = Index::open(&self.home)?.manifest.backlog.len() == left;
            drop(writer);
            if left == 0 || !is_saved || left > left_before {
                return self.merge_index();
            }
            (effort.sweep, left_before) = (Sweep::None, left);
            Lock::let_others_in();
        }
    }

    /// A hook that changes a segment meanwhile spoils a merge, which then starts again. What is left
    /// after the last try only makes lookups a little slower, until a Stop merges it.
    fn merge_index(&self) -> Result<()> {
        for _ in 0..MOST_MERGES {
            let prepared =
                Index::open(&self.home).and_then(|index| index.prepare_merge(&self.home));
            let Some(prepared) = prepared.transpose() else { break };
            let writer = self.writer_by(Instant::now() + LOCK_PATIENCE)?;
            let merged = prepared
                .map_err(anyhow::Error::from)
                .and_then(|prepared| Index::open(&self.home)?.finish_merge(&writer.lock, prepared));
            if merged.or_trace().is_none() {
                // This meets the error again, and mends a damaged index.
                let effort = Effort { sweep: Sweep::None, ..Effort::ALL };
                return self.with_index(Some(&writer), &effort, |_| Ok(()));
            }
        }
        Ok(())
    }
}

/// A term, how many entries have it, and its postings unless they are too many.
type Mended = (String, usize, Option<Vec<Posting>>);

/// The term that a word which the history lacks was meant to be, with its postings. Of several, the
/// commonest.
pub fn mend_typo(
    index: &Index,
    projects: &Projects,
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
