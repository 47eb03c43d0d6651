//! Removes what the checkpoints and the state quote of forgotten messages.

use std::collections::BTreeSet;

use anyhow::Result;

use super::{Removal, Selection};
use crate::checkpoints::{self, Bullet};
use crate::home::{Lock, state};
use crate::id::Id;
use crate::ingest::{PayloadMessage, SessionState};
use crate::log::{Forgotten, forgotten};

/// Returns how many checkpoints changed, and adds the lines that went to `items`.
pub fn scrub_checkpoints(
    lock: &Lock,
    selection: &Selection,
    removal: &Removal,
    items: &mut Vec<Bullet>,
) -> Result<usize> {
    let mut changed = 0;
    for path in checkpoints::all(lock)? {
        if selection.session.as_ref().is_some_and(|session| checkpoints::belongs_to(&path, session))
        {
            lock.remove(&path)?;
            changed += 1;
        } else {
            let should_remove =
                |item: &Bullet| removal.ids.contains(&item.id) || selection.matches(&item.text);
            let removed = checkpoints::remove_items(lock, &path, should_remove)?;
            changed += usize::from(!removed.is_empty());
            items.extend(removed);
        }
    }
    Ok(changed)
}

pub fn scrub_state(
    lock: &Lock,
    selection: &Selection,
    removal: &Removal,
    mut items: Vec<Bullet>,
) -> Result<()> {
    let (home, mut lines) = (&lock, Vec::new());
    let removed_session =
        selection.session.as_ref().map(|session| state::session_path(home, session));
    for path in state::session_paths(home)? {
        match state::load::<SessionState>(home, &path) {
            Some(mut session) if Some(&path) != removed_session.as_ref() => {
                if scrub_session(&mut session, selection, removal, &mut items, &mut lines) {
                    state::save(lock, &path, &session)?;
                }
            }
            // A file that cannot be read may still hold the text.
            _ => lock.remove(&path)?,
        }
    }
    // A command or a to-do is no log entry, but would come back from the transcript just the
    // same.
    let calls: BTreeSet<_> = items.iter().map(|item| item.id).collect();
    let calls = calls.into_iter().filter(|id| *id != Id::default() && !removal.ids.contains(id));
    lines.extend(calls.map(|id| Forgotten::Message { id, pending: None }));
    for (path, message) in state::spooled::<PayloadMessage>(home) {
        if let Some(message) = message {
            if !selection.has_session(Some(&message.session)) && !selection.matches(&message.text) {
                continue;
            }
            let id = Id::of(path.as_os_str().as_encoded_bytes());
            lines.push(Forgotten::Message {
                id,
                pending: Some(message.with_id(id).pending().without_text()),
            });
        }
        lock.remove(&path)?;
    }
    if state::errors(home).iter().any(|(_, error)| selection.matches(error)) {
        lock.remove(&state::error_log_path(home))?;
    }
    forgotten::append(lock, &lines)
}

/// Returns whether the session changed.
fn scrub_session(
    session: &mut SessionState,
    selection: &Selection,
    removal: &Removal,
    items: &mut Vec<Bullet>,
    lines: &mut Vec<Forgotten>,
) -> bool {
    let (progress, earlier_items) = (&mut session.progress, items.len());
    let sizes_before = (
        progress.bookmarks.pending.len(),
        progress.waiting_pins.len(),
        progress.work.edits.waiting.len(),
    );
    for edit in
        progress.work.edits.waiting.extract_if(.., |edit| {
            removal.ids.contains(&edit.entry) || selection.matches(&edit.path)
        })
    {
        lines.push(Forgotten::Message { id: edit.id, pending: None });
    }
    for list in progress.work.activity.lists_mut() {
        items.extend(list.extract_if(.., |item| {
            removal.ids.contains(&item.id) || selection.matches(&item.text)
        }));
    }
    let lost_branch =
        progress.work.activity.branch.take_if(|branch| selection.matches(branch)).is_some();
    let (pending, own_items) = (&mut progress.bookmarks.pending, &items[earlier_items..]);
    pending.retain(|entry| !removal.ids.contains(&entry.id));
    // An entry that was deleted by hand is known only here, and its record has yet to come.
    for entry in pending.extract_if(.., |entry| own_items.iter().any(|item| item.id == entry.id)) {
        lines.push(Forgotten::Message { id: entry.id, pending: Some(entry.without_text()) });
    }
    progress.waiting_pins.retain(|request| !selection.has_pin(&request.pin, removal));
    lost_branch
        || !own_items.is_empty()
        || sizes_before
            != (pending.len(), progress.waiting_pins.len(), progress.work.edits.waiting.len())
}
