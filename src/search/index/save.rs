//! Saves the index, and merges its segments. The slow part is done without the lock, which is taken
//! only to put the finished files in their place.
//!
//! Nothing is synced. A file that a power cut damages fails its checksum, and the index is then
//! built again.

use std::io::{self, BufWriter, Seek, Write};

use anyhow::{Context, Result};
use tempfile::SpooledTempFile;

use super::merge::merge_segments;
use super::segments::{Manifest, Segment, manifest_path};
use super::{DocumentId, Index};
use crate::home::{Home, Lock, disk, state};
use crate::platform;

/// A segment joins a merge of smaller ones unless it is this many times their size. A greater
/// number would mean fewer segments to ask, and more rewriting.
const SIZE_RATIO: u64 = 10;
const LARGEST_IN_MEMORY: usize = 1 << 20;
const WRITE_BYTES: usize = 64 << 10;

/// Several segments, written as one. The file has no name, so it can outlive neither the process
/// nor a `forget`.
pub struct PreparedMerge {
    members: Vec<Segment>,
    merged: Segment,
    file: SpooledTempFile,
}

impl Index {
    pub fn wants_merge(&self, most_merged: u64) -> bool {
        self.next_merge(&Vec::from_iter(0..self.tables.len()), most_merged).is_some()
    }

    /// Writes the segments that are only in memory, and merges up to `most_merged` bytes in all.
    pub fn prepare_merges(&self, home: &Home, most_merged: u64) -> io::Result<Vec<PreparedMerge>> {
        let segments = &self.manifest.segments;
        let mut left = Vec::from_iter(0..segments.len());
        let mut allowance = most_merged;
        let mut merges = Vec::new();
        while let Some(group) = self.next_merge(&left, allowance) {
            left.retain(|at| !group.contains(at));
            let bytes: u64 = group.iter().map(|&at| segments[at].bytes).sum();
            allowance = allowance.saturating_sub(bytes);
            if !home.state().exists() {
                platform::create_private_folder(&home.state())?;
            }
            let file = tempfile::spooled_tempfile_in(LARGEST_IN_MEMORY, home.state());
            let members = group.iter().map(|&at| (&segments[at], &self.tables[at]));
            let (merged, mut out) =
                merge_segments(members, BufWriter::with_capacity(WRITE_BYTES, file))?;
            out.flush()?;
            let members = group.iter().map(|&at| segments[at].clone()).collect();
            merges.push(PreparedMerge { members, merged, file: out.into_parts().0 });
        }
        Ok(merges)
    }

    /// Returns whether all was saved. What another process has saved meanwhile comes first: new entries
    /// are then left for the next call, and so is a merge whose members have changed.
    pub fn save(&self, lock: &Lock, merges: Vec<PreparedMerge>) -> Result<bool> {
        let mut manifest = Manifest::load(lock);
        if manifest == self.on_disk {
            manifest = self.manifest.clone();
        } else if self.manifest != self.on_disk {
            return Ok(false);
        }
        let folder = state::index_folder(lock);
        if folder.is_file() {
            lock.remove(&folder)?;
        }
        let mut is_all_saved = true;
        for PreparedMerge { members, merged, mut file } in merges {
            if !members.iter().all(|member| manifest.segments.contains(member)) {
                is_all_saved = false;
                continue;
            }
            manifest.segments.retain(|segment| !members.contains(segment));
            if merged.first_document <= merged.last_document {
                // No name is used twice, so no manifest, however old, can mean another segment by it.
                let name = uuid::Uuid::new_v4().simple().to_string();
                let mut copy = || {
                    let out =
                        disk::create(&folder.join(&name), platform::open_options().write(true))?;
                    let mut out =
                        BufWriter::with_capacity(WRITE_BYTES.min(merged.bytes as usize), out);
                    file.rewind()?;
                    io::copy(&mut file, &mut out).and_then(|_| out.flush())
                };
                copy().with_context(|| disk::cannot("write in", &folder))?;
                manifest.segments.push(Segment { name: Some(name), ..merged });
            }
        }
        // Readers take no lock, so they must never see half a manifest.
        let path = manifest_path(lock);
        lock.disk.refresh(&path, &state::with_checksum(lock, &path, &manifest)?)?;
        for path in disk::children(&folder)? {
            let is_listed =
                |segment: &Segment| segment.name.as_ref().is_some_and(|name| path.ends_with(name));
            if path != manifest_path(lock) && !manifest.segments.iter().any(is_listed) {
                lock.remove(&path)?;
            }
        }
        Ok(is_all_saved)
    }

    /// The next segments to write as one, among those at these positions.
    fn next_merge(&self, among: &[usize], most_merged: u64) -> Option<Vec<usize>> {
        let segments = &self.manifest.segments;
        // The pins change often and as a whole, so they keep a segment of their own.
        let mut by_size: Vec<_> = among
            .iter()
            .copied()
            .filter(|&at| segments[at].last_document != DocumentId::PINS)
            .collect();
        by_size.sort_by_key(|&at| segments[at].bytes);
        let mut bytes = 0;
        let mut members = 0;
        for (position, segment) in by_size.iter().map(|&at| &segments[at]).enumerate() {
            if segment.bytes <= SIZE_RATIO * bytes && bytes + segment.bytes <= most_merged {
                members = position + 1;
            }
            bytes += segment.bytes;
        }
        if members > 1 {
            return Some(by_size[..members].to_vec());
        }
        let is_due = |segment: &Segment| {
            segment.name.is_none() || !segment.dropped.is_empty() && segment.bytes <= most_merged
        };
        among.iter().find(|&&at| is_due(&segments[at])).map(|&at| vec![at])
    }
}

#[cfg(test)]
mod tests {
    use std::time::Instant;

    use super::*;
    use crate::search::index::builder::SegmentBuilder;
    use crate::search::index::segments::IndexStamp;

    /// Opens the index, changes it, and saves it.
    fn change(home: &Home, most_merged: u64, change: impl FnOnce(&mut Index)) {
        let mut index = Index::open(home).unwrap();
        change(&mut index);
        assert!(saves(home, &index, index.prepare_merges(home, most_merged).unwrap()));
    }

    fn saves(home: &Home, index: &Index, merges: Vec<PreparedMerge>) -> bool {
        index.save(&home.lock_by(Instant::now()).unwrap(), merges).unwrap()
    }

    fn add_segment(index: &mut Index, days: &[u32]) {
        let mut builder = SegmentBuilder::default();
        for &day in days.iter() {
            builder.set_stamp(DocumentId(day), IndexStamp::default());
        }
        index.add(builder.finish().unwrap()).unwrap();
    }

    /// The number of segments, and the days that the saved index has.
    fn saved(home: &Home) -> (usize, Vec<u32>) {
        let index = Index::open(home).unwrap();
        assert_eq!(
            disk::children(&state::index_folder(home)).unwrap().len(),
            index.tables.len() + 1
        );
        let stamps = index.stamps(usize::MAX).unwrap();
        (index.tables.len(), stamps.iter().rev().map(|(day, _)| day.0).collect())
    }

    /// Prepares the merge of three days' segments, and saves it after `meanwhile`.
    fn merged_around(meanwhile: impl FnOnce(&mut Index)) -> (usize, Vec<u32>) {
        let scratch = tempfile::tempdir().unwrap();
        let home = &Home::for_test(scratch.path());
        change(home, 0, |index| (1..=3).for_each(|day| add_segment(index, &[day])));
        let index = Index::open(home).unwrap();
        let merges = index.prepare_merges(home, u64::MAX).unwrap();
        change(home, 0, meanwhile);
        saves(home, &index, merges);
        saved(home)
    }

    #[test]
    fn a_prepared_merge_keeps_what_was_added_meanwhile() {
        assert_eq!(merged_around(|index| add_segment(index, &[4])), (2, vec![1, 2, 3, 4]));
    }

    #[test]
    fn a_prepared_merge_does_not_bring_back_what_was_dropped_meanwhile() {
        assert_eq!(
            merged_around(|index| index.drop_document(DocumentId(2)).unwrap()),
            (3, vec![1, 3])
        );
    }

    #[test]
    fn of_two_readers_that_index_the_same_day_only_the_first_saves_it() {
        let scratch = tempfile::tempdir().unwrap();
        let home = &Home::for_test(scratch.path());
        let mut second = Index::open(home).unwrap();
        add_segment(&mut second, &[1, 2]);
        change(home, 0, |first| add_segment(first, &[1]));
        assert!(!saves(home, &second, second.prepare_merges(home, 0).unwrap()));
        assert_eq!(saved(home), (1, vec![1]));
    }

    #[test]
    fn an_edit_that_touches_every_segment_is_rewritten_a_little_at_a_time() {
        let scratch = tempfile::tempdir().unwrap();
        let home = &Home::for_test(scratch.path());
        change(home, 0, |index| (1..=10).for_each(|day| add_segment(index, &[day, 11])));
        change(home, 0, |index| index.drop_document(DocumentId(11)).unwrap());
        let one_segment = Manifest::load(home).segments[0].bytes;
        for stale in (0..10).rev() {
            change(home, one_segment, |_| {});
            let segments = Manifest::load(home).segments;
            assert_eq!(
                segments.iter().filter(|segment| !segment.dropped.is_empty()).count(),
                stale
            );
            assert_eq!(saved(home).1, Vec::from_iter(1..=10));
        }
    }
}
