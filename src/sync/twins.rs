//! Machines in two time zones can log one message under two days. This finds the copies that go.

use std::collections::{BTreeSet, HashMap, HashSet};

use anyhow::Result;
use jiff::civil::Date;

use super::base::Base;
use super::files::SyncedFile;
use crate::home::{Deletions, Home, Lock, Mark};
use crate::id::Id;
use crate::log;
use crate::log::{Digest, LogItem, NEAR_SECONDS, PlacedEntry, Role};
use crate::trace::OrTrace;

/// Time zones can put one message on days this far apart.
const DAYS_APART: i64 = 2;

/// For each day, the ids of the items that its log must lose.
pub struct Twins(HashMap<Date, HashSet<Id>>);

/// A message's session, role and words.
type Words = (Id, Role, Digest);

impl Twins {
    /// Looks at these days and those around them. Of two copies with one id, the person's own
    /// stays before a colleague's, then the one that the remote has, or else the earlier. A record's
    /// copy gives way to a payload's, which that record can claim.
    pub fn find(home: &Home, days: impl Iterator<Item = Date>, base: &Base) -> Self {
        let is_settled = |day, id| is_synced(base, &SyncedFile::of_day(day), id);
        let around = |day: Date| {
            (-DAYS_APART..=DAYS_APART)
                .filter_map(move |days| day.checked_add(jiff::Span::new().days(days)).ok())
        };
        let mut twins = Self(HashMap::new());
        let mut day_of = HashMap::new();
        let mut payloads = HashMap::<Words, Vec<(Date, i64)>>::new();
        let mut records = Vec::new();
        for day in days.flat_map(around).collect::<BTreeSet<_>>() {
            log::read(&home.log(day), Mark::default(), |section| {
                for item in section.items() {
                    let Some(id) = item.id() else { continue };
                    let is_own =
                        !matches!(&item, LogItem::Entry(it) if it.entry.origin.author.is_some());
                    let (first, was_own) = *day_of.entry(id).or_insert((day, is_own));
                    if first != day {
                        let is_later_kept =
                            (is_own, is_settled(day, id)) > (was_own, is_settled(first, id));
                        twins
                            .0
                            .entry(if is_later_kept { first } else { day })
                            .or_default()
                            .insert(id);
                    }
                    if let LogItem::Entry(PlacedEntry { entry, .. }) = item
                        && let Some((session, at)) = entry.session().zip(entry.instant())
                    {
                        let words = (
                            Id::of(session),
                            entry.role,
                            entry.origin.digest.unwrap_or_else(|| Digest::of(&entry.text)),
                        );
                        match entry.origin.digest {
                            Some(_) => {
                                payloads.entry(words).or_default().push((day, at.as_second()))
                            }
                            None => records.push((words, day, at.as_second(), id)),
                        }
                    }
                }
            })
            .or_trace();
        }
        for (words, day, second, id) in records {
            let is_twin =
                |&(other, at): &(Date, i64)| other != day && (at - second).abs() <= NEAR_SECONDS;
            if payloads.get(&words).is_some_and(|payloads| payloads.iter().any(is_twin)) {
                twins.0.entry(day).or_default().insert(id);
            }
        }
        twins
    }

    pub fn are_in(&self, file: &SyncedFile) -> bool {
        file.day().is_some_and(|day| self.0.contains_key(&day))
    }

    /// Their absence must not pass for a deletion by hand, and those that the remote has must go there too.
    pub fn note_dropped(
        &self,
        lock: &Lock,
        file: &SyncedFile,
        base: &Base,
        deletions: &mut Deletions,
    ) -> Result<()> {
        let Some(ids) = file.day().and_then(|day| self.0.get(&day)) else { return Ok(()) };
        for id in ids.iter().filter(|id| is_synced(base, file, **id)) {
            deletions.set_item(&file.name, *id, true);
        }
        deletions.save(lock)?;
        log::receipts::withdraw(lock, &file.path(&lock.root), |id| ids.contains(&id))
    }

    pub fn drop_from(&self, file: &SyncedFile, log: String) -> String {
        let Some(ids) = file.day().and_then(|day| self.0.get(&day)) else { return log };
        let is_twin = |item: &LogItem| item.id().is_some_and(|id| ids.contains(&id));
        log::sections_in(&log).map(|section| section.without(is_twin)).collect()
    }
}

fn is_synced(base: &Base, file: &SyncedFile, id: Id) -> bool {
    base.files.get(&file.name).is_some_and(|known| known.outline.iter().any(|part| part.key == id))
}
