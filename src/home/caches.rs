//! Reading takes no lock, but it often works out something that is worth keeping. That is collected
//! here, and saved afterwards under a short lock.

use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Result, ensure};
use serde::Serialize;

use super::{Home, Lock, disk, file_version, state};
use crate::trace::OrTrace;

pub struct Caches<'a> {
    home: &'a Home,
    /// Names the last time that the caches were cleared, as it was before anything was read.
    clearing: Option<Vec<u8>>,
    unsaved: Vec<(PathBuf, Vec<u8>)>,
}

impl<'a> Caches<'a> {
    /// Must come before the reading whose results it is to save.
    pub fn open(home: &'a Home) -> Self {
        Self { home, clearing: last_clearing(home), unsaved: Vec::new() }
    }

    pub fn put(&mut self, path: PathBuf, value: &impl Serialize) {
        let bytes = state::with_checksum(self.home, &path, value).or_trace();
        self.unsaved.extend(bytes.map(|bytes| (path, bytes)));
    }

    /// Does not wait for the lock, since the next reader can work it all out again.
    pub fn save(self) {
        if !self.unsaved.is_empty()
            && let Some(lock) = self.lock(Instant::now()).or_trace()
        {
            self.unsaved
                .iter()
                .try_for_each(|(path, bytes)| lock.disk.cache(path, bytes))
                .or_trace();
        }
    }

    /// Fails if the caches have been cleared since [`Self::open`], because what was read may then
    /// hold text that has been forgotten.
    pub fn lock(&self, deadline: Instant) -> Result<Lock<'a>> {
        ensure!(self.home.is_created(), "there is no data home to keep a cache in");
        let lock = self.home.lock_by(deadline)?;
        ensure!(last_clearing(self.home) == self.clearing, "the caches were cleared meanwhile");
        Ok(lock)
    }

    /// Removes them all. Taking words out of the index one by one would leave their traces in it.
    pub fn clear(lock: &Lock) -> Result<()> {
        lock.disk.cache(&clearing_path(lock), uuid::Uuid::new_v4().as_bytes()).or_trace();
        match state::index_folder(lock) {
            path if path.is_file() => lock.remove(&path)?,
            path => lock.remove_folder(&path)?,
        }
        lock.remove_folder(&state::recent_folder(lock))?;
        // Vectors take long to make, so only those go whose log has been written since.
        let written = |path: &Path| file_version(path).map(|(_, time)| time);
        for vectors in disk::children(&state::vectors_folder(lock))? {
            let day = vectors.file_name().and_then(|name| name.to_str()?.parse().ok());
            if written(&day.map_or_else(|| lock.pins(), |day| lock.log(day)))
                .is_none_or(|log| Some(log) >= written(&vectors))
            {
                lock.remove(&vectors)?;
            }
        }
        Ok(())
    }
}

fn clearing_path(home: &Home) -> PathBuf {
    home.state().join("cleared")
}

fn last_clearing(home: &Home) -> Option<Vec<u8>> {
    home.read(&clearing_path(home)).or_trace()?
}

#[test]
fn what_was_read_before_a_clearing_is_not_saved_after_it() {
    let scratch = tempfile::tempdir().unwrap();
    let home = Home::for_test(scratch.path());
    let path = state::recent_folder(&home).join("cache");
    for is_cleared_meanwhile in [true, false] {
        let mut caches = Caches::open(&home);
        caches.put(path.clone(), &"words");
        let lock = home.lock().unwrap();
        if is_cleared_meanwhile {
            Caches::clear(&lock).unwrap();
        }
        drop(lock);
        caches.save();
        assert_eq!(path.exists(), !is_cleared_meanwhile);
    }
}
