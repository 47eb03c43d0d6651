//! A message with its parts, as the database has it and as our plugin hands it over.

use itertools::Itertools;

use crate::hosts::edits::one_of_several;
use crate::hosts::events::{answers, decided, message_id, planned, ran};
use crate::hosts::json::{Loose, Object};
use crate::hosts::wordings::Wordings;
use crate::id::Id;
use crate::ingest::{Event, Outcome, Record};
use crate::log::{Decision, Role};

pub const WORDINGS: Wordings = Wordings(super::NAME);

/// The errors of a call that the person, or a rule of theirs, did not let run.
const REFUSALS: [&str; 2] =
    ["The user rejected permission", "The user has specified a rule which prevents"];

/// A fork gives its copies new ids, but keeps their times. So a message is known by its time.
/// `is_from_run` says that the session came from `opencode run`.
pub fn record(info: &Object, parts: &[Object], is_from_run: bool) -> Record {
    let time = info["time"].object();
    let place = Id::of(super::NAME).and(info["role"].json()).and(time["created"].json());
    let say = |role, text: String| Event::message(message_id(place, &text), role, text);
    let mut events = Vec::new();
    if info["role"].is("user") {
        // Our plugin notes what was typed, where OpenCode stores something else.
        let noted = parts
            .iter()
            .map(|part| part["metadata"].at("klausTyped"))
            .find(|typed| !typed.is_absent());
        let stored = || {
            let text = parts.iter().filter_map(own_text).join("\n");
            Some(if is_from_run { unquoted(text) } else { text }).filter(|text| !text.is_empty())
        };
        let own = |text: String| {
            Some(Event::message(message_id(place, &text), Role::User, WORDINGS.own_words(text)?))
        };
        events.extend(noted.map_or_else(stored, Loose::string).and_then(own));
    } else if info["role"].is("assistant") && !info["summary"].is_true() {
        let has_ended = !time["completed"].is_absent() || !info["error"].is_absent();
        // A text that is still being written would be logged again once it is whole.
        let is_whole = |part: &&Object| {
            let time = part["time"].object();
            has_ended || time["start"].is_absent() || !time["end"].is_absent()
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
    Record { id: place, at: time["created"].instant(), events, ..Record::default() }
}

fn own_text(part: &Object) -> Option<String> {
    let is_own =
        part["type"].is("text") && !part["synthetic"].is_true() && !part["ignored"].is_true();
    if is_own { part["text"].string() } else { None }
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

fn tool_call(part: &Object, message: Id) -> Vec<Event> {
    let call = part["callID"].id();
    let state = part["state"].object();
    let input = state["input"].object();
    let metadata = state["metadata"].object();
    let is_done = state["status"].is("completed");
    let dialog = message.and(part["callID"].json());
    let error = state["error"].text().unwrap_or_default();
    match &*part["tool"].text().unwrap_or_default() {
        _ if REFUSALS.iter().any(|refusal| error.contains(refusal)) => decided(
            dialog,
            Decision::Refusal,
            error.split_once("following feedback:").unwrap_or_default().1,
        ),
        "question" if is_done => {
            let questions =
                input["questions"].objects().into_iter().map(|asked| asked["question"].string());
            answers(
                dialog,
                questions.zip(
                    metadata["answers"]
                        .list::<Vec<String>>()
                        .iter()
                        .map(|chosen| chosen.join(", ")),
                ),
            )
        }
        "edit" | "write" | "multiedit" if is_done => Vec::from_iter(
            input["filePath"].string().map(|path| one_of_several(call, path, state["input"])),
        ),
        "apply_patch" if is_done => {
            let edit = |how: Loose| Some(one_of_several(call, how.at("filePath").string()?, how));
            metadata["files"].list().into_iter().filter_map(edit).collect()
        }
        "bash" if is_done || state["status"].is("error") => {
            // A command that timed out or was stopped has no exit code.
            let outcome = match is_done || error.contains("aborted") {
                true => Outcome::of_exit_code(metadata["exit"].parse()),
                false => Outcome::Failed,
            };
            ran(
                call,
                input["command"].string(),
                outcome,
                state["output"].string().unwrap_or_default(),
            )
        }
        "todowrite" if is_done => vec![planned(call, input["todos"], "content")],
        _ => Vec::new(),
    }
}
