//! The search page.

use std::ops::Range;

use anyhow::Result;
use maud::{Markup, html};

use super::conversation::command_name;
use super::home_page::{session_list, welcome};
use super::layout::{
    branch_picker, day_pickers, facts, line, pager, project_picker, sentence, short_date, speaker,
};
use super::overview::{ProjectSummary, short_name};
use super::request::{Reply, Request};
use crate::home::Scope;
use crate::search::meaning::Model;
use crate::search::{self, Hit, HostFilter, SearchRequest};
use crate::why::{self, Cause, Target};
use crate::{projects, sessions, text};

const HITS_ON_PAGE: usize = 15;
/// A match further into its entry may be off the screen, so the page opens at the match itself.
const BYTES_IN_VIEW: usize = 40;
/// With no project chosen, this many of the latest are asked what wrote a commit or a line.
const PROJECTS_ASKED: usize = 8;
const LAST_PAGE: usize = 10;

pub fn search(request: &Request) -> Result<Reply> {
    let home = &request.home;
    let scope = request.scope();
    let default_host = crate::hosts::DEFAULT.name();
    let query = request.field("q");
    let host = request.field("host");
    let page = request.number("page")?.unwrap_or(1).clamp(1, LAST_PAGE);
    let projects = request.projects()?;
    let branch = request.field("branch");
    let only_commands = request.field("commands").is_some();
    let only_words = request.field("words").is_some();
    let query = query.or(only_commands.then_some(""));
    let overview = request.overview()?;
    if overview.activity(&Scope::All).is_empty() && projects.is_empty() && query.is_none() {
        return request.page("search", "Search", welcome(request));
    }
    let branches = overview.branches(&scope);
    let hosts = overview.hosts(default_host);
    let filter = host.map(|name| HostFilter {
        name,
        default: default_host,
        days: overview.days_of_host(name, default_host, &scope),
    });
    drop(overview);
    let days = request.days()?;
    let has_filter = ["project", "host", "branch", "since", "until"]
        .iter()
        .any(|name| request.field(name).is_some());
    let mut listed = Vec::new();
    if query.is_none() && has_filter {
        listed = sessions::list(home, &scope, days.clone(), branch, 0..LAST_PAGE * HITS_ON_PAGE)?;
        listed.retain(|session| {
            host.is_none_or(|host| session.host.as_deref().unwrap_or(default_host) == host)
        });
    }
    let causes = query
        .and_then(Target::recognise)
        .filter(|_| page == 1)
        .map(|it| causes_of(request, &projects, &it));
    let on_branch =
        branch.map(|branch| crate::log::sessions_on_branch(home, &scope, branch)).transpose()?;
    let search = |query| {
        search::find(
            home,
            &SearchRequest {
                days,
                host: filter,
                sessions: on_branch,
                only_commands,
                uses_meaning: !only_words,
                ..SearchRequest::new(query, &scope, page * HITS_ON_PAGE + 1)
            },
            &|_| {},
        )
    };
    let hits = query.map(search).transpose()?.unwrap_or_default();

    let link = |page: usize, words| {
        let kept = ["q", "host", "branch", "commands", "words", "since", "until"]
            .map(|name| (name, request.field(name)));
        let page = page.to_string();
        (
            request.link_in_project(&["search"], &[&kept[..], &[("page", Some(&page))]].concat()),
            words,
        )
    };
    let has_more = hits.found.len() > page * HITS_ON_PAGE && page < LAST_PAGE;
    let content = html! {
        h1 { "Search" }
        form.filters role="search" {
            label.wide { "Words" input type="search" name="q" value=[query] autofocus[query.is_none()] placeholder="why did we drop redis"; }
            (project_picker(&projects, request.field("project"), Some("All projects")))
            label {
                "Agent"
                select name="host" {
                    option value="" { "All agents" }
                    @for name in &hosts { option value=(name) selected[host == Some(name)] { (name) } }
                }
            }
            (day_pickers(request.field("since"), request.field("until")))
            (branch_picker(branch, &branches))
            label.check { input type="checkbox" name="commands" checked[only_commands]; "Commands only" }
            @if Model::in_use(home).is_some() { label.check { input type="checkbox" name="words" checked[only_words]; "Words only" } }
            button.primary { "Search" }
        }
        @for problem in hits.problems.iter().chain(&hits.remarks) { p.warning { (sentence(problem)) } }
        @match &causes {
            Some(Ok(causes)) if !causes.is_empty() => {
                h2 { "What wrote it" }
                ol.rows { @for cause in causes { (cause_row(request, cause, &projects)) } }
                h2 { "Where it is mentioned" }
            }
            Some(Ok(_)) => p.lead { (sentence(why::NOT_KNOWN)) },
            Some(Err(error)) if hits.found.is_empty() => p.warning { (sentence(&format!("{error:#}"))) },
            _ => {}
        }
        @if !listed.is_empty() {
            (session_list(request, &listed, &projects))
        } @else if query.is_none() && !has_filter {
            p.lead { "Words match in any form. Put a phrase in quotes, or add a time such as " em { "last week" } " or " em { "in March" } ". A commit, " em { "#12" } " or " em { "src/main.rs:40" } " finds the exchanges that wrote it." }
        } @else if hits.found.is_empty() {
            p.lead { "Nothing matches. Try other words, or fewer filters." }
        }
        ol.rows.hits { @for hit in hits.found.iter().skip((page - 1) * HITS_ON_PAGE).take(HITS_ON_PAGE) { (row(request, hit, &projects)) } }
        @if page == LAST_PAGE && hits.found.len() > page * HITS_ON_PAGE { p.lead { "The list stops at the best " (page * HITS_ON_PAGE) " matches. Add a word or a filter to reach the others." } }
        (pager((page > 1).then(|| link(page - 1, "Better matches")), "", has_more.then(|| link(page + 1, "More"))))
    };
    request.page("search", query.unwrap_or("Search"), html! { div.reading { (content) } })
}

/// From the first project that knows the target.
fn causes_of(
    request: &Request,
    projects: &[ProjectSummary],
    target: &Target,
) -> Result<Vec<Cause>> {
    let chosen = request.field("project");
    let names =
        projects.iter().map(|project| &*project.name).filter(|_| chosen.is_none()).chain(chosen);
    let mut answer = None;
    for place in
        names.take(PROJECTS_ASKED).filter_map(|name| projects::checkout_of(&request.home, name))
    {
        match why::explain(&request.home, &place, &place.project.scope, target) {
            Ok(causes) if !causes.is_empty() => return Ok(causes),
            Err(_) if answer.is_some() => {}
            other => answer = Some(other),
        }
    }
    answer.unwrap_or(Ok(Vec::new()))
}

fn cause_row(request: &Request, cause: &Cause, projects: &[ProjectSummary]) -> Markup {
    let hit = &cause.hit;
    html! {
        li {
            a.title href=(request.link_to_entry(hit.day_of_entry, &hit.id)) dir="auto" { (line(&cause.asked)) }
            @for (label, said) in cause.lines().iter().skip(1) { p.ending.whole dir="auto" { (label) ": " (line(said)) } }
            (facts([Some(short_date(hit.date)), hit.project.as_ref().map(|name| short_name(projects, name))]))
        }
    }
}

fn link_to(request: &Request, hit: &Hit) -> String {
    if hit.is_pin {
        return request.link(&["pins", &hit.id], &[]);
    }
    let [from, to] = [|it: &Range<usize>| it.start, |it: &Range<usize>| it.end]
        .map(|end| hit.word.as_ref().map(|it| end(it).to_string()));
    let command = hit.command.as_ref().map(command_name);
    let is_far =
        hit.word.as_ref().is_some_and(|word| word.start > BYTES_IN_VIEW || command.is_some());
    let place = [
        ("entry", Some(&*hit.id)),
        ("command", command.as_deref()),
        ("from", from.as_deref()),
        ("to", to.as_deref()),
    ];
    let anchor = if is_far {
        "hit".into()
    } else {
        text::percent_encode(&hit.id, |c| !c.is_ascii_alphanumeric())
    };
    format!("{}#{anchor}", request.link_in_project(&["day", &hit.day_of_entry.to_string()], &place))
}

fn row(request: &Request, hit: &Hit, projects: &[ProjectSummary]) -> Markup {
    let link = link_to(request, hit);
    let speaker = if hit.is_pin || hit.command.is_some() {
        hit.speaker()
    } else {
        speaker(hit.role, hit.author.as_deref())
    };
    html! {
        li {
            a.snippet.command[hit.command.is_some()] href=(link) dir="auto" { @for (piece, is_match) in &hit.pieces { @if *is_match { mark { (piece) } } @else { (piece) } } }
            @if let Some(answer) = &hit.answer { p.answer dir="auto" { (line(answer)) } }
            (facts([Some(short_date(hit.date)), Some(speaker), hit.by_meaning.then(|| "found by meaning".to_owned()), hit.project.as_ref().map(|name| short_name(projects, name))]))
        }
    }
}
