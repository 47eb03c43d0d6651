//! pi's session files: `sessions/--<folder>--/<time>_<session>.jsonl`.

use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use super::config_folder;
use super::messages::{self, WireMessage};
use crate::home::Environment;
use crate::hosts::History;
use crate::hosts::discovery::{self, FileKind, Header, PossibleTranscript};
use crate::hosts::json::Loose;
use crate::hosts::jsonl::{self, LineReader};
use crate::hosts::resuming::file_name;
use crate::hosts::settings::Settings;
use crate::id::Id;
use crate::ingest::{Event, Line, Position, Record, Transcript, TranscriptFormat};
use crate::list::keep_last;
use crate::text::is_among;
use crate::trace::OrTrace;

/// The custom entry in which our extension says what was typed for the next prompt.
const TYPED: &str = "klaus-hook-typed";

const SILENT: &str =
    "model_change thinking_level_change compaction branch_summary custom label context_edit usage";

/// How many prompts can have been typed into one run of the agent.
const MOST_RUN_STARTS: usize = 12;

pub struct SessionFiles;

impl TranscriptFormat for SessionFiles {
    fn open(&self, path: &Path, from: Position) -> io::Result<Box<dyn Transcript>> {
        jsonl::open::<SessionLines>(path, from)
    }

    fn of_other_session(&self, path: &Path, session: &str) -> Option<PathBuf> {
        find(path.ancestors().nth(2)?, session)
    }

    fn has_unmarked_turns(&self) -> bool {
        true
    }
}

impl History for SessionFiles {
    fn places(&self, env: &Environment) -> Vec<PathBuf> {
        let config = config_folder(env);
        let configured =
            || {
                Some(env.resolve(
                    Settings::value_at(&config.join("settings.json"))["sessionDir"].as_str()?,
                ))
            };
        let elsewhere = env.path_variable(self.moved_by()).or_else(configured);
        elsewhere.into_iter().chain([config.join("sessions")]).collect()
    }

    fn moved_by(&self) -> &'static str {
        "PI_CODING_AGENT_SESSION_DIR"
    }

    fn recognise(&self, file: &PossibleTranscript) -> Option<FileKind> {
        let Header { record_type, cwd, .. } = file.first_line;
        (record_type.is("session") && !cwd.is_absent())
            .then_some(FileKind::Transcript(&SessionFiles))
    }
}

fn find(sessions: &Path, session: &str) -> Option<PathBuf> {
    let end = format!("_{session}.jsonl");
    let files = WalkDir::new(sessions).max_depth(2).into_iter().filter_map(OrTrace::or_trace);
    files.map(|entry| entry.into_path()).find(|path| file_name(path).ends_with(&end))
}

pub fn folder_of(env: &Environment, session: &str) -> Option<PathBuf> {
    let path = SessionFiles.places(env).iter().find_map(|sessions| find(sessions, session))?;
    discovery::from_header(&path, |header| Some(header.cwd.string()?.into()))
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct SessionLine<'a> {
    #[serde(borrow, rename = "type")]
    kind: Loose<'a>,
    id: Loose<'a>,
    timestamp: Loose<'a>,
    cwd: Loose<'a>,
    #[serde(alias = "branchedFrom")]
    parent_session: Loose<'a>,
    message: Loose<'a>,
    name: Loose<'a>,
    custom_type: Loose<'a>,
    data: Loose<'a>,
    text: Loose<'a>,
    is_subagent: Loose<'a>,
}

#[derive(Default, Serialize, Deserialize)]
struct SessionLines {
    /// The session, and the one that it was forked from.
    sessions: Vec<String>,
    folder: Option<String>,
    /// From our extension's entry: what was typed, and whether a subagent was asked.
    next_prompt: Option<(String, bool)>,
    is_subagent: bool,
    /// How many messages came before, and at which counts a run of the agent may have begun.
    messages: usize,
    run_starts: Vec<usize>,
}

impl LineReader for SessionLines {
    fn read(&mut self, json: &str) -> Line {
        let Ok(entry) = serde_json::from_str::<SessionLine>(json) else { return Line::NotJson };
        match &*entry.kind.text().unwrap_or_default() {
            "session" => {
                let parent = entry.parent_session.text();
                let parent = parent.as_deref().and_then(|path| {
                    Some(path.strip_suffix(".jsonl")?.rsplit_once('_')?.1.to_owned())
                });
                *self = Self {
                    sessions: entry.id.string().into_iter().chain(parent).collect(),
                    folder: entry.cwd.string(),
                    ..Self::default()
                };
                Line::NextSession
            }
            "message" => self.read_message(&entry, entry.message.object()),
            "custom_message" => {
                self.messages += 1;
                Line::Other
            }
            "custom" if entry.custom_type.is(TYPED) => {
                let data: SessionLine = entry.data.object();
                self.next_prompt =
                    Some((data.text.string().unwrap_or_default(), data.is_subagent.is_true()));
                Line::Other
            }
            "session_info" => entry
                .name
                .string()
                .map_or(Line::Other, |title| Line::Aside(Event::Titled { title, by_person: true })),
            kind if is_among(kind, SILENT) => Line::Other,
            _ => Line::Unknown,
        }
    }
}

impl SessionLines {
    fn read_message(&mut self, entry: &SessionLine, message: WireMessage) -> Line {
        let mut typed = None;
        if message.role.is("user") {
            let (text, is_subagent) = self.next_prompt.take().unzip();
            typed = text;
            self.is_subagent = is_subagent.unwrap_or(false);
            self.run_starts.push(self.messages);
        }
        let former_ids =
            if message.role.is("toolResult") { Vec::new() } else { self.former_ids(&message) };
        self.messages += 1;
        // A retry begins a run too.
        if message.stop_reason.is("error") {
            self.run_starts.push(self.messages);
        }
        keep_last(&mut self.run_starts, MOST_RUN_STARTS);
        if self.is_subagent {
            return Line::Other;
        }
        let session = self.sessions.first().cloned();
        let fallback =
            messages::former_id(session.as_deref().unwrap_or_default(), &message, self.messages);
        let record = messages::record(&message, typed, fallback);
        Line::Record(Record {
            at: record.at.or(entry.timestamp.instant()),
            session,
            folder: self.folder.clone(),
            former_ids,
            ..record
        })
    }

    /// Earlier releases counted a message's place in its run, which the file does not mark. A
    /// system message or two may lead the run.
    fn former_ids(&self, message: &WireMessage) -> Vec<Id> {
        let places = self
            .run_starts
            .iter()
            .rev()
            .flat_map(|start| (0..3).map(move |lead| self.messages - start + lead));
        places
            .flat_map(|place| {
                self.sessions
                    .iter()
                    .map(move |session| messages::former_id(session, message, place))
            })
            .collect()
    }
}
