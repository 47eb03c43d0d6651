//! Brings back the earlier exchanges that bear on a prompt, with how their subject ended.
//!
//! Speaking at the wrong time is the usual failure, and a stale plan alone is the worst one. The
//! steps, in their order:
//!
//! 1. `prompt` picks the terms that could matter.
//! 2. `question` weighs them by how rare they are in this project.
//! 3. `matching` makes a shortlist from the index, reads it, and keeps what `scoring` finds enough.
//! 4. `following` takes each match to where its subject ended.
//! 5. `quoting` cuts out what was asked and answered, and `block` fits that into the context.
//! 6. `fixes` adds, for a pasted error, the command that once got past it.

mod block;
mod cues;
mod fixes;
mod following;
mod habit;
mod known;
mod matching;
mod mentions;
mod muting;
mod prompt;
mod question;
mod quoting;
mod remarks;
mod revision;
mod scoring;
mod subject;
mod terms;

use std::collections::HashMap;
use std::rc::Rc;

use anyhow::Result;
use jiff::civil::DateTime;

pub use self::block::{Quotation, RECALL_ROOM, Recalled, render, shorten};
pub use self::known::InContext;
pub use self::muting::{muted_exchanges, set_muted};
use self::prompt::Prompt;
use self::question::Evidence;
use crate::home::{Home, Place};
use crate::log::ShownEntry;
use crate::search::{Exchange, ExchangeKey, ExchangeReader, Index, ProjectFilter};
use crate::text;
use crate::trace::trace;

/// What the model has, and so is not told again.
pub struct Knowledge<'a> {
    pub held: &'a dyn InContext,
    /// Its own session, whose turns it has from this time on.
    pub own: Option<(&'a str, DateTime)>,
}

#[derive(Default)]
pub struct Recollection {
    /// Oldest first, so that a reversal follows what it reverses.
    pub exchanges: Vec<Recalled>,
    /// How that came about, for `context --list`.
    pub reasons: Vec<String>,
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
    /// `None` unless someone asks why.
    reasons: Option<Vec<String>>,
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
        let reasons = vec!["the prompt has no word worth looking up".into()];
        return Ok(Recollection { exchanges: Vec::new(), reasons });
    }
    let mut recall = Recall {
        index,
        projects: ProjectFilter::of(&place.project.scope),
        reader: ExchangeReader::new(home, index, &place.project.scope)?,
        evidence: HashMap::new(),
        knowledge,
        branch: home.branch_at(place),
        reasons: explains.then(Vec::new),
    };
    let question = recall.weigh(prompt)?;
    let links = if question.prompt.asks_only_when() {
        recall.last_of_named_days(&question, home.today())?
    } else {
        let matches = recall.best_matches(&question)?;
        recall.follow_all(&question, matches)?
    };
    trace!("recalled {} exchanges for {} terms", links.len(), question.prompt.terms.len());
    let mut exchanges = quoting::quote_all(&question, links, recall.branch.as_deref());
    if let Some(fix) = recall.fix_for(home, place, text)? {
        match exchanges.iter_mut().find(|recalled| recalled.id == fix.id) {
            Some(same) => same.quotes.extend(fix.quotes),
            None => exchanges
                .insert(exchanges.partition_point(|recalled| recalled.date <= fix.date), fix),
        }
    }
    Ok(Recollection { exchanges, reasons: recall.reasons.unwrap_or_default() })
}

impl Recall<'_> {
    /// Adds a line about an exchange to the reasons.
    fn explain(&mut self, exchange: &Exchange, reason: impl FnOnce() -> String) {
        if let Some(reasons) = &mut self.reasons {
            let ShownEntry { date, id, text, .. } = &exchange.entries[0];
            reasons.push(format!("{date} {id} \"{}\": {}", text::excerpt(text, 50), reason()));
        }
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
        self.explain(&exchange, || format!("left out, since {objection}"));
        Ok(None)
    }
}
