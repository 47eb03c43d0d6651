//! Finds the lines of `forgotten.txt` that concern one message or session.
//!
//! Years of turns off the record make the file long, so `state/` keeps a table of its lines, and
//! only those that were added since are read.

use std::cell::{Cell, OnceCell};
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::{Cutoffs, Forgotten, Muting, parse};
use crate::home::{Home, Lock, Mark, Table, TableWriter, damaged, disk, mark};
use crate::id::Id;
use crate::log::{Digest, Role, Turn};
use crate::text;
use crate::trace::OrTrace;

/// Reading this much takes about as long as asking the table.
const MOST_BYTES_OUTSIDE_TABLE: u64 = 8 << 10;

pub const LINE_ENDS: [char; 2] = ['\n', '\r'];

/// Holds the mark up to which the table has the file's lines. It sorts before every other key.
const MARK_KEY: &[u8] = b"";
/// Holds a [`KeyFilter`], and sorts next.
const FILTER_KEY: &[u8] = b"\0";
/// The filter is worth reading for whoever has asked the table this often.
const LOOKUPS_BEFORE_FILTER: usize = 32;

/// One bit in sixteen is set, by the keys' hashes. A key whose bit is not set is not in the table.
struct KeyFilter(Vec<u8>);

impl KeyFilter {
    fn of(keys: &[Id]) -> Self {
        let mut filter = Self(vec![0; 2 * keys.len() + 1]);
        for key in keys {
            let (byte, bit) = filter.place_of(*key);
            filter.0[byte] |= bit;
        }
        filter
    }

    fn place_of(&self, key: Id) -> (usize, u8) {
        let hash = key.narrow() as usize;
        (hash / 8 % self.0.len(), 1 << (hash % 8))
    }

    fn lacks(&self, key: Id) -> bool {
        let (byte, bit) = self.place_of(key);
        self.0[byte] & bit == 0
    }
}

/// What a line can be looked up by.
#[derive(Clone, Copy)]
pub enum About<'a> {
    Id(Id),
    Turn(Turn),
    /// The session itself.
    Session(&'a str),
    /// A session's messages whose records are not known.
    MessagesOf(&'a str),
    /// Any session's messages with this text, whose records are not known.
    Text(Role, Digest),
    Twin(Digest),
    Pin(&'a str),
    Branch(Id),
    Quote(Id),
    Secrets,
    Muting(Id),
    Past,
}

impl About<'_> {
    fn key(self) -> Id {
        match self {
            Self::Id(id) => id,
            Self::Twin(digest) => Id::of("twin").and(digest.shortened().to_string()),
            Self::Pin(id) => Id::of("pin").and(id),
            Self::Branch(hash) => hash.and("branch"),
            Self::Quote(hash) => hash.and("quote"),
            Self::Past => Id::of("past"),
            Self::Secrets => Id::of("secrets"),
            Self::Muting(entry) => entry.and("muting"),
            Self::Turn(turn) => Id::of("turn").and(turn.to_string()),
            Self::Session(session) => Id::of("session").and(session),
            Self::MessagesOf(session) => Id::of("messages").and(session),
            Self::Text(role, digest) => Id::of(role.name()).and(digest.shortened().to_string()),
        }
    }
}

/// Lines of the file, by what they can be looked up by. They are kept as text, since parsed lines
/// take several times the memory, and a hook that finds no table has to hold them all.
#[derive(Default)]
struct Lines {
    text: String,
    /// Where in `text` a line with that key starts, in the order of the keys.
    starts: Vec<(Id, usize)>,
}

impl Lines {
    fn new(text: String) -> Self {
        let mut starts = Vec::new();
        let mut start = 0;
        for line in text.split_inclusive(LINE_ENDS) {
            let parsed = parse(line.trim_end_matches(LINE_ENDS));
            starts.extend(parsed.iter().flat_map(subjects).map(|about| (about.key(), start)));
            start += line.len();
        }
        starts.sort_unstable();
        Self { text, starts }
    }

    fn keys(&self) -> impl Iterator<Item = Id> {
        self.starts.chunk_by(|one, next| one.0 == next.0).map(|same| same[0].0)
    }

    fn with_key(&self, key: Id) -> impl Iterator<Item = &str> {
        let first = self.starts.partition_point(|(other, _)| *other < key);
        let starts = self.starts[first..].iter().take_while(move |(other, _)| *other == key);
        starts.filter_map(|(_, start)| self.text[*start..].split(LINE_ENDS).next())
    }
}

/// The file as it was when this was opened.
pub struct ForgottenList<'a> {
    home: &'a Home,
    length: u64,
    table: Option<Table>,
    /// The lines that the table lacks.
    rest: Lines,
    /// Every line, read once the table has turned out to be damaged.
    all: OnceCell<Lines>,
    needs_new_table: Cell<bool>,
    lookups: Cell<usize>,
    filter: OnceCell<Option<KeyFilter>>,
}

impl<'a> ForgottenList<'a> {
    pub fn open(home: &'a Home) -> Result<Self> {
        let length = length_now(home);
        let empty = Self {
            home,
            length,
            table: None,
            rest: Lines::default(),
            all: OnceCell::new(),
            needs_new_table: Cell::new(false),
            lookups: Cell::new(0),
            filter: OnceCell::new(),
        };
        if length == 0 {
            return Ok(empty);
        }
        let (table, mark) = if length > MOST_BYTES_OUTSIDE_TABLE {
            open_table(home).or_trace().unzip()
        } else {
            (None, None)
        };
        let (rest, start, end) = read(&home.forgotten(), mark.unwrap_or_default())?;
        Ok(Self {
            table: if start > 0 { table } else { None },
            rest: Lines::new(rest),
            needs_new_table: Cell::new(end.offset - start > MOST_BYTES_OUTSIDE_TABLE),
            ..empty
        })
    }

    /// Whether no line has been added since.
    pub fn is_current(&self) -> bool {
        self.length == length_now(self.home)
    }

    pub fn is_empty(&self) -> bool {
        self.table.is_none() && self.rest.starts.is_empty()
    }

    pub fn lines(&self, about: About) -> Result<Vec<Forgotten>> {
        if self.is_empty() {
            return Ok(Vec::new());
        }
        let key = about.key();
        let among = |lines: &Lines| Vec::from_iter(lines.with_key(key).filter_map(parse));
        if let Some(all) = self.all.get() {
            return Ok(among(all));
        }
        let Some(table) = self.table.as_ref().filter(|table| self.may_have(table, key)) else {
            return Ok(among(&self.rest));
        };
        let Some(stored) = table.get(&key.to_bytes()).or_trace() else {
            self.needs_new_table.set(true);
            let all = whole_text(self.home)?;
            return Ok(among(self.all.get_or_init(|| Lines::new(all))));
        };
        let stored = stored.unwrap_or_default();
        Ok(text::from_bytes(&stored).lines().filter_map(parse).chain(among(&self.rest)).collect())
    }

    fn may_have(&self, table: &Table, key: Id) -> bool {
        self.lookups.update(|lookups| lookups + 1);
        let read = || table.get(FILTER_KEY).or_trace().flatten().map(KeyFilter);
        self.lookups.get() <= LOOKUPS_BEFORE_FILTER
            || self.filter.get_or_init(read).as_ref().is_none_or(|filter| !filter.lacks(key))
    }

    /// Whether a line says as much of the message as this one does.
    pub fn has(&self, line: &Forgotten) -> bool {
        let Forgotten::Message { id, pending } = line else { return false };
        let says_as_much = |listed: &Forgotten| matches!(listed, Forgotten::Message { pending: listed, .. } if listed.is_some() || pending.is_none());
        self.lines(About::Id(*id)).is_ok_and(|listed| listed.iter().any(says_as_much))
    }

    pub fn cutoffs(&self) -> Result<Cutoffs> {
        let past = |line| if let Forgotten::Past(past) = line { Some(past) } else { None };
        Ok(Cutoffs::new(self.lines(About::Past)?.into_iter().filter_map(past)))
    }

    /// The entry's line that holds now, if it was ever muted.
    pub fn muting(&self, entry: Id) -> Result<Option<Muting>> {
        let lines = self.lines(About::Muting(entry))?.into_iter();
        let mutings = lines.filter_map(|line| {
            if let Forgotten::Muting(muting) = line { Some(muting) } else { None }
        });
        Ok(mutings.max_by_key(Muting::precedence))
    }

    /// Brings the table up to date, if too much of the file lies outside it.
    pub fn tend(&self, lock: &Lock) -> Result<()> {
        if !self.needs_new_table.take() {
            return Ok(());
        }
        let (file, _, end) = read(&self.home.forgotten(), Mark::default())?;
        ForgottenTable::of(&Lines::new(file), end)?.save(lock)
    }
}

/// Whoever adds many lines makes this first, and saves it under the same lock. Else the next hook
/// would have to make it.
pub struct ForgottenTable(Option<Vec<u8>>);

impl ForgottenTable {
    pub fn for_file(file: &[u8]) -> Result<Self> {
        if file.len() as u64 <= MOST_BYTES_OUTSIDE_TABLE {
            return Ok(Self(None));
        }
        Self::of(&Lines::new(text::decode(file).into_owned()), Mark::after(file))
    }

    fn of(lines: &Lines, end: Mark) -> Result<Self> {
        let keys = Vec::from_iter(lines.keys());
        let mut table = TableWriter::new(Vec::new());
        table.add(MARK_KEY, end.to_string().as_bytes())?;
        table.add(FILTER_KEY, &KeyFilter::of(&keys).0)?;
        for key in keys {
            let stored: String = lines.with_key(key).flat_map(|line| [line, "\n"]).collect();
            table.add(&key.to_bytes(), stored.as_bytes())?;
        }
        Ok(Self(Some(table.finish()?.0)))
    }

    pub fn save(self, lock: &Lock) -> Result<()> {
        match self.0 {
            Some(table) if !lock.is_dry_run() => lock.disk.refresh(&table_path(lock), &table),
            _ => Ok(()),
        }
    }
}

/// A file that cannot even be looked at counts as long, so that reading it gives the error.
fn length_now(home: &Home) -> u64 {
    match home.forgotten().metadata() {
        Ok(metadata) => metadata.len(),
        Err(error)
            if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) =>
        {
            0
        }
        Err(_) => u64::MAX,
    }
}

fn table_path(home: &Home) -> PathBuf {
    home.state().join("forgotten-table")
}

fn open_table(home: &Home) -> io::Result<(Table, Mark)> {
    let table = Table::open(&table_path(home))?;
    let mark = table.get(MARK_KEY)?.and_then(|mark| Mark::parse(&text::from_bytes(&mark)));
    Ok((table, mark.ok_or_else(damaged)?))
}

/// The lines after the mark, or all of them if the file has changed before it. With them come where
/// reading began, and where it ended.
fn read(path: &Path, from: Mark) -> Result<(String, u64, Mark)> {
    let Some((mut file, length)) = disk::open_by_lines(path)? else {
        return Ok(Default::default());
    };
    let mut read = || {
        let start = mark::seek(&mut file, from)?;
        let rest = disk::read_all(&mut file, length.saturating_sub(start))?;
        io::Result::Ok((text::decode(&rest).into_owned(), start, mark::set(&mut file, length)?))
    };
    read().with_context(|| disk::cannot("read", path))
}

pub fn whole_text(home: &Home) -> Result<String> {
    Ok(home.read_text(&home.forgotten())?.unwrap_or_default())
}

fn subjects(line: &Forgotten) -> Vec<About<'_>> {
    match line {
        Forgotten::Session(session) => vec![About::Session(session)],
        Forgotten::Turn(turn) => vec![About::Turn(*turn)],
        Forgotten::Twin(pending) => vec![About::Twin(pending.digest)],
        Forgotten::Pin(id) => vec![About::Pin(id)],
        Forgotten::Branch(hash) => vec![About::Branch(*hash)],
        Forgotten::Quote(hash) => vec![About::Quote(*hash)],
        Forgotten::Past(_) => vec![About::Past],
        Forgotten::Secrets(_) => vec![About::Secrets],
        Forgotten::Muting(muting) => vec![About::Muting(muting.entry)],
        Forgotten::Message { id, pending } | Forgotten::Prompt { id, pending } => match pending {
            Some(pending) => {
                vec![
                    About::Id(*id),
                    About::MessagesOf(&pending.session),
                    About::Text(pending.role, pending.digest),
                ]
            }
            None => vec![About::Id(*id)],
        },
    }
}
