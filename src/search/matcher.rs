//! Finds given terms in a text.

use std::ops::Range;

use foldhash::HashMap;

use super::{Signal, forms, words};

pub struct Matcher {
    numbers: HashMap<String, usize>,
    /// For each first and second letter, the third letters with which some term's word can start.
    /// Stemming is slow, and this spares it most words.
    openings: [[u32; 26]; 26],
}

/// A term's number, and the place of the token that has it.
pub type Match = (usize, Range<usize>);

/// A signal, and the place of its word.
type PlacedSignal = (Signal, Range<usize>);

fn letter(byte: u8) -> Option<usize> {
    byte.is_ascii_alphabetic().then(|| usize::from(byte.to_ascii_lowercase() - b'a'))
}

impl Matcher {
    pub fn new<'a>(terms: impl IntoIterator<Item = &'a str>) -> Self {
        let mut matcher = Self { numbers: HashMap::default(), openings: [[0; 26]; 26] };
        for (number, term) in terms.into_iter().enumerate() {
            matcher.numbers.entry(term.to_owned()).or_insert(number);
            for form in
                std::iter::once(term).chain(forms::irregular_forms(term).map(|form| form as &str))
            {
                // A short stem may have changed its second letter, as "dying" does to "die".
                let sure = |at: usize| {
                    letter(*form.as_bytes().get(at)?).filter(|_| at == 0 || form.len() > 3)
                };
                let Some(seconds) = sure(0).map(|first| &mut matcher.openings[first]) else {
                    continue;
                };
                match sure(1) {
                    Some(second) => seconds[second] |= sure(2).map_or(u32::MAX, |third| 1 << third),
                    None => *seconds = [u32::MAX; 26],
                }
            }
        }
        matcher
    }

    fn could_match(&self, token: &str) -> bool {
        let bytes = token.as_bytes();
        let is_plain_word = bytes.len() >= 3 && bytes[1..].iter().all(u8::is_ascii_lowercase);
        match [0, 1, 2].map(|at| letter(*bytes.get(at)?)) {
            [Some(first), Some(second), Some(third)] if is_plain_word => {
                self.openings[first][second] >> third & 1 == 1
            }
            _ => true,
        }
    }

    /// In the order of the text.
    pub fn find(&self, text: &str) -> Vec<Match> {
        let mut matches = Vec::new();
        words::each_token(text, |at, token| self.add_matches(at, token, &mut matches));
        matches
    }

    /// With them come the text's signals, since finding its tokens is half of the work for either.
    pub fn find_with_signals(&self, text: &str) -> (Vec<Match>, Vec<PlacedSignal>) {
        let (mut matches, mut signals) = (Vec::new(), Vec::new());
        words::each_token(text, |at, token| {
            self.add_matches(at, token, &mut matches);
            signals.extend(Signal::of(token).map(|signal| (signal, at..at + token.len())));
        });
        (matches, signals)
    }

    fn add_matches(&self, at: usize, token: &str, matches: &mut Vec<Match>) {
        if self.could_match(token) {
            words::each_term(token, |term, _| {
                matches
                    .extend(self.numbers.get(term).map(|&number| (number, at..at + token.len())));
            });
        }
    }
}
