//! `.local/logged/DAY` lists what has been written to that day's log, without its text. An entry that is
//! listed, and that the log no longer has, was deleted by hand. That keeps it out for good, though its
//! transcript still has it.
//!
//! A line has the form of a `message` in `forgotten.txt`. It is written after its entry, so a kill in
//! between can never make an entry pass for deleted.

use std::collections::HashSet;
use std::path::Path;

use anyhow::Result;
use jiff::civil::Date;

use super::parse::Section;
use super::{Forgotten, forgotten, read_clipped, sections_in};
use crate::home::{Caches, Home, Lock, Mark, Sources, disk, mark};
use crate::id::Id;
use crate::merge::has_zeros;
use crate::text;

const MESSAGE: &str = "message ";

/// What has been seen of a log that is being read from its top.
#[derive(Default)]
pub struct Present {
    ids: HashSet<Id>,
    has_text: bool,
    has_zeros: bool,
}

impl Present {
    pub fn see(&mut self, section: &Section) {
        self.has_text |= !section.text.trim_ascii().is_empty();
        self.has_zeros |= has_zeros(section.text.trim_ascii_end().as_bytes());
        self.ids.extend(section.id());
        self.ids.extend(section.action_ids());
    }

    /// The lines of what was deleted by hand. A log that was lost has none.
    pub fn deleted(&self, home: &Home, day: Date) -> Result<Vec<Forgotten>> {
        if !self.has_text || self.has_zeros {
            return Ok(Vec::new());
        }
        let listed = read(home, &home.log(day))?;
        let gone =
            listed.lines().filter(|line| id_in(line).is_some_and(|id| !self.ids.contains(&id)));
        Ok(gone.filter_map(forgotten::parse).collect())
    }
}

pub fn deleted_on(home: &Home, day: Date) -> Result<HashSet<Id>> {
    let log = home.log(day);
    if !home.receipts_of(&log).exists() {
        return Ok(HashSet::new());
    }
    let mut present = Present::default();
    read_clipped(&log, Mark::default(), |section| present.see(&section))?;
    Ok(present.deleted(home, day)?.iter().filter_map(Forgotten::message_id).collect())
}

/// Whether the day's log has all that is listed. Each new session asks, so only what the two files have
/// gained since they last agreed is read.
pub fn is_whole(home: &Home, day: Date) -> Result<bool> {
    let log = home.log(day);
    let Some((mut file, length)) = disk::open(&home.receipts_of(&log))? else { return Ok(true) };
    let compare = |agreed: &mut Option<[Mark; 2]>, sources: &mut Sources, _: &mut _| {
        let [in_log, in_list] = agreed.unwrap_or_default();
        let start = mark::seek(&mut file, in_list)?;
        // Since the file was opened, another session may have added to it and saved a later mark.
        let listed = disk::read_all(&mut file, length.saturating_sub(start))?;
        let mut present = Present::default();
        let from = if start == 0 { Mark::default() } else { in_log };
        let covered = read_clipped(&log, from, |section| present.see(&section))?;
        let has_all = (start == 0 || !covered.from_top)
            && text::decode(&listed).lines().filter_map(id_in).all(|id| present.ids.contains(&id));
        *agreed = has_all.then_some([covered.end, mark::set(&mut file, length)?]);
        sources.has_file_changed(&log);
        Ok(())
    };
    let mut caches = Caches::open(home);
    let agreed = caches.get("receipts", Id::of(day.to_string()), compare)?;
    caches.save();
    Ok(agreed.is_some())
}

/// Takes the text that has just been added to the day's log.
pub fn note_added(lock: &Lock, day: Date, added: &str) -> Result<()> {
    note_unlisted(lock, day, added, &HashSet::new())
}

/// Takes the whole of a log that has just been rewritten.
pub fn note_all(lock: &Lock, day: Date, log: &str) -> Result<()> {
    let listed = read(lock, &lock.log(day))?.lines().filter_map(id_in).collect();
    note_unlisted(lock, day, log, &listed)
}

fn note_unlisted(lock: &Lock, day: Date, text: &str, listed: &HashSet<Id>) -> Result<()> {
    if lock.is_dry_run() {
        return Ok(());
    }
    let mut lines = String::new();
    for section in sections_in(text) {
        let entry =
            section.own().and_then(|own| Some((own.entry.id()?, own.entry.pending(lock, day))));
        let all = entry.into_iter().chain(section.action_ids().map(|id| (id, None)));
        for (id, pending) in all.filter(|(id, _)| !listed.contains(id)) {
            lines += &forgotten::render(&Forgotten::Message { id, pending });
        }
    }
    lock.disk.append(&lock.receipts_of(&lock.log(day)), "", &lines)
}

/// For entries that a command has taken out of this log, and that may be logged again.
pub fn withdraw(lock: &Lock, log: &Path, goes: impl Fn(Id) -> bool) -> Result<()> {
    let listed = read(lock, log)?;
    let stays = |line: &&str| !id_in(line).is_some_and(&goes);
    let rest: String = listed.split_inclusive('\n').filter(stays).collect();
    if rest == listed || lock.is_dry_run() {
        return Ok(());
    }
    lock.disk.refresh(&lock.receipts_of(log), rest.as_bytes())
}

/// For an append that did not reach the disk whole, though its receipts may have.
pub fn withdraw_last_missing(lock: &Lock, day: Date) -> Result<()> {
    let (log, missing) = (lock.log(day), deleted_on(lock, day)?);
    let listed = read(lock, &log)?;
    let last: Vec<_> =
        listed.lines().rev().filter_map(id_in).take_while(|id| missing.contains(id)).collect();
    withdraw(lock, &log, |id| last.contains(&id))
}

fn read(home: &Home, log: &Path) -> Result<String> {
    Ok(home.read_text(&home.receipts_of(log))?.unwrap_or_default())
}

fn id_in(line: &str) -> Option<Id> {
    Some(Id::from_label(line.strip_prefix(MESSAGE)?.get(..16)?))
}
