//! The one cache. A value is kept with the versions of the sources that it was made from, and its owner
//! redoes only the part whose source has changed.
//!
//! Reading takes no lock, so what it has worked out is saved afterwards under a short one.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Result, ensure};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Home, Lock, disk, file_version, state, versions};
use crate::id::Id;
use crate::trace::OrTrace;

/// The version of each source, under a hash of its name.
type Versions = BTreeMap<Id, Id>;

/// What a cached value depends on. A source that is not asked about again is dropped.
#[derive(Default)]
pub struct Sources {
    earlier: Versions,
    current: Versions,
}

impl Sources {
    /// True also for a source that the value was not made from.
    pub fn has_changed(&mut self, name: impl AsRef<[u8]>, version: Id) -> bool {
        let name = Id::of(name);
        self.current.insert(name, version);
        self.earlier.get(&name) != Some(&version)
    }

    pub fn has_file_changed(&mut self, path: &Path) -> bool {
        let (length, time) = file_version(path).unwrap_or_default();
        let version = Id::of(length.to_le_bytes()).and(time.to_le_bytes());
        self.has_changed(path.as_os_str().as_encoded_bytes(), version)
    }

    /// A folder has only its time, so one that has just changed could change again and not show it.
    pub fn has_folder_changed(&mut self, path: &Path) -> bool {
        let time = file_version(path).unwrap_or_default().1;
        time >= versions::settled_time()
            || self.has_changed(path.as_os_str().as_encoded_bytes(), Id::of(time.to_le_bytes()))
    }
}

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

    /// `update` gets the value that was kept, or the default, and brings it up to date. A value whose update
    /// fails is not kept.
    pub fn get<T: Default + Serialize + DeserializeOwned>(
        &mut self,
        kind: &str,
        key: Id,
        update: impl FnOnce(&mut T, &mut Sources, &mut Self) -> Result<()>,
    ) -> Result<T> {
        let path = state::caches_folder(self.home).join(format!("{kind}-{key}"));
        let (earlier, mut value) = state::load(self.home, &path).unwrap_or_default();
        let mut sources = Sources { earlier, ..Sources::default() };
        update(&mut value, &mut sources, self)?;
        if sources.current != sources.earlier {
            let bytes = state::with_checksum(self.home, &path, &(sources.current, &value))?;
            self.unsaved.push((path, bytes));
        }
        Ok(value)
    }

    /// Does not wait for the lock, since the next reader can work it all out again.
    pub fn save(self) {
        if !self.unsaved.is_empty()
            && let Some(lock) = self.lock(Instant::now()).or_trace()
        {
            for (path, bytes) in &self.unsaved {
                lock.disk.cache(path, bytes).or_trace();
            }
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
        lock.remove_folder(&state::caches_folder(lock))?;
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
    for is_cleared_meanwhile in [true, false] {
        let mut caches = Caches::open(&home);
        let read = |is_new: &mut bool, sources: &mut Sources, _: &mut _| {
            *is_new = sources.has_file_changed(&home.pins());
            Ok(())
        };
        assert!(caches.get("test", Id::default(), read).unwrap());
        let lock = home.lock().unwrap();
        if is_cleared_meanwhile {
            Caches::clear(&lock).unwrap();
        }
        drop(lock);
        caches.save();
        assert_eq!(state::caches_folder(&home).exists(), !is_cleared_meanwhile);
    }
}
