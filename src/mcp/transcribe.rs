//! The tools' results as text for a model: framed as history, with ids, and a page at a time.

use anyhow::{Result, bail};
use itertools::Itertools;

use crate::context::as_history;
use crate::log::ShownEntry;
use crate::search::Hit;
use crate::sessions::{ListedSession, TaskDigest};
use crate::text;
use crate::why::Cause;

/// In UTF-16 units.
const PAGE: usize = 8_000;

/// Later lines are indented, so that no text can pass for the start of another entry.
fn indented(text: &str) -> String {
    text.trim().replace('\r', "").replace('\n', "\n  ") + "\n"
}

fn label(parts: &[Option<String>]) -> String {
    parts.iter().flatten().map(|part| text::excerpt(part, 160)).join(", ")
}

pub fn hit(hit: &Hit, names_project: bool) -> String {
    let kind = if hit.is_pin { "pin" } else { "entry" };
    let speaker = hit.speaker();
    let session =
        hit.session.as_ref().map(|session| format!("session {}", text::short_session(session)));
    let label = label(&[
        Some(hit.date.to_string()),
        Some(format!("{kind} {}", hit.id)),
        session,
        path_if(names_project, &hit.project),
        hit.by_meaning.then(|| "by meaning".to_owned()),
    ]);
    let answer = hit
        .answer
        .as_ref()
        .map(|answer| format!("\n{}: {answer}", hit.assistant()))
        .unwrap_or_default();
    format!(
        "[{label}] {speaker}: {}",
        indented(&format!("{}{answer}", text::head(&hit.snippet, 800)))
    )
}

pub fn session(session: &ListedSession, names_project: bool) -> String {
    let start = [
        Some(session.updated.strftime("%Y-%m-%d %H:%M").to_string()),
        Some(format!("session {}", session.id)),
        path_if(names_project, &session.project),
    ];
    let label = label(&start.into_iter().chain(session.details()).collect::<Vec<_>>());
    let ending =
        session.ending.as_ref().map(|ending| format!("\nIt ended: {ending}")).unwrap_or_default();
    format!("[{label}] {}", indented(&format!("{}{ending}", session.title)))
}

pub fn digest(digest: &TaskDigest, names_project: bool) -> String {
    let start = [Some(digest.updated.date().to_string()), path_if(names_project, &digest.project)];
    let entry = digest.entry.as_ref().map(|id| format!("entry {id}"));
    let label =
        label(&Vec::from_iter(start.into_iter().chain(digest.details().map(Some)).chain([entry])));
    let lines: String = digest.lines().map(|(label, line)| format!("\n{label}: {line}")).collect();
    format!("[{label}] {}", indented(&format!("{}{lines}", digest.title)))
}

pub fn cause(cause: &Cause) -> String {
    let hit = &cause.hit;
    let session = hit.session.as_ref().map(|it| format!("session {}", text::short_session(it)));
    let label = label(&[Some(hit.date.to_string()), Some(format!("entry {}", hit.id)), session]);
    let lines: String =
        cause.lines().iter().map(|(label, line)| format!("{label}: {line}\n")).collect();
    format!("[{label}] {}", indented(&lines))
}

/// `lines` has all up to this page, and one more if there is a next.
pub fn list(
    heading: &str,
    if_empty: &str,
    lines: Vec<String>,
    page: usize,
    per_page: usize,
) -> String {
    let shown: String =
        lines.iter().skip((page - 1) * per_page).take(per_page).map(String::as_str).collect();
    if shown.is_empty() {
        return if lines.is_empty() {
            if_empty.to_owned()
        } else {
            format!("There is no page {page}. The last is {}.", lines.len().div_ceil(per_page))
        };
    }
    let more = if lines.len() > page * per_page {
        format!(" There is more on page {}.", page + 1)
    } else {
        String::new()
    };
    format!("{}`read` gives any of these whole, by its id.{more}", as_history(heading, &shown))
}

/// A long entry goes on from page to page, so that all of it can be reached.
pub fn conversation(entries: &[ShownEntry], page: usize, names_project: bool) -> Result<String> {
    let mut number = 1;
    let mut room = PAGE;
    let mut shown = String::new();
    for entry in entries {
        let session = entry
            .session
            .as_ref()
            .map(|session| format!("session {}", text::short_session(session)));
        let project = path_if(names_project, &entry.project);
        let label = label(&[
            Some(format!("{} {}", entry.date, entry.time)),
            Some(format!("entry {}", entry.id)),
            session,
            project,
        ]);
        let commands = entry.commands.iter().map(|ran| format!("\n[the assistant ran] {ran}"));
        let body = indented(&format!("{}{}", entry.text.trim_end(), commands.collect::<String>()));
        let role = entry.speaker();
        let mut rest = &body[..];
        let mut going_on = "";
        while !rest.is_empty() {
            let head = format!("[{label}] {role}{going_on}: ");
            if room < head.len() + rest.len().min(PAGE / 4) {
                number += 1;
                room = PAGE;
            }
            let piece = text::head(rest, room - head.len());
            if number == page {
                shown.extend([&*head, piece, if piece.ends_with('\n') { "" } else { "\n" }]);
            }
            rest = &rest[piece.len()..];
            going_on = ", continued";
            room = room - head.len() - text::units(piece);
        }
    }
    if entries.is_empty() {
        return Ok("Nothing was logged on that day.".to_owned());
    } else if page > number {
        bail!("there is no page {page}; the last is {number}");
    }
    let more = if page < number {
        format!(" For more, ask for page {}.", page + 1)
    } else {
        String::new()
    };
    Ok(format!("{}Page {page} of {number}.{more}", as_history("What was said.", &shown)))
}

fn path_if(names_project: bool, label: &Option<String>) -> Option<String> {
    label.as_deref().filter(|_| names_project).map(|it| crate::home::label::path(it).to_owned())
}
