//! Ranks the exchanges by the prompt's words, from the index alone. Both what is quoted and what is
//! pointed to come from the top of this list.

use anyhow::Result;

use super::Recall;
use super::question::Question;
use super::terms::rarity;
use crate::search::{ExchangeKey, Posting};

/// What an exchange's words must be worth, where the model knows least or the person asks, and otherwise.
const LEAST_WHEN_WANTED: f32 = 0.2;
const LEAST: f32 = 0.4;

/// The session's own turns mostly rank highest, and have to be passed over.
const MOST_CONSIDERED: usize = 40;
const MOST_RANKED_LATER: usize = 8;

/// BM25's two constants, and the size of an average exchange.
const SATURATION: f32 = 1.2;
const LENGTH_COUNTS: f32 = 0.6;
const USUAL_BYTES: f32 = 1_500.0;

/// A word in the prompt counts as this many in a reply.
const IN_PROMPT: f32 = 2.0;
const WORK_WORD: f32 = 0.4;
/// Most of the past that is needed is under a week old. This gain halves each week.
const FRESH: f32 = 0.5;

impl Recall<'_> {
    /// Plain BM25 over the postings that recall has read anyway, so it does not grow with the history.
    /// Words such as "commit" and "review" count here too, since a correction has few others.
    pub fn rank(&mut self, question: &Question) -> Result<Vec<(f32, ExchangeKey)>> {
        let is_wanted = self.knowledge.is_first_subject || question.prompt.cues.asks_about_past;
        let least = if is_wanted { LEAST_WHEN_WANTED } else { LEAST };
        let all = self.index.exchanges(&self.projects);
        let priors = question.prompt.terms.iter().map(|term| term.prior.sqrt());
        let mut terms: Vec<_> = priors.zip(question.evidence.iter().cloned()).collect();
        for term in &question.prompt.work_terms {
            terms.push((WORK_WORD, self.evidence(term)?));
        }
        let mut counts = Vec::new();
        for (prior, evidence) in &terms {
            let weight = prior * rarity(evidence.exchanges(), all);
            for postings in evidence.listed().chunk_by(|a, b| a.exchange == b.exchange) {
                let times = |it: &Posting| {
                    f32::from(it.count) * if it.traits.is_prompt { IN_PROMPT } else { 1.0 }
                };
                counts.push((postings[0], weight, postings.iter().map(times).sum::<f32>()));
            }
        }
        counts.sort_by_key(|(posting, ..)| posting.exchange);
        let today = self.today;
        let score = |counts: &[(Posting, f32, f32)], bytes: f32| {
            let damping = SATURATION * (1.0 - LENGTH_COUNTS + LENGTH_COUNTS * bytes / USUAL_BYTES);
            let day = counts[0].0.exchange.document.day().unwrap_or(today);
            let weeks = today.duration_since(day).as_hours().max(0) as f32 / (7.0 * 24.0);
            let by_words: f32 =
                counts.iter().map(|(_, weight, times)| weight * times / (times + damping)).sum();
            by_words * (1.0 + FRESH * 0.5_f32.powf(weeks))
        };
        let by_exchange = counts.chunk_by(|a, b| a.0.exchange == b.0.exchange);
        let mut likely: Vec<_> =
            by_exchange.rev().map(|counts| (score(counts, USUAL_BYTES), counts)).collect();
        likely.sort_by(|a, b| b.0.total_cmp(&a.0));
        let mut ranked = Vec::new();
        for (_, counts) in likely.into_iter().take(MOST_CONSIDERED) {
            let key = counts[0].0.exchange;
            // The shortest exchange would score most, so one that fails even then need not be looked up.
            let is_needed = self.knowledge.is_first_subject || ranked.len() < MOST_RANKED_LATER;
            if is_needed && score(counts, 0.0) >= least && !self.is_own_turn(key)? {
                let rows = self.reader.rows_of_exchange(key)?;
                ranked
                    .push((score(counts, rows.iter().map(|row| row.text_bytes as f32).sum()), key));
            }
        }
        ranked.retain(|(score, _)| *score >= least);
        ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
        Ok(ranked)
    }
}
