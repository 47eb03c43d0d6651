//! Forgets an entry or a session, once the person has seen what would go.

use anyhow::Result;
use maud::html;

use super::conversation::prose;
use super::layout::{facts, line, short_date, speaker};
use super::request::{Reply, Request, Trouble};
use crate::forget::{self, Selection};
use crate::home::Scope;
use crate::log::ShownEntry;
use crate::sessions;
use crate::text::{self, count};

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
    let pins = sessions::pins_made_by(&request.home, &entries, (what == "session").then_some(&id))?;
    let title = format!("Forget this {what}?");
    let back = request.link_to_entry(entries[0].date, &entries[0].id);
    let content = html! {
        h1 { (title) }
        p.lead {
            "This removes " (count(entries.len(), "entry")) " and " (count(pins.len(), "pin")) ", with whatever the checkpoints and the index quote of them. "
            @if what == "session" { "What the session says from now on is not logged either. " }
            "It cannot be undone. The agent's own transcript, and any backup, keep their copies."
        }
        form.filters method="post" action=(request.link(&["forget"], &[])) {
            input type="hidden" name=(what) value=(id);
            button.danger { "Forget for good" }
            a href=(back) { "Keep it" }
        }
        ul.rows {
            @for pin in &pins { li { p.snippet { span.badge { "Pin" } " " (line(&pin.text)) } } }
            @for entry in entries.iter().take(MOST_QUOTED) {
                li {
                    @if what == "entry" { (prose(entry)) } @else { p.snippet { (line(&text::excerpt(&entry.text, 240))) } }
                    (facts([Some(format!("{}, {}", short_date(entry.date), entry.time.strftime("%H:%M"))), Some(speaker(entry.role).to_owned())]))
                }
            }
            @if entries.len() > MOST_QUOTED { li { "and " (entries.len() - MOST_QUOTED) " more" } }
        }
    };
    request.page("", &title, html! { div.reading { (content) } })
}

pub fn forget(request: &Request) -> Result<Reply> {
    let (what, id, entries) = meant(request)?;
    let selection = if what == "entry" {
        Selection { ids: [id].into(), ..Selection::default() }
    } else {
        Selection { session: Some(id), ..Selection::default() }
    };
    // A page would rather say that the memory is busy than hang.
    drop(request.home.lock_soon()?);
    forget::remove(&request.home, selection, &|_| false)?;
    request.site.prepare(&request.home, &|_| {});
    Ok(Reply::SeeOther(request.link(&["day", &entries[0].date.to_string()], &[])))
}
