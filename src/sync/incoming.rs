//! Merges what has changed on the remote into our files.

use std::collections::{BTreeMap, HashSet};
use std::time::{Duration, Instant};

use anyhow::Result;

use super::base::SyncedVersion;
use super::cleaning::cleaned;
use super::files::Kind;
use super::git::TreeEntry;
use super::pushes::MARKER;
use super::{SyncStep, SyncedFile, Syncing};
use crate::home::{FORGOTTEN_FILE, Lock, merge_versions};
use crate::id::Id;
use crate::log::{Logs, forgotten};
use crate::merge::{Merged, PartHash};
use crate::text;

/// How much is read from git before it is merged.
const BATCH_FILES: usize = 500;
const BATCH_BYTES: usize = 16 << 20;

/// A hook waits for no more than this, and one file.
pub const SLICE: Duration = Duration::from_millis(50);

/// A file as the remote has it. `None` if it has been deleted there.
type Arrival = (SyncedFile, Option<Vec<u8>>);

impl Syncing<'_> {
    pub fn receive(&mut self, listing: Vec<TreeEntry>) -> Result<()> {
        let changed = self.changed_in(listing);
        let total = changed.len();
        let mut left = changed.into_iter().peekable();
        let mut blobs = if total > 0 { Some(self.git.blobs()?) } else { None };
        while let Some(blobs) = &mut blobs
            && left.peek().is_some()
        {
            (self.progress)(SyncStep::Merging(total - left.len(), total));
            let mut batch = Vec::<Arrival>::new();
            let mut size = 0;
            let earlier = std::mem::take(&mut self.base.merging);
            while batch.len() < BATCH_FILES
                && size < BATCH_BYTES
                && let Some((file, blob)) = left.next()
            {
                let bytes = blob
                    .as_ref()
                    .map(|blob| blobs.read(blob, file.limit_mib() << 20))
                    .transpose()?;
                if let Some(None) = bytes {
                    self.pass_over(
                        &file.name,
                        &format!("it is over the limit of {} MiB", file.limit_mib()),
                    );
                    continue;
                }
                let bytes = bytes.flatten();
                if let Some(unsure) = earlier.get(&file.name) {
                    self.settle_unsure(&file, unsure.as_ref())?;
                }
                if file.name == FORGOTTEN_FILE {
                    self.base.must_purge |= forgotten::hides_more(
                        &self.home.read_text(&self.home.forgotten())?.unwrap_or_default(),
                        &text::decode(bytes.as_deref().unwrap_or_default()),
                    );
                }
                let known = blob
                    .zip(bytes.as_ref())
                    .map(|(blob, bytes)| SyncedVersion::new(&file, blob, bytes));
                self.base.merging.insert(file.name.clone(), known);
                size += bytes.as_ref().map_or(0, Vec::len);
                batch.push((file, bytes));
            }
            self.merge_batch(batch)?;
        }
        self.base.merging.clear();
        if total > 0 { self.save_base() } else { Ok(()) }
    }

    /// The files that differ from the base, each with its blob unless it is gone.
    fn changed_in(&mut self, listing: Vec<TreeEntry>) -> Vec<(SyncedFile, Option<String>)> {
        let mut blobs = BTreeMap::new();
        self.base.has_strays = false;
        for TreeEntry { name, blob, is_file } in
            listing.into_iter().filter(|listed| listed.name != MARKER)
        {
            match SyncedFile::named(&name) {
                Some(_) if is_file => _ = blobs.insert(name, blob),
                Some(_) => self.pass_over(&name, "it is not a plain file"),
                None => self.pass_over(&name, "it is no part of a memory"),
            }
        }
        let names: HashSet<_> =
            blobs.keys().chain(self.base.files.keys()).chain(self.base.merging.keys()).collect();
        let differs = |name: &&String| {
            self.base.merging.contains_key(*name)
                || blobs.get(*name) != self.base.files.get(*name).map(|known| &known.blob)
        };
        let mut changed: Vec<_> = names
            .into_iter()
            .filter(differs)
            .filter_map(|name| Some((SyncedFile::named(name)?, blobs.get(name).cloned())))
            .collect();
        changed.sort_by(|(a, _), (b, _)| a.order().cmp(&b.order()));
        changed
    }

    /// Ignores a file of the remote's. If we have one of that name, the next push replaces it with ours.
    fn pass_over(&mut self, name: &str, why: &str) {
        self.base.files.remove(name);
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

    fn merge_batch(&mut self, batch: Vec<Arrival>) -> Result<()> {
        self.base.tip = None;
        self.save_base()?;
        let mut batch = batch.into_iter().peekable();
        while batch.peek().is_some() {
            let lock = self.lock()?;
            let started = Instant::now();
            let logs = Logs::open(self.home)?;
            while started.elapsed() < SLICE
                && let Some((file, theirs)) = batch.next()
            {
                self.merge_file(&lock, &logs, &file, theirs)?;
                if file.name == FORGOTTEN_FILE {
                    break;
                }
            }
            drop(lock);
            Lock::let_others_in();
        }
        let merged = std::mem::take(&mut self.base.merging);
        self.base.apply(merged);
        Ok(())
    }

    fn merge_file(
        &mut self,
        lock: &Lock,
        logs: &Logs,
        file: &SyncedFile,
        theirs: Option<Vec<u8>>,
    ) -> Result<()> {
        let ours = file.read(lock)?;
        let known = self.base.files.get(&file.name);
        let (merged, has_clash) =
            merge_file_versions(file, known, ours.as_deref(), theirs.as_deref());
        self.report.clashes.extend(has_clash.then(|| file.name.clone()));
        let merged = merged.and_then(|bytes| cleaned(lock, logs, file, bytes));
        if lock.is_dry_run() {
            self.unwritten
                .insert(file.name.clone(), if merged == theirs { None } else { merged.clone() });
        }
        if merged == ours {
            return Ok(());
        }
        self.report.received.count(file, ours.as_deref(), merged.as_deref());
        if !lock.is_dry_run() {
            file.write(lock, merged.as_deref())?;
            self.base.note_merged(lock, &file.name)?;
        }
        Ok(())
    }
}

/// The merged file, or `None` if it goes, and whether both versions of something were kept. A side
/// that is taken whole keeps its bytes.
pub fn merge_file_versions(
    file: &SyncedFile,
    known: Option<&SyncedVersion>,
    ours: Option<&[u8]>,
    theirs: Option<&[u8]>,
) -> (Option<Vec<u8>>, bool) {
    let whole = |side: Option<&[u8]>| (side.map(<[u8]>::to_vec), false);
    let is_unchanged = match known {
        Some(known) => ours.is_some_and(|ours| Id::of(ours) == known.content),
        None => ours.is_none_or(|ours| theirs.is_some() && file.is_untouched_default(ours)),
    };
    match (ours, theirs) {
        _ if is_unchanged || ours == theirs => whole(theirs),
        (Some(_), Some(theirs)) if known.is_none() && file.is_untouched_default(theirs) => {
            whole(ours)
        }
        // One side has deleted the file, and the other has changed it. Entries and pins can go one
        // by one, and any other file stays whole.
        (Some(_), None) | (None, Some(_)) if !matches!(file.kind, Kind::Log | Kind::Pins) => {
            whole(ours.or(theirs))
        }
        _ => {
            let default = file.default_text().map(|default| file.outline(default));
            let base = known.map(|known| &known.outline[..]).or(default.as_deref());
            let [ours, theirs] = [ours, theirs].map(|side| text::decode(side.unwrap_or_default()));
            let Merged { text, has_clash } = merge_versions(file.format(), base, &ours, &theirs);
            (Some(text.into_bytes()), has_clash)
        }
    }
}
