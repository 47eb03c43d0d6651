//! Finds the words that say what a piece of work was about.

use anyhow::Result;

use super::stint::Stint;
use crate::checkpoints::{self, Checkpoint};
use crate::home::Home;
use crate::log::{Decision, Entry, Logs, Role};
use crate::pins::marker;
use crate::search::{Commonness, lexicon, words};
use crate::text;
use crate::trace::OrTrace;

const TITLE_CHARS: usize = 100;

/// What the prompt is about: a plan's title, or the words after a slash command. `None` for one that
/// could be typed in any project, such as "yes", `/review` or "commit and push".
pub fn subject_of(prompt: &str) -> Option<&str> {
    let prompt = text::head(prompt.trim(), 2_000);
    let (first, rest) = prompt.split_once(char::is_whitespace).unwrap_or((prompt, ""));
    let is_command = first.strip_prefix('/').is_some_and(|name| !name.contains(['/', '.']));
    let subject = text::plan_title(prompt).unwrap_or(if is_command { rest } else { prompt });
    let mut is_telling = false;
    words::each_token(text::head(subject, 300), |_, token| {
        if !is_telling && !token.contains("/pull/") && token.contains(char::is_alphabetic) {
            words::each_term(token, |term, _| {
                is_telling |=
                    !matches!(lexicon::commonness(term), Commonness::Chatter | Commonness::Work);
            });
        }
    });
    (is_telling && !text::is_mere_assent(subject)).then_some(subject)
}

/// One that was approved in a dialog, that was given as a prompt, or that a reply calls its plan.
pub fn is_plan(entry: &Entry) -> bool {
    let is_numbered = |line: &&str| {
        line.trim_start_matches(['#', '*', ' '])
            .trim_start_matches("Step ")
            .starts_with(char::is_numeric)
    };
    match (entry.origin.decision, entry.role) {
        (Some(decision), _) => decision == Decision::Plan,
        (None, Role::User) => text::plan_title(&entry.text).is_some(),
        (None, Role::Assistant) => {
            let opening = text::head(entry.text.lines().next().unwrap_or_default(), 100);
            opening
                .split(|c: char| !c.is_alphabetic())
                .any(|word| word.eq_ignore_ascii_case("plan"))
                && entry.text.lines().filter(is_numbered).count() > 1
        }
    }
}

/// The checkpoint that the stint's session has left, which has the host's title and the to-dos.
pub fn saved_checkpoint(home: &Home, logs: &Logs, stint: &Stint) -> Option<Checkpoint> {
    let path = checkpoints::rolling_path(home, stint.project.as_ref()?, &stint.session);
    Some(checkpoints::load(home, &path).or_trace()??.without_forgotten(logs))
}

/// The host's title, the plan's, the pull request's, or the first prompt with a subject. The stints
/// come oldest first. Of several sessions, only the pull request is about them all, so it leads.
pub fn title(home: &Home, logs: &Logs, stints: &[&Stint]) -> Result<String> {
    let Some(first) = stints.iter().find(|stint| stint.has_subject).or(stints.first()) else {
        return Ok(String::new());
    };
    let of_pull_request =
        stints.iter().flat_map(|it| &it.pull_requests).find_map(|it| it.title.clone());
    let mut title =
        of_pull_request.clone().filter(|_| stints.iter().any(|it| it.session != first.session));
    title = title.or_else(|| Some(saved_checkpoint(home, logs, first)?.activity.title.pop()?.text));
    if title.is_none()
        && let Some(place) = stints.iter().find_map(|stint| stint.plan)
        && let Some(plan) = place.read(home, logs)?
    {
        // A reply that only calls itself a plan may have any heading.
        let is_titled =
            plan.role == Role::User || plan.decision.is_some() || plan.text.starts_with('#');
        title = text::plan_title(&plan.text).filter(|_| is_titled).map(str::to_owned);
    }
    title = title.or(of_pull_request);
    if title.is_none() {
        let read = |place: Option<super::stint::EntryPlace>| {
            place.map(|it| it.read(home, logs)).transpose()
        };
        let request = read(first.request)?.flatten().map(|entry| entry.text).unwrap_or_default();
        title = subject_of(&request).map(str::to_owned);
        if title.is_none() {
            // `/review` says nothing, but the reply says what was reviewed.
            let reply = read(stints.iter().find_map(|stint| stint.last_reply))?.flatten();
            let reply =
                reply.filter(|_| request.starts_with('/') || text::is_mere_assent(&request));
            title = Some(reply.map_or(request, |it| text::without_courtesies(&it.text).to_owned()));
        }
    }
    Ok(marker::without_markers(&text::headline(&title.unwrap_or_default(), TITLE_CHARS)))
}
