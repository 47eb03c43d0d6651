//! Reads a log that has conflict markers or conflict copies, as if its sides had been merged.

use std::collections::HashSet;
use std::path::Path;

use anyhow::Result;
use jiff::civil::Date;

use super::parse::{Section, first_line, heading_time, sections_in};
use crate::home::{Disk, Home, conflicts};
use crate::merge::{Kind, plain_bytes};
use crate::text::Encoding;

/// Added to an offset that is in the merged text and not in the file.
const MERGED: u64 = 1 << 48;

pub fn is_merged(offset: u64) -> bool {
    offset >= MERGED
}

pub fn days_with_copies(home: &Home) -> Vec<Date> {
    let copies = conflicts::copies_in(&home.conversations());
    copies.iter().filter_map(|(_, log)| log.file_stem()?.to_str()?.parse().ok()).collect()
}

/// The file's narrow bytes, and the merged text.
fn load(path: &Path) -> Result<(Vec<u8>, Vec<u8>)> {
    let file = Disk::default().read(path)?.unwrap_or_default();
    let merged = plain_bytes(&conflicts::with_all_sides(Kind::Log, path, file.clone())?);
    Ok((Encoding::of(&file).narrow(file), merged))
}

/// Visits all but the sections that the file has before `offset`.
pub fn read_from(path: &Path, offset: u64, mut visit: impl FnMut(Section)) -> Result<()> {
    let (file, merged) = load(path)?;
    let before =
        sections_in(file.get(..offset as usize).unwrap_or_default()).filter(|_| offset > 0);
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
    let (_, merged) = if places.is_empty() { Default::default() } else { load(path)? };
    for &(offset, length) in places {
        let start = (offset - MERGED) as usize;
        if let Some(bytes) = merged.get(start..start + length as usize) {
            visit(Section { bytes, time: heading_time(first_line(bytes)), offset });
        }
    }
    Ok(())
}
