//! Finds what differs from the remote, and packs it into a commit.

use std::collections::{BTreeSet, HashSet};

use anyhow::Result;

use super::base::{Changes, FileStamp, SyncedVersion};
use super::excluded::Excluded;
use super::files::SyncedFile;
use super::git::{Blobs, Commit};
use super::purging::Purge;
use super::report::Moved;
use super::twins::Twins;
use super::{SyncStep, Syncing, all_in};
use crate::home::{Home, purge_file};
use crate::id::Id;
use crate::log::Unconfirmed;
use crate::text;
use crate::trace::OrTrace;

/// The commit that is being made.
#[derive(Default)]
pub struct Outgoing {
    pub commit: Option<Commit>,
    pub changes: Changes,
    pub moved: Moved,
}

/// What becomes of one of our files.
enum Sending {
    /// The remote has it as it is.
    Nothing,
    /// It must not go, or cannot.
    HeldBack,
    /// With no bytes if we have deleted it.
    File(Option<Vec<u8>>, Option<FileStamp>),
}

/// What is taken out of a file before it is sent, or keeps it back.
struct Screening<'a> {
    purge: Purge<'a>,
    twins: Twins,
    excluded: Excluded<'a>,
}

impl Syncing<'_> {
    pub fn gather(&mut self, has_branch: bool) -> Result<Outgoing> {
        let home = self.home;
        let present = all_in(&home.root)?;
        let names: HashSet<_> = present.iter().map(|file| &file.name).collect();
        let absent: BTreeSet<_> = self
            .base
            .files
            .keys()
            .chain(self.unwritten.keys())
            .filter(|name| !names.contains(name))
            .collect();
        let absent: Vec<_> =
            absent.into_iter().filter_map(|name| SyncedFile::named(name)).collect();
        let (mut files, unchanged): (Vec<_>, Vec<_>) = present.into_iter().partition(|file| {
            let stamp = self.base.files.get(&file.name).and_then(|known| known.stamp);
            self.base.must_purge
                || stamp.is_none()
                || stamp != FileStamp::of(&file.path(&home.root))
        });
        let is_synced = |day, id| {
            let known = self.base.files.get(&SyncedFile::of_day(day).name);
            known.is_some_and(|known| known.outline.iter().any(|part| part.key == id))
        };
        let twins = Twins::find(home, files.iter().filter_map(SyncedFile::day), is_synced);
        files.extend(unchanged.into_iter().filter(|file| twins.are_in(file)).chain(absent));

        let current = Home::open(home.env.clone(), false);
        let mut screening =
            Screening { purge: Purge::open(home)?, twins, excluded: Excluded::load(&current)? };
        let mut outgoing = Outgoing::default();
        let mut blobs = Blobs::of(&self.git);
        for (done, file) in files.iter().enumerate() {
            (self.progress)(SyncStep::Packing(done, files.len()));
            match self.prepare_file(file, &mut screening, has_branch)? {
                Sending::File(bytes, stamp) => self.pack(&mut outgoing, file, bytes, stamp)?,
                // The remote's version stays, and must lose what was forgotten all the same.
                Sending::HeldBack if self.base.must_purge => {
                    let Some(known) = self.base.files.get(&file.name) else { continue };
                    let theirs = blobs.read(&known.blob, u64::MAX)?;
                    let purged =
                        theirs.clone().and_then(|bytes| screening.purge.apply(file, bytes));
                    if purged != theirs {
                        self.pack(&mut outgoing, file, purged, None)?;
                    }
                }
                Sending::HeldBack | Sending::Nothing => {}
            }
        }
        Ok(outgoing)
    }

    /// What was forgotten is first purged from our own copy.
    fn prepare_file(
        &mut self,
        file: &SyncedFile,
        screening: &mut Screening,
        has_branch: bool,
    ) -> Result<Sending> {
        let path = file.path(&self.home.root);
        if let Some(obstacle) = file.obstacle(&screening.purge.current) {
            self.report.note(format!("{} was not sent, because {obstacle}", path.display()));
            if self.base.must_purge {
                purge_file(self.home, file.format(), &path, &screening.purge).or_trace();
            }
            return Ok(Sending::HeldBack);
        }
        let mut withheld = Unconfirmed::load(self.home)?;
        let (mut bytes, mut stamp) = match self.unwritten.get(&file.name) {
            Some(None) => return Ok(Sending::Nothing),
            Some(merged) => (merged.clone(), None),
            None => self.purge_own(file, screening)?,
        };
        // A prompt may have been logged, or found to be blocked, while the file was read.
        withheld.0.extend(Unconfirmed::load(self.home)?.0);
        if let Some(whole) = bytes.as_deref().filter(|_| !withheld.0.is_empty()).map(text::decode)
            && let Some(rest) = file.format().purge(self.home, &path, &whole, &withheld)
            && rest != whole
        {
            (bytes, stamp) = (Some(rest.into_bytes()), None);
        }
        let known = self.base.files.get_mut(&file.name);
        let synced = known.as_ref().map(|known| &known.outline[..]);
        let is_same = known.as_ref().map(|known| known.content) == bytes.as_ref().map(Id::of);
        // Another machine may have deleted the file that a new data home starts with.
        let is_mere_default = known.is_none()
            && has_branch
            && bytes.as_ref().is_some_and(|bytes| file.is_untouched_default(bytes));
        if is_same || is_mere_default {
            known.into_iter().for_each(|known| known.stamp = stamp);
            return Ok(Sending::Nothing);
        }
        let excluded =
            screening.excluded.projects_in(file, bytes.as_deref().unwrap_or_default(), synced);
        if excluded.is_empty() {
            return Ok(Sending::File(bytes, stamp));
        }
        self.report.excluded.extend(excluded);
        Ok(Sending::HeldBack)
    }

    /// Returns the file's bytes, and its stamp if any later change will show in that.
    fn purge_own(
        &mut self,
        file: &SyncedFile,
        screening: &mut Screening,
    ) -> Result<(Option<Vec<u8>>, Option<FileStamp>)> {
        let stamp = FileStamp::of(&file.path(&self.home.root)).filter(FileStamp::is_settled);
        let synced = self.base.files.get(&file.name).map(|known| known.content);
        let rewrite = file.rewrite(self.home, |stored| {
            screening.purge.keep_current()?;
            self.ensure_no_loss(file, stored)?;
            let is_as_synced = synced == stored.map(Id::of);
            let stored = stored.map(<[u8]>::to_vec);
            if is_as_synced && !self.base.must_purge && !screening.twins.are_in(file) {
                return Ok(stored);
            }
            let purged = stored.and_then(|bytes| screening.purge.apply(file, bytes));
            Ok(purged.map(|bytes| screening.twins.drop_from(file, bytes)))
        })?;
        screening.twins.note_dropped(&rewrite.lock, file);
        let stamp = if rewrite.changes_anything() { None } else { stamp };
        Ok((rewrite.finish()?, stamp))
    }

    fn pack(
        &mut self,
        outgoing: &mut Outgoing,
        file: &SyncedFile,
        bytes: Option<Vec<u8>>,
        stamp: Option<FileStamp>,
    ) -> Result<()> {
        let mut known = bytes.as_ref().map(|bytes| SyncedVersion::new(file, String::new(), bytes));
        if !self.home.is_dry_run()
            && let Some((known, bytes)) = known.as_mut().zip(bytes)
        {
            let commit = match &mut outgoing.commit {
                Some(commit) => commit,
                None => outgoing.commit.insert(self.git.commit()?),
            };
            known.blob = commit.add_blob(&bytes)?;
            known.stamp = stamp;
        }
        let outline = |known: Option<&SyncedVersion>| known.map(|known| known.outline.clone());
        outgoing.moved.count_outlines(
            file,
            outline(self.base.files.get(&file.name)),
            outline(known.as_ref()),
        );
        outgoing.changes.insert(file.name.clone(), known);
        Ok(())
    }
}
