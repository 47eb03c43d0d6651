//! Finds the `[!important]` lines in a message's prose.

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::PIN_MARKER;
use super::pin::without_attribution;
use crate::log::Role;
use crate::text::{self, Fences, find_ignoring_case};

const LONGEST: usize = 500;

#[derive(Clone, Serialize, Deserialize)]
pub struct MarkedLine {
    pub text: String,
    /// What follows the marker, since `Noted: [!important] x` repeats the pin `x`.
    after_marker: String,
    /// The id in a closing `(replaces ID)`.
    pub replaces: Option<String>,
}

impl MarkedLine {
    /// A pin that was asked for outright, with or without a marker.
    pub fn from_request(request: &str) -> Option<Self> {
        let (before, after) = split_at_marker(request).unwrap_or(("", request));
        Self::new(before, after)
    }

    fn new(before: &str, after: &str) -> Option<Self> {
        // Emphasis around the marker goes with it.
        let emphasis = before.len() - before.trim_end_matches(['*', '_']).len();
        let (before, opened) = before.split_at(before.len() - emphasis);
        let after = after.trim_end();
        let after = [
            after.strip_prefix(opened),
            after.strip_prefix(':').and_then(|rest| rest.strip_prefix(opened)),
            after.strip_suffix(opened),
        ]
        .into_iter()
        .flatten()
        .next()
        .unwrap_or(after);
        let after =
            after.split("<!-- klaus").next().unwrap_or_default().trim_start_matches(':').trim();
        let (after, replaces) = without_replaces(after);
        let (before, replaces_before) = without_replaces(before);
        let after_marker = text::excerpt(without_attribution(after).0, LONGEST);
        let text = text::excerpt(&format!("{} {after_marker}", without_markup(before)), LONGEST);
        text.contains(|c: char| !c.is_ascii_punctuation() && c != ' ').then_some(Self {
            text,
            after_marker,
            replaces: replaces.or(replaces_before),
        })
    }

    /// The [`gist`]s of the pins that this would repeat.
    pub fn gists(&self) -> [String; 2] {
        [gist(&self.text), gist(&self.after_marker)]
    }
}

/// Splits `text (replaces 3fa2b1c9)`. Words in the id's place, as in `(replaces Redis)`, belong to
/// the text.
fn without_replaces(line: &str) -> (&str, Option<String>) {
    let split = || {
        let (text, note) = line.trim_end_matches([' ', '.']).strip_suffix(')')?.rsplit_once('(')?;
        let note = note.to_ascii_lowercase();
        let id = note
            .strip_prefix("replaces ")?
            .trim_start_matches("pin ")
            .trim_start_matches("id ")
            .trim_matches(['`', ' ']);
        // The start of an id has both letters and digits, where a port or a word has only one kind.
        let is_mixed = id.contains(char::is_numeric) && id.contains(char::is_alphabetic);
        (id.len() >= if is_mixed { 4 } else { 8 }
            && id.bytes().all(|byte| byte.is_ascii_hexdigit()))
        .then(|| (text.trim_end(), Some(id.to_owned())))
    };
    split().unwrap_or((line, None))
}

/// The assistant also writes about the marker, and writes GitHub's alerts. So its marker counts
/// only at a sentence's start or end.
fn is_meant_by_assistant(line: &str, before: &str, after: &str) -> bool {
    let is_alert = before.trim_start().starts_with('>')
        && without_markup(before).is_empty()
        && (after.trim().is_empty() || line.contains("[!IMPORTANT]"));
    let is_decoration = |c: char| !c.is_alphanumeric() && !".!?:;。".contains(c);
    let before = without_markup(before).trim_end_matches(is_decoration);
    let after = after.trim_start_matches(['*', '_', ' ', ')']);
    let at_start = before.is_empty() || before.ends_with(|c: char| !c.is_alphanumeric());
    !is_alert
        && (at_start || without_replaces(after).0.is_empty() || after.starts_with(['.', '!', '。']))
}

/// What two pins that say the same have in common.
pub fn gist(text: &str) -> String {
    text::fold::folded(text.trim_end_matches(['.', '!']))
}

pub fn find(message: &str, speaker: Role) -> Vec<MarkedLine> {
    if find_ignoring_case(message, PIN_MARKER).is_none() {
        return Vec::new();
    }
    let lines = prose_lines(message);
    let pin_at = |(number, line): (usize, &Option<&str>)| {
        let (before, after) = split_at_marker((*line)?)?;
        if speaker == Role::Assistant && !is_meant_by_assistant((*line)?, before, after) {
            return None;
        }
        MarkedLine::new(before, after)
            .or_else(|| MarkedLine::new("", &block_below(before, &lines[number + 1..])))
    };
    lines.iter().enumerate().filter_map(pin_at).collect()
}

/// The message's lines, with `None` for those of code fences and pastes.
fn prose_lines(message: &str) -> Vec<Option<&str>> {
    let mut fences = Fences::default();
    let mut in_paste = false;
    let mut lines = Vec::new();
    for line in message.lines() {
        lines.push(if in_paste {
            let after = line.split_once("</pasted_content").map(|(_, tag)| tag);
            in_paste = after.is_none();
            after.map(|tag| tag.split_once('>').unwrap_or_default().1)
        } else if fences.is_code(without_markup(line)) {
            None
        } else if let Some((before, rest)) = line.split_once("<pasted_content") {
            in_paste = !rest.contains("</pasted_content");
            Some(before)
        } else {
            Some(line)
        });
    }
    lines
}

/// What stands before and after the first marker outside code spans.
fn split_at_marker(line: &str) -> Option<(&str, &str)> {
    let mut from = 0;
    loop {
        let marker = from + find_ignoring_case(&line[from..], PIN_MARKER)?;
        while from <= marker {
            let Some(tick) = line[from..marker].find('`').map(|at| from + at) else {
                return Some((&line[..marker], &line[marker + PIN_MARKER.len()..]));
            };
            let inside = line[tick..].trim_start_matches('`');
            let ticks = &line[tick..line.len() - inside.len()];
            from = line.len() - inside.split_once(ticks).map_or(inside, |(_, after)| after).len();
        }
    }
}

/// The line without the signs of a quote, a list or a heading.
fn without_markup(line: &str) -> &str {
    let line = line.trim_start_matches(|c: char| c == '>' || c.is_whitespace());
    let line = line.trim_start_matches('#').strip_prefix(' ').unwrap_or(line);
    text::list_item(line).unwrap_or(line).trim()
}

/// The quote or paragraph under a marker that stands alone.
fn block_below(before_marker: &str, below: &[Option<&str>]) -> String {
    let is_quote = |line: &str| line.trim_start().starts_with('>');
    let mut lines = below
        .iter()
        .map_while(|line| *line)
        .skip_while(|line| without_markup(line).is_empty())
        .peekable();
    let quoted = is_quote(before_marker) && lines.peek().is_some_and(|line| is_quote(line));
    let block = lines.take_while(|line| {
        !line.trim().is_empty() && (!quoted || is_quote(line)) && split_at_marker(line).is_none()
    });
    block.map(|line| line.trim_start_matches(['>', ' '])).join(" ")
}

/// The text on one line, for showing to a model again. With a marker left in, a reply that quoted
/// it would pin it again.
pub fn without_markers(text: &str) -> String {
    let mut line = text.to_owned();
    while let Some(at) = find_ignoring_case(&line, PIN_MARKER) {
        line.replace_range(at..at + PIN_MARKER.len(), " ");
    }
    text::one_line(&line)
}
