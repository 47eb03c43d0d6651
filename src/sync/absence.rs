//! Only a person deletes. What one side lacks counts as damage, unless it plainly is an edit: a few
//! entries or lines gone from files that are otherwise whole, while no file is missing.

use std::collections::HashSet;

use super::files::{Kind, SyncedFile};
use crate::id::Id;
use crate::merge::{PartHash, content_hash};
use crate::text;
use crate::text::count;

const MOST_DELETED_BY_AN_EDIT: usize = 20;

pub const TORN: &str = "was torn or zeroed";

/// What one side's file lacks, of what both had at the last sync.
pub struct Absence {
    pub file: SyncedFile,
    /// The parts that it lacks, or has changed, and that the other side still has.
    pub parts: HashSet<PartHash>,
    /// How many entries, pins or lines it has fewer.
    pub size: usize,
    /// Why this file alone shows that it is no edit.
    pub damage: Option<&'static str>,
}

impl Absence {
    /// `other` is the other side's file, without what was forgotten. `None` if nothing is absent.
    pub fn in_file(
        file: &SyncedFile,
        base: &[PartHash],
        own: Option<&[u8]>,
        other: &[u8],
    ) -> Option<Self> {
        let own_text = text::decode(own.unwrap_or_default());
        let other_text = text::decode(other);
        let format = file.format();
        let own_parts: HashSet<_> = format.outline(&own_text).into_iter().collect();
        let other_parts: HashSet<_> = format.outline(&other_text).into_iter().collect();
        let base: HashSet<_> = base.iter().copied().collect();
        // An entry of ours keeps its id when it is changed, as by a purge.
        let other_ids: HashSet<_> = other_parts.iter().map(|part| part.key).collect();
        let has_other = |part: &PartHash| {
            other_parts.contains(part)
                || file.kind == Kind::Log
                    && part.key != Id::default()
                    && other_ids.contains(&part.key)
        };
        let parts: HashSet<_> = base
            .iter()
            .filter(|part| has_other(part) && !own_parts.contains(part))
            .copied()
            .collect();

        let counts = |part: &&PartHash| {
            part.counts || !file.has_counted_parts() && part.hash != content_hash("")
        };
        // A part that was changed is there under another hash.
        let lost: HashSet<_> = parts.iter().filter(counts).map(|part| part.key).collect();
        let is_change = |part: &&PartHash| match file.kind {
            Kind::Log => lost.contains(&part.key) || part.key == part.hash,
            Kind::Set => false,
            Kind::Pins | Kind::Identity | Kind::Config | Kind::Checkpoint => true,
        };
        let changed = own_parts.difference(&base).filter(counts).filter(is_change).count();
        let size = parts.iter().filter(counts).count().saturating_sub(changed);

        let damage = match own {
            None => Some("was missing"),
            Some(_)
                if own_text.trim_matches(['\0', ' ', '\r', '\n']).is_empty()
                    && !other_text.trim().is_empty() =>
            {
                Some("was empty")
            }
            Some(_) if format.salvage(&own_text, &other_text).is_some() => Some(TORN),
            Some(_)
                if size > 0
                    && format.looks_damaged(&own_text)
                    && !format.looks_damaged(&other_text) =>
            {
                Some(TORN)
            }
            Some(own) if file.is_untouched_default(own) && !file.is_untouched_default(other) => {
                Some("was as in a new data home")
            }
            Some(_) if file.kind == Kind::Set && size > 0 => {
                Some("had lost lines, and only ever grows")
            }
            Some(_) => None,
        };
        (damage.is_some() || !parts.is_empty()).then(|| Self {
            file: file.clone(),
            parts,
            size,
            damage,
        })
    }

    pub fn describe(&self) -> String {
        let noun = match self.file.kind {
            Kind::Log => "entry",
            Kind::Pins => "pin",
            Kind::Identity | Kind::Config | Kind::Checkpoint | Kind::Set => "line",
        };
        let lost = (self.size > 0).then(|| format!("lacked {}", count(self.size, noun)));
        let facts: Vec<_> = self.damage.map(str::to_owned).into_iter().chain(lost).collect();
        format!("{} {}", self.file.name, facts.join(" and "))
    }
}

pub fn is_damage(absences: &[Absence]) -> bool {
    absences.iter().any(|absence| absence.damage.is_some())
        || absences.iter().map(|absence| absence.size).sum::<usize>() > MOST_DELETED_BY_AN_EDIT
}

#[cfg(test)]
mod tests {
    use super::*;

    fn absence(name: &str, base: &str, own: &str) -> Option<Absence> {
        let file = SyncedFile::named(name).unwrap();
        Absence::in_file(
            &file,
            &file.outline(base.as_bytes()),
            Some(own.as_bytes()),
            base.as_bytes(),
        )
    }

    #[test]
    fn twenty_lines_are_an_edit_and_a_rewrite_loses_none() {
        let lines = |word: &str, number| {
            (0..number).map(|line| format!("{word} {line}\n")).collect::<String>()
        };
        let is_damaged = |own: String| {
            is_damage(&Vec::from_iter(absence("identity/USER.md", &lines("old", 30), &own)))
        };
        assert!(!is_damaged(lines("old", 10)) && !is_damaged(lines("new", 30)));
        assert!(is_damaged(lines("old", 9)) && is_damaged(String::new()));
    }
}
