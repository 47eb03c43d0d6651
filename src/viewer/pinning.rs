//! Lists, adds, corrects, ends and removes pins.

use anyhow::Result;
use jiff::civil::Date;
use maud::{Markup, html};

use super::layout::{facts, line, project_picker, short_date};
use super::overview::short_name;
use super::request::{Reply, Request, Trouble};
use crate::home::Scope;
use crate::log::Role;
use crate::pins::{self, Pin, PinCommand};
use crate::projects;

/// In characters. A longer pin would be cut.
const LONGEST: usize = 500;

pub fn list(request: &Request) -> Result<Reply> {
    let pins = pins::list(&request.home, &request.scope())?;
    let projects = request.projects()?;
    let here = projects::find(&request.home, &request.home.env.folder).project;
    let chosen = request.field("project").or(projects
        .iter()
        .map(|project| &*project.name)
        .find(|name| here.own.iter().any(|own| own == name)));
    let content = html! {
        h1 { "Pins" }
        p.lead { "Notes that every new session gets. A line with " code { "[!important]" } " in a conversation makes one too." }
        form.filters method="post" {
            label.wide { "A new pin" input name="text" required maxlength=(LONGEST) placeholder="Postgres listens on 5433"; }
            (project_picker(&projects, chosen, Some("Everywhere")))
            label { "Last day, if any" input type="date" name="until"; }
            button.primary { "Pin it" }
        }
        @for group in pins.chunk_by(|a, b| a.project == b.project) {
            h2 title=[group[0].project_path()] { (group[0].project.as_ref().map_or("Everywhere".to_owned(), |name| short_name(&projects, name))) }
            ul.rows {
                @for pin in group.iter().rev() {
                    li.expired[pin.has_expired(request.home.today())] id=(pin.id) {
                        a.snippet href=(request.link(&["pins", &pin.id], &[])) dir="auto" { (line(&pin.text)) }
                        (about(pin, request.home.today()))
                    }
                }
            }
        }
    };
    request.page("pins", "Pins", html! { div.reading { (content) } })
}

fn about(pin: &Pin, today: Date) -> Markup {
    let author = match pin.role {
        Some(Role::User) => "by you",
        Some(Role::Assistant) => "by the assistant",
        None => "written by hand",
    };
    let end = pin.until.map(|day| {
        format!(
            "{} {}",
            if pin.has_expired(today) { "expired after" } else { "until" },
            short_date(day)
        )
    });
    facts([pin.date.map(short_date), Some(author.to_owned()), end])
}

fn find(request: &Request, id: &str) -> Result<Pin> {
    let pin = pins::list(&request.home, &Scope::All)?.into_iter().find(|pin| pin.id == id);
    pin.ok_or_else(|| {
        Trouble::not_found("There is no such pin. It may have been corrected or removed since.")
    })
}

pub fn editor(request: &Request, id: &str) -> Result<Reply> {
    let pin = find(request, id)?;
    let today = request.home.today();
    let content = html! {
        header.heading {
            h1 { "A pin for " (pin.project_path().unwrap_or("every project")) }
            (about(&pin, today))
            @if let Some((day, entry)) = pin.date.zip(pin.entry.as_ref()) {
                p.actions { a href=(request.link_to_entry(day, entry)) { "Where it was said" } }
            }
        }
        form.filters method="post" {
            label.wide { "Text" textarea name="text" required maxlength=(LONGEST) rows="4" dir="auto" { (pin.text) } }
            label { "Last day, if any" input type="date" name="until" value=[pin.until]; }
            button.primary name="action" value="save" { "Save" }
            @if !pin.has_expired(today) { button name="action" value="expire" formnovalidate { "Expire now" } }
            button.danger name="action" value="remove" formnovalidate { "Remove" }
        }
        p.lead { "A pin that has expired stays on the list, and is no longer sent." }
    };
    request.page("pins", "A pin", html! { div.reading { (content) } })
}

pub fn add(request: &Request) -> Result<Reply> {
    pin(
        request,
        request.field("project"),
        request.field("text"),
        None,
        last_day(request)?,
        "pinned",
    )
}

fn last_day(request: &Request) -> Result<Option<Date>> {
    request
        .field("until")
        .map(|day| pins::last_day_named(&request.home, day))
        .transpose()
        .map_err(Trouble::bad_request)
}

pub fn change(request: &Request, id: &str) -> Result<Reply> {
    let old = find(request, id)?;
    let (text, until, outcome) = match request.field("action") {
        Some("save") => (
            Some(
                request
                    .field("text")
                    .ok_or_else(|| Trouble::bad_request("A pin needs some text."))?,
            ),
            // The text of a pin that has expired may still be corrected.
            if request.day("until")? == old.until { old.until } else { last_day(request)? },
            "saved",
        ),
        Some("expire") => (None, Some(request.home.today().yesterday()?), "expired"),
        Some("remove") => {
            pins::remove(&request.home.lock_soon()?, &[old.id])?;
            return Ok(Reply::SeeOther(request.link(&["pins"], &[("done", Some("removed"))])));
        }
        _ => {
            return Err(Trouble::bad_request(
                "The form must say whether to save, expire or remove the pin.",
            ));
        }
    };
    pin(request, old.project.as_deref(), text, Some(old.id.clone()), until, outcome)
}

fn pin(
    request: &Request,
    project: Option<&str>,
    text: Option<&str>,
    replaces: Option<String>,
    until: Option<Date>,
    outcome: &str,
) -> Result<Reply> {
    let length = crate::text::one_line(text.unwrap_or_default()).chars().count();
    if length > LONGEST {
        return Err(Trouble::bad_request(format!(
            "A pin has at most {LONGEST} characters, and this has {length}. Shorten it, or make two."
        )));
    }
    let is_new = replaces.is_none();
    let command = PinCommand {
        text: text.unwrap_or_default().to_owned(),
        place: &request.place_named(project.unwrap_or("."))?,
        is_global: project.is_none(),
        replaces,
        until,
        by_model: None,
    };
    let new = pins::add(&request.home.lock_soon()?, command).map_err(Trouble::bad_request)?;
    Ok(Reply::SeeOther(format!(
        "{}#{}",
        request.link(
            &["pins"],
            &[("done", Some(if is_new && new.is_none() { "known" } else { outcome }))]
        ),
        new.map(|new| new.pin.id).unwrap_or_default()
    )))
}
