//! A day or a session, as the conversation that it was.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use anyhow::Result;
use jiff::civil::{Date, DateTime};
use maud::{Markup, html};

use super::layout::{counted, facts, hidden_fields, line, long_date, pager, short_date, speaker};
use super::markdown;
use super::overview::path_of;
use super::request::{Reply, Request, Trouble};
use crate::home::Scope;
use crate::log::{self, Logs, Role, ShownEntry};
use crate::pins::{self, Pin};
use crate::recall;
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
    let title = sessions::title_of(&request.home, &entries);
    let exchanges = entries.iter().filter(|entry| entry.begins_exchange()).count();
    let mut names: Vec<_> = entries.iter().filter_map(|entry| entry.branch.clone()).collect();
    let mut seen = HashSet::new();
    names.retain(|name| seen.insert(name.clone()));
    let mut repositories = sessions::Repositories::new(&request.home);
    let branches = names
        .into_iter()
        .map(|name| Some(repositories.branch(last.project.as_deref(), name).label()));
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
    let (exchange, _) = recall::set_muted(&request.home.lock_soon()?, id, is_muted)?;
    let outcome = [("done", Some(if is_muted { "muted" } else { "unmuted" }))];
    Ok(Reply::SeeOther(link_back(request, exchange[0].date, Some(&exchange[0].id), &outcome)))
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
    let failed = entry.commands.iter().filter(|ran| ran.error.is_some()).count();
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
                    a.forget href=(request.link(&["forget"], &fields)) { "Forget…" }
                }
            }
            (prose(entry, hit_in(request, entry)))
            @if !entry.commands.is_empty() {
                details.commands {
                    summary { (counted(entry.commands.len(), "command")) @if failed > 0 { ", of which " (failed) " failed" } }
                    ol { @for ran in &entry.commands { li.failed[ran.error.is_some()] { (ran) } } }
                }
            }
            @for pin in marks.pins_of(entry) {
                a.pinned href=(request.link(&["pins", &pin.id], &[])) { span.badge { "Pinned" } " " (line(&pin.text)) }
            }
        }
    }
}

/// The bytes of the word that a search hit leads to.
fn hit_in(request: &Request, entry: &ShownEntry) -> Option<Range<usize>> {
    if request.field("entry") != Some(&entry.id) {
        return None;
    }
    let word = request.field("word")?;
    let from: usize =
        entry.text.split_inclusive('\n').take(request.number("line").ok()??).map(str::len).sum();
    let at = from + entry.text[from..].find(word)?;
    Some(at..at + word.len())
}

pub fn prose(entry: &ShownEntry, hit: Option<Range<usize>>) -> Markup {
    let end = text::head(&entry.text, LONGEST_SHOWN)
        .len()
        .max(hit.as_ref().map_or(0, |hit| text::boundary(&entry.text, hit.end + 1_000)));
    let shown = &entry.text[..end];
    html! {
        div.prose dir="auto" { @if entry.role == Role::User { (markdown::as_typed(shown, hit)) } @else { (markdown::render(shown, hit)) } }
        @if shown.len() < entry.text.len() {
            p.warning { "This is only its start. " code { "klaus-hook show --entry " (entry.id) } " prints all of it." }
        }
    }
}
