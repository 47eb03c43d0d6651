//! `forget --secrets`: puts what is already stored through today's filter. Entries keep their place
//! and their id.

use anyhow::Result;

use super::Writer;
use super::logs::ShownEntry;
use crate::model::{Mark, REDACTED, text};
use crate::store::{checkpoints, index, log, state, sync};

/// What changed, or in a dry run would.
#[derive(Default)]
pub struct Scrubbed {
    /// With only the line of their first change, as it is afterwards.
    pub entries: Vec<ShownEntry>,
    pub pins: Vec<String>,
    pub checkpoints: usize,
}

impl Writer<'_> {
    /// Removes all that holds pieces of text and can be worked out again.
    pub(super) fn drop_caches(&self) -> Result<()> {
        index::delete(&self.lock)?;
        state::remove_quotations(&self.lock)?;
        if self.home.is_dry_run() { Ok(()) } else { self.lock.remove_leftovers() }
    }

    pub fn scrub(&self) -> Result<Scrubbed> {
        self.require_privacy()?;
        if !self.home.is_dry_run() {
            self.log_spooled(None)?;
        }
        let (mut scrubbed, mut days) = (Scrubbed::default(), Vec::new());
        let filtered = |said: &str| {
            let filtered = self.filter.apply(said.to_owned());
            // An entry with no text would no longer be one.
            (filtered != said).then(|| {
                if filtered.trim().is_empty() { format!("{REDACTED}private]") } else { filtered }
            })
        };
        for day in log::days(&self.home)? {
            log::read(&self.home.log(day), Mark::default(), |section| {
                section.each_entry(|log::Parsed { entry, .. }| {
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

        let mut pin_file = self.pin_file()?;
        scrubbed.pins = pin_file.reword(filtered);
        if !scrubbed.pins.is_empty() {
            pin_file.save(&self.lock)?;
        }
        for path in checkpoints::all(&self.home)? {
            scrubbed.checkpoints += usize::from(checkpoints::reword(&self.lock, &path, filtered)?);
        }
        if !self.home.is_dry_run() {
            self.drop_caches()?;
            sync::note_forgetting(&self.lock)?;
            for day in days {
                log::reword(&self.lock, day, filtered)?;
                log::remove(&self.lock, day, |_| false, |edit| filtered(&edit.path).is_some())?;
            }
        }
        Ok(scrubbed)
    }
}

fn first_change(old: &str, new: &str) -> String {
    let same = old.chars().zip(new.chars()).take_while(|(old, new)| old == new).count();
    text::excerpt(&new.chars().skip(same.saturating_sub(40)).take(400).collect::<String>(), 100)
}
