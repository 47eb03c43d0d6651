//! Ranks by words and meaning together.

use std::cmp::Reverse;

use foldhash::HashMap;

use crate::search::ExchangeKey;
use crate::search::rank::{Ranked, best_first};

/// For each standard deviation by which an exchange's cosine exceeds the mean. The best score by
/// words counts 1.
const WEIGHT_OF_MEANING: f64 = 0.15;
/// A day is mostly about a few things, so its best exchange speaks for the others too.
const SHARE_OF_DAY: f64 = 0.4;
/// With no word of the query, an exchange must stand out by this many.
const LEAST_WITHOUT_WORDS: f64 = 0.7;
/// Stray matches of words would bury a paraphrase, so the best by meaning gets at least this place.
const PLACE_OF_MEANING: usize = 2;

/// Gives the best first. Both lists have the newest day first, and a day's exchanges in their order.
/// `needs_words` keeps to the hits by words, as a quoted phrase must.
pub fn blend(
    by_words: Vec<Ranked>,
    cosines: &[(ExchangeKey, f32)],
    needs_words: bool,
) -> impl Iterator<Item = Ranked> + use<> {
    let count = cosines.len().max(1) as f64;
    let values = || cosines.iter().map(|(_, cosine)| f64::from(*cosine));
    let mean = values().sum::<f64>() / count;
    let deviation = (values().map(|cosine| (cosine - mean).powi(2)).sum::<f64>() / count).sqrt();
    let standard = |cosine: f32| (f64::from(cosine) - mean) / deviation.max(1e-6);
    let best_of = |day: &[(ExchangeKey, f32)]| {
        (day[0].0.document, day.iter().map(|(_, cosine)| standard(*cosine)).fold(0.0, f64::max))
    };
    let best_of_day: HashMap<_, _> =
        cosines.chunk_by(|a, b| a.0.document == b.0.document).map(best_of).collect();
    let best_by_words = by_words.iter().map(|hit| hit.score).fold(f64::MIN_POSITIVE, f64::max);

    let mut ranked = Vec::with_capacity(by_words.len());
    let mut best_by_meaning = None;
    let mut add = |hit: Ranked, meaning: f64| {
        let of_day = best_of_day.get(&hit.exchange.document).unwrap_or(&0.0);
        // An exchange whose words match may start with another subject, so a low cosine costs it nothing.
        let bonus = WEIGHT_OF_MEANING * (meaning.max(0.0) + SHARE_OF_DAY * of_day);
        let hit = Ranked { score: hit.score / best_by_words + bonus, ..hit };
        if Some((meaning, hit)) > best_by_meaning {
            best_by_meaning = Some((meaning, hit));
        }
        ranked.push(hit);
    };
    let order = |exchange: ExchangeKey| (Reverse(exchange.document), exchange.number);
    let mut by_words = by_words.into_iter().peekable();
    for &(exchange, cosine) in cosines {
        while let Some(not_embedded) = by_words.next_if(|hit| order(hit.exchange) < order(exchange))
        {
            add(not_embedded, 0.0);
        }
        let meaning = standard(cosine);
        if let Some(hit) = by_words.next_if(|hit| hit.exchange == exchange) {
            add(hit, meaning);
        } else if meaning >= LEAST_WITHOUT_WORDS && !needs_words {
            add(
                Ranked { exchange, score: 0.0, has_every_term: false, is_by_meaning: true },
                meaning,
            );
        }
    }
    for not_embedded in by_words {
        add(not_embedded, 0.0);
    }
    with_one_moved_up(best_first(ranked), best_by_meaning.map(|(_, hit)| hit))
}

fn with_one_moved_up(
    mut ranked: impl Iterator<Item = Ranked>,
    favoured: Option<Ranked>,
) -> impl Iterator<Item = Ranked> {
    let mut top: Vec<_> = ranked.by_ref().take(PLACE_OF_MEANING + 1).collect();
    if let Some(favoured) = favoured
        && !top.contains(&favoured)
    {
        top.insert(PLACE_OF_MEANING, Ranked { score: top[PLACE_OF_MEANING].score, ..favoured });
    }
    top.into_iter().chain(ranked.filter(move |hit| Some(*hit) != favoured))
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
        // Number 1 has no vector yet.
        let cosines = [0, 2, 3, 4, 5, 6, 7, 8]
            .map(|number| (key(number), if number == 7 { 0.6 } else { 0.1 }));
        Vec::from_iter(
            blend(by_words.collect(), &cosines, needs_words).map(|hit| hit.exchange.number),
        )
    };
    assert_eq!((order(false), order(true)), (vec![0, 1, 7, 2, 3], vec![0, 1, 2, 3]));
}
