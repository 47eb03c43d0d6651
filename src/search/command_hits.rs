//! Makes hits of the commands that match a search, and finds them a place among the others.

use std::collections::HashSet;

use anyhow::Result;

use super::commands::{self, PlacedAction, actions_of};
use super::hit::{describe, start_of};
use super::query::Query;
use super::snippet::{Snippet, snippet};
use super::{ExchangeReader, Hit, Index, ProjectFilter, SearchRequest};
use crate::home::Home;
use crate::log::{self, ActionKind, Logs, Role};

/// A command that was run every day says nothing new on the tenth, so a search for the conversation
/// does not read on.
const MOST_LOGS_BESIDE_WORDS: usize = 12;

/// Newest first. Beside the conversation, a command must have every word, and is shown once however
/// often it ran. Among commands alone, half of the words are enough, and more rank higher.
pub fn command_hits(
    home: &Home,
    index: &Index,
    reader: &mut ExchangeReader,
    search: &SearchRequest,
    query: &Query,
) -> Result<Vec<Hit>> {
    let terms = commands::terms_in(&query.without_dates);
    let least = if search.only_commands { terms.len().div_ceil(2) } else { terms.len() };
    let mut rounds: Vec<_> = if terms.is_empty() && search.only_commands {
        log::days(home)?.into_iter().rev().map(|day| (0, day)).collect()
    } else {
        let found =
            commands::with_terms(index, &ProjectFilter::of(search.scope), &terms, usize::MAX)?;
        let enough = found.into_iter().filter(|(count, _)| *count >= least);
        enough.filter_map(|(count, key)| Some((count, key.document.day()?))).collect()
    };
    rounds.dedup();
    rounds.retain(|(_, day)| search.admits_day(*day) && query.may_mean(*day));
    rounds.truncate(if search.only_commands { usize::MAX } else { MOST_LOGS_BESIDE_WORDS });

    let logs = Logs::open(home)?;
    let mut hits = Vec::new();
    let mut seen = HashSet::new();
    for (count, day) in rounds {
        for PlacedAction { action, line, exchange, .. } in
            actions_of(home, &logs, day)?.into_iter().rev()
        {
            let (ActionKind::Ran(ran), Some(key)) = (action.kind, exchange) else { continue };
            let text = ran.to_string();
            if seen.contains(&text) {
                continue;
            }
            if hits.len() == search.limit {
                return Ok(hits);
            } else if search.scope.admits(Some(&action.project))
                && commands::terms_of(&ran).intersection(&terms).count() == count
                && query.has_phrases_in([&*text].into_iter())
                && let Some(exchange) = reader.read(key)?.filter(|exchange| search.admits(exchange))
                && (search.only_commands || seen.insert(text.clone()))
            {
                let Snippet { pieces, word, .. } = snippet(query, &text);
                hits.push(Hit {
                    id: exchange.entries[0].id.clone(),
                    role: Role::Assistant,
                    path: home.log(day),
                    line,
                    snippet: pieces.iter().map(|(piece, _)| piece.as_str()).collect(),
                    pieces,
                    word,
                    day_of_entry: exchange.entries[0].date,
                    answer: exchange.last_reply().map(start_of),
                    command: Some(ran),
                    ..describe(home, query, &exchange, count as f64 / terms.len().max(1) as f64)?
                });
            }
        }
    }
    Ok(hits)
}

/// Commands have every word, so they come before the exchanges that lack one. They take at most a third
/// of the list from those. `whole` is how many of the first hits have every word.
pub fn mingle(hits: &mut Vec<Hit>, whole: usize, mut commands: Vec<Hit>, limit: usize) {
    let mut listed: HashSet<_> = hits[..whole].iter().map(|hit| hit.ids[0].clone()).collect();
    commands.retain(|command| listed.insert(command.ids[0].clone()));
    let share = (limit / 3).min(commands.len());
    commands.truncate(share.max(usize::from(whole == 0)).max(limit - hits.len()));
    hits.retain(|hit| commands.iter().all(|command| command.ids != hit.ids));
    let at = whole.min(limit - commands.len());
    if let Some(neighbour) = hits.get(at).or(hits.last()) {
        for command in commands.iter_mut() {
            command.score = neighbour.score;
        }
    }
    hits.splice(at..at, commands);
    hits.truncate(limit);
}
