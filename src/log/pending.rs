//! A hook's payload tells a message before the transcript does, and without its id. These types let
//! the transcript's record recognise that message later, even after its text was edited or
//! forgotten.

use derive_more::Display;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Role;
use crate::id::Id;
use crate::redact::REDACTED;
use crate::text;

/// A payload and its record are usually this close in time.
pub const NEAR_SECONDS: i64 = 5;

const END_CHARS: usize = 24;

/// A hash of filtered text, with white space collapsed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, Display)]
pub enum Digest {
    #[display("{_0:08x}")]
    Whole(u32),
    /// Kept for text that is not stored: too few bits to recover a message from.
    #[display("{_0:04x}")]
    Short(u16),
}

impl Digest {
    pub fn of(filtered: &str) -> Self {
        Self::Whole(Id::of_joined(text::tidy_runs(filtered), " ").narrow())
    }

    pub fn shortened(self) -> Self {
        match self {
            Self::Whole(bits) => Self::Short((bits >> 16) as u16),
            short @ Self::Short(_) => short,
        }
    }

    pub fn agrees_with(self, other: Self) -> bool {
        self == other || self.shortened() == other || self == other.shortened()
    }

    pub fn parse(hex: &str) -> Option<Self> {
        match hex.len() {
            4 => u16::from_str_radix(hex, 16).ok().map(Self::Short),
            _ => u32::from_str_radix(hex, 16).ok().map(Self::Whole),
        }
    }
}

/// How a text starts and ends, outside its redactions. It recognises a message whose digest has
/// changed because the redaction patterns have.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TextEnds {
    head: String,
    tail: String,
    redacted: bool,
}

/// What the ends of two texts with different digests say about them.
#[derive(PartialEq)]
pub enum Likeness {
    Different,
    /// Nothing is left to compare.
    Unknown,
    SameButForRedaction,
}

impl TextEnds {
    pub fn of(filtered: &str) -> Self {
        let first = memchr::memmem::find(filtered.as_bytes(), REDACTED.as_bytes());
        let redacted = first.is_some();
        let before = &filtered[..first.unwrap_or(filtered.len())];
        let after = match first.and_then(|first| filtered[first..].rsplit_once(REDACTED)) {
            Some((_, rest)) => rest.split_once(']').map_or("", |(_, after)| after),
            None => filtered,
        };
        let visible = |c: &char| !c.is_whitespace();
        Self {
            head: before.chars().filter(visible).take(END_CHARS).collect(),
            tail: after.chars().rev().filter(visible).take(END_CHARS).collect(),
            redacted,
        }
    }

    pub fn compare(&self, other: &Self) -> Likeness {
        let shared =
            |a: &str, b: &str| (a.starts_with(b) || b.starts_with(a)).then(|| a.len().min(b.len()));
        match (shared(&self.head, &other.head), shared(&self.tail, &other.tail)) {
            _ if !self.redacted && !other.redacted => Likeness::Different,
            (Some(0), Some(0)) => Likeness::Unknown,
            (Some(_), Some(_)) => Likeness::SameButForRedaction,
            _ => Likeness::Different,
        }
    }
}

/// A message known from a payload, which its transcript record may claim.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pending {
    pub id: Id,
    pub session: String,
    pub role: Role,
    pub at: Timestamp,
    pub turn: Option<Turn>,
    pub digest: Digest,
    pub ends: TextEnds,
}

impl Pending {
    /// What may be kept of a message that must not be.
    pub fn without_text(self) -> Self {
        Self { digest: self.digest.shortened(), ends: TextEnds::default(), ..self }
    }
}

/// Stands for the host's id of a turn, which a prompt and its replies share.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, Display,
)]
#[display("{_0:08x}")]
pub struct Turn(u32);

impl Turn {
    pub fn of(prompt_id: &str) -> Self {
        Self(Id::of(prompt_id).narrow())
    }

    pub fn parse(hex: &str) -> Option<Self> {
        u32::from_str_radix(hex, 16).ok().map(Self)
    }
}
