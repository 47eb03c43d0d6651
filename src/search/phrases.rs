//! Rules out the exchanges that lack a quoted phrase. The index knows only its words, and where those
//! are common, reading each exchange that has them takes seconds. Skimming their bytes is far quicker.

use std::path::Path;

use anyhow::Result;
use foldhash::HashSet;
use regex::bytes::{Regex, RegexBuilder};

use super::rank::Ranked;
use super::{ExchangeKey, Index, Row};
use crate::home::Home;
use crate::list::map_on_threads;
use crate::log;

/// Skimming is worth it once a hit costs this many exchanges that are read in vain.
pub const MISSES_BEFORE_SKIMMING: usize = 100;
/// This much of a phrase rules out as much as all of it would.
const LONGEST_SKIMMED: usize = 40;

/// Keeps every exchange that has the phrase, which is in its [plain](super::words::plain) form, and a
/// few that do not.
pub fn skim(
    home: &Home,
    index: &Index,
    mut ranked: Vec<Ranked>,
    phrase: &str,
) -> Result<Vec<Ranked>> {
    let pattern = loose_pattern(phrase)?;
    let wanted: HashSet<_> = ranked.iter().map(|ranked| ranked.exchange).collect();
    let mut logs = Vec::new();
    index.rows_by_document(|document, rows| {
        let is_wanted =
            |row: &&Row| wanted.contains(&ExchangeKey { document, number: row.exchange });
        let rows: Vec<_> = rows.iter().filter(is_wanted).copied().collect();
        if !rows.is_empty() {
            logs.push((document, document.day().map(|day| home.log(day)), rows));
        }
    })?;
    let skimmed = map_on_threads(2, &logs, |(document, path, rows)| {
        // What cannot be skimmed is left for the reader to judge.
        let found = path.as_deref().and_then(|path| rows_with(&pattern, path, rows));
        let key = |row: &Row| ExchangeKey { document: *document, number: row.exchange };
        Vec::from_iter(found.as_ref().unwrap_or(rows).iter().map(key))
    })?;
    let kept: HashSet<_> = skimmed.into_iter().flatten().collect();
    ranked.retain(|ranked| kept.contains(&ranked.exchange));
    Ok(ranked)
}

/// `None` if the log cannot be read.
fn rows_with(pattern: &Regex, log: &Path, rows: &[Row]) -> Option<Vec<Row>> {
    let places: Vec<_> = rows.iter().map(|row| (row.offset, row.section_bytes)).collect();
    let mut lacking = HashSet::default();
    let mut lengths = places.iter().map(|(_, length)| *length as usize);
    log::read_places(log, &places, &mut |offset, bytes| {
        if lengths.next() == Some(bytes.len()) && !pattern.is_match(bytes) {
            lacking.insert(offset);
        }
    })
    .ok()?;
    Some(rows.iter().filter(|row| !lacking.contains(&row.offset)).copied().collect())
}

/// Any byte outside ASCII may be a part of any letter, since accents and ligatures do not count.
fn loose_pattern(phrase: &str) -> Result<Regex> {
    let piece = |c: char| match c {
        ' ' => "[^a-z0-9]*".to_owned(),
        _ if c.is_ascii_alphanumeric() => format!(r"[{c}\x80-\xFF][\x80-\xFF]*"),
        _ => r"[\x80-\xFF]*".to_owned(),
    };
    let pattern: String = phrase.trim().chars().take(LONGEST_SKIMMED).map(piece).collect();
    Ok(RegexBuilder::new(&pattern).unicode(false).case_insensitive(true).build()?)
}

#[test]
fn the_pattern_finds_every_spelling_that_has_the_same_plain_form() {
    let pattern = loose_pattern(" strasse cafe ").unwrap();
    for text in ["Straße, CAFÉ", "strasseCafe", "strasse_cafe\u{301}", "ｓtrasse\n— `café`"] {
        assert_eq!(super::words::plain(text), " strasse cafe ");
        assert!(pattern.is_match(text.as_bytes()), "{text}");
    }
    assert!(!pattern.is_match(b"strasse and cafe"));
}
