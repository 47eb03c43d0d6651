//! Reads a project's stints, newest day first, and no more days than a question needs.

use std::collections::{BTreeMap, HashMap};
use std::ops::RangeInclusive;

use anyhow::Result;
use jiff::SignedDuration;
use jiff::civil::Date;
use serde::{Deserialize, Serialize};

use super::stint::{Stint, is_ahead, read_day};
use crate::home::{Caches, Home, Mark, Scope, Sources, has_changed_since, settled_time};
use crate::id::Id;
use crate::log;
use crate::text;

/// Several weeks of busy work.
const LATEST_STINTS: usize = 120;
const FURTHEST_BACK: SignedDuration = SignedDuration::from_hours(90 * 24);

/// Once there are enough, this many more logs are read, for the starts of work that took several days.
const LOGS_FOR_STARTS: usize = 10;

/// Reading this much of a log again takes about as long as saving the cache.
const BYTES_WORTH_SAVING: u64 = 32 << 10;

#[derive(Default, Serialize, Deserialize)]
pub struct LatestDays {
    /// A log that has not changed since this time, in Unix nanoseconds, has been considered.
    listed_at: i64,
    days: BTreeMap<Date, ReadDay>,
}

#[derive(Default, Serialize, Deserialize)]
struct ReadDay {
    end: Mark,
    stints: Vec<Stint>,
}

/// The project's latest stints, oldest first. Only what the logs have gained since the last call is read.
pub fn latest(home: &Home, caches: &mut Caches, scope: &Scope) -> Result<Vec<Stint>> {
    let update =
        |latest: &mut LatestDays, sources: &mut _, _: &mut _| latest.update(home, scope, sources);
    let latest = caches.get("stints", Id::of(format!("{scope:?}")), update)?;
    Ok(in_order(home, latest.days.into_values().flat_map(|day| day.stints).collect()))
}

/// For work that a prompt asks for, and that is not among the `latest` stints. It reads the logs, so it
/// stops as soon as `is_enough` says so.
pub fn further_back(
    home: &Home,
    scope: &Scope,
    latest: &[Stint],
    is_enough: impl Fn(&[Stint]) -> bool,
) -> Result<Vec<Stint>> {
    // A list that is far from full has the project's whole history.
    if latest.len() < LATEST_STINTS / 2 {
        return Ok(Vec::new());
    }
    scan(home, scope, &(home.today().checked_sub(FURTHEST_BACK)?..=home.today()), None, is_enough)
}

impl LatestDays {
    fn update(&mut self, home: &Home, scope: &Scope, sources: &mut Sources) -> Result<()> {
        let mut days = std::mem::take(&mut self.days);
        let is_full = days.values().map(|day| day.stints.len()).sum::<usize>() >= LATEST_STINTS;
        let oldest = days.keys().next().copied().filter(|_| is_full);
        let mut unread = vec![home.today().yesterday()?, home.today()];
        if sources.has_file_changed(&home.conversations()) {
            let since = std::mem::replace(&mut self.listed_at, settled_time());
            let is_new =
                |day: &Date| Some(*day) >= oldest && has_changed_since(&home.log(*day), since);
            unread.extend(log::days(home)?.into_iter().filter(is_new));
        }
        for day in unread {
            days.entry(day).or_default();
        }
        let mut count = 0;
        while count < LATEST_STINTS
            && let Some((day, mut read)) = days.pop_last()
        {
            let is_growing = day >= home.today().yesterday()?;
            let path = home.log(day);
            if is_growing || sources.has_file_changed(&path) {
                read.end = read_day(home, scope, day, read.end, &mut read.stints)?;
            }
            if is_growing {
                sources.has_changed(
                    day.to_string(),
                    Id::of((read.end.offset / BYTES_WORTH_SAVING).to_le_bytes()),
                );
            }
            count += read.stints.len();
            // Most days are other projects', and the cache need not remember those.
            if is_growing || !read.stints.is_empty() {
                self.days.insert(day, read);
            }
        }
        Ok(())
    }
}

/// The stints of these days, oldest first, and of some days before them. Reading stops soon after
/// `is_enough` says so.
pub fn scan(
    home: &Home,
    scope: &Scope,
    wanted: &RangeInclusive<Date>,
    branch: Option<&str>,
    is_enough: impl Fn(&[Stint]) -> bool,
) -> Result<Vec<Stint>> {
    let mut days = match branch {
        Some(branch) => {
            log::days_holding(home, &format!(" branch={} ", text::encode_field(branch)))?
        }
        None => log::days(home)?,
    };
    days.retain(|day| day <= wanted.end());
    days.sort_by_key(|&day| (!is_ahead(home, day), day));
    let mut stints = Vec::new();
    let mut logs_left = LOGS_FOR_STARTS;
    for day in days.into_iter().rev() {
        if logs_left < LOGS_FOR_STARTS || day < *wanted.start() || is_enough(&stints) {
            let Some(left) = logs_left.checked_sub(1) else { break };
            logs_left = left;
        }
        let mut of_day = Vec::new();
        read_day(home, scope, day, Mark::default(), &mut of_day)?;
        stints.append(&mut of_day);
    }
    Ok(in_order(home, stints))
}

/// A session that the host copied and went on with counts as the copy.
fn in_order(home: &Home, mut stints: Vec<Stint>) -> Vec<Stint> {
    let copy_of = |stint: &Stint| Some((stint.session.clone(), stint.continued_in.clone()?));
    let mut copies: HashMap<_, _> = stints.iter().filter_map(copy_of).collect();
    copies.retain(|_, copy| stints.iter().any(|stint| stint.session == *copy));
    stints.retain(Stint::has_entries);
    for stint in &mut stints {
        for _ in 0..copies.len() {
            let Some(copy) = copies.get(&stint.session) else { break };
            stint.session.clone_from(copy);
        }
    }
    stints.sort_by_key(|stint| stint.order(home));
    stints
}

#[test]
fn the_saved_layout_is_unchanged() {
    crate::home::state::assert_layout_unchanged::<(BTreeMap<Id, Id>, LatestDays)>("logs");
}
