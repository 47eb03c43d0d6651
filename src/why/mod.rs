//! From a line, a commit or a pull request to the exchanges that wrote it.

mod change;
mod evidence;

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use serde::Serialize;

pub use self::change::Target;
use self::change::{Change, Commit};
use self::evidence::Evidence;
use crate::git::Repository;
use crate::home::{Home, Place, Scope};
use crate::log::Role;
use crate::search::{
    self, Exchange, ExchangeKey, ExchangeReader, Hit, Index, SearchRequest, Signal,
};
use crate::trace::OrTrace;
use crate::{sessions, text};

/// What every front says where there are no hits.
pub const NOT_KNOWN: &str = "no logged exchange is known to have written that; `klaus-hook search --file FILE` lists those that edited a file";

const MOST_HITS: usize = 5;
const MOST_LATER: usize = 2;
const QUOTED_CHARS: usize = 300;

/// An exchange that wrote some of the change.
#[derive(Serialize)]
pub struct Cause {
    #[serde(flatten)]
    pub hit: Hit,
    /// Its prompt, or the last with a subject where it only said "yes".
    pub asked: String,
    /// The assistant's sentences that give a reason.
    pub reason: Option<String>,
    /// The files in which its lines were found.
    pub files: BTreeSet<String>,
    /// It ran the command that made the commit or opened the pull request.
    pub made_it: bool,
    /// What was said of the change afterwards. Only the best has these.
    pub later: Vec<Hit>,
}

impl Cause {
    /// What is shown under its date and id, each line with its label.
    pub fn lines(&self) -> Vec<(String, String)> {
        let Self { hit, asked, reason, files, made_it, later } = self;
        let mut lines = vec![(hit.speaker(), asked.clone())];
        lines.extend(
            reason.as_ref().or(hit.answer.as_ref()).map(|said| (hit.assistant(), said.clone())),
        );
        let files = Vec::from_iter(files.iter().cloned()).join(", ");
        lines.extend(
            (!files.is_empty()).then(|| ("Wrote".to_owned(), text::excerpt(&files, QUOTED_CHARS))),
        );
        lines.extend(made_it.then(|| ("Ran".to_owned(), "the command that made it".to_owned())));
        for hit in later {
            lines.push((
                format!("Later, {}, id {}, {}", hit.date, text::head(&hit.id, 8), hit.speaker()),
                hit.snippet.clone(),
            ));
        }
        lines
    }
}

/// Best first, and empty if there is no evidence.
pub fn explain(home: &Home, place: &Place, scope: &Scope, target: &Target) -> Result<Vec<Cause>> {
    if let Target::PullRequest(_, Some(repository)) = target {
        change::ensure_is_this_repository(place, repository)?;
    }
    // The logs may know a commit that a rebase has done away with, and they need no git.
    let (mut change, failure) = match (Change::of(home, place, target), target) {
        (Ok(change), _) => (change, None),
        (Err(error), Target::Commit(hash)) if Target::recognise(hash).is_some() => {
            let commit = Some(Commit { hash: hash.to_lowercase(), ..Commit::default() });
            (Change { commit, ..Change::default() }, Some(error))
        }
        (Err(error), &Target::PullRequest(number, _)) => {
            (Change { pull_request: Some(number), ..Change::default() }, Some(error))
        }
        (Err(error), _) => return Err(error),
    };
    let causes = search::with_whole_index(home, &|_| {}, |index| {
        let mut reader = ExchangeReader::new(home, index, scope)?;
        let mut found = evidence::find(home, index, scope, &change)?;
        // A pull request that is still open has the lines of the branch on which it was opened.
        if change.commit.is_none()
            && change.added.is_empty()
            && let Some(opening) =
                found.keys().next().map(|key| reader.read(*key)).transpose()?.flatten()
            && let Some(branch) = opening.other_branch(None)
        {
            let ranges =
                place.trunks().into_iter().map(|trunk| format!("{trunk}...refs/heads/{branch}"));
            let mut diffs = ranges
                .map(|range| Repository(&place.checkout).added_lines("diff", &[&range, "--"]));
            change.added = diffs.find_map(OrTrace::or_trace).unwrap_or_default();
            found = evidence::find(home, index, scope, &change)?;
        }
        let mut causes = Vec::<Cause>::new();
        for (key, evidence) in ranked(found) {
            if causes.len() < MOST_HITS
                && let Some(exchange) = reader.read(key)?
                && causes.iter().all(|known| known.hit.id != exchange.entries[0].id)
            {
                let mut cause = describe(home, &mut reader, &exchange, evidence)?;
                if causes.is_empty() {
                    cause.later = said_later(home, index, scope, &change, &cause)?;
                }
                causes.push(cause);
            }
        }
        Ok(causes)
    })?;
    failure.filter(|_| causes.is_empty()).map_or(Ok(causes), Err)
}

/// The nearest to the line that is asked about, or else the session that did most, and there the
/// exchange that wrote most.
fn ranked(found: BTreeMap<ExchangeKey, Evidence>) -> Vec<(ExchangeKey, Evidence)> {
    const LINES_FOR_MAKING_IT: usize = 8;
    let mut of_session = BTreeMap::<String, usize>::new();
    for it in found.values() {
        *of_session.entry(it.session.clone()).or_default() += it.lines
            * (1 + usize::from(it.is_recent))
            + LINES_FOR_MAKING_IT * usize::from(it.made_it);
    }
    let mut ranked = Vec::from_iter(found);
    ranked
        .sort_by_key(|(key, it)| (it.distance, Reverse((of_session[&it.session], it.lines, *key))));
    ranked
}

fn describe(
    home: &Home,
    reader: &mut ExchangeReader,
    exchange: &Exchange,
    evidence: Evidence,
) -> Result<Cause> {
    const MOST_STEPS_BACK: usize = 3;
    let mut asked = sessions::subject_of(&exchange.entries[0].text).map(str::to_owned);
    let mut before = reader.key_before(exchange)?;
    for _ in 0..MOST_STEPS_BACK {
        let Some(earlier) =
            before.filter(|_| asked.is_none()).map(|key| reader.read(key)).transpose()?.flatten()
        else {
            break;
        };
        asked = sessions::subject_of(&earlier.entries[0].text).map(str::to_owned);
        before = reader.key_before(&earlier)?;
    }
    let gives_reason = |sentence: &&str| {
        sentence
            .split(|c: char| !c.is_alphanumeric())
            .any(|word| Signal::of(word).is_some_and(|it| it.decides))
    };
    let reason =
        exchange.entries.iter().rev().filter(|entry| entry.role == Role::Assistant).find_map(
            |reply| {
                let sentences =
                    text::sentences(&reply.text).into_iter().map(|bytes| &reply.text[bytes]);
                let reasons: Vec<_> = sentences.filter(gives_reason).take(2).collect();
                (!reasons.is_empty()).then(|| text::headline(&reasons.join("\n"), QUOTED_CHARS))
            },
        );
    Ok(Cause {
        hit: Hit::of(home, exchange, (evidence.lines + usize::from(evidence.made_it)) as f64)?,
        asked: text::headline(asked.as_ref().unwrap_or(&exchange.entries[0].text), QUOTED_CHARS),
        reason,
        files: evidence.files,
        made_it: evidence.made_it,
        later: Vec::new(),
    })
}

/// The later exchanges that name the commit or the pull request, or one of the files beside a word of
/// the subject.
fn said_later(
    home: &Home,
    index: &Index,
    scope: &Scope,
    change: &Change,
    cause: &Cause,
) -> Result<Vec<Hit>> {
    let subject = text::head(&cause.asked, 80).replace('"', " ");
    let file = cause.files.first().and_then(|path| path.rsplit('/').next());
    let queries = [
        change.commit.as_ref().map(|commit| format!("\"{}\"", text::head(&commit.hash, 7))),
        change.pull_request.map(|number| format!("\"PR {number}\"")),
        file.map(|name| format!("\"{name}\" {subject}")),
    ];
    let mut later = Vec::<Hit>::new();
    for query in queries.into_iter().flatten() {
        let days = cause.hit.date..=cause.hit.date.saturating_add(jiff::Span::new().days(90));
        let request = SearchRequest { days, ..SearchRequest::new(&query, scope, 2 * MOST_LATER) };
        for hit in search::search_in(home, index, &request)?.found {
            let is_after =
                (hit.date, &hit.time) > (cause.hit.date, &cause.hit.time) && hit.command.is_none();
            if is_after
                && later.len() < MOST_LATER
                && later.iter().all(|known| known.ids != hit.ids)
            {
                later.push(hit);
            }
        }
    }
    Ok(later)
}
