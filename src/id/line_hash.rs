//! Recognises a line of code in a commit, without keeping its text.

use derive_more::Display;
use serde::{Deserialize, Serialize};

use super::Id;

/// A shorter line, such as `return nil, err`, is written by everyone.
const LEAST_BYTES: usize = 16;

/// It has 24 bits: enough to tell a file's lines apart, and too few to confirm a guess at one.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, Display,
)]
#[display("{_0:06x}")]
pub struct LineHash(u32);

impl LineHash {
    /// White space does not count, so the hash outlasts a formatter.
    pub fn of(line: &str) -> Option<Self> {
        let bare: Vec<_> = line.bytes().filter(|byte| !byte.is_ascii_whitespace()).collect();
        (bare.len() >= LEAST_BYTES).then(|| Self(Id::of(bare).narrow() >> 8))
    }

    /// One line in about this many has a hash as small as this.
    pub fn rarity(self) -> usize {
        (1 << 24) / (self.0 as usize + 1)
    }

    pub fn parse(digits: &str) -> Option<Self> {
        u32::from_str_radix(digits, 16).ok().map(Self)
    }
}
