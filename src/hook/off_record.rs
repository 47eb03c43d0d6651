//! With recording off, a hook does one thing: it notes the turn in `forgotten.txt`, without its
//! text. The host still writes its transcript, and a later catch-up or import would bring the turn
//! in from there.

use super::Answer;
use super::running_hook::RunningHook;
use crate::id::Id;
use crate::ingest::{Event, PayloadMessage, Position, Record, TranscriptFile};
use crate::log::{Digest, Forgotten, Role, Turn, forgotten};
use crate::trace::OrTrace;

/// How far back a turn's prompt is looked for.
const TAIL_BYTES: u64 = 8 << 20;

/// The prompt's record does not exist yet, and no Stop may follow, so it is marked by its payload.
pub fn mark_prompt(hook: &RunningHook) -> Answer {
    if hook.call.transcript.is_none() && !hook.call.is_importable {
        return Answer::default();
    }
    keep_out(hook, hook.message.iter().map(line_for_payload).collect())
}

/// Marks the prompt's record too, since a fork changes every record's turn but keeps their ids.
pub fn mark_turn(hook: &RunningHook) -> Answer {
    let call = &hook.call;
    let prompts: Vec<_> = match &call.transcript {
        Some(transcript) => prompt_of_turn(transcript, call.turn).into_iter().collect(),
        None if call.is_importable => call.records.iter().filter_map(prompt_in).collect(),
        None => return Answer::default(),
    };
    keep_out(hook, prompts.into_iter().map(|id| Forgotten::Prompt { id, pending: None }).collect())
}

fn keep_out(hook: &RunningHook, mut lines: Vec<Forgotten>) -> Answer {
    lines.extend(hook.call.turn.map(Forgotten::Turn));
    if lines.is_empty() {
        return Answer::default();
    }
    // The lock keeps the lines from crossing another writer's, but they are added even without it.
    let _lock = hook.home.lock_by(hook.deadline).or_trace();
    let Err(error) = forgotten::append(hook.home, &lines) else { return Answer::default() };
    // Silence would hide that the turn can still be imported.
    let notice = format!("klaus-hook: this turn is not marked as off the record: {error:#}");
    Answer { notices: vec![notice], ..Answer::default() }
}

fn line_for_payload(message: &PayloadMessage) -> Forgotten {
    let when = message.turn.map_or(message.at.as_second().to_string(), |turn| turn.to_string());
    let id =
        Id::of(&message.session).and(when).and(Digest::of(&message.text).shortened().to_string());
    Forgotten::Prompt { id, pending: Some(message.with_id(id).pending().without_text()) }
}

/// The transcript's last prompt, unless it is of another turn.
fn prompt_of_turn(file: &TranscriptFile, turn: Option<Turn>) -> Option<Id> {
    let tail = file.path.metadata().or_trace()?.len().saturating_sub(TAIL_BYTES);
    let records = file.open(Position::Offset(tail)).or_trace()?.records();
    let (id, recorded) = records
        .filter(|it| !it.is_interjection)
        .filter_map(|it| Some((prompt_in(&it)?, it.turn)))
        .last()?;
    recorded.zip(turn).is_none_or(|(recorded, this)| recorded == this).then_some(id)
}

fn prompt_in(record: &Record) -> Option<Id> {
    match record.events.first()? {
        Event::Message { id, role: Role::User, decision: None, .. } => Some(*id),
        _ => None,
    }
}
