//! The one file on the branch that is not memory. It says that the branch is ours, in which format,
//! and which pushes it has had. git's own history cannot say that, since `forget` replaces it.

use std::collections::BTreeMap;

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};

use crate::text;

pub const MARKER: &str = "klaus-sync";
const FORMAT: u32 = 1;

/// For each machine, how many pushes it has made, and a random name for the last.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Pushes(BTreeMap<String, (u64, String)>);

pub fn random_name() -> String {
    uuid::Uuid::new_v4().simple().to_string()[..12].to_owned()
}

impl Pushes {
    /// `None` if the file is not ours.
    pub fn parse(text: &str) -> Result<Option<Self>> {
        let mut lines = text.lines().map(|line| line.split_whitespace().collect::<Vec<_>>());
        let ["format", format] = lines.next().unwrap_or_default()[..] else { return Ok(None) };
        if format.parse() != Ok(FORMAT) {
            bail!(
                "the remote is in format {}, and this klaus-hook knows only {FORMAT}; upgrade it",
                text::excerpt(format, 20)
            );
        }
        let push = |words: Vec<&str>| match words[..] {
            ["machine", machine, count, name] => {
                Some((machine.to_owned(), (count.parse().ok()?, name.to_owned())))
            }
            _ => None,
        };
        Ok(Some(Self(lines.filter_map(push).collect())))
    }

    pub fn render(&self) -> String {
        let line = |(machine, (count, name)): (_, &(u64, String))| {
            format!("machine {machine} {count} {name}\n")
        };
        format!("format {FORMAT}\n{}", self.0.iter().map(line).collect::<String>())
    }

    pub fn with_push_by(&self, machine: &str) -> Self {
        let mut next = self.clone();
        next.0
            .insert(machine.to_owned(), (self.pushes_by(machine).saturating_add(1), random_name()));
        next
    }

    pub fn pushes_by(&self, machine: &str) -> u64 {
        self.0.get(machine).map_or(0, |(count, _)| *count)
    }

    /// Whether it has every push that `earlier` has. A remote that was emptied, or restored from a
    /// backup, does not, and what it lacks then was never deleted.
    pub fn continues(&self, earlier: &Self) -> bool {
        earlier.0.iter().all(|(machine, (count, _))| self.pushes_by(machine) >= *count)
    }

    pub fn has_last_push_of(&self, other: &Self, machine: &str) -> bool {
        self.0.get(machine) == other.0.get(machine)
    }
}
