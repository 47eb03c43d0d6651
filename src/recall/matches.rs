//! Finds the exchanges whose words match the prompt well enough to speak.

use anyhow::Result;

use super::chains::Link;
use super::mentions::mentions;
use super::prompt::Prompt;
use super::question::Question;
use super::score::{Overlap, SLIGHT_BYTES, THRESHOLD, Verdict};
use super::terms::{Terms, weight_of};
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

/// How many exchanges of a shortlist are looked at, and how many of those are read.
const MOST_CONSIDERED: usize = 200;
const MOST_READ: usize = 5;
/// One term of less weight is not worth reading an exchange for.
const LEAST_LONE_TERM: f32 = 0.5;

impl Question {
    /// The exchanges that could reach the threshold once they are read, the likeliest first. Each comes
    /// with the most that it could score.
    fn shortlist(&self) -> Vec<(ExchangeKey, f32)> {
        let mut lists = Vec::new();
        let mut unlisted = 0;
        let counted = self.prompt.counted_terms();
        for (number, evidence) in self.evidence.iter().enumerate() {
            let counts = counted >> number & 1 == 1;
            lists.push(if counts { evidence.listed() } else { &[] });
            unlisted |= Terms::from(counts && evidence.postings.is_none()) << number;
        }
        let points_to_past = self.prompt.cues.asks_about_past || !self.prompt.periods.is_empty();
        let mut shortlist = Vec::new();
        for mention in mentions(lists) {
            let overlap = Overlap {
                in_passage: mention.terms,
                in_prompt: mention.in_prompt,
                decides: mention.decides,
                is_of_named_day: !self.prompt.periods.is_empty()
                    && mention.key.document.day().is_some_and(|day| self.prompt.names_day(day)),
                ..Overlap::default()
            };
            let is_too_little = overlap.in_passage.count_ones() == 1
                && !points_to_past
                && weight_of(overlap.in_passage, &self.weights) < LEAST_LONE_TERM;
            if !is_too_little
                && let at_best = self.best_score(&overlap.at_best(unlisted))
                && at_best >= THRESHOLD
            {
                // In a long entry, the terms are less likely to stand together.
                let likely = self.best_score(&overlap) - 0.1 * f32::from(mention.size_class);
                shortlist.push((likely, mention.key, at_best));
            }
        }
        shortlist.sort_unstable_by(|a, b| b.0.total_cmp(&a.0).then(b.1.cmp(&a.1)));
        shortlist.truncate(MOST_CONSIDERED);
        shortlist.into_iter().map(|(_, exchange, at_best)| (exchange, at_best)).collect()
    }
}

impl Recall<'_> {
    /// The exchanges that pass the threshold, and that are nearly as good as the best. Best first.
    pub fn best_matches(&mut self, question: &Question) -> Result<Vec<Link>> {
        let mut judged = self.judge_shortlist(question)?;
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

    fn judge_shortlist(&mut self, question: &Question) -> Result<Vec<(Verdict, Link)>> {
        let mut judged = Vec::<(Verdict, Link)>::new();
        let mut left = MOST_READ;
        let mut reads = 0;
        let mut least = 0.0_f32;
        for (key, at_best) in question.shortlist() {
            if left == 0 || reads == 4 * MOST_READ {
                break;
            } else if at_best < least {
                // Even its best possible score is too far below that of one which has been read.
                left -= 1;
                continue;
            } else if self.is_own_turn(key)? {
                continue;
            }
            reads += 1;
            if let Some(exchange) = self.read(key)?
                && judged.iter().all(|(_, known)| known.exchange.key != exchange.key)
                && !is_unanswered_echo(&exchange, &question.prompt)
                && self.is_on_wanted_branch(question, &exchange)
            {
                let verdict = question.judge(&exchange);
                let mut link = Link::new(exchange, verdict.terms);
                link.is_sure = verdict.is_sure;
                let runner_up = RUNNER_UP * verdict.score;
                if runner_up > least.max(THRESHOLD) && !self.is_held(question, &link)? {
                    least = runner_up;
                }
                judged.push((verdict, link));
                left -= 1;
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
