//! The one file on the branch that is not memory. It says that the branch is ours, in which format,
//! and which pushes it has had. git's own history cannot say that, since `forget` replaces it.

use std::collections::BTreeMap;

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};

use crate::id::Id;
use crate::text;

pub const MARKER: &str = "klaus-sync";
const FORMAT: u32 = 1;

/// How many of a machine's pushes its line names, and by how many digits each.
const MOST_NAMED: usize = 200;
const NAME_DIGITS: usize = 6;

/// For each machine, how many pushes it has made, and their names: a hash of the files of the last, a
/// dot, and random digits for each, newest first. The last release writes one name with no dot.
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

    /// `files` is the [`hash_of`] the commit's files.
    pub fn with_push_by(&self, machine: &str, files: Id) -> Self {
        let earlier = self.names_of(machine).unwrap_or_default();
        let names = format!(
            "{files}.{}{}",
            &random_name()[..NAME_DIGITS],
            text::head(earlier, (MOST_NAMED - 1) * NAME_DIGITS)
        );
        let mut next = self.clone();
        next.0.insert(machine.to_owned(), (self.pushes_by(machine).saturating_add(1), names));
        next
    }

    fn names_of(&self, machine: &str) -> Option<&str> {
        Some(self.0.get(machine)?.1.split_once('.')?.1)
    }

    /// The name of the machine's push with this number, if it is still known.
    fn name_of(&self, machine: &str, push: u64) -> Option<&str> {
        let start = usize::try_from(self.pushes_by(machine).checked_sub(push)?)
            .ok()?
            .checked_mul(NAME_DIGITS)?;
        self.names_of(machine)?.get(start..)?.get(..NAME_DIGITS)
    }

    /// Whether every push since `earlier` was made by a machine that looks for damage first, and nobody has
    /// changed the files since the last. What those pushes lack was then deleted on purpose.
    pub fn are_all_checked(&self, earlier: &Self, files: Id) -> bool {
        let is_checked = |(machine, (count, _)): (&String, &(u64, String))| {
            let first_new = earlier.pushes_by(machine) + 1;
            *count < first_new || self.name_of(machine, first_new).is_some()
        };
        self.0.iter().all(is_checked)
            && self.0.values().any(|(_, names)| names.starts_with(&format!("{files}.")))
    }

    pub fn pushes_by(&self, machine: &str) -> u64 {
        self.0.get(machine).map_or(0, |(count, _)| *count)
    }

    /// Whether it has every push that `earlier` has. A remote that was emptied, or restored from a
    /// backup, does not, and what it lacks then was never deleted.
    pub fn continues(&self, earlier: &Self) -> bool {
        earlier.0.iter().all(|(machine, (count, _))| match self.pushes_by(machine).cmp(count) {
            std::cmp::Ordering::Less => false,
            std::cmp::Ordering::Equal => self.has_last_push_of(earlier, machine),
            // A machine that was restored with the remote counts the same numbers a second time.
            std::cmp::Ordering::Greater => self
                .name_of(machine, *count)
                .zip(earlier.name_of(machine, *count))
                .is_none_or(|(now, then)| now == then),
        })
    }

    pub fn has_last_push_of(&self, other: &Self, machine: &str) -> bool {
        self.0.get(machine) == other.0.get(machine)
    }
}

/// Takes each file's name and blob, in the order of the names.
pub fn hash_of<'a>(files: impl Iterator<Item = (&'a str, &'a str)>) -> Id {
    files.fold(Id::default(), |hash, (name, blob)| hash.and(name).and(blob))
}

#[test]
fn a_remote_that_was_restored_and_pushed_to_again_does_not_continue() {
    let push = |earlier: &Pushes| earlier.with_push_by("laptop", Id::default());
    let backup = push(&Pushes::default());
    let known = push(&backup);
    assert!(push(&known).continues(&known));
    assert!(
        [backup.clone(), push(&backup), push(&push(&backup))]
            .iter()
            .all(|now| !now.continues(&known))
    );
}
