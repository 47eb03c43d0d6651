//! Tells a log that was torn or zeroed, and keeps of it what a whole version lacks.

use std::collections::HashMap;

use super::parse::{LogItem, Section};
use super::sections_in;
use crate::merge::{content_hash, tears};

/// `None` if the log is not torn.
pub fn salvage(log: &str, whole: &str) -> Option<String> {
    let known: HashMap<_, _> =
        sections_in(whole).map(|section| (section.key(), content_hash(section.text))).collect();
    let changed = || {
        let sections = sections_in(log);
        sections.filter(|section| known.get(&section.key()) != Some(&content_hash(section.text)))
    };
    let is_torn = |section: Section| match section.own().filter(|own| !own.is_open) {
        // A message may hold anything, so only one that was whole before can show damage.
        Some(own) => {
            tears::is_torn(&section.text[own.span.end..], whole)
                || known.contains_key(&section.key()) && tears::has_zeros(section.text, whole)
        }
        None => {
            is_cut_short(&section, whole)
                || tears::has_zeros(section.text, whole)
                || (section.time.is_none() || !section.text.ends_with('\n'))
                    && tears::is_torn(section.text, whole)
        }
    };
    if !changed().any(is_torn) {
        return None;
    }
    let mut kept = String::new();
    for section in changed().filter(|section| section.time.is_some()) {
        let whole_entry =
            section.own().filter(|own| !own.is_open).map(|own| &section.text[own.span]);
        let text = whole_entry.map_or_else(|| tears::without_zeros(section.text), str::to_owned);
        // A person may have edited an entry that the damage did not reach.
        let is_edited = whole_entry.is_some_and(|entry| !tears::has_zeros(entry, whole));
        if (is_edited || !known.contains_key(&section.key())) && !whole.contains(text.trim_end()) {
            kept.extend([text.trim_end(), "\n\n"]);
        }
        for item in section.items() {
            match item {
                LogItem::Action(_, span)
                    if section.text[span.clone()].trim_end().ends_with("-->") =>
                {
                    kept += &section.text[span]
                }
                LogItem::Action(..) | LogItem::Entry(_) => {}
            }
        }
    }
    Some(kept)
}

/// Whether it is only the start of one of our entries.
fn is_cut_short(section: &Section, whole: &str) -> bool {
    let after = whole.split_once(section.text.trim_end()).map(|(_, after)| after.trim_start());
    let is_ours = |after: &str| {
        section.own().is_some()
            || after.starts_with("<!-- klaus") && section.items().next().is_none()
            || section.text.lines().nth(1).is_some_and(|line| line.starts_with('<'))
    };
    section.time.is_some() && after.is_some_and(is_ours)
}

/// Whether it stops in the middle of one of our entries, as far as it alone can show. The whole entry may
/// have been forgotten everywhere else.
pub fn looks_cut(section: &Section) -> bool {
    let is_start_of_heading = |line: &str| {
        let digits = line.strip_prefix("## ").or((line == "#" || line == "##").then_some(""));
        digits
            .is_some_and(|digits| digits.bytes().all(|byte| byte == b':' || byte.is_ascii_digit()))
    };
    let has_only_comment = || {
        section.time.is_some()
            && section.items().next().is_none()
            && section.text.lines().nth(1).is_some_and(|line| line.starts_with('<'))
    };
    section.own().is_some_and(|own| own.is_open && own.entry.id().is_some())
        || section.text.trim_end().lines().next_back().is_some_and(is_start_of_heading)
        || has_only_comment()
}
