//! Ranks by words and meaning together.

use foldhash::HashMap;

use crate::search::ExchangeKey;
use crate::search::rank::Ranked;

/// For each standard deviation by which an exchange's cosine exceeds the mean. The best score by
/// words counts 1.
const WEIGHT_OF_MEANING: f64 = 0.15;
/// A day is mostly about a few things, so its best exchange speaks for the others too.
const SHARE_OF_DAY: f64 = 0.4;
/// With no word of the query, an exchange must stand out by this many.
const LEAST_WITHOUT_WORDS: f64 = 0.7;
/// Stray matches of words would bury a paraphrase, so the best by meaning gets at least this place.
const PLACE_OF_MEANING: usize = 2;

/// `needs_words` keeps to the hits by words, as a quoted phrase must.
pub fn blend(
    by_words: impl Iterator<Item = Ranked>,
    mut cosines: HashMap<ExchangeKey, f32>,
    needs_words: bool,
) -> Vec<Ranked> {
    let count = cosines.len().max(1) as f64;
    let mean = cosines.values().map(|&cosine| f64::from(cosine)).sum::<f64>() / count;
    let variance =
        cosines.values().map(|&cosine| (f64::from(cosine) - mean).powi(2)).sum::<f64>() / count;
    let standard = |cosine: f32| (f64::from(cosine) - mean) / variance.sqrt().max(1e-6);

    let mut best_of_day = HashMap::default();
    for (exchange, &cosine) in &cosines {
        let best: &mut f64 = best_of_day.entry(exchange.document).or_default();
        *best = best.max(standard(cosine));
    }
    // An exchange whose words match may be about something else at its start, which is no fault of its.
    let bonus = |exchange: ExchangeKey, meaning: f64| {
        WEIGHT_OF_MEANING
            * (meaning.max(0.0)
                + SHARE_OF_DAY * best_of_day.get(&exchange.document).unwrap_or(&0.0))
    };

    let mut best_by_words = None;
    let mut ranked = Vec::new();
    for hit in by_words {
        let meaning = cosines.remove(&hit.exchange).map_or(0.0, standard);
        let words = hit.score / *best_by_words.get_or_insert(hit.score.max(f64::MIN_POSITIVE));
        ranked.push((meaning, Ranked { score: words + bonus(hit.exchange, meaning), ..hit }));
    }
    for (exchange, meaning) in
        cosines.into_iter().map(|(exchange, cosine)| (exchange, standard(cosine)))
    {
        if meaning >= LEAST_WITHOUT_WORDS && !needs_words {
            ranked.push((
                meaning,
                Ranked {
                    exchange,
                    score: bonus(exchange, meaning),
                    has_every_term: false,
                    is_by_meaning: true,
                },
            ));
        }
    }
    ranked.sort_unstable_by(|(_, a), (_, b)| {
        b.score.total_cmp(&a.score).then(b.exchange.cmp(&a.exchange))
    });
    let best = (0..ranked.len()).rev().max_by(|&a, &b| ranked[a].0.total_cmp(&ranked[b].0));
    if let Some(best) = best.filter(|best| *best > PLACE_OF_MEANING) {
        ranked[best].1.score = ranked[PLACE_OF_MEANING].1.score;
        ranked[PLACE_OF_MEANING..=best].rotate_right(1);
    }
    ranked.into_iter().map(|(_, hit)| hit).collect()
}

#[test]
fn the_third_place_goes_to_the_best_by_meaning_unless_words_are_needed() {
    let key = |number| ExchangeKey { number, ..ExchangeKey::default() };
    let order = |needs_words| {
        let by_words = (0..4).map(|number| Ranked {
            exchange: key(number),
            score: f64::from(20 - number),
            has_every_term: false,
            is_by_meaning: false,
        });
        let cosines =
            (0..9).map(|number| (key(number), if number == 7 { 0.6 } else { 0.1 })).collect();
        blend(by_words, cosines, needs_words)
            .iter()
            .map(|hit| hit.exchange.number)
            .collect::<Vec<_>>()
    };
    assert_eq!((order(false), order(true)), (vec![0, 1, 7, 2, 3], vec![0, 1, 2, 3]));
}
