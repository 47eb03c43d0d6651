//! Turns that an earlier release saw, in a host whose history it could not import.
//!
//! It logged them under ids that the host's files do not give, and left no sign of a turn that was
//! off the record. So a first pass finds its entries, and with them the time when it was at work. A
//! turn of that time that it did not log is left out.

use anyhow::Result;
use jiff::Timestamp;

use super::{Importable, Importer};
use crate::id::Id;
use crate::ingest::ledger::Claim;
use crate::ingest::{Event, Line, Position, Record};
use crate::trace::OrTrace;

/// The times of the messages that the log has already.
#[derive(Default)]
struct KnownTimes {
    by_former_id: Vec<Timestamp>,
    by_own_id: Vec<Timestamp>,
}

impl Importer<'_> {
    pub fn recognise_earlier_entries(&mut self, files: &[Importable]) -> Result<()> {
        let mut known = KnownTimes::default();
        for file in files.iter().filter(|file| file.has_unmarked_turns()) {
            let Some(mut transcript) = file.transcript.open(Position::Top).or_trace() else {
                continue;
            };
            while let Some(line) = transcript.next_line().or_trace().flatten() {
                if let Line::Record(record) = line {
                    self.recognise(&record, &mut known)?;
                }
            }
        }
        let span = known.by_former_id.iter().min().zip(known.by_former_id.iter().max());
        if !self.options.with_unlogged
            && let Some((&first, &last)) = span
        {
            let upgraded = known.by_own_id.into_iter().filter(|at| *at > last).min();
            self.doubtful = first..upgraded.unwrap_or(Timestamp::MAX);
        }
        Ok(())
    }

    fn recognise(&mut self, record: &Record, known: &mut KnownTimes) -> Result<()> {
        let (Some(&Event::Message { id, .. }), Some(at)) = (record.events.first(), record.at)
        else {
            return Ok(());
        };
        self.lookup.learn_session(record.session.as_deref().unwrap_or_default())?;
        self.lookup.read_around(self.home.local(at).date())?;
        if self.is_known(id)? {
            known.by_own_id.push(at);
            return Ok(());
        }
        for &former in &record.former_ids {
            if self.is_known(former)? {
                let entry = self.lookup.ledger.entry_of(former);
                self.lookup.ledger.add_claim(Claim { record: id, entry });
                known.by_former_id.push(at);
                break;
            }
        }
        Ok(())
    }

    fn is_known(&mut self, record: Id) -> Result<bool> {
        self.lookup.learn_if_hidden(record, None)?;
        Ok(self.lookup.ledger.knows_record(record))
    }
}
