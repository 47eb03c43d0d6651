//! Finds the exchanges whose words match the prompt well enough to speak.

use anyhow::Result;

use super::chains::Link;
use super::prompt::Prompt;
use super::question::Question;
use super::score::{SLIGHT_BYTES, THRESHOLD, Verdict};
use super::{Reason, Recall};
use crate::log::Role;
use crate::search::{DocumentId, Exchange, ExchangeKey, Sketch};

pub const MOST_MATCHES: usize = 3;
/// A runner-up comes along if it has this share of the best score.
const RUNNER_UP: f32 = 0.75;

/// A subject that came up twice is less likely to be chance. So the best exchange gains this much if
/// the second best has one of its terms, and nearly passes.
const SUPPORTED: f32 = 0.3;
const LEAST_SUPPORT: f32 = 0.8;

/// How many exchanges are read, at a session's start and later.
const MOST_READ_AT_FIRST: usize = 12;
const MOST_READ: usize = 5;

impl Recall<'_> {
    /// The exchanges that pass the threshold, and that are nearly as good as the best. Best first.
    pub fn best_matches(
        &mut self,
        question: &Question,
        ranked: &[(f32, ExchangeKey)],
    ) -> Result<Vec<Link>> {
        let mut judged = self.judge_likeliest(question, ranked)?;
        if judged.is_empty() {
            self.note(|| Reason::plain("no exchange has enough of them to be quoted"));
        }
        judged.sort_by(|(a, one), (b, other)| {
            b.score.total_cmp(&a.score).then(other.exchange.key.cmp(&one.exchange.key))
        });
        if let [(best, _), (second, _), ..] = &mut judged[..]
            && best.terms & second.terms != 0
            && second.score >= LEAST_SUPPORT
        {
            best.score += SUPPORTED;
        }
        let mut least = THRESHOLD;
        let mut chosen = Vec::<Link>::new();
        for (Verdict { score, .. }, link) in judged {
            let is_repeat =
                chosen.iter().any(|better| says_the_same(&better.exchange, &link.exchange));
            let words = match score < least {
                true => "is too weak a match",
                false if is_repeat => "says what a better one does",
                false if link.is_sure => "is enough to be quoted",
                false => "settles no rule for this subject, and is only pointed to",
            };
            self.note(|| Reason {
                with_figures: Some(format!("scores {score:.2}, {words}")),
                ..Reason::plain(format!("it {words}")).about(&link.exchange)
            });
            if score >= least && !is_repeat {
                // What the model has already takes no room, so it keeps out no other.
                if !self.is_held(question, &link)? {
                    least = least.max(RUNNER_UP * score);
                }
                chosen.push(link);
            }
        }
        Ok(chosen)
    }

    fn judge_likeliest(
        &mut self,
        question: &Question,
        ranked: &[(f32, ExchangeKey)],
    ) -> Result<Vec<(Verdict, Link)>> {
        let mut judged = Vec::<(Verdict, Link)>::new();
        let most = if question.is_first_subject { MOST_READ_AT_FIRST } else { MOST_READ };
        for &(_, key) in ranked {
            if judged.len() < most
                && let Some(exchange) = self.read(key)?
                && judged.iter().all(|(_, known)| known.exchange.key != exchange.key)
                && !is_unanswered_echo(&exchange, &question.prompt)
                && self.is_on_wanted_branch(question, &exchange)
            {
                let verdict = question.judge(&exchange);
                let mut link = Link::new(exchange, verdict.terms);
                link.is_sure = verdict.is_sure;
                judged.push((verdict, link));
            }
        }
        Ok(judged)
    }

    pub fn is_on_wanted_branch(&mut self, question: &Question, exchange: &Exchange) -> bool {
        let is_elsewhere = question.prompt.cues.is_about_own_branch
            && exchange.other_branch(self.branch.as_deref()).is_some();
        if is_elsewhere {
            self.explain(
                exchange,
                "left out, since the prompt is about this branch, and that was another",
            );
        }
        !is_elsewhere
    }

    /// For "what did we do on Monday": how that time ended, without its "thanks" and "push it".
    pub fn last_of_named_days(&mut self, question: &Question) -> Result<Vec<Link>> {
        let days = self
            .today
            .series(jiff::Span::new().days(-1))
            .take(800)
            .filter(|day| question.prompt.names_day(*day));
        let mut substantial = Vec::new();
        let mut slight = Vec::new();
        for document in days.take(31).map(DocumentId::of) {
            for Sketch { key, bytes, project, .. } in
                self.index.sketches(document)?.into_iter().rev()
            {
                if self.projects.admits(project) {
                    if bytes >= SLIGHT_BYTES { substantial.push(key) } else { slight.push(key) }
                }
            }
            if substantial.len() >= MOST_MATCHES {
                break;
            }
        }
        let mut chosen = Vec::new();
        for key in substantial.into_iter().chain(slight).take(MOST_MATCHES) {
            let Some(exchange) = self.read(key)? else { continue };
            self.explain(&exchange, "is among the last of the time that the prompt names");
            let mut link = Link::new(exchange, 0);
            link.is_sure = true;
            if !self.is_held(question, &link)? {
                chosen.push(link);
            }
        }
        Ok(chosen)
    }
}

/// An earlier try at the same prompt, which got no reply, has nothing to add.
fn is_unanswered_echo(exchange: &Exchange, prompt: &Prompt) -> bool {
    matches!(&exchange.entries[..], [only] if only.role == Role::User && super::prompt::both_ends(only.text.trim()) == prompt.text)
}

/// A pin and the exchange that made it, or the same exchange in two sessions.
fn says_the_same(one: &Exchange, other: &Exchange) -> bool {
    let made = |pin: &Exchange, source: &Exchange| {
        pin.pin.as_ref().is_some_and(|pin| {
            source.entries.iter().any(|entry| Some(&entry.id) == pin.entry.as_ref())
        })
    };
    let texts = |exchange| Vec::from_iter(Exchange::texts(exchange));
    made(one, other) || made(other, one) || texts(one) == texts(other)
}
