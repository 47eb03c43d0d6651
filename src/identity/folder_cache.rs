//! Finding a name in any letter case means listing its folder, and one of a session's parent
//! folders may hold thousands of files. So what was found is kept until the folder changes.

use std::fs;
use std::path::Path;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use crate::id::Id;
use crate::trace::OrTrace;

/// File systems keep coarse times, so a folder that changed this recently could change again and
/// not show it.
const SETTLING: SignedDuration = SignedDuration::from_secs(2);

#[derive(Default, Serialize, Deserialize)]
pub struct FolderCache {
    /// The names found, under a hash of the folder, its time and the names wanted.
    found: Vec<(Id, Vec<String>)>,
    #[serde(skip)]
    earlier: Vec<(Id, Vec<String>)>,
}

impl FolderCache {
    /// Keeps, from here on, only the folders that are asked for again.
    pub fn begin(&mut self) {
        self.earlier = std::mem::take(&mut self.found);
    }

    /// The folder's entries that have one of these names, in any letter case.
    pub fn find(&mut self, folder: &Path, wanted: &[&str], now: Timestamp) -> Vec<String> {
        let key = settled_key(folder, wanted, now);
        let remembered = self.earlier.iter().find(|(earlier, _)| Some(*earlier) == key);
        let names = remembered.map_or_else(|| list(folder, wanted), |(_, names)| names.clone());
        self.found.extend(key.map(|key| (key, names.clone())));
        names
    }
}

/// `None` for a folder that changed too recently for its time to be trusted.
fn settled_key(folder: &Path, wanted: &[&str], now: Timestamp) -> Option<Id> {
    let modified = folder.metadata().and_then(|metadata| metadata.modified()).or_trace()?;
    let modified = Timestamp::try_from(modified).or_trace()?;
    let folder =
        Id::of(folder.as_os_str().as_encoded_bytes()).and(modified.as_nanosecond().to_le_bytes());
    (now.duration_since(modified) > SETTLING).then(|| wanted.iter().fold(folder, Id::and))
}

fn list(folder: &Path, wanted: &[&str]) -> Vec<String> {
    let entries =
        fs::read_dir(folder).or_trace().into_iter().flatten().filter_map(OrTrace::or_trace);
    let mut names: Vec<_> = entries
        .filter_map(|entry| entry.file_name().into_string().ok())
        .filter(|name| wanted.iter().any(|wanted| name.eq_ignore_ascii_case(wanted)))
        .collect();
    names.sort();
    names
}
