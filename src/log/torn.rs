//! Cuts off the part of an entry that a killed process left at a log's end. The transcript still
//! has the whole of it.
//!
//! A kill can cut a write short only where it crosses into another page. Such a write is announced
//! in `state/appending` first. Without that note nothing is cut, since a person may have saved the
//! log like that.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use jiff::civil::Date;

use super::action::ACTION_STARTS;
use super::parse::COMMENT;
use super::{read, receipts};
use crate::home::{Home, Lock, Mark, file_version};
use crate::platform;
use crate::trace::{OrTrace, trace};

pub const PAGE_BYTES: u64 = 4_096;

/// A log that changed later than this after an append began was changed by someone else.
const LONGEST_APPEND: Duration = Duration::from_secs(5);

fn note_path(lock: &Lock) -> PathBuf {
    lock.state().join("appending")
}

pub fn could_tear(offset: u64, length: u64) -> bool {
    offset % PAGE_BYTES + length > PAGE_BYTES
}

/// Says which log is being appended to, or that none is. A home whose `state/` cannot be written
/// still gets its log.
pub fn announce(lock: &Lock, day: Option<Date>) {
    let day = day.map(|day| day.to_string()).unwrap_or_default();
    // The width is fixed, because changing a file's length costs more than overwriting it.
    lock.disk.cache(&note_path(lock), format!("{day:10}\n").as_bytes()).or_trace();
}

/// Takes the lock for a command that will read or change the logs, so that it finds them whole.
pub fn lock(home: &Home) -> Result<Lock<'_>> {
    home.lock().inspect(undo_torn_append)
}

pub fn undo_torn_append(lock: &Lock) {
    if !lock.is_dry_run()
        && let Some(day) = announced_day(lock)
    {
        cut_unfinished_entry(lock, day).or_trace();
        announce(lock, None);
    }
}

fn announced_day(lock: &Lock) -> Option<Date> {
    let note = lock.read_text(&note_path(lock)).or_trace()??;
    let day: Date = note.get(..10)?.parse().ok()?;
    let modified = |path: PathBuf| path.metadata().and_then(|file| file.modified()).or_trace();
    (modified(lock.log(day))? <= modified(note_path(lock))? + LONGEST_APPEND).then_some(day)
}

fn cut_unfinished_entry(lock: &Lock, day: Date) -> Result<()> {
    let path = lock.log(day);
    let Some((length, _)) = file_version(&path) else { return Ok(()) };
    let mut unfinished = 0;
    let covered = read(&path, Mark::default(), |section| {
        unfinished = unfinished_bytes(section.stored);
    })?;
    // A log that had to be decoded whole is not as we appended to it.
    if unfinished > 0 && covered.end.offset == length {
        trace!("cut {unfinished} bytes of an unfinished entry off the log of {day}");
        platform::open_options().write(true).open(&path)?.set_len(length - unfinished as u64)?;
        receipts::withdraw_last_missing(lock, day)?;
    }
    Ok(())
}

/// How many bytes at the end of the log's last section are the start of something that we wrote.
fn unfinished_bytes(section: &[u8]) -> usize {
    let after_rule = memchr::memmem::rfind(section, b"\n---\n").map_or(0, |rule| rule + 5);
    let mut rest = section[after_rule..].trim_ascii_start();
    if after_rule == 0 && !rest.starts_with(b"## ") {
        let found = ACTION_STARTS.map(|start| memchr::memmem::find(rest, start.as_bytes()));
        rest = &rest[found.into_iter().flatten().min().unwrap_or(0)..];
    }
    while ACTION_STARTS.iter().any(|start| rest.starts_with(start.as_bytes()))
        && let Some(end) = memchr::memchr(b'\n', rest)
    {
        rest = rest[end..].trim_ascii_start();
    }
    let begins =
        |start: &str| rest.iter().zip(start.bytes()).all(|(found, wanted)| *found == wanted);
    if ACTION_STARTS.into_iter().any(begins) {
        return rest.len();
    }
    let opening = format!("## 00:00:00\n{COMMENT} v=1 ");
    let fits =
        |(found, wanted): (&u8, u8)| *found == wanted || found.is_ascii_digit() && wanted == b'0';
    let is_entry = rest.iter().zip(opening.bytes()).all(fits);
    if is_entry && !rest.ends_with(b"\n---") { rest.len() } else { 0 }
}
