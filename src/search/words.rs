//! From text to the terms that the index, `search` and recall all share.
//!
//! A *token* is a word, or words that are written as one, such as `src/parseConfig.rs`. Its *terms*
//! are the stems of its words, and the words joined up again: `src`, `pars`, `config`,
//! `parseconfig` and so on. So `parse_config` finds `parseConfig`, and the whole name counts for
//! more than its words alone.

use std::borrow::Cow;

use super::{forms, lexicon};
use crate::text::boundary;
use crate::text::fold::{continues_character, in_word, is_unspaced, without_accents};

/// A longer term is cut, in a query as in the index.
const LONGEST_TERM: usize = 40;
/// Longer than any path. What follows is encoded data.
const LONGEST_TOKEN: usize = 1_000;
/// A longer run of letters is encoded data, whose capitals mark no words.
const LONGEST_IDENTIFIER: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TermKind {
    /// The token is this one word.
    Word,
    /// One of the token's words.
    Piece,
    /// Several of its words, joined.
    Whole,
    /// One character of a script without spaces.
    Character,
    /// Two of them. Pairs stand in for the words, which only a dictionary could find.
    Pair,
}

/// Visits each token with its offset.
pub fn each_token<'a>(text: &'a str, mut visit: impl FnMut(usize, &'a str)) {
    let bytes = text.as_bytes();
    let mut at = 0;
    let mut unspaced_start = None;
    while let Some(&byte) = bytes.get(at) {
        let c = if byte.is_ascii() {
            char::from(byte)
        } else {
            text[at..].chars().next().unwrap_or_default()
        };
        let mut end = at + c.len_utf8();
        if !byte.is_ascii() && is_unspaced(c) {
            end = text.len() - text[end..].trim_start_matches(continues_character).len();
            if let Some(start) = unspaced_start.replace(at) {
                visit(start, &text[start..end]);
            }
            visit(at, &text[at..end]);
        } else {
            unspaced_start = None;
            if in_word(c) {
                end = token_end(text, end);
                visit(at, &text[at..end]);
            }
        }
        at = end;
    }
}

fn token_end(text: &str, mut at: usize) -> usize {
    let bytes = text.as_bytes();
    loop {
        while bytes.get(at).is_some_and(u8::is_ascii_alphanumeric) {
            at += 1;
        }
        let joint = match bytes[at..] {
            [] | [b' ', ..] => return at,
            [b'+', b'+', ..] if !text[at + 2..].starts_with(in_word) => return at + 2,
            [b'#', ..] if !text[at + 1..].starts_with(in_word) => return at + 1,
            [b'_', b'_', ..] | [b':', b':', ..] => 2,
            [b'_' | b'-' | b'.' | b'/' | b'\\' | b'\'', ..] => 1,
            _ if text[at..].starts_with('’') => '’'.len_utf8(),
            _ => 0,
        };
        match text[at + joint..].chars().next() {
            Some(c) if in_word(c) => at += joint + c.len_utf8(),
            _ => return at,
        }
    }
}

/// Visits the token's terms. Stop words have none.
pub fn each_term(token: &str, mut visit: impl FnMut(&str, TermKind)) {
    let mut buffer = String::new();
    let token = without_accents(&token[..boundary(token, LONGEST_TOKEN)], &mut buffer);
    if token.starts_with(is_unspaced) {
        return visit(
            token,
            if token.chars().count() == 1 { TermKind::Character } else { TermKind::Pair },
        );
    }
    let mut emit = |written: &str, kind| {
        let mut word = Cow::from(written);
        if !written.bytes().all(|byte| byte.is_ascii_lowercase()) {
            word.to_mut().make_ascii_lowercase();
            word.to_mut().retain(|c| in_word(c) || c == '+' || c == '#');
        }
        let word = &word[..boundary(&word, LONGEST_TERM)];
        if !word.is_empty() && !lexicon::is_stop_word(word) {
            visit(&forms::stem(word), kind);
        }
    };
    if is_one_word(token) {
        return emit(token, TermKind::Word);
    }
    if token.contains('\'') {
        return words(token).for_each(|word| emit(word, TermKind::Word));
    }
    for word in words(token) {
        emit(word, TermKind::Piece);
    }
    // A name counts whole at each level: between dots, between slashes, and with its folder.
    let mut levels = Vec::new();
    for file in token.split(['/', '\\']) {
        levels.extend(file.split(['.', ':']).chain([file]));
    }
    let folder_start = token.rmatch_indices(['/', '\\']).nth(1).map_or(0, |(at, _)| at + 1);
    levels.push(&token[folder_start..]);
    levels.dedup();
    for name in levels.into_iter().filter(|name| !is_one_word(name)) {
        emit(name, TermKind::Whole);
    }
}

pub fn is_one_word(token: &str) -> bool {
    token.chars().all(in_word) && humps(token).nth(1).is_none()
}

/// The words of a token whose accents are gone.
pub fn words(token: &str) -> impl Iterator<Item = &str> {
    token.split(|c| !in_word(c)).filter(|run| !run.is_empty()).flat_map(humps)
}

/// Whether a new word starts at `at` inside an identifier, as at the C of `parseConfig` or of
/// `XMLConfig`.
fn is_hump(text: &[u8], at: usize) -> bool {
    let lower = |at: usize| text.get(at).is_some_and(u8::is_ascii_lowercase);
    let upper = |at: usize| text.get(at).is_some_and(u8::is_ascii_uppercase);
    upper(at) && (lower(at - 1) || lower(at + 1) && (lower(at + 2) || !upper(at - 1)))
}

fn humps(run: &str) -> impl Iterator<Item = &str> {
    let inside = if run.len() > LONGEST_IDENTIFIER { 1..1 } else { 1..run.len() };
    let ends = inside.filter(|&at| is_hump(run.as_bytes(), at)).chain([run.len()]);
    ends.scan(0, |start, end| Some(&run[std::mem::replace(start, end)..end]))
}

/// The text's words in lower case and without accents, each after a space, with a space at the end.
/// A phrase is in a text if its plain form is in the text's.
pub fn plain(text: &str) -> String {
    let mut buffer = String::new();
    let mut plain = String::from(" ");
    each_token(without_accents(text, &mut buffer), |_, token| {
        if !token.starts_with(is_unspaced) {
            for word in words(token) {
                plain.extend([word, " "]);
            }
        } else if token.chars().count() == 1 {
            plain.extend([token, " "]);
        }
    });
    plain.make_ascii_lowercase();
    plain
}

/// The phrases of a list that a [`plain`] text has as whole words.
pub fn phrases_in<'a>(plain: &'a str, list: &'a str) -> impl Iterator<Item = &'a str> {
    let word_starts =
        || memchr::memchr_iter(b' ', plain.as_bytes()).map(|space| &plain[space + 1..]);
    let starts: Vec<_> = word_starts().collect();
    crate::text::phrases(list)
        .filter(move |phrase| starts.iter().any(|rest| starts_with_phrase(rest, phrase)))
}

pub fn starts_with_phrase(plain: &str, phrase: &str) -> bool {
    plain.as_bytes().get(phrase.len()) == Some(&b' ') && plain.starts_with(phrase)
}
