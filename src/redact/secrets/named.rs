//! Secrets that follow their name: in code, settings, markup, SQL, headers, flags and sentences.

use super::looks::{is_password_like, is_place, is_placeholder, is_random, is_strong_password};
use super::names::{Name, UNSPACED_NAMES, classify, find_stem};
use super::values::{Tie, Value};
use super::{Finds, is_among, line_before, place_of, run};
use crate::redact::REDACTED;
use crate::text;
use crate::text::fold::is_unspaced;

const LONGEST_NAME: usize = 80;
/// A harmless value is looked into for more names, unless it is so long that this could take
/// quadratic time.
const LONGEST_RESCANNED: usize = 512;

/// How far past a name its value is looked for.
const FURTHEST: usize = 140;

const SCHEMES: &str = "bearer basic token apikey api-key key bot ssws oauth negotiate ntlm splunk";
const LINKING_WORDS: &str = "is was be to now set by ist lautet es est é è это теперь будет — – -";
/// What follows a flag in a sentence about it.
const FLAG_WORDS: &str = "option options argument parameter switch instead because should without before anymore prompts expects requires";

const SPACES: [char; 2] = [' ', '\t'];

struct SecretName<'a> {
    name: Name,
    written: &'a str,
    /// The line up to it.
    before: &'a str,
    after: &'a str,
}

pub fn find(text: &str, found: &mut Vec<Finds>) {
    let bytes = text.as_bytes();
    let mut from = 0;
    let in_name = |byte: u8| byte.is_ascii_alphanumeric() || b"_-.".contains(&byte) || byte >= 0x80;
    while let Some(at) = find_stem(&bytes[from..]).map(|at| from + at) {
        let start = at - bytes[from..at].iter().rev().take_while(|&&byte| in_name(byte)).count();
        from = (at + run(&bytes[at..], in_name)).max(at + 1);
        let Some(word) = text.get(start..from).filter(|word| word.len() <= LONGEST_NAME) else {
            continue;
        };
        let written = without_glued_words(word, at - start);
        let Some(name) = classify(written) else { continue };
        if written.ends_with('.') || text[..start].ends_with(REDACTED) {
            continue;
        }
        let mention = SecretName {
            name,
            written,
            before: line_before(text, start),
            after: &text[start + written.len()..],
        };
        let direct = mention.value();
        let further = || mention.further_on().map(|value| (value, true));
        let Some((value, is_secret)) =
            direct.filter(|(_, is_secret)| *is_secret).or_else(further).or(direct)
        else {
            continue;
        };
        if is_secret {
            found.push((place_of(value, text), name.kind()));
        }
        if is_secret || value.len() > LONGEST_RESCANNED {
            from = from.max(place_of(value, text).end);
        }
    }
}

/// Chinese, Japanese and Korean put no space after a name, so there it ends with its stem.
fn without_glued_words(word: &str, stem: usize) -> &str {
    let unspaced =
        UNSPACED_NAMES.split(' ').find(|name| word.as_bytes()[stem..].starts_with(name.as_bytes()));
    unspaced.map_or_else(
        || word.split(['：', '”', '»']).next().unwrap_or_default(),
        |name| &word[..stem + name.len()],
    )
}

impl<'a> SecretName<'a> {
    /// The value that goes with the name, and whether it is a secret.
    fn value(&self) -> Option<(&'a str, bool)> {
        let is_tag = self
            .before
            .trim_end_matches(':')
            .trim_end_matches(char::is_alphanumeric)
            .ends_with('<');
        let tag_end = self
            .after
            .bytes()
            .take(FURTHEST)
            .position(|byte| byte == b'>')
            .filter(|&end| is_tag && (end == 0 || self.after[..end].ends_with('"')));
        if let Some(inside) = tag_end.map(|end| &self.after[end + 1..]) {
            let inside = inside.trim_start().trim_start_matches("<![CDATA[");
            let end = run(inside.as_bytes(), |byte| byte != b'<');
            let value = Value {
                text: inside[..end].trim_end().trim_end_matches("]]>"),
                is_quoted: true,
                after: &inside[end..],
            };
            return value.after.starts_with("</").then(|| self.judge(value, Tie::Setting));
        }
        let rest = self.after.trim_start_matches(['"', '\'', '\\', '[', ']', '*', '`', '”', '»']);
        let is_quoted = rest.len() < self.after.len();
        if let Some(value) = paired_value(rest) {
            return Some(self.judge(value, Tie::Setting));
        } else if let Some(after_sign) = after_sign(rest) {
            return self.assigned(after_type(after_sign).unwrap_or(after_sign), rest);
        } else if let Some(after_sign) = after_type(rest) {
            return self.assigned(after_sign, rest);
        } else if let Some(argument) = rest.strip_prefix(|c| c == '(' || c == ',' && is_quoted) {
            let value = Value::at(argument.trim_start_matches(SPACES));
            return value.is_quoted.then(|| self.judge(value, Tie::Loose));
        }
        if !self.written.is_ascii()
            && let Some(value) = first_in_latin_letters(rest)
        {
            return Some(self.judge(value, Tie::Loose))
                .filter(|(_, is_secret)| *is_secret)
                .or_else(|| self.nearby(rest.trim_start()));
        }
        self.nearby(rest.strip_prefix(SPACES)?.trim_start_matches([' ', '\t', '|']))
    }

    /// A value further along the line, as in `String::from("V")` or `login("me", "V")`. It must
    /// leave no doubt.
    fn further_on(&self) -> Option<&'a str> {
        let (takes_password, takes_key) = match self.name {
            Name::Password | Name::DoubtfulPassword | Name::Login => (true, false),
            Name::Key => (true, true),
            Name::DoubtfulKey => (self.written.to_ascii_lowercase().ends_with("auth"), false),
            _ => return None,
        };
        let line = text::head(self.after, FURTHEST).lines().next()?;
        let is_cut = |word: &str| {
            place_of(word, self.after).end == line.len()
                && self.after[line.len()..].starts_with(|c: char| !c.is_whitespace())
        };
        let is_key = |word: &str| {
            let is_quoted = self.after[..place_of(word, self.after).start].ends_with(['"', '\'']);
            // Hex that is not in quotes is mostly a commit.
            let is_plain =
                word.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+/=_-".contains(&byte))
                    && !word.trim_end_matches('=').contains('=');
            word.len() >= 24
                && is_plain
                && (is_quoted || word.contains(char::is_uppercase))
                && word.matches(char::is_numeric).count() > 1
                && word.split(['/', '-', '_']).any(|part| part.len() >= 14)
                && is_random(word)
        };
        // People write a user and a password as `admin / hunter2x`.
        let is_password = |word: &str| {
            let is_paired = self.after[..place_of(word, self.after).start].ends_with(" / ");
            is_strong_password(word) || is_paired && is_password_like(word) && !is_place(word)
        };
        let mut words = line
            .split([' ', '"', '\'', '`', '(', ')', ',', ';'])
            .filter(|word| !word.is_empty())
            .take(8);
        words.find(|word| {
            !is_cut(word) && (takes_password && is_password(word) || takes_key && is_key(word))
        })
    }

    fn is_shouted(&self) -> bool {
        !self.written.contains(char::is_lowercase) && self.written.is_ascii()
    }

    fn judge(&self, value: Value<'a>, tie: Tie) -> (&'a str, bool) {
        // In prose, "API key" is two words.
        let is_api_key = self.name == Name::DoubtfulKey
            && self
                .before
                .trim_end()
                .rsplit(' ')
                .next()
                .is_some_and(|word| is_among(word, "api access secret license"));
        (
            value.text,
            value.is_secret(if is_api_key { Name::Key } else { self.name }, tie, self.is_shouted()),
        )
    }

    /// `sign` is the text from the sign on.
    fn assigned(&self, after_sign: &'a str, sign: &str) -> Option<(&'a str, bool)> {
        let mut rest =
            after_sign.strip_prefix("** ").unwrap_or(after_sign).trim_start_matches(SPACES);
        let is_tight = sign.starts_with('=') && rest.len() + 1 == sign.len();
        let first_word = &rest[..run(rest.as_bytes(), |byte| !byte.is_ascii_whitespace())];
        if first_word.is_empty() || is_among(first_word, "| |- |+ > >- >+") {
            return self.below(&rest[first_word.len()..], !first_word.is_empty());
        } else if sign.starts_with("= ") && first_word.trim_end_matches('=').contains('=') {
            // `A= B=1` gives A nothing.
            return None;
        } else if self.name == Name::Cookie {
            let line = rest.trim_start_matches(['"', '\'']).split(['\n', '"', '\'']).next()?;
            return Some((
                line,
                line.split([';', '=', ' ']).any(|part| part.len() >= 12 && is_random(part)),
            ));
        } else if self.name == Name::Authorization {
            rest = rest.trim_start_matches(['"', '\'', '\\']);
            rest = rest
                .get(..run(rest.as_bytes(), |byte| byte.is_ascii_alphabetic() || byte == b'-'))
                .filter(|scheme| is_among(scheme, SCHEMES))
                .map_or(rest, |scheme| rest[scheme.len()..].trim_start_matches([' ', '=']));
        }
        let mut value = Value::at(rest);
        let starts_line = self.before.trim_matches([' ', '\t', '-', '"', '\'', '>']).is_empty();
        let ends_line = value
            .after
            .trim_start_matches([' ', '\t', '"', '\''])
            .chars()
            .next()
            .is_none_or(|next| "\r\n#".contains(next));
        let tie = match () {
            _ if is_tight && (self.is_shouted() || self.written.starts_with('-')) => Tie::Shell,
            _ if starts_line && ends_line && !is_tight => Tie::Setting,
            _ if is_tight => Tie::Tight,
            _ => Tie::Spaced,
        };
        // Where no syntax follows, a closing bracket or a full stop is the password's own.
        let tail = &value.after[..run(value.after.as_bytes(), |byte| b")}".contains(&byte))];
        if starts_line
            && tie == Tie::Shell
            && !value.is_quoted
            && value.after[tail.len()..].starts_with(['\n', '\r'])
        {
            value.text = &rest[..value.text.len() + tail.len()];
        }
        Some(self.judge(value, tie))
    }

    /// A value on the next line, or YAML's block of the lines that are indented further.
    fn below(&self, rest: &'a str, is_block: bool) -> Option<(&'a str, bool)> {
        let lines = rest.trim_start_matches([' ', '\r']).strip_prefix('\n')?;
        if !is_block {
            let value = Value::at(lines.trim_start().trim_start_matches("```").trim_start());
            return (!value.text.contains([':', '=']) || value.text.ends_with('='))
                .then(|| self.judge(value, Tie::Loose));
        }
        let depth = |line: &str| {
            line.len() - line.trim_start_matches([' ', '-']).len().max(line.trim_start().len())
        };
        let length: usize = lines
            .split_inclusive('\n')
            .take_while(|line| depth(line) > depth(self.before))
            .map(str::len)
            .sum();
        let block = lines[..length].trim();
        let is_sure = matches!(self.name, Name::Password | Name::Key)
            && !block.is_empty()
            && !is_placeholder(block);
        Some((block, is_sure || block.lines().next().is_some_and(is_random)))
    }

    /// With no sign between: `--token V`, `PASSWORD 'V'`, or "the password for staging is V".
    fn nearby(&self, mut rest: &'a str) -> Option<(&'a str, bool)> {
        let next = Value::at(rest);
        if self.written.starts_with('-') {
            let is_sentence = is_among(next.text, FLAG_WORDS)
                || next.text.len() < 6
                || !next.text.contains(char::is_lowercase)
                    && !is_password_like(next.text)
                    && !next.text.starts_with(char::is_numeric);
            let is_literal = next.is_quoted
                || !is_sentence && (self.name == Name::Password || is_password_like(next.text));
            return (!rest.starts_with('-'))
                .then(|| self.judge(next, if is_literal { Tie::Shell } else { Tie::Loose }));
        }
        let mut is_linked = false;
        for position in 0..6 {
            let value = Value::at(rest);
            let word = value.text.trim_end_matches(':');
            let links = !value.is_quoted
                && (is_among(word, LINKING_WORDS) || word.len() < value.text.len());
            if !links && (position == 0 || is_linked) {
                let is_sql = rest.starts_with(['\'', '"'])
                    && (self.is_shouted() || is_linked || self.before.contains("with"));
                let is_entry = self.before.contains("login ")
                    || self.written == "requirepass" && self.before.is_empty();
                let judged =
                    self.judge(value, if is_sql || is_entry { Tie::Spaced } else { Tie::Loose });
                if judged.1 || is_linked || !is_among(word, "for of on with") {
                    return (self.name != Name::Identified || value.is_quoted || self.is_shouted())
                        .then_some(judged);
                }
            }
            is_linked |= links;
            rest = rest[run(rest.as_bytes(), |byte| !byte.is_ascii_whitespace())..]
                .strip_prefix(' ')?;
        }
        None
    }
}

/// In a sentence of another script, the words that link a name with its value need not be known: the
/// value stands out by its letters.
fn first_in_latin_letters(rest: &str) -> Option<Value<'_>> {
    let start = text::head(rest, 40)
        .lines()
        .next()?
        .find(|c: char| c.is_ascii_alphanumeric() || "\"'`".contains(c))?;
    if rest[..start].contains(['.', '。', '!', '?']) {
        return None;
    }
    let mut value = Value::at(&rest[start..]);
    value.text =
        value.text.split(is_unspaced).next()?.split(['，', '。', '；', '、', '！']).next()?;
    Some(value)
}

fn after_sign(rest: &str) -> Option<&str> {
    let rest = rest.trim_start_matches(SPACES);
    if rest.starts_with("==") || rest.starts_with("::") {
        return None;
    }
    [":=", "=>", "?=", ":-", "=", ":", "："].iter().find_map(|sign| rest.strip_prefix(sign))
}

/// Steps over the type in `key: &'static str = …` or `key string = …`.
fn after_type(rest: &str) -> Option<&str> {
    let length = run(&rest.as_bytes()[..rest.len().min(32)], |byte| {
        byte.is_ascii_alphanumeric() || b" &'?[]<>|_".contains(&byte)
    });
    let is_text =
        ["str ", "str]", "string", "Str"].iter().any(|name| rest[..length].contains(name));
    rest[length..].strip_prefix('=').filter(|after| is_text && !after.starts_with(['=', '>']))
}

/// The value in `name: X` and `value: V`, as manifests, XML attributes and property lists write a
/// pair.
fn paired_value(rest: &str) -> Option<Value<'_>> {
    if let Some(inside) =
        rest.strip_prefix("</key>").and_then(|rest| rest.trim_start().strip_prefix("<string>"))
    {
        let (text, after) = inside.split_at(run(inside.as_bytes(), |byte| byte != b'<'));
        return Some(Value { text, is_quoted: true, after });
    }
    let next = rest.trim_start_matches([' ', '\t', '\r', '\n', ',', '"', '\'', '{']);
    let field = ["value", "Value", "ParameterValue", "default"]
        .iter()
        .find_map(|field| next.strip_prefix(field))?;
    Some(Value::at(after_sign(field.trim_start_matches(['"', '\'']))?.trim_start_matches(SPACES)))
}
