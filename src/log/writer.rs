//! Adds to a log. Hooks only ever append, and `import` puts entries where they belong in time.

use std::collections::HashMap;
use std::io::Write;
use std::path::Path;

use anyhow::Result;
use jiff::civil::{Date, Time};

use super::parse::Section;
use super::render::title;
use super::{ActionKind, read, receipts, sections_in, torn};
use crate::home::{Lock, Mark};
use crate::id::Id;
use crate::trace::OrTrace;

/// Adds rendered entries, which may come in several pieces.
pub fn append_entries(lock: &Lock, day: Date, pieces: &[&str]) -> Result<()> {
    let mut is_announced = false;
    let appended =
        lock.disk.append_pieces(&lock.log(day), &title(day), pieces, |offset, length| {
            if offset == 0 {
                lock.note_if_lost(&lock.log(day), None);
            }
            is_announced = torn::could_tear(offset, length);
            if is_announced {
                torn::announce(lock, Some(day));
            }
        });
    if is_announced {
        torn::announce(lock, None);
    }
    appended?;
    // The middle piece is the text of a huge message, which its receipt does not need.
    let outer =
        if let [opening, _, closing] = pieces { &[*opening, "…", *closing] } else { pieces };
    receipts::note_added(lock, day, &outer.concat()).or_trace();
    Ok(())
}

/// Puts each entry before the first of its day's log that is later than it. A day's entries come in time
/// order, and `rendered` gives the text of one.
pub fn insert<E: Sync>(
    lock: &Lock,
    days: &[(Date, Vec<(Time, E)>)],
    rendered: impl Fn(&E) -> Result<String> + Sync,
) -> Result<()> {
    let logs: Vec<_> = days.iter().map(|new| (lock.log(new.0), new)).collect();
    for (path, _) in &logs {
        lock.note_if_lost(path, lock.read(path)?.as_deref());
    }
    lock.disk.replace_each(&logs, |path, (day, entries), out| {
        let entries = entries.iter().map(|(time, entry)| (*time, rendered(entry)));
        copy_with_entries(path, *day, entries, out)
    })?;
    for (path, (day, _)) in &logs {
        receipts::note_all(lock, *day, &lock.read_text(path)?.unwrap_or_default())?;
    }
    Ok(())
}

/// Rewrites those of the day's actions whose ids are given.
pub fn replace_actions(lock: &Lock, day: Date, new: &HashMap<Id, ActionKind>) -> Result<()> {
    let Some(log) = lock.read_text(&lock.log(day))? else { return Ok(()) };
    let changed: String = sections_in(&log).map(|section| section.with_actions(new)).collect();
    lock.disk.replace(&lock.log(day), changed.as_bytes())
}

fn copy_with_entries(
    path: &Path,
    day: Date,
    entries: impl Iterator<Item = (Time, Result<String>)>,
    out: &mut dyn Write,
) -> Result<()> {
    let mut entries = entries.peekable();
    // What must come before a new entry, given all that has been written.
    let mut lead = title(day);
    let mut copy = |section: Option<&Section>| {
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
    let mut copied = Ok(());
    read(path, Mark::default(), |section| {
        if copied.is_ok() {
            copied = copy(Some(&section));
        }
    })?;
    copied.and_then(|()| copy(None))
}
