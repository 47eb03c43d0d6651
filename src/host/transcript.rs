//! Streams a Claude Code transcript, which can be gigabytes long and is being written as it is read.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::record;
use crate::model::{Mark, Record, Turn};
use crate::platform;

pub const LINE_LIMIT_MIB: usize = 32;
const BUFFER_BYTES: usize = 16 << 10;

/// These make up most of a transcript's bytes, and are no part of the conversation.
const BULK: [&[u8]; 2] = [br#"{"type":"api-request"#, br#"{"type":"file-history-"#];

/// Where reading goes on.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Cursor {
    pub mark: Mark,
    turn: Option<Turn>,
}

pub enum Line {
    Record(Record),
    Other,
    NotJson,
    TooLong,
}

pub struct Transcript {
    reader: BufReader<File>,
    line: Vec<u8>,
    /// The end of the last whole line.
    offset: u64,
    /// Only user records name their turn. The rest take it from there.
    turn: Option<Turn>,
}

impl Transcript {
    /// Starts at the cursor, or at the top if the file has shrunk or been rewritten.
    pub fn open(path: &Path, cursor: Cursor) -> io::Result<Self> {
        let (mut file, _) = platform::open_regular(path)?;
        let offset = cursor.mark.seek(&mut file)?;
        let turn = cursor.turn.filter(|_| offset > 0);
        Ok(Self { reader: BufReader::with_capacity(BUFFER_BYTES, file), line: Vec::new(), offset, turn })
    }

    /// Starts at a byte offset. If that is inside a line, the rest of that line reads as not JSON.
    pub fn open_at(path: &Path, offset: u64) -> io::Result<Self> {
        let mark = Mark::at(&mut platform::open_regular(path)?.0, offset)?;
        Self::open(path, Cursor { mark, turn: None })
    }

    pub fn offset(&self) -> u64 {
        self.offset
    }

    pub fn into_cursor(self) -> io::Result<Cursor> {
        Ok(Cursor { mark: Mark::at(&mut self.reader.into_inner(), self.offset)?, turn: self.turn })
    }

    /// `None` at the end, or at a last line that is still being written.
    pub fn next_line(&mut self) -> io::Result<Option<Line>> {
        let buffered = self.reader.fill_buf()?;
        let (mut line, length) = if let Some(end) = memchr::memchr(b'\n', buffered) {
            let line = classify(&buffered[..end]);
            self.reader.consume(end + 1);
            (line, end + 1)
        } else {
            let Some(long_line) = self.next_long_line()? else { return Ok(None) };
            long_line
        };
        self.offset += length as u64;
        if let Line::Record(record) = &mut line {
            self.turn = record.turn.or(self.turn);
            record.turn = self.turn;
        }
        Ok(Some(line))
    }

    fn next_long_line(&mut self) -> io::Result<Option<(Line, usize)>> {
        const LIMIT: usize = LINE_LIMIT_MIB << 20;
        self.line.clear();
        let mut length = self.reader.by_ref().take(LIMIT as u64 + 1).read_until(b'\n', &mut self.line)?;
        let line = match self.line.last() {
            None => return Ok(None),
            Some(b'\n') => classify(&self.line),
            Some(_) if length > LIMIT => {
                length += self.reader.skip_until(b'\n')?;
                Line::TooLong
            }
            // With no line end, only JSON that is complete shows that the line is.
            Some(_) => match classify(&self.line) {
                line @ Line::Record(_) => line,
                _ => return Ok(None),
            },
        };
        if self.line.capacity() > 1 << 20 {
            self.line = Vec::new();
        }
        Ok(Some((line, length)))
    }
}

fn classify(line: &[u8]) -> Line {
    let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line).trim_ascii();
    if line.is_empty() || BULK.iter().any(|start| line.starts_with(start)) {
        return Line::Other;
    }
    if !line.starts_with(b"{") {
        return Line::NotJson;
    }
    let parsed =
        simdutf8::basic::from_utf8(line).map_or_else(|_| record::parse(&String::from_utf8_lossy(line)), record::parse);
    parsed.map_or(Line::NotJson, |record| record.map_or(Line::Other, Line::Record))
}

fn children(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

/// The transcript of a session, in whichever project's folder it is.
pub fn find_transcript(claude_config: &Path, session: &str) -> Option<PathBuf> {
    children(&claude_config.join("projects"))
        .map(|folder| folder.join(format!("{session}.jsonl")))
        .find(|path| path.is_file())
}

/// The newest transcript of a session that was started in `folder`.
pub fn newest_transcript(claude_config: &Path, folder: &Path) -> Option<PathBuf> {
    let mangled = folder.to_string_lossy().replace(|c: char| !c.is_ascii_alphanumeric(), "-");
    let mut paths: Vec<_> = children(&claude_config.join("projects").join(mangled)).collect();
    paths.sort_by_cached_key(|path| path.metadata().and_then(|metadata| metadata.modified()).ok());
    // Different folders can have the same mangled name, so the records have the last word.
    let started_here = |path: &PathBuf| {
        let mut transcript = Transcript::open(path, Cursor::default()).ok()?;
        loop {
            if let Line::Record(Record { folder: Some(start), .. }) = transcript.next_line().ok()?? {
                return Some(Path::new(&start) == folder);
            }
        }
    };
    paths.into_iter().rev().find(|path| started_here(path) == Some(true))
}
