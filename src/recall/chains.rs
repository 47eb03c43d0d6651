//! Follows a match to where its subject ended: to the exchange that settles it in that session, to a
//! refusal in the person's next message, and to later sessions.
//!
//! Sessions are long and change subject, so each step goes by the subject and not by position.

use std::cell::OnceCell;
use std::ops::RangeInclusive;

use anyhow::Result;

use super::excerpts::Quoter;
use super::matches::MOST_MATCHES;
use super::mentions::Mention;
use super::question::Question;
use super::score::SLIGHT_BYTES;
use super::subject::Subject;
use super::terms::Terms;
use super::{Recall, remarks};
use crate::id::NameHash;
use crate::search::{Exchange, ExchangeKey, Sketch};
use crate::text;

/// The least [likeness](Subject::likeness) of an exchange that goes on with a subject in the same
/// session, and of one that takes it up in a later session.
const GOES_ON: f32 = 0.1;
const TAKES_UP: f32 = 0.14;

/// A decision can be taken back more than once, and the last word counts.
const MOST_LATER_SESSIONS: usize = 2;
const MOST_READ: usize = 3;
const MOST_REFUSALS: usize = 4;
const MOST_LINKS: usize = 5;

/// A link's claim on the room.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rank {
    /// More of its session follows.
    Opening,
    /// It ends one session's part of a chain.
    Ending,
    /// It is the last word on the best match, as far as the words can tell.
    Outcome,
}

/// An exchange of a chain that leads from a match to its ending.
pub struct Link {
    pub exchange: Exchange,
    /// The prompt's terms for which it was chosen.
    pub matched: Terms,
    /// It was reached from an earlier exchange.
    pub is_later: bool,
    /// It refuses, corrects or replaces what came before.
    pub takes_back: bool,
    pub rank: Rank,
    /// It is to be quoted, and not only pointed to.
    pub is_sure: bool,
    quoter: OnceCell<Quoter>,
}

impl Link {
    pub fn new(exchange: Exchange, matched: Terms) -> Self {
        Self {
            exchange,
            matched,
            is_later: false,
            takes_back: false,
            rank: Rank::Ending,
            is_sure: false,
            quoter: OnceCell::new(),
        }
    }

    /// Finding its subject and quoting it both look for its answer, and share the one reading.
    pub fn quoter(&self, question: &Question) -> &Quoter {
        self.quoter.get_or_init(|| Quoter::new(question, &self.exchange))
    }

    fn later(exchange: Exchange) -> Self {
        let takes_back = remarks::pushes_back(&exchange.entries[0].text);
        Self { is_later: true, takes_back, ..Self::new(exchange, 0) }
    }
}

impl Recall<'_> {
    /// What is to be shown of each match's chain. The best match's comes first.
    pub fn follow_all(&mut self, question: &Question, matches: Vec<Link>) -> Result<Vec<Link>> {
        let mut shown = Vec::<Link>::new();
        let mut met = Vec::<RangeInclusive<ExchangeKey>>::new();
        let mut chains = 0;
        for link in matches {
            let key = link.exchange.key;
            if chains == MOST_MATCHES || met.iter().any(|keys| keys.contains(&key)) {
                continue;
            }
            let is_sure = link.is_sure;
            let chain = self.follow(question, link)?;
            let same_session = chain.chunk_by(|a, b| a.exchange.is_in_session_of(&b.exchange));
            met.extend(
                same_session
                    .map(|links| links[0].exchange.key..=links[links.len() - 1].exchange.key),
            );
            let mut chain = self.worth_showing(question, ranked(chain, shown.is_empty()))?;
            if is_sure {
                self.add_antecedents(question, &mut chain)?;
            }
            for link in &mut chain {
                link.is_sure = is_sure;
            }
            chain.retain(|link| shown.iter().all(|other| other.exchange.key != link.exchange.key));
            // Half a chain could be a decision without its reversal.
            if !chain.is_empty() && (shown.is_empty() || shown.len() + chain.len() <= MOST_LINKS) {
                chains += 1;
                shown.extend(chain);
            }
        }
        Ok(shown)
    }

    fn follow(&mut self, question: &Question, first: Link) -> Result<Vec<Link>> {
        let mut chain = vec![first];
        if chain[0].exchange.pin.is_some() {
            return Ok(chain);
        }
        for sessions_left in (0..=MOST_LATER_SESSIONS).rev() {
            let start = chain.len() - 1;
            let subject = self.subject_of(question, &chain[start])?;
            chain.extend(self.close(&chain[start].exchange, &subject)?);
            chain.extend(self.refusals(&chain[chain.len() - 1].exchange)?);
            if sessions_left == 0 {
                break;
            }
            let Some(successor) = self.successor(question, &chain[start..], &subject)? else {
                break;
            };
            chain.push(successor);
        }
        Ok(chain)
    }

    /// "Exactly those three" and "no, roll that back" say nothing without the exchange before them.
    fn add_antecedents(&mut self, question: &Question, chain: &mut Vec<Link>) -> Result<()> {
        for at in (0..chain.len()).rev() {
            let prompt = &chain[at].exchange.entries[0].text;
            if remarks::refers_back(prompt)
                && let Some(key) = self.reader.key_before(&chain[at].exchange)?
                && let Some(before) = self.read(key)?
                && (remarks::pushes_back(prompt) && !chain[at].is_later || offers_choice(&before))
            {
                if let Some(known) = chain.iter_mut().find(|link| link.exchange.key == key) {
                    known.rank = known.rank.max(Rank::Ending);
                } else if let link = Link::new(before, 0)
                    && !self.is_held(question, &link)?
                {
                    self.explain(&link.exchange, "added, since the next message refers to it");
                    chain.insert(at, link);
                }
            }
        }
        Ok(())
    }

    /// The exchanges that follow this one in its session, on its day.
    fn rest_of_session(&self, exchange: &Exchange) -> Result<Vec<Sketch>> {
        let Some(session) = exchange.entries[0].session.as_deref() else { return Ok(Vec::new()) };
        let session = NameHash::of(Some(session));
        let mut sketches = self.index.sketches(exchange.key.document)?;
        sketches.retain(|sketch| sketch.session == session && sketch.key > exchange.key);
        Ok(sketches)
    }

    /// The session's last exchange on the subject.
    fn close(&mut self, opening: &Exchange, subject: &Subject) -> Result<Option<Link>> {
        let sketches = self.rest_of_session(opening)?;
        let that_day = subject
            .mentions_after(opening.key)
            .take_while(|it| it.key.document == opening.key.document);
        let with_size = |mention: Mention| {
            let bytes = sketches.iter().find(|sketch| sketch.key == mention.key)?.bytes;
            let is_enough = bytes >= SLIGHT_BYTES || mention.terms.count_ones() > 1;
            (is_enough && subject.likeness(&mention, bytes) >= GOES_ON).then_some((mention, bytes))
        };
        let alike = Vec::from_iter(that_day.filter_map(with_size));
        for (mention, bytes) in alike.into_iter().rev().take(2 * MOST_READ) {
            let Some(exchange) = self.read(mention.key)? else { continue };
            let link = Link::later(exchange);
            // A refusal that does not name the subject is about the reply just before it.
            if link.takes_back && mention.in_prompt == 0 || link.exchange.key == opening.key {
                continue;
            }
            if link.takes_back || bytes >= SLIGHT_BYTES {
                self.explain(
                    &link.exchange,
                    "added, since it is that session's last word on the subject",
                );
                return Ok(Some(link));
            }
        }
        Ok(None)
    }

    /// The person's next messages, for as long as they refuse the reply before them. A refusal needs no
    /// word in common with what it refuses.
    fn refusals(&mut self, exchange: &Exchange) -> Result<Vec<Link>> {
        let branch = &exchange.entries[exchange.entries.len() - 1].branch;
        let mut refusals = Vec::new();
        for Sketch { key, .. } in self.rest_of_session(exchange)?.into_iter().take(MOST_REFUSALS) {
            let Some(next) = self.read(key)? else { break };
            let link = Link::later(next);
            if !link.takes_back || link.exchange.entries[0].branch != *branch {
                break;
            }
            self.explain(
                &link.exchange,
                "added, since the person's next message refuses or corrects it",
            );
            refusals.push(link);
        }
        Ok(refusals)
    }

    /// The exchange of another day or session that takes up the subject of these links again.
    fn successor(
        &mut self,
        question: &Question,
        links: &[Link],
        subject: &Subject,
    ) -> Result<Option<Link>> {
        let own_session = self.rest_of_session(&links[0].exchange)?;
        let later = subject.mentions_after(links[links.len() - 1].exchange.key).filter(|mention| {
            own_session.binary_search_by_key(&mention.key, |own| own.key).is_err()
        });
        let mut best = None::<(f32, Link)>;
        for mention in &worth_reading(subject, later) {
            let may_revise = subject.may_be_revised_in(mention);
            if !may_revise && subject.likeness(mention, 0) < TAKES_UP {
                continue;
            }
            let Some(exchange) = self.read(mention.key)? else { continue };
            let likeness = subject.likeness(mention, exchange.bytes());
            let revises = may_revise && subject.is_revised_in(&exchange.entries);
            // Shared words are not enough. It must decide on what the prompt asks about. For a short
            // question, where a stale answer does most harm, a word such as "now" will do.
            let is_on_it = |text| question.has_most_of(links[0].matched, text::head(text, 4_000));
            let settles = mention.decides && exchange.texts().any(is_on_it)
                || question.prompt.is_typed && mention.in_revision.count_ones() > 1;
            if (revises || settles && likeness >= TAKES_UP && exchange.bytes() >= SLIGHT_BYTES)
                && links.iter().all(|link| link.exchange.key != exchange.key)
                && best
                    .as_ref()
                    .is_none_or(|(most, best)| (revises, likeness) > (best.takes_back, *most))
                && self.is_on_wanted_branch(question, &exchange)
            {
                best = Some((likeness, Link { takes_back: revises, ..Link::later(exchange) }));
            }
        }
        let Some((_, link)) = best else { return Ok(None) };
        let verb =
            if link.takes_back { "changes what was decided" } else { "settles the same matter" };
        self.explain(&link.exchange, &format!("added, since a later session {verb}"));
        Ok(Some(link))
    }

    /// Leaves out what the model has, and what there is no room for.
    fn worth_showing(&mut self, question: &Question, mut chain: Vec<Link>) -> Result<Vec<Link>> {
        // What lies between the two ends matters less than they do.
        while chain.len() >= MOST_LINKS
            && let Some(between) = chain[1..].iter().position(|link| link.rank == Rank::Opening)
        {
            chain.remove(1 + between);
        }
        let mut shown = Vec::new();
        for link in chain {
            if !self.is_held(question, &link)? {
                shown.push(link);
                continue;
            }
            self.explain(&link.exchange, "left out, since the model has it already");
            if link.takes_back {
                shown.clear();
            }
        }
        Ok(shown)
    }
}

/// The few that share most with the subject, and of the others the likest that may revise it. The
/// mentions come oldest first, and of equals the later is taken.
fn worth_reading(subject: &Subject, mentions: impl Iterator<Item = Mention>) -> Vec<Mention> {
    let mut likest = Vec::<(f32, Mention)>::new();
    let mut revising = None::<(f32, Mention)>;
    for mention in mentions {
        let shared = subject.shared_with(&mention);
        likest.insert(likest.partition_point(|(more, _)| *more > shared), (shared, mention));
        if likest.len() > MOST_READ
            && let Some((shared, other)) = likest.pop()
            && subject.may_be_revised_in(&other)
            && revising.is_none_or(|(most, best)| (shared, other.key) > (most, best.key))
        {
            revising = Some((shared, other));
        }
    }
    likest.into_iter().chain(revising).map(|(_, mention)| mention).collect()
}

/// Each session's part ends in an ending, and the last of the best match's is the outcome.
fn ranked(mut chain: Vec<Link>, is_best: bool) -> Vec<Link> {
    for at in 0..chain.len() {
        chain[at].rank = match chain.get(at + 1) {
            Some(next) if next.exchange.is_in_session_of(&chain[at].exchange) => Rank::Opening,
            None if is_best => Rank::Outcome,
            _ => Rank::Ending,
        };
    }
    chain
}

/// Whether its last reply lists some things, or asks.
fn offers_choice(exchange: &Exchange) -> bool {
    exchange.last_reply().is_some_and(|reply| {
        let items = reply.text.lines().filter_map(text::list_item).count();
        items > 1 || reply.text.contains(['?', '？']) || reply.text.matches([',', ';']).count() > 1
    })
}
