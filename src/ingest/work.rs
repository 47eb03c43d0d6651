//! What a session has done beside talking: its checkpoint's lists, and the files that it edits.

use std::path::Path;

use anyhow::Result;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::edits::Edits;
use super::ledger::ReadingState;
use super::lookup::Lookup;
use super::message::Message;
use super::{Event, activity};
use crate::checkpoints::Activity;
use crate::id::Id;
use crate::log::{Digest, Turn};

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Work {
    pub activity: Activity,
    pub edits: Edits,
    /// The entry of the latest prompt, until the log has more of its turn.
    pub unanswered_prompt: Option<Id>,
    /// The person has named the session, which outranks any title that the host makes up.
    is_named: bool,
}

/// Where and when a tool was called.
pub struct ToolUse<'a> {
    pub session: &'a str,
    pub checkout: &'a Path,
    pub turn: Option<Turn>,
    pub at: Timestamp,
}

impl Work {
    /// `entry` is `None` for a message that is not in the log.
    pub fn note_record(&mut self, message: &Message, entry: Option<Id>) {
        if message.role.begins_exchange(message.decision) {
            self.edits.begin_exchange(message.id, entry);
        }
        if let Some(entry) = entry {
            self.note_entry(entry, message);
        }
    }

    pub fn note_entry(&mut self, entry: Id, message: &Message) {
        self.unanswered_prompt = message.role.begins_exchange(message.decision).then_some(entry);
        activity::note_message(
            &mut self.activity,
            entry,
            message.role,
            message.decision,
            &message.text,
        );
    }

    /// Takes any event but a message, unless it is off the record or forgotten.
    pub fn note_event(
        &mut self,
        lookup: &mut Lookup,
        reading: &mut ReadingState,
        event: Event,
        tool: &ToolUse,
    ) -> Result<()> {
        if let Event::Scheduled { prompt } = event {
            reading.note_scheduled(Digest::of(&lookup.home.filter.apply(prompt)));
            return Ok(());
        }
        let Some(id) = activity::item_id(&event, tool.session) else { return Ok(()) };
        lookup.learn_if_hidden(id, tool.turn)?;
        let ledger = &lookup.ledger;
        let filter = &lookup.home.filter;
        if ledger.is_turn_off_record(reading, tool.turn)
            || ledger.hides_session(tool.session)
            || ledger.hides(id)
        {
            return Ok(());
        }
        match &event {
            // The host makes a title of what was said, and that may be what must not be kept.
            Event::Titled { by_person: false, .. } if self.is_named || reading.has_hidden_text => {
                return Ok(());
            }
            Event::Titled { by_person, .. } => self.is_named |= by_person,
            Event::Edited { call, path } => {
                self.edits.attempt(
                    *call,
                    path,
                    filter.apply(activity::relative(path, tool.checkout)),
                    tool.at,
                );
            }
            Event::Failed { call, .. } => self.edits.fail(*call),
            _ => {}
        }
        activity::note_event(&mut self.activity, id, event, filter, tool.checkout);
        Ok(())
    }
}
