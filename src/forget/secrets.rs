//! `forget --secrets`: puts what is already stored through today's filter. Entries keep their place
//! and their id.

use std::collections::BTreeSet;

use anyhow::Result;

use super::{all_logs, purge_everywhere};
use crate::home::{Home, Mark, Unwanted};
use crate::id::Id;
use crate::log::{self, Forgotten, LogItem, PlacedEntry, ShownEntry};
use crate::pins::PinFile;
use crate::text;

/// What changed, or in a dry run would.
#[derive(Default)]
pub struct Redacted {
    /// With only the line of their first change, as it is afterwards.
    pub entries: Vec<ShownEntry>,
    /// Commands, and the paths of edited files.
    pub actions: Vec<String>,
    pub pins: Vec<String>,
    pub checkpoints: usize,
}

pub fn redact_secrets(home: &Home) -> Result<Redacted> {
    home.require_privacy()?;
    let filter = &home.filter;
    let mut redacted = Redacted::default();
    let mut logs = BTreeSet::new();
    for (day, path) in all_logs(home)? {
        // What `sync` has kept is purged as well, but would only repeat the list.
        if path.starts_with(home.sync_folder()) {
            continue;
        }
        log::read(&path, Mark::default(), |section| {
            for item in section.items() {
                match item {
                    LogItem::Entry(PlacedEntry { entry, .. }) => {
                        let Some(new) = filter.redact(&entry.text) else { continue };
                        let text = first_change(&entry.text, &new);
                        redacted.entries.push(ShownEntry { text, ..ShownEntry::new(day, &entry) });
                        logs.insert(path.clone());
                    }
                    LogItem::Action(action, _) => {
                        let new = action.kind.redacted(filter);
                        let new = new.iter().flat_map(|new| new.texts()).map(String::as_str);
                        for (old, new) in action.kind.texts().into_iter().zip(new.chain([""])) {
                            if old != new {
                                let new =
                                    if new.is_empty() { &filter.apply(old.clone()) } else { new };
                                redacted.actions.push(first_change(old, new));
                                logs.insert(path.clone());
                            }
                        }
                    }
                }
            }
        })?;
    }
    let pins = PinFile::load(home)?.pins();
    redacted.pins = pins.iter().filter_map(|pin| filter.redact(&pin.text)).collect();

    let run = Forgotten::Secrets(Id::of(uuid::Uuid::new_v4()));
    redacted.checkpoints = purge_everywhere(home, &[run], &logs, filter)?;
    Ok(redacted)
}

fn first_change(old: &str, new: &str) -> String {
    let same = old.chars().zip(new.chars()).take_while(|(old, new)| old == new).count();
    text::excerpt(&new.chars().skip(same.saturating_sub(40)).take(400).collect::<String>(), 100)
}
