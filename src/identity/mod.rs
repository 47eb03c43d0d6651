//! A file that may tell the model who it is, or how to work in a folder.

mod format;
mod resolve;

use std::path::PathBuf;

use derive_more::Display;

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
#[derive(Clone, Debug, PartialEq, Display)]
pub enum Skipped {
    #[display("it is empty")]
    Empty,
    #[display("the mode is {_0}")]
    Mode(&'static str),
    #[display("its folder gives {_0} instead")]
    Outranked(String),
    #[display("it is the same as {}", _0.display())]
    SameAs(PathBuf),
    #[display("the host loads it itself")]
    LoadedByHost,
    /// Unsafe or unreadable, which the person is told.
    Refused(String),
}
