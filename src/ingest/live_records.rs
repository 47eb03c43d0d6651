//! Follows the live records of a transcript, which are those that the model still sees.
//!
//! Esc and `/rewind` leave dead records behind, so the live ones are found by following parents
//! from the last record. Only the latest records are kept from call to call, and the rest are
//! folded into what they delivered. After a rewind past those,
//! [`LiveRecords::lost_since`] has the caller read that stretch of the transcript again.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Event, Record};
use crate::context::{Held, held};
use crate::id::Id;

/// Enough for an Esc, and for the small forks that parallel tool calls make.
const KEPT_BETWEEN_CALLS: usize = 32;
const KEPT_WHILE_READING: usize = 20_000;

/// What the model has when a session starts.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Start {
    /// Whatever the transcript shows, which for a new session is nothing.
    AsRecorded,
    Cleared,
    Compacted,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Node {
    id: Id,
    parent: Option<Id>,
    by_model: bool,
    messages: Vec<Id>,
    delivery: Option<Injection>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Injection {
    names: String,
    /// A prompt's injection is thrown away with the prompt if no reply ever begins.
    needs_reply: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct LiveRecords {
    /// What the folded records delivered, and the last of them.
    folded: Held,
    folded_tip: Option<Id>,
    nodes: Vec<Node>,
    /// What `session-start` printed, which the transcript shows late or never, and the record that
    /// it followed.
    unseen: Option<(String, Option<Id>)>,
    /// Where in the transcript the model's context starts.
    since: u64,
    /// When it starts, if that is later than the session does.
    started_at: Option<Timestamp>,
    compacted: bool,
    /// `session-start` runs before its compaction's boundary is written, and that boundary must not
    /// undo it.
    awaiting_boundary: bool,
    /// The model has not spoken since the last boundary, so a `session-start` now belongs to that
    /// one.
    quiet_since_boundary: bool,
}

impl LiveRecords {
    /// `end` is the record's end in the transcript, and `messages` the log entries that it stands
    /// for.
    pub fn follow(&mut self, record: &Record, end: u64, messages: Vec<Id>) {
        let mut node = Node {
            id: record.id,
            parent: record.parent,
            by_model: record.by_model,
            messages,
            delivery: None,
        };
        self.quiet_since_boundary &= !record.by_model;
        self.awaiting_boundary &= !record.by_model;
        for event in &record.events {
            match event {
                Event::Injected { opening, stays_unanswered } => {
                    let Some(names) = held::names_in(opening) else { continue };
                    self.unseen.take_if(|(unseen, _)| *stays_unanswered && unseen == names);
                    let delivery = node.delivery.get_or_insert(Injection {
                        names: String::new(),
                        needs_reply: !stays_unanswered,
                    });
                    delivery.names.extend([names, " "]);
                }
                Event::Compacted { preserved } => {
                    node.parent = self.compact(preserved, end, record.at)
                }
                _ => {}
            }
        }
        self.nodes.push(node);
        if self.nodes.len() > 2 * KEPT_WHILE_READING {
            self.fold(KEPT_WHILE_READING);
        }
    }

    /// Keeps only the preserved records, as one chain, and returns its end.
    fn compact(&mut self, preserved: &[Id], end: u64, at: Option<Timestamp>) -> Option<Id> {
        let mut nodes = std::mem::take(&mut self.nodes);
        nodes.retain(|node| preserved.contains(&node.id));
        let mut tip = None;
        for node in &mut nodes {
            node.parent = tip.replace(node.id);
            for delivery in node.delivery.iter_mut() {
                delivery.names = held::standing_alone(&delivery.names);
            }
        }
        let unseen = match self.unseen.take() {
            Some((names, _)) if self.awaiting_boundary => Some((names, tip)),
            _ => None,
        };
        let started_at = at.or(self.started_at);
        *self = Self {
            nodes,
            unseen,
            since: end,
            started_at,
            compacted: true,
            quiet_since_boundary: true,
            ..Self::default()
        };
        tip
    }

    /// `end` is how far the transcript has been read.
    pub fn start_session(&mut self, start: Start, end: u64, now: Timestamp) {
        self.unseen = None;
        if start != Start::AsRecorded {
            let compacted = start == Start::Compacted;
            let awaiting_boundary = compacted && !self.quiet_since_boundary;
            *self = Self {
                folded_tip: self.tip(),
                since: end,
                started_at: Some(now),
                compacted,
                awaiting_boundary,
                ..Self::default()
            };
        }
    }

    pub fn delivered_at_start(&mut self, injection: &str) {
        self.unseen = held::names_in(injection).map(|names| (names.to_owned(), self.tip()));
    }

    /// After a compaction the session gets its checkpoint back, even where no boundary is ever
    /// recorded.
    pub fn expect_compaction(&mut self, now: Timestamp) {
        self.unseen = None;
        self.compacted = true;
        self.started_at = Some(now);
    }

    /// The model lacks the session's turns from before this.
    pub fn started_at(&self) -> Option<Timestamp> {
        self.started_at
    }

    pub fn was_compacted(&self) -> bool {
        self.compacted
    }

    fn tip(&self) -> Option<Id> {
        self.nodes.last().map(|node| node.id).or(self.folded_tip)
    }

    /// The positions of the live nodes, oldest first, and the parent at which they end.
    fn live(&self) -> (Vec<usize>, Option<Id>) {
        let mut live = Vec::new();
        let mut wanted = self.tip();
        for (position, node) in self.nodes.iter().enumerate().rev() {
            if wanted == Some(node.id) {
                live.push(position);
                wanted = node.parent;
            }
        }
        live.reverse();
        (live, wanted)
    }

    /// If the parents lead to a record that is not at hand, the offset from which to follow the
    /// transcript again.
    pub fn lost_since(&self) -> Option<u64> {
        let (_, end) = self.live();
        (end.is_some() && end != self.folded_tip).then_some(self.since)
    }

    /// Forgets the records, to follow them again from [`Self::lost_since`].
    pub fn rewind(&mut self) {
        (self.folded, self.folded_tip, self.nodes) = Default::default();
    }

    pub fn held(&self) -> Held {
        self.held_before(self.nodes.len(), self.unseen.as_ref())
    }

    /// What the folded records and the first `limit` nodes delivered.
    fn held_before(&self, limit: usize, unseen: Option<&(String, Option<Id>)>) -> Held {
        let (live, end) = self.live();
        let mut held = if end == self.folded_tip { self.folded.clone() } else { Held::default() };
        let last_reply = live.iter().copied().rfind(|&position| self.nodes[position].by_model);
        let unseen_after = unseen.and_then(|(_, after)| {
            live.iter().copied().find(|&position| Some(self.nodes[position].id) == *after)
        });
        let receive_unseen = |held: &mut Held, after| {
            if let Some((names, _)) = unseen
                && unseen_after == after
            {
                held.receive(names);
            }
        };
        receive_unseen(&mut held, None);
        for position in live.into_iter().filter(|&position| position < limit) {
            let node = &self.nodes[position];
            held.hear(&node.messages);
            if let Some(delivery) = node
                .delivery
                .as_ref()
                .filter(|delivery| !delivery.needs_reply || Some(position) < last_reply)
            {
                held.receive(&delivery.names);
            }
            receive_unseen(&mut held, Some(position));
        }
        held
    }

    /// Shrinks this to what is worth saving.
    pub fn settle(&mut self) {
        self.fold(KEPT_BETWEEN_CALLS);
    }

    fn fold(&mut self, kept: usize) {
        let (live, end) = self.live();
        let cut = self.nodes.len().saturating_sub(kept);
        let last_folded =
            live.iter().rfind(|&&position| position < cut).map(|&position| self.nodes[position].id);
        self.folded = self.held_before(cut, None);
        self.folded_tip = last_folded.or(end);
        self.nodes.drain(..cut);
    }
}

#[cfg(test)]
#[path = "live_records_tests.rs"]
mod tests;
