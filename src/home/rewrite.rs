//! Rewrites a file without making hooks wait. The new version is worked out, written and synced
//! while the lock is free, and the lock is taken only to put it in place.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::disk::{Staged, cannot};
use super::{Home, Lock, file_version};
use crate::platform;
use crate::trace::OrTrace;

/// A change that is ready to be made. It holds the lock, and dropping it changes nothing.
pub struct Rewrite<'a> {
    pub lock: Lock<'a>,
    /// The file as the work saw it. `None` here and below stands for no file.
    pub stored: Option<Vec<u8>>,
    pub new: Option<Vec<u8>>,
    path: PathBuf,
    staged: Option<Staged>,
}

impl<'a> Rewrite<'a> {
    /// `work` makes the new bytes of the stored ones. It runs a second time, under the lock, if the
    /// file or what is forgotten has changed meanwhile. What was only added to a log is carried over, as
    /// if it had come just afterwards.
    pub fn prepare(
        take_lock: impl Fn() -> Result<Lock<'a>>,
        path: &Path,
        mut work: impl FnMut(Option<&[u8]>) -> Result<Option<Vec<u8>>>,
    ) -> Result<Self> {
        // Without the lock, half of an append could be read.
        let lock = take_lock()?;
        let stored = lock.read(path)?;
        let forgotten = file_version(&lock.forgotten());
        let is_dry_run = lock.is_dry_run();
        drop(lock);
        let stage = |stored: &Option<Vec<u8>>, new: &Option<Vec<u8>>| {
            if new == stored || is_dry_run {
                return Ok(None);
            }
            new.as_ref().map(|new| Staged::synced(path, new)).transpose()
        };
        let new = work(stored.as_deref())?;
        let mut staged = stage(&stored, &new)?;

        let lock = take_lock()?;
        let current = lock.read(path)?;
        let added = match (&stored, &current, &new) {
            (Some(stored), Some(current), Some(_)) if path.starts_with(lock.conversations()) => {
                current.strip_prefix(&stored[..])
            }
            _ => (current == stored).then_some(&[][..]),
        };
        if let Some(added) = added
            && file_version(&lock.forgotten()) == forgotten
            && staged.as_ref().is_none_or(Staged::is_still_there)
        {
            let carried = staged.iter_mut().try_for_each(|staged| staged.append(added));
            carried.with_context(|| cannot("write", path))?;
            return Ok(Self { lock, stored, new, path: path.to_owned(), staged });
        }
        let new = work(current.as_deref())?;
        let staged = stage(&current, &new)?;
        Ok(Self { lock, stored: current, new, path: path.to_owned(), staged })
    }

    pub fn changes_anything(&self) -> bool {
        self.new != self.stored
    }

    /// Lets go of the lock, and returns the new bytes.
    pub fn finish(self) -> Result<Option<Vec<u8>>> {
        let Self { lock, stored, new, path, staged } = self;
        if let Some(staged) = staged {
            put_in_place(lock, staged)?;
        } else if stored.is_some() && new.is_none() && !lock.is_dry_run() {
            lock.remove(&path)?;
        }
        Ok(new)
    }
}

impl Home {
    /// For a large file that only this process writes.
    pub fn replace_own(&self, path: &Path, bytes: &[u8]) -> Result<()> {
        loop {
            let staged = Staged::synced(path, bytes)?;
            let lock = self.lock()?;
            if staged.is_still_there() {
                return put_in_place(lock, staged);
            }
        }
    }
}

fn put_in_place(lock: Lock, staged: Staged) -> Result<()> {
    let folder = staged.put_in_place()?;
    drop(lock);
    platform::sync_folder(&folder).or_trace();
    Ok(())
}

#[test]
fn what_a_log_gains_meanwhile_is_carried_over_and_any_other_change_is_worked_on_again() {
    let scratch = tempfile::tempdir().unwrap();
    let home = Home::for_test(scratch.path());
    home.ensure_created().unwrap();
    let log = home.log(home.today());
    for (path, meanwhile, expected) in [
        (&log, "old, more", "OLD, more"),
        (&log, "edited", "EDITED"),
        (&home.pins(), "old, more", "OLD, MORE"),
    ] {
        std::fs::write(path, "old").unwrap();
        let shout = |stored: Option<&[u8]>| {
            std::fs::write(path, meanwhile)?;
            Ok(stored.map(<[u8]>::to_ascii_uppercase))
        };
        Rewrite::prepare(|| home.lock(), path, shout).and_then(Rewrite::finish).unwrap();
        assert_eq!(std::fs::read_to_string(path).unwrap(), expected);
    }
}
