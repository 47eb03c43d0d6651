//! Picks the stretch of an entry that shows best why it was found.

use std::ops::Range;

use super::Matcher;
use super::query::Query;
use crate::text::boundary;

const BYTES: usize = 220;
const BYTES_BEFORE_MATCH: usize = 60;
/// More matches than this in one entry change nothing.
const MOST_MATCHES: usize = 500;

pub struct Snippet {
    /// One line, in pieces, each with whether it is a match.
    pub pieces: Vec<(String, bool)>,
    /// How many different terms it shows.
    pub terms: usize,
    /// How many lines of the entry come before its first match.
    pub lines_before: usize,
    /// The bytes of that match.
    pub word: Option<Range<usize>>,
}

pub fn snippet(query: &Query, text: &str) -> Snippet {
    let matches = matches(query, text);
    let terms_from = |first: usize| {
        let within = matches[first..].iter().take_while(|(_, place)| {
            place.start < matches[first].1.start + BYTES - BYTES_BEFORE_MATCH
        });
        within.fold(0_u64, |seen, (term, _)| seen | 1 << term).count_ones() as usize
    };
    let best = (0..matches.len()).rev().max_by_key(|&first| terms_from(first));
    let anchor = best.map_or(0, |best| matches[best].1.start);

    let mut start = boundary(text, anchor.saturating_sub(BYTES_BEFORE_MATCH));
    if start > 0 {
        start += text[start..anchor].find([' ', '\n']).map_or(0, |space| space + 1);
    }
    let mut end = boundary(text, start + BYTES);
    if end < text.len() {
        end = text[anchor..end]
            .rfind([' ', '\n'])
            .filter(|&space| space > BYTES / 2)
            .map_or(end, |space| anchor + space);
    }

    let mut pieces = vec![(if start > 0 { "…" } else { "" }.to_owned(), false)];
    let mut at = start;
    for (_, place) in matches.iter().filter(|(_, place)| place.end > start && place.start < end) {
        let from = place.start.max(at);
        let to = place.end.clamp(at, end);
        pieces.extend([(flatten(&text[at..from]), false), (flatten(&text[from..to]), true)]);
        at = to;
    }
    pieces.push((flatten(&text[at..end]) + if end < text.len() { "…" } else { "" }, false));
    pieces.retain(|(piece, _)| !piece.is_empty());
    Snippet {
        pieces,
        terms: best.map_or(0, terms_from),
        word: best.map(|best| matches[best].1.clone()),
        lines_before: text[..anchor].matches('\n').count(),
    }
}

fn matches(query: &Query, text: &str) -> Vec<(usize, Range<usize>)> {
    let mut matches = Matcher::new(query.terms.iter().map(|term| &*term.text)).find(text);
    matches.truncate(MOST_MATCHES);
    matches
}

/// Line ends become spaces, and so do the control characters with which a log could command the
/// terminal.
fn flatten(text: &str) -> String {
    let mut flat = String::new();
    for c in text.chars().map(|c| if c.is_control() || c.is_whitespace() { ' ' } else { c }) {
        if c != ' ' || !flat.ends_with(' ') {
            flat.push(c);
        }
    }
    flat
}
