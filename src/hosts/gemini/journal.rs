//! One line of a transcript, which is a journal of changes to a list of messages. A message is
//! written again as its tool calls advance, and compression writes the kept turns again under new
//! ids.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{history, message};
use crate::hosts::events::{Chain, titled};
use crate::hosts::json::{Loose, Object};
use crate::hosts::jsonl::LineReader;
use crate::id::Id;
use crate::ingest::{Event, Line, Record};
use crate::list::keep_last;
use crate::log::{Digest, Role};

/// A change to a message from before these makes all context count as lost.
const REMEMBERED: usize = 64;

#[derive(Default, Serialize, Deserialize)]
pub struct Journal {
    chain: Chain,
    lines: u64,
    /// The latest messages that the model has.
    live: Vec<Live>,
    has_earlier: bool,
    ended_calls: Vec<u32>,
    last_prompt: Option<Digest>,
    /// Present from a compression's summary to its end, with the copies so far.
    copies: Option<Vec<Id>>,
    /// The file, until its header has been read.
    #[serde(skip)]
    path: PathBuf,
}

#[derive(Serialize, Deserialize)]
struct Live {
    id: Id,
    /// The record before its first.
    parent: Option<Id>,
    is_said: bool,
    has_injection: bool,
}

impl LineReader for Journal {
    fn is_bulk(line: &[u8]) -> bool {
        line.starts_with(br#"{"$set":{"lastUpdated":"#) && line.len() < 60
    }

    fn at_top(path: &Path, _is_live: bool) -> Self {
        Self { path: path.to_owned(), ..Self::default() }
    }

    fn read(&mut self, json: &str) -> Line {
        let Some(line) = Object::parse(json) else { return Line::NotJson };
        match &*line["type"].text().unwrap_or_default() {
            "user" | "gemini" => self.read_message(&line),
            "info" | "error" | "warning" => {
                self.remember(&line);
                Line::Other
            }
            "" if !line["sessionId"].is_absent() => {
                self.begin(&line);
                Line::Record(self.record(Vec::new()))
            }
            "" if !line["$set"].is_absent() => self.read_set(&line["$set"].object()),
            "" if !line["$patch"].is_absent() => self.read_patch(&line["$patch"].object()),
            "" if !line["$rewindTo"].is_absent() => self.cut_from(self.position(line["$rewindTo"])),
            _ => Line::Unknown,
        }
    }
}

impl Journal {
    pub fn begin(&mut self, header: &Object) {
        self.chain.session = header["sessionId"].string();
        let by_hash = || history::project_by_hash(&self.path, &header["projectHash"].text()?);
        self.chain.folder =
            history::project_of(&self.path).or_else(by_hash).or(self.chain.folder.take());
    }

    fn record(&mut self, events: Vec<Event>) -> Record {
        self.lines += 1;
        self.chain.next(Id::of(self.lines.to_le_bytes()), events)
    }

    fn position(&self, id: Loose) -> Option<usize> {
        self.live.iter().rposition(|live| live.id == id_of(id))
    }

    fn remember(&mut self, message: &Object) -> &mut Live {
        if self.position(message["id"]).is_none() && self.live.len() == REMEMBERED {
            self.live.remove(0);
            self.has_earlier = true;
        }
        let position = self.position(message["id"]).unwrap_or_else(|| {
            let id = id_of(message["id"]);
            let parent = self.chain.tip;
            self.live.push(Live { id, parent, is_said: false, has_injection: false });
            self.live.len() - 1
        });
        &mut self.live[position]
    }

    fn read_message(&mut self, message: &Object) -> Line {
        let is_user = message["type"].is("user");
        let mut events = Vec::new();
        // A reply of the model's own has a string, where a copy has a list.
        let is_reply = !is_user
            && (!message["model"].is_absent() || message["content"].json().starts_with('"'));
        let is_acknowledgement = !is_user
            && !is_reply
            && message::text_of(message["content"])
                .starts_with("Got it. Thanks for the additional context");
        if message::is_summary(message) || is_acknowledgement {
            self.live = Vec::new();
            self.has_earlier = false;
            self.copies = Some(Vec::new());
            events.push(Event::Compacted { preserved: Vec::new() });
        } else if is_reply || !message["displayContent"].is_absent() {
            self.copies = None;
        }
        let is_copy = self.copies.is_some();
        let injection = message::injection(message["content"]);
        self.find_folder_in(message);
        let is_retry = is_user
            && !is_copy
            && self.position(message["id"]).is_none()
            && self.note_prompt(message);
        let live = self.remember(message);
        live.is_said |= is_retry;
        live.has_injection |= injection.is_some();
        let mut sent_as = None;
        if !is_copy && !live.is_said && (is_user || is_reply) {
            let role = if is_user { Role::User } else { Role::Assistant };
            let mut text = Some(message::text_of(message["content"]));
            if is_user {
                sent_as = text.and_then(|text| message::typed(&text));
                let shown = message::typed(&message::text_of(message["displayContent"]));
                text = shown.or_else(|| sent_as.clone());
            }
            let text = text.filter(|text| !text.is_empty());
            live.is_said = text.is_some();
            events.extend(text.map(|text| Event::message(live.id, role, text)));
        }
        events.extend(injection);
        self.add_ended_calls(message, &mut events);
        let record = self.record(events);
        for copies in self.copies.iter_mut() {
            copies.push(record.id);
        }
        Line::Record(Record {
            at: message["timestamp"].instant(),
            by_model: !is_user,
            sent_as,
            ..record
        })
    }

    /// For a transcript that was taken out of its project's folder.
    fn find_folder_in(&mut self, message: &Object) {
        if self.chain.folder.is_none() && message["type"].is("user") {
            self.chain.folder = message::workspace_in(&message::text_of(message["content"]));
        }
    }

    /// Returns whether the message only repeats the last prompt, because another tool's hook has had the
    /// turn tried again. The model is then sent that hook's reason, and the person shown their prompt.
    fn note_prompt(&mut self, message: &Object) -> bool {
        let sent = message::text_of(message["content"]);
        let shown = message::typed(&message::text_of(message["displayContent"]));
        let Some(typed) = shown.or_else(|| message::typed(&sent)) else { return false };
        let is_expansion = typed.starts_with('/')
            || sent.contains(&typed)
            || sent.contains(message::REFERENCED_FILES);
        self.last_prompt.replace(Digest::of(&typed)) == Some(Digest::of(&typed)) && !is_expansion
    }

    fn add_ended_calls(&mut self, message: &Object, events: &mut Vec<Event>) {
        for call in message["toolCalls"].objects() {
            let id = call["id"].id().and(message["id"].json()).narrow();
            let has_ended = call["status"].is_any(&["success", "error", "cancelled"]);
            if has_ended && (call["id"].is_absent() || !self.ended_calls.contains(&id)) {
                self.ended_calls.push(id);
                events.extend(message::tool_call(&call, id_of(message["id"])));
            }
        }
        keep_last(&mut self.ended_calls, REMEMBERED);
    }

    /// Some versions write the whole list anew, which then has nothing that was not written before.
    fn read_set(&mut self, set: &Object) -> Line {
        if set["messages"].is_absent() {
            return titled(set["summary"].string(), false);
        }
        let messages = set["messages"].objects();
        let is_compressed = messages.iter().take(3).any(message::is_summary);
        self.chain.tip = None;
        self.live = Vec::new();
        self.has_earlier = false;
        self.copies = None;
        let mut events =
            Vec::from_iter(is_compressed.then_some(Event::Compacted { preserved: Vec::new() }));
        for message in &messages {
            self.find_folder_in(message);
            let injection =
                if is_compressed { None } else { message::injection(message["content"]) };
            let live = self.remember(message);
            live.is_said = true;
            live.has_injection = injection.is_some();
            events.extend(injection);
        }
        Line::Record(Record { at: set["lastUpdated"].instant(), ..self.record(events) })
    }

    fn read_patch(&mut self, patch: &Object) -> Line {
        let removed: Vec<_> =
            patch["removeIds"].list().into_iter().map(|id| self.position(id)).collect();
        if let Some(preserved) = self.copies.take_if(|_| !removed.is_empty()) {
            return Line::Record(self.record(vec![Event::Compacted { preserved }]));
        }
        if self.has_earlier && removed.contains(&None) {
            return self.cut_from(None);
        }
        // Esc removes the last messages. An update can shorten an old tool's output.
        let has_lost_it = |update: &Object| {
            !update["content"].is_absent() && message::injection(update["content"]).is_none()
        };
        let updates = patch["updates"].objects().into_iter().filter(has_lost_it);
        let changed =
            removed.into_iter().chain(updates.map(|update| self.position(update["id"]))).flatten();
        match changed.filter(|&position| self.live[position].has_injection).min() {
            Some(position) => self.cut_from(Some(position)),
            None => Line::Other,
        }
    }

    /// From here on, the model counts as having none of the messages from this one on.
    fn cut_from(&mut self, position: Option<usize>) -> Line {
        self.chain.tip = position.and_then(|position| self.live[position].parent);
        self.live.truncate(position.unwrap_or(0));
        Line::Record(self.record(Vec::new()))
    }
}

fn id_of(id: Loose) -> Id {
    Id::of(&*id.text().unwrap_or_default())
}
