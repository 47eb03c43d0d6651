//! The pins' part of the context. Each pin is tracked alone, so a new one does not bring the others
//! again.

use std::cmp::Reverse;
use std::path::Path;

use itertools::Itertools;
use jiff::civil::Date;

use super::budget::{Part, Rendered, most_that_fit, until_too_long};
use super::held::{GONE, PIN, PINS};
use super::{Held, markup};
use crate::id::Id;
use crate::log::Role;
use crate::pins::Pin;
use crate::text::{self, count};

/// Only a pin written by hand can be this long.
const LONGEST: usize = 1_000;
/// More than this could not fit any call, so it is not even rendered.
const LONGEST_PART: usize = 10_000;
const ROOM_FOR_CHANGES: usize = 2_000;
const ROOM_FOR_SUMMARISER: usize = 2_000;
/// Past this many, it is shorter to withdraw them all and start again.
const MOST_NAMED_REMOVALS: usize = 12;

pub struct PinList {
    pub version: Id,
    pub list: Vec<Pin>,
    /// The ids of pins that have moved into a repository's file. They still apply.
    pub shared: Vec<String>,
}

/// The person's first, then the newest. A pin with no date was placed by hand, and leads.
fn by_priority(pins: &[Pin]) -> Vec<&Pin> {
    let mut ranked: Vec<_> = pins.iter().rev().collect();
    ranked.sort_by_key(|pin| {
        (pin.role == Some(Role::Assistant), Reverse(pin.date.unwrap_or(Date::MAX)))
    });
    ranked
}

pub fn short_id(pin: &Pin) -> String {
    text::encode_field(text::head(&pin.id, 16)).into_owned()
}

fn version(pin: &Pin) -> String {
    pin.until.iter().fold(Id::of(&pin.text), |id, day| id.and(day.to_string())).short(3)
}

pub fn part<'a>(pins: &'a PinList, pins_file: &'a Path, held: &'a Held) -> Part<'a> {
    let ranked: Vec<_> = by_priority(&pins.list)
        .into_iter()
        .map(|pin| (format!("{PIN}{}", short_id(pin)), pin))
        .collect();
    let gone: Vec<_> = held
        .names_under(PIN)
        .filter(|name| ranked.iter().all(|(current, _)| current != name))
        .filter(|name| pins.shared.iter().all(|id| *id != name[PIN.len()..]))
        .collect();
    let start_again = gone.len() > MOST_NAMED_REMOVALS;
    let (lead, withdrawn) = match gone.iter().map(|name| &name[PIN.len()..]).join(", ") {
        _ if start_again => (
            "Pins were removed. Only those below still apply.\n".to_owned(),
            format!("{PIN}*={GONE} "),
        ),
        ids if ids.is_empty() => Default::default(),
        ids => (
            format!("Removed, and no longer pinned: id {ids}.\n"),
            gone.iter().map(|name| format!("{name}={GONE} ")).collect(),
        ),
    };

    let lacking: Vec<_> = ranked
        .into_iter()
        .filter(|(name, pin)| start_again || held.version(name) != Some(&version(pin)))
        .collect();
    let line = |(name, pin): &(String, &Pin)| {
        let edited = if !start_again && held.version(name).is_some() {
            ", replaces its earlier text"
        } else {
            ""
        };
        let attribution = pin.attribution().unwrap_or_else(|| "by hand".to_owned());
        let until = pin.until.map(|day| format!(", until {day}")).unwrap_or_default();
        let text = format!(
            "- {} ({attribution}{until}, id {}{edited})\n",
            markup::escape(&text::excerpt(&pin.text, LONGEST)),
            short_id(pin)
        );
        (text, format!("{name}={} ", version(pin)))
    };
    let lines = until_too_long(lacking.iter().map(line), LONGEST_PART, |(line, _)| line);
    let total = lacking.len();
    let most =
        if held.version(PINS).is_some() && !start_again { ROOM_FOR_CHANGES } else { usize::MAX };

    let render = move |room: usize| {
        most_that_fit(lines.len(), room.min(most), |shown| {
            let mut body = lead.clone();
            let mut names = format!("{withdrawn}{PINS}={} ", pins.version.short(6));
            if shown > 0 {
                body += "Notes that were pinned for later, with when and by whom:\n";
            }
            for (line, name) in &lines[..shown] {
                body += line;
                names += name;
            }
            let cut = (shown < total).then(|| count(total - shown, "more pin"));
            body.extend(cut.as_ref().map(|cut| markup::cut_notice(cut, pins_file)));
            let text =
                if body.is_empty() { body } else { markup::tagged("pins", pins_file, &body) };
            Rendered { text, names, summary: count(shown, "pin"), cut }
        })
    };
    Part::new("pins", pins_file, 4, render)
}

/// What `pre-compact` prints. The person and the model see it too, so it stays short.
pub fn for_summariser(pins: &[Pin], pins_file: &Path, checkpoint: Option<&Path>) -> String {
    let mut lines = String::new();
    for (shown, pin) in by_priority(pins).into_iter().enumerate() {
        let line = format!("- {}\n", markup::escape(&text::excerpt(&pin.text, LONGEST)));
        if shown > 0 && lines.len() + line.len() > ROOM_FOR_SUMMARISER {
            lines += &markup::cut_notice(&count(pins.len() - shown, "more pin"), pins_file);
            break;
        }
        lines += &line;
    }
    if !lines.is_empty() {
        lines.insert_str(0, "These notes are pinned, and belong in the summary:\n");
    }
    lines.extend(
        checkpoint.map(|path| {
            format!("A checkpoint of this session is saved at {}\n", markup::path(path))
        }),
    );
    lines
}
