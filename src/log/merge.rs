//! Merges a day's log by its entries' ids.

use std::collections::{HashMap, HashSet};

use jiff::Timestamp;
use jiff::civil::Time;

use super::entry::Entry;
use super::parse::{Section, sections_in};
use super::pending::{Digest, Likeness, NEAR_SECONDS, TextEnds};
use crate::id::Id;
use crate::merge::{Merged, PartHash, content_hash, lines, plain_bytes};
use crate::redact::REDACTED;
use crate::text::encoding;

/// A section without its notes of edited files, or one such note.
struct Piece<'a> {
    item: PartHash,
    bytes: Vec<u8>,
    /// Present if the section is one of ours.
    entry: Option<Entry<'a>>,
    at: Option<Timestamp>,
    time: Option<Time>,
}

/// What stands before the first heading, and the pieces.
fn split(log: &[u8]) -> (Vec<u8>, Vec<Piece<'_>>) {
    let (mut preamble, mut pieces, mut seen) = (Vec::new(), Vec::new(), HashSet::new());
    for section in sections_in(log) {
        let (mut bytes, mut entry) = (Vec::new(), None);
        section.without(|_| false, |_| true, |kept| bytes.extend_from_slice(kept));
        section
            .each_entry(|parsed| _ = parsed.entry.id().map(|_| entry.get_or_insert(parsed.entry)));
        let (at, time) = (entry.as_ref().and_then(Entry::instant), section.time);
        let mut add = |id: Option<Id>, bytes: Vec<u8>, entry, counts| {
            // One that was written by hand is known by its text, and may be there twice.
            let hash = content_hash(&bytes);
            let mut key = id.unwrap_or(hash);
            while !seen.insert(key) {
                key = key.and("again");
            }
            pieces.push(Piece { item: PartHash { key, hash, counts }, bytes, entry, at, time });
        };
        if time.is_some() {
            add(entry.as_ref().and_then(Entry::id), bytes, entry, true);
        } else {
            preamble = bytes;
        }
        section
            .each_edit(|edit, span| add(Some(edit.id), section.bytes[span].to_vec(), None, false));
    }
    (preamble, pieces)
}

pub fn outline(log: &[u8]) -> Vec<PartHash> {
    let (preamble, pieces) = split(log);
    lines::outline(Id::default(), &preamble).chain(pieces.iter().map(|piece| piece.item)).collect()
}

/// The log without the entries and notes of these ids. `None` if it has none of them.
pub fn without_entries(log: &[u8], should_remove: impl Fn(Id) -> bool) -> Option<Vec<u8>> {
    let log = plain_bytes(log);
    let (mut kept, pieces) = split(&log);
    let should_remove = |piece: &Piece| {
        (piece.entry.is_some() || !piece.item.counts) && should_remove(piece.item.key)
    };
    pieces.iter().any(should_remove).then(|| {
        pieces
            .iter()
            .filter(|piece| !should_remove(piece))
            .for_each(|piece| kept.extend(&piece.bytes));
        kept
    })
}

pub fn merge(base: Option<&[PartHash]>, ours: &[u8], theirs: &[u8]) -> Merged {
    let ((our_preamble, mut ours), (their_preamble, theirs)) = (split(ours), split(theirs));
    let mut merged =
        lines::merge(lines::part(base, Id::default()).as_deref(), &our_preamble, &their_preamble);
    let known: HashMap<_, _> =
        base.unwrap_or_default().iter().map(|item| (item.key, item.hash)).collect();
    let is_unchanged = |piece: &Piece| known.get(&piece.item.key) == Some(&piece.item.hash);
    let our_keys: HashSet<_> = ours.iter().map(|piece| piece.item.key).collect();
    let (shared, mut arrived): (Vec<_>, Vec<_>) =
        theirs.into_iter().partition(|piece| our_keys.contains(&piece.item.key));
    let mut shared: HashMap<_, _> =
        shared.into_iter().map(|piece| (piece.item.key, piece)).collect();

    // A deletion gives way to an edit.
    arrived.retain(|piece| !is_unchanged(piece));
    ours.retain(|piece| shared.contains_key(&piece.item.key) || !is_unchanged(piece));
    let is_new = |piece: &Piece| {
        !known.contains_key(&piece.item.key) && !shared.contains_key(&piece.item.key)
    };
    drop_imported_twins(&mut ours, &mut arrived, is_new);

    let mut arrived = arrived.into_iter().peekable();
    let mut write = |bytes: &[u8]| {
        merged.bytes.extend(
            if merged.bytes.is_empty() || merged.bytes.ends_with(b"\n") { "" } else { "\n" }
                .as_bytes(),
        );
        merged.bytes.extend(bytes);
    };
    for piece in ours {
        while let Some(earlier) = arrived.next_if(|other| is_before(other, &piece)) {
            write(&earlier.bytes);
        }
        match shared.remove(&piece.item.key) {
            Some(other) if is_unchanged(&piece) => write(&other.bytes),
            Some(other) if !is_unchanged(&other) => {
                let both = reconcile(piece, other);
                merged.has_clash |= both.has_clash;
                write(&both.bytes);
            }
            _ => write(&piece.bytes),
        }
    }
    arrived.for_each(|piece| write(&piece.bytes));
    merged
}

/// A heading has its own machine's time, so the instant is the better guide.
fn is_before(piece: &Piece, other: &Piece) -> bool {
    piece.at.zip(other.at).map_or(piece.time < other.time, |(at, other)| at < other)
}

/// One machine may have logged a message from its payload, and the other imported its record, under
/// another id. The record's entry goes, since that record can claim the payload's.
fn drop_imported_twins<'a>(
    ours: &mut Vec<Piece<'a>>,
    theirs: &mut Vec<Piece<'a>>,
    is_new: impl Fn(&Piece) -> bool,
) {
    let drop_from = |records: &mut Vec<Piece>, payloads: &[Piece]| {
        let mut times = HashMap::<_, Vec<i64>>::new();
        for piece in payloads.iter().filter(|piece| is_new(piece)) {
            if let Some((entry, at)) = piece.entry.as_ref().zip(piece.at)
                && let Some(digest) = entry.origin.digest
            {
                times
                    .entry((entry.session().map(Id::of), entry.role, digest))
                    .or_default()
                    .push(at.as_second());
            }
        }
        records.retain(|piece| {
            let record = piece.entry.as_ref().filter(|entry| {
                entry.origin.digest.is_none() && !times.is_empty() && is_new(piece)
            });
            let twin = record.zip(piece.at).and_then(|(entry, at)| {
                let times = times.get_mut(&(
                    entry.session().map(Id::of),
                    entry.role,
                    Digest::of(&entry.text),
                ))?;
                Some(times.remove(
                    times.iter().position(|time| (time - at.as_second()).abs() <= NEAR_SECONDS)?,
                ))
            });
            twin.is_none()
        });
    };
    drop_from(ours, theirs);
    drop_from(theirs, ours);
}

/// Two versions of one entry. Where only the heading or the comment differs, as after an import in
/// two time zones, theirs is taken.
fn reconcile(ours: Piece, theirs: Piece) -> Merged {
    let whole = |piece: Piece| Merged { bytes: piece.bytes, has_clash: false };
    let Some((left, right)) = ours.entry.as_ref().zip(theirs.entry.as_ref()) else {
        return whole(theirs);
    };
    let redactions = |entry: &Entry| entry.text.matches(REDACTED).count();
    // Keeping both would bring back a secret.
    if redactions(left) != redactions(right)
        && TextEnds::of(&left.text).compare(&TextEnds::of(&right.text)) != Likeness::Different
    {
        return whole(if redactions(left) > redactions(right) { ours } else { theirs });
    }
    let ((_, our_body), (head, their_body)) = (behead(&ours.bytes), behead(&theirs.bytes));
    let Merged { bytes, has_clash } = lines::merge(None, our_body, their_body);
    Merged { bytes: [head, &bytes].concat(), has_clash }
}

/// The heading with the comment, and the rest.
fn behead(section: &[u8]) -> (&[u8], &[u8]) {
    let comment = memchr::memmem::find(section, b"<!-- klaus").unwrap_or(0);
    section
        .split_at(comment + encoding::lines(&section[comment..]).next().unwrap_or_default().len())
}

impl Section<'_> {
    /// What a section is known by in any version of its log.
    pub fn key(&self) -> Id {
        self.id().unwrap_or_else(|| {
            if self.time.is_some() { content_hash(self.bytes) } else { Id::default() }
        })
    }
}
