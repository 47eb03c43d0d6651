//! A message with its parts, as the database has it and as our plugin hands it over.

use serde::Deserialize;

use crate::hosts::edits::one_of_several;
use crate::hosts::events::{answers, decided, message_id, ran};
use crate::hosts::json::Loose;
use crate::hosts::wordings::Wordings;
use crate::id::Id;
use crate::ingest::{Event, Outcome, Record};
use crate::log::{Decision, Role};

pub const WORDINGS: Wordings = Wordings(super::NAME);

/// The errors of a call that the person, or a rule of theirs, did not let run.
const REFUSALS: [&str; 2] =
    ["The user rejected permission", "The user has specified a rule which prevents"];

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct StoredMessage<'a> {
    #[serde(borrow)]
    pub info: PartFields<'a>,
    pub parts: Vec<PartFields<'a>>,
}

/// The fields that we use of a message, a part, and the objects in those.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PartFields<'a> {
    #[serde(borrow, rename = "type")]
    pub kind: Loose<'a>,
    pub role: Loose<'a>,
    pub time: Loose<'a>,
    created: Loose<'a>,
    start: Loose<'a>,
    end: Loose<'a>,
    completed: Loose<'a>,
    summary: Loose<'a>,
    error: Loose<'a>,
    text: Loose<'a>,
    synthetic: Loose<'a>,
    ignored: Loose<'a>,
    metadata: Loose<'a>,
    /// Our plugin's note of what was typed, where OpenCode stores something else.
    klaus_typed: Loose<'a>,
    tool: Loose<'a>,
    #[serde(rename = "callID")]
    call_id: Loose<'a>,
    state: Loose<'a>,
    status: Loose<'a>,
    input: Loose<'a>,
    output: Loose<'a>,
    exit: Loose<'a>,
    command: Loose<'a>,
    file_path: Loose<'a>,
    files: Loose<'a>,
    todos: Loose<'a>,
    questions: Loose<'a>,
    question: Loose<'a>,
    answers: Loose<'a>,
    content: Loose<'a>,
}

/// A fork gives its copies new ids, but keeps their times. So a message is known by its time.
/// `is_from_run` says that the session came from `opencode run`.
pub fn record(StoredMessage { info, parts }: &StoredMessage, is_from_run: bool) -> Record {
    let time: PartFields = info.time.object();
    let place = Id::of(super::NAME).and(info.role.json()).and(time.created.json());
    let say = |role, text: String| Event::message(message_id(place, &text), role, text);
    let mut events = Vec::new();
    if info.role.is("user") {
        let noted = parts
            .iter()
            .map(|part| part.metadata.object::<PartFields>().klaus_typed)
            .find(|typed| !typed.is_absent());
        let stored = || {
            let text = parts.iter().filter_map(own_text).collect::<Vec<_>>().join("\n");
            Some(if is_from_run { unquoted(text) } else { text }).filter(|text| !text.is_empty())
        };
        let own = |text: String| {
            Some(Event::message(message_id(place, &text), Role::User, WORDINGS.own_words(text)?))
        };
        events.extend(noted.map_or_else(stored, Loose::string).and_then(own));
    } else if info.role.is("assistant") && !info.summary.is_true() {
        let has_ended = !time.completed.is_absent() || !info.error.is_absent();
        // A text that is still being written would be logged again once it is whole.
        let is_whole = |part: &&PartFields| {
            let time: PartFields = part.time.object();
            has_ended || time.start.is_absent() || !time.end.is_absent()
        };
        events.extend(
            parts
                .iter()
                .filter(is_whole)
                .filter_map(own_text)
                .map(|text| say(Role::Assistant, text)),
        );
        events.extend(parts.iter().flat_map(|part| tool_call(part, place)));
    }
    Record { id: place, at: time.created.instant(), events, ..Record::default() }
}

fn own_text(part: &PartFields) -> Option<String> {
    let is_own = part.kind.is("text") && !part.synthetic.is_true() && !part.ignored.is_true();
    if is_own { part.text.string() } else { None }
}

/// `opencode run "two words"` stores its argument with the quotes.
fn unquoted(text: String) -> String {
    match text.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) {
        Some(inside) if inside.contains(' ') && !inside.replace("\\\"", "").contains('"') => {
            inside.replace("\\\"", "\"")
        }
        _ => text,
    }
}

fn tool_call(part: &PartFields, message: Id) -> Vec<Event> {
    let call = Id::of(part.call_id.json());
    let state = part.state.object::<PartFields>();
    let input = state.input.object::<PartFields>();
    let metadata = state.metadata.object::<PartFields>();
    let is_done = state.status.is("completed");
    let dialog = message.and(part.call_id.json());
    let error = state.error.text().unwrap_or_default();
    match &*part.tool.text().unwrap_or_default() {
        _ if REFUSALS.iter().any(|refusal| error.contains(refusal)) => decided(
            dialog,
            Decision::Refusal,
            error.split_once("following feedback:").unwrap_or_default().1,
        ),
        "question" if is_done => {
            let questions = input
                .questions
                .list::<PartFields>()
                .into_iter()
                .map(|asked| asked.question.string());
            answers(
                dialog,
                questions.zip(
                    metadata.answers.list::<Vec<String>>().iter().map(|chosen| chosen.join(", ")),
                ),
            )
        }
        "edit" | "write" | "multiedit" if is_done => Vec::from_iter(
            input.file_path.string().map(|path| one_of_several(call, path, state.input)),
        ),
        "apply_patch" if is_done => {
            let edit = |how: Loose| {
                Some(one_of_several(call, how.object::<PartFields>().file_path.string()?, how))
            };
            metadata.files.list().into_iter().filter_map(edit).collect()
        }
        "bash" if is_done || state.status.is("error") => {
            // A command that timed out or was stopped has no exit code.
            let outcome = match is_done || error.contains("aborted") {
                true => Outcome::of_exit_code(metadata.exit.parse()),
                false => Outcome::Failed,
            };
            ran(call, input.command.string(), outcome, state.output.string().unwrap_or_default())
        }
        "todowrite" if is_done => {
            let todos = input.todos.list::<PartFields>();
            let open = todos
                .iter()
                .filter(|todo| !todo.status.is("completed") && !todo.status.is("cancelled"));
            vec![Event::Planned {
                call,
                open: open.filter_map(|todo| todo.content.string()).collect(),
            }]
        }
        _ => Vec::new(),
    }
}
