//! What a sync moved, for the person to read.

use std::collections::{BTreeSet, HashSet};
use std::fmt;

use super::SyncedFile;
use super::files::Kind;
use crate::merge::PartHash;
use crate::text::count;
use crate::{log, text};

const MOST_NOTES: usize = 10;

#[derive(Default)]
pub struct Report {
    /// With no password.
    pub remote: String,
    pub has_dropped_password: bool,
    pub received: Moved,
    pub sent: Moved,
    pub has_pushed: bool,
    /// The remote's history goes, since it may hold what was forgotten.
    pub replaces_history: bool,
    /// Why the remote would not let it go.
    pub kept_history: Option<String>,
    pub has_purged: bool,
    /// The remote's other branches and tags, which no forgetting reaches.
    pub other_refs: Vec<String>,
    /// Why nothing may be pushed to this remote.
    pub not_sent: Option<String>,
    pub has_chosen_plain: bool,
    /// The remote has got its first passphrase, or another.
    pub has_new_key: bool,
    /// It held plain text until now.
    pub converts: bool,
    /// The files that were missing, empty or zeroed.
    pub restored: Vec<String>,
    /// What is gone by hand on this machine: its file, and how it begins.
    pub held: Vec<(String, String)>,
    pub is_dry_run: bool,
    /// The files in which both versions of something were kept.
    pub clashes: BTreeSet<String>,
    pub notes: Vec<String>,
}

impl Report {
    pub fn note(&mut self, note: String) {
        if self.notes.len() < MOST_NOTES && !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }

    /// All that the person should know beside the counts.
    pub fn remarks(&self) -> Vec<String> {
        let clash = |name| {
            format!(
                "both sides changed the same line of {name}, and both versions were kept; delete the one that you do not want"
            )
        };
        let password =
            "the password in the address was not stored; give it to git's credential helper";
        let mut remarks: Vec<_> =
            self.clashes.iter().map(clash).chain(self.notes.iter().cloned()).collect();
        let is = if self.is_dry_run { "would be" } else { "was" };
        if !self.restored.is_empty() {
            remarks.push(format!("{} {is} restored, since a file that is missing, empty or zeroed counts as lost. To delete a whole file on every machine, delete it and run `klaus-hook sync --accept-deletions`", some_of(&self.restored)));
        }
        if self.replaces_history && !self.other_refs.is_empty() {
            remarks.push(format!("the remote also has {}, which is not replaced. If that is a copy of this memory, delete it with `git push --delete`", some_of(&self.other_refs)));
        }
        remarks.extend(self.has_dropped_password.then(|| password.to_owned()));
        remarks
    }

    /// Takes the parts of one file that are gone by hand.
    pub fn hold(&mut self, file: &SyncedFile, mut parts: Vec<(PartHash, String)>) {
        // The notes of an entry's commands mostly go with it.
        if parts.iter().any(|(part, _)| part.counts()) {
            parts.retain(|(part, _)| part.counts());
        }
        for (_, part) in parts {
            let entry = log::sections_in(&part).find_map(|section| section.own());
            let said = entry.map(|own| own.entry.text);
            let words = said.as_deref().or(part.split(" <!--").next()).unwrap_or_default();
            self.held.push((file.name.clone(), text::excerpt(words, 70)));
        }
    }

    /// It quotes nothing, since it may be shown in another project's session.
    pub fn question(&self) -> Option<String> {
        let mut files: Vec<_> = self.held.iter().map(|(file, _)| file.clone()).collect();
        files.dedup();
        (!files.is_empty()).then(|| format!(
            "{} deleted by hand from {}, and your other machines still have that. To delete it there too, run `klaus-hook sync --accept-deletions`. To bring it back, run `klaus-hook sync --restore`",
            if self.held.len() == 1 { "1 item was".to_owned() } else { format!("{} items were", self.held.len()) },
            some_of(&files)
        ))
    }

    /// `Some` if the remote lacks what it should have, or still has what it should not.
    pub fn shortfall(&self) -> Option<String> {
        if let Some(why) = &self.not_sent {
            return Some(format!("nothing was sent to {}, because {why}", self.remote));
        }
        let cause = self.kept_history.as_ref()?;
        Some(format!(
            "the history of {} still holds what was forgotten, or was there before the passphrase; allow forced pushes to its branch, or empty it, and run `klaus-hook sync` again ({cause})",
            self.remote
        ))
    }
}

fn some_of(items: &[String]) -> String {
    let more =
        items.len().checked_sub(MOST_NOTES + 1).map(|more| format!(", and {} more", more + 1));
    items[..items.len().min(MOST_NOTES)].join(", ") + &more.unwrap_or_default()
}

/// What went one way.
#[derive(Default)]
pub struct Moved {
    entries: usize,
    pins: usize,
    other_files: usize,
    /// Of entries, pins and other files.
    removals: usize,
    /// Each file, and whether it goes.
    pub files: Vec<(String, bool)>,
}

impl Moved {
    pub fn count(&mut self, file: &SyncedFile, before: Option<&[u8]>, after: Option<&[u8]>) {
        let is_gone = after.is_none();
        let [before, after] = [before, after].map(|bytes| file.outline(bytes.unwrap_or_default()));
        let (gained, lost) = difference(&before, &after);
        match file.kind {
            _ if gained + lost == 0 && is_gone => self.removals += 1,
            _ if gained + lost == 0 => self.other_files += 1,
            Kind::Pins => self.pins += gained,
            _ => self.entries += gained,
        }
        self.removals += lost;
        self.files.push((file.name.clone(), is_gone));
    }
}

/// How many entries or pins `after` has that are new or changed, and how many it has lost.
fn difference(before: &[PartHash], after: &[PartHash]) -> (usize, usize) {
    let [before, after] = [before, after]
        .map(|parts| parts.iter().filter(|part| part.counts()).collect::<HashSet<_>>());
    let gained: Vec<_> = after.difference(&before).collect();
    let edited: HashSet<_> = gained.iter().filter_map(|part| part.id()).collect();
    let is_lost = |part: &&&PartHash| part.id().is_none_or(|id| !edited.contains(&id));
    (gained.len(), before.difference(&after).filter(is_lost).count())
}

impl fmt::Display for Moved {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let others =
            [(self.pins, "pin"), (self.other_files, "other file"), (self.removals, "removal")];
        let others = others
            .into_iter()
            .filter(|(number, _)| *number > 0)
            .map(|(number, noun)| format!(", {}", count(number, noun)));
        write!(f, "{}{}", count(self.entries, "entry"), others.collect::<String>())
    }
}
