//! Files as editors really save them: with a BOM, CRLF, UTF-16 or Latin-1.
//!
//! Edits work on *narrow* bytes, in which ASCII is ASCII. Only UTF-16 is converted for that, and converted back, so
//! the lines that an edit does not touch keep their bytes.

use std::borrow::Cow;

use encoding_rs::WINDOWS_1252;

pub const BOM: &[u8] = "\u{feff}".as_bytes();

#[derive(Clone, Copy, PartialEq)]
pub enum Width {
    Narrow,
    Utf16Le,
    Utf16Be,
}

impl Width {
    /// Goes by a file's first two bytes.
    pub fn of(start: &[u8]) -> Self {
        match start {
            [0xFF, 0xFE, ..] | [1..=255, 0, ..] => Self::Utf16Le,
            [0xFE, 0xFF, ..] | [0, 1..=255, ..] => Self::Utf16Be,
            _ => Self::Narrow,
        }
    }

    pub fn narrow(self, bytes: Vec<u8>) -> Vec<u8> {
        let unit = match self {
            Self::Narrow => return bytes,
            Self::Utf16Le => u16::from_le_bytes,
            Self::Utf16Be => u16::from_be_bytes,
        };
        let units: Vec<u16> = bytes.as_chunks().0.iter().copied().map(unit).collect();
        String::from_utf16_lossy(&units).into_bytes()
    }

    pub fn restore(self, narrow: &[u8]) -> Cow<'_, [u8]> {
        let bytes = match self {
            Self::Narrow => return narrow.into(),
            Self::Utf16Le => u16::to_le_bytes,
            Self::Utf16Be => u16::to_be_bytes,
        };
        String::from_utf8_lossy(narrow).encode_utf16().flat_map(bytes).collect()
    }
}

/// Narrow bytes as text. Each line is judged alone, since we append UTF-8 to files that were saved as Latin-1.
pub fn text(narrow: &[u8]) -> Cow<'_, str> {
    let line =
        |line| str::from_utf8(line).map_or_else(|_| WINDOWS_1252.decode_without_bom_handling(line).0, Cow::Borrowed);
    simdutf8::basic::from_utf8(narrow)
        .map_or_else(|_| lines(narrow).map(line).collect::<String>().into(), Cow::Borrowed)
}

/// Each line with its end.
pub fn lines(narrow: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut rest = narrow;
    std::iter::from_fn(move || {
        let length = memchr::memchr(b'\n', rest).map_or(rest.len(), |end| end + 1);
        rest.split_off(..length).filter(|line| !line.is_empty())
    })
}

/// A whole file as clean text.
pub fn decode(bytes: Vec<u8>) -> String {
    let narrow = Width::of(&bytes).narrow(bytes);
    let text = text(narrow.strip_prefix(BOM).unwrap_or(&narrow));
    if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n") } else { text.into_owned() }
}
