//! The one filter that all text passes before it is written anywhere. No I/O.

mod escapes;
mod patterns;
mod private;
mod secrets;

use std::borrow::Cow;
use std::ops::Range;

use self::escapes::{Unescaped, without_colours};
use self::patterns::Pattern;
use self::private::without_private;
use self::secrets::Finds;

/// How every replaced secret starts. It ends at the next `]`.
pub const REDACTED: &str = "[redacted:";

/// A shorter secret would be found inside ordinary words.
const SHORTEST_REPEATED: usize = 3;

pub struct FilteredCommand {
    pub text: String,
    /// What was taken out. It must never be stored.
    pub secrets: Vec<String>,
}

#[derive(Default)]
pub struct Filter {
    patterns: Vec<Pattern>,
}

impl Filter {
    /// Takes the person's own patterns, each with its line in the config.
    pub fn new(patterns: &[(usize, String)]) -> Result<Self, String> {
        let parse = |(line, source): &(usize, String)| {
            Pattern::parse(source)
                .map_err(|why| format!("line {line}: a `redact` pattern is not valid: {why}"))
        };
        Ok(Self { patterns: patterns.iter().map(parse).collect::<Result<_, _>>()? })
    }

    /// Whether the person has marked some of the text as private.
    pub fn finds_private(text: &str) -> bool {
        matches!(without_private(text), Cow::Owned(_))
    }

    /// For a shell command, in which any word that looks like a secret counts as one.
    pub fn apply_to_command(&self, command: String) -> FilteredCommand {
        let command = public_part(command);
        let found = self.find(&command, true);
        let secrets = found.iter().map(|(place, _)| command[place.clone()].to_owned()).collect();
        FilteredCommand { text: redact(&command, found), secrets }
    }

    /// For a line of a command's output, which may repeat what was taken out of the command.
    pub fn apply_to_error(&self, line: &str, secrets: &[String]) -> String {
        let mut found = self.find(line, true);
        for secret in secrets.iter().filter(|secret| secret.len() >= SHORTEST_REPEATED) {
            let places =
                line.match_indices(secret).filter(|(at, _)| !starts_in_redaction(line, *at));
            found.extend(places.map(|(at, _)| (at..at + secret.len(), "password")));
        }
        redact(line, found)
    }

    pub fn apply(&self, text: String) -> String {
        let text = public_part(text);
        let found = self.find(&text, false);
        if found.is_empty() { text } else { redact(&text, found) }
    }

    fn find(&self, text: &str, is_from_shell: bool) -> Vec<Finds> {
        let find_in = |text: &str| {
            let mut found = secrets::find(text);
            for pattern in &self.patterns {
                found.extend(pattern.find(text).into_iter().map(|place| (place, "custom")));
            }
            found
        };
        let mut found = find_in(text);
        if let Some(view) = Unescaped::of(text) {
            // An escaped quote may be part of a value, so only what was missed is taken from there.
            let mut starts: Vec<_> = found.iter().map(|(place, _)| place.start).collect();
            starts.sort_unstable();
            let more =
                find_in(&view.text).into_iter().map(|(at, kind)| (view.in_original(at), kind));
            found.extend(more.filter(|(place, _)| starts.binary_search(&place.start).is_err()));
        }
        if is_from_shell {
            secrets::arguments::find(text, &mut found);
        }
        found.retain(|(place, _)| !starts_in_redaction(text, place.start));
        found
    }
}

fn public_part(text: String) -> String {
    let text = without_colours(text);
    match without_private(&text) {
        Cow::Borrowed(_) => text,
        Cow::Owned(public) => public,
    }
}

/// Stored text can pass the filter again, and must come out the same.
fn starts_in_redaction(text: &str, at: usize) -> bool {
    let before = &text.as_bytes()[at.saturating_sub(40)..at];
    let opening = before.iter().rposition(|byte| b"[] ".contains(byte));
    opening.is_some_and(|opening| {
        text.as_bytes()[at - before.len() + opening..].starts_with(REDACTED.as_bytes())
    })
}

/// Overlapping finds become one redaction, named after the first.
fn redact(text: &str, mut found: Vec<(Range<usize>, &str)>) -> String {
    found.sort_by_key(|(place, _)| place.start);
    let mut redacted = String::with_capacity(text.len());
    let mut from = 0;
    for (place, kind) in found {
        if place.start >= from {
            redacted.extend([&text[from..place.start], REDACTED, kind, "]"]);
        }
        from = from.max(place.end);
    }
    redacted.push_str(&text[from..]);
    redacted
}
