//! `forget --secrets`: puts what is already stored through today's filter. Entries keep their place
//! and their id.

use anyhow::Result;

use crate::home::{Lock, Mark, state};
use crate::log::{self, PlacedEntry, ShownEntry};
use crate::pins::PinFile;
use crate::redact::REDACTED;
use crate::{checkpoints, ingest, sync, text};

/// What changed, or in a dry run would.
#[derive(Default)]
pub struct Scrubbed {
    /// With only the line of their first change, as it is afterwards.
    pub entries: Vec<ShownEntry>,
    pub pins: Vec<String>,
    pub checkpoints: usize,
}

pub fn redact_secrets(lock: &Lock) -> Result<Scrubbed> {
    lock.require_privacy()?;
    if !lock.is_dry_run() {
        ingest::log_spooled(lock, None)?;
    }
    let (mut scrubbed, mut days) = (Scrubbed::default(), Vec::new());
    let filtered = |said: &str| {
        let filtered = lock.filter.apply(said.to_owned());
        // An entry with no text would no longer be one.
        (filtered != said).then(|| {
            if filtered.trim().is_empty() { format!("{REDACTED}private]") } else { filtered }
        })
    };
    for day in log::days(lock)? {
        log::read(&lock.log(day), Mark::default(), |section| {
            section.each_entry(|PlacedEntry { entry, .. }| {
                if let Some(new) = filtered(&entry.text) {
                    scrubbed.entries.push(ShownEntry {
                        text: first_change(&entry.text, &new),
                        ..ShownEntry::new(day, &entry)
                    });
                    days.push(day);
                }
            });
            section.each_edit(|edit, _| days.extend(filtered(&edit.path).map(|_| day)));
        })?;
    }
    days.dedup();

    let mut pin_file = PinFile::load(lock)?;
    scrubbed.pins = pin_file.reword(filtered);
    if !scrubbed.pins.is_empty() {
        pin_file.save(lock)?;
    }
    for path in checkpoints::all(lock)? {
        scrubbed.checkpoints += usize::from(checkpoints::reword(lock, &path, filtered)?);
    }
    if !lock.is_dry_run() {
        state::drop_caches(lock)?;
        sync::note_forgetting(lock)?;
        for day in days {
            log::reword(lock, day, filtered)?;
            log::remove(lock, day, |_| false, |edit| filtered(&edit.path).is_some())?;
        }
    }
    Ok(scrubbed)
}

fn first_change(old: &str, new: &str) -> String {
    let same = old.chars().zip(new.chars()).take_while(|(old, new)| old == new).count();
    text::excerpt(&new.chars().skip(same.saturating_sub(40)).take(400).collect::<String>(), 100)
}
