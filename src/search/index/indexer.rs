//! Turns entries into rows and terms.

use std::io;

use foldhash::HashMap;
use jiff::civil::Time;

use super::budget::BATCH_TERMS;
use super::builder::{SegmentBuilder, TermId};
use super::segments::{IndexStamp, Segment};
use super::{DocumentId, Row, Traits};
use crate::id::{Id, NameHash};
use crate::log::{Action, ActionKind, Entry, Origin, Role};
use crate::pins::Pin;
use crate::search::{Signal, commands, words};
use crate::text::{self, SlashCommand};

/// Only this much of one entry is indexed, which bounds the time and the memory that a huge paste
/// takes.
pub const MOST_UNITS_INDEXED: usize = 4 << 20;

/// Each new term costs memory, and encoded data is nothing but new terms. So one entry may bring in
/// only this many, and after the first share only plain words.
const MOST_NEW_TERMS: usize = 60_000;
const MOST_NEW_TERMS_OF_DATA: usize = 20_000;
const LONGEST_PLAIN_WORD: usize = 32;

/// Changes with any edit of the entry.
pub fn entry_hash(entry: &Entry) -> u32 {
    let names =
        [entry.origin.id.as_deref(), entry.session(), entry.project(), Some(entry.role.name())];
    names
        .iter()
        .fold(Id::of(&*entry.text), |hash, name| hash.and(name.unwrap_or_default()))
        .narrow()
}

/// A pin is indexed as an exchange of one entry.
pub fn as_entry(pin: &Pin) -> Entry<'_> {
    let origin = Origin {
        id: Some(pin.id.as_str().into()),
        project: pin.project.as_deref().map(Into::into),
        ..Default::default()
    };
    Entry { time: Time::MIN, role: Role::User, text: pin.text.as_str().into(), origin }
}

impl ExchangeNumbers {
    pub fn after(rows: &[Row]) -> Self {
        let mut exchanges = Self::default();
        for row in rows.iter().filter(|row| row.begins_exchange) {
            exchanges.latest.insert((row.session, row.project), row.exchange);
            exchanges.next = row.exchange + 1;
        }
        exchanges.was_reply_by_hand = rows
            .last()
            .is_some_and(|row| row.role == Role::Assistant && row.session == NameHash::of(None));
        exchanges
    }

    /// The row of the document's next entry, which is in the section at this place.
    pub fn row(&mut self, entry: &Entry, offset: u64, section_bytes: usize) -> Row {
        let session = NameHash::of(entry.session());
        let project = NameHash::of(entry.project());
        let latest = self.latest.entry((session, project)).or_insert(self.next);
        // An entry by hand has no comment, in which it could say that its prompt was forgotten.
        let is_reply_by_hand = entry.origin.id.is_none() && entry.role == Role::Assistant;
        let follows_its_like = std::mem::replace(&mut self.was_reply_by_hand, is_reply_by_hand);
        if entry.begins_exchange() || is_reply_by_hand && follows_its_like {
            *latest = self.next;
        }
        let begins_exchange = *latest == self.next;
        self.next += u32::from(begins_exchange);
        Row {
            exchange: *latest,
            begins_exchange,
            role: entry.role,
            second: entry.time.duration_since(Time::MIN).as_secs() as u32,
            offset,
            section_bytes: section_bytes as u32,
            text_bytes: entry.text.len() as u32,
            hash: entry_hash(entry),
            session,
            project,
        }
    }
}

/// Numbers a document's exchanges. A prompt begins one, and a reply joins its session's latest.
#[derive(Default)]
pub struct ExchangeNumbers {
    next: u32,
    was_reply_by_hand: bool,
    latest: HashMap<(NameHash, NameHash), u32>,
}

/// What one reading of a file has for the index.
pub struct Addition {
    pub document: DocumentId,
    pub rows: Vec<(Row, String)>,
    pub actions: Vec<Action<'static>>,
    pub stamp: IndexStamp,
}

/// Makes one segment of them, or more where there are too many terms for one.
pub fn segments_of(additions: &[Addition]) -> io::Result<Vec<(Segment, Vec<u8>)>> {
    let mut segments = Vec::new();
    let mut indexer = Indexer::default();
    // They were read newest first, and postings are stored oldest first.
    for Addition { document, rows, actions, stamp } in additions.iter().rev() {
        for action in actions.iter() {
            indexer.add_action(*document, action);
        }
        for (row, text) in rows {
            indexer.add(*document, *row, text);
            if indexer.size() > BATCH_TERMS {
                segments.push(std::mem::take(&mut indexer).builder.finish()?);
            }
        }
        indexer.builder.set_stamp(*document, *stamp);
    }
    if !indexer.builder.is_empty() {
        segments.push(indexer.builder.finish()?);
    }
    Ok(segments)
}

#[derive(Default)]
struct Indexer {
    builder: SegmentBuilder,
    /// Each token that has been met, so that it is stemmed once. They go by their hashes, because
    /// fetching each one's text to compare it took a third of all the time.
    tokens: HashMap<Id, KnownToken>,
    terms: Vec<TermId>,
}

#[derive(Clone, Copy)]
struct KnownToken {
    /// Where its terms are in [`Indexer::terms`].
    first_term: u32,
    terms: u16,
    decides: bool,
    revises: bool,
}

impl Indexer {
    fn add(&mut self, document: DocumentId, row: Row, text: &str) {
        let mut traits = Traits { is_prompt: row.role == Role::User, ..Traits::default() };
        let size_before = self.size();
        // A search for the words would otherwise find itself.
        if !matches!(SlashCommand::parse(text), Some(SlashCommand::Recall(_))) {
            words::each_token(text::head(text, MOST_UNITS_INDEXED), |_, token| {
                let known = self.tokens.get(&Id::of(token)).copied();
                let has_room = |indexer: &Self| match indexer.size() - size_before {
                    ..MOST_NEW_TERMS_OF_DATA => true,
                    new => {
                        new < MOST_NEW_TERMS
                            && token.len() <= LONGEST_PLAIN_WORD
                            && token.chars().all(char::is_alphabetic)
                    }
                };
                let Some(token) = known.or_else(|| has_room(self).then(|| self.learn(token)))
                else {
                    return;
                };
                traits.decides |= token.decides;
                traits.revises |= token.revises;
                for &term in &self.terms[token.first_term as usize..][..token.terms.into()] {
                    self.builder.count(term);
                }
            });
        }
        self.builder.add_entry(document, row, traits);
    }

    fn add_action(&mut self, document: DocumentId, action: &Action) {
        let terms: Vec<_> = match &action.kind {
            ActionKind::Ran(ran) => {
                let in_error = ran.error.iter().flat_map(|error| commands::terms_in(error));
                let in_error = in_error.map(|term| commands::as_term_of_error(&term));
                commands::terms_of(ran).into_iter().chain(in_error).collect()
            }
            ActionKind::Edited(edit) => {
                edit.lines.iter().copied().map(commands::term_of_line).collect()
            }
            ActionKind::Continued(_) => return,
        };
        for term in terms {
            let term = self.builder.term_id(&term);
            self.builder.count(term);
        }
        self.builder
            .add_command(commands::key_of(document, action), NameHash::of(Some(&action.project)));
    }

    /// How many terms and tokens it holds.
    fn size(&self) -> usize {
        self.builder.terms().max(self.tokens.len())
    }

    fn learn(&mut self, token: &str) -> KnownToken {
        let start = self.terms.len();
        words::each_term(token, |term, _| self.terms.push(self.builder.term_id(term)));
        let signal = Signal::of(token).unwrap_or_default();
        let learnt = KnownToken {
            first_term: start as u32,
            terms: (self.terms.len() - start) as u16,
            decides: signal.decides,
            revises: signal.revises(),
        };
        self.tokens.insert(Id::of(token), learnt);
        learnt
    }
}
