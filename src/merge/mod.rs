//! What merging two versions of a file needs, whatever its kind. No merge writes a conflict marker.
//!
//! The merge base, which is the version that both came from, is known only by the hashes of its
//! parts. So it can be kept for years without holding text that is later forgotten.

pub mod conflict_markers;
pub mod lines;
pub mod sections;

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

pub use self::conflict_markers::Hunk;
use crate::id::Id;

/// Stands for one entry, pin or line of a file.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct PartHash {
    /// An entry's id, or for a line the section of the file that it is in.
    pub key: Id,
    pub hash: Id,
    pub kind: PartKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum PartKind {
    /// A title, a blank line or the like, which says nothing by itself.
    Filler,
    Line,
    /// An entry or a pin that was typed by hand, and so is known only by its words.
    Unnamed,
    Entry,
    /// What a log notes of a command or an edit.
    Action,
    Pin(Id),
}

/// A part with its text.
pub type Part<'a> = (PartHash, Cow<'a, str>);

impl PartHash {
    pub fn of_line(key: Id, hash: Id, line: &str) -> Self {
        let says_something = line.contains(char::is_alphanumeric) && !line.starts_with("# ");
        Self { key, hash, kind: if says_something { PartKind::Line } else { PartKind::Filler } }
    }

    /// What it keeps through an edit.
    pub fn id(&self) -> Option<Id> {
        match self.kind {
            PartKind::Entry | PartKind::Action => Some(self.key),
            PartKind::Pin(id) => Some(id),
            PartKind::Filler | PartKind::Line | PartKind::Unnamed => None,
        }
    }

    /// Entries and pins are what the person is given counts of.
    pub fn counts(&self) -> bool {
        matches!(self.kind, PartKind::Unnamed | PartKind::Entry | PartKind::Pin(_))
    }

    pub fn is_line(&self) -> bool {
        matches!(self.kind, PartKind::Filler | PartKind::Line)
    }
}

/// Two parts are the same if their text and their place are.
impl PartialEq for PartHash {
    fn eq(&self, other: &Self) -> bool {
        (self.key, self.hash) == (other.key, other.hash)
    }
}

impl Eq for PartHash {}

impl std::hash::Hash for PartHash {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        (self.key, self.hash).hash(state);
    }
}

/// Whether a crash has left zeros where data never reached the disk. A message may hold a single
/// NUL, as pasted output sometimes does.
pub fn has_zeros(text: &[u8]) -> bool {
    text.ends_with(b"\0") || memchr::memmem::find(text, b"\0\0\0\0").is_some()
}

#[derive(Default)]
pub struct Merged {
    pub text: String,
    /// Both sides changed the same thing, and both versions were kept.
    pub has_clash: bool,
    /// What else the person should know of how it was merged.
    pub remarks: Vec<String>,
}

impl Merged {
    pub fn without_clash(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }
}

/// The same for a text whatever its line ends.
pub fn content_hash(text: &str) -> Id {
    let text = text.trim_ascii_end();
    if text.contains('\r') { Id::of(text.replace('\r', "")) } else { Id::of(text) }
}
