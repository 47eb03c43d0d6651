//! Answers a search with the exchanges that rank best.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;
use std::path::PathBuf;

use anyhow::Result;
use foldhash::HashMap;
use jiff::civil::Date;
use serde::Serialize;

use super::command_hits::{command_hits, mingle};
use super::file::exchanges_with;
use super::meaning::{self, Model};
use super::query::Query;
use super::rank::{Ranked, Ranking};
use super::snippet::{Snippet, snippet};
use super::{
    DocumentId, Exchange, ExchangeKey, ExchangeReader, Index, Posting, ProjectFilter, Row,
    WantedFile, mend_typo, phrases, with_whole_index,
};
use crate::home::{Home, Mark, Scope};
use crate::id::NameHash;
use crate::log::{self, Role, ShellCommand, ShownEntry};
use crate::pins::{Pin, PinFile};
use crate::text;

const ANSWER_CHARS: usize = 240;

pub struct SearchRequest<'a> {
    pub query: &'a str,
    /// Only exchanges that edited this file or name it.
    pub file: Option<WantedFile>,
    pub scope: &'a Scope,
    pub days: RangeInclusive<Date>,
    pub host: Option<HostFilter<'a>>,
    /// Only these, which are those of a branch.
    pub sessions: Option<BTreeSet<String>>,
    pub only_commands: bool,
    /// Ranks by meaning too, if `embed` has been run. No hook may ask for that.
    pub uses_meaning: bool,
    pub limit: usize,
}

impl<'a> SearchRequest<'a> {
    /// With no filter but the scope.
    pub fn new(query: &'a str, scope: &'a Scope, limit: usize) -> Self {
        Self {
            query,
            file: None,
            scope,
            days: Date::MIN..=Date::MAX,
            host: None,
            sessions: None,
            only_commands: false,
            uses_meaning: false,
            limit,
        }
    }

    pub fn admits(&self, exchange: &Exchange) -> bool {
        let ShownEntry { date, host, session, .. } = &exchange.entries[0];
        self.days.contains(date)
            && self
                .host
                .as_ref()
                .is_none_or(|wanted| host.as_deref().unwrap_or(wanted.default) == wanted.name)
            && self.sessions.as_ref().is_none_or(|wanted| {
                session.as_ref().is_some_and(|session| wanted.contains(session))
            })
    }

    fn admits_document(&self, document: DocumentId) -> bool {
        document.day().map_or(self.host.is_none(), |day| self.admits_day(day))
    }

    pub fn admits_day(&self, day: Date) -> bool {
        self.days.contains(&day) && self.host.as_ref().is_none_or(|host| host.days.contains(&day))
    }
}

/// Keeps the exchanges of one host.
pub struct HostFilter<'a> {
    pub name: &'a str,
    /// The host of the entries that name none.
    pub default: &'a str,
    /// The days on which it spoke. The index knows no hosts, so these spare reading the others.
    pub days: BTreeSet<Date>,
}

/// An exchange, or a pin. `time` is when it began. `id`, `role`, `line` and `snippet` are of the
/// entry that matches best.
#[derive(Serialize)]
pub struct Hit {
    pub id: String,
    /// Every entry of the exchange.
    pub ids: Vec<String>,
    pub date: Date,
    pub time: String,
    pub project: Option<String>,
    pub session: Option<String>,
    pub role: Role,
    pub path: PathBuf,
    pub line: usize,
    pub score: f64,
    pub snippet: String,
    /// The start of the exchange's last reply, unless the snippet is from that.
    pub answer: Option<String>,
    pub is_pin: bool,
    /// In a search for a file, whether the exchange edited it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub edited: Option<bool>,
    /// Only its meaning matches, and none of its words.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub by_meaning: bool,
    /// The command that matched, where it was none of the entries.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub command: Option<ShellCommand>,
    /// The colleague from whose export it came.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub author: Option<String>,
    /// How many lines of the entry come before the snippet's first match.
    #[serde(skip)]
    pub lines_before: usize,
    /// The snippet in pieces, each with whether it is a match.
    #[serde(skip)]
    pub pieces: Vec<(String, bool)>,
}

impl Hit {
    pub fn speaker(&self) -> String {
        match (&self.command, &self.author) {
            _ if self.is_pin => "Pin".to_owned(),
            (Some(_), None) => "Command".to_owned(),
            (Some(_), Some(author)) => format!("Command for {author}"),
            (None, author) => self.role.speaker(author.as_deref(), None, false),
        }
    }
}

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
    let projects = ProjectFilter::of(search.scope);
    let sessions: Option<Vec<_>> = search
        .sessions
        .as_ref()
        .map(|sessions| sessions.iter().map(|session| NameHash::of(Some(session))).collect());
    let is_wanted = |row: &Row| {
        projects.admits(row.project)
            && sessions.as_ref().is_none_or(|sessions| sessions.contains(&row.session))
    };
    let postings = look_up(index, &projects, &mut query)?;
    let mut ranking = Ranking::with_capacity(index.exchanges(&projects));
    if query.needs_no_term() || postings.iter().any(|postings| !postings.is_empty()) {
        index.each_document(|document, rows| {
            if search.admits_document(document) {
                ranking.add_document(document, rows.iter().filter(|row| is_wanted(row)));
            }
        })?;
    }
    let with_file = search
        .file
        .as_ref()
        .map(|file| exchanges_with(home, file, search, &mut hits.problems))
        .transpose()?;
    let mut ranked: Box<dyn Iterator<Item = _>> = match (&search.file, &with_file) {
        (Some(file), Some(keys)) if search.query.trim().is_empty() => {
            query = Query::parse(file.name(), home.today());
            Box::new(keys.keys().rev().map(|&exchange| Ranked {
                exchange,
                score: 0.0,
                has_every_term: true,
                is_by_meaning: false,
            }))
        }
        _ => {
            let by_words = ranking.rank(&query, &postings);
            match similarities(home, index, search, &is_wanted, &mut hits.remarks)
                .filter(|_| !query.has_only_dates)
            {
                Some(cosines) => {
                    Box::new(meaning::blend(by_words, cosines, query.has_phrases()).into_iter())
                }
                None => Box::new(by_words),
            }
        }
    };
    let mut whole = 0;
    let mut misses = 0;
    let mut to_skim_for = query.phrase_to_skim_for().filter(|_| !search.query.trim().is_empty());
    while let Some(Ranked { exchange: key, score, has_every_term, is_by_meaning }) = ranked.next() {
        let edited = with_file.as_ref().and_then(|keys| keys.get(&key).copied());
        if with_file.is_some() && edited.is_none() {
            continue;
        }
        if hits.found.len() == search.limit {
            break;
        }
        let exchange = match reader.read(key) {
            Ok(Some(exchange)) => exchange,
            Ok(None) => continue,
            Err(error) if error.is::<std::io::Error>() => return Err(error),
            Err(error) => {
                hits.problems.push(format!("{error:#}"));
                continue;
            }
        };
        // A pin and the entry that it came from say the same, and the entry says more.
        if exchange.pin.as_ref().is_some_and(|pin| has_source_of(home, pin))
            || !search.admits(&exchange)
            || !search.query.trim().is_empty()
                && !query.has_phrases_in(exchange.entries.iter().map(|entry| &*entry.text))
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

/// `None` where the search goes by words alone.
fn similarities(
    home: &Home,
    index: &Index,
    search: &SearchRequest,
    is_wanted: &dyn Fn(&Row) -> bool,
    remarks: &mut Vec<String>,
) -> Option<HashMap<ExchangeKey, f32>> {
    let model = search.uses_meaning.then(|| Model::in_use(home))??;
    let compared = meaning::outline(index, |document| search.admits_document(document), is_wanted)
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

pub fn start_of(reply: &ShownEntry) -> String {
    text::harmless(&text::excerpt(&reply.text, ANSWER_CHARS))
}

pub fn describe(home: &Home, query: &Query, exchange: &Exchange, score: f64) -> Result<Hit> {
    let snippets = exchange.entries.iter().map(|entry| snippet(query, &entry.text)).enumerate();
    let best = snippets.rev().max_by_key(|(_, snippet)| snippet.terms);
    let (at, Snippet { pieces, lines_before, .. }) =
        best.ok_or_else(|| anyhow::anyhow!("an exchange has no entry"))?;
    let first = &exchange.entries[0];
    let entry = &exchange.entries[at];
    let last_reply = exchange.entries[at + 1..].iter().rfind(|entry| entry.role == Role::Assistant);
    let answer = last_reply.map(start_of);
    let (path, line) = match &exchange.pin {
        Some(pin) => (home.pins(), PinFile::load(home)?.line_of(&pin.id)),
        None => {
            let path = home.log(entry.date);
            let (section, lines_above) = exchange.offsets[at];
            let line = log::line_at(&path, section)? + lines_above + lines_before;
            (path, line)
        }
    };
    Ok(Hit {
        id: entry.id.clone(),
        ids: exchange.entries.iter().map(|entry| entry.id.clone()).collect(),
        date: first.date,
        time: first.time.to_string(),
        project: first.project.clone(),
        session: first.session.clone(),
        role: exchange.pin.as_ref().and_then(|pin| pin.role).unwrap_or(entry.role),
        path,
        line,
        score: (score * 1e4).round() / 1e4,
        snippet: pieces.iter().map(|(piece, _)| piece.as_str()).collect(),
        answer,
        is_pin: exchange.pin.is_some(),
        lines_before,
        by_meaning: false,
        edited: None,
        command: None,
        author: entry.author.clone(),
        pieces,
    })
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
