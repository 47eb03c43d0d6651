//! Finds the term that a word with one wrong letter was meant to be.
//!
//! One slip leaves half of the word as it should be. So the caller lists the terms that share the
//! word's start or its end, and [`Typo::could_mean`] picks among those.

use super::{forms, lexicon};
use crate::text::fold::without_accents;

/// A shorter word is one letter away from too many others. With one letter fewer, only a swap
/// counts.
const SHORTEST: usize = 6;
const LONGEST: usize = 24;

pub struct Typo {
    word: String,
    stem: String,
    letters: usize,
}

impl Typo {
    /// `None` for a token that is no plain word, or that is a common one and so no slip.
    pub fn of(token: &str) -> Option<Self> {
        let word = without_accents(token, &mut String::new()).to_ascii_lowercase();
        let stem = forms::stem(&word).into_owned();
        let letters = word.chars().count();
        let is_plain =
            (SHORTEST - 1..=LONGEST).contains(&letters) && word.chars().all(char::is_alphabetic);
        (is_plain && lexicon::commonness(&stem) == lexicon::Commonness::Rare).then_some(Self {
            word,
            stem,
            letters,
        })
    }

    /// The start and the end, one of which the meant term has too.
    pub fn halves(&self) -> (&str, &str) {
        let offsets: Vec<_> = self.stem.char_indices().map(|(at, _)| at).collect();
        let split = (offsets.len() / 2).clamp(1, 4);
        let offset =
            |letter: usize| offsets.get(letter.min(offsets.len() - 1)).copied().unwrap_or(0);
        (&self.stem[..offset(split).max(offset(1))], &self.stem[offset(split + 1)..])
    }

    pub fn could_mean(&self, term: &str) -> bool {
        let letters = term.chars().count();
        if letters < 4 || term == self.stem {
            return false;
        }
        let is_one_edit = |typed: &str| {
            typed.len().abs_diff(term.len()) <= 3 && strsim::osa_distance(typed, term) == 1
        };
        if self.letters < SHORTEST {
            let swapped = |at: usize| {
                let mut letters: Vec<char> = self.word.chars().collect();
                letters.swap(at - 1, at);
                forms::stem(&String::from_iter(letters)).into_owned()
            };
            return term.len() <= self.word.len()
                && (1..self.letters).any(|at| swapped(at) == term);
        }
        self.stem.chars().count() >= SHORTEST - 1 && is_one_edit(&self.stem)
            || self.has_other_ending(term, letters)
            || self.has_slip_in_ending(term)
    }

    /// Stands in for a stemmer in the languages that we have none for, as with `Rechnung` and
    /// `Rechnungen`.
    fn has_other_ending(&self, term: &str, letters: usize) -> bool {
        let ending = term.strip_prefix(&self.stem).or_else(|| self.stem.strip_prefix(term));
        letters >= SHORTEST && ending.is_some_and(|ending| ending.chars().count() <= 2)
    }

    /// The stemmer cannot take off an ending that is misspelt, as in `validaton`.
    fn has_slip_in_ending(&self, term: &str) -> bool {
        if !self.word.is_ascii() || !term.is_ascii() {
            return false;
        }
        let kept = term.len() - 1;
        if !self.word.starts_with(&term[..kept]) || !(2..=8).contains(&(self.word.len() - kept)) {
            return false;
        }
        let (start, typed) = self.word.split_at(kept);
        let last = &term[kept..];
        forms::ENDINGS.split_ascii_whitespace().any(|ending| {
            let meant = format!("{last}{ending}");
            strsim::osa_distance(typed, &meant) == 1
                && forms::stem(&format!("{start}{meant}")) == term
        })
    }
}
