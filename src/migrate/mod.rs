//! Brings a data home of format version 1 up to date. No other module knows of older forms.
//!
//! Each step can be repeated, so a migration that was killed simply runs again. Years of logs take longer
//! than a hook may, so `.local/format` says how far it has got, and the next call goes on from there.

mod encodings;
mod local_files;
mod logs;
mod merge_base;
mod pi;

use anyhow::Result;
use jiff::civil::Date;

pub use self::encodings::as_utf8;
pub use self::pi::keep_out_unmarked_turns;
use crate::home::{FORMAT, Home, Lock, file_version};
use crate::log;
use crate::sync::{self, SyncedFile};
use crate::trace::trace;

/// How much of the logs one hook migrates.
const BYTES_IN_HOOK: u64 = 1 << 20;

/// While a migration is under way, the format file has this, and then the oldest day that is done.
const UNDER_WAY: &str = "1, migrated down to ";

pub fn is_due(home: &Home) -> bool {
    let format = std::fs::read_to_string(home.format_file());
    format
        .map_or_else(|_| home.root.is_dir(), |format| format.is_empty() || format.starts_with('1'))
}

/// Adds to `remarks` what the person should know.
pub fn run(home: &Home, remarks: &mut Vec<String>) -> Result<()> {
    let progress = home.read_text(&home.format_file())?.unwrap_or_default();
    let done = progress.strip_prefix(UNDER_WAY).and_then(|day| day.parse().ok());
    let mut oldest_done = done.unwrap_or(Date::MAX);
    if done.is_none() {
        trace!("migrating from format 1");
        let lock = home.lock_patiently()?;
        // Without this, the first use of a home that has no identity files would mark it as migrated.
        lock.set_format("1")?;
        local_files::move_out_of_state(&lock)?;
        for file in sync::all_in(&home.root)?.iter().filter(|file| file.day().is_none()) {
            remarks.extend(encodings::convert(&lock, file)?);
        }
        merge_base::convert(&lock)?;
        logs::claim_hidden_repositories(&lock, logs::labels_of_pins(&lock))?;
        lock.set_format(&format!("{UNDER_WAY}{oldest_done}"))?;
    }
    let mut spent = 0;
    for day in log::days(home)?.into_iter().rev().filter(|day| done.is_none_or(|done| *day < done))
    {
        let lock = home.lock_patiently()?;
        if home.deadline.is_some() && spent > BYTES_IN_HOOK {
            return lock.set_format(&format!("{UNDER_WAY}{oldest_done}"));
        }
        log::undo_torn_append(&lock);
        remarks.extend(encodings::convert(&lock, &SyncedFile::of_day(day))?);
        logs::upgrade(&lock, day)?;
        spent += file_version(&home.log(day)).unwrap_or_default().0.max(BYTES_IN_HOOK / 200);
        oldest_done = day;
    }
    home.lock_patiently()?.set_format(FORMAT)
}

/// Replaces a file, and first keeps its bytes. A copy from an earlier attempt stays, since it is older.
fn rewrite(lock: &Lock, file: &SyncedFile, old: &[u8], new: &[u8]) -> Result<()> {
    let copy = file.path(&lock.before_migration());
    if !copy.exists() {
        lock.replace(&copy, old)?;
    }
    lock.disk.replace_converted(&file.path(&lock.root), new)
}
