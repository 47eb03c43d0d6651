//! The data home's layout, and its creation.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use jiff::civil::Date;
use walkdir::WalkDir;

use super::disk::{self, Disk};
use crate::platform;

pub(super) const DEFAULT_IDENTITY: [(&str, &str); 3] = [
    ("IDENTITY.md", include_str!("defaults/IDENTITY.md")),
    ("SOUL.md", include_str!("defaults/SOUL.md")),
    ("USER.md", include_str!("defaults/USER.md")),
];

pub struct Home {
    pub root: PathBuf,
    pub disk: Disk,
}

impl Home {
    pub fn config(&self) -> PathBuf {
        self.root.join("config").join("config.toml")
    }

    pub fn identity(&self) -> PathBuf {
        self.root.join("identity")
    }

    pub fn user_file(&self) -> PathBuf {
        self.identity().join("USER.md")
    }

    pub fn conversations(&self) -> PathBuf {
        self.root.join("conversations")
    }

    pub fn log(&self, day: Date) -> PathBuf {
        self.conversations().join(format!("{day}.md"))
    }

    pub fn pins(&self) -> PathBuf {
        self.root.join("important.md")
    }

    pub fn checkpoints(&self) -> PathBuf {
        self.root.join("checkpoints")
    }

    pub fn forgotten(&self) -> PathBuf {
        self.root.join("forgotten.txt")
    }

    pub fn state(&self) -> PathBuf {
        self.root.join("state")
    }

    /// Creates the home on first use. After that, an identity file that the person deletes stays deleted.
    pub fn ensure(&self) -> Result<()> {
        if self.conversations().exists() && self.identity().exists() { Ok(()) } else { self.create().map(drop) }
    }

    /// Adds whatever is missing, and returns the identity files that were.
    pub fn create(&self) -> Result<Vec<PathBuf>> {
        let present = disk::children(&self.identity());
        let mut created = Vec::new();
        for (name, text) in DEFAULT_IDENTITY {
            if !present.iter().any(|path| path.file_name().is_some_and(|present| present.eq_ignore_ascii_case(name))) {
                let path = self.identity().join(name);
                self.disk.replace(&path, text.as_bytes())?;
                created.push(path);
            }
        }
        // `conversations` comes last, since it marks the creation as complete.
        for folder in [self.root.join("config"), self.conversations()].iter().filter(|_| !self.disk.is_dry_run()) {
            platform::create_private_folder(folder).with_context(|| disk::cannot("create", folder))?;
        }
        Ok(created)
    }

    /// Proves that files can be made in `folder`, or in the nearest folder above it that exists.
    pub fn check_writable(folder: &Path) -> Result<()> {
        let existing = folder.ancestors().find(|folder| folder.exists()).unwrap_or(folder);
        let probe = tempfile::tempfile_in(existing).and_then(|mut file| std::io::Write::write_all(&mut file, b"probe"));
        probe.with_context(|| disk::cannot("write in", existing))
    }

    /// Removes the half-made rewrites of killed processes, which hold copies of text. The caller holds the lock.
    pub fn sweep(&self) -> Result<()> {
        let files = WalkDir::new(&self.root).max_depth(3).follow_links(true).into_iter();
        let mut leftovers = files
            .filter_entry(|entry| entry.file_name() != ".git")
            .flatten()
            .filter(|entry| entry.file_name().to_string_lossy().starts_with(disk::TEMPORARY));
        leftovers.try_for_each(|entry| self.disk.remove(entry.path()))
    }
}
