//! The entries and actions that an import has found, until their days are merged.

use std::collections::HashSet;

use jiff::Timestamp;
use jiff::civil::DateTime;

use crate::id::Id;
use crate::ingest::message::Message;
use crate::log::{self, Pending, TextEnds, Turn};

/// A merge begins once this much is waiting, so that memory does not grow with the history.
const MOST_BYTES: usize = 32 << 20;

pub struct Queued {
    pub local: DateTime,
    pub id: Id,
    pub session: String,
    /// When a message was said, and in which turn. `None` for an action.
    pub said: Option<(Timestamp, Option<Turn>)>,
    pub rendered: String,
}

impl Queued {
    /// `None` for an action.
    pub fn pending(&self) -> Option<Pending> {
        let (at, turn) = self.said?;
        let entry = log::sections_in(&self.rendered).find_map(|section| section.own())?.entry;
        let message = Message::new(self.id, &self.session, entry.role, at, entry.text, None);
        Some(Pending { turn, ends: TextEnds::default(), ..message.pending() })
    }
}

#[derive(Default)]
pub struct Queue {
    entries: Vec<Queued>,
    /// Those of the entries that have not been withdrawn.
    pub ids: HashSet<Id>,
    bytes: usize,
}

impl Queue {
    pub fn is_full(&self) -> bool {
        self.bytes >= MOST_BYTES
    }

    pub fn push(&mut self, queued: Queued) {
        self.ids.insert(queued.id);
        self.bytes += queued.rendered.len() + size_of::<Queued>();
        self.entries.push(queued);
    }

    /// In time order. Those of the same instant keep the transcript's order.
    pub fn into_sorted(mut self) -> Vec<Queued> {
        self.entries.retain(|entry| self.ids.remove(&entry.id));
        self.entries.sort_by_key(|entry| entry.local);
        self.entries
    }
}
