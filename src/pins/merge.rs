//! Merges `important.md` one scope at a time, so that no pin ends up under another project.

use std::collections::{HashMap, HashSet};

use super::file::{parse_pin, scope_named_by};
use super::pin::Pin;
use crate::id::Id;
use crate::merge::{Merged, PartHash, content_hash, lines};
use crate::text::{self, encoding};

/// A heading that gives a scope, and the lines under it. The first has no heading.
#[derive(Default)]
struct ScopeSection<'a> {
    key: Id,
    heading: &'a [u8],
    body: Vec<u8>,
}

fn split(file: &[u8]) -> Vec<ScopeSection<'_>> {
    let (mut parts, mut current) = (vec![ScopeSection::default()], 0);
    for line in encoding::lines(file) {
        let Some(key) = scope_named_by(encoding::text(line).trim())
            .map(|scope| Id::of(scope.unwrap_or_default()).and("scope"))
        else {
            parts[current].body.extend(line);
            continue;
        };
        current = parts.iter().position(|part| part.key == key).unwrap_or_else(|| {
            parts.push(ScopeSection { key, heading: line, body: Vec::new() });
            parts.len() - 1
        });
    }
    // The blank lines before a heading come and go with that heading.
    for part in &mut parts {
        part.body.truncate(part.body.trim_ascii_end().len());
        part.body.extend(part.body.last().map(|_| b'\n'));
    }
    parts
}

fn pin_in(line: &[u8]) -> Option<Pin> {
    parse_pin(text::list_item(encoding::text(line).trim())?, None)
}

pub fn outline(file: &[u8]) -> Vec<PartHash> {
    let items = |part: ScopeSection| {
        let lines = lines::outline(part.key, &part.body).zip(encoding::lines(&part.body));
        lines
            .map(|(item, line)| PartHash { counts: pin_in(line).is_some(), ..item })
            .collect::<Vec<_>>()
    };
    split(file).into_iter().flat_map(items).collect()
}

pub fn merge(base: Option<&[PartHash]>, ours: &[u8], theirs: &[u8]) -> Merged {
    let (ours, theirs, mut merged) = (split(ours), split(theirs), Merged::default());
    let only_theirs = theirs.iter().filter(|part| ours.iter().all(|own| own.key != part.key));
    for part in ours.iter().chain(only_theirs) {
        let [left, right] = [&ours, &theirs].map(|side| {
            side.iter().find(|other| other.key == part.key).map_or(&[][..], |other| &other.body)
        });
        let known = lines::part(base, part.key);
        let [left, right] = [(left, right), (right, left)].map(|(side, other)| {
            without_unpinned(side, other, known.as_deref().unwrap_or_default())
        });
        let body = lines::merge(known.as_deref(), &left, &right);
        // Two machines that have each added pins of their own have not clashed.
        merged.has_clash |= body.has_clash && base.is_some();
        if !body.bytes.is_empty() {
            merged.bytes.extend(
                if merged.bytes.is_empty() { "" } else { "\n" }
                    .bytes()
                    .chain(part.heading.iter().copied()),
            );
            merged.has_clash |= add_each_once(&body.bytes, &mut merged.bytes);
        }
    }
    merged
}

/// A merge by line takes a pin that has only moved for a new one, which would undo the other side's
/// `unpin`.
fn without_unpinned(side: &[u8], other: &[u8], base: &[PartHash]) -> Vec<u8> {
    let kept: HashSet<_> = encoding::lines(other).map(content_hash).collect();
    let unpinned: HashSet<_> = base
        .iter()
        .filter(|item| item.counts && !kept.contains(&item.hash))
        .map(|item| item.hash)
        .collect();
    encoding::lines(side)
        .filter(|line| !unpinned.contains(&content_hash(line)))
        .flatten()
        .copied()
        .collect()
}

/// A pin that both machines made is kept once. Returns whether one id had two texts, of which the
/// second then gets an id of its own.
fn add_each_once(body: &[u8], out: &mut Vec<u8>) -> bool {
    let (mut texts, mut has_clash) = (HashMap::new(), false);
    for line in encoding::lines(body) {
        let Some(pin) = pin_in(line) else {
            out.extend(line);
            continue;
        };
        match texts.get(&pin.id) {
            None => out.extend(line),
            Some(text) if *text == pin.text => {}
            Some(_) => {
                let own = format!("id={}", Id::of(&pin.id).and(&pin.text).short(8));
                out.extend(encoding::text(line).replace(&format!("id={}", pin.id), &own).bytes());
                has_clash = true;
            }
        }
        texts.entry(pin.id).or_insert(pin.text);
    }
    has_clash
}
