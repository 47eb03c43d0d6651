//! Purges what `state/` holds of people's words. The sessions keep their place in their transcripts,
//! since a replay would bring back what was deleted by hand.

use std::collections::HashSet;

use anyhow::Result;

use super::actions::WaitingAction;
use super::message::PayloadMessage;
use super::session::{Progress, SessionState};
use crate::checkpoints::{Activity, Bullet};
use crate::home::{Cutoff, Home, Lock, Unwanted, state};
use crate::id::Id;
use crate::log::{About, Forgotten, ForgottenList, Pending, TextEnds, forgotten};
use crate::pins::{NewPin, Pin};

/// What is unwanted must be in `forgotten.txt` already. The lock is taken for one file at a time.
pub fn purge_state(home: &Home, unwanted: &dyn Unwanted) -> Result<()> {
    if home.is_dry_run() {
        return Ok(());
    }
    let listed = ForgottenList::open(home)?;
    let sessions = forgotten::sessions(home)?;
    let gone: HashSet<_> =
        sessions.iter().map(|session| state::session_path(home, session)).collect();
    for path in state::session_paths(home)? {
        let lock = home.lock()?;
        match state::load::<SessionState>(&lock, &path) {
            Some(mut session) if !gone.contains(&path) => {
                let work = &mut session.progress.work;
                if let Some(&latest) = work.activity.counted.last() {
                    let is_whole = |line: &Forgotten| matches!(line, Forgotten::Prompt { .. });
                    work.is_exchange_forgotten |=
                        listed.lines(About::Id(latest))?.iter().any(is_whole);
                }
                let label = session.whereabouts.as_ref().map(|at| &*at.label);
                let cutoff = unwanted.cutoff(label);
                let mut lines = purge_progress(&mut session.progress, unwanted);
                if let Some(cutoff) = cutoff {
                    purge_past(&mut session.progress, cutoff);
                }
                lines.retain(|line| !listed.has(line));
                let stem = path.file_name().unwrap_or_default().to_string_lossy();
                purge_twins(&mut session.progress, &stem, &listed, unwanted)?;
                forgotten::append(&lock, &lines)?;
                state::save(&lock, &path, &session)?;
            }
            // A file that cannot be read may still hold the text.
            _ => lock.remove(&path)?,
        }
    }
    let lock = home.lock()?;
    purge_waiting_messages(&lock, unwanted)?;
    let is_unwanted = |text: &str| unwanted.has_text(text) || unwanted.redact(text).is_some();
    let is_gone = |pin: &Pin| pin.is_among(unwanted) || is_unwanted(&pin.text);
    let stays = |new: &NewPin| !is_gone(&new.pin) && !new.replaced.iter().any(is_gone);
    for path in [state::untold_pins_path(home), state::replaced_pins_path(home)] {
        state::update_list(&lock, &path, |pins| pins.retain(stays))?;
    }
    if state::errors(home).iter().any(|(_, error)| is_unwanted(error)) {
        lock.remove(&state::error_log_path(home))?;
    }
    Ok(())
}

fn purge_past(progress: &mut Progress, cutoff: Cutoff) {
    let is_past = |at| cutoff.covers(Some(at), None);
    let work = &mut progress.work;
    if work.activity.began.is_some_and(is_past) {
        work.activity = Activity::default();
    }
    work.actions.waiting.retain(|action| !is_past(action.at));
    for entry in progress.bookmarks.pending.iter_mut().filter(|entry| is_past(entry.at)) {
        entry.ends = TextEnds::default();
    }
}

/// Another machine may have forgotten a message under the id of its record, which this one has not
/// matched with an entry. Only the words go, since they may also be those of another message.
fn purge_twins(
    progress: &mut Progress,
    session_stem: &str,
    listed: &ForgottenList,
    unwanted: &dyn Unwanted,
) -> Result<()> {
    for list in progress.work.activity.lists_mut() {
        list.retain(|bullet| !unwanted.has_quote(bullet.quote_id(session_stem)));
    }
    for entry in &mut progress.bookmarks.pending {
        if !listed.lines(About::Twin(entry.digest))?.is_empty() {
            entry.ends = TextEnds::default();
        }
    }
    Ok(())
}

fn purge_waiting_messages(lock: &Lock, unwanted: &dyn Unwanted) -> Result<()> {
    for (path, message) in state::spooled::<PayloadMessage>(lock) {
        if let Some(message) = message {
            if !unwanted.has_session(&message.session)
                && !unwanted.has_text(&message.text)
                && !unwanted
                    .cutoff(Some(&message.provenance.project))
                    .is_some_and(|it| it.covers(Some(message.at), None))
            {
                continue;
            }
            let id = Id::of(path.as_os_str().as_encoded_bytes());
            let pending = Some(message.pending(id).without_text());
            forgotten::append(lock, &[Forgotten::Message { id, pending }])?;
        }
        lock.remove(&path)?;
    }
    Ok(())
}

/// Returns the lines that keep out what only the state knew of.
fn purge_progress(progress: &mut Progress, unwanted: &dyn Unwanted) -> Vec<Forgotten> {
    let Progress { work, bookmarks, waiting_pins, reading, claims, .. } = progress;
    // The turn is still under way, and its reply has yet to be logged.
    reading.has_lost_prompt |=
        work.unanswered_prompt.take_if(|prompt| unwanted.has_id(*prompt)).is_some();

    let is_removed = |action: &mut WaitingAction| {
        unwanted.has_id(action.entry)
            || action.kind.texts().into_iter().any(|text| unwanted.has_text(text))
            || action.kind.redacted(unwanted).as_ref() != Some(&action.kind)
    };
    let actions = work.actions.waiting.extract_if(.., is_removed);
    let (mut removed, calls): (Vec<_>, Vec<_>) = actions.map(|it| (it.id, it.call)).unzip();
    for list in work.activity.lists_mut() {
        let goes = |bullet: &mut Bullet| bullet.is_among(unwanted) || calls.contains(&bullet.id);
        removed.extend(list.extract_if(.., goes).map(|bullet| bullet.id));
        for bullet in list {
            if let Some(text) = unwanted.redact(&bullet.text) {
                bullet.text = text;
            }
        }
    }
    // Counting it as noted keeps its record, which may be late, from quoting the old words again.
    work.activity.counted.splice(..0, removed.extract_if(.., |id| unwanted.spares(*id)));
    for bullet in &mut work.activity.commands {
        if let Some(text) = unwanted.redact_command(&bullet.text) {
            bullet.text = text;
        }
    }
    work.activity
        .branch
        .take_if(|branch| unwanted.has_branch(branch) || unwanted.redact(branch).is_some());
    waiting_pins.retain(|request| {
        !request.pin.is_among(unwanted) && unwanted.redact(&request.pin.text).is_none()
    });

    // An entry that was deleted by hand is known only here, and its record has yet to come.
    let is_removed = |entry: &mut Pending| unwanted.has_id(entry.id) || removed.contains(&entry.id);
    let pending =
        bookmarks.pending.extract_if(.., is_removed).filter(|entry| removed.contains(&entry.id));
    let mut lines: Vec<_> = pending
        .map(|entry| Forgotten::Message { id: entry.id, pending: Some(entry.without_text()) })
        .collect();
    let of_removed = claims.iter().filter(|claim| removed.contains(&claim.entry));
    removed.extend(Vec::from_iter(of_removed.map(|claim| claim.record)));
    // A command or a to-do is no log entry, but would come back from the transcript just the same.
    removed.retain(|id| *id != Id::default() && !unwanted.has_id(*id));
    lines.extend(removed.into_iter().map(|id| Forgotten::Message { id, pending: None }));
    // The ends of a message may be a piece of a secret. The log has them as they are now.
    for entry in &mut bookmarks.pending {
        if unwanted.redacts() {
            entry.ends = TextEnds::default();
        }
    }
    lines
}
