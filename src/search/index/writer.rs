//! Writes segments, and decides which to merge.

use std::fs::File;
use std::io::{self, BufWriter, Seek, Write};

use anyhow::{Context, Result};

use super::posting::{DocumentId, Posting, Row};
use super::segments::{Index, IndexStamp, Segment, manifest_path};
use super::{codec, merge};
use crate::home::table::varint;
use crate::home::{Home, Lock, Table, TableWriter, disk, state};
use crate::platform;

/// A segment joins a merge of smaller ones unless it is this many times their size. A greater
/// number would mean fewer segments to ask, and more rewriting.
const SIZE_RATIO: u64 = 6;

/// Takes a segment's keys in their order: stamps, rows, terms backwards, terms.
pub struct SegmentWriter<W> {
    table: TableWriter<W>,
    segment: Segment,
    key: Vec<u8>,
    value: Vec<u8>,
}

impl<W: Write> SegmentWriter<W> {
    pub fn new(out: W) -> Self {
        let segment = Segment { first_document: DocumentId(u32::MAX), ..Segment::default() };
        Self { table: TableWriter::new(out), segment, key: Vec::new(), value: Vec::new() }
    }

    pub fn add_stamp(&mut self, document: DocumentId, stamp: &IndexStamp) -> io::Result<()> {
        self.segment.first_document = self.segment.first_document.min(document);
        self.segment.last_document = self.segment.last_document.max(document);
        self.table.add(&codec::stamp_key(document), &codec::write_stamp(stamp)?)
    }

    pub fn add_rows(&mut self, document: DocumentId, rows: &[Row]) -> io::Result<()> {
        for row in rows.iter().filter(|row| row.begins_exchange) {
            *self.segment.exchanges.entry(row.project).or_default() += 1;
        }
        self.value.clear();
        codec::write_rows(rows, &mut self.value);
        if rows.is_empty() {
            Ok(())
        } else {
            self.table.add(&codec::rows_key(document), &self.value)
        }
    }

    pub fn add_backwards(&mut self, key: &[u8]) -> io::Result<()> {
        self.table.add(key, &[])
    }

    pub fn add_postings(&mut self, identity: &[u8], postings: &[Posting]) -> io::Result<()> {
        identity.clone_into(&mut self.key);
        varint::write(&mut self.key, postings.len() as u64);
        self.value.clear();
        codec::write_postings(postings, &mut self.value);
        if postings.is_empty() { Ok(()) } else { self.table.add(&self.key, &self.value) }
    }

    /// Takes a term's postings from another segment as they are.
    pub fn copy(&mut self, key: &[u8], value: &[u8]) -> io::Result<()> {
        self.table.add(key, value)
    }

    pub fn finish(self) -> io::Result<(Segment, W)> {
        let (out, bytes) = self.table.finish()?;
        Ok((Segment { bytes, ..self.segment }, out))
    }
}

impl Segment {
    /// The pins change often and as a whole, so they keep a segment of their own.
    fn is_of_pins(&self) -> bool {
        self.last_document == DocumentId::PINS
    }
}

fn file_names(segments: &[Segment]) -> Vec<String> {
    segments.iter().filter_map(|segment| segment.name.clone()).collect()
}

/// Segments that were merged without the lock. The file has no name, so it can outlive neither the
/// process nor a `forget`.
pub struct PreparedMerge {
    members: Vec<Segment>,
    merged: Segment,
    file: File,
}

impl Index {
    /// Does the slow part of the next merge, which for a whole history takes longer than a hook can
    /// wait for the lock.
    pub fn prepare_merge(&self, home: &Home) -> io::Result<Option<PreparedMerge>> {
        let Some(group) = self.next_merge(u64::MAX) else { return Ok(None) };
        let mut file = tempfile::tempfile_in(state::index_folder(home))?;
        let merged = self.write_merged(&group, &file)?;
        file.rewind()?;
        let members = group.iter().map(|&at| self.manifest.segments[at].clone()).collect();
        Ok(Some(PreparedMerge { members, merged, file }))
    }

    /// Saves the merge, unless one of its members has changed or gone meanwhile.
    pub fn finish_merge(&mut self, lock: &Lock, prepared: PreparedMerge) -> Result<()> {
        let PreparedMerge { members, merged, mut file } = prepared;
        let position = |member| self.manifest.segments.iter().position(|segment| segment == member);
        let Some(group) = members.iter().map(position).collect::<Option<Vec<_>>>() else {
            return Ok(());
        };
        self.replace(lock, &group, |_, mut out| io::copy(&mut file, &mut out).map(|_| merged))?;
        self.save_manifest(lock, &file_names(&members))
    }

    /// Writes what is only in memory, and merges segments of up to `most_merged` bytes in all.
    ///
    /// Nothing is synced. A file that a power cut damages fails its checksum, and the index is then
    /// built again.
    pub fn save(&mut self, lock: &Lock, most_merged: u64) -> Result<()> {
        let (before, mut allowance) = (file_names(&self.manifest.segments), most_merged);
        while let Some(group) = self.next_merge(allowance) {
            let bytes = group.iter().map(|&at| self.manifest.segments[at].bytes).sum();
            allowance = allowance.saturating_sub(bytes);
            self.replace(lock, &group, |index, out| index.write_merged(&group, out))
                .with_context(|| disk::cannot("write in", &state::index_folder(lock)))?;
        }
        self.save_manifest(lock, &before)
    }

    /// Then removes those `former` files that it no longer lists.
    fn save_manifest(&self, lock: &Lock, former: &[String]) -> Result<()> {
        state::save(lock, &manifest_path(lock), &self.manifest)?;
        former
            .iter()
            .filter(|name| !self.has_file(name))
            .try_for_each(|name| lock.remove(&state::index_folder(lock).join(name)))
    }

    fn has_file(&self, name: &str) -> bool {
        self.manifest.segments.iter().any(|segment| segment.name.as_deref() == Some(name))
    }

    /// Removes the segments that a killed process or a lost manifest left unlisted.
    pub fn remove_strays(&self, lock: &Lock) -> Result<()> {
        let is_listed = |path: &std::path::Path| {
            path == manifest_path(lock)
                || path
                    .file_name()
                    .and_then(|name| name.to_str())
                    .is_some_and(|name| self.has_file(name))
        };
        disk::children(&state::index_folder(lock))?
            .iter()
            .filter(|path| !is_listed(path))
            .try_for_each(|path| lock.remove(path))
    }

    /// Whether [`Self::save`] would write a segment.
    pub fn wants_merge(&self, most_merged: u64) -> bool {
        self.next_merge(most_merged).is_some()
    }

    /// The positions of the segments to write as one.
    fn next_merge(&self, most_merged: u64) -> Option<Vec<usize>> {
        let segments = &self.manifest.segments;
        let mut by_size: Vec<_> =
            (0..segments.len()).filter(|&at| !segments[at].is_of_pins()).collect();
        by_size.sort_by_key(|&at| segments[at].bytes);
        let (mut bytes, mut members) = (0, 0);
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
        segments.iter().position(is_due).map(|at| vec![at])
    }

    fn write_merged(&self, group: &[usize], out: &File) -> io::Result<Segment> {
        let members = group.iter().map(|&at| (&self.manifest.segments[at], &self.tables[at]));
        let (segment, mut out) = merge::merge(members, BufWriter::with_capacity(32 << 10, out))?;
        out.flush().map(|()| segment)
    }

    /// Puts one new file, which `fill` writes, in the place of these segments.
    fn replace(
        &mut self,
        lock: &Lock,
        group: &[usize],
        fill: impl FnOnce(&Self, &File) -> io::Result<Segment>,
    ) -> io::Result<()> {
        // A name is never used twice, so no manifest, however old, can mean another segment by it.
        let name = uuid::Uuid::new_v4().simple().to_string();
        let path = state::index_folder(lock).join(&name);
        let write = || {
            let segment = fill(self, &disk::create(&path, platform::open_options().write(true))?)?;
            io::Result::Ok((segment, Table::open(&path)?))
        };
        let written = write();
        let has_documents = written
            .as_ref()
            .is_ok_and(|(segment, _)| segment.first_document <= segment.last_document);
        if !has_documents && path.exists() {
            std::fs::remove_file(&path)?;
        }
        let (segment, table) = written?;
        for at in (0..self.tables.len()).rev().filter(|at| group.contains(at)) {
            self.manifest.segments.remove(at);
            self.tables.remove(at);
        }
        if has_documents {
            self.manifest.segments.push(Segment { name: Some(name), ..segment });
            self.tables.push(table);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::time::Instant;

    use super::*;
    use crate::search::index::builder::SegmentBuilder;

    /// Prepares the merge of three days' segments, and finishes it after `meanwhile`. Returns the
    /// number of segments, and the days that the index then has.
    fn merged_around(meanwhile: impl FnOnce(&mut Index)) -> (usize, Vec<DocumentId>) {
        let scratch = tempfile::tempdir().unwrap();
        let home = Home::for_test(scratch.path());
        let (lock, mut index) = (home.lock_by(Instant::now()).unwrap(), Index::default());
        (1..=3).for_each(|day| add_segment(&mut index, &[day]));
        index.save(&lock, 0).unwrap();

        let prepared = index.prepare_merge(&home).unwrap().unwrap();
        meanwhile(&mut index);
        index.save(&lock, 0).unwrap();
        Index::open(&home).unwrap().finish_merge(&lock, prepared).unwrap();

        let index = Index::open(&home).unwrap();
        assert_eq!(
            disk::children(&state::index_folder(&home)).unwrap().len(),
            index.tables.len() + 1
        );
        (index.tables.len(), index.stamps(usize::MAX).unwrap().into_keys().collect())
    }

    fn add_segment(index: &mut Index, days: &[u32]) {
        let mut builder = SegmentBuilder::default();
        days.iter().for_each(|&day| builder.set_stamp(DocumentId(day), IndexStamp::default()));
        index.add(builder).unwrap();
    }

    #[test]
    fn an_edit_that_touches_every_segment_is_rewritten_a_little_at_a_time() {
        let scratch = tempfile::tempdir().unwrap();
        let home = Home::for_test(scratch.path());
        let (lock, mut index) = (home.lock_by(Instant::now()).unwrap(), Index::default());
        (1..=10).for_each(|day| add_segment(&mut index, &[day, 11]));
        index.save(&lock, 0).unwrap();
        let one_segment = index.manifest.segments[0].bytes;

        index.drop_document(DocumentId(11)).unwrap();
        for stale in (0..10).rev() {
            index.save(&lock, one_segment).unwrap();
            let saved = Index::open(&home).unwrap();
            let segments = saved.manifest.segments.iter();
            assert_eq!(segments.filter(|segment| !segment.dropped.is_empty()).count(), stale);
            assert!(saved.stamps(usize::MAX).unwrap().into_keys().eq((1..=10).map(DocumentId)));
        }
    }

    #[test]
    fn a_prepared_merge_keeps_what_was_added_meanwhile() {
        let add_a_day = |index: &mut Index| add_segment(index, &[4]);
        assert_eq!(merged_around(add_a_day), (2, [1, 2, 3, 4].map(DocumentId).into()));
    }

    #[test]
    fn a_prepared_merge_does_not_bring_back_what_was_dropped_meanwhile() {
        let drop_a_day = |index: &mut Index| index.drop_document(DocumentId(2)).unwrap();
        assert_eq!(merged_around(drop_a_day), (3, [1, 3].map(DocumentId).into()));
    }
}
