//! BM25 with context. A conversation names its subject once and then says "it", so an exchange also
//! earns a share of its neighbours' scores and of its day's, and more the more of the query they
//! cover between them.

use std::cmp::Ordering;
use std::collections::BinaryHeap;
use std::num::NonZeroU16;
use std::ops::Range;

use super::query::Query;
use super::{DocumentId, ExchangeKey, Posting, Sketch};
use crate::id::NameHash;

const K1: f64 = 1.2;
/// Below the usual 0.75, since a long exchange mostly says more, and not the same at greater
/// length.
const B: f64 = 0.4;

/// For the nearest exchange of the session, and for the one beyond it.
const SHARES_OF_BEFORE: [f64; 2] = [0.4, 0.2];
const SHARES_OF_AFTER: [f64; 2] = [0.3, 0.15];
const WHOLE_QUERY_COVERED: f64 = 0.5;
const SHARE_OF_DAY: f64 = 0.5;
/// A word that the history lacks may be spelt right, so a guess at it must not outweigh the others.
const WEIGHT_OF_GUESS: f64 = 0.5;
const NAMED_DAY: f64 = 1.0;
/// Where a query says nothing but when, this puts that day above any that only mention it.
const ONLY_DAY_NAMED: f64 = 3.0;

#[derive(Clone, Copy)]
pub struct Ranked {
    pub exchange: ExchangeKey,
    pub score: f64,
    pub has_every_term: bool,
    /// It has none of the query's words.
    pub is_by_meaning: bool,
}

/// Of two with the same score, the newer is the better.
impl Ord for Ranked {
    fn cmp(&self, other: &Self) -> Ordering {
        self.score.total_cmp(&other.score).then_with(|| self.exchange.cmp(&other.exchange))
    }
}

impl PartialOrd for Ranked {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Ranked {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Ranked {}

/// Sorts only as far as is read, which is mostly ten of many thousands.
pub fn best_first(ranked: Vec<Ranked>) -> impl Iterator<Item = Ranked> {
    let mut heap = BinaryHeap::from(ranked);
    std::iter::from_fn(move || heap.pop())
}

/// An exchange that a search may find. There is one for all of the history, so it is kept small.
struct Candidate {
    number: u32,
    bytes: u32,
    /// How many places away the exchanges around it in the same session are.
    before: Option<NonZeroU16>,
    after: Option<NonZeroU16>,
}

/// A day's log, or the pins.
struct Day {
    document: DocumentId,
    /// Of its candidates.
    places: Range<usize>,
    bytes: u64,
}

#[derive(Clone, Copy, Default)]
struct Scored {
    score: f64,
    /// A bit for each term that it has.
    terms: u64,
}

/// How often a term is in the candidate or the day at this place.
struct Count {
    place: u32,
    times: u32,
}

/// What one term is worth among the exchanges, or among the days.
struct Bm25 {
    rarity: f64,
    average_bytes: f64,
}

impl Bm25 {
    /// `holding` of the `total` have the term, and `bytes` is the size of them all.
    fn new(weight: f64, holding: usize, total: usize, bytes: u64) -> Self {
        let (holding, total) = (holding as f64, total as f64);
        Self {
            rarity: weight * (1.0 + (total - holding + 0.5) / (holding + 0.5)).ln(),
            average_bytes: (bytes as f64 / total).max(1.0),
        }
    }

    fn score(&self, times: u32, bytes: f64) -> f64 {
        let times = f64::from(times);
        let damping = K1 * (1.0 - B + B * bytes / self.average_bytes);
        self.rarity * times * (K1 + 1.0) / (times + damping)
    }
}

pub struct Ranking {
    /// Newest first.
    days: Vec<Day>,
    candidates: Vec<Candidate>,
}

impl Ranking {
    pub fn with_capacity(exchanges: usize) -> Self {
        Self { days: Vec::new(), candidates: Vec::with_capacity(exchanges) }
    }

    /// Documents must come newest first.
    pub fn add_document<'a>(
        &mut self,
        document: DocumentId,
        sketches: impl Iterator<Item = &'a Sketch>,
    ) {
        let start = self.candidates.len();
        let mut latest_of_session = Vec::<(NameHash, usize)>::new();
        let mut bytes = 0;
        for sketch in sketches {
            let place = self.candidates.len();
            let latest =
                latest_of_session.iter_mut().rfind(|(session, _)| *session == sketch.session);
            let mut before = None;
            if let Some((_, latest)) = latest {
                before = u16::try_from(place - *latest).ok().and_then(NonZeroU16::new);
                self.candidates[std::mem::replace(latest, place)].after = before;
            } else if document != DocumentId::PINS {
                // Pins that stand together have nothing to do with each other.
                latest_of_session.push((sketch.session, place));
            }
            let number = sketch.key.number;
            self.candidates.push(Candidate {
                number,
                bytes: sketch.bytes as u32,
                before,
                after: None,
            });
            bytes += sketch.bytes as u64;
        }
        if self.candidates.len() > start {
            self.days.push(Day { document, places: start..self.candidates.len(), bytes });
        }
    }

    /// The hits, in the order in which their exchanges were added. `postings` has a sorted list for each
    /// of the query's terms.
    pub fn score(self, query: &Query, postings: &[Vec<Posting>]) -> Vec<Ranked> {
        let (mut terms, of_days) = self.weigh(query, postings);
        let whole_query =
            terms.iter().map(|(bm25, _)| bm25.rarity).sum::<f64>().max(f64::MIN_POSITIVE);
        let shares_of_query: Vec<_> =
            terms.iter().map(|(bm25, _)| bm25.rarity / whole_query).collect();
        let required =
            query.terms.iter().rev().fold(0, |bits, term| bits << 1 | u64::from(term.is_required));

        let mut hits = Vec::with_capacity(self.candidates.len());
        // A hit's words count in proportion to the best exchange's, which is known only at the end.
        let mut for_words = Vec::with_capacity(self.candidates.len());
        let mut best = f64::MIN_POSITIVE;
        for (day, of_day) in self.days.iter().zip(of_days) {
            let candidates = &self.candidates[day.places.clone()];
            let scores = self.score_exchanges(day, &mut terms);
            best = scores.iter().map(|scored| scored.score).fold(best, f64::max);
            let (is_named, of_date) = date_score(query, day.document);
            let needs_no_term = query.needs_no_term() && (is_named || !query.has_only_dates);
            for (place, &Scored { terms, .. }) in scores.iter().enumerate() {
                if terms & required == required && (terms != 0 || needs_no_term) {
                    let around = in_context(candidates, &scores, place);
                    let covered = shares_of_query.iter().enumerate();
                    let covered: f64 = covered
                        .map(|(term, share)| share * (around.terms >> term & 1) as f64)
                        .sum();
                    for_words.push(around.score);
                    hits.push(Ranked {
                        exchange: ExchangeKey {
                            document: day.document,
                            number: candidates[place].number,
                        },
                        score: WHOLE_QUERY_COVERED * covered + SHARE_OF_DAY * of_day + of_date,
                        has_every_term: terms.count_ones() as usize == query.terms.len(),
                        is_by_meaning: false,
                    });
                }
            }
        }
        for (hit, score) in hits.iter_mut().zip(for_words) {
            hit.score += score / best;
        }
        hits
    }

    /// Each term's worth and counts among the exchanges, and each day's score, of which the best is 1.
    fn weigh(
        &self,
        query: &Query,
        postings: &[Vec<Posting>],
    ) -> (Vec<(Bm25, Vec<Count>)>, Vec<f64>) {
        let bytes = self.days.iter().map(|day| day.bytes).sum();
        let mut terms = Vec::new();
        let mut of_days = vec![0.0; self.days.len()];
        for (term, postings) in query.terms.iter().zip(postings) {
            let (in_exchanges, in_days) = self.counts(postings);
            let weight = if term.is_guess { WEIGHT_OF_GUESS } else { 1.0 };
            let bm25 = Bm25::new(weight, in_days.len(), self.days.len(), bytes);
            for Count { place, times } in in_days {
                of_days[place as usize] +=
                    bm25.score(times, self.days[place as usize].bytes as f64);
            }
            let bm25 = Bm25::new(weight, in_exchanges.len(), self.candidates.len(), bytes);
            terms.push((bm25, in_exchanges));
        }
        let best = of_days.iter().copied().fold(f64::MIN_POSITIVE, f64::max);
        for score in of_days.iter_mut() {
            *score /= best;
        }
        (terms, of_days)
    }

    /// A term's counts in the exchanges that have it, and in the days. The newest day's come last.
    fn counts(&self, postings: &[Posting]) -> (Vec<Count>, Vec<Count>) {
        let mut in_exchanges = Vec::with_capacity(postings.len());
        let mut in_days = Vec::new();
        let mut oldest_first = self.days.iter().enumerate().rev().peekable();
        for of_document in postings.chunk_by(|a, b| a.exchange.document == b.exchange.document) {
            let document = of_document[0].exchange.document;
            while oldest_first.next_if(|(_, day)| day.document < document).is_some() {}
            let Some((place_of_day, day)) =
                oldest_first.next_if(|(_, day)| day.document == document)
            else {
                continue;
            };
            let mut total = 0;
            for of_exchange in of_document.chunk_by(|a, b| a.exchange == b.exchange) {
                let number = of_exchange[0].exchange.number;
                if let Some(place) = place_among(&self.candidates[day.places.clone()], number) {
                    let times = of_exchange.iter().map(|posting| u32::from(posting.count)).sum();
                    in_exchanges.push(Count { place: (day.places.start + place) as u32, times });
                    total += times;
                }
            }
            in_days.push(Count { place: place_of_day as u32, times: total });
        }
        (in_exchanges, in_days)
    }

    /// Each of the day's exchanges by itself. This takes the day's counts, so the days must come newest
    /// first.
    fn score_exchanges(&self, day: &Day, terms: &mut [(Bm25, Vec<Count>)]) -> Vec<Scored> {
        let mut scores = vec![Scored::default(); day.places.len()];
        for (term, (bm25, counts)) in terms.iter_mut().enumerate() {
            while let Some(count) = counts.pop_if(|count| (count.place as usize) < day.places.end) {
                let place = count.place as usize;
                let scored = &mut scores[place - day.places.start];
                scored.score += bm25.score(count.times, self.candidates[place].bytes.into());
                scored.terms |= 1 << term;
            }
        }
        scores
    }
}

/// An exchange's score with its shares of its neighbours', and the terms that it has together with the
/// nearest two. Both lists are of its day.
fn in_context(candidates: &[Candidate], scores: &[Scored], place: usize) -> Scored {
    let before = |place: usize| Some(place - usize::from(candidates[place].before?.get()));
    let after = |place: usize| Some(place + usize::from(candidates[place].after?.get()));
    let around = |shares: [f64; 2], nearest: Option<usize>, beyond: Option<usize>| {
        let score = |place: Option<usize>| place.map_or(0.0, |place| scores[place].score);
        shares[0] * score(nearest) + shares[1] * score(beyond)
    };
    let nearest = [before(place), after(place)].into_iter().flatten();
    Scored {
        score: scores[place].score
            + around(SHARES_OF_BEFORE, before(place), before(place).and_then(before))
            + around(SHARES_OF_AFTER, after(place), after(place).and_then(after)),
        terms: nearest.fold(scores[place].terms, |terms, place| terms | scores[place].terms),
    }
}

fn place_among(of_day: &[Candidate], number: u32) -> Option<usize> {
    // Unless a filter has left some out, an exchange's number is its place.
    if of_day.get(number as usize).is_some_and(|exchange| exchange.number == number) {
        return Some(number as usize);
    }
    of_day.binary_search_by_key(&number, |exchange| exchange.number).ok()
}

/// Whether the query names the document's day, and what its exchanges gain by their date.
fn date_score(query: &Query, document: DocumentId) -> (bool, f64) {
    let Some(day) = document.day() else { return (false, 0.0) };
    let is_named = query.periods.iter().any(|period| period.holds(day));
    let is_near_named = query.periods.iter().any(|period| period.widened().holds(day));
    let score = NAMED_DAY * (f64::from(is_named) + f64::from(is_near_named)) / 2.0
        + ONLY_DAY_NAMED * f64::from(is_named && query.has_only_dates);
    (is_named, score)
}

#[test]
fn a_rarer_term_and_a_shorter_text_score_more() {
    let [rare, common] = [1, 2].map(|holding| Bm25::new(1.0, holding, 4, 1_200));
    assert!(rare.score(1, 100.0) > common.score(1, 100.0));
    assert!(common.score(1, 100.0) > common.score(1, 900.0) && common.score(1, 900.0) > 0.0);
}
