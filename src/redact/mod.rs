//! The one filter that all text passes before it is written anywhere. No I/O.

mod patterns;
mod private;
mod secrets;

use std::borrow::Cow;
use std::ops::Range;

use self::patterns::Pattern;
use self::private::without_private;

/// How every replaced secret starts. It ends at the next `]`.
pub const REDACTED: &str = "[redacted:";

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

    /// For a shell command, in which more counts as a secret.
    pub fn apply_to_command(&self, command: String) -> String {
        let command = self.apply(command);
        let mut found = Vec::new();
        secrets::arguments::find(&command, &mut found);
        found.retain(|(place, _)| !command[place.clone()].contains(['[', ']']));
        redact(&command, found)
    }

    pub fn apply(&self, text: String) -> String {
        let text = match without_private(&text) {
            Cow::Borrowed(_) => text,
            Cow::Owned(public) => public,
        };
        let mut found = secrets::find(&text);
        for pattern in &self.patterns {
            found.extend(pattern.find(&text).into_iter().map(|place| (place, "custom")));
        }
        found.retain(|(place, _)| !starts_in_redaction(&text, place.start));
        if found.is_empty() { text } else { redact(&text, found) }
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
