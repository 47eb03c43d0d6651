//! Logs one session's new messages during one hook call, and keeps its checkpoint's lists up to
//! date.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::time::Instant;

use anyhow::Result;
use jiff::SignedDuration;
use jiff::civil::Date;

use super::activity;
use super::ledger::{Claim, Fate};
use super::lookup::Lookup;
use super::message::{Message, PayloadMessage, Provenance};
use super::record::{Event, Record};
use super::session::Progress;
use super::transcript::TranscriptFile;
use super::work::ToolUse;
use crate::home::{Lock, Mark, Place, file_version, project};
use crate::id::Id;
use crate::log::{self, About, Digest, Entry, Logs, Pending, Role};
use crate::pins::{self, PinRequest, Pinned};
use crate::redact::Filter;
use crate::trace::{OrTrace, trace};

/// A long catch-up writes as it goes, to bound its memory.
const MOST_UNWRITTEN_BYTES: usize = 1 << 20;

const BRANCH_HOLDS_FOR: SignedDuration = SignedDuration::from_mins(30);

pub struct Recorder<'a> {
    lock: &'a Lock<'a>,
    session: &'a str,
    provenance: Provenance,
    lookup: Lookup<'a>,
    /// The bookmarks could be trusted when this call began.
    has_bookmarks: bool,
    /// The session's transcript, and until when a fork's parent may be looked for beside it.
    pub transcript: Option<(&'a TranscriptFile, Instant)>,
    /// Where the session is, unless the message has waited in the spool.
    pub place: Option<&'a Place>,
    /// Edits have waited since an earlier call, so an import may have logged them before the marks.
    has_old_edits: bool,
    unwritten: BTreeMap<Date, String>,
    pub written_days: BTreeSet<Date>,
    pin_requests: Vec<PinRequest>,
    pub pinned: Pinned,
    /// Why the pins could not be written. The log itself is sound.
    pub pin_failure: Option<anyhow::Error>,
}

impl<'a> Recorder<'a> {
    pub fn open(
        lock: &'a Lock<'a>,
        session: &'a str,
        provenance: Provenance,
        progress: &mut Progress,
    ) -> Result<Self> {
        Ok(Self {
            lock,
            session,
            provenance,
            lookup: Lookup::resume(lock, session, &progress.bookmarks, progress.claims.clone())?,
            has_bookmarks: progress.bookmarks.newest.is_some()
                && progress.bookmarks.calendar == calendar(lock),
            transcript: None,
            place: None,
            has_old_edits: !progress.work.edits.waiting.is_empty(),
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

    /// The log entry that a record stands for.
    pub fn entry_of(&mut self, record: Id) -> Result<Id> {
        self.lookup.read_around(self.lock.today())?;
        Ok(self.lookup.ledger.entry_of(record))
    }

    /// Takes the record's messages and tool calls out of it, and returns the ids of its messages'
    /// entries.
    pub fn take_record(&mut self, progress: &mut Progress, record: &mut Record) -> Result<Vec<Id>> {
        let (filter, mut entries) = (&self.lock.filter, Vec::new());
        if record
            .folder
            .as_ref()
            .is_some_and(|folder| project::is_excluded(folder.as_ref(), &self.lock.config))
        {
            return Ok(entries);
        }
        let branch = record.git_branch.take().map(|branch| filter.apply(branch));
        for event in record.take_events(&self.lock.config) {
            match event {
                Event::Injected { .. } | Event::Compacted { .. } => record.events.push(event),
                Event::Scheduled { prompt } => self.note_scheduled(progress, prompt),
                Event::Message { id, role, text, decision } => {
                    if role.begins_exchange(decision) {
                        self.settle_edits(progress)?;
                    }
                    progress.reading.has_hidden_text |= Filter::finds_private(&text);
                    let (at, text) = (record.at.unwrap_or(self.lock.now()), filter.apply(text));
                    let message = Message::new(id, self.session, role, at, &text, decision)
                        .within(record, filter);
                    let entry = self.take_message(progress, &message, branch.as_deref())?;
                    progress.work.note_record(&message, entry);
                    entries.extend(entry);
                }
                _ => {
                    let at = record.at.unwrap_or(self.lock.now());
                    let tool = ToolUse {
                        session: self.session,
                        checkout: self.place.map_or(Path::new(""), |place| &place.checkout),
                        turn: record.turn,
                        at,
                    };
                    progress.work.note_event(&mut self.lookup, &progress.reading, event, &tool)?;
                }
            }
        }
        if branch.is_some() && !entries.is_empty() {
            progress.work.activity.branch = branch;
        }
        Ok(entries)
    }

    pub fn note_scheduled(&self, progress: &mut Progress, prompt: String) {
        progress.reading.note_scheduled(Digest::of(&self.lock.filter.apply(prompt)));
    }

    /// Logs the files that the exchange has edited so far.
    pub fn settle_edits(&mut self, progress: &mut Progress) -> Result<()> {
        for edit in progress.work.edits.settle() {
            let day = self.lock.local(edit.at).date();
            if self.has_old_edits || !self.has_bookmarks || !progress.reading.is_past_copies {
                self.lookup.read_around(day)?;
            } else if !self.lookup.marks.contains_key(&day) {
                self.lookup.read_new_entries(day)?;
            }
            self.lookup.learn_if_hidden(edit.id, None)?;
            if !self.lookup.ledger.knows(edit.id) {
                self.lookup.ledger.add_logged(edit.id);
                log::render_edit(
                    &edit.in_log(self.session, &self.provenance.project),
                    self.unwritten.entry(day).or_default(),
                );
            }
        }
        Ok(())
    }

    fn take_message(
        &mut self,
        progress: &mut Progress,
        message: &Message,
        branch: Option<&str>,
    ) -> Result<Option<Id>> {
        let at = self.lock.local(message.at);
        let was_claimed = self.look_for(progress, message, at.date())?;
        let ledger = &mut self.lookup.ledger;
        progress.bookmarks.pass(message.id, message.at, ledger.knows_record(message.id));
        let fate = ledger.judge(&mut progress.reading, message);
        let entry = ledger.entry_of(message.id);
        trace!("record {} of the {}: {fate:?}", message.id, message.role.name());
        if entry != message.id && !was_claimed {
            progress.claims.push(Claim { record: message.id, entry });
        }
        if fate == Fate::OffRecord || message.text.trim().is_empty() {
            return Ok(None);
        }
        if message.decision.is_none() {
            progress.recent_messages.note_record(
                entry,
                message.role,
                Digest::of(message.text),
                message.turn,
            );
        }
        match fate {
            Fate::New => {
                // The checkout's branch of now says nothing of a record from long ago.
                let is_recent = self.lock.now().duration_since(message.at) < BRANCH_HOLDS_FOR;
                let present = || {
                    Some(self.lock.filter.apply(self.place.filter(|_| is_recent)?.git_branch()?))
                };
                let provenance = Provenance {
                    branch: branch.map(str::to_owned).or_else(present),
                    ..self.provenance.clone()
                };
                self.log(at.date(), &message.entry(at.time(), &provenance))?;
            }
            Fate::Logged(_) => {}
            Fate::Forgotten | Fate::OffRecord => return Ok(None),
        }

        Ok(Some(entry))
    }

    /// Reads whatever could already hold the message. Returns whether the session has a saved claim
    /// for it.
    fn look_for(&mut self, progress: &Progress, message: &Message, day: Date) -> Result<bool> {
        let (lookup, is_past_copies) = (&mut self.lookup, progress.reading.is_past_copies);
        if !(self.has_bookmarks
            && is_past_copies
            && progress.bookmarks.is_newest(message.id, message.at))
        {
            lookup.read_around(day)?;
            if !lookup.ledger.knows_record(message.id) {
                lookup.read_session_since(self.session, day)?;
            }
        } else if !lookup.marks.contains_key(&day) {
            lookup.read_new_entries(day)?;
        }
        let was_claimed = lookup.is_saved_claim(message.id);
        if !is_past_copies && let Some((transcript, deadline)) = self.transcript {
            lookup.find_in_parent(message, transcript, Some(deadline))?;
        }
        lookup.learn_if_hidden(message.id, message.turn)?;
        Ok(was_claimed)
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
        if payload.role == Role::User && progress.reading.has_scheduled(Digest::of(&payload.text)) {
            trace!("the model scheduled this prompt");
            return Ok(None);
        }
        self.read_own_entries()?;
        self.note_unsaved_entries(progress);
        let message = payload.with_id(self.new_id(progress, payload)?);
        let pending = message.pending();
        if let Some(earlier) = progress.recent_messages.recognise(&pending) {
            trace!("the payload repeats entry {earlier}");
            return Ok(Some(earlier));
        }
        trace!("the payload is new, as entry {}", message.id);
        let at = self.lock.local(payload.at);
        let mut entry = message.entry(at.time(), &payload.provenance);
        (entry.origin.digest, entry.origin.turn) = (Some(pending.digest), payload.turn);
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

    /// With no transcript to replay, a lost checkpoint is built again from a day's log.
    pub fn recover_activity(&self, progress: &mut Progress, day: Date) -> Result<()> {
        Logs::open(self.lock)?.each_entry(day, Mark::default(), |entry| {
            if let Some(id) = entry.id()
                && entry.session() == Some(self.session)
            {
                let text = self.lock.filter.apply(entry.text.into_owned());
                activity::note_message(
                    &mut progress.work.activity,
                    id,
                    entry.role,
                    entry.origin.decision,
                    &text,
                );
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
        match pins::add_all(
            self.lock,
            &self.pin_requests,
            self.place.map(|place| &place.project.scope),
        ) {
            Ok(pinned) => {
                self.pin_requests.clear();
                self.pinned.new.extend(pinned.new);
                self.pinned.refusals.extend(pinned.refusals);
            }
            Err(error) => self.pin_failure = Some(error),
        }
        for (day, entries) in std::mem::take(&mut self.unwritten) {
            log::append_entries(self.lock, day, &entries)?;
            drop(entries);
            self.written_days.insert(day);
            self.lookup.read_new_entries(day)?;
        }
        Ok(())
    }

    /// Once this succeeds, the progress may be saved. `is_caught_up` says that the transcript was
    /// read to its end.
    pub fn finish(&mut self, progress: &mut Progress, is_caught_up: bool) -> Result<()> {
        self.write()?;
        let (ledger, bookmarks) = (&self.lookup.ledger, &mut progress.bookmarks);
        // An import may have logged the unread records, and the marks have now moved past those.
        if !is_caught_up {
            bookmarks.newest = None;
        }
        let keepable = |entry: &Pending| {
            if ledger.hides(entry.id) { entry.clone().without_text() } else { entry.clone() }
        };
        bookmarks.keep_pending(ledger.unclaimed(self.session).map(keepable).collect());
        let newest_day = bookmarks.newest.as_ref().map(|(at, _)| self.lock.local(*at).date());
        bookmarks.calendar = calendar(self.lock);
        bookmarks.logs = self.lookup.marks.clone();
        bookmarks.logs.retain(|&day, _| day == self.lock.today() || Some(day) == newest_day);
        progress.waiting_pins = std::mem::take(&mut self.pin_requests);
        self.lookup.tend_forgotten(self.lock).or_trace();
        Ok(())
    }
}

/// An import rewrites logs by renaming, which changes their folder.
fn calendar(lock: &Lock) -> Id {
    let (_, changed) = file_version(&lock.conversations()).unwrap_or_default();
    Id::of(changed.to_le_bytes()).and(lock.env.now.offset().seconds().to_le_bytes())
}
