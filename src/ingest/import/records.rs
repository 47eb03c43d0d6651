//! Decides what becomes of each record of a transcript that is being imported.

use std::path::PathBuf;

use anyhow::Result;
use jiff::Timestamp;

use super::{Importer, SoFar};
use crate::checkpoints::Bullet;
use crate::home::{Place, project, remotes};
use crate::ingest::ledger::{Fate, ReadingState};
use crate::ingest::message::{Message, Provenance};
use crate::ingest::record::{Event, Record};
use crate::ingest::transcript::TranscriptFile;
use crate::ingest::work::ToolUse;
use crate::pins::PinRequest;
use crate::projects;
use crate::redact::Filter;

const MOST_QUEUED: usize = 200_000;

impl Importer<'_> {
    pub fn take_record(&mut self, so_far: &mut SoFar, mut record: Record) -> Result<()> {
        so_far.at = record.at.or(so_far.at);
        if let Some(session) = record.session.take() {
            so_far.session = session;
        }
        if let Some(folder) = record.folder.as_ref().map(PathBuf::from)
            && so_far.start.as_ref().is_none_or(|start| !folder.starts_with(start))
        {
            let is_new_folder = !self.places.contains_key(&folder);
            let place = self
                .places
                .entry(folder.clone())
                .or_insert_with(|| projects::find(self.home, &folder));
            let project = place.project.name.clone();
            if is_new_folder {
                remotes::record_clones(self.home, place)?;
            }
            if so_far.start.as_ref().is_some_and(|start| self.places[start].project.name != project)
            {
                self.end_session(so_far)?;
            }
            so_far.start = Some(folder);
        }
        for event in record.take_events(&self.home.config) {
            self.take_event(so_far, event, &record)?;
        }
        if self.queue.len() >= MOST_QUEUED { self.merge() } else { Ok(()) }
    }

    pub fn take_event(&mut self, so_far: &mut SoFar, event: Event, record: &Record) -> Result<()> {
        let (Some(at), Some(start)) = (so_far.at, so_far.start.clone()) else {
            if let Event::Message { .. } = event {
                self.tally.skip("message", "without a time or a folder");
            }
            return Ok(());
        };
        let Event::Message { id, role, text, decision } = event else {
            let place = &self.places[&start];
            if self.reason_to_skip(so_far, Fate::New, at, place, record).is_some() {
                return Ok(());
            }
            let tool = ToolUse {
                session: &so_far.session,
                checkout: &place.checkout,
                turn: record.turn,
                at,
            };
            return so_far.work.note_event(&mut self.lookup, &so_far.reading, event, &tool);
        };
        if role.begins_exchange(decision) {
            self.settle_edits(so_far)?;
            so_far.decisions.clear();
        }
        so_far.reading.has_hidden_text |= Filter::finds_private(&text);
        let text = self.home.filter.apply(text);
        let message = Message::new(id, &so_far.session, role, at, &text, decision)
            .within(record, &self.home.filter);
        let fate = self.judge(&mut so_far.reading, &message, &so_far.file.transcript)?;
        let place = &self.places[&start];
        let is_empty = text.trim().is_empty().then_some("private or empty");
        if let Some(why) = self.reason_to_skip(so_far, fate, at, place, record).or(is_empty) {
            // Another transcript's copy of it may have been queued.
            self.queue.withdraw(id);
            if fate == Fate::Forgotten && decision.is_none() {
                so_far.work.activity.decisions.retain(|item| !so_far.decisions.contains(&item.id));
                so_far.decisions.drain(..).for_each(|decision| self.queue.withdraw(decision));
            }
            self.tally.skip("message", why);
            so_far.work.note_record(&message, None);
            return Ok(());
        }
        let branch = record.git_branch.clone().map(|branch| self.home.filter.apply(branch));
        let provenance = Provenance {
            project: place.project.name.clone(),
            host: Some(so_far.file.host.to_owned()),
            branch,
        };
        let local = self.home.local(at);
        let entry = message.entry(local.time(), &provenance);
        let requests = PinRequest::in_entry(local.date(), &entry);
        so_far.pins.extend(requests.iter().map(|request| Bullet {
            id: self.lookup.ledger.entry_of(id),
            text: request.pin.text.clone(),
        }));
        so_far.work.note_record(&message, Some(self.lookup.ledger.entry_of(id)));
        so_far.work.activity.branch =
            provenance.branch.clone().or(so_far.work.activity.branch.take());
        so_far.last_kept = Some(at);
        if fate != Fate::New || self.queue.has(id) {
            self.tally.known += 1;
            return Ok(());
        }
        if self.options.with_pins && !requests.is_empty() {
            self.pins.insert(id, requests);
        }
        so_far.decisions.extend(decision.map(|_| id));
        self.queue.push(&message, local.date(), &entry)
    }

    pub fn settle_edits(&mut self, so_far: &mut SoFar) -> Result<()> {
        let Some(start) = &so_far.start else { return Ok(()) };
        for edit in so_far.work.edits.settle() {
            let local = self.home.local(edit.at);
            self.lookup.read_around(local.date())?;
            if !self.lookup.ledger.knows(edit.id) && !self.queue.has(edit.id) {
                self.queue.push_edit(
                    local,
                    &edit.in_log(&so_far.session, &self.places[start].project.name),
                )?;
            }
        }
        Ok(())
    }

    fn judge(
        &mut self,
        reading: &mut ReadingState,
        message: &Message,
        transcript: &TranscriptFile,
    ) -> Result<Fate> {
        let (lookup, day) = (&mut self.lookup, self.home.local(message.at).date());
        lookup.learn_session(message.session)?;
        lookup.read_around(day)?;
        if !lookup.ledger.knows_record(message.id) {
            lookup.read_session_since(message.session, day)?;
        }
        if !reading.is_past_copies {
            lookup.find_in_parent(message, transcript, None)?;
        }
        lookup.learn_if_hidden(message.id, message.turn)?;
        Ok(lookup.ledger.judge(reading, message))
    }

    fn reason_to_skip(
        &self,
        so_far: &SoFar,
        fate: Fate,
        at: Timestamp,
        place: &Place,
        record: &Record,
    ) -> Option<&'static str> {
        let config = &self.home.config;
        let is_excluded = place.is_excluded(config)
            || record
                .folder
                .as_ref()
                .is_some_and(|folder| project::is_excluded(folder.as_ref(), config));
        match fate {
            Fate::Forgotten => Some("forgotten"),
            Fate::OffRecord => Some("off the record"),
            _ if is_excluded => Some("in an excluded folder"),
            _ if self.home.local(at).date() < self.options.since => Some("before --since"),
            Fate::New if so_far.file.has_unmarked_turns() && self.doubtful.contains(&at) => Some(
                "an earlier release did not log it, so it may be off the record; --unlogged adds it",
            ),
            Fate::New | Fate::Logged(_) => None,
        }
    }
}
