//! What one hook call leaves for the session's next, so that each reads only what is new.

use std::path::PathBuf;

use anyhow::Result;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::pins::PinRequest;
use super::record::{Bookmarks, Claims, RecentMessages, Thread, Trail};
use super::{Cursor, Memory, Writer};
use crate::context::Branch;
use crate::model::Id;
use crate::store::{Listings, state};

#[derive(Default, Serialize, Deserialize)]
pub struct Session {
    pub progress: Progress,
    pub transcript: Option<PathBuf>,
    pub listings: Listings,
    /// The project of the last call.
    pub project: Option<Id>,
    /// The sessions that this one follows by `/clear`.
    pub cleared: Vec<String>,
    /// The last payload's hash, and its time in Unix milliseconds.
    pub last_call: Option<(Id, i64)>,
    /// The compaction after which the context was sent in mid-turn.
    pub restored_for: Option<Timestamp>,
    /// The warnings that the person has had.
    pub warned: Vec<Id>,
    /// How many pins were made by hooks that cannot show a message.
    pub untold_pins: usize,
    /// The version of `USER.md` at the session's last call.
    pub user_file: Option<Id>,
    /// Whether a prompt has looked for logs that were edited by hand.
    pub has_prompt_swept: bool,
    /// Whether a Stop has.
    pub has_stop_swept: bool,
    /// When each hook last ran, in Unix seconds and in the order of `Hook::ALL`.
    pub last_runs: [Option<i64>; 5],
}

/// Saved only once all that it stands for is in the log. A call that fails leaves the next to do
/// the same work.
///
/// The cursor and the claims must agree, so they share one file and one checksum. Damage costs
/// both, and the transcript is then replayed from its top.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Progress {
    pub cursor: Cursor,
    pub claims: Claims,
    pub thread: Thread,
    pub branch: Branch,
    pub trail: Trail,
    pub recent_messages: RecentMessages,
    /// Keeps the ids of entries from payloads apart where the clock does not.
    pub serial: u64,
    pub bookmarks: Bookmarks,
    /// Pins whose entries are logged, but which `important.md` could not take.
    pub waiting_pins: Vec<PinRequest>,
}

impl Memory {
    /// The transcript that the session's hooks were last given, if it is still there.
    pub fn transcript_of(&self, session: &str) -> Option<PathBuf> {
        self.load_session(session).transcript.filter(|path| path.is_file())
    }

    pub(super) fn load_session(&self, id: &str) -> Session {
        state::load(&self.home, &state::session_path(&self.home, id)).unwrap_or_default()
    }
}

impl Writer<'_> {
    pub(super) fn save_session(&self, id: &str, session: &Session) -> Result<()> {
        state::save(&self.lock, &state::session_path(&self.home, id), session)
    }
}
