//! Saves searching whole logs. A record that is newer than any before it can only be in the log as one of the session's
//! pending entries, or after the marks. Any other record is looked for in full, and so is every record when this is empty.

use std::collections::BTreeMap;

use jiff::Timestamp;
use jiff::civil::Date;
use serde::{Deserialize, Serialize};

use super::Books;
use crate::capture::Message;
use crate::commands::app::App;
use crate::model::{Id, Mark, Pending};

const MOST_PENDING: usize = 64;
const MOST_TIED_RECORDS: usize = 16;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Shortcut {
    /// The time of the newest record, and the latest records with that time.
    pub newest: Option<(Timestamp, Vec<Id>)>,
    pub pending: Vec<Pending>,
    pub logs: BTreeMap<Date, Mark>,
    pub forgotten: Mark,
}

impl Shortcut {
    pub fn covers(&self, message: &Message) -> bool {
        let is_newer = |(time, tied): &(Timestamp, Vec<Id>)| {
            message.at > *time || message.at == *time && !tied.contains(&message.id)
        };
        self.newest.as_ref().is_some_and(is_newer)
    }

    pub fn pass(&mut self, message: &Message, was_known: bool) {
        self.newest = match self.newest.take() {
            // Where known records are being replayed, the next may be known too.
            _ if was_known => None,
            Some((time, mut tied)) if time >= message.at => {
                tied.push(message.id);
                Some((time, tied.split_off(tied.len().saturating_sub(MOST_TIED_RECORDS))))
            }
            _ => Some((message.at, vec![message.id])),
        };
    }

    /// Takes over what the books know at the end of a call. `is_sound` says that the next may go on from their marks.
    pub fn renew(&mut self, app: &App, books: &Books, session: &str, is_sound: bool) {
        let (hidden, mut pending): (Vec<_>, Vec<_>) =
            books.ledger.unclaimed(session).cloned().partition(|pending| books.ledger.hides(pending.id));
        pending.sort_by_key(|pending| pending.at.as_second());
        // A blocked prompt is never claimed. Once the transcript is past it, no newer record can be it.
        let is_passed = |pending: Pending| self.newest.as_ref().is_some_and(|(newest, _)| pending.at <= *newest);
        let has_all_pending =
            pending.drain(..pending.len().saturating_sub(MOST_PENDING)).all(is_passed) && hidden.is_empty();
        if !is_sound || books.logs.is_empty() {
            *self = Self { pending, ..Self::default() };
            return;
        }
        let newest = self.newest.take().filter(|_| has_all_pending);
        let mut logs = books.logs.clone();
        logs.retain(|&day, _| {
            day == app.today() || newest.as_ref().is_some_and(|(at, _)| day == app.local(*at).date())
        });
        *self = Self { newest, pending, logs, forgotten: books.forgotten };
    }
}
