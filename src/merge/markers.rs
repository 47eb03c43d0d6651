//! Takes apart a file in which git, or a tool like it, has left conflict markers.

use super::{Kind, plain_bytes};
use crate::log::{is_structure, sections_in};
use crate::text::encoding;

fn is_marker(line: &[u8], sign: u8) -> bool {
    line.strip_prefix(&[sign; 7]).is_some_and(|rest| {
        if sign == b'=' {
            rest.trim_ascii().is_empty()
        } else {
            rest.first().is_some_and(u8::is_ascii_whitespace)
        }
    })
}

/// The lines of one conflict, by their numbers.
struct Hunk {
    opening: usize,
    /// Where ours ends, which is before the base's version if that is shown.
    ours_end: usize,
    middle: usize,
    closing: usize,
}

/// A conflict that was pasted into a message can lie inside another.
fn hunk_at(lines: &[&[u8]], opening: usize) -> Option<Hunk> {
    let (mut ours_end, mut middle, mut depth) = (None, None, 0);
    for (at, line) in lines.iter().enumerate().skip(opening + 1) {
        match line.first().filter(|sign| is_marker(line, **sign)) {
            Some(b'<') => depth += 1,
            Some(b'>') if depth > 0 => depth -= 1,
            Some(b'>') => {
                return Some(Hunk {
                    opening,
                    ours_end: ours_end.or(middle)?,
                    middle: middle?,
                    closing: at,
                });
            }
            Some(b'|') if depth == 0 && middle.is_none() => ours_end = Some(at),
            Some(b'=') if depth == 0 => middle = middle.or(Some(at)),
            _ => {}
        }
    }
    None
}

/// The file's two versions. `None` if it has no conflict.
pub fn sides(kind: Kind, file: &[u8]) -> Option<[Vec<u8>; 2]> {
    // In UTF-16 every other byte is a zero.
    memchr::memmem::find(file, b"<<<<<<<")
        .or_else(|| memchr::memmem::find(file, b"<\0<\0<\0<\0"))?;
    let file = plain_bytes(file);
    let lines: Vec<_> = encoding::lines(&file).collect();
    let (mut hunks, mut in_fence) = (Vec::<Hunk>::new(), false);
    for (at, line) in lines.iter().enumerate() {
        let is_free = hunks.last().is_none_or(|last| last.closing < at);
        // Instructions about git may well show a conflict as code.
        in_fence ^= is_free && kind == Kind::Prose && line.starts_with(b"```");
        if is_free && !in_fence && is_marker(line, b'<') {
            hunks.extend(hunk_at(&lines, at));
        }
    }
    if kind == Kind::Log {
        // People paste conflicts into their messages, but a message never has a heading of ours.
        sections_in(&file).find(|section| section.has_stray_marker())?;
        let labels = |hunk: &Hunk| (lines[hunk.opening], lines[hunk.closing]);
        let has_structure =
            |hunk: &&Hunk| lines[hunk.opening..hunk.closing].iter().any(|line| is_structure(line));
        let real: Vec<_> = hunks.iter().filter(has_structure).map(labels).collect();
        hunks.retain(|hunk| real.contains(&labels(hunk)));
    }
    let side = |own: fn(&Hunk) -> std::ops::Range<usize>| {
        let (mut kept, mut from) = (Vec::new(), 0);
        for hunk in &hunks {
            kept.extend([lines[from..hunk.opening].concat(), lines[own(hunk)].concat()]);
            from = hunk.closing + 1;
        }
        [kept.concat(), lines[from..].concat()].concat()
    };
    (!hunks.is_empty()).then(|| {
        [side(|hunk| hunk.opening + 1..hunk.ours_end), side(|hunk| hunk.middle + 1..hunk.closing)]
    })
}

/// Both sides as one file. `None` if it has no conflict.
pub fn resolved(kind: Kind, file: &[u8]) -> Option<Vec<u8>> {
    sides(kind, file).map(|[ours, theirs]| kind.merge(None, &ours, &theirs).bytes)
}
