//! Paths as people write them, and as they are stored.

use std::path::{Component, Path, PathBuf};

use crate::platform;

/// The folder that `~` stands for.
#[derive(Clone, Debug)]
pub struct UserHome(pub PathBuf);

impl UserHome {
    /// The path with `~` for the home, and `/` between folders on every system.
    pub fn abbreviate(&self, path: &Path) -> String {
        match platform::inside(path, &self.0) {
            Some(rest) if rest.as_os_str().is_empty() => "~".to_owned(),
            Some(rest) => format!("~/{}", slashed(rest)),
            None => slashed(path),
        }
    }

    pub fn expand(&self, path: impl AsRef<Path>) -> PathBuf {
        let path = &*platform::native(path.as_ref());
        path.strip_prefix("~")
            .map_or_else(|_| path.to_owned(), |rest| self.0.join(rest))
            .components()
            .collect()
    }
}

/// With `/` between folders on every system.
pub fn slashed(path: &Path) -> String {
    path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
}

/// The path with `.` and `..` worked out, whether or not it exists.
pub fn without_dots(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for part in path.components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir => _ = plain.pop(),
            _ => plain.push(part),
        }
    }
    plain
}
