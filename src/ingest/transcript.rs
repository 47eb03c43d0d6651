//! A host's history, whatever its format. Each host brings a [`TranscriptFormat`].

use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{Event, Record};
use crate::home::Mark;
use crate::trace::OrTrace;

pub const LINE_LIMIT_MIB: usize = 32;

pub trait TranscriptFormat: Sync {
    fn open(&self, path: &Path, from: Position) -> io::Result<Box<dyn Transcript>>;

    /// Where another session's transcript is, given this one's. A fork is proved by finding its
    /// records there.
    fn of_other_session(&self, _path: &Path, _session: &str) -> Option<PathBuf> {
        None
    }

    /// Whether the session went to another project, where a record names a folder outside the one
    /// that it started in. The hooks and `import` must agree on that.
    fn has_moved(&self, _path: &Path, _start: &Path, _folder: &Path, _record: &Record) -> bool {
        true
    }
}

/// Gives the format of the transcripts that a host's hooks name, by the host's name.
pub type Formats = fn(&str) -> Option<&'static dyn TranscriptFormat>;

/// A transcript being read. It can be gigabytes long, and the host may be writing to it.
pub trait Transcript {
    /// `None` at the end, or at a last line that is still being written.
    fn next_line(&mut self) -> io::Result<Option<Line>>;

    /// How far it has been read. This only ever grows.
    fn offset(&self) -> u64;

    fn into_cursor(self: Box<Self>) -> io::Result<Cursor>;
}

impl dyn Transcript {
    /// For a reader that only looks into a transcript, and has nobody to tell of its faults.
    pub fn records(mut self: Box<Self>) -> impl Iterator<Item = Record> {
        std::iter::from_fn(move || self.next_record().or_trace()?)
    }

    pub fn next_record(&mut self) -> io::Result<Option<Record>> {
        while let Some(line) = self.next_line()? {
            if let Line::Record(record) = line {
                return Ok(Some(record));
            }
        }
        Ok(None)
    }
}

#[derive(Clone)]
pub struct TranscriptFile {
    pub path: PathBuf,
    pub format: &'static dyn TranscriptFormat,
}

impl TranscriptFile {
    pub fn open(&self, from: Position) -> io::Result<Box<dyn Transcript>> {
        self.format.open(&self.path, from)
    }
}

#[derive(Clone, Copy)]
pub enum Position<'a> {
    Top,
    /// Where an earlier call stopped, or the top if the file has been rewritten since.
    After(&'a Cursor),
    /// If this is inside a line, the rest of that line reads as [`Line::NotJson`].
    Offset(u64),
}

/// Where reading goes on.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Cursor {
    pub mark: Mark,
    /// What the format must remember of earlier lines, in its own encoding, such as the turn that
    /// later records leave unsaid, or the messages that a journal has already given.
    pub reader_state: Vec<u8>,
}

pub enum Line {
    Record(Record),
    /// Something about the session that has no place in its conversation, such as its title.
    Aside(Event),
    /// Valid, but no part of the main conversation.
    Other,
    /// Valid, and of a kind that we do not know. `import` counts these.
    Unknown,
    /// What follows is another session, in a file that can hold several.
    NextSession,
    NotJson,
    TooLong,
}
