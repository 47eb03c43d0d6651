//! Removes what the sessions' state and the waiting messages hold of forgotten text.

use std::collections::BTreeSet;

use anyhow::Result;

use super::Removal;
use crate::checkpoints::{self, Checkpoint};
use crate::home::{Home, Lock, Unwanted, state};
use crate::id::Id;
use crate::ingest::{PayloadMessage, Progress, SessionState, WaitingEdit};
use crate::log::{Forgotten, forgotten};

/// The ids of the checkpoints' lines that will go.
pub fn quoted_in_checkpoints(home: &Home, removal: &Removal) -> Result<BTreeSet<Id>> {
    let mut ids = BTreeSet::new();
    for path in checkpoints::all(home)? {
        let Some(Checkpoint { activity, pins, .. }) = checkpoints::load(home, &path)? else {
            continue;
        };
        let bullets = activity.sections().into_iter().flat_map(|(_, list)| list).chain(&pins);
        ids.extend(bullets.filter(|bullet| bullet.is_among(removal)).map(|bullet| bullet.id));
    }
    Ok(ids)
}

/// `quoted` has the ids of the checkpoints' lines that went.
pub fn purge_state(lock: &Lock, removal: &Removal, mut quoted: BTreeSet<Id>) -> Result<()> {
    let mut lines = Vec::new();
    let removed_session =
        removal.selection.session.as_ref().map(|session| state::session_path(lock, session));
    for path in state::session_paths(lock)? {
        match state::load::<SessionState>(lock, &path) {
            Some(mut session) if Some(&path) != removed_session.as_ref() => {
                if purge_session(&mut session.progress, removal, &mut quoted, &mut lines) {
                    state::save(lock, &path, &session)?;
                }
            }
            // A file that cannot be read may still hold the text.
            _ => lock.remove(&path)?,
        }
    }
    // A command or a to-do is no log entry, but would come back from the transcript just the same.
    quoted.retain(|id| *id != Id::default() && !removal.has_id(*id));
    lines.extend(quoted.into_iter().map(|id| Forgotten::Message { id, pending: None }));

    for (path, message) in state::spooled::<PayloadMessage>(lock) {
        if let Some(message) = message {
            if !removal.has_session(&message.session) && !removal.has_text(&message.text) {
                continue;
            }
            let id = Id::of(path.as_os_str().as_encoded_bytes());
            let pending = Some(message.with_id(id).pending().without_text());
            lines.push(Forgotten::Message { id, pending });
        }
        lock.remove(&path)?;
    }
    lock.remove(&state::untold_pins_path(lock))?;
    if state::errors(lock).iter().any(|(_, error)| removal.has_text(error)) {
        lock.remove(&state::error_log_path(lock))?;
    }
    forgotten::append(lock, &lines)
}

/// Returns whether anything changed.
fn purge_session(
    progress: &mut Progress,
    removal: &Removal,
    quoted: &mut BTreeSet<Id>,
    lines: &mut Vec<Forgotten>,
) -> bool {
    let Progress { work, bookmarks, waiting_pins, reading, .. } = progress;
    // The turn is still under way, and its reply has yet to be logged.
    let has_lost_prompt =
        work.unanswered_prompt.take_if(|prompt| removal.has_id(*prompt)).is_some();
    reading.has_lost_prompt |= has_lost_prompt;
    let sizes_before = (bookmarks.pending.len(), waiting_pins.len(), work.edits.waiting.len());

    let is_removed =
        |edit: &mut WaitingEdit| removal.has_id(edit.entry) || removal.has_text(&edit.path);
    let edits = work.edits.waiting.extract_if(.., is_removed);
    lines.extend(edits.map(|edit| Forgotten::Message { id: edit.id, pending: None }));

    let mut bullets = Vec::new();
    for list in work.activity.lists_mut() {
        bullets
            .extend(list.extract_if(.., |bullet| bullet.is_among(removal)).map(|bullet| bullet.id));
    }
    let has_lost_branch = work.activity.branch.take_if(|branch| removal.has_text(branch)).is_some();

    bookmarks.pending.retain(|entry| !removal.has_id(entry.id));
    // An entry that was deleted by hand is known only here, and its record has yet to come.
    for entry in bookmarks.pending.extract_if(.., |entry| bullets.contains(&entry.id)) {
        lines.push(Forgotten::Message { id: entry.id, pending: Some(entry.without_text()) });
    }
    waiting_pins.retain(|request| !removal.takes(&request.pin));

    quoted.extend(&bullets);
    let sizes = (bookmarks.pending.len(), waiting_pins.len(), work.edits.waiting.len());
    has_lost_prompt || has_lost_branch || !bullets.is_empty() || sizes != sizes_before
}
