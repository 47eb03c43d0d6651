//! The context page: what a new session in a project gets, and why.

use anyhow::Result;
use maud::html;

use super::layout::{facts, hidden_fields, line, project_picker, sentence, short_date};
use super::request::{Reply, Request};
use crate::context::{self, Delivery};
use crate::home::Home;
use crate::{hosts, projects};

pub fn context(request: &Request) -> Result<Reply> {
    // Unlike the other pages, this one must follow `scope = "all"`.
    let home = &Home::open(request.home.env.clone(), true);
    hosts::settle_prompts(home);
    let prompt = request.field("prompt");
    let projects = request.projects()?;
    let surroundings = hosts::DEFAULT.surroundings(&home.env);
    let here = projects::find(home, &surroundings.folder);
    let listed = projects.iter().find(|project| here.project.own.contains(&project.name));
    let chosen = request.field("project").or(listed.or(projects.first()).map(|it| &*it.name));
    let place = match chosen {
        Some(name) if listed.is_none_or(|listed| listed.name != name) => {
            request.place_named(name)?
        }
        _ => here,
    };
    let briefing = context::preview(
        home,
        &place,
        Delivery::for_preview(surroundings.cap),
        (surroundings.loaded_files)(&place.start),
        prompt,
    );
    let text = &briefing.context.text;
    let recollection = &briefing.recollection;
    let (used, most) =
        surroundings.cap.map_or((text.len(), text.len()), |cap| ((cap.measure)(text), cap.most));

    let mute = |id: &str, day| {
        html! {
            form method="post" action=(request.link(&["mute"], &[])) {
                (facts([Some(short_date(day))]))
                (hidden_fields(&[("entry", Some(id)), ("on", Some("context")), ("project", chosen), ("prompt", prompt)]))
                button.plain title="Keep this exchange out of recall" { "Mute" }
            }
        }
    };
    let content = html! {
        h1 { "Context" }
        p.lead { "What the model gets when a new session starts. Type a prompt to see what it would recall." }
        form.filters {
            label.wide { "A first prompt" input name="prompt" value=[prompt] placeholder="Can we move the queue to Redis?"; }
            (project_picker(&projects, Some(chosen.unwrap_or(&place.project.label)), None))
            button.primary { "Show" }
        }
        @for problem in &briefing.problems { p.warning { (sentence(problem)) } }
        @if home.is_off_record(&place) {
            p.warning { "A session here gets no context, because of KLAUS_DISABLE or " code { "exclude" } "." }
        } @else {
            @if prompt.is_some() {
                h2 { "Recall" }
                @if recollection.exchanges.is_empty() { p.lead { "This prompt would have nothing quoted." } }
                ul.rows {
                    @for recalled in &recollection.exchanges {
                        li {
                            a.snippet href=(request.link(&["entry", &recalled.id], &[])) {
                                @for passage in &recalled.quotes { p { (passage.text()) } }
                            }
                            (mute(&recalled.id, recalled.date))
                        }
                    }
                }
                @if !recollection.pointers.is_empty() { h2 { "Pointers" } }
                ul.rows {
                    @for pointer in &recollection.pointers {
                        li {
                            a.snippet href=(request.link(&["entry", &pointer.id], &[])) { (line(&pointer.subject)) }
                            @if let Some(outcome) = &pointer.outcome { p.ending { (line(outcome)) } }
                            (mute(&pointer.id, pointer.date))
                        }
                    }
                }
                details {
                    summary { "Why" }
                    ul.reasons { @for reason in &recollection.reasons { li {
                        @if let Some((_, id, opening)) = &reason.exchange { a href=(request.link(&["entry", id], &[])) { (opening) } ": " }
                        (sentence(&reason.words))
                    } } }
                }
            }
            h2 { "The first call takes " (used) " of " (most) " characters" }
            table.shares {
                thead { tr { th { "Part" } th colspan="2" { "Share" } th { "Why" } } }
                tbody {
                    @for source in briefing.sources(home.config.profile_budget) {
                        tr class=(source.status) {
                            th scope="row" title=(source.path.display()) { (source.name) }
                            td { progress max=(most) value=(source.sent) aria-label=(source.name) {} }
                            td.number { (100 * source.sent / most.max(1)) "%" }
                            td { (sentence(&source.reason)) }
                        }
                    }
                }
            }
            h2 { "As the model sees it" }
            pre.wrapped { (text) }
        }
    };
    request.page("context", "Context", html! { div.reading { (content) } })
}
