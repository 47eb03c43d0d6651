//! Colour codes and escapes, which can stand in the middle of a secret or between it and its name.

use std::ops::Range;

const ESCAPE: char = '\u{1b}';

/// The length of a colour code at the start of what follows an escape character.
fn colour_length(rest: &str) -> Option<usize> {
    let after = rest
        .strip_prefix('[')?
        .trim_start_matches(|c: char| c.is_ascii_digit() || ";:".contains(c));
    after.starts_with(['m', 'K']).then(|| rest.len() - after.len() + 1)
}

pub fn without_colours(text: String) -> String {
    if !text.contains(ESCAPE) {
        return text;
    }
    let mut pieces = text.split(ESCAPE);
    let mut plain = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let length = colour_length(piece);
        plain.extend(length.is_none().then_some(ESCAPE));
        plain += &piece[length.unwrap_or(0)..];
    }
    plain
}

/// A text as it would read with the escapes of JSON undone, however many levels deep.
pub struct Unescaped {
    pub text: String,
    /// For each escape: where what it stands for ends here, and where it ended in the original.
    ends: Vec<(usize, usize)>,
}

impl Unescaped {
    /// `None` if the text has no such escape.
    pub fn of(original: &str) -> Option<Self> {
        let mut view = Self { text: String::new(), ends: Vec::new() };
        let (mut copied, mut searched) = (0, 0);
        while let Some(start) = original[searched..].find('\\').map(|at| searched + at) {
            let rest = original[start..].trim_start_matches('\\');
            searched = original.len() - rest.len();
            if let Some((meant, length)) = escape_at(rest) {
                view.text += &original[copied..start];
                view.text.extend(meant);
                searched += length;
                copied = searched;
                view.ends.push((view.text.len(), copied));
            }
        }
        (copied > 0).then(|| Self { text: view.text + &original[copied..], ..view })
    }

    pub fn in_original(&self, place: Range<usize>) -> Range<usize> {
        let moved = |at: usize| {
            let before = self.ends.partition_point(|(here, _)| *here <= at);
            self.ends[..before].last().map_or(at, |(here, there)| there + at - here)
        };
        moved(place.start)..moved(place.end)
    }
}

/// What the escape after a backslash stands for, and its length. A colour code stands for nothing.
fn escape_at(rest: &str) -> Option<(Option<char>, usize)> {
    let colour = ["u001b", "u001B", "x1b", "x1B", "033", "e"]
        .iter()
        .find_map(|name| Some(name.len() + colour_length(rest.strip_prefix(name)?)?));
    let code = || u8::from_str_radix(rest.strip_prefix("u00")?.get(..2)?, 16).ok();
    match (colour, code()) {
        (Some(length), _) => Some((None, length)),
        (_, Some(code @ b' '..=b'~')) => Some((Some(char::from(code)), "u0022".len())),
        _ => rest.starts_with(['"', '/']).then(|| (rest.chars().next(), 1)),
    }
}
