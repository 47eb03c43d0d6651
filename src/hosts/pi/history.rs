//! pi's session files: `sessions/--<folder>--/<time>_<session>.jsonl`.

use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use super::{config_folder, messages};
use crate::home::Environment;
use crate::hosts::History;
use crate::hosts::discovery::{self, FileKind, PossibleTranscript};
use crate::hosts::events::titled;
use crate::hosts::json::Object;
use crate::hosts::jsonl::{self, LineReader};
use crate::hosts::resume::file_name;
use crate::hosts::settings::Settings;
use crate::ingest::{Line, Position, Record, Transcript, TranscriptFormat};
use crate::text::is_among;
use crate::trace::OrTrace;

/// The custom entry in which our extension says what was typed for the next prompt.
const TYPED: &str = "klaus-hook-typed";

const SILENT: &str =
    "model_change thinking_level_change compaction branch_summary custom label context_edit usage";

pub struct SessionFiles;

impl TranscriptFormat for SessionFiles {
    fn open(&self, path: &Path, from: Position) -> io::Result<Box<dyn Transcript>> {
        jsonl::open::<SessionLines>(path, from)
    }

    fn of_other_session(&self, path: &Path, session: &str) -> Option<PathBuf> {
        find(path.ancestors().nth(2)?, session)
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
        let is_header =
            file.first_line["type"].is("session") && !file.first_line["cwd"].is_absent();
        is_header.then_some(FileKind::Transcript(&SessionFiles))
    }
}

fn find(sessions: &Path, session: &str) -> Option<PathBuf> {
    let end = format!("_{session}.jsonl");
    let files = WalkDir::new(sessions).max_depth(2).into_iter().filter_map(OrTrace::or_trace);
    files.map(|entry| entry.into_path()).find(|path| file_name(path).ends_with(&end))
}

pub fn folder_of(env: &Environment, session: &str) -> Option<PathBuf> {
    let path = SessionFiles.places(env).iter().find_map(|sessions| find(sessions, session))?;
    discovery::from_header(&path, |header| Some(header["cwd"].string()?.into()))
}

#[derive(Default, Serialize, Deserialize)]
struct SessionLines {
    session: Option<String>,
    folder: Option<String>,
    /// From our extension's entry: what was typed, and whether a subagent was asked.
    next_prompt: Option<(String, bool)>,
    is_subagent: bool,
    /// How many messages came before.
    messages: usize,
}

impl LineReader for SessionLines {
    fn read(&mut self, json: &str) -> Line {
        let Some(entry) = Object::parse(json) else { return Line::NotJson };
        match &*entry["type"].text().unwrap_or_default() {
            "session" => {
                *self = Self {
                    session: entry["id"].string(),
                    folder: entry["cwd"].string(),
                    ..Self::default()
                };
                Line::NextSession
            }
            "message" => self.read_message(&entry, entry["message"].object()),
            "custom_message" => {
                self.messages += 1;
                Line::Other
            }
            "custom" if entry["customType"].is(TYPED) => {
                let data = entry["data"].object();
                self.next_prompt =
                    Some((data["text"].string().unwrap_or_default(), data["isSubagent"].is_true()));
                Line::Other
            }
            "session_info" => titled(entry["name"].string(), true),
            kind if is_among(kind, SILENT) => Line::Other,
            _ => Line::Unknown,
        }
    }
}

impl SessionLines {
    fn read_message(&mut self, entry: &Object, message: Object) -> Line {
        let mut typed = None;
        if message["role"].is("user") {
            let (text, is_subagent) = self.next_prompt.take().unzip();
            typed = text;
            self.is_subagent = is_subagent.unwrap_or(false);
        }
        self.messages += 1;
        if self.is_subagent {
            return Line::Other;
        }
        let session = self.session.clone();
        let record = messages::record(
            &message,
            typed,
            session.as_deref().unwrap_or_default(),
            self.messages,
        );
        Line::Record(Record {
            at: record.at.or(entry["timestamp"].instant()),
            session,
            folder: self.folder.clone(),
            ..record
        })
    }
}
