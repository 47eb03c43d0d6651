//! Explains a briefing: every source that was considered, and what became of it.

use std::path::PathBuf;

use serde::Serialize;

use super::budget::Share;
use super::{Briefing, over_budget};
use crate::text::units;

/// A row of `context --list`.
#[derive(Serialize)]
pub struct SourceRow {
    pub name: String,
    pub path: PathBuf,
    /// In UTF-16 units.
    pub size: usize,
    /// What it takes of the first call, tags included.
    pub sent: usize,
    pub status: &'static str,
    pub reason: String,
}

impl SourceRow {
    fn of_share(share: &Share) -> Self {
        let (status, reason) = match &share.cut {
            Some(cut) => ("cut", format!("no room for {cut}")),
            None if share.wanted == 0 => ("out", "there is nothing yet".to_owned()),
            None => ("in", "it fits".to_owned()),
        };
        Self {
            name: share.name.clone(),
            path: share.path.clone(),
            size: share.wanted,
            sent: share.sent,
            status,
            reason,
        }
    }
}

impl Briefing {
    /// Every source that was considered, and why it is in, cut or out.
    pub fn sources(&self, profile_budget: usize) -> Vec<SourceRow> {
        let shares = &self.context.shares;
        let too_long: Vec<_> =
            over_budget(&self.files, profile_budget).map(|file| &file.path).collect();
        let files = self.files.iter().map(|file| {
            match shares.iter().find(|share| share.path == file.path) {
                Some(share) => {
                    let mut source =
                        SourceRow { size: units(&file.text), ..SourceRow::of_share(share) };
                    if too_long.contains(&&file.path) {
                        source.reason += "; its end is past profile_budget";
                    } else if share.cut.is_some() {
                        source.reason += "; the rest follows on the next prompts";
                    }
                    source
                }
                None => {
                    let size = file.path.metadata().map_or(0, |metadata| metadata.len() as usize);
                    let reason = file.skipped.as_ref().map(ToString::to_string).unwrap_or_default();
                    SourceRow {
                        name: file.name(),
                        path: file.path.clone(),
                        size,
                        sent: 0,
                        status: "out",
                        reason,
                    }
                }
            }
        });
        let is_no_file = |share: &&Share| self.files.iter().all(|file| file.path != share.path);
        let mut others = shares.iter().filter(is_no_file).map(SourceRow::of_share);
        let guidance = others.next();
        guidance.into_iter().chain(files).chain(others).collect()
    }
}
