//! Takes out of a file what must not travel: whatever was forgotten, conflict markers, and second
//! copies.

use std::collections::HashMap;

use jiff::Span;
use jiff::civil::Date;

use super::SyncedFile;
use crate::home::{Home, conflicts};
use crate::id::Id;
use crate::log::{self, Logs};
use crate::text;
use crate::trace::OrTrace;

/// Time zones can put one message on days this far apart.
const DAYS_APART: i64 = 2;

/// The logs of the days around a log's own.
pub fn neighbours(file: &SyncedFile) -> impl Iterator<Item = SyncedFile> + use<> {
    let around = |day: Date| {
        (-DAYS_APART..=DAYS_APART)
            .filter(|days| *days != 0)
            .filter_map(move |days| day.checked_add(Span::new().days(days)).ok())
    };
    file.day().into_iter().flat_map(around).map(SyncedFile::of_day)
}

/// A machine in another time zone may have imported the same message into another day's log.
/// `gives_way` says whether this log's copy of an id yields to that log's. `None` if none does.
pub fn without_entries_of_other_days(
    home: &Home,
    file: &SyncedFile,
    log: &[u8],
    gives_way: impl Fn(&SyncedFile, Id) -> bool,
) -> Option<Vec<u8>> {
    let mut elsewhere = HashMap::new();
    for other in neighbours(file) {
        let bytes = other.read(home).or_trace().flatten().unwrap_or_default();
        for section in log::sections_in(&text::decode(&bytes)) {
            elsewhere.extend(section.items().filter_map(|item| Some((item.id()?, other.clone()))));
        }
    }
    if elsewhere.is_empty() {
        return None;
    }
    let is_twin = |id| elsewhere.get(&id).is_some_and(|other| gives_way(other, id));
    let log = text::decode(log);
    let kept: String = log::sections_in(&log)
        .map(|section| section.without(|item| item.id().is_some_and(is_twin)))
        .collect();
    (kept != log).then(|| kept.into_bytes())
}

/// A file with nothing to take out keeps its bytes. `None` if all of it must go.
pub fn cleaned(home: &Home, logs: &Logs, file: &SyncedFile, bytes: Vec<u8>) -> Option<Vec<u8>> {
    let stored = text::decode(&bytes);
    let mut clean = conflicts::without_conflict_markers(file.format(), &stored);
    if !logs.hides_nothing() {
        let whole = clean.as_deref().unwrap_or(&stored);
        clean = Some(file.format().purge(home, &file.path(&home.root), whole, logs)?);
    }
    Some(clean.filter(|clean| *clean != stored).map_or(bytes, String::into_bytes))
}
