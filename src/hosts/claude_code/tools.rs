//! What tool calls and their results say: edits, commands and to-dos, and what the person decided
//! in a dialog.

use std::borrow::Cow;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::typed;
use crate::home::read_start_as_text;
use crate::hosts::edits::edited;
use crate::hosts::events::planned;
use crate::hosts::json::{Loose, Object};
use crate::id::Id;
use crate::ingest::{Event, Outcome};
use crate::list::push_within;
use crate::log::{Decision, Role};

/// The model may make many calls at once, and each is remembered until its result comes.
const REMEMBERED_CALLS: usize = 128;
const MOST_OUTPUT_BYTES: u64 = 256 << 10;

/// The tools that run a shell command.
const SHELLS: [&str; 3] = ["Bash", "PowerShell", "Monitor"];

const REFUSAL: &str = "The user doesn't want to proceed with this tool use";
/// Older versions have the reason only in the refusal's text, between these two.
const BEFORE_REASON: &str = "the user said:";
const AFTER_REASON: &str = "\n\nNote: The user's next message";

#[derive(Default, Serialize, Deserialize)]
pub struct Calls {
    /// The latest that were of no dialog. Any tool can give a result that looks like a dialog's.
    plain: Vec<u32>,
    /// The latest shell commands. The results of other tools are whole files, not worth decoding.
    commands: Vec<u32>,
    /// The commands that go on in the background, each with the id of its task.
    in_background: Vec<(Id, Id)>,
}

impl Calls {
    pub fn note(&mut self, block: &Object) {
        let call = block["id"].id().narrow();
        if !block["name"].is_any(&["AskUserQuestion", "ExitPlanMode"]) {
            push_within(&mut self.plain, call, REMEMBERED_CALLS);
        }
        if block["name"].is_any(&SHELLS) {
            push_within(&mut self.commands, call, REMEMBERED_CALLS);
        }
    }

    /// The events of a record that holds tool results.
    pub fn read_results(&mut self, record: Id, wire: &Object, blocks: &[Object]) -> Vec<Event> {
        let mut events = Vec::new();
        let mut decisions = Vec::new();
        for block in blocks.iter().filter(|block| block["type"].is("tool_result")) {
            let call = block["tool_use_id"].id();
            let [is_plain, is_command] = [&mut self.plain, &mut self.commands]
                .map(|calls| calls.extract_if(.., |known| *known == call.narrow()).count() > 0);
            if block["is_error"].is_true() {
                let output = block["content"].joined_text();
                let is_refusal = output.starts_with(REFUSAL);
                let reason = wire["userFeedback"]
                    .string()
                    .or_else(|| if is_refusal { reason_in(&output) } else { None });
                decisions.extend(reason.map(|reason| (Decision::Refusal, reason)));
                events.push(Event::Ended {
                    call,
                    outcome: outcome_of_error(wire, &output),
                    output,
                });
            } else if is_command {
                let result = wire["toolUseResult"].object();
                let task = result["backgroundTaskId"].text().or(result["taskId"].text());
                let outcome = match &task {
                    Some(_) => Outcome::Pending,
                    None if result["interrupted"].is_true()
                        || !wire["toolCallEnded"].is_absent() =>
                    {
                        Outcome::Unknown
                    }
                    None => Outcome::Worked,
                };
                if let Some(task) = task {
                    push_within(&mut self.in_background, (call, Id::of(&*task)), REMEMBERED_CALLS);
                }
                events.push(Event::Ended { call, outcome, output: block["content"].joined_text() });
            } else if !is_plain && decisions.is_empty() {
                decisions.extend(dialog_outcome(&wire["toolUseResult"].object()));
            }
        }
        // Words typed with a Yes stand beside the result. So do some of the client's own, but not
        // after a prompt.
        if wire["permissionDecision"].at("source").joined_text().starts_with("user") {
            let remarks = texts_among(blocks).filter_map(typed::from_record);
            decisions.extend(remarks.map(|remark| (Decision::Approval, remark)));
        }
        if wire["toolUseResult"].json().starts_with(r#"{"task""#) {
            let task = wire["toolUseResult"].at("task").object();
            if let (Some(number), Some(subject), false) =
                (task["id"].string(), task["subject"].string(), task["status"].is("completed"))
            {
                events.push(Event::TaskOpened { number, subject });
            }
        }
        let mut id = record;
        for (decision, text) in decisions {
            let role = if decision == Decision::Plan { Role::Assistant } else { Role::User };
            events.push(Event::Message { id, role, text, decision: Some(decision) });
            id = id.and("next");
        }
        events
    }

    /// The outcomes of commands that went on in the background. Old versions name only the task.
    pub fn read_notifications(&mut self, text: &str) -> Vec<Event> {
        if self.in_background.is_empty() || !text.trim_start().starts_with('<') {
            return Vec::new();
        }
        let ending = |notification: &str| {
            let field = |tag: &str| {
                Some(notification.split_once(&format!("<{tag}>"))?.1.split_once('<')?.0.trim())
            };
            let [task, call] = [
                field("task-id").map(Id::of),
                field("tool-use-id").map(|id| Id::of(format!("\"{id}\""))),
            ];
            let outcome = match field("status")? {
                "completed" => Outcome::Worked,
                "failed" => Outcome::Failed,
                "running" => return None,
                _ => Outcome::Unknown,
            };
            let is_named = |known: &mut (Id, Id)| Some(known.0) == call || Some(known.1) == task;
            let (call, _) = self.in_background.extract_if(.., is_named).next()?;
            let file = field("output-file").map(Path::new).filter(|file| file.is_file());
            let output = file.and_then(|file| read_start_as_text(file, MOST_OUTPUT_BYTES).ok());
            Some(Event::Ended { call, outcome, output: output.unwrap_or_default() })
        };
        text.split("<task-notification>").skip(1).filter_map(ending).collect()
    }
}

/// The client gives a refusal and Esc the same text, so its fields have the first word.
fn outcome_of_error(wire: &Object, output: &str) -> Outcome {
    let was_denied = wire["permissionDecision"].at("decision").is_any(&["reject", "deny"]);
    let is_hosts_text = typed::WORDINGS.is_denial(output);
    if wire["toolCallEnded"].is("stopped_during_run")
        || output.contains("[Request interrupted by user") && !is_hosts_text
    {
        Outcome::Unknown
    } else if was_denied || is_hosts_text {
        Outcome::NeverRan
    } else {
        Outcome::Failed
    }
}

fn reason_in(refusal: &str) -> Option<String> {
    let reason = refusal.split_once(BEFORE_REASON)?.1.split(AFTER_REASON).next()?;
    typed::from_record(reason.trim().to_owned())
}

pub fn texts_among(blocks: &[Object]) -> impl Iterator<Item = String> {
    blocks.iter().filter(|block| block["type"].is("text")).filter_map(|it| it["text"].string())
}

fn dialog_outcome(result: &Object) -> Option<(Decision, String)> {
    if let Some(plan) = result["plan"].string() {
        return (!result["isAgent"].is_true()).then_some((Decision::Plan, plan));
    }
    let chosen = result["answers"].parse::<Object>()?.0;
    let notes = result["annotations"].object();
    let answered = |(question, answer): &(Cow<str>, Loose)| {
        let answer = answer.string().unwrap_or_else(|| answer.list::<String>().join(", "));
        let about = notes[question].object();
        let note = about["notes"].string().map(|note| format!(" ({note})")).unwrap_or_default();
        let is_answer =
            about["unanswered"].is_absent() && (answer != "[No preference]" || !note.is_empty());
        is_answer.then(|| format!("Q: {question}\nA: {answer}{note}"))
    };
    let mut answers: Vec<_> = chosen.iter().filter_map(answered).collect();
    if let Some(typed) = result["response"].string() {
        let asked =
            result["questions"].objects().into_iter().filter_map(|it| it["question"].text());
        let open = asked.filter(|asked| chosen.iter().all(|(it, _)| it != asked));
        let open: String = open.map(|question| format!("Q: {question}\n")).collect();
        answers.push(format!("{open}A: {typed}"));
    }
    (!answers.is_empty()).then(|| (Decision::Answer, answers.join("\n\n")))
}

pub fn read_call(block: &Object) -> Option<Event> {
    let (call, input) = (block["id"].id(), block["input"]);
    Some(match &*block["name"].text()? {
        "Edit" | "MultiEdit" | "Write" | "NotebookEdit" => {
            let path =
                input.at("file_path").string().or_else(|| input.at("notebook_path").string());
            // The client keeps plans in files of its own, which are no work on the project.
            edited(
                call,
                path.filter(|it| !it.replace('\\', "/").contains("/.claude/plans/"))?,
                input,
            )
        }
        name if SHELLS.contains(&name) => {
            Event::Ran { call, command: input.at("command").string()? }
        }
        "CronCreate" | "ScheduleWakeup" => {
            Event::Scheduled { prompt: input.at("prompt").string()? }
        }
        "TodoWrite" => planned(call, input.at("todos"), "content"),
        "TaskUpdate" if input.at("status").is_any(&["completed", "deleted"]) => {
            Event::TaskClosed { number: input.at("taskId").string()? }
        }
        _ => return None,
    })
}
