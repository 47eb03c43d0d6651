//! Streams a log's sections, so that memory follows the longest entry and not the day.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs::{self, ReadDir};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use jiff::civil::Date;
use memchr::memmem::Finder;
use walkdir::{DirEntry, WalkDir};

use super::parse::{Section, heading_time};
use super::torn::PAGE_BYTES;
use crate::home::{FileVersion, Home, Mark, ReadSeek, disk, label, listed_version, mark};
use crate::text;
use crate::trace::OrTrace;

const CHUNK_BYTES: u64 = 32 << 10;
const LONGEST_UNCLIPPED: usize = 1 << 20;

/// The days that have a log, oldest first.
pub fn days(home: &Home) -> Result<Vec<Date>> {
    let folder = home.conversations();
    let paths = disk::children(&folder)?;
    // A file or a broken link in the folder's place must not pass for a history with no logs.
    if paths.is_empty() && folder.symlink_metadata().is_ok() && !folder.is_dir() {
        bail!(
            "cannot list {}: it is not a folder; move it away, or mend the link",
            folder.display()
        );
    }
    Ok(paths.iter().filter_map(|path| day_named(path.file_name()?)).collect())
}

/// The logs that a person or an editor has moved or copied within their folder. Each has the day that its
/// name starts with, if it does.
pub fn set_aside(home: &Home) -> Vec<(Date, PathBuf)> {
    let all = WalkDir::new(home.conversations()).follow_links(true).sort_by_file_name();
    let as_log = |found: DirEntry| {
        let name = found.file_name().to_str()?;
        let day = name.get(..10).and_then(|day| day.parse().ok()).unwrap_or_default();
        let is_in_use = found.depth() == 1 && day_named(found.file_name()).is_some();
        let is_log = found.file_type().is_file() && name.contains(".md") && !name.starts_with('.');
        (is_log && !is_in_use).then(|| (day, found.into_path()))
    };
    all.into_iter().filter_map(OrTrace::or_trace).filter_map(as_log).collect()
}

/// The logs of a folder that no thread has looked at yet. Years of logs are thousands of system calls,
/// which threads can share.
pub struct LogListing(Mutex<ReadDir>);

impl LogListing {
    pub fn of(home: &Home) -> io::Result<Self> {
        Ok(Self(Mutex::new(fs::read_dir(home.conversations())?)))
    }

    /// Each log that this thread gets to first, in no order.
    pub fn take_versions(&self) -> io::Result<Vec<(Date, Option<FileVersion>)>> {
        let mut versions = Vec::new();
        for entry in std::iter::from_fn(|| self.0.lock().ok()?.next()) {
            let entry = entry?;
            versions.extend(day_named(&entry.file_name()).map(|day| (day, listed_version(&entry))));
        }
        Ok(versions)
    }
}

/// The log's path from the top of the data home.
pub fn name_of(day: Date) -> String {
    format!("conversations/{day}.md")
}

pub fn day_named(file: &OsStr) -> Option<Date> {
    file.to_str()?.strip_suffix(".md").filter(|stem| stem.len() == 10)?.parse().ok()
}

/// The first heading in about the last `bytes` of a log. `None` if the log is no longer than that,
/// or has none there.
pub fn tail(path: &Path, bytes: u64) -> Option<Mark> {
    let (mut file, length) = disk::open_by_lines(path).or_trace()??;
    let start = file.seek(SeekFrom::Start(length.checked_sub(bytes)?)).or_trace()?;
    let window = disk::read_all(&mut file, bytes.min(8 << 10)).or_trace()?;
    let is_heading =
        |&line: &usize| window[line..].contains(&b'\n') && heading_time(&window[line..]).is_some();
    let line = memchr::memmem::find_iter(&window, b"\n## ").map(|at| at + 1).find(is_heading)?;
    mark::set(&mut file, start + line as u64).or_trace()
}

/// What [`read`] covered.
#[derive(Default)]
pub struct Covered {
    pub end: Mark,
    /// Reading began at the top, because it was told to or because the file had changed before the
    /// mark.
    pub from_top: bool,
}

/// Visits the sections after `from`. A log that does not exist has none.
pub fn read(path: &Path, from: Mark, mut visit: impl FnMut(Section)) -> Result<Covered> {
    read_up_to(path, from, usize::MAX, &mut visit)
}

/// The same for a hook that needs only the two ends of a message, and must not be slowed by another
/// session's huge paste. The middle of such a section is left out, so its offsets mean nothing.
pub fn read_clipped(path: &Path, from: Mark, mut visit: impl FnMut(Section)) -> Result<Covered> {
    read_up_to(path, from, LONGEST_UNCLIPPED, &mut visit)
}

/// The visitor is `dyn`, or this would be compiled again for each of some thirty callers.
fn read_up_to(
    path: &Path,
    from: Mark,
    longest: usize,
    visit: &mut dyn FnMut(Section),
) -> Result<Covered> {
    let visited = with_log(path, |source, length| sections(source, length, from, longest, visit))?;
    Ok(visited.unwrap_or(Covered { from_top: true, ..Covered::default() }))
}

/// Visits what stands at each of these places, which were sections when the index saw them.
pub fn read_sections(
    path: &Path,
    places: &[(u64, u32)],
    mut visit: impl FnMut(Section),
) -> Result<()> {
    read_places(path, places, &mut |offset, bytes| visit_stored(bytes, offset, &mut visit))
}

/// Visits the bytes at each place, or as many of them as the file still has.
pub fn read_places(
    path: &Path,
    places: &[(u64, u32)],
    visit: &mut dyn FnMut(u64, &[u8]),
) -> Result<()> {
    let read = with_log(path, |source, _| {
        // A prompt and its reply are mostly neighbours, and one read fetches both.
        for run in places.chunk_by(|(offset, length), next| offset + u64::from(*length) == next.0) {
            source.seek(SeekFrom::Start(run[0].0))?;
            let length = run.iter().map(|(_, length)| u64::from(*length)).sum();
            let bytes = disk::read_all(&mut *source, length)?;
            let mut rest = &bytes[..];
            for &(offset, length) in run {
                let (place, after) = rest.split_at(rest.len().min(length as usize));
                visit(offset, place);
                rest = after;
            }
        }
        Ok(())
    });
    read.map(drop)
}

pub fn mark_at(path: &Path, offset: u64) -> Result<Mark> {
    Ok(with_log(path, |mut source, _| mark::set(&mut source, offset))?.unwrap_or_default())
}

/// The number of the line that holds this offset, counted from 1.
pub fn line_at(path: &Path, offset: u64) -> Result<usize> {
    let mut line = 1;
    with_log(path, |source, _| {
        disk::each_chunk(source.take(offset), |lines| {
            line += memchr::memchr_iter(b'\n', lines).count()
        })
    })?;
    Ok(line)
}

/// The days whose log may have this text on one line, found much faster than by reading entries.
pub fn days_holding(home: &Home, text: &str) -> Result<Vec<Date>> {
    let mut found = Vec::new();
    for day in days(home)? {
        if skim_for(&home.log(day), text)?.0 {
            found.push(day);
        }
    }
    Ok(found)
}

/// Whether the file itself has this short text, and the mark of its end.
pub fn skim_for(path: &Path, text: &str) -> Result<(bool, Mark)> {
    let finder = Finder::new(text);
    let skimmed = with_log(path, |mut source, length| {
        let mut holds = false;
        let mut window = Vec::new();
        let mut unread = source.take(length);
        while !holds && disk::read_more(&mut unread, CHUNK_BYTES.min(length), &mut window)? > 0 {
            holds = finder.find(&window).is_some();
            window.drain(..window.len().saturating_sub(text.len()));
        }
        Ok((holds, mark::set(&mut source, length)?))
    });
    Ok(skimmed?.unwrap_or_default())
}

/// Adds the labels that the log has, much faster than by reading its entries.
pub fn add_labels(path: &Path, labels: &mut BTreeSet<String>) -> Result<()> {
    let field = Finder::new(" project=");
    with_log(path, |source, _| {
        disk::each_chunk(source, |lines| {
            for at in field.find_iter(lines) {
                let line = lines[at + field.needle().len()..].split(|&byte| byte == b'\n').next();
                let line = text::decode(line.unwrap_or_default());
                let label = label::decode(&line);
                if !labels.contains(&*label) {
                    labels.insert(label.into_owned());
                }
            }
        })
    })
    .map(drop)
}

/// Gives `read` the log and its length. `None` if there is no such log.
fn with_log<T>(
    path: &Path,
    read: impl FnOnce(&mut dyn ReadSeek, u64) -> io::Result<T>,
) -> Result<Option<T>> {
    let Some((mut file, mut length)) = disk::open_by_lines(path)? else { return Ok(None) };
    // Readers take no lock, and an append becomes visible a page at a time. So a log that ends exactly
    // where a page does may end in the middle of an entry, and is given a moment to grow.
    let mut earlier_length = 0;
    while length != earlier_length && length % PAGE_BYTES == 0 {
        thread::sleep(Duration::from_millis(1));
        earlier_length = length;
        let Some(reopened) = disk::open_by_lines(path)? else { return Ok(None) };
        (file, length) = reopened;
    }
    read(&mut file, length).map(Some).with_context(|| disk::cannot("read", path))
}

fn visit_stored(stored: &[u8], offset: u64, visit: &mut impl FnMut(Section)) {
    visit(Section { stored, ..Section::new(&text::from_bytes(stored), offset) });
}

fn sections(
    mut source: impl Read + Seek,
    length: u64,
    from: Mark,
    longest: usize,
    mut visit: impl FnMut(Section),
) -> io::Result<Covered> {
    let start = mark::seek(&mut source, from)?;
    if start == length && start > 0 {
        return Ok(Covered { end: from, from_top: false });
    }
    let heading = Finder::new(b"\n## ");
    let mut offset = start;
    let mut emit = |bytes: &[u8]| {
        visit_stored(bytes, offset, &mut visit);
        offset += bytes.len() as u64;
    };
    let mut buffer = Vec::new();
    let mut position = start;
    let mut searched = 0;
    loop {
        let wanted = CHUNK_BYTES.min(length.saturating_sub(position));
        let got = disk::read_more(&mut source, wanted, &mut buffer)?;
        let mut section = 0;

        position += got as u64;
        let at_end = got == 0 || position >= length;
        // Only whole lines are searched, so that a heading is never judged by half of it.
        let whole = if at_end {
            buffer.len()
        } else {
            memchr::memrchr(b'\n', &buffer[buffer.len() - got..])
                .map_or(searched, |end| buffer.len() - got + end)
        };
        for line in
            heading.find_iter(&buffer[searched..whole.max(searched)]).map(|at| searched + at + 1)
        {
            if heading_time(&buffer[line..]).is_some() {
                emit(&buffer[section..line]);
                section = line;
            }
        }
        if at_end {
            emit(&buffer[section..]);
            return Ok(Covered { end: mark::set(&mut source, position)?, from_top: start == 0 });
        }
        searched = whole.max(section) - section;
        buffer.drain(..section);
        if buffer.len() > longest {
            let middle = longest / 4..buffer.len() - longest / 4;
            searched = searched.min(middle.start).max(searched.saturating_sub(middle.len()));
            buffer.drain(middle);
        }
    }
}
