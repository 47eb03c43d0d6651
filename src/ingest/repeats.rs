//! Decides whether a payload's message is new: the hook may be registered twice, or the transcript
//! may have been first.
//!
//! A payload that is wrongly taken for a repeat is only late, because its record is logged when it
//! arrives.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::id::Id;
use crate::log::{Digest, Pending, Role, Turn};

const REMEMBERED: usize = 32;

/// Two calls this close together, with the same payload, are one call to a hook that is registered
/// twice.
const SAME_CALL_MILLISECONDS: i64 = 2_000;

pub fn is_same_call(earlier_milliseconds: i64, now: Timestamp) -> bool {
    (now.as_millisecond() - earlier_milliseconds).abs() <= SAME_CALL_MILLISECONDS
}

/// The session's latest messages, oldest first.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct RecentMessages(Vec<Seen>);

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Seen {
    id: Id,
    role: Role,
    digest: Digest,
    turn: Option<Turn>,
    /// When a payload told it, in Unix milliseconds.
    payload_at: Option<i64>,
    /// Its record is in the transcript's latest turn.
    is_current: bool,
}

impl RecentMessages {
    /// `id` is that of the log's entry, which differs from the record's if a payload came first.
    pub fn note_record(&mut self, id: Id, role: Role, digest: Digest, turn: Option<Turn>) {
        if role == Role::User {
            for seen in self.0.iter_mut() {
                seen.is_current = false;
            }
        }
        // A record can claim the same words of another turn, whose own payload must still be
        // recognised.
        let has_same_turn =
            |seen: &Seen| seen.turn.zip(turn).is_none_or(|(sent, recorded)| sent == recorded);
        match self.0.iter_mut().find(|seen| seen.id == id && has_same_turn(seen)) {
            Some(seen) => seen.is_current = true,
            None => self.push(Seen {
                id,
                role,
                digest: digest.shortened(),
                turn,
                payload_at: None,
                is_current: true,
            }),
        }
    }

    pub fn note_payload(&mut self, &Pending { id, role, turn, digest, at, .. }: &Pending) {
        if self.0.iter().all(|seen| seen.id != id) {
            let payload_at = Some(at.as_millisecond());
            self.push(Seen {
                id,
                role,
                digest: digest.shortened(),
                turn,
                payload_at,
                is_current: false,
            });
        }
    }

    /// The message's id, if it is known. If so far only its record has come, this payload is
    /// noted as the one that belongs to it.
    pub fn recognise(&mut self, message: &Pending) -> Option<Id> {
        let mut prompt_since = false;
        let mut anything_since = false;
        for seen in self.0.iter_mut().rev() {
            let is_same_moment = match (seen.turn.zip(message.turn), seen.payload_at) {
                (Some((earlier, this)), _) => earlier == this,
                // The transcript was first.
                (None, None) => seen.is_current,
                // One prompt has one last reply.
                (None, Some(_)) if message.role == Role::Assistant => !prompt_since,
                // A person may well say the same thing twice.
                (None, Some(at)) => !anything_since && is_same_call(at, message.at),
            };
            if is_same_moment
                && seen.role == message.role
                && seen.digest.agrees_with(message.digest)
            {
                seen.payload_at.get_or_insert(message.at.as_millisecond());
                return Some(seen.id);
            }
            prompt_since |= seen.role == Role::User;
            anything_since = true;
        }
        None
    }

    pub fn withdraw(&mut self, id: Id) {
        self.0.retain(|seen| seen.id != id);
    }

    /// Whether a prompt of this turn has been sent. Without turn ids, that is one with no Stop since.
    pub fn has_prompt_of(&self, turn: Option<Turn>) -> bool {
        match turn {
            Some(_) => self.0.iter().any(|seen| seen.role == Role::User && seen.turn == turn),
            None => self
                .0
                .iter()
                .rfind(|it| it.payload_at.is_some())
                .is_some_and(|it| it.role == Role::User),
        }
    }

    fn push(&mut self, seen: Seen) {
        if self.0.len() == REMEMBERED {
            self.0.remove(0);
        }
        self.0.push(seen);
    }
}
