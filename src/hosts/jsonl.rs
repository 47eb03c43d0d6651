//! Streams a transcript that has one JSON object to a line. A host says only what its lines mean.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::Path;

use serde::Serialize;
use serde::de::{DeserializeOwned, IgnoredAny};

use crate::home::mark;
use crate::ingest::{Cursor, LINE_LIMIT_MIB, Line, Position, Transcript};
use crate::trace::OrTrace;
use crate::{platform, text};

const BUFFER_BYTES: usize = 16 << 10;

/// Reads a host's lines in their order. Its fields are what it must remember of earlier ones, and
/// are kept from call to call.
pub trait LineReader: Default + Serialize + DeserializeOwned + 'static {
    /// A quick test for lines that are no part of the conversation, before their text is even
    /// checked.
    fn is_bulk(_line: &[u8]) -> bool {
        false
    }

    /// A reader for a file's first line. `is_live` says that a hook is following the session, and
    /// so cares what the model holds.
    fn at_top(_path: &Path, _is_live: bool) -> Self {
        Self::default()
    }

    fn read(&mut self, line: &str) -> Line;
}

pub fn open<R: LineReader>(path: &Path, from: Position) -> io::Result<Box<dyn Transcript>> {
    let (mut file, _) = platform::open_regular(path)?;
    let is_live = matches!(from, Position::After(_));
    let (offset, lines) = match from {
        Position::Top => (0, None),
        Position::Offset(offset) => (file.seek(SeekFrom::Start(offset))?, None),
        Position::After(cursor) => match mark::seek(&mut file, cursor.mark)? {
            0 => (0, None),
            offset => (offset, postcard::from_bytes(&cursor.reader_state).or_trace()),
        },
    };
    Ok(Box::new(Jsonl::new(file, offset, lines.unwrap_or_else(|| R::at_top(path, is_live)))))
}

/// Reads a file that zstd has packed. No host still writes to one, so it is read from its top.
pub fn open_packed<R: LineReader>(path: &Path) -> io::Result<Box<dyn Transcript>> {
    Ok(Box::new(Packed(Jsonl::new(unpack(path)?, 0, R::at_top(path, false)))))
}

pub fn unpack(path: &Path) -> io::Result<Box<dyn Read>> {
    let file = BufReader::new(platform::open_regular(path)?.0);
    Ok(Box::new(ruzstd::decoding::StreamingDecoder::new(file).map_err(io::Error::other)?))
}

/// What a reader remembers, for a cursor.
pub fn reader_state(lines: &impl Serialize) -> io::Result<Vec<u8>> {
    postcard::to_allocvec(lines).map_err(|error| io::Error::other(error.to_string()))
}

/// The last bytes of a file, or none if it cannot be read.
pub fn tail(path: &Path, most: u64) -> Vec<u8> {
    let read = || {
        let (file, metadata) = platform::open_regular(path)?;
        let mut bytes = vec![0; metadata.len().min(most) as usize];
        let start = metadata.len() - bytes.len() as u64;
        platform::read_at(&file, &mut bytes, start).map(|()| bytes)
    };
    read().or_trace().unwrap_or_default()
}

struct Jsonl<R, F> {
    file: BufReader<F>,
    long_line: Vec<u8>,
    /// The end of the last whole line.
    offset: u64,
    lines: R,
}

struct Packed<R>(Jsonl<R, Box<dyn Read>>);

impl<R: LineReader> Transcript for Packed<R> {
    fn next_line(&mut self) -> io::Result<Option<Line>> {
        self.0.read_line()
    }

    /// A place in the text is no place in the file.
    fn offset(&self) -> u64 {
        0
    }

    fn into_cursor(self: Box<Self>) -> io::Result<Cursor> {
        Ok(Cursor::default())
    }
}

impl<R: LineReader> Transcript for Jsonl<R, File> {
    fn next_line(&mut self) -> io::Result<Option<Line>> {
        self.read_line()
    }

    fn offset(&self) -> u64 {
        self.offset
    }

    fn into_cursor(self: Box<Self>) -> io::Result<Cursor> {
        let reader_state = reader_state(&self.lines)?;
        Ok(Cursor { mark: mark::set(&mut self.file.into_inner(), self.offset)?, reader_state })
    }
}

impl<R: LineReader, F: Read> Jsonl<R, F> {
    fn new(file: F, offset: u64, lines: R) -> Self {
        Self {
            file: BufReader::with_capacity(BUFFER_BYTES, file),
            long_line: Vec::new(),
            offset,
            lines,
        }
    }

    fn read_line(&mut self) -> io::Result<Option<Line>> {
        let buffered = self.file.fill_buf()?;
        let Some(end) = memchr::memchr(b'\n', buffered) else { return self.next_long_line() };
        let line = classify(&mut self.lines, &buffered[..end]);
        self.file.consume(end + 1);
        self.offset += end as u64 + 1;
        Ok(Some(line))
    }

    fn next_long_line(&mut self) -> io::Result<Option<Line>> {
        const LIMIT: usize = LINE_LIMIT_MIB << 20;
        self.long_line.clear();
        let mut length =
            self.file.by_ref().take(LIMIT as u64 + 1).read_until(b'\n', &mut self.long_line)?;
        let line = match self.long_line.last() {
            None => return Ok(None),
            Some(b'\n') => classify(&mut self.lines, &self.long_line),
            Some(_) if length > LIMIT => {
                length += self.file.skip_until(b'\n')?;
                Line::TooLong
            }
            // With no line end, only JSON that is complete shows that the line is.
            Some(_) if serde_json::from_slice::<IgnoredAny>(&self.long_line).is_err() => {
                return Ok(None);
            }
            Some(_) => classify(&mut self.lines, &self.long_line),
        };
        if self.long_line.capacity() > 1 << 20 {
            self.long_line = Vec::new();
        }
        self.offset += length as u64;
        Ok(Some(line))
    }
}

fn classify<R: LineReader>(lines: &mut R, line: &[u8]) -> Line {
    if R::is_bulk(line.trim_ascii()) {
        return Line::Other;
    }
    match text::from_bytes(line).trim_ascii() {
        "" => Line::Other,
        line if line.starts_with('{') => lines.read(line),
        _ => Line::NotJson,
    }
}
