//! Scores an exchange against a prompt. It earns only what it shares with the prompt in one passage,
//! and pays for what the prompt asks about and it lacks.

use std::ops::Range;

use super::habit::Habit;
use super::prompt::Stretch;
use super::question::Question;
use super::terms::{Terms, start_of, terms_of, terms_within, weight_of};
use crate::log::Role;
use crate::search::{Exchange, Match, Signal};
use crate::text;

/// The score at which an exchange is worth the model's attention.
pub const THRESHOLD: f32 = 1.16;

/// Terms that stand within this many bytes are about one thing.
const PASSAGE_BYTES: usize = 400;

/// What a term earns on top where the person said it, since that made it the exchange's subject.
const IN_PROMPT: f32 = 0.32;
/// For the second term in the passage, and for the third.
const PER_FURTHER_TERM: f32 = 0.09;
const DECIDES: f32 = 0.18;
const NAMED_DAY: f32 = 0.7;
/// For a prompt that asks about the past, where the exchange has all that it asks about.
const ANSWERS_QUESTION: f32 = 0.7;
/// Such a prompt needs less evidence in any case.
const ASKS: f32 = 0.31;

/// The cost of what the passage lacks. It grows by the root, since any prompt has words that are
/// new.
const LACKING: f32 = 0.36;
/// Two long texts share some words by chance. These are the costs for each time that one is e times
/// its usual size.
const LONG_PROMPT: f32 = 0.9;
const LONG_EXCHANGE: f32 = 0.16;
const USUAL_TERMS: f32 = 8.0;
const USUAL_BYTES: f32 = 400.0;
/// An exchange under this size seldom settles anything.
pub const SLIGHT_BYTES: usize = 170;

/// For a task, weight moves from the shared terms to those that stand in a rule.
const IN_RULE: f32 = 0.52;
const OUTSIDE_RULE: f32 = 0.36;
/// A task with many telling words cannot have them all in one passage, and is given some back.
const WHOLE_PROMPT: f32 = 0.29;
/// A task is seldom helped by a slight exchange.
const SLIGHT: f32 = 0.5;

/// What a question's words must weigh, for it to count as one that was put before.
const LEAST_REPEATED: f32 = 0.6;
/// An exchange with more entries than this took several rounds of tool calls.
const ENTRIES_OF_TALK: usize = 3;
/// What the prompt's terms in one sentence with a rule must weigh. What a turn of work has found is in
/// the files, which the model is about to read, so its rule must be the plainer.
const RULE_IN_TALK: f32 = 0.6;
const RULE_IN_WORK: f32 = 2.0;

/// What an exchange shares with one stretch of the prompt.
#[derive(Clone, Copy, Default)]
struct Overlap {
    in_passage: Terms,
    in_prompt: Terms,
    /// The terms of the best sentence that states a rule or a reason.
    in_rule: Terms,
    decides: bool,
    bytes: usize,
    is_of_named_day: bool,
}

#[derive(Clone, Copy, Default)]
pub struct Verdict {
    pub score: f32,
    pub terms: Terms,
    /// It is worth quoting, and not only pointing to.
    pub is_sure: bool,
    /// All that it shares is a matter of habit.
    pub is_mere_habit: bool,
}

/// An entry, with the places of the prompt's terms and of the signals in it.
struct Marked<'a> {
    role: Role,
    text: &'a str,
    matches: Vec<Match>,
    signals: Vec<(Signal, Range<usize>)>,
}

impl Question {
    /// Only the `counted` terms of the stretch earn or cost anything.
    fn score(&self, counted: Terms, stretch: &Stretch, overlap: &Overlap) -> f32 {
        let weight = |terms| weight_of(terms & counted, &self.weights);
        let shared = overlap.in_passage & counted;
        if shared == 0 {
            return 0.0;
        }
        let found = weight(shared);
        let lacking = weight_of(counted & !shared, &self.costs) + stretch.unread;
        let length = (counted.count_ones() as f32 / USUAL_TERMS).max(1.0).ln();
        let by_words = found
            + IN_PROMPT * weight(overlap.in_prompt)
            + PER_FURTHER_TERM * (shared.count_ones().min(3) - 1) as f32
            + DECIDES * f32::from(overlap.decides)
            + NAMED_DAY * f32::from(overlap.is_of_named_day)
            - LACKING * lacking.sqrt()
            - LONG_PROMPT * length
            - LONG_EXCHANGE * (overlap.bytes as f32 / USUAL_BYTES).max(1.0).ln();
        // A task is helped by a rule about its subject, more than by sharing many words.
        let as_task = IN_RULE * weight(overlap.in_rule).min(2.0) - OUTSIDE_RULE * found.min(2.5)
            + WHOLE_PROMPT * weight(counted).min(2.0)
            - SLIGHT * f32::from((1..SLIGHT_BYTES).contains(&overlap.bytes));
        if !self.is_asked(counted, overlap) {
            return by_words + as_task;
        }
        let share_of_terms = shared.count_ones() as f32 / counted.count_ones() as f32;
        let answered = found / (found + lacking).max(f32::EPSILON)
            * share_of_terms.sqrt()
            * (found / 0.3).min(1.0);
        by_words + ANSWERS_QUESTION * answered + as_task.max(ASKS)
    }

    /// Whether the person asks about the past, or puts a question that they have put before.
    fn is_asked(&self, counted: Terms, overlap: &Overlap) -> bool {
        let cues = &self.prompt.cues;
        let is_repeated = counted & !overlap.in_prompt == 0
            && weight_of(counted, &self.weights) >= LEAST_REPEATED;
        cues.asks_about_past || cues.is_question && is_repeated
    }

    /// Words alone do not tell that an exchange is of use. That takes a question, the same error, or
    /// a rule for this subject. At a session's start the model knows least, and any talk may help.
    fn is_sure(&self, counted: Terms, stretch: &Stretch, overlap: &Overlap, is_work: bool) -> bool {
        let rule = weight_of(overlap.in_rule, &self.weights);
        if self.prompt.is_plan {
            return rule >= RULE_IN_WORK;
        }
        let is_fit = if is_work {
            rule >= RULE_IN_WORK
        } else {
            rule >= RULE_IN_TALK || self.is_first_subject
        };
        is_fit || stretch.is_error_line || self.is_asked(counted, overlap)
    }

    /// Reads the exchange.
    pub fn judge(&self, exchange: &Exchange) -> Verdict {
        let mark = |entry| {
            let text = start_of(entry);
            let (matches, signals) = self.matcher().find_with_signals(text);
            Marked { role: entry.role, text, matches, signals }
        };
        let entries: Vec<_> = exchange.entries.iter().map(mark).collect();
        let replies = entries.iter().filter(|entry| entry.role == Role::Assistant);
        let in_replies = replies.fold(0, |terms, entry| terms | terms_of(&entry.matches));
        let habit = Habit::between(self, &exchange.entries[0], in_replies);
        let day = exchange.key.document.day();
        let verdicts = self.prompt.stretches.iter().map(|stretch| {
            let counted = stretch.terms & !habit.terms_in(stretch, self.rare & in_replies);
            let mut overlap = self.overlap(counted, &entries);
            overlap.bytes = exchange.bytes();
            overlap.is_of_named_day = day.is_some_and(|day| self.prompt.names_day(day));
            if exchange.pin.is_some() {
                // Whoever pinned it has said that it is a rule, however short it is.
                overlap =
                    Overlap { decides: true, in_rule: overlap.in_passage, bytes: 0, ..overlap };
            }
            Verdict {
                score: self.score(counted, stretch, &overlap),
                terms: overlap.in_passage,
                is_sure: self.is_sure(counted, stretch, &overlap, entries.len() > ENTRIES_OF_TALK),
                is_mere_habit: overlap.in_passage == 0 && counted != stretch.terms,
            }
        });
        verdicts.max_by(|a, b| a.score.total_cmp(&b.score)).unwrap_or_default()
    }

    /// The exchange's best passage is the best run of its prompt, with the run of a reply that adds
    /// most to that.
    fn overlap(&self, counted: Terms, entries: &[Marked]) -> Overlap {
        let in_prompt = self.best_passage(counted, 0, entries, Role::User);
        let in_reply = self.best_passage(counted, in_prompt, entries, Role::Assistant);
        let by_weight = |a: &Terms, b: &Terms| {
            weight_of(*a, &self.weights).total_cmp(&weight_of(*b, &self.weights))
        };
        let rules = entries.iter().flat_map(Marked::terms_of_rules).map(|terms| terms & counted);
        Overlap {
            in_passage: in_prompt | in_reply,
            in_prompt,
            in_rule: rules.max_by(by_weight).unwrap_or(0),
            decides: entries
                .iter()
                .flat_map(|entry| &entry.signals)
                .any(|(signal, _)| signal.decides),
            ..Overlap::default()
        }
    }

    /// The terms of the run of one speaker's matches that adds most to those that are `known`.
    fn best_passage(&self, counted: Terms, known: Terms, entries: &[Marked], role: Role) -> Terms {
        let mut best = (0.0, 0);
        for Marked { matches, .. } in entries.iter().filter(|entry| entry.role == role) {
            for first in (0..matches.len()).filter(|&first| counted >> matches[first].0 & 1 == 1) {
                let start = matches[first].1.start;
                let terms = terms_within(matches, &(start..start + PASSAGE_BYTES)) & counted;
                // A term that the prompt has too still shows where the reply answers it.
                let worth = weight_of(terms & !known, &self.weights)
                    + 0.1 * weight_of(terms, &self.weights);
                if worth > best.0 {
                    best = (worth, terms);
                }
            }
        }
        best.1
    }
}

impl Marked<'_> {
    /// The terms of each sentence that states a rule or a reason.
    fn terms_of_rules(&self) -> Vec<Terms> {
        let mut rules = self.signals.iter().filter(|(signal, _)| signal.states_rule()).peekable();
        if self.matches.is_empty() || rules.peek().is_none() {
            return Vec::new();
        }
        let has_rule = |sentence: &Range<usize>| {
            std::iter::from_fn(|| rules.next_if(|(_, place)| place.start < sentence.end)).count()
                > 0
        };
        let sentences = text::sentences(self.text).into_iter().filter(has_rule);
        sentences.map(|sentence| terms_within(&self.matches, &sentence)).collect()
    }
}
