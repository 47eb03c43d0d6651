//! Weighs a prompt's terms by what the project's history says of them.

use std::cell::OnceCell;
use std::rc::Rc;

use anyhow::Result;
use itertools::Itertools;

use super::habit::{Word, words_of};
use super::prompt::Prompt;
use super::terms::{Terms, rarity, terms_of, weight_of};
use super::{Reason, Recall};
use crate::search::{Matcher, Posting, Typo, mend_typo};

/// A term that at most this many entries have is always listed.
const FEW_POSTINGS: usize = 200;
/// Commoner terms are listed too, rarest first, up to this many postings in all. The rest count
/// only in an exchange that is read.
const MOST_POSTINGS: usize = 2_500;
/// The same where the person asks about the past outright, which is worth the time.
const MOST_POSTINGS_WHEN_ASKED: usize = 20_000;
const MOST_TYPOS: usize = 3;

/// A term of this weight is enough to tell an exchange by.
const RARE: f32 = 0.8;

/// The share of its weight that it costs an exchange to lack what may be no word at all.
const GUESS_LACKING: f32 = 0.4;

/// What the index says of one term.
pub struct Evidence {
    /// How many entries have it.
    pub entries: usize,
    /// `None` for a term that is too common to list.
    pub postings: Option<Vec<Posting>>,
}

impl Evidence {
    /// None for a term that is too common to list.
    pub fn listed(&self) -> &[Posting] {
        self.postings.as_deref().unwrap_or_default()
    }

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

/// A prompt whose terms have been weighed. The lists are in the order of its terms.
pub struct Question {
    pub prompt: Prompt,
    pub weights: Vec<f32>,
    /// What each term costs an exchange that lacks it.
    pub costs: Vec<f32>,
    pub evidence: Vec<Rc<Evidence>>,
    pub rare: Terms,
    pub is_first_subject: bool,
    /// For telling a habit.
    pub prompt_words: Vec<Word>,
    matcher: OnceCell<Matcher>,
}

impl Question {
    pub fn matcher(&self) -> &Matcher {
        self.matcher.get_or_init(|| Matcher::new(self.prompt.terms.iter().map(|term| &*term.text)))
    }

    /// Whether the text has most of these terms, by their weight.
    pub fn has_most_of(&self, terms: Terms, text: &str) -> bool {
        let shared = terms & terms_of(&self.matcher().find(text));
        terms != 0 && 2.0 * weight_of(shared, &self.weights) >= weight_of(terms, &self.weights)
    }

    fn describe(&self) -> Reason {
        let terms = self.prompt.terms.iter().zip(&self.weights).zip(&self.evidence);
        let mut weighed = terms.map(|((term, weight), evidence)| {
            format!("{} {weight:.2}{}", term.text, if evidence.entries > 0 { "" } else { " (new)" })
        });
        let mut words: Vec<_> = self.prompt.terms.iter().map(|term| &*term.word).collect();
        words.dedup();
        Reason {
            with_figures: Some(format!("terms, with their weights: {}", weighed.join(", "))),
            ..Reason::plain(format!("these words were looked up: {}", words.join(", ")))
        }
    }
}

impl Recall<'_> {
    pub fn evidence(&mut self, term: &str) -> Result<Rc<Evidence>> {
        match self.evidence.get(term) {
            Some(known) => Ok(known.clone()),
            None => self.look_up(term, FEW_POSTINGS),
        }
    }

    fn look_up(&mut self, term: &str, most: usize) -> Result<Rc<Evidence>> {
        let (entries, postings) = self.index.look_up(term, &self.projects, most)?;
        let evidence = Rc::new(Evidence { entries, postings });
        self.evidence.insert(term.to_owned(), evidence.clone());
        Ok(evidence)
    }

    pub fn weigh(&mut self, mut prompt: Prompt) -> Result<Question> {
        self.mend_typos(&mut prompt)?;
        let evidence = self.list_rarest(&prompt)?;
        let exchanges = self.index.exchanges(&self.projects);
        let mut weights = Vec::new();
        let mut costs = Vec::new();
        let mut rare = 0;
        for (number, (term, evidence)) in prompt.terms.iter().zip(&evidence).enumerate() {
            let weight = term.prior * rarity(evidence.exchanges(), exchanges) * evidence.focus();
            weights.push(weight);
            costs.push(if term.is_guess { GUESS_LACKING * weight } else { weight });
            rare |= Terms::from(weight >= RARE) << number;
        }
        let prompt_words = words_of(&prompt.text);
        let question = Question {
            prompt,
            weights,
            costs,
            evidence,
            rare,
            is_first_subject: self.knowledge.is_first_subject,
            prompt_words,
            matcher: OnceCell::new(),
        };
        self.note(|| question.describe());
        Ok(question)
    }

    fn mend_typos(&mut self, prompt: &mut Prompt) -> Result<()> {
        let mut tries = 0;
        for term in &mut prompt.terms {
            if tries < MOST_TYPOS
                && self.evidence(&term.text)?.entries == 0
                && term.may_be_typo
                && Typo::of(&term.word).is_some()
            {
                tries += 1;
                if let Some((meant, ..)) = mend_typo(self.index, &self.projects, &term.word, 0)? {
                    term.mend(meant);
                }
            }
        }
        Ok(())
    }

    /// Each term's evidence, with the postings of as many as there is time for.
    fn list_rarest(&mut self, prompt: &Prompt) -> Result<Vec<Rc<Evidence>>> {
        let mut all = prompt
            .terms
            .iter()
            .map(|term| self.evidence(&term.text))
            .collect::<Result<Vec<_>>>()?;
        let mut left =
            if prompt.cues.asks_about_past { MOST_POSTINGS_WHEN_ASKED } else { MOST_POSTINGS };
        let mut rarest_first: Vec<_> = all.iter_mut().zip(&prompt.terms).collect();
        rarest_first.sort_by_key(|(evidence, _)| evidence.entries);
        for (evidence, term) in rarest_first {
            let Some(rest) = left.checked_sub(evidence.entries) else { break };
            if evidence.postings.is_none() {
                *evidence = self.look_up(&term.text, usize::MAX)?;
            }
            left = rest;
        }
        Ok(all)
    }
}
