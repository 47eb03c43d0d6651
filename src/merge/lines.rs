//! Merges prose by line. diffy works on the lines' hashes, since the base has nothing else.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

use super::{Merged, Part, PartHash, content_hash};
use crate::id::Id;
use crate::text;

/// The lines, each with its hash. A list item that is wrapped over several lines counts as one. A
/// nested item's hash has its parent's in it, so that equal words under two parents stay apart.
pub fn units(text: &str) -> Vec<(Id, &str)> {
    let mut units = Vec::new();
    let mut parent = Id::default();
    let mut rest = text;
    let is_indented = |line: &str| line.starts_with([' ', '\t']) && !line.trim().is_empty();
    while let Some(first) = rest.split_inclusive('\n').next() {
        let is_item = text::list_item(first).is_some();
        let wraps = |line: &&str| is_item && is_indented(line) && text::list_item(line).is_none();
        let wrapped: usize =
            rest[first.len()..].split_inclusive('\n').take_while(wraps).map(str::len).sum();
        let unit;
        (unit, rest) = rest.split_at(first.len() + wrapped);
        let hash = content_hash(unit);
        if is_item && is_indented(first) {
            units.push((hash.and(parent.to_bytes()), unit));
        } else {
            parent = if unit.trim().is_empty() { parent } else { hash };
            units.push((hash, unit));
        }
    }
    units
}

pub fn parts(key: Id, text: &str) -> impl Iterator<Item = Part<'_>> {
    let part = move |(hash, line)| (PartHash::of_line(key, hash, line), Cow::Borrowed(line));
    units(text).into_iter().map(part)
}

pub fn outline(key: Id, text: &str) -> impl Iterator<Item = PartHash> {
    parts(key, text).map(|(part, _)| part)
}

/// The lines of an outline that are in one part of its file.
pub fn part(base: Option<&[PartHash]>, key: Id) -> Option<Vec<PartHash>> {
    Some(base?.iter().filter(|item| item.key == key).copied().collect())
}

pub fn merge(base: Option<&[PartHash]>, ours: &str, theirs: &str) -> Merged {
    let hashes = |text: &str| units(text).into_iter().map(|(hash, _)| hash).collect::<Vec<_>>();
    let sides = [hashes(ours), hashes(theirs)];
    let known = base.map_or_else(
        || in_common(&sides[0], &sides[1]),
        |base| base.iter().map(|item| item.hash).collect(),
    );
    let [known, left, right] = [&known, &sides[0], &sides[1]]
        .map(|lines| lines.iter().map(|line| format!("{line}\n")).collect::<String>());
    let (Ok(marked) | Err(marked)) = diffy::merge(&known, &left, &right);

    let mut merged = Vec::new();
    let mut hunk = Vec::<Vec<Id>>::new();
    let mut has_clash = false;
    for line in marked.lines() {
        match (line.as_bytes().first(), &mut hunk[..]) {
            (Some(b'>'), [ours, known, theirs]) => {
                has_clash |= settle(known, [ours, theirs], base.is_none(), &mut merged);
                hunk.clear();
            }
            (Some(b'<' | b'|' | b'='), _) => hunk.push(Vec::new()),
            (_, [.., side]) => side.push(Id::from_label(line)),
            (_, []) => merged.push(Id::from_label(line)),
        }
    }
    let texts: HashMap<_, _> = units(theirs).into_iter().chain(units(ours)).collect();
    let text: String = merged.iter().filter_map(|line| texts.get(line)).copied().collect();
    Merged { has_clash, ..Merged::without_clash(text) }
}

/// Stands in for a base that is not known. Against it, each side has only added.
fn in_common(ours: &[Id], theirs: &[Id]) -> Vec<Id> {
    let mut left = HashMap::<Id, usize>::new();
    for line in theirs.iter() {
        *left.entry(*line).or_default() += 1;
    }
    let take = |line: &Id| {
        left.get_mut(line).filter(|count| **count > 0).map(|count| *count -= 1).is_some()
    };
    ours.iter().copied().filter(take).collect()
}

/// Resolves a stretch that both sides changed, which often means only that they changed
/// neighbouring lines. Returns whether they changed the same one.
fn settle(base: &[Id], sides: [&[Id]; 2], is_base_a_guess: bool, merged: &mut Vec<Id>) -> bool {
    let is_kept = |line: &Id| sides.iter().all(|side| side.contains(line));
    // Each line with the place in the base that it comes before, and whether it is the base's own.
    let mut placed: Vec<_> = base
        .iter()
        .enumerate()
        .filter(|(_, line)| is_kept(line))
        .map(|(at, line)| (at, true, *line))
        .collect();
    let mut new_lines = [0; 2];
    for (number, side) in sides.into_iter().enumerate() {
        let mut next = 0;
        for line in side {
            if let Some(at) = base[next..].iter().position(|known| known == line) {
                next += at + 1;
            } else if number == 0
                || *line == content_hash("")
                || !sides[0].contains(line)
                || base.contains(line)
            {
                new_lines[number] +=
                    usize::from(*line != content_hash("") && !sides[1 - number].contains(line));
                placed.push((next, false, *line));
            }
        }
    }
    placed.sort_by_key(|&(at, is_of_base, _)| (at, is_of_base));
    merged.extend(placed.into_iter().map(|(.., line)| line));
    let is_replaced = |line: &Id| sides.iter().all(|side| !side.contains(line));
    !new_lines.contains(&0) && (is_base_a_guess || base.iter().any(is_replaced))
}

/// Merges lines whose order means nothing.
pub fn union(ours: &str, theirs: &str) -> Merged {
    let mut written = HashSet::new();
    let lines = ours.split_inclusive('\n').chain(theirs.split_inclusive('\n'));
    let once = lines.filter(|line| written.insert(content_hash(line)));
    Merged::without_clash(once.collect::<String>())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn merged(base: &str, ours: &str, theirs: &str) -> (String, bool) {
        let base: Vec<_> = outline(Id::default(), base).collect();
        let Merged { text, has_clash, .. } = merge(Some(&base), ours, theirs);
        (text, has_clash)
    }

    #[test]
    fn changes_to_neighbouring_lines_are_both_kept_and_do_not_clash() {
        assert_eq!(merged("a\nb\n", "A\nb\n", "a\nB\n"), ("A\nB\n".into(), false));
    }

    #[test]
    fn two_changes_to_one_line_are_both_kept_and_clash() {
        assert_eq!(merged("a\n", "ours\n", "theirs\n"), ("ours\ntheirs\n".into(), true));
    }
}
