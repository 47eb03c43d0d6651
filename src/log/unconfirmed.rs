//! The prompts that are in the log, but may never have reached a model: another hook can block a
//! prompt after ours has logged it. Each has a file in `.local/unconfirmed/`, under its entry's id, until
//! its transcript or a reply shows what became of it.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::{Entry, Role};
use crate::home::{Home, Unwanted, disk};
use crate::id::Id;

/// A hook logs its prompt within this many seconds of its start.
const HOOK_SECONDS: i64 = 5;

#[derive(Default)]
pub struct Unconfirmed(pub Vec<Id>);

impl Unconfirmed {
    pub fn load(home: &Home) -> Result<Self> {
        Self::of_folder(home, &home.root)
    }

    /// Those of the data home at `root`, which may be another.
    pub fn of_folder(home: &Home, root: &Path) -> Result<Self> {
        let files = disk::children(&root.join(home.unconfirmed().strip_prefix(&home.root)?))?;
        let names = files.iter().filter(|file| !home.has_planned_removal(file));
        let ids = names.filter_map(|file| file.file_name()?.to_str().filter(|it| it.len() == 16));
        Ok(Self(ids.map(Id::from_label).collect()))
    }

    pub fn path(home: &Home, entry: Id) -> PathBuf {
        home.unconfirmed().join(entry.to_string())
    }

    /// Readers take no lock, so a prompt may have been logged since the list was loaded.
    pub fn has_entry(&self, home: &Home, entry: &Entry) -> bool {
        if entry.role != Role::User || entry.origin.digest.is_none() {
            return false;
        }
        let Some(id) = entry.id() else { return false };
        let is_new = |at: jiff::Timestamp| at.as_second() + HOOK_SECONDS >= home.now().as_second();
        self.has_id(id)
            || !home.is_dry_run()
                && entry.instant().is_some_and(is_new)
                && Self::path(home, id).exists()
    }
}

impl Unwanted for Unconfirmed {
    fn has_id(&self, id: Id) -> bool {
        self.0.contains(&id)
    }
}
