//! Merges another data home into this one, as a first sync would. Nothing is deleted, but for what
//! either has forgotten.

use std::path::Path;

use anyhow::Result;

use super::{Report, incoming};
use crate::memory::Memory;
use crate::memory::logs::Logs;
use crate::platform;
use crate::store::carried::{self, Carried};
use crate::store::merge::Kind;
use crate::store::{Disk, Lock, conflicts, forgotten, sync};

impl Memory {
    pub fn is_data_home(folder: &Path) -> bool {
        let has = |kind| {
            carried::all_in(folder).is_ok_and(|files| files.iter().any(|file| file.kind == kind))
        };
        folder.join("conversations").is_dir() && (has(Kind::Log) || has(Kind::Prose))
    }

    /// Given this home's own folder, it merges the sides of each conflict.
    pub fn import_home(&self, root: &Path, progress: &dyn Fn(usize, usize)) -> Result<Report> {
        self.require_privacy()?;
        self.ensure_home()?;
        let (files, mut report) = (carried::all_in(root)?, Report::default());
        let is_own =
            platform::real_path(root)? == platform::real_path(self.root()).unwrap_or_default();
        let forgotten_before = self.home.read(&self.home.forgotten())?.unwrap_or_default();
        for (done, file) in files.iter().enumerate() {
            progress(done, files.len());
            let path = file.path(root);
            let has_link = path.ancestors().take_while(|part| *part != root).any(Path::is_symlink);
            let fits = path
                .metadata()
                .is_ok_and(|found| found.is_file() && found.len() <= file.limit_mib() << 20);
            if is_own {
                self.merge_into(file, None, &mut report)?;
            } else if has_link || !fits {
                report.note(format!(
                    "{} was left out, because it is a link or is over {} MiB",
                    path.display(),
                    file.limit_mib()
                ));
            } else if let Some(bytes) = Disk::default().read(&path)? {
                self.merge_into(
                    file,
                    Some(conflicts::with_all_sides(file.kind, &path, bytes)?),
                    &mut report,
                )?;
            }
        }
        let forgotten_now = self.home.read(&self.home.forgotten())?.unwrap_or_default();
        if forgotten::hides_more(&forgotten_before, &forgotten_now) {
            carried::all_in(self.root())?
                .iter()
                .try_for_each(|file| self.merge_into(file, None, &mut report))?;
            let writer = self.writer()?;
            writer.drop_caches()?;
            sync::note_forgetting(&writer.lock)?;
        }
        Ok(report)
    }

    /// Leaves our file with one side and nothing forgotten, and with what `theirs` adds to it.
    fn merge_into(
        &self,
        file: &Carried,
        theirs: Option<Vec<u8>>,
        report: &mut Report,
    ) -> Result<()> {
        let (writer, path) = (self.writer()?, file.path(self.root()));
        let stored = file.read(&self.home)?;
        let mut merged = stored
            .clone()
            .map(|bytes| conflicts::with_all_sides(file.kind, &path, bytes))
            .transpose()?;
        if let Some(theirs) = theirs {
            let theirs =
                self.without_entries_of_other_days(file, &theirs, |_, _| true).unwrap_or(theirs);
            let both = incoming::merge(file, None, merged.as_deref(), Some(&theirs));
            report
                .clashes
                .extend(both.as_ref().filter(|both| both.has_clash).map(|_| file.name.clone()));
            merged = Some(both.map_or(theirs, |both| both.bytes));
        }
        let logs = Logs::open(self)?;
        let merged = merged.and_then(|bytes| self.cleaned(&logs, file, bytes));
        if merged != stored {
            report.received.count(file, stored.as_deref(), merged.as_deref());
        }
        if self.home.is_dry_run() {
            return Ok(());
        } else if merged != stored {
            file.write(&writer.lock, merged.as_deref())?;
        }
        conflicts::remove_copies(&writer.lock, &path)?;
        drop(writer);
        if merged != stored {
            Lock::let_others_in();
        }
        Ok(())
    }
}
