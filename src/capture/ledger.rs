//! Decides whether a transcript's message is new.
//!
//! A message is known if its record's id is in the log, or if it can claim a *pending* entry: one logged earlier from a
//! hook's payload. Claims are only cached. Replaying a transcript against the log finds the same ones again, which is why
//! `state/` can be deleted and why the log is never rewritten to settle an id.

use std::collections::{BTreeMap, HashMap, HashSet};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::model::{Claim, Digest, Ends, Forgotten, Id, Likeness, Pending, Role, Turn};

/// How far apart a payload and its record are taken to be, where the session cannot tie them together.
const NEAR_SECONDS: i64 = 5;
/// A record that is written late must not claim a later turn's payload. Beyond this, the two clocks just disagree.
const LONGEST_LAG_SECONDS: i64 = 600;

/// A filtered message from a transcript.
pub struct Message<'a> {
    pub id: Id,
    pub session: &'a str,
    pub role: Role,
    pub at: Timestamp,
    pub turn: Option<Turn>,
    pub text: &'a str,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fate {
    New,
    /// Already in the log, under this id.
    Logged(Id),
    Forgotten,
    OffRecord,
}

/// What has been learnt from one transcript so far.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Reading {
    /// The latest prompt was off the record, and so are the replies to it.
    muted: bool,
    /// A fork starts with copies of another session's records. Those end before the first of its own.
    past_copies: bool,
    /// How many calls have found the transcript longer.
    growths: u8,
}

impl Reading {
    /// A fork writes its copies in one go, so a transcript that keeps growing is past them too.
    pub fn note_growth(&mut self) {
        self.growths = self.growths.saturating_add(1);
        self.past_copies |= self.growths > 8;
    }

    pub fn is_past_copies(&self) -> bool {
        self.past_copies
    }
}

#[derive(Default)]
pub struct Ledger {
    logged: HashSet<Id>,
    hidden: HashMap<Id, Fate>,
    hidden_turns: HashSet<Turn>,
    hidden_sessions: HashSet<String>,
    entry_of_record: HashMap<Id, Id>,
    claimed: HashSet<Id>,
    new_claims: Vec<(Claim, [Timestamp; 2])>,
    pending: HashMap<Id, Pending>,
    by_session: HashMap<String, Vec<Id>>,
    by_second: BTreeMap<i64, Vec<Id>>,
}

impl Ledger {
    pub fn add_logged(&mut self, id: Id) {
        self.logged.insert(id);
    }

    pub fn add_pending(&mut self, pending: Pending) {
        if self.claimed.contains(&pending.id) || self.pending.contains_key(&pending.id) {
            return;
        }
        self.by_session.entry(pending.session.clone()).or_default().push(pending.id);
        self.by_second.entry(pending.at.as_second()).or_default().push(pending.id);
        self.pending.insert(pending.id, pending);
    }

    pub fn add_claim(&mut self, claim: Claim) {
        self.entry_of_record.insert(claim.record, claim.entry);
        self.claimed.insert(claim.entry);
        self.pending.remove(&claim.entry);
    }

    /// Returns the line's pending message, to be added once its day's claims are known.
    pub fn add_forgotten(&mut self, line: Forgotten) -> Option<Pending> {
        let (id, fate, pending) = match line {
            Forgotten::Message { id, pending } => (id, Fate::Forgotten, pending),
            Forgotten::Prompt { id, pending } => (id, Fate::OffRecord, pending),
            Forgotten::Session(session) => {
                self.hidden_sessions.insert(session);
                return None;
            }
            Forgotten::Turn(turn) => {
                self.hidden_turns.insert(turn);
                return None;
            }
        };
        self.hidden.insert(id, fate);
        pending
    }

    pub fn knows(&self, id: Id) -> bool {
        self.logged.contains(&id) || self.hides(id)
    }

    pub fn hides(&self, id: Id) -> bool {
        self.hidden.contains_key(&id)
    }

    pub fn hides_session(&self, session: &str) -> bool {
        self.hidden_sessions.contains(session)
    }

    pub fn is_off_record(&self, id: Id) -> bool {
        self.hidden.get(&id) == Some(&Fate::OffRecord)
    }

    /// Whether a new entry could be mistaken for an old one if it took this id.
    pub fn is_taken(&self, id: Id) -> bool {
        self.knows(id) || self.claimed.contains(&id) || self.pending.contains_key(&id)
    }

    /// Whether what the model does in this turn is off the record.
    pub fn mutes(&self, reading: &Reading, turn: Option<Turn>) -> bool {
        reading.muted || turn.is_some_and(|turn| self.hidden_turns.contains(&turn))
    }

    /// The id that a record's message is logged under, if it is logged.
    pub fn entry_of(&self, record: Id) -> Id {
        self.entry_of_record.get(&record).copied().unwrap_or(record)
    }

    /// The session's pending messages that no record has claimed, in the order that they were added.
    pub fn unclaimed(&self, session: &str) -> impl Iterator<Item = &Pending> {
        self.by_session.get(session).into_iter().flatten().filter_map(|id| self.pending.get(id))
    }

    /// The claims made by [`Self::judge`], each with the times of its record and its entry.
    pub fn take_new_claims(&mut self) -> Vec<(Claim, [Timestamp; 2])> {
        std::mem::take(&mut self.new_claims)
    }

    /// Messages must be judged in the transcript's order. The caller logs a new one, and then adds it.
    pub fn judge(&mut self, reading: &mut Reading, message: &Message) -> Fate {
        let known = [self.entry_of(message.id), message.id].into_iter().find(|&id| self.knows(id));
        let entry = known.or_else(|| self.claim(reading, message));
        let hidden = entry.into_iter().chain([message.id]).find_map(|id| self.hidden.get(&id).copied());
        if message.role == Role::User {
            reading.muted = hidden == Some(Fate::OffRecord);
        }
        match (hidden, entry) {
            (Some(fate), _) => fate,
            (None, Some(entry)) => Fate::Logged(entry),
            _ if self.mutes(reading, message.turn) => Fate::OffRecord,
            _ if self.hides_session(message.session) => Fate::Forgotten,
            _ => Fate::New,
        }
    }

    fn claim(&mut self, reading: &mut Reading, message: &Message) -> Option<Id> {
        let second = message.at.as_second();
        let nearby = self.by_second.range(second - NEAR_SECONDS..=second + NEAR_SECONDS);
        let copied =
            nearby.filter(|_| !reading.past_copies).flat_map(|(_, ids)| ids).filter_map(|id| self.pending.get(id));
        let mut candidates =
            self.unclaimed(message.session).chain(copied).filter(|pending| pending.role == message.role).peekable();
        candidates.peek()?;

        let is_later =
            |pending: &Pending| (NEAR_SECONDS + 1..LONGEST_LAG_SECONDS).contains(&(pending.at.as_second() - second));
        let (digest, ends) = (Digest::of(message.text), Ends::of(message.text));
        let ranked = candidates.filter_map(|pending| {
            let own = pending.session == message.session;
            let near = (pending.at.as_second() - second).abs() <= NEAR_SECONDS;
            let same_turn = pending.turn.is_some() && pending.turn == message.turn;
            let other_turn = pending.turn.zip(message.turn).is_some_and(|(heard, recorded)| heard != recorded);
            if other_turn && is_later(pending) {
                return None;
            }
            let same_text = pending.digest.agrees_with(digest);
            let is_match = same_text
                || match pending.ends.compare(&ends) {
                    Likeness::SameButForRedaction => own,
                    Likeness::Unknown => {
                        own && (same_turn || near && (pending.turn.is_none() || message.turn.is_none()))
                    }
                    Likeness::Different => false,
                };
            is_match.then_some(((!same_text, !near, !own, !same_turn, pending.at), pending))
        });
        let ranked: Vec<_> = ranked.collect();
        let (_, pending) = ranked.iter().min_by_key(|(rank, _)| *rank)?;

        reading.past_copies |=
            ranked.iter().all(|(_, pending)| pending.session == message.session && !is_later(pending));
        let claim = Claim { record: message.id, entry: pending.id };
        self.new_claims.push((claim, [message.at, pending.at]));
        self.add_claim(claim);
        Some(claim.entry)
    }
}
