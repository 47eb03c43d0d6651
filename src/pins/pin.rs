//! A note that the model gets in every session.

use jiff::Timestamp;
use jiff::civil::{Date, Time};
use serde::{Deserialize, Serialize};

use crate::home::{Cutoff, Scope, label};
use crate::id::Id;
use crate::list::keep_last;
use crate::log::Role;

pub const PIN_MARKER: &str = "[!important]";

const MOST_REPLACED: usize = 8;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Pin {
    pub id: String,
    pub text: String,
    /// `None` for a pin that holds everywhere.
    pub project: Option<String>,
    pub date: Option<Date>,
    /// `None` for a pin written by hand.
    pub role: Option<Role>,
    /// The id of the log entry that it came from.
    pub entry: Option<String>,
    pub session: Option<String>,
    /// The last day on which it is sent.
    pub until: Option<Date>,
    /// The ids of the pins that it has corrected, oldest first.
    pub replaces: Vec<String>,
    /// When it was pinned, if its project's past was forgotten earlier on that day.
    #[serde(skip)]
    pub at: Option<Timestamp>,
}

impl Pin {
    pub fn new(text: String, project: Option<String>) -> Self {
        Self { id: Self::id_for(&text, project.as_deref()), text, project, ..Self::default() }
    }

    pub fn id_for(text: &str, project: Option<&str>) -> String {
        Id::of(project.unwrap_or_default()).and(text).short(8)
    }

    /// The path of its project, as people are shown it.
    pub fn project_path(&self) -> Option<&str> {
        self.project.as_deref().map(label::path)
    }

    pub fn is_before(&self, cutoff: Cutoff) -> bool {
        cutoff.covers(self.at, self.date.map(|day| day.to_datetime(Time::MIN)))
    }

    pub fn has_expired(&self, today: Date) -> bool {
        self.until.is_some_and(|until| until < today)
    }

    /// Whether it holds in this project, or in a clone of it, and nowhere else.
    pub fn belongs_to(&self, project: &str, scope: &Scope) -> bool {
        self.project.as_ref().is_some_and(|own| {
            own == project || matches!(scope, Scope::Only(names) if names.contains(own))
        })
    }

    /// A correction holds wherever the old pin did, unless it was made for everywhere.
    pub fn take_place_of(&mut self, old: &Self) {
        if self.project.is_some() {
            self.project.clone_from(&old.project);
        }
        self.id = Self::id_for(&self.text, self.project.as_deref());
        self.replaces =
            old.replaces.iter().chain([&old.id]).filter(|id| **id != self.id).cloned().collect();
        keep_last(&mut self.replaces, MOST_REPLACED);
        // With only a new end or scope, it is still what was said then, and is forgotten with that.
        if self.text == old.text && self.entry.is_none() {
            *self = Self {
                date: old.date,
                role: old.role,
                entry: old.entry.clone(),
                session: old.session.clone(),
                at: old.at,
                ..self.clone()
            };
        } else if self.entry.is_none()
            && strsim::normalized_levenshtein(&self.text, &old.text) >= 0.5
        {
            // A pin that was only mended still has most of those words.
            self.entry.clone_from(&old.entry);
            self.session = old.session.clone().or(self.session.take());
        }
    }

    /// Such as `2026-01-29, user`.
    pub fn attribution(&self) -> Option<String> {
        Some(format!("{}, {}", self.date?, self.role?.name()))
    }
}

/// Splits `text (2026-01-29, user)`. Whatever else the brackets hold is dropped.
pub fn without_attribution(line: &str) -> (&str, Option<(Date, Role)>) {
    let split = || {
        let (text, note) = line.strip_suffix(')')?.rsplit_once('(')?;
        let mut fields = note.split(',');
        Some((
            text.strip_suffix([' ', '\u{a0}'])?,
            Some((fields.next()?.parse().ok()?, Role::parse(fields.next()?.trim())?)),
        ))
    };
    split().unwrap_or((line, None))
}
