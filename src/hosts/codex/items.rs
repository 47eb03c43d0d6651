//! What one of a transcript's items says. Older versions name the same things differently.

use serde::Deserialize;

use crate::hosts::edits::one_of_several;
use crate::hosts::events::{self, ran};
use crate::hosts::json::{self, Loose};
use crate::hosts::wordings::Wordings;
use crate::id::Id;
use crate::ingest::{Event, Outcome};

pub const WORDINGS: Wordings = Wordings(super::NAME);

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
    answer: Loose<'a>,
    answers: Loose<'a>,
    output: Loose<'a>,
}

/// The answers to questions that the model put without waiting. They come as a prompt of JSON.
pub fn late_answers(id: Id, prompt: &str) -> Vec<Event> {
    let list = prompt.trim_start().strip_prefix("<send_user_message_question_reply>");
    let (list, rest) = list
        .and_then(|it| it.rsplit_once("</send_user_message_question_reply>"))
        .unwrap_or_default();
    let given = serde_json::from_str::<Vec<RolloutFields>>(list).unwrap_or_default();
    let pairs = given.iter().map(|it| (it.question.string(), it.answer.joined_text()));
    events::answers(id, pairs.chain([(None, rest.trim().to_owned())]))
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
    let edit = |(path, how): (String, Loose)| {
        one_of_several(call, how.object::<RolloutFields>().move_path.string().unwrap_or(path), how)
    };
    files.map(edit).collect()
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
    let outcome = if run.status.is("failed") {
        Outcome::Failed
    } else {
        Outcome::of_exit_code(run.exit_code.parse())
    };
    ran(call, command, outcome, run.aggregated_output.string().unwrap_or_default())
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
