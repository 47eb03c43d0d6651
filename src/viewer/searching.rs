//! The search page.

use anyhow::Result;
use maud::{Markup, html};

use super::layout::{
    branch_picker, day_pickers, facts, line, pager, project_picker, sentence, short_date, speaker,
};
use super::overview::{ProjectSummary, short_name};
use super::request::{Reply, Request};
use crate::search::meaning::Model;
use crate::search::{self, Hit, HostFilter, SearchRequest};

const HITS_ON_PAGE: usize = 15;
/// A match below this line of its entry may be off the screen, so the page opens at the match itself.
const LINES_IN_VIEW: usize = 3;
const LAST_PAGE: usize = 10;

pub fn search(request: &Request) -> Result<Reply> {
    let home = &request.home;
    let scope = request.scope();
    let default_host = request.site.default_host;
    let query = request.field("q");
    let host = request.field("host");
    let page = request.number("page")?.unwrap_or(1).clamp(1, LAST_PAGE);
    let projects = request.projects()?;
    let branch = request.field("branch");
    let only_commands = request.field("commands").is_some();
    let only_words = request.field("words").is_some();
    let query = query.or(only_commands.then_some(""));
    let overview = request.overview()?;
    let hosts = overview.hosts(default_host);
    let filter = host.map(|name| HostFilter {
        name,
        default: default_host,
        days: overview.days_of_host(name, default_host, &scope),
    });
    drop(overview);
    let days = request.days()?;
    let sessions =
        branch.map(|branch| crate::log::sessions_on_branch(home, &scope, branch)).transpose()?;
    let search = |query| {
        search::find(
            home,
            &SearchRequest {
                days,
                host: filter,
                sessions,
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
            (branch_picker(branch))
            label.check { input type="checkbox" name="commands" checked[only_commands]; "Commands only" }
            @if Model::in_use(home).is_some() { label.check { input type="checkbox" name="words" checked[only_words]; "Words only" } }
            button.primary { "Search" }
        }
        @for problem in hits.problems.iter().chain(&hits.remarks) { p.warning { (sentence(problem)) } }
        @if query.is_none() {
            p.lead { "Words match in any form. Put a phrase in quotes, or add a time such as " em { "last week" } " or " em { "in March" } "." }
        } @else if hits.found.is_empty() {
            p.lead { "Nothing matches. Try other words, or fewer filters." }
        }
        ol.rows.hits { @for hit in hits.found.iter().skip((page - 1) * HITS_ON_PAGE).take(HITS_ON_PAGE) { (row(request, hit, &projects)) } }
        @if page == LAST_PAGE && hits.found.len() > page * HITS_ON_PAGE { p.lead { "The list stops at the best " (page * HITS_ON_PAGE) " matches. Add a word or a filter to reach the others." } }
        (pager((page > 1).then(|| link(page - 1, "Better matches")), "", has_more.then(|| link(page + 1, "More"))))
    };
    request.page("search", query.unwrap_or("Search"), html! { div.reading { (content) } })
}

fn row(request: &Request, hit: &Hit, projects: &[ProjectSummary]) -> Markup {
    let word = hit.pieces.iter().find(|(_, is_match)| *is_match).map(|(word, _)| &**word);
    let link = match word {
        _ if hit.is_pin => request.link(&["pins", &hit.id], &[]),
        Some(word) if hit.command.is_none() && hit.lines_before > LINES_IN_VIEW => {
            let line = hit.lines_before.to_string();
            let place = [("entry", Some(&*hit.id)), ("line", Some(&line)), ("word", Some(word))];
            request.link(&["day", &hit.date.to_string()], &place) + "#hit"
        }
        _ => request.link_to_entry(hit.date, &hit.id),
    };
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
