//! Finds the wording that two prompts share only because a host or a habit repeats it: a plan's
//! footer, routine log lines, "hang on a sec".
//!
//! No list could hold these. They show in the pair itself: both prompts have the same words in the
//! same order, each is about something else, and the old reply took no notice of them.

use std::borrow::Cow;
use std::ops::Range;

use super::prompt::{Stretch, both_ends};
use super::question::Question;
use super::remarks;
use super::terms::{Terms, terms_within};
use crate::id::Id;
use crate::log::{Role, ShownEntry};
use crate::search::words;
use crate::text;

/// Words count as repeated if they stand in a shared run of this many.
const RUN: usize = 3;
/// A sentence is a habit if this share of its words is repeated.
const REPEATED_SHARE: f32 = 0.6;
/// In fewer repeated words than this, a rare one is more likely the subject.
const LONGEST_TURN_OF_PHRASE: usize = 12;
const LONGEST_FILLER: usize = 6;

#[derive(Default)]
pub struct Habit {
    terms: Terms,
    /// The old prompt reports an error that the new one lacks.
    has_other_error: bool,
}

/// A text's words, with each number standing for any.
struct Wording<'a> {
    text: &'a str,
    words: Cow<'a, [Word]>,
}

/// A word's hash and its place.
pub type Word = (Id, Range<usize>);

pub fn words_of(text: &str) -> Vec<Word> {
    let mut found = Vec::new();
    words::each_token(text, |at, token| {
        let has_digit = token.bytes().any(|byte| byte.is_ascii_digit());
        let word = if has_digit { Id::default() } else { Id::of(token.to_lowercase()) };
        found.push((word, at..at + token.len()));
    });
    found
}

impl Habit {
    /// `in_replies` has the prompt's terms that the old exchange's replies have too.
    pub fn between(question: &Question, old: &ShownEntry, in_replies: Terms) -> Self {
        if old.role != Role::User {
            return Self::default();
        }
        let old_text = both_ends(old.text.trim());
        let old = Wording { text: &old_text, words: words_of(&old_text).into() };
        let new = Wording { text: &question.prompt.text, words: (&question.prompt_words).into() };
        let is_repeated = new.repeated_in(&old);
        let filler = new.filler_shared_with(&old);
        if filler == 0 && !is_repeated.contains(&true) {
            return Self::default();
        }
        let matches = question.matcher().find(new.text);
        let terms_where = |test: &dyn Fn(usize) -> bool| {
            let places = new.words.iter().enumerate().filter(|(at, _)| test(*at));
            places.fold(0, |terms, (_, (_, place))| terms | terms_within(&matches, place))
        };
        let mut terms = terms_where(&|at| at < filler) & !terms_where(&|at| at >= filler);
        let own = terms_where(&|at| !is_repeated[at]);
        if own != 0 {
            // A rare word in the part that differs is the subject, and then none in the rest is.
            let is_brief = own & question.rare == 0
                && is_repeated.iter().filter(|is| **is).count() < LONGEST_TURN_OF_PHRASE;
            let may_be_subject =
                |number: usize| is_brief && question.prompt.terms[number].prior >= 0.7;
            let subjects = (0..question.weights.len()).filter(|&number| may_be_subject(number));
            terms |= subjects.fold(terms_where(&|at| is_repeated[at]) & !own, |terms, number| {
                terms & !(1 << number)
            });
        }
        Self {
            terms: terms & !in_replies,
            has_other_error: old.has_error_outside(&old.repeated_in(&new)),
        }
    }

    /// The same error line is the same error, whatever stands around it. It is only noise where the
    /// old prompt had an error of its own, and the reply named none of the line's `answered` terms.
    pub fn terms_in(&self, stretch: &Stretch, answered: Terms) -> Terms {
        let is_same_error =
            stretch.is_error_line && (!self.has_other_error || stretch.terms & answered != 0);
        if is_same_error { 0 } else { self.terms & stretch.terms }
    }
}

impl Wording<'_> {
    fn runs(&self) -> impl Iterator<Item = [Id; RUN]> {
        self.words.windows(RUN).map(|run| std::array::from_fn(|at| run[at].0))
    }

    /// The places in [`Self::words`] of the words within these bytes.
    fn words_within(&self, bytes: &Range<usize>) -> Range<usize> {
        let before = |at: usize| self.words.partition_point(|(_, place)| place.start < at);
        before(bytes.start)..before(bytes.end)
    }

    /// For each word, whether it is repeated, in a sentence that mostly is.
    fn repeated_in(&self, other: &Self) -> Vec<bool> {
        let known: foldhash::HashSet<_> = other.runs().collect();
        let mut is_repeated = vec![false; self.words.len()];
        for (first, _) in self.runs().enumerate().filter(|(_, run)| known.contains(run)) {
            is_repeated[first..first + RUN].fill(true);
        }
        if is_repeated.contains(&true) {
            for sentence in text::sentences(self.text) {
                let words = &mut is_repeated[self.words_within(&sentence)];
                if (words.iter().filter(|is| **is).count() as f32)
                    < REPEATED_SHARE * words.len() as f32
                {
                    words.fill(false);
                }
            }
        }
        is_repeated
    }

    /// How many words both open with, if those are a short remark that stands by itself in either.
    fn filler_shared_with(&self, other: &Self) -> usize {
        let shared =
            self.words.iter().zip(other.words.iter()).take_while(|(a, b)| a.0 == b.0).count();
        if !(1..=LONGEST_FILLER).contains(&shared) {
            return 0;
        }
        let ends_remark = |wording: &Self| {
            wording.words.get(shared).is_none_or(|(_, next)| {
                let gap = wording.text.get(wording.words[shared - 1].1.end..next.start);
                gap.is_some_and(|gap| gap.contains([',', '.', '!', '\n', '—']))
            })
        };
        let end = self.words.get(shared).map_or(self.text.len(), |(_, next)| next.start);
        let remark = &self.text[..end];
        let is_filler = (ends_remark(self) || ends_remark(other))
            && !remarks::is_question(remark)
            && !text::reports_error(remark);
        if is_filler { shared } else { 0 }
    }

    fn has_error_outside(&self, is_repeated: &[bool]) -> bool {
        text::error_lines(self.text).into_iter().any(|line| {
            let start = self.text.find(line).unwrap_or(0);
            // The first line is mostly the person's own, as in "this fails again".
            start > 0
                && !is_repeated[self.words_within(&(start..start + line.len()))].contains(&true)
        })
    }
}
