//! Scores exchanges against a prompt whose terms have been weighed.

use std::ops::Range;

use super::prompt::{Prompt, Stretch};
use super::terms::{Terms, rarity, weight_of};
use crate::log::{Role, ShownEntry};
use crate::search::{ExchangeKey, Match, Matcher, Posting, Traits, lexicon};
use crate::text;

/// The score at which an exchange is worth the model's attention.
pub const THRESHOLD: f32 = 0.85;

/// Terms that stand within this many bytes are about one thing.
const PASSAGE_BYTES: usize = 400;
/// Only this much of an entry is read.
const MOST_BYTES_JUDGED: usize = 24 << 10;
/// Two terms this close stand side by side.
const PAIR_GAP_BYTES: usize = 5;

/// What a term earns on top where the person said it, since that made it the exchange's subject.
const IN_PROMPT: f32 = 0.32;
const PER_PAIR: f32 = 0.24;
const MOST_PAIRS: usize = 2;
const DECIDES: f32 = 0.18;
/// For naming a thing that the exchange says was replaced or dropped.
const REVERSES: f32 = 0.4;
const REVERSAL_BYTES: usize = 50;
const NAMED_DAY: f32 = 0.7;
/// For a prompt that asks about the past, where the exchange has all that it asks about.
const ANSWERS_QUESTION: f32 = 0.7;

/// The cost of what the passage lacks. It grows by the root, since any prompt has words that are
/// new.
const LACKING: f32 = 0.36;
/// Two long texts share some words by chance. These are the costs for each time that one is e times
/// its usual size.
const LONG_PROMPT: f32 = 0.9;
const LONG_EXCHANGE: f32 = 0.16;
const USUAL_TERMS: f32 = 8.0;
const USUAL_BYTES: f32 = 400.0;
/// The cost of being a routine exchange: a short one that gives no reason, and shares no rare word.
const ROUTINE: f32 = 0.45;
const ROUTINE_BYTES: usize = 170;
const RARE: f32 = 0.8;

const LEAST_LONE_TERM: f32 = 0.5;

/// Shares of a term's usual weight.
const MENDED_TYPO: f32 = 0.95;
const GUESS_LACKING: f32 = 0.4;

/// What the index says of one term.
#[derive(Default)]
pub struct Evidence {
    /// How many entries have it.
    pub entries: usize,
    /// `None` for a term that is too common to list.
    pub postings: Option<Vec<Posting>>,
    /// It stands for a word that had a typo.
    pub is_mended: bool,
}

impl Evidence {
    /// A word that comes up day after day belongs to the project, and points to no one exchange.
    pub fn focus(&self) -> f32 {
        let days = self.postings.as_ref().map_or(usize::MAX, |postings| {
            postings.chunk_by(|a, b| a.exchange.document == b.exchange.document).count()
        });
        [1.0, 1.0, 1.0, 0.9, 0.82, 0.76].get(days).copied().unwrap_or(0.72)
    }

    pub fn exchanges(&self) -> usize {
        let listed =
            |postings: &Vec<Posting>| postings.chunk_by(|a, b| a.exchange == b.exchange).count();
        self.postings.as_ref().map_or(self.entries, listed)
    }
}

pub struct Question {
    pub prompt: Prompt,
    pub weights: Vec<f32>,
    /// What each term costs an exchange that lacks it.
    costs: Vec<f32>,
    /// The terms that are enough to tell an exchange by.
    rare: Terms,
    evidence: Vec<Evidence>,
    matcher: Option<Matcher>,
}

/// What an exchange shares with one view of the prompt.
#[derive(Default)]
struct Overlap {
    in_passage: Terms,
    in_prompt: Terms,

    pairs: usize,
    decides: bool,
    reverses: bool,
    /// The length of its text, or 0 before it is read.
    bytes: usize,
    is_of_named_day: bool,
}

#[derive(Clone, Copy, Default)]
pub struct Verdict {
    pub score: f32,
    pub terms: Terms,
}

impl Question {
    /// `evidence` is in the order of the prompt's terms. `exchanges` is how many the project has.
    pub fn new(prompt: Prompt, evidence: Vec<Evidence>, exchanges: usize) -> Self {
        let mut weights = Vec::new();
        let mut costs = Vec::new();
        for (term, evidence) in prompt.terms.iter().zip(&evidence) {
            let weight = term.prior
                * rarity(evidence.exchanges(), exchanges)
                * evidence.focus()
                * if evidence.is_mended { MENDED_TYPO } else { 1.0 };
            weights.push(weight);
            costs.push(if term.is_guess { GUESS_LACKING * weight } else { weight });
        }
        let rare =
            weights.iter().rev().fold(0, |rare, &weight| rare << 1 | Terms::from(weight >= RARE));
        Self { prompt, weights, costs, rare, evidence, matcher: None }
    }

    /// Each term with its weight, and whether the history has it.
    pub fn terms(&self) -> impl Iterator<Item = (&str, f32, bool)> {
        let terms = self.prompt.terms.iter().zip(&self.weights).zip(&self.evidence);
        terms.map(|((term, weight), evidence)| (&*term.text, *weight, evidence.entries > 0))
    }

    /// The exchanges that could reach the threshold once they are read, the likeliest first.
    pub fn shortlist(&self) -> Vec<ExchangeKey> {
        let mut found = Vec::new();
        let mut unlisted = 0;
        for (number, evidence) in self.evidence.iter().enumerate() {
            match &evidence.postings {
                Some(postings) => found.extend(
                    postings.iter().map(|posting| (posting.exchange, number as u8, posting.traits)),
                ),
                None => unlisted |= 1 << number,
            }
        }
        found.sort_by_key(|(exchange, ..)| *exchange);
        let mut shortlist = Vec::new();
        for of_exchange in found.chunk_by(|a, b| a.0 == b.0) {
            let exchange = of_exchange[0].0;
            let mut overlap = Overlap::default();
            let mut size_class = 0;
            let mut may_reverse = false;
            for &(_, number, Traits { is_prompt, decides, revises, size_class: size }) in
                of_exchange
            {
                overlap.in_passage |= 1 << number;
                overlap.in_prompt |= Terms::from(is_prompt) << number;
                overlap.decides |= decides;
                may_reverse |= revises && self.rare >> number & 1 == 1;
                size_class = size_class.max(size);
            }

            overlap.is_of_named_day = !self.prompt.periods.is_empty()
                && exchange.document.day().is_some_and(|day| self.prompt.names_day(day));
            // One word that many exchanges have is not worth reading them for.
            let matched = overlap.in_passage.count_ones() as usize;
            if matched == 1
                && !self.is_pointed()
                && weight_of(overlap.in_passage, &self.weights) < LEAST_LONE_TERM
            {
                continue;
            }
            let terms = overlap.in_passage | unlisted;
            let at_best = Overlap {
                in_passage: terms,
                pairs: MOST_PAIRS.min(matched - 1),
                decides: true,
                reverses: may_reverse,
                ..overlap
            };
            if self.best_score(&at_best) >= THRESHOLD {
                // In a long entry, the terms are less likely to stand together.
                shortlist.push((self.best_score(&overlap) - 0.1 * f32::from(size_class), exchange));
            }
        }
        shortlist.sort_unstable_by(|a, b| b.0.total_cmp(&a.0).then(b.1.cmp(&a.1)));
        shortlist.into_iter().map(|(_, exchange)| exchange).collect()
    }

    /// Whether the prompt points to the past by itself, so that a common word may be enough.
    fn is_pointed(&self) -> bool {
        self.prompt.asks_about_past || !self.prompt.periods.is_empty()
    }

    fn best_score(&self, overlap: &Overlap) -> f32 {
        self.prompt.views.iter().map(|view| self.score(view, overlap)).fold(f32::MIN, f32::max)
    }

    fn score(&self, view: &Stretch, overlap: &Overlap) -> f32 {
        let shared = overlap.in_passage & view.terms;
        let found = weight_of(shared, &self.weights);
        let lacking = weight_of(view.terms & !shared, &self.costs) + view.unread;
        let shared_terms = shared.count_ones() as f32;
        let all_terms = view.terms.count_ones() as f32;
        let mut score = found
            + IN_PROMPT * weight_of(overlap.in_prompt & shared, &self.weights)
            + PER_PAIR * overlap.pairs.min(MOST_PAIRS) as f32
            + DECIDES * f32::from(overlap.decides)
            + REVERSES * f32::from(overlap.reverses)
            + NAMED_DAY * f32::from(overlap.is_of_named_day)
            - LACKING * lacking.sqrt()
            - LONG_PROMPT * (all_terms / USUAL_TERMS).max(1.0).ln()
            - LONG_EXCHANGE * (overlap.bytes as f32 / USUAL_BYTES).max(1.0).ln();
        if (1..ROUTINE_BYTES).contains(&overlap.bytes)
            && !overlap.decides
            && shared & self.rare == 0
        {
            score -= ROUTINE;
        }
        if self.prompt.asks_about_past && found > 0.0 {
            let answered = found / (found + lacking)
                * (shared_terms / all_terms).sqrt()
                * (found / 0.3).min(1.0);
            score += ANSWERS_QUESTION * answered;
        }
        score
    }

    /// Reads the exchange. `day` is `None` for a pin.
    pub fn judge(&mut self, exchange: &[ShownEntry], day: Option<jiff::civil::Date>) -> Verdict {
        let matcher = self.matcher.get_or_insert_with(|| {
            Matcher::new(
                self.prompt
                    .terms
                    .iter()
                    .map(|term| &*term.text)
                    .chain(lexicon::signals().iter().map(|(term, _)| &**term)),
            )
        });
        let matches: Vec<_> = exchange
            .iter()
            .map(|entry| matcher.find(text::head(&entry.text, MOST_BYTES_JUDGED)))
            .collect();
        let verdicts = self.prompt.views.iter().map(|view| {
            let mut overlap = self.overlap(view, exchange, &matches);
            overlap.is_of_named_day = day.is_some_and(|day| self.prompt.names_day(day));
            overlap.decides |= day.is_none();
            Verdict {
                score: if overlap.in_passage == 0 { 0.0 } else { self.score(view, &overlap) },
                terms: overlap.in_passage,
            }
        });
        verdicts.max_by(|a, b| a.score.total_cmp(&b.score)).unwrap_or_default()
    }

    /// Whether the text has most of what an exchange was chosen for.
    pub fn is_about(&self, verdict: Verdict, text: &str) -> bool {
        let matches = self
            .matcher
            .iter()
            .flat_map(|matcher| matcher.find(text))
            .filter(|(number, _)| *number < self.weights.len());
        let terms = matches.fold(0, |terms: Terms, (number, _)| terms | 1 << number);
        2.0 * weight_of(terms & verdict.terms, &self.weights)
            >= weight_of(verdict.terms, &self.weights)
    }

    /// The exchange's best passage is the best stretch of its prompt, with the stretch of a reply
    /// that adds most to that.
    fn overlap(&self, view: &Stretch, exchange: &[ShownEntry], matches: &[Vec<Match>]) -> Overlap {
        let mut overlap = Overlap::default();
        let mut stretches = Vec::new();
        let bit = |number: usize| {
            if number < self.weights.len() { (1 << number) & view.terms } else { 0 }
        };
        for role in Role::ALL {
            let of_role = exchange
                .iter()
                .zip(matches)
                .filter(|(entry, _)| entry.role == role)
                .map(|(_, matches)| matches);
            let mut best = (0.0, 0, &[][..]);
            for matches in of_role {
                for stretch in stretches_of(matches, |number| bit(number) != 0) {
                    let terms = matches[stretch.clone()]
                        .iter()
                        .fold(0, |terms, (number, _)| terms | bit(*number));

                    // A term that the prompt has too still shows where the reply answers it.
                    let worth = weight_of(terms & !overlap.in_passage, &self.weights)
                        + 0.1 * weight_of(terms, &self.weights);
                    if worth > best.0 {
                        best = (worth, terms, &matches[stretch]);
                    }
                }
            }
            overlap.in_passage |= best.1;
            if role == Role::User {
                overlap.in_prompt = best.1;
            }
            stretches.push(best.2);
        }
        let is_pair = |&(a, b): &(usize, usize), two: &[Match]| {
            (two[0].0, two[1].0) == (a, b)
                && (two[0].1.end..=two[0].1.end + PAIR_GAP_BYTES).contains(&two[1].1.start)
        };
        let has_pair = |pair: &&(usize, usize)| {
            stretches.iter().any(|stretch| stretch.windows(2).any(|two| is_pair(pair, two)))
        };
        overlap.pairs = view.pairs.iter().filter(has_pair).count();
        overlap.bytes = exchange.iter().map(|entry| entry.text.len()).sum();
        let signal =
            |number: usize| Some(lexicon::signals()[number.checked_sub(self.weights.len())?].1);
        overlap.decides = matches
            .iter()
            .flatten()
            .any(|(number, _)| signal(*number).is_some_and(|signal| signal.decides));
        let is_reversal = |word: &Match, named: &Match| {
            signal(word.0).is_some_and(|signal| signal.reverses)
                && bit(named.0) & self.rare != 0
                && word.1.start.abs_diff(named.1.start) <= REVERSAL_BYTES
        };
        let mut neighbours = matches.iter().flat_map(|matches| matches.windows(2));
        overlap.reverses =
            neighbours.any(|two| is_reversal(&two[0], &two[1]) || is_reversal(&two[1], &two[0]));
        overlap
    }
}

/// For each match that counts, the matches from there to the end of a passage.
fn stretches_of(
    matches: &[Match],
    counts: impl Fn(usize) -> bool,
) -> impl Iterator<Item = Range<usize>> {
    (0..matches.len()).filter(move |&first| counts(matches[first].0)).map(|first| {
        let end = matches[first].1.start + PASSAGE_BYTES;
        first..first + matches[first..].partition_point(|(_, place)| place.start < end)
    })
}
