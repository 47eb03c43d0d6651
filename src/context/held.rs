//! What the model holds. Each injection names its parts and their versions in its first line, and
//! the transcript keeps that line, so the model's context can be worked out from the transcript
//! alone.

use std::collections::BTreeMap;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::pins;
use crate::home::Mark;
use crate::id::Id;
use crate::list::keep_last;
use crate::pins::Pin;
use crate::recall::InContext;
use crate::text;

const OPENING: &str = "<klaus parts=\"";

/// A long injection says how many words it has. Hosts escape some signs, but none changes that.
const WORDS: &str = "\" words=\"";
const SURE_TO_ARRIVE: usize = 500;

pub const GUIDANCE: &str = "guidance";
/// Its value lists the entries that it quotes.
pub const CHECKPOINT: &str = "checkpoint";
/// Its value stands for the project.
pub const RECENT: &str = "recent";
/// Its value is how far into the day's log the model has been told.
pub const TODAY: &str = "today";
/// Its value is the version of the file that the `pin:` parts were chosen from.
pub const PINS: &str = "pins";
pub const PIN: &str = "pin:";
/// Its value is `version:from:to`, in bytes.
pub const FILE: &str = "file:";
/// Its value lists entries that were recalled. Such a list adds to the earlier ones.
pub const RECALLED: &str = "recalled";
/// Its value lists the entries that were pointed to, the sessions and plans that were handed over, and
/// the other branches of which today's part has told.
pub const NAMED: &str = "named";
/// Its value lists entries whose start was shown, under today.
pub const QUOTED: &str = "quoted";
/// Its value lists the prompts that `today` has passed over, because they were not confirmed yet.
pub const SKIPPED: &str = "skipped";
/// As a value, it withdraws the part. `pin:*` withdraws every pin.
pub const GONE: &str = "-";

/// Own messages matter only since the last injection, so only the latest are kept.
const MOST_MESSAGES: usize = 200;

/// A list names an entry by this many digits of its id, and keeps this many entries.
const LISTED_DIGITS: usize = 5;
const MOST_LISTED: usize = 300;

/// Every part that quotes an entry shows at least this many UTF-16 units of its start.
const QUOTED_UNITS: usize = 300;

pub fn id_list(ids: impl Iterator<Item = Id>) -> String {
    ids.map(|id| id.short(LISTED_DIGITS)).collect()
}

/// `name=ids ` for a list that adds to the earlier ones, and nothing if there are no ids.
pub fn addition(name: &str, ids: impl Iterator<Item = Id>) -> String {
    let list = id_list(ids);
    if list.is_empty() { list } else { format!("{name}={list} ") }
}

pub fn wrap(names: Option<&str>, body: &str) -> String {
    match names {
        Some(names) if body.len() < SURE_TO_ARRIVE => {
            format!("{OPENING}{names}\">\n{body}</klaus>")
        }
        Some(names) => format!(
            "{OPENING}{names}{WORDS}{}\">\n{body}</klaus>",
            body.split_ascii_whitespace().count()
        ),
        None => format!("<klaus>\n{body}</klaus>"),
    }
}

/// Whether the injection at the text's start has lost neither its end nor its middle.
pub fn is_whole(text: &str) -> bool {
    let (opening, rest) = text.split_once('\n').unwrap_or_default();
    let promised = opening
        .split_once(WORDS)
        .and_then(|(_, rest)| rest.split('"').next()?.parse::<usize>().ok());
    rest.split_once("</klaus>").is_some_and(|(body, _)| {
        promised.is_none_or(|words| words == body.split_ascii_whitespace().count())
    })
}

/// The `name=value` list of one of our injections.
pub fn names_in(injection: &str) -> Option<&str> {
    Some(injection.strip_prefix(OPENING)?.split_once('"')?.0)
}

/// The parts that still mean something once what came before them has been compacted away.
pub fn standing_alone(names: &str) -> String {
    let depends_on_earlier = |part: &&str| {
        part.split('=').next().is_some_and(|name| [TODAY, PINS, CHECKPOINT].contains(&name))
    };
    names.split(' ').filter(|part| !depends_on_earlier(part)).join(" ")
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Held {
    parts: BTreeMap<String, String>,
    messages: Vec<Id>,
}

impl Held {
    pub fn receive(&mut self, names: &str) {
        for (name, value) in text::fields(names) {
            if let Some(prefix) = name.strip_suffix('*')
                && value == GONE
                && !name.starts_with(FILE)
            {
                self.parts.retain(|held, _| !held.starts_with(prefix));
            } else if value == GONE {
                self.parts.remove(name);
            } else if [RECALLED, QUOTED, NAMED].contains(&name) {
                if value.is_ascii() {
                    let list = self.parts.entry(name.to_owned()).or_default();
                    list.push_str(&value[..value.len() / LISTED_DIGITS * LISTED_DIGITS]);
                    list.drain(..list.len().saturating_sub(MOST_LISTED * LISTED_DIGITS));
                }
            } else if !name.starts_with(FILE) {
                self.parts.insert(name.to_owned(), value.to_owned());
            } else if let Some((version, from, to)) = file_span(value)
                && (from == 0 || self.file_end(name, version) == Some(from))
            {
                self.parts.insert(name.to_owned(), format!("{version}:0:{to}"));
            }
        }
    }

    pub fn hear(&mut self, messages: &[Id]) {
        self.messages.extend(messages);
        keep_last(&mut self.messages, MOST_MESSAGES);
    }

    /// Changes when the model gains or loses a part.
    pub fn fingerprint(&self) -> Id {
        Id::of(format!("{:?}", self.parts))
    }

    pub fn version(&self, name: &str) -> Option<&str> {
        self.parts.get(name).map(String::as_str)
    }

    /// How much of this version of a file is held, with no gap.
    pub fn file_end(&self, name: &str, version: &str) -> Option<usize> {
        file_span(self.version(name)?).filter(|(held, ..)| *held == version).map(|(.., to)| to)
    }

    pub fn names_under(&self, prefix: &str) -> impl Iterator<Item = &str> {
        self.parts.keys().map(String::as_str).filter(move |name| name.starts_with(prefix))
    }

    pub fn lists(&self, name: &str, entry: Id) -> bool {
        let list = self.version(name).unwrap_or_default();
        let digits = entry.short(LISTED_DIGITS);
        list.as_bytes().chunks(LISTED_DIGITS).any(|listed| listed == digits.as_bytes())
    }

    /// Takes note of an injection that the host says the model has.
    pub fn receive_injection(&mut self, injection: &str) {
        self.receive(names_in(injection).unwrap_or_default());
    }

    /// If the session has moved to another project, the model still lacks this one's day and checkpoint.
    pub fn enter_project(&mut self, project: Id) {
        if self.version(RECENT).is_some_and(|told| told != project.short(4)) {
            self.parts.retain(|name, _| ![TODAY, CHECKPOINT].contains(&name.as_str()));
        }
    }

    pub fn has_checkpoint(&self) -> bool {
        self.version(CHECKPOINT).is_some()
    }

    pub fn has_pins(&self, version: Id) -> bool {
        self.version(PINS) == Some(&version.short(6))
    }

    /// `None` until the model has had its first injection.
    pub fn today(&self) -> Option<Mark> {
        Mark::parse(self.version(TODAY)?)
    }
}

impl InContext for Held {
    fn has_pin(&self, pin: &Pin) -> bool {
        self.version(&format!("{PIN}{}", pins::short_id(pin))).is_some()
    }

    fn has_message(&self, entry: Id) -> bool {
        self.messages.contains(&entry)
    }

    fn has_recalled(&self, entry: Id) -> bool {
        self.lists(RECALLED, entry)
    }

    fn has_pointer(&self, entry: Id) -> bool {
        self.lists(NAMED, entry)
    }

    fn has_quoted(&self, entry: Id, units_in: usize) -> bool {
        units_in < QUOTED_UNITS && (self.lists(QUOTED, entry) || self.lists(CHECKPOINT, entry))
    }
}

fn file_span(value: &str) -> Option<(&str, usize, usize)> {
    let mut fields = value.split(':');
    Some((fields.next()?, fields.next()?.parse().ok()?, fields.next()?.parse().ok()?))
}

#[test]
fn an_injection_that_was_cut_anywhere_proves_nothing() {
    let injection = wrap(Some("pins=1"), &"some words\n".repeat(100));
    assert!(is_whole(&format!("{injection}\nanother hook's text")));
    assert!(
        !is_whole(&injection[..600]) && !is_whole(&[&injection[..300], &injection[600..]].concat())
    );
}
