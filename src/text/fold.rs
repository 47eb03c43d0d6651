//! Makes `Café`, `cafe` and `CAFE` the same text.

use unicode_normalization::char::{decompose_compatible, is_combining_mark};
use unicode_normalization::{IsNormalized, UnicodeNormalization, is_nfc_quick};

/// Scripts that put no spaces between words, or that glue particles to them.
pub fn is_unspaced(c: char) -> bool {
    matches!(u32::from(c), 0x0E00..=0x0EFF | 0x1100..=0x11FF | 0x3040..=0x30FF | 0x3400..=0x9FFF | 0xAC00..=0xD7AF | 0xF900..=0xFAFF | 0x20000..=0x323AF)
}

/// Part of a word, in a script that has words.
pub fn in_word(c: char) -> bool {
    if c.is_ascii() {
        c.is_ascii_alphanumeric()
    } else {
        (c.is_alphanumeric() || is_combining_mark(c)) && !is_unspaced(c)
    }
}

/// ASCII keeps its case here, since the humps of `parseConfig` mark its words.
fn fold_char(c: char, out: &mut String) {
    match c {
        _ if c.is_ascii() => out.push(c),
        'ß' => out.push_str("ss"),
        'æ' | 'Æ' => out.push_str("ae"),
        'œ' | 'Œ' => out.push_str("oe"),
        'ø' | 'Ø' => out.push('o'),
        'ł' | 'Ł' => out.push('l'),
        'đ' | 'Đ' => out.push('d'),
        'ı' => out.push('i'),
        'ς' => out.push('σ'),
        '’' => out.push('\''),
        // Dashes, quotation marks and the like, which are most of what is not ASCII in English.
        '\u{2010}'..='\u{2023}' => out.push(c),
        // A letter of its own, which the Russian stemmer looks for.
        'й' | 'Й' => out.push('й'),
        _ if is_unspaced(c) => out.push(c),
        _ => decompose_compatible(c, |part| match part {
            '\u{300}'..='\u{36F}' => {}
            // Hebrew's and Arabic's vowel marks, which most writers leave out, and Arabic's filler.
            '\u{591}'..='\u{5C7}' | '\u{610}'..='\u{670}' if is_combining_mark(part) => {}
            '\u{640}' => {}
            _ if part.is_ascii() => out.push(part),
            _ => out.extend(part.to_lowercase()),
        }),
    }
}

/// The text itself if it is ASCII, and else what `buffer` is filled with.
pub fn without_accents<'a>(text: &'a str, buffer: &'a mut String) -> &'a str {
    if text.is_ascii() {
        return text;
    }
    buffer.clear();
    if is_nfc_quick(text.chars()) == IsNormalized::Yes {
        for c in text.chars() {
            fold_char(c, buffer);
        }
    } else {
        for c in text.nfc() {
            fold_char(c, buffer);
        }
    }
    buffer
}

/// The later parts of a Korean or Japanese character that is stored in pieces, as macOS stores the
/// names of files.
pub fn continues_character(c: char) -> bool {
    matches!(u32::from(c), 0x1160..=0x11FF | 0x3099..=0x309A)
}

/// The form in which `forget` and the pins compare two texts: on one line, in lower case and without
/// accents.
pub fn folded(text: &str) -> String {
    let mut line = super::one_line(without_accents(text, &mut String::new()));
    line.make_ascii_lowercase();
    line
}
