//! Changes a log. Hooks only ever append. `import` and `forget` rewrite, and copy every other byte
//! as it is.

use std::io::Write;

use anyhow::Result;
use jiff::civil::{Date, Time};

use super::entry::{Edit, Entry};
use super::parse::Section;
use super::pending::Digest;
use super::reader::read;
use super::render::{escape, title};
use super::torn;
use crate::home::{Lock, Mark, conflicts, disk};
use crate::text::{BOM, Encoding};

/// Adds entries that [`super::render`] made.
pub fn append_entries(lock: &Lock, day: Date, entries: &str) -> Result<()> {
    let mut is_announced = false;
    let appended = lock.disk.append(&lock.log(day), &title(day), entries, |offset, length| {
        is_announced = torn::could_tear(offset, length);
        if is_announced {
            torn::announce(lock, Some(day));
        }
    });
    if is_announced {
        torn::announce(lock, None);
    }
    appended
}

/// Writes narrow bytes in a log's own encoding, and holds the first error.
struct Rewriter<'a> {
    out: &'a mut dyn Write,
    encoding: Encoding,
    at_line_start: bool,
    is_empty: bool,
    result: Result<()>,
}

impl Rewriter<'_> {
    fn write(&mut self, narrow: &[u8]) {
        if self.result.is_ok() && !narrow.is_empty() {
            self.result = self.out.write_all(&self.encoding.restore(narrow)).map_err(Into::into);
            self.at_line_start = narrow.ends_with(b"\n") || narrow == BOM;
            self.is_empty = false;
        }
    }
}

/// `edit` gets each section in turn, and then `None`.
fn rewrite(
    lock: &Lock,
    day: Date,
    mut edit: impl FnMut(Option<&Section>, &mut Rewriter),
) -> Result<()> {
    let path = lock.log(day);
    let encoding = disk::open(&path)?
        .map_or(Ok(Encoding::default()), |(mut file, _)| disk::encoding_of(&mut file))?;
    lock.disk.replace_with(&path, |out| {
        let mut rewriter =
            Rewriter { out, encoding, at_line_start: true, is_empty: true, result: Ok(()) };
        read(&path, Mark::default(), |section| edit(Some(&section), &mut rewriter))?;
        edit(None, &mut rewriter);
        rewriter.result
    })?;
    conflicts::remove_copies(lock, &path)
}

/// Puts each rendered entry before the first that is later than it. They come in time order.
pub fn insert(
    lock: &Lock,
    day: Date,
    entries: impl Iterator<Item = (Time, Result<String>)>,
) -> Result<()> {
    let mut entries = entries.peekable();
    rewrite(lock, day, |section, out| {
        let is_due = |(time, _): &(Time, _)| {
            section.is_none_or(|section| section.time.is_some_and(|next| *time < next))
        };
        while let Some((_, entry)) = entries.next_if(is_due) {
            let lead = if out.is_empty {
                title(day)
            } else {
                "\n".repeat(usize::from(!out.at_line_start))
            };
            match entry {
                Ok(entry) => [lead, entry].iter().for_each(|text| out.write(text.as_bytes())),
                Err(error) => out.result = Err(error),
            }
        }
        out.write(section.map_or(&[], |section| section.bytes));
    })
}

pub fn remove(
    lock: &Lock,
    day: Date,
    mut should_remove: impl FnMut(&Entry) -> bool,
    should_remove_edit: impl Fn(&Edit) -> bool,
) -> Result<()> {
    rewrite(lock, day, |section, out| {
        if let Some(section) = section {
            section.without(&mut should_remove, &should_remove_edit, |bytes| out.write(bytes));
        }
    })
}

/// Replaces the text of the entries for which `new_text` has one. The digest changes with it, since
/// the old one would confirm a guess at what was removed.
pub fn reword(lock: &Lock, day: Date, new_text: impl Fn(&str) -> Option<String>) -> Result<()> {
    rewrite(lock, day, |section, out| {
        let Some(section) = section else { return };
        let mut from = 0;
        section.each_entry(|parsed| {
            let Some(new) = new_text(&parsed.entry.text) else { return };
            if let Some(old) = parsed.entry.origin.digest.map(|digest| format!(" digest={digest}"))
                && let Some(at) =
                    memchr::memmem::find(&section.bytes[from..parsed.text_start], old.as_bytes())
            {
                out.write(&section.bytes[from..from + at]);
                out.write(format!(" digest={}", Digest::of(&new)).as_bytes());
                from += at + old.len();
            }
            let mut written = String::new();
            if parsed.entry.origin.id.is_some() {
                escape(&new, &mut written)
            } else {
                written = new
            }
            out.write(&section.bytes[from..parsed.text_start]);
            out.write(written.as_bytes());
            from = parsed.text_end;
        });
        out.write(&section.bytes[from..]);
    })
}
