//! The search page.

use anyhow::Result;
use jiff::civil::Date;
use maud::{Markup, html};

use super::layout::{facts, pager, project_picker, sentence, short_date, speaker};
use super::request::{Reply, Request};
use crate::search::{self, Hit, HostFilter, SearchRequest};

const HITS_ON_PAGE: usize = 15;
const LAST_PAGE: usize = 10;

pub fn search(request: &Request) -> Result<Reply> {
    let home = &request.home;
    let scope = request.scope();
    let default_host = request.site.default_host;
    let query = request.field("q");
    let host = request.field("host");
    let page = request.number("page")?.unwrap_or(1).clamp(1, LAST_PAGE);
    let overview = request.overview()?;
    let projects = overview.projects(home);
    let hosts = overview.hosts(default_host);
    let filter = host.map(|name| HostFilter {
        name,
        default: default_host,
        days: overview.days_of_host(name, default_host, &scope),
    });
    drop(overview);
    let days =
        request.day("since")?.unwrap_or(Date::MIN)..=request.day("until")?.unwrap_or(Date::MAX);
    let search = |query| {
        search::find(
            home,
            &SearchRequest {
                days,
                host: filter,
                ..SearchRequest::new(query, &scope, page * HITS_ON_PAGE + 1)
            },
            &|_| {},
        )
    };
    let hits = query.map(search).transpose()?.unwrap_or_default();

    let link = |page: usize, words| {
        let kept = ["q", "host", "since", "until"].map(|name| (name, request.field(name)));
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
            label { "From" input type="date" name="since" value=[request.field("since")]; }
            label { "To" input type="date" name="until" value=[request.field("until")]; }
            button.primary { "Search" }
        }
        @for problem in &hits.problems { p.warning { (sentence(problem)) } }
        @if query.is_none() {
            p.lead { "Words match in any form. Put a phrase in quotes, or add a time such as " em { "last week" } " or " em { "in March" } "." }
        } @else if hits.found.is_empty() {
            p.lead { "Nothing matches. Try other words, or fewer filters." }
        }
        ol.rows.hits { @for hit in hits.found.iter().skip((page - 1) * HITS_ON_PAGE).take(HITS_ON_PAGE) { (row(request, hit)) } }
        (pager((page > 1).then(|| link(page - 1, "Better matches")), "", has_more.then(|| link(page + 1, "More"))))
    };
    request.page("search", query.unwrap_or("Search"), html! { div.reading { (content) } })
}

fn row(request: &Request, hit: &Hit) -> Markup {
    let (link, speaker) = if hit.is_pin {
        (request.link(&["pins", &hit.id], &[]), "Pin")
    } else {
        (request.link_to_entry(hit.date, &hit.id), speaker(hit.role))
    };
    html! {
        li {
            a.snippet href=(link) dir="auto" { @for (piece, is_match) in &hit.pieces { @if *is_match { mark { (piece) } } @else { (piece) } } }
            @if let Some(answer) = &hit.answer { p.answer dir="auto" { (answer) } }
            (facts([Some(short_date(hit.date)), Some(speaker.to_owned()), hit.project.clone()]))
        }
    }
}
