//! `deleted.txt`: which entries, pins and lines a person has deleted or written over. A merge drops
//! what is listed here, and nothing else. So no lost file, old backup or restored remote can delete
//! anything on another machine.
//!
//! Each line is a hash and a round. An odd round says that the thing is gone, and the next round that
//! it was put back. The highest round holds, so machines agree without comparing their clocks.

use std::collections::{HashMap, HashSet};

use anyhow::Result;

use super::{DELETED_FILE, Home, Lock};
use crate::id::Id;
use crate::merge::{PartHash, PartKind};

const TITLE: &str = "# klaus v=2: what was deleted or edited, so that no merge brings it back.\n";

#[derive(Default)]
pub struct Deletions {
    rounds: HashMap<Id, u32>,
    unsaved: String,
}

/// Stands for an entry or a pin in all its versions.
fn item_key(file: &str, id: Id) -> Id {
    Id::of(file).and(id.to_bytes())
}

/// Stands for one wording. A secret may have been redacted from an entry, so its key has too few bits
/// of the text to confirm a guess.
fn version_key(file: &str, part: &PartHash) -> Id {
    let bits = part.hash.to_bytes();
    let kept = if part.id().is_some() { &bits[..2] } else { &bits[..4] };
    item_key(file, part.id().unwrap_or(part.key)).and(part.key.to_bytes()).and(kept)
}

impl Deletions {
    pub fn load(home: &Home) -> Result<Self> {
        let mut deletions = Self::default();
        deletions.learn(&home.read_text(&home.root.join(DELETED_FILE))?.unwrap_or_default());
        Ok(deletions)
    }

    /// Takes the text of another machine's file.
    pub fn learn(&mut self, file: &str) {
        for (key, round) in file.lines().filter_map(|line| line.trim().split_once(' ')) {
            if let Ok(round) = round.parse::<u32>() {
                let known = self.rounds.entry(Id::from_label(key)).or_default();
                *known = round.max(*known);
            }
        }
    }

    pub fn save(&mut self, lock: &Lock) -> Result<()> {
        let lines = std::mem::take(&mut self.unsaved);
        lock.disk.append(&lock.root.join(DELETED_FILE), TITLE, &lines)
    }

    /// `file` is its name in the data home, here and below.
    pub fn has_item(&self, file: &str, id: Id) -> bool {
        self.is_gone(item_key(file, id))
    }

    /// Whether it was deleted once, and a person has undone that.
    pub fn is_put_back(&self, file: &str, id: Id) -> bool {
        self.rounds.contains_key(&item_key(file, id)) && !self.has_item(file, id)
    }

    pub fn has_version(&self, file: &str, part: &PartHash) -> bool {
        part.kind != PartKind::Filler && self.is_gone(version_key(file, part))
    }

    pub fn set_item(&mut self, file: &str, id: Id, is_gone: bool) {
        self.set(item_key(file, id), is_gone);
    }

    pub fn set_version(&mut self, file: &str, part: &PartHash, is_gone: bool) {
        if part.kind != PartKind::Filler {
            self.set(version_key(file, part), is_gone);
        }
    }

    /// Records all that differs between two outlines, for a change that the person has asked for.
    pub fn note_change(&mut self, file: &str, before: &[PartHash], after: &[PartHash]) {
        let [old, new] = [before, after].map(|parts| parts.iter().collect::<HashSet<_>>());
        let kept_ids: HashSet<_> = after.iter().filter_map(PartHash::id).collect();
        for part in before.iter().filter(|part| !new.contains(part)) {
            match part.id() {
                Some(id) if !kept_ids.contains(&id) => self.set_item(file, id, true),
                _ => self.set_version(file, part, true),
            }
        }
        for part in after.iter().filter(|part| !old.contains(part)) {
            self.set_version(file, part, false);
            if let Some(id) = part.id() {
                self.set_item(file, id, false);
            }
        }
    }

    fn is_gone(&self, key: Id) -> bool {
        self.rounds.get(&key).is_some_and(|round| round % 2 == 1)
    }

    fn set(&mut self, key: Id, is_gone: bool) {
        if self.is_gone(key) != is_gone {
            let round = self.rounds.entry(key).or_default();
            *round = round.saturating_add(1);
            self.unsaved += &format!("{key} {round}\n");
        }
    }
}
