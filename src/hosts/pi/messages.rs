//! A message, as a session file has it and as our extension hands it over.

use crate::hosts::edits::edited;
use crate::hosts::events::{message_id, ran};
use crate::hosts::json::{Loose, Object};
use crate::hosts::wordings::Wordings;
use crate::id::Id;
use crate::ingest::{Event, Outcome, Record};
use crate::log::Role;

/// pi hands over a skill's whole text in place of the command that was typed, and a file's in place
/// of its `@name`.
pub fn as_typed(prompt: String) -> String {
    let command = || {
        let (name, rest) =
            prompt.trim_start().strip_prefix("<skill name=\"")?.split_once("\" location=\"")?;
        Some(
            format!("/skill:{name} {}", rest.split_once("\n</skill>")?.1.trim())
                .trim_end()
                .to_owned(),
        )
    };
    Wordings(super::NAME)
        .own_words(command().unwrap_or_else(|| with_files_named(prompt)))
        .unwrap_or_default()
}

fn with_files_named(prompt: String) -> String {
    const OPENING: &str = "<file name=\"";
    // Files come first, after any piped text. A file's own text can hold the closing tag, so only
    // the last one counts.
    let Some(((before, _), (files, after))) = prompt
        .split_once(OPENING)
        .zip(prompt.rsplit_once("</file>\n").or_else(|| prompt.rsplit_once("</file>")))
    else {
        return prompt;
    };
    let Some(files) = files.get(before.len() + OPENING.len()..) else { return prompt };
    let names = files
        .split("</file>\n<file name=\"")
        .filter_map(|file| Some(format!("@{} ", file.split_once("\">")?.0)));
    format!("{before}{}{after}", names.collect::<String>()).trim_end().to_owned()
}

/// A turn's messages.
pub fn records(messages: Loose, session: &str) -> Vec<Record> {
    let messages = messages.objects().into_iter().enumerate();
    messages.map(|(place, message)| record(&message, None, session, place)).collect()
}

/// A message is known by its time, which a fork keeps and which the oldest files have too. Only one
/// without a time is known by its session and its place there.
pub fn record(message: &Object, typed: Option<String>, session: &str, place: usize) -> Record {
    let fallback = Id::of(session).and(message["timestamp"].json()).and(place.to_string());
    let at = message["timestamp"].instant();
    let id = at.map_or(fallback, |at| {
        Id::of(super::NAME).and(message["role"].json()).and(at.as_millisecond().to_le_bytes())
    });
    Record { id, at, events: events(message, typed, id), ..Record::default() }
}

fn events(message: &Object, typed: Option<String>, place: Id) -> Vec<Event> {
    let text = typed.unwrap_or_else(|| message["content"].joined_text());
    let said = |role, text: String| {
        (!text.is_empty()).then(|| Event::message(message_id(place, &text), role, text)).into_iter()
    };
    match message["role"].text().as_deref() {
        Some("user") => said(Role::User, as_typed(text)).collect(),
        Some("assistant") => said(Role::Assistant, text)
            .chain(message["content"].list().iter().filter_map(tool_call))
            .collect(),
        Some("toolResult") => {
            let outcome = match message["isError"].parse() {
                Some(false) => Outcome::Worked,
                Some(true) if text.starts_with("Tool execution was blocked") => Outcome::NeverRan,
                Some(true) if !text.trim_end().ends_with("Command aborted") => Outcome::Failed,
                _ => Outcome::Unknown,
            };
            ran(message["toolCallId"].id(), None, outcome, text)
        }
        _ => Vec::new(),
    }
}

fn tool_call(block: &Object) -> Option<Event> {
    let call = block["id"].id();
    let arguments = block["arguments"].object();
    match &*block["name"].text()? {
        "edit" | "write" => Some(edited(call, arguments["path"].string()?, block["arguments"])),
        "bash" | "powershell" => Some(Event::Ran { call, command: arguments["command"].string()? }),
        _ => None,
    }
}
