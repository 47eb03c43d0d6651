//! Finds a session or an exchange by the start of an id, and says what is worth marking in it.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use anyhow::{Context, Result};
use derive_more::Display;
use jiff::civil::{Date, DateTime};

use crate::home::{Home, Mark, Scope};
use crate::id::Prefix;
use crate::log::{self, Logs, PlacedEntry, Role, ShownEntry};
use crate::search::ExchangeNumbers;
use crate::trace::OrTrace;
use crate::{checkpoints, pins, text};

/// A start this long fits no entry by chance.
const TELLING_DIGITS: usize = 8;

/// The error of an id that fits nothing.
#[derive(Debug, Display)]
pub struct UnknownId(String);

/// The session whose id starts like this, and the days on which it spoke. `None` if the logs
/// have none.
pub fn find_session(
    home: &Home,
    typed: &str,
    scope: &Scope,
) -> Result<Option<(String, BTreeSet<Date>)>> {
    let mut prefix = Prefix::new(typed);
    let mut days = HashMap::<String, BTreeSet<Date>>::new();
    for day in log::days_holding(home, &format!(" session={}", text::encode_field(typed)))? {
        log::read(&home.log(day), Mark::default(), |section| {
            for PlacedEntry { entry, .. } in section.entries() {
                if let Some(session) = entry
                    .session()
                    .filter(|session| session.starts_with(typed) && scope.admits(entry.project()))
                {
                    prefix.offer(session, || format!("begun on {day}"));
                    days.entry(session.to_owned()).or_default().insert(day);
                }
            }
        })?;
    }
    Ok(prefix.resolve()?.and_then(|id| days.remove_entry(&id)))
}

/// A whole session, in the order in which it was said. It is never empty.
pub fn entries(home: &Home, typed: &str, scope: &Scope) -> Result<Vec<ShownEntry>> {
    let unknown = || {
        UnknownId(format!("no session has the id {typed}; `klaus-hook sessions --all` lists them"))
    };
    let (id, days) = find_session(home, typed, scope)?.with_context(unknown)?;
    let logs = Logs::open(home)?;
    let mut entries = Vec::new();
    for day in days {
        logs.each_entry(day, Mark::default(), |entry| {
            if entry.session() == Some(&id) && scope.admits(entry.project()) {
                entries.push(ShownEntry::new(day, &entry));
            }
        })?;
    }
    entries.sort_by_key(|entry| {
        entry.at.unwrap_or_else(|| home.instant_of(entry.date.to_datetime(entry.time)))
    });
    (!entries.is_empty()).then_some(entries).with_context(unknown)
}

/// The exchange around an entry, or around the entry that made a pin. It is never empty.
pub fn exchange_around(home: &Home, typed: &str, scope: &Scope) -> Result<Vec<ShownEntry>> {
    let unknown = || {
        UnknownId(format!(
            "no entry has the id {typed}; `klaus-hook search` and `klaus-hook show` give ids"
        ))
    };
    let of_pin = pins::list(home, scope)
        .or_trace()
        .into_iter()
        .flatten()
        .find(|pin| pin.id == typed)
        .and_then(|pin| pin.entry);
    let logs = Logs::open(home)?;
    let (id, day) = find_entry(home, &logs, of_pin.as_deref().unwrap_or(typed), scope)?
        .with_context(unknown)?;
    let has_entry = |exchange: &Vec<ShownEntry>| exchange.iter().any(|entry| entry.id == id);
    let mut from_it = exchanges_of(home, day, scope)?.into_iter().skip_while(|it| !has_entry(it));
    let mut exchange = from_it.next().with_context(unknown)?;
    // An exchange that goes on past midnight lies in two logs.
    let Some(session) = exchange[0].session.clone() else { return Ok(exchange) };
    let in_session = |other: &Vec<ShownEntry>| other[0].session.as_ref() == Some(&session);
    if !from_it.any(|later| in_session(&later)) {
        let next = exchanges_of(home, day.tomorrow()?, scope)?.into_iter().find(in_session);
        exchange.extend(next.into_iter().filter(|rest| !rest[0].begins_exchange()).flatten());
    }
    if !exchange[0].begins_exchange()
        && let Some(start) =
            exchanges_of(home, day.yesterday()?, scope)?.into_iter().rfind(in_session)
    {
        exchange.splice(..0, start);
    }
    Ok(exchange)
}

/// A day's exchanges, in the order in which they began. None is empty.
pub fn exchanges_of(home: &Home, day: Date, scope: &Scope) -> Result<Vec<Vec<ShownEntry>>> {
    let mut numbers = ExchangeNumbers::default();
    let mut exchanges = BTreeMap::<_, Vec<_>>::new();
    Logs::open(home)?.each_entry(day, Mark::default(), |entry| {
        let number = numbers.row(&entry, 0, 0).exchange;
        if scope.admits(entry.project()) {
            exchanges.entry(number).or_default().push(ShownEntry::new(day, &entry));
        }
    })?;
    Ok(exchanges.into_values().collect())
}

/// The id of an entry that was written by hand stands nowhere, so finding one takes reading
/// all.
fn find_entry(
    home: &Home,
    logs: &Logs,
    typed: &str,
    scope: &Scope,
) -> Result<Option<(String, Date)>> {
    let among = |days: Vec<Date>| {
        let mut prefix = Prefix::new(typed);
        let mut found = Vec::new();
        for day in days.into_iter().rev() {
            logs.each_entry(day, Mark::default(), |entry| {
                let id = entry.label(day);
                if id.starts_with(typed) && scope.admits(entry.project()) {
                    prefix.offer(&id, || format!("{day}, {}", text::excerpt(&entry.text, 40)));
                    found.push((id, day));
                }
            })?;
            if prefix.is_settled() {
                break;
            }
        }
        anyhow::Ok(
            prefix.resolve()?.and_then(|id| found.into_iter().find(|(found, _)| *found == id)),
        )
    };
    if typed.len() >= TELLING_DIGITS
        && let Some(found) = among(log::days_holding(home, &format!(" id={typed}"))?)?
    {
        return Ok(Some(found));
    }
    among(log::days(home)?)
}

/// When each compaction among these entries was, by the id of its session's entry before it.
pub fn compactions_after(home: &Home, entries: &[ShownEntry]) -> HashMap<String, DateTime> {
    let projects: BTreeSet<_> =
        entries.iter().filter_map(|entry| entry.project.as_deref()).collect();
    let frozen = projects.into_iter().flat_map(|project| checkpoints::frozen_times(home, project));
    let days: BTreeSet<_> = entries.iter().map(|entry| entry.date).collect();
    let entry_before = |(path, at): (std::path::PathBuf, DateTime)| {
        let is_before = |entry: &&ShownEntry| {
            entry.date.to_datetime(entry.time) <= at
                && entry
                    .session
                    .as_ref()
                    .is_some_and(|session| checkpoints::belongs_to(&path, session))
        };
        Some((entries.iter().rfind(is_before)?.id.clone(), at))
    };
    frozen.filter(|(_, at)| days.contains(&at.date())).filter_map(entry_before).collect()
}

/// For each entry, whether it is the assistant's prose between tool calls: more of its turn
/// follows.
pub fn narration_among(entries: &[ShownEntry]) -> Vec<bool> {
    let mut turn_goes_on = HashMap::new();
    let judge = |entry: &ShownEntry| {
        let goes_on =
            turn_goes_on.insert(entry.session.clone(), !entry.begins_exchange()) == Some(true);
        goes_on
            && entry.role == Role::Assistant
            && entry.decision.is_none()
            && entry.session.is_some()
    };
    let mut verdicts: Vec<_> = entries.iter().rev().map(judge).collect();
    verdicts.reverse();
    verdicts
}
