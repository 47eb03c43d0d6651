//! Collects the terms of some entries, and makes a segment of them.

use std::collections::BTreeMap;
use std::io;

use foldhash::HashMap;

use super::segments::{IndexStamp, Segment};
use super::writer::SegmentWriter;
use super::{DocumentId, ExchangeKey, Posting, Row, Sketch, Traits, codec};
use crate::id::NameHash;

/// A term's number within one builder.
#[derive(Clone, Copy)]
pub struct TermId(u32);

#[derive(Default)]
pub struct SegmentBuilder {
    ids: HashMap<Box<str>, TermId>,
    /// In the order of the entries. A list for each term would be far slower to add to.
    occurrences: Vec<Occurrence>,
    /// How many of those belong to the entries that have been added.
    settled: u32,
    /// For each term, how long `occurrences` was just after its latest.
    latest: Vec<u32>,
    entries: Vec<(ExchangeKey, NameHash, Traits)>,
    documents: BTreeMap<DocumentId, (Vec<Row>, IndexStamp)>,
}

/// How often one entry has one term.
#[derive(Clone, Copy)]
struct Occurrence {
    term: TermId,
    /// Its place in [`SegmentBuilder::entries`].
    entry: u32,
    count: u8,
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
        let id = TermId(self.latest.len() as u32);
        self.latest.push(0);
        self.ids.insert(term.into(), id);
        id
    }

    /// Counts a term in the entry that will be added next.
    pub fn count(&mut self, term: TermId) {
        let latest = &mut self.latest[term.0 as usize];
        if *latest > self.settled {
            let count = &mut self.occurrences[*latest as usize - 1].count;
            *count = Posting::MOST_COUNTED.min(*count + 1);
        } else {
            self.occurrences.push(Occurrence { term, entry: self.entries.len() as u32, count: 1 });
            *latest = self.occurrences.len() as u32;
        }
    }

    pub fn add_entry(&mut self, document: DocumentId, row: Row, traits: Traits) {
        self.settle(ExchangeKey { document, number: row.exchange }, row.project, traits);
        self.documents.entry(document).or_default().0.push(row);
    }

    /// Ends something that has terms and no row.
    pub fn add_command(&mut self, key: ExchangeKey, project: NameHash) {
        self.settle(key, project, Traits::default());
        self.documents.entry(key.document).or_default();
    }

    fn settle(&mut self, key: ExchangeKey, project: NameHash, traits: Traits) {
        self.entries.push((key, project, traits));
        self.settled = self.occurrences.len() as u32;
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
        for (&document, (rows, _)) in self.documents.iter().rev() {
            let mut sketches = rows.iter().map(|row| Sketch::of(document, row)).collect();
            Sketch::join(&mut sketches);
            writer.add_sketches(document, &sketches)?;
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
        for key in backwards.iter() {
            writer.add_backwards(key)?;
        }

        let (by_term, starts) = grouped_by_term(self.occurrences, terms.len());
        let mut found = Vec::new();
        let mut postings = Vec::new();
        let mut identity = Vec::new();
        for (term, id) in terms {
            found.clear();
            found.extend(by_term[starts[id]..starts[id + 1]].iter().map(|&(entry, count)| {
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

/// The entries and counts in the order of their terms' numbers, and where each term's start. The last
/// start is the end.
fn grouped_by_term(occurrences: Vec<Occurrence>, terms: usize) -> (Vec<(u32, u8)>, Vec<usize>) {
    let mut bounds = vec![0; terms + 1];
    for occurrence in occurrences.iter() {
        bounds[occurrence.term.0 as usize] += 1;
    }
    for term in 0..terms {
        bounds[term + 1] += bounds[term];
    }
    // Each group is filled from its end, which leaves its bound at its start.
    let mut grouped = vec![(0, 0); occurrences.len()];
    for Occurrence { term, entry, count } in occurrences.into_iter().rev() {
        let bound = &mut bounds[term.0 as usize];
        *bound -= 1;
        grouped[*bound] = (entry, count);
    }
    (grouped, bounds)
}

/// A word of ordinary length. Numbers, hashes and long identifiers are pasted, not typed.
fn could_be_mistyped(term: &str) -> bool {
    (4..=16).contains(&term.chars().count()) && term.chars().all(char::is_alphabetic)
}
