//! One line of a transcript. The format is undocumented, so a record of an unknown kind is normal:
//! it keeps its place in the conversation and says nothing.

use std::borrow::Cow;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::tools::{self, Calls};
use super::{channels, subagents, typed};
use crate::hosts::events::{injected, titled};
use crate::hosts::json::{Loose, Object};
use crate::hosts::jsonl::LineReader;
use crate::id::Id;
use crate::ingest::{Event, Line, Record};
use crate::log::{Role, Turn};

/// Reads a transcript's lines in their order.
#[derive(Default, Serialize, Deserialize)]
pub struct Records {
    /// Only user records name their turn. The rest take it from there.
    turn: Option<Turn>,
    calls: Calls,
    /// The transcript, beside which those of its subagents lie.
    path: String,
}

impl LineReader for Records {
    /// These make up most of a transcript's bytes.
    fn is_bulk(line: &[u8]) -> bool {
        line.starts_with(br#"{"type":"api-request"#)
            || line.starts_with(br#"{"type":"file-history-"#)
    }

    fn at_top(path: &Path, _is_live: bool) -> Self {
        Self { path: path.to_string_lossy().into_owned(), ..Self::default() }
    }

    fn read(&mut self, line: &str) -> Line {
        let Some([wire, message]) = &Object::parse_with(line, "message") else {
            return Line::NotJson;
        };
        let kind = wire["type"].text().unwrap_or_default();
        let id = match wire["uuid"].text() {
            _ if wire["isSidechain"].is_true() => return Line::Other,
            _ if ["custom-title", "ai-title", "summary"].contains(&&*kind) => {
                let title = ["customTitle", "aiTitle", "summary"]
                    .into_iter()
                    .find_map(|it| wire[it].string());
                return titled(title, wire["customTitle"].text().is_some());
            }
            _ if kind == "continued-in" => {
                return wire["continuedInSessionId"]
                    .string()
                    .map_or(Line::Other, |it| Line::Aside(Event::ContinuedIn(it)));
            }
            Some(uuid) => Id::of(&*uuid),
            None if ["user", "assistant"].contains(&&*kind)
                && !wire["timestamp"].json().is_empty() =>
            {
                wire["sessionId"].id().and(wire["timestamp"].json()).and(&*kind)
            }
            None => return Line::Other,
        };
        self.turn = wire["promptId"].text().map(|id| Turn::of(&id)).or(self.turn);
        let parent = wire["parentUuid"].text().map(|uuid| Id::of(&*uuid));
        let mut record = Record { id, parent, turn: self.turn, ..Record::default() };
        match &*kind {
            "user" => self.read_user(wire, message, &mut record),
            "assistant" => self.read_assistant(wire, message, &mut record),
            "attachment" => self.read_attachment(&wire["attachment"].object(), &mut record),
            // Some versions copy a subagent's records into its parent's transcript.
            "progress" => {
                record.events =
                    subagents::work_in(wire["data"].at("message").json(), &mut self.calls)
            }
            "system" if wire["subtype"].is("compact_boundary") => {
                let uuids =
                    wire["compactMetadata"].at("preservedMessages").at("uuids").list::<&str>();
                record
                    .events
                    .push(Event::Compacted { preserved: uuids.into_iter().map(Id::of).collect() });
            }
            // A hook can also stop a turn and leave its prompt in the conversation.
            "system" if wire["promptSubmitEnding"].at("promptKept").json() == "false" => {
                record.events.push(Event::Blocked)
            }
            "system" if wire["subtype"].is("local_command") => {
                record.events.extend(pause_in(&wire["content"].joined_text()));
            }
            _ => {}
        }
        if !record.events.is_empty() {
            // A queued prompt's timestamp is when its turn began, which can be long after it was
            // typed.
            let typed_at =
                if wire["promptSource"].is("queued") { wire["sentAtMs"].instant() } else { None };
            record.at = typed_at.or_else(|| wire["timestamp"].instant());
            record.session = wire["sessionId"].string();
            record.folder = wire["cwd"].string();
            record.git_branch = wire["gitBranch"]
                .string()
                .filter(|branch| branch != "HEAD" && branch != ".invalid");
        }
        Line::Record(record)
    }
}

impl Records {
    fn read_user(&mut self, wire: &Object, message: &Object, record: &mut Record) {
        let origin = origin_of(wire);
        if origin == "channel" {
            return add_from_channel(message["content"], record);
        }
        if !wire["isCompactSummary"].is_true() && wire["toolUseResult"].is_absent() {
            let text = message["content"].joined_text();
            record.events.extend(self.read_notifications(&text).into_iter().chain(pause_in(&text)));
        }
        if wire["isMeta"].is_true() || wire["isCompactSummary"].is_true() || origin != "human" {
            return;
        }
        let blocks = message["content"].objects();
        if blocks.iter().any(|block| block["type"].is("tool_result")) {
            record.events = self.calls.read_results(record.id, wire, &blocks);
            if wire["toolUseResult"].json().contains(r#""agentId":"#)
                && let result = wire["toolUseResult"].object()
                && let Some(agent) =
                    result["agentId"].text().filter(|_| result["status"].is("completed"))
            {
                record.events.extend(subagents::work_of(self.path.as_ref(), &agent));
            }
        } else {
            add_prompt(message["content"], &blocks, record);
        }
    }

    /// A command or a subagent that went on in the background has ended.
    fn read_notifications(&mut self, text: &str) -> Vec<Event> {
        let mut events = self.calls.read_notifications(text);
        let tasks = text.split("<task-id>").skip(1).filter(|_| text.trim_start().starts_with('<'));
        for (task, _) in tasks.filter_map(|rest| rest.split_once('<')) {
            events.extend(subagents::work_of(self.path.as_ref(), task.trim()));
        }
        events
    }

    fn read_attachment(&mut self, attachment: &Object, record: &mut Record) {
        if attachment["type"].is("queued_command") {
            record.events.extend(self.read_notifications(&attachment["prompt"].joined_text()));
        }
        if attachment["type"].is("hook_additional_context") {
            let stays_unanswered = attachment["hookEvent"].is("SessionStart");
            for content in attachment["content"]
                .list()
                .into_iter()
                .chain([attachment["content"]])
                .filter_map(Loose::text)
            {
                record.events.push(injected(&content, stays_unanswered));
            }
        } else if attachment["type"].is("queued_command") && origin_of(attachment) == "channel" {
            add_from_channel(attachment["prompt"], record);
        } else if attachment["type"].is("queued_command")
            && attachment["commandMode"].text().is_none_or(|mode| mode == "prompt")
            && !attachment["isMeta"].is_true()
            && origin_of(attachment) == "human"
        {
            record.is_interjection = true;
            add_prompt(attachment["prompt"], &attachment["prompt"].list(), record);
        }
    }

    fn read_assistant(&mut self, wire: &Object, message: &Object, record: &mut Record) {
        if wire["isApiErrorMessage"].is_true()
            || wire["isMeta"].is_true()
            || message["model"].is("<synthetic>")
        {
            return;
        }
        record.by_model = true;
        let said = |id, text: String| {
            (!typed::WORDINGS.is_own_reply(&text))
                .then(|| Event::message(id, Role::Assistant, text))
        };
        record.events.extend(message["content"].string().and_then(|text| said(record.id, text)));
        // Old versions put several texts in one record, and each needs an id.
        let mut id = record.id;
        for block in message["content"].objects() {
            if block["type"].is("tool_use") {
                self.calls.note(&block);
                record.events.extend(tools::read_call(&block));
                if let Some((channel, text)) = channels::outgoing(&block) {
                    let (id, role) = (record.id.and(block["id"].json()), Role::Assistant);
                    record.events.push(Event::OnChannel { channel, id, role, text });
                }
            } else if let Some(reply) = block["text"].string().and_then(|text| said(id, text)) {
                record.events.push(reply);
                id = id.and("next");
            }
        }
    }
}

/// Old versions do not say, and have other signs for what no person wrote.
fn origin_of<'a>(record: &Object<'a>) -> Cow<'a, str> {
    record["origin"].at("kind").text().unwrap_or("human".into())
}

fn add_prompt(content: Loose, blocks: &[Object], record: &mut Record) {
    let sent: Vec<_> = content.string().into_iter().chain(tools::texts_among(blocks)).collect();
    if sent.iter().any(|text| typed::WORDINGS.is_machine_run(text, true)) {
        return record.events.push(Event::MachineRun);
    }
    let texts = sent.iter().cloned().filter_map(typed::from_record);
    if let Some(text) = texts.reduce(|earlier, next| earlier + "\n" + &next) {
        // The log may have the prompt from a time when this wording was not yet known.
        record.sent_as = sent.into_iter().next().filter(|sent| *sent != text);
        record.events.push(Event::message(record.id, Role::User, text));
    }
}

/// What `/pause-memory` prints, which is the same command for both ways.
fn pause_in(output: &str) -> Option<Event> {
    let said = output.strip_prefix("<local-command-stdout>Memory ")?;
    [("paused", true), ("resumed", false)]
        .into_iter()
        .find(|(word, _)| said.starts_with(word))
        .map(|it| Event::Paused(it.1))
}

fn add_from_channel(content: Loose, record: &mut Record) {
    if let Some((channel, text)) = channels::incoming(&content.joined_text()) {
        record.events.push(Event::OnChannel { channel, id: record.id, role: Role::User, text });
    }
}
