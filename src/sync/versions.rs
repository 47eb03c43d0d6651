//! Makes one file of our version and another, for `sync` and `import FOLDER` alike. No I/O.
//!
//! Only what [`Deletions`] lists is dropped. An edit is listed as soon as it is seen. An entry or a pin that
//! is simply gone is *held*: it stays out of our file, and in everyone else's, until the person answers.

use std::collections::{HashMap, HashSet};

use super::files::{Kind, SyncedFile};
use super::report::Report;
use crate::home::{Deletions, is_toml, merge_versions};
use crate::id::Id;
use crate::log;
use crate::merge::{PartHash, PartKind, has_zeros};

/// What becomes of the entries and pins that are gone by hand.
#[derive(Clone, Copy, PartialEq)]
pub enum Answer {
    Hold,
    Delete,
    Restore,
}

/// One side's text, which is empty if it has no such file.
pub struct Version {
    pub text: String,
    parts: Vec<PartHash>,
    present: HashSet<PartHash>,
    by_id: HashMap<Id, PartHash>,
    /// It is the same as the base.
    is_unchanged: bool,
}

impl Version {
    pub fn new(file: &SyncedFile, text: String, is_unchanged: bool) -> Self {
        let parts = file.format().outline(&text);
        let by_id = parts.iter().filter_map(|part| Some((part.id()?, *part))).collect();
        Self { text, present: parts.iter().copied().collect(), by_id, parts, is_unchanged }
    }

    fn has(&self, part: &PartHash) -> bool {
        self.present.contains(part)
    }

    /// The version that it has of the same entry or pin.
    fn namesake(&self, part: &PartHash) -> Option<&PartHash> {
        self.by_id.get(&part.id()?)
    }

    /// The entries that have lost their end since the base.
    fn cut_short(&self, file: &SyncedFile) -> HashSet<Id> {
        let log = if file.kind == Kind::Log && !self.is_unchanged { &*self.text } else { "" };
        let entries = log::sections_in(log).filter_map(|section| section.own());
        let cut = entries.filter(|own| own.is_open || has_zeros(own.entry.text.as_bytes()));
        cut.filter_map(|own| own.entry.id()).collect()
    }

    fn remove(&mut self, file: &SyncedFile, goes: impl Fn(&PartHash) -> bool) {
        if self.parts.iter().any(&goes) {
            let parts = file.format().parts(&self.text).into_iter();
            let rest: String = parts.filter(|(it, _)| !goes(it)).map(|(_, text)| text).collect();
            // One line of a config can be half of a list.
            if file.kind != Kind::Config || is_toml(&rest) {
                *self = Self::new(file, rest, self.is_unchanged);
            }
        }
    }
}

pub struct Versions<'a> {
    pub file: &'a SyncedFile,
    pub ours: Version,
    pub theirs: Version,
    /// `None` if the two sides never had this file in common.
    pub base: Option<&'a [PartHash]>,
    /// The base's text, where git still has it.
    pub base_text: Option<String>,
    /// Our file was missing, empty or zeroed, so what it lacks is nobody's wish.
    pub is_lost: bool,
    /// Any line of ours that the base lacks was typed on this machine.
    pub are_new_lines_typed: bool,
    /// The entries that were logged on this machine and are gone, which the base may not know.
    pub deleted_here: HashSet<Id>,
}

impl Versions<'_> {
    /// Records the person's edits, and returns the other side's parts that are gone by hand here.
    pub fn note_edits(&self, deletions: &mut Deletions) -> HashSet<PartHash> {
        let Self { file, ours, theirs, .. } = self;
        let name = &file.name;
        let base = self.base.unwrap_or_default();
        let in_base: HashSet<_> = base.iter().collect();
        let cut_short = ours.cut_short(file);
        // An old wording is what a stale copy of the file has, and no new thought.
        let is_new_wording = |part: &PartHash, deletions: &Deletions| {
            !in_base.contains(part)
                && !deletions.has_version(name, part)
                && !cut_short.contains(&part.key)
        };
        let mut gone = Vec::new();
        for part in base.iter().filter(|part| !ours.has(part)) {
            let part = theirs.present.get(part).unwrap_or(part);
            match ours.namesake(part) {
                Some(own) if is_new_wording(own, deletions) => {
                    deletions.set_version(name, part, true)
                }
                None if part.is_line() && !self.is_lost => deletions.set_version(name, part, true),
                _ if part.is_line() => {}
                _ => gone.push(*part),
            }
        }
        if !self.is_lost {
            let retyped = self.retyped(&gone, |part| is_new_wording(part, deletions));
            deletions.note_change(name, &retyped, &[]);
        }

        let gone_ids: HashSet<_> = gone.iter().filter_map(PartHash::id).collect();
        let gone: HashSet<_> = gone.into_iter().collect();
        let is_gone_here = |part: &&PartHash| match (part.id(), ours.namesake(part)) {
            (Some(id), None) => {
                gone_ids.contains(&id)
                    || self.deleted_here.contains(&id) && !deletions.is_put_back(name, id)
            }
            (Some(id), Some(_)) => gone.contains(part) || cut_short.contains(&id),
            (None, _) => gone.contains(part),
        };
        let candidates = theirs.parts.iter().filter(|part| !ours.has(part)).filter(is_gone_here);
        let held: HashSet<_> =
            candidates.filter(|part| !self.is_dropped(part, deletions)).copied().collect();
        if self.are_new_lines_typed && !self.is_lost && held.is_empty() {
            for part in ours.parts.iter().filter(|it| it.id().is_none() && !in_base.contains(it)) {
                deletions.set_version(name, part, false);
            }
        }
        held
    }

    /// A pin or an entry without an id gets a new name with each edit. It was edited, and not deleted,
    /// if one that was typed by hand stands in its very place.
    fn retyped(&self, gone: &[PartHash], is_new: impl Fn(&PartHash) -> bool) -> Vec<PartHash> {
        let base = self.base.unwrap_or_default();
        let in_both: HashSet<_> = base.iter().filter(|part| self.ours.has(part)).collect();
        // For each part that both have, those chosen among the ones that follow it.
        let after_each = |parts: &[PartHash], is_chosen: &dyn Fn(&PartHash) -> bool| {
            let mut runs = HashMap::<_, Vec<PartHash>>::new();
            let mut place = None;
            for part in parts.iter().filter(|part| part.counts()) {
                let scope = if self.file.kind == Kind::Pins { part.key } else { Id::default() };
                if in_both.contains(part) {
                    place = Some((scope, *part));
                } else if is_chosen(part) {
                    runs.entry((scope, place.filter(|it| it.0 == scope))).or_default().push(*part);
                }
            }
            runs
        };
        let new = after_each(&self.ours.parts, &|it| it.kind == PartKind::Unnamed && is_new(it));
        if new.is_empty() {
            return Vec::new();
        }
        let is_gone = |part: &PartHash| {
            part.kind != PartKind::Entry
                && gone.contains(part)
                && self.ours.namesake(part).is_none()
        };
        let old = after_each(base, &is_gone).into_iter();
        let edited =
            old.filter(|(place, old)| new.get(place).is_some_and(|it| it.len() >= old.len()));
        // What the other side lacks may have been forgotten, and must then leave no hash behind.
        edited
            .flat_map(|(_, old)| old)
            .filter_map(|it| self.theirs.present.get(&it).copied())
            .collect()
    }

    /// A wording that was written over goes only where a newer one is there to take its place.
    fn is_dropped(&self, part: &PartHash, deletions: &Deletions) -> bool {
        let name = &self.file.name;
        let Some(id) = part.id() else { return deletions.has_version(name, part) };
        let mut versions =
            [&self.ours, &self.theirs].into_iter().filter_map(|it| it.namesake(part));
        deletions.has_item(name, id)
            || deletions.has_version(name, part)
                && versions.any(|other| !deletions.has_version(name, other))
    }

    /// Whether we have no version at all of this part of theirs.
    pub fn is_absent_here(&self, part: &PartHash) -> bool {
        self.ours.namesake(part).is_none()
    }

    /// The text of each, for the person to recognise.
    pub fn texts_of(&self, parts: &HashSet<PartHash>) -> Vec<(PartHash, String)> {
        let all = self.file.format().parts(if parts.is_empty() { "" } else { &self.theirs.text });
        let chosen = all.into_iter().filter(|(part, _)| parts.contains(part));
        chosen.map(|(part, text)| (part, text.into_owned())).collect()
    }

    pub fn settle(&mut self, held: &HashSet<PartHash>, answer: Answer, deletions: &mut Deletions) {
        let stale: Vec<_> = held.iter().filter_map(|it| self.ours.namesake(it)).copied().collect();
        match answer {
            Answer::Hold => self.theirs.remove(self.file, |part| held.contains(part)),
            Answer::Restore => {
                self.ours.remove(self.file, |part| stale.contains(part));
                // If we have nothing more, the other side's order is the one that we had.
                self.ours.is_unchanged |= !held.is_empty();
            }
            Answer::Delete => {
                deletions.note_change(&self.file.name, &Vec::from_iter(held.clone()), &stale)
            }
        }
    }

    /// The other side's parts count as put back, as when the person undoes a sync's removal.
    pub fn revive_theirs(&self, deletions: &mut Deletions) {
        deletions.note_change(&self.file.name, &[], &self.theirs.parts);
    }

    /// Empty if the file goes. What the person should know is added to the report.
    pub fn merge(mut self, deletions: &mut Deletions, report: &mut Report) -> String {
        let file = self.file;
        let all = self.ours.parts.iter().chain(&self.theirs.parts);
        let dropped: HashSet<_> =
            all.filter(|it| self.is_dropped(it, deletions)).copied().collect();
        // Half an entry reaches a remote that lacks the whole one, and must not pass for an edit.
        let their_halves = &self.theirs.cut_short(file) - &self.ours.cut_short(file);
        self.theirs.remove(file, |part| {
            let is_better = |own: &PartHash| own != part && !dropped.contains(own);
            their_halves.contains(&part.key) && self.ours.namesake(part).is_some_and(is_better)
        });
        let has_one_side = self.ours.text.is_empty() || self.theirs.text.is_empty();
        // The merge needs to see where an edited entry, or a deleted line of the base, stood.
        let marks_a_place = |part: &PartHash| match file.kind {
            Kind::Log => part.id().is_some(),
            _ => self.base.is_some_and(|base| base.contains(part)),
        };
        for side in [&mut self.ours, &mut self.theirs] {
            side.remove(file, |part| dropped.contains(part) && !marks_a_place(part));
        }
        let Self { ours, theirs, .. } = &self;
        let adds_nothing_to = |one: &Version, other: &Version| {
            let is_covered = |part: &PartHash| {
                other.has(part) || dropped.contains(part) || part.kind == PartKind::Filler
            };
            let is_default = self.base.is_none() && file.is_untouched_default(&one.text);
            one.text.is_empty()
                || !other.text.is_empty()
                    && (is_default || one.is_unchanged && one.parts.iter().all(is_covered))
        };
        let mut merged = if ours.text == theirs.text || adds_nothing_to(ours, theirs) {
            self.theirs
        } else if adds_nothing_to(theirs, ours) && !self.is_lost || theirs.text.is_empty() {
            self.ours
        } else {
            self.merge_parts(&dropped, deletions, report)
        };
        merged.remove(file, |part| dropped.contains(part));
        let says_nothing = merged.parts.iter().all(|part| part.kind == PartKind::Filler);
        if has_one_side && says_nothing && !dropped.is_empty() {
            String::new()
        } else {
            merged.text
        }
    }

    fn merge_parts(
        &self,
        dropped: &HashSet<PartHash>,
        deletions: &mut Deletions,
        report: &mut Report,
    ) -> Version {
        let Self { file, ours, theirs, .. } = self;
        let base = self.base_to_merge_by(dropped);
        let merged = merge_versions(file.format(), base.as_deref(), &ours.text, &theirs.text);
        report.clashes.extend(merged.has_clash.then(|| file.name.clone()));
        for remark in merged.remarks {
            report.note(remark);
        }
        let merged = Version::new(file, merged.text, false);
        // Of a message that two machines logged under two ids, the merge has kept one.
        for id in ours.by_id.keys().chain(theirs.by_id.keys()) {
            if file.kind == Kind::Log && !merged.by_id.contains_key(id) {
                deletions.set_item(&file.name, *id, true);
            }
        }
        merged
    }

    /// A merge by line would take whatever one side lacks for deleted. So the base keeps only what both
    /// sides have, and what is known to be deleted.
    fn base_to_merge_by(&self, dropped: &HashSet<PartHash>) -> Option<Vec<PartHash>> {
        let Self { file, ours, theirs, .. } = self;
        if self.base.is_none() && file.kind != Kind::Log {
            return file.default_text().map(|default| file.format().outline(default));
        }
        let base = self.base.unwrap_or_default();
        let is_accounted_for = |part: &&PartHash| {
            ours.has(part) == theirs.has(part)
                || dropped.contains(part)
                || part.kind == PartKind::Filler && !self.is_lost
                || file.kind == Kind::Log
                    && ours.namesake(part).and(theirs.namesake(part)).is_some()
        };
        let mut base: Vec<_> = base.iter().filter(is_accounted_for).copied().collect();
        // An entry's old wording gives way to the other, whatever the base had.
        base.extend(dropped.iter().filter(|_| file.kind == Kind::Log));
        base.extend(self.base_text.iter().flat_map(|log| log::lines_of_entries(log)));
        Some(base)
    }
}
