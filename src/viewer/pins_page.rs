//! Lists, adds, corrects, ends and removes pins.

use anyhow::Result;
use jiff::civil::Date;
use maud::{Markup, html};

use super::layout::{facts, hidden_fields, line, project_picker, short_date};
use super::overview::short_name;
use super::request::{Reply, Request, Trouble};
use crate::home::Scope;
use crate::log::Role;
use crate::pins::{self, Pin, PinCommand, PinFile};
use crate::projects;
use crate::text::one_line;

/// In characters. A longer pin would be cut.
const LONGEST: usize = 500;
/// In the address, it says that the last pin was added for every project.
const EVERYWHERE: &str = "*";

pub fn list(request: &Request) -> Result<Reply> {
    let pins = pins::list(&request.home, &request.scope())?;
    let projects = request.projects()?;
    let here = projects::find(&request.home, &request.home.env.folder).project;
    let chosen = request.field("for").or(request.field("project")).or(projects
        .iter()
        .map(|project| &*project.name)
        .find(|name| here.own.iter().any(|own| own == name)));
    let content = html! {
        h1 { "Pins" }
        p.lead { "Notes that every new session gets. A line with " code { "[!important]" } " in a conversation makes one too." }
        form.filters method="post" {
            label.wide { "A new pin" input name="text" required placeholder="Postgres listens on 5433"; }
            (project_picker(&projects, chosen.filter(|name| *name != EVERYWHERE), Some("Everywhere")))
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
            (hidden_fields(&[("seen_text", Some(&pin.text)), ("seen_until", pin.until.map(|day| day.to_string()).as_deref())]))
            label.wide { "Text" textarea name="text" required rows="4" dir="auto" { (pin.text) } }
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
    let project = request.field("project");
    let text = request.field("text").unwrap_or_default();
    let new = pin(request, project, text, None, last_day(request)?)?;
    let outcome = if new.is_some() { "pinned" } else { "known" };
    let link =
        request.link(&["pins"], &[("for", project.or(Some(EVERYWHERE))), ("done", Some(outcome))]);
    Ok(Reply::SeeOther(format!("{link}#{}", new.unwrap_or_default())))
}

fn last_day(request: &Request) -> Result<Option<Date>> {
    request
        .field("until")
        .map(|day| pins::last_day_named(&request.home, day))
        .transpose()
        .map_err(Trouble::bad_request)
}

pub fn change(request: &Request, id: &str) -> Result<Reply> {
    let (id, outcome) = match request.field("action") {
        Some("save") => save(request, id)?,
        Some("expire") => {
            set_last_day(request, &find(request, id)?, Some(request.home.today().yesterday()?))?;
            (id.to_owned(), "expired")
        }
        Some("remove") => {
            pins::remove(&request.home.lock_soon()?, &[find(request, id)?.id])?;
            (String::new(), "removed")
        }
        _ => {
            return Err(Trouble::bad_request(
                "The form must say whether to save, expire or remove the pin.",
            ));
        }
    };
    Ok(Reply::SeeOther(format!("{}#{id}", request.link(&["pins"], &[("done", Some(outcome))]))))
}

/// Takes only what the person changed in the form, since the pin may have been changed elsewhere while
/// that was open. Returns the pin's id, and the outcome.
fn save(request: &Request, id: &str) -> Result<(String, &'static str)> {
    let all = pins::list(&request.home, &Scope::All)?;
    let successor = all.into_iter().find(|pin| pin.replaces.iter().any(|old| old == id));
    let now = find(request, id).or_else(|gone| successor.ok_or(gone))?;
    let text = one_line(
        request.field("text").ok_or_else(|| Trouble::bad_request("A pin needs some text."))?,
    );
    let (seen_text, seen_until) = match request.field("seen_text") {
        Some(seen) => (seen, request.day("seen_until")?),
        None => (&*now.text, now.until),
    };
    let until = if request.day("until")? == seen_until { now.until } else { last_day(request)? };
    let outcome =
        if (seen_text, seen_until) == (&*now.text, now.until) { "saved" } else { "merged" };
    if text == seen_text {
        set_last_day(request, &now, until)?;
        return Ok((now.id, outcome));
    }
    // Where both have changed the words, the two versions stand side by side.
    let replaces = (now.text == seen_text).then(|| now.id.clone());
    let new = pin(request, now.project.as_deref(), &text, replaces, until)?;
    Ok((new.unwrap_or(now.id), outcome))
}

fn set_last_day(request: &Request, pin: &Pin, until: Option<Date>) -> Result<()> {
    let lock = request.home.lock_soon()?;
    let mut file = PinFile::load(&lock)?;
    file.set_last_day(&pin.id, until);
    if until == pin.until { Ok(()) } else { file.save(&lock) }
}

/// Returns the id of the new pin, or `None` if it is there already.
fn pin(
    request: &Request,
    project: Option<&str>,
    text: &str,
    replaces: Option<String>,
    until: Option<Date>,
) -> Result<Option<String>> {
    let length = one_line(text).chars().count();
    if length > LONGEST {
        return Err(Trouble::bad_request(format!(
            "A pin has at most {LONGEST} characters, and this has {length}. Shorten it, or make two."
        )));
    }
    let command = PinCommand {
        text: text.to_owned(),
        place: &request.place_named(project.unwrap_or("."))?,
        is_global: project.is_none(),
        replaces,
        until,
        by_model: None,
    };
    let new = pins::add(&request.home.lock_soon()?, command).map_err(Trouble::bad_request)?;
    Ok(new.map(|new| new.pin.id))
}
