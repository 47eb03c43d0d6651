//! What the steps of recall share: sets of terms, and their weights.

use std::ops::Range;

use crate::log::ShownEntry;
use crate::search::Match;
use crate::text;

/// A set of terms, with a bit for each by its number.
pub type Terms = u64;

pub fn weight_of(mut terms: Terms, weights: &[f32]) -> f32 {
    let mut sum = 0.0;
    while terms != 0 {
        sum += weights[terms.trailing_zeros() as usize];
        terms &= terms - 1;
    }
    sum
}

/// From 1 for a term that one exchange has, or none, down to 0 for one that all have.
pub fn rarity(holding: usize, exchanges: usize) -> f32 {
    // In a first week a word is not common merely because three exchanges of a dozen have it.
    const FEWEST_EXCHANGES: usize = 100;
    let all = (exchanges.max(FEWEST_EXCHANGES) + 1) as f32;
    ((all / holding.max(1) as f32).ln() / all.ln()).max(0.0)
}

pub fn terms_of(matches: &[Match]) -> Terms {
    matches.iter().fold(0, |terms, (number, _)| terms | 1 << number)
}

/// The terms whose matches start within these bytes.
pub fn terms_within(matches: &[Match], bytes: &Range<usize>) -> Terms {
    let before = |at: usize| matches.partition_point(|(_, place)| place.start < at);
    terms_of(&matches[before(bytes.start)..before(bytes.end)])
}

/// Only this much of an entry is read.
pub fn start_of(entry: &ShownEntry) -> &str {
    text::head(&entry.text, 24 << 10)
}
