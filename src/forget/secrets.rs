//! `forget --secrets`: puts what is already stored through today's filter. Entries keep their place
//! and their id.

use std::collections::BTreeSet;

use anyhow::Result;

use super::{purge_checkpoints, purge_logs};
use crate::home::{Lock, Mark, Unwanted, purge_file, state};
use crate::log::{self, LogItem, PlacedEntry, ShownEntry};
use crate::pins::{PinFile, PinFormat};
use crate::redact::{Filter, REDACTED};
use crate::{ingest, sync, text};

/// What changed, or in a dry run would.
#[derive(Default)]
pub struct Redacted {
    /// With only the line of their first change, as it is afterwards.
    pub entries: Vec<ShownEntry>,
    pub pins: Vec<String>,
    pub checkpoints: usize,
}

impl Unwanted for Filter {
    fn redact(&self, text: &str) -> Option<String> {
        match self.apply(text.to_owned()) {
            filtered if filtered == text => None,
            // An entry with no text would no longer be one.
            filtered if filtered.trim().is_empty() => Some(format!("{REDACTED}private]")),
            filtered => Some(filtered),
        }
    }
}

pub fn redact_secrets(lock: &Lock) -> Result<Redacted> {
    lock.require_privacy()?;
    if !lock.is_dry_run() {
        ingest::log_spooled(lock, None)?;
    }
    let filter = &lock.filter;
    let mut redacted = Redacted::default();
    let mut days = BTreeSet::new();
    for day in log::days(lock)? {
        log::read(&lock.log(day), Mark::default(), |section| {
            for item in section.items() {
                match item {
                    LogItem::Entry(PlacedEntry { entry, .. }) => {
                        let Some(new) = filter.redact(&entry.text) else { continue };
                        let text = first_change(&entry.text, &new);
                        redacted.entries.push(ShownEntry { text, ..ShownEntry::new(day, &entry) });
                        days.insert(day);
                    }
                    LogItem::Edit(edit, _) => days.extend(filter.redact(&edit.path).map(|_| day)),
                }
            }
        })?;
    }
    let pins = PinFile::load(lock)?.pins();
    redacted.pins = pins.iter().filter_map(|pin| filter.redact(&pin.text)).collect();

    sync::note_forgetting(lock)?;
    state::remove_all_quotations(lock)?;
    if !redacted.pins.is_empty() {
        purge_file(lock, &PinFormat, &lock.pins(), filter)?;
    }
    redacted.checkpoints = purge_checkpoints(lock, filter)?;
    purge_logs(lock, &days, filter)?;
    Ok(redacted)
}

fn first_change(old: &str, new: &str) -> String {
    let same = old.chars().zip(new.chars()).take_while(|(old, new)| old == new).count();
    text::excerpt(&new.chars().skip(same.saturating_sub(40)).take(400).collect::<String>(), 100)
}
