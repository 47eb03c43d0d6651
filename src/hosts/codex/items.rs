//! What one of a transcript's items says. Older versions name the same things differently.

use std::borrow::Cow;

use itertools::Itertools;

use crate::hosts::edits::one_of_several;
use crate::hosts::events::{self, planned, ran};
use crate::hosts::json::{Loose, Object};
use crate::hosts::wordings::Wordings;
use crate::id::Id;
use crate::ingest::{Event, Outcome};

pub const WORDINGS: Wordings = Wordings(super::NAME);

/// The answers to questions that the model put without waiting. They come as a prompt of JSON.
pub fn late_answers(id: Id, prompt: &str) -> Vec<Event> {
    let list = prompt.trim_start().strip_prefix("<send_user_message_question_reply>");
    let (list, rest) = list
        .and_then(|it| it.rsplit_once("</send_user_message_question_reply>"))
        .unwrap_or_default();
    let given = serde_json::from_str::<Vec<Object>>(list).unwrap_or_default();
    let pairs = given.iter().map(|it| (it["question"].string(), it["answer"].joined_text()));
    events::answers(id, pairs.chain([(None, rest.trim().to_owned())]))
}

/// The folder that an `<environment_context>` names.
pub fn folder_in(text: &str) -> Option<String> {
    let context = text.trim_start().strip_prefix("<environment_context>")?;
    let tagged = || Some(context.split_once("<cwd>")?.1.split_once("</cwd>")?.0);
    let worded = || context.split_once("Current working directory: ")?.1.lines().next();
    Some(tagged().or_else(worded)?.trim().to_owned())
}

pub fn file_change(call: Id, change: &Object) -> Vec<Event> {
    if change["success"].json() == "false" || change["status"].is_any(&["failed", "declined"]) {
        return Vec::new();
    }
    let edit = |(path, how): (Cow<str>, Loose)| {
        one_of_several(call, how.at("move_path").string().unwrap_or(path.into()), how)
    };
    change["changes"].object().0.into_iter().map(edit).collect()
}

pub fn command(call: Id, run: &Object) -> Vec<Event> {
    if run["source"].is("user_shell") || run["status"].is("declined") {
        return Vec::new();
    }
    let command = match &run["command"].list::<String>()[..] {
        [] => run["command"].string(),
        [_shell, .., flag, script] if ["-lc", "-c", "-Command"].contains(&flag.as_str()) => {
            Some(script.clone())
        }
        words => Some(words.join(" ")),
    };
    let outcome = if run["status"].is("failed") {
        Outcome::Failed
    } else {
        Outcome::of_exit_code(run["exit_code"].parse())
    };
    ran(call, command, outcome, run["aggregated_output"].string().unwrap_or_default())
}

/// A function call's arguments are JSON inside a string.
pub fn plan(call: &Object) -> Option<Event> {
    Some(planned(call["call_id"].id(), Object::parse(&call["arguments"].text()?)?["plan"], "step"))
}

/// The questions of a `request_user_input` call, by their ids.
pub fn questions(call: &Object) -> Option<Vec<(String, String)>> {
    let arguments = call["arguments"].text()?;
    let questions = Object::parse(&arguments)?["questions"].objects();
    Some(questions.iter().filter_map(|it| it["id"].string().zip(it["question"].string())).collect())
}

pub fn answers(id: Id, result: &Object, questions: Vec<(String, String)>) -> Vec<Event> {
    let output = result["output"].joined_text();
    let answers = Object::parse(&output).unwrap_or_default()["answers"].object();
    let with_answer = |(name, question): (String, String)| {
        let chosen = answers[&name].at("answers").list::<String>();
        (Some(question), chosen.iter().map(|it| it.trim_start_matches("user_note: ")).join(", "))
    };
    events::answers(id, questions.into_iter().map(with_answer))
}
