//! Tells the exchanges that the model has already, which are not worth its attention again.

use anyhow::Result;
use jiff::civil::Time;

use super::{Choice, Recall};
use crate::context;
use crate::model::{ExchangeKey, Id, NameHash, Pin, Row, text};
use crate::search::recall::{self, Passage, Question};

impl Recall<'_> {
    /// Whether it is a turn of this session that the model still has. The index alone can tell.
    pub(super) fn is_own_turn(&mut self, key: ExchangeKey) -> Result<bool> {
        let (Some((session, since)), Some(day)) = (self.knowledge.own, key.page.day()) else {
            return Ok(false);
        };
        if day < since.date() {
            return Ok(false);
        }
        let first = self.reader.rows(key.page)?.iter().find(|row| row.exchange == key.number);
        let time = |row: &Row| {
            Time::MIN.saturating_add(jiff::SignedDuration::from_secs(row.second.into()))
        };
        Ok(first.is_some_and(|row| {
            row.session == NameHash::of(Some(session)) && day.to_datetime(time(row)) > since
        }))
    }

    /// Whether the model has the words that would be shown, from any part of its context.
    pub(super) fn is_held(&self, question: &Question, choice: &Choice) -> bool {
        let (held, exchange) = (self.knowledge.held, &choice.exchange);
        if let Some(pin) = &exchange.pin {
            return held.has_pin(pin) || held.has_recalled(Id::from_label(&pin.id));
        }
        let ids: Vec<_> = exchange.entries.iter().map(|entry| Id::from_label(&entry.id)).collect();
        if ids.iter().any(|&id| held.has_recalled(id)) || ids.iter().all(|&id| held.has_message(id))
        {
            return true;
        }
        let has_pinned =
            |pin: &Pin| held.has_pin(pin) && question.is_about(choice.verdict, &pin.text);
        if exchange.pins().iter().any(has_pinned) {
            return true;
        }
        if !ids.iter().any(|&id| held.has_quoted(id, 0)) {
            return false;
        }
        let Passage { entry, bytes, .. } =
            recall::passage(question, &exchange.said(), &choice.revises, context::RECALL_ROOM / 3);
        held.has_quoted(ids[entry], text::units(&exchange.entries[entry].text[..bytes.start]))
    }
}
