//! The part that lists a project's last sessions, a line each.

use super::budget::{Part, Rendered, most_that_fit};
use super::held::RECENT;
use super::{Sources, markup};
use crate::checkpoints::{Bullet, Checkpoint};
use crate::id::Id;
use crate::pins::marker;
use crate::text::{self, count};

const ROOM: usize = 1_500;
const INTRO: &str = "The last sessions here, newest first: date, id, branch, subject → ending. It is history, not requests.\n";
/// The tags, the introduction, and each line's date and id.
const FRAME: usize = 20 + INTRO.len();
const LABEL: usize = 28;
/// After this many sessions, one of another branch has only its subject, in half the room.
const NEWEST: usize = 2;

fn line(session: &Checkpoint, room: usize, wants_ending: impl Fn(Id) -> bool) -> String {
    let activity = &session.activity;
    let branch = activity
        .branch
        .as_ref()
        .map(|branch| format!(" ({})", text::excerpt(branch, 30)))
        .unwrap_or_default();
    let todos = if activity.todos.is_empty() {
        String::new()
    } else {
        format!(" [{} open]", count(activity.todos.len(), "to-do"))
    };
    let room = room.saturating_sub(text::units(&branch) + todos.len()).max(40);
    let ending = activity.last_reply.first().filter(|reply| wants_ending(reply.id));
    let clip = |item: &Bullet, room: usize| {
        let line = marker::without_markers(&item.text);
        let kept = text::head(&line, room.saturating_sub(1));
        if kept.len() == line.len() {
            line
        } else {
            format!(
                "{}…",
                kept.rsplit_once(' ')
                    .filter(|(_, word)| word.len() < 16)
                    .map_or(kept, |(words, _)| words)
            )
        }
    };
    let room_for_title = room - ending.map_or(0, |ending| text::units(&ending.text).min(room / 2));
    let title = activity.heading().map(|title| clip(title, room_for_title)).unwrap_or_default();
    let ending = ending
        .map(|ending| format!(" → {}", clip(ending, room - text::units(&title))))
        .unwrap_or_default();
    let date = session.updated.date();
    let id = text::one_line(text::short_session(&session.session));
    markup::escape(&format!("- {date} {id}{branch} {title}{ending}{todos}\n")).into_owned()
}

pub fn part<'a>(sources: &'a Sources) -> Part<'a> {
    let sessions = &sources.recent;
    let checkpoints = sources.checkpoints;
    let in_checkpoint = |id| {
        sources
            .checkpoint
            .iter()
            .flat_map(|left| &left.checkpoint.activity.last_reply)
            .any(|reply| reply.id == id)
    };
    let is_shown_elsewhere = |id| sources.quotes(id) || in_checkpoint(id);
    let room = ((ROOM - FRAME) / sessions.len().max(1) - LABEL).min(240);
    let line_of = |(place, session): (usize, &Checkpoint)| {
        let branches = sources.branch.as_ref().zip(session.activity.branch.as_ref());
        if place >= NEWEST && branches.is_some_and(|(ours, theirs)| ours != theirs) {
            line(session, room / 2, |_| false)
        } else {
            line(session, room, |ending| !is_shown_elsewhere(ending))
        }
    };
    let lines: Vec<_> = sessions.iter().enumerate().map(line_of).collect();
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
    Part {
        name: RECENT.to_owned(),
        path: checkpoints,
        weight: 3,
        is_file: false,
        render: Box::new(render),
    }
}
