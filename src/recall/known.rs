//! Tells the exchanges that the model has already, which are not worth its attention again.

use anyhow::Result;
use jiff::SignedDuration;
use jiff::civil::Time;

use super::chains::Link;
use super::question::Question;
use super::{Recall, excerpts};
use crate::id::{Id, NameHash};
use crate::pins::Pin;
use crate::search::{ExchangeKey, Row};
use crate::text;

/// What the model has been shown so far.
pub trait InContext {
    fn has_pin(&self, pin: &Pin) -> bool;
    /// Whether the entry is part of the model's own conversation.
    fn has_message(&self, entry: Id) -> bool;
    fn has_recalled(&self, entry: Id) -> bool;
    fn has_pointer(&self, entry: Id) -> bool;
    /// Whether the model was shown the entry's text at this many UTF-16 units from its start.
    fn has_quoted(&self, entry: Id, units_in: usize) -> bool;
}

impl Recall<'_> {
    /// Whether it is a turn of this session that the model still has. The index alone can tell.
    pub fn is_own_turn(&mut self, key: ExchangeKey) -> Result<bool> {
        let (Some((session, since)), Some(day)) = (self.knowledge.own, key.document.day()) else {
            return Ok(false);
        };
        if day < since.date() {
            return Ok(false);
        }
        let rows = self.reader.rows_of_exchange(key)?;
        let time =
            |row: &Row| Time::MIN.saturating_add(SignedDuration::from_secs(row.second.into()));
        Ok(rows.first().is_some_and(|row| {
            row.session == NameHash::of(Some(session)) && day.to_datetime(time(row)) > since
        }))
    }

    /// Whether the model has the words that would be shown, from any part of its context.
    pub fn is_held(&mut self, question: &Question, link: &Link) -> Result<bool> {
        let held = self.knowledge.held;
        let exchange = &link.exchange;
        if let Some(pin) = &exchange.pin {
            return Ok(held.has_pin(pin) || held.has_recalled(Id::from_label(&pin.id)));
        }
        let ids: Vec<_> = exchange.entries.iter().map(|entry| Id::from_label(&entry.id)).collect();
        let has_as_pin =
            |pin: &Pin| held.has_pin(pin) && question.has_most_of(link.matched, &pin.text);
        let has_answer = || {
            let (entry, start) = excerpts::start_of_answer(question, link);
            held.has_quoted(ids[entry], text::units(&exchange.entries[entry].text[..start]))
        };
        Ok(ids.iter().any(|&id| held.has_recalled(id))
            || ids.iter().all(|&id| held.has_message(id))
            || exchange.pins().iter().any(has_as_pin)
            || ids.iter().any(|&id| held.has_quoted(id, 0)) && has_answer()
            || self.is_own_turn(exchange.key)?)
    }
}
