//! The JSON that a hook gets on stdin.

use std::path::PathBuf;

use anyhow::{Result, anyhow, bail};
use jiff::Timestamp;
use serde::Deserialize;

use super::input::EXAMPLE;
use super::json::Loose;
use super::{pi, typed};
use crate::model::{Id, Record, Start, Turn};

/// Longer ids are replaced by their hash, since every entry repeats the id.
const LONGEST_SESSION_ID: usize = 128;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Wire<'a> {
    #[serde(borrow)]
    session_id: Loose<'a>,
    transcript_path: Loose<'a>,
    cwd: Loose<'a>,
    prompt_id: Loose<'a>,
    agent_id: Loose<'a>,
    source: Loose<'a>,
    prompt: Loose<'a>,
    last_assistant_message: Loose<'a>,
    // The pi extension's, since pi has no transcript of ours to tell these.
    loaded_files: Loose<'a>,
    compacted_at: Loose<'a>,
    messages: Loose<'a>,
}

#[derive(Default)]
pub struct Payload {
    pub session: Option<String>,
    pub transcript: Option<PathBuf>,
    pub folder: Option<PathBuf>,
    pub turn: Option<Turn>,
    pub from_subagent: bool,
    source: Option<String>,
    /// Absent if no person typed it.
    pub prompt: Option<String>,
    pub reply: Option<String>,
    pub loaded_files: Vec<PathBuf>,
    pub compacted_at: Option<Timestamp>,
    pub records: Vec<Record>,
}

impl Payload {
    pub fn parse(json: &str) -> Result<Self> {
        let wire: Wire =
            serde_json::from_str(json).map_err(|error| anyhow!("stdin is not valid JSON ({error}); {EXAMPLE}"))?;
        for (name, field) in [("prompt", wire.prompt), ("last_assistant_message", wire.last_assistant_message)] {
            if !field.json().is_empty() && !field.json().starts_with('"') {
                bail!("`{name}` on stdin must be a string; {EXAMPLE}");
            }
        }
        let transcript = wire.transcript_path.string().map(PathBuf::from);
        let named_by_transcript = || Some(transcript.as_ref()?.file_stem()?.to_string_lossy().into_owned());
        let session = wire.session_id.string().or_else(named_by_transcript);
        let session = session.map(|id| if id.len() > LONGEST_SESSION_ID { Id::of(id).to_string() } else { id });
        let source = wire.source.string();
        let by_machine =
            ["system", "loop_wakeup", "schedule_wakeup", "poll_event"].contains(&source.as_deref().unwrap_or_default());
        Ok(Self {
            records: pi::records(wire.messages, session.as_deref().unwrap_or_default()),
            session,
            transcript,
            folder: wire.cwd.string().map(PathBuf::from),
            turn: wire.prompt_id.text().map(|id| Turn::of(&id)),
            from_subagent: wire.agent_id.text().is_some(),
            source,
            prompt: wire.prompt.string().filter(|_| !by_machine).and_then(typed::from_payload),
            reply: wire.last_assistant_message.string().filter(|reply| !typed::is_host_reply(reply)),
            loaded_files: wire.loaded_files.list(),
            compacted_at: wire.compacted_at.parse(),
        })
    }

    /// A source of a kind yet to come counts as the worst case, in which the model has lost everything.
    pub fn start(&self) -> Start {
        match self.source.as_deref() {
            None | Some("startup" | "resume" | "fork") => Start::AsRecorded,
            Some("clear") => Start::Cleared,
            Some(_) => Start::Compacted,
        }
    }

    /// The payload of a session that we run ourselves.
    pub fn of_session(session: String) -> Self {
        Self { session: Some(session), ..Self::default() }
    }
}
