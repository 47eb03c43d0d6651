//! What merging two versions of a file needs, whatever its kind. No merge writes a conflict marker.
//!
//! The merge base, which is the version that both came from, is known only by the hashes of its
//! parts. So it can be kept for years without holding text that is later forgotten.

pub mod conflict_markers;
pub mod lines;
pub mod sections;
pub mod tears;

use serde::{Deserialize, Serialize};

pub use self::conflict_markers::Hunk;
use crate::id::Id;

/// Stands for one entry or one line of a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct PartHash {
    /// An entry's id, or for a line the section of the file that it is in.
    pub key: Id,
    pub hash: Id,
    /// It is an entry or a pin, which are what the person is given counts of.
    pub counts: bool,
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
