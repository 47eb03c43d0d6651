//! A data home that is synced by other means can have conflict markers, or conflict copies beside a
//! file. Both are read as if their sides had been merged.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::Result;
use jiff::civil::Date;

use super::{Disk, FileVersion, Format, Home, Lock, file_version, merge_versions};
use crate::merge::conflict_markers;
use crate::text;

/// The files whose numbered namesakes are copies, beside the logs. Any other `NOTES 2.md` may be the
/// person's own.
const OWN_STEMS: &str = "important forgotten projects config IDENTITY SOUL USER";

/// A command that rewrites every log changes their folder each time. It spends no more than one part
/// in this many on listing that again.
const LISTING_SHARE: u32 = 20;

struct KnownCopies {
    folder: Option<FileVersion>,
    /// Until then it holds even if the folder has changed.
    trusted_until: Instant,
    /// Each with its original.
    copies: Vec<(PathBuf, PathBuf)>,
}

thread_local! {
    /// Listing years of logs is too slow to do for each of them.
    static LISTINGS: RefCell<HashMap<PathBuf, KnownCopies>> = RefCell::default();
}

/// The name of the file that this is a conflict copy of.
pub fn original_of(name: &str) -> Option<String> {
    let (stem, extension) = name.rsplit_once('.')?;
    let is_number = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    let by_syncthing = || Some(stem.split_once(".sync-conflict-")?.0);
    let by_dropbox = || {
        let (original, _) =
            stem.split_once(" (").filter(|(_, remark)| remark.contains("conflicted copy"))?;
        Some(original)
    };
    let by_git = || {
        let (original, process) =
            stem.split_once("_LOCAL_").or_else(|| stem.split_once("_REMOTE_"))?;
        is_number(process).then_some(original)
    };
    // iCloud writes `NAME 2`, and Google Drive `NAME (1)`.
    let by_number = || {
        let (original, number) = stem.rsplit_once(' ')?;
        let is_ours = text::is_among(original, OWN_STEMS) || original.parse::<Date>().is_ok();
        (is_ours
            && number.len() <= 4
            && is_number(number.trim_matches(['(', ')']))
            && number.parse().unwrap_or(0) < 100)
            .then_some(original)
    };
    let original = by_syncthing().or_else(by_dropbox).or_else(by_git).or_else(by_number)?;
    Some(format!("{original}.{extension}"))
}

/// Each copy in the folder, with its original.
pub fn copies_in(folder: &Path) -> Vec<(PathBuf, PathBuf)> {
    let list = || {
        let names = std::fs::read_dir(folder)
            .into_iter()
            .flatten()
            .flatten()
            .map(|entry| entry.file_name());
        // Years of logs need no closer look.
        let long_names = names.filter(|name| {
            name.len() != "2026-01-29.md".len() || name.as_encoded_bytes().contains(&b' ')
        });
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
        let began = Instant::now();
        let is_stale =
            |known: &KnownCopies| known.folder != version && known.trusted_until <= began;
        if listings.get(folder).is_none_or(is_stale) {
            let copies = list();
            let trusted_until = began + LISTING_SHARE * began.elapsed();
            listings
                .insert(folder.to_owned(), KnownCopies { folder: version, trusted_until, copies });
        }
        listings[folder].copies.iter().filter(|(copy, _)| copy.exists()).cloned().collect()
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

/// The same for the copies that there were before a [`Rewrite`](super::Rewrite). Any that has come since
/// may not have been merged.
pub fn remove_merged(home: &Home, copies: &[PathBuf]) -> Result<()> {
    if home.is_dry_run() {
        return Ok(());
    }
    copies.iter().try_for_each(|copy| home.lock()?.remove(copy))
}
