//! What a subagent edits and commits is the session's work too, and `why` must find it. Nothing that a
//! subagent says or reads is taken.

use std::io::{BufRead, BufReader};
use std::path::Path;

use super::tools::{self, Calls};
use crate::hosts::json::Object;
use crate::id::Id;
use crate::ingest::Event;
use crate::{platform, text};

/// A hook has no time for more.
const MOST_BYTES: u64 = 64 << 20;

/// The work of a subagent that has ended. `transcript` is its parent's.
pub fn work_of(transcript: &Path, agent: &str) -> Vec<Event> {
    let path = transcript.with_extension("").join(format!("subagents/agent-{agent}.jsonl"));
    let is_id = agent.chars().all(|c| c.is_alphanumeric() || "-_".contains(c));
    let file = platform::open_regular(&path).ok().filter(|(_, it)| is_id && it.len() <= MOST_BYTES);
    let lines = file.into_iter().flat_map(|(file, _)| BufReader::new(file).split(b'\n'));
    let mut calls = Calls::default();
    lines
        .map_while(Result::ok)
        .flat_map(|line| work_in(&text::from_bytes(&line), &mut calls))
        .collect()
}

/// Takes one record of a subagent's.
pub fn work_in(record: &str, calls: &mut Calls) -> Vec<Event> {
    let Some([wire, message]) = Object::parse_with(record, "message") else { return Vec::new() };
    let blocks = message["content"].objects();
    if wire["type"].is("user") {
        let mut events = calls.read_results(Id::default(), &wire, &blocks);
        events.retain(|event| matches!(event, Event::Ended { .. }));
        return events;
    }
    let work = |block: &Object| {
        let event = tools::read_call(block).filter(|event| match event {
            Event::Ran { command, .. } => {
                ["git commit", "pr create"].iter().any(|it| command.contains(it))
            }
            other => matches!(other, Event::Edited { .. }),
        })?;
        calls.note(block);
        Some(event)
    };
    blocks.iter().filter_map(work).collect()
}
