//! Text that was logged before its folder came under `exclude` is named before it is first pushed. The
//! files that hold it wait for the sync after the one in which a person has read that.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashSet};
use std::path::PathBuf;

use anyhow::Result;

use super::files::SyncedFile;
use crate::home::{Cutoff, ExcludedProjects, Home, Lock, Unwanted, label};
use crate::id::Id;
use crate::merge::PartHash;
use crate::text;

/// Finds the excluded projects that have not been named yet.
pub struct Excluded<'a> {
    home: &'a Home,
    projects: ExcludedProjects,
    named: String,
    found: RefCell<BTreeSet<String>>,
}

fn path(home: &Home) -> PathBuf {
    home.sync_folder().join("excluded")
}

impl<'a> Excluded<'a> {
    pub fn load(home: &'a Home) -> Result<Self> {
        Ok(Self {
            home,
            projects: ExcludedProjects::load(home),
            named: home.read_text(&path(home))?.unwrap_or_default(),
            found: RefCell::default(),
        })
    }

    /// The projects of which the file has something that the remote lacks.
    pub fn projects_in(
        &self,
        file: &SyncedFile,
        bytes: &[u8],
        synced: Option<&[PartHash]>,
    ) -> BTreeSet<String> {
        if self.home.config.exclude.is_empty() {
            return BTreeSet::new();
        }
        let without =
            file.format().purge(self.home, &file.path(&self.home.root), &text::decode(bytes), self);
        let mut found = self.found.take();
        if let Some(synced) = synced
            && !found.is_empty()
        {
            let harmless: HashSet<_> = file
                .outline(without.unwrap_or_default().as_bytes())
                .into_iter()
                .chain(synced.iter().copied())
                .collect();
            if file.outline(bytes).iter().all(|part| harmless.contains(part)) {
                found.clear();
            }
        }
        found
    }

    pub fn note_named(lock: &Lock, projects: &BTreeSet<String>) -> Result<()> {
        let lines: String = projects.iter().map(|name| format!("{}\n", Id::of(name))).collect();
        lock.append_without_lock(&path(lock), "", &lines)
    }
}

impl Unwanted for Excluded<'_> {
    fn cutoff(&self, label: Option<&str>) -> Option<Cutoff> {
        let label = label?;
        let name = label::path(label);
        let is_new = self.projects.has(label) && !self.named.contains(&Id::of(name).to_string());
        self.found.borrow_mut().extend(is_new.then(|| name.to_owned()));
        is_new.then_some(Cutoff::EVERYTHING)
    }
}
