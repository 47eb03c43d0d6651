//! Forgets an entry or a session, once the person has seen what would go.

use anyhow::Result;
use maud::html;

use super::conversation::{link_back, prose};
use super::layout::{counted, facts, hidden_fields, line, short_date, speaker};
use super::request::{Reply, Request, Trouble};
use crate::forget::{self, Removed, Selection};
use crate::home::{Home, Scope};
use crate::log::{self, ActionKind, ShownEntry};
use crate::{hosts, ingest, sessions, text};

const MOST_QUOTED: usize = 20;

/// The field that names what is meant, with the whole id, and the entries.
fn meant(request: &Request) -> Result<(&'static str, String, Vec<ShownEntry>)> {
    match (request.field("entry"), request.field("session")) {
        (Some(id), None) => {
            let mut entries = sessions::exchange_around(&request.home, id, &Scope::All)?;
            entries.retain(|entry| entry.id == id);
            entries.first().ok_or_else(|| Trouble::not_found("There is no such entry."))?;
            Ok(("entry", id.to_owned(), entries))
        }
        (None, Some(typed)) => {
            let entries = sessions::entries(&request.home, typed, &Scope::All)?;
            Ok(("session", entries[0].session.clone().unwrap_or_default(), entries))
        }
        _ => Err(Trouble::bad_request("The address must name one entry or one session.")),
    }
}

pub fn preview(request: &Request) -> Result<Reply> {
    let (what, id, entries) = meant(request)?;
    let removed = forget::remove(&request.home, selection(what, &id), &|_| false)?;
    let Removed { pins, actions, .. } = &removed;
    let title = format!("Forget this {what}?");
    let kept = [("done", Some("kept"))];
    let back = match what {
        "entry" => link_back(request, entries[0].date, Some(&id), &kept),
        _ => request.link(&["session", &id], &kept),
    };
    let others = if what == "entry" {
        sessions::exchange_around(&request.home, &id, &Scope::All)?.len() - 1
    } else {
        0
    };
    let version = removed.version().to_string();
    let fields = [
        (what, Some(&*id)),
        ("seen", Some(&version)),
        ("in", request.field("in")),
        ("project", request.field("project")),
    ];
    let content = html! {
        h1 { (title) }
        p.lead {
            "This removes " (counted(removed.entries.len(), "entry")) @if !actions.is_empty() { ", " (counted(actions.len(), "note")) " of commands or edited files" } " and " (counted(pins.len(), "pin")) ", with whatever the checkpoints and the index quote of them. "
            @if what == "session" { "What the session says from now on is not logged either. " }
            @if others > 0 { "The rest of its exchange, " (counted(others, "entry")) ", stays, and may repeat it. " }
            "It cannot be undone. The agent's own transcript, and any backup, keep their copies."
        }
        form.filters method="post" action=(request.link(&["forget"], &[])) {
            (hidden_fields(&fields))
            button.danger { "Forget for good" }
            a href=(back) { "Keep it" }
        }
        ul.rows {
            @for action in actions {
                li { p.snippet { @match action {
                    ActionKind::Ran(ran) => { span.badge { "Command" } " " code { (ran) } }
                    ActionKind::Edited(edit) => { span.badge { "Edited" } " " code { (edit.path) } }
                    ActionKind::Continued(copy) => { span.badge { "Continued in" } " " code { (copy) } }
                } } }
            }
            @for pin in pins { li { p.snippet { span.badge { "Pin" } " " (line(&pin.text)) } } }
            @for entry in entries.iter().take(MOST_QUOTED) {
                li {
                    @if what == "entry" { (prose(entry, None, false)) } @else { p.snippet { (line(&text::excerpt(&entry.text, 240))) } }
                    (facts([Some(format!("{}, {}", short_date(entry.date), entry.time.strftime("%H:%M"))), Some(speaker(entry.role, entry.author.as_deref()))]))
                }
            }
            @if entries.len() > MOST_QUOTED { li { "and " (entries.len() - MOST_QUOTED) " more" } }
        }
    };
    request.page("", &title, html! { div.reading { (content) } })
}

pub fn forget(request: &Request) -> Result<Reply> {
    let (what, id, entries) = meant(request)?;
    // A page would rather say that the memory is busy than hang.
    drop(request.home.lock_soon()?);
    ingest::catch_up_all(&request.home, hosts::format_of)?;
    // Only what the person has seen may be forgotten, and a session can say more meanwhile.
    let trial = Home::open(request.home.env.clone(), true);
    let version = forget::remove(&trial, selection(what, &id), &|_| false)?.version().to_string();
    if request.field("seen").is_some_and(|seen| seen != version) {
        return Ok(Reply::SeeOther(
            request.link(&["forget"], &[(what, Some(&id)), ("done", Some("grown"))]),
        ));
    }
    let day = entries[0].date;
    let around = match request.field("in") {
        Some(session) => sessions::entries(&request.home, session, &Scope::All)?,
        None => log::entries_of(&request.home, day, &request.scope())?,
    };
    let removed = forget::remove(&request.home, selection(what, &id), &|_| false)?;
    request.site.prepare(&request.home, &|_| {});

    let [entries, pins] =
        [removed.entries.len(), removed.pins.len()].map(|number| number.to_string());
    let outcome = [("done", Some("forgot")), ("entries", Some(&entries)), ("pins", Some(&pins))];
    let at = around.iter().position(|entry| entry.id == id).unwrap_or(0);
    let neighbour = around[..at].last().or(around.get(at + 1));
    Ok(Reply::SeeOther(
        if what == "session" || neighbour.is_none() && request.field("in").is_some() {
            request.link(&["sessions"], &outcome)
        } else {
            link_back(request, day, neighbour.map(|entry| &*entry.id), &outcome)
        },
    ))
}

fn selection(what: &str, id: &str) -> Selection {
    match what {
        "entry" => Selection { ids: [id.to_owned()].into(), ..Selection::default() },
        _ => Selection { session: Some(id.to_owned()), ..Selection::default() },
    }
}
