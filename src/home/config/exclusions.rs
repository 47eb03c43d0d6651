//! The entries of `exclude`: folders, patterns for folders, and git remotes.

use std::path::{Path, PathBuf};

use glob::{MatchOptions, Pattern};

use crate::home::{UserHome, origin, slashed};
use crate::platform;

const WILDCARDS: [char; 3] = ['*', '?', '['];

#[derive(Clone, Debug, Default)]
pub struct Exclusions {
    folders: Vec<PathBuf>,
    folder_patterns: Vec<Pattern>,
    remotes: Vec<Pattern>,
}

impl Exclusions {
    pub fn add(&mut self, written: &str, user_home: &UserHome) -> Result<(), String> {
        let pattern =
            |text: &str| Pattern::new(text).map_err(|error| format!("in `exclude`, {}", error.msg));
        let path = user_home.expand(written);
        if is_of_other_system(written) {
            return Ok(());
        } else if written.starts_with("**/") {
            self.folder_patterns.push(pattern(written)?);
        } else if path.has_root() {
            // A name may really have a bracket, so every entry counts as it stands too.
            self.folders.extend(spellings(path.clone()));
            let is_plain = |folder: &&Path| !slashed(folder).contains(WILDCARDS);
            let base = path.ancestors().find(is_plain).unwrap_or(&path);
            let rest = slashed(path.strip_prefix(base).unwrap_or(&path));
            for base in spellings(base.to_owned()).iter().filter(|_| !rest.is_empty()) {
                let base = Pattern::escape(slashed(base).trim_end_matches('/'));
                match pattern(&format!("{base}/{rest}")) {
                    Ok(pattern) => self.folder_patterns.push(pattern),
                    Err(problem) if rest.contains('*') => return Err(problem),
                    Err(_) => {}
                }
            }
        } else {
            self.remotes.push(pattern(&remote_named(written, user_home).ok_or(
                "`exclude` takes folders that start with / or ~, and remotes such as github.com/acme/*",
            )?)?);
        }
        Ok(())
    }

    pub fn is_empty(&self) -> bool {
        self.folders.is_empty() && self.folder_patterns.is_empty() && self.remotes.is_empty()
    }

    /// All that lies under an excluded folder is excluded too.
    pub fn has_folder(&self, folder: &Path) -> bool {
        self.folders.iter().any(|excluded| platform::inside(folder, excluded).is_some())
            || fits_or_lies_under(&self.folder_patterns, folder)
    }

    pub fn has_remote(&self, name: &str) -> bool {
        fits_or_lies_under(&self.remotes, Path::new(name))
    }

    /// The excluded folders on this machine, but for those that only a search of the disk would find.
    pub fn folders(&self) -> Vec<PathBuf> {
        let bounded = self.folder_patterns.iter().filter(|it| !it.as_str().contains("**"));
        let matches = bounded.flat_map(|pattern| glob::glob(pattern.as_str())).flatten().flatten();
        let mut folders: Vec<_> = self.folders.iter().cloned().chain(matches).collect();
        folders.sort();
        folders.dedup();
        folders
    }
}

fn fits_or_lies_under(patterns: &[Pattern], path: &Path) -> bool {
    let options = MatchOptions {
        case_sensitive: cfg!(target_os = "linux"),
        require_literal_separator: true,
        ..MatchOptions::new()
    };
    patterns.iter().any(|it| path.ancestors().any(|above| it.matches_path_with(above, options)))
}

/// The config travels by sync, so it may name a folder of a machine with Windows.
pub fn is_of_other_system(written: &str) -> bool {
    let has_drive =
        matches!(written.as_bytes(), [b'A'..=b'Z' | b'a'..=b'z', b':', b'/' | b'\\', ..]);
    !cfg!(windows) && (has_drive || written.starts_with(r"\\") || written.starts_with(r"~\"))
}

/// The folder as written and as it really is, since either may be what a host reports.
pub fn spellings(path: PathBuf) -> [PathBuf; 2] {
    [platform::resolved(&path), path]
}

/// Takes an address as git does, or a remote's name as we write it.
fn remote_named(written: &str, user_home: &UserHome) -> Option<String> {
    if written.contains("://") || written.contains('@') {
        return origin::name_of(written, Path::new(""), user_home);
    }
    let (host, _) = written.split_once('/')?;
    let name = written.trim_end_matches('/').trim_end_matches(".git").to_lowercase();
    let is_host = host == "*" || host.contains(['.', ':']) && !host.starts_with('.');
    // In `github.com:acme/app`, what follows the colon is no port.
    let has_path = host.split_once(':').is_some_and(|(_, rest)| rest.parse::<u16>().is_err());
    is_host.then(|| if has_path { name.replacen(':', "/", 1) } else { name })
}
