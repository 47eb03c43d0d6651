//! Reads transcripts without the lock, and takes it only to merge one day at a time, so hooks never wait long.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::Result;
use jiff::civil::Date;

use super::Tally;
use super::queue::Queue;
use crate::capture::{Fate, Message, Reading};
use crate::commands::app::App;
use crate::commands::memory::{self, Books, Progress, Wanted};
use crate::commands::terminal;
use crate::host::{Cursor, Line, Transcript};
use crate::model::{Event, Id, Record};
use crate::store::project::{self, Place};
use crate::store::{Lock, log};

const LONGEST_WITHOUT_PAUSE: Duration = Duration::from_millis(100);
const MOST_QUEUED: usize = 200_000;
/// A file with this many lines of something else before its first record is no transcript.
const MOST_STRAY_LINES: usize = 100;

pub struct Importer<'a> {
    app: &'a App,
    since: Date,
    with_pins: bool,
    books: Books<'a>,
    places: HashMap<PathBuf, Place>,
    queue: Queue,
    /// The session of each queued message. One that turns out to be off the record is taken out again.
    queued: HashMap<Id, u32>,
    sessions: Vec<String>,
    pins: HashMap<Id, Vec<Wanted>>,
    tally: Tally,
}

/// What carries over from one record of a transcript to the next.
#[derive(Default)]
struct Thread {
    reading: Reading,
    session: String,
    start: Option<PathBuf>,
    at: Option<jiff::Timestamp>,
}

impl<'a> Importer<'a> {
    pub fn new(app: &'a App, since: Date, with_pins: bool, tally: Tally) -> Result<Self> {
        let (places, queued, sessions, pins) = Default::default();
        let books = Books::new(app, &Progress::default().shortcut);
        Ok(Self { app, since, with_pins, books, places, queue: Queue::new(&app.home)?, queued, sessions, pins, tally })
    }

    /// Reads the `length` bytes that the file had when it was listed. A transcript that cannot be read is counted, and
    /// only a failure in the data home is an error.
    pub fn read(&mut self, path: &Path, length: u64, report: impl Fn(u64)) -> Result<()> {
        self.catch_up_with_hooks()?;
        let mut thread = Thread {
            session: path.file_stem().unwrap_or_default().to_string_lossy().into_owned(),
            ..Thread::default()
        };
        let (mut is_transcript, mut stray, mut too_long) = (false, 0, 0);
        let mut opened = Transcript::open(path, Cursor::default());
        while let Ok(transcript) = &mut opened
            && transcript.offset() < length
        {
            match transcript.next_line() {
                Ok(Some(Line::Record(record))) => {
                    is_transcript = true;
                    if !record.events.is_empty() {
                        report(transcript.offset());
                        self.take(&mut thread, record)?;
                    }
                }
                Ok(Some(Line::NotJson)) if is_transcript || stray < MOST_STRAY_LINES => stray += 1,
                Ok(Some(Line::TooLong)) => too_long += 1,
                Ok(Some(Line::Other)) => {}
                Ok(Some(Line::NotJson) | None) => break,
                Err(error) => opened = Err(error),
            }
        }
        (0..too_long).for_each(|_| self.tally.skip("line", "over the size limit"));
        if let Err(error) = opened {
            terminal::note(&format!("cannot read {}: {error}", path.display()));
            self.tally.skip("file", "unreadable");
        } else if is_transcript {
            self.tally.transcripts += 1;
            (0..stray).for_each(|_| self.tally.skip("line", "not valid JSON"));
        } else {
            self.tally.skip("file", "not a transcript");
        }
        Ok(())
    }

    /// Whatever a running session has logged from its payloads must be known before their records are judged.
    fn catch_up_with_hooks(&mut self) -> Result<()> {
        let _lock = self.app.lock()?;
        memory::log_spooled(self.app, || true)?;
        self.books.update_forgotten("")?;
        self.books.update(self.app.today())
    }

    fn take(&mut self, thread: &mut Thread, record: Record) -> Result<()> {
        let App { config, filter, .. } = self.app;
        thread.at = record.at.or(thread.at);
        thread.session = record.session.unwrap_or_else(|| std::mem::take(&mut thread.session));
        // A record's folder follows `cd`, where the hooks go by the folder that the session started in.
        let folder = record.folder.map(PathBuf::from);
        if folder.as_ref().is_some_and(|folder| thread.start.as_ref().is_none_or(|start| !folder.starts_with(start))) {
            thread.start.clone_from(&folder);
        }
        for event in record.events {
            let Event::Said { id, role, text } = event else { continue };
            let (Some(at), Some(start)) = (thread.at, &thread.start) else {
                self.tally.skip("message", "without a time or a folder");
                continue;
            };
            if !self.places.contains_key(start) {
                self.places.insert(start.clone(), self.app.place_of(start));
            }
            let (place, local, text) = (&self.places[start], self.app.local(at), filter.apply(text));
            let message = Message { id, session: &thread.session, role, at, turn: record.turn, text: &text };
            self.books.cover(local.date())?;
            let why_not = match self.books.ledger.judge(&mut thread.reading, &message) {
                Fate::Forgotten => "forgotten",
                Fate::OffRecord => "off the record",
                _ if place.is_excluded(config)
                    || folder.as_ref().is_some_and(|folder| project::is_excluded(folder, config)) =>
                {
                    "in an excluded folder"
                }
                _ if local.date() < self.since => "before --since",
                _ if text.trim().is_empty() => "private or empty",
                fate if fate != Fate::New || self.queued.contains_key(&id) => {
                    self.tally.known += 1;
                    continue;
                }
                _ => {
                    let (entry, mut rendered) =
                        (memory::new_entry(&message, local, &place.project.name), String::new());
                    log::render(&entry, &mut rendered);
                    self.queue.push(local, id, &rendered)?;
                    if self.sessions.last() != Some(&thread.session) {
                        self.sessions.push(thread.session.clone());
                    }
                    self.queued.insert(id, self.sessions.len() as u32 - 1);
                    let pins = self.with_pins.then(|| Wanted::in_entry(local.date(), &entry));
                    self.pins.extend(pins.filter(|pins| !pins.is_empty()).map(|pins| (id, pins)));
                    continue;
                }
            };
            self.queued.remove(&id);
            self.tally.skip("message", why_not);
        }
        if self.queue.len() >= MOST_QUEUED { self.merge() } else { Ok(()) }
    }

    pub fn finish(mut self) -> Result<Tally> {
        self.merge().map(|()| self.tally)
    }

    fn merge(&mut self) -> Result<()> {
        let mut queue = std::mem::replace(&mut self.queue, Queue::new(&self.app.home)?);
        let mut last_pause = Instant::now();
        for day_entries in queue.take_sorted()?.chunk_by(|a, b| a.at.date() == b.at.date()) {
            let day = day_entries[0].at.date();
            if last_pause.elapsed() > LONGEST_WITHOUT_PAUSE {
                Lock::let_others_in();
                last_pause = Instant::now();
            }
            let _lock = self.app.lock()?;
            // A hook or `forget` may have been at work since the transcript was read.
            self.books.update_forgotten("")?;
            self.books.update(day)?;
            let ledger = &mut self.books.ledger;
            let mut new = Vec::new();
            for entry in day_entries {
                let Some(session) = self.queued.remove(&entry.id) else { continue };
                if ledger.knows(ledger.entry_of(entry.id)) || ledger.hides_session(&self.sessions[session as usize]) {
                    self.tally.known += 1;
                } else {
                    ledger.add_logged(entry.id);
                    new.push(entry);
                }
            }
            self.tally.added += new.len();
            let wanted: Vec<_> = new.iter().filter_map(|entry| self.pins.remove(&entry.id)).flatten().collect();
            self.tally.pins += memory::pin_all(self.app, &wanted)?.len();
            if !new.is_empty() && !self.app.home.disk.is_dry_run() {
                log::merge(&self.app.home, day, new.iter().map(|entry| (entry.at.time(), queue.text_of(entry))))?;
            }
        }
        Ok(())
    }
}
