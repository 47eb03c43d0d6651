//! What this machine and the remote last had in common. By it a sync knows what the person has changed
//! here since. It has hashes, and no text.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::{Duration, SystemTime};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::SyncedFile;
use super::branch::Location;
use crate::home::{Home, state};
use crate::id::Id;
use crate::merge::PartHash;
use crate::platform;
use crate::trace::OrTrace;

/// A base of another layout counts as lost, and the next sync is then a first one.
const LAYOUT: &str = "klaus sync base 2";

/// A file can change again within one tick of its file system's clock, and the coarsest has 2 s.
const CLOCK_TICK: Duration = Duration::from_secs(2);

#[derive(Default, Serialize, Deserialize)]
pub struct Base {
    pub files: BTreeMap<String, SyncedVersion>,
    /// The archive up to which `files` are all that an encrypted remote has.
    pub archive: Option<String>,
    /// The last commit that was known to be free of forgotten text.
    pub clean_tip: Option<String>,
    /// A merge has begun, so our files may have lines of the remote's that `files` lack.
    pub is_merging: bool,
    /// The last sync listed what is gone by hand, and the person has yet to answer.
    pub has_asked: bool,
    /// Something was forgotten elsewhere, and our files may still have it.
    pub must_purge: bool,
    /// Our git objects may.
    pub must_prune: bool,
    pub pushes: u64,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct SyncedVersion {
    pub location: Location,
    pub content: Id,
    pub outline: Vec<PartHash>,
    /// Present if our file had these bytes while it looked like this.
    pub stamp: Option<FileStamp>,
}

/// A file's length, and when it was last written or put there.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct FileStamp {
    length: u64,
    modified: Duration,
    touched: Duration,
}

impl FileStamp {
    /// `None` also for a file that is so new that a further change might not show.
    pub fn of(path: &Path) -> Option<Self> {
        let metadata = path.metadata().ok()?;
        let touched = platform::last_touched(&metadata).or_trace()?;
        let since_1970 =
            |time: SystemTime| time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
        (touched + CLOCK_TICK < SystemTime::now()).then_some(Self {
            length: metadata.len(),
            modified: since_1970(metadata.modified().or_trace()?),
            touched: since_1970(touched),
        })
    }
}

impl SyncedVersion {
    pub fn new(file: &SyncedFile, location: Location, bytes: &[u8]) -> Self {
        Self { location, content: Id::of(bytes), outline: file.outline(bytes), stamp: None }
    }
}

impl Base {
    pub fn load(home: &Home) -> Self {
        let file = home.read(&home.merge_base()).or_trace().flatten().unwrap_or_default();
        let whole = file
            .split_last_chunk()
            .filter(|(encoded, sum)| **sum == Id::of(LAYOUT).and(encoded).to_bytes());
        whole.and_then(|(encoded, _)| postcard::from_bytes(encoded).or_trace()).unwrap_or_default()
    }

    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let mut encoded = state::encode(self)?;
        encoded.extend(Id::of(LAYOUT).and(&encoded).to_bytes());
        Ok(encoded)
    }

    pub fn save(&self, home: &Home) -> Result<()> {
        if home.is_dry_run() {
            Ok(())
        } else {
            home.replace_own(&home.merge_base(), &self.to_bytes()?)
        }
    }

    /// Whether our file is sure to be as it was synced, without reading it.
    pub fn vouches_for(&self, home: &Home, file: &SyncedFile) -> bool {
        let stamp = self.files.get(&file.name).and_then(|known| known.stamp);
        stamp.is_some() && stamp == FileStamp::of(&file.path(&home.root))
    }
}
