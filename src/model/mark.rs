//! A place in a file that grows at its end, and that someone else may rewrite.

use std::fmt;
use std::io::{self, Read, Seek, SeekFrom};

use serde::{Deserialize, Serialize};

use super::Id;

/// How many bytes before the place must be unchanged for it to be the same place.
const WITNESS_BYTES: u64 = 512;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mark {
    pub offset: u64,
    witness: u32,
}

impl Mark {
    /// Marks `offset`, and leaves the file positioned there.
    pub fn at(file: &mut (impl Read + Seek), offset: u64) -> io::Result<Self> {
        let mut buffer = [0; WITNESS_BYTES as usize];
        let before = &mut buffer[..offset.min(WITNESS_BYTES) as usize];
        file.seek(SeekFrom::Start(offset - before.len() as u64))?;
        file.read_exact(before)?;
        Ok(Self { offset, witness: if offset == 0 { 0 } else { Id::of(before).narrow() } })
    }

    /// Positions the file at the mark, or at its start if it has changed there. Returns the position.
    pub fn seek(self, file: &mut (impl Read + Seek)) -> io::Result<u64> {
        if self.offset > 0 && Self::at(file, self.offset).is_ok_and(|found| found == self) {
            return Ok(self.offset);
        }
        file.seek(SeekFrom::Start(0))
    }

    pub fn parse(text: &str) -> Option<Self> {
        let (offset, witness) = text.split_once(':')?;
        Some(Self { offset: u64::from_str_radix(offset, 16).ok()?, witness: u32::from_str_radix(witness, 16).ok()? })
    }
}

impl fmt::Display for Mark {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{:x}:{:08x}", self.offset, self.witness)
    }
}
