//! Writes an entry so that any text reads back as it was.

use std::borrow::Cow;
use std::fmt::Write;

use jiff::civil::Date;

use super::parse::{COMMENT, LOST_PROMPT, RULE, TITLE, heading_time, role_marker};
use super::{Entry, Origin};
use crate::home::label;
use crate::text;

pub fn title(day: Date) -> String {
    format!("{TITLE} - {day}\n\n")
}

pub fn render(entry: &Entry, out: &mut String) {
    out.extend(rendered_pieces(entry));
}

/// What comes before the entry's text, that text, and what comes after it.
pub fn rendered_pieces<'a>(entry: &'a Entry) -> [Cow<'a, str>; 3] {
    [opening(entry).into(), escaped(&entry.text), "\n\n---\n\n".into()]
}

fn opening(entry: &Entry) -> String {
    let Origin {
        id,
        session,
        project,
        at,
        host,
        branch,
        author,
        decision,
        has_lost_prompt,
        digest,
        turn,
    } = &entry.origin;
    let hour = entry.time.hour();
    let minute = entry.time.minute();
    let second = entry.time.second();
    let mut out = String::with_capacity(256);
    let _ = write!(out, "## {hour:02}:{minute:02}:{second:02}\n{COMMENT} v=1");
    for (name, value) in [
        ("id", id),
        ("session", session),
        ("project", project),
        ("at", at),
        ("host", host),
        ("branch", branch),
        ("by", author),
    ] {
        if let Some(value) = value {
            let encoded = if name == "project" {
                label::encode(value).into()
            } else {
                text::encode_field(value)
            };
            out.extend([" ", name, "=", &encoded]);
        }
    }
    if let Some(decision) = decision {
        out.extend([" kind=", decision.name()]);
    }
    if *has_lost_prompt {
        out.push_str(LOST_PROMPT);
    }
    if let Some(digest) = digest {
        let _ = write!(out, " digest={digest}");
    }
    if let Some(turn) = turn {
        let _ = write!(out, " turn={turn}");
    }
    out.extend([" -->\n\n**", entry.role.title(), ":**\n"]);
    out
}

pub fn escaped(text: &str) -> Cow<'_, str> {
    let lines = || text.split_inclusive('\n');
    if !lines().any(needs_escape) {
        return text.into();
    }
    lines().flat_map(|line| [if needs_escape(line) { "\\" } else { "" }, line]).collect()
}

/// A line that is structure once its backslashes are gone gets one more, so that taking one away is
/// always right.
fn needs_escape(line: &str) -> bool {
    let line = line.trim_start_matches('\\');
    match line.as_bytes().first() {
        Some(b'#') => heading_time(line.as_bytes()).is_some() || line.starts_with(TITLE),
        Some(b'*') => role_marker(line).is_some(),
        Some(b'<') => line.starts_with(COMMENT),
        _ => line.trim_ascii_end() == RULE,
    }
}

pub fn unescape(text: Cow<str>) -> Cow<str> {
    let is_escaped = |line: &str| line.starts_with('\\') && needs_escape(line);
    if memchr::memchr(b'\\', text.as_bytes()).is_none() || !text.lines().any(is_escaped) {
        return text;
    }
    let lines =
        text.split_inclusive('\n').map(|line| if is_escaped(line) { &line[1..] } else { line });
    lines.collect::<String>().into()
}
