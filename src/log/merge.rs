//! Merges a day's log by its entries' ids.

use std::collections::{HashMap, HashSet};

use jiff::Timestamp;
use jiff::civil::Time;

use super::parse::COMMENT;
use super::{Digest, Entry, Likeness, LogItem, NEAR_SECONDS, TextEnds, sections_in};
use crate::id::Id;
use crate::merge::{Merged, Part, PartHash, PartKind, content_hash, has_zeros, lines};
use crate::redact::REDACTED;

/// A section without its actions, or one action.
struct Piece<'a> {
    item: PartHash,
    text: String,
    /// Present if the section is one of ours.
    entry: Option<Entry<'a>>,
    at: Option<Timestamp>,
    time: Option<Time>,
}

/// What stands before the first heading, and the pieces.
fn split(log: &str) -> (String, Vec<Piece<'_>>) {
    let mut preamble = String::new();
    let mut pieces = Vec::new();
    let mut seen = HashSet::new();
    for section in sections_in(log) {
        let mut own_entry = None;
        let mut actions = Vec::new();
        for item in section.items() {
            match item {
                LogItem::Entry(placed) if placed.entry.id().is_some() => {
                    own_entry = Some(placed.entry)
                }
                LogItem::Entry(_) => {}
                LogItem::Action(action, span) => {
                    actions.push((action.id, section.text[span].to_owned()))
                }
            }
        }
        let at = own_entry.as_ref().and_then(Entry::instant);
        let mut add = |id: Option<Id>, text: String, entry, kind| {
            // One that was written by hand is known by its text, and may be there twice.
            let hash = content_hash(&text);
            let mut key = id.unwrap_or(hash);
            while !seen.insert(key) {
                key = key.and("again");
            }
            pieces.push(Piece {
                item: PartHash { key, hash, kind },
                text,
                entry,
                at,
                time: section.time,
            });
        };
        let text = section.without(|item| match item {
            LogItem::Entry(_) => false,
            LogItem::Action(..) => true,
        });
        if section.time.is_some() {
            let id = own_entry.as_ref().and_then(Entry::id);
            add(
                id,
                text,
                own_entry,
                if id.is_some() { PartKind::Entry } else { PartKind::Unnamed },
            );
        } else {
            preamble = text;
        }
        for (id, action) in actions {
            add(Some(id), action, None, PartKind::Action);
        }
    }
    (preamble, pieces)
}

pub fn parts(log: &str) -> Vec<Part<'_>> {
    let (preamble, pieces) = split(log);
    let top = lines::parts(Id::default(), &preamble).map(|(part, line)| (part, line.into_owned()));
    let rest = pieces.into_iter().map(|piece| (piece.item, piece.text));
    top.chain(rest).map(|(part, text)| (part, text.into())).collect()
}

/// With these in its base, a merge can keep both sides' edits of one entry.
pub fn lines_of_entries(log: &str) -> Vec<PartHash> {
    let (_, pieces) = split(log);
    let entries = pieces.iter().filter(|piece| piece.entry.is_some());
    entries.flat_map(|it| lines::outline(lines_key(it), split_after_comment(&it.text).1)).collect()
}

fn lines_key(piece: &Piece) -> Id {
    piece.item.key.and("lines")
}

/// A union. The base only says which of an entry's two versions is the edited one.
pub fn merge(base: Option<&[PartHash]>, ours: &str, theirs: &str) -> Merged {
    let (our_preamble, mut ours) = split(ours);
    let (their_preamble, theirs) = split(theirs);
    let mut merged =
        lines::merge(lines::part(base, Id::default()).as_deref(), &our_preamble, &their_preamble);
    let known: HashMap<_, _> =
        base.unwrap_or_default().iter().map(|item| (item.key, item.hash)).collect();
    let is_unchanged = |piece: &Piece| known.get(&piece.item.key) == Some(&piece.item.hash);
    let our_keys: HashSet<_> = ours.iter().map(|piece| piece.item.key).collect();
    let their_order: HashMap<_, _> = theirs.iter().map(|piece| piece.item.key).zip(0..).collect();
    let (shared, mut arrived): (Vec<_>, Vec<_>) =
        theirs.into_iter().partition(|piece| our_keys.contains(&piece.item.key));
    let mut shared: HashMap<_, _> =
        shared.into_iter().map(|piece| (piece.item.key, piece)).collect();

    let is_new = |piece: &Piece| {
        !known.contains_key(&piece.item.key) && !shared.contains_key(&piece.item.key)
    };
    drop_imported_twins(&mut ours, &mut arrived, is_new);

    let mut arrived = arrived.into_iter().peekable();
    let mut write = |text: &str| {
        let is_at_line_start = merged.text.is_empty() || merged.text.ends_with('\n');
        merged.text.extend([if is_at_line_start { "" } else { "\n" }, text]);
    };
    for piece in ours {
        let comes_first = |other: &Piece| {
            let [place, own] = [other, &piece].map(|it| their_order.get(&it.item.key));
            is_before(other, &piece) || place < own && !is_before(&piece, other)
        };
        while let Some(earlier) = arrived.next_if(comes_first) {
            write(&earlier.text);
        }
        match shared.remove(&piece.item.key) {
            Some(other) if is_unchanged(&piece) => write(&other.text),
            Some(other) if !is_unchanged(&other) => {
                let both = reconcile(base, piece, other);
                merged.has_clash |= both.has_clash;
                write(&both.text);
            }
            _ => write(&piece.text),
        }
    }
    for piece in arrived {
        write(&piece.text);
    }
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
fn reconcile(base: Option<&[PartHash]>, ours: Piece, theirs: Piece) -> Merged {
    let whole = |piece: Piece| Merged::without_clash(piece.text);
    let Some((left, right)) = ours.entry.as_ref().zip(theirs.entry.as_ref()) else {
        return whole(theirs);
    };
    if has_zeros(left.text.as_bytes()) != has_zeros(right.text.as_bytes()) {
        return whole(if has_zeros(left.text.as_bytes()) { theirs } else { ours });
    }
    let redactions = |entry: &Entry| entry.text.matches(REDACTED).count();
    // Keeping both would bring back a secret.
    if redactions(left) != redactions(right)
        && TextEnds::of(&left.text).compare(&TextEnds::of(&right.text)) != Likeness::Different
    {
        return whole(if redactions(left) > redactions(right) { ours } else { theirs });
    }
    let (our_head, our_body) = split_after_comment(&ours.text);
    let (their_head, their_body) = split_after_comment(&theirs.text);
    // A person can import their own export, and their words stay theirs.
    let is_own = |entry: &Entry| entry.origin.author.is_none();
    let keeps_ours =
        if is_own(left) == is_own(right) { left.origin.has_lost_prompt } else { is_own(left) };
    let head = if keeps_ours { our_head } else { their_head };
    let known = lines::part(base, lines_key(&ours)).filter(|lines| !lines.is_empty());
    let body = lines::merge(known.as_deref(), our_body, their_body);
    Merged { text: [head, &body.text].concat(), ..body }
}

/// The heading with the comment, and the rest.
fn split_after_comment(section: &str) -> (&str, &str) {
    let comment = section.find(COMMENT).unwrap_or(0);
    section.split_at(section[comment..].find('\n').map_or(section.len(), |end| comment + end + 1))
}
