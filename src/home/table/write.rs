//! Writes a table in one pass, holding one block of each level at a time.

use std::io::{self, Write};

use super::{Extent, varint};
use crate::home::state::checksum;

/// A key is found by reading its block from the start, so blocks are small.
const BLOCK_BYTES: usize = 1_024;
const LONGEST_VALUE_IN_BLOCK: usize = 128;

pub struct TableWriter<W> {
    out: W,
    written: u64,
    /// The block being filled at each level, from the bottom up.
    levels: Vec<Block>,
}

#[derive(Default)]
struct Block {
    bytes: Vec<u8>,
    last_key: Vec<u8>,
}

impl Block {
    /// A row is the length shared with the key before, the rest of the key, and the value. The
    /// lowest bit of the value's length says that it is only the place of the real one.
    fn add(&mut self, key: &[u8], value: &[u8], is_place: bool) {
        let shared = key.iter().zip(&self.last_key).take_while(|(a, b)| a == b).count();
        for number in [shared, key.len() - shared, value.len() << 1 | usize::from(is_place)] {
            varint::write(&mut self.bytes, number as u64);
        }
        self.bytes.extend_from_slice(&key[shared..]);
        self.bytes.extend_from_slice(value);
        self.last_key.truncate(shared);
        self.last_key.extend_from_slice(&key[shared..]);
    }
}

impl<W: Write> TableWriter<W> {
    pub fn new(out: W) -> Self {
        Self { out, written: 0, levels: vec![Block::default()] }
    }

    /// Keys must come in ascending order, each once.
    pub fn add(&mut self, key: &[u8], value: &[u8]) -> io::Result<()> {
        if value.len() <= LONGEST_VALUE_IN_BLOCK {
            self.levels[0].add(key, value, false);
        } else {
            let place = self.write_piece(value)?;
            self.add_place(0, key, place);
        }
        let mut level = 0;
        while self.levels[level].bytes.len() >= BLOCK_BYTES {
            self.close_block(level)?;
            level += 1;
        }
        Ok(())
    }

    /// Returns the output, and how many bytes went to it.
    pub fn finish(mut self) -> io::Result<(W, u64)> {
        let mut level = 0;
        while level + 1 < self.levels.len() {
            if !self.levels[level].bytes.is_empty() {
                self.close_block(level)?;
            }
            level += 1;
        }
        let top = std::mem::take(&mut self.levels[level].bytes);
        let top = self.write_piece(&top)?;
        self.write_piece(
            &[&top.offset.to_le_bytes()[..], &top.length.to_le_bytes(), &[level as u8]].concat(),
        )?;
        Ok((self.out, self.written))
    }

    fn add_place(&mut self, level: usize, key: &[u8], place: Extent) {
        let mut value = Vec::new();
        place.write(&mut value);
        self.levels[level].add(key, &value, true);
    }

    fn close_block(&mut self, level: usize) -> io::Result<()> {
        let mut block = std::mem::take(&mut self.levels[level]);
        let place = self.write_piece(&block.bytes)?;
        if level + 1 == self.levels.len() {
            self.levels.push(Block::default());
        }
        self.add_place(level + 1, &block.last_key, place);
        block.bytes.clear();
        block.last_key.clear();
        self.levels[level] = block;
        Ok(())
    }

    fn write_piece(&mut self, bytes: &[u8]) -> io::Result<Extent> {
        let place = Extent { offset: self.written, length: bytes.len() as u32 };
        let checksum = checksum(bytes);
        self.out.write_all(bytes)?;
        self.out.write_all(&checksum)?;
        self.written += (bytes.len() + checksum.len()) as u64;
        Ok(place)
    }
}
