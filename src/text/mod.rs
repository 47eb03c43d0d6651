//! Measuring, cutting and quoting text.

mod assent;
pub mod dates;
mod decode;
mod error_lines;
mod fences;
pub mod fold;
mod headline;
mod lists;
mod sentences;
mod slash_command;

use std::borrow::Cow;

pub use self::assent::{is_mere_assent, is_sign_off, without_courtesies};
pub use self::dates::Period;
pub use self::decode::{
    SAMPLE_BYTES, can_be_read_in_pieces, decode, first_invalid_line, from_bytes,
    with_unix_line_ends,
};
pub use self::error_lines::{error_lines, reports_error};
pub use self::fences::Fences;
pub use self::headline::{headline, plan_title};
pub use self::lists::{is_among, list_named, phrases};
pub use self::sentences::sentences;
pub use self::slash_command::SlashCommand;

/// The length in UTF-16 units, which is what the host counts.
pub fn units(text: &str) -> usize {
    // One for each character's first byte, and another where that starts four bytes. Sums that fit
    // in a byte let the processor count many at once.
    let of_byte = |&byte: &u8| u8::from(byte & 0xC0 != 0x80) + u8::from(byte >= 0xF0);
    text.as_bytes().chunks(96).map(|chunk| usize::from(chunk.iter().map(of_byte).sum::<u8>())).sum()
}

/// The longest start of `text` within `room` UTF-16 units.
pub fn head(text: &str, room: usize) -> &str {
    if text.len() <= room {
        return text;
    }
    // No character has more units than bytes, so this much surely fits.
    let sure = boundary(text, room);
    let mut used = units(&text[..sure]);
    let end = text[sure..].char_indices().find(|(_, c)| {
        used += c.len_utf16();
        used > room
    });
    end.map_or(text, |(at, _)| &text[..sure + at])
}

/// The last place up to this byte at which the text can be cut.
pub fn boundary(text: &str, at: usize) -> usize {
    (0..=at.min(text.len())).rfind(|&at| text.is_char_boundary(at)).unwrap_or(0)
}

/// The number of the line that holds this byte, counted from 1.
pub fn line_at(text: &str, offset: usize) -> usize {
    1 + text.bytes().take(offset).filter(|&byte| byte == b'\n').count()
}

/// Like [`head`], but a cut falls after a line end where there is one.
pub fn head_lines(text: &str, room: usize) -> &str {
    let head = head(text, room);
    match head.rfind('\n') {
        Some(end) if head.len() < text.len() && !head[..end].trim().is_empty() => &head[..=end],
        _ => head,
    }
}

/// The text's words, in runs with single spaces between them. Most lines are one run, and testing
/// for that is many times quicker than splitting them.
pub fn tidy_runs(text: &str) -> impl Iterator<Item = &str> {
    text.lines().map(str::trim).filter(|line| !line.is_empty()).flat_map(|line| {
        let pairs = line.as_bytes().iter().zip(&line.as_bytes()[1..]);
        let is_tidy = pairs.fold(true, |is_tidy, (&byte, &next)| {
            is_tidy & (b' '..=b'~').contains(&byte) & (byte != b' ' || next != b' ')
        });
        is_tidy
            .then_some(line)
            .into_iter()
            .chain(if is_tidy { "" } else { line }.split_whitespace())
    })
}

/// Every run of white space as one space, and none at the ends.
pub fn one_line(text: &str) -> String {
    let mut line = String::with_capacity(text.len());
    for run in tidy_runs(text) {
        if !line.is_empty() {
            line.push(' ');
        }
        line.push_str(run);
    }
    line
}

/// One line of at most `most` characters, the last of which is `…` if there was more.
pub fn excerpt(text: &str, most: usize) -> String {
    let mut line = String::with_capacity(text.len().min(most + 3));
    let mut chars = 0;
    // Tidying looks at a whole line, and that may be a paste of many megabytes.
    let text = text.trim_start();
    for run in tidy_runs(&text[..boundary(text, most.saturating_mul(1_000))]) {
        let kept = first_chars(run, most + 1);
        line.extend([if chars > 0 { " " } else { "" }, kept]);
        chars += usize::from(chars > 0) + kept.chars().count();
        if chars > most {
            line.truncate(first_chars(&line, most - 1).len());
            return line + "…";
        }
    }
    line
}

/// `Chars` skips many characters at a step, where `CharIndices` would go one by one.
fn first_chars(text: &str, count: usize) -> &str {
    if text.len() <= count {
        return text;
    }
    let mut rest = text.chars();
    let next = rest.nth(count).map_or(0, char::len_utf8);
    &text[..text.len() - rest.as_str().len() - next]
}

/// One line with the first and last characters of the text, if it has more than those.
pub fn both_ends(text: &str, start: usize, end: usize) -> String {
    let opening = excerpt(text, start + end);
    if !opening.ends_with('…') || opening.chars().count() < start + end {
        return opening;
    }
    let from = text.trim_end().char_indices().rev().nth(end - 1).map_or(0, |(at, _)| at);
    let closing = one_line(&text[from..]);
    let whole_words = closing
        .split_once(' ')
        .filter(|(cut, _)| cut.len() < 20)
        .map_or(&*closing, |(_, rest)| rest);
    format!("{} {whole_words}", excerpt(&opening, start))
}

/// Such as `1 pin` or `2 pins`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {}", noun_for(number, noun))
}

/// The singular or the plural, as the number needs it.
pub fn noun_for(number: usize, noun: &str) -> String {
    match (number, noun.strip_suffix("ry")) {
        (1, _) => noun.to_owned(),
        (_, Some(stem)) => format!("{stem}ries"),
        (_, None) => format!("{noun}s"),
    }
}

/// Percent-encodes what could end a `name=value` field, a quoted attribute or a comment.
pub fn encode_field(value: &str) -> Cow<'_, str> {
    percent_encode(value, |c| c.is_whitespace() || c.is_control() || "%\"<>=".contains(c))
}

/// Letters outside ASCII stay as they are, so that people can read and grep a path.
pub fn percent_encode(value: &str, unsafe_char: impl Fn(char) -> bool) -> Cow<'_, str> {
    if !value.contains(&unsafe_char) {
        return value.into();
    }
    let mut encoded = String::new();
    for c in value.chars() {
        if unsafe_char(c) {
            encoded.extend(
                c.encode_utf8(&mut [0; 4]).bytes().map(percent_encoding::percent_encode_byte),
            );
        } else {
            encoded.push(c);
        }
    }
    encoded.into()
}

pub fn percent_decode(value: &str) -> Cow<'_, str> {
    if memchr::memchr(b'%', value.as_bytes()).is_none() {
        return value.into();
    }
    percent_encoding::percent_decode_str(value).decode_utf8().unwrap_or(value.into())
}

/// The `name=value` fields of a line, still encoded.
pub fn fields(line: &str) -> impl Iterator<Item = (&str, &str)> {
    let mut rest = line;
    std::iter::from_fn(move || {
        let sign = rest.bytes().position(|byte| byte == b'=')?;
        let name =
            rest.bytes().take(sign).rposition(|byte| byte == b' ').map_or(0, |space| space + 1);
        let end = memchr::memchr(b' ', &rest.as_bytes()[sign..])
            .map_or(rest.len(), |length| sign + length);
        let field = (&rest[name..sign], &rest[sign + 1..end]);
        rest = &rest[end..];
        Some(field)
    })
}

/// One of those, by its name.
pub fn field<'a>(line: &'a str, wanted: &str) -> Option<&'a str> {
    fields(line).find(|(name, _)| *name == wanted).map(|(_, value)| value)
}

/// The text without the first ` name=value` field of that name.
pub fn without_field(text: &str, name: &str) -> String {
    let Some((before, value)) = text.split_once(&format!(" {name}=")) else {
        return text.to_owned();
    };
    [before, value.trim_start_matches(|c: char| !c.is_whitespace())].concat()
}

/// The line with plain spaces in and before its comment, where an editor has put no-break ones.
pub fn with_plain_comment(line: &str) -> Cow<'_, str> {
    let comment = line.contains('\u{a0}').then(|| line.rsplit_once("<!--")).flatten();
    comment.map_or(line.into(), |(said, fields)| {
        format!("{} <!--{}", said.trim_end(), fields.replace('\u{a0}', " ")).into()
    })
}

/// The text of a markdown list item, if the line is one.
pub fn list_item(line: &str) -> Option<&str> {
    let line = line.trim_start();
    let after_digits = line.trim_start_matches(|c: char| c.is_ascii_digit());
    let rest = match after_digits.len() < line.len() {
        true => after_digits.strip_prefix(['.', ')'])?,
        false => line.strip_prefix(['-', '*', '+'])?,
    };
    rest.starts_with(char::is_whitespace).then(|| rest.trim())
}

/// Where an ASCII `needle` that starts with a sign first stands in `text`, in any letter case.
pub fn find_ignoring_case(text: &str, needle: &str) -> Option<usize> {
    let text = text.as_bytes();
    let needle = needle.as_bytes();
    memchr::memchr_iter(needle[0], text).find(|&at| {
        text.get(at..at + needle.len()).is_some_and(|found| found.eq_ignore_ascii_case(needle))
    })
}

/// Without the control characters with which stored text could command a terminal.
pub fn harmless(text: &str) -> String {
    text.replace(|c: char| c.is_control() && !"\n\t".contains(c), "\u{fffd}")
}

/// The start of a session's id, long enough to tell it from others. An id that is made from the
/// clock starts like those of the same minute or day, and so needs more.
pub fn short_session(id: &str) -> &str {
    let is_uuid_of_a_time = id.len() == 36 && id.as_bytes()[13..15] == *b"-7";
    match id.find('_') {
        Some(prefix @ 1..=4) => head(id, prefix + 11),
        _ => head(id, if is_uuid_of_a_time { 13 } else { 8 }),
    }
}

pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

#[test]
fn an_excerpt_counts_characters_and_not_bytes() {
    assert_eq!(excerpt(" é€\n😀 ", 4), "é€ 😀");
    assert_eq!(excerpt("é€😀ab", 4), "é€😀…");
    assert_eq!(excerpt("é€", 1), "…");
    assert_eq!(both_ends("één  twee\ndrie vier vijf zes", 6, 6), "één t… zes");
}
