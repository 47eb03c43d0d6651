//! Logs what the running sessions have said since their last hook, so that `forget` finds it.

use std::time::{Duration, Instant};

use anyhow::Result;

use super::session::Whereabouts;
use super::{Formats, Pass, Recorder, SessionState, Source, TranscriptFile};
use super::{catch_up, load_session, log_spooled, save_session};
use crate::checkpoints::Activity;
use crate::home::{Home, Place, Planned, file_version, state};
use crate::{log, projects};

/// The lock is let go this often, so that hooks need not wait long.
const LONGEST_TURN: Duration = Duration::from_millis(200);

pub fn catch_up_all(home: &Home, formats: Formats) -> Result<()> {
    if home.config.privacy_unreadable || !home.state().exists() {
        return Ok(());
    }
    if state::spooled::<super::PayloadMessage>(home).next().is_some() {
        log_spooled(&log::lock(home)?, None)?;
    }
    for path in state::session_paths(home)? {
        let Some(SessionState { whereabouts: Some(at), transcript: Some(path), progress, .. }) =
            state::load(home, &path)
        else {
            continue;
        };
        let has_grown =
            file_version(&path).is_some_and(|(size, _)| size > progress.cursor.mark.offset);
        let Some(format) = formats(&at.host).filter(|_| has_grown) else { continue };
        let place = projects::find(home, at.folder.as_ref());
        // Another repository may be in that folder by now.
        if place.project.own.contains(&at.label) {
            let transcript = TranscriptFile { path, format };
            // Mostly the transcript has only the records of what is logged, and nothing need be written.
            let trial = Home::open(home.env.clone(), true);
            let (after, is_behind) = read_on(&trial, &at, &place, &transcript)?;
            if is_behind
                || after != progress.work.activity
                || trial.take_plan().iter().any(is_addition)
            {
                while read_on(home, &at, &place, &transcript)?.1 {}
            }
        }
    }
    Ok(())
}

fn is_addition(planned: &Planned) -> bool {
    !planned.bytes.is_empty()
}

/// Returns what the session has done by then, and whether there is more.
fn read_on(
    home: &Home,
    at: &Whereabouts,
    place: &Place,
    file: &TranscriptFile,
) -> Result<(Activity, bool)> {
    let lock = log::lock(home)?;
    let mut state = load_session(&lock, &at.session);
    let mut recorder = Recorder::open(&lock, &at.session, &mut state.progress)?;
    recorder.scope = Some(&place.project.scope);
    let source = Source {
        session: &at.session,
        host: &at.host,
        place,
        transcript: Some(file),
        deadline: None,
    };
    let entries_of = &mut |progress: &mut _, record: &mut _, pass| match pass {
        Pass::First => recorder.take_record(source, progress, record),
        Pass::Again => recorder.entries_of(record),
    };
    let deadline = Instant::now() + LONGEST_TURN;
    let is_behind = catch_up(file, &mut state.progress, entries_of, deadline, &mut Vec::new())?;
    recorder.finish(&mut state.progress, !is_behind)?;
    state.untold_pins += recorder.pinned.new.len();
    save_session(&lock, &at.session, &state)?;
    Ok((state.progress.work.activity, is_behind))
}
