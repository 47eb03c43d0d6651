//! What this machine and the remote last had in common. A merge needs it to tell a deletion on one
//! side from an addition on the other. It has hashes, and no text.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::SyncedFile;
use super::pushes::{Pushes, random_name};
use crate::home::{Home, Lock, state};
use crate::id::Id;
use crate::merge::PartHash;
use crate::platform;
use crate::trace::OrTrace;

/// A base of another layout counts as lost, and the next sync is then a first one.
const LAYOUT: &str = "klaus sync base 1";

/// A file can change again within one tick of its file system's clock, and the coarsest has 2 s.
const CLOCK_TICK: Duration = Duration::from_secs(2);

/// By each file's name. `None` for one that goes.
pub type Changes = BTreeMap<String, Option<SyncedVersion>>;

#[derive(Default, Serialize, Deserialize)]
pub struct Base {
    pub machine: String,
    /// The commit that all of `files` are from. `None` while a merge is under way.
    pub tip: Option<String>,
    /// The last commit that was known to be free of forgotten text.
    pub clean_tip: Option<String>,
    pub history: Pushes,
    pub files: BTreeMap<String, SyncedVersion>,
    /// The branch also has files that are not ours, which the next commit leaves out.
    pub has_strays: bool,
    /// Files that were being merged. After a kill, they may or may not have been written.
    pub merging: Changes,
    /// A push that may or may not have landed.
    pub pushing: Option<(Pushes, Changes)>,
    /// Something was forgotten elsewhere, and our files may still have it.
    pub must_purge: bool,
    /// Our git objects may.
    pub must_prune: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct SyncedVersion {
    /// git's name for the bytes.
    pub blob: String,
    pub content: Id,
    pub outline: Vec<PartHash>,
    /// Present if our file had these bytes while it looked like this.
    pub stamp: Option<FileStamp>,
}

/// A file's length, and when it was last written or put there.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct FileStamp {
    pub length: u64,
    modified: Duration,
    touched: Duration,
}

impl FileStamp {
    pub fn of(path: &Path) -> Option<Self> {
        let metadata = path.metadata().ok()?;
        let since_1970 =
            |time: SystemTime| time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
        Some(Self {
            length: metadata.len(),
            modified: since_1970(metadata.modified().or_trace()?),
            touched: since_1970(platform::last_touched(&metadata).or_trace()?),
        })
    }

    /// Whether any later change will show.
    pub fn is_settled(&self) -> bool {
        SystemTime::UNIX_EPOCH + self.touched + CLOCK_TICK < SystemTime::now()
    }
}

impl SyncedVersion {
    pub fn new(file: &SyncedFile, blob: String, bytes: &[u8]) -> Self {
        Self { blob, content: Id::of(bytes), outline: file.outline(bytes), stamp: None }
    }
}

/// The base is too big to save after each file, so this lists those of `merging` that are done.
fn progress_path(home: &Home) -> PathBuf {
    home.sync_folder().join("merged")
}

fn progress_line(name: &str, version: Option<&SyncedVersion>) -> String {
    format!("{}\n", Id::of(name).and(version.map_or("", |known| &known.blob)))
}

impl Base {
    /// For a machine that has nothing in common with the remote.
    pub fn first() -> Self {
        Self { machine: random_name(), ..Self::default() }
    }

    pub fn load(home: &Home) -> Self {
        let file = home.read(&home.merge_base()).or_trace().flatten().unwrap_or_default();
        let whole = file
            .split_last_chunk()
            .filter(|(encoded, sum)| **sum == Id::of(LAYOUT).and(encoded).to_bytes());
        let base = whole.and_then(|(encoded, _)| postcard::from_bytes(encoded).or_trace());
        let mut base = base.unwrap_or_else(Self::first);
        let done = home.read_text(&progress_path(home)).or_trace().flatten().unwrap_or_default();
        let is_done = |(name, version): &(String, Option<SyncedVersion>)| {
            done.contains(&progress_line(name, version.as_ref()))
        };
        let (merged, unsure) = std::mem::take(&mut base.merging).into_iter().partition(is_done);
        base.merging = unsure;
        base.apply(merged);
        base
    }

    pub fn save(&self, home: &Home) -> Result<()> {
        let mut encoded = state::encode(self)?;
        encoded.extend(Id::of(LAYOUT).and(&encoded).to_bytes());
        home.replace_own(&home.merge_base(), &encoded)?;
        home.lock()?.remove(&progress_path(home))
    }

    pub fn note_merged(&self, lock: &Lock, name: &str) -> Result<()> {
        let line = progress_line(name, self.merging.get(name).and_then(Option::as_ref));
        lock.disk.append(&progress_path(lock), "", &line)
    }

    pub fn apply(&mut self, changes: Changes) {
        for (name, known) in changes {
            match known {
                Some(known) => self.files.insert(name, known),
                None => self.files.remove(&name),
            };
        }
    }
}

/// When the last sync that got to its end began, and when the base was last saved.
#[derive(Default)]
pub struct SyncTimes {
    began: Option<Duration>,
    saved: Option<Duration>,
}

impl SyncTimes {
    fn path(home: &Home) -> PathBuf {
        home.sync_folder().join("began")
    }

    pub fn load(home: &Home) -> Self {
        let began = home
            .read_text(&Self::path(home))
            .or_trace()
            .flatten()
            .and_then(|text| text.trim().parse().ok());
        Self {
            began: began.map(Duration::from_millis),
            saved: FileStamp::of(&home.merge_base()).map(|stamp| stamp.touched),
        }
    }

    pub fn save(lock: &Lock, began: SystemTime) -> Result<()> {
        let began = began.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
        lock.disk.refresh(&Self::path(lock), format!("{}\n", began.as_millis()).as_bytes())
    }

    /// A backup that is put back mostly keeps its files' times, and an edit never does.
    pub fn is_older_than_last_sync(&self, stamp: Option<FileStamp>) -> bool {
        stamp.zip(self.began).is_some_and(|(stamp, began)| stamp.modified < began)
    }

    pub fn was_written_since(&self, stamp: Option<FileStamp>) -> bool {
        stamp.zip(self.saved).is_some_and(|(stamp, saved)| stamp.touched > saved)
    }
}
