//! Works out what the remote should have of each file, and packs what differs into a commit.

use std::collections::{BTreeMap, HashSet};

use anyhow::Result;

use super::SyncStep;
use super::base::{FileStamp, SyncedVersion};
use super::branch::{Layout, Push};
use super::files::{Kind, SyncedFile, as_stored};
use super::incoming::Unwritten;
use super::key::Key;
use super::purge::Purge;
use super::report::Moved;
use super::rounds::Round;
use super::twins::Twins;
use super::versions::{Answer, Version, Versions};
use crate::home::{DELETED_FILE, ExcludedProjects, Home, Unwanted, losses, purge_file};
use crate::id::Id;
use crate::log::Unconfirmed;
use crate::text;
use crate::trace::OrTrace;

/// What is about to be pushed.
#[derive(Default)]
pub struct Outgoing<'k> {
    /// `None` while nothing differs, and in a dry run.
    pub push: Option<Push<'k>>,
    /// What the base gets once the push has landed. `None` for a file that goes.
    pub versions: BTreeMap<String, Option<SyncedVersion>>,
    /// Some file of ours could not be merged, so the base lacks the remote's version.
    pub has_obstacle: bool,
    pub moved: Moved,
}

struct Packer<'r, 'a, 'k> {
    round: &'r mut Round<'a>,
    unwritten: &'r Unwritten,
    key: Option<&'k Key>,
    is_whole: bool,
    purge: Purge<'a>,
    twins: Twins,
    excluded: ExcludedProjects,
    outgoing: Outgoing<'k>,
}

/// With `is_whole`, the commit gets every file, and not only those that differ.
pub fn gather<'k>(
    round: &mut Round,
    unwritten: &Unwritten,
    key: Option<&'k Key>,
    is_whole: bool,
) -> Result<Outgoing<'k>> {
    let home = round.home;
    let (mut files, unchanged): (Vec<_>, Vec<_>) = round
        .all_files()?
        .into_iter()
        .partition(|file| is_whole || round.base.must_purge || !round.base.vouches_for(home, file));
    let twins = Twins::find(home, files.iter().filter_map(SyncedFile::day), &round.base);
    files.extend(unchanged.into_iter().filter(|file| twins.are_in(file)));
    // The other files may still add to it.
    files.retain(|file| file.name != DELETED_FILE);
    files.extend(SyncedFile::named(DELETED_FILE));

    let mut packer = Packer {
        round,
        unwritten,
        key,
        is_whole,
        purge: Purge::open(home)?,
        twins,
        excluded: ExcludedProjects::load(&Home::open(home.env.clone(), false)),
        outgoing: Outgoing::default(),
    };
    for (done, file) in files.iter().enumerate() {
        (packer.round.options.progress)(SyncStep::Packing(done, files.len()));
        packer.round.deletions.save(&home.lock()?)?;
        packer.pack(file)?;
    }
    Ok(packer.outgoing)
}

impl Packer<'_, '_, '_> {
    fn pack(&mut self, file: &SyncedFile) -> Result<()> {
        let home = self.round.home;
        let path = file.path(&home.root);
        let obstacle = file.obstacle(&self.purge.current);
        let stamp = FileStamp::of(&path);
        let mut unconfirmed = Unconfirmed::load(home)?;
        let stored = match (&obstacle, self.unwritten.get(&file.name)) {
            (Some(obstacle), _) => {
                self.round
                    .report
                    .note(format!("{} was not synced, because {obstacle}", path.display()));
                if self.round.base.must_purge {
                    purge_file(home, file.format(), &path, &self.purge).or_trace();
                }
                self.outgoing.has_obstacle = true;
                None
            }
            (None, Some(merged)) => merged.clone(),
            (None, None) => self.purge_own(file)?,
        };
        // A prompt may have been logged, or found to be blocked, while the file was read.
        unconfirmed.0.extend(Unconfirmed::load(home)?.0);

        let known = self.round.base.files.get_mut(&file.name);
        let synced = known.filter(|known| Some(known.content) == stored.as_ref().map(Id::of));
        let (theirs, new) = match synced {
            Some(known) => {
                known.stamp = stamp.filter(|stamp| FileStamp::of(&path) == Some(*stamp));
                (stored.clone(), stored)
            }
            None => {
                let theirs = self.round.branch.read(file)?;
                let ours = self.fit_to_send(file, stored.as_deref(), &unconfirmed);
                let merged =
                    self.with_what_is_held(file, ours, stored.as_deref(), theirs.as_deref());
                let new = as_stored(merged, [stored.as_deref(), theirs.as_deref()]);
                (theirs, new)
            }
        };
        if new != theirs {
            self.outgoing.moved.count(file, theirs.as_deref(), new.as_deref());
        } else if !self.is_whole || new.is_none() {
            return Ok(());
        }
        if obstacle.is_none() {
            let version = new.as_ref().map(|bytes| SyncedVersion::new(file, Vec::new(), bytes));
            self.outgoing.versions.insert(file.name.clone(), version);
        }
        if home.is_dry_run() {
            return Ok(());
        }
        let Round { git, branch, .. } = &*self.round;
        let push = match &mut self.outgoing.push {
            Some(push) => push,
            none => none.insert(Push::onto(git, branch, self.key, self.is_whole)?),
        };
        push.add(&file.name, branch.files.get(&file.name).zip(theirs.as_deref()), new.as_deref())
    }

    /// Takes what was forgotten out of our own file, and returns its bytes.
    fn purge_own(&mut self, file: &SyncedFile) -> Result<Option<Vec<u8>>> {
        let Round { home, base, deletions, .. } = &mut *self.round;
        let synced = base.files.get(&file.name).map(|known| known.content);
        let rewrite = file.rewrite(home, |stored| {
            self.purge.keep_current()?;
            let is_as_synced = synced == stored.map(Id::of);
            if losses::is_lost(stored)
                || is_as_synced && !base.must_purge && !self.twins.are_in(file)
            {
                return Ok(stored.map(<[u8]>::to_vec));
            }
            let purged = self.purge.apply(file, file.sound_text(stored));
            Ok(as_stored(self.twins.drop_from(file, purged), [stored, None]))
        })?;
        self.twins.note_dropped(&rewrite.lock, file, base, deletions)?;
        rewrite.finish()
    }

    /// Our text without what must stay on this machine.
    fn fit_to_send(
        &self,
        file: &SyncedFile,
        stored: Option<&[u8]>,
        unconfirmed: &Unconfirmed,
    ) -> String {
        let Round { home, branch, .. } = &*self.round;
        let mut text = file.sound_text(stored);
        let filters: [(bool, &dyn Unwanted); 2] =
            [(unconfirmed.0.is_empty(), unconfirmed), (self.excluded.is_empty(), &self.excluded)];
        for (_, unwanted) in filters.into_iter().filter(|(is_empty, _)| !is_empty) {
            let rest = file.format().purge(home, &file.path(&home.root), &text, unwanted);
            // The name of a log that has nothing left would still show a day of work.
            let is_left =
                |rest: &String| *rest == text || file.kind != Kind::Log || rest.contains("\n## ");
            text = rest.filter(is_left).unwrap_or_default();
        }
        // Another machine may have deleted the file that a new data home starts with.
        let is_mere_default = branch.layout != Layout::Empty && file.is_untouched_default(&text);
        if is_mere_default { String::new() } else { text }
    }

    /// The remote keeps whatever of its own is not known to be deleted.
    fn with_what_is_held(
        &mut self,
        file: &SyncedFile,
        ours: String,
        stored: Option<&[u8]>,
        theirs: Option<&[u8]>,
    ) -> String {
        let Round { base, deletions, report, .. } = &mut *self.round;
        let theirs = self.purge.apply(file, file.sound_text(theirs));
        let is_lost = ours.is_empty() || losses::is_lost(stored) || file.kind == Kind::Set;
        let is_filtered = ours != text::decode(stored.unwrap_or_default());
        let mut versions = Versions {
            file,
            ours: Version::new(file, ours, false),
            theirs: Version::new(file, theirs.clone(), true),
            base: base.files.get(&file.name).map(|known| &known.outline[..]),
            base_text: None,
            is_lost,
            are_new_lines_typed: true,
            deleted_here: HashSet::new(),
        };
        let held = versions.note_edits(deletions);
        versions.settle(&held, Answer::Restore, deletions);
        let merged = versions.merge(deletions, report);
        // Machines that hold back different things would else keep sending each other a new order.
        let parts = |text| file.format().outline(text).into_iter().collect::<HashSet<_>>();
        let may_differ_in_order =
            (is_filtered || is_lost || !held.is_empty()) && file.kind != Kind::Checkpoint;
        if may_differ_in_order && parts(&merged) == parts(&theirs) { theirs } else { merged }
    }
}
