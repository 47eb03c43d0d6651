//! What `sync` keeps. The remote and the [`Base`] are in `.sync/`, since they must outlive
//! `state/`. The git folder is only a cache of the remote, so it is in `state/`.

use std::fs::{File, TryLockError};
use std::path::PathBuf;

use anyhow::{Context, Result};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::pushes::random_name;
use crate::home::{Home, Lock, disk};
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

pub fn join(lock: &Lock, remote: &str) -> Result<()> {
    // It describes this machine alone, so it stays out of a repository that the person keeps here.
    lock.disk.replace(&lock.sync_folder().join(".gitignore"), b"*\n")?;
    lock.disk.replace(&lock.sync_folder().join("remote"), format!("{remote}\n").as_bytes())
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
        lock.disk.replace(&forgetting_path(lock), random_name().as_bytes())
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
