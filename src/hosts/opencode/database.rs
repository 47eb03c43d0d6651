//! Reads the history out of OpenCode's SQLite database. Other tables there hold credentials, so
//! only `session`, `message` and `part` are ever named, and the file is opened read-only.

use std::collections::VecDeque;
use std::io;
use std::path::{Path, PathBuf};

use anyhow::Result;
use rusqlite::{Connection, OpenFlags, Row};

use super::messages;
use crate::home::{Environment, slashed};
use crate::hosts::History;
use crate::hosts::discovery::{FileKind, PossibleTranscript};
use crate::hosts::json::Object;
use crate::hosts::resume::{children, file_name};
use crate::ingest::{Cursor, Event, Line, Position, Record, Transcript, TranscriptFormat};
use crate::platform;
use crate::text::{self, is_among};
use crate::trace::OrTrace;

const KNOWN_PARTS: &str =
    "text tool file patch reasoning step-start step-finish compaction snapshot agent subtask retry";

pub struct Database;

impl TranscriptFormat for Database {
    /// No hook follows it, so it is always read from its top.
    fn open(&self, path: &Path, _from: Position) -> io::Result<Box<dyn Transcript>> {
        let length = path.metadata()?.len();
        let start = || {
            let connection = connect(path)?;
            let mut query = connection.prepare("SELECT * FROM session ORDER BY rowid")?;
            let sessions: VecDeque<_> =
                query.query_map([], StoredSession::of)?.collect::<Result<_, _>>()?;
            drop(query);
            rusqlite::Result::Ok(StoredSessions {
                connection,
                length,
                all: sessions.len(),
                sessions,
                current: StoredSession::default(),
                messages: VecDeque::new(),
                waiting: Vec::new(),
            })
        };
        Ok(Box::new(start().map_err(not_readable)?))
    }
}

fn not_readable(error: rusqlite::Error) -> io::Error {
    io::Error::other(format!("it is not a database of OpenCode's that can be read ({error})"))
}

impl History for Database {
    fn places(&self, env: &Environment) -> Vec<PathBuf> {
        let data =
            env.path_variable("XDG_DATA_HOME").unwrap_or_else(|| env.resolve("~/.local/share"));
        let folder = data.join("opencode");
        if let Some(named) = env.variable("OPENCODE_DB") {
            return vec![folder.join(named)];
        }
        // A build from another channel, such as a Linux distribution's, has a database of its own.
        let of_channels = children(&folder).filter(|path| {
            file_name(path).starts_with("opencode-") && file_name(path).ends_with(".db")
        });
        [folder.join("opencode.db")].into_iter().chain(of_channels).collect()
    }

    fn moved_by(&self) -> &'static str {
        "OPENCODE_DB"
    }

    fn recognise(&self, file: &PossibleTranscript) -> Option<FileKind> {
        let name = file_name(file.path);
        let is_database = file.head.starts_with("SQLite format 3\0");
        if is_database && (file.is_named || name.starts_with("opencode")) {
            Some(FileKind::Transcript(&Database))
        } else {
            (name.starts_with("opencode") && (name.ends_with("-wal") || name.ends_with("-shm")))
                .then_some(FileKind::Accessory)
        }
    }
}

/// Even a reader creates the files of SQLite's write-ahead log. Where there are none, nobody is
/// writing, and `immutable` leaves the folder as it is.
fn connect(path: &Path) -> rusqlite::Result<Connection> {
    // The log lies beside the file itself, and not beside a link to it.
    let path = slashed(&platform::resolved(path));
    let options =
        if Path::new(&format!("{path}-wal")).exists() { "mode=ro" } else { "immutable=1" };
    let uri = format!("file:{}?{options}", text::percent_encode(&path, |c| "%?#".contains(c)));
    Connection::open_with_flags(uri, OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI)
}

pub fn folder_of(env: &Environment, session: &str) -> Option<PathBuf> {
    let ask = |path: &PathBuf| {
        connect(path)?.query_row("SELECT directory FROM session WHERE id = ?", [session], |row| {
            row.get::<_, String>(0)
        })
    };
    Database.places(env).iter().find_map(|path| ask(path).or_trace()).map(PathBuf::from)
}

#[derive(Default)]
struct StoredSession {
    id: String,
    folder: Option<String>,
    title: Option<String>,
    is_of_subagent: bool,
    is_from_run: bool,
}

impl StoredSession {
    /// Versions differ in their columns, and one that is absent says nothing.
    fn of(row: &Row) -> rusqlite::Result<Self> {
        let column = |name| row.get::<_, Option<String>>(name).ok().flatten();
        Ok(Self {
            id: row.get("id")?,
            folder: column("directory"),
            title: column("title").filter(|title| !title.starts_with("New session - ")),
            is_of_subagent: column("parent_id").is_some(),
            // With nobody there to answer, `opencode run` denies the tools that ask.
            is_from_run: column("permission").is_some_and(|rules| rules.contains("\"plan_enter\"")),
        })
    }
}

/// All sessions, oldest first, with one message in memory at a time.
struct StoredSessions {
    connection: Connection,
    length: u64,
    all: usize,
    sessions: VecDeque<StoredSession>,
    current: StoredSession,
    /// The ids of the current session's messages that are still to come.
    messages: VecDeque<String>,
    waiting: Vec<Line>,
}

impl StoredSessions {
    fn texts(&self, query: &str, key: &str) -> rusqlite::Result<Vec<String>> {
        let text = |row: &Row| {
            Ok(text::from_bytes(row.get_ref(0)?.as_bytes().unwrap_or_default()).into_owned())
        };
        self.connection.prepare(query)?.query_map([key], text)?.collect()
    }

    fn read_line(&mut self) -> rusqlite::Result<Option<Line>> {
        if let Some(line) = self.waiting.pop() {
            return Ok(Some(line));
        } else if let Some(id) = self.messages.pop_front() {
            return self.read_message(&id).map(Some);
        } else if let Some(title) = self.current.title.take()
            && !self.current.is_of_subagent
        {
            return Ok(Some(Line::Aside(Event::Titled { title, by_person: false })));
        }
        let Some(session) = self.sessions.pop_front() else { return Ok(None) };
        if !session.is_of_subagent {
            self.messages = self
                .texts(
                    "SELECT id FROM message WHERE session_id = ? ORDER BY time_created, id",
                    &session.id,
                )?
                .into();
        }
        self.current = session;
        Ok(Some(Line::NextSession))
    }

    fn read_message(&mut self, id: &str) -> rusqlite::Result<Line> {
        let info = self.texts("SELECT data FROM message WHERE id = ?", id)?.concat();
        let parts = self.texts("SELECT data FROM part WHERE message_id = ? ORDER BY id", id)?;
        let Some(info) = Object::parse(&info) else { return Ok(Line::NotJson) };
        let mut known = Vec::new();
        for part in &parts {
            match Object::parse(part) {
                Some(part) if is_among(&part["type"].joined_text(), KNOWN_PARTS) => {
                    known.push(part)
                }
                Some(_) => self.waiting.push(Line::Unknown),
                None => self.waiting.push(Line::NotJson),
            }
        }
        if !info["role"].is_any(&["user", "assistant"]) {
            return Ok(Line::Unknown);
        }
        let session = Some(self.current.id.clone());
        let folder = self.current.folder.clone();
        let record = messages::record(&info, &known, self.current.is_from_run);
        Ok(Line::Record(Record { session, folder, ..record }))
    }
}

impl Transcript for StoredSessions {
    fn next_line(&mut self) -> io::Result<Option<Line>> {
        self.read_line().map_err(not_readable)
    }

    /// The share of the sessions that are done, as a place in the file.
    fn offset(&self) -> u64 {
        self.length * (self.all - self.sessions.len()) as u64 / (self.all as u64 + 1)
    }

    fn into_cursor(self: Box<Self>) -> io::Result<Cursor> {
        Ok(Cursor::default())
    }
}
