//! Puts the queued messages into their days' logs.

use anyhow::Result;

use super::Importer;
use super::queue::{Queue, Queued};
use crate::home::{Deletions, Lock};
use crate::log::{self};
use crate::pins;

/// Adding pins rewrites their whole file, so the days are merged in batches that share one rewrite.
const BATCH_MESSAGES: usize = 1_000;
const BATCH_DAYS: usize = 8;

impl Importer<'_> {
    pub fn merge(&mut self) -> Result<()> {
        let mut queue = std::mem::replace(&mut self.queue, Queue::new(self.home)?);
        let sorted = queue.take_sorted()?;
        let mut days = sorted.chunk_by(|a, b| a.local.date() == b.local.date()).peekable();

        while days.peek().is_some() {
            let lock = log::lock(self.home)?;
            self.lookup.reopen_forgotten(&lock)?;
            let mut batch: Vec<Vec<&Queued>> = Vec::new();
            while batch.len() < BATCH_DAYS
                && batch.iter().map(Vec::len).sum::<usize>() < BATCH_MESSAGES
                && let Some(day) = days.next()
            {
                batch.push(self.still_new(&queue, day)?);
            }
            self.write(&lock, &queue, &batch)?;
        }
        for (day, edits) in std::mem::take(&mut self.lookup.completed_edits) {
            log::replace_actions(&log::lock(self.home)?, day, &edits)?;
        }
        Ok(())
    }

    /// A hook or `forget` may have been at work since the transcript was read, so each message is
    /// judged again.
    fn still_new<'q>(&mut self, queue: &Queue, day: &'q [Queued]) -> Result<Vec<&'q Queued>> {
        let lookup = &mut self.lookup;
        let date = day[0].local.date();
        for day in [date.yesterday()?, date, date.tomorrow()?, self.home.today()] {
            lookup.read_new_entries(day)?;
        }
        let mut new = Vec::new();
        let mut last_session = "";
        for queued in day {
            let session = queue.session_of(queued);
            if std::mem::replace(&mut last_session, session) != session {
                lookup.learn_forgotten_of(session)?;
            }
            lookup.learn_if_hidden(queued.id, None)?;
            let ledger = &mut lookup.ledger;
            // There is mostly nothing to claim, and a digest takes time.
            let has_unclaimed = ledger.unclaimed(session).next().is_some();
            if ledger.knows_record(queued.id)
                || ledger.hides_session(session)
                || has_unclaimed
                    && queue.pending(queued)?.is_some_and(|record| ledger.claim(&record).is_some())
            {
                self.tally.known += usize::from(queued.is_message());
            } else {
                ledger.add_logged(queued.id);
                new.push(queued);
            }
        }
        Ok(new)
    }

    /// Pins go first, since they are taken only from messages that are new.
    fn write(&mut self, lock: &Lock, queue: &Queue, days: &[Vec<&Queued>]) -> Result<()> {
        let requests: Vec<_> = days
            .iter()
            .flatten()
            .filter_map(|queued| self.pins.remove(&queued.id))
            .flatten()
            .collect();
        self.tally.pins += pins::add_all(lock, &requests, None)?.new.len();
        self.tally.added += days.iter().flatten().filter(|queued| queued.is_message()).count();
        if lock.is_dry_run() {
            return Ok(());
        }
        if self.options.restores {
            let mut deletions = Deletions::load(lock)?;
            for queued in days.iter().flatten() {
                deletions.set_item(&log::name_of(queued.local.date()), queued.id, false);
            }
            deletions.save(lock)?;
        }
        let timed = |queued: &&Queued| anyhow::Ok((queued.local.time(), queue.text_of(queued)?));
        let mut entries = Vec::new();
        for new in days.iter().filter(|new| !new.is_empty()) {
            entries.push((new[0].local.date(), new.iter().map(timed).collect::<Result<_>>()?));
        }
        // The ledger has all that was added, so the next batch need not read these logs again.
        self.lookup.marks.extend(log::insert(lock, &entries)?);
        Ok(())
    }
}
