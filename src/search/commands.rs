//! Finds the shell commands that were run. Their terms are marked, and so kept apart from those of the
//! conversation, whose rarity they would change.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use anyhow::Result;
use jiff::civil::Date;

use super::{DocumentId, ExchangeKey, ExchangeNumbers, Index, ProjectFilter, lexicon, words};
use crate::home::{Home, Mark};
use crate::id::{Id, LineHash};
use crate::log::{self, Action, Boundaries, Logs, ShellCommand};

const MARK: char = '$';
/// The terms of a failed command's error are there a second time, with this in front.
const ERROR_MARK: char = '!';
/// The hashes of an edit's lines have this in front.
const LINE_MARK: char = '+';
/// People shorten a hash to this many digits or more.
const HASH_DIGITS: usize = 6;

/// An action, with where it is.
pub struct PlacedAction {
    pub action: Action<'static>,
    pub day: Date,
    pub line: usize,
    /// `None` if no entry of its exchange is in this day's log.
    pub exchange: Option<ExchangeKey>,
}

pub fn terms_in(text: &str) -> BTreeSet<String> {
    let mut terms = BTreeSet::new();
    words::each_token(text, |_, token| {
        if token.len() >= HASH_DIGITS && token.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            terms.insert(format!("{MARK}{}", token[..HASH_DIGITS].to_ascii_lowercase()));
        } else {
            for word in words::words(token).filter(|word| !lexicon::is_stop_word(word)) {
                words::each_term(word, |term, _| _ = terms.insert(format!("{MARK}{term}")));
            }
        }
    });
    terms
}

pub fn terms_of(ran: &ShellCommand) -> BTreeSet<String> {
    terms_in(&ran.to_string())
}

pub fn as_term_of_error(term: &str) -> String {
    format!("{ERROR_MARK}{term}")
}

pub fn term_of_line(line: LineHash) -> String {
    format!("{LINE_MARK}{line}")
}

/// A command has no row in the index. Its postings name its day, and a part of its id.
pub fn key_of(document: DocumentId, action: &Action) -> ExchangeKey {
    ExchangeKey { document, number: action.id.narrow() >> 12 }
}

/// The commands that have any of the terms, each with how many: the most first, and of equals the
/// newest day's. A term that more than `most` commands have is passed over.
pub fn with_terms(
    index: &Index,
    projects: &ProjectFilter,
    terms: &BTreeSet<String>,
    most: usize,
) -> Result<Vec<(usize, ExchangeKey)>> {
    let mut counts = BTreeMap::<ExchangeKey, usize>::new();
    for term in terms {
        let mut postings = index.look_up(term, projects, most)?.1.unwrap_or_default();
        postings.dedup_by_key(|posting| posting.exchange);
        for posting in postings.iter() {
            *counts.entry(posting.exchange).or_default() += 1;
        }
    }
    let mut found: Vec<_> = counts.into_iter().map(|(key, count)| (count, key)).collect();
    found.sort_unstable_by(|a, b| b.cmp(a));
    Ok(found)
}

/// What was done on the day and is not forgotten, in the log's order.
pub fn actions_of(home: &Home, logs: &Logs, day: Date) -> Result<Vec<PlacedAction>> {
    let mut numbers = ExchangeNumbers::default();
    let mut boundaries = Boundaries::default();
    let mut of_entry = HashMap::new();
    let mut first_of_session = HashMap::new();
    let mut actions = Vec::new();
    let mut lines_before = 0;
    let count_lines = |text: &str| memchr::memchr_iter(b'\n', text.as_bytes()).count();
    log::read(&home.log(day), Mark::default(), |section| {
        for entry in logs.entries_in(day, &section, &mut boundaries) {
            let number = numbers.row(&entry, 0, 0).exchange;
            of_entry.insert(entry.id(), number);
            first_of_session.entry(entry.session().map(Id::of)).or_insert(number);
        }
        let mut counted = 0;
        for (action, span) in section.actions().filter(|(action, _)| !action.is_among(logs)) {
            lines_before += count_lines(&section.text[counted..span.start]);
            counted = span.start;
            let line = lines_before + 1;
            actions.push(PlacedAction { action: action.into_owned(), day, line, exchange: None });
        }
        lines_before += count_lines(&section.text[counted..]);
    })?;
    let ids: HashSet<_> = actions.iter().map(|placed| placed.action.id).collect();
    actions.retain(|placed| !ids.contains(&Action::id_of_ending(placed.action.id)));
    for PlacedAction { action, exchange, .. } in &mut actions {
        // An exchange that began before midnight goes on as its session's first of the day.
        let of_session = || first_of_session.get(&Some(Id::of(&*action.session)));
        let number = of_entry.get(&Some(action.entry)).or_else(of_session);
        *exchange = number.map(|&number| ExchangeKey { document: DocumentId::of(day), number });
    }
    Ok(actions)
}
