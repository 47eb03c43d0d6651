//! A day or a session, as the conversation that it was.

use std::collections::HashMap;
use std::ops::Range;

use anyhow::Result;
use jiff::civil::{Date, DateTime};
use maud::{Markup, html};

use super::layout::{counted, facts, hidden_fields, line, long_date, pager, short_date, speaker};
use super::markdown;
use super::overview::path_of;
use super::request::{Reply, Request, Trouble};
use crate::home::Scope;
use crate::id::Id;
use crate::log::{self, Logs, Role, ShellCommand, ShownEntry};
use crate::pins::{self, Pin};
use crate::sessions::{self, narration_among};
use crate::text;

const EXCHANGES_ON_PAGE: usize = 40;
const BYTES_ON_PAGE: usize = 250_000;
/// In UTF-16 units. A paste can be megabytes long.
const LONGEST_SHOWN: usize = 100_000;

pub fn day(request: &Request, name: &str) -> Result<Reply> {
    let home = &request.home;
    let scope = request.scope();
    let day = home.day_named(name).map_err(Trouble::not_found)?;
    request.projects()?;
    let mut entries = log::entries_of(home, day, &scope)?;
    log::add_commands(home, &mut entries)?;
    let activity = request.overview()?.activity(&scope);
    let [before, after] =
        [activity.range(..day).next_back(), activity.range(day..).find(|(other, _)| **other > day)];
    let [before, after] = [before, after].map(|other| {
        other.map(|(day, _)| {
            (request.link_in_project(&["day", &day.to_string()], &[]), short_date(*day))
        })
    });
    let content = html! {
        header.heading {
            h1 { (long_date(day)) }
            (facts([request.field("project").map(path_of), Some(counted(activity.get(&day).copied().unwrap_or(0), "exchange"))]))
            (pager(before.as_ref().map(|(link, day)| (link.clone(), &**day)), "", after.as_ref().map(|(link, day)| (link.clone(), &**day))))
        }
        @if entries.is_empty() { p.lead { "Nothing was logged on this day." } }
        (transcript(request, &["day", &day.to_string()], &entries, true)?)
    };
    request.page("", &long_date(day), html! { div.reading { (content) } })
}

pub fn session(request: &Request, typed: &str) -> Result<Reply> {
    let mut entries = sessions::entries(&request.home, typed, &Scope::All)?;
    log::add_commands(&request.home, &mut entries)?;
    let first = &entries[0];
    let last = &entries[entries.len() - 1];
    let id = first.session.as_deref().unwrap_or(typed);
    let listed = sessions::one(&request.home, id, first.date..=last.date)?;
    let (title, branches) = listed.map(|it| (it.title, it.branches)).unwrap_or_default();
    let exchanges = entries.iter().filter(|entry| entry.begins_exchange()).count();
    let branches = branches.iter().map(|branch| Some(branch.label()));
    let about = [Some(short_date(first.date)), last.project.as_deref().map(path_of)]
        .into_iter()
        .chain(branches)
        .chain([last.host.clone(), Some(counted(exchanges, "exchange"))]);
    let content = html! {
        header.heading {
            h1 { (line(&title)) }
            (facts(about))
            p.actions { code { (id) } a href=(request.link(&["forget"], &[("session", Some(id))])) { "Forget this session…" } }
        }
        (transcript(request, &["session", id], &entries, false)?)
    };
    request.page("sessions", &title, html! { div.reading { (content) } })
}

/// For an address that has nothing but the id.
pub fn entry(request: &Request, typed: &str) -> Result<Reply> {
    let exchange = sessions::exchange_around(&request.home, typed, &Scope::All)?;
    let entry = exchange.iter().find(|entry| entry.id.starts_with(typed)).unwrap_or(&exchange[0]);
    Ok(Reply::SeeOther(request.link_to_entry(entry.date, &entry.id)))
}

/// To an entry, in the view that a form was opened from.
pub fn link_back(
    request: &Request,
    day: Date,
    entry: Option<&str>,
    outcome: &[(&str, Option<&str>)],
) -> String {
    let day = day.to_string();
    let path = request.field("in").map_or(["day", &day], |session| ["session", session]);
    let anchor = entry
        .map(|id| format!("#{}", text::percent_encode(id, |c| !c.is_ascii_alphanumeric())))
        .unwrap_or_default();
    request.link_in_project(&path, &[&[("entry", entry)], outcome].concat()) + &anchor
}

pub fn mute(request: &Request) -> Result<Reply> {
    let id = request
        .field("entry")
        .ok_or_else(|| Trouble::bad_request("The form must name an entry."))?;
    let is_muted = request.field("undo").is_none();
    let (exchange, _) = sessions::set_muted(&request.home.lock_soon()?, id, is_muted)?;
    let outcome = [("done", Some(if is_muted { "muted" } else { "unmuted" }))];
    Ok(Reply::SeeOther(match request.field("on") {
        Some(page @ ("stats" | "context")) => {
            request.link_in_project(&[page], &[outcome[0], ("prompt", request.field("prompt"))])
        }
        _ => link_back(request, exchange[0].date, Some(&exchange[0].id), &outcome),
    }))
}

/// A page ends before a prompt where it can.
fn pages(entries: &[ShownEntry]) -> Vec<Range<usize>> {
    let mut pages = Vec::new();
    let mut start = 0;
    let mut exchanges = 0;
    let mut bytes = 0;
    for (at, entry) in entries.iter().enumerate() {
        let is_full = exchanges >= EXCHANGES_ON_PAGE || bytes >= BYTES_ON_PAGE;
        if is_full && entry.begins_exchange() || bytes >= 2 * BYTES_ON_PAGE {
            pages.push(std::mem::replace(&mut start, at)..at);
            exchanges = 0;
            bytes = 0;
        }
        exchanges += usize::from(entry.begins_exchange());
        bytes += entry.text.len().min(LONGEST_SHOWN) + 500;
    }
    pages.push(start..entries.len());
    pages
}

/// The page that the address asks for, by its number or by an entry on it.
fn transcript(
    request: &Request,
    path: &[&str],
    entries: &[ShownEntry],
    names_sessions: bool,
) -> Result<Markup> {
    let pages = pages(entries);
    let wanted = request.field("entry");
    let with_entry = pages
        .iter()
        .position(|page| entries[page.clone()].iter().any(|entry| Some(&*entry.id) == wanted));
    let number = request.number("page")?.or(with_entry.map(|at| at + 1)).unwrap_or(1);
    let page = pages.get(number.wrapping_sub(1)).ok_or_else(|| {
        Trouble::not_found(format!("This has only {}.", counted(pages.len(), "page")))
    })?;
    let link = |number: usize, words| {
        (request.link_in_project(path, &[("page", Some(&number.to_string()))]), words)
    };
    let pager = pager(
        (number > 1).then(|| link(number - 1, "Earlier")),
        &format!("Page {number} of {}", pages.len()),
        (number < pages.len()).then(|| link(number + 1, "Later")),
    );

    let shown = &entries[page.clone()];
    let is_narration = &narration_among(entries)[page.clone()];
    let marks = Marks {
        logs: Logs::open(&request.home)?,
        path,
        view: [
            ("in", (path[0] == "session").then_some(path[1])),
            ("project", request.field("project")),
        ],
        pins: pins::list(&request.home, &Scope::All)?,
        compactions: sessions::compactions_after(&request.home, entries),
    };
    let rows: Vec<_> = shown.iter().zip(is_narration.iter().copied()).collect();
    let mut session = None;
    let mut day = shown.first().map(|entry| entry.date);
    Ok(html! {
        @if number > 1 { (pager) }
        @for run in rows.chunk_by(|(a, is_a), (b, is_b)| *is_a && *is_b && a.session == b.session) {
            @let (first, is_folded) = run[0];
            @if names_sessions && session.replace(&first.session) != Some(&first.session) { (session_heading(request, first)) }
            @if day.replace(first.date) != Some(first.date) { h2.divider { (long_date(first.date)) } }
            @if is_folded {
                details.narration open[run.iter().any(|(entry, _)| Some(&*entry.id) == wanted || marks.pins_of(entry).next().is_some())] {
                    summary { (counted(run.len(), "note")) " while working" }
                    @for (entry, _) in run { (message(request, entry, &marks)) }
                }
            } @else {
                (message(request, first, &marks))
            }
            @for at in run.iter().filter_map(|(entry, _)| marks.compactions.get(&entry.id)) {
                p.compaction { "The conversation was compacted at " (at.strftime("%H:%M")) }
            }
        }
        (pager)
    })
}

struct Marks<'a> {
    logs: Logs<'a>,
    /// Of this view.
    path: &'a [&'a str],
    /// The fields that lead a form back to this view.
    view: [(&'a str, Option<&'a str>); 2],
    pins: Vec<Pin>,
    /// By the id of the entry before each.
    compactions: HashMap<String, DateTime>,
}

impl Marks<'_> {
    fn pins_of(&self, entry: &ShownEntry) -> impl Iterator<Item = &Pin> {
        self.pins.iter().filter(move |pin| pin.entry.as_ref() == Some(&entry.id))
    }
}

fn session_heading(request: &Request, entry: &ShownEntry) -> Markup {
    html! {
        h2.divider {
            @match &entry.session {
                Some(session) => a href=(request.link(&["session", session], &[])) { "Session " (text::short_session(session)) },
                None => "Notes",
            }
            (facts([entry.project.as_deref().map(path_of), entry.branch.clone(), entry.host.clone()]))
        }
    }
}

fn message(request: &Request, entry: &ShownEntry, marks: &Marks) -> Markup {
    let is_muted = entry.begins_exchange() && marks.logs.is_muted(&entry.id);
    let fields = [&[("entry", Some(&*entry.id))], &marks.view[..]].concat();
    let is_raw = request.field("raw").is_some() && request.field("entry") == Some(&entry.id);
    let other_form = [("entry", Some(&*entry.id)), ("raw", (!is_raw).then_some("1"))];
    html! {
        article class={ "entry " (entry.role.name()) } id=(entry.id) {
            header {
                strong { (speaker(entry.role, entry.author.as_deref())) }
                @if let Some(decision) = entry.decision { span.badge { (decision.title()) } }
                @if entry.has_lost_prompt { span.badge { "To a forgotten prompt" } }
                @if is_muted { span.badge { "Muted" } }
                a.time href=(request.link_to_entry(entry.date, &entry.id)) title="A link to this entry" { (entry.time.strftime("%H:%M")) }
                span.tools {
                    @if entry.begins_exchange() {
                        form method="post" action=(request.link(&["mute"], &[])) {
                            (hidden_fields(&fields))
                            @if is_muted { button.plain name="undo" value="1" { "Unmute" } } @else { button.plain title="Keep this exchange out of recall" { "Mute" } }
                        }
                    }
                    @if entry.role == Role::Assistant {
                        a href={ (request.link_in_project(marks.path, &other_form)) "#" (entry.id) } { @if is_raw { "Formatted" } @else { "Raw text" } }
                    }
                    a.forget href=(request.link(&["forget"], &fields)) { "Forget…" }
                }
            }
            (prose(entry, hit_in(request, entry, &entry.text, None), is_raw))
            @if !entry.commands.is_empty() { (commands(request, entry)) }
            @for pin in marks.pins_of(entry) {
                a.pinned href=(request.link(&["pins", &pin.id], &[])) { span.badge { "Pinned" } " " (line(&pin.text)) }
            }
        }
    }
}

/// The bytes of the word that a search hit leads to, if it is in this text. That is the entry's own,
/// or a command's.
fn hit_in(
    request: &Request,
    entry: &ShownEntry,
    text: &str,
    command: Option<&str>,
) -> Option<Range<usize>> {
    let [from, to] = ["from", "to"].map(|name| request.number(name).ok().flatten());
    let is_here = request.field("entry") == Some(&entry.id) && request.field("command") == command;
    Some(from?..to?).filter(|bytes| is_here && text.get(bytes.clone()).is_some())
}

/// Stands for a command in an address.
pub fn command_name(ran: &ShellCommand) -> String {
    Id::of(ran.to_string()).short(8)
}

fn commands(request: &Request, entry: &ShownEntry) -> Markup {
    let failed = entry.commands.iter().filter(|ran| ran.error.is_some()).count();
    let wanted = entry.commands.iter().enumerate().find_map(|(number, ran)| {
        let line = ran.to_string();
        Some((number, line[hit_in(request, entry, &line, Some(&command_name(ran)))?].to_owned()))
    });
    let row = |number: usize, ran: &ShellCommand| {
        let text = ran.command.clone() + &ran.result();
        let word = wanted.as_ref().filter(|(wanted, _)| *wanted == number);
        markdown::marked(
            &text,
            word.and_then(|(_, word)| text.find(word).map(|at| at..at + word.len())),
        )
    };
    html! {
        details.commands open[wanted.is_some()] {
            summary { (counted(entry.commands.len(), "command")) @if failed > 0 { ", of which " (failed) " failed" } }
            ol { @for (number, ran) in entry.commands.iter().enumerate() {
                li.failed[ran.error.is_some()] { (row(number, ran)) @if ran.command.ends_with('…') { " " span.badge { "Cut" } } }
            } }
        }
    }
}

/// With `is_raw`, a reply is shown as it was written.
pub fn prose(entry: &ShownEntry, hit: Option<Range<usize>>, is_raw: bool) -> Markup {
    let end = text::head(&entry.text, LONGEST_SHOWN)
        .len()
        .max(hit.as_ref().map_or(0, |hit| text::boundary(&entry.text, hit.end + 1_000)));
    let shown = &entry.text[..end];
    let set = match entry.role {
        _ if is_raw => None,
        Role::User => Some(markdown::as_typed(shown, hit.clone())),
        Role::Assistant => Some(markdown::render(shown, hit.clone())),
    };
    // A word in a link's target, or on a fence's line, shows only in the raw text.
    let set = set.filter(|set| hit.is_none() || set.0.contains("<mark id=\"hit\">"));
    html! {
        div.prose dir="auto" { (set.unwrap_or_else(|| html! { div.typed.code { (markdown::marked(shown, hit)) } })) }
        @if shown.len() < entry.text.len() {
            p.warning { "This is only its start. " code { "klaus-hook show --entry " (entry.id) } " prints all of it." }
        }
    }
}
