//! Holds rendered entries on disk until their day is merged, so that memory does not grow with the
//! history.

use std::collections::HashSet;
use std::fs::File;
use std::io::{BufWriter, Write};

use anyhow::{Context, Result};
use jiff::Timestamp;
use jiff::civil::{Date, DateTime};

use crate::home::{Home, state};
use crate::id::Id;
use crate::ingest::message::Message;
use crate::log::{self, Action, Digest, Entry, Pending, Role, TextEnds, Turn};
use crate::platform;

const FAILED: &str = "cannot write the import's scratch file in the data home";

pub struct Queued {
    pub local: DateTime,
    pub id: Id,
    /// `None` for an action.
    said: Option<QueuedMessage>,
    /// Its place in [`Queue::sessions`].
    session: u32,
    offset: u64,
    length: u32,
}

#[derive(Clone, Copy)]
struct QueuedMessage {
    at: Timestamp,
    role: Role,
    turn: Option<Turn>,
}

impl Queued {
    pub fn is_message(&self) -> bool {
        self.said.is_some()
    }
}

#[derive(Default)]
pub struct Queue {
    /// `None` in a dry run.
    file: Option<BufWriter<File>>,
    written: u64,
    entries: Vec<Queued>,
    ids: HashSet<Id>,
    sessions: Vec<String>,
}

impl Queue {
    pub fn new(home: &Home) -> Result<Self> {
        let file = if home.is_dry_run() { None } else { Some(state::scratch_file(home)?) };
        let file = file.map(|file| BufWriter::with_capacity(1 << 16, file));
        Ok(Self { file, ..Self::default() })
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn has(&self, id: Id) -> bool {
        self.ids.contains(&id)
    }

    pub fn withdraw(&mut self, id: Id) {
        self.ids.remove(&id);
    }

    pub fn push(&mut self, message: &Message, day: Date, entry: &Entry) -> Result<()> {
        let mut rendered = String::new();
        log::render(entry, &mut rendered);
        let said = QueuedMessage { at: message.at, role: message.role, turn: message.turn };
        self.hold(day.to_datetime(entry.time), message.id, message.session, Some(said), &rendered)
    }

    pub fn push_action(&mut self, local: DateTime, action: &Action) -> Result<()> {
        let mut rendered = String::new();
        action.render(&mut rendered);
        self.hold(local, action.id, &action.session, None, &rendered)
    }

    fn hold(
        &mut self,
        local: DateTime,
        id: Id,
        session: &str,
        said: Option<QueuedMessage>,
        rendered: &str,
    ) -> Result<()> {
        if self.sessions.last().is_none_or(|last| last != session) {
            self.sessions.push(session.to_owned());
        }
        self.ids.insert(id);
        self.entries.push(Queued {
            local,
            id,
            said,
            session: self.sessions.len() as u32 - 1,
            offset: self.written,
            length: rendered.len() as u32,
        });
        self.written += rendered.len() as u64;
        self.file
            .iter_mut()
            .try_for_each(|file| file.write_all(rendered.as_bytes()))
            .context(FAILED)
    }

    /// Every entry, in time order. Those of the same instant keep the transcript's order.
    pub fn take_sorted(&mut self) -> Result<Vec<Queued>> {
        self.entries.retain(|entry| self.ids.remove(&entry.id));
        self.entries.sort_unstable_by_key(|entry| (entry.local, entry.offset));
        self.file.iter_mut().try_for_each(Write::flush).context(FAILED)?;
        Ok(std::mem::take(&mut self.entries))
    }

    pub fn session_of(&self, queued: &Queued) -> &str {
        &self.sessions[queued.session as usize]
    }

    /// `None` for an action, and in a dry run.
    pub fn pending(&self, queued: &Queued) -> Result<Option<Pending>> {
        let Some(QueuedMessage { at, role, turn }) = queued.said else { return Ok(None) };
        let rendered = self.text_of(queued)?;
        let placed = log::sections_in(&rendered).find_map(|section| section.own());
        Ok(placed.map(|placed| Pending {
            id: queued.id,
            session: self.session_of(queued).to_owned(),
            role,
            at,
            turn,
            digest: Digest::of(&placed.entry.text),
            ends: TextEnds::default(),
        }))
    }

    pub fn text_of(&self, entry: &Queued) -> Result<String> {
        let mut bytes = vec![0; entry.length as usize];
        if let Some(file) = &self.file {
            platform::read_at(file.get_ref(), &mut bytes, entry.offset)?;
        }
        Ok(String::from_utf8(bytes)?)
    }
}
