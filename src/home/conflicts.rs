//! A data home that is synced by other means can have conflict markers, or conflict copies beside a
//! file. Both are read as if their sides had been merged.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::{Disk, FileVersion, Format, Lock, file_version, merge_versions};
use crate::merge::conflict_markers;

/// What Syncthing, Dropbox or Nextcloud, and git's merge tool add to a name.
const SIGNS: [&str; 4] = [".sync-conflict-", "conflicted copy", "_LOCAL_", "_REMOTE_"];

/// A folder's version, and each copy in it with its original.
type CopiesInFolder = (Option<FileVersion>, Vec<(PathBuf, PathBuf)>);

thread_local! {
    /// Listing years of logs is too slow to do for each of them.
    static LISTINGS: RefCell<HashMap<PathBuf, CopiesInFolder>> = RefCell::default();
}

/// The name of the file that this is a conflict copy of.
pub fn original_of(name: &str) -> Option<String> {
    let before = &name[..SIGNS.iter().find_map(|sign| name.find(sign))?];
    let stem = before.rsplit_once(" (").map_or(before, |(stem, _)| stem);
    Some(format!("{stem}.{}", name.rsplit_once('.')?.1))
}

/// Each copy in the folder, with its original.
pub fn copies_in(folder: &Path) -> Vec<(PathBuf, PathBuf)> {
    let list = || {
        let names = std::fs::read_dir(folder)
            .into_iter()
            .flatten()
            .flatten()
            .map(|entry| entry.file_name());
        // Years of logs need not be searched for signs, since their names are too short to hold one.
        let long_names = names.filter(|name| name.len() > "2026-01-29.md".len());
        let mut copies: Vec<_> = long_names
            .filter_map(|name| {
                Some((folder.join(&name), folder.join(original_of(name.to_str()?)?)))
            })
            .collect();
        copies.sort();
        copies
    };
    let version = file_version(folder);
    LISTINGS.with_borrow_mut(|listings| {
        if listings.get(folder).is_none_or(|(listed, _)| *listed != version) {
            listings.insert(folder.to_owned(), (version, list()));
        }
        listings[folder].1.clone()
    })
}

pub fn copies_of(path: &Path) -> Vec<PathBuf> {
    let copies = copies_in(path.parent().unwrap_or(path)).into_iter();
    copies.filter(|(_, original)| original == path).map(|(copy, _)| copy).collect()
}

/// The text of the file at `path`, merged with all its sides. With no conflict it stays as it is.
pub fn with_all_sides(format: &dyn Format, path: &Path, file: String) -> Result<String> {
    let mut whole = without_conflict_markers(format, &file).unwrap_or(file);
    for copy in copies_of(path) {
        let copy = Disk::default().read_text(&copy)?.unwrap_or_default();
        let copy = without_conflict_markers(format, &copy).unwrap_or(copy);
        whole = merge_versions(format, None, &whole, &copy).text;
    }
    Ok(whole)
}

/// Both sides as one file. `None` if it has no conflict.
pub fn without_conflict_markers(format: &dyn Format, file: &str) -> Option<String> {
    let [ours, theirs] =
        conflict_markers::sides(file, |lines, hunks| format.keep_real_conflicts(lines, hunks))?;
    Some(merge_versions(format, None, &ours, &theirs).text)
}

/// For when the file has been written with all its sides. A copy that stayed would bring back what
/// was removed.
pub fn remove_copies(lock: &Lock, path: &Path) -> Result<()> {
    copies_of(path).iter().try_for_each(|copy| lock.remove(copy))
}
