//! Takes out of a file what must not travel: whatever was forgotten, conflict markers, and second
//! copies.

use std::collections::HashMap;

use jiff::Span;
use jiff::civil::Date;

use super::files::SyncedFile;
use crate::checkpoints;
use crate::home::Home;
use crate::id::Id;
use crate::log::{self, Logs, without_entries};
use crate::merge::{Kind, markers, plain_bytes};
use crate::pins::{self, PinFile};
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
        for section in log::sections_in(&plain_bytes(&bytes)) {
            elsewhere.extend(section.id().map(|id| (id, other.clone())));
            section.each_edit(|edit, _| _ = elsewhere.insert(edit.id, other.clone()));
        }
    }
    let is_twin = |id| elsewhere.get(&id).is_some_and(|other| gives_way(other, id));
    if elsewhere.is_empty() { None } else { without_entries(log, is_twin) }
}

/// A file with nothing to take out keeps its bytes. `None` if all of it must go.
pub fn cleaned(home: &Home, logs: &Logs, file: &SyncedFile, bytes: Vec<u8>) -> Option<Vec<u8>> {
    let bytes = markers::resolved(file.kind, &bytes).unwrap_or(bytes);
    match (file.kind, file.day()) {
        _ if logs.hides_nothing() => Some(bytes),
        (Kind::Log, Some(day)) => {
            let (whole, mut kept) = (plain_bytes(&bytes), Vec::new());
            for section in log::sections_in(&whole) {
                section.without(
                    |entry| logs.is_forgotten(day, entry),
                    |edit| logs.hides_edit(edit),
                    |bytes| kept.extend_from_slice(bytes),
                );
            }
            Some(if kept == whole { bytes } else { kept })
        }
        (Kind::Pins, _) => {
            let mut file = PinFile::of(bytes, &home.env.user_home);
            file.remove(|pin| pins::is_forgotten(logs, pin));
            Some(file.bytes().into_owned())
        }
        (Kind::Checkpoint, _) if logs.hides_session(&checkpoints::parse(bytes.clone()).session) => {
            None
        }
        (Kind::Checkpoint, _) => Some(
            checkpoints::without_items(bytes, |item| {
                item.id != Id::default() && logs.hides(item.id)
            })
            .0,
        ),
        _ => Some(bytes),
    }
}
