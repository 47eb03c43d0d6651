//! `forget --project` and `forget --before` keep out all that was said before a moment, also if it
//! arrives only later, by a sync or an import.

use std::collections::HashMap;

use jiff::Timestamp;

use super::Forgotten;
use crate::home::label;
use crate::home::owners::{Claim, Owners};
use crate::id::Id;

/// One such line of `forgotten.txt`.
#[derive(Clone, Debug, PartialEq)]
pub struct Past {
    pub before: Timestamp,
    /// The hash of a remote or of one label. `None` for every project.
    pub of: Option<String>,
    /// The project itself is forgotten, so its lines in `projects.txt` go too.
    pub with_name: bool,
}

impl Past {
    pub fn key_of_label(label: &str) -> String {
        Id::of(label).to_string()
    }
}

/// For each [`Past::of`], its latest moment, and the latest that took the name too.
#[derive(Default)]
pub struct Cutoffs(HashMap<Option<String>, (Timestamp, Option<Timestamp>)>);

impl Cutoffs {
    pub fn new(lines: impl IntoIterator<Item = Past>) -> Self {
        let mut latest = HashMap::new();
        for Past { before, of, with_name } in lines {
            let (any, named) = latest.entry(of).or_insert((before, None));
            *any = before.max(*any);
            *named = with_name.then_some(before).max(*named);
        }
        Self(latest)
    }

    fn fitting(
        &self,
        label: Option<&str>,
    ) -> impl Iterator<Item = &(Timestamp, Option<Timestamp>)> {
        let label = label.filter(|_| !self.0.is_empty());
        let remote = label.and_then(label::remote_hash).map(str::to_owned);
        [None, label.map(Past::key_of_label), remote].into_iter().filter_map(|key| self.0.get(&key))
    }

    pub fn of(&self, label: Option<&str>) -> Option<Timestamp> {
        self.fitting(label).map(|(any, _)| *any).max()
    }

    /// Another machine may have a forgotten remote's words under a label that does not show the remote.
    /// Returns the lines that cover those.
    pub fn extended_to(&self, owners: &Owners) -> Vec<Past> {
        let mut new = Vec::new();
        for claim in owners.claims().filter(|claim| claim.is_by_remote()) {
            let Some(&(any, named)) = self.0.get(&Some(label::hash_of(&claim.owner))) else {
                continue;
            };
            let is_disputed = claim.is_bare() && !owners.rivals_for(&claim.label).is_empty();
            if !is_disputed && self.of(Some(&claim.label)) < Some(any) {
                let of = Some(Past::key_of_label(&claim.label));
                new.push(Past { before: any, of, with_name: named == Some(any) });
            }
        }
        new
    }

    /// Whether the line of `projects.txt` is from before its project was forgotten.
    pub fn has_claim(&self, claim: &Claim) -> bool {
        let mut named = self.fitting(Some(&claim.label)).filter_map(|(_, named)| *named);
        named.any(|before| claim.at < before.as_millisecond())
    }
}

impl From<Past> for Forgotten {
    fn from(past: Past) -> Self {
        Self::Past(past)
    }
}
