//! BM25 with context. A conversation names its subject once and then says "it", so an exchange also earns a share of
//! its neighbours' scores and of its day's.

use jiff::civil::Date;

use super::query::{Query, Term};
use super::scan::DayScan;

const K1: f64 = 1.2;
/// Below the usual 0.75, since a long exchange mostly says more, and not the same at greater length.
const B: f64 = 0.4;

const SHARE_OF_BEFORE: f64 = 0.4;
const SHARE_OF_AFTER: f64 = 0.3;
const SHARE_OF_DAY: f64 = 0.5;
const NAMED_DAY: f64 = 1.0;

pub struct Hit {
    pub day: Date,
    /// The positions in the day of the exchange's first and last entries.
    pub entries: std::ops::RangeInclusive<u32>,
    pub score: f64,
}

/// Scores between 0 and 1, for documents given as their lengths and a row of term counts for each.
fn bm25(lengths: &[f64], counts: &[f64], terms: usize) -> Vec<f64> {
    let documents = lengths.len() as f64;
    let average = (lengths.iter().sum::<f64>() / documents).max(1.0);
    let rarity = |term| {
        let holding = counts.iter().skip(term).step_by(terms).filter(|&&count| count > 0.0).count() as f64;
        (1.0 + (documents - holding + 0.5) / (holding + 0.5)).ln()
    };
    let rarities: Vec<f64> = (0..terms).map(rarity).collect();
    let score = |(length, row): (&f64, &[f64])| {
        let damping = K1 * (1.0 - B + B * length / average);
        row.iter().zip(&rarities).map(|(count, rarity)| rarity * count * (K1 + 1.0) / (count + damping)).sum::<f64>()
    };
    let mut scores: Vec<f64> = lengths.iter().zip(counts.chunks(terms)).map(score).collect();
    let best = scores.iter().copied().fold(f64::MIN_POSITIVE, f64::max);
    scores.iter_mut().for_each(|score| *score /= best);
    scores
}

/// The best hits first, and of equal ones the newest.
pub fn rank(query: &Query, days: &[DayScan], limit: usize) -> Vec<Hit> {
    let terms = query.terms.len();
    if terms == 0 {
        return Vec::new();
    }
    let lengths: Vec<f64> = days.iter().flat_map(|day| &day.exchanges).map(|exchange| exchange.bytes.into()).collect();
    let counts: Vec<f64> = days.iter().flat_map(|day| &day.counts).map(|&count| count.into()).collect();
    let own_scores = bm25(&lengths, &counts, terms);

    let days: Vec<&DayScan> = days.iter().filter(|day| !day.exchanges.is_empty()).collect();
    let lengths: Vec<f64> =
        days.iter().map(|day| day.exchanges.iter().map(|exchange| f64::from(exchange.bytes)).sum()).collect();
    let total = |day: &DayScan, term| day.counts.iter().skip(term).step_by(terms).map(|&count| f64::from(count)).sum();
    let counts: Vec<f64> = days.iter().flat_map(|day| (0..terms).map(|term| total(day, term))).collect();
    let day_scores = bm25(&lengths, &counts, terms);

    let (mut hits, mut later_scores) = (Vec::new(), &own_scores[..]);
    for (day, day_score) in days.into_iter().zip(day_scores) {
        let own = later_scores.split_off(..day.exchanges.len()).unwrap_or_default();
        let named = query.periods.iter().any(|period| period.holds(day.day));
        let near_named = query.periods.iter().any(|period| period.widened().holds(day.day));
        let of_day = SHARE_OF_DAY * day_score + NAMED_DAY * (f64::from(named) + f64::from(near_named)) / 2.0;
        for ((exchange, row), &score) in day.exchanges.iter().zip(day.counts.chunks(terms)).zip(own) {
            let lacks_phrase = query
                .terms
                .iter()
                .zip(row)
                .any(|(term, &count)| count == 0 && matches!(term, Term::Sequence { required: true, .. }));
            if lacks_phrase || score == 0.0 && !(named && query.only_dates) {
                continue;
            }
            let neighbour = |number: Option<u32>| number.map_or(0.0, |number| own[number as usize]);
            let around = SHARE_OF_BEFORE * neighbour(exchange.before) + SHARE_OF_AFTER * neighbour(exchange.after);
            let when_asked = if query.only_dates && named { 2.0 } else { 0.0 };
            hits.push(Hit {
                day: day.day,
                entries: exchange.first_entry..=exchange.last_entry,
                score: score + around + of_day + when_asked,
            });
        }
    }
    let better_first = |a: &Hit, b: &Hit| {
        b.score.total_cmp(&a.score).then_with(|| (b.day, b.entries.start()).cmp(&(a.day, a.entries.start())))
    };
    if limit < hits.len() {
        hits.select_nth_unstable_by(limit, better_first);
        hits.truncate(limit);
    }
    hits.sort_unstable_by(better_first);
    hits
}
