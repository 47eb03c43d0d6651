//! Changes a log. Hooks only ever append. `import` and `forget` rewrite, and copy every other byte as it is.
//! The caller holds the lock.

use std::io::Write;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use jiff::civil::{Date, Time};

use super::format::{self, Section};
use super::reader::read;
use crate::model::{Entry, Mark};
use crate::platform;
use crate::store::encoding::{BOM, Width};
use crate::store::{Home, disk};

/// A log changed later than this after an append began was changed by someone else.
const LONGEST_APPEND: Duration = Duration::from_secs(5);

const PAGE_BYTES: u64 = 4_096;

/// Names the append in progress: its day, offset and length.
fn intent_path(home: &Home) -> PathBuf {
    home.state().join("appending")
}

/// Adds entries that [`format::render`] made.
pub fn append(home: &Home, day: Date, entries: &str) -> Result<()> {
    // A home whose `state/` cannot be written still gets its log. The width is fixed so that the file never shrinks.
    let note = |intent: &str| drop(home.disk.cache(&intent_path(home), format!("{intent:56}\n").as_bytes()));
    // A kill can cut a write short only where it crosses into another page.
    let mut is_noted = false;
    let announce = |offset: u64, length| {
        is_noted = offset % PAGE_BYTES + length > PAGE_BYTES;
        if is_noted {
            note(&format!("{day} {offset} {length}"));
        }
    };
    let appended = home.disk.append(&home.log(day), &format::title(day), entries, announce);
    if is_noted {
        note("");
    }
    appended
}

/// Cuts off the part of an entry that a killed process left. The transcript still has the whole of it.
pub fn undo_torn_append(home: &Home) {
    let undo = || {
        let (file, noted) = platform::open_regular(&intent_path(home)).ok()?;
        let intent = String::from_utf8(disk::read_all(file, noted.len()).ok()?).ok()?;
        let [day, offset, length] = intent.split_whitespace().collect::<Vec<_>>()[..] else { return None };
        let (offset, length): (u64, u64) = (offset.parse().ok()?, length.parse().ok()?);
        let log = platform::open_options().write(true).open(home.log(day.parse().ok()?)).ok()?;
        let now = log.metadata().ok()?;
        if (offset..offset + length).contains(&now.len())
            && now.modified().ok()? <= noted.modified().ok()? + LONGEST_APPEND
        {
            log.set_len(offset).ok()?;
        }
        home.disk.remove(&intent_path(home)).ok()
    };
    undo();
}

/// Writes narrow bytes in a log's own encoding, and holds the first error.
struct Rewriter<'a> {
    out: &'a mut dyn Write,
    width: Width,
    at_line_start: bool,
    is_empty: bool,
    result: Result<()>,
}

impl Rewriter<'_> {
    fn write(&mut self, narrow: &[u8]) {
        if self.result.is_ok() && !narrow.is_empty() {
            self.result = self.out.write_all(&self.width.restore(narrow)).map_err(Into::into);
            self.at_line_start = narrow.ends_with(b"\n") || narrow == BOM;
            self.is_empty = false;
        }
    }
}

/// `edit` gets each section in turn, and then `None`.
fn rewrite(home: &Home, day: Date, mut edit: impl FnMut(Option<&Section>, &mut Rewriter)) -> Result<()> {
    let path = home.log(day);
    let width = disk::open(&path)?.map_or(Ok(Width::Narrow), |(mut file, _)| disk::width_of(&mut file))?;
    home.disk.replace_with(&path, |out| {
        let mut rewriter = Rewriter { out, width, at_line_start: true, is_empty: true, result: Ok(()) };
        read(&path, Mark::default(), |section| edit(Some(&section), &mut rewriter))?;
        edit(None, &mut rewriter);
        rewriter.result
    })
}

/// Puts each rendered entry before the first that is later than it. They come in time order.
pub fn merge(home: &Home, day: Date, entries: impl Iterator<Item = (Time, Result<String>)>) -> Result<()> {
    let mut entries = entries.peekable();
    rewrite(home, day, |section, out| {
        let is_due =
            |(time, _): &(Time, _)| section.is_none_or(|section| section.time.is_some_and(|next| *time < next));
        while let Some((_, entry)) = entries.next_if(is_due) {
            let lead = if out.is_empty { format::title(day) } else { "\n".repeat(usize::from(!out.at_line_start)) };
            match entry {
                Ok(entry) => [lead, entry].iter().for_each(|text| out.write(text.as_bytes())),
                Err(error) => out.result = Err(error),
            }
        }
        out.write(section.map_or(&[], |section| section.bytes));
    })
}

pub fn remove(home: &Home, day: Date, mut is_doomed: impl FnMut(&Entry) -> bool) -> Result<()> {
    rewrite(home, day, |section, out| {
        let Some(section) = section else { return };
        let (mut cuts, mut any_kept) = (Vec::new(), false);
        section.each_entry(|parsed| if is_doomed(&parsed.entry) { cuts.push(parsed.span) } else { any_kept = true });
        // A heading goes with its last entry.
        if !cuts.is_empty() && !any_kept && section.time.is_some() {
            return;
        }
        let mut from = 0;
        for cut in cuts {
            out.write(&section.bytes[from..cut.start]);
            from = cut.end;
        }
        out.write(&section.bytes[from..]);
    })
}
