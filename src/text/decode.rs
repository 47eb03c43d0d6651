//! Turns bytes into text. All that we write is UTF-8.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8};

/// How much of a file's start [`can_be_read_in_pieces`] needs.
pub const SAMPLE_BYTES: usize = 1_024;

/// The one conversion: UTF-8, unless a byte order mark says otherwise.
pub fn from_bytes(bytes: &[u8]) -> Cow<'_, str> {
    UTF_8.decode(bytes).0
}

/// A file that a person may have saved, or some whole lines of one.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    let text = from_bytes(bytes);
    if has_old_mac_line_ends(text.as_bytes()) { with_unix_line_ends(&text).into() } else { text }
}

/// The first line, counted from 1, that decoding would garble. A line with a run of zeros does not
/// count, since a power cut has destroyed it already.
pub fn first_invalid_line(file: &[u8]) -> Option<usize> {
    // UTF-16 without its mark can be valid UTF-8, with a NUL beside each letter.
    if let [1..=255, 0, 1..=255, ..] | [0, 1..=255, 0, ..] = file {
        return Some(1);
    }
    let (text, encoding, has_errors) = UTF_8.decode(file);
    let index = if !has_errors {
        None
    } else if encoding == UTF_8 {
        let is_invalid = |line: &[u8]| str::from_utf8(line).is_err() && !line.contains(&0);
        file.split(|&byte| byte == b'\n').position(is_invalid)
    } else {
        text.lines().position(|line| line.contains(char::REPLACEMENT_CHARACTER))
    };
    index.map(|index| index + 1)
}

/// Whether the bytes of a file that starts like this can be searched for lines without decoding it
/// whole, and can have UTF-8 added to them.
pub fn can_be_read_in_pieces(start: &[u8]) -> bool {
    Encoding::for_bom(start).is_none_or(|(encoding, _)| encoding == UTF_8)
        && !has_old_mac_line_ends(start)
}

pub fn with_unix_line_ends(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\r', "\n")
}

/// Only the first line counts, since a later carriage return may be part of a logged message.
fn has_old_mac_line_ends(text: &[u8]) -> bool {
    let start = &text[..text.len().min(SAMPLE_BYTES - 1)];
    memchr::memchr2(b'\r', b'\n', start)
        .is_some_and(|end| text[end] == b'\r' && text.get(end + 1) != Some(&b'\n'))
}

#[test]
fn a_carriage_return_ends_lines_only_if_it_ends_the_first() {
    assert_eq!(decode(b"a\rb\r"), "a\nb\n");
    assert_eq!(decode(b"a\nb\rc\r\n"), "a\nb\rc\r\n");
}
