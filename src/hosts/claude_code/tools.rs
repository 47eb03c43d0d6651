//! What tool calls and their results say: edits, commands and to-dos, and what the person decided
//! in a dialog.

use serde::{Deserialize, Serialize};

use super::typed;
use super::wire::{WireObject, WireRecord, part};
use crate::hosts::json::{Fields, Loose};
use crate::id::Id;
use crate::ingest::Event;
use crate::list::keep_last;
use crate::log::{Decision, Role};

const REMEMBERED_CALLS: usize = 24;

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
}

impl Calls {
    pub fn note(&mut self, block: &WireObject) {
        let remember = |list: &mut Vec<u32>| {
            list.push(Id::of(block.id.json()).narrow());
            keep_last(list, REMEMBERED_CALLS);
        };
        if !block.name.is("AskUserQuestion") && !block.name.is("ExitPlanMode") {
            remember(&mut self.plain);
        }
        if block.name.is("Bash") || block.name.is("PowerShell") {
            remember(&mut self.commands);
        }
    }

    /// The events of a record that holds tool results.
    pub fn read_results<M: Default>(
        &self,
        record: Id,
        wire: &WireRecord<M>,
        blocks: &[WireObject],
    ) -> Vec<Event> {
        let mut events = Vec::new();
        let mut decisions = Vec::new();
        for block in blocks.iter().filter(|block| block.kind.is("tool_result")) {
            let call = Id::of(block.tool_use_id.json());
            if block.is_error.is_true() {
                let output = block.content.joined_text();
                let is_refusal = output.starts_with(REFUSAL);
                let reason = wire
                    .user_feedback
                    .string()
                    .or_else(|| if is_refusal { reason_in(&output) } else { None });
                decisions.extend(reason.map(|reason| (Decision::Refusal, reason)));
                events.push(Event::Failed {
                    call,
                    output: if is_refusal { String::new() } else { output },
                });
                events.extend(is_refusal.then_some(Event::Refused { call }));
            } else if self.commands.contains(&call.narrow()) {
                events.push(Event::Succeeded { call, output: block.content.joined_text() });
            } else if !self.plain.contains(&call.narrow()) && decisions.is_empty() {
                decisions.extend(dialog_outcome(&part(wire.tool_use_result)));
            }
        }
        // Words typed with a Yes stand beside the result. So do some of the client's own, but not
        // after a prompt.
        if part(wire.permission_decision)
            .source
            .text()
            .is_some_and(|source| source.starts_with("user"))
        {
            let texts = blocks
                .iter()
                .filter(|block| block.kind.is("text"))
                .filter_map(|block| block.text.string());
            decisions.extend(
                texts.filter_map(typed::from_record).map(|remark| (Decision::Approval, remark)),
            );
        }
        if wire.tool_use_result.json().starts_with(r#"{"task""#) {
            let task = part(part(wire.tool_use_result).task);
            if let (Some(number), Some(subject), false) =
                (task.id.string(), task.subject.string(), task.status.is("completed"))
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
}

fn reason_in(refusal: &str) -> Option<String> {
    let reason = refusal.split_once(BEFORE_REASON)?.1.split(AFTER_REASON).next()?;
    typed::from_record(reason.trim().to_owned())
}

fn dialog_outcome(result: &WireObject) -> Option<(Decision, String)> {
    if let Some(plan) = result.plan.string() {
        return (!result.is_agent.is_true()).then_some((Decision::Plan, plan));
    }
    let notes: Fields = result.annotations.parse().unwrap_or_default();
    let answered = |(question, answer): &(String, Loose)| {
        let answer = answer.string().unwrap_or_else(|| answer.list::<String>().join(", "));
        let note = notes
            .0
            .iter()
            .find(|(noted, _)| noted == question)
            .and_then(|(_, note)| part(*note).notes.string());
        format!(
            "Q: {question}\nA: {answer}{}",
            note.map(|note| format!(" ({note})")).unwrap_or_default()
        )
    };
    let answers =
        result.answers.parse::<Fields>()?.0.iter().map(answered).collect::<Vec<_>>().join("\n\n");
    (!answers.is_empty()).then_some((Decision::Answer, answers))
}

pub fn read_call(block: &WireObject) -> Option<Event> {
    let call = Id::of(block.id.json());
    let input = || part(block.input);
    match &*block.name.text()? {
        "Edit" | "MultiEdit" | "Write" | "NotebookEdit" => {
            // The client keeps plans in files of its own, which are no work on the project.
            let path = input()
                .path
                .string()
                .filter(|path| !path.replace('\\', "/").contains("/.claude/plans/"))?;
            Some(Event::Edited { call, path })
        }
        "Bash" | "PowerShell" => Some(Event::Ran { call, command: input().command.string()? }),
        "CronCreate" | "ScheduleWakeup" => {
            Some(Event::Scheduled { prompt: input().prompt.string()? })
        }
        "TodoWrite" => {
            let open = input()
                .todos
                .list::<WireObject>()
                .into_iter()
                .filter(|todo| !todo.status.is("completed"));
            Some(Event::Planned {
                call,
                open: open.filter_map(|todo| todo.content.string()).collect(),
            })
        }
        "TaskUpdate" => {
            let input = input();
            let is_closed = input.status.is("completed") || input.status.is("deleted");
            if is_closed {
                Some(Event::TaskClosed { number: input.task_id.string()? })
            } else {
                None
            }
        }
        _ => None,
    }
}
