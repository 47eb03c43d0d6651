//! The settings of `config/config.toml`.

mod exclusions;
mod merge;
mod read;

use std::path::{Path, PathBuf};

pub use self::exclusions::Exclusions;
pub use self::merge::{ConfigFormat, is_toml};
pub use self::read::load;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mode {
    Auto,
    Classic,
    ProfileOnly,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Inject {
    Once,
    Always,
}

#[derive(Clone, Debug)]
pub struct Config {
    pub mode: Mode,
    pub inject: Inject,
    pub recall: bool,
    pub log_commands: bool,
    /// `sync = "auto"`.
    pub syncs_by_itself: bool,
    pub all_projects: bool,
    pub extra_files: Vec<String>,
    pub profile_budget: usize,
    /// The chat apps whose messages are the person's own.
    pub channels: Vec<String>,
    /// A moved folder, and the name that it had.
    pub projects: Vec<(PathBuf, String)>,
    pub exclude: Exclusions,
    /// Each pattern with its line in the file, since a message about a pattern must not quote it.
    pub redact: Vec<(usize, String)>,
    /// `exclude` or `redact` could not be read, so nothing may be recorded.
    pub privacy_unreadable: bool,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            mode: Mode::Auto,
            inject: Inject::Once,
            recall: true,
            log_commands: true,
            syncs_by_itself: false,
            all_projects: false,
            extra_files: Vec::new(),
            profile_budget: 40_000,
            channels: Vec::new(),
            projects: Vec::new(),
            exclude: Exclusions::default(),
            redact: Vec::new(),
            privacy_unreadable: false,
        }
    }
}

impl Config {
    /// Whether a line under `[projects]` names the folder, which then is no clone of anything.
    pub fn goes_by_path(&self, folder: &Path) -> bool {
        self.projects.iter().any(|(named, _)| folder.starts_with(named))
    }

    /// A channel goes by its server's name, or by `plugin:NAME:SERVER`. A tool's name has `_` in
    /// place of those colons.
    pub fn lists_channel(&self, channel: &str) -> bool {
        let channel = channel.replace(':', "_");
        self.channels.iter().any(|listed| {
            channel == listed.replace(':', "_") || channel.starts_with(&format!("plugin_{listed}_"))
        })
    }
}
