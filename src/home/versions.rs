//! Tells whether a file or a folder has changed, without reading it.

use std::fs::{DirEntry, Metadata};
use std::path::Path;
use std::time::{Duration, SystemTime};

use crate::platform;
use crate::trace::OrTrace;

/// The length, and the time of the last write in Unix nanoseconds.
pub type FileVersion = (u64, i64);

/// File systems keep coarse times, and the coarsest has steps of this length.
const CLOCK_TICK: Duration = Duration::from_secs(2);

/// Whatever is changed from now on gets a later time than this, in Unix nanoseconds.
pub fn settled_time() -> i64 {
    nanoseconds(SystemTime::now() - CLOCK_TICK).unwrap_or_default()
}

fn nanoseconds(time: SystemTime) -> Option<i64> {
    Some(jiff::Timestamp::try_from(time).or_trace()?.as_nanosecond() as i64)
}

/// `None` if there is no such file.
pub fn file_version(path: &Path) -> Option<FileVersion> {
    version(&path.metadata().ok()?)
}

/// The same from a folder's listing, which describes a link and not its target. On Windows it can
/// also be out of date.
pub fn listed_version(entry: &DirEntry) -> Option<FileVersion> {
    match entry.metadata() {
        Ok(metadata) if !metadata.is_symlink() && !cfg!(windows) => version(&metadata),
        _ => file_version(&entry.path()),
    }
}

fn version(metadata: &Metadata) -> Option<FileVersion> {
    Some((metadata.len(), nanoseconds(metadata.modified().or_trace()?)?))
}

/// A file that arrived by a copy counts, even if it kept its time of writing.
pub fn has_changed_since(path: &Path, since: i64) -> bool {
    let changed = path.metadata().and_then(|metadata| platform::last_touched(&metadata));
    changed.or_trace().and_then(nanoseconds).is_none_or(|changed| changed >= since)
}
