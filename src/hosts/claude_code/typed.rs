//! Tells what a person typed from what the host wrote in their name. A payload and its transcript
//! record must come out the same here, or the message would be logged twice.

use crate::hosts::wordings::{Wordings, opening_tag};

pub const WORDINGS: Wordings = Wordings(super::NAME);

pub fn from_payload(prompt: String) -> Option<String> {
    // If this was no shell command after all, its record says so and is logged.
    from_record(prompt).filter(|typed| !typed.starts_with('!'))
}

pub fn from_record(text: String) -> Option<String> {
    let own = WORDINGS.own_words(text)?;
    let typed = match opening_tag(own.trim_start()) {
        "command-name" | "command-message" => slash_command(own.trim_start())?,
        _ => own,
    };
    let command = typed.strip_prefix('/').and_then(|rest| rest.split_whitespace().next());
    command.is_none_or(|name| !WORDINGS.is_own_command(name)).then_some(typed)
}

/// The host indents the tags of its own commands. Of those, only one with words after it can be a
/// prompt, as `/plan move the queue` is.
fn slash_command(tags: &str) -> Option<String> {
    let (name, after) = tags.split_once("<command-name>")?.1.split_once("</command-name>")?;
    let is_own =
        tags.starts_with("<command-name>") && after.starts_with("\n            <command-message>");
    let arguments = after
        .split_once("<command-args>")
        .and_then(|(_, rest)| rest.rsplit_once("</command-args>"));
    let arguments = arguments.map_or("", |(arguments, _)| arguments.trim());
    if is_own && arguments.is_empty() {
        return None;
    }
    Some(format!("/{} {arguments}", name.trim().trim_start_matches('/')).trim_end().to_owned())
}
