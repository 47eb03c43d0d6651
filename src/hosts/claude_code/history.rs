//! Where the transcripts are: `projects/<mangled folder>/<session>.jsonl` in the client's folder.

use std::io;
use std::path::{Path, PathBuf};

use super::config_folder;
use super::record::Records;
use crate::home::Environment;
use crate::hosts::discovery::{FileKind, PossibleTranscript};
use crate::hosts::resume::{children, command_in, plain_name};
use crate::hosts::{History, jsonl};
use crate::ingest::{Event, Position, Record, Transcript, TranscriptFile, TranscriptFormat};
use crate::log::Role;
use crate::trace::OrTrace;

const LONGEST_NAME: usize = 200;

pub struct Transcripts;

pub fn transcript(path: PathBuf) -> TranscriptFile {
    TranscriptFile { path, format: &Transcripts }
}

impl TranscriptFormat for Transcripts {
    fn open(&self, path: &Path, from: Position) -> io::Result<Box<dyn Transcript>> {
        jsonl::open::<Records>(path, from)
    }

    fn of_other_session(&self, path: &Path, session: &str) -> Option<PathBuf> {
        let folder = path.parent()?;
        in_folder(folder, session).or_else(|| in_any_project(folder.parent()?, session))
    }

    /// A record's folder also follows a command's `cd`, and only the transcript's place tells that from
    /// `/cd`. For a copy that lies elsewhere, a prompt in the new folder counts as a move.
    fn has_moved(&self, path: &Path, start: &Path, folder: &Path, record: &Record) -> bool {
        let is_prompt = |event: &Event| {
            matches!(event, Event::Message { role: Role::User, decision: None, .. })
        };
        record.events.iter().any(is_prompt)
            && path
                .parent()
                .is_none_or(|filed| !start.ancestors().any(|it| is_filed_under(filed, it)))
            || moved_to(path, start, folder).is_some()
    }
}

impl History for Transcripts {
    fn places(&self, env: &Environment) -> Vec<PathBuf> {
        vec![projects(env)]
    }

    fn moved_by(&self) -> &'static str {
        "CLAUDE_CONFIG_DIR"
    }

    /// Its files open with records of any kind, so it takes whatever no other host has known.
    fn recognise(
        &self,
        &PossibleTranscript { path, is_named, .. }: &PossibleTranscript,
    ) -> Option<FileKind> {
        if path.parent().is_some_and(|folder| folder.ends_with("subagents"))
            || path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"agent-"))
        {
            Some(FileKind::OfSubagent)
        } else if is_named || path.extension().is_some_and(|end| end == "jsonl") {
            Some(FileKind::Transcript(&Transcripts))
        } else {
            let is_beside =
                |folder: &Path| folder.ends_with("tool-results") || folder.ends_with("memory");
            path.ancestors().skip(1).take(2).any(is_beside).then_some(FileKind::Accessory)
        }
    }

    fn transcript_of(&self, env: &Environment, session: &str) -> Option<TranscriptFile> {
        in_any_project(&projects(env), session).map(transcript)
    }

    fn newest_session(&self, env: &Environment, folder: &Path) -> Option<String> {
        let mut paths: Vec<_> = children(&projects(env))
            .filter(|filed| is_filed_under(filed, folder))
            .flat_map(|filed| children(&filed))
            .collect();
        paths.sort_by_cached_key(|path| {
            path.metadata().and_then(|metadata| metadata.modified()).or_trace()
        });
        // Different folders can have the same mangled name, so the records have the last word.
        let newest = paths
            .iter()
            .rev()
            .find(|path| folders(path, 0).next().is_some_and(|start| start == folder))?;
        Some(newest.file_stem()?.to_str()?.to_owned())
    }
}

/// The client resumes a session only from the folder that it is filed under.
pub fn resume_command(env: &Environment, session: &str) -> Option<String> {
    let projects = projects(env);
    let words = ["claude", "--resume", session];
    if children(&projects)
        .any(|filed| is_filed_under(&filed, &env.folder) && in_folder(&filed, session).is_some())
    {
        return command_in(env, None, &words);
    }
    let path = in_any_project(&projects, session)?;
    let filed_folder = |within: &PathBuf| {
        within
            .ancestors()
            .find(|folder| path.parent().is_some_and(|filed| is_filed_under(filed, folder)))
            .map(Path::to_owned)
    };
    // After `/cd`, only the later records name it.
    let late = path.metadata().or_trace()?.len().saturating_sub(256 << 10);
    let first = folders(&path, 0).next();
    let start = first
        .as_ref()
        .and_then(filed_folder)
        .or_else(|| folders(&path, late).find_map(|folder| filed_folder(&folder)));
    command_in(env, start.or(first).as_deref(), &words)
}

/// The folder that `/cd` has moved the session to. The client then files the transcript under that
/// folder, but leaves its variable as it was.
pub fn moved_to<'a>(transcript: &Path, start: &Path, current: &'a Path) -> Option<&'a Path> {
    let filed = transcript.parent()?;
    if is_filed_under(filed, start) {
        return None;
    }
    current.ancestors().find(|folder| is_filed_under(filed, folder))
}

/// The client names `filed` after the folder, with a dash for each UTF-16 unit that is no letter or digit. It
/// cuts a long name, and adds a hash.
fn is_filed_under(filed: &Path, folder: &Path) -> bool {
    let plain =
        |unit: u16| u8::try_from(unit).ok().filter(u8::is_ascii_alphanumeric).unwrap_or(b'-');
    let whole: Vec<u8> = folder.to_string_lossy().encode_utf16().map(plain).collect();
    let name = filed.file_name().unwrap_or_default().as_encoded_bytes();
    let is_cut = whole.len() > LONGEST_NAME && name.starts_with(&whole[..LONGEST_NAME]);
    name == whole || is_cut && name[LONGEST_NAME..] == *format!("-{}", hash_of(folder)).as_bytes()
}

/// Java's hash of a string, without its sign, in base 36.
fn hash_of(folder: &Path) -> String {
    let hash = folder
        .to_string_lossy()
        .encode_utf16()
        .fold(0_i32, |hash, unit| hash.wrapping_mul(31).wrapping_add(unit.into()));
    let rests = std::iter::successors(Some(hash.unsigned_abs()), |rest| {
        Some(rest / 36).filter(|rest| *rest > 0)
    });
    let digits: Vec<_> = rests.filter_map(|rest| char::from_digit(rest % 36, 36)).collect();
    digits.into_iter().rev().collect()
}

fn projects(env: &Environment) -> PathBuf {
    config_folder(env).join("projects")
}

fn in_folder(folder: &Path, session: &str) -> Option<PathBuf> {
    Some(folder.join(format!("{}.jsonl", plain_name(session)?))).filter(|path| path.is_file())
}

fn in_any_project(projects: &Path, session: &str) -> Option<PathBuf> {
    children(projects).find_map(|folder| in_folder(&folder, session))
}

/// The folders that the records name, from this offset on.
fn folders(path: &Path, offset: u64) -> impl Iterator<Item = PathBuf> + use<> {
    let transcript = Transcripts.open(path, Position::Offset(offset)).or_trace();
    transcript.into_iter().flat_map(|it| it.records()).filter_map(|it| Some(it.folder?.into()))
}
