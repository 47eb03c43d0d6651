//! A file of sorted keys and their values, written once and then only read.
//!
//! A hook has about a millisecond, so a table costs one read to open and two for a key, whatever
//! its size. Every piece has a checksum, and a damaged one is an error and never a wrong answer.
//!
//! The layout is a tree. *Blocks* hold the keys in order, each stored as what it adds to the one
//! before. Blocks one level up hold the last key and the place of each block below. A long value
//! lies outside its block, so that reading its neighbours does not read it. The place of the top
//! block ends the file.

mod read;
pub mod varint;
mod write;

use std::io;

pub use self::read::{Scan, Table};
pub use self::write::TableWriter;

/// The top block's place and the number of levels below it, then a checksum.
const FOOTER_BYTES: usize = 8 + 4 + 1 + 4;

/// Where a block or a long value lies. Its checksum follows it.
#[derive(Clone, Copy, PartialEq)]
pub struct Extent {
    offset: u64,
    length: u32,
}

impl Extent {
    fn write(self, out: &mut Vec<u8>) {
        varint::write(out, self.offset);
        varint::write(out, self.length.into());
    }

    fn read(bytes: &mut &[u8]) -> io::Result<Self> {
        Ok(Self { offset: varint::read(bytes)?, length: varint::read(bytes)? as u32 })
    }
}

/// Takes a fixed number of bytes off the front.
pub fn take<const N: usize>(bytes: &mut &[u8]) -> io::Result<[u8; N]> {
    let (taken, rest) = bytes.split_first_chunk().ok_or_else(damaged)?;
    *bytes = rest;
    Ok(*taken)
}

pub fn damaged() -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, "a cache in state/ is damaged")
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    type Rows = BTreeMap<Vec<u8>, Vec<u8>>;

    fn rows() -> impl Strategy<Value = Rows> {
        let value = (any::<u8>(), prop_oneof![9 => 0..20_usize, 1 => 0..600_usize]);
        let value = value.prop_map(|(byte, length)| vec![byte; length]);
        prop::collection::btree_map(prop::collection::vec(0..4_u8, 0..40), value, 0..3_000)
    }

    fn written(rows: &Rows) -> Vec<u8> {
        let mut writer = TableWriter::new(Vec::new());
        for (key, value) in rows.iter() {
            writer.add(key, value).unwrap();
        }
        writer.finish().unwrap().0
    }

    fn starting_with(table: &Table, prefix: &[u8]) -> io::Result<Rows> {
        let mut cursor = table.scan(prefix)?;
        let mut rows = Rows::new();
        while cursor.advance()? {
            rows.insert(cursor.key().to_vec(), cursor.value()?.to_vec());
        }
        Ok(rows)
    }

    proptest! {
        #![proptest_config(Config { cases: 20, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn a_scan_gives_exactly_the_keys_with_its_prefix(rows in rows(), prefix in prop::collection::vec(0..5_u8, 0..4)) {
            let file = tempfile::NamedTempFile::new().unwrap();
            std::fs::write(&file, written(&rows)).unwrap();
            let table = Table::open(file.path()).unwrap();
            let mut wanted = rows.clone();
            wanted.retain(|key, _| key.starts_with(&prefix));
            prop_assert_eq!(starting_with(&table, &prefix).unwrap(), wanted);
            for (key, value) in rows.iter().step_by(40) {
                prop_assert_eq!(table.get(key).unwrap(), Some(value.clone()));
            }
        }

        #[test]
        fn any_changed_byte_is_noticed(rows in rows(), place: prop::sample::Index, flip in 1..=255_u8) {
            let mut bytes = written(&rows);
            *place.get_mut(&mut bytes) ^= flip;
            prop_assert!(Table::in_memory(bytes).and_then(|table| starting_with(&table, b"")).is_err());
        }
    }
}
