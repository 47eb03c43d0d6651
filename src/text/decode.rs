//! Turns bytes into text. No other file knows of encodings, and all that we write is UTF-8.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};

/// How much of a file's start [`can_be_read_in_pieces`] needs.
pub const SAMPLE_BYTES: usize = 1_024;

/// The one conversion. A byte order mark overrules `assumed`, and is dropped.
fn to_text<'a>(bytes: &'a [u8], assumed: &'static Encoding) -> Cow<'a, str> {
    assumed.decode(bytes).0
}

/// What a program has written, such as JSON, which is UTF-8 by its standard.
pub fn from_program(bytes: &[u8]) -> Cow<'_, str> {
    to_text(bytes, UTF_8)
}

/// A file that a person may have saved, or some whole lines of one.
///
/// Format version 1 promises UTF-16 without a mark, and files that are Latin-1 up to some line and
/// UTF-8 from there on, as a log is that was saved so and then added to.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    let assumed = |piece| if str::from_utf8(piece).is_ok() { UTF_8 } else { WINDOWS_1252 };
    let text = match utf16_of(bytes) {
        Some(utf16) => to_text(bytes, utf16),
        None if Encoding::utf8_valid_up_to(bytes) == bytes.len() => to_text(bytes, UTF_8),
        None => {
            let lines = bytes.split_inclusive(|byte| *byte == b'\n');
            lines.map(|line| to_text(line, assumed(line))).collect::<String>().into()
        }
    };
    if has_old_mac_line_ends(text.as_bytes()) { with_unix_line_ends(&text).into() } else { text }
}

/// Whether the bytes of a file that starts like this can be searched for lines without decoding it
/// whole, and can have UTF-8 added to them.
pub fn can_be_read_in_pieces(start: &[u8]) -> bool {
    utf16_of(start).is_none() && !has_old_mac_line_ends(start)
}

pub fn with_unix_line_ends(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\r', "\n")
}

fn utf16_of(start: &[u8]) -> Option<&'static Encoding> {
    match start {
        [0xFF, 0xFE, ..] | [1..=255, 0, ..] => Some(UTF_16LE),
        [0xFE, 0xFF, ..] | [0, 1..=255, ..] => Some(UTF_16BE),
        _ => None,
    }
}

/// Only the first line counts, since a later carriage return may be part of a logged message.
fn has_old_mac_line_ends(text: &[u8]) -> bool {
    let start = &text[..text.len().min(SAMPLE_BYTES - 1)];
    memchr::memchr2(b'\r', b'\n', start)
        .is_some_and(|end| text[end] == b'\r' && text.get(end + 1) != Some(&b'\n'))
}

#[test]
fn each_line_of_a_latin1_file_that_we_added_to_keeps_its_letters() {
    assert_eq!(decode(b"caf\xe9\ncaf\xc3\xa9\n"), "café\ncafé\n");
}

#[test]
fn a_carriage_return_ends_lines_only_if_it_ends_the_first() {
    assert_eq!(decode(b"a\rb\r"), "a\nb\n");
    assert_eq!(decode(b"a\nb\rc\r\n"), "a\nb\rc\r\n");
}
