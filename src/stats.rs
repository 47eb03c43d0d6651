//! What the memory costs: how many characters each part of the context took, by day and project.
//!
//! Each hook appends one line of numbers to the day's file. No text is kept, and the project only as a
//! hash.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use jiff::Span;
use jiff::civil::Date;
use serde::Serialize;

use crate::context::Briefing;
use crate::home::{Home, Lock, Place, Scope, disk};
use crate::id::Id;
use crate::text::{self, units};
use crate::trace::OrTrace;
use crate::{platform, sessions};

pub const DAYS: i64 = 30;

/// In the order in which the model reads them. `frame` is the tags and the clock around the others.
pub const PARTS: [&str; 11] = [
    "guidance",
    "identity",
    "pins",
    "recent",
    "checkpoint",
    "plan",
    "today",
    "recall",
    "related",
    "subagents",
    "frame",
];

#[derive(Default, Serialize)]
pub struct Counts {
    pub prompts: u64,
    /// The prompts for which recall spoke.
    pub recalled: u64,
    /// By part.
    pub characters: BTreeMap<&'static str, u64>,
}

#[derive(Serialize)]
pub struct Stats {
    pub since: Date,
    pub total: Counts,
    /// Only those on which a hook ran.
    pub days: BTreeMap<Date, Counts>,
    pub muted: Vec<MutedExchange>,
}

#[derive(Serialize)]
pub struct MutedExchange {
    pub id: String,
    pub muted_on: Date,
    /// The start of its prompt, read from the log.
    pub prompt: String,
}

impl Counts {
    pub fn of(&self, part: &str) -> u64 {
        self.characters.get(part).copied().unwrap_or(0)
    }

    pub fn all_characters(&self) -> u64 {
        self.characters.values().sum()
    }

    fn add(&mut self, line: &str) {
        for (name, value) in text::fields(line) {
            let sum = match PARTS.into_iter().find(|part| *part == name) {
                Some(part) => self.characters.entry(part).or_default(),
                None if name == "prompts" => &mut self.prompts,
                None if name == "recalled" => &mut self.recalled,
                None => continue,
            };
            *sum += u64::from(value.parse::<u32>().unwrap_or(0));
        }
    }
}

pub fn record_briefing(home: &Home, place: &Place, briefing: &Briefing, is_prompt: bool) {
    let shares = briefing.context.shares.iter().filter(|share| share.sent > 0);
    let part_of = |name: &str| PARTS.into_iter().find(|part| *part == name).unwrap_or("identity");
    let mut counts: Vec<_> = shares.map(|share| (part_of(&share.name), share.sent)).collect();
    // A system prompt that is as it was has no shares. The host has it cached, so it counts only once.
    if !briefing.context.shares.is_empty() {
        let in_parts: usize = counts.iter().map(|(_, sent)| sent).sum();
        counts.push(("frame", units(&briefing.context.text).saturating_sub(in_parts)));
    }
    counts.push(("recall", units(&briefing.beside_prompt)));
    counts.push(("prompts", is_prompt.into()));
    counts.push(("recalled", (!briefing.recollection.exchanges.is_empty()).into()));
    record(home, place, &counts);
}

pub fn record_subagent(home: &Home, place: &Place, context: &str) {
    record(home, place, &[("subagents", units(context))]);
}

/// One short append needs no lock, and a line that is lost costs only its numbers.
fn record(home: &Home, place: &Place, counts: &[(&str, usize)]) {
    if home.is_dry_run() {
        return;
    }
    let fields = counts
        .iter()
        .filter(|(_, count)| *count > 0)
        .map(|(name, count)| format!(" {name}={count}"));
    let line = format!("{}{}\n", tag_of(&place.project.label), fields.collect::<String>());
    let file = disk::create(&path_of(home, home.today()), platform::open_options().append(true));
    file.and_then(|mut file| file.write_all(line.as_bytes())).or_trace();
}

pub fn read(home: &Home, scope: &Scope) -> Result<Stats> {
    let is_in_scope = |line: &&str| match scope {
        Scope::Only(names) => names.iter().any(|name| line.starts_with(&tag_of(name))),
        Scope::All | Scope::Except(_) => true,
    };
    let since = first_day(home);
    let mut stats =
        Stats { since, total: Counts::default(), days: BTreeMap::new(), muted: Vec::new() };
    for day in since.series(Span::new().days(1)).take(DAYS as usize) {
        for line in
            home.read_text(&path_of(home, day))?.unwrap_or_default().lines().filter(is_in_scope)
        {
            stats.total.add(line);
            stats.days.entry(day).or_default().add(line);
        }
    }
    for (entry, muted_on) in sessions::muted_exchanges(home)? {
        if scope.admits(entry.project.as_deref()) {
            stats.muted.push(MutedExchange {
                id: entry.id,
                muted_on,
                prompt: text::excerpt(&entry.text, 80),
            });
        }
    }
    Ok(stats)
}

/// Removes the days that are no longer shown.
pub fn prune(lock: &Lock) -> Result<()> {
    let first = path_of(lock, first_day(lock));
    for path in
        disk::children(&lock.local_folder().join("stats"))?.iter().filter(|path| **path < first)
    {
        lock.remove(path)?;
    }
    Ok(())
}

fn first_day(home: &Home) -> Date {
    home.today().saturating_sub(Span::new().days(DAYS - 1))
}

fn tag_of(project: &str) -> String {
    Id::of(project).short(8)
}

fn path_of(home: &Home, day: Date) -> PathBuf {
    home.local_folder().join("stats").join(day.to_string())
}
