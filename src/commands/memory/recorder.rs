//! Puts a session's new messages in the log, each exactly once, from its transcript and from a hook's payload.
//! The caller holds the lock.

use std::collections::BTreeMap;

use anyhow::Result;
use jiff::Timestamp;
use jiff::civil::{Date, DateTime};
use serde::{Deserialize, Serialize};

use super::books::Books;
use super::pinning::{Wanted, pin_all};
use super::session::Progress;
use crate::capture::{self, Fate, Message};
use crate::commands::app::App;
use crate::model::{Digest, Ends, Entry, Event, Id, Mark, Origin, Pending, Pin, Record, Role, Turn};
use crate::store::{log, project};

/// A long catch-up writes as it goes, to bound its memory.
const MOST_UNWRITTEN_BYTES: usize = 1 << 20;

/// A payload's message, filtered.
#[derive(Serialize, Deserialize)]
pub struct Heard {
    pub session: String,
    pub project: String,
    pub role: Role,
    pub at: Timestamp,
    pub turn: Option<Turn>,
    pub text: String,
}

impl Heard {
    pub fn pending(&self, id: Id) -> Pending {
        let Self { session, role, at, turn, text, .. } = self;
        Pending {
            id,
            session: session.clone(),
            role: *role,
            at: *at,
            turn: *turn,
            digest: Digest::of(text),
            ends: Ends::of(text),
        }
    }
}

pub fn new_entry<'a>(message: &Message<'a>, at: DateTime, project: &'a str) -> Entry<'a> {
    let origin = Origin {
        id: Some(message.id.to_string().into()),
        session: Some(message.session.into()),
        project: Some(project.into()),
        ..Origin::default()
    };
    Entry { time: at.time(), role: message.role, text: message.text.into(), origin }
}

pub struct Recorder<'a> {
    app: &'a App,
    session: &'a str,
    project: &'a str,
    books: Books<'a>,
    /// The shortcut held when this call began.
    has_shortcut: bool,
    unwritten: BTreeMap<Date, String>,
    wanted_pins: Vec<Wanted>,
    pub new_pins: Vec<Pin>,
    /// A failure that left the log itself sound.
    pub side_failure: Option<anyhow::Error>,
}

impl<'a> Recorder<'a> {
    pub fn open(app: &'a App, session: &'a str, project: &'a str, progress: &mut Progress) -> Result<Self> {
        let mut books = Books::new(app, &progress.shortcut);
        if books.update_forgotten(session)? || books.logs.is_empty() {
            (progress.shortcut.newest, books.logs) = Default::default();
        } else {
            for day in progress.shortcut.logs.keys().copied().filter(|&day| day != app.today()).chain([app.today()]) {
                books.update(day)?;
            }
        }
        let has_shortcut = progress.shortcut.newest.is_some();
        let (unwritten, new_pins) = Default::default();
        let wanted_pins = std::mem::take(&mut progress.waiting_pins);
        Ok(Self { app, session, project, books, has_shortcut, unwritten, wanted_pins, new_pins, side_failure: None })
    }

    pub fn is_forgotten(&self) -> bool {
        self.books.ledger.hides_session(self.session)
    }

    /// The log entry that a record stands for, if it is today's.
    pub fn entry_of(&mut self, record: Id) -> Result<Id> {
        self.books.cover(self.app.today())?;
        Ok(self.books.ledger.entry_of(record))
    }

    /// Takes the record's messages and tool calls out of it, and returns the ids of its messages' entries.
    pub fn take(&mut self, progress: &mut Progress, record: &mut Record) -> Result<Vec<Id>> {
        let App { config, filter, .. } = self.app;
        let mut entries = Vec::new();
        if record.folder.as_ref().is_some_and(|folder| project::is_excluded(folder.as_ref(), config)) {
            return Ok(entries);
        }
        for event in std::mem::take(&mut record.events) {
            match event {
                Event::Injected { .. } | Event::Compacted { .. } => record.events.push(event),
                Event::Said { id, role, text } => {
                    let (at, text) = (record.at.unwrap_or(self.app.env.now.timestamp()), filter.apply(text));
                    let message = Message { id, session: self.session, role, at, turn: record.turn, text: &text };
                    entries.extend(self.take_message(progress, &message)?);
                }
                _ if self.books.ledger.mutes(&progress.reading, record.turn) || self.is_forgotten() => {}
                _ => capture::note_event(&mut progress.activity, self.session, event, filter, |id| {
                    self.books.ledger.hides(id)
                }),
            }
        }
        if let Some(branch) = record.git_branch.take().filter(|_| !entries.is_empty()) {
            progress.activity.branch = Some(filter.apply(branch));
        }
        Ok(entries)
    }

    fn take_message(&mut self, progress: &mut Progress, message: &Message) -> Result<Option<Id>> {
        let at = self.app.local(message.at);
        if !(self.has_shortcut && progress.shortcut.covers(message) && progress.reading.is_past_copies()) {
            self.books.cover(at.date())?;
        } else if !self.books.logs.contains_key(&at.date()) {
            self.books.update(at.date())?;
        }

        let was_known = self.books.ledger.knows(self.books.ledger.entry_of(message.id));
        let fate = self.books.ledger.judge(&mut progress.reading, message);
        progress.shortcut.pass(message, was_known);
        if fate == Fate::OffRecord || message.text.trim().is_empty() {
            return Ok(None);
        }
        let id = if let Fate::Logged(entry) = fate { entry } else { self.books.ledger.entry_of(message.id) };
        progress.repeats.note_record(id, message.role, Digest::of(message.text), message.turn);
        match fate {
            Fate::New => self.log(at.date(), &new_entry(message, at, self.project))?,
            Fate::Logged(_) => {}
            Fate::Forgotten | Fate::OffRecord => return Ok(None),
        }
        capture::note_message(&mut progress.activity, id, message.role, message.text);
        Ok(Some(id))
    }

    /// Logs a payload's message unless it is a repeat, and returns its entry's id either way.
    pub fn hear(&mut self, progress: &mut Progress, heard: &Heard) -> Result<Option<Id>> {
        if heard.text.trim().is_empty() || self.is_forgotten() {
            return Ok(None);
        }
        self.read_own_entries()?;
        self.recall_unsaved(progress);
        let mut pending = heard.pending(Id::default());
        if let Some(earlier) = progress.repeats.recognise(&pending) {
            return Ok(Some(earlier));
        }
        let at = self.app.local(heard.at);
        pending.id = loop {
            progress.serial += 1;
            let id =
                Id::of(self.session).and(heard.at.as_nanosecond().to_le_bytes()).and(progress.serial.to_le_bytes());
            if !self.books.ledger.is_taken(id) {
                break id;
            }
        };
        let message = Message {
            id: pending.id,
            session: self.session,
            role: heard.role,
            at: heard.at,
            turn: heard.turn,
            text: &heard.text,
        };
        let mut entry = new_entry(&message, at, self.project);
        (entry.origin.digest, entry.origin.turn) = (Some(pending.digest), heard.turn);
        progress.repeats.note_payload(&pending);
        progress.last_heard = Some(heard.at);
        capture::note_message(&mut progress.activity, message.id, heard.role, &heard.text);
        self.books.ledger.add_pending(pending);
        self.log(at.date(), &entry).map(|()| Some(message.id))
    }

    /// A call that was killed, or whose state was deleted, logged messages that the session does not remember.
    fn recall_unsaved(&self, progress: &mut Progress) {
        let since = progress.last_heard.map(|at| at.as_second());
        let is_saved = |pending: &Pending| progress.shortcut.pending.iter().any(|saved| saved.id == pending.id);
        let unsaved = self
            .books
            .ledger
            .unclaimed(self.session)
            .filter(|pending| Some(pending.at.as_second()) >= since && !is_saved(pending));
        let mut unsaved: Vec<_> = unsaved.filter(|pending| !self.books.ledger.is_off_record(pending.id)).collect();
        unsaved.sort_by_key(|pending| pending.at.as_second());
        unsaved.into_iter().for_each(|pending| progress.repeats.note_payload(pending));
    }

    /// With no transcript to replay, a lost checkpoint is built again from a day's log.
    pub fn recover_activity(&self, progress: &mut Progress, day: Date) -> Result<()> {
        let mut note = |entry: Entry| {
            if let Some(id) = entry.id().filter(|_| entry.session() == Some(self.session)) {
                let text = self.app.filter.apply(entry.text.into_owned());
                capture::note_message(&mut progress.activity, id, entry.role, &text);
            }
        };
        log::read(&self.app.home.log(day), Mark::default(), |section| section.each_entry(|parsed| note(parsed.entry)))
            .map(drop)
    }

    /// Whether the log has messages of this session that no transcript accounts for.
    pub fn has_unclaimed(&mut self) -> Result<bool> {
        self.read_own_entries()?;
        Ok(self.books.ledger.unclaimed(self.session).next().is_some())
    }

    fn read_own_entries(&mut self) -> Result<()> {
        if self.books.logs.is_empty() { self.books.cover_session(self.session) } else { Ok(()) }
    }

    fn log(&mut self, day: Date, entry: &Entry) -> Result<()> {
        self.books.ledger.add_logged(entry.id().unwrap_or_default());
        self.wanted_pins.extend(Wanted::in_entry(day, entry));
        let unwritten = self.unwritten.entry(day).or_default();
        log::render(entry, unwritten);
        if unwritten.len() > MOST_UNWRITTEN_BYTES || self.unwritten.len() > 1 { self.write() } else { Ok(()) }
    }

    /// Pins go first. They are taken only when their entry is first logged, so a kill after that would lose them.
    pub fn write(&mut self) -> Result<()> {
        match pin_all(self.app, &self.wanted_pins) {
            Ok(pins) => {
                self.wanted_pins.clear();
                self.new_pins.extend(pins);
            }
            Err(error) => self.side_failure = Some(error),
        }
        for (day, entries) in std::mem::take(&mut self.unwritten) {
            log::append(&self.app.home, day, &entries)?;
            drop(entries);
            self.books.update(day)?;
        }
        Ok(())
    }

    /// `caught_up` says that the transcript was read to its end. Once this succeeds, the progress may be saved.
    pub fn finish(&mut self, progress: &mut Progress, caught_up: bool) -> Result<()> {
        self.write()?;
        // Without its claims, saved progress would let a later record take an entry that is spoken for.
        self.books.save_claims()?;
        progress.shortcut.renew(self.app, &self.books, self.session, caught_up && !self.is_forgotten());
        progress.waiting_pins = std::mem::take(&mut self.wanted_pins);
        Ok(())
    }
}
