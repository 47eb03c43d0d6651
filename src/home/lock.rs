//! One writer at a time in a data home. The system releases the lock of a process that dies.

use std::fs::{File, TryLockError};
use std::ops::Deref;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use derive_more::Display;

use super::{Disk, Home, disk};
use crate::platform;
use crate::trace::trace;

/// A person can wait longer than a hook may.
const COMMAND_PATIENCE: Duration = Duration::from_secs(30);
const TRY_AGAIN: &str = "; try again when it ends";
/// A command that has held the lock this long in all lets others have it first.
const LONGEST_TURN: Duration = Duration::from_millis(20);
const LONGEST_PAUSE: Duration = Duration::from_millis(2);

/// Proof that this process alone may change the data home, until the value is dropped.
pub struct Lock<'a> {
    home: &'a Home,
    pub disk: &'a Disk,
    /// `None` in a dry run.
    _held: Option<File>,
    taken: Instant,
}

/// The error of a lock that someone else still held at the deadline.
#[derive(Debug, Display)]
#[display("another process holds the lock on {}{advice}", home.display())]
pub struct Busy {
    home: PathBuf,
    advice: &'static str,
}

impl std::error::Error for Busy {}

impl Home {
    /// Takes the lock for a command that a person waits for, and creates the home on its first use.
    pub fn lock(&self) -> Result<Lock<'_>> {
        let lock = self.lock_patiently()?;
        lock.ensure_home().map(|()| lock)
    }

    /// The same for a request to a server, which would rather be answered than wait.
    pub fn lock_soon(&self) -> Result<Lock<'_>> {
        let lock = Lock::acquire(self, Instant::now() + COMMAND_PATIENCE / 10, TRY_AGAIN)?;
        lock.ensure_home().map(|()| lock)
    }

    /// For `init`, which creates the home itself.
    pub fn lock_patiently(&self) -> Result<Lock<'_>> {
        // Waiters poll, so a command that takes the lock file after file would keep them out.
        if self.lock_held_for.get() > LONGEST_TURN {
            self.lock_held_for.take();
            std::thread::sleep(2 * LONGEST_PAUSE);
        }
        let deadline = self.deadline.unwrap_or_else(|| Instant::now() + COMMAND_PATIENCE);
        Lock::acquire(self, deadline, TRY_AGAIN)
    }

    /// For a hook, and for work that can be left for later. It creates no identity files.
    pub fn lock_by(&self, deadline: Instant) -> Result<Lock<'_>> {
        Lock::acquire(self, deadline, "")
    }
}

impl<'a> Lock<'a> {
    /// The data home, for use after the lock has been let go.
    pub fn home(&self) -> &'a Home {
        self.home
    }

    fn acquire(home: &'a Home, deadline: Instant, advice: &'static str) -> Result<Self> {
        if home.is_dry_run() {
            return Ok(Lock { home, disk: &home.disk, _held: None, taken: Instant::now() });
        }
        let cannot_lock = || disk::cannot("write in", &home.root);
        let file = open_lockable(home).with_context(cannot_lock)?;
        let mut pause = Duration::from_micros(100);
        loop {
            match file.try_lock() {
                Ok(()) => break,
                Err(TryLockError::Error(error)) => return Err(error).with_context(cannot_lock),
                Err(TryLockError::WouldBlock) if Instant::now() >= deadline => {
                    return Err(Busy { home: home.root.clone(), advice }.into());
                }
                Err(TryLockError::WouldBlock) => std::thread::sleep(pause),
            }
            pause = LONGEST_PAUSE.min(pause * 2);
        }
        trace!("took the lock");
        Ok(Lock { home, disk: &home.disk, _held: Some(file), taken: Instant::now() })
    }
}

impl Drop for Lock<'_> {
    fn drop(&mut self) {
        self.lock_held_for.update(|held| held + self.taken.elapsed());
        trace!("let go of the lock");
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
