//! Creates the data home.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use walkdir::WalkDir;

use super::{FORMAT, Home, Lock, disk};
use crate::platform;
use crate::trace::OrTrace;

pub const DEFAULT_IDENTITY: [(&str, &str); 3] = [
    ("IDENTITY.md", include_str!("defaults/IDENTITY.md")),
    ("SOUL.md", include_str!("defaults/SOUL.md")),
    ("USER.md", include_str!("defaults/USER.md")),
];

impl Home {
    /// Creates the home on its first use. After that it does not even take the lock.
    pub fn ensure_created(&self) -> Result<()> {
        if self.is_created() { Ok(()) } else { self.lock().map(drop) }
    }

    /// Whether a first use has got to its end.
    pub fn is_created(&self) -> bool {
        self.conversations().exists() && self.identity().exists() && !self.unfinished().exists()
    }

    /// A folder that stands while the identity files are being made. It needs no room for data, so
    /// a disk that is too full for those files can still hold it.
    fn unfinished(&self) -> PathBuf {
        self.root.join(".creating")
    }

    /// Removes the copies of text that a migration has kept, and the half-made rewrites of killed processes.
    pub fn remove_leftovers(&self) -> Result<()> {
        self.lock()?.remove_folder(&self.before_migration())?;
        let files = WalkDir::new(&self.root).max_depth(3).follow_links(true).into_iter();
        let files =
            files.filter_entry(|entry| entry.file_name() != ".git").filter_map(OrTrace::or_trace);
        for file in files.filter(|file| disk::is_temporary(file.path())) {
            self.lock()?.remove(file.path())?;
        }
        Ok(())
    }

    /// Proves that files can be made in `folder`, or in the nearest folder above it that exists.
    pub fn check_writable(folder: &Path) -> Result<()> {
        let existing = folder.ancestors().find(|folder| folder.exists()).unwrap_or(folder);
        let probe = tempfile::tempfile_in(existing).and_then(|mut file| file.write_all(b"probe"));
        probe.with_context(|| disk::cannot("write in", existing))
    }
}

impl Lock<'_> {
    /// Creates the home on first use. After that, an identity file that the person deletes stays
    /// deleted.
    pub fn ensure_home(&self) -> Result<()> {
        if self.is_created() { Ok(()) } else { self.create_home().map(drop) }
    }

    /// Adds whatever is missing, and returns the identity files that were.
    pub fn create_home(&self) -> Result<Vec<PathBuf>> {
        self.create_folder(&self.unfinished())?;
        let present = disk::children(&self.identity())?;
        let mut created = Vec::new();
        for (name, text) in DEFAULT_IDENTITY {
            let has_name =
                |path: &PathBuf| path.file_name().is_some_and(|own| own.eq_ignore_ascii_case(name));
            if !present.iter().any(has_name) {
                let path = self.identity().join(name);
                self.disk.replace(&path, text.as_bytes())?;
                created.push(path);
            }
        }
        self.create_folder(&self.root.join("config"))?;
        self.ensure_gitignore()?;
        if !self.format_file().exists() {
            self.set_format(FORMAT)?;
        }
        self.create_folder(&self.conversations())?;
        self.remove_folder(&self.unfinished())?;
        Ok(created)
    }

    /// For people who keep the home in git. A file of their own is left as it is.
    pub fn ensure_gitignore(&self) -> Result<()> {
        let path = self.root.join(".gitignore");
        if path.symlink_metadata().is_ok() { Ok(()) } else { self.disk.replace(&path, b"state/\n") }
    }

    /// For a folder that describes this machine alone.
    pub fn keep_out_of_git(&self, folder: &Path) -> Result<()> {
        let path = folder.join(".gitignore");
        if path.exists() || self.is_dry_run() { Ok(()) } else { self.disk.refresh(&path, b"*\n") }
    }

    pub fn set_format(&self, format: &str) -> Result<()> {
        self.keep_out_of_git(&self.local_folder())?;
        if self.is_dry_run() { Ok(()) } else { self.replace(&self.format_file(), format) }
    }

    fn create_folder(&self, folder: &Path) -> Result<()> {
        if self.is_dry_run() {
            return Ok(());
        }
        platform::create_private_folder(folder).with_context(|| disk::cannot("create", folder))
    }

    pub fn remove_folder(&self, folder: &Path) -> Result<()> {
        if self.is_dry_run() || !folder.exists() {
            return Ok(());
        }
        match std::fs::remove_dir_all(folder) {
            // On some disks a file that is open stays listed until it is closed, though nobody can open it again.
            Err(error)
                if error.kind() == std::io::ErrorKind::DirectoryNotEmpty && cfg!(windows) =>
            {
                Ok(())
            }
            removed => removed.with_context(|| disk::cannot("remove", folder)),
        }
    }

    pub fn replace(&self, path: &Path, bytes: impl AsRef<[u8]>) -> Result<()> {
        self.disk.replace(path, bytes.as_ref())
    }

    pub fn remove(&self, path: &Path) -> Result<()> {
        self.disk.remove(path)
    }
}
