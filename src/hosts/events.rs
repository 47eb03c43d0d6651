//! What the hosts' readers have in common when they turn a line into a record.

use serde::{Deserialize, Serialize};

use crate::id::Id;
use crate::ingest::{Event, Record};
use crate::log::Digest;
use crate::text;

/// An injection names its parts in its first line, and is never longer than this.
const LONGEST_OPENING: usize = 10_000;

pub fn injected(context: &str, stays_unanswered: bool) -> Event {
    let first_line = context.lines().next().unwrap_or_default();
    Event::Injected {
        opening: text::head(first_line, LONGEST_OPENING).to_owned(),
        stays_unanswered,
    }
}

/// A shell command, with its output if it failed.
pub fn ran(call: Id, command: Option<String>, failure: Option<String>) -> Vec<Event> {
    let failed = failure.map(|output| Event::Failed { call, output });
    command.map(|command| Event::Ran { call, command }).into_iter().chain(failed).collect()
}

/// One call can edit several files, and each is a line of its own in a checkpoint.
pub fn edited(call: Id, paths: impl IntoIterator<Item = String>) -> Vec<Event> {
    paths.into_iter().map(|path| Event::Edited { call: call.and(&path), path }).collect()
}

/// The id of a message that has none which a fork would keep. `place` is what the fork does keep,
/// such as its time. The text adds too few bits to give it away.
pub fn message_id(place: Id, text: &str) -> Id {
    place.and(Digest::of(text).shortened().to_string())
}

/// Links the records of a transcript in which each simply follows the last.
#[derive(Default, Serialize, Deserialize)]
pub struct Chain {
    pub tip: Option<Id>,
}

impl Chain {
    pub fn next(&mut self, id: Id) -> Record {
        Record { id, parent: self.tip.replace(id), ..Record::default() }
    }
}
