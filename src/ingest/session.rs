//! What one hook call leaves for the session's next, so that each reads only what is new.

use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::Cursor;
use super::bookmarks::{Bookmarks, Claims};
use super::ledger::ReadingState;
use super::live_records::LiveRecords;
use super::repeats::RecentMessages;
use super::work::Work;
use crate::home::{Home, Lock, state};
use crate::id::Id;
use crate::pins::PinRequest;

#[derive(Default, Serialize, Deserialize)]
pub struct SessionState {
    pub progress: Progress,
    pub transcript: Option<PathBuf>,
    /// Those of the last call.
    pub whereabouts: Option<Whereabouts>,
    /// The sessions that this one follows by `/clear`.
    pub cleared: Vec<String>,
    /// The last payload's hash, and its time in Unix milliseconds.
    pub last_call: Option<(Id, i64)>,
    /// What the model held when the hook after a tool last looked.
    pub held_after_tool: Option<Id>,
    /// The warnings that the person has had.
    pub warned: Vec<Id>,
    /// How many pins were made by hooks that cannot show a message.
    pub untold_pins: usize,
    /// The version of `USER.md` at the session's last call.
    pub user_file: Option<Id>,
    /// Whether a prompt has looked for logs that were edited by hand.
    pub has_prompt_rescanned: bool,
    /// Whether a prompt has had a subject. The first gets pointers.
    pub has_had_subject: bool,
    /// Whether a turn has ended since the session was started or resumed.
    pub has_stopped: bool,
    /// When each hook last ran, in Unix seconds and in the order of `Hook::ALL`.
    pub last_runs: [Option<i64>; 6],
    /// The latest calls for subagents, as in `last_call`. Several subagents start at once.
    pub subagent_calls: Vec<(Id, i64)>,
}

/// All that is needed to go on logging a session without a call from its host.
#[derive(Serialize, Deserialize)]
pub struct Whereabouts {
    pub session: String,
    pub host: String,
    pub folder: String,
    pub label: String,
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
    pub reading: ReadingState,
    pub live: LiveRecords,
    pub work: Work,
    pub recent_messages: RecentMessages,
    /// Keeps the ids of entries from payloads apart where the clock does not.
    pub serial: u64,
    pub bookmarks: Bookmarks,
    /// Pins whose entries are logged, but which `important.md` could not take, or which would replace
    /// another before their prompt is confirmed.
    pub waiting_pins: Vec<PinRequest>,
}

impl Progress {
    /// For a prompt that a hook blocked. The session goes on as if it had never been typed.
    pub fn withdraw_prompt(&mut self, entry: Id) {
        let activity = &mut self.work.activity;
        for list in activity.lists_mut() {
            list.retain(|bullet| bullet.id != entry);
        }
        let counted = activity.counted.extract_if(.., |id| *id == entry).count();
        activity.exchanges = activity.exchanges.saturating_sub(counted as u32);
        self.work.unanswered_prompt.take_if(|prompt| *prompt == entry);
        self.bookmarks.pending.retain(|pending| pending.id != entry);
        self.recent_messages.withdraw(entry);
        self.reading.unmatched_blocks -= 1;
        self.waiting_pins.retain(|request| request.entry() != Some(entry));
    }
}

/// The transcript that the session's hooks were last given, if it is still there.
pub fn transcript_of(home: &Home, session: &str) -> Option<PathBuf> {
    load_session(home, session).transcript.filter(|path| path.is_file())
}

pub fn load_session(home: &Home, id: &str) -> SessionState {
    state::load(home, &state::session_path(home, id)).unwrap_or_default()
}

pub fn save_session(lock: &Lock, id: &str, session: &SessionState) -> Result<()> {
    state::save(lock, &state::session_path(lock, id), session)
}

#[test]
fn the_saved_layout_is_unchanged() {
    state::assert_layout_unchanged::<SessionState>("session");
}
