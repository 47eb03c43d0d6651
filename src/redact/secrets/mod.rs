//! Finds secrets in text. These are scans and not regular expressions, because they run in every
//! hook call and a dozen patterns take longer to compile than the call may last.

pub mod arguments;
mod commands;
mod enclosed;
mod looks;
mod named;
mod names;
mod tokens;
mod values;

use std::ops::Range;

use crate::text::is_among;

/// A secret's place, and its kind.
pub type Finds = (Range<usize>, &'static str);

/// Finds may overlap. Of two that start together, the more specific comes first.
pub fn find(text: &str) -> Vec<Finds> {
    let mut found = Vec::new();
    enclosed::private_keys(text, &mut found);
    tokens::find(text, &mut found);
    enclosed::url_passwords(text, &mut found);
    enclosed::by_layout(text, &mut found);
    named::find(text, &mut found);
    commands::find(text, &mut found);
    found
}

/// The length of the run of such bytes at the start.
fn run(bytes: &[u8], allowed: impl Fn(u8) -> bool) -> usize {
    bytes.iter().position(|&byte| !allowed(byte)).unwrap_or(bytes.len())
}

/// Where a slice of the text stands in it.
fn place_of(part: &str, text: &str) -> Range<usize> {
    let start = part.as_ptr().addr() - text.as_ptr().addr();
    start..start + part.len()
}

/// The line up to this place, or as much of it as a rule needs. One line can be megabytes long.
fn line_before(text: &str, at: usize) -> &str {
    let from = (at.saturating_sub(300)..at).find(|&from| text.is_char_boundary(from)).unwrap_or(at);
    text[from..at].rsplit('\n').next().unwrap_or_default()
}
