//! Where the transcripts are: `tmp/<project>/chats/session-<minute>-<start of the id>.jsonl`. Old
//! versions keep one JSON object in a `.json` file instead, and rewrite it in place.

use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use super::config_folder;
use super::journal::Journal;
use crate::home::{Environment, Mark, read_start_as_text};
use crate::hosts::History;
use crate::hosts::discovery::{FileKind, PossibleTranscript};
use crate::hosts::json::{Loose, Object};
use crate::hosts::jsonl::{self, LineReader};
use crate::hosts::resume::{children, file_name};
use crate::hosts::settings::Settings;
use crate::ingest::{Cursor, Line, Position, Transcript, TranscriptFormat};
use crate::text;
use crate::trace::OrTrace;

/// A file of the old form is read whole.
const DOCUMENT_LIMIT_MIB: u64 = 256;

pub struct Chats;

impl TranscriptFormat for Chats {
    fn open(&self, path: &Path, from: Position) -> io::Result<Box<dyn Transcript>> {
        if path.extension().is_some_and(|end| end == "json") {
            Ok(Box::new(WholeChat::open(path, from)?))
        } else {
            jsonl::open::<Journal>(path, from)
        }
    }
}

impl History for Chats {
    /// The rest of `tmp` is tools' output, and the programs that Gemini CLI has fetched.
    fn places(&self, env: &Environment) -> Vec<PathBuf> {
        let projects = config_folder(env).join("tmp");
        let chats = children(&projects).map(|project| project.join("chats"));
        [projects.clone()].into_iter().filter(|projects| !projects.exists()).chain(chats).collect()
    }

    fn moved_by(&self) -> &'static str {
        "GEMINI_CLI_HOME"
    }

    fn recognise(&self, file: &PossibleTranscript) -> Option<FileKind> {
        let is_document = file.path.extension().is_some_and(|end| end == "json")
            && ["\"sessionId\"", "\"projectHash\""].iter().all(|key| file.head.contains(key));
        let in_subfolder =
            file.path.ancestors().nth(2).is_some_and(|folder| folder.ends_with("chats"));
        if !is_document && file.first_line["projectHash"].is_absent() {
            [".project_root", "logs.json"]
                .contains(&file_name(file.path))
                .then_some(FileKind::Accessory)
        } else if in_subfolder || file.first_line["kind"].is("subagent") {
            Some(FileKind::OfSubagent)
        } else {
            Some(FileKind::Transcript(&Chats))
        }
    }
}

pub fn find(env: &Environment, session: &str) -> Option<PathBuf> {
    let end = format!("-{}", text::head(session, 8));
    let mut chats = Chats.places(env).into_iter().flat_map(|chats| children(&chats));
    chats.find(|chat| {
        file_name(chat).split_once(".json").is_some_and(|(stem, _)| stem.ends_with(&end))
    })
}

/// No record names its folder, but a file beside `chats` does.
pub fn project_of(chat: &Path) -> Option<String> {
    let marker = chat.parent()?.with_file_name(".project_root");
    Some(read_start_as_text(&marker, 1 << 16).or_trace()?.trim().to_owned())
}

/// Without that file there is only the folder's hash. The folders that Gemini CLI knows are tried,
/// and the one that we run in.
pub fn project_by_hash(chat: &Path, hash: &str) -> Option<String> {
    let config = chat.ancestors().nth(4).unwrap_or(chat);
    let lists = [
        Settings::value_at(&config.join("projects.json"))["projects"].clone(),
        Settings::value_at(&config.join("trustedFolders.json")),
    ];
    let known =
        lists.iter().filter_map(|list| list.as_object()).flat_map(|list| list.keys().cloned());
    let here = std::env::current_dir().unwrap_or_default();
    let mut folders =
        known.chain(here.ancestors().map(|folder| folder.to_string_lossy().into_owned()));
    folders.find(|folder| text::hex(&Sha256::digest(folder)) == hash)
}

/// A transcript of the old form, read as if its messages were lines. Its offset counts messages.
struct WholeChat {
    text: String,
    messages: Vec<Range<usize>>,
    next: usize,
    journal: Journal,
}

impl WholeChat {
    fn open(path: &Path, from: Position) -> io::Result<Self> {
        let text = read_start_as_text(path, DOCUMENT_LIMIT_MIB << 20)?;
        let header: Object = serde_json::from_str(&text).map_err(|error| {
            io::Error::other(format!(
                "it is not whole JSON of up to {DOCUMENT_LIMIT_MIB} MiB (line {})",
                error.line()
            ))
        })?;
        let place = |message: Loose| {
            let start = message.json().as_ptr().addr() - text.as_ptr().addr();
            start..start + message.json().len()
        };
        let messages =
            header["messages"].list::<Loose>().into_iter().filter(|message| !message.is_absent());
        let messages: Vec<_> =
            if header["kind"].is("subagent") { Vec::new() } else { messages.map(place).collect() };
        let resumed = match from {
            Position::After(cursor)
                if cursor.mark.offset as usize <= messages.len() && cursor.mark.offset > 0 =>
            {
                postcard::from_bytes(&cursor.reader_state)
                    .or_trace()
                    .map(|journal| (cursor.mark.offset as usize, journal))
            }
            _ => None,
        };
        let (next, journal) = resumed.unwrap_or_else(|| {
            let mut journal = Journal::at_top(path, false);
            journal.begin(&header);
            (0, journal)
        });
        Ok(Self { text, messages, next, journal })
    }
}

impl Transcript for WholeChat {
    fn next_line(&mut self) -> io::Result<Option<Line>> {
        let Some(message) = self.messages.get(self.next) else { return Ok(None) };
        self.next += 1;
        Ok(Some(self.journal.read(&self.text[message.clone()])))
    }

    fn offset(&self) -> u64 {
        self.next as u64
    }

    /// The last message can still gain tool calls, so it is read again.
    fn into_cursor(self: Box<Self>) -> io::Result<Cursor> {
        Ok(Cursor {
            mark: Mark::new(self.offset().saturating_sub(1), &[]),
            reader_state: jsonl::reader_state(&self.journal)?,
        })
    }
}
