//! Brings back the earlier exchanges that bear on a prompt. It quotes one where it is sure, and
//! otherwise only points to it, since a stale or unrelated quotation is worse than silence.
//!
//! The steps, in their order:
//!
//! 1. `prompt` picks the terms that could matter.
//! 2. `question` weighs them by how rare they are in this project.
//! 3. `ranking` orders the exchanges, and `matches` reads the first and keeps what `score` finds enough.
//! 4. `chains` takes each match to where its subject ended.
//! 5. `excerpts` cuts out what was asked and answered, and `block` fits that into the context.
//! 6. `fixes` adds, for a pasted error, what once got past it.
//! 7. `pointers` names the matches that are not sure, and the exchanges that share most words.

mod block;
mod chains;
mod cues;
mod excerpts;
mod fixes;
mod habit;
mod known;
mod matches;
mod mentions;
mod pointers;
mod prompt;
mod question;
mod ranking;
mod reason;
mod remarks;
mod revision;
mod score;
mod subject;
mod terms;

use std::collections::HashMap;
use std::rc::Rc;

use anyhow::Result;
use jiff::civil::{Date, DateTime};

pub use self::block::{Quotation, RECALL_ROOM, Recalled, render, shorten};
pub use self::known::InContext;
pub use self::pointers::Pointer;
use self::prompt::Prompt;
use self::question::Evidence;
pub use self::reason::Reason;
use crate::home::{Home, Place};
use crate::search::{Exchange, ExchangeKey, ExchangeReader, Index, ProjectFilter};
use crate::trace::trace;

/// What the model has, and so is not told again.
pub struct Knowledge<'a> {
    pub held: &'a dyn InContext,
    /// Its own session, whose turns it has from this time on.
    pub own: Option<(&'a str, DateTime)>,
    /// The prompt is the session's first that has a subject, so the model knows least.
    pub is_first_subject: bool,
}

#[derive(Default)]
pub struct Recollection {
    /// Oldest first, so that a reversal follows what it reverses.
    pub exchanges: Vec<Recalled>,
    /// Best first.
    pub pointers: Vec<Pointer>,
    /// As in [`Knowledge`].
    pub is_first_subject: bool,
    /// How that came about, for `context --list`.
    pub reasons: Vec<Reason>,
}

/// The work on one prompt.
struct Recall<'a> {
    index: &'a Index,
    projects: ProjectFilter,
    reader: ExchangeReader<'a>,
    /// What the index has said of each term so far.
    evidence: HashMap<String, Rc<Evidence>>,
    knowledge: &'a Knowledge<'a>,
    branch: Option<String>,
    today: Date,
    /// `None` unless someone asks why.
    reasons: Option<Vec<Reason>>,
}

pub fn find(
    home: &Home,
    index: &Index,
    text: &str,
    place: &Place,
    knowledge: &Knowledge,
    explains: bool,
) -> Result<Recollection> {
    let prompt = Prompt::read(text, home.today());
    if prompt.is_empty() {
        let reasons = vec![Reason::plain("the prompt has no word worth looking up")];
        return Ok(Recollection { reasons, ..Recollection::default() });
    }
    let mut recall = Recall {
        index,
        projects: ProjectFilter::of(&place.project.scope),
        reader: ExchangeReader::new(home, index, &place.project.scope)?,
        evidence: HashMap::new(),
        knowledge,
        branch: home.branch_at(place),
        today: home.today(),
        reasons: explains.then(Vec::new),
    };
    let question = recall.weigh(prompt)?;
    let ranked = recall.rank(&question)?;
    let links = if question.prompt.asks_only_when() {
        recall.last_of_named_days(&question)?
    } else {
        let matches = recall.best_matches(&question, &ranked)?;
        recall.follow_all(&question, matches)?
    };
    let (links, unsure): (Vec<_>, Vec<_>) = links.into_iter().partition(|link| link.is_sure);
    let pointers = recall.pointers(&question, &links, unsure, &ranked)?;
    trace!("recalled {} exchanges for {} terms", links.len(), question.prompt.terms.len());
    let mut exchanges = excerpts::quote_all(&question, links, recall.branch.as_deref());
    if let Some(fix) = recall.fix_for(home, place, text)? {
        match exchanges.iter_mut().find(|recalled| recalled.id == fix.id) {
            Some(same) => same.quotes.extend(fix.quotes),
            None => exchanges
                .insert(exchanges.partition_point(|recalled| recalled.date <= fix.date), fix),
        }
    }
    Ok(Recollection {
        exchanges,
        pointers,
        is_first_subject: knowledge.is_first_subject,
        reasons: recall.reasons.unwrap_or_default(),
    })
}

impl Recall<'_> {
    fn note(&mut self, reason: impl FnOnce() -> Reason) {
        if let Some(reasons) = &mut self.reasons {
            reasons.push(reason());
        }
    }

    fn explain(&mut self, exchange: &Exchange, words: &str) {
        self.note(|| Reason::plain(words).about(exchange));
    }

    /// The exchange, unless it must never be recalled.
    fn read(&mut self, key: ExchangeKey) -> Result<Option<Exchange>> {
        let Some(exchange) = self.reader.read(key)? else { return Ok(None) };
        let objection = if self.reader.is_muted(&exchange) {
            "it is muted"
        } else if self.reader.is_outdated(&exchange)? {
            "its pin has been replaced, or has ended"
        } else if remarks::found_nothing(&exchange.entries) {
            "its reply found nothing"
        } else {
            return Ok(Some(exchange));
        };
        self.explain(&exchange, &format!("left out, since {objection}"));
        Ok(None)
    }
}
