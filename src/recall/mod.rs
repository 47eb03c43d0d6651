//! Brings back the earlier exchanges that bear on a prompt.
//!
//! Speaking at the wrong time is the usual failure. So an exchange earns only what it shares with
//! the prompt in one passage, and pays for what the prompt asks about and it lacks. The steps, in
//! their order:
//!
//! 1. [`Prompt`] picks the terms that could matter.
//! 2. [`Question`] weighs them by how rare they are in this project, and makes a shortlist from the index alone.
//! 3. [`Question::judge`] reads an exchange of the shortlist, and gives the score that counts.
//! 4. [`Subject`] finds a later exchange that takes back what the best one entry.
//! 5. [`passage`] cuts out the question and its answer.

mod block;
mod known;
mod passage;
mod prompt;
mod question;
mod revision;
mod revisions;
mod terms;

use anyhow::Result;
use jiff::civil::{Date, DateTime};

use self::block::room_for_passages;
pub use self::block::{BLOCK_CLOSING, BLOCK_OPENING, LONGEST_PASSAGE, RECALL_ROOM, Recalled};
pub use self::known::InContext;
use self::passage::{Passage, passage};
use self::prompt::Prompt;
use self::question::{Evidence, Question, THRESHOLD, Verdict};
use crate::home::{Home, Scope};
use crate::log::Role;
use crate::search::{
    DocumentId, Exchange, ExchangeKey, ExchangeReader, Index, ProjectFilter, Row, Typo, mend_typo,
};
use crate::text;
use crate::trace::trace;

const MOST_RECALLED: usize = 3;
/// A runner-up comes along if it has this share of the best score.
const RUNNER_UP: f32 = 0.75;
const RUNNER_UP_TO_HELD: f32 = 0.5;

/// A term that at most this many entries have is always listed.
const FEW_POSTINGS: usize = 200;
/// Commoner terms are listed too, rarest first, up to this many postings in all. The rest count
/// only in an exchange that is read.
const MOST_POSTINGS: usize = 2_500;
/// The same where the person asks about the past outright, which is worth the time.
const MOST_POSTINGS_WHEN_ASKED: usize = 20_000;
const MOST_TYPOS: usize = 3;

/// How many exchanges of a shortlist are looked at, and how many of those are read.
const MOST_CONSIDERED: usize = 200;
const MOST_READ: usize = 6;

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

struct Choice {
    exchange: Exchange,
    verdict: Verdict,
    /// The terms of the decision that it revises.
    revises: Vec<String>,
}

struct Recall<'a> {
    index: &'a Index,
    projects: ProjectFilter,
    reader: ExchangeReader<'a>,
    knowledge: &'a Knowledge<'a>,
    /// `None` unless someone asks why.
    reasons: Option<Vec<String>>,
}

pub fn find(
    home: &Home,
    index: &Index,
    text: &str,
    scope: &Scope,
    knowledge: &Knowledge,
    explains: bool,
) -> Result<Recollection> {
    let prompt = Prompt::read(text, home.today());
    if prompt.is_empty() {
        return Ok(Recollection {
            exchanges: Vec::new(),
            reasons: vec!["the prompt has no word worth looking up".into()],
        });
    }
    let reader = ExchangeReader::new(home, index, scope)?;
    let mut recall = Recall {
        index,
        projects: ProjectFilter::of(scope),
        reader,
        knowledge,
        reasons: explains.then(Vec::new),
    };
    let mut question = recall.weigh(prompt)?;
    let chosen = if question.prompt.asks_only_when() {
        recall.last_of_named_days(&question, home.today())?
    } else {
        let best = recall.best(&mut question, text)?;
        recall.with_revisions(&question, best)?
    };
    trace!("recalled {} exchanges for {} terms", chosen.len(), question.prompt.terms.len());
    Ok(Recollection {
        exchanges: cut(&question, chosen),
        reasons: recall.reasons.unwrap_or_default(),
    })
}

impl Recall<'_> {
    fn explain(&mut self, reason: impl FnOnce() -> String) {
        if let Some(reasons) = &mut self.reasons {
            reasons.push(reason());
        }
    }

    fn evidence(&self, term: &str, most: usize) -> Result<Evidence> {
        let (entries, postings) = self.index.look_up(term, &self.projects, most)?;
        Ok(Evidence { entries, postings, is_mended: false })
    }

    fn weigh(&mut self, mut prompt: Prompt) -> Result<Question> {
        let mut all = Vec::new();
        let mut typos = 0;
        for term in &mut prompt.terms {
            let mut evidence = self.evidence(&term.text, FEW_POSTINGS)?;
            if evidence.entries == 0
                && typos < MOST_TYPOS
                && let Some(typed) = term.typed.as_deref().filter(|typed| Typo::of(typed).is_some())
            {
                typos += 1;
                if let Some((meant, entries, postings)) =
                    mend_typo(self.index, &self.projects, typed, FEW_POSTINGS)?
                {
                    term.mend(meant);
                    evidence = Evidence { entries, postings, is_mended: true };
                }
            }
            all.push(evidence);
        }
        let mut left =
            if prompt.asks_about_past { MOST_POSTINGS_WHEN_ASKED } else { MOST_POSTINGS };
        let mut rarest_first: Vec<_> = all.iter_mut().zip(&prompt.terms).collect();
        rarest_first.sort_by_key(|(evidence, _)| evidence.entries);
        for (evidence, term) in rarest_first {
            let Some(rest) = left.checked_sub(evidence.entries) else { break };
            if evidence.postings.is_none() {
                evidence.postings = self.evidence(&term.text, usize::MAX)?.postings;
            }
            left = rest;
        }
        let question = Question::new(prompt, all, self.index.exchanges(&self.projects));
        self.explain(|| {
            let weighed = |(term, weight, is_known)| {
                format!("{term} {weight:.2}{}", if is_known { "" } else { " (new)" })
            };
            format!(
                "terms, with their weights: {}",
                question.terms().map(weighed).collect::<Vec<_>>().join(", ")
            )
        });
        Ok(question)
    }

    /// The exchanges that pass the threshold, and that are nearly as good as the best.
    fn best(&mut self, question: &mut Question, text: &str) -> Result<Vec<Choice>> {
        let mut judged = Vec::new();
        let shortlist = question.shortlist();
        if shortlist.is_empty() {
            self.explain(|| format!("no exchange has enough of them to reach {THRESHOLD}"));
        }
        for key in shortlist.into_iter().take(MOST_CONSIDERED) {
            if judged.len() == MOST_READ {
                break;
            }
            if !self.is_own_turn(key)?
                && let Some(exchange) = self.reader.read(key)?
                && !is_unanswered_echo(&exchange, text)
                && !self.reader.is_outdated(&exchange)?
            {
                let verdict = question.judge(&exchange.entries, key.document.day());
                judged.push(Choice { exchange, verdict, revises: Vec::new() });
            }
        }
        judged.sort_by(|a, b| {
            b.verdict.score.total_cmp(&a.verdict.score).then(b.exchange.key.cmp(&a.exchange.key))
        });
        // What the model holds does not use up the room, but it does raise the bar a little.
        let mut least = THRESHOLD
            .max(RUNNER_UP_TO_HELD * judged.first().map_or(0.0, |best| best.verdict.score));
        let mut chosen = Vec::<Choice>::new();
        for choice in judged {
            let outcome = if choice.verdict.score < least {
                format!("is under {least:.2}")
            } else if self.is_held(question, &choice) {
                "the model has it already".to_owned()
            } else if chosen
                .iter()
                .any(|earlier| says_the_same(&earlier.exchange, &choice.exchange))
            {
                "it says what a better one does".to_owned()
            } else {
                String::new()
            };
            self.explain(|| {
                let outcome = if outcome.is_empty() { "is enough" } else { &outcome };
                format!(
                    "{}: scores {:.2}, {outcome}",
                    label(&choice.exchange),
                    choice.verdict.score
                )
            });
            if outcome.is_empty() && chosen.len() < MOST_RECALLED {
                least = least.max(RUNNER_UP * choice.verdict.score);
                chosen.push(choice);
            }
        }
        Ok(chosen)
    }

    /// For "what did we do on Monday": how that time ended, without its "thanks" and "push it".
    fn last_of_named_days(&mut self, question: &Question, today: Date) -> Result<Vec<Choice>> {
        const SUBSTANTIAL_BYTES: u32 = 160;
        let days = today
            .series(jiff::Span::new().days(-1))
            .take(800)
            .filter(|day| question.prompt.names_day(*day));
        let mut substantial = Vec::new();
        let mut slight = Vec::new();
        for document in days.take(31).map(DocumentId::of) {
            let rows: Vec<Row> = self
                .reader
                .rows(document)?
                .iter()
                .filter(|row| self.projects.admits(row.project))
                .copied()
                .collect();
            for first in rows.iter().rev().filter(|row| row.begins_exchange).take(MOST_CONSIDERED) {
                let bytes: u32 = rows
                    .iter()
                    .filter(|row| row.exchange == first.exchange)
                    .map(|row| row.text_bytes)
                    .sum();
                let heap = if bytes >= SUBSTANTIAL_BYTES { &mut substantial } else { &mut slight };
                heap.push(ExchangeKey { document, number: first.exchange });
            }
            if substantial.len() >= MOST_RECALLED {
                break;
            }
        }
        self.explain(|| {
            "it names a time and no subject, so that time's last exchanges are shown".to_owned()
        });
        let mut chosen = Vec::new();
        for key in substantial.into_iter().chain(slight).take(MOST_RECALLED) {
            if !self.is_own_turn(key)?
                && let Some(exchange) = self.reader.read(key)?
            {
                chosen.push(Choice { exchange, verdict: Verdict::default(), revises: Vec::new() });
            }
        }
        chosen.retain(|choice| !self.is_held(question, choice));
        Ok(chosen)
    }
}

/// An earlier try at the same prompt, which got no reply, has nothing to add.
fn is_unanswered_echo(exchange: &Exchange, prompt: &str) -> bool {
    matches!(&exchange.entries[..], [only] if only.role == Role::User && only.text.trim() == prompt.trim())
}

/// A pin and the exchange that made it, or the same exchange in two sessions.
fn says_the_same(one: &Exchange, other: &Exchange) -> bool {
    let made = |pin: &Exchange, source: &Exchange| {
        pin.pin.as_ref().is_some_and(|pin| {
            source.entries.iter().any(|entry| Some(&entry.id) == pin.entry.as_ref())
        })
    };
    made(one, other)
        || made(other, one)
        || one
            .entries
            .iter()
            .map(|entry| &entry.text)
            .eq(other.entries.iter().map(|entry| &entry.text))
}

fn label(exchange: &Exchange) -> String {
    let first = &exchange.entries[0];
    format!("{} {} \"{}\"", first.date, first.id, text::excerpt(&first.text, 50))
}

/// Shares the room among the chosen exchanges. What a short one leaves goes to the next.
fn cut(question: &Question, mut chosen: Vec<Choice>) -> Vec<Recalled> {
    let size = |choice: &Choice| {
        choice.exchange.entries.iter().map(|entry| entry.text.len()).sum::<usize>()
    };
    chosen.sort_by_key(size);
    let mut room = room_for_passages(chosen.len());
    let mut recalled = Vec::new();
    for (position, Choice { exchange, revises, .. }) in chosen.iter().enumerate() {
        let share = (room / (chosen.len() - position)).min(LONGEST_PASSAGE);
        let Passage { asked, answered, entry, .. } =
            passage(question, &exchange.entries, revises, share);
        room =
            room.saturating_sub(asked.iter().chain(&answered).map(|text| text::units(text)).sum());
        let entry = &exchange.entries[entry];
        let is_pin = exchange.pin.is_some();
        let shown = Recalled { date: entry.date, id: entry.id.clone(), is_pin, asked, answered };
        recalled.push(((entry.date, exchange.key), shown));
    }
    recalled.sort_by_key(|(when, _)| *when);
    recalled.into_iter().map(|(_, shown)| shown).collect()
}
