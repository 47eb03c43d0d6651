//! Merges another data home into this one, as a first sync would. Nothing is deleted, but for what
//! either has forgotten.

use std::path::Path;

use anyhow::Result;

use super::cleaning::{cleaned, without_entries_of_other_days};
use super::files::Kind;
use super::incoming::merge_file_versions;
use super::{Report, SyncedFile, all_in, stored};
use crate::home::{Disk, Home, Lock, conflicts, state};
use crate::log::{self, Logs, forgotten};
use crate::{platform, text};

pub fn is_data_home(folder: &Path) -> bool {
    let has = |kind| all_in(folder).is_ok_and(|files| files.iter().any(|file| file.kind == kind));
    folder.join("conversations").is_dir() && (has(Kind::Log) || has(Kind::Identity))
}

/// Given this home's own folder, it merges the sides of each conflict.
pub fn import_home(home: &Home, root: &Path, progress: &dyn Fn(usize, usize)) -> Result<Report> {
    home.require_privacy()?;
    home.ensure_created()?;
    let files = all_in(root)?;
    let mut report = Report::default();
    let is_own =
        platform::real_path(root)? == platform::real_path(home.root.as_path()).unwrap_or_default();
    let forgotten_before = home.read_text(&home.forgotten())?.unwrap_or_default();
    for (done, file) in files.iter().enumerate() {
        progress(done, files.len());
        let path = file.path(root);
        let has_link = path.ancestors().take_while(|part| *part != root).any(Path::is_symlink);
        let fits = path
            .metadata()
            .is_ok_and(|found| found.is_file() && found.len() <= file.limit_mib() << 20);
        if is_own {
            merge_into(home, file, None, &mut report)?;
        } else if has_link || !fits {
            report.note(format!(
                "{} was left out, because it is a link or is over {} MiB",
                path.display(),
                file.limit_mib()
            ));
        } else if let Some(bytes) = Disk::default().read(&path)? {
            merge_into(home, file, Some(bytes_of_all_sides(file, &path, bytes)?), &mut report)?;
        }
    }
    let forgotten_now = home.read_text(&home.forgotten())?.unwrap_or_default();
    if forgotten::hides_more(&forgotten_before, &forgotten_now) {
        all_in(home.root.as_path())?
            .iter()
            .try_for_each(|file| merge_into(home, file, None, &mut report))?;
        let lock = log::lock(home)?;
        state::remove_all_quotations(&lock)?;
        stored::note_forgetting(&lock)?;
    }
    Ok(report)
}

/// Leaves our file with one side and nothing forgotten, and with what `theirs` adds to it.
fn merge_into(
    home: &Home,
    file: &SyncedFile,
    theirs: Option<Vec<u8>>,
    report: &mut Report,
) -> Result<()> {
    let lock = log::lock(home)?;
    let path = file.path(home.root.as_path());
    let stored = file.read(home)?;
    let mut merged =
        stored.clone().map(|bytes| bytes_of_all_sides(file, &path, bytes)).transpose()?;
    if let Some(theirs) = theirs {
        let theirs =
            without_entries_of_other_days(home, file, &theirs, |_, _| true).unwrap_or(theirs);
        let (both, has_clash) = merge_file_versions(file, None, merged.as_deref(), Some(&theirs));
        report.clashes.extend(has_clash.then(|| file.name.clone()));
        merged = both;
    }
    let logs = Logs::open(home)?;
    let merged = merged.and_then(|bytes| cleaned(home, &logs, file, bytes));
    if merged != stored {
        report.received.count(file, stored.as_deref(), merged.as_deref());
    }
    if home.is_dry_run() {
        return Ok(());
    } else if merged != stored {
        file.write(&lock, merged.as_deref())?;
    }
    conflicts::remove_copies(&lock, &path)?;
    drop(lock);
    if merged != stored {
        Lock::let_others_in();
    }
    Ok(())
}

/// A file with no conflict keeps its bytes.
fn bytes_of_all_sides(file: &SyncedFile, path: &Path, bytes: Vec<u8>) -> Result<Vec<u8>> {
    let stored = text::decode(&bytes);
    let whole = conflicts::with_all_sides(file.format(), path, stored.to_string())?;
    Ok(if whole == stored { bytes } else { whole.into_bytes() })
}
