//! Finding a name in any letter case means listing its folder, and one of a session's parent folders may hold
//! thousands of files. So what was found is kept until the folder changes.

use std::fs;
use std::path::Path;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use crate::model::Id;

/// File systems keep coarse times, so a folder that changed this recently could change again and not show it.
const SETTLING: SignedDuration = SignedDuration::from_secs(2);

#[derive(Default, Serialize, Deserialize)]
pub struct Listings {
    /// The names found, under a hash of the folder, its time and the names wanted.
    found: Vec<(Id, Vec<String>)>,
    #[serde(skip)]
    earlier: Vec<(Id, Vec<String>)>,
}

impl Listings {
    /// Keeps, from here on, only the folders that are asked for again.
    pub(super) fn begin(&mut self) {
        self.earlier = std::mem::take(&mut self.found);
    }

    /// The folder's entries that have one of these names, in any letter case.
    pub(super) fn find(&mut self, folder: &Path, wanted: &[&str], now: Timestamp) -> Vec<String> {
        let modified = folder
            .metadata()
            .and_then(|metadata| metadata.modified())
            .ok()
            .and_then(|time| Timestamp::try_from(time).ok());
        let key = modified.filter(|&modified| now.duration_since(modified) > SETTLING).map(|modified| {
            let folder = Id::of(folder.as_os_str().as_encoded_bytes()).and(modified.as_nanosecond().to_le_bytes());
            wanted.iter().fold(folder, Id::and)
        });
        let names = self
            .earlier
            .iter()
            .find(|(earlier, _)| Some(*earlier) == key)
            .map(|(_, names)| names.clone())
            .unwrap_or_else(|| {
                let names = fs::read_dir(folder)
                    .into_iter()
                    .flatten()
                    .flatten()
                    .filter_map(|entry| entry.file_name().into_string().ok());
                let mut names: Vec<_> =
                    names.filter(|name| wanted.iter().any(|wanted| name.eq_ignore_ascii_case(wanted))).collect();
                names.sort();
                names
            });
        self.found.extend(key.map(|key| (key, names.clone())));
        names
    }
}
