//! Writes one segment.

use std::io::{self, Write};

use super::segments::{IndexStamp, Segment};
use super::{DocumentId, Posting, Row, Sketch, codec};
use crate::home::TableWriter;
use crate::home::table::varint;

/// Takes a segment's keys in their order: stamps, rows, sketches, terms backwards, terms.
pub struct SegmentWriter<W> {
    table: TableWriter<W>,
    segment: Segment,
    key: Vec<u8>,
    value: Vec<u8>,
}

impl<W: Write> SegmentWriter<W> {
    pub fn new(out: W) -> Self {
        let segment = Segment { first_document: DocumentId(u32::MAX), ..Segment::default() };
        Self { table: TableWriter::new(out), segment, key: Vec::new(), value: Vec::new() }
    }

    pub fn add_stamp(&mut self, document: DocumentId, stamp: &IndexStamp) -> io::Result<()> {
        self.segment.first_document = self.segment.first_document.min(document);
        self.segment.last_document = self.segment.last_document.max(document);
        self.table.add(&codec::stamp_key(document), &codec::write_stamp(stamp)?)
    }

    pub fn add_rows(&mut self, document: DocumentId, rows: &[Row]) -> io::Result<()> {
        for row in rows.iter().filter(|row| row.begins_exchange) {
            *self.segment.exchanges.entry(row.project).or_default() += 1;
        }
        let group_of = |row: &&Row| codec::row_group(row.exchange);
        let mut rows = Vec::from_iter(rows);
        rows.sort_by_key(group_of);
        for group in rows.chunk_by(|a, b| group_of(a) == group_of(b)) {
            self.value.clear();
            codec::write_rows(group, &mut self.value);
            self.table.add(&codec::rows_key(document, group_of(&group[0])), &self.value)?;
        }
        Ok(())
    }

    pub fn add_sketches(&mut self, document: DocumentId, sketches: &[Sketch]) -> io::Result<()> {
        if sketches.is_empty() {
            return Ok(());
        }
        self.value.clear();
        codec::write_sketches(sketches, &mut self.value);
        self.table.add(&codec::sketches_key(document), &self.value)
    }

    pub fn add_backwards(&mut self, key: &[u8]) -> io::Result<()> {
        self.table.add(key, &[])
    }

    pub fn add_postings(&mut self, identity: &[u8], postings: &[Posting]) -> io::Result<()> {
        identity.clone_into(&mut self.key);
        varint::write(&mut self.key, postings.len() as u64);
        self.value.clear();
        codec::write_postings(postings, &mut self.value);
        if postings.is_empty() { Ok(()) } else { self.table.add(&self.key, &self.value) }
    }

    /// Takes a term's postings from another segment as they are.
    pub fn copy(&mut self, key: &[u8], value: &[u8]) -> io::Result<()> {
        self.table.add(key, value)
    }

    pub fn finish(self) -> io::Result<(Segment, W)> {
        let (out, bytes) = self.table.finish()?;
        Ok((Segment { bytes, ..self.segment }, out))
    }
}
