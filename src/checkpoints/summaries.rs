//! The checkpoints of one project that a new session could be given, without reading thousands of
//! files to find them.
//!
//! Which they are follows from the files alone. `state/summaries` remembers the answer, and the
//! folder's time of change shows when a file has come or gone by other means than our own.

use std::path::{Path, PathBuf};

use anyhow::Result;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::file::{self, write};
use super::{Checkpoint, saved_at};
use crate::home::{Caches, FileVersion, Home, Lock, file_version, has_changed_since, state};
use crate::id::NameHash;
use crate::trace::{OrTrace, trace};

/// More than a new session is told of, since a resumed one leaves itself out, and some may be deleted.
const NEWEST_KEPT: usize = 24;
/// Once deletions leave fewer, the whole folder is read again.
const FEWEST_LEFT: usize = 9;
/// Those, and the latest of each branch and worktree.
const MOST_KEPT: usize = 64;
/// A folder with no more files than this is simply read. That also finds one that was overwritten
/// in place.
const FEW_FILES: usize = 12;

/// What is remembered of a checkpoint. Its text is read from the file when it is needed.
#[derive(Clone, Serialize, Deserialize)]
pub struct Summary {
    pub file: String,
    pub session: NameHash,
    pub at: Timestamp,
    pub branch: NameHash,
    pub worktree: NameHash,
    pub has_substance: bool,
}

#[derive(Default, Serialize, Deserialize)]
pub struct SummaryCache {
    folder: Option<FileVersion>,
    /// Newest first.
    known: Vec<Summary>,
    has_few_files: bool,
}

impl SummaryCache {
    fn add(&mut self, home: &Home, path: &Path, checkpoint: &Checkpoint) {
        let Some(file) = path.file_name().and_then(|name| name.to_str()) else { return };
        self.known.retain(|known| known.file != file);
        self.known.insert(
            0,
            Summary {
                file: file.to_owned(),
                session: NameHash::of(Some(&checkpoint.session)),
                at: saved_at(home, checkpoint),
                branch: NameHash::of(checkpoint.activity.branch.as_deref()),
                worktree: NameHash::of(checkpoint.worktree.as_deref()),
                has_substance: checkpoint.has_substance(),
            },
        );
        self.known.sort_by_key(|known| std::cmp::Reverse(known.at));
        let mut kept = Vec::<Summary>::new();
        for known in self.known.drain(..) {
            let peers = || kept.iter().filter(|other| other.has_substance == known.has_substance);
            let is_wanted = match known.has_substance {
                true => {
                    peers().count() < NEWEST_KEPT
                        || !peers().any(|other| {
                            (other.branch, other.worktree) == (known.branch, known.worktree)
                        })
                }
                false => peers().count() < 2,
            };
            if is_wanted
                && kept.len() < MOST_KEPT
                && kept.iter().all(|other| other.session != known.session)
            {
                kept.push(known);
            }
        }
        self.known = kept;
    }
}

/// It holds no words, so it lies apart from the caches that `forget` clears.
fn cache_path(home: &Home, folder: &Path) -> PathBuf {
    home.state().join("summaries").join(folder.file_name().unwrap_or_default())
}

/// The folder's checkpoints that matter, newest first. With `distrusts_cache`, every file is read
/// again.
pub fn summaries(
    home: &Home,
    caches: &mut Caches,
    folder: &Path,
    distrusts_cache: bool,
) -> Result<Vec<Summary>> {
    let Some(version) = file_version(folder) else { return Ok(Vec::new()) };
    let saved = if distrusts_cache {
        None
    } else {
        state::load::<SummaryCache>(home, &cache_path(home, folder))
    };
    let mut cache = saved.filter(|cache| !cache.has_few_files).unwrap_or_default();
    if cache.folder == Some(version) {
        return Ok(cache.known);
    }
    let paths = file::in_folder(folder)?;
    let before = cache.known.len();
    cache.known.retain(|known| folder.join(&known.file).exists());
    let of_substance = cache.known.iter().filter(|known| known.has_substance).count();
    if cache.known.len() < before && of_substance < FEWEST_LEFT {
        cache = SummaryCache::default();
    }
    let since = cache.folder.map(|(_, modified)| modified);
    trace!("looking through the {} checkpoints of {}", paths.len(), folder.display());
    for path in paths.iter().filter(|path| since.is_none_or(|since| has_changed_since(path, since)))
    {
        if let Some(checkpoint) = file::load(home, path).or_trace().flatten()
            && !checkpoint.activity.is_empty()
        {
            cache.add(home, path, &checkpoint);
        }
    }
    cache.folder = Some(version);
    cache.has_few_files = paths.len() <= FEW_FILES;
    if !cache.has_few_files {
        caches.put(cache_path(home, folder), &cache);
    }
    Ok(cache.known)
}

/// Writes the checkpoint. If its folder's cache was up to date, it is added there too.
pub fn save(lock: &Lock, checkpoint: &Checkpoint, is_frozen: bool) -> Result<PathBuf> {
    let folder = file::folder(lock, &checkpoint.project);
    let cache = state::load::<SummaryCache>(lock, &cache_path(lock, &folder));
    let cache = cache.filter(|cache| cache.folder == file_version(&folder));
    let path = write(lock, checkpoint, is_frozen)?;
    if let Some(mut cache) = cache {
        cache.add(lock, &path, checkpoint);
        cache.folder = file_version(&folder);
        state::save(lock, &cache_path(lock, &folder), &cache).or_trace();
    }
    Ok(path)
}

#[test]
fn the_saved_layout_is_unchanged() {
    state::assert_layout_unchanged::<SummaryCache>("checkpoints");
}
