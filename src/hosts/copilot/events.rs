//! One line of a transcript.

use serde::{Deserialize, Serialize};

use crate::hosts::edits::{edited, one_of_several, patched};
use crate::hosts::events::{Chain, answers, decided, injected};
use crate::hosts::json::{Loose, Object};
use crate::hosts::jsonl::LineReader;
use crate::hosts::wordings::Wordings;
use crate::id::Id;
use crate::ingest::{Event, Line, Outcome, Record};
use crate::list::push_within;
use crate::log::{Decision, Role};
use crate::text::{self, is_among};

pub const WORDINGS: Wordings = Wordings(super::NAME);

/// The families of records that are no part of the conversation, but for the kinds that are read below.
const SILENT_FAMILIES: &str = "abort assistant session hook tool tool_search system subagent skill permission \
    model mcp command external_tool human_response user_input elicitation";

const MOST_SHELLS: usize = 24;
const KEPT_AFTER_TOOL: usize = 10_240;

const REMINDER: &str = "<system_reminder>\n";

pub fn is_expanded_skill(prompt: &str) -> bool {
    prompt.starts_with("The user explicitly invoked the ")
}

#[derive(Default, Serialize, Deserialize)]
pub struct Events {
    /// A record's own `parentId` leads through the lines that we pass over.
    chain: Chain,
    /// What another tool's Stop hook answered, which comes next as if it had been typed.
    hooks_answer: Option<Id>,
    /// The next prompt as the hooks were told it, if that is a skill's text.
    #[serde(skip)]
    expanded: Option<String>,
    /// The call that has put a question to the person.
    asking: Option<Id>,
    /// The commands that go on in the background, each with its shell's id. One stays after its end,
    /// since the model may read its output only then.
    shells: Vec<(Id, Id)>,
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
        let Some(line) = Object::parse(json) else { return Line::NotJson };
        let kind = line["type"].text().unwrap_or_default();
        let data = line["data"].object();
        let id = Id::of(&*line["id"].text().unwrap_or_default());
        let events = match &*kind {
            _ if !line["agentId"].is_absent() || !data["parentToolCallId"].is_absent() => {
                Vec::new()
            }
            "session.start" | "session.resume" => self.enter(&data, &data["context"].object()),
            "session.context_changed" => self.enter(&data, &data),
            "user.message" => self.read_prompt(id, &data),
            "assistant.message" => read_reply(id, &data),
            "tool.execution_start" if data["toolName"].is("ask_user") => {
                let arguments = data["arguments"].object();
                self.asking = Some(data["toolCallId"].id());
                self.question = arguments["question"].string().or(arguments["message"].string());
                Vec::new()
            }
            "permission.completed" => decided(
                id,
                Decision::Refusal,
                &data["result"].at("feedback").text().unwrap_or_default(),
            ),
            "session.task_complete" => Vec::from_iter(
                data["summary"].string().map(|text| Event::message(id, Role::Assistant, text)),
            ),
            "session.title_changed" => Vec::from_iter(
                data["title"].string().map(|title| Event::Titled { title, by_person: false }),
            ),
            "tool.execution_complete" if self.asking == Some(data["toolCallId"].id()) => {
                let result = data["result"].at("content").joined_text();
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
            "tool.execution_complete" => self.read_result(&data),
            "session.compaction_complete" if data["success"].is_true() => {
                vec![Event::Compacted { preserved: Vec::new() }]
            }
            // The oldest messages were dropped, and the first injection with them.
            "session.truncation" | "session.context_cleared" => {
                vec![Event::Compacted { preserved: Vec::new() }]
            }
            "hook.start" | "hook.end" => self.read_hook(&data),
            "system.notification" => {
                let about = data["kind"].object();
                let shell = about["shellId"].text().filter(|_| !about["exitCode"].is_absent());
                Vec::from_iter(
                    shell
                        .and_then(|shell| self.end_shell(&shell, about["exitCode"], String::new())),
                )
            }
            kind if is_among(kind.split('.').next().unwrap_or(kind), SILENT_FAMILIES) => Vec::new(),
            _ => return Line::Unknown,
        };
        if events.is_empty() && !["session.start", "assistant.message"].contains(&&*kind) {
            return Line::Other;
        }
        Line::Record(Record {
            at: line["timestamp"].instant(),
            by_model: kind == "assistant.message",
            is_interjection: data["delivery"].is("steering"),
            sent_as: self.expanded.take(),
            ..self.chain.next(id, events)
        })
    }
}

impl Events {
    fn enter(&mut self, data: &Object, context: &Object) -> Vec<Event> {
        self.chain.session = data["sessionId"].string().or(self.chain.session.take());
        if let Some(folder) = context["cwd"].string() {
            self.chain.folder = Some(folder);
            self.chain.git_branch = context["branch"].string();
            let remote = context["repositoryHost"].text().zip(context["repository"].text());
            self.chain.git_remote = remote.map(|(host, name)| format!("https://{host}/{name}"));
        }
        Vec::new()
    }

    fn read_prompt(&mut self, id: Id, data: &Object) -> Vec<Event> {
        let is_marked = !data["source"].is_absent() && !data["source"].is("user")
            || data["isAutopilotContinuation"].is_true();
        let is_typed = |text: &String| !is_marked && self.hooks_answer.take() != Some(Id::of(text));
        let said = data["content"]
            .string()
            .filter(is_typed)
            .and_then(|text| WORDINGS.own_words(text))
            .map(|text| Event::message(id, Role::User, text));
        let sent = data["transformedContent"].text().unwrap_or_default();
        let added = sent.rsplit_once(REMINDER).map_or("", |(_, added)| added);
        said.into_iter().chain(our_injection(added)).collect()
    }

    fn read_result(&mut self, data: &Object) -> Vec<Event> {
        let call = data["toolCallId"].id();
        let content = data["result"].at("content").string().unwrap_or_default();
        let code = data["shellExecution"].at("exitCode");
        // The client ends a command's output with a note such as `<shellId: 0 completed with exit code 1>`.
        let (output, note) = content
            .rsplit_once('<')
            .filter(|it| it.1.contains("shellId:"))
            .unwrap_or((&content, ""));
        let shell = note
            .split_once("shellId:")
            .and_then(|(_, rest)| rest.split([' ', '>', ',']).find(|it| !it.is_empty()));
        let was_denied = data["error"].at("code").is_any(&["denied", "rejected"]);
        let outcome = match shell {
            _ if was_denied => Outcome::NeverRan,
            _ if data["success"].json() == "false" => Outcome::Failed,
            _ if !code.is_absent() => Outcome::of_exit_code(code.parse()),
            Some(shell) => {
                if self.shells.iter().all(|(_, known)| *known != Id::of(shell)) {
                    push_within(&mut self.shells, (call, Id::of(shell)), MOST_SHELLS);
                }
                Outcome::Pending
            }
            None => {
                let files =
                    data["fileEdits"].objects().into_iter().filter_map(|it| it["path"].string());
                return files.map(|path| one_of_several(call, path, Loose::default())).collect();
            }
        };
        let earlier = shell
            .filter(|_| !code.is_absent())
            .and_then(|it| self.end_shell(it, code, output.to_owned()));
        self.shells.retain(|(_, known)| earlier.is_none() || Some(*known) != shell.map(Id::of));
        earlier
            .into_iter()
            .chain([Event::Ended { call, outcome, output: output.to_owned() }])
            .collect()
    }

    /// The outcome of the command that was left running in this shell.
    fn end_shell(&self, shell: &str, code: Loose, output: String) -> Option<Event> {
        let &(call, _) = self.shells.iter().rfind(|(_, known)| *known == Id::of(shell))?;
        Some(Event::Ended { call, outcome: Outcome::of_exit_code(code.parse()), output })
    }

    fn read_hook(&mut self, data: &Object) -> Vec<Event> {
        let output = data["output"].object();
        match &*data["hookType"].text().unwrap_or_default() {
            "userPromptSubmitted" if !data["input"].is_absent() => {
                self.expanded =
                    data["input"].at("prompt").string().filter(|prompt| is_expanded_skill(prompt));
                Vec::new()
            }
            "userPromptSubmitted" if output["decision"].is("block") => vec![Event::Blocked],
            "postToolUse" => {
                // The record has all that the hooks printed, and the model only its start.
                Vec::from_iter(our_injection(text::head(
                    &output["additionalContext"].text().unwrap_or_default(),
                    KEPT_AFTER_TOOL,
                )))
            }
            "agentStop" => {
                self.hooks_answer = output["reason"].text().map(|reason| Id::of(&*reason));
                Vec::from_iter(output["reason"].string().map(|prompt| Event::Scheduled { prompt }))
            }
            _ => Vec::new(),
        }
    }
}

/// Other hooks' context may come before ours.
fn our_injection(context: &str) -> Option<Event> {
    Some(injected(&context[context.find("<klaus parts=")?..], false))
}

fn read_reply(id: Id, data: &Object) -> Vec<Event> {
    let mut events = Vec::from_iter(
        data["content"].string().map(|text| Event::message(id, Role::Assistant, text)),
    );
    for request in data["toolRequests"].objects() {
        let call = request["toolCallId"].id();
        let arguments = request["arguments"].object();
        match &*request["name"].text().unwrap_or_default() {
            "bash" | "powershell" => events
                .extend(arguments["command"].string().map(|command| Event::Ran { call, command })),
            // Old versions do not list the files in the result.
            "edit" | "create" => events.extend(
                arguments["path"].string().map(|path| edited(call, path, request["arguments"])),
            ),
            "apply_patch" => {
                let patch = request["arguments"].text().or(arguments["input"].text());
                events.extend(patched(call, &patch.unwrap_or_default()));
            }
            _ => {}
        }
    }
    events
}
