//! Merges and purges `important.md`. A merge goes one scope at a time, so that no pin ends up under
//! another project.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use jiff::civil::Date;

use super::file::{parse_pin, scope_named_by};
use super::{Pin, PinFile};
use crate::home::{Format, Home, Unwanted, label};
use crate::id::Id;
use crate::merge::{Merged, Part, PartHash, PartKind, has_zeros, lines};
use crate::text;

pub struct PinFormat;

impl Format for PinFormat {
    fn parts<'a>(&self, file: &'a str) -> Vec<Part<'a>> {
        parts(file)
    }

    fn merge(&self, base: Option<&[PartHash]>, ours: &str, theirs: &str) -> Merged {
        merge(base, ours, theirs)
    }

    fn purge(&self, home: &Home, _: &Path, file: &str, unwanted: &dyn Unwanted) -> Option<String> {
        // A damaged line no longer says which entry it came from, so it may be any that is unwanted.
        let whole = file.split_inclusive('\n').filter(|line| !has_zeros(line.as_bytes()));
        let mut file = PinFile::of(whole.collect(), home);
        file.remove(|pin| pin.is_among(unwanted));
        file.reword(|text| unwanted.redact(text));
        file.remove_empty_headings(|label| unwanted.cutoff(Some(label)).is_some());
        Some(file.text)
    }
}

impl Pin {
    /// A pin goes with the entry and the session that it came from.
    pub fn is_among(&self, unwanted: &dyn Unwanted) -> bool {
        unwanted.has_pin(&self.id)
            || unwanted.cutoff(self.project.as_deref()).is_some_and(|cutoff| self.is_before(cutoff))
            || unwanted.has_text(&self.text)
            || self.entry.as_deref().is_some_and(|entry| unwanted.has_id(Id::from_label(entry)))
            || self.session.as_deref().is_some_and(|session| unwanted.has_session(session))
    }
}

/// A heading that gives a scope, and the lines under it. The first has no heading.
#[derive(Default)]
struct ScopeSection<'a> {
    key: Id,
    heading: &'a str,
    body: String,
}

fn split(file: &str) -> Vec<ScopeSection<'_>> {
    let mut parts = vec![ScopeSection::default()];
    let mut current = 0;
    for line in file.split_inclusive('\n') {
        let Some(scope) = scope_named_by(line.trim()) else {
            parts[current].body += line;
            continue;
        };
        let (folder, id) = scope.unwrap_or_default();
        let key = Id::of(label::join(folder, id)).and("scope");
        current = parts.iter().position(|part| part.key == key).unwrap_or_else(|| {
            parts.push(ScopeSection { key, heading: line, body: String::new() });
            parts.len() - 1
        });
    }
    // The blank lines before a heading come and go with that heading.
    for part in &mut parts {
        part.body.truncate(part.body.trim_ascii_end().len());
        part.body += if part.body.is_empty() { "" } else { "\n" };
    }
    parts
}

/// Takes a list item with the lines that it wraps over.
fn pin_in(item: &str) -> Option<Pin> {
    parse_pin(text::list_item(&text::one_line(item))?, None)
}

fn parts<'a>(file: &str) -> Vec<Part<'a>> {
    let mut parts = Vec::new();
    for ScopeSection { key, heading, body } in split(file) {
        if !heading.is_empty() {
            let part = PartHash { key: key.and("heading"), hash: key, kind: PartKind::Filler };
            let gap = if parts.is_empty() { "" } else { "\n" };
            parts.push((part, format!("{gap}{}\n", heading.trim_end()).into()));
        }
        for (mut part, text) in lines::parts(key, &body) {
            match pin_in(&text) {
                Some(pin) if text.contains(&format!(" id={}", pin.id)) => {
                    part.kind = PartKind::Pin(Id::from_label(&pin.id))
                }
                Some(_) => part.kind = PartKind::Unnamed,
                None => {}
            }
            parts.push((part, text.into_owned().into()));
        }
    }
    parts
}

fn merge(base: Option<&[PartHash]>, ours: &str, theirs: &str) -> Merged {
    let ours = split(ours);
    let theirs = split(theirs);
    let mut merged = Merged::default();
    let only_theirs = theirs.iter().filter(|part| ours.iter().all(|own| own.key != part.key));
    for part in ours.iter().chain(only_theirs) {
        let [left, right] = [&ours, &theirs].map(|side| {
            side.iter().find(|other| other.key == part.key).map_or("", |other| &other.body)
        });
        let known = lines::part(base, part.key);
        let [left, right] =
            with_one_end(left, right, known.as_deref().unwrap_or_default(), &mut merged.remarks);
        let body = lines::merge(known.as_deref(), &left, &right);
        // Two machines that have each added pins of their own have not clashed.
        merged.has_clash |= body.has_clash && base.is_some();
        if !body.text.is_empty() {
            merged.text.extend([if merged.text.is_empty() { "" } else { "\n" }, part.heading]);
            merged.has_clash |= add_each_once(&body.text, &mut merged.text);
        }
    }
    merged
}

/// Where both sides have given one pin an end, the later holds, since a pin that ends too soon is
/// missed in silence.
fn with_one_end(
    ours: &str,
    theirs: &str,
    base: &[PartHash],
    remarks: &mut Vec<String>,
) -> [String; 2] {
    let known: HashSet<_> = base.iter().map(|part| part.hash).collect();
    let changed = |side| {
        lines::units(side)
            .into_iter()
            .filter(|(hash, _)| !known.contains(hash))
            .filter_map(|(_, item)| Some((pin_in(item)?, item)))
    };
    let their_pins: HashMap<_, _> =
        changed(theirs).map(|(pin, item)| (pin.id.clone(), (pin, item))).collect();
    let mut sides = [ours.to_owned(), theirs.to_owned()];
    for (pin, item) in changed(ours) {
        if let Some((other, their_item)) = their_pins.get(&pin.id)
            && other.text == pin.text
            && other.until != pin.until
        {
            let is_ours_later = pin.until.unwrap_or(Date::MAX) > other.until.unwrap_or(Date::MAX);
            let (end, later) =
                if is_ours_later { (pin.until, item) } else { (other.until, *their_item) };
            sides = [sides[0].replace(item, later), sides[1].replace(their_item, later)];
            let end =
                end.map_or("it does not end".to_owned(), |day| format!("it ends after {day}"));
            remarks.push(format!(
                "pin {} had another last day on each side, and the later holds: {end}",
                pin.id
            ));
        }
    }
    sides
}

/// A pin that both machines made is kept once. Returns whether one id had two texts, of which the
/// second then gets an id of its own.
fn add_each_once(body: &str, out: &mut String) -> bool {
    let mut texts = HashMap::new();
    let mut has_clash = false;
    for (_, line) in lines::units(body) {
        // A nested item belongs to the one above it, wherever else its words stand.
        let pin = if line.starts_with([' ', '\t']) { None } else { pin_in(line) };
        let Some(pin) = pin else {
            out.push_str(line);
            continue;
        };
        match texts.get(&pin.id) {
            None => out.push_str(line),
            Some(text) if *text == pin.text => {}
            Some(_) => {
                let own = format!("id={}", Id::of(&pin.id).and(&pin.text).short(8));
                out.push_str(&line.replace(&format!("id={}", pin.id), &own));
                has_clash = true;
            }
        }
        texts.entry(pin.id).or_insert(pin.text);
    }
    has_clash
}
