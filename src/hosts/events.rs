//! What the hosts' readers have in common when they turn a line into a record.

use serde::{Deserialize, Serialize};

use super::json::Loose;
use crate::context::held;
use crate::id::Id;
use crate::ingest::{Event, Line, Outcome, Record};
use crate::log::{Decision, Digest, Role};
use crate::text;

/// An injection names its parts in its first line, and is never longer than this.
const LONGEST_OPENING: usize = 10_000;

/// `context` is what the model got, from our first line on. If the host has cut it, all of it is sent again.
pub fn injected(context: &str, stays_unanswered: bool) -> Event {
    let first_line =
        if held::is_whole(context) { context.lines().next().unwrap_or_default() } else { "" };
    Event::Injected {
        opening: text::head(first_line, LONGEST_OPENING).to_owned(),
        stays_unanswered,
    }
}

/// A shell command and its outcome, from one record.
pub fn ran(call: Id, command: Option<String>, outcome: Outcome, output: String) -> Vec<Event> {
    let start = command.map(|command| Event::Ran { call, command });
    start.into_iter().chain([Event::Ended { call, outcome, output }]).collect()
}

/// The model's whole list of to-dos. `field` is the one that has the words of each.
pub fn planned(call: Id, todos: Loose, field: &str) -> Event {
    let open =
        todos.objects().into_iter().filter(|it| !it["status"].is_any(&["completed", "cancelled"]));
    Event::Planned { call, open: open.filter_map(|todo| todo[field].string()).collect() }
}

pub fn titled(title: Option<String>, by_person: bool) -> Line {
    title.map_or(Line::Other, |title| Line::Aside(Event::Titled { title, by_person }))
}

/// What the person answered in a dialog: each question that is known, with its answer.
pub fn answers(id: Id, answers: impl Iterator<Item = (Option<String>, String)>) -> Vec<Event> {
    let pair = |(question, answer): (Option<String>, String)| {
        format!("{}A: {answer}", question.map(|text| format!("Q: {text}\n")).unwrap_or_default())
    };
    let pairs: Vec<_> = answers.filter(|(_, answer)| !answer.trim().is_empty()).map(pair).collect();
    decided(id, Decision::Answer, &pairs.join("\n\n"))
}

/// What the person said in a dialog, if anything.
pub fn decided(id: Id, decision: Decision, text: &str) -> Vec<Event> {
    let said = || Event::Message {
        id,
        role: Role::User,
        text: text.trim().to_owned(),
        decision: Some(decision),
    };
    Vec::from_iter((!text.trim().is_empty()).then(said))
}

/// The id of a message that has none which a fork would keep. `place` is what the fork does keep,
/// such as its time. The text adds too few bits to give it away.
pub fn message_id(place: Id, text: &str) -> Id {
    place.and(Digest::of(text).shortened().to_string())
}

/// Makes the records of a transcript in which each simply follows the last, and only a few say
/// where the session is.
#[derive(Default, Serialize, Deserialize)]
pub struct Chain {
    pub tip: Option<Id>,
    pub session: Option<String>,
    pub folder: Option<String>,
    pub git_branch: Option<String>,
    /// Only `import` needs it, and it may have a password in it.
    #[serde(skip)]
    pub git_remote: Option<String>,
}

impl Chain {
    pub fn next(&mut self, id: Id, events: Vec<Event>) -> Record {
        Record {
            id,
            parent: self.tip.replace(id),
            session: self.session.clone(),
            folder: self.folder.clone(),
            git_branch: self.git_branch.clone(),
            git_remote: self.git_remote.clone(),
            events,
            ..Record::default()
        }
    }
}
