//! What one message of a transcript says.

use crate::hosts::edits::one_of_several;
use crate::hosts::events::{answers, decided, injected, planned, ran};
use crate::hosts::json::{Loose, Object};
use crate::hosts::wordings::Wordings;
use crate::id::Id;
use crate::ingest::{Event, Outcome};
use crate::log::Decision;

const HOOK_OPENING: &str = "<hook_context>";
const HOOK_CLOSING: &str = "</hook_context>";
/// How an injection of ours starts, once Gemini CLI has escaped it.
const OURS: &str = "&lt;klaus parts=";

pub const REFERENCED_FILES: &str = "\n--- Content from referenced files ---";

pub const WORDINGS: Wordings = Wordings(super::NAME);

/// A prompt without what hooks added around it, and without the contents of its `@file`s.
pub fn typed(prompt: &str) -> Option<String> {
    let mut own = prompt;
    while let Some((_, after)) =
        own.strip_prefix(HOOK_OPENING).and_then(|rest| rest.split_once(HOOK_CLOSING))
    {
        own = after.trim_start();
    }
    while let Some((before, _)) =
        own.strip_suffix(HOOK_CLOSING).and_then(|rest| rest.rsplit_once(HOOK_OPENING))
    {
        own = before.trim_end();
    }
    own = own.split_once(REFERENCED_FILES).map_or(own, |(words, _)| words);
    WORDINGS.own_words(own.to_owned())
}

/// The first workspace that the text at a session's start names.
pub fn workspace_in(text: &str) -> Option<String> {
    let text = Some(text).filter(|text| typed(text).is_none())?;
    let leads = [
        "**Workspace Directories:**",
        "working in the following directories:",
        "working in the directory:",
    ];
    let (_, rest) = leads.iter().find_map(|lead| text.split_once(lead))?;
    Some(rest.trim_start().lines().next()?.trim_start_matches("- ").trim().to_owned())
}

pub fn text_of(content: Loose) -> String {
    content.string().unwrap_or_else(|| content.block_texts().concat())
}

/// What compression writes first, in the person's name.
pub fn is_summary(message: &Object) -> bool {
    let has_summary = |text: String| {
        (text.starts_with("<scratchpad>") || text.contains("<state_snapshot>"))
            && text.trim_end().ends_with(['>', '`'])
    };
    message["type"].is("user")
        && message["displayContent"].is_absent()
        && has_summary(text_of(message["content"]))
}

/// Our injection, if the content ends with one: as a part of a prompt, or after a tool's output.
pub fn injection(content: Loose) -> Option<Event> {
    memchr::memmem::find(content.json().as_bytes(), b"klaus parts=")?;
    let outputs = content.objects().into_iter().filter_map(output_of);
    let texts: Vec<_> = content.block_texts().into_iter().map(Into::into).chain(outputs).collect();
    texts.iter().rev().find_map(|text: &String| {
        let (_, context) = text.strip_suffix(HOOK_CLOSING)?.rsplit_once(HOOK_OPENING)?;
        // Another hook's context may share the tag.
        let ours = context[context.find(OURS)?..].replace("&gt;", ">");
        Some(injected(&ours.replacen("&lt;", "<", 1).replace("&lt;/klaus>", "</klaus>"), false))
    })
}

fn output_of(part: Object) -> Option<String> {
    let response = part["functionResponse"].at("response").object();
    response["output"].string().or_else(|| response["error"].string())
}

/// The events of a tool call that has ended.
pub fn tool_call(call: &Object, message: Id) -> Vec<Event> {
    let output = || {
        let output: String = call["result"].list().into_iter().filter_map(output_of).collect();
        output.split(HOOK_OPENING).next().unwrap_or_default().to_owned()
    };
    let id = call["id"].id();
    let arguments = call["args"].object();
    let is_done = call["status"].is("success");
    match &*call["name"].text().unwrap_or_default() {
        "write_file" | "replace" if is_done => Vec::from_iter(
            arguments["file_path"].string().map(|path| one_of_several(id, path, call["args"])),
        ),
        "ask_user" if is_done => {
            let given = serde_json::from_str::<serde_json::Value>(&output()).unwrap_or_default();
            let questions = arguments["questions"].objects().into_iter().enumerate();
            let answer_to = |number: usize| {
                given["answers"][number.to_string()].as_str().unwrap_or_default().to_owned()
            };
            answers(
                message.and(call["id"].json()),
                questions.map(|(number, asked)| (asked["question"].string(), answer_to(number))),
            )
        }
        "exit_plan_mode" => {
            let output = output();
            let feedback = output
                .strip_prefix("Plan rejected. User feedback:")
                .and_then(|rest| rest.split("\n\nThe plan is stored at").next());
            decided(message.and(call["id"].json()), Decision::Refusal, feedback.unwrap_or_default())
        }
        "run_shell_command" => {
            let output = output();
            let own = output.split_once("Output: ").map_or(&*output, |(_, own)| own);
            let own = own.split("\nExit Code: ").take(1).collect();
            ran(id, arguments["command"].string(), outcome_of(call, &output), own)
        }
        "write_todos" if is_done => vec![planned(id, arguments["todos"], "description")],
        _ => Vec::new(),
    }
}

/// The client calls its tool a success whatever became of the command, so its report has to tell.
fn outcome_of(call: &Object, report: &str) -> Outcome {
    let report = report.trim_start_matches("<untrusted_context>").trim_start();
    let is_trailer = |line: &&str| {
        [
            "Exit Code: ",
            "Signal: ",
            "Background PIDs: ",
            "Process Group PGID: ",
            "</untrusted_context>",
        ]
        .iter()
        .any(|it| line.starts_with(it))
    };
    let has_failed = report.trim_end().lines().rev().take_while(is_trailer).any(|line| {
        let number = line.strip_prefix("Exit Code: ").or(line.strip_prefix("Signal: "));
        number.is_some_and(|it| it != "0" && !it.starts_with('('))
    });
    if report.contains("Command was cancelled by user")
        || report.starts_with("Command moved to background")
    {
        Outcome::Unknown
    } else if call["status"].is("cancelled") || report.starts_with("Tool execution denied") {
        Outcome::NeverRan
    } else if has_failed
        || !call["status"].is("success")
        || report.starts_with("Command was automatically cancelled")
    {
        Outcome::Failed
    } else if report.contains("Output: ") {
        Outcome::Worked
    } else {
        Outcome::Unknown
    }
}
