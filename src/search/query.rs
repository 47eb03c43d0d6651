//! Reads a query of `search`: its terms, its quoted phrases and the days that it names.

use jiff::civil::Date;

use super::{TermKind, words};
use crate::text::fold::is_unspaced;
use crate::text::{Period, dates};

const MOST_TERMS: usize = 48;

pub struct QueryTerm {
    pub text: String,
    /// The word as it was typed, where it could be a typo.
    pub typed: Option<String>,
    /// The history lacks that word, and `text` is what it may have been meant to be.
    pub is_guess: bool,
    /// It is in a quoted phrase, so an exchange without it is no hit.
    pub is_required: bool,
}

#[derive(Default)]
pub struct Query {
    pub terms: Vec<QueryTerm>,
    /// In their [plain](words::plain) form.
    phrases: Vec<String>,
    pub periods: Vec<Period>,
    /// The query says nothing but when, so all that was said then is a hit.
    pub has_only_dates: bool,
    /// As it was typed, but for the words that name a time.
    pub without_dates: String,
}

impl Query {
    pub fn parse(text: &str, today: Date) -> Self {
        let text = text.replace(['“', '”'], "\"");
        let pieces: Vec<&str> = text.split('"').collect();
        let mut query = Self::default();
        let mut loose = String::new();
        for (position, piece) in pieces.iter().enumerate() {
            if position % 2 == 1 && position + 1 < pieces.len() {
                query.add_phrase(piece);
                query.add_terms(piece, true);
                query.without_dates.extend([piece, " "]);
            } else {
                loose.extend([piece, " "]);
            }
        }
        let named = dates::find(&loose, today);
        query.add_terms(&named.other_words, false);
        query.without_dates += &named.other_words;
        query.has_only_dates =
            query.terms.is_empty() && query.phrases.is_empty() && !named.periods.is_empty();
        query.periods = named.periods;
        // April may be a person, and a date may be what was said and not when.
        query.add_terms(&named.date_words, false);
        if query.terms.is_empty() && query.periods.is_empty() {
            // The index has no stop words, so a query of nothing else is looked for as it stands.
            query.add_phrase(&loose);
        }
        query
    }

    fn add_phrase(&mut self, phrase: &str) {
        self.phrases.extend(Some(words::plain(phrase)).filter(|plain| !plain.trim().is_empty()));
    }

    fn add_terms(&mut self, text: &str, is_quoted: bool) {
        let mut last_was_pair = false;
        words::each_token(text, |at, token| {
            words::each_term(token, |term, kind| {
                // One character says little, so it counts only where it stands alone.
                let is_in_pair = kind == TermKind::Character
                    && (last_was_pair || text[at + token.len()..].starts_with(is_unspaced));
                last_was_pair = kind == TermKind::Pair;
                if !is_in_pair
                    && self.terms.len() < MOST_TERMS
                    && self.terms.iter().all(|known| known.text != term)
                {
                    let typed = (kind == TermKind::Word && !is_quoted).then(|| token.to_owned());
                    self.terms.push(QueryTerm {
                        text: term.to_owned(),
                        typed,
                        is_guess: false,
                        is_required: is_quoted && kind != TermKind::Whole,
                    });
                }
            });
        });
    }

    pub fn may_mean(&self, day: Date) -> bool {
        self.periods.is_empty() || self.periods.iter().any(|period| period.holds(day))
    }

    /// Whether it can have hits in which none of its terms is.
    pub fn needs_no_term(&self) -> bool {
        self.has_only_dates || self.terms.is_empty() && !self.phrases.is_empty()
    }

    pub fn has_phrases(&self) -> bool {
        !self.phrases.is_empty()
    }

    /// One that has no letter of ASCII cannot be skimmed for.
    pub fn phrase_to_skim_for(&self) -> Option<&str> {
        let letters = |phrase: &&String| phrase.bytes().filter(u8::is_ascii_alphanumeric).count();
        self.phrases
            .iter()
            .max_by_key(letters)
            .filter(|phrase| letters(phrase) > 0)
            .map(|phrase| &**phrase)
    }

    /// Whether each phrase is in one of an exchange's texts.
    pub fn has_phrases_in<'a>(&self, texts: impl Iterator<Item = &'a str>) -> bool {
        if self.phrases.is_empty() {
            return true;
        }
        let texts: Vec<_> = texts.map(words::plain).collect();
        self.phrases.iter().all(|phrase| texts.iter().any(|text| text.contains(phrase)))
    }
}
