//! A place in a file that grows at its end, and that someone else may rewrite.

use std::io::{self, Read, Seek, SeekFrom};

use derive_more::Display;
use serde::{Deserialize, Serialize};

use crate::id::Id;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, Display)]
#[display("{offset:x}:{hash_before:08x}")]
pub struct Mark {
    pub offset: u64,
    /// A hash of the bytes before the place. If they change, it is no longer the same place.
    hash_before: u32,
}

impl Mark {
    /// How many bytes before the place are hashed.
    const HASHED_BYTES: u64 = 512;

    pub fn new(offset: u64, bytes_before: &[u8]) -> Self {
        Self { offset, hash_before: if offset == 0 { 0 } else { Id::of(bytes_before).narrow() } }
    }

    /// The end of a file that has these bytes.
    pub fn after(file: &[u8]) -> Self {
        Self::new(
            file.len() as u64,
            &file[file.len().saturating_sub(Self::HASHED_BYTES as usize)..],
        )
    }

    pub fn parse(text: &str) -> Option<Self> {
        let (offset, hash_before) = text.split_once(':')?;
        Some(Self {
            offset: u64::from_str_radix(offset, 16).ok()?,
            hash_before: u32::from_str_radix(hash_before, 16).ok()?,
        })
    }
}

/// Marks `offset`, and leaves the file positioned there.
pub fn set(file: &mut (impl Read + Seek), offset: u64) -> io::Result<Mark> {
    let mut buffer = [0; Mark::HASHED_BYTES as usize];
    let before = &mut buffer[..offset.min(Mark::HASHED_BYTES) as usize];
    file.seek(SeekFrom::Start(offset - before.len() as u64))?;
    file.read_exact(before)?;
    Ok(Mark::new(offset, before))
}

/// Positions the file at the mark, or at its start if it has changed there. Returns the position.
pub fn seek(file: &mut (impl Read + Seek), mark: Mark) -> io::Result<u64> {
    if mark.offset > 0 && set(file, mark.offset).is_ok_and(|found| found == mark) {
        return Ok(mark.offset);
    }
    file.seek(SeekFrom::Start(0))
}
