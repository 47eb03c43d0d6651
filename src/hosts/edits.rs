//! Reads what an edit wrote. Every agent names its tools' arguments differently, but all of them call
//! the text old and new, give a whole file, or give a diff.

use serde_json::Value;

use super::json::Loose;
use crate::id::Id;
use crate::ingest::{Event, TextChange};

/// `how` is the tool's arguments, or whatever else describes the change.
pub fn edited(call: Id, path: String, how: Loose) -> Event {
    let mut change = TextChange::default();
    collect("", &how.parse().unwrap_or_default(), &mut change);
    Event::Edited { call, path, change }
}

/// For one of the several files that a call edits. Each is a line of its own in a checkpoint.
pub fn one_of_several(call: Id, path: String, how: Loose) -> Event {
    edited(call.and(&path), path, how)
}

/// The files of a patch that starts `*** Begin Patch`.
pub fn patched(call: Id, patch: &str) -> Vec<Event> {
    let file = |part: &str| {
        let (heading, diff) = part.split_once('\n')?;
        let mut change = TextChange::default();
        add_diff(diff, &mut change);
        Some(Event::Edited { call, path: heading.split_once(" File: ")?.1.to_owned(), change })
    };
    patch.split("\n*** ").filter_map(file).collect()
}

fn collect(key: &str, value: &Value, change: &mut TextChange) {
    match value {
        Value::Object(fields) if fields.get("type").is_none_or(|kind| kind != "delete") => {
            for (key, value) in fields {
                collect(key, value, change);
            }
        }
        Value::Array(items) => {
            for item in items {
                collect(key, item, change);
            }
        }
        Value::String(text) if key.starts_with("old") => change.removed.extend([text, "\n"]),
        Value::String(text)
            if key.starts_with("new") || ["content", "file_text"].contains(&key) =>
        {
            change.added.extend([text, "\n"]);
        }
        Value::String(diff) if ["diff", "patch", "unified_diff"].contains(&key) => {
            add_diff(diff, change)
        }
        _ => {}
    }
}

fn add_diff(diff: &str, TextChange { added, removed }: &mut TextChange) {
    for line in diff.split_inclusive('\n').filter(|line| !line.starts_with("+++ ")) {
        added.extend(line.strip_prefix('+'));
        removed.extend(line.strip_prefix('-'));
    }
    added.push('\n');
}
