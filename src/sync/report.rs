//! What a sync moved, for the person to read.

use std::collections::HashSet;
use std::fmt;

use super::SyncedFile;
use super::files::Kind;
use crate::merge::PartHash;
use crate::text::count;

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
    /// The files in which both versions of something were kept.
    pub clashes: Vec<String>,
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
        remarks.extend(self.has_dropped_password.then(|| password.to_owned()));
        remarks
    }

    /// `Some` if forgotten text is still in the remote's history.
    pub fn shortfall(&self) -> Option<String> {
        let cause = self.kept_history.as_ref()?;
        Some(format!(
            "the history of {} still holds what was forgotten; allow forced pushes to its branch, and sync again ({cause})",
            self.remote
        ))
    }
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
        let outline = |bytes| file.outline(bytes);
        self.count_outlines(file, before.map(outline), after.map(outline));
    }

    pub fn count_outlines(
        &mut self,
        file: &SyncedFile,
        before: Option<Vec<PartHash>>,
        after: Option<Vec<PartHash>>,
    ) {
        let is_gone = after.is_none();
        let (gained, lost) =
            difference(file.kind, &before.unwrap_or_default(), &after.unwrap_or_default());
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
fn difference(kind: Kind, before: &[PartHash], after: &[PartHash]) -> (usize, usize) {
    let [before, after] = [before, after]
        .map(|parts| parts.iter().filter(|part| part.counts).collect::<HashSet<_>>());
    let gained: Vec<_> = after.difference(&before).collect();
    // An entry that was edited keeps its key. The pins of a scope share one, so theirs shows nothing.
    let edited: HashSet<_> = gained.iter().map(|part| part.key).collect();
    let is_lost = |part: &&&PartHash| kind != Kind::Log || !edited.contains(&part.key);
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
