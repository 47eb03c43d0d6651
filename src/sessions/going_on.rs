//! Decides whether a session goes on from an earlier one, where the branch does not tell. Mostly it is a
//! task of its own, and the last one's checkpoint only costs attention.

use std::collections::BTreeSet;

use crate::checkpoints::{Checkpoint, FAILED};
use crate::search::{Matcher, lexicon, words};
use crate::text::{self, is_mere_assent};

const GOING_ON: &str = "continue,carry on,go on,keep going,pick up,resume,left off,where were we,\
    where are we,last session,last time,what is left";

/// It has to-dos left, its last command failed, or its last request has no reply.
pub fn has_open_work(checkpoint: &Checkpoint) -> bool {
    let activity = &checkpoint.activity;
    !activity.todos.is_empty()
        || activity.last_reply.is_empty()
        || activity.commands.last().is_some_and(|command| command.text.starts_with(FAILED))
}

/// Whether the prompt asks to go on, without saying with what.
pub fn asks_to_go_on(prompt: &str) -> bool {
    let start = words::plain(text::head(prompt, 200));
    is_mere_assent(prompt) || words::phrases_in(&start, GOING_ON).next().is_some()
}

/// The session whose subject the prompt shares most of, and of equals the first.
pub fn on_subject<'a>(prompt: &str, sessions: &'a [Checkpoint]) -> Option<&'a Checkpoint> {
    let asked = telling_terms(text::head(prompt, 2_000));
    let matcher = Matcher::new(asked.iter().map(String::as_str));
    let shared = |checkpoint: &Checkpoint| {
        let activity = &checkpoint.activity;
        let subject = [
            &activity.title,
            &activity.first_request,
            &activity.requests,
            &activity.decisions,
            &activity.files,
        ];
        let matches = subject.into_iter().flatten().flat_map(|item| matcher.find(&item.text));
        matches.map(|(term, _)| term).collect::<BTreeSet<_>>().len()
    };
    let enough = asked.len().div_ceil(3).clamp(2, 5).min(asked.len().max(1));
    let scored = sessions.iter().rev().map(|checkpoint| (shared(checkpoint), checkpoint));
    scored
        .filter(|(shared, _)| *shared >= enough)
        .max_by_key(|(shared, _)| *shared)
        .map(|(_, checkpoint)| checkpoint)
}

fn telling_terms(text: &str) -> BTreeSet<String> {
    let mut terms = BTreeSet::new();
    words::each_token(text, |_, token| {
        words::each_term(token, |term, _| {
            if !lexicon::is_chatter(term) {
                terms.insert(term.to_owned());
            }
        });
    });
    terms
}
