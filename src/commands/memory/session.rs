//! What one hook call leaves for the session's next, so that each reads only what is new.

use std::path::PathBuf;

use anyhow::Result;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Wanted;
use super::shortcut::Shortcut;
use crate::capture::{Reading, Repeats};
use crate::context::Branch;
use crate::host::Cursor;
use crate::model::{Activity, Id};
use crate::store::{Home, Listings, state};

#[derive(Default, Serialize, Deserialize)]
pub struct Session {
    pub progress: Progress,
    pub transcript: Option<PathBuf>,
    pub listings: Listings,
    /// The last payload's hash, and its time in Unix milliseconds.
    pub last_call: Option<(Id, i64)>,
    /// The warnings that the person has had.
    pub warned: Vec<Id>,
    /// How many pins were made by hooks that cannot show a message.
    pub untold_pins: usize,
    pub user_file: Option<Id>,
    /// When each hook last ran, in Unix seconds and in the order of `Hook::ALL`.
    pub last_runs: [Option<i64>; 5],
}

/// Saved only once all that it stands for is in the log. A call that fails leaves the next to do the same work.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Progress {
    pub cursor: Cursor,
    pub reading: Reading,
    pub branch: Branch,
    pub activity: Activity,
    pub repeats: Repeats,
    /// Keeps the ids of pending entries apart where the clock does not.
    pub serial: u64,
    pub last_heard: Option<Timestamp>,
    pub shortcut: Shortcut,
    /// Pins whose entries are logged, but which `important.md` could not take.
    pub waiting_pins: Vec<Wanted>,
}

impl Session {
    pub fn load(home: &Home, id: &str) -> Self {
        state::load(home, &state::session_path(home, id)).unwrap_or_default()
    }

    pub fn save(&self, home: &Home, id: &str) -> Result<()> {
        state::save(home, &state::session_path(home, id), self)
    }
}
