//! What a value looks like, whatever stands around it.

use super::is_among;
use crate::text;

const BLANKS: &str = "true false null none nil undefined yes no on off required optional include omit same-origin redacted \
    placeholder example todo tbd unset empty n/a hidden masked string str text";

/// Splits `parseHTTP2_body` into `parse`, `HTTP`, `2` and `body`.
pub fn chunks(value: &str) -> impl Iterator<Item = &str> {
    value.split(|c: char| !c.is_alphanumeric()).flat_map(|mut rest| {
        std::iter::from_fn(move || {
            let bytes = rest.as_bytes();
            let starts_chunk = |&at: &usize| {
                let before = bytes[at - 1];
                let here = bytes[at];
                let next = bytes.get(at + 1);
                before.is_ascii_digit() != here.is_ascii_digit()
                    || here.is_ascii_uppercase()
                        && (before.is_ascii_lowercase() || next.is_some_and(u8::is_ascii_lowercase))
            };
            let chunk;
            (chunk, rest) =
                rest.split_at((1..bytes.len()).find(starts_chunk).unwrap_or(bytes.len()));
            (!chunk.is_empty()).then_some(chunk)
        })
    })
}

fn is_pronounceable(chunk: &str) -> bool {
    let mut consonants = chunk.split(|c: char| "aeiouyAEIOUY".contains(c));
    (3..16).contains(&chunk.len()) && consonants.all(|run| run.len() < chunk.len().min(5))
}

/// It was made by a machine: too little of it is words. `Uint8Array` and `oauth2_client` are words.
pub fn is_random(value: &str) -> bool {
    let mut words = 0;
    let mut others = 0;
    let mut digits = 0;
    let mut numbers = 0;
    for chunk in chunks(value) {
        if chunk.starts_with(|c: char| c.is_ascii_digit()) {
            digits += chunk.len();
            numbers += 1;
        } else if is_pronounceable(chunk) || !chunk.is_ascii() {
            words += chunk.len();
        } else {
            others += chunk.len();
        }
    }
    others += if numbers > 1 || digits > 5 { digits } else { 0 };
    let is_mixed =
        numbers > 0 || value.contains(char::is_uppercase) && value.contains(char::is_lowercase);
    let has_letters = words + others > digits || value.contains(char::is_alphabetic);
    value.len() >= 8
        && !value.contains(' ')
        && has_letters
        && (is_mixed || value.len() >= 16)
        && (numbers >= 4
            || words * 10 < (words + others) * if numbers > 0 && value.len() >= 24 { 8 } else { 6 })
}

/// It has a digit beside its letters, or capitals all through.
pub fn looks_generated(value: &[u8]) -> bool {
    let count = |test: fn(&u8) -> bool| value.iter().filter(|byte| test(byte)).count();
    let digits = count(u8::is_ascii_digit);
    let upper = count(u8::is_ascii_uppercase);
    let lower = count(u8::is_ascii_lowercase);
    (digits > 0 && upper + lower > 0)
        || (value.len() >= 16 && upper * 4 > value.len() && lower * 4 > value.len())
}

/// It is what people choose for a password, and neither a word nor a name from code.
pub fn is_password_like(value: &str) -> bool {
    let has_sign = value
        .trim_end_matches(['!', '?'])
        .contains(['!', '@', '#', '$', '%', '^', '&', '*', '+', '~']);
    let ends_in_number = value
        .trim_end_matches(|c: char| c.is_ascii_punctuation())
        .ends_with(|c: char| c.is_ascii_digit());
    let has_digit_for_letter = value.as_bytes().windows(3).any(|three| {
        three[0].is_ascii_alphabetic() && three[1].is_ascii_digit() && three[2].is_ascii_lowercase()
    });
    let is_standard = ["sha", "argon", "pbkdf", "base", "utf", "aes", "scram", "oauth", "varchar"]
        .iter()
        .any(|name| {
            value.to_ascii_lowercase().starts_with(name)
                && value.len() < 14
                && value.contains(['2', '6', '8'])
                && !has_sign
        });
    let starts_with_number =
        value.starts_with(|c: char| c.is_ascii_digit()) && !value.contains('-');
    // No name in code is spelled like this.
    let has_number_in_other_script = !value.is_ascii()
        && !value.contains(text::fold::is_unspaced)
        && value.contains(|c: char| c.is_ascii_digit());
    value.chars().count() >= 6
        && value.contains(char::is_alphabetic)
        && !value.contains(' ')
        && !is_standard
        && (has_sign
            || ends_in_number
            || starts_with_number
            || has_digit_for_letter
            || has_number_in_other_script
            || is_random(value))
}

/// It has letters, a digit and a sign, as hardly anything but a password does.
pub fn is_strong_password(value: &str) -> bool {
    let is_address = value.split_once('@').is_some_and(|(_, host)| host.contains('.'));
    (8..=64).contains(&value.len())
        && value.starts_with(char::is_alphanumeric)
        && value.chars().all(|c| c.is_alphanumeric() || "!@#$%^&*+?_-.".contains(c))
        && value.contains(['!', '@', '#', '$', '%', '^', '&', '*', '+'])
        && value.contains(char::is_numeric)
        && value.matches(char::is_alphabetic).count() >= 2
        && (value.contains(char::is_uppercase)
            || value.contains(['!', '@', '$'])
            || is_random(value))
        && !is_address
}

/// A variable, a template or a blank that stands where a secret would.
pub fn is_placeholder(value: &str) -> bool {
    let lower = value.to_ascii_lowercase();
    let is_variable = value.strip_prefix('$').is_some_and(|name| {
        name.starts_with(['{', '('])
            || name.starts_with("env:")
            || name.chars().all(|c| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_')
            || name.chars().all(|c| c.is_ascii_alphabetic() || "_->.[]".contains(c))
    });
    let is_bracketed = [('<', '>'), ('{', '}'), ('[', ']')].iter().any(|&(open, close)| {
        value.starts_with(open) && (value.contains(close) || !is_random(value))
    });
    let asks_for_one = || {
        chunks(&lower).any(|word| {
            is_among(word, "your here example placeholder insert replace redacted dummy fake todo")
        })
    };
    is_variable
        || is_bracketed
        || value.starts_with('%')
            && (value.ends_with('%') || value.len() == 2 || value.starts_with("%("))
        || ["#{", "${", "{{"].iter().any(|opening| value.contains(opening))
        || is_among(value, BLANKS)
        || !is_random(value) && asks_for_one()
        || ["xxxx", "****", "...", "…"].iter().any(|blank| lower.contains(blank))
        || lower.chars().all(|c| "*x.•-_".contains(c))
}

/// A path, an address, or a pointer into a store of secrets.
pub fn is_place(value: &str) -> bool {
    let is_path = ["/", "./", "../", "~/", "C:\\"].iter().any(|start| value.starts_with(start))
        && (!is_random(value) || value.contains('.'));
    let is_file = value.rsplit_once('.').is_some_and(|(_, end)| {
        is_among(end, "pem key json jsonl log md txt p12 jks pub crt env yaml yml rs py ts js go")
    });
    is_path || is_file || value.contains("://") || value.starts_with("arn:")
}
