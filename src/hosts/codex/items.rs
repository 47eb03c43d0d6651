//! What one of a transcript's items says. Older versions name the same things differently.

use serde::Deserialize;

use crate::hosts::events::{self, edited, ran};
use crate::hosts::json::{self, Loose};
use crate::hosts::wrapping::own_words;
use crate::id::Id;
use crate::ingest::Event;

/// The tags of what Codex writes in the person's name.
const MACHINE_TAGS: &str = "environment_context user_instructions user_shell_command \
    user_action turn_aborted hook_prompt subagent_notification codex_internal_context skill \
    image";

const MACHINE_OPENINGS: [&str; 2] = [
    "# AGENTS.md instructions for ",
    // What `/init` expands to.
    "Generate a file named AGENTS.md that serves as a contributor guide",
];

/// The fields that we use of a line, its payload, an item and the objects in those.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct RolloutFields<'a> {
    #[serde(borrow, rename = "type")]
    pub kind: Loose<'a>,
    pub timestamp: Loose<'a>,
    pub payload: Loose<'a>,
    pub record_type: Loose<'a>,
    pub id: Loose<'a>,
    pub cwd: Loose<'a>,
    pub git: Loose<'a>,
    pub branch: Loose<'a>,
    pub repository_url: Loose<'a>,
    pub source: Loose<'a>,
    pub thread_source: Loose<'a>,
    pub history_base: Loose<'a>,
    pub thread_id: Loose<'a>,
    pub thread_name: Loose<'a>,
    pub end_byte_offset: Loose<'a>,
    pub turn_id: Loose<'a>,
    pub item: Loose<'a>,
    pub role: Loose<'a>,
    pub content: Loose<'a>,
    pub message: Loose<'a>,
    pub text: Loose<'a>,
    pub call_id: Loose<'a>,
    pub name: Loose<'a>,
    pub arguments: Loose<'a>,
    changes: Loose<'a>,
    move_path: Loose<'a>,
    status: Loose<'a>,
    success: Loose<'a>,
    command: Loose<'a>,
    exit_code: Loose<'a>,
    aggregated_output: Loose<'a>,
    plan: Loose<'a>,
    step: Loose<'a>,
    questions: Loose<'a>,
    question: Loose<'a>,
    answers: Loose<'a>,
    output: Loose<'a>,
}

/// The person's own words. A payload and its record must come out the same here.
pub fn typed(text: String) -> Option<String> {
    let own = text.trim();
    let is_wrapped = |tag: &str| {
        own.strip_prefix('<').is_some_and(|rest| rest.starts_with(tag))
            && own.ends_with(&format!("</{tag}>"))
    };
    if own.is_empty()
        || MACHINE_TAGS.split(' ').any(is_wrapped)
        || MACHINE_OPENINGS.iter().any(|opening| own.starts_with(opening))
    {
        return None;
    }
    // The app and the editor's extension put what is open, selected or attached first.
    match own.rsplit_once("## My request for Codex:") {
        Some((_, request)) if own.starts_with(['<', '#']) => own_words(request.trim().to_owned()),
        _ => own_words(text),
    }
}

/// The folder that an `<environment_context>` names.
pub fn folder_in(text: &str) -> Option<String> {
    let context = text.trim_start().strip_prefix("<environment_context>")?;
    let tagged = || Some(context.split_once("<cwd>")?.1.split_once("</cwd>")?.0);
    let worded = || context.split_once("Current working directory: ")?.1.lines().next();
    Some(tagged().or_else(worded)?.trim().to_owned())
}

pub fn file_change(call: Id, change: &RolloutFields) -> Vec<Event> {
    if change.success.json() == "false"
        || change.status.is("failed")
        || change.status.is("declined")
    {
        return Vec::new();
    }
    let files = change.changes.object::<json::Fields>().0.into_iter();
    edited(
        call,
        files.map(|(path, how)| how.object::<RolloutFields>().move_path.string().unwrap_or(path)),
    )
}

pub fn command(call: Id, run: &RolloutFields) -> Vec<Event> {
    if run.source.is("user_shell") || run.status.is("declined") {
        return Vec::new();
    }
    let command = match &run.command.list::<String>()[..] {
        [] => run.command.string(),
        [_shell, .., flag, script] if ["-lc", "-c", "-Command"].contains(&flag.as_str()) => {
            Some(script.clone())
        }
        words => Some(words.join(" ")),
    };
    let has_failed = run.exit_code.parse::<i64>().is_some_and(|code| code != 0);
    ran(call, command, run.aggregated_output.string().unwrap_or_default(), has_failed)
}

pub fn plan(call: &RolloutFields) -> Option<Event> {
    let arguments = call.arguments.text()?;
    let steps =
        serde_json::from_str::<RolloutFields>(&arguments).ok()?.plan.list::<RolloutFields>();
    let open = steps
        .iter()
        .filter(|step| !step.status.is("completed"))
        .filter_map(|step| step.step.string());
    Some(Event::Planned { call: Id::of(call.call_id.json()), open: open.collect() })
}

/// The questions of a `request_user_input` call, by their ids.
pub fn questions(call: &RolloutFields) -> Option<Vec<(String, String)>> {
    let arguments = call.arguments.text()?;
    let questions =
        serde_json::from_str::<RolloutFields>(&arguments).ok()?.questions.list::<RolloutFields>();
    Some(
        questions
            .iter()
            .filter_map(|asked| asked.id.string().zip(asked.question.string()))
            .collect(),
    )
}

pub fn answers(id: Id, result: &RolloutFields, questions: Vec<(String, String)>) -> Vec<Event> {
    let output = result.output.joined_text();
    let answers = serde_json::from_str::<RolloutFields>(&output)
        .unwrap_or_default()
        .answers
        .object::<json::Fields>()
        .0;
    let with_answer = |(name, question): (String, String)| {
        let chosen = answers
            .iter()
            .find(|(answered, _)| *answered == name)?
            .1
            .object::<RolloutFields>()
            .answers
            .list::<String>();
        let chosen: Vec<_> =
            chosen.iter().map(|answer| answer.trim_start_matches("user_note: ")).collect();
        Some((Some(question), chosen.join(", ")))
    };
    events::answers(id, questions.into_iter().filter_map(with_answer))
}
