//! Short, stable names. They are stored, so the hash behind them can never change.

mod line_hash;
mod prefix;

use derive_more::Display;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64_with_seed;

pub use self::line_hash::LineHash;
pub use self::prefix::Prefix;

#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Hash,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    Display,
)]
#[display("{_0:016x}")]
pub struct Id(u64);

impl Id {
    pub fn of(bytes: impl AsRef<[u8]>) -> Self {
        Self(0).and(bytes)
    }

    /// The id of the joined text, without the memory that joining a huge one would take.
    pub fn of_joined<'a>(pieces: impl Iterator<Item = &'a str>, separator: &str) -> Self {
        let mut hasher = xxhash_rust::xxh3::Xxh3Default::new();
        for (number, piece) in pieces.enumerate() {
            hasher.update(if number == 0 { b"" } else { separator.as_bytes() });
            hasher.update(piece.as_bytes());
        }
        Self(hasher.digest())
    }

    /// The id of this and one more thing.
    pub fn and(self, bytes: impl AsRef<[u8]>) -> Self {
        Self(xxh3_64_with_seed(bytes.as_ref(), self.0))
    }

    /// Reads an id as written in a file, where a person may have made up their own.
    pub fn from_label(label: &str) -> Self {
        match u64::from_str_radix(label, 16) {
            Ok(number) if label.len() == 16 => Self(number),
            _ => Self::of(label),
        }
    }

    /// The first `digits` hex digits.
    pub fn short(self, digits: usize) -> String {
        format!("{:0digits$x}", self.0 >> (64 - 4 * digits))
    }

    /// Bytes that sort as the ids do.
    pub fn to_bytes(self) -> [u8; 8] {
        self.0.to_be_bytes()
    }

    pub fn from_bytes(bytes: [u8; 8]) -> Self {
        Self(u64::from_be_bytes(bytes))
    }

    /// The top 32 bits.
    pub fn narrow(self) -> u32 {
        (self.0 >> 32) as u32
    }
}

/// Stands for a project's or a session's name. Whatever it admits is checked again on the entry
/// itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct NameHash(pub u32);

impl NameHash {
    pub fn of(name: Option<&str>) -> Self {
        Self(name.map_or(0, |name| Id::of(name).narrow()))
    }
}
