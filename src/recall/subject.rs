//! What an exchange is about, and the later exchanges that are about the same.
//!
//! A later one often has none of the prompt's words: the prompt says "background jobs", the decision
//! says "Celery for background jobs", and the reversal says only "replaced Celery". So it is looked
//! for by the words of the decision.

use std::rc::Rc;

use anyhow::Result;

use super::chains::Link;
use super::mentions::{Mention, mentions};
use super::prompt::prior_of_word;
use super::question::{Evidence, Question};
use super::terms::{Terms, rarity, weight_of};
use super::{Recall, excerpts};
use crate::search::{Commonness, ExchangeKey, Signal, TermKind, lexicon, words};
use crate::text;

const MOST_TERMS: usize = 20;
/// How much of a prompt and of its answer says what they are about.
const PROMPT_UNITS: usize = 500;
const ANSWER_UNITS: usize = 900;
/// A term that the new prompt has too counts for this much more.
const ASKED: f32 = 1.3;

/// A text's new words grow more slowly than its size. This scales their number to a sum of squares.
const BYTES_TO_SQUARES: f32 = 40.0;

pub struct Subject {
    pub terms: Vec<String>,
    pub weights: Vec<f32>,
    /// The terms that the new prompt has too.
    pub asked: Terms,
    /// For likeness. Rarity counts twice in these, since any two exchanges share their project's words.
    squares: Vec<f32>,
    /// The sum of such squares for the terms that no other exchange has.
    unshared: f32,
    evidence: Vec<Rc<Evidence>>,
}

impl Subject {
    /// The exchanges after this one that have some of the terms, oldest first.
    pub fn mentions_after(&self, key: ExchangeKey) -> impl Iterator<Item = Mention> {
        let lists = self.evidence.iter().map(|evidence| {
            let postings = evidence.listed();
            &postings[postings.partition_point(|posting| posting.exchange <= key)..]
        });
        mentions(lists.collect())
    }

    pub fn shared_with(&self, mention: &Mention) -> f32 {
        weight_of(mention.terms, &self.weights)
    }

    /// From 0 to about 1: the cosine between the two, with the other's length estimated from its
    /// size, which spares reading it.
    pub fn likeness(&self, mention: &Mention, bytes: usize) -> f32 {
        let shared = weight_of(mention.terms, &self.squares);
        let of_other = shared + (bytes.min(4_000) as f32).powf(0.75) / BYTES_TO_SQUARES;
        shared / ((self.squares.iter().sum::<f32>() + self.unshared).max(1.0) * of_other).sqrt()
    }
}

impl Recall<'_> {
    pub fn subject_of(&mut self, question: &Question, link: &Link) -> Result<Subject> {
        let exchanges = self.index.exchanges(&self.projects);
        let mut subject = Subject {
            terms: Vec::new(),
            weights: Vec::new(),
            asked: 0,
            squares: Vec::new(),
            unshared: 0.0,
            evidence: Vec::new(),
        };
        for (term, prior) in telling_terms(question, link) {
            let evidence = self.evidence(&term)?;
            // A term that only this exchange has leads to no other.
            let Some(others @ 1..) = evidence.exchanges().checked_sub(1) else {
                subject.unshared += prior * prior;
                continue;
            };
            let number = subject.terms.len();
            subject.asked |=
                Terms::from(question.prompt.terms.iter().any(|asked| asked.text == term)) << number;
            let rarity = rarity(others, exchanges) * evidence.focus();
            subject.weights.push(prior * rarity);
            subject.squares.push((prior * rarity * rarity).powi(2));
            subject.terms.push(term);
            subject.evidence.push(evidence);
        }
        Ok(subject)
    }
}

/// The terms that say most, each with its prior.
fn telling_terms(question: &Question, link: &Link) -> Vec<(String, f32)> {
    let asked = question
        .prompt
        .terms
        .iter()
        .enumerate()
        .filter(|(number, _)| link.matched >> number & 1 == 1);
    let mut terms: Vec<_> =
        asked.map(|(_, term)| (term.text.clone(), ASKED * term.prior)).collect();
    let entries = &link.exchange.entries;
    let (answer, start) = excerpts::start_of_answer(question, link);
    add_terms(text::head(&entries[0].text, PROMPT_UNITS), &mut terms);
    add_terms(text::head(&entries[answer].text[start..], ANSWER_UNITS), &mut terms);
    terms.retain(|(_, prior)| *prior > 0.0);
    terms.sort_by(|a, b| b.1.total_cmp(&a.1));
    terms.truncate(MOST_TERMS);
    terms
}

/// Adds the text's new terms, until there are so many rare ones that no other could be chosen.
fn add_terms(text: &str, terms: &mut Vec<(String, f32)>) {
    let is_rare = |prior: f32| prior >= prior_of_word(Commonness::Rare);
    let mut rare = terms.iter().filter(|(_, prior)| is_rare(*prior)).count();
    words::each_token(text, |_, token| {
        if rare >= MOST_TERMS || Signal::of(token).is_some() {
            return;
        }
        words::each_term(token, |term, kind| {
            let is_word = kind != TermKind::Character
                && term.len() > 2
                && !term.starts_with(|c: char| c.is_ascii_digit());
            if is_word && terms.iter().all(|(known, _)| known != term) {
                let prior = prior_of_word(lexicon::commonness(term));
                rare += usize::from(is_rare(prior));
                terms.push((term.to_owned(), prior));
            }
        });
    });
}
