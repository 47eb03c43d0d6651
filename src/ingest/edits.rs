//! The files that a session's current exchange edits, on their way to the log.
//!
//! An edit can still fail after it is recorded, so it waits until the next message or the turn's
//! end.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::id::Id;
use crate::list::keep_last;
use crate::log::Edit;

const MOST_REMEMBERED: usize = 200;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Edits {
    /// The record that began the exchange, and its entry. `None` if that is not in the log.
    exchange: Option<(Id, Id)>,
    pub waiting: Vec<WaitingEdit>,
    /// The exchange's edits that are in the log.
    settled: Vec<Id>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct WaitingEdit {
    /// The same for every edit of one file in one exchange, in every reading of the transcript.
    pub id: Id,
    call: Id,
    pub entry: Id,
    pub at: Timestamp,
    /// Filtered.
    pub path: String,
}

impl WaitingEdit {
    pub fn in_log<'a>(&'a self, session: &'a str, project: &'a str) -> Edit<'a> {
        Edit {
            id: self.id,
            entry: self.entry,
            session: session.into(),
            project: project.into(),
            path: self.path.as_str().into(),
        }
    }
}

impl Edits {
    pub fn begin_exchange(&mut self, record: Id, entry: Option<Id>) {
        self.exchange = entry.map(|entry| (record, entry));
        self.settled.clear();
    }

    /// `as_recorded` is the path before the filter, which may change between two readings.
    pub fn attempt(&mut self, call: Id, as_recorded: &str, path: String, at: Timestamp) {
        if let Some((record, entry)) = self.exchange
            && !path.trim().is_empty()
        {
            self.waiting.push(WaitingEdit { id: record.and(as_recorded), call, entry, at, path });
        }
    }

    pub fn fail(&mut self, call: Id) {
        self.waiting.retain(|edit| edit.call != call);
    }

    /// The edits that did not fail, each file once.
    pub fn settle(&mut self) -> Vec<WaitingEdit> {
        let mut edits = std::mem::take(&mut self.waiting);
        edits.retain(|edit| {
            let is_new = !self.settled.contains(&edit.id);
            self.settled.extend(is_new.then_some(edit.id));
            is_new
        });
        keep_last(&mut self.settled, MOST_REMEMBERED);
        edits
    }
}
