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
use crate::sessions::{self, ListedSession};

const LATEST_SESSIONS: usize = 8;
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
    let until = request.day("until")?.unwrap_or(home.today().max(last));
    let chosen = request.field("project");
    let sessions =
        sessions::list(home, &scope, Date::MIN..=until.min(last), None, LATEST_SESSIONS)?;
    let year_link = |day: Date, words| {
        (request.link_in_project(&[], &[("until", Some(&day.to_string()))]), words)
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
        a.skip href="#latest" { "Skip the calendar" }
        (calendar(request, &activity, until))
        (pager((first <= before).then(|| year_link(before, "The year before")), "", (until < last).then(|| year_link(after, "The year after"))))
        div.columns {
            section #latest {
                h2 { "Latest sessions" }
                (session_list(request, &sessions, &projects))
                p { a href=(request.link_in_project(&["sessions"], &[])) { "All sessions →" } }
            }
            section {
                h2 { "Projects" }
                (project_list(request, latest))
                @if !earlier.is_empty() { details { summary { (counted(earlier.len(), "more project")) } (project_list(request, earlier)) } }
            }
        }
    };
    request.page("", &title, content)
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

fn welcome(request: &Request) -> Markup {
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
            p { "Then reload this page. The memory is kept in " code { (request.home.root.as_path().display()) } "." }
        }
    }
}

fn session_list(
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

/// A page starts at a day, less the sessions of that day which the page before has shown. So an old
/// page is as quick as the first.
pub fn sessions(request: &Request) -> Result<Reply> {
    let projects = request.projects()?;
    let days = request.days()?;
    let branch = request.field("branch");
    let link = |until: Option<&str>, skip: Option<&str>| {
        request.link_in_project(
            &["sessions"],
            &[
                ("branch", branch),
                ("since", request.field("since")),
                ("until", until),
                ("skip", skip),
            ],
        )
    };
    let skip = request.number("skip")?.unwrap_or(0);
    let listed = sessions::list(
        &request.home,
        &request.scope(),
        days.clone(),
        branch,
        skip + SESSIONS_ON_PAGE + 1,
    )?;
    let rest = listed
        .get(skip..)
        .ok_or_else(|| Trouble::not_found("There are not that many sessions."))?;
    let (shown, next) = rest.split_at(rest.len().min(SESSIONS_ON_PAGE));
    let older = next.first().map(|next| {
        let seen =
            listed[..listed.len() - 1].iter().filter(|session| session.log == next.log).count();
        (link(Some(&next.log.to_string()), Some(&seen.to_string())), "Older")
    });
    let newest = (*days.end() != Date::MAX).then(|| (link(None, None), "Newest"));
    let content = html! {
        h1 { "Sessions" }
        form.filters {
            (project_picker(&projects, request.field("project"), Some("All projects")))
            (branch_picker(branch))
            (day_pickers(request.field("since"), request.field("until")))
            button { "Show" }
        }
        @if shown.is_empty() { p.lead { "There are no such sessions." } }
        (session_list(request, shown, &projects))
        (pager(newest, "", older))
    };
    request.page("sessions", "Sessions", content)
}
