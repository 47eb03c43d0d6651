//! Merges another data home into this one, as a first sync would. Nothing is deleted, but for what
//! either has forgotten.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;

use super::files::{Kind, SyncedFile};
use super::merging::Versions;
use super::purging::Purge;
use super::report::Report;
use super::twins::Twins;
use super::{all_in, merging, purging, stored};
use crate::home::{Disk, Home, conflicts, slashed};
use crate::log::forgotten;
use crate::{platform, text};

pub fn is_data_home(folder: &Path) -> bool {
    let is_kept_by_sync = folder.parent().is_some_and(|parent| parent.ends_with(".sync/removed"));
    let has = |kind| all_in(folder).is_ok_and(|files| files.iter().any(|file| file.kind == kind));
    is_kept_by_sync
        || folder.join("conversations").is_dir() && (has(Kind::Log) || has(Kind::Identity))
}

/// Given this home's own folder, it merges the sides of each conflict.
pub fn import_home(home: &Home, root: &Path, progress: &dyn Fn(usize, usize)) -> Result<Report> {
    home.require_privacy()?;
    home.ensure_created()?;
    let files = all_in(root)?;
    let mut report = Report::default();
    let is_own = platform::real_path(root)? == platform::real_path(&home.root).unwrap_or_default();
    let forgotten_before = home.read_text(&home.forgotten())?.unwrap_or_default();
    let mut purge = Purge::open(home)?;
    for (done, file) in files.iter().enumerate() {
        progress(done, files.len());
        let path = file.path(root);
        let has_link = path.ancestors().take_while(|part| *part != root).any(Path::is_symlink);
        let is_unfit =
            path.metadata().is_ok_and(|found| !found.is_file() || found.len() > file.limit_bytes());
        if is_own {
            merge_into(home, &mut purge, file, None, &mut report)?;
        } else if has_link || is_unfit {
            report.note(format!(
                "{} was left out, because it is a link or is over {} MiB",
                path.display(),
                file.limit_mib()
            ));
        } else {
            let theirs = with_all_sides(file, &path, Disk::default().read(&path)?)?;
            merge_into(home, &mut purge, file, theirs, &mut report)?;
        }
        if file.comes_first() {
            purge = Purge::open(home)?;
        }
    }
    if home.is_dry_run() {
        return Ok(report);
    }
    drop_twins(home, &files)?;
    if forgotten::hides_more(
        &forgotten_before,
        &home.read_text(&home.forgotten())?.unwrap_or_default(),
    ) {
        purge.apply_to_rest()?;
        all_in(&home.root)?
            .iter()
            .try_for_each(|file| merge_into(home, &mut purge, file, None, &mut report))?;
        purging::clear_copies(home)?;
        stored::note_forgetting(&home.lock()?)?;
    }
    Ok(report)
}

/// What stands only in a conflict copy would otherwise neither travel nor be purged.
pub fn merge_conflict_copies(home: &Home, report: &mut Report) -> Result<()> {
    let folders =
        [home.root.clone(), home.root.join("config"), home.identity(), home.conversations()];
    let originals: BTreeSet<_> = folders
        .iter()
        .flat_map(|folder| conflicts::copies_in(folder))
        .map(|(_, original)| original)
        .collect();
    for path in originals {
        if let Some(file) =
            path.strip_prefix(&home.root).ok().and_then(|name| SyncedFile::named(&slashed(name)))
        {
            merge_into(home, &mut Purge::open(home)?, &file, None, report)?;
        }
    }
    Ok(())
}

fn drop_twins(home: &Home, files: &[SyncedFile]) -> Result<()> {
    let twins = Twins::find(home, files.iter().filter_map(SyncedFile::day), |_, _| false);
    for file in all_in(&home.root)?.iter().filter(|file| twins.are_in(file)) {
        let rewrite = file.rewrite(home, |stored| {
            Ok(stored.map(|bytes| twins.drop_from(file, bytes.to_vec())))
        })?;
        twins.note_dropped(&rewrite.lock, file);
        rewrite.finish()?;
    }
    Ok(())
}

/// Leaves our file with one side and nothing forgotten, and with what `theirs` adds to it.
fn merge_into(
    home: &Home,
    purge: &mut Purge,
    file: &SyncedFile,
    theirs: Option<Vec<u8>>,
    report: &mut Report,
) -> Result<()> {
    let path = file.path(&home.root);
    let copies = conflicts::copies_of(&path);
    let rewrite = file.rewrite(home, |stored| {
        purge.keep_current()?;
        let purged = |bytes: Option<Vec<u8>>| bytes.and_then(|bytes| purge.apply(file, bytes));
        let ours = purged(with_all_sides(file, &path, stored.map(<[u8]>::to_vec))?);
        let Some(theirs) = purged(theirs.clone()) else { return Ok(ours) };
        let versions =
            Versions { base: None, base_text: None, ours: ours.as_deref(), theirs: Some(&theirs) };
        Ok(purged(merging::merge(file, versions, report)))
    })?;
    if rewrite.changes_anything() {
        report.received.count(file, rewrite.stored.as_deref(), rewrite.new.as_deref());
        rewrite.lock.note_if_missing(&path);
        rewrite.note_if_damaged(file.format());
    }
    rewrite.finish()?;
    conflicts::remove_merged(home, &copies)
}

/// A file with no conflict keeps its bytes.
fn with_all_sides(
    file: &SyncedFile,
    path: &Path,
    bytes: Option<Vec<u8>>,
) -> Result<Option<Vec<u8>>> {
    let stored = text::decode(bytes.as_deref().unwrap_or_default()).into_owned();
    let whole = conflicts::with_all_sides(file.format(), path, stored.clone())?;
    Ok(if whole == stored { bytes } else { Some(whole.into_bytes()) })
}
