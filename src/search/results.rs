//! Answers a search with the exchanges that rank best.

use std::collections::HashSet;

use anyhow::Result;

use super::command_hits::{command_hits, mingle};
use super::file::exchanges_with;
use super::hit::describe;
use super::meaning::{self, Model};
use super::query::Query;
use super::rank::{Ranked, Ranking, best_first};
use super::{
    ExchangeKey, ExchangeReader, Hit, Index, Posting, ProjectFilter, Row, SearchRequest, mend_typo,
    phrases, with_whole_index,
};
use crate::home::{Home, Mark, Scope};
use crate::id::NameHash;
use crate::log;
use crate::pins::Pin;
use crate::text;

#[derive(Default)]
pub struct Hits {
    /// Best first.
    pub found: Vec<Hit>,
    /// A line for each log that could not be read, and so was not searched.
    pub problems: Vec<String>,
    /// Why meaning counted for less than it should, or not at all.
    pub remarks: Vec<String>,
}

/// `progress` is told how many logs are still to be indexed.
pub fn find(home: &Home, search: &SearchRequest, progress: &dyn Fn(usize)) -> Result<Hits> {
    with_whole_index(home, progress, |index| search_in(home, index, search))
}

pub fn search_in(home: &Home, index: &Index, search: &SearchRequest) -> Result<Hits> {
    let mut query = Query::parse(search.query, home.today());
    let mut hits = Hits { problems: unreadable_logs(home, index), ..Hits::default() };
    let mut reader = ExchangeReader::new(home, index, search.scope)?;
    if search.only_commands {
        return Ok(Hits { found: command_hits(home, index, &mut reader, search, &query)?, ..hits });
    }
    let has_words = !search.query.trim().is_empty();
    let with_file = search
        .file
        .as_ref()
        .map(|file| exchanges_with(home, file, search, &mut hits.problems))
        .transpose()?;
    let mut ranked: Box<dyn Iterator<Item = _>> = match (&search.file, &with_file) {
        (Some(file), Some(keys)) if !has_words => {
            query = Query::parse(file.name(), home.today());
            Box::new(keys.keys().rev().map(|&exchange| Ranked {
                exchange,
                score: 0.0,
                has_every_term: true,
                is_by_meaning: false,
            }))
        }
        _ => rank(home, index, search, &mut query, &mut hits.remarks)?,
    };
    let mut listed = HashSet::new();
    let mut whole = 0;
    let mut misses = 0;
    let mut to_skim_for = if has_words { query.phrase_to_skim_for() } else { None };
    while let Some(Ranked { exchange: key, score, has_every_term, is_by_meaning }) = ranked.next() {
        let edited = with_file.as_ref().and_then(|keys| keys.get(&key).copied());
        if with_file.is_some() && edited.is_none() {
            continue;
        }
        if hits.found.len() == search.limit {
            break;
        }
        let exchange = match reader.read(key) {
            Ok(Some(exchange)) if listed.insert(exchange.key) => exchange,
            Ok(_) => continue,
            Err(error) if error.is::<std::io::Error>() => return Err(error),
            Err(error) => {
                hits.problems.push(format!("{error:#}"));
                continue;
            }
        };
        // A pin and the entry that it came from say the same, and the entry says more.
        if exchange.pin.as_ref().is_some_and(|pin| has_source_of(home, pin))
            || !search.admits(&exchange)
            || has_words && !query.has_phrases_in(exchange.texts())
        {
            misses += 1;
            if misses >= phrases::MISSES_BEFORE_SKIMMING * (hits.found.len() + 1)
                && let Some(phrase) = to_skim_for.take()
            {
                ranked =
                    Box::new(phrases::skim(home, index, ranked.collect(), phrase)?.into_iter());
            }
            continue;
        }

        whole += usize::from(has_every_term && whole == hits.found.len());
        hits.found.push(Hit {
            edited,
            by_meaning: is_by_meaning,
            ..describe(home, &query, &exchange, score)?
        });
    }
    if search.file.is_none() {
        let commands = command_hits(home, index, &mut reader, search, &query)?;
        mingle(&mut hits.found, whole, commands, search.limit);
    }
    hits.problems.dedup();
    Ok(hits)
}

/// The exchanges that may be hits, best first, as far as the index can tell. The query's typos are
/// mended on the way.
fn rank(
    home: &Home,
    index: &Index,
    search: &SearchRequest,
    query: &mut Query,
    remarks: &mut Vec<String>,
) -> Result<Box<dyn Iterator<Item = Ranked>>> {
    let projects = ProjectFilter::of(search.scope);
    let sessions: Option<Vec<_>> = search
        .sessions
        .as_ref()
        .map(|sessions| sessions.iter().map(|session| NameHash::of(Some(session))).collect());
    let is_wanted = |project, session| {
        projects.admits(project)
            && sessions.as_ref().is_none_or(|sessions| sessions.contains(&session))
    };
    let postings = look_up(index, &projects, query)?;
    let mut ranking = Ranking::with_capacity(index.exchanges(&projects));
    if query.needs_no_term() || postings.iter().any(|postings| !postings.is_empty()) {
        index.sketches_by_document(|document, sketches| {
            if search.admits_document(document) {
                let wanted =
                    sketches.iter().filter(|sketch| is_wanted(sketch.project, sketch.session));
                ranking.add_document(document, wanted);
            }
        })?;
    }
    let by_words = ranking.score(query, &postings);
    let has_row = |row: &Row| is_wanted(row.project, row.session);
    Ok(match similarities(home, index, search, &has_row, remarks) {
        Some(cosines) if !query.has_only_dates => {
            Box::new(meaning::blend(by_words, &cosines, query.has_phrases()))
        }
        _ => Box::new(best_first(by_words)),
    })
}

/// `None` where the search goes by words alone.
fn similarities(
    home: &Home,
    index: &Index,
    search: &SearchRequest,
    is_wanted: &dyn Fn(&Row) -> bool,
    remarks: &mut Vec<String>,
) -> Option<Vec<(ExchangeKey, f32)>> {
    let model = search.uses_meaning.then(|| Model::in_use(home))??;
    let compared =
        meaning::exchange_versions(index, |document| search.admits_document(document), is_wanted)
            .and_then(|wanted| {
                let cosines = model.similarities(home, index, search.query, &wanted)?;
                if cosines.len() < wanted.len() {
                    let missing = text::count(wanted.len() - cosines.len(), "exchange");
                    remarks.push(format!(
                        "{missing} can be found only by words, until you run `klaus-hook embed`"
                    ));
                }
                Ok(cosines)
            });
    compared
        .map_err(|error| remarks.push(format!("this search went by words alone: {error:#}")))
        .ok()
}

/// Whether the log still has the entry that made the pin, with the same words.
fn has_source_of(home: &Home, pin: &Pin) -> bool {
    let (Some(day), Some(id)) = (pin.date, &pin.entry) else { return false };
    let says_it = |text: &str| text::one_line(text).contains(&pin.text);
    log::entries_of(home, day, &Scope::All)
        .is_ok_and(|entries| entries.iter().any(|entry| entry.id == *id && says_it(&entry.text)))
}

/// A log that could not be read has no stamp, and must not pass for one with no hits.
fn unreadable_logs(home: &Home, index: &Index) -> Vec<String> {
    let error_of = |day| log::read(&home.log(day), Mark::default(), |_| {}).err();
    index
        .unreadable
        .iter()
        .filter_map(|document| error_of(document.day()?))
        .map(|error| format!("{error:#}"))
        .collect()
}

/// Each term's postings. A word that the history lacks becomes the one that it was meant to be.
fn look_up(
    index: &Index,
    projects: &ProjectFilter,
    query: &mut Query,
) -> Result<Vec<Vec<Posting>>> {
    let mut all = Vec::new();
    for term in &mut query.terms {
        let (entries, mut postings) = index.look_up(&term.text, projects, usize::MAX)?;
        if entries == 0
            && let Some(typed) = &term.typed
            && let Some((meant, _, of_meant)) = mend_typo(index, projects, typed, usize::MAX)?
        {
            term.text = meant;
            term.is_guess = true;
            postings = of_meant;
        }
        all.push(postings.unwrap_or_default());
    }
    Ok(all)
}
