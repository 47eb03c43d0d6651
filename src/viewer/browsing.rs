//! The home page, and the list of sessions.

use std::collections::BTreeMap;

use anyhow::Result;
use jiff::ToSpan;
use jiff::civil::Date;
use maud::{Markup, html};

use super::layout::{facts, line, long_date, pager, project_picker, short_date};
use super::request::{Reply, Request, Trouble};
use crate::sessions::{self, ListedSession};
use crate::text::count;

const LATEST_SESSIONS: usize = 8;
const SESSIONS_ON_PAGE: usize = 30;
const WEEKS: i32 = 53;
const SHADES: usize = 4;

pub fn home(request: &Request) -> Result<Reply> {
    let home = &request.home;
    let scope = request.scope();
    let (activity, projects) =
        request.overview().map(|overview| (overview.activity(&scope), overview.projects(home)))?;
    let (Some((&first, _)), Some((&last, _))) =
        (activity.first_key_value(), activity.last_key_value())
    else {
        return request.page("", "Welcome", welcome(request));
    };
    let until = request.day("until")?.unwrap_or(home.today().max(last));
    let chosen = request.field("project");
    let sessions = sessions::list(home, &scope, until.min(last), LATEST_SESSIONS)?;
    let year_link = |day: Date, words| {
        (request.link_in_project(&[], &[("until", Some(&day.to_string()))]), words)
    };
    let [before, after] = [-1, 1].map(|years| until.saturating_add(years.years()));
    let content = html! {
        h1 { (chosen.unwrap_or("Your memory")) }
        p.lead {
            (count(activity.values().sum(), "exchange")) " on " (count(activity.len(), "day")) ", since " (short_date(first)) "."
            @if chosen.is_some() { " " a href=(request.root) { "All projects" } }
        }
        a.skip href="#latest" { "Skip the calendar" }
        (calendar(request, &activity, until))
        (pager((first <= before).then(|| year_link(before, "The year before")), "", (until < last).then(|| year_link(after, "The year after"))))
        div.columns {
            section #latest {
                h2 { "Latest sessions" }
                (session_list(request, &sessions))
                p { a href=(request.link_in_project(&["sessions"], &[])) { "All sessions →" } }
            }
            section {
                h2 { "Projects" }
                ul.rows {
                    @for project in &projects {
                        li {
                            a.title href=(request.link(&[], &[("project", Some(&project.name))])) aria-current=[(chosen == Some(&project.name)).then_some("true")] { (project.name) }
                            (facts([Some(count(project.exchanges, "exchange")), Some(short_date(project.last_day))]))
                        }
                    }
                }
            }
        }
    };
    request.page("", chosen.unwrap_or("Your memory"), content)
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

/// A column a week, up to that of `until`. The shades part the active days into quarters.
fn calendar(request: &Request, activity: &BTreeMap<Date, usize>, until: Date) -> Markup {
    let start = until.saturating_sub(
        (7 * (WEEKS - 1) + i32::from(until.weekday().to_monday_zero_offset())).days(),
    );
    let mut amounts: Vec<_> =
        activity.range(start..=until).map(|(_, exchanges)| *exchanges).collect();
    amounts.sort_unstable();
    let shade = |exchanges: usize| {
        (SHADES * amounts.partition_point(|other| *other <= exchanges)).div_ceil(amounts.len())
    };
    html! {
        div.calendar { div.weeks {
            @for monday in start.series(1.week()).take_while(|monday| *monday <= until) {
                div.week {
                    span.month { @if monday.day() <= 7 && monday.saturating_add(10.days()) < until { (monday.strftime("%b")) } }
                    @for day in monday.series(1.day()).take(7).take_while(|day| *day <= until) {
                        @if let Some(&exchanges) = activity.get(&day) {
                            @let label = format!("{}: {}", long_date(day), count(exchanges, "exchange"));
                            a class={ "day shade" (shade(exchanges)) } href=(request.link_in_project(&["day", &day.to_string()], &[])) title=(label) aria-label=(label) {}
                        } @else {
                            span.day {}
                        }
                    }
                }
            }
        } }
    }
}

fn session_list(request: &Request, sessions: &[ListedSession]) -> Markup {
    html! {
        ul.rows {
            @for session in sessions {
                li {
                    a.title href=(request.link(&["session", &session.id], &[])) { @if session.title.is_empty() { "Untitled session" } @else { (line(&session.title)) } }
                    @if let Some(ending) = &session.ending { p.ending { (line(ending)) } }
                    (facts([
                        Some(format!("{}, {}", short_date(session.updated.date()), session.updated.strftime("%H:%M"))),
                        session.project.clone(),
                        session.branch.clone(),
                        session.host.clone(),
                        Some(count(session.exchanges as usize, "exchange")),
                    ]))
                }
            }
        }
    }
}

/// A page starts at a day, less the sessions of that day which the page before has shown. So an old
/// page is as quick as the first.
pub fn sessions(request: &Request) -> Result<Reply> {
    let until = request.day("until")?.unwrap_or(Date::MAX);
    let skip = request.number("skip")?.unwrap_or(0);
    let listed =
        sessions::list(&request.home, &request.scope(), until, skip + SESSIONS_ON_PAGE + 1)?;
    let rest = listed
        .get(skip..)
        .ok_or_else(|| Trouble::not_found("There are not that many sessions."))?;
    let (shown, next) = rest.split_at(rest.len().min(SESSIONS_ON_PAGE));
    let older = next.first().map(|next| {
        let seen =
            listed[..listed.len() - 1].iter().filter(|session| session.log == next.log).count();
        (
            request.link_in_project(
                &["sessions"],
                &[("until", Some(&next.log.to_string())), ("skip", Some(&seen.to_string()))],
            ),
            "Older",
        )
    });
    let newest =
        (until != Date::MAX).then(|| (request.link_in_project(&["sessions"], &[]), "Newest"));
    let projects = request.overview()?.projects(&request.home);
    let content = html! {
        h1 { "Sessions" }
        form.filters {
            (project_picker(&projects, request.field("project"), Some("All projects")))
            label { "Until" input type="date" name="until" value=[request.field("until")]; }
            button { "Show" }
        }
        @if shown.is_empty() { p.lead { "There are no sessions here yet." } }
        (session_list(request, shown))
        (pager(newest, "", older))
    };
    request.page("sessions", "Sessions", content)
}
