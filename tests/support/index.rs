//! Reads the terms out of an index segment. They are stems, and each is stored only as what it adds
//! to the one before, so no search of the file's bytes would find them.

use std::collections::BTreeSet;

use rust_stemmers::{Algorithm, Stemmer};

pub fn stems(text: &str) -> BTreeSet<String> {
    let stemmer = Stemmer::create(Algorithm::English);
    let words = text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    words.map(|word| stemmer.stem(&word.to_lowercase()).into_owned()).collect()
}

/// The layout is described in `src/home/table/mod.rs`.
pub fn terms(table: &[u8]) -> Vec<String> {
    let footer = &table[table.len() - 17..];
    let offset = u64::from_le_bytes(footer[..8].try_into().unwrap()) as usize;
    let length = u32::from_le_bytes(footer[8..12].try_into().unwrap()) as usize;
    let mut terms = Vec::new();
    read_block(table, &table[offset..][..length], footer[12], &mut terms);
    terms
}

fn read_block(table: &[u8], mut block: &[u8], levels_below: u8, terms: &mut Vec<String>) {
    let mut key = Vec::new();
    while !block.is_empty() {
        let [shared, added, value_length] = [(); 3].map(|()| number(&mut block));
        key.truncate(shared);
        key.extend(block.split_off(..added).unwrap());
        let mut value = block.split_off(..value_length >> 1).unwrap();
        if levels_below > 0 {
            let [offset, length] = [(); 2].map(|()| number(&mut value));
            read_block(table, &table[offset..][..length], levels_below - 1, terms);
        } else {
            terms.push(
                String::from_utf8_lossy(key.split(|byte| *byte == 0).next().unwrap()).into_owned(),
            );
        }
    }
}

fn number(bytes: &mut &[u8]) -> usize {
    let length = 1 + bytes.iter().position(|byte| *byte < 0x80).unwrap();
    let digits = bytes.split_off(..length).unwrap().iter().rev();
    digits.fold(0, |number, byte| number << 7 | usize::from(byte & 0x7F))
}
