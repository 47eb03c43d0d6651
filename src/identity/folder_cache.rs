//! Finding a name in any letter case means listing its folder, and one of a session's parent
//! folders may hold thousands of files. So what was found is kept until the folder changes.

use std::fs;
use std::path::{Path, PathBuf};

use jiff::{SignedDuration, Timestamp};

use crate::home::{Caches, Home, state};
use crate::id::Id;
use crate::trace::OrTrace;

/// File systems keep coarse times, so a folder that changed this recently could change again and
/// not show it.
const SETTLING: SignedDuration = SignedDuration::from_secs(2);

/// The names found in each folder, under a hash of the folder, its time and the names wanted.
type NamesByFolder = Vec<(Id, Vec<String>)>;

pub struct FolderCache {
    path: PathBuf,
    now: Timestamp,
    earlier: NamesByFolder,
    found: NamesByFolder,
}

impl FolderCache {
    /// For the sessions that start in this folder.
    pub fn load(home: &Home, start: &Path) -> Self {
        let path = state::recent_folder(home)
            .join(format!("folders-{}", Id::of(start.as_os_str().as_encoded_bytes())));
        Self {
            earlier: state::load(home, &path).unwrap_or_default(),
            found: Vec::new(),
            now: home.now(),
            path,
        }
    }

    /// Keeps only the folders that were asked for this time.
    pub fn keep(self, caches: &mut Caches) {
        if self.found != self.earlier {
            caches.put(self.path, &self.found);
        }
    }

    /// The folder's entries that have one of these names, in any letter case.
    pub fn find(&mut self, folder: &Path, wanted: &[&str]) -> Vec<String> {
        let key = settled_key(folder, wanted, self.now);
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
