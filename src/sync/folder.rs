//! Merges another data home into this one, as a first sync would. Nothing is deleted, but for what
//! either has forgotten or has a record of deleting.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::base::Base;
use super::conflict_copies::copies_in;
use super::files::{Kind, SyncedFile, as_stored};
use super::purge::{self, Purge};
use super::report::Report;
use super::twins::Twins;
use super::versions::{Answer, Version, Versions};
use super::{Upgrade, all_in, incoming, stored};
use crate::home::{DELETED_FILE, Deletions, Disk, Home, disk, losses};
use crate::log::{self, Unconfirmed, forgotten, receipts};
use crate::merge::has_zeros;

fn is_kept_by_sync(folder: &Path) -> bool {
    folder.parent().is_some_and(|parent| parent.ends_with(".sync/removed"))
}

pub fn is_data_home(folder: &Path) -> bool {
    let has = |kind| all_in(folder).is_ok_and(|files| files.iter().any(|file| file.kind == kind));
    is_kept_by_sync(folder)
        || folder.join("conversations").is_dir() && (has(Kind::Log) || has(Kind::Identity))
}

/// With `restores`, what was deleted here comes back if the other folder has it.
pub fn import_home(
    home: &Home,
    root: &Path,
    restores: bool,
    upgrade: Upgrade,
    progress: &dyn Fn(usize, usize),
) -> Result<Report> {
    home.require_privacy()?;
    home.ensure_created()?;
    let files = all_in(root)?;
    let folders = ["", "config", "identity", "conversations"];
    let copies = Vec::from_iter(folders.into_iter().flat_map(|name| copies_in(&root.join(name))));
    let forgotten = || anyhow::Ok(home.read_text(&home.forgotten())?.unwrap_or_default());
    let forgotten_before = forgotten()?;
    let mut report = Report::default();
    let mut merger = Merger::open(home, &mut report)?;
    merger.withheld = Unconfirmed::of_folder(home, root)?;
    merger.restores = restores || is_kept_by_sync(root);
    for (done, file) in files.iter().enumerate() {
        progress(done, files.len());
        let path = file.path(root);
        let has_link = path.ancestors().take_while(|part| *part != root).any(Path::is_symlink);
        let is_unfit =
            path.metadata().is_ok_and(|found| !found.is_file() || found.len() > file.limit_bytes());
        if has_link || is_unfit {
            merger.report.note(format!(
                "{} was left out, because it is a link or is over {} MiB",
                path.display(),
                file.limit_mib()
            ));
        } else {
            let own_copies = copies.iter().filter(|(original, _)| *original == path);
            let sides = [&path].into_iter().chain(own_copies.map(|(_, copy)| copy));
            merger.merge(file, &read_valid(sides, upgrade)?)?;
        }
        if file.comes_first() {
            merger.purge = Purge::open(home)?;
        }
    }
    if home.is_dry_run() {
        return Ok(report);
    }
    merger.drop_twins(&files)?;
    if forgotten::hides_more(&forgotten_before, &forgotten()?) {
        merger.purge_all()?;
    }
    Ok(report)
}

/// Makes one file of both sides of its conflict markers and of its conflict copies, which then go.
pub fn resolve_conflicts(home: &Home, file: &SyncedFile, copies: &[PathBuf]) -> Result<()> {
    let forgotten = || anyhow::Ok(home.read_text(&home.forgotten())?.unwrap_or_default());
    let forgotten_before = forgotten()?;
    let mut report = Report::default();
    let mut merger = Merger::open(home, &mut report)?;
    merger.keeps_deleted_out = false;
    merger.merge(file, &read_valid(copies, |bytes| bytes)?)?;
    for copy in copies {
        home.lock()?.remove(copy)?;
    }
    // A hook has no time for that, and readers leave out what is forgotten anyway.
    if home.deadline.is_none() && forgotten::hides_more(&forgotten_before, &forgotten()?) {
        merger.purge = Purge::open(home)?;
        merger.purge_all()?;
    }
    Ok(())
}

fn read_valid<'a>(
    paths: impl IntoIterator<Item = &'a PathBuf>,
    upgrade: Upgrade,
) -> Result<Vec<Option<Vec<u8>>>> {
    let read = |path: &PathBuf| {
        let bytes = Disk::default().read(path)?.map(upgrade);
        disk::ensure_valid(path, bytes.as_deref().unwrap_or_default()).map(|()| bytes)
    };
    paths.into_iter().map(read).collect()
}

/// Takes out what a power cut has damaged, so that an import can put the whole entries there.
pub fn mend_zeroed_logs(home: &Home) -> Result<()> {
    for day in log::days(home)? {
        if home.read(&home.log(day))?.is_some_and(|log| has_zeros(&log)) {
            Merger::open(home, &mut Report::default())?.merge(&SyncedFile::of_day(day), &[])?;
        }
    }
    Ok(())
}

struct Merger<'a> {
    home: &'a Home,
    purge: Purge<'a>,
    deletions: Deletions,
    /// The other side's prompts that a hook may have blocked.
    withheld: Unconfirmed,
    restores: bool,
    /// Not in a conflict, where the entries that a log lacks may have been moved to its copy.
    keeps_deleted_out: bool,
    report: &'a mut Report,
}

impl<'a> Merger<'a> {
    fn open(home: &'a Home, report: &'a mut Report) -> Result<Self> {
        let (purge, deletions) = (Purge::open(home)?, Deletions::load(home)?);
        let withheld = Unconfirmed::default();
        Ok(Self {
            home,
            purge,
            deletions,
            withheld,
            restores: false,
            keeps_deleted_out: true,
            report,
        })
    }

    /// For when the other side has forgotten more.
    fn purge_all(&mut self) -> Result<()> {
        self.purge.apply_to_rest()?;
        for file in all_in(&self.home.root)? {
            self.merge(&file, &[])?;
        }
        purge::clear_copies(self.home)?;
        stored::note_forgetting(&self.home.lock()?)
    }

    /// Leaves our file with one side and nothing forgotten, and with what the other versions add to it.
    fn merge(&mut self, file: &SyncedFile, others: &[Option<Vec<u8>>]) -> Result<()> {
        let Self { home, purge, deletions, withheld, restores, keeps_deleted_out, report } = self;
        let path = file.path(&home.root);
        let rewrite = file.rewrite(home, |stored| {
            if let Err(invalid) = disk::ensure_valid(&path, stored.unwrap_or_default()) {
                return if others.is_empty() {
                    Ok(stored.map(<[u8]>::to_vec))
                } else {
                    Err(invalid)
                };
            }
            purge.keep_current()?;
            let mut ours = purge.apply(file, file.sound_text(stored));
            for other in others {
                let mut theirs = purge.apply(file, file.sound_text(other.as_deref()));
                if !withheld.0.is_empty() {
                    theirs =
                        file.format().purge(home, &path, &theirs, withheld).unwrap_or_default();
                }
                if file.name == DELETED_FILE {
                    deletions.learn(&theirs);
                }
                let deleted_here = file
                    .day()
                    .filter(|_| *keeps_deleted_out)
                    .map(|day| receipts::deleted_on(home, day));
                let mut versions = Versions {
                    file,
                    ours: Version::new(file, ours, false),
                    theirs: Version::new(file, theirs, false),
                    base: None,
                    base_text: None,
                    is_lost: losses::is_lost(stored),
                    are_new_lines_typed: false,
                    deleted_here: deleted_here.transpose()?.unwrap_or_default(),
                };
                let held = versions.note_edits(deletions);
                let (held, cut_short) = held.iter().partition(|it| versions.is_absent_here(it));
                versions.settle(&cut_short, Answer::Restore, deletions);
                if *restores {
                    versions.revive_theirs(deletions);
                } else {
                    versions.settle(&held, Answer::Hold, deletions);
                }
                ours = purge.apply(file, versions.merge(deletions, report));
            }
            Ok(as_stored(ours, [stored, others.last().and_then(Option::as_deref)]))
        })?;
        if rewrite.changes_anything() {
            rewrite.lock.note_if_lost(&path, rewrite.stored.as_deref());
        }
        incoming::put_in_place(file, rewrite, purge, deletions, report).map(drop)
    }

    fn drop_twins(&mut self, imported: &[SyncedFile]) -> Result<()> {
        let (home, base) = (self.home, Base::load(self.home));
        let twins = Twins::find(home, imported.iter().filter_map(SyncedFile::day), &base);
        for file in all_in(&home.root)?.iter().filter(|file| twins.are_in(file)) {
            let rewrite = file.rewrite(home, |stored| {
                Ok(as_stored(twins.drop_from(file, file.sound_text(stored)), [stored, None]))
            })?;
            twins.note_dropped(&rewrite.lock, file, &base, &mut self.deletions)?;
            rewrite.finish()?;
        }
        Ok(())
    }
}
