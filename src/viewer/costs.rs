//! The stats page: what each part of the context has cost, by day.

use anyhow::Result;
use jiff::ToSpan;
use maud::{Markup, html};

use super::layout::{counted, facts, hidden_fields, line, project_picker, short_date, with_commas};
use super::request::{Reply, Request};
use crate::stats::{self, Counts, DAYS, PARTS, Stats};

/// The chart's own units. The style sheet stretches it to the page.
const HEIGHT: u64 = 1_000;
const BAR: usize = 10;

pub fn page(request: &Request) -> Result<Reply> {
    let projects = request.projects()?;
    let stats = stats::read(&request.home, &request.scope())?;
    let total = &stats.total;
    let all = total.all_characters();
    let content = html! {
        h1 { "Stats" }
        p.lead { "What the memory has added to the model's context in the last " (DAYS) " days." @if total.prompts > 0 { " Recall spoke for " (with_commas(total.recalled)) " of " (counted(total.prompts as usize, "prompt")) "." } }
        form.filters {
            (project_picker(&projects, request.field("project"), Some("All projects")))
            button { "Show" }
        }
        @if all == 0 {
            p.lead { "Nothing has been sent in that time." }
        } @else {
            (chart(&stats))
            table.shares {
                thead { tr { th { "Part" } th.number { "Characters" } th.number { "Share" } th.number { "A prompt" } } }
                tbody {
                    @for part in PARTS.into_iter().filter(|part| total.of(part) > 0) {
                        tr {
                            th scope="row" { i class={ "swatch part-" (part) } {} " " (part) }
                            td.number { (with_commas(total.of(part))) }
                            td.number { ((100 * total.of(part) + all / 2) / all) "%" }
                            td.number { (total.of(part).checked_div(total.prompts).map_or("–".to_owned(), with_commas)) }
                        }
                    }
                }
            }
            (by_day(&stats))
        }
        h2 { "Muted" }
        @if stats.muted.is_empty() { p.lead { "No exchange is muted. Mute one that keeps coming back and does not help." } }
        ul.rows {
            @for muted in &stats.muted {
                li {
                    a.snippet href=(request.link(&["entry", &muted.id], &[])) dir="auto" { (line(&muted.prompt)) }
                    form method="post" action=(request.link(&["mute"], &[])) {
                        (facts([Some(format!("Muted on {}", short_date(muted.muted_on)))]))
                        (hidden_fields(&[("entry", Some(&muted.id)), ("on", Some("stats")), ("project", request.field("project"))]))
                        button.plain name="undo" value="1" { "Unmute" }
                    }
                }
            }
        }
    };
    request.page("stats", "Stats", html! { div.reading { (content) } })
}

/// The chart's figures, for whoever cannot point at a bar.
fn by_day(stats: &Stats) -> Markup {
    html! {
        h2 { "By day" }
        ul.rows {
            @for (day, counts) in stats.days.iter().rev() {
                @let parts = PARTS.into_iter().filter(|part| counts.of(part) > 0);
                li {
                    strong { (short_date(*day)) ": " } (counted(counts.all_characters() as usize, "character")) " for " (counted(counts.prompts as usize, "prompt"))
                    p.ending.whole { (facts(parts.map(|part| Some(format!("{part} {}", with_commas(counts.of(part))))))) }
                }
            }
        }
    }
}

/// A bar for each day, with its parts stacked.
fn chart(stats: &Stats) -> Markup {
    let most = stats.days.values().map(Counts::all_characters).max().unwrap_or(0).max(1);
    let days: Vec<_> = stats.since.series(1.day()).take(DAYS as usize).collect();
    html! {
        figure.chart {
            figcaption.facts { "Characters a day. The tallest bar is " (with_commas(most)) "." }
            svg viewBox={ "0 0 " (days.len() * BAR) " " (HEIGHT) } preserveAspectRatio="none" role="img" aria-label="What each part cost on each day" {
                @for (column, day) in days.iter().enumerate() {
                    @if let Some(counts) = stats.days.get(day) {
                        @let mut below = 0;
                        @for part in PARTS.into_iter().filter(|part| counts.of(part) > 0) {
                            @let bottom = below * HEIGHT / most;
                            @let top = { below += counts.of(part); below * HEIGHT / most };
                            rect class={ "part-" (part) } x=(column * BAR + 1) width=(BAR - 2) y=(HEIGHT - top) height=(top - bottom) {
                                title { (short_date(*day)) ", " (part) ": " (with_commas(counts.of(part))) }
                            }
                        }
                    }
                }
            }
            p.legend { @for day in [days[0], days[days.len() / 2], days[days.len() - 1]] { span { (short_date(day)) } } }
        }
    }
}
