//! Tells whether an exchange says outright that it takes a decision back.

use super::mentions::Mention;
use super::remarks;
use super::subject::Subject;
use super::terms::{start_of, terms_within, weight_of};
use crate::log::{Role, ShownEntry};
use crate::search::Matcher;
use crate::text;

/// What is replaced stands this close to the word that says so.
const NAMING_BYTES: usize = 60;

/// How much of the decision a sentence must name beside a word such as "replaced", and how much the
/// exchange must name in all.
const NAMED_BY_REVERSAL: f32 = 0.75;
const SHARED_BY_REVERSAL: f32 = 0.95;

impl Subject {
    /// Whether it is worth reading the exchange to find out.
    pub fn may_be_revised_in(&self, mention: &Mention) -> bool {
        mention.in_revision != 0 && self.shared_with(mention) >= SHARED_BY_REVERSAL
    }

    pub fn is_revised_in(&self, exchange: &[ShownEntry]) -> bool {
        let matcher = Matcher::new(self.terms.iter().map(|term| &**term));
        exchange.iter().any(|entry| {
            let text = start_of(entry);
            let (matches, signals) = matcher.find_with_signals(text);
            let sentences = text::sentences(text);
            signals.into_iter().filter(|(signal, _)| signal.revises()).any(|(signal, word)| {
                let Some(sentence) =
                    sentences.iter().find(|sentence| sentence.contains(&word.start))
                else {
                    return false;
                };
                // A person who asks whether to replace something has not replaced it.
                if entry.role == Role::User
                    && (exchange.len() == 1 || remarks::is_question(&text[sentence.clone()]))
                {
                    return false;
                }
                let near = sentence.start.max(word.start.saturating_sub(NAMING_BYTES))
                    ..sentence.end.min(word.end + NAMING_BYTES);
                let named = terms_within(&matches, &near);
                // A word such as "now" mostly takes nothing back, so beside it only the prompt's terms count.
                let named = if signal.reverses { named } else { named & self.asked };
                weight_of(named, &self.weights) >= NAMED_BY_REVERSAL
            })
        })
    }
}
