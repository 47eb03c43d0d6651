//! One writer at a time in a data home. The system releases the lock of a process that dies.

use std::fs::{File, TryLockError};
use std::io;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use super::{Home, disk, log};
use crate::platform;

const LONGEST_PAUSE: Duration = Duration::from_millis(2);

pub struct Lock {
    /// `None` in a dry run.
    _held: Option<File>,
}

impl Lock {
    /// `None` if someone else still holds it at the deadline.
    pub fn acquire(home: &Home, deadline: Instant) -> Result<Option<Self>> {
        if home.disk.is_dry_run() {
            return Ok(Some(Self { _held: None }));
        }
        // The folder itself is locked, since deleting `state/` would replace a lock file under its holder.
        // Windows and NFS cannot lock a folder.
        let on_folder = || {
            File::open(&home.root)
                .or_else(|_| platform::create_private_folder(&home.root).and_then(|()| File::open(&home.root)))
        };
        let on_file = || disk::create(&home.state().join("lock"), platform::open_options().write(true));
        let held = on_folder().and_then(|folder| wait(folder, deadline)).or_else(|_| wait(on_file()?, deadline));
        let Some(held) = held.with_context(|| disk::cannot("write in", &home.root))? else { return Ok(None) };
        log::undo_torn_append(home);
        Ok(Some(Self { _held: Some(held) }))
    }

    /// Waiters poll, so one who takes the lock again at once would keep them out.
    pub fn let_others_in() {
        std::thread::sleep(2 * LONGEST_PAUSE);
    }
}

fn wait(file: File, deadline: Instant) -> io::Result<Option<File>> {
    let mut pause = Duration::from_micros(100);
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(Some(file)),
            Err(TryLockError::Error(error)) => return Err(error),
            Err(TryLockError::WouldBlock) if Instant::now() >= deadline => return Ok(None),
            Err(TryLockError::WouldBlock) => std::thread::sleep(pause),
        }
        pause = LONGEST_PAUSE.min(pause * 2);
    }
}
