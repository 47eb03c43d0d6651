//! Version 1's merge base and journal. Without them, an edit that was not yet synced would meet its
//! old wording again, and a pin that was removed would come back.

use std::collections::{BTreeMap, HashSet};
use std::time::Duration;

use anyhow::Result;
use serde::Deserialize;

use crate::home::{Deletions, Lock, PINS_FILE, losses};
use crate::id::Id;
use crate::merge::{PartHash, PartKind};
use crate::sync::{Base, SyncedFile, SyncedVersion};
use crate::trace::OrTrace;

const LAYOUT: &str = "klaus sync base 1";

/// The count and the name of each machine's last push.
type Pushes = BTreeMap<String, (u64, String)>;
type Changes = BTreeMap<String, Option<OldVersion>>;

/// The encoding names no fields, so even those that are no longer needed must stand in their place.
#[derive(Deserialize)]
struct OldBase {
    _machine: String,
    _tip: Option<String>,
    clean_tip: Option<String>,
    _history: Pushes,
    files: BTreeMap<String, OldVersion>,
    _has_strays: bool,
    merging: Changes,
    _pushing: Option<(Pushes, Changes)>,
    must_purge: bool,
    must_prune: bool,
}

#[derive(Deserialize)]
struct OldVersion {
    blob: String,
    content: Id,
    /// Each part's key and hash, and whether it is an entry or a pin.
    outline: Vec<(Id, Id, bool)>,
    _stamp: Option<(u64, Duration, Duration)>,
}

pub fn convert(lock: &Lock) -> Result<()> {
    let stored = lock.read(&lock.merge_base())?.unwrap_or_default();
    let whole = stored
        .split_last_chunk()
        .filter(|(encoded, sum)| **sum == Id::of(LAYOUT).and(encoded).to_bytes());
    if let Some(old) = whole.and_then(|(it, _)| postcard::from_bytes::<OldBase>(it).or_trace()) {
        let mut base = Base {
            clean_tip: old.clean_tip,
            is_merging: !old.merging.is_empty(),
            must_purge: old.must_purge,
            must_prune: old.must_prune,
            ..Base::default()
        };
        for (name, version) in old.files {
            if let Some(file) = SyncedFile::named(&name) {
                base.files.insert(name, converted(lock, &file, version));
            }
        }
        lock.replace(&lock.merge_base(), base.to_bytes()?)?;
    }
    convert_journal(lock)?;
    for name in ["journal", "began", "merged", "excluded"] {
        lock.remove(&lock.sync_folder().join(name))?;
    }
    Ok(())
}

/// A sync learns the kind of each part from the remote's version, and needs ours only for a part that
/// is gone from both.
fn converted(lock: &Lock, file: &SyncedFile, old: OldVersion) -> SyncedVersion {
    let is_log = file.day().is_some();
    let ours = (!is_log).then(|| lock.read(&file.path(&lock.root)).or_trace()).flatten().flatten();
    let ours: HashSet<_> = file.outline(&ours.unwrap_or_default()).into_iter().collect();
    let part = |(key, hash, counts)| {
        let kind = match (counts, is_log) {
            (true, true) => PartKind::Entry,
            (true, false) => PartKind::Unnamed,
            (false, _) => PartKind::Line,
        };
        let part = PartHash { key, hash, kind };
        ours.get(&part).copied().unwrap_or(part)
    };
    let outline = old.outline.into_iter().map(part).collect();
    SyncedVersion { location: vec![old.blob], content: old.content, outline, stamp: None }
}

fn convert_journal(lock: &Lock) -> Result<()> {
    let journal = lock.read_text(&lock.sync_folder().join("journal"))?.unwrap_or_default();
    let pins = SyncedFile::named(PINS_FILE).zip(lock.read(&lock.pins())?);
    let pins = pins.map(|(file, bytes)| file.outline(&bytes)).unwrap_or_default();
    let mut deletions = Deletions::load(lock)?;
    for line in journal.lines() {
        match line.split_once(' ') {
            Some(("created", name)) => losses::note(lock, name)?,
            Some(("removed", id)) => {
                let id = Id::from_label(id);
                // It may have been pinned again since.
                deletions.set_item(PINS_FILE, id, pins.iter().all(|pin| pin.id() != Some(id)));
            }
            _ => {}
        }
    }
    deletions.save(lock)
}
