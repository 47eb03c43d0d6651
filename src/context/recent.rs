//! The part that says where a project's latest work stands, a line for each digest.

use super::budget::{Part, Rendered, most_that_fit};
use super::held::RECENT;
use super::{Sources, markup};
use crate::id::Id;
use crate::sessions::TaskDigest;
use crate::text::{self, count};

pub const MOST_DIGESTS: usize = 5;

const ROOM: usize = 1_500;
const INTRO: &str =
    "The latest work: date, session, title → outcome. It is history, not requests.\n";
const TITLE_CHARS: usize = 70;
const OUTCOME_CHARS: usize = 90;
const BRANCH_CHARS: usize = 32;
/// Work before this many tasks is mostly done with, and has only its title.
const WITH_OUTCOME: usize = 2;

/// A branch's name tells most at its end, after the person's name and the ticket's number.
pub fn short_branch(name: &str) -> String {
    match name.char_indices().rev().nth(BRANCH_CHARS - 2) {
        Some((at, _)) if at > 1 => format!("…{}", &name[at..]),
        _ => name.to_owned(),
    }
}

fn line(digest: &TaskDigest, has_outcome: bool) -> String {
    let TaskDigest { branch, pull_requests, people, sessions, todos, .. } = digest;
    let mut facts = Vec::from_iter(branch.as_deref().map(short_branch));
    facts.extend(pull_requests.last().map(|it| format!("PR #{}", it.number)));
    facts.extend(
        (*people != ["you"]).then(|| format!("by {}", text::excerpt(&people.join(" and "), 60))),
    );
    let mut line = format!(
        "- {} {}",
        digest.updated.date(),
        text::short_session(&sessions[sessions.len() - 1])
    );
    line.extend((!facts.is_empty()).then(|| format!(" ({})", facts.join(", "))));
    line.extend([" ", &text::headline(&digest.title, TITLE_CHARS)]);
    let outcome = digest.outcome.iter().filter(|outcome| has_outcome && **outcome != digest.title);
    line.extend(outcome.map(|outcome| format!(" → {}", text::headline(outcome, OUTCOME_CHARS))));
    line.extend((!todos.is_empty()).then(|| format!(" [{} open]", count(todos.len(), "to-do"))));
    markup::escape(&text::one_line(&line)).into_owned() + "\n"
}

pub fn part<'a>(sources: &'a Sources) -> Part<'a> {
    let replies =
        sources.handover.left_off.iter().flat_map(|left| &left.checkpoint.activity.last_reply);
    let is_shown_elsewhere =
        |id: Id| sources.quotes(id) || replies.clone().any(|reply| reply.id == id);
    let line_of = |(place, digest): (usize, &TaskDigest)| {
        let is_shown = digest.entry.as_deref().map(Id::from_label).is_some_and(is_shown_elsewhere);
        line(digest, place < WITH_OUTCOME && !is_shown)
    };
    let lines: Vec<_> = sources.recent.iter().enumerate().map(line_of).collect();
    let names = format!("{RECENT}={} ", sources.project.short(4));
    let render = move |room: usize| {
        most_that_fit(lines.len(), room.min(ROOM + names.len()), |shown| Rendered {
            text: if shown == 0 {
                String::new()
            } else {
                format!("<{RECENT}>\n{INTRO}{}</{RECENT}>\n", lines[..shown].concat())
            },
            names: names.clone(),
            summary: count(shown, "recent session"),
            cut: None,
        })
    };
    Part::new(RECENT, sources.log_file.parent().unwrap_or(sources.log_file), 3, render)
}
