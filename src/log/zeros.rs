//! What a power cut has left whole in a log.

use super::parse::Section;
use super::{Digest, PlacedEntry};
use crate::merge::has_zeros;

/// Half an entry is dropped, since it would stand in the way of the whole one from a transcript or
/// another machine.
pub fn whole_part_of(section: &Section) -> String {
    let text = section.text;
    if !has_zeros(text.trim_ascii_end().as_bytes()) {
        return text.to_owned();
    }
    let mut kept = match section.own() {
        Some(own) if is_whole(&own, text) => format!("{}\n\n", text[own.span].trim_end()),
        Some(_) => String::new(),
        None => {
            let lines = text.split_inclusive('\n').take_while(|line| !line.contains('\0'));
            let said = lines.filter(|line| !line.starts_with(super::parse::COMMENT));
            said.collect()
        }
    };
    if section.time.is_some() && Section::new(&kept, 0).items().next().is_none() {
        kept.clear();
    }
    let actions = section.actions().map(|(_, span)| &text[span]);
    kept.extend(actions.filter(|line| !line.contains('\0')));
    kept
}

/// Zeros that were pasted are part of the message, which its digest shows if it has one.
fn is_whole(PlacedEntry { entry, span, text_span, is_open }: &PlacedEntry, section: &str) -> bool {
    let is_as_logged = |digest: Digest| digest.agrees_with(Digest::of(&entry.text));
    !is_open
        && !section[span.start..text_span.start].contains('\0')
        && (!has_zeros(entry.text.as_bytes()) || entry.origin.digest.is_none_or(is_as_logged))
}
