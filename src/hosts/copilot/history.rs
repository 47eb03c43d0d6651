//! Where the transcripts are: `session-state/<session>/events.jsonl`.

use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use jiff::Timestamp;
use memchr::memmem;

use super::config_folder;
use super::events::Events;
use crate::home::Environment;
use crate::hook::Hook;
use crate::hosts::discovery::{FileKind, PossibleTranscript};
use crate::hosts::resume::{file_name, plain_name};
use crate::hosts::{History, jsonl};
use crate::ingest::{Position, Transcript, TranscriptFormat};
use crate::trace::{OrTrace, trace};

const FOLDER: &str = "session-state";
const FILE: &str = "events.jsonl";

/// The lag is about 100 ms. What comes later still is logged by the next hook.
const PATIENCE: Duration = Duration::from_millis(500);
const TAIL_BYTES: u64 = 32 << 10;

pub struct EventLogs;

impl TranscriptFormat for EventLogs {
    fn open(&self, path: &Path, from: Position) -> io::Result<Box<dyn Transcript>> {
        jsonl::open::<Events>(path, from)
    }

    fn of_other_session(&self, path: &Path, session: &str) -> Option<PathBuf> {
        Some(path.parent()?.with_file_name(plain_name(session)?).join(FILE))
            .filter(|path| path.is_file())
    }
}

impl History for EventLogs {
    fn places(&self, env: &Environment) -> Vec<PathBuf> {
        vec![config_folder(env).join(FOLDER)]
    }

    fn moved_by(&self) -> &'static str {
        "COPILOT_HOME"
    }

    fn recognise(&self, file: &PossibleTranscript) -> Option<FileKind> {
        let is_event = file.first_line["type"].text().is_some_and(|kind| kind.contains('.'))
            && !file.first_line["data"].is_absent();
        let is_inside = file.path.ancestors().skip(2).any(|folder| folder.ends_with(FOLDER));
        if is_event {
            Some(FileKind::Transcript(&EventLogs))
        } else {
            (is_inside && file_name(file.path) != FILE).then_some(FileKind::Accessory)
        }
    }
}

pub fn path_of(env: &Environment, session: &str) -> Option<PathBuf> {
    Some(config_folder(env).join(FOLDER).join(plain_name(session)?).join(FILE))
}

pub fn folder_of(transcript: &Path) -> Option<PathBuf> {
    Some(EventLogs.open(transcript, Position::Top).or_trace()?.records().next()?.folder?.into())
}

/// Each hook call has a record with its payload's time, and all that came before is written by
/// then.
pub fn wait_until_written(transcript: &Path, hook: Hook, at: Timestamp, started: Instant) {
    let is_worth_waiting = match hook {
        Hook::Stop | Hook::PreCompact | Hook::SessionEnd => true,
        // Another tool's Stop hook can answer with a prompt, which only that hook's end shows.
        Hook::UserPromptSubmit => {
            let tail = jsonl::tail(transcript, TAIL_BYTES / 8);
            let last_hook = memmem::rfind(&tail, br#"{"type":"hook."#).map(|at| &tail[at..]);
            last_hook.is_some_and(|record| {
                record.starts_with(br#"{"type":"hook.start""#)
                    && memmem::find(record, br#""hookType":"agentStop""#).is_some()
            })
        }
        _ => false,
    };
    let mark = at.as_millisecond().to_string();
    while is_worth_waiting
        && memmem::find(&jsonl::tail(transcript, TAIL_BYTES), mark.as_bytes()).is_none()
    {
        if started.elapsed() > PATIENCE {
            return trace!("the transcript has not caught up with this call");
        }
        std::thread::sleep(Duration::from_millis(5));
    }
}
