//! Adds to a log. Hooks only ever append, and `import` puts entries where they belong in time.

use std::collections::HashMap;

use anyhow::Result;
use jiff::civil::{Date, Time};

use super::render::title;
use super::{ActionKind, receipts, sections_in, torn};
use crate::home::{Lock, Mark};
use crate::id::Id;
use crate::text;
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

/// Puts each rendered entry before the first of its day's log that is later than it. A day's
/// entries come in time order. Returns the mark of each log's new end.
pub fn insert(lock: &Lock, days: &[(Date, Vec<(Time, String)>)]) -> Result<Vec<(Date, Mark)>> {
    let mut logs = Vec::new();
    for (day, entries) in days {
        let stored = lock.read(&lock.log(*day))?;
        lock.note_if_lost(&lock.log(*day), stored.as_deref());
        logs.push((
            lock.log(*day),
            with_entries(&text::decode(&stored.unwrap_or_default()), *day, entries),
        ));
    }
    lock.disk.replace_each(&logs)?;
    let mut ends = Vec::new();
    for ((day, _), (_, log)) in days.iter().zip(&logs) {
        receipts::note_all(lock, *day, log)?;
        ends.push((*day, Mark::after(log.as_bytes())));
    }
    Ok(ends)
}

fn with_entries(log: &str, day: Date, entries: &[(Time, String)]) -> String {
    let mut entries = entries.iter().peekable();
    let mut merged = if log.is_empty() { title(day) } else { String::new() };
    for section in sections_in(log) {
        while let Some((_, entry)) = entries.next_if(|(time, _)| Some(*time) < section.time) {
            merged += entry;
        }
        merged += section.text;
    }
    if !merged.ends_with('\n') {
        merged.push('\n');
    }
    merged.extend(entries.map(|(_, entry)| entry.as_str()));
    merged
}

/// Rewrites those of the day's actions whose ids are given.
pub fn replace_actions(lock: &Lock, day: Date, new: &HashMap<Id, ActionKind>) -> Result<()> {
    let Some(log) = lock.read_text(&lock.log(day))? else { return Ok(()) };
    let changed: String = sections_in(&log).map(|section| section.with_actions(new)).collect();
    lock.disk.replace(&lock.log(day), changed.as_bytes())
}
