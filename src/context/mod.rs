//! From the sources, and what the model already holds, to the text that it gets. No I/O.

mod branch;
mod budget;
mod held;
mod markup;
mod notes;
mod pins;
mod profile;
mod today;

use std::path::Path;

use jiff::ZonedDateTime;

pub use branch::Branch;
pub use budget::Share;
pub use held::Held;
pub use notes::Note;
pub use pins::{Pins, for_summariser};
pub use profile::over_budget;
pub use today::Today;

use crate::model::ProfileFile;
use crate::model::text::units;

/// What everything but the profile files may take where the host sets no cap.
const UNCAPPED_ROOM: usize = 10_000;

/// A longer one is given from the data home, so that a prompt with nothing new stays within 200 characters.
const LONGEST_LOG_PATH: usize = 110;

pub struct Sources<'a> {
    pub now: &'a ZonedDateTime,
    pub data_home: &'a Path,
    pub user_file: &'a Path,
    pub pins_file: &'a Path,
    pub log_file: &'a Path,
    pub files: &'a [ProfileFile],
    pub profile_budget: usize,
    /// `None` if they have not changed since the model got them.
    pub pins: Option<Pins>,
    pub notes: Vec<Note>,
    pub today: Today,
}

pub struct Shape {
    /// The most UTF-16 units in all. With none, files come whole.
    pub cap: Option<usize>,
    /// Leaves out the time of day and the parts' versions, so that a prompt cache sees the same text each turn.
    pub stable: bool,
}

pub struct Context {
    pub text: String,
    pub shares: Vec<Share>,
}

pub fn compose(sources: &Sources, held: &Held, shape: &Shape) -> Context {
    let mut parts = Vec::from_iter(notes::guidance(sources, held));
    parts.extend(profile::parts(sources, held));
    parts.extend(pins::part(sources, held));
    parts.extend(sources.notes.iter().map(notes::part));
    parts.push(today::part(sources, held));

    let clock = sources.now.strftime(if shape.stable { "%a %Y-%m-%d" } else { "%a %Y-%m-%d %H:%M" });
    let is_long = sources.log_file.as_os_str().len() > LONGEST_LOG_PATH;
    let log = sources.log_file.strip_prefix(sources.data_home).ok().filter(|_| is_long).unwrap_or(sources.log_file);
    let now = format!("Now: {clock}. Today's log: {}\n", markup::path(log));
    let filled = match shape.cap {
        Some(cap) => budget::fill(&parts, cap.saturating_sub(units(&held::wrap(Some(""), &now)))),
        None => budget::fill_around_files(&parts, UNCAPPED_ROOM),
    };
    let names = (!shape.stable).then(|| filled.names.trim_end());
    Context { text: held::wrap(names, &(filled.text + &now)), shares: filled.shares }
}

#[cfg(test)]
mod tests;
