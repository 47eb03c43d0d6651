//! Finding a session among a host's files, and the command that resumes it.

use std::fs;
use std::path::{Path, PathBuf};

use crate::home::Environment;
use crate::trace::OrTrace;

/// A session's id is any text that a log holds, so it must not lead out of a folder.
pub fn plain_name(session: &str) -> Option<&str> {
    (Path::new(session).file_name()? == session).then_some(session)
}

pub fn children(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = fs::read_dir(folder).or_trace().into_iter().flatten();
    entries.filter_map(OrTrace::or_trace).map(|entry| entry.path())
}

pub fn file_name(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

/// A shell command, led by a `cd` if it must run in another folder than ours.
pub fn command_in(env: &Environment, folder: Option<&Path>, words: &[&str]) -> Option<String> {
    let command = shlex::try_join(words.iter().copied()).ok()?;
    let elsewhere = folder.filter(|folder| *folder != env.folder);
    Some(match elsewhere.and_then(|folder| shlex::try_quote(folder.to_str()?).ok()) {
        Some(folder) => format!("cd {folder} && {command}"),
        None => command,
    })
}
