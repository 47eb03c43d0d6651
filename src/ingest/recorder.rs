//! Appends one session's new messages to the log, during one hook call.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use jiff::SignedDuration;
use jiff::civil::Date;

use super::confirmation::Waiting;
use super::intake::{Intake, Judged, Taken};
use super::ledger::{Claim, Fate};
use super::lookup::Lookup;
use super::work::Work;
use super::{Event, PayloadMessage, Progress, Record, Source, WaitingAction};
use crate::home::{Lock, Mark, Project, Scope, file_version};
use crate::id::Id;
use crate::log::{self, About, Digest, Entry, Logs, Pending, Role, Unconfirmed};
use crate::pins::{self, PinRequest, Pinned};
use crate::trace::{OrTrace, trace};

/// A long catch-up writes as it goes, to bound its memory.
const MOST_UNWRITTEN_BYTES: usize = 1 << 20;

const BRANCH_HOLDS_FOR: SignedDuration = SignedDuration::from_mins(30);

pub struct Recorder<'a> {
    lock: &'a Lock<'a>,
    session: &'a str,
    lookup: Lookup<'a>,
    /// The bookmarks could be trusted when this call began.
    has_bookmarks: bool,
    /// The pins that a new one may replace. `None` for those of its own project.
    pub scope: Option<&'a Scope>,
    /// Actions have waited since an earlier call, so an import may have logged them before the marks.
    has_old_actions: bool,
    unwritten: BTreeMap<Date, String>,
    pub written_days: BTreeSet<Date>,
    pin_requests: Vec<PinRequest>,
    pub pinned: Pinned,
    /// Why the pins could not be written. The log itself is sound.
    pub pin_failure: Option<anyhow::Error>,
}

impl<'a> Recorder<'a> {
    pub fn open(lock: &'a Lock<'a>, session: &'a str, progress: &mut Progress) -> Result<Self> {
        Ok(Self {
            lock,
            session,
            lookup: Lookup::resume(lock, session, &progress.bookmarks, progress.claims.clone())?,
            has_bookmarks: progress.bookmarks.newest.is_some()
                && progress.bookmarks.filing_version == filing_version(lock),
            scope: None,
            has_old_actions: !progress.work.actions.waiting.is_empty(),
            unwritten: BTreeMap::new(),
            written_days: BTreeSet::new(),
            pin_requests: std::mem::take(&mut progress.waiting_pins),
            pinned: Pinned::default(),
            pin_failure: None,
        })
    }

    pub fn is_forgotten(&self) -> bool {
        self.lookup.ledger.hides_session(self.session)
    }

    /// The log entries of a record that has been taken before.
    pub fn entries_of(&mut self, record: &Record) -> Result<Vec<Id>> {
        self.lookup.read_around(self.lock.today())?;
        Ok(record.message_ids().map(|id| self.lookup.ledger.entry_of(id)).collect())
    }

    /// Takes the record's messages and tool calls out of it, and returns the ids of its messages'
    /// entries.
    pub fn take_record(
        &mut self,
        source: Source,
        progress: &mut Progress,
        record: &mut Record,
    ) -> Result<Vec<Id>> {
        let mut entries = Vec::new();
        for event in record.take_events(&self.lock.config) {
            if let Event::Injected { .. } | Event::Compacted { .. } = event {
                record.events.push(event);
                continue;
            }
            let Taken { actions, message } = self.intake(source, progress).take(event, record)?;
            self.log_actions(source, actions);
            if let Some(judged) = message {
                entries.extend(self.take_message(source, progress, judged)?);
            }
        }
        Ok(entries)
    }

    /// Logs what the exchange has done so far.
    pub fn settle_actions(&mut self, source: Source, progress: &mut Progress) -> Result<()> {
        let actions = self.intake(source, progress).settle_actions()?;
        self.log_actions(source, actions);
        Ok(())
    }

    fn intake<'i, 's>(
        &'i mut self,
        source: Source<'s>,
        progress: &'i mut Progress,
    ) -> Intake<'i, 's, 'a> {
        Intake {
            source,
            lookup: &mut self.lookup,
            reading: &mut progress.reading,
            work: &mut progress.work,
            bookmarks: self.has_bookmarks.then_some(&progress.bookmarks),
            has_old_actions: self.has_old_actions,
            restores_lost: false,
            leaves_out: &|_| None,
        }
    }

    fn log_actions(&mut self, source: Source, actions: Vec<WaitingAction>) {
        for action in actions {
            self.lookup.ledger.add_logged(action.id);
            let unwritten = self.unwritten.entry(self.lock.local(action.at).date()).or_default();
            action.in_log(self.session, &source.place.project.label).render(unwritten);
        }
    }

    /// Logs the message if it is new, and remembers it for later calls. Returns its entry's id, unless
    /// it is left out.
    fn take_message(
        &mut self,
        source: Source,
        progress: &mut Progress,
        judged: Judged,
    ) -> Result<Option<Id>> {
        let Judged { message, mut provenance, fate, entry, was_known, left_out } = judged;
        trace!("record {} of the {}: {fate:?}", message.id, message.role.name());
        progress.bookmarks.pass(message.id, message.at, was_known);
        if entry != message.id && !self.lookup.is_saved_claim(message.id) {
            progress.claims.push(Claim { record: message.id, entry });
        }
        // A payload that comes after its record must be recognised, even if that was forgotten.
        if message.decision.is_none()
            && (left_out.is_none() || matches!(fate, Fate::Forgotten | Fate::Deleted))
        {
            progress.recent_messages.note_record(
                entry,
                message.role,
                Digest::of(&message.text),
                message.turn,
            );
        }
        if left_out.is_some() {
            return Ok(None);
        }
        if fate == Fate::New {
            // The branch that is checked out now says nothing of a record from long ago.
            if provenance.branch.is_none()
                && self.lock.now().duration_since(message.at) < BRANCH_HOLDS_FOR
            {
                provenance.branch = self.lock.branch_at(source.place);
            }
            let at = self.lock.local(message.at);
            self.log(at.date(), &message.entry(at.time(), &provenance))?;
        }
        Ok(Some(entry))
    }

    /// Logs a payload's message unless it is a repeat, and returns its entry's id either way.
    pub fn take_payload(
        &mut self,
        progress: &mut Progress,
        payload: &PayloadMessage,
    ) -> Result<Option<Id>> {
        if payload.text.trim().is_empty() || self.is_forgotten() {
            return Ok(None);
        }
        // If the person typed the very same words, their record will say so.
        if payload.role == Role::User && progress.reading.has_scheduled(payload.signature().0) {
            trace!("the model scheduled this prompt");
            return Ok(None);
        }
        // If the notice was another prompt's, this one's record will bring it.
        if payload.role == Role::User && progress.reading.unmatched_blocks > 0 {
            trace!("a hook has already blocked this prompt");
            progress.reading.unmatched_blocks -= 1;
            return Ok(None);
        }
        let is_past = self.lookup.cutoffs.of(Some(&payload.provenance.project)) > Some(payload.at);
        let Work { is_paused, is_exchange_forgotten, is_machine_run, .. } = progress.work;
        if is_past
            || is_paused
            || payload.role == Role::Assistant && (is_exchange_forgotten || is_machine_run)
        {
            return Ok(None);
        }
        self.read_own_entries()?;
        self.note_unsaved_entries(progress);
        let message = payload.with_id(self.new_id(progress, payload)?);
        let pending = payload.pending(message.id);
        if let Some(earlier) = progress.recent_messages.recognise(&pending) {
            trace!("the payload repeats entry {earlier}");
            return Ok(Some(earlier));
        }
        trace!("the payload is new, as entry {}", message.id);
        if payload.role == Role::User {
            let opens_turn = !progress.recent_messages.has_prompt_of(payload.turn);
            Waiting::mark(self.lock, message.id, payload, &progress.cursor, opens_turn)?;
        }
        let at = self.lock.local(payload.at);
        let mut entry = message.entry(at.time(), &payload.provenance);
        entry.origin.digest = Some(pending.digest);
        entry.origin.turn = payload.turn;
        let has_lost_prompt = std::mem::take(&mut progress.reading.has_lost_prompt);
        entry.origin.has_lost_prompt = has_lost_prompt && payload.role == Role::Assistant;
        progress.recent_messages.note_payload(&pending);
        progress.work.note_entry(message.id, &message);
        self.lookup.ledger.add_pending(pending);
        self.log(at.date(), &entry)?;
        Ok(Some(message.id))
    }

    fn new_id(&mut self, progress: &mut Progress, payload: &PayloadMessage) -> Result<Id> {
        loop {
            progress.serial += 1;
            let id = Id::of(self.session).and(payload.at.as_nanosecond().to_le_bytes());
            let id = id.and(progress.serial.to_le_bytes());
            self.lookup.learn_forgotten(About::Id(id))?;
            if !self.lookup.ledger.is_taken(id) {
                return Ok(id);
            }
        }
    }

    /// A call that was killed, or whose state was deleted, logged messages that the session does
    /// not remember.
    fn note_unsaved_entries(&self, progress: &mut Progress) {
        let ledger = &self.lookup.ledger;
        for entry in ledger.unclaimed(self.session) {
            if !progress.bookmarks.has_met(entry) && !ledger.is_off_record(entry.id) {
                progress.recent_messages.note_payload(entry);
            }
        }
    }

    /// Notes for the checkpoint what a day's log has of the session. `None` stands for today.
    pub fn recover_activity(
        &self,
        progress: &mut Progress,
        project: &Project,
        day: Option<Date>,
    ) -> Result<()> {
        let day = day.unwrap_or(self.lock.today());
        Logs::for_model(self.lock)?.each_entry(day, Mark::default(), |entry| {
            if let Some(id) = entry.id()
                && entry.session() == Some(self.session)
                && entry.origin.author.is_none()
                && entry.project().is_none_or(|label| project.own.iter().any(|own| own == label))
            {
                let began = &mut progress.work.activity.began;
                *began = began.or(entry.instant());
                let text = self.lock.filter.apply(entry.text.into_owned());
                progress.work.activity.note_message(id, entry.role, entry.origin.decision, &text);
            }
        })?;
        Ok(())
    }

    /// Whether the log has messages of this session that no transcript accounts for.
    pub fn has_unclaimed(&mut self) -> Result<bool> {
        self.read_own_entries()?;
        Ok(self.lookup.ledger.unclaimed(self.session).next().is_some())
    }

    fn read_own_entries(&mut self) -> Result<()> {
        if self.lookup.marks.is_empty() {
            self.lookup.read_own_entries(self.session)
        } else {
            Ok(())
        }
    }

    fn log(&mut self, day: Date, entry: &Entry) -> Result<()> {
        self.lookup.ledger.add_logged(entry.id().unwrap_or_default());
        self.pin_requests.extend(PinRequest::in_entry(day, entry));
        // Other sessions wait for the lock, so a huge paste is written without being copied first.
        if entry.text.len() > MOST_UNWRITTEN_BYTES {
            self.write()?;
            return self.append(day, &log::rendered_pieces(entry).each_ref().map(|piece| &**piece));
        }
        let unwritten = self.unwritten.entry(day).or_default();
        log::render(entry, unwritten);
        if unwritten.len() > MOST_UNWRITTEN_BYTES || self.unwritten.len() > 1 {
            self.write()
        } else {
            Ok(())
        }
    }

    /// Pins go first. They are taken only when their entry is first logged, so a kill after that
    /// would lose them.
    pub fn write(&mut self) -> Result<()> {
        // A prompt that turns out to be blocked must not have removed a pin.
        let must_wait = |request: &PinRequest| {
            let Some(typed) = &request.candidate.replaces else { return false };
            request.entry().is_some_and(|entry| Unconfirmed::path(self.lock, entry).exists())
                && pins::as_stored(self.lock).is_ok_and(|all| pins::find(all.iter(), typed).is_ok())
        };
        let (waiting, due): (Vec<_>, Vec<_>) =
            self.pin_requests.iter().cloned().partition(must_wait);
        match pins::add_all(self.lock, &due, self.scope) {
            Ok(pinned) => {
                self.pin_requests = waiting;
                self.pinned.new.extend(pinned.new);
                self.pinned.refusals.extend(pinned.refusals);
            }
            Err(error) => self.pin_failure = Some(error),
        }
        for (day, entries) in std::mem::take(&mut self.unwritten) {
            self.append(day, &[&entries])?;
        }
        Ok(())
    }

    fn append(&mut self, day: Date, pieces: &[&str]) -> Result<()> {
        log::append_entries(self.lock, day, pieces)?;
        self.written_days.insert(day);
        self.lookup.read_new_entries(day)
    }

    /// Once this succeeds, the progress may be saved. `is_caught_up` says that the transcript was
    /// read to its end.
    pub fn finish(&mut self, progress: &mut Progress, is_caught_up: bool) -> Result<()> {
        self.write()?;
        let ledger = &self.lookup.ledger;
        for list in progress.work.activity.lists_mut() {
            list.retain(|bullet| !ledger.is_deleted(bullet.id));
        }
        let bookmarks = &mut progress.bookmarks;
        // An import may have logged the unread records, and the marks have now moved past those.
        if !is_caught_up {
            bookmarks.newest = None;
        }
        let keepable = |entry: &Pending| {
            if ledger.hides(entry.id) { entry.clone().without_text() } else { entry.clone() }
        };
        bookmarks.keep_pending(ledger.unclaimed(self.session).map(keepable).collect());
        let newest_day = bookmarks.newest.as_ref().map(|(at, _)| self.lock.local(*at).date());
        bookmarks.filing_version = filing_version(self.lock);
        bookmarks.logs = self.lookup.marks.clone();
        bookmarks.logs.retain(|&day, _| day == self.lock.today() || Some(day) == newest_day);
        progress.waiting_pins = std::mem::take(&mut self.pin_requests);
        self.lookup.tend_forgotten(self.lock).or_trace();
        Ok(())
    }
}

/// Changes when a message could have been logged under a day that the bookmarks do not cover: after
/// an import, whose renames change the folder's time, or in another time zone.
fn filing_version(lock: &Lock) -> Id {
    let (_, changed) = file_version(&lock.conversations()).unwrap_or_default();
    Id::of(changed.to_le_bytes()).and(lock.env.now.offset().seconds().to_le_bytes())
}
