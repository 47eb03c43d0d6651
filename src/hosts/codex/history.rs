//! Where the transcripts are: `sessions/YYYY/MM/DD/rollout-<time>-<session>.jsonl`.

use std::io;
use std::path::{Path, PathBuf};

use memchr::memmem;
use walkdir::WalkDir;

use super::config_folder;
use super::rollout::Rollout;
use crate::home::Environment;
use crate::hosts::discovery::{self, FileKind, PossibleTranscript};
use crate::hosts::resume::file_name;
use crate::hosts::{History, jsonl};
use crate::ingest::{Event, Position, Transcript, TranscriptFile, TranscriptFormat};
use crate::trace::OrTrace;

const ARCHIVE: &str = "archived_sessions";

/// What was injected earlier than this is sent again, so that a fork's first call stays short.
const MOST_INHERITED_BYTES: u64 = 64 << 20;

/// Holds a compaction's line, which repeats old prompts, and what is written just after it.
const COMPACTION_BYTES: u64 = 1 << 20;

pub struct Rollouts;

impl TranscriptFormat for Rollouts {
    fn open(&self, path: &Path, from: Position) -> io::Result<Box<dyn Transcript>> {
        if path.extension().is_some_and(|end| end == "zst") {
            jsonl::open_packed::<Rollout>(path)
        } else {
            jsonl::open::<Rollout>(path, from)
        }
    }

    fn of_other_session(&self, path: &Path, session: &str) -> Option<PathBuf> {
        let sessions = path
            .ancestors()
            .find(|folder| folder.ends_with("sessions") || folder.ends_with(ARCHIVE))?;
        ["sessions", ARCHIVE].iter().find_map(|name| find(&sessions.with_file_name(name), session))
    }
}

impl History for Rollouts {
    fn places(&self, env: &Environment) -> Vec<PathBuf> {
        ["sessions", ARCHIVE].map(|name| config_folder(env).join(name)).into()
    }

    fn moved_by(&self) -> &'static str {
        "CODEX_HOME"
    }

    fn recognise(&self, file: &PossibleTranscript) -> Option<FileKind> {
        let line = &file.first_line;
        let (record_type, meta) = (line["type"], line["payload"].object());
        // Work that no person asked for has an object as its source, which says what started it.
        if meta["thread_source"].is("subagent") || meta["source"].json().contains("\"subagent\"") {
            return Some(FileKind::OfSubagent);
        }
        let is_oldest_form =
            record_type.is_absent() && !line["id"].is_absent() && !line["timestamp"].is_absent();
        let is_rollout = is_oldest_form
            || record_type.is("session_meta")
            || file_name(file.path).starts_with("rollout-");
        is_rollout.then_some(FileKind::Transcript(&Rollouts))
    }
}

/// The newest folders come first, since that is where a session mostly is.
pub fn find(sessions: &Path, id: &str) -> Option<PathBuf> {
    let ends = [format!("-{id}.jsonl"), format!("_{id}.jsonl")];
    let has_id = |path: &PathBuf| {
        ends.iter().any(|end| file_name(path).trim_end_matches(".zst").ends_with(end))
    };
    let files = WalkDir::new(sessions).sort_by(|a, b| b.file_name().cmp(a.file_name()));
    files.into_iter().filter_map(OrTrace::or_trace).map(|entry| entry.into_path()).find(has_id)
}

pub fn folder_of(rollout: &Path) -> Option<PathBuf> {
    discovery::from_header(rollout, |header| Some(header["payload"].at("cwd").string()?.into()))
}

/// Whether the transcript ends with a compaction that the model has not spoken after.
pub fn is_just_compacted(file: &TranscriptFile) -> bool {
    let tail = jsonl::tail(&file.path, COMPACTION_BYTES);
    let last = |mark: &str| memmem::rfind(&tail, mark.as_bytes());
    last("\"compacted\"").max(last("\"ContextCompaction\"")) > last("\"AgentMessage\"")
}

/// A fork or a rewind copies nothing, and names the start of another file instead. This gives what
/// was injected and compacted there.
pub fn inherited(beside: &Path, thread: &str, end: u64) -> Option<Vec<Event>> {
    let base = Rollouts.of_other_session(beside, thread).filter(|base| base != beside)?;
    let cursor = Default::default();
    let from = match end.saturating_sub(MOST_INHERITED_BYTES) {
        // From its top, as a hook reads, so that a fork of a fork inherits too.
        0 => Position::After(&cursor),
        offset => Position::Offset(offset),
    };
    let mut transcript = Rollouts.open(&base, from).or_trace()?;
    let mut events = Vec::new();
    while transcript.offset() < end
        && let Some(record) = transcript.next_record().or_trace()?
    {
        for event in record.events {
            match event {
                Event::Compacted { .. } => events = vec![event],
                Event::Injected { .. } => events.push(event),
                _ => {}
            }
        }
    }
    Some(events)
}
