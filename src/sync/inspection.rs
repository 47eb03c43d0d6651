//! Looks at the files that have changed since the last look, before anything else reads them. It resolves
//! the conflicts that git or a file-syncing service has left, so that no reader has to know of any. It also
//! names the files that are not valid text.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::conflict_copies::original_of;
use super::files::{Kind, SyncedFile};
use super::folder::resolve_conflicts;
use crate::home::{
    Home, disk, file_version, has_changed_since, settled_time, slashed, state,
    without_conflict_markers,
};
use crate::text;
use crate::trace::{OrTrace, trace};

/// How much a hook reads. The rest is left for the next call.
const BYTES_IN_HOOK: u64 = 2 << 20;

/// Today's log changes with each prompt, so it is read each time only while it is this short.
const SHORT_LOG_BYTES: u64 = 64 << 10;

#[derive(Clone, Copy, PartialEq)]
pub enum Thoroughness {
    /// Old logs are looked at only if their folder has changed. It does when git, a syncing service or
    /// most editors save one.
    Changed,
    /// Every file is read.
    Everything,
}

#[derive(Default, PartialEq, Serialize, Deserialize)]
struct LastLook {
    /// In Unix nanoseconds.
    at: i64,
    /// The files that were not reached, or that still have a fault.
    again: Vec<String>,
}

#[derive(Default)]
pub struct Findings {
    pub has_changed_config: bool,
    pub problems: Vec<String>,
}

pub fn inspect(home: &Home, thoroughness: Thoroughness) -> Findings {
    let path = home.state().join("inspected");
    let last = state::load(home, &path).filter(|_| thoroughness == Thoroughness::Changed);
    let last: LastLook = last.unwrap_or_default();
    let mut look = LastLook { at: settled_time(), again: Vec::new() };
    let mut suspects = changed_files(home, &last);
    let has_news = !suspects.is_empty();
    let today = SyncedFile::of_day(home.today());
    if file_version(&today.path(&home.root)).is_some_and(|(length, _)| length < SHORT_LOG_BYTES) {
        suspects.entry(today.name).or_default();
    }
    let mut files: Vec<_> = suspects.keys().rev().filter_map(|it| SyncedFile::named(it)).collect();
    files.sort_by_key(|file| (!file.comes_first(), file.kind == Kind::Log));

    let mut findings = Findings::default();
    let mut room = if home.deadline.is_some() { BYTES_IN_HOOK } else { u64::MAX };
    for file in files {
        if file.kind == Kind::Log {
            let length = || file_version(&file.path(&home.root)).unwrap_or_default().0;
            room = if room == 0 { 0 } else { room.saturating_sub(length()) };
            if room == 0 {
                look.again.push(file.name);
                continue;
            }
        }
        match mend(home, &file, &suspects[&file.name]) {
            Ok(is_changed) => {
                findings.has_changed_config |= is_changed && file.kind == Kind::Config
            }
            Err(error) => {
                findings.problems.push(format!("{error:#}"));
                look.again.push(file.name);
            }
        }
    }
    // A command that only reads leaves no trace, unless that would cost the next call much.
    let is_worth_saving = home.deadline.is_some() || u64::MAX - room > BYTES_IN_HOOK;
    if has_news && is_worth_saving && !home.is_dry_run() && home.is_created() {
        let lock = home.lock_by(home.env.started);
        lock.and_then(|lock| state::save(&lock, &path, &look)).or_trace();
    }
    findings
}

/// By their names, each with its conflict copies.
fn changed_files(home: &Home, last: &LastLook) -> BTreeMap<String, Vec<PathBuf>> {
    let name_of = |path: &Path| slashed(path.strip_prefix(&home.root).unwrap_or(path));
    let is_changed = |path: &Path| has_changed_since(path, last.at);
    let mut files: BTreeMap<_, _> =
        last.again.iter().map(|name| (name.clone(), Vec::new())).collect();
    let mut folders = vec![home.root.clone(), home.root.join("config"), home.identity()];
    let has_logs_left = last.again.iter().any(|name| name.starts_with("conversations/"));
    let has_new_logs = is_changed(&home.conversations());
    folders.extend((has_new_logs || has_logs_left).then(|| home.conversations()));
    for folder in folders {
        let may_have_news = folder != home.conversations() || has_new_logs;
        for path in disk::children(&folder).or_trace().unwrap_or_default() {
            let name = name_of(&path);
            if let Some(original) = path.file_name().and_then(|it| original_of(it.to_str()?)) {
                files.entry(name_of(&folder.join(original))).or_default().push(path);
            } else if may_have_news && SyncedFile::named(&name).is_some() && is_changed(&path) {
                files.entry(name).or_default();
            }
        }
    }
    files
}

/// Returns whether the file was rewritten. One that cannot be read at all is left to its readers.
fn mend(home: &Home, file: &SyncedFile, copies: &[PathBuf]) -> Result<bool> {
    let path = file.path(&home.root);
    let is_too_long = file_version(&path).is_some_and(|(length, _)| length > file.limit_bytes());
    let Some(stored) = (!is_too_long).then(|| home.read(&path).or_trace()).flatten() else {
        return Ok(false);
    };
    let stored = stored.unwrap_or_default();
    // The readers of these name the line themselves.
    if !copies.is_empty() || !matches!(file.kind, Kind::Config | Kind::Identity) {
        disk::ensure_valid(&path, &stored)?;
    }
    if copies.is_empty()
        && without_conflict_markers(file.format(), &text::decode(&stored)).is_none()
    {
        return Ok(false);
    }
    anyhow::ensure!(
        !home.is_dry_run(),
        "{} has a conflict, which only a real run resolves",
        path.display()
    );
    trace!("resolving a conflict in {}", file.name);
    resolve_conflicts(home, file, copies).map(|()| true)
}
