//! Reads a log that has conflict markers or conflict copies, as if its sides had been merged.

use std::collections::HashSet;
use std::path::Path;

use anyhow::Result;
use jiff::civil::Date;

use super::parse::Section;
use super::{LogFormat, sections_in};
use crate::home::{Disk, Home, conflicts, disk};
use crate::text;

/// Added to an offset that is in the merged text and not in the file.
const MERGED: u64 = 1 << 48;

pub fn is_merged(offset: u64) -> bool {
    offset >= MERGED
}

pub fn days_with_copies(home: &Home) -> Vec<Date> {
    let copies = conflicts::copies_in(&home.conversations());
    copies.iter().filter_map(|(_, log)| log.file_stem()?.to_str()?.parse().ok()).collect()
}

fn merged_text(path: &Path) -> Result<String> {
    let file = Disk::default().read_text(path)?.unwrap_or_default();
    conflicts::with_all_sides(&LogFormat, path, file)
}

/// Visits all but the sections that the file has before `offset`.
pub fn read_from(path: &Path, offset: u64, mut visit: impl FnMut(Section)) -> Result<()> {
    let merged = merged_text(path)?;
    let start = disk::open_by_lines(path)?
        .map(|(file, _)| disk::read_all(file, offset))
        .transpose()?
        .unwrap_or_default();
    let start = text::decode(&start);
    let before = sections_in(&start).filter(|section| !section.text.is_empty());
    let before: HashSet<_> = before.map(|section| section.key()).collect();
    for section in sections_in(&merged).filter(|section| !before.contains(&section.key())) {
        visit(Section { offset: MERGED + section.offset, ..section });
    }
    Ok(())
}

pub fn read_merged_sections(
    path: &Path,
    places: &[(u64, u32)],
    visit: &mut impl FnMut(Section),
) -> Result<()> {
    let merged = if places.is_empty() { String::new() } else { merged_text(path)? };
    for &(offset, length) in places {
        let start = (offset - MERGED) as usize;
        if let Some(text) = merged.get(start..start + length as usize) {
            visit(Section::new(text, offset));
        }
    }
    Ok(())
}
