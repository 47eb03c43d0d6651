//! One line of a transcript. The format is undocumented, so a record of an unknown kind is normal:
//! it keeps its place in the conversation and says nothing.

use std::path::Path;

use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use super::tools::{self, Calls};
use super::wire::{WireObject, WireRecord, part};
use super::{channels, subagents, typed};
use crate::hosts::events::injected;
use crate::hosts::json::Loose;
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
        if let Ok(wire) = serde_json::from_str::<WireRecord>(line) {
            return self.read_wire(&wire, &wire.message);
        }
        serde_json::from_str::<WireRecord<IgnoredAny>>(line)
            .map_or(Line::NotJson, |wire| self.read_wire(&wire, &WireObject::default()))
    }
}

impl Records {
    fn read_wire<M: Default>(&mut self, wire: &WireRecord<M>, message: &WireObject) -> Line {
        let kind = wire.kind.text().unwrap_or_default();
        let id = match wire.uuid.text() {
            _ if wire.is_sidechain.is_true() => return Line::Other,
            _ if ["custom-title", "ai-title", "summary"].contains(&&*kind) => return title(wire),
            _ if kind == "continued-in" => {
                return wire
                    .continued_in_session_id
                    .string()
                    .map_or(Line::Other, |it| Line::Aside(Event::ContinuedIn(it)));
            }
            Some(uuid) => Id::of(&*uuid),
            None if ["user", "assistant"].contains(&&*kind)
                && !wire.timestamp.json().is_empty() =>
            {
                Id::of(wire.session_id.json()).and(wire.timestamp.json()).and(&*kind)
            }
            None => return Line::Other,
        };
        self.turn = wire.prompt_id.text().map(|id| Turn::of(&id)).or(self.turn);
        let parent = wire.parent_uuid.text().map(|uuid| Id::of(&*uuid));
        let mut record = Record { id, parent, turn: self.turn, ..Record::default() };
        match &*kind {
            "user" => self.read_user(wire, message, &mut record),
            "assistant" => self.read_assistant(wire, message, &mut record),
            "attachment" => self.read_attachment(&part(wire.attachment), &mut record),
            // Some versions copy a subagent's records into its parent's transcript.
            "progress" => {
                record.events = subagents::work_in(part(wire.data).message.json(), &mut self.calls)
            }
            "system" if wire.subtype.is("compact_boundary") => {
                let uuids =
                    part(part(wire.compact_metadata).preserved_messages).uuids.list::<&str>();
                record
                    .events
                    .push(Event::Compacted { preserved: uuids.into_iter().map(Id::of).collect() });
            }
            "system" if was_blocked(wire.prompt_submit_ending) => {
                record.events.push(Event::Blocked)
            }
            "system" if wire.subtype.is("local_command") => {
                record.events.extend(pause_in(&wire.content.joined_text()));
            }
            _ => {}
        }
        if !record.events.is_empty() {
            // A queued prompt's timestamp is when its turn began, which can be long after it was
            // typed.
            let typed_at =
                if wire.prompt_source.is("queued") { wire.sent_at_ms.instant() } else { None };
            record.at = typed_at.or_else(|| wire.timestamp.instant());
            record.session = wire.session_id.string();
            record.folder = wire.cwd.string();
            record.git_branch =
                wire.git_branch.string().filter(|branch| branch != "HEAD" && branch != ".invalid");
        }
        Line::Record(record)
    }

    fn read_user<M: Default>(
        &mut self,
        wire: &WireRecord<M>,
        message: &WireObject,
        record: &mut Record,
    ) {
        if origin_of(wire.origin) == "channel" {
            return add_from_channel(message.content, record);
        }
        if !wire.is_compact_summary.is_true() && wire.tool_use_result.is_absent() {
            let text = message.content.joined_text();
            record.events.extend(self.read_notifications(&text).into_iter().chain(pause_in(&text)));
        }
        if wire.is_meta.is_true()
            || wire.is_compact_summary.is_true()
            || origin_of(wire.origin) != "human"
        {
            return;
        }
        let blocks: Vec<WireObject> = message.content.list();
        if blocks.iter().any(|block| block.kind.is("tool_result")) {
            record.events = self.calls.read_results(record.id, wire, &blocks);
            if wire.tool_use_result.json().contains(r#""agentId":"#)
                && let result = part(wire.tool_use_result)
                && let Some(agent) =
                    result.agent_id.text().filter(|_| result.status.is("completed"))
            {
                record.events.extend(subagents::work_of(self.path.as_ref(), &agent));
            }
        } else {
            add_prompt(message.content, &blocks, record);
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

    fn read_attachment(&mut self, attachment: &WireObject, record: &mut Record) {
        if attachment.kind.is("queued_command") {
            record.events.extend(self.read_notifications(&attachment.prompt.joined_text()));
        }
        if attachment.kind.is("hook_additional_context") {
            let stays_unanswered = attachment.hook_event.is("SessionStart");
            for content in attachment
                .content
                .list()
                .into_iter()
                .chain([attachment.content])
                .filter_map(Loose::text)
            {
                record.events.push(injected(&content, stays_unanswered));
            }
        } else if attachment.kind.is("queued_command") && origin_of(attachment.origin) == "channel"
        {
            add_from_channel(attachment.prompt, record);
        } else if attachment.kind.is("queued_command")
            && attachment.command_mode.text().is_none_or(|mode| mode == "prompt")
            && !attachment.is_meta.is_true()
            && origin_of(attachment.origin) == "human"
        {
            record.is_interjection = true;
            add_prompt(attachment.prompt, &attachment.prompt.list(), record);
        }
    }

    fn read_assistant<M: Default>(
        &mut self,
        wire: &WireRecord<M>,
        message: &WireObject,
        record: &mut Record,
    ) {
        if wire.is_api_error_message.is_true()
            || wire.is_meta.is_true()
            || message.model.is("<synthetic>")
        {
            return;
        }
        record.by_model = true;
        let mut blocks: Vec<WireObject> = message.content.list();
        if message.content.json().starts_with('"') {
            blocks.push(WireObject { text: message.content, ..WireObject::default() });
        }
        // Old versions put several texts in one record, and each needs an id.
        let mut id = record.id;
        for block in blocks {
            if block.kind.is("tool_use") {
                self.calls.note(&block);
                record.events.extend(tools::read_call(&block));
                if let Some((channel, text)) = channels::outgoing(&block) {
                    let id = record.id.and(block.id.json());
                    record.events.push(Event::OnChannel {
                        channel,
                        id,
                        role: Role::Assistant,
                        text,
                    });
                }
            } else if let Some(text) =
                block.text.string().filter(|text| !typed::WORDINGS.is_own_reply(text))
            {
                record.events.push(Event::message(id, Role::Assistant, text));
                id = id.and("next");
            }
        }
    }
}

fn title<M: Default>(wire: &WireRecord<M>) -> Line {
    let by_person = wire.custom_title.text().is_some();
    let title =
        [wire.custom_title, wire.ai_title, wire.summary].into_iter().find_map(Loose::string);
    title.map_or(Line::Other, |title| Line::Aside(Event::Titled { title, by_person }))
}

/// A hook can also stop a turn and leave its prompt in the conversation.
fn was_blocked(ending: Loose) -> bool {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct EndingFields {
        prompt_kept: bool,
    }
    ending.parse().is_some_and(|ending: EndingFields| !ending.prompt_kept)
}

/// Old versions do not say, and have other signs for what no person wrote.
fn origin_of(origin: Loose<'_>) -> &str {
    #[derive(Deserialize)]
    struct OriginFields<'a> {
        kind: &'a str,
    }
    origin.parse().map_or("human", |origin: OriginFields| origin.kind)
}

fn add_prompt(content: Loose, blocks: &[WireObject], record: &mut Record) {
    let in_blocks =
        blocks.iter().filter(|block| block.kind.is("text")).filter_map(|block| block.text.string());
    let sent: Vec<_> = content.string().into_iter().chain(in_blocks).collect();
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
