//! What `sync` keeps. The remote, the key and the merge base are in `.sync/`, since they must outlive
//! `state/`. The git folder is only a cache of the remote, so it is in `state/`.

use std::fs::{File, TryLockError};
use std::path::PathBuf;

use anyhow::{Context, Result};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Report;
use super::access::Access;
use super::key::Key;
use crate::home::{Home, Lock, disk};
use crate::id::Id;
use crate::platform;
use crate::trace::OrTrace;

pub fn git_folder(home: &Home) -> PathBuf {
    home.state().join("sync.git")
}

/// `None` for a data home that has joined none.
pub fn remote(home: &Home) -> Result<Option<String>> {
    let file = home.read_text(&home.sync_folder().join("remote"))?;
    Ok(file.map(|text| text.trim().to_owned()).filter(|remote| !remote.is_empty()))
}

fn plain_path(home: &Home) -> PathBuf {
    home.sync_folder().join("plain")
}

/// Whether the person has chosen, on this machine, to push plain text to its remote.
pub fn is_plain(home: &Home) -> bool {
    plain_path(home).exists()
}

/// Keeps the remote's address, and how it is pushed to. A new key is kept only once the remote has it.
pub fn join(lock: &Lock, report: &mut Report, access: &Access) -> Result<()> {
    if remote(lock)?.as_ref() != Some(&report.remote) {
        lock.keep_out_of_git(&lock.sync_folder())?;
        lock.remove(&plain_path(lock))?;
        Key::remove(lock)?;
        lock.replace(&lock.sync_folder().join("remote"), format!("{}\n", report.remote))?;
    }
    match access {
        Access::Encrypted(key) => keep_key(lock, key),
        Access::Plain if !is_plain(lock) => {
            report.has_chosen_plain = true;
            Key::remove(lock)?;
            lock.replace(&plain_path(lock), "This machine was told `sync --plain`.\n")
        }
        Access::NewKey(_) => lock.remove(&plain_path(lock)),
        Access::Plain | Access::ReadOnly(_) => Ok(()),
    }
}

pub fn keep_key(lock: &Lock, key: &Key) -> Result<()> {
    lock.remove(&plain_path(lock))?;
    key.save(lock)
}

pub fn leave(lock: &Lock) -> Result<()> {
    lock.remove_folder(&lock.sync_folder())?;
    lock.remove_folder(&git_folder(lock))?;
    lock.remove(&outcome_path(lock))
}

fn forgetting_path(home: &Home) -> PathBuf {
    home.sync_folder().join("forgetting")
}

/// Drops the git objects, and has the next sync replace the remote's history.
pub fn note_forgetting(lock: &Lock) -> Result<()> {
    ask_for_new_history(lock)?;
    // A sync that is running may be adding files to it.
    lock.remove_folder(&git_folder(lock)).or_else(|_| lock.remove_folder(&git_folder(lock)))
}

pub fn ask_for_new_history(lock: &Lock) -> Result<()> {
    if lock.sync_folder().exists() {
        lock.disk.replace(&forgetting_path(lock), uuid::Uuid::new_v4().as_bytes())
    } else {
        Ok(())
    }
}

/// Present while the remote's history may hold forgotten text. It differs after each `forget`.
pub fn forgetting(home: &Home) -> Result<Option<Vec<u8>>> {
    home.read(&forgetting_path(home))
}

pub fn end_forgetting(lock: &Lock, dealt_with: &[u8]) -> Result<()> {
    if forgetting(lock)?.as_deref() == Some(dealt_with) {
        lock.remove(&forgetting_path(lock))
    } else {
        Ok(())
    }
}

/// Waits until no other sync is running here, and keeps others waiting while the file is open.
/// With `only_first_in_line`, it gives up if another is waiting, since that will do the same work.
pub fn take_turn(
    home: &Home,
    only_first_in_line: bool,
    on_waiting: impl FnOnce(),
) -> Result<Option<File>> {
    let take = || {
        let open =
            |name| disk::create(&home.state().join(name), platform::open_options().write(true));
        let line = open("sync-next")?;
        let turn = open("sync-running")?;
        if only_first_in_line && matches!(line.try_lock(), Err(TryLockError::WouldBlock)) {
            return Ok(None);
        }
        if turn.try_lock().is_err() {
            on_waiting();
            turn.lock()?;
        }
        std::io::Result::Ok(Some(turn))
    };
    take().with_context(|| disk::cannot("write in", &home.state()))
}

/// How the last sync went.
#[derive(Default, Serialize, Deserialize)]
pub struct LastSync {
    pub succeeded: Option<Timestamp>,
    /// Present if none has succeeded since.
    pub failure: Option<(Timestamp, String)>,
    /// What a sync that ran by itself has for the person.
    pub untold: Vec<String>,
    /// The hashes of the last sync's remarks, which the next does not repeat.
    #[serde(default)]
    pub remarks: Vec<Id>,
}

fn outcome_path(home: &Home) -> PathBuf {
    home.state().join("sync-outcome")
}

impl LastSync {
    pub fn load(home: &Home) -> Self {
        let file = home.read(&outcome_path(home)).or_trace().flatten();
        file.and_then(|file| serde_json::from_slice(&file).or_trace()).unwrap_or_default()
    }

    pub fn save(&self, lock: &Lock) -> Result<()> {
        lock.disk.refresh(&outcome_path(lock), &serde_json::to_vec(self)?)
    }
}
