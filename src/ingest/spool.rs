//! A hook that cannot get the lock, or cannot write the log, sets its payload's message aside. The
//! next process that holds the lock logs it, whichever session that is.

use std::time::Instant;

use anyhow::Result;

use super::{PayloadMessage, Recorder, load_session, save_session};
use crate::home::{Lock, state};
use crate::trace::trace;

pub fn log_spooled(lock: &Lock, deadline: Option<Instant>) -> Result<()> {
    for (path, message) in state::spooled::<PayloadMessage>(lock) {
        if deadline.is_some_and(|deadline| Instant::now() > deadline) {
            break;
        }
        if let Some(message) = message {
            trace!("logging a message of session {} that had to wait", message.session);
            let mut session = load_session(lock, &message.session);
            let progress = &mut session.progress;
            let mut recorder = Recorder::open(lock, &message.session, progress)?;
            recorder.take_payload(progress, &message)?;
            recorder.finish(progress, false)?;
            session.untold_pins += recorder.pinned.new.len();
            save_session(lock, &message.session, &session)?;
        }
        lock.remove(&path)?;
    }
    Ok(())
}
