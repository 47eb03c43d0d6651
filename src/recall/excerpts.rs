//! Cuts out of an exchange what was asked, and the sentences that answer it.

use std::ops::Range;

use super::block::{Quotation, Recalled};
use super::chains::{Link, Rank};
use super::question::Question;
use super::remarks;
use super::score::SLIGHT_BYTES;
use super::terms::{Terms, start_of, terms_within, weight_of};
use crate::log::{Role, ShownEntry};
use crate::search::{Exchange, Match, Matcher};
use crate::text;

/// The room for an exchange of each [`Rank`], in UTF-16 units.
const ROOM_OF_OUTCOME: usize = 950;
const ROOM_OF_ENDING: usize = 620;
const ROOM_OF_OPENING: usize = 400;
/// A list of the outcome may take this much, since half of the rules would mislead.
const ROOM_OF_LIST: usize = 1_900;

const DECIDES: f32 = 0.35;
/// A last reply mostly opens with its conclusion.
const OPENS_LAST_REPLY: f32 = 0.45;
/// A reply that more of its turn follows is mostly a note on the way.
const SHARE_OF_EARLIER_REPLY: f32 = 0.5;

/// Sentences that belong together: one alone, or a list with its lead-in.
struct Unit {
    sentences: Vec<Range<usize>>,
    terms: Terms,
    decides: bool,
    size: usize,
}

/// Some sentences of an entry, and how well they answer.
#[derive(Default)]
struct Run {
    worth: f32,
    sentences: Vec<Range<usize>>,
}

/// Oldest first.
pub fn quote_all(question: &Question, links: Vec<Link>, own_branch: Option<&str>) -> Vec<Recalled> {
    let quote = |link: &Link| {
        let exchange = &link.exchange;
        let (entry, quotes) = link.quoter(question).quote(exchange, link.rank);
        let recalled = Recalled {
            date: exchange.entries[entry].date,
            id: exchange.entries[entry].id.clone(),
            branch: exchange.other_branch(own_branch).map(str::to_owned),
            is_later: link.is_later,
            rank: link.rank,
            quotes,
        };
        ((recalled.date, exchange.key), recalled)
    };
    let mut recalled: Vec<_> = links.iter().map(quote).collect();
    recalled.sort_by_key(|(when, _)| *when);
    recalled.into_iter().map(|(_, recalled)| recalled).collect()
}

/// The entry that a quotation would chiefly be from, and the byte at which it would start.
pub fn start_of_answer(question: &Question, link: &Link) -> (usize, usize) {
    let entries = &link.exchange.entries;
    // Most replies are short enough to need no search.
    if entries.len() <= 2 && entries[entries.len() - 1].text.len() <= ROOM_OF_ENDING {
        return (entries.len() - 1, 0);
    }
    let quoter = link.quoter(question);
    let (entry, run) = quoter
        .best_answer(entries, ROOM_OF_ENDING, ROOM_OF_ENDING)
        .unwrap_or_else(|| (0, quoter.best_run(entries, 0, true, ROOM_OF_ENDING, ROOM_OF_ENDING)));
    (entry, run.sentences.first().map_or(0, |first| first.start))
}

/// An exchange, read for the words that show where its answer is.
pub struct Quoter {
    weights: Vec<f32>,
    entries: Vec<MarkedSentences>,
}

/// The places of an entry's sentences, and of the terms and the deciding words in them.
struct MarkedSentences {
    sentences: Vec<Range<usize>>,
    matches: Vec<Match>,
    deciding: Vec<usize>,
}

impl MarkedSentences {
    fn new(entry: &ShownEntry, matcher: &Matcher) -> Self {
        let text = start_of(entry);
        let (matches, signals) = matcher.find_with_signals(text);
        let mut sentences = text::sentences(text);
        sentences.retain(|sentence| {
            entry.role == Role::User || !remarks::is_narration(&text[sentence.clone()])
        });
        let deciding = signals.into_iter().filter(|(signal, _)| signal.decides);
        Self { sentences, matches, deciding: deciding.map(|(_, word)| word.start).collect() }
    }

    /// A list that is longer than `most` counts as its sentences.
    fn units(&self, text: &str, most: usize) -> Vec<Unit> {
        let unit = |sentences: &[Range<usize>]| {
            let bytes = sentences[0].start..sentences[sentences.len() - 1].end;
            Unit {
                sentences: sentences.to_vec(),
                terms: terms_within(&self.matches, &bytes),
                decides: self.deciding.iter().any(|word| bytes.contains(word)),
                size: text::units(&text[bytes]),
            }
        };
        let mut units = Vec::new();
        let mut rest = &self.sentences[..];
        while !rest.is_empty() {
            let (group, after) = rest.split_at(group_length(text, rest));
            match unit(group) {
                whole if whole.size <= most => units.push(whole),
                _ => units.extend(group.chunks(1).map(unit)),
            }
            rest = after;
        }
        units
    }
}

impl Quoter {
    pub fn new(question: &Question, exchange: &Exchange) -> Self {
        let mark = |entry| MarkedSentences::new(entry, question.matcher());
        Self {
            weights: question.weights.clone(),
            entries: exchange.entries.iter().map(mark).collect(),
        }
    }

    /// The prompt, what the person last said in a dialog, and the answer. With them comes the entry
    /// that they are chiefly from.
    fn quote(&self, exchange: &Exchange, rank: Rank) -> (usize, Vec<Quotation>) {
        let entries = &exchange.entries;
        let (room, room_of_list) = match rank {
            Rank::Outcome => (ROOM_OF_OUTCOME, ROOM_OF_LIST),
            Rank::Ending => (ROOM_OF_ENDING, ROOM_OF_OUTCOME),
            Rank::Opening => (ROOM_OF_OPENING, ROOM_OF_OPENING),
        };
        let replies = entries.iter().filter(|entry| entry.role == Role::Assistant);
        // Where the reply is only "Noted", the person's words are the decision.
        let spare = room.saturating_sub(replies.map(|entry| entry.text.len()).sum());
        let room_to_ask = spare.max(room * 2 / 5);
        let room_to_list = if spare > room / 2 { room_of_list } else { room_to_ask };
        let by_person = |at: &usize| entries[*at].role == Role::User;
        let asked =
            Some(0).filter(by_person).into_iter().chain((1..entries.len()).rfind(by_person));
        let mut runs: Vec<_> = asked
            .map(|at| (at, self.best_run(entries, at, true, room_to_ask, room_to_list)))
            .collect();
        let used: usize = runs.iter().flat_map(|(_, run)| &run.sentences).map(Range::len).sum();
        runs.extend(self.best_answer(
            entries,
            room.saturating_sub(used).max(room / 2),
            room_of_list,
        ));
        let chief = runs.last().map_or(0, |(at, _)| *at);
        runs.sort_by_key(|(at, _)| *at);
        let quote = |(at, run): (usize, Run)| {
            let speaker =
                if exchange.pin.is_some() { "Pinned".to_owned() } else { entries[at].speaker() };
            Quotation::new(speaker, &entries[at].text, &run.sentences)
        };
        (chief, runs.into_iter().map(quote).collect())
    }

    fn best_answer(
        &self,
        entries: &[ShownEntry],
        room: usize,
        room_of_list: usize,
    ) -> Option<(usize, Run)> {
        let replies = entries.iter().enumerate().filter(|(_, entry)| entry.role == Role::Assistant);
        let runs = replies.map(|(at, entry)| {
            let is_last = at + 1 == entries.len();
            let mut run = self.best_run(entries, at, is_last, room, room_of_list);
            if !is_last && entry.decision.is_none() {
                run.worth = if entry.text.len() < SLIGHT_BYTES {
                    0.0
                } else {
                    run.worth * SHARE_OF_EARLIER_REPLY
                };
            }
            (at, run)
        });
        runs.filter(|(_, run)| !run.sentences.is_empty())
            .max_by(|(_, a), (_, b)| a.worth.total_cmp(&b.worth))
    }

    /// The run of units that fits the room and is worth most. Its first unit is always taken.
    fn best_run(
        &self,
        entries: &[ShownEntry],
        at: usize,
        is_last: bool,
        room: usize,
        room_of_list: usize,
    ) -> Run {
        let units = self.entries[at].units(start_of(&entries[at]), room_of_list);
        let mut best = (f32::MIN, &units[..0]);
        for first in 0..units.len() {
            let mut size = units[first].size;
            let fits = |next: &&Unit| {
                // A list is taken whole if its start is within the room.
                let has_room = size + next.size <= room
                    || next.sentences.len() > 1 && size < room && size + next.size <= room_of_list;
                size += next.size;
                has_room
            };
            let run = &units[first..=first + units[first + 1..].iter().take_while(fits).count()];
            // Of runs with the same terms, the one that starts with them has room for what follows
            // from them.
            let worth = weight_of(run.iter().fold(0, |all, unit| all | unit.terms), &self.weights)
                + 0.1 * weight_of(run[0].terms, &self.weights)
                + DECIDES * f32::from(run.iter().any(|unit| unit.decides))
                + OPENS_LAST_REPLY * f32::from(first == 0 && (is_last || run.len() == units.len()));
            if worth > best.0 {
                best = (worth, run);
            }
        }
        Run {
            worth: best.0,
            sentences: best.1.iter().flat_map(|unit| unit.sentences.clone()).collect(),
        }
    }
}

/// How many sentences belong with the first: the list that it leads or begins.
fn group_length(text: &str, sentences: &[Range<usize>]) -> usize {
    let line_of = |sentence: &Range<usize>| {
        let start = text[..sentence.start].rfind('\n').map_or(0, |end| end + 1);
        text[start..].lines().next().unwrap_or_default()
    };
    let is_in_list = |sentence: &Range<usize>| {
        let line = line_of(sentence);
        text::list_item(line).is_some() || line.starts_with(['|', ' ', '\t'])
    };
    let first = &text[sentences[0].clone()];
    if !first.trim_end().trim_end_matches('*').ends_with(':') && !is_in_list(&sentences[0]) {
        return 1;
    }
    1 + sentences[1..].iter().take_while(|sentence| is_in_list(sentence)).count()
}
