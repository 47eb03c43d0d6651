//! A file that is missing, empty or zeroed was lost, and nobody deleted what it held. Writing to it
//! takes that sign away, so each writer first notes the loss.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::{Home, Lock, slashed};
use crate::merge::has_zeros;
use crate::text;
use crate::trace::OrTrace;

/// Takes a file's bytes, or `None` for no file.
pub fn is_lost(stored: Option<&[u8]>) -> bool {
    let text = text::decode(stored.unwrap_or_default());
    text.trim().is_empty() || has_zeros(text.as_bytes())
}

fn path(home: &Home) -> PathBuf {
    home.sync_folder().join("lost")
}

/// The names of the files that were written while lost, since the last sync.
pub fn noted(home: &Home) -> Result<HashSet<String>> {
    Ok(home.read_text(&path(home))?.unwrap_or_default().lines().map(str::to_owned).collect())
}

pub fn note(lock: &Lock, name: &str) -> Result<()> {
    lock.disk.append(&path(lock), "", &format!("{name}\n"))
}

/// For when a sync has restored these files.
pub fn clear(lock: &Lock, restored: &HashSet<String>) -> Result<()> {
    let rest: String = noted(lock)?.difference(restored).flat_map(|name| [name, "\n"]).collect();
    if rest.is_empty() { lock.remove(&path(lock)) } else { lock.replace(&path(lock), rest) }
}

impl Lock<'_> {
    /// A note that cannot be written must not cost the change that follows it.
    pub fn note_if_lost(&self, file: &Path, stored: Option<&[u8]>) {
        if self.is_dry_run() || !is_lost(stored) {
            return;
        }
        if file.starts_with(self.conversations()) {
            self.remove(&self.receipts_of(file)).or_trace();
        }
        if self.sync_folder().exists() {
            let name = slashed(file.strip_prefix(&self.root).unwrap_or(file));
            note(self, &name).or_trace();
        }
    }
}
