//! The keys and values of a segment.
//!
//! | Key | Value |
//! |---|---|
//! | 1, a document | the document's [`IndexStamp`] |
//! | 2, a document, a group of its exchanges | their [`Row`]s |
//! | 3, a document | its exchanges' [`Sketch`]es, as far as this segment has their rows |
//! | 4, a term backwards | nothing; it finds the term behind a typo near a word's start |
//! | a term, 0, a project, the number of postings | the [`Posting`]s |
//!
//! The number is in the key so that a common term's long list need not be read to weigh the term.

use std::io;

use super::segments::IndexStamp;
use super::{DocumentId, ExchangeKey, Posting, Row, Sketch, Traits};
use crate::home::table::varint;
use crate::home::{damaged, take};
use crate::id::NameHash;
use crate::log::Role;

pub const STAMPS: &[u8] = &[1];
pub const ROWS: &[u8] = &[2];
pub const SKETCHES: &[u8] = &[3];
pub const BACKWARDS: &[u8] = &[4];

/// The number is inverted, so that the newest document comes first.
fn document_key(kind: &[u8], document: DocumentId) -> Vec<u8> {
    [kind, &(!document.0).to_be_bytes()].concat()
}

pub fn stamp_key(document: DocumentId) -> Vec<u8> {
    document_key(STAMPS, document)
}

pub fn rows_prefix(document: DocumentId) -> Vec<u8> {
    document_key(ROWS, document)
}

/// A busy day has thousands of rows, and reading one exchange should not take them all.
pub fn row_group(exchange: u32) -> u32 {
    exchange / 32
}

pub fn rows_key(document: DocumentId, group: u32) -> Vec<u8> {
    [rows_prefix(document), group.to_be_bytes().into()].concat()
}

pub fn sketches_key(document: DocumentId) -> Vec<u8> {
    document_key(SKETCHES, document)
}

pub fn document_of_key(key: &[u8]) -> io::Result<DocumentId> {
    let mut after_kind = key.get(1..).unwrap_or_default();
    Ok(DocumentId(!u32::from_be_bytes(take(&mut after_kind)?)))
}

pub fn backwards_key(term: &str) -> Vec<u8> {
    BACKWARDS.iter().copied().chain(term.bytes().rev()).collect()
}

pub fn term_prefix(term: &str) -> Vec<u8> {
    [term.as_bytes(), &[0]].concat()
}

/// The term of a key of either kind that has one.
pub fn term_of_key(key: &[u8], term: &mut Vec<u8>) {
    term.clear();
    match key.strip_prefix(BACKWARDS) {
        Some(backwards) => term.extend(backwards.iter().rev()),
        None => term.extend(key.iter().take_while(|&&byte| byte != 0)),
    }
}

/// The part of a key that is the same in every segment, which is all but a term's number of
/// postings.
pub fn identity(key: &[u8]) -> &[u8] {
    match key.iter().position(|&byte| byte == 0) {
        Some(end) if key[..1] > *BACKWARDS => &key[..key.len().min(end + 5)],
        _ => key,
    }
}

pub struct TermKey {
    pub project: NameHash,
    pub entries: usize,
}

impl TermKey {
    pub fn parse(key: &[u8]) -> io::Result<Self> {
        let (identity, mut count) = key.split_at(identity(key).len());
        let project = NameHash(u32::from_be_bytes(*identity.last_chunk().ok_or_else(damaged)?));
        Ok(Self { project, entries: varint::read(&mut count)? as usize })
    }
}

const IN_A_NEW_DOCUMENT: u8 = 0x80;

/// Each is a byte of flags, the step to its document if that is new, and the step to its exchange.
pub fn write_postings(postings: &[Posting], out: &mut Vec<u8>) {
    let mut last = ExchangeKey::default();
    for &Posting { exchange, count, traits } in postings {
        let flags = (count - 1)
            | u8::from(traits.is_prompt) << 4
            | u8::from(traits.decides) << 5
            | u8::from(traits.revises) << 6;
        if exchange.document == last.document {
            out.push(flags);
        } else {
            out.push(flags | IN_A_NEW_DOCUMENT);
            varint::write(out, (exchange.document.0 - last.document.0).into());
            last.number = 0;
        }
        varint::write(out, (exchange.number - last.number).into());
        last = exchange;
    }
}

pub fn read_postings(
    mut bytes: &[u8],
    dropped: &[DocumentId],
    postings: &mut Vec<Posting>,
) -> io::Result<()> {
    let mut exchange = ExchangeKey::default();
    while let Some(&flags) = bytes.split_off_first() {
        if flags & IN_A_NEW_DOCUMENT != 0 {
            exchange = ExchangeKey {
                document: DocumentId(exchange.document.0 + varint::read(&mut bytes)? as u32),
                number: 0,
            };
        }
        exchange.number += varint::read(&mut bytes)? as u32;
        let has = |bit: u8| flags >> bit & 1 == 1;
        let traits = Traits { is_prompt: has(4), decides: has(5), revises: has(6) };
        if !dropped.contains(&exchange.document) {
            postings.push(Posting { exchange, count: (flags & 3) + 1, traits });
        }
    }
    Ok(())
}

/// A row and a sketch are each a fixed run of numbers of four bytes. Shorter numbers of varying
/// length take longer to decode than these take to read.
fn runs_of_numbers<const N: usize>(bytes: &[u8]) -> io::Result<impl Iterator<Item = [u32; N]>> {
    let (numbers, []) = bytes.as_chunks() else { return Err(damaged()) };
    let (runs, []) = numbers.as_chunks::<N>() else { return Err(damaged()) };
    Ok(runs.iter().map(|run| run.map(u32::from_le_bytes)))
}

pub fn write_rows(rows: &[&Row], out: &mut Vec<u8>) {
    for row in rows {
        let flags = u32::from(row.begins_exchange) << 1 | u32::from(row.role == Role::User);
        let numbers = [
            row.exchange << 2 | flags,
            row.second,
            (row.offset >> 32) as u32,
            row.offset as u32,
            row.section_bytes,
            row.text_bytes,
            row.hash,
            row.session.0,
            row.project.0,
        ];
        out.extend(numbers.map(u32::to_le_bytes).as_flattened());
    }
}

pub fn read_rows(bytes: &[u8], rows: &mut Vec<Row>) -> io::Result<()> {
    rows.extend(runs_of_numbers(bytes)?.map(|numbers| {
        let [first, second, high, low, section_bytes, text_bytes, hash, session, project] = numbers;
        Row {
            exchange: first >> 2,
            begins_exchange: first & 2 != 0,
            role: if first & 1 != 0 { Role::User } else { Role::Assistant },
            second,
            offset: u64::from(high) << 32 | u64::from(low),
            section_bytes,
            text_bytes,
            hash,
            session: NameHash(session),
            project: NameHash(project),
        }
    }));
    Ok(())
}

pub fn write_sketches(sketches: &[Sketch], out: &mut Vec<u8>) {
    for Sketch { key, session, project, bytes } in sketches {
        let numbers = [key.number, session.0, project.0, u32::try_from(*bytes).unwrap_or(u32::MAX)];
        out.extend(numbers.map(u32::to_le_bytes).as_flattened());
    }
}

pub fn read_sketches(
    document: DocumentId,
    bytes: &[u8],
    sketches: &mut Vec<Sketch>,
) -> io::Result<()> {
    sketches.extend(runs_of_numbers(bytes)?.map(|[number, session, project, bytes]| Sketch {
        key: ExchangeKey { document, number },
        session: NameHash(session),
        project: NameHash(project),
        bytes: bytes as usize,
    }));
    Ok(())
}

pub fn write_stamp(stamp: &IndexStamp) -> io::Result<Vec<u8>> {
    postcard::to_allocvec(stamp).map_err(|_| damaged())
}

pub fn read_stamp(bytes: &[u8]) -> io::Result<IndexStamp> {
    postcard::from_bytes(bytes).map_err(|_| damaged())
}
