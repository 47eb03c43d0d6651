//! Finds the notes in the logs that a change can be traced to. That the same file was edited at about
//! the same time is no evidence.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use jiff::SignedDuration;
use jiff::civil::Date;

use super::change::{Change, Commit};
use crate::home::{Home, Scope};
use crate::id::LineHash;
use crate::log::{Action, ActionKind, Edit, Logs, ShellCommand};
use crate::search::commands::{self, PlacedAction};
use crate::search::{ExchangeKey, Index, ProjectFilter};

/// A commit's further lines would only confirm what these say.
const MOST_LINES: usize = 3_000;
/// A line that this many edits have added is boilerplate.
const COMMON: usize = 20;
const MOST_LOGS: usize = 12;
/// Work is mostly committed within this time. The older an edit is, the more lines it must share.
const USUAL_DELAY: SignedDuration = SignedDuration::from_hours(24);
const LONG_DELAY: SignedDuration = SignedDuration::from_hours(3 * 24);
/// Two machines' clocks may differ by this much.
const CLOCK_SLACK: SignedDuration = SignedDuration::from_mins(10);
/// A subject as short as "Fix the tests" is given to many commits.
const TELLING_SUBJECT: usize = 16;

/// What one exchange had to do with the change.
#[derive(Default)]
pub struct Evidence {
    pub session: String,
    /// How many of its lines are among the change's.
    pub lines: usize,
    pub files: BTreeSet<String>,
    /// It ran the command that made the commit or the pull request.
    pub made_it: bool,
    /// From the line that is asked about to the nearest of its own.
    pub distance: Option<usize>,
    /// It came in the days before the commit. Older lines may only have been moved.
    pub is_recent: bool,
    is_beyond_chance: bool,
}

pub fn find(
    home: &Home,
    index: &Index,
    scope: &Scope,
    change: &Change,
) -> Result<BTreeMap<ExchangeKey, Evidence>> {
    let logs = Logs::open(home)?;
    let mut found = BTreeMap::<_, Evidence>::new();
    for day in days_to_read(home, index, scope, change)? {
        for PlacedAction { action, exchange, .. } in commands::actions_of(home, &logs, day)? {
            let Some(key) = exchange.filter(|_| scope.admits(Some(&action.project))) else {
                continue;
            };
            let evidence = found.entry(key).or_default();
            match &action.kind {
                ActionKind::Edited(edit) => evidence.add_edit(change, &action, edit),
                ActionKind::Ran(ran) => evidence.made_it |= has_made(change, &action, ran),
                ActionKind::Continued(_) => {}
            }
            evidence.session = action.session.into_owned();
        }
    }
    found.retain(|_, it| it.made_it && change.line.is_none() || it.lines > 0);
    let is_sure = |session: &String| {
        let own = || found.values().filter(|it| it.session == *session);
        own().any(|it| it.made_it || it.is_beyond_chance)
            || own().map(|it| it.lines).sum::<usize>() > 2
    };
    let sure: BTreeSet<_> = found.values().map(|it| it.session.clone()).filter(is_sure).collect();
    found.retain(|_, it| sure.contains(&it.session));
    Ok(found)
}

fn days_to_read(
    home: &Home,
    index: &Index,
    scope: &Scope,
    change: &Change,
) -> Result<BTreeSet<Date>> {
    let days_with = |terms: BTreeSet<String>, least: usize, most: usize| {
        let found = commands::with_terms(index, &ProjectFilter::of(scope), &terms, most)?;
        let mut days = Vec::new();
        for day in found
            .iter()
            .filter(|(count, _)| *count >= least)
            .filter_map(|(_, key)| key.document.day())
        {
            if days.len() < MOST_LOGS && !days.contains(&day) {
                days.push(day);
            }
        }
        anyhow::Ok(days)
    };
    let lines: BTreeSet<_> = change.added.values().flatten().map(|(_, hash)| *hash).collect();
    let terms = lines.into_iter().take(MOST_LINES).map(commands::term_of_line).collect();
    let mut days = BTreeSet::from_iter(days_with(terms, 1, COMMON)?);
    if let Some(Commit { hash, times, .. }) = &change.commit {
        days.extend(days_with(commands::terms_in(hash), 1, usize::MAX)?);
        if let Some((authored, _)) = times {
            days.extend(home.local(*authored).date().series(jiff::Span::new().days(-1)).take(2));
        }
    }
    if let Some(number) = change.pull_request {
        days.extend(days_with(
            commands::terms_in(&format!("{number} pull requests")),
            2,
            usize::MAX,
        )?);
    }
    Ok(days)
}

impl Evidence {
    fn add_edit(&mut self, change: &Change, action: &Action, edit: &Edit) {
        let times = change.commit.as_ref().and_then(|commit| commit.times).zip(action.after);
        if times.is_some_and(|((_, committed), at)| at.duration_since(committed) > CLOCK_SLACK) {
            return;
        }
        let is_file = |path: &str| {
            edit.path.strip_suffix(path).is_some_and(|it| it.is_empty() || it.ends_with('/'))
        };
        for (path, added) in &change.added {
            let own = || added.iter().filter(|(_, hash)| edit.lines.contains(hash));
            let shared = own().map(|(_, hash)| hash).collect::<BTreeSet<_>>().len();
            // Code is often moved to another file before it is committed.
            if shared > usize::from(!is_file(path))
                && change.line.is_none_or(|line| may_have_written(edit, added, line))
            {
                let delay = times.map(|((authored, _), at)| authored.duration_since(at));
                let is_within = |limit| delay.is_none_or(|delay| delay < limit);
                let is_whole = shared == edit.lines.len();
                self.lines += shared;
                self.is_recent |= is_within(LONG_DELAY);
                self.files.insert(path.clone());
                self.is_beyond_chance |= is_within(USUAL_DELAY)
                    || (shared > 1 || is_whole) && is_within(LONG_DELAY)
                    || is_whole && (shared > 1 || change.line.is_some() && added.len() <= 2);
                self.distance = change
                    .line
                    .and_then(|line| own().map(|(number, _)| number.abs_diff(line)).min());
            }
        }
    }
}

/// An edit's note has only a sample of its lines. That still tells which lines it cannot have written,
/// and about how far it reached.
fn may_have_written(edit: &Edit, added: &[(usize, LineHash)], line: usize) -> bool {
    let place = added.partition_point(|(number, _)| *number < line);
    let hash = added.get(place).filter(|(number, _)| *number == line).map(|(_, hash)| *hash);
    let is_near =
        |at: usize| at.abs_diff(place) <= edit.most_lines() && edit.lines.contains(&added[at].1);
    hash.is_none_or(|hash| edit.may_have(hash)) && (0..added.len()).any(is_near)
}

/// A rebase changes a commit's hash, and keeps its subject.
fn has_made(change: &Change, action: &Action, ran: &ShellCommand) -> bool {
    let is_commit = |Commit { hash, subject, times }: &Commit| {
        let is_near = times.zip(action.after).is_some_and(|((authored, _), at)| {
            (-CLOCK_SLACK..USUAL_DELAY).contains(&authored.duration_since(at))
        });
        let has_subject =
            |text: &str| is_near && subject.len() >= TELLING_SUBJECT && text.contains(subject);
        ran.commits().any(|(short, printed)| {
            hash.starts_with(short) || short.starts_with(hash) || has_subject(printed)
        }) || ran.error.is_none() && ran.command.contains("git commit") && has_subject(&ran.command)
    };
    change.commit.as_ref().is_some_and(is_commit)
        || ran.pull_requests().any(|(number, _)| Some(number) == change.pull_request)
}
