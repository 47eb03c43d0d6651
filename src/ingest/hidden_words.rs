//! The words that the filter has taken out of a session's prompts. The model has seen them, and may use
//! one many turns later, in a command where nothing marks it as a secret.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use crate::id::Id;
use crate::list::push_within;
use crate::search::{Commonness, lexicon, words};
use crate::text;

const MOST_WORDS: usize = 64;
/// A shorter word is in many commands by chance.
const SHORTEST: usize = 5;
/// Beyond this, a prompt is a paste.
pub const MOST_UNITS: usize = 64 << 10;

/// Each has 16 bits of its word's hash, which are too few to recover it.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct HiddenWords(Vec<u16>);

impl HiddenWords {
    pub fn learn(&mut self, prompt: &str, filtered: &str) {
        let shown: HashSet<_> = long_words(filtered).collect();
        let hidden = long_words(prompt).filter(|word| !shown.contains(word) && is_rare(word));
        for hash in hidden.map(hash_of).take(MOST_WORDS) {
            if !self.0.contains(&hash) {
                push_within(&mut self.0, hash, MOST_WORDS);
            }
        }
    }

    pub fn are_in(&self, text: &str) -> bool {
        // A value can be glued to its flag, as in `-pVALUE`.
        let is_hidden = |word: &str| {
            [Some(word), word.get(1..)]
                .into_iter()
                .flatten()
                .any(|it| self.0.contains(&hash_of(it)))
        };
        !self.0.is_empty() && long_words(text).any(|word| is_hidden(word) && is_rare(word))
    }
}

fn long_words(text: &str) -> impl Iterator<Item = &str> {
    let words = text::head(text, MOST_UNITS).split(|c: char| !c.is_alphanumeric());
    words.filter(|word| word.len() >= SHORTEST && *word != "private")
}

fn is_rare(word: &str) -> bool {
    let mut is_rare = false;
    words::each_term(word, |term, _| is_rare |= lexicon::commonness(term) == Commonness::Rare);
    is_rare
}

fn hash_of(word: &str) -> u16 {
    Id::of(word).narrow() as u16
}
