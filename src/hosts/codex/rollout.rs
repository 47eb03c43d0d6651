//! One line of a transcript. Messages are read from the `event_msg` records, because a
//! `response_item` repeats them among machine text. Only the oldest form has nothing else.

use std::path::{Path, PathBuf};

use itertools::Itertools;
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::{history, items};
use crate::hosts::events::{Chain, injected, message_id};
use crate::hosts::json::Object;
use crate::hosts::jsonl::LineReader;
use crate::id::Id;
use crate::ingest::{Event, Line, Record};
use crate::log::{Role, Turn};
use crate::text::is_among;

/// The kinds of line, event and item that are no part of the conversation.
const SILENT: &str = "world_state retained_context token_usage_record reasoning function_call function_call_output \
    local_shell_call token_count task_complete turn_aborted thread_settings_applied item_started \
    agent_reasoning agent_reasoning_raw_content context_compacted mcp_tool_call_end web_search_end \
    view_image_tool_call entered_review_mode exited_review_mode error ContextCompaction HookPrompt \
    McpToolCall WebSearch ImageView DynamicToolCall CollabAgentToolCall";

#[derive(Default, Serialize, Deserialize)]
pub struct Rollout {
    chain: Chain,
    /// In an old fork, the session whose records it has copied.
    parent: Option<String>,
    started: Option<Timestamp>,
    turn: Option<Turn>,
    /// When the turn began, if it is such a copy. Its records have the time of the copying.
    copied_turn: Option<Timestamp>,
    /// The turn is a copy from another agent, whose own transcript has it under other ids.
    is_from_other_agent: bool,
    /// The turn, or else the session, and the count of its messages. They stand in for an id.
    place: (Id, u32),
    /// The last message, and whether it came as an item. Some versions write both forms.
    last_said: Option<(Id, bool)>,
    /// The call that has put questions to the person, and those. No hook runs before the answer, so their
    /// text need not be saved.
    #[serde(skip)]
    asked: Option<(Id, Vec<(String, String)>)>,
    /// The file, while a hook reads its first line.
    #[serde(skip)]
    live_path: Option<PathBuf>,
}

impl LineReader for Rollout {
    /// Tool output makes up most of the bytes.
    fn is_bulk(line: &[u8]) -> bool {
        let start = &line[..line.len().min(160)];
        memchr::memmem::find(start, b"_call_output\",").is_some()
            && memchr::memmem::find(start, b"\"response_item\"").is_some()
            && memchr::memmem::find(&line[..line.len().min(400)], b"answers").is_none()
    }

    fn at_top(path: &Path, is_live: bool) -> Self {
        Self { live_path: is_live.then(|| path.to_owned()), ..Self::default() }
    }

    fn read(&mut self, json: &str) -> Line {
        let Some(line) = Object::parse(json) else { return Line::NotJson };
        let payload = line["payload"].object();
        self.enter_turn(&payload);
        let events = match &*line["type"].text().unwrap_or_default() {
            "session_meta" => self.begin(&payload, line["timestamp"].instant()),
            "" if !line["id"].is_absent() && self.chain.session.is_none() => {
                self.begin(&line, None)
            }
            "" if !line["record_type"].is_absent() => Vec::new(),
            "turn_context" => {
                if let Some(folder) = payload["cwd"].string() {
                    self.chain.git_remote.take_if(|_| self.chain.folder.as_ref() != Some(&folder));
                    self.chain.folder = Some(folder);
                }
                Vec::new()
            }
            "event_msg" => match self.read_event(&payload) {
                Some(events) => events,
                None => return Line::Unknown,
            },
            "response_item" => self.read_response_item(&payload),
            "compacted" => vec![Event::Compacted { preserved: Vec::new() }],
            "message" => self.read_bare_message(&line),
            kind if is_among(kind, SILENT) => Vec::new(),
            _ => return Line::Unknown,
        };
        if events.is_empty() && !line["type"].is("session_meta") {
            return Line::Other;
        }
        let in_order = |since: Timestamp| {
            since.saturating_add(SignedDuration::from_millis(self.place.1.into())).ok()
        };
        Line::Record(Record {
            at: self
                .copied_turn
                .and_then(in_order)
                .or(line["timestamp"].instant())
                .or(self.started.and_then(in_order)),
            turn: self.turn,
            session: self.copied_turn.and(self.parent.clone()).or(self.chain.session.clone()),
            by_model: events
                .iter()
                .any(|event| matches!(event, Event::Message { role: Role::Assistant, .. })),
            ..self.chain.next(self.chain.tip.unwrap_or_default().and("next"), events)
        })
    }
}

impl Rollout {
    fn begin(&mut self, meta: &Object, written: Option<Timestamp>) -> Vec<Event> {
        self.place = (meta["id"].id(), 0);
        if self.chain.session.is_some() {
            self.parent = meta["id"].string();
            return Vec::new();
        }
        self.chain.session = meta["id"].string();
        self.chain.folder = meta["cwd"].string();
        self.started = meta["timestamp"].instant().or(written);
        let Some(path) = self.live_path.take() else {
            // It is the branch of the session's start. A hook knows the present one.
            let git = meta["git"].object();
            self.chain.git_branch = git["branch"].string();
            self.chain.git_remote = git["repository_url"].string();
            return Vec::new();
        };
        let base = meta["history_base"].object();
        let base = base["thread_id"].text().zip(base["end_byte_offset"].parse());
        base.and_then(|(thread, end)| history::inherited(&path, &thread, end)).unwrap_or_default()
    }

    fn enter_turn(&mut self, payload: &Object) {
        let Some(id) = payload["turn_id"].text() else { return };
        if self.turn.replace(Turn::of(&id)) != self.turn {
            self.place = (Id::of(&*id), 0);
            self.is_from_other_agent = id.starts_with("external-import-turn-");
            let is_copy = |began: &Timestamp| self.parent.is_some() && Some(*began) < self.started;
            self.copied_turn = time_in(&id).filter(is_copy);
        }
    }

    /// `None` for a kind that we do not know.
    fn read_event(&mut self, event: &Object) -> Option<Vec<Event>> {
        let item = event["item"].object();
        let kind = if event["type"].is("item_completed") { item["type"] } else { event["type"] };
        let item_id = item["id"].text().map(|id| self.place.0.and(&*id));
        let call = item_id.unwrap_or_default();
        let old_call = event["call_id"].id();
        Some(match &*kind.text()? {
            "UserMessage" => self.say(item_id, Role::User, item["content"].joined_text()),
            "AgentMessage" => {
                self.say(item_id, Role::Assistant, item["content"].block_texts().concat())
            }
            "Plan" => self.say(item_id, Role::Assistant, item["text"].joined_text()),
            "user_message" => self.say(None, Role::User, event["message"].joined_text()),
            "agent_message" => self.say(None, Role::Assistant, event["message"].joined_text()),
            "FileChange" => items::file_change(call, &item),
            "patch_apply_end" => items::file_change(old_call, event),
            "CommandExecution" => items::command(call, &item),
            "exec_command_end" => items::command(old_call, event),
            "thread_name_updated" => Vec::from_iter(
                event["thread_name"].string().map(|title| Event::Titled { title, by_person: true }),
            ),
            // It does not say which injections went with the turns, so all count as gone.
            "thread_rolled_back" => {
                self.chain.tip = None;
                vec![injected("", true)]
            }
            kind if kind == "task_started" || is_among(kind, SILENT) => Vec::new(),
            _ => return None,
        })
    }

    fn read_response_item(&mut self, item: &Object) -> Vec<Event> {
        let call = item["call_id"].id();
        if item["role"].is("developer") {
            let ours =
                item["content"].block_texts().into_iter().filter(|text| text.starts_with("<klaus"));
            // Codex keeps an injection even after Esc.
            ours.map(|text| injected(&text, true)).collect()
        } else if item["name"].is("update_plan") {
            Vec::from_iter(items::plan(item))
        } else if item["name"].is("request_user_input") {
            self.asked = items::questions(item).map(|questions| (call, questions));
            Vec::new()
        } else if let Some((_, questions)) = self.asked.take_if(|(asking, _)| *asking == call) {
            items::answers(self.place.0.and(item["call_id"].json()), item, questions)
        } else {
            Vec::new()
        }
    }

    fn read_bare_message(&mut self, message: &Object) -> Vec<Event> {
        let texts = message["content"].block_texts();
        self.chain.folder =
            texts.iter().find_map(|text| items::folder_in(text)).or(self.chain.folder.take());
        let mut own =
            texts.into_iter().filter_map(|text| items::WORDINGS.own_words(text.into_owned()));
        match message["role"].text().and_then(|role| Role::parse(&role)) {
            Some(Role::User) => self.say(None, Role::User, own.join("\n")),
            Some(Role::Assistant) => {
                self.say(None, Role::Assistant, message["content"].joined_text())
            }
            None => Vec::new(),
        }
    }

    fn say(&mut self, item: Option<Id>, role: Role, text: String) -> Vec<Event> {
        if role == Role::User && items::WORDINGS.is_machine_run(&text, true) {
            return vec![Event::MachineRun];
        } else if role == Role::User
            && let answers @ [_, ..] =
                &items::late_answers(message_id(self.place.0, &text), &text)[..]
        {
            return answers.to_vec();
        }
        let text = if role == Role::User { items::WORDINGS.own_words(text) } else { Some(text) };
        let is_said = |text: &String| {
            !text.is_empty() && text != "<EXTERNAL SESSION IMPORTED>" && !self.is_from_other_agent
        };
        let Some(text) = text.filter(is_said) else { return Vec::new() };
        let words = Id::of(role.name()).and(&text);
        if self.last_said.replace((words, item.is_some())) == Some((words, item.is_none())) {
            self.last_said = None;
            return Vec::new();
        }
        self.place.1 += 1;
        let id =
            item.unwrap_or_else(|| message_id(self.place.0.and(self.place.1.to_le_bytes()), &text));
        vec![Event::message(id, role, text)]
    }
}

/// A turn's id is a UUID of version 7, which starts with its time.
fn time_in(id: &str) -> Option<Timestamp> {
    let (seconds, nanoseconds) = uuid::Uuid::try_parse(id).ok()?.get_timestamp()?.to_unix();
    Timestamp::new(seconds.try_into().ok()?, nanoseconds.try_into().ok()?).ok()
}
