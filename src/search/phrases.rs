//! Rules out the exchanges that lack a quoted phrase. The index knows only its words, and where those
//! are common, reading each exchange that has them takes seconds. Skimming the logs is far quicker.

use anyhow::Result;
use foldhash::{HashMap, HashSet};
use regex::bytes::{Regex, RegexBuilder};

use super::{DocumentId, ExchangeKey, Index, Row, SearchRequest};
use crate::home::Home;
use crate::list::map_in_halves;
use crate::log;

/// Skimming is worth it once this many exchanges have been read in vain.
pub const MISSES_BEFORE_SKIMMING: usize = 100;
/// This much of a phrase rules out as much as all of it would.
const LONGEST_SKIMMED: usize = 40;

/// Every exchange that has the phrase, which is in its [plain](super::words::plain) form, and a few that
/// do not.
pub fn exchanges_that_may_have(
    home: &Home,
    index: &Index,
    search: &SearchRequest,
    phrase: &str,
) -> Result<HashSet<ExchangeKey>> {
    let pattern = loose_pattern(phrase)?;
    let days = log::days(home)?.into_iter().filter(|day| search.admits_day(*day));
    let logs: Vec<_> = days.map(|day| (DocumentId::of(day), home.log(day))).collect();
    let skimmed = map_in_halves(&logs, |(document, path)| {
        Some((*document, log::places_of(path, &pattern).ok()?))
    })?;
    let places: HashMap<_, _> = skimmed.into_iter().flatten().collect();
    let mut found = HashSet::default();
    index.each_document(|document, rows| {
        // The pins were not skimmed, and nor was a log that cannot be read or has a conflict.
        let places = places.get(&document);
        let may_have = |row: &&Row| {
            places.filter(|_| !log::is_merged(row.offset)).is_none_or(|places| {
                let next = places.get(places.partition_point(|&place| place < row.offset));
                next.is_some_and(|&place| place < row.offset + u64::from(row.section_bytes))
            })
        };
        found.extend(
            rows.iter().filter(may_have).map(|row| ExchangeKey { document, number: row.exchange }),
        );
    })?;
    Ok(found)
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
