//! The frame of every page, and the pieces that several pages share.

use jiff::civil::Date;
use maud::{DOCTYPE, Markup, html};

use super::overview::{ProjectSummary, short_name};
use crate::log::Role;
use crate::text;

const ICON: &str = "data:image/svg+xml,%3Csvg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 16 16'%3E%3Ccircle cx='8' cy='8' r='6' fill='%23b4532a'/%3E%3C/svg%3E";

pub fn page(
    root: &str,
    section: &str,
    title: &str,
    problems: &[String],
    content: Markup,
) -> Markup {
    let sections = [
        ("sessions", "Sessions"),
        ("search", "Search"),
        ("pins", "Pins"),
        ("context", "Context"),
        ("stats", "Stats"),
    ];
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta name="color-scheme" content="light dark";
                title { (title) " · Klaus" }
                link rel="icon" href=(ICON);
                link rel="stylesheet" href={ (root) "style.css" };
            }
            body {
                a.skip href="#content" { "Skip to the content" }
                header.top {
                    nav aria-label="Main" {
                        a.brand href=(root) { "Klaus" }
                        @for (path, name) in sections {
                            a href={ (root) (path) } aria-current=[(path == section).then_some("page")] { (name) }
                        }
                    }
                    @if section != "search" {
                        form role="search" action={ (root) "search" } {
                            input type="search" name="q" placeholder="Search your memory" aria-label="Search" ;
                        }
                    }
                }
                main #content {
                    @for problem in problems { p.warning { (sentence(problem)) } }
                    (content)
                }
            }
        }
    }
}

/// Error messages are made to follow a colon.
pub fn sentence(message: &str) -> Markup {
    let mut letters = message.trim_end_matches('.').chars();
    let capital: String = letters.next().into_iter().flat_map(char::to_uppercase).collect();
    line(&format!("{capital}{}.", letters.as_str()))
}

/// A title or an excerpt. It may be cut anywhere, so of its markdown only whole code spans are set.
pub fn line(text: &str) -> Markup {
    let pieces: Vec<_> = text.split('`').collect();
    html! {
        @if pieces.len() % 2 == 0 || text.contains("``") {
            (text)
        } @else {
            @for pair in pieces.chunks(2) { (pair[0]) @if let Some(code) = pair.get(1) { code { (code) } } }
        }
    }
}

pub fn speaker(role: Role, author: Option<&str>) -> String {
    if role == Role::User && author.is_none() {
        "You".to_owned()
    } else {
        role.speaker(author, None, false)
    }
}

/// Such as `12,345`.
pub fn with_commas(number: u64) -> String {
    if number < 1_000 {
        number.to_string()
    } else {
        format!("{},{:03}", with_commas(number / 1_000), number % 1_000)
    }
}

/// Such as `1 day` or `3,650 days`.
pub fn counted(number: usize, noun: &str) -> String {
    format!("{} {}", with_commas(number as u64), text::noun_for(number, noun))
}

pub fn long_date(day: Date) -> String {
    day.strftime("%A, %-d %B %Y").to_string()
}

pub fn short_date(day: Date) -> String {
    day.strftime("%-d %b %Y").to_string()
}

/// Facts in a row, with dots between them.
pub fn facts(facts: impl IntoIterator<Item = Option<String>>) -> Markup {
    html! { span.facts { @for fact in facts.into_iter().flatten() { span { (fact) } " " } } }
}

/// `any` names the choice of none.
pub fn project_picker(
    projects: &[ProjectSummary],
    chosen: Option<&str>,
    any: Option<&str>,
) -> Markup {
    let is_unlisted = |chosen: &&str| projects.iter().all(|project| project.name != *chosen);
    html! {
        label {
            "Project"
            select name="project" {
                @if let Some(any) = any { option value="" { (any) } }
                @for name in chosen.filter(is_unlisted).into_iter().chain(projects.iter().map(|project| &*project.name)) {
                    option value=(name) selected[chosen == Some(name)] { (short_name(projects, name)) }
                }
            }
        }
    }
}

/// Each link with its words.
pub fn pager(
    previous: Option<(String, &str)>,
    middle: &str,
    next: Option<(String, &str)>,
) -> Markup {
    html! {
        @if previous.is_some() || next.is_some() {
            nav.pager aria-label="Pages" {
                span { @if let Some((link, words)) = previous { a rel="prev" href=(link) { "← " (words) } } }
                span { (middle) }
                span { @if let Some((link, words)) = next { a rel="next" href=(link) { (words) " →" } } }
            }
        }
    }
}

pub fn day_pickers(since: Option<&str>, until: Option<&str>) -> Markup {
    html! {
        label { "From" input type="date" name="since" value=[since]; }
        label { "To" input type="date" name="until" value=[until]; }
    }
}

pub fn branch_picker(branch: Option<&str>, suggestions: &[String]) -> Markup {
    html! {
        label { "Branch" input name="branch" value=[branch] list="branches" placeholder="Any branch"; }
        datalist #branches { @for name in suggestions { option value=(name) {} } }
    }
}

pub fn hidden_fields(fields: &[(&str, Option<&str>)]) -> Markup {
    html! { @for (name, value) in fields { @if let Some(value) = value { input type="hidden" name=(name) value=(value); } } }
}
