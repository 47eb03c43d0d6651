//! Finds the transcripts under the paths that `import` is given, and the host of each.

use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use walkdir::WalkDir;

use super::json::Object;
use super::{Host, jsonl};
use crate::ingest::{ImportTally, Importable, TranscriptFile, TranscriptFormat};
use crate::trace::OrTrace;
use crate::{platform, text};

/// A format shows in its first line, which can hold all of a host's instructions.
const MOST_HEAD_BYTES: u64 = 1 << 20;
const LEAST_HEAD_BYTES: usize = 512;

/// A file that may be a transcript.
pub struct PossibleTranscript<'a> {
    pub path: &'a Path,
    /// The person named this very file.
    pub is_named: bool,
    /// Its first few lines.
    pub head: &'a str,
    pub first_line: Object<'a>,
}

pub enum FileKind {
    Transcript(&'static dyn TranscriptFormat),
    OfSubagent,
    /// One of the other files that the host keeps beside its transcripts.
    Accessory,
}

/// Oldest first, so that a message belongs to its first session and not to a fork's copy.
pub fn transcripts_in(
    roots: &[PathBuf],
    only: Option<&str>,
    tally: &mut ImportTally,
) -> Result<Vec<Importable>> {
    let mut files = Vec::new();
    for root in roots {
        let unreadable =
            || format!("cannot read {}; name a transcript or a folder of them", root.display());
        let metadata = root.metadata().with_context(unreadable)?;
        if !metadata.is_dir() && !metadata.is_file() {
            bail!("{} is neither a file nor a folder", root.display());
        }
        for entry in WalkDir::new(root).follow_links(true) {
            let (metadata, entry) = match entry.and_then(|entry| Ok((entry.metadata()?, entry))) {
                Ok((metadata, _)) if metadata.is_dir() => continue,
                Ok(found) => found,
                Err(error) => {
                    tally.problems.push(error.to_string());
                    tally.skip("file", "unreadable");
                    continue;
                }
            };
            let recognised =
                if metadata.is_file() { recognise(entry.path(), entry.depth() == 0) } else { None };
            match recognised {
                None => tally.skip_unknown(entry.path()),
                Some((_, FileKind::Accessory)) => tally.skip("file", "not a transcript"),
                Some((_, FileKind::OfSubagent)) => tally.skip("file", "of a subagent"),
                Some((host, _)) if only.is_some_and(|only| only != host.name()) => {
                    tally.unknown_files.push(entry.into_path());
                    tally.skip("file", "not of that host")
                }
                Some((host, FileKind::Transcript(format))) => {
                    let transcript = TranscriptFile { path: entry.into_path(), format };
                    let file = Importable { host: host.name(), transcript, length: metadata.len() };
                    files.push((metadata.created().or_trace(), file));
                }
            }
        }
    }
    files.sort_by_cached_key(|(created, file)| (*created, file.transcript.path.clone()));
    files.dedup_by(|(_, a), (_, b)| a.transcript.path == b.transcript.path);
    Ok(files.into_iter().map(|(_, file)| file).collect())
}

/// The transcript at a path that a hook was once given.
pub fn transcript_at(path: PathBuf) -> Option<TranscriptFile> {
    match recognise(&path, true)? {
        (_, FileKind::Transcript(format)) => Some(TranscriptFile { path, format }),
        _ => None,
    }
}

fn recognise(path: &Path, is_named: bool) -> Option<(&'static dyn Host, FileKind)> {
    // A file that cannot be read is reported by the host that then tries it.
    let head = read_head(path).or_trace().unwrap_or_default();
    let head = text::from_bytes(&head);
    let head = head.trim_start();
    let first_line =
        serde_json::from_str(head.lines().next().unwrap_or_default()).unwrap_or_default();
    let candidate = PossibleTranscript { path, is_named, head, first_line };
    super::ALL
        .into_iter()
        .rev()
        .find_map(|host| Some((host, host.history().recognise(&candidate)?)))
}

/// Reads something from a transcript's first line.
pub fn from_header<T>(path: &Path, read: impl FnOnce(Object) -> Option<T>) -> Option<T> {
    let head = read_head(path).or_trace()?;
    read(serde_json::from_slice(head.split(|byte| *byte == b'\n').next()?).or_trace()?)
}

fn read_head(path: &Path) -> io::Result<Vec<u8>> {
    let is_packed = path.extension().is_some_and(|end| end == "zst");
    let file =
        if is_packed { jsonl::unpack(path)? } else { Box::new(platform::open_regular(path)?.0) };
    let mut file = BufReader::new(file.take(MOST_HEAD_BYTES));
    let mut head = Vec::new();
    while head.len() < LEAST_HEAD_BYTES && file.read_until(b'\n', &mut head)? > 0 {}
    Ok(head)
}
