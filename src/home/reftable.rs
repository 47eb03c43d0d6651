//! Finds one ref in a repository that keeps them in git's reftable format, which no crate reads yet.
//!
//! A table is a header and some blocks. In a block of refs, each record gives its name as the length
//! that it shares with the name before it, and the rest.

use std::fs;
use std::path::Path;

use super::read_start_as_text;

/// `None` if there is no such ref. Inside is its target, if it is a symbolic one.
pub fn look_up(git_folder: &Path, name: &str) -> Option<Option<String>> {
    let folder = git_folder.join("reftable");
    let list = read_start_as_text(&folder.join("tables.list"), 1 << 16).ok()?;
    let newest =
        list.lines().rev().find_map(|table| find(&fs::read(folder.join(table)).ok()?, name));
    match newest? {
        RefValue::Deleted => None,
        RefValue::Object => Some(None),
        RefValue::Symbolic(target) => Some(Some(target)),
    }
}

enum RefValue {
    Deleted,
    Object,
    Symbolic(String),
}

fn find(table: &[u8], wanted: &str) -> Option<RefValue> {
    let number = |at: usize, bytes: usize| {
        Some(table.get(at..at + bytes)?.iter().fold(0, |sum, byte| sum << 8 | usize::from(*byte)))
    };
    let mut block = if number(4, 1)? == 1 { 24 } else { 28 };
    let hash_bytes = if block == 28 && table.get(24..28)? == b"s256" { 32 } else { 20 };
    // The first block's length counts from the start of the file.
    let mut counted_from = 0;
    while table.get(block) == Some(&b'r') {
        let end = counted_from + number(block + 1, 3)?;
        let restarts = 2 + 3 * number(end.checked_sub(2)?, 2)?;
        let mut records = table.get(block + 4..end.checked_sub(restarts)?)?;
        let mut name = Vec::<u8>::new();
        while !records.is_empty() {
            name.truncate(varint(&mut records)?);
            let length_and_kind = varint(&mut records)?;
            name.extend(records.split_off(..length_and_kind >> 3)?);
            varint(&mut records)?;
            let value = match length_and_kind & 7 {
                0 => RefValue::Deleted,
                hashes @ (1 | 2) => {
                    records.split_off(..hashes * hash_bytes).map(|_| RefValue::Object)?
                }
                _ => {
                    let length = varint(&mut records)?;
                    RefValue::Symbolic(
                        str::from_utf8(records.split_off(..length)?).ok()?.to_owned(),
                    )
                }
            };
            if name == wanted.as_bytes() {
                return Some(value);
            }
        }
        block = end + table.get(end..)?.iter().position(|byte| *byte != 0)?;
        counted_from = block;
    }
    None
}

/// Git's own kind, in which each further byte also adds one.
fn varint(bytes: &mut &[u8]) -> Option<usize> {
    let mut value = 0_usize;
    loop {
        let byte = *bytes.split_off_first()?;
        value |= usize::from(byte & 0x7F);
        if byte < 0x80 {
            return Some(value);
        }
        value = value.checked_add(1)?.checked_mul(0x80)?;
    }
}
