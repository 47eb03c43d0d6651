//! Merges what has changed on the remote into our files.

use std::collections::{BTreeSet, HashSet};

use anyhow::Result;

use super::base::SyncedVersion;
use super::files::Kind;
use super::git::{Blobs, TreeEntry};
use super::merging::Versions;
use super::purging::Purge;
use super::pushes::MARKER;
use super::{SyncStep, SyncedFile, Syncing, guarding, merging, removed, stored};
use crate::home::FORGOTTEN_FILE;
use crate::id::Id;
use crate::log::forgotten;
use crate::merge::PartHash;
use crate::{home, text};

/// How much is read from git before it is merged.
const BATCH_FILES: usize = 500;
const BATCH_BYTES: usize = 16 << 20;

/// A file as the remote has it. `None` if it has been deleted there.
struct Arrival {
    file: SyncedFile,
    /// The remote's version. `None` if it has been deleted there.
    theirs: Option<Vec<u8>>,
    /// The text of the merge base, for a log that both sides have changed.
    base_text: Option<Vec<u8>>,
}

impl Syncing<'_> {
    /// Keeps the files of the remote's listing that are part of a memory.
    pub fn take_listing(&mut self, listing: Vec<TreeEntry>) {
        self.base.has_strays = false;
        self.remote_files.clear();
        for TreeEntry { name, blob, is_file } in
            listing.into_iter().filter(|listed| listed.name != MARKER)
        {
            match SyncedFile::named(&name) {
                Some(_) if is_file => _ = self.remote_files.insert(name, blob),
                Some(_) => self.pass_over(&name, "it is not a plain file"),
                None => self.pass_over(&name, "it is no part of a memory"),
            }
        }
    }

    /// Guards and merges the files that [come first](SyncedFile::comes_first), and then the others.
    pub fn receive(&mut self) -> Result<()> {
        let names: BTreeSet<_> = self
            .remote_files
            .keys()
            .chain(self.base.files.keys())
            .chain(self.base.merging.keys())
            .collect();
        let (first, others): (Vec<_>, Vec<_>) = names
            .into_iter()
            .filter_map(|name| SyncedFile::named(name))
            .partition(SyncedFile::comes_first);
        let unsure = std::mem::take(&mut self.base.merging);
        for (name, version) in &unsure {
            SyncedFile::named(name)
                .map_or(Ok(()), |file| self.settle_unsure(&file, version.as_ref()))?;
        }
        for mut files in [first, others] {
            self.guard(&files)?;
            files.retain(|file| {
                self.remote_files.get(&file.name)
                    != self.base.files.get(&file.name).map(|known| &known.blob)
            });
            self.merge_all(files)?;
        }
        Ok(())
    }

    fn merge_all(&mut self, files: Vec<SyncedFile>) -> Result<()> {
        let total = files.len();
        let mut left = files.into_iter().peekable();
        let mut blobs = Blobs::of(&self.git);
        while left.peek().is_some() {
            (self.progress)(SyncStep::Merging(total - left.len(), total));
            let mut batch = Vec::new();
            let mut size = 0;
            while batch.len() < BATCH_FILES
                && size < BATCH_BYTES
                && let Some(file) = left.next()
            {
                let arrival = self.fetch_file(file, &mut blobs)?;
                size +=
                    arrival.iter().flat_map(|arrival| &arrival.theirs).map(Vec::len).sum::<usize>();
                batch.extend(arrival);
            }
            self.merge_batch(batch)?;
        }
        if total > 0 { self.save_base() } else { Ok(()) }
    }

    /// `None` for a file that is passed over.
    fn fetch_file(&mut self, file: SyncedFile, blobs: &mut Blobs) -> Result<Option<Arrival>> {
        let blob = self.remote_files.get(&file.name).cloned();
        let theirs = blob.as_ref().map(|blob| blobs.read(blob, file.limit_bytes())).transpose()?;
        let objection = match &theirs {
            Some(None) => Some(format!("it is over the limit of {} MiB", file.limit_mib())),
            Some(Some(bytes))
                if file.kind == Kind::Config && !home::is_toml(&text::decode(bytes)) =>
            {
                Some("it cannot be read as a config".to_owned())
            }
            _ => None,
        };
        if let Some(objection) = objection {
            self.pass_over(&file.name, &objection);
            return Ok(None);
        }
        let theirs = theirs.flatten();
        if file.name == FORGOTTEN_FILE {
            let ours = self.home.read_text(&self.home.forgotten())?.unwrap_or_default();
            self.base.must_purge |=
                forgotten::hides_more(&ours, &text::decode(theirs.as_deref().unwrap_or_default()));
        }
        let base_text = match self.base.files.get(&file.name) {
            Some(known)
                if file.kind == Kind::Log && self.findings.seen.contains_key(&file.name) =>
            {
                blobs.read_if_there(&known.blob)?
            }
            _ => None,
        };
        let version =
            blob.zip(theirs.as_ref()).map(|(blob, bytes)| SyncedVersion::new(&file, blob, bytes));
        self.base.merging.insert(file.name.clone(), version);
        Ok(Some(Arrival { file, theirs, base_text }))
    }

    fn merge_batch(&mut self, batch: Vec<Arrival>) -> Result<()> {
        self.base.tip = None;
        self.save_base()?;
        let mut purge = Purge::open(self.home)?;
        for arrival in batch {
            self.merge_file(&mut purge, arrival)?;
        }
        let merged = std::mem::take(&mut self.base.merging);
        self.base.apply(merged);
        Ok(())
    }

    fn merge_file(
        &mut self,
        purge: &mut Purge,
        Arrival { file, theirs, base_text }: Arrival,
    ) -> Result<()> {
        let home = self.home;
        let mut has_unwanted = false;
        let mut outlines = [None, None];
        let mut losing = None;
        let rewrite = file.rewrite(home, |stored| {
            purge.keep_current()?;
            self.ensure_no_loss(&file, stored)?;
            let [ours, arrived] =
                [stored, theirs.as_deref()].map(|side| purge.apply(&file, side?.to_vec()));
            has_unwanted = arrived != theirs;
            let versions = Versions {
                base: self.base.files.get(&file.name),
                base_text: base_text.as_deref(),
                ours: ours.as_deref(),
                theirs: arrived.as_deref(),
            };
            let mut merged = merging::merge(&file, versions, &mut self.report);
            if merged != arrived && merged != ours {
                merged = merged.and_then(|bytes| purge.apply(&file, bytes));
            }
            outlines = [stored, merged.as_deref()].map(|bytes| Some(file.outline(bytes?)));
            losing = ours.filter(|ours| {
                file.kind != Kind::Set
                    && !file.is_untouched_default(ours)
                    && guarding::lacks_any(outlines[1].as_deref(), &file.outline(ours))
            });
            Ok(merged)
        })?;
        // The remote has what was forgotten, as a new one does that another machine has filled.
        if has_unwanted {
            stored::ask_for_new_history(&rewrite.lock)?;
        }
        let [before, after] = outlines;
        self.findings.seen.insert(file.name.clone(), after.clone());
        let is_changed = rewrite.changes_anything();
        if is_changed {
            self.report.received.count_outlines(&file, before, after);
        }
        if home.is_dry_run() {
            let merged = rewrite.finish()?;
            self.unwritten.insert(file.name, if merged == theirs { None } else { merged });
        } else if is_changed {
            if let Some(ours) = losing {
                removed::keep(&rewrite.lock, &purge.current.filter, &file, &ours)?;
            }
            rewrite.finish()?;
            self.base.note_merged(&home.lock()?, &file.name)?;
        }
        Ok(())
    }

    /// Ignores a file of the remote's. If we have one of that name, the next push replaces it with ours.
    fn pass_over(&mut self, name: &str, why: &str) {
        self.base.files.remove(name);
        self.remote_files.remove(name);
        self.base.has_strays = true;
        self.report.note(format!(
            "{} on the remote was left out, because {why}",
            text::excerpt(name, 100)
        ));
    }

    /// An earlier run was killed while it merged this version, maybe before writing our file. If our
    /// file has that version's changes it was written, and the version becomes the merge base.
    fn settle_unsure(&mut self, file: &SyncedFile, version: Option<&SyncedVersion>) -> Result<()> {
        let ours = file.read(self.home)?;
        let items = |outline: Option<&Vec<PartHash>>| {
            outline.into_iter().flatten().copied().collect::<HashSet<_>>()
        };
        let old = items(self.base.files.get(&file.name).map(|known| &known.outline));
        let new = items(version.map(|known| &known.outline));
        let own = items(ours.as_ref().map(|bytes| file.outline(bytes)).as_ref());
        let is_whole_copy = ours.as_ref().map(Id::of) == version.map(|known| known.content);
        if is_whole_copy
            || old != new
                && old
                    .symmetric_difference(&new)
                    .all(|item| own.contains(item) == new.contains(item))
        {
            self.base.apply([(file.name.clone(), version.cloned())].into());
        }
        Ok(())
    }
}
