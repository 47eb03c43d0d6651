//! What the index knows of the logs. It holds no text, only where to read it.

use jiff::civil::Date;
use serde::{Deserialize, Serialize};

use crate::id::NameHash;
use crate::log::Role;

/// The id of a file that the index covers: a day's log, or the pins. Later days are greater.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize,
)]
pub struct DocumentId(pub u32);

impl DocumentId {
    pub const PINS: Self = Self(0);

    pub fn of(day: Date) -> Self {
        Self((day.year().max(0) as u32 * 12 + day.month() as u32 - 1) * 31 + day.day() as u32)
    }

    /// `None` for the pins.
    pub fn day(self) -> Option<Date> {
        let months = self.0.checked_sub(1)? / 31;
        let day = (self.0 - 1) % 31 + 1;
        Date::new((months / 12) as i16, (months % 12 + 1) as i8, day as i8).ok()
    }
}

/// An exchange, by the order in which those of its day began. A pin counts as an exchange of its
/// document.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ExchangeKey {
    pub document: DocumentId,
    pub number: u32,
}

/// One entry that has a term.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Posting {
    pub exchange: ExchangeKey,
    /// How often, up to [`Self::MOST_COUNTED`].
    pub count: u8,
    pub traits: Traits,
}

impl Posting {
    pub const MOST_COUNTED: u8 = 4;
}

/// What is known of an entry without reading it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Traits {
    pub is_prompt: bool,
    /// It has a word such as "because" or "never".
    pub decides: bool,
    /// It has a word such as "replaced" or "instead".
    pub revises: bool,
}

/// Where an entry is, and whose.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Row {
    pub exchange: u32,
    pub begins_exchange: bool,
    pub role: Role,
    /// Seconds since the day's midnight.
    pub second: u32,
    /// Its section's place in the file.
    pub offset: u64,
    pub section_bytes: u32,
    pub text_bytes: u32,
    /// Of its id and text. It shows whether what is read there is still this entry.
    pub hash: u32,
    pub session: NameHash,
    pub project: NameHash,
}

impl Row {
    /// Puts them in the order of their file, in which they mostly are.
    pub fn sort(rows: &mut [Self]) {
        if !rows.is_sorted_by_key(|row| row.offset) {
            rows.sort_by_key(|row| row.offset);
        }
    }
}

/// What the index alone says of an exchange. Its rows say the same, but a search weighs every exchange,
/// and these are a fifth of the bytes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sketch {
    pub key: ExchangeKey,
    pub session: NameHash,
    pub project: NameHash,
    /// Of its entries' text.
    pub bytes: usize,
}

impl Sketch {
    /// The part of its exchange's sketch that is this row's.
    pub fn of(document: DocumentId, row: &Row) -> Self {
        Self {
            key: ExchangeKey { document, number: row.exchange },
            session: row.session,
            project: row.project,
            bytes: row.text_bytes as usize,
        }
    }

    /// Makes one sketch of each exchange's parts, and puts them in order.
    pub fn join(parts: &mut Vec<Self>) {
        parts.sort_by_key(|part| part.key.number);
        parts.dedup_by(|part, whole| {
            let is_same = part.key == whole.key;
            if is_same {
                whole.bytes += part.bytes;
            }
            is_same
        });
    }
}

#[test]
fn a_sketch_has_the_bytes_of_all_its_parts() {
    let part = |(number, bytes)| Sketch {
        key: ExchangeKey { document: DocumentId(1), number },
        session: NameHash(number),
        project: NameHash(0),
        bytes,
    };
    let mut parts = [(0, 5), (1, 7), (0, 20), (2, 1), (1, 100)].map(part).to_vec();
    Sketch::join(&mut parts);
    assert_eq!(parts, [(0, 25), (1, 107), (2, 1)].map(part));
}
