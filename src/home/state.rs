//! The files that only this machine reads. Whatever is missing or damaged in `state/` is worked out again from
//! the markdown and the transcripts. What cannot be, such as the chosen model, lies in `.local/`.

use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use jiff::Timestamp;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{Home, Lock, disk};
use crate::id::Id;
use crate::trace::{OrTrace, trace};
use crate::{platform, text};

/// The encoding names no fields, so the checksum covers this too, and a file of another layout
/// reads as damaged. It must change with any type that is saved, and a test of golden bytes fails
/// until it does.
pub const LAYOUT: u32 = 8;

/// The layout of the files in `.local/`. A change to one of their types needs a migration.
const LOCAL_LAYOUT: u32 = 6;

/// A session's id, if that is a safe file name on every system, and else its hash.
pub fn file_stem(session: &str) -> String {
    let is_safe =
        |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit() || b"-_".contains(&byte);
    // Windows takes these for devices, with any ending.
    let is_device =
        text::is_among(session.trim_end_matches(char::is_numeric), "con prn aux nul com lpt");
    if (1..=64).contains(&session.len()) && !is_device && session.bytes().all(is_safe) {
        session.to_owned()
    } else {
        Id::of(session).to_string()
    }
}

pub fn session_path(home: &Home, session: &str) -> PathBuf {
    home.state().join("sessions").join(file_stem(session))
}

pub fn session_paths(home: &Home) -> Result<Vec<PathBuf>> {
    disk::children(&home.state().join("sessions"))
}

/// The version of `USER.md` that the person was last told of.
pub fn user_version_path(home: &Home) -> PathBuf {
    home.local_folder().join("user-version")
}

pub fn caches_folder(home: &Home) -> PathBuf {
    home.state().join("caches")
}

/// The pins that the model made by a command, until a hook has told the person.
pub fn untold_pins_path(home: &Home) -> PathBuf {
    home.local_folder().join("untold-pins")
}

pub fn replaced_pins_path(home: &Home) -> PathBuf {
    home.local_folder().join("replaced-pins")
}

pub fn checksum(bytes: &[u8]) -> [u8; 4] {
    checksum_in(LAYOUT, bytes)
}

fn checksum_in(layout: u32, bytes: &[u8]) -> [u8; 4] {
    Id::of(layout.to_le_bytes()).and(bytes).narrow().to_le_bytes()
}

fn layout_of(home: &Home, path: &Path) -> u32 {
    if path.starts_with(home.local_folder()) { LOCAL_LAYOUT } else { LAYOUT }
}

pub fn encode(value: &impl Serialize) -> Result<Vec<u8>> {
    postcard::to_allocvec(value).map_err(|error| anyhow!("cannot encode the state: {error}"))
}

/// `None` also if the file is damaged, or has another layout.
pub fn load<T: DeserializeOwned>(home: &Home, path: &Path) -> Option<T> {
    let file = home.read(path).or_trace()??;
    match file.split_last_chunk() {
        Some((encoded, stored)) if *stored == checksum_in(layout_of(home, path), encoded) => {
            postcard::from_bytes(encoded).or_trace()
        }
        _ => {
            trace!("{} is damaged or of another layout, and counts as lost", path.display());
            None
        }
    }
}

pub fn save(lock: &Lock, path: &Path, value: &impl Serialize) -> Result<()> {
    lock.disk.cache(path, &with_checksum(lock, path, value)?)
}

/// Changes a list that has a file of its own, which goes with its last item.
pub fn update_list<T: Serialize + DeserializeOwned, R>(
    lock: &Lock,
    path: &Path,
    change: impl FnOnce(&mut Vec<T>) -> R,
) -> Result<R> {
    let mut list = load(lock, path).unwrap_or_default();
    let outcome = change(&mut list);
    if list.is_empty() {
        lock.remove(path)?
    } else {
        save(lock, path, &list)?
    }
    Ok(outcome)
}

/// The bytes that [`load`] reads.
pub fn with_checksum(home: &Home, path: &Path, value: &impl Serialize) -> Result<Vec<u8>> {
    let mut encoded = encode(value)?;
    encoded.extend(checksum_in(layout_of(home, path), &encoded));
    Ok(encoded)
}

pub fn spool_folder(home: &Home) -> PathBuf {
    home.local_folder().join("spool")
}

/// A waiting message may be the only copy of its text, so it is JSON, which outlives a change of
/// [`LAYOUT`].
#[derive(Serialize, Deserialize)]
struct Spooled<T> {
    #[serde(flatten)]
    message: T,
    /// A hash of the JSON without this field.
    hash: String,
}

pub fn spool_bytes(message: &impl Serialize) -> Result<Vec<u8>> {
    let hash = Id::of(serde_json::to_vec(message)?).to_string();
    Ok(serde_json::to_vec(&Spooled { message, hash })?)
}

fn read_spooled<T: DeserializeOwned>(file: &[u8]) -> Option<T> {
    // The parser's own message could quote the text.
    let parsed = serde_json::from_slice(file).map_err(|_| "a waiting message is not JSON");
    let Spooled { message, hash } = parsed.or_trace()?;
    let before_hash = file.strip_suffix(format!(r#","hash":"{hash}"}}"#).as_bytes())?;
    (Id::of([before_hash, b"}"].concat()).to_string() == hash).then_some(message)
}

/// What was set aside, oldest first, each with its file. A message that is damaged is `None`.
pub fn spooled<T: DeserializeOwned>(home: &Home) -> impl Iterator<Item = (PathBuf, Option<T>)> {
    let paths = disk::children(&spool_folder(home)).or_trace().unwrap_or_default();
    paths.into_iter().filter(|path| !disk::is_temporary(path)).filter_map(|path| {
        let file = home.read(&path).or_trace()??;
        Some((path, read_spooled(&file)))
    })
}

/// A file with no name, which is gone when it is closed or the process dies.
pub fn scratch_file(home: &Home) -> Result<File> {
    disk::in_folder(&home.state(), || tempfile::tempfile_in(home.state()))
        .with_context(|| disk::cannot("write in", &home.state()))
}

pub fn error_log_path(home: &Home) -> PathBuf {
    home.state().join("errors.log")
}

pub fn errors(home: &Home) -> Vec<(Timestamp, String)> {
    let log = home.read_text(&error_log_path(home)).or_trace().flatten().unwrap_or_default();
    log.lines()
        .filter_map(|line| line.split_once(' '))
        .filter_map(|(at, error)| Some((at.parse().ok()?, error.to_owned())))
        .collect()
}

/// True the first time for each key. It remembers in the system's temporary folder, for when the
/// home cannot.
pub fn first_time_outside(temp_folder: &Path, key: Id) -> bool {
    let path = temp_folder.join(format!("klaus-hook-told-{key}"));
    let marked = platform::open_options().write(true).create_new(true).open(path);
    !marked.is_err_and(|error| error.kind() == std::io::ErrorKind::AlreadyExists)
}

/// Sets aside a payload's message, in a file of its own, for the next holder of the lock.
pub fn spool(home: &Home, at: Timestamp, message: &impl Serialize) -> Result<()> {
    let name = format!("{}-{}", at.as_nanosecond(), std::process::id());
    home.disk.replace(&spool_folder(home).join(name), &spool_bytes(message)?)
}

const ERROR_LOG_BYTES: usize = 64 << 10;

/// Takes text that is already filtered. When the log is full, its older half goes.
pub fn log_error(home: &Home, at: Timestamp, hook: &str, filtered: &str) {
    let disk = &home.disk;
    let path = error_log_path(home);
    if disk.is_dry_run() {
        return;
    }
    let line = format!("{at:.0} {hook}: {}\n", text::excerpt(filtered, 1_000));
    disk.append(&path, "", &line).or_trace();
    if let Some(log) = disk.read(&path).or_trace().flatten()
        && log.len() > ERROR_LOG_BYTES
    {
        let newer = &log[log.len() - ERROR_LOG_BYTES / 2..];
        let whole_lines = newer.splitn(2, |&byte| byte == b'\n').last().unwrap_or_default();
        disk.replace(&path, whole_lines).or_trace();
    }
}

/// A file for each log, under its date, and `important` for the pins.
pub fn vectors_folder(home: &Home) -> PathBuf {
    home.local_folder().join("vectors")
}

pub fn index_folder(home: &Home) -> PathBuf {
    home.state().join("index")
}

/// Fails if a saved type has changed while [`LAYOUT`] has not, which would make old files misread.
/// The fixture is a file that a release wrote. It must decode whole, and encode to the same bytes.
#[cfg(test)]
#[track_caller]
pub fn assert_layout_unchanged<T: Serialize + DeserializeOwned>(name: &str) {
    let advice = "a saved type has changed: raise LAYOUT, and make new fixtures with tests/fixtures/state/make.sh";
    let folder = format!("{}/tests/fixtures/state/{LAYOUT}", env!("CARGO_MANIFEST_DIR"));
    let file = std::fs::read(format!("{folder}/{name}")).expect(advice);
    let golden = &file[..file.len() - 4];
    let value: T = postcard::from_bytes(golden).expect(advice);
    assert!(postcard::to_allocvec(&value).unwrap() == golden, "{advice}");
    // Two fields of one type could swap without changing a byte, which only their names show.
    let named = std::fs::read_to_string(format!("{folder}/{name}.json")).unwrap_or_default();
    assert!(
        serde_json::to_string(&value).unwrap() == named.trim(),
        "{advice}\n{}",
        serde_json::to_string(&value).unwrap()
    );
}
