//! One line of a transcript.

use serde::{Deserialize, Serialize};

use crate::hosts::events::{Chain, answers, decided, edited, injected, ran};
use crate::hosts::json::Loose;
use crate::hosts::jsonl::LineReader;
use crate::hosts::wrapping::own_words;
use crate::id::Id;
use crate::ingest::{Event, Line, Record};
use crate::log::{Decision, Role};
use crate::text::{self, is_among};

/// The families of records that are no part of the conversation, and such kinds of the others.
const SILENT_FAMILIES: &str = "abort hook tool system subagent skill permission model mcp command external_tool \
    human_response user_input elicitation";
const SILENT_KINDS: &str = "assistant.turn_start assistant.turn_end assistant.reasoning session.info \
    session.warning session.error session.usage_record session.usage_checkpoint session.shutdown \
    session.model_change session.mode_changed session.plan_changed session.permissions_changed \
    session.compaction_start session.compaction_complete session.workspace_file_changed";

const KEPT_AFTER_TOOL: usize = 10_240;

const REMINDER: &str = "<system_reminder>\n";

/// The fields that we use of a line, and of the objects in it.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct EventFields<'a> {
    #[serde(borrow, rename = "type")]
    kind: Loose<'a>,
    id: Loose<'a>,
    timestamp: Loose<'a>,
    agent_id: Loose<'a>,
    data: Loose<'a>,
    session_id: Loose<'a>,
    context: Loose<'a>,
    cwd: Loose<'a>,
    branch: Loose<'a>,
    repository: Loose<'a>,
    repository_host: Loose<'a>,
    content: Loose<'a>,
    transformed_content: Loose<'a>,
    source: Loose<'a>,
    delivery: Loose<'a>,
    is_autopilot_continuation: Loose<'a>,
    parent_tool_call_id: Loose<'a>,
    tool_requests: Loose<'a>,
    tool_call_id: Loose<'a>,
    name: Loose<'a>,
    arguments: Loose<'a>,
    command: Loose<'a>,
    path: Loose<'a>,
    success: Loose<'a>,
    file_edits: Loose<'a>,
    shell_execution: Loose<'a>,
    exit_code: Loose<'a>,
    result: Loose<'a>,
    summary: Loose<'a>,
    title: Loose<'a>,
    hook_type: Loose<'a>,
    input: Loose<'a>,
    output: Loose<'a>,
    prompt: Loose<'a>,
    reason: Loose<'a>,
    decision: Loose<'a>,
    additional_context: Loose<'a>,
    question: Loose<'a>,
    message: Loose<'a>,
    tool_name: Loose<'a>,
    feedback: Loose<'a>,
}

pub fn is_machine_text(prompt: &str) -> bool {
    let own = prompt.trim();
    own.starts_with("<system_notification>") && own.contains("</system_notification>")
        || own.starts_with("You have not yet marked the task")
}

pub fn is_expanded_skill(prompt: &str) -> bool {
    prompt.starts_with("The user explicitly invoked the ")
}

#[derive(Default, Serialize, Deserialize)]
pub struct Events {
    /// A record's own `parentId` leads through the lines that we pass over.
    chain: Chain,
    session: Option<String>,
    folder: Option<String>,
    git_branch: Option<String>,
    /// Only `import` needs it.
    #[serde(skip)]
    git_remote: Option<String>,
    /// What another tool's Stop hook answered, which comes next as if it had been typed.
    hooks_answer: Option<Id>,
    /// The next prompt as the hooks were told it, if that is a skill's text.
    #[serde(skip)]
    expanded: Option<String>,
    /// The call that has put a question to the person.
    asking: Option<Id>,
    /// Unfiltered text is never saved. No hook reads the transcript between a question and its answer.
    #[serde(skip)]
    question: Option<String>,
}

impl LineReader for Events {
    fn is_bulk(line: &[u8]) -> bool {
        line.starts_with(br#"{"type":"system.message""#)
            || line.starts_with(br#"{"type":"session.usage_record""#)
    }

    fn read(&mut self, json: &str) -> Line {
        let Ok(line) = serde_json::from_str::<EventFields>(json) else { return Line::NotJson };
        let kind = line.kind.text().unwrap_or_default();
        let data = line.data.object::<EventFields>();
        let id = Id::of(&*line.id.text().unwrap_or_default());
        let events = match &*kind {
            _ if !line.agent_id.is_absent() || !data.parent_tool_call_id.is_absent() => Vec::new(),
            "session.start" | "session.resume" => self.enter(&data, &data.context.object()),
            "session.context_changed" => self.enter(&data, &data),
            "user.message" => self.read_prompt(id, &data),
            "assistant.message" => read_reply(id, &data),
            "tool.execution_start" if data.tool_name.is("ask_user") => {
                let arguments = data.arguments.object::<EventFields>();
                self.asking = Some(Id::of(data.tool_call_id.json()));
                self.question = arguments.question.string().or(arguments.message.string());
                Vec::new()
            }
            "permission.completed" => decided(
                id,
                Decision::Refusal,
                &data.result.object::<EventFields>().feedback.text().unwrap_or_default(),
            ),
            "session.task_complete" => Vec::from_iter(
                data.summary.string().map(|text| Event::message(id, Role::Assistant, text)),
            ),
            "session.title_changed" => Vec::from_iter(
                data.title.string().map(|title| Event::Titled { title, by_person: false }),
            ),
            "tool.execution_complete" if self.asking == Some(Id::of(data.tool_call_id.json())) => {
                let result = data.result.object::<EventFields>().content.joined_text();
                let answer = ["User selected:", "User responded:"]
                    .iter()
                    .find_map(|lead| result.strip_prefix(lead));
                answers(
                    id,
                    answer
                        .map(|answer| (self.question.take(), answer.trim().to_owned()))
                        .into_iter(),
                )
            }
            "tool.execution_complete" => read_result(&data),
            "session.compaction_complete" if data.success.is_true() => {
                vec![Event::Compacted { preserved: Vec::new() }]
            }
            // The oldest messages were dropped, and the first injection with them.
            "session.truncation" => vec![Event::Compacted { preserved: Vec::new() }],
            "hook.start" | "hook.end" => self.read_hook(&data),
            kind if is_among(kind, SILENT_KINDS)
                || kind
                    .split('.')
                    .next()
                    .is_some_and(|family| is_among(family, SILENT_FAMILIES)) =>
            {
                Vec::new()
            }
            _ => return Line::Unknown,
        };
        if events.is_empty() && !["session.start", "assistant.message"].contains(&&*kind) {
            return Line::Other;
        }
        Line::Record(Record {
            at: line.timestamp.instant(),
            session: self.session.clone(),
            folder: self.folder.clone(),
            git_branch: self.git_branch.clone(),
            git_remote: self.git_remote.clone(),
            by_model: kind == "assistant.message",
            is_interjection: data.delivery.is("steering"),
            sent_as: self.expanded.take(),
            events,
            ..self.chain.next(id)
        })
    }
}

impl Events {
    fn enter(&mut self, data: &EventFields, context: &EventFields) -> Vec<Event> {
        self.session = data.session_id.string().or(self.session.take());
        if let Some(folder) = context.cwd.string() {
            self.folder = Some(folder);
            self.git_branch = context.branch.string();
            let remote = context.repository_host.text().zip(context.repository.text());
            self.git_remote = remote.map(|(host, name)| format!("https://{host}/{name}"));
        }
        Vec::new()
    }

    fn read_prompt(&mut self, id: Id, data: &EventFields) -> Vec<Event> {
        let is_marked = !data.source.is_absent() && !data.source.is("user")
            || data.is_autopilot_continuation.is_true();
        let is_typed = |text: &String| {
            !is_marked && !is_machine_text(text) && self.hooks_answer.take() != Some(Id::of(text))
        };
        let said = data
            .content
            .string()
            .filter(is_typed)
            .and_then(own_words)
            .map(|text| Event::message(id, Role::User, text));
        let sent = data.transformed_content.text().unwrap_or_default();
        let added = sent.rsplit_once(REMINDER).map_or("", |(_, added)| added);
        said.into_iter().chain(our_injection(added)).collect()
    }

    fn read_hook(&mut self, data: &EventFields) -> Vec<Event> {
        let output: EventFields = data.output.object();
        match &*data.hook_type.text().unwrap_or_default() {
            "userPromptSubmitted" if !data.input.is_absent() => {
                self.expanded = data
                    .input
                    .object::<EventFields>()
                    .prompt
                    .string()
                    .filter(|prompt| is_expanded_skill(prompt));
                Vec::new()
            }
            "userPromptSubmitted" if output.decision.is("block") => vec![Event::Blocked],
            "postToolUse" => {
                // The record has all that the hooks printed, and the model only its start.
                Vec::from_iter(our_injection(text::head(
                    &output.additional_context.text().unwrap_or_default(),
                    KEPT_AFTER_TOOL,
                )))
            }
            "agentStop" => {
                self.hooks_answer = output.reason.text().map(|reason| Id::of(&*reason));
                Vec::from_iter(output.reason.string().map(|prompt| Event::Scheduled { prompt }))
            }
            _ => Vec::new(),
        }
    }
}

/// Other hooks' context may come before ours.
fn our_injection(context: &str) -> Option<Event> {
    Some(injected(&context[context.find("<klaus parts=")?..], false))
}

fn read_reply(id: Id, data: &EventFields) -> Vec<Event> {
    let mut events =
        Vec::from_iter(data.content.string().map(|text| Event::message(id, Role::Assistant, text)));
    for request in data.tool_requests.list::<EventFields>() {
        let call = Id::of(request.tool_call_id.json());
        let arguments = request.arguments.object::<EventFields>();
        match &*request.name.text().unwrap_or_default() {
            "bash" | "powershell" => events
                .extend(arguments.command.string().map(|command| Event::Ran { call, command })),
            // Old versions do not list the files in the result.
            "edit" | "create" => {
                events.extend(arguments.path.string().map(|path| Event::Edited { call, path }))
            }
            _ => {}
        }
    }
    events
}

fn read_result(data: &EventFields) -> Vec<Event> {
    let call = Id::of(data.tool_call_id.json());
    let code = data.shell_execution.object::<EventFields>().exit_code.parse::<i64>();
    let has_failed = data.success.json() == "false" || code.is_some_and(|code| code != 0);
    if has_failed || code.is_some() {
        let output = data.result.object::<EventFields>().content.string().unwrap_or_default();
        return ran(call, None, output.split("<shellId:").take(1).collect(), has_failed);
    }
    edited(call, data.file_edits.list::<EventFields>().iter().filter_map(|edit| edit.path.string()))
}
