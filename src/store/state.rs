//! `state/`: caches that make hooks fast. Whatever is missing or damaged here is worked out again from the markdown
//! and the transcript, so nothing in it needs a sync or a migration.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use jiff::Timestamp;
use jiff::civil::Date;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tempfile::NamedTempFile;

use super::{Home, disk};
use crate::model::{Claim, Id, text};
use crate::platform;

const ERROR_LOG_BYTES: usize = 64 << 10;

/// A session's id, if that is a safe file name on every system, and else its hash.
pub fn file_stem(session: &str) -> String {
    let is_safe = |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit() || b"-_".contains(&byte);
    if (1..=64).contains(&session.len()) && session.bytes().all(is_safe) {
        session.to_owned()
    } else {
        Id::of(session).to_string()
    }
}

pub fn session_path(home: &Home, session: &str) -> PathBuf {
    home.state().join("sessions").join(file_stem(session))
}

pub fn session_paths(home: &Home) -> Vec<PathBuf> {
    disk::children(&home.state().join("sessions"))
}

/// The version of `USER.md` that the person was last told of.
pub fn user_version_path(home: &Home) -> PathBuf {
    home.state().join("user-version")
}

/// The encoding names no fields, so the checksum covers the layout too. Change this with any type that is saved.
const LAYOUT: &str = concat!(env!("CARGO_PKG_VERSION"), " 1");

fn checksum(encoded: &[u8]) -> [u8; 4] {
    Id::of(LAYOUT).and(encoded).narrow().to_le_bytes()
}

/// `None` also if the file is damaged, or was written by another release.
pub fn load<T: DeserializeOwned>(home: &Home, path: &Path) -> Option<T> {
    let file = home.disk.read(path).ok()??;
    let (encoded, stored) = file.split_last_chunk()?;
    (*stored == checksum(encoded)).then(|| postcard::from_bytes(encoded).ok())?
}

pub fn save(home: &Home, path: &Path, value: &impl Serialize) -> Result<()> {
    let mut encoded = postcard::to_allocvec(value).map_err(|error| anyhow!("cannot encode the state: {error}"))?;
    encoded.extend(checksum(&encoded));
    home.disk.cache(path, &encoded)
}

fn claims_path(home: &Home, day: Date) -> PathBuf {
    home.state().join("claims").join(day.to_string())
}

pub fn claims(home: &Home, day: Date) -> Vec<Claim> {
    let file = home.disk.read(&claims_path(home, day)).ok().flatten().unwrap_or_default();
    let pairs = str::from_utf8(&file).unwrap_or_default().lines().filter_map(|line| line.split_once(' '));
    pairs.map(|(record, entry)| Claim { record: Id::from_label(record), entry: Id::from_label(entry) }).collect()
}

pub fn add_claims(home: &Home, day: Date, claims: &[Claim]) -> Result<()> {
    let lines: String = claims.iter().map(|claim| format!("{} {}\n", claim.record, claim.entry)).collect();
    if home.disk.is_dry_run() { Ok(()) } else { home.disk.append(&claims_path(home, day), "", &lines, |_, _| {}) }
}

/// Sets aside a payload's message that cannot be logged just now. This needs no lock.
pub fn spool(home: &Home, at: Timestamp, message: &impl Serialize) -> Result<()> {
    let path = home.state().join("spool").join(format!("{}-{}", at.as_nanosecond(), std::process::id()));
    home.disk.replace(&path, &serde_json::to_vec(message)?)
}

/// What was set aside, oldest first, each with the file to remove once it is logged.
pub fn spooled<T: DeserializeOwned>(home: &Home) -> impl Iterator<Item = (PathBuf, T)> {
    let is_whole =
        |path: &PathBuf| path.file_name().is_some_and(|name| !name.to_string_lossy().starts_with(disk::TEMPORARY));
    let paths = disk::children(&home.state().join("spool")).into_iter().filter(is_whole);
    paths.filter_map(|path| Some((path.clone(), serde_json::from_slice(&home.disk.read(&path).ok()??).ok()?)))
}

/// A file with no name, which is gone when it is closed or the process dies.
pub fn scratch_file(home: &Home) -> Result<File> {
    platform::create_private_folder(&home.state())
        .and_then(|()| tempfile::tempfile_in(home.state()))
        .with_context(|| disk::cannot("write in", &home.state()))
}

/// A private file for another program to read.
pub fn handover_file(folder: &Path, text: &str) -> Result<NamedTempFile> {
    let write = || {
        tempfile::Builder::new()
            .prefix("klaus-")
            .tempfile_in(folder)
            .and_then(|file| fs::write(file.path(), text).map(|()| file))
    };
    write().with_context(|| disk::cannot("write in", folder))
}

pub fn error_log_path(home: &Home) -> PathBuf {
    home.state().join("errors.log")
}

/// Takes text that is already filtered. When the log is full, its older half goes.
pub fn log_error(home: &Home, at: Timestamp, hook: &str, filtered: &str) {
    let path = error_log_path(home);
    if home.disk.is_dry_run() {
        return;
    }
    let _ = home.disk.append(&path, "", &format!("{at:.0} {hook}: {}\n", text::excerpt(filtered, 1_000)), |_, _| {});
    if let Ok(Some(log)) = home.disk.read(&path)
        && log.len() > ERROR_LOG_BYTES
    {
        let newer = log[log.len() - ERROR_LOG_BYTES / 2..].splitn(2, |&byte| byte == b'\n').last().unwrap_or_default();
        let _ = home.disk.replace(&path, newer);
    }
}

pub fn errors(home: &Home) -> Vec<(Timestamp, String)> {
    let log = home.disk.read(&error_log_path(home)).ok().flatten().map(super::decode).unwrap_or_default();
    log.lines()
        .filter_map(|line| line.split_once(' '))
        .filter_map(|(at, error)| Some((at.parse().ok()?, error.to_owned())))
        .collect()
}

/// True the first time for each key. It remembers in the system's temporary folder, for when the home cannot.
pub fn first_time_outside(temp_folder: &Path, key: Id) -> bool {
    let marked =
        platform::open_options().write(true).create_new(true).open(temp_folder.join(format!("klaus-hook-told-{key}")));
    !marked.is_err_and(|error| error.kind() == std::io::ErrorKind::AlreadyExists)
}
