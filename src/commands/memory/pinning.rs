//! Adds pins to `important.md`, but none that its project already has. The caller holds the lock.

use std::collections::HashSet;

use anyhow::Result;
use jiff::civil::Date;
use serde::{Deserialize, Serialize};

use crate::capture::pins::{self, Candidate};
use crate::commands::app::App;
use crate::host::typed::PluginCommand;
use crate::model::{Entry, Pin, Role};

#[derive(Clone, Serialize, Deserialize)]
pub struct Wanted {
    candidate: Candidate,
    pub pin: Pin,
}

impl Wanted {
    pub fn new(candidate: Candidate, project: Option<&str>, day: Date, role: Role) -> Self {
        let pin =
            Pin { date: Some(day), role: Some(role), ..Pin::new(candidate.text.clone(), project.map(str::to_owned)) };
        Self { candidate, pin }
    }

    pub fn in_entry(day: Date, entry: &Entry) -> Vec<Self> {
        let candidates = match PluginCommand::parse(&entry.text).filter(|_| entry.role == Role::User) {
            Some(PluginCommand::Pin(text)) => Candidate::from_request(text).into_iter().collect(),
            Some(PluginCommand::Recall(_)) => Vec::new(),
            None => pins::find(&entry.text),
        };
        let wanted = |candidate| {
            let mut wanted = Self::new(candidate, entry.project(), day, entry.role);
            (wanted.pin.entry, wanted.pin.session) = (Some(entry.label(day)), entry.session().map(str::to_owned));
            wanted
        };
        candidates.into_iter().map(wanted).collect()
    }

    /// The pins that would say this already: in this project, or everywhere.
    fn repeats(&self) -> impl Iterator<Item = Key> {
        self.candidate.gists().into_iter().flat_map(|gist| [(None, gist.clone()), (self.pin.project.clone(), gist)])
    }

    pub fn is_met_by(&self, pin: &Pin) -> bool {
        self.repeats().any(|repeated| repeated == key(pin))
    }
}

/// A pin's scope, and what it says.
type Key = (Option<String>, String);

fn key(pin: &Pin) -> Key {
    (pin.project.clone(), pins::gist(&pin.text))
}

/// Returns the pins that were new.
pub fn pin_all(app: &App, wanted: &[Wanted]) -> Result<Vec<Pin>> {
    if wanted.is_empty() {
        return Ok(Vec::new());
    }
    let mut file = app.pin_file()?;
    let mut known: HashSet<_> = file.pins().iter().map(key).collect();
    let mut added = Vec::new();
    for wanted in wanted {
        if !wanted.repeats().any(|repeated| known.contains(&repeated)) {
            known.insert(key(&wanted.pin));
            added.push(wanted.pin.clone());
        }
    }
    added.sort_by(|a, b| a.project.cmp(&b.project));
    added.chunk_by(|a, b| a.project == b.project).for_each(|pins| file.add(pins));
    if !added.is_empty() {
        file.save(&app.home)?;
    }
    Ok(added)
}
