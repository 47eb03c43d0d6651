//! A fork starts with copies of its parent's records, whose messages the parent may have logged
//! from payloads.
//!
//! The same words at the same moment prove nothing, since two sessions often say "run the tests"
//! together. What proves a fork is that the other session's transcript has the very same record. So
//! that transcript is replayed, which gives each of its records its entry.

use std::time::Instant;

use anyhow::Result;

use super::ledger::{Claim, ReadingState};
use super::lookup::Lookup;
use super::message::Message;
use super::{Event, Position, TranscriptFile, transcript_of};
use crate::log::About;
use crate::trace::{OrTrace, trace};

impl Lookup<'_> {
    /// Learns which entry the message has, if it is a copy of another session's.
    pub fn find_in_parent(
        &mut self,
        message: &Message,
        transcript: &TranscriptFile,
        deadline: Option<Instant>,
    ) -> Result<()> {
        // A first import has no entry that a copy could claim, and a digest takes time.
        let has_no_parents = self.forgotten.is_empty() && !self.ledger.has_unclaimed();
        if has_no_parents || self.ledger.knows_record(message.id) {
            return Ok(());
        }
        let record = message.pending();
        self.learn_forgotten(About::Text(record.role, record.digest))?;
        for session in self.ledger.possible_parents(&record) {
            self.learn_session(&session)?;
        }
        for session in self.ledger.possible_parents(&record) {
            if self.ledger.knows_record(message.id) {
                break;
            }
            if !self.replayed.contains_key(&session) {
                let is_read = self.replay(&session, transcript, deadline)?;
                trace!(
                    "looked for a fork's parent in session {session}; its transcript was read: {is_read}"
                );
                self.replayed.insert(session.clone(), is_read);
            }
            // Without the parent's transcript nothing proves a copy, so the message is logged, at the risk
            // of doubling it. Only if it may be the copy of a hidden message is it left out.
            if !self.replayed[&session]
                && let Some(entry) = self.ledger.hidden_twin(&record, &session)
            {
                self.ledger.add_claim(Claim { record: message.id, entry });
            }
        }
        Ok(())
    }

    /// Lets the session's records claim its entries. Returns whether its transcript could be read
    /// to the end.
    fn replay(
        &mut self,
        session: &str,
        beside: &TranscriptFile,
        deadline: Option<Instant>,
    ) -> Result<bool> {
        let remembered = transcript_of(self.home, session);
        let Some(path) =
            remembered.or_else(|| beside.format.of_other_session(&beside.path, session))
        else {
            return Ok(false);
        };
        let Some(mut transcript) = beside.format.open(&path, Position::Top).or_trace() else {
            return Ok(false);
        };
        let mut reading = ReadingState::default();
        while deadline.is_none_or(|deadline| Instant::now() < deadline) {
            let Some(next) = transcript.next_record().or_trace() else { break };
            let Some(mut record) = next else { return Ok(true) };
            for event in record.take_events(&self.home.config) {
                let (Event::Message { id, role, text, decision }, Some(at)) = (event, record.at)
                else {
                    continue;
                };
                let text = self.home.filter.apply(text);
                self.read_around(self.home.local(at).date())?;
                self.learn_if_hidden(id, record.turn)?;
                let message = Message::new(id, session, role, at, &text, decision);
                self.ledger.judge(&mut reading, &message.within(&record, &self.home.filter));
            }
        }
        Ok(false)
    }
}
