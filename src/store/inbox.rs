//! What a call may leave in the data home without the lock. It only ever adds, and each of its
//! writes matters most just when the lock cannot be had.

use anyhow::Result;
use jiff::Timestamp;
use serde::Serialize;

use super::{Home, forgotten, remotes, state};
use crate::model::{Forgotten, text};
use crate::trace::OrTrace;

const ERROR_LOG_BYTES: usize = 64 << 10;

pub struct Inbox<'a>(pub(super) &'a Home);

impl Inbox<'_> {
    /// Sets aside a payload's message, in a file of its own, for the next holder of the lock.
    pub fn spool(&self, at: Timestamp, message: &impl Serialize) -> Result<()> {
        let name = format!("{}-{}", at.as_nanosecond(), std::process::id());
        self.0.disk.replace(&state::spool_folder(self.0).join(name), &state::spool_bytes(message)?)
    }

    /// Notes a turn as off the record. It cannot wait in `state/`, which may be deleted, since a
    /// lost line is a leak.
    pub fn keep_out(&self, lines: &[Forgotten]) -> Result<()> {
        forgotten::write(self.0, lines)
    }

    /// A project that moves before its remote is recorded is cut off from its past.
    pub fn add_clones(&self, clones: &[remotes::Clone]) -> Result<()> {
        remotes::append(self.0, clones)
    }

    /// Takes text that is already filtered. When the log is full, its older half goes.
    pub fn log_error(&self, at: Timestamp, hook: &str, filtered: &str) {
        let (disk, path) = (&self.0.disk, state::error_log_path(self.0));
        if disk.is_dry_run() {
            return;
        }
        let line = format!("{at:.0} {hook}: {}\n", text::excerpt(filtered, 1_000));
        disk.append(&path, "", &line, |_, _| {}).or_trace();
        if let Some(log) = disk.read(&path).or_trace().flatten()
            && log.len() > ERROR_LOG_BYTES
        {
            let newer = &log[log.len() - ERROR_LOG_BYTES / 2..];
            let whole_lines = newer.splitn(2, |&byte| byte == b'\n').last().unwrap_or_default();
            disk.replace(&path, whole_lines).or_trace();
        }
    }
}
