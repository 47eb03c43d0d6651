//! Finds given terms in a text.

use std::ops::Range;

use foldhash::HashMap;

use super::{Signal, forms, words};

pub struct Matcher {
    numbers: HashMap<String, usize>,
    /// For each first letter, how the words of the terms begin. Stemming is slow, and this spares it
    /// most words.
    openings: [Vec<Box<[u8]>>; 26],
}

/// A term's number, and the place of the token that has it.
pub type Match = (usize, Range<usize>);

/// A signal, and the place of its word.
type PlacedSignal = (Signal, Range<usize>);

/// A stem differs from the start of its word in no more than this many letters at its end, as "die"
/// does from "dying".
const CHANGED_BY_STEMMING: usize = 2;

fn letter(word: &[u8]) -> Option<usize> {
    word.first()
        .filter(|first| first.is_ascii_alphabetic())
        .map(|first| usize::from(first.to_ascii_lowercase() - b'a'))
}

impl Matcher {
    pub fn new<'a>(terms: impl IntoIterator<Item = &'a str>) -> Self {
        let mut matcher = Self { numbers: HashMap::default(), openings: Default::default() };
        for (number, term) in terms.into_iter().enumerate() {
            matcher.numbers.entry(term.to_owned()).or_insert(number);
            let irregular = forms::irregular_forms(term).map(str::as_bytes);
            for form in irregular.map(|form| form as &[u8]).chain([term.as_bytes()]) {
                let sure = form.len().saturating_sub(CHANGED_BY_STEMMING).max(1);
                if let Some(first) = letter(form) {
                    matcher.openings[first].push(form[1..sure].into());
                }
            }
        }
        matcher
    }

    fn could_match(&self, token: &str) -> bool {
        let bytes = token.as_bytes();
        match letter(bytes) {
            Some(first) if bytes[1..].iter().all(u8::is_ascii_lowercase) => {
                self.openings[first].iter().any(|rest| bytes[1..].starts_with(rest))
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
        let mut matches = Vec::new();
        let mut signals = Vec::new();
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

#[test]
fn every_form_of_a_word_matches_its_own_stem() {
    let words = include_str!("lexicon/ordinary.txt").split_ascii_whitespace();
    let endings = || forms::ENDINGS.split_ascii_whitespace().chain(["", "s", "ibility", "ational"]);
    let forms = words.flat_map(|word| endings().map(move |ending| [word, ending].concat()));
    for word in forms.chain(["dying", "skies", "went", "chose", "Indices"].map(str::to_owned)) {
        words::each_term(&word, |term, _| {
            assert!(Matcher::new([term]).could_match(&word), "{word}")
        });
    }
}
