//! Finds the lines of a paste, or of a command's output, that say what went wrong.

use super::{boundary, head};

const ERROR_WORDS: [&str; 18] = [
    "err",
    "errors",
    "fatal",
    "panic",
    "panicked",
    "fail",
    "fails",
    "failed",
    "failure",
    "failing",
    "cannot",
    "unable",
    "denied",
    "refused",
    "killed",
    "fault",
    "segfault",
    "oomkilled",
];
const ERROR_PHRASES: [&str; 3] = ["can't", "not found", "timed out"];
/// These also end a longer name, as in `TypeError`.
const ERROR_ENDINGS: [&str; 2] = ["error", "exception"];

/// How far from each end of a paste its error lines are looked for.
const SEARCHED_BYTES: usize = 32 << 10;
const LONGEST_LINE: usize = 300;

pub fn reports_error(line: &str) -> bool {
    let lower = line.to_ascii_lowercase();
    let is_error = |word: &str| {
        word.len() > 2
            && (ERROR_WORDS.contains(&word) || ERROR_ENDINGS.iter().any(|end| word.ends_with(end)))
    };
    lower.split(|c: char| !c.is_alphabetic()).any(is_error)
        || ERROR_PHRASES.iter().any(|phrase| lower.contains(phrase))
}

/// The first two and the last two lines that report an error. The frames between them are the same
/// for any error. A text of one line has none, since "fails" is only a word of a sentence there.
pub fn error_lines(text: &str) -> Vec<&str> {
    if text.lines().nth(1).is_none() {
        return Vec::new();
    }
    let is_report = |line: &&str| {
        let lower = line.to_ascii_lowercase();
        let frames = ["at ", "file \"", "raise ", "throw ", "traceback"];
        !frames.iter().any(|start| lower.starts_with(start)) && reports_error(line)
    };
    let clipped = |line| head(str::trim(line), LONGEST_LINE);
    let start = &text[..boundary(text, SEARCHED_BYTES)];
    let end = &text[boundary(text, text.len().saturating_sub(SEARCHED_BYTES))..];
    let mut lines: Vec<_> = start.lines().map(clipped).filter(is_report).take(2).collect();
    for line in end.lines().rev().map(clipped).filter(is_report).take(2) {
        if !lines.contains(&line) {
            lines.push(line);
        }
    }
    lines
}

#[test]
fn only_whole_words_report_an_error() {
    assert!(
        ["KeyError: 'id'", "npm ERR! 404", "Segmentation fault"].into_iter().all(reports_error)
    );
    assert!(!["using the default", "failover is on", "skilled"].into_iter().any(reports_error));
}
