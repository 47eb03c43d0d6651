//! BM25 with context. A conversation names its subject once and then says "it", so an exchange also
//! earns a share of its neighbours' scores and of its day's, and more the more of the query they
//! cover between them.

use std::collections::BinaryHeap;
use std::ops::Range;

use super::Query;
use crate::model::{ExchangeKey, NameHash, Page, Posting, Row};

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

pub struct Hit {
    pub exchange: ExchangeKey,
    pub score: f64,
}

/// Places, each with how often a term is there.
type Counts = Vec<(u32, u32)>;

/// An exchange or a day, as far as scoring goes.
#[derive(Default)]
struct Document {
    bytes: u64,
    score: f64,
    /// A bit for each term that it has.
    terms: u64,
}

struct Exchange {
    number: u32,
    /// The places of the exchanges around it in the same session.
    before: Option<u32>,
    after: Option<u32>,
}

/// The exchanges that a search may find. `exchanges` and `documents` are in the same order.
pub struct Ranking {
    /// Newest first, each with the places of its exchanges.
    pages: Vec<(Page, Range<usize>)>,
    exchanges: Vec<Exchange>,
    documents: Vec<Document>,
}

impl Ranking {
    pub fn with_capacity(exchanges: usize) -> Self {
        Self {
            pages: Vec::new(),
            exchanges: Vec::with_capacity(exchanges),
            documents: Vec::with_capacity(exchanges),
        }
    }

    /// Pages must come newest first.
    pub fn add_page<'a>(&mut self, page: Page, rows: impl Iterator<Item = &'a Row>) {
        let (start, mut latest_of_session) = (self.exchanges.len(), Vec::<(NameHash, u32)>::new());
        for row in rows {
            if row.begins_exchange {
                let place = self.exchanges.len() as u32;
                let latest =
                    latest_of_session.iter_mut().rfind(|(session, _)| *session == row.session);
                let before = latest.map(|(_, latest)| std::mem::replace(latest, place));
                match before {
                    Some(before) => self.exchanges[before as usize].after = Some(place),
                    // Pins that stand together have nothing to do with each other.
                    None if page != Page::PINS => latest_of_session.push((row.session, place)),
                    None => {}
                }
                self.exchanges.push(Exchange { number: row.exchange, before, after: None });
                self.documents.push(Document::default());
            }
            if let Some(place) =
                self.exchanges[start..].iter().rposition(|exchange| exchange.number == row.exchange)
            {
                self.documents[start + place].bytes += u64::from(row.text_bytes);
            }
        }
        if self.exchanges.len() > start {
            self.pages.push((page, start..self.exchanges.len()));
        }
    }

    /// The hits, best first, and of equal ones the newest. `postings` has a sorted list for each of
    /// the query's terms.
    pub fn rank(
        mut self,
        query: &Query,
        postings: &[Vec<Posting>],
    ) -> impl Iterator<Item = Hit> + use<> {
        let bytes_of = |places: &Range<usize>| {
            self.documents[places.clone()].iter().map(|document| document.bytes).sum()
        };
        let mut days: Vec<_> = self
            .pages
            .iter()
            .map(|(_, places)| Document { bytes: bytes_of(places), ..Document::default() })
            .collect();
        let mut rarities = Vec::new();
        for (term, postings) in postings.iter().enumerate() {
            let (in_exchanges, in_days) = self.counts(postings);
            let weight = if query.terms[term].is_guess { WEIGHT_OF_GUESS } else { 1.0 };
            rarities.push(add_bm25(&mut self.documents, term, weight, &in_exchanges));
            add_bm25(&mut days, term, weight, &in_days);
        }
        normalise(&mut self.documents);
        normalise(&mut days);

        let required =
            query.terms.iter().rev().fold(0, |bits, term| bits << 1 | u64::from(term.is_required));
        let mut hits = Vec::with_capacity(self.documents.len());
        for ((page, places), day) in self.pages.iter().zip(days) {
            let (is_named, of_date) = date_score(query, *page);
            let needs_no_term = query.needs_no_term() && (is_named || !query.has_only_dates);
            for place in places.clone() {
                let terms = self.documents[place].terms;
                if terms & required == required && (terms != 0 || needs_no_term) {
                    let score =
                        self.in_context(place, &rarities) + SHARE_OF_DAY * day.score + of_date;
                    // The bits of a number that is not negative sort as it does.
                    hits.push((
                        score.to_bits(),
                        ExchangeKey { page: *page, number: self.exchanges[place].number },
                    ));
                }
            }
        }
        let mut hits = BinaryHeap::from(hits);
        std::iter::from_fn(move || {
            hits.pop().map(|(score, exchange)| Hit { exchange, score: f64::from_bits(score) })
        })
    }

    /// How often a term is in each exchange that has it, and in each day, by their places.
    fn counts(&self, postings: &[Posting]) -> (Counts, Counts) {
        let (mut in_exchanges, mut in_days) = (Vec::with_capacity(postings.len()), Vec::new());
        for of_page in postings.chunk_by(|a, b| a.exchange.page == b.exchange.page) {
            let Ok(day) =
                self.pages.binary_search_by(|(page, _)| of_page[0].exchange.page.cmp(page))
            else {
                continue;
            };
            let (places, mut total) = (self.pages[day].1.clone(), 0);
            for of_exchange in of_page.chunk_by(|a, b| a.exchange == b.exchange) {
                let number = of_exchange[0].exchange.number;
                if let Ok(place) = self.exchanges[places.clone()]
                    .binary_search_by_key(&number, |exchange| exchange.number)
                {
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
    fn in_context(&self, place: usize, rarities: &[f64]) -> f64 {
        let (exchange, own) = (&self.exchanges[place], &self.documents[place]);
        let around = |shares: [f64; 2], step: fn(&Exchange) -> Option<u32>| {
            let neighbours = std::iter::successors(step(exchange), |&place| {
                step(&self.exchanges[place as usize])
            });
            neighbours
                .zip(shares)
                .map(|(place, share)| share * self.documents[place as usize].score)
                .sum::<f64>()
        };
        let nearest = [exchange.before, exchange.after].into_iter().flatten();
        let terms =
            nearest.fold(own.terms, |terms, place| terms | self.documents[place as usize].terms);
        let covered = rarities.iter().enumerate().filter(|(term, _)| terms >> term & 1 == 1);
        let covered = covered.fold(0.0, |sum, (_, rarity)| sum + rarity)
            / rarities.iter().sum::<f64>().max(f64::MIN_POSITIVE);
        own.score
            + around(SHARES_OF_BEFORE, |exchange| exchange.before)
            + around(SHARES_OF_AFTER, |exchange| exchange.after)
            + WHOLE_QUERY_COVERED * covered
    }
}

/// Adds one term's score to the documents that have it, and returns the term's weighted rarity.
fn add_bm25(documents: &mut [Document], term: usize, weight: f64, counts: &[(u32, u32)]) -> f64 {
    let (total, holding) = (documents.len() as f64, counts.len() as f64);
    let average =
        (documents.iter().map(|document| document.bytes).sum::<u64>() as f64 / total).max(1.0);
    let rarity = weight * (1.0 + (total - holding + 0.5) / (holding + 0.5)).ln();
    for &(place, count) in counts {
        let (document, count) = (&mut documents[place as usize], f64::from(count));
        let damping = K1 * (1.0 - B + B * document.bytes as f64 / average);
        document.score += rarity * count * (K1 + 1.0) / (count + damping);
        document.terms |= 1 << term;
    }
    rarity
}

/// Makes the best score 1.
fn normalise(documents: &mut [Document]) {
    let best = documents.iter().map(|document| document.score).fold(f64::MIN_POSITIVE, f64::max);
    documents.iter_mut().for_each(|document| document.score /= best);
}

/// Whether the query names the page's day, and what its exchanges gain by their date.
fn date_score(query: &Query, page: Page) -> (bool, f64) {
    let Some(day) = page.day() else { return (false, 0.0) };
    let is_named = query.periods.iter().any(|period| period.holds(day));
    let is_near_named = query.periods.iter().any(|period| period.widened().holds(day));
    let score = NAMED_DAY * (f64::from(is_named) + f64::from(is_near_named)) / 2.0
        + ONLY_DAY_NAMED * f64::from(is_named && query.has_only_dates);
    (is_named, score)
}
