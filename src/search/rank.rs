//! BM25 with context. A conversation names its subject once and then says "it", so an exchange also
//! earns a share of its neighbours' scores and of its day's, and more the more of the query they
//! cover between them.

use std::cmp::Ordering;
use std::collections::BinaryHeap;
use std::num::NonZeroU16;
use std::ops::Range;

use super::query::Query;
use super::{DocumentId, ExchangeKey, Posting, Row};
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

/// Places, each with how often a term is there.
type TermCounts = Vec<(u32, u32)>;

/// An exchange or a day, as far as scoring goes.
#[derive(Default)]
struct Scored {
    bytes: u64,
    score: f64,
    /// A bit for each term that it has.
    terms: u64,
}

/// There is one for every exchange of the history, so it is kept small.
struct Neighbours {
    number: u32,
    /// How many places away the exchanges around it in the same session are.
    before: Option<NonZeroU16>,
    after: Option<NonZeroU16>,
}

/// The exchanges that a search may find. `exchanges` and `scores` are in the same order.
pub struct Ranking {
    /// Newest first, each with the places of its exchanges.
    documents: Vec<(DocumentId, Range<usize>)>,
    exchanges: Vec<Neighbours>,
    scores: Vec<Scored>,
}

impl Ranking {
    pub fn with_capacity(exchanges: usize) -> Self {
        Self {
            documents: Vec::new(),
            exchanges: Vec::with_capacity(exchanges),
            scores: Vec::with_capacity(exchanges),
        }
    }

    /// Documents must come newest first.
    pub fn add_document<'a>(&mut self, document: DocumentId, rows: impl Iterator<Item = &'a Row>) {
        let start = self.exchanges.len();
        let mut latest_of_session = Vec::<(NameHash, usize)>::new();
        for row in rows {
            if row.begins_exchange {
                let place = self.exchanges.len();
                let latest =
                    latest_of_session.iter_mut().rfind(|(session, _)| *session == row.session);
                let mut before = None;
                if let Some((_, latest)) = latest {
                    before = u16::try_from(place - *latest).ok().and_then(NonZeroU16::new);
                    self.exchanges[std::mem::replace(latest, place)].after = before;
                } else if document != DocumentId::PINS {
                    // Pins that stand together have nothing to do with each other.
                    latest_of_session.push((row.session, place));
                }
                self.exchanges.push(Neighbours { number: row.exchange, before, after: None });
                self.scores.push(Scored::default());
            }
            if let Some(place) =
                self.exchanges[start..].iter().rposition(|exchange| exchange.number == row.exchange)
            {
                self.scores[start + place].bytes += u64::from(row.text_bytes);
            }
        }
        if self.exchanges.len() > start {
            self.documents.push((document, start..self.exchanges.len()));
        }
    }

    /// The hits, in the order in which their exchanges were added. `postings` has a sorted list for each
    /// of the query's terms.
    pub fn score(mut self, query: &Query, postings: &[Vec<Posting>]) -> Vec<Ranked> {
        let bytes_of = |places: &Range<usize>| {
            self.scores[places.clone()].iter().map(|scored| scored.bytes).sum()
        };
        let mut days: Vec<_> = self
            .documents
            .iter()
            .map(|(_, places)| Scored { bytes: bytes_of(places), ..Scored::default() })
            .collect();
        let mut rarities = Vec::new();
        let bytes = days.iter().map(|day| day.bytes).sum();
        for (term, postings) in postings.iter().enumerate() {
            let (in_exchanges, in_days) = self.counts(postings);
            let weight = if query.terms[term].is_guess { WEIGHT_OF_GUESS } else { 1.0 };
            rarities.push(add_bm25(&mut self.scores, bytes, term, weight, &in_exchanges));
            add_bm25(&mut days, bytes, term, weight, &in_days);
        }
        normalise(&mut self.scores);
        normalise(&mut days);
        let whole_query = rarities.iter().sum::<f64>().max(f64::MIN_POSITIVE);
        let shares_of_query: Vec<_> = rarities.iter().map(|rarity| rarity / whole_query).collect();

        let required =
            query.terms.iter().rev().fold(0, |bits, term| bits << 1 | u64::from(term.is_required));
        let mut hits = Vec::with_capacity(self.scores.len());
        for ((document, places), day) in self.documents.iter().zip(days) {
            let (is_named, of_date) = date_score(query, *document);
            let needs_no_term = query.needs_no_term() && (is_named || !query.has_only_dates);
            for place in places.clone() {
                let terms = self.scores[place].terms;
                if terms & required == required && (terms != 0 || needs_no_term) {
                    let score = self.in_context(place, &shares_of_query)
                        + SHARE_OF_DAY * day.score
                        + of_date;
                    hits.push(Ranked {
                        exchange: ExchangeKey {
                            document: *document,
                            number: self.exchanges[place].number,
                        },
                        score,
                        has_every_term: terms.count_ones() as usize == query.terms.len(),
                        is_by_meaning: false,
                    });
                }
            }
        }
        hits
    }

    /// How often a term is in each exchange that has it, and in each day, by their places.
    fn counts(&self, postings: &[Posting]) -> (TermCounts, TermCounts) {
        let mut in_exchanges = Vec::with_capacity(postings.len());
        let mut in_days = Vec::new();
        for of_document in postings.chunk_by(|a, b| a.exchange.document == b.exchange.document) {
            let Ok(day) = self
                .documents
                .binary_search_by(|(document, _)| of_document[0].exchange.document.cmp(document))
            else {
                continue;
            };
            let places = self.documents[day].1.clone();
            let mut total = 0;
            for of_exchange in of_document.chunk_by(|a, b| a.exchange == b.exchange) {
                let number = of_exchange[0].exchange.number;
                if let Some(place) = place_among(&self.exchanges[places.clone()], number) {
                    let count: u32 =
                        of_exchange.iter().map(|posting| u32::from(posting.count)).sum();
                    in_exchanges.push(((places.start + place) as u32, count));
                    total += count;
                }
            }
            in_days.push((day as u32, total));
        }
        (in_exchanges, in_days)
    }

    /// The exchange's own score, its shares of its neighbours', and how much of the query they
    /// cover together.
    fn in_context(&self, place: usize, shares_of_query: &[f64]) -> f64 {
        let before = |place: usize| Some(place - usize::from(self.exchanges[place].before?.get()));
        let after = |place: usize| Some(place + usize::from(self.exchanges[place].after?.get()));
        let around = |shares: [f64; 2], nearest: Option<usize>, beyond: Option<usize>| {
            let score = |place: Option<usize>| place.map_or(0.0, |place| self.scores[place].score);
            shares[0] * score(nearest) + shares[1] * score(beyond)
        };
        let own = &self.scores[place];
        let nearest = [before(place), after(place)].into_iter().flatten();
        let terms = nearest.fold(own.terms, |terms, place| terms | self.scores[place].terms);
        let covered = shares_of_query.iter().enumerate();
        let covered: f64 = covered.map(|(term, share)| share * (terms >> term & 1) as f64).sum();
        own.score
            + around(SHARES_OF_BEFORE, before(place), before(place).and_then(before))
            + around(SHARES_OF_AFTER, after(place), after(place).and_then(after))
            + WHOLE_QUERY_COVERED * covered
    }
}

fn place_among(of_document: &[Neighbours], number: u32) -> Option<usize> {
    // Unless a filter has left some out, an exchange's number is its place.
    if of_document.get(number as usize).is_some_and(|exchange| exchange.number == number) {
        return Some(number as usize);
    }
    of_document.binary_search_by_key(&number, |exchange| exchange.number).ok()
}

/// Adds one term's score to those that have it, and returns the term's weighted rarity. `bytes`
/// is the size of them all.
fn add_bm25(
    scores: &mut [Scored],
    bytes: u64,
    term: usize,
    weight: f64,
    counts: &[(u32, u32)],
) -> f64 {
    let total = scores.len() as f64;
    let holding = counts.len() as f64;
    let average = (bytes as f64 / total).max(1.0);
    let rarity = weight * (1.0 + (total - holding + 0.5) / (holding + 0.5)).ln();
    for &(place, count) in counts {
        let scored = &mut scores[place as usize];
        let count = f64::from(count);
        let damping = K1 * (1.0 - B + B * scored.bytes as f64 / average);
        scored.score += rarity * count * (K1 + 1.0) / (count + damping);
        scored.terms |= 1 << term;
    }
    rarity
}

/// Makes the best score 1.
fn normalise(scores: &mut [Scored]) {
    let best = scores.iter().map(|scored| scored.score).fold(f64::MIN_POSITIVE, f64::max);
    scores.iter_mut().for_each(|scored| scored.score /= best);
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
    let mut scores = [100, 100, 100, 900].map(|bytes| Scored { bytes, ..Scored::default() });
    add_bm25(&mut scores, 1_200, 0, 1.0, &[(0, 1)]);
    add_bm25(&mut scores, 1_200, 1, 1.0, &[(1, 1), (3, 1)]);
    let [rare, common, absent, long] = scores.map(|scored| scored.score);
    assert!(rare > common && common > long && long > absent);
}
