//! Reads a project's stints, newest day first, and no more days than a question needs.

use std::collections::{BTreeMap, HashMap};
use std::ops::RangeInclusive;

use anyhow::Result;
use jiff::civil::Date;
use serde::{Deserialize, Serialize};

use super::stint::{Stint, is_ahead, read_day};
use crate::home::{Caches, FileVersion, Home, Mark, Scope, file_version, has_changed_since, state};
use crate::id::Id;
use crate::log;
use crate::text;

/// Several weeks of busy work. A hook knows of no branch or pull request before these.
const LATEST_STINTS: usize = 120;

/// Once there are enough, this many more logs are read, for the starts of work that took several days.
const LOGS_FOR_STARTS: usize = 10;

#[derive(Default, Serialize, Deserialize)]
pub struct LatestDays {
    folder: Option<FileVersion>,
    days: BTreeMap<Date, ReadDay>,
}

#[derive(Default, Serialize, Deserialize)]
struct ReadDay {
    version: Option<FileVersion>,
    end: Mark,
    stints: Vec<Stint>,
}

/// The project's latest stints, oldest first. Only what the logs have gained since the last call is read.
pub fn latest(home: &Home, caches: &mut Caches, scope: &Scope) -> Result<Vec<Stint>> {
    let path = state::recent_folder(home).join(Id::of(format!("{scope:?}")).to_string());
    let LatestDays { folder: known_folder, mut days } =
        state::load(home, &path).unwrap_or_default();
    let folder = file_version(&home.conversations());
    let mut has_changed = folder != known_folder;
    let is_full = days.values().map(|day| day.stints.len()).sum::<usize>() >= LATEST_STINTS;
    let oldest = days.keys().next().copied().filter(|_| is_full);
    let mut unread = vec![home.today().yesterday()?, home.today()];
    if has_changed {
        let is_new = |day: Date| {
            known_folder.is_none_or(|(_, since)| has_changed_since(&home.log(day), since))
        };
        unread
            .extend(log::days(home)?.into_iter().filter(|&day| Some(day) >= oldest && is_new(day)));
    }
    for day in unread {
        days.entry(day).or_default();
    }
    let mut kept = BTreeMap::new();
    let mut count = 0;
    while count < LATEST_STINTS
        && let Some((day, mut read)) = days.pop_last()
    {
        let version = file_version(&home.log(day));
        if version != read.version {
            read.end = read_day(home, scope, day, read.end, &mut read.stints)?;
            read.version = version;
            has_changed = true;
        }
        count += read.stints.len();
        if !read.stints.is_empty() || day >= home.today().yesterday()? {
            kept.insert(day, read);
        }
    }
    let latest = LatestDays { folder, days: kept };
    if has_changed {
        caches.put(path, &latest);
    }
    Ok(in_order(home, latest.days.into_values().flat_map(|day| day.stints).collect()))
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
    state::assert_layout_unchanged::<LatestDays>("logs");
}
