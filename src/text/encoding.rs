//! Files as editors really save them: with a BOM, CRLF, bare CR, UTF-16 or Latin-1.
//!
//! Edits work on *narrow* bytes, in which ASCII is ASCII and every line ends in LF. A file in
//! UTF-16 or with bare CR is converted for that, and converted back, so the lines that an edit does
//! not touch keep their bytes.

use std::borrow::Cow;

use encoding_rs::WINDOWS_1252;

pub const BOM: &[u8] = "\u{feff}".as_bytes();

#[derive(Clone, Copy, Default, PartialEq)]
pub struct Encoding {
    utf16: Option<Endian>,
    has_bare_cr: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Endian {
    Little,
    Big,
}

impl Encoding {
    /// How much of a file's start [`Self::of`] needs.
    pub const SAMPLE_BYTES: usize = 1_024;

    /// Goes by the file's first two bytes, and by its first line end.
    pub fn of(file: &[u8]) -> Self {
        let utf16 = match file {
            [0xFF, 0xFE, ..] | [1..=255, 0, ..] => Some(Endian::Little),
            [0xFE, 0xFF, ..] | [0, 1..=255, ..] => Some(Endian::Big),
            _ => None,
        };
        let sample = &file[..file.len().min(Self::SAMPLE_BYTES)];
        let narrowed = utf16.map(|endian| from_utf16(sample, endian));
        let start = narrowed.as_deref().unwrap_or(sample);
        let has_bare_cr =
            memchr::memchr2(b'\r', b'\n', start).is_some_and(|end| match start[end..] {
                [b'\r', next, ..] => next != b'\n',
                [b'\r'] => sample.len() < Self::SAMPLE_BYTES,
                _ => false,
            });
        Self { utf16, has_bare_cr }
    }

    /// Whether the file's bytes need no conversion.
    pub fn is_narrow(self) -> bool {
        self == Self::default()
    }

    pub fn narrow(self, mut bytes: Vec<u8>) -> Vec<u8> {
        if let Some(endian) = self.utf16 {
            bytes = from_utf16(&bytes, endian);
        }
        if self.has_bare_cr {
            for at in 0..bytes.len() {
                if bytes[at] == b'\r' && bytes.get(at + 1) != Some(&b'\n') {
                    bytes[at] = b'\n';
                }
            }
        }
        bytes
    }

    pub fn restore(self, narrow: &[u8]) -> Cow<'_, [u8]> {
        let mut bytes = Cow::from(narrow);
        if self.has_bare_cr {
            for at in
                memchr::memchr_iter(b'\n', narrow).filter(|&at| !narrow[..at].ends_with(b"\r"))
            {
                bytes.to_mut()[at] = b'\r';
            }
        }
        let unit_bytes = match self.utf16 {
            None => return bytes,
            Some(Endian::Little) => u16::to_le_bytes,
            Some(Endian::Big) => u16::to_be_bytes,
        };
        String::from_utf8_lossy(&bytes).encode_utf16().flat_map(unit_bytes).collect()
    }
}

fn from_utf16(bytes: &[u8], endian: Endian) -> Vec<u8> {
    let unit = if endian == Endian::Little { u16::from_le_bytes } else { u16::from_be_bytes };
    let units: Vec<u16> = bytes.as_chunks().0.iter().copied().map(unit).collect();
    String::from_utf16_lossy(&units).into_bytes()
}

/// Narrow bytes as text. Each line is judged alone, since we append UTF-8 to files that were saved
/// as Latin-1.
pub fn text(narrow: &[u8]) -> Cow<'_, str> {
    let decode_line = |line| match str::from_utf8(line) {
        Ok(text) => Cow::Borrowed(text),
        Err(_) => WINDOWS_1252.decode_without_bom_handling(line).0,
    };
    match simdutf8::basic::from_utf8(narrow) {
        Ok(text) => text.into(),
        Err(_) => lines(narrow).map(decode_line).collect::<String>().into(),
    }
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
    let narrow = Encoding::of(&bytes).narrow(bytes);
    let text = text(narrow.strip_prefix(BOM).unwrap_or(&narrow));
    if text.contains('\r') {
        text.replace("\r\n", "\n").replace('\r', "\n")
    } else {
        text.into_owned()
    }
}
