//! `.sync/removed/`: each file from which a sync has removed something, as it was before. A folder
//! there is named for its sync's time, and is laid out like a data home, so `import` takes it back.

use std::path::PathBuf;

use anyhow::Result;
use jiff::SignedDuration;

use super::all_in;
use super::files::{Kind, SyncedFile};
use crate::home::{Home, Lock, Unwanted, disk, purge_file};
use crate::redact::Filter;

const KEPT_FOR: SignedDuration = SignedDuration::from_hours(30 * 24);
const TIME: &str = "%Y%m%d-%H%M%S";

pub fn folder(home: &Home) -> PathBuf {
    home.sync_folder().join("removed")
}

/// The copy passes the filter, since what was removed may be a secret.
pub fn keep(lock: &Lock, filter: &Filter, file: &SyncedFile, text: &str) -> Result<()> {
    lock.keep_out_of_git(&lock.sync_folder())?;
    let time = lock.now().strftime(TIME).to_string();
    let paths = (1..).map(|copy| file.path(&folder(lock).join(format!("{time}-{copy}"))));
    let path = paths.into_iter().find(|path| !path.exists()).unwrap_or_default();
    let filtered = file.format().purge(lock, &path, text, filter);
    filtered.map_or(Ok(()), |filtered| lock.disk.replace(&path, filtered.as_bytes()))
}

pub fn removed_files(home: &Home) -> Result<Vec<(SyncedFile, PathBuf)>> {
    let mut files = Vec::new();
    for root in disk::children(&folder(home))? {
        files.extend(all_in(&root)?.into_iter().map(|file| (file.clone(), file.path(&root))));
    }
    Ok(files)
}

pub fn purge_removed(home: &Home, unwanted: &dyn Unwanted) -> Result<()> {
    for (file, path) in removed_files(home)? {
        purge_file(home, file.format(), &path, unwanted)?;
        // The person edits the identity files themselves, but cannot be expected to know of this copy.
        if file.kind == Kind::Identity
            && unwanted.has_text(&home.read_text(&path)?.unwrap_or_default())
        {
            home.lock()?.remove(&path)?;
        }
    }
    Ok(())
}

pub fn drop_old(lock: &Lock) -> Result<()> {
    let oldest = lock.now().saturating_sub(KEPT_FOR)?.strftime(TIME).to_string();
    let is_old = |path: &PathBuf| path.file_name().is_some_and(|name| *name < *oldest);
    for path in disk::children(&folder(lock))?.into_iter().filter(is_old) {
        lock.remove_folder(&path)?;
    }
    Ok(())
}
