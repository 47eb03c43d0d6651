//! What a session remembers of the logs, so that a call need not read them whole.

use std::collections::BTreeMap;

use jiff::Timestamp;
use jiff::civil::Date;
use serde::{Deserialize, Serialize};

use super::ledger::Claim;
use crate::home::Mark;
use crate::id::Id;
use crate::log::Pending;

const MOST_PENDING: usize = 64;
const MOST_TIED_RECORDS: usize = 16;

/// A record that is newer than any before it can only be in the log as one of the session's pending
/// entries, or after the marks. Any other record is looked for in full.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Bookmarks {
    /// Stands for the time zone and the folder of logs. Once either changes, a message may have
    /// been logged under a day that is not marked.
    pub filing_version: Id,
    /// The time of the newest record, and the latest records with that time. `None` if nothing may
    /// be assumed.
    pub newest: Option<(Timestamp, Vec<Id>)>,
    /// The session's latest unclaimed entries before the marks.
    pub pending: Vec<Pending>,
    /// How far each log has been read.
    pub logs: BTreeMap<Date, Mark>,
}

impl Bookmarks {
    pub fn is_newest(&self, record: Id, at: Timestamp) -> bool {
        self.newest
            .as_ref()
            .is_some_and(|(time, tied)| at > *time || at == *time && !tied.contains(&record))
    }

    /// Notes that the transcript has been read up to this record.
    pub fn pass(&mut self, record: Id, at: Timestamp, was_known: bool) {
        self.newest = match self.newest.take() {
            // Where known records are being replayed, the next may be known too.
            _ if was_known => None,
            Some((time, mut tied)) if time >= at => {
                tied.push(record);
                Some((time, tied.split_off(tied.len().saturating_sub(MOST_TIED_RECORDS))))
            }
            _ => Some((at, vec![record])),
        };
    }

    /// Takes the session's unclaimed entries, oldest first.
    pub fn keep_pending(&mut self, mut pending: Vec<Pending>) {
        // A blocked prompt is never claimed. Once the transcript is past it, no newer record can be
        // it.
        let is_passed =
            |entry: Pending| self.newest.as_ref().is_some_and(|(newest, _)| entry.at <= *newest);
        if !pending.drain(..pending.len().saturating_sub(MOST_PENDING)).all(is_passed) {
            self.newest = None;
        }
        self.pending = pending;
    }

    /// Whether the session has met this unclaimed entry before.
    pub fn has_met(&self, entry: &Pending) -> bool {
        let was_dropped = self.pending.len() == MOST_PENDING && entry.at <= self.pending[0].at;
        was_dropped || self.pending.iter().any(|kept| kept.id == entry.id)
    }
}

/// Every claim of a session. Most calls only add to them, so they stay packed until one is needed.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Claims(#[serde(with = "serde_bytes")] Vec<u8>);

impl Claims {
    pub fn push(&mut self, claim: Claim) {
        self.0.extend([claim.record, claim.entry].map(Id::to_bytes).as_flattened());
    }

    pub fn iter(&self) -> impl Iterator<Item = Claim> {
        let pairs = self.0.as_chunks().0.as_chunks().0.iter();
        pairs.map(|&[record, entry]| Claim {
            record: Id::from_bytes(record),
            entry: Id::from_bytes(entry),
        })
    }
}
