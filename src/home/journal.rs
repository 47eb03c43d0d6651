//! `.sync/journal`: what this machine has done since the last sync that its files cannot show. A log
//! that was lost and begun anew looks like one that was edited, and many unpins look like a loss.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::lock::Lock;
use super::{Format, Home, conflicts, file_version, slashed};
use crate::id::Id;
use crate::text;
use crate::trace::OrTrace;

#[derive(Default)]
pub struct SyncJournal {
    /// The files that were missing or damaged when they were written, by their path in the home.
    pub created: HashSet<String>,
    /// The pins and entries that a command has removed.
    pub removed: HashSet<Id>,
    text: String,
}

fn path(home: &Home) -> PathBuf {
    home.sync_folder().join("journal")
}

impl SyncJournal {
    pub fn load(home: &Home) -> Result<Self> {
        let text = home.read_text(&path(home))?.unwrap_or_default();
        let after = |kind| text.lines().filter_map(move |line| line.strip_prefix(kind));
        let created = after("created ").map(str::to_owned).collect();
        Ok(Self { created, removed: after("removed ").map(Id::from_label).collect(), text })
    }

    /// Drops the lines that were loaded, and keeps those that came since.
    pub fn clear(&self, lock: &Lock) -> Result<()> {
        match Self::load(lock)?.text.strip_prefix(&self.text) {
            Some("") => lock.remove(&path(lock)),
            Some(rest) => lock.disk.replace(&path(lock), rest.as_bytes()),
            None => Ok(()),
        }
    }
}

impl Lock<'_> {
    /// To be called before the file is written.
    pub fn note_if_missing(&self, file: &Path) {
        if file_version(file).is_none_or(|(length, _)| length == 0) {
            self.note_begun_anew(file);
        }
    }

    /// To be called with a file's bytes before it is rewritten, which may take away the sign of the damage.
    /// So may merging it with a conflict copy.
    pub fn note_if_damaged(&self, format: &dyn Format, file: &Path, bytes: &[u8]) {
        if format.looks_damaged(&text::decode(bytes)) || !conflicts::copies_of(file).is_empty() {
            self.note_begun_anew(file);
        }
    }

    fn note_begun_anew(&self, file: &Path) {
        self.note(&format!("created {}\n", slashed(file.strip_prefix(&self.root).unwrap_or(file))));
    }

    pub fn note_removed(&self, ids: impl Iterator<Item = Id>) {
        self.note(&ids.map(|id| format!("removed {id}\n")).collect::<String>());
    }

    /// A line that cannot be written must not cost the change that it tells of.
    fn note(&self, lines: &str) {
        if !lines.is_empty() && !self.is_dry_run() && self.sync_folder().exists() {
            self.disk.append(&path(self), "", lines).or_trace();
        }
    }
}
