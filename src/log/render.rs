//! Writes an entry so that any text reads back as it was.

use std::borrow::Cow;

use jiff::civil::Date;

use super::parse::{COMMENT, LOST_PROMPT, RULE, TITLE, heading_time, role_marker};
use super::{Decision, Entry};
use crate::home::label::add_field;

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

fn opening(Entry { time, role, origin, .. }: &Entry) -> String {
    let mut out = format!("## {time:.0}\n{COMMENT} v=1");
    add_field(&mut out, "id", origin.id.as_ref());
    add_field(&mut out, "session", origin.session.as_ref());
    add_field(&mut out, "project", origin.project.as_ref());
    add_field(&mut out, "at", origin.at.as_ref());
    add_field(&mut out, "host", origin.host.as_ref());
    add_field(&mut out, "branch", origin.branch.as_ref());
    add_field(&mut out, "by", origin.author.as_ref());
    add_field(&mut out, "kind", origin.decision.map(Decision::name));
    out.extend(origin.has_lost_prompt.then_some(LOST_PROMPT));
    add_field(&mut out, "digest", origin.digest);
    add_field(&mut out, "turn", origin.turn);
    out + " -->\n\n**" + role.title() + ":**\n"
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
