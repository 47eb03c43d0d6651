//! Finding a session among a host's files, and the command that resumes it.

use std::fs;
use std::path::{Path, PathBuf};

use super::settings::Shell;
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
    let shell = if cfg!(windows) { Shell::PowerShell } else { Shell::Posix };
    let command = words.iter().map(|word| shell.quote(word)).collect::<Option<Vec<_>>>()?.join(" ");
    let elsewhere = folder
        .filter(|folder| *folder != env.folder)
        .and_then(|folder| shell.quote(folder.to_str()?));
    Some(match (elsewhere, shell) {
        (None, _) => command,
        (Some(folder), Shell::Posix) => format!("cd {folder} && {command}"),
        // The PowerShell that comes with Windows has no `&&`, and its `cd` takes brackets for wildcards.
        (Some(folder), Shell::PowerShell) => format!("cd -LiteralPath {folder}; {command}"),
    })
}
