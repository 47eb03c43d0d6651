//! Forgetting on a remote that git-remote-gcrypt encrypts.
//!
//! gcrypt keeps every object that was ever pushed, even through a forced push or its own repacking.
//! So a new store is made beside our git folder, and then takes the place of the old one.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::git::{Git, Refusal};
use crate::home::{Disk, disk};

/// The branch of a git repository on which gcrypt keeps its files, unless the address names another.
const USUAL_BRANCH: &str = "master";
/// gcrypt's name for the file that lists all the others.
const MANIFEST: &str = "91bd0c092128cf2e60e1a608c31e92caf1f9c1595f83f2890ef17c0e4881aa0a";

impl Git {
    /// Where the encrypted files are kept, if the remote is such a one.
    pub fn encrypted_store(&self) -> Option<&str> {
        self.remote.strip_prefix("gcrypt::")
    }

    /// gcrypt takes a repository that it cannot reach for an empty one.
    pub fn ensure_store_is_reachable(&self) -> Result<()> {
        let address = self.encrypted_store().and_then(|store| store.split('#').next());
        let repository = address.filter(|address| !is_copied_to(address) && !is_folder(address));
        repository.map_or(Ok(()), |address| self.run("ls-remote --", &[address]).map(drop))
    }

    /// Like [`Self::push`], and nothing is left of what was pushed before.
    pub fn replace_encrypted(
        &self,
        store: &str,
        commit: &str,
        tip: Option<&str>,
    ) -> Result<Option<Refusal>> {
        let refuse =
            |why: &str| Ok(Some(Refusal { error: anyhow::anyhow!("{why}"), is_rejection: true }));
        let (address, branch) = store.split_once('#').unwrap_or((store, USUAL_BRANCH));
        if is_copied_to(address) {
            return refuse("gcrypt's files there cannot be replaced from here");
        }
        let scratch = tempfile::tempdir_in(&self.folder)?;
        let new_store = self.at(scratch.path(), address);
        let is_folder = is_folder(address);
        let mut old_commit = None;
        if !is_folder {
            new_store.start_anew("sha1")?;
            let listed =
                new_store.run("ls-remote --", &[address, &format!("refs/heads/{branch}")])?;
            old_commit = listed.split('\t').next().map(str::to_owned);
        }
        let to_new_store = self.at(&self.folder, &format!("gcrypt::{}", scratch.path().display()));
        if let Some(refusal) = to_new_store.push(commit, None)? {
            return Ok(Some(refusal));
        }
        let refs = self.refs()?;
        if !refs.others.is_empty() {
            refuse("the encrypted remote has other branches, which would be lost")
        } else if refs.tip.as_deref() != tip {
            refuse("another machine has pushed meanwhile")
        } else if is_folder {
            replace_files(scratch.path(), Path::new(address)).map(|()| None)
        } else {
            new_store.push_to(branch, &format!("refs/heads/{USUAL_BRANCH}"), old_commit.as_deref())
        }
    }
}

/// The manifest is replaced once its packs are there, and the old packs go only after that.
fn replace_files(new: &Path, store: &Path) -> Result<()> {
    let old_files = disk::children(store)?;
    let mut files = disk::children(new)?;
    files.sort_by_key(|file| file.ends_with(MANIFEST));
    for file in &files {
        Disk::default()
            .replace(&store.join(file.file_name().unwrap_or_default()), &fs::read(file)?)?;
    }
    let is_pack = |path: &&PathBuf| {
        let name = path.file_name().unwrap_or_default().as_encoded_bytes();
        name.len() >= 56 && name.iter().all(u8::is_ascii_hexdigit) && !path.ends_with(MANIFEST)
    };
    old_files.iter().filter(is_pack).try_for_each(|pack| Disk::default().remove(pack))
}

fn is_copied_to(address: &str) -> bool {
    ["rsync://", "sftp://", "rclone://"].iter().any(|scheme| address.starts_with(scheme))
}

fn is_folder(address: &str) -> bool {
    address.starts_with('/') && !Path::new(address).join("HEAD").exists()
}
