//! What a sync moved, for the person to read.

use std::collections::{BTreeSet, HashSet};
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
    pub has_purged: bool,
    /// The remote's other branches and tags, which no forgetting reaches.
    pub other_refs: Vec<String>,
    /// A line for each file that damage had taken something from, on this machine and on the remote.
    pub lost_here: Vec<String>,
    pub lost_there: Vec<String>,
    /// The projects under `exclude` whose earlier text was held back.
    pub excluded: BTreeSet<String>,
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
        if !self.lost_here.is_empty() {
            let again = if self.is_dry_run { "" } else { "delete it again and " };
            remarks.push(format!("on this machine, {}. That is no plain edit, so it {is} brought back, and deleted nowhere else. To delete it on every machine, {again}run `klaus-hook sync --accept-deletions`", some_of(&self.lost_here)));
        }
        if !self.lost_there.is_empty() {
            remarks.push(format!("on the remote, {}. That is no plain edit, so it {is} kept here and sent again. To delete it on every machine, delete it here and run `klaus-hook sync --accept-deletions`", some_of(&self.lost_there)));
        }
        for project in &self.excluded {
            let folder = shlex::try_quote(project).unwrap_or_default();
            remarks.push(format!("{project} is under `exclude`, but what was logged there earlier would go to the remote. Each file that holds it {is} held back this time, and the next `klaus-hook sync` that you type sends it. To remove that text first, run `klaus-hook forget --project {folder}`"));
        }
        if self.replaces_history && !self.other_refs.is_empty() {
            remarks.push(format!("the remote also has {}, which `forget` does not reach. If that is a copy of this memory, delete it with `git push --delete`", some_of(&self.other_refs)));
        }
        remarks.extend(self.has_dropped_password.then(|| password.to_owned()));
        remarks
    }

    /// `Some` if forgotten text is still in the remote's history.
    pub fn shortfall(&self) -> Option<String> {
        let cause = self.kept_history.as_ref()?;
        Some(format!(
            "the history of {} still holds what was forgotten; allow forced pushes to its branch, or empty it, and run `klaus-hook sync` again ({cause})",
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
