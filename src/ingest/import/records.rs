//! Decides what becomes of each record of a transcript that is being imported.

use anyhow::Result;

use super::{Importer, SoFar};
use crate::checkpoints::Bullet;
use crate::ingest::intake::{Intake, Judged, Taken};
use crate::ingest::ledger::Fate;
use crate::ingest::{Event, Record, Source};
use crate::pins::PinRequest;

/// A merge begins early only at this many, since a later transcript can show that what an earlier
/// one queued was off the record.
const MOST_QUEUED: usize = 200_000;

impl Importer<'_> {
    pub fn take_record(&mut self, so_far: &mut SoFar, mut record: Record) -> Result<()> {
        record.at = record.at.or(so_far.at);
        so_far.at = record.at;
        if let Some(session) = record.session.take() {
            so_far.session = session;
        }
        self.follow_folder(so_far, &record)?;
        for event in record.take_events(&self.home.config) {
            self.take_event(so_far, event, &record)?;
        }
        if self.queue.len() >= MOST_QUEUED { self.merge() } else { Ok(()) }
    }

    fn take_event(&mut self, so_far: &mut SoFar, event: Event, record: &Record) -> Result<()> {
        match &event {
            Event::Message { text, .. } if text.trim().is_empty() => return Ok(()),
            Event::Message { .. } if so_far.place.is_none() => {
                self.tally.skip("message", "without a folder; --project FOLDER says which")
            }
            Event::Message { .. } if so_far.at.is_none() => {
                self.tally.skip("message", "without a time")
            }
            _ => {}
        }
        self.queue_from(so_far, |intake| intake.take(event, record))
    }

    pub fn settle_actions(&mut self, so_far: &mut SoFar) -> Result<()> {
        self.queue_from(so_far, |intake| {
            Ok(Taken { actions: intake.settle_actions()?, message: None })
        })
    }

    /// Queues what a step of the intake gives. Nothing is taken in until a record has said where and
    /// when the session was.
    fn queue_from(
        &mut self,
        so_far: &mut SoFar,
        step: impl for<'s> FnOnce(&mut Intake<'_, 's, '_>) -> Result<Taken<'s>>,
    ) -> Result<()> {
        let (Some(place), Some(_)) = (so_far.place.clone(), so_far.at) else { return Ok(()) };
        let home = self.home;
        let file = so_far.file;
        let leaves_out =
            |at| (home.local(at).date() < self.options.since).then_some("before --since");
        let session = so_far.session.clone();
        let Taken { actions, message } = step(&mut Intake {
            source: Source {
                session: &session,
                host: file.host,
                place: &place,
                transcript: Some(&file.transcript),
                deadline: None,
            },
            lookup: &mut self.lookup,
            reading: &mut so_far.reading,
            work: &mut so_far.work,
            bookmarks: None,
            has_old_actions: false,
            restores_lost: true,
            leaves_out: &leaves_out,
        })?;
        for action in actions {
            if !self.queue.has(action.id) {
                self.queue.push_action(
                    home.local(action.at),
                    &action.in_log(&session, &place.project.label),
                )?;
            }
        }
        message.map_or(Ok(()), |judged| self.queue_message(so_far, judged))
    }

    fn queue_message(&mut self, so_far: &mut SoFar, judged: Judged) -> Result<()> {
        let Judged { message, provenance, fate, entry: entry_id, left_out, .. } = judged;
        if message.role.begins_exchange(message.decision) {
            so_far.decisions.clear();
        }
        if let Some(why) = left_out {
            // Another transcript's copy of it may have been queued.
            self.queue.withdraw(message.id);
            // The turn's dialogs may repeat what was forgotten.
            if fate == Fate::Forgotten && message.decision.is_none() {
                so_far.work.activity.decisions.retain(|item| !so_far.decisions.contains(&item.id));
                for decision in so_far.decisions.drain(..) {
                    self.queue.withdraw(decision);
                }
            }
            self.tally.skip("message", why);
            return Ok(());
        }
        let local = self.home.local(message.at);
        let entry = message.entry(local.time(), &provenance);
        let requests = PinRequest::in_entry(local.date(), &entry);
        so_far.pins.extend(
            requests.iter().map(|request| Bullet { id: entry_id, text: request.pin.text.clone() }),
        );
        so_far.last_kept = Some(message.at);
        if fate != Fate::New || self.queue.has(message.id) {
            self.tally.known += 1;
            return Ok(());
        }
        if self.options.with_pins && !requests.is_empty() {
            self.pins.insert(message.id, requests);
        }
        self.record_place(so_far)?;
        so_far.decisions.extend(message.decision.map(|_| message.id));
        self.queue.push(&message, local.date(), &entry)
    }
}
