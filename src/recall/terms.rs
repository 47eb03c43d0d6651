//! What the steps of recall share: sets of terms, and their weights.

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
