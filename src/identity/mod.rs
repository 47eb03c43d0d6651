//! A file that may tell the model who it is, or how to work in a folder.

mod format;
mod resolve;

use std::fmt;
use std::path::PathBuf;

pub use self::format::IdentityFormat;
pub use self::resolve::resolve;

#[derive(Clone, Debug)]
pub struct ProfileFile {
    pub path: PathBuf,
    /// Empty if the file was not read.
    pub text: String,
    pub skipped: Option<Skipped>,
}

impl ProfileFile {
    pub fn name(&self) -> String {
        self.path.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }
}

/// Why a file that was found is not sent.
#[derive(Clone, Debug, PartialEq)]
pub enum Skipped {
    Empty,
    Mode(&'static str),
    Outranked(String),
    SameAs(PathBuf),
    LoadedByHost,
    /// Unsafe or unreadable, which the person is told.
    Refused(String),
}

impl fmt::Display for Skipped {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Empty => write!(f, "it is empty"),
            Self::Mode(mode) => write!(f, "the mode is {mode}"),
            Self::Outranked(name) => write!(f, "its folder gives {name} instead"),
            Self::SameAs(path) => write!(f, "it is the same as {}", path.display()),
            Self::LoadedByHost => write!(f, "the host loads it itself"),
            Self::Refused(reason) => write!(f, "{reason}"),
        }
    }
}
