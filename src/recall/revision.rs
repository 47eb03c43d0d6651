//! Finds the later exchange that takes a decision back. A stale decision alone is worse than
//! silence.
//!
//! The later one often has none of the prompt's words: the prompt says "background jobs", the
//! decision says "Celery for background jobs", and the reversal says only "replaced Celery". So it
//! is looked for by the words of the decision.

use super::passage::{Passage, sentences};
use super::question::{Evidence, Question, Verdict};
use super::terms::{Terms, rarity, weight_of};
use crate::log::{Role, ShownEntry};
use crate::search::{Commonness, ExchangeKey, Matcher, Signal, TermKind, lexicon, words};
use crate::text;

const MOST_TERMS: usize = 24;
const MOST_BYTES_READ: usize = 24 << 10;

/// What is replaced stands this close to the word that says so.
const NAMING_BYTES: usize = 60;

/// How much of the decision a sentence must name beside a word such as "replaced", and how much the
/// exchange must name in all.
const NAMED_BY_REVERSAL: f32 = 0.75;
const SHARED_BY_REVERSAL: f32 = 0.95;
/// The same beside a word such as "now", which mostly takes nothing back. Here only the terms that
/// the prompt asked about count as named.
const NAMED_BY_CHANGE: f32 = 0.75;
const SHARED_BY_CHANGE: f32 = 2.0;

/// What a recalled passage is about.
pub struct Subject {
    pub terms: Vec<String>,
    weights: Vec<f32>,
    /// The terms that the prompt has too.
    asked: Terms,
}

impl Subject {
    pub fn of(question: &Question, verdict: Verdict, passage: &Passage) -> Self {
        let matched = question
            .prompt
            .terms
            .iter()
            .enumerate()
            .filter(|(number, _)| verdict.terms >> number & 1 == 1);
        // What the prompt asked about counts for more than the passage's other words.
        let mut terms: Vec<_> =
            matched.map(|(_, term)| (term.text.clone(), 1.3 * term.prior)).collect();
        for text in passage.asked.iter().chain(&passage.answered) {
            words::each_token(text, |_, token| {
                words::each_term(token, |term, kind| {
                    let prior = match lexicon::commonness(term) {
                        _ if kind == TermKind::Character
                            || term.len() < 3
                            || term.starts_with(|c: char| c.is_ascii_digit()) =>
                        {
                            return;
                        }
                        Commonness::Chatter | Commonness::Common => return,
                        _ if matches!(kind, TermKind::Piece | TermKind::Pair) => 0.4,
                        Commonness::Ordinary => 0.5,
                        Commonness::Rare => 1.0,
                    };
                    if terms.iter().all(|(known, _)| known != term) && !Signal::of(term).is_any() {
                        terms.push((term.to_owned(), prior));
                    }
                });
            });
        }
        terms.sort_by(|a, b| b.1.total_cmp(&a.1));
        terms.truncate(MOST_TERMS);
        let (terms, weights): (Vec<String>, _) = terms.into_iter().unzip();
        let is_asked =
            |term: &String| question.prompt.terms.iter().any(|asked| asked.text == *term);
        let asked =
            terms.iter().rev().fold(0, |asked, term| asked << 1 | Terms::from(is_asked(term)));
        Self { terms, weights, asked }
    }

    /// The exchanges after `decision` that could revise it, the likeliest first. `evidence` is in
    /// the order of the terms.
    pub fn shortlist(
        &mut self,
        decision: ExchangeKey,
        evidence: &[Evidence],
        exchanges: usize,
    ) -> Vec<ExchangeKey> {
        let mut found = Vec::new();
        for (number, evidence) in evidence.iter().enumerate() {
            self.weights[number] *=
                rarity(evidence.exchanges().saturating_sub(1), exchanges) * evidence.focus();
            let later =
                evidence.postings.iter().flatten().filter(|posting| posting.exchange > decision);
            found.extend(later.map(|posting| (posting.exchange, number, posting.traits.revises)));
        }
        found.sort_by_key(|(exchange, ..)| *exchange);
        let mut shortlist = Vec::new();
        for of_exchange in found.chunk_by(|a, b| a.0 == b.0) {
            let shared = weight_of(
                of_exchange.iter().fold(0, |terms, (_, number, _)| terms | 1 << number),
                &self.weights,
            );
            if shared >= SHARED_BY_REVERSAL && of_exchange.iter().any(|(.., revises)| *revises) {
                shortlist.push((shared, of_exchange[0].0));
            }
        }
        shortlist.sort_unstable_by(|a, b| b.0.total_cmp(&a.0).then(b.1.cmp(&a.1)));
        shortlist.into_iter().map(|(_, exchange)| exchange).collect()
    }

    /// The terms by which the exchange revises the decision, if it does.
    pub fn revised_in(&self, exchange: &[ShownEntry]) -> Option<Vec<String>> {
        let signals = lexicon::revising_terms();
        let matcher = Matcher::new(
            self.terms.iter().map(|term| &**term).chain(signals.iter().map(|(term, _)| *term)),
        );
        let mut in_prompt = 0;
        let mut sentences_with_signal = Vec::new();
        for entry in exchange {
            let text = text::head(&entry.text, MOST_BYTES_READ);
            let matches = matcher.find(text);
            let terms_in = |from: usize, to: usize| {
                let within = matches.iter().filter(|(number, place)| {
                    *number < self.terms.len() && (from..to).contains(&place.start)
                });
                within.fold(0, |terms: Terms, (number, _)| terms | 1 << number)
            };
            if entry.role == Role::User {
                in_prompt = terms_in(0, 400);
            }
            let sentences = sentences(text);
            for (number, place) in matches.iter().filter(|(number, _)| *number >= self.terms.len())
            {
                let Some(sentence) =
                    sentences.iter().find(|sentence| sentence.contains(&place.start))
                else {
                    continue;
                };
                // A person who asks whether to replace something has not replaced it.
                if entry.role == Role::User
                    && (exchange.len() == 1 || is_question(&text[sentence.clone()]))
                {
                    continue;
                }
                let around = terms_in(sentence.start.saturating_sub(150), sentence.end + 200);
                let named = terms_in(
                    sentence.start.max(place.start.saturating_sub(NAMING_BYTES)),
                    sentence.end.min(place.end + NAMING_BYTES),
                );
                sentences_with_signal.push((signals[number - self.terms.len()].1, named, around));
            }
        }
        let (_, named, _) =
            sentences_with_signal.into_iter().find(|&(reverses, named, around)| {
                let (named, least_named, least_shared) = if reverses {
                    (named, NAMED_BY_REVERSAL, SHARED_BY_REVERSAL)
                } else {
                    (named & self.asked, NAMED_BY_CHANGE, SHARED_BY_CHANGE)
                };
                weight_of(named, &self.weights) >= least_named
                    && weight_of(around | in_prompt, &self.weights) >= least_shared
            })?;
        Some(
            self.terms
                .iter()
                .enumerate()
                .filter(|(number, _)| named >> number & 1 == 1)
                .map(|(_, term)| term.clone())
                .collect(),
        )
    }
}

fn is_question(sentence: &str) -> bool {
    let first_word = sentence.split_whitespace().next().unwrap_or_default().to_lowercase();
    sentence.trim_end().ends_with(['?', '？'])
        || [
            "can", "could", "should", "shall", "would", "why", "what", "how", "is", "are", "do",
            "does",
        ]
        .contains(&&*first_word)
}
