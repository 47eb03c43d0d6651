//! Keeps the vectors, in a file for each day. An exchange is known by a hash of its entries, so one
//! that was edited simply has no vector yet.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::Result;
use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use crate::home::{Caches, Home, state};
use crate::id::Id;
use crate::search::{DocumentId, ExchangeKey, Index, Row};

const PATIENCE: Duration = Duration::from_secs(2);

/// An exchange, with a hash that changes when its text does.
#[derive(Clone, Copy)]
pub struct ExchangeVersion {
    pub key: ExchangeKey,
    pub content: Id,
}

/// A byte for each number, which changes a cosine by about 0.001 and takes a quarter of the room.
#[derive(Clone, Serialize, Deserialize)]
pub struct Vector {
    #[serde(with = "serde_bytes")]
    bytes: Vec<u8>,
    length: f32,
}

impl Vector {
    pub fn of(values: &[f32]) -> Self {
        let largest =
            values.iter().fold(f32::MIN_POSITIVE, |largest, value| value.abs().max(largest));
        let bytes: Vec<_> =
            values.iter().map(|value| (value / largest * 127.0).round() as i8 as u8).collect();
        Self { length: dot(&bytes, &bytes).sqrt().max(1.0), bytes }
    }

    pub fn cosine(&self, other: &Self) -> f32 {
        dot(&self.bytes, &other.bytes) / (self.length * other.length)
    }
}

fn dot(left: &[u8], right: &[u8]) -> f32 {
    left.iter()
        .zip(right)
        .map(|(&a, &b)| i32::from(i16::from(a as i8) * i16::from(b as i8)))
        .sum::<i32>() as f32
}

/// The version of the model, and the vectors by their exchanges' contents.
type Saved = (Id, Vec<(Id, Vector)>);

pub struct Vectors {
    model: Id,
    by_content: HashMap<Id, Vector>,
}

impl Vectors {
    pub fn new(model: Id) -> Self {
        Self { model, by_content: HashMap::default() }
    }

    pub fn get(&self, content: Id) -> Option<&Vector> {
        self.by_content.get(&content)
    }

    pub fn add(&mut self, vectors: impl Iterator<Item = (Id, Vector)>) {
        self.by_content.extend(vectors);
    }

    /// Reads the files that it needs for these exchanges, and returns those that still have no vector.
    pub fn load_for(&mut self, home: &Home, exchanges: &[ExchangeVersion]) -> Vec<ExchangeVersion> {
        let mut missing = Vec::new();
        self.by_content.reserve(exchanges.len().saturating_sub(self.by_content.len()));
        for of_day in exchanges.chunk_by(|a, b| a.key.document == b.key.document) {
            if of_day.iter().any(|exchange| self.get(exchange.content).is_none()) {
                let saved = state::load::<Saved>(home, &path_of(home, of_day[0].key.document));
                self.by_content.extend(
                    saved
                        .into_iter()
                        .filter(|(model, _)| *model == self.model)
                        .flat_map(|(_, vectors)| vectors),
                );
                missing.extend(
                    of_day.iter().rev().filter(|exchange| self.get(exchange.content).is_none()),
                );
            }
        }
        missing
    }

    /// Writes the days of the new exchanges, each with no vector but those of `all`.
    pub fn save(
        &self,
        caches: &Caches,
        new: &[ExchangeVersion],
        all: &[ExchangeVersion],
    ) -> Result<()> {
        for document in new.iter().map(|exchange| exchange.key.document).collect::<BTreeSet<_>>() {
            let of_day = all.iter().filter(|exchange| exchange.key.document == document);
            let saved: Saved = (
                self.model,
                of_day
                    .filter_map(|exchange| {
                        Some((exchange.content, self.get(exchange.content)?.clone()))
                    })
                    .collect(),
            );
            let lock = caches.lock(Instant::now() + PATIENCE)?;
            state::save(&lock, &path_of(&lock, document), &saved)?;
        }
        Ok(())
    }
}

/// It is named after its log, as [`Caches::clear`] expects.
fn path_of(home: &Home, document: DocumentId) -> PathBuf {
    let source = document.day().map_or_else(|| home.pins(), |day| home.log(day));
    state::vectors_folder(home).join(source.file_stem().unwrap_or_default())
}

/// The exchanges that begin with a wanted row, newest day first.
pub fn exchange_versions(
    index: &Index,
    has_document: impl Fn(DocumentId) -> bool,
    has_row: &dyn Fn(&Row) -> bool,
) -> Result<Vec<ExchangeVersion>> {
    let mut exchanges = Vec::<ExchangeVersion>::new();
    index.rows_by_document(|document, rows| {
        let start = exchanges.len();
        for row in rows.iter().filter(|row| has_document(document) && has_row(row)) {
            let key = ExchangeKey { document, number: row.exchange };
            exchanges.extend(
                row.begins_exchange.then_some(ExchangeVersion { key, content: Id::default() }),
            );
            if let Some(exchange) =
                exchanges[start..].iter_mut().rfind(|exchange| exchange.key == key)
            {
                exchange.content = with_row(exchange.content, row);
            }
        }
    })?;
    Ok(exchanges)
}

pub fn content_of(rows: &[Row]) -> Id {
    rows.iter().fold(Id::default(), with_row)
}

fn with_row(content: Id, row: &Row) -> Id {
    content.and((u64::from(row.hash) << 32 | u64::from(row.text_bytes)).to_le_bytes())
}

#[test]
fn a_byte_for_each_number_keeps_the_cosine() {
    let [a, b] = [[0.6, 0.8, 0.0], [0.0, -0.6, 0.8]].map(|values| Vector::of(&values));
    assert!((a.cosine(&b) + 0.48).abs() < 0.005 && (a.cosine(&a) - 1.0).abs() < 0.001);
}
