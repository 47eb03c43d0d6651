//! Tells what a message does, by how it is worded: it asks, it refuses, it only narrates, or it
//! has found nothing.

use std::ops::Range;

use super::cues::Cues;
use crate::log::{Role, ShownEntry};
use crate::search::words;
use crate::search::words::{phrases_in, starts_with_phrase};
use crate::text::{self, list_named};

const LISTS: &str = include_str!("../search/lexicon/remarks.txt");
const QUESTION_OPENINGS: &str = list_named(LISTS, "question openings");
const HESITATIONS: &str = list_named(LISTS, "hesitations");
const REFUSING_OPENINGS: &str = list_named(LISTS, "refusing openings");
const REFUSING_PHRASES: &str = list_named(LISTS, "refusing phrases");
const NO_REFUSALS: &str = list_named(LISTS, "no refusals");
const OPENING_BYTES: usize = 160;

const ANNOUNCEMENTS: &str = list_named(LISTS, "announcements");
const BEFORE_ANNOUNCEMENTS: &str = list_named(LISTS, "before announcements");
const WAYS_TO_LOOK: &str = list_named(LISTS, "ways to look");
const NEGATIONS: &str = list_named(LISTS, "negations");
const KNOWING: &str = list_named(LISTS, "knowing");
const NOT_KNOWING: &str = list_named(LISTS, "not knowing");
const REFERRING: &str = list_named(LISTS, "referring");
const LONGEST_EMPTY_REPLY: usize = 700;

fn opens_with(plain: &str, list: &str) -> bool {
    text::phrases(list).any(|phrase| starts_with_phrase(plain.trim_start(), phrase))
}

/// The plain text from its first word that is not in the list.
fn after_words<'a>(plain: &'a str, list: &str) -> &'a str {
    let mut rest = plain.trim_start();
    while let Some((_, after)) = rest.split_once(' ').filter(|(word, _)| text::is_among(word, list))
    {
        rest = after;
    }
    rest
}

pub fn is_question(sentence: &str) -> bool {
    sentence.trim_end().ends_with(['?', '？'])
        || opens_with(&words::plain(text::head(sentence, 20)), QUESTION_OPENINGS)
}

/// Whether a prompt refuses or corrects what came just before it.
pub fn pushes_back(prompt: &str) -> bool {
    let plain = words::plain(text::head(prompt, OPENING_BYTES));
    let opening = after_words(&plain, HESITATIONS);
    !opens_with(opening, NO_REFUSALS)
        && (opens_with(opening, REFUSING_OPENINGS)
            || phrases_in(&plain, REFUSING_PHRASES).next().is_some())
}

/// Whether a prompt makes no sense without the exchange before it, as "exactly those three" does.
pub fn refers_back(prompt: &str) -> bool {
    pushes_back(prompt)
        || text::is_mere_assent(prompt)
        || prompt.len() < OPENING_BYTES
            && phrases_in(&words::plain(prompt), REFERRING).next().is_some()
}

/// Whether a sentence of a reply only says what the assistant will look at next.
pub fn is_narration(sentence: &str) -> bool {
    let sentence = sentence.trim_start();
    if !sentence.starts_with(['L', 'I', 'N', 'F', 'T', 'O', 'S', 'A']) {
        return false;
    }
    let plain = words::plain(text::head(sentence, 48));
    let opening = after_words(&plain, BEFORE_ANNOUNCEMENTS);
    let announcement =
        text::phrases(ANNOUNCEMENTS).find(|phrase| starts_with_phrase(opening, phrase));
    announcement.is_some_and(|phrase| {
        let verb = after_words(&opening[phrase.len()..], "now also just quickly").split(' ').next();
        verb.is_some_and(|verb| text::is_among(verb, WAYS_TO_LOOK))
    })
}

/// Whether the exchange is a question, and a reply such as "I have no record of that".
pub fn found_nothing(exchange: &[ShownEntry]) -> bool {
    let [first, .., last] = exchange else { return false };
    if last.role != Role::Assistant || last.text.len() > LONGEST_EMPTY_REPLY {
        return false;
    }
    let is_ignorant = |sentence: Range<usize>| {
        let plain = words::plain(&last.text[sentence]);
        let words: Vec<_> = after_words(&plain, "sorry unfortunately hmm").split(' ').collect();
        let lacks_knowledge = words.iter().enumerate().any(|(at, word)| {
            text::is_among(word, NEGATIONS)
                && words[at + 1..].iter().take(4).any(|word| text::is_among(word, KNOWING))
        });
        // "The table has no record of that invoice" is an answer, so the words must open the reply,
        // or follow a pronoun or two.
        let opens_so = (0..3)
            .any(|skipped| opens_with(&words[skipped.min(words.len())..].join(" "), NOT_KNOWING));
        words[0] == "i" && lacks_knowledge || opens_so && !text::is_among(words[0], "the a it")
    };
    let asked = text::head(&first.text, 300);
    let mut said = text::sentences(&last.text)
        .into_iter()
        .filter(|bytes| !is_narration(&last.text[bytes.clone()]));
    said.next().is_some_and(is_ignorant)
        && (asked.contains(['?', '？']) || is_question(asked) || Cues::read(asked).asks_about_past)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_refusal_may_hesitate_first_and_a_courtesy_is_none() {
        let refusals =
            ["no, remove this", "Hmm, actually don't", "legal says take that out", "Нет, верни"];
        assert!(refusals.into_iter().all(pushes_back));
        let others =
            ["no worries, next the footer", "now the tests", "don't forget the docs", "note this"];
        assert!(!others.into_iter().any(pushes_back));
    }

    #[test]
    fn a_proposal_is_no_narration() {
        assert!(["Let me look at it.", "Now I'll check the tests."].into_iter().all(is_narration));
        assert!(!["I'll store the hash.", "Letters are kept."].into_iter().any(is_narration));
    }
}
