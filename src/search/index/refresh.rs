//! Finds the files that have changed since the index read them, and reads as many as there is time
//! for, newest first.

use std::collections::BTreeSet;

use anyhow::Result;
use jiff::civil::Date;

use super::budget::{BATCH_BYTES, LEAST_SHARED_BYTES};
use super::indexer::{self, Addition, entry_hash};
use super::segments::IndexStamp;
use super::{DocumentId, ExchangeNumbers, Index, IndexBudget, Rescan, Row};
use crate::home::{FileVersion, Home, Mark, file_version};
use crate::list::map_on_threads;
use crate::log::{self, Action, Boundaries, Logs};
use crate::pins::{self, Pin};
use crate::text;
use crate::trace::{OrTrace, trace};

/// How many logs a session's first prompt looks at. Its first Stop looks at them all.
const NEWEST_LOGS: usize = 120;

/// Reading more of one log takes too long before a prompt, so that is left to a Stop.
const MOST_UNREAD_BEFORE_PROMPT: u64 = 4 << 20;

/// Before a prompt, less new text than this is not worth writing.
const LEAST_SAVED_BEFORE_PROMPT: u64 = 4 << 10;

/// Comparing a log with the index is about this many times quicker than indexing it.
const COMPARING_DISCOUNT: u64 = 2;

/// What is new stays in memory. Returns whether there is enough of it to be worth saving.
pub fn refresh(home: &Home, index: &mut Index, budget: &IndexBudget) -> Result<bool> {
    let mut run = Refresh {
        home,
        index,
        budget,
        batch: Vec::new(),
        most_bytes: budget.most_bytes,
        spent: 0,
        in_batch: 0,
        has_dropped: false,
    };
    run.run()?;
    let is_trifle =
        budget.is_before_prompt && run.spent < LEAST_SAVED_BEFORE_PROMPT && !run.has_dropped;
    let Index { manifest, on_disk, .. } = &*index;
    let has_news = manifest.backlog != on_disk.backlog || manifest.folder != on_disk.folder;
    Ok(has_news || !is_trifle && index.wants_merge(budget.most_merged))
}

struct Refresh<'a> {
    home: &'a Home,
    index: &'a mut Index,
    budget: &'a IndexBudget,
    /// What has been read, and is in no segment yet.
    batch: Vec<Addition>,
    most_bytes: u64,
    spent: u64,
    in_batch: u64,
    has_dropped: bool,
}

/// How far one reading of a log got.
enum LogRead {
    Read {
        rows: Vec<(Row, String)>,
        actions: Vec<Action<'static>>,
        end: Mark,
        is_whole: bool,
    },
    /// What the index has is no longer how the log starts.
    Edited,
}

impl Refresh<'_> {
    fn run(&mut self) -> Result<()> {
        let home = self.home;
        let today = self.home.today();
        let folder = file_version(&home.conversations());
        let rescan =
            if folder == self.index.manifest.folder { self.budget.rescan } else { Rescan::All };
        let mut suspects = self.rescan(rescan)?;
        suspects.extend(self.index.manifest.backlog.drain(..));
        self.index.manifest.folder = folder;
        let grown = [today, today.yesterday()?]
            .into_iter()
            .chain(self.budget.written_days.iter().copied())
            .map(DocumentId::of);
        let documents: BTreeSet<_> = grown.chain(suspects.iter().copied()).collect();

        // A prompt cannot get through such a backlog anyway, so it does no more than the newest logs.
        if self.budget.stop_at.is_some() && documents.len() > NEWEST_LOGS {
            self.most_bytes /= 8;
        }

        let logs = Logs::as_stored(self.home).map_err(unreadable)?;
        for document in documents.into_iter().rev() {
            let Some(day) = document.day() else { continue };
            if self.spent >= self.most_bytes
                || !self.read_log(&logs, day, suspects.contains(&document))?
            {
                self.index.manifest.backlog.push(document);
            }
            if self.in_batch >= BATCH_BYTES {
                self.finish_batch()?;
            }
        }
        self.finish_batch()?;
        self.read_pins()?;
        self.finish_batch()?;
        trace!("indexed {} bytes; {} logs are left", self.spent, self.index.manifest.backlog.len());
        Ok(())
    }

    /// The documents that may have been edited, added or removed by hand.
    fn rescan(&self, rescan: Rescan) -> Result<BTreeSet<DocumentId>> {
        let home = self.home;
        let stamps = match rescan {
            Rescan::None => return Ok(BTreeSet::new()),
            Rescan::Newest => self.index.stamps(NEWEST_LOGS)?,
            Rescan::All => self.index.stamps(usize::MAX)?,
        };
        let has_changed = |(document, stamp): &&(DocumentId, IndexStamp)| {
            document.day().is_some_and(|day| !stamp.vouches_for(file_version(&home.log(day))))
        };
        let mut documents: BTreeSet<_> =
            stamps.iter().filter(has_changed).map(|(document, _)| *document).collect();
        if rescan == Rescan::All {
            let days = log::days(home).map_err(unreadable)?;
            let is_new = |document: &DocumentId| {
                stamps.binary_search_by(|(stamped, _)| document.cmp(stamped)).is_err()
            };
            documents.extend(days.into_iter().map(DocumentId::of).filter(is_new));
        }
        Ok(documents)
    }

    /// Returns whether it is done with the log. With `from_top`, all of it is compared with what
    /// the index has.
    fn read_log(&mut self, logs: &Logs, day: Date, from_top: bool) -> Result<bool> {
        let document = DocumentId::of(day);
        let file = file_version(&self.home.log(day));
        let stamp = self.index.stamp(document)?;
        match stamp {
            Some(_) if file.is_none() => self.drop_document(document)?,
            Some(stamp) if stamp.file == file && (stamp.is_verified || !from_top) => {}
            None if file.is_none() => {}
            _ => return self.index_log(logs, day, file, stamp, from_top),
        }
        Ok(true)
    }

    fn index_log(
        &mut self,
        logs: &Logs,
        day: Date,
        file: Option<FileVersion>,
        stamp: Option<IndexStamp>,
        from_top: bool,
    ) -> Result<bool> {
        let document = DocumentId::of(day);
        let is_too_long_to_compare = self.budget.is_before_prompt
            && file.unwrap_or_default().0 / COMPARING_DISCOUNT > self.most_bytes / 4;
        let from_top = from_top && !(is_too_long_to_compare && day == self.home.today());
        // Where an earlier call ran out of time, this one goes on from there, even during a rescan.
        let has_grown = stamp.is_some_and(|stamp| {
            stamp.file.is_none_or(|(length, _)| !from_top && Some(length) < file.map(|file| file.0))
        });
        let from = if has_grown { stamp.unwrap_or_default().indexed } else { Mark::default() };
        let unread = file.unwrap_or_default().0.saturating_sub(from.offset);
        if self.budget.stop_at.is_some() && unread > MOST_UNREAD_BEFORE_PROMPT {
            return Ok(false);
        } else if has_grown && self.is_prompt_next(day, from) {
            return Ok(true);
        }
        let comparing = if stamp.is_some() && !has_grown {
            file.unwrap_or_default().0 / COMPARING_DISCOUNT
        } else {
            0
        };
        if self.spent + comparing > self.most_bytes && self.budget.is_before_prompt {
            return Ok(false);
        }
        self.spent += comparing;
        let known = if stamp.is_some() { self.index.rows(document)? } else { Vec::new() };
        let Some(outcome) = self
            .read_entries(logs, day, from, &known, stamp.unwrap_or_default().indexed.offset)
            .or_trace()
        else {
            self.index.unreadable.push(document);
            return Ok(true);
        };
        let LogRead::Read { rows, actions, end, is_whole } = outcome else {
            self.drop_document(document)?;
            return self.index_log(logs, day, file, None, true);
        };
        let is_at_end = is_whole
            && (self.budget.stop_at.is_none()
                || file.is_some_and(|(length, _)| length == end.offset));
        if !rows.is_empty() || !actions.is_empty() || is_at_end || !has_grown {
            // A log that was read up to the prompt is stamped as if it ended there, so the next
            // call finds it grown.
            let file = if is_at_end { file } else { is_whole.then_some((end.offset, 0)) };
            let stamp = IndexStamp {
                serial: self.index.next_serial(),
                file,
                indexed: end,
                is_verified: from.offset == 0,
            };
            self.batch.push(Addition { document, rows, actions, stamp });
        }
        Ok(is_whole)
    }

    /// Mostly, all that a log has gained is the prompt being answered. Knowing that spares reading
    /// the day's rows.
    fn is_prompt_next(&self, day: Date, from: Mark) -> bool {
        if self.budget.stop_at.is_none() || from.offset == 0 || day != self.home.today() {
            return false;
        }
        let mut first = None;
        let covered = log::read(&self.home.log(day), from, |section| {
            _ = first.get_or_insert_with(|| section.id())
        });
        covered.or_trace().is_some_and(|covered| !covered.from_top)
            && first == Some(self.budget.stop_at)
    }

    /// Reads the entries that follow the `known` ones, and the actions after the indexed bytes,
    /// for as long as the budget allows.
    fn read_entries(
        &mut self,
        logs: &Logs,
        day: Date,
        from: Mark,
        known: &[Row],
        indexed_bytes: u64,
    ) -> Result<LogRead> {
        let path = self.home.log(day);
        let mut exchanges = ExchangeNumbers::after(known);
        let mut boundaries = Boundaries::default();
        let mut unmet = known.iter();
        let mut rows = Vec::new();
        let mut actions = Vec::new();
        let mut stopped_at = None;
        let mut is_edited = false;
        let mut is_whole = true;
        let covered = log::read(&path, from, |section| {
            if stopped_at.is_some() || is_edited {
                return;
            }
            let is_after_mark =
                from.offset > 0 && section.offset >= from.offset && unmet.len() == known.len();
            let is_new = is_after_mark || unmet.len() == 0;
            let bytes = section.stored.len() as u64;
            // Before a prompt nothing may take long. Elsewhere one section is always read, however
            // long it is.
            let has_room = self.spent + bytes <= self.most_bytes
                || rows.is_empty() && !self.budget.is_before_prompt;
            if is_new && self.budget.stop_at.is_some() && section.id() == self.budget.stop_at {
                stopped_at = Some(section.offset);
                return;
            } else if is_new && !has_room {
                stopped_at = Some(section.offset);
                is_whole = false;
                self.spent = self.most_bytes;
                return;
            }
            for (action, span) in section.actions() {
                if section.offset + span.end as u64 > indexed_bytes && !action.is_among(logs) {
                    self.spent += span.len() as u64;
                    actions.push(action.into_owned());
                }
            }
            for entry in logs.entries_in(day, &section, &mut boundaries) {
                if !is_after_mark && let Some(row) = unmet.next() {
                    is_edited |= (row.offset, row.hash) != (section.offset, entry_hash(&entry))
                        || u64::from(row.section_bytes) > bytes;
                } else if section.time.is_none() && section.offset > 0
                    || known.last().is_some_and(|last| last.offset == section.offset)
                {
                    // Text with no heading has joined a section that the index already has.
                    is_edited = !known.is_empty() || from.offset > 0;
                } else {
                    self.spent += entry.text.len() as u64;
                    self.in_batch += entry.text.len() as u64;
                    rows.push((
                        exchanges.row(&entry, section.offset, section.stored.len()),
                        text::head(&entry.text, indexer::MOST_UNITS_INDEXED).to_owned(),
                    ));
                }
            }
        })?;
        if is_edited || covered.from_top && unmet.len() > 0 {
            return Ok(LogRead::Edited);
        }
        let end = stopped_at.map_or(Ok(covered.end), |offset| log::mark_at(&path, offset))?;
        Ok(LogRead::Read { rows, actions, end, is_whole })
    }

    fn read_pins(&mut self) -> Result<()> {
        let file = file_version(&self.home.pins());
        if self.index.stamp(DocumentId::PINS)?.and_then(|stamp| stamp.file) == file {
            return Ok(());
        }
        self.drop_document(DocumentId::PINS)?;
        let mut exchanges = ExchangeNumbers::default();
        let pins = pins::as_stored(self.home).or_trace().unwrap_or_default();
        let row_of = |(pin, number): (Pin, u64)| {
            (exchanges.row(&indexer::as_entry(&pin), number, 0), pin.text)
        };
        let rows = pins.into_iter().zip(0..).map(row_of).collect();
        let stamp = IndexStamp { serial: self.index.next_serial(), file, ..IndexStamp::default() };
        self.batch.push(Addition { document: DocumentId::PINS, rows, actions: Vec::new(), stamp });
        Ok(())
    }

    fn drop_document(&mut self, document: DocumentId) -> Result<()> {
        trace!(
            "{} has changed, so it is indexed again",
            document.day().map_or("important.md".to_owned(), |day| day.to_string())
        );
        self.has_dropped = true;
        Ok(self.index.drop_document(document)?)
    }

    fn finish_batch(&mut self) -> Result<()> {
        let batch = std::mem::take(&mut self.batch);
        let made = if std::mem::take(&mut self.in_batch) < LEAST_SHARED_BYTES {
            vec![indexer::segments_of(&batch)]
        } else {
            let halves = <[_; 2]>::from(batch.split_at(batch.len() / 2));
            map_on_threads(2, &halves, |half| indexer::segments_of(half))?
        };
        for segments in made {
            for segment in segments? {
                self.index.add(segment)?;
            }
        }
        Ok(())
    }
}

/// Hides the error's type. An `io::Error` counts as damage to the index, and one from reading the
/// markdown must not have the index rebuilt.
pub fn unreadable(error: anyhow::Error) -> anyhow::Error {
    anyhow::anyhow!("{error:#}")
}
