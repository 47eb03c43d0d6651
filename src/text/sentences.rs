//! Splits prose into sentences, so that a quotation can end where one does.

use std::ops::Range;

/// Text with no full stop, such as a pasted log line, is cut at the next space after this.
const LONGEST_SENTENCE: usize = 600;

/// Words whose full stop ends no sentence.
const ABBREVIATIONS: &str = "e.g i.e vs cf approx incl mr mrs dr z.b";

/// The bytes of each sentence. A line's end also ends one, and blank lines are left out.
pub fn sentences(text: &str) -> Vec<Range<usize>> {
    let mut sentences = Vec::new();
    let mut start = 0;
    for (at, c) in text.char_indices() {
        let end = at + c.len_utf8();
        let is_end = match c {
            '\n' | '。' | '！' | '？' => true,
            '.' | '!' | '?' => text[end..].starts_with(' ') && !is_unfinished(&text[start..at]),
            ' ' | '，' | '、' => end - start > LONGEST_SENTENCE,
            _ => end - start > LONGEST_SENTENCE + 100,
        };
        if is_end || end == text.len() {
            if !text[start..end].trim().is_empty() {
                sentences.push(start..end);
            }
            start = end;
        }
    }
    sentences
}

/// Whether a full stop after this belongs to an abbreviation, or to the number of a list item.
fn is_unfinished(before: &str) -> bool {
    let last_word = before.rsplit([' ', '(']).next().unwrap_or_default();
    super::is_among(last_word, ABBREVIATIONS)
        || before.trim_start().bytes().all(|byte| byte.is_ascii_digit())
}

#[test]
fn abbreviations_and_the_numbers_of_a_list_end_no_sentence() {
    let text = "Use a queue, e.g. RQ. Why?\n\n1. It is small. 它很小。Yes";
    let found: Vec<_> = sentences(text).into_iter().map(|bytes| text[bytes].trim()).collect();
    assert_eq!(found, ["Use a queue, e.g. RQ.", "Why?", "1. It is small.", "它很小。", "Yes"]);
}
