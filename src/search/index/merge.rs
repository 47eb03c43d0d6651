//! Reads several segments as one.

use std::io::{self, Write};

use super::segments::{IndexStamp, Segment};
use super::writer::SegmentWriter;
use super::{DocumentId, Row, Sketch, codec};
use crate::home::{Scan, Table};

type Holder<'a> = (&'a Segment, Scan<'a>);

/// Visits each key with this prefix once, in order, with the segments that have it, for as long as
/// `visit` says to go on.
pub fn each_key<'a>(
    segments: impl Iterator<Item = (&'a Segment, &'a Table)>,
    prefix: &'a [u8],
    mut visit: impl FnMut(&[u8], &[Holder<'a>]) -> io::Result<bool>,
) -> io::Result<()> {
    let mut open = Vec::new();
    for (segment, table) in segments {
        open.push((segment, table.scan(prefix)?));
    }
    let mut holders = open.len();
    loop {
        // The cursors behind the holders are in order, and each holder goes back in among them.
        for position in (0..holders).rev() {
            if open[position].1.advance()? {
                let key = open[position].1.key();
                let passed = open[position + 1..].partition_point(|(_, other)| other.key() < key);
                open[position..=position + passed].rotate_left(1);
            } else {
                open.remove(position);
            }
        }
        let Some((_, first)) = open.first() else { return Ok(()) };
        let key = codec::identity(first.key());
        holders = 1 + open[1..]
            .iter()
            .take_while(|(_, cursor)| codec::identity(cursor.key()) == key)
            .count();
        if !visit(key, &open[..holders])? {
            return Ok(());
        }
    }
}

pub fn latest_stamp(document: DocumentId, holders: &[Holder]) -> io::Result<Option<IndexStamp>> {
    let mut latest: Option<IndexStamp> = None;
    for (_, cursor) in holders.iter().filter(|(segment, _)| segment.may_have(document)) {
        let stamp = codec::read_stamp(&cursor.value()?)?;
        latest = latest.filter(|latest| latest.serial > stamp.serial).or(Some(stamp));
    }
    Ok(latest)
}

/// A prompt and its reply may be in different segments, which each have a part of their sketch.
pub fn whole_sketches(document: DocumentId, holders: &[Holder]) -> io::Result<Vec<Sketch>> {
    let mut sketches = Vec::new();
    for (_, cursor) in holders.iter().filter(|(segment, _)| segment.may_have(document)) {
        codec::read_sketches(document, &cursor.value()?, &mut sketches)?;
    }
    Sketch::join(&mut sketches);
    Ok(sketches)
}

/// Writes one segment with all that these have, but for their dropped documents.
pub fn merge_segments<'a, W: Write>(
    segments: impl Iterator<Item = (&'a Segment, &'a Table)>,
    out: W,
) -> io::Result<(Segment, W)> {
    let mut writer = SegmentWriter::new(out);
    let mut rows = Vec::new();
    let mut postings = Vec::new();
    each_key(segments, &[], |key, holders| {
        if key.starts_with(codec::STAMPS) {
            let document = codec::document_of_key(key)?;
            latest_stamp(document, holders)?
                .map_or(Ok(()), |stamp| writer.add_stamp(document, &stamp))?;
        } else if key.starts_with(codec::ROWS) {
            let document = codec::document_of_key(key)?;
            rows.clear();
            for (_, cursor) in holders.iter().filter(|(segment, _)| segment.may_have(document)) {
                codec::read_rows(&cursor.value()?, &mut rows)?;
            }
            Row::sort(&mut rows);
            writer.add_rows(document, &rows)?;
        } else if key.starts_with(codec::SKETCHES) {
            let document = codec::document_of_key(key)?;
            writer.add_sketches(document, &whole_sketches(document, holders)?)?;
        } else if key.starts_with(codec::BACKWARDS) {
            writer.add_backwards(key)?;
        } else if let [(segment, cursor)] = holders
            && segment.dropped.is_empty()
        {
            writer.copy(cursor.key(), &cursor.value()?)?;
        } else {
            postings.clear();
            // Segments mostly cover different days, so that in this order little is left to sort.
            let mut holders = Vec::from_iter(holders);
            holders.sort_by_key(|(segment, _)| segment.first_document);
            for (segment, cursor) in holders {
                codec::read_postings(&cursor.value()?, &segment.dropped, &mut postings)?;
            }
            postings.sort_by_key(|posting| posting.exchange);
            writer.add_postings(key, &postings)?;
        }
        Ok(true)
    })?;
    writer.finish()
}
