//! With recording off, a hook does one thing: it notes the turn in `forgotten.txt`, without its text. The host still
//! writes its transcript, and a later catch-up or import would bring the turn in from there.

use std::path::Path;
use std::time::Instant;

use anyhow::Result;

use crate::commands::app::App;
use crate::commands::memory::Heard;
use crate::host::{Hook, Line, Payload, Transcript};
use crate::model::{Digest, Event, Forgotten, Id, Role};
use crate::store::{Lock, forgotten};

/// How far back a turn's prompt is looked for.
const TAIL_BYTES: u64 = 8 << 20;

pub fn note(app: &App, hook: Hook, payload: &Payload, heard: Option<Heard>, deadline: Instant) -> Result<()> {
    let Some(transcript) = &payload.transcript else { return Ok(()) };
    let mut lines = Vec::new();
    match hook {
        Hook::UserPromptSubmit => {
            // Its record does not exist yet, and no Stop may follow.
            lines.extend(heard.map(|heard| {
                let when = payload.turn.map_or(heard.at.as_second().to_string(), |turn| turn.to_string());
                let id = Id::of(&heard.session).and(when).and(Digest::of(&heard.text).shortened().to_string());
                Forgotten::Prompt { id, pending: Some(heard.pending(id).without_text()) }
            }));
        }
        // A fork changes every record's turn, but keeps their ids.
        Hook::Stop => {
            lines.extend(prompt_of_turn(transcript, payload).map(|id| Forgotten::Prompt { id, pending: None }))
        }
        Hook::SessionStart | Hook::PreCompact | Hook::SessionEnd => return Ok(()),
    }
    lines.extend(payload.turn.map(Forgotten::Turn));
    // Past the deadline the lines are appended all the same: a lost one would be a leak.
    let _lock = Lock::acquire(&app.home, deadline);
    forgotten::append(&app.home, &lines)
}

/// The transcript's last prompt, unless it is of another turn.
fn prompt_of_turn(path: &Path, payload: &Payload) -> Option<Id> {
    let mut transcript = Transcript::open_at(path, path.metadata().ok()?.len().saturating_sub(TAIL_BYTES)).ok()?;
    let mut last = None;
    while let Some(line) = transcript.next_line().ok()? {
        if let Line::Record(record) = line
            && let Some(Event::Said { id, role: Role::User, .. }) = record.events.first()
        {
            last = record.turn.zip(payload.turn).is_none_or(|(recorded, this)| recorded == this).then_some(*id);
        }
    }
    last
}
