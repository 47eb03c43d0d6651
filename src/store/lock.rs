//! One writer at a time in a data home. The system releases the lock of a process that dies.

use std::fmt;
use std::fs::{File, TryLockError};
use std::ops::Deref;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use super::{Home, disk, log};
use crate::platform;

const LONGEST_PAUSE: Duration = Duration::from_millis(2);

/// Proof that this process alone may change the data home, until the value is dropped.
pub struct Lock<'a> {
    home: &'a Home,
    /// `None` in a dry run.
    _held: Option<File>,
}

/// The error of a lock that someone else still held at the deadline.
#[derive(Debug)]
pub struct Busy {
    home: PathBuf,
    advice: &'static str,
}

impl Busy {
    /// For a person, who can do what a hook cannot.
    pub fn with_advice(self) -> Self {
        Self { advice: "; try again when it ends", ..self }
    }
}

impl fmt::Display for Busy {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "another process holds the lock on {}{}", self.home.display(), self.advice)
    }
}

impl std::error::Error for Busy {}

impl<'a> Lock<'a> {
    pub fn acquire(home: &'a Home, deadline: Instant) -> Result<Self> {
        if home.is_dry_run() {
            return Ok(Self { home, _held: None });
        }
        let cannot_lock = || disk::cannot("write in", &home.root);
        let file = open_lockable(home).with_context(cannot_lock)?;
        let mut pause = Duration::from_micros(100);
        loop {
            match file.try_lock() {
                Ok(()) => break,
                Err(TryLockError::Error(error)) => return Err(error).with_context(cannot_lock),
                Err(TryLockError::WouldBlock) if Instant::now() >= deadline => {
                    return Err(Busy { home: home.root.clone(), advice: "" }.into());
                }
                Err(TryLockError::WouldBlock) => std::thread::sleep(pause),
            }
            pause = LONGEST_PAUSE.min(pause * 2);
        }
        Ok(Self { home, _held: Some(file) })
    }

    /// Cleans up after an earlier holder that was killed while it wrote.
    pub fn mend(&self, today: jiff::civil::Date) {
        if !self.is_dry_run() {
            log::undo_torn_append(self, today);
        }
    }

    /// Waiters poll, so one who takes the lock again at once would keep them out.
    pub fn let_others_in() {
        std::thread::sleep(2 * LONGEST_PAUSE);
    }
}

impl Deref for Lock<'_> {
    type Target = Home;

    fn deref(&self) -> &Home {
        self.home
    }
}

/// The folder itself where that can be locked, since nobody can delete it from under the holder.
/// Else a file in it.
fn open_lockable(home: &Home) -> std::io::Result<File> {
    let folder = || platform::open_lockable_folder(&home.root);
    match disk::in_folder(&home.root, folder)? {
        Some(folder) => Ok(folder),
        None => disk::create(&home.root.join(".lock"), platform::open_options().write(true)),
    }
}
