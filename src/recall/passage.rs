//! Cuts out of an exchange what was asked, and the sentences that answer it.

use std::ops::Range;

use super::question::Question;
use super::terms::{Terms, weight_of};
use crate::log::{Role, ShownEntry};
use crate::pins::marker;
use crate::search::{Commonness, Matcher, lexicon, words};
use crate::text;

/// A word of the old question shows where it is answered, though the new prompt lacks that word.
const WORD_OF_OLD_QUESTION: f32 = 0.3;
const DECIDES: f32 = 0.35;
/// A last reply mostly opens with its conclusion.
const OPENS_LAST_REPLY: f32 = 0.45;

const MOST_BYTES_READ: usize = 24 << 10;

pub struct Passage {
    /// From the person's entry, on one line.
    pub asked: Option<String>,
    pub answered: Option<String>,
    /// The entry that the passage is chiefly from, by its place in the exchange, and the bytes of
    /// it.
    pub entry: usize,
    pub bytes: Range<usize>,
}

/// The passage within `room` UTF-16 units. `subject` has more terms to look for, such as those of a
/// decision that the exchange revises.
pub fn passage(
    question: &Question,
    exchange: &[ShownEntry],
    subject: &[String],
    room: usize,
) -> Passage {
    let asked = exchange.iter().position(|entry| entry.role == Role::User);
    let scorer = Scorer::new(question, asked.map_or("", |at| &exchange[at].text), subject);
    let has_reply = exchange.iter().any(|entry| entry.role == Role::Assistant);
    let reply_size: usize = exchange
        .iter()
        .filter(|entry| entry.role == Role::Assistant)
        .map(|entry| entry.text.len())
        .sum();
    // Where the reply is only "Noted", the person's words are the decision.
    let room_to_ask =
        if has_reply { (room * 3 / 10).max(room.saturating_sub(reply_size)) } else { room };
    let question_part =
        asked.map(|at| (at, scorer.best_run(&exchange[at].text, room_to_ask, true).1));
    let asked_text =
        question_part.clone().map(|(at, bytes)| excerpt(&exchange[at].text, bytes, room_to_ask));

    let room = room - asked_text.as_deref().map_or(0, text::units).min(room);
    let replies = exchange.iter().enumerate().filter(|(_, entry)| entry.role == Role::Assistant);
    let runs = replies
        .map(|(at, entry)| (at, scorer.best_run(&entry.text, room, at + 1 == exchange.len())));
    let answer =
        runs.max_by(|(_, a), (_, b)| a.0.total_cmp(&b.0)).map(|(at, (_, bytes))| (at, bytes));
    let answered = answer.clone().map(|(at, bytes)| excerpt(&exchange[at].text, bytes, room));
    let (entry, bytes) = answer.or(question_part).unwrap_or_default();
    Passage { asked: asked_text, answered, entry, bytes }
}

struct Scorer {
    matcher: Matcher,
    weights: Vec<f32>,
}

impl Scorer {
    fn new(question: &Question, old_question: &str, subject: &[String]) -> Self {
        let known = question
            .terms()
            .filter(|(.., is_known)| *is_known)
            .map(|(term, weight, _)| (term.to_owned(), weight));
        let mut terms: Vec<_> =
            subject.iter().map(|term| (term.clone(), 1.0)).chain(known).collect();
        words::each_token(text::head(old_question, 300), |_, token| {
            words::each_term(token, |term, _| {
                if lexicon::commonness(term) != Commonness::Chatter {
                    terms.push((term.to_owned(), WORD_OF_OLD_QUESTION));
                }
            });
        });
        // The last bit stands for every word that gives a reason.
        terms.truncate(Terms::BITS as usize - 1);
        let matcher =
            Matcher::new(terms.iter().map(|(term, _)| &**term).chain(lexicon::deciding_terms()));
        Self {
            matcher,
            weights: terms.iter().map(|(_, weight)| *weight).chain([DECIDES]).collect(),
        }
    }

    /// The run of whole sentences that fits the room and is worth most, with its worth.
    fn best_run(&self, text: &str, room: usize, is_last: bool) -> (f32, Range<usize>) {
        let text = text::head(text, MOST_BYTES_READ);
        let sentences = sentences(text);
        let mut matches = self.matcher.find(text).into_iter().peekable();
        let terms_of = |sentence: &Range<usize>| {
            let within =
                std::iter::from_fn(|| matches.next_if(|(_, place)| place.start < sentence.end));
            within.fold(0, |terms: Terms, (number, _)| {
                terms | 1 << number.min(self.weights.len() - 1)
            })
        };
        let terms: Vec<_> = sentences.iter().map(terms_of).collect();
        let mut best = (f32::MIN, 0..0);
        for first in 0..sentences.len() {
            let mut size = text::units(&text[sentences[first].clone()]);
            let mut last = first;
            while let Some(next) = sentences.get(last + 1)
                && size + text::units(&text[next.clone()]) < room
            {
                size += text::units(&text[next.clone()]) + 1;
                last += 1;
            }
            let mut worth = weight_of(
                terms[first..=last].iter().fold(0, |all, terms| all | terms),
                &self.weights,
            );
            // Of runs with the same terms, the one that starts with them has room for what follows
            // from them.
            worth += 0.1 * weight_of(terms[first], &self.weights);
            if first == 0 && (is_last || last + 1 == sentences.len()) {
                worth += OPENS_LAST_REPLY;
            }
            if worth > best.0 {
                // A sentence that is too long to fit is still begun, since its start may be the
                // reason.
                let is_begun = last + 1 < sentences.len() && size + 60 < room;
                let end = sentences[last + usize::from(is_begun)].end;
                best = (worth, sentences[first].start..end);
            }
        }
        best
    }
}

/// A longer sentence is cut in pieces, so that a passage can start inside it.
const LONGEST_SENTENCE: usize = 240;

pub fn sentences(text: &str) -> Vec<Range<usize>> {
    let mut sentences = Vec::new();
    let mut start = 0;
    for (at, c) in text.char_indices() {
        let end = at + c.len_utf8();
        let is_end = match c {
            '\n' | '。' | '！' | '？' => true,
            '.' | '!' | '?' => {
                text[end..].starts_with(' ')
                    && !text[..at].ends_with(" e.g")
                    && !text[..at].ends_with(" i.e")
            }
            ' ' | '，' | '、' => end - start > LONGEST_SENTENCE,
            _ => end - start > 2 * LONGEST_SENTENCE,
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

/// On one line, with `…` where text is left out.
fn excerpt(whole: &str, bytes: Range<usize>, room: usize) -> String {
    let mut line = marker::without_markers(&whole[bytes.clone()]);
    if !whole[..bytes.start].trim().is_empty() {
        line.insert(0, '…');
    }
    let kept = text::head(&line, room.saturating_sub(1));
    if kept.len() < line.len() {
        let whole_words = kept
            .rfind(' ')
            .filter(|space| kept.len() - space < 30)
            .map_or(kept, |space| &kept[..space]);
        format!("{whole_words}…")
    } else if whole[bytes.end..].trim().is_empty() {
        line
    } else {
        line + " …"
    }
}
