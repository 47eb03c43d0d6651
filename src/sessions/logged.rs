//! Sessions as the logs show them. That is all there is of one that was imported before imports
//! wrote checkpoints.

use std::collections::HashMap;

use anyhow::Result;
use jiff::Timestamp;
use jiff::civil::Date;
use serde::{Deserialize, Serialize};

use crate::checkpoints::{Bullet, EXCHANGES_OF_SUBSTANCE};
use crate::home::{Home, Mark, Scope};
use crate::id::Id;
use crate::log::{self, ActionKind, Entry, LogItem, Logs, PlacedEntry, Role};
use crate::pins::{PIN_MARKER, marker};
use crate::text::{self, is_mere_assent};

/// Once there are enough sessions, this many more logs are read for the starts of those that span
/// several days.
const MOST_LOGS_FOR_STARTS: usize = 10;
const QUOTED_CHARS: usize = 200;

/// Where an entry is, so that a cache can point to its text without holding it.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Pointer {
    day: Date,
    offset: u64,
    bytes: u32,
    id: Id,
}

impl Pointer {
    /// `None` if the entry is no longer there.
    pub fn read(self, home: &Home, logs: &Logs) -> Result<Option<Bullet>> {
        let mut item = None;
        log::read_sections(&home.log(self.day), &[(self.offset, self.bytes)], |section| {
            for PlacedEntry { entry, .. } in section.entries() {
                if entry.id() == Some(self.id) && !logs.hides(self.day, &entry) {
                    item = Some(Bullet {
                        id: self.id,
                        text: text::excerpt(as_quoted(&entry), QUOTED_CHARS),
                    });
                }
            }
        })?;
        Ok(item)
    }
}

pub struct Quote {
    pub pointer: Pointer,
    pub item: Bullet,
}

#[derive(Default)]
pub struct LoggedSession {
    pub id: String,
    pub project: Option<String>,
    pub host: Option<String>,
    pub branch: Option<String>,
    /// Every branch that it was on.
    pub branches: Vec<String>,
    /// The colleague from whose export it came.
    pub author: Option<String>,
    pub started: Timestamp,
    pub updated: Timestamp,
    pub exchanges: u32,
    /// The newest log that has it.
    pub log: Date,
    has_edit_or_pin: bool,
    pub first_request: Option<Quote>,
    pub last_reply: Option<Quote>,
}

impl LoggedSession {
    /// Whether it is work of the person's own that a new session is told of.
    pub fn has_substance(&self) -> bool {
        self.author.is_none() && (self.exchanges >= EXCHANGES_OF_SUBSTANCE || self.has_edit_or_pin)
    }

    /// Days come newest first, and a day's entries oldest first.
    fn add(&mut self, entry: &Entry, at: Timestamp, pointer: Pointer) {
        let quoted = as_quoted(entry);
        let quote = || Quote {
            pointer,
            item: Bullet { id: pointer.id, text: text::head(quoted, 2 * QUOTED_CHARS).to_owned() },
        };
        let is_first = self.id.is_empty();
        if is_first || at >= self.updated {
            let owned = |name: Option<&str>| name.map(str::to_owned);
            self.updated = at;
            self.project = owned(entry.project());
            self.host = owned(entry.origin.host.as_deref()).or(self.host.take());
            self.branch = owned(entry.origin.branch.as_deref()).or(self.branch.take());
        }
        if let Some(branch) = &entry.origin.branch
            && self.branches.iter().all(|known| known != branch)
        {
            self.branches.push(branch.to_string());
        }
        if is_first {
            self.author = entry.origin.author.as_deref().map(str::to_owned);
            self.log = pointer.day;
            self.id = entry.session().unwrap_or_default().to_owned();
            self.started = at;
        }
        self.started = self.started.min(at);
        self.has_edit_or_pin |= text::find_ignoring_case(&entry.text, PIN_MARKER).is_some()
            && !marker::find(&entry.text, entry.role).is_empty();
        match (entry.role, entry.origin.decision) {
            (_, Some(_)) => {}
            (Role::User, None) => {
                self.exchanges += 1;
                if self.first_request.as_ref().is_none_or(|first| first.pointer.day > pointer.day)
                    && !is_mere_assent(&entry.text)
                {
                    self.first_request = Some(quote());
                }
            }
            (Role::Assistant, None) => {
                let is_latest =
                    |last: &Quote| last.pointer.day == pointer.day && at == self.updated;
                if !quoted.is_empty() && self.last_reply.as_ref().is_none_or(is_latest) {
                    self.last_reply = Some(quote());
                }
            }
        }
    }
}

/// Reads the days, which come newest first, until there are enough sessions. Returns those, newest
/// first.
pub fn scan(
    home: &Home,
    scope: &Scope,
    days: impl Iterator<Item = Date>,
    is_enough: impl Fn(&[LoggedSession]) -> bool,
) -> Result<Vec<LoggedSession>> {
    let logs = Logs::open(home)?;
    let mut sessions = Vec::<LoggedSession>::new();
    let mut places = HashMap::<String, usize>::new();
    let mut logs_since_enough = 0;
    let mut last_heard_in = 0;
    for (number, day) in days.enumerate() {
        let takes_new = logs_since_enough == 0 && !is_enough(&sessions);
        logs_since_enough += usize::from(!takes_new);
        if logs_since_enough > MOST_LOGS_FOR_STARTS || !takes_new && number > last_heard_in + 2 {
            break;
        }

        log::read(&home.log(day), Mark::default(), |section| {
            for item in section.items() {
                let entry = match item {
                    LogItem::Entry(placed) => placed.entry,
                    LogItem::Action(action, _) => {
                        if let (Some(&place), ActionKind::Edited(_)) =
                            (places.get(&*action.session), action.kind)
                        {
                            sessions[place].has_edit_or_pin = true;
                        }
                        continue;
                    }
                };
                let (Some(session), Some(id)) = (entry.session(), entry.id()) else { continue };
                if !scope.admits(entry.project())
                    || !takes_new && !places.contains_key(session)
                    || logs.hides(day, &entry)
                {
                    continue;
                }
                if !places.contains_key(session) {
                    places.insert(session.to_owned(), sessions.len());
                    sessions.push(LoggedSession::default());
                }
                let at =
                    entry.instant().unwrap_or_else(|| home.instant_of(day.to_datetime(entry.time)));
                let pointer =
                    Pointer { day, offset: section.offset, bytes: section.stored.len() as u32, id };
                sessions[places[session]].add(&entry, at, pointer);
                last_heard_in = number;
            }
        })?;
    }
    // Of sessions that ended in the same second, the one that the log has last is the newer.
    sessions.reverse();
    sessions.sort_by_key(|session| std::cmp::Reverse(session.updated));
    Ok(sessions)
}

fn as_quoted<'a>(entry: &'a Entry) -> &'a str {
    if entry.role == Role::Assistant {
        text::without_courtesies(&entry.text)
    } else {
        entry.text.trim()
    }
}
