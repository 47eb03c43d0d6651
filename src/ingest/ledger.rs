//! Decides whether a transcript's message is new. No I/O: [`super::Lookup`] fills it from the data
//! home.
//!
//! A message is known if its record's id is in the log, or if it can *claim* a pending entry, which
//! is one that was logged from a payload of the same session. Each entry can be claimed once.
//! Replaying a transcript against the log finds the claims again, which is why `state/` can be
//! deleted and why the log is never rewritten to settle an id.

use std::collections::{BTreeSet, HashMap, HashSet};

use serde::{Deserialize, Serialize};

use super::message::Message;
use crate::id::Id;
use crate::list::keep_last;
use crate::log::{Digest, Forgotten, Likeness, NEAR_SECONDS, Pending, Role, TextEnds, Turn};

/// A record that is written late must not claim the same words of a later turn. A gap longer than
/// this is no lateness, but a difference between the host's clock and ours.
const LONGEST_LAG_SECONDS: i64 = 600;
/// How many entries of each [`Group`] are compared with a record. A session may say "yes" thousands
/// of times.
const MOST_COMPARED: usize = 16;
const MOST_SCHEDULED: usize = 64;

/// A transcript record, and the pending entry that turned out to be it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Claim {
    pub record: Id,
    pub entry: Id,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fate {
    New,
    /// Already in the log, under this id.
    Logged(Id),
    Forgotten,
    OffRecord,
    /// It was in the log, and a person has taken it out.
    Deleted,
}

/// What the earlier records of a transcript mean for the next one.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ReadingState {
    /// The latest prompt was off the record, and so are the replies to it.
    is_off_record: bool,
    /// A fork starts with copies of another session's records. Those end before the first of its
    /// own.
    pub is_past_copies: bool,
    /// How many calls have found the transcript longer.
    growths: u8,
    /// Something that was said is private, forgotten or off the record.
    pub has_hidden_text: bool,
    /// A message of the current turn is forgotten.
    turn_has_forgotten: bool,
    /// The turn's prompt is forgotten, and the log has nothing of the turn yet.
    pub has_lost_prompt: bool,
    /// The latest prompts that the model has scheduled.
    scheduled: Vec<Digest>,
    /// Notices of a block, less the prompts that were taken for blocked. An agent need not wait for
    /// our hook once another has blocked, so a notice can come before its prompt's payload.
    pub unmatched_blocks: i32,
}

impl ReadingState {
    pub fn note_scheduled(&mut self, prompt: Digest) {
        self.scheduled.retain(|known| *known != prompt);
        self.scheduled.push(prompt);
        keep_last(&mut self.scheduled, MOST_SCHEDULED);
    }

    pub fn has_scheduled(&self, prompt: Digest) -> bool {
        self.scheduled.contains(&prompt)
    }

    /// A fork writes its copies in one go, so a transcript that keeps growing is past them.
    pub fn note_growth(&mut self) {
        self.growths = self.growths.saturating_add(1);
        self.is_past_copies |= self.growths > 8;
    }
}

/// The ways in which a session's pending entries are filed, so that a record is compared with few
/// of them.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Group {
    All,
    Text(Role, Digest),
    Turn(Turn),
}

impl Group {
    fn of(pending: &Pending) -> impl Iterator<Item = Self> + use<> {
        [Self::All, Self::Text(pending.role, pending.digest.shortened())]
            .into_iter()
            .chain(pending.turn.map(Self::Turn))
    }
}

/// A pending entry's time in Unix seconds, when the ledger learnt of it, and its id.
type Filed = (i64, usize, Id);

/// How well a pending entry fits a record. An earlier field counts for more than all later ones.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Fit {
    has_same_text: bool,
    has_same_turn: bool,
    is_near: bool,
}

#[derive(Default)]
pub struct Ledger {
    logged: HashSet<Id>,
    /// Entries with no closing rule, and the length of their text. One that is shorter than its
    /// record was cut short.
    open_ended: HashMap<Id, usize>,
    hidden: HashMap<Id, Fate>,
    /// Those that one log has lost. Another day's may still have them.
    deleted: HashSet<Id>,
    /// Entries that were claimed, and that no log has.
    lost: HashSet<Id>,
    hidden_turns: HashSet<Turn>,
    hidden_sessions: HashSet<String>,
    entry_of_record: HashMap<Id, Id>,
    claimed: HashSet<Id>,
    unclaimed: HashMap<Id, (Pending, Filed)>,
    groups: HashMap<(Id, Group), BTreeSet<Filed>>,
    sessions_that_said: HashMap<(Role, Digest), BTreeSet<String>>,
    ever_filed: usize,
}

impl Ledger {
    pub fn add_logged(&mut self, id: Id) {
        self.logged.insert(id);
    }

    pub fn add_open_ended(&mut self, id: Id, text: &str) {
        self.open_ended.insert(id, text.trim().len());
    }

    pub fn add_pending(&mut self, pending: Pending) {
        if self.claimed.contains(&pending.id) || self.unclaimed.contains_key(&pending.id) {
            return;
        }
        self.ever_filed += 1;
        let session = Id::of(&pending.session);
        let filed = (pending.at.as_second(), self.ever_filed, pending.id);
        for group in Group::of(&pending) {
            self.groups.entry((session, group)).or_default().insert(filed);
        }
        let speakers =
            self.sessions_that_said.entry((pending.role, pending.digest.shortened())).or_default();
        if !speakers.contains(&pending.session) {
            speakers.insert(pending.session.clone());
        }
        self.unclaimed.insert(pending.id, (pending, filed));
    }

    /// The log's word on a pending entry counts for more than the state's, since `forget --secrets` may
    /// have changed its digest.
    pub fn refresh_pending(&mut self, pending: Pending) {
        let is_outdated = |(known, _): &(Pending, Filed)| {
            known.digest != pending.digest || known.ends == TextEnds::default()
        };
        if self.unclaimed.get(&pending.id).is_some_and(is_outdated) {
            self.unfile(pending.id);
        }
        self.add_pending(pending);
    }

    pub fn add_claim(&mut self, claim: Claim) {
        // The state of each fork has the same claim.
        if self.lost.contains(&claim.entry) {
            return;
        }
        self.entry_of_record.insert(claim.record, claim.entry);
        self.claimed.insert(claim.entry);
        self.unfile(claim.entry);
    }

    fn unfile(&mut self, entry: Id) {
        let Some((pending, filed)) = self.unclaimed.remove(&entry) else { return };
        for group in Group::of(&pending) {
            if let Some(members) = self.groups.get_mut(&(Id::of(&pending.session), group)) {
                members.remove(&filed);
            }
        }
    }

    pub fn add_forgotten(&mut self, line: Forgotten) {
        match line {
            Forgotten::Message { id, pending } => self.hide(id, Fate::Forgotten, pending),
            Forgotten::Prompt { id, pending } => self.hide(id, Fate::OffRecord, pending),
            Forgotten::Session(session) => _ = self.hidden_sessions.insert(session),
            Forgotten::Turn(turn) => _ = self.hidden_turns.insert(turn),
            Forgotten::Twin(_)
            | Forgotten::Pin(_)
            | Forgotten::Quote(_)
            | Forgotten::Branch(_)
            | Forgotten::Secrets(_)
            | Forgotten::Past(_)
            | Forgotten::Muting(_) => {}
        }
    }

    /// Takes the receipt of an entry that was deleted by hand.
    pub fn add_deleted(&mut self, receipt: Forgotten) {
        if let Forgotten::Message { id, pending } = receipt {
            self.deleted.insert(id);
            if let Some(pending) = pending {
                self.add_pending(pending);
            }
        }
    }

    pub fn is_deleted(&self, id: Id) -> bool {
        self.deleted.contains(&id) && !self.logged.contains(&id)
    }

    /// For a record whose entry has turned out to be lost.
    pub fn drop_claim(&mut self, record: Id) {
        self.lost.extend(self.entry_of_record.remove(&record));
    }

    fn hide(&mut self, id: Id, fate: Fate, pending: Option<Pending>) {
        // A prompt that was forgotten with its exchange has both lines, and this one keeps out more.
        if !self.is_off_record(id) {
            self.hidden.insert(id, fate);
        }
        if let Some(pending) = pending {
            self.add_pending(pending);
        }
    }

    /// Whether the id is in the log or in `forgotten.txt`.
    pub fn knows(&self, id: Id) -> bool {
        self.logged.contains(&id) || self.hides(id)
    }

    /// Whether the record needs no claim, since its id or its entry is known.
    pub fn knows_record(&self, record: Id) -> bool {
        self.knows(record) || self.entry_of_record.contains_key(&record)
    }

    /// Whether nothing that the log says of the entry could matter any more.
    pub fn is_settled(&self, id: Id) -> bool {
        self.knows(id) || self.claimed.contains(&id)
    }

    pub fn hides(&self, id: Id) -> bool {
        self.hidden.contains_key(&id) || self.is_deleted(id)
    }

    pub fn hides_session(&self, session: &str) -> bool {
        self.hidden_sessions.contains(session)
    }

    pub fn is_off_record(&self, id: Id) -> bool {
        self.hidden.get(&id) == Some(&Fate::OffRecord)
    }

    /// Whether a new entry could be mistaken for an old one if it took this id.
    pub fn is_taken(&self, id: Id) -> bool {
        self.knows(id) || self.claimed.contains(&id) || self.unclaimed.contains_key(&id)
    }

    /// Whether what the model does in this turn is off the record.
    pub fn is_turn_off_record(&self, reading: &ReadingState, turn: Option<Turn>) -> bool {
        reading.is_off_record || turn.is_some_and(|turn| self.hidden_turns.contains(&turn))
    }

    /// The id that a record's message is logged under, if it is logged.
    pub fn entry_of(&self, record: Id) -> Id {
        self.entry_of_record.get(&record).copied().unwrap_or(record)
    }

    pub fn has_unclaimed(&self) -> bool {
        !self.unclaimed.is_empty()
    }

    /// The session's pending entries that no record has claimed, oldest first.
    pub fn unclaimed(&self, session: &str) -> impl Iterator<Item = &Pending> {
        self.members(session, Group::All, i64::MIN)
    }

    fn members(&self, session: &str, group: Group, since: i64) -> impl Iterator<Item = &Pending> {
        let members = self.groups.get(&(Id::of(session), group)).into_iter();
        let filed = members.flat_map(move |members| members.range((since, 0, Id::default())..));
        filed.filter_map(|(.., id)| Some(&self.unclaimed.get(id)?.0))
    }

    /// The other sessions with an unclaimed entry that has this record's words. One of them may be
    /// its fork's parent.
    pub fn possible_parents(&self, record: &Pending) -> Vec<String> {
        let digest = record.digest.shortened();
        let has_the_words = |session: &&String| {
            let mut entries = self.members(session, Group::Text(record.role, digest), i64::MIN);
            **session != record.session
                && entries.any(|entry| entry.digest.agrees_with(record.digest))
        };
        let speakers = self.sessions_that_said.get(&(record.role, digest)).into_iter().flatten();
        speakers.filter(has_the_words).cloned().collect()
    }

    /// Another session's hidden message, with this record's words and from the same moment.
    pub fn hidden_twin(&self, record: &Pending, session: &str) -> Option<Id> {
        let group = Group::Text(record.role, record.digest.shortened());
        let second = record.at.as_second();
        let near = self.members(session, group, second - NEAR_SECONDS);
        let mut near = near.take_while(|entry| entry.at.as_second() <= second + NEAR_SECONDS);
        near.find(|entry| self.hides(entry.id)).map(|entry| entry.id)
    }

    /// Messages must be judged in the transcript's order. The caller logs a new one, and then adds
    /// it.
    pub fn judge(&mut self, reading: &mut ReadingState, message: &Message) -> Fate {
        let is_whole = |&length: &usize| length >= message.text.trim().len();
        let entry = if let Some(&entry) = self.entry_of_record.get(&message.id) {
            Some(entry)
        } else if self.is_off_record(message.id) {
            // Its payload may have left a line too, which must not be left for a later prompt.
            self.claim_for(message, |ledger, entry| ledger.is_off_record(entry))
                .or(Some(message.id))
        } else if self.knows(message.id) || self.open_ended.get(&message.id).is_some_and(is_whole) {
            Some(message.id)
        } else if message.decision.is_some() {
            // No payload tells of a decision.
            None
        } else {
            let claimed = self.claim_for(message, |_, _| true);
            reading.is_past_copies |= claimed.is_some();
            claimed
        };
        let hidden =
            entry.into_iter().chain([message.id]).find_map(|id| self.hidden.get(&id).copied());
        let stays_off_record = message.is_interjection && reading.is_off_record;
        if message.role.begins_exchange(message.decision) && !stays_off_record {
            reading.is_off_record = hidden == Some(Fate::OffRecord);
            reading.turn_has_forgotten = false;
            reading.has_lost_prompt = hidden == Some(Fate::Forgotten);
        }
        reading.turn_has_forgotten |= hidden.is_some() && message.decision.is_none();
        reading.has_hidden_text |=
            hidden.is_some() || self.is_turn_off_record(reading, message.turn);
        match (hidden, entry) {
            (Some(fate), _) => fate,
            _ if self.hides_session(message.session) => Fate::Forgotten,
            (None, Some(entry)) if self.is_deleted(entry) => Fate::Deleted,
            (None, Some(entry)) => Fate::Logged(entry),
            (None, None) if self.is_turn_off_record(reading, message.turn) => Fate::OffRecord,
            // The turn may be from before decisions were logged, and its dialogs may repeat what
            // was forgotten.
            (None, None) if reading.turn_has_forgotten && message.decision.is_some() => {
                Fate::Forgotten
            }
            (None, None) => Fate::New,
        }
    }

    fn claim_for(&mut self, message: &Message, may_claim: fn(&Self, Id) -> bool) -> Option<Id> {
        // In an import there is mostly nothing to claim, and a digest takes time.
        self.unclaimed(message.session).next()?;
        let record = message.pending();
        self.claim_among(&record, may_claim).or_else(|| {
            self.claim_among(&Pending { digest: message.sent_as?, ..record }, may_claim)
        })
    }

    /// Gives the record the entry of its session that fits it best, and of equal ones the oldest.
    pub fn claim(&mut self, record: &Pending) -> Option<Id> {
        self.claim_among(record, |_, _| true)
    }

    fn claim_among(&mut self, record: &Pending, may_claim: fn(&Self, Id) -> bool) -> Option<Id> {
        let near = record.at.as_second() - NEAR_SECONDS;
        let searches = Group::of(record).flat_map(|group| [(group, i64::MIN), (group, near)]);
        let candidates = searches.flat_map(|(group, since)| {
            self.members(&record.session, group, since).take(MOST_COMPARED)
        });
        let ranked = candidates.filter(|entry| may_claim(self, entry.id)).filter_map(|entry| {
            let age = std::cmp::Reverse(self.unclaimed.get(&entry.id)?.1);
            Some(((fit(record, entry)?, age), entry.id))
        });
        let (_, entry) = ranked.max()?;
        self.add_claim(Claim { record: record.id, entry });
        Some(entry)
    }
}

/// `None` if the entry cannot be this record's message.
fn fit(record: &Pending, entry: &Pending) -> Option<Fit> {
    let lag = entry.at.as_second() - record.at.as_second();
    let turns = record.turn.zip(entry.turn);
    let fit = Fit {
        has_same_text: entry.digest.agrees_with(record.digest),
        has_same_turn: turns.is_some_and(|(recorded, sent)| recorded == sent),
        is_near: lag.abs() <= NEAR_SECONDS,
    };
    // The turns may differ, since a prompt that is typed in mid-turn is sent in that turn and
    // recorded in the next.
    let is_of_a_later_turn = turns.is_some()
        && !fit.has_same_turn
        && !fit.is_near
        && (0..LONGEST_LAG_SECONDS).contains(&lag);
    // The text may differ, since the filter may have changed between the payload and the record.
    let is_same_message = fit.has_same_text
        || match entry.ends.compare(&record.ends) {
            Likeness::SameButForRedaction => true,
            Likeness::Unknown => fit.has_same_turn || fit.is_near && turns.is_none(),
            Likeness::Different => false,
        };
    (entry.role == record.role && is_same_message && !is_of_a_later_turn).then_some(fit)
}

#[cfg(test)]
#[path = "ledger_tests.rs"]
mod tests;
