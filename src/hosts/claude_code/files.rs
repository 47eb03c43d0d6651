//! Where the client's settings files are.

use std::path::{Path, PathBuf};

use super::{config_folder, starting_folder};
use crate::home::Environment;
use crate::home::main_checkout_of;
use crate::hosts::Level;

const LOCAL: &str = ".claude/settings.local.json";

const MANAGED_FOLDER: &str = if cfg!(target_os = "macos") {
    "/Library/Application Support/ClaudeCode"
} else if cfg!(windows) {
    r"C:\Program Files\ClaudeCode"
} else {
    "/etc/claude-code"
};

/// The files that count for a session in a folder, each of which outranks those before it.
pub fn of_folder(config: &Path, folder: &Path) -> Vec<(Level, PathBuf)> {
    let repository = folder
        .ancestors()
        .find_map(|folder| Some((folder, folder.join(".git").metadata().ok()?.is_file())));
    // A worktree shares the local settings of its repository.
    let repository = repository.map(|(root, is_link)| {
        is_link.then(|| main_checkout_of(root)).flatten().unwrap_or_else(|| root.to_owned())
    });
    let mut files = vec![
        (Level::User, config.join("settings.json")),
        (Level::Project, folder.join(".claude/settings.json")),
        (Level::Local, folder.join(LOCAL)),
    ];
    files.extend(
        repository
            .filter(|root| *root != folder && !config.starts_with(root))
            .map(|root| (Level::Local, root.join(LOCAL))),
    );
    files
}

pub fn here(env: &Environment) -> Vec<(Level, PathBuf)> {
    of_folder(&config_folder(env), &starting_folder(env).unwrap_or_else(|| env.folder.clone()))
}

/// The file that `install` edits. Local settings belong at the repository's root, unless this
/// folder has its own.
pub fn to_edit(env: &Environment, level: Level) -> PathBuf {
    let mut paths: Vec<_> =
        here(env).into_iter().filter(|(own, _)| *own == level).map(|(_, path)| path).collect();
    paths.swap_remove(paths.iter().position(|path| path.exists()).unwrap_or(paths.len() - 1))
}

/// The file in which the client keeps the person's servers, and what they have approved. It prefers one
/// under its old name.
pub fn own_state(env: &Environment) -> PathBuf {
    let old = config_folder(env).join(".config.json");
    let folder = env.path_variable("CLAUDE_CONFIG_DIR").unwrap_or_else(|| env.resolve("~"));
    if old.exists() { old } else { folder.join(".claude.json") }
}

/// An administrator's files, which outrank all others.
pub fn managed(env: &Environment) -> Vec<PathBuf> {
    let folder =
        env.path_variable("KLAUS_MANAGED_SETTINGS").unwrap_or_else(|| MANAGED_FOLDER.into());
    let entries =
        std::fs::read_dir(folder.join("managed-settings.d")).into_iter().flatten().flatten();
    let mut parts: Vec<_> = entries
        .map(|entry| entry.path())
        .filter(|path| path.extension().is_some_and(|end| end == "json"))
        .collect();
    parts.sort();
    [vec![folder.join("managed-settings.json")], parts].concat()
}
