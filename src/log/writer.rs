//! Adds to a log. Hooks only ever append, and `import` puts entries where they belong in time.

use std::io::Write;

use anyhow::Result;
use jiff::civil::{Date, Time};

use super::parse::Section;
use super::render::title;
use super::{read, torn};
use crate::home::{Lock, Mark, conflicts};

/// Adds entries that [`super::render`] made.
pub fn append_entries(lock: &Lock, day: Date, entries: &str) -> Result<()> {
    lock.note_if_missing(&lock.log(day));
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

/// Puts each rendered entry before the first that is later than it. They come in time order.
pub fn insert(
    lock: &Lock,
    day: Date,
    entries: impl Iterator<Item = (Time, Result<String>)>,
) -> Result<()> {
    let path = lock.log(day);
    lock.note_if_missing(&path);
    lock.note_if_damaged(&path, &[]);
    let mut entries = entries.peekable();
    // What must come before a new entry, given all that has been written.
    let mut lead = title(day);
    let mut copy = |section: Option<&Section>, out: &mut dyn Write| {
        let is_due = |(time, _): &(Time, _)| {
            section.is_none_or(|section| section.time.is_some_and(|next| *time < next))
        };
        while let Some((_, entry)) = entries.next_if(is_due) {
            out.write_all((std::mem::take(&mut lead) + &entry?).as_bytes())?;
        }
        if let Some(Section { text, .. }) = section.filter(|section| !section.text.is_empty()) {
            out.write_all(text.as_bytes())?;
            lead = "\n".repeat(usize::from(!text.ends_with('\n')));
        }
        anyhow::Ok(())
    };
    lock.disk.replace_with(&path, |out| {
        let mut copied = Ok(());
        read(&path, Mark::default(), |section| {
            if copied.is_ok() {
                copied = copy(Some(&section), out);
            }
        })?;
        copied.and_then(|()| copy(None, out))
    })?;
    conflicts::remove_copies(lock, &path)
}
