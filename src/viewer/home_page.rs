//! The home page, and the list of sessions.

use anyhow::Result;
use jiff::ToSpan;
use jiff::civil::Date;
use maud::{Markup, html};

use super::calendar::calendar;
use super::layout::{
    branch_picker, counted, day_pickers, facts, line, pager, project_picker, short_date,
};
use super::overview::{ProjectSummary, path_of, short_name};
use super::request::{Reply, Request, Trouble};
use crate::home::Scope;
use crate::sessions::{self, DigestRequest, ListedSession, TaskDigest};

const LATEST_DIGESTS: usize = 6;
/// A project that has rested for longer opens on the year in which it was busy.
const RESTING_MONTHS: i32 = 6;
const SESSIONS_ON_PAGE: usize = 30;
const LATEST_PROJECTS: usize = 10;

pub fn home(request: &Request) -> Result<Reply> {
    let home = &request.home;
    let scope = request.scope();
    let projects = request.projects()?;
    let activity = request.overview()?.activity(&scope);
    let (Some((&first, _)), Some((&last, _))) =
        (activity.first_key_value(), activity.last_key_value())
    else {
        return match request.field("project") {
            Some(_) => Ok(Reply::SeeOther(request.link_in_project(&["pins"], &[]))),
            None => request.page("", "Welcome", welcome(request)),
        };
    };
    let end = home.today().max(last);
    let is_resting = last.saturating_add(RESTING_MONTHS.months()) < end;
    let until = request.day("until")?.unwrap_or(if is_resting { last } else { end });
    let chosen = request.field("project");
    let days = Date::MIN..=if until < last { until } else { Date::MAX };
    let digests = sessions::digests(
        home,
        &DigestRequest { scope: &scope, days, branch: None, limit: LATEST_DIGESTS },
    )?;
    let year_link = |day: Date, words| {
        (request.link_in_project(&[], &[("until", Some(&day.to_string()))]) + "#years", words)
    };
    let [before, after] = [-1, 1].map(|years| until.saturating_add(years.years()));
    let title = chosen.map_or("Your memory".to_owned(), |name| short_name(&projects, name));
    let (latest, earlier) = projects.split_at(projects.len().min(LATEST_PROJECTS));
    let content = html! {
        h1 title=[chosen] { (title) }
        p.lead {
            (counted(activity.values().sum(), "exchange")) " on " (counted(activity.len(), "day")) ", since " (short_date(first)) "."
            @if chosen.is_some() { " " a href=(request.root) { "All projects" } }
        }
        div.columns {
            section {
                h2 { "Where the work stands" }
                ul.rows { @for digest in &digests { (digest_row(request, digest, &projects)) } }
                p { a href=(request.link_in_project(&["sessions"], &[])) { "All sessions →" } }
            }
            section {
                h2 { "Projects" }
                (project_list(request, latest))
                @if !earlier.is_empty() { details { summary { (counted(earlier.len(), "more project")) } (project_list(request, earlier)) } }
            }
        }
        h2 { "By day" }
        a.skip href="#years" { "Skip the calendar" }
        (calendar(request, &activity, until))
        div #years { (pager((first <= before).then(|| year_link(before, "The year before")), "", (until < end).then(|| year_link(after.min(end), "The year after")))) }
    };
    request.page("", &title, content)
}

fn digest_row(request: &Request, digest: &TaskDigest, projects: &[ProjectSummary]) -> Markup {
    let link = match &digest.sessions[..] {
        [only] => request.link(&["session", only], &[]),
        _ => request.link_in_project(&["sessions"], &[("branch", digest.branch.as_deref())]),
    };
    let about = [
        Some(short_date(digest.updated.date())),
        digest.project.as_ref().map(|name| short_name(projects, name)),
    ];
    html! {
        li {
            a.title href=(link) dir="auto" { (line(&digest.title)) }
            @if let Some(outcome) = &digest.outcome { p.ending.whole dir="auto" { (line(outcome)) } }
            @if let Some(commit) = digest.commits.last() { p.ending dir="auto" { span.badge { "Commit" } " " (line(commit)) } }
            @for todo in &digest.todos { p.ending dir="auto" { span.badge { "To do" } " " (line(todo)) } }
            (facts(about.into_iter().chain(digest.details().map(Some))))
        }
    }
}

fn project_list(request: &Request, projects: &[ProjectSummary]) -> Markup {
    html! {
        ul.rows {
            @for project in projects {
                @let is_chosen = request.field("project") == Some(&project.name);
                li {
                    a.title href=(request.link(&[], &[("project", Some(&project.name))])) title=(path_of(&project.name)) aria-current=[is_chosen.then_some("true")] { (project.short_name) }
                    (facts([Some(counted(project.exchanges, "exchange")), Some(short_date(project.last_day))]))
                }
            }
        }
    }
}

pub fn welcome(request: &Request) -> Markup {
    html! {
        section.notice {
            h1 { "Nothing is remembered yet" }
            p { "Klaus fills up as you work with a coding agent. Each of these brings conversations here:" }
            dl.steps {
                dt { code { "klaus-hook install" } }
                dd { "Logs every session from now on. Add " code { "--host all" } " for every agent that you use." }
                dt { code { "klaus-hook import" } }
                dd { "Brings in the conversations that your agent still has." }
                dt { code { "klaus-hook sync REMOTE" } }
                dd { "Fetches the memory of your other machines." }
            }
            p { "Then reload this page. The memory is kept in " code { (request.home.root.display()) } "." }
        }
    }
}

pub fn session_list(
    request: &Request,
    sessions: &[ListedSession],
    projects: &[ProjectSummary],
) -> Markup {
    html! {
        ul.rows {
            @for session in sessions {
                li {
                    a.title href=(request.link(&["session", &session.id], &[])) { @if session.title.is_empty() { "Untitled session" } @else { (line(&session.title)) } }
                    @if let Some(ending) = &session.ending { p.ending { (line(ending)) } }
                    (facts([
                        Some(format!("{}, {}", short_date(session.updated.date()), session.updated.strftime("%H:%M"))),
                        session.project.as_ref().map(|name| short_name(projects, name)),
                    ].into_iter().chain(session.details())))
                }
            }
        }
    }
}

pub fn sessions(request: &Request) -> Result<Reply> {
    let projects = request.projects()?;
    if request.overview()?.activity(&Scope::All).is_empty() {
        return request.page("sessions", "Sessions", welcome(request));
    }
    let branch = request.field("branch");
    let branches = request.overview()?.branches(&request.scope());
    let skip = request.number("skip")?.unwrap_or(0);
    let places = skip..skip + SESSIONS_ON_PAGE + 1;
    let listed = sessions::list(&request.home, &request.scope(), request.days()?, branch, places)?;
    if listed.is_empty() && skip > 0 {
        return Err(Trouble::not_found("There are not that many sessions."));
    }
    let link = |skip: usize, words| {
        let kept = ["branch", "since", "until"].map(|name| (name, request.field(name)));
        let skip = (skip > 0).then(|| skip.to_string());
        (
            request.link_in_project(
                &["sessions"],
                &[&kept[..], &[("skip", skip.as_deref())]].concat(),
            ),
            words,
        )
    };
    let shown = &listed[..listed.len().min(SESSIONS_ON_PAGE)];
    let older = (shown.len() < listed.len()).then(|| link(skip + SESSIONS_ON_PAGE, "Older"));
    let newer = (skip > 0).then(|| link(skip.saturating_sub(SESSIONS_ON_PAGE), "Newer"));
    let content = html! {
        h1 { "Sessions" }
        form.filters {
            (project_picker(&projects, request.field("project"), Some("All projects")))
            (branch_picker(branch, &branches))
            (day_pickers(request.field("since"), request.field("until")))
            button { "Show" }
        }
        @if shown.is_empty() { p.lead { "There are no such sessions." } }
        (session_list(request, shown, &projects))
        (pager(newer, "", older))
    };
    request.page("sessions", "Sessions", content)
}
