//! Reads a value, and judges it. Code gives secrets' names all kinds of harmless things (`token =
//! next()`, `password: String`), so how sure a value must look depends on how it is written.

use super::looks::{
    chunks, is_password_like, is_place, is_placeholder, is_random, is_strong_password,
    looks_generated,
};
use super::names::{Name, classify};
use super::{is_among, run};
use crate::text;

/// Words of a message about a password, which a passphrase is unlikely to have.
const MESSAGE_WORDS: &str = "password passwords required invalid must too enter please is not cannot should wrong incorrect characters string";

#[derive(Clone, Copy)]
pub struct Value<'a> {
    pub text: &'a str,
    pub is_quoted: bool,
    /// What follows it.
    pub after: &'a str,
}

/// How a value is tied to its name.
#[derive(Clone, Copy, PartialEq)]
pub enum Tie {
    /// An environment variable or a flag, whose value is always a literal.
    Shell,
    /// A setting that has its line to itself.
    Setting,
    /// `name=value` amid other text.
    Tight,
    /// `name: value` or `name = value` amid other text.
    Spaced,
    /// Only by standing near, as in a sentence or a list of arguments.
    Loose,
}

impl<'a> Value<'a> {
    pub fn at(rest: &'a str) -> Self {
        let unprefixed = rest.strip_prefix(['b', 'r', 'u', 'N', 'L', '@']).unwrap_or(rest);
        // JSON inside JSON has backslashes before its quotes, and more at each level.
        let backslashes = run(unprefixed.as_bytes(), |byte| byte == b'\\');
        let escaped_quote =
            unprefixed.get(..=backslashes).filter(|start| start.ends_with('"')).unwrap_or("\"");
        for (open, close) in [
            ("\"\"\"", "\"\"\""),
            (escaped_quote, escaped_quote),
            ("'", "'"),
            ("`", "`"),
            ("“", "”"),
            ("«", "»"),
        ] {
            if let Some(inside) = unprefixed.strip_prefix(open) {
                let bytes = inside.as_bytes();
                let closes = |at: usize| {
                    // The backslashes before it must be whole characters of the value, and not its escape.
                    let before =
                        || bytes[..at].iter().rev().take_while(|byte| **byte == b'\\').count();
                    // A shell writes an apostrophe inside single quotes as `'\''`.
                    let is_apostrophe = || {
                        [0, 3]
                            .iter()
                            .any(|back| bytes[at.saturating_sub(*back)..].starts_with(br"'\''"))
                    };
                    bytes[at..].starts_with(close.as_bytes())
                        && !is_apostrophe()
                        && before() % (2 * (backslashes + 1)) == 0
                };
                let end = (0..bytes.len())
                    .find(|&at| bytes[at] == b'\n' || closes(at))
                    .unwrap_or(bytes.len());
                return Self { text: &inside[..end], is_quoted: true, after: &inside[end..] };
            }
        }
        // In `a=1&b=2` and `a=1;b=2` the separator ends the value, but a password may hold one too.
        let bytes = rest.as_bytes();
        let starts_a_pair = |next: &[u8]| {
            let name = run(&next[..next.len().min(40)], |byte| {
                byte.is_ascii_alphanumeric() || b"_-. ".contains(&byte)
            });
            next.get(name) == Some(&b'=')
        };
        let ends = |at: usize| match bytes[at] {
            b'"' | b'\'' | b'`' => {
                !bytes.get(at + 1).is_some_and(u8::is_ascii_alphanumeric)
                    || at == 0
                    || b"([=".contains(&bytes[at - 1])
            }
            b'&' | b';' | b',' => starts_a_pair(&bytes[at + 1..]),
            b'\\' => bytes.get(at + 1).is_some_and(|next| b"n\"".contains(next)),
            b'<' => bytes.get(at + 1) == Some(&b'/'),
            byte => byte.is_ascii_whitespace(),
        };
        let text = rest[..(0..bytes.len()).find(|&at| ends(at)).unwrap_or(bytes.len())]
            .trim_end_matches([',', ';', '.', ')', '}']);
        let text = text.strip_suffix("):").unwrap_or(text);
        Self { text, is_quoted: false, after: &rest[text.len()..] }
    }

    /// `is_shouted` says that the name is in capitals.
    pub fn is_secret(&self, name: Name, tie: Tie, is_shouted: bool) -> bool {
        let text = self.text;
        if text.chars().count() < 3
            || is_placeholder(text)
            || is_place(text)
            || !self.is_quoted && self.is_code(tie)
        {
            return false;
        }
        let is_label =
            classify(text).is_some() && !is_password_like(text) && chunks(text).count() < 4;
        let is_word = text.chars().all(|c| c.is_alphabetic() || c == '-');
        match name {
            Name::Login => false,
            // In a log line, the next word is a field with a name of its own.
            Name::DoubtfulKey if tie == Tie::Loose && text.trim_end_matches('=').contains('=') => {
                false
            }
            Name::Mnemonic => text.split(' ').count() >= 12,
            Name::DoubtfulKey if tie == Tie::Shell && is_strong_password(text) => true,
            Name::Bearer => text.len() >= 16 && looks_generated(text.as_bytes()) && is_random(text),
            Name::Authorization => is_random(text) || text.len() >= 8 && text.ends_with('='),
            Name::DoubtfulKey | Name::Cookie => {
                is_random(text)
                    && text.len() >= if is_shouted { 12 } else { 20 }
                    && (is_shouted || !is_uuid(text))
            }
            // A test runner writes `PASS: TestLogin2`.
            Name::DoubtfulPassword => {
                tie != Tie::Loose
                    && !(is_shouted && tie == Tie::Spaced)
                    && is_password_like(text)
                    && !text.contains('_')
            }
            Name::Key | Name::QualifiedKey if tie == Tie::Loose => {
                text.len() >= 16 && is_random(text)
            }
            Name::QualifiedKey => is_random(text) || tie == Tie::Shell && is_password_like(text),
            _ if tie == Tie::Loose => is_password_like(text),

            _ if tie == Tie::Shell => true,
            _ if is_label => false,
            Name::Key if self.is_quoted || is_shouted => {
                is_random(text)
                    || is_password_like(text) && text.len() >= 8
                    || !text.contains(' ') && is_shouted && text.len() >= 12 && !is_word_list(text)
            }
            Name::Key => {
                is_random(text)
                    || tie == Tie::Setting && is_password_like(text) && !text.contains('_')
            }
            _ if self.is_quoted => !text.contains(' ') || !is_message(text),
            _ if is_password_like(text)
                || text.len() >= 4 && text.bytes().all(|byte| byte.is_ascii_digit()) =>
            {
                true
            }
            _ if tie == Tie::Tight => !self.after.starts_with([',', ')']),
            // A type's name starts with a capital.
            _ => {
                tie == Tie::Setting
                    && text.chars().count() >= 6
                    && is_word
                    && (is_shouted
                        || !text.starts_with(|c: char| c.is_ascii_uppercase())
                            && !text.contains(|c: char| c.is_ascii_uppercase())
                        || !text.is_ascii())
            }
        }
    }

    /// `self.token`, `Token::Eof`, `read(path)` or `user1_token`, as opposed to a literal.
    fn is_code(&self, tie: Tie) -> bool {
        let text = self.text;
        let name = &text[..run(text.as_bytes(), |byte| {
            byte.is_ascii_alphanumeric() || b"_.:&*?@".contains(&byte)
        })];
        let rest = text[name.len()..].trim_start_matches('!');
        let is_words = name
            .split(['.', ':', '&', '*', '?', '@'])
            .all(|part| !is_random(part) && !part.starts_with(|c: char| c.is_ascii_digit()));
        if let Some(close) = [('(', ')'), ('[', ']'), ('<', '>')]
            .iter()
            .find_map(|&(open, close)| rest.starts_with(open).then_some(close))
        {
            let is_closed = |after: &str| !after.starts_with(char::is_alphanumeric);
            let line = text::head(self.after, 200).lines().next().unwrap_or_default();
            return (is_words || tie != Tie::Shell)
                && (rest.len() == 1
                    || rest.rsplit_once(close).is_some_and(|(_, after)| is_closed(after))
                    || line.contains(close));
        }
        let is_argument = self.after.starts_with([',', ')'])
            || ["env.", "settings.", "config."].iter().any(|source| name.contains(source));
        if tie == Tie::Shell && !is_argument {
            return false;
        }
        let is_path = name.contains(['.', ':'])
            || name.starts_with(['&', '*', '@']) && !name.contains(|c: char| c.is_ascii_digit());
        let ends_in_word = !name.ends_with(|c: char| c.is_ascii_digit());
        rest.is_empty()
            && is_words
            && ends_in_word
            && !name[1.min(name.len())..].contains('@')
            && (is_path || name.contains('_') && classify(name).is_some())
    }
}

fn is_uuid(text: &str) -> bool {
    text.split('-').map(str::len).eq([8, 4, 4, 4, 12])
}

/// Such as `auth.access_token` or `X-Api-Key`, which name where a secret is kept.
fn is_word_list(text: &str) -> bool {
    text.contains(['_', '.', ':']) || classify(text).is_some() && text.contains(char::is_uppercase)
}

fn is_message(text: &str) -> bool {
    let is_sentence =
        text.starts_with(char::is_uppercase) && !text.contains(|c: char| c.is_ascii_digit());
    is_sentence || chunks(text).any(|word| is_among(word, MESSAGE_WORDS))
}
