//! With recording off, a hook does one thing: it notes the turn in `forgotten.txt`, without its text. The host still
//! writes its transcript, and a later catch-up or import would bring the turn in from there.

use std::path::Path;

use super::call::Call;
use crate::host::output::Output;
use crate::host::{Hook, Line, Payload, Transcript};
use crate::model::{Digest, Event, Forgotten, Id, Role};
use crate::store::{Lock, forgotten};

/// How far back a turn's prompt is looked for.
const TAIL_BYTES: u64 = 8 << 20;

impl Call<'_> {
    pub(super) fn note_off_record(mut self) -> Output {
        let lines = self.off_record_lines();
        // Past the deadline the lines are appended all the same: a lost one would be a leak.
        let _lock = (!lines.is_empty()).then(|| Lock::acquire(&self.app.home, self.deadline));
        // Silence would hide that the turn can still be imported.
        let failure = forgotten::append(&self.app.home, &lines).err();
        let notice = failure.map(|error| format!("klaus-hook: this turn is not marked as off the record: {error:#}"));
        Output { notices: notice.into_iter().collect(), ..Output::default() }
    }

    fn off_record_lines(&mut self) -> Vec<Forgotten> {
        let heard = self.take_heard();
        let prompt = match (self.hook, &self.payload.transcript) {
            // Its record does not exist yet, and no Stop may follow.
            (Hook::UserPromptSubmit, Some(_)) => heard.map(|heard| {
                let when = heard.turn.map_or(heard.at.as_second().to_string(), |turn| turn.to_string());
                let id = Id::of(&heard.session).and(when).and(Digest::of(&heard.text).shortened().to_string());
                Forgotten::Prompt { id, pending: Some(heard.pending(id).without_text()) }
            }),
            // A fork changes every record's turn, but keeps their ids.
            (Hook::Stop, Some(path)) => {
                prompt_of_turn(path, &self.payload).map(|id| Forgotten::Prompt { id, pending: None })
            }
            _ => return Vec::new(),
        };
        prompt.into_iter().chain(self.payload.turn.map(Forgotten::Turn)).collect()
    }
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
