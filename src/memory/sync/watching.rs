//! Tells the person how syncing goes: through `doctor`, and for a sync that ran by itself through a
//! hook.

use anyhow::Result;

use super::Report;
use crate::memory::{Memory, Writer};
use crate::model::{Checks, text};
use crate::store::carried;
use crate::store::conflicts::copies_in;
use crate::store::merge::markers;
use crate::store::sync::{self, Outcome};
use crate::trace::OrTrace;

const MOST_NAMED: usize = 10;

impl Memory {
    pub(in crate::memory) fn syncs_by_itself(&self) -> bool {
        self.config.syncs_by_itself
            && !self.home.is_dry_run()
            && sync::remote(&self.home).is_ok_and(|remote| remote.is_some())
    }

    pub fn note_sync(
        &self,
        result: Result<&Report, &anyhow::Error>,
        is_unattended: bool,
    ) -> Result<()> {
        let writer = self.writer()?;
        let mut outcome = Outcome::load(&self.home);
        let failure = result
            .map_or_else(|error| Some(text::one_line(&format!("{error:#}"))), Report::shortfall);
        let failure = failure.map(|cause| (self.now(), self.filter.apply(cause)));
        // One warning is enough until a sync has worked again.
        let is_news = outcome.failure.is_none();
        if !is_unattended {
            outcome.untold.clear();
        } else if let Some((_, cause)) = failure.as_ref().filter(|_| is_news) {
            outcome
                .untold
                .push(format!("the last sync failed: {cause}. `klaus-hook sync` tries again"));
        } else if failure.is_none() {
            outcome.untold.retain(|line| !line.starts_with("the last sync failed"));
        }
        outcome.untold.extend(
            result
                .iter()
                .filter(|_| is_unattended)
                .flat_map(|report| report.remarks())
                .map(|remark| format!("sync: {remark}")),
        );
        outcome.untold.dedup();
        outcome.succeeded = if result.is_ok() { Some(self.now()) } else { outcome.succeeded };
        Outcome { failure, ..outcome }.save(&writer.lock)
    }

    pub(in crate::memory) fn check_sync(&self, checks: &mut Checks) {
        let when = |at| self.local(at).strftime("%Y-%m-%d %H:%M:%S").to_string();
        let Outcome { succeeded, failure, .. } = Outcome::load(&self.home);
        let last = succeeded.map_or("no sync is on record".to_owned(), |at| {
            format!("the last sync was at {}", when(at))
        });
        match (sync::remote(&self.home).or_trace().flatten(), failure) {
            (Some(_), Some((at, cause))) => {
                checks.fault(
                    "sync",
                    format!("it failed at {}: {cause}; {last}", when(at)),
                    "deal with the cause, then run: klaus-hook sync",
                );
            }
            (Some(remote), None) => checks.fine("sync", format!("with {remote}; {last}")),
            (None, _) if self.config.syncs_by_itself => checks.fine(
                "sync",
                "`sync = \"auto\"` does nothing until you run: klaus-hook sync REMOTE",
            ),
            (None, _) => {}
        }
        self.check_conflicts(checks);
    }

    fn check_conflicts(&self, checks: &mut Checks) {
        let root = self.root();
        let fix = format!(
            "both sides are being read; to merge them for good, run: klaus-hook import {}",
            shlex::try_quote(&root.to_string_lossy()).unwrap_or_default()
        );
        let files = carried::all_in(root).or_trace().unwrap_or_default();
        let has_markers = |file: &&carried::Carried| {
            file.read(&self.home)
                .is_ok_and(|bytes| markers::sides(file.kind, &bytes.unwrap_or_default()).is_some())
        };
        let marked = files
            .iter()
            .filter(has_markers)
            .map(|file| format!("{} has conflict markers", file.path(root).display()));
        let mut folders: Vec<_> =
            files.iter().filter_map(|file| Some(file.path(root).parent()?.to_owned())).collect();
        folders.sort();
        folders.dedup();
        let copies = folders
            .iter()
            .flat_map(|folder| copies_in(folder))
            .filter(|(_, original)| files.iter().any(|file| file.path(root) == *original));
        for finding in marked
            .chain(copies.map(|(copy, _)| format!("{} is a conflict copy", copy.display())))
            .take(MOST_NAMED)
        {
            checks.fault("conflicts", finding, &fix);
        }
    }
}

impl Writer<'_> {
    pub(in crate::memory) fn take_sync_news(&self) -> Vec<String> {
        let mut outcome = if self.config.syncs_by_itself {
            Outcome::load(&self.home)
        } else {
            Outcome::default()
        };
        let news = std::mem::take(&mut outcome.untold);
        if !news.is_empty() {
            outcome.save(&self.lock).or_trace();
        }
        news
    }
}
