//! Collects the terms of some entries, and makes a segment of them.

use std::collections::BTreeMap;
use std::io;

use foldhash::HashMap;

use super::segments::{IndexStamp, Segment};
use super::writer::SegmentWriter;
use super::{DocumentId, ExchangeKey, Posting, Row, Traits, codec};
use crate::id::NameHash;

/// A term's number within one builder.
#[derive(Clone, Copy)]
pub struct TermId(u32);

#[derive(Default)]
pub struct SegmentBuilder {
    ids: HashMap<Box<str>, TermId>,
    /// For each term, the entries that have it: their places in `entries`, and how often.
    occurrences: Vec<Vec<(u32, u8)>>,
    entries: Vec<(ExchangeKey, NameHash, Traits)>,
    documents: BTreeMap<DocumentId, (Vec<Row>, IndexStamp)>,
}

impl SegmentBuilder {
    pub fn is_empty(&self) -> bool {
        self.documents.is_empty()
    }

    pub fn terms(&self) -> usize {
        self.ids.len()
    }

    pub fn term_id(&mut self, term: &str) -> TermId {
        if let Some(&id) = self.ids.get(term) {
            return id;
        }
        let id = TermId(self.occurrences.len() as u32);
        self.occurrences.push(Vec::new());
        self.ids.insert(term.into(), id);
        id
    }

    /// Counts a term in the entry that will be added next.
    pub fn count(&mut self, term: TermId) {
        let occurrences = &mut self.occurrences[term.0 as usize];
        let entry = self.entries.len() as u32;
        match occurrences.last_mut() {
            Some((last, count)) if *last == entry => *count = Posting::MOST_COUNTED.min(*count + 1),
            _ => occurrences.push((entry, 1)),
        }
    }

    pub fn add_entry(&mut self, document: DocumentId, row: Row, traits: Traits) {
        self.entries.push((ExchangeKey { document, number: row.exchange }, row.project, traits));
        self.documents.entry(document).or_default().0.push(row);
    }

    /// Ends something that has terms and no row.
    pub fn add_command(&mut self, key: ExchangeKey, project: NameHash) {
        self.entries.push((key, project, Traits::default()));
        self.documents.entry(key.document).or_default();
    }

    pub fn set_stamp(&mut self, document: DocumentId, stamp: IndexStamp) {
        self.documents.entry(document).or_default().1 = stamp;
    }

    pub fn finish(self) -> io::Result<(Segment, Vec<u8>)> {
        let mut writer = SegmentWriter::new(Vec::new());
        for (&document, (_, stamp)) in self.documents.iter().rev() {
            writer.add_stamp(document, stamp)?;
        }
        for (&document, (rows, _)) in self.documents.iter().rev() {
            writer.add_rows(document, rows)?;
        }
        let mut terms: Vec<_> =
            self.ids.iter().map(|(term, id)| (&**term, id.0 as usize)).collect();
        terms.sort_unstable();
        let mut backwards: Vec<_> = terms
            .iter()
            .filter(|(term, _)| could_be_mistyped(term))
            .map(|(term, _)| codec::backwards_key(term))
            .collect();
        backwards.sort_unstable();
        backwards.iter().try_for_each(|key| writer.add_backwards(key))?;

        let mut found = Vec::new();
        let mut postings = Vec::new();
        let mut identity = Vec::new();
        for (term, id) in terms {
            found.clear();
            found.extend(self.occurrences[id].iter().map(|&(entry, count)| {
                let (exchange, project, traits) = self.entries[entry as usize];
                (project, Posting { exchange, count, traits })
            }));
            found.sort_by_key(|(project, posting)| (*project, posting.exchange));
            for of_project in found.chunk_by(|a, b| a.0 == b.0) {
                postings.clear();
                postings.extend(of_project.iter().map(|(_, posting)| *posting));
                identity.clear();
                identity.extend(term.bytes().chain([0]).chain(of_project[0].0.0.to_be_bytes()));
                writer.add_postings(&identity, &postings)?;
            }
        }
        writer.finish()
    }
}

/// A word of ordinary length. Numbers, hashes and long identifiers are pasted, not typed.
fn could_be_mistyped(term: &str) -> bool {
    (4..=16).contains(&term.chars().count()) && term.chars().all(char::is_alphabetic)
}
