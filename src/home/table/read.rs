//! Finds keys in a table, reading only the blocks on the way to them.

use std::borrow::Cow;
use std::cell::RefCell;
use std::collections::hash_map::Entry;
use std::fs::File;
use std::io;
use std::ops::Range;
use std::path::Path;
use std::rc::Rc;

use foldhash::HashMap;

use super::{Extent, FOOTER_BYTES, damaged, take, varint};
use crate::home::state::checksum;
use crate::platform;

/// The end of a file is read when it is opened. That has the top block, and all of a small table.
const END_BYTES: u64 = 4 << 10;

const AHEAD_BYTES: u64 = 32 << 10;

pub struct Table {
    file: Option<File>,
    /// The table's last bytes, and where they start.
    end: Vec<u8>,
    end_offset: u64,
    top: Rc<[u8]>,
    /// The blocks above the bottom that lookups have passed, by their offsets. Most pass the same
    /// few.
    passed: RefCell<HashMap<u64, Rc<[u8]>>>,
    levels_below_top: usize,
}

impl Table {
    pub fn open(path: &Path) -> io::Result<Self> {
        let (file, metadata) = platform::open_regular(path)?;
        let end_offset = metadata.len().saturating_sub(END_BYTES);
        let mut end = vec![0; (metadata.len() - end_offset) as usize];
        platform::read_at(&file, &mut end, end_offset)?;
        Self::new(Some(file), end, end_offset)
    }

    pub fn in_memory(bytes: Vec<u8>) -> io::Result<Self> {
        Self::new(None, bytes, 0)
    }

    fn new(file: Option<File>, end: Vec<u8>, end_offset: u64) -> io::Result<Self> {
        let mut footer = verified(end.last_chunk::<FOOTER_BYTES>().ok_or_else(damaged)?)?;
        let offset = u64::from_le_bytes(take(&mut footer)?);
        let length = u32::from_le_bytes(take(&mut footer)?) as usize;
        let [levels_below_top] = take(&mut footer)?;
        let start = offset.checked_sub(end_offset).ok_or_else(damaged)? as usize;
        let top = verified(end.get(start..start + length + 4).ok_or_else(damaged)?)?.into();
        Ok(Self {
            file,
            end,
            end_offset,
            top,
            passed: RefCell::default(),
            levels_below_top: levels_below_top.into(),
        })
    }

    fn piece(&self, place: Extent) -> io::Result<Cow<'_, [u8]>> {
        let length = place.length as usize;
        if let Some(start) = place.offset.checked_sub(self.end_offset) {
            let piece = self.end.get(start as usize..start as usize + length + 4);
            return verified(piece.ok_or_else(damaged)?).map(Cow::Borrowed);
        }
        let mut piece = vec![0; length + 4];
        platform::read_at(self.file.as_ref().ok_or_else(damaged)?, &mut piece, place.offset)?;
        verified(&piece)?;
        piece.truncate(length);
        Ok(piece.into())
    }

    fn upper_block(&self, place: Extent) -> io::Result<Rc<[u8]>> {
        Ok(match self.passed.borrow_mut().entry(place.offset) {
            Entry::Occupied(block) => block.get().clone(),
            Entry::Vacant(slot) => slot.insert(self.piece(place)?.into()).clone(),
        })
    }

    pub fn get(&self, key: &[u8]) -> io::Result<Option<Vec<u8>>> {
        let mut cursor = self.scan(key)?;
        if cursor.advance()? && cursor.key() == key {
            Ok(Some(cursor.value()?.into_owned()))
        } else {
            Ok(None)
        }
    }

    /// A cursor that stands before the first key with this prefix.
    pub fn scan<'a>(&'a self, prefix: &'a [u8]) -> io::Result<Scan<'a>> {
        let mut path = Vec::with_capacity(self.levels_below_top + 1);
        path.push(BlockReader::new(self.top.clone()));
        loop {
            let is_bottom = path.len() > self.levels_below_top;
            let Some(rows) = path.last_mut() else { return Err(damaged()) };
            if !rows.skip_to(prefix)? {
                path.clear();
                break;
            } else if is_bottom {
                break;
            }
            let place = Extent::read(&mut rows.value())?;
            let below = if path.len() < self.levels_below_top {
                self.upper_block(place)?
            } else {
                self.piece(place)?.into()
            };
            path.push(BlockReader::new(below));
        }
        Ok(Scan { table: self, prefix, path, is_before_first: true, ahead: RefCell::default() })
    }
}

/// The piece without its checksum.
fn verified(piece: &[u8]) -> io::Result<&[u8]> {
    match piece.split_last_chunk() {
        Some((bytes, stored)) if *stored == checksum(bytes) => Ok(bytes),
        _ => Err(damaged()),
    }
}

/// A block, and the row that reading has reached.
struct BlockReader {
    block: Rc<[u8]>,
    key: Vec<u8>,
    value: Range<usize>,
    is_place: bool,
}

impl BlockReader {
    fn new(block: Rc<[u8]>) -> Self {
        Self { block, key: Vec::with_capacity(32), value: 0..0, is_place: false }
    }

    fn value(&self) -> &[u8] {
        &self.block[self.value.clone()]
    }

    /// Moves to the next row. Returns how much of its key is that of the row before, and where the
    /// rest is.
    fn next_row(&mut self) -> io::Result<Option<(usize, Range<usize>)>> {
        let mut rest = &self.block[self.value.end..];
        if rest.is_empty() {
            return Ok(None);
        }
        let [shared, added, value] = match *rest {
            // A lookup passes a hundred rows, and nearly all their numbers fit in one byte.
            [shared, added, value, ..] if (shared | added | value) < 0x80 => {
                rest = &rest[3..];
                [shared.into(), added.into(), value.into()]
            }
            _ => {
                let mut number = || varint::read(&mut rest).map(|number| number as usize);
                [number()?, number()?, number()?]
            }
        };
        if added.saturating_add(value >> 1) > rest.len() {
            return Err(damaged());
        }
        let start = self.block.len() - rest.len() + added;
        self.value = start..start + (value >> 1);
        self.is_place = value & 1 == 1;
        Ok(Some((shared, start - added..start)))
    }

    fn advance(&mut self) -> io::Result<bool> {
        let Some((shared, added)) = self.next_row()? else { return Ok(false) };
        self.key.truncate(shared);
        self.key.extend_from_slice(&self.block[added]);
        Ok(true)
    }

    /// Goes from the block's start to the first row whose key is not below `wanted`, and says
    /// whether there is one. The keys on the way are not put together.
    fn skip_to(&mut self, wanted: &[u8]) -> io::Result<bool> {
        // How much of `wanted` the last row's key has.
        let mut matched = 0;
        while let Some((shared, added)) = self.next_row()? {
            // This row has the very byte that put the last one below `wanted`.
            if shared > matched {
                continue;
            }
            let added = &self.block[added];
            let rest = &wanted[shared..];
            let same = added.iter().zip(rest).take_while(|(a, b)| a == b).count();
            if added.get(same) >= rest.get(same) {
                self.key.extend_from_slice(&wanted[..shared]);
                self.key.extend_from_slice(added);
                return Ok(true);
            }
            matched = shared + same;
        }
        Ok(false)
    }
}

pub struct Scan<'a> {
    table: &'a Table,
    prefix: &'a [u8],
    /// The current block of each level, from the top down. It is empty at the table's end.
    path: Vec<BlockReader>,
    is_before_first: bool,
    ahead: RefCell<Ahead>,
}

/// Long values lie in the order of their keys, so a cursor that goes on takes many in one read.
#[derive(Default)]
struct Ahead {
    offset: u64,
    bytes: Vec<u8>,
    reads: usize,
}

impl Scan<'_> {
    /// Moves to the next key with the prefix, and says whether there is one.
    pub fn advance(&mut self) -> io::Result<bool> {
        if !std::mem::take(&mut self.is_before_first) {
            self.step()?;
        }
        Ok(self.path.last().is_some_and(|rows| rows.key.starts_with(self.prefix)))
    }

    fn step(&mut self) -> io::Result<()> {
        loop {
            let is_bottom = self.path.len() > self.table.levels_below_top;
            let Some(rows) = self.path.last_mut() else { return Ok(()) };
            if !rows.advance()? {
                self.path.pop();
            } else if is_bottom {
                return Ok(());
            } else {
                let below = self.table.piece(Extent::read(&mut rows.value())?)?;
                self.path.push(BlockReader::new(below.into()));
            }
        }
    }

    pub fn key(&self) -> &[u8] {
        self.path.last().map_or(&[], |rows| &rows.key)
    }

    pub fn value(&self) -> io::Result<Cow<'_, [u8]>> {
        let rows = self.path.last().ok_or_else(damaged)?;
        if !rows.is_place {
            return Ok(rows.value().into());
        }
        let place = Extent::read(&mut rows.value())?;
        let ahead = &mut *self.ahead.borrow_mut();
        let length = u64::from(place.length) + 4;
        let end = self.table.end_offset;
        if place.offset + length > ahead.offset + ahead.bytes.len() as u64 {
            ahead.reads += 1;
            let wanted = AHEAD_BYTES.min(end.saturating_sub(place.offset));
            let file = match &self.table.file {
                Some(file) if ahead.reads > 2 && length <= wanted => file,
                _ => return self.table.piece(place),
            };
            ahead.bytes.resize(wanted as usize, 0);
            ahead.offset = place.offset;
            platform::read_at(file, &mut ahead.bytes, place.offset)?;
        }
        let start = place.offset.checked_sub(ahead.offset).ok_or_else(damaged)? as usize;
        Ok(verified(&ahead.bytes[start..start + length as usize])?.to_vec().into())
    }
}
