//! Tells the model in a line that a memory exists. A wrong pointer costs little, so these need far
//! less evidence than a quotation.

use anyhow::Result;
use jiff::civil::Date;

use super::Recall;
use super::chains::Link;
use super::question::Question;
use super::terms::rarity;
use crate::id::Id;
use crate::pins::marker;
use crate::search::{ExchangeKey, Posting};
use crate::{sessions, text};

const MOST_AT_FIRST: usize = 5;
const MOST_LATER: usize = 2;
/// What an exchange's words must be worth, at a session's start and later.
const LEAST_AT_FIRST: f32 = 0.2;
const LEAST_LATER: f32 = 0.6;
/// Below this share of the best, an exchange only happens to have a word.
const SHARE_OF_BEST: f32 = 0.3;
/// The session's own turns mostly rank highest, and have to be passed over.
const MOST_CONSIDERED: usize = 40;
const MOST_RANKED_LATER: usize = 8;

/// BM25's two constants, and the size of an average exchange.
const SATURATION: f32 = 1.2;
const LENGTH_COUNTS: f32 = 0.6;
const USUAL_BYTES: f32 = 1_500.0;

/// A word in the prompt counts as this many in a reply.
const IN_PROMPT: f32 = 2.0;
const WORK_WORD: f32 = 0.4;
/// Most of the past that is needed is under a week old. This gain halves each week.
const FRESH: f32 = 0.5;

const SUBJECT_CHARS: usize = 60;
const OUTCOME_CHARS: usize = 72;

#[derive(Clone)]
pub struct Pointer {
    pub date: Date,
    pub id: String,
    /// By this the context remembers that it was given.
    pub name: Id,
    pub subject: String,
    pub outcome: Option<String>,
}

impl Recall<'_> {
    /// `unsure` are the matches that are not to be quoted, with their endings.
    pub fn pointers(
        &mut self,
        question: &Question,
        quoted: &[Link],
        unsure: Vec<Link>,
    ) -> Result<Vec<Pointer>> {
        let is_first = self.knowledge.is_first_subject;
        let held = self.knowledge.held;
        let is_named = |link: &Link| held.has_pointer(name_of(link));
        let mut chosen = unsure;
        chosen.retain(|link| !is_named(link));
        chosen.sort_by_key(|link| std::cmp::Reverse(link.rank));
        chosen.truncate(MOST_LATER + usize::from(is_first));
        let most = if is_first { MOST_AT_FIRST } else { MOST_LATER + 1 };
        let mut least = if is_first { LEAST_AT_FIRST } else { LEAST_LATER };
        let mut places_left = if is_first { usize::MAX } else { MOST_LATER };
        for (score, key) in self.ranked_by_words(question, least)? {
            if score < least || chosen.len() >= most || places_left == 0 {
                break;
            }
            let Some(exchange) = self.read(key)? else { continue };
            if question.judge(&exchange).is_mere_habit {
                continue;
            }
            least = least.max(SHARE_OF_BEST * score);
            places_left -= 1;
            let link = Link::new(exchange, 0);
            if quoted.iter().chain(&chosen).all(|known| known.exchange.key != link.exchange.key)
                && link.exchange.entries.len() > usize::from(link.exchange.pin.is_none())
                && self.is_on_wanted_branch(question, &link.exchange)
                && !self.is_held(question, &link)?
                && !is_named(&link)
                && !held.has_pointer(name_of(&link).and("matches"))
            {
                self.explain(&link.exchange, "pointed to, for the words that it shares");
                chosen.push(link);
            }
        }
        chosen.iter().map(|link| self.pointer_to(question, link)).collect()
    }

    /// Plain BM25 over the postings that recall has read anyway, so it does not grow with the history.
    /// Words such as "commit" and "review" count here too, since a correction has few others.
    fn ranked_by_words(
        &mut self,
        question: &Question,
        least: f32,
    ) -> Result<Vec<(f32, ExchangeKey)>> {
        let all = self.index.exchanges(&self.projects);
        let priors = question.prompt.terms.iter().map(|term| term.prior.sqrt());
        let terms = priors.zip(question.evidence.iter().cloned()).enumerate();
        let counted = question.prompt.counted_terms();
        let mut terms: Vec<_> =
            terms.filter(|(number, _)| counted >> number & 1 == 1).map(|it| it.1).collect();
        for term in &question.prompt.work_terms {
            terms.push((WORK_WORD, self.evidence(term)?));
        }
        let mut counts = Vec::new();
        for (prior, evidence) in &terms {
            let weight = prior * rarity(evidence.exchanges(), all);
            for postings in evidence.listed().chunk_by(|a, b| a.exchange == b.exchange) {
                let times = |it: &Posting| {
                    f32::from(it.count) * if it.traits.is_prompt { IN_PROMPT } else { 1.0 }
                };
                counts.push((postings[0], weight, postings.iter().map(times).sum::<f32>()));
            }
        }
        counts.sort_by_key(|(posting, ..)| posting.exchange);
        let today = self.today;
        let score = |counts: &[(Posting, f32, f32)], bytes: f32| {
            let damping = SATURATION * (1.0 - LENGTH_COUNTS + LENGTH_COUNTS * bytes / USUAL_BYTES);
            let day = counts[0].0.exchange.document.day().unwrap_or(today);
            let weeks = today.duration_since(day).as_hours().max(0) as f32 / (7.0 * 24.0);
            let by_words: f32 =
                counts.iter().map(|(_, weight, times)| weight * times / (times + damping)).sum();
            by_words * (1.0 + FRESH * 0.5_f32.powf(weeks))
        };
        let by_exchange = counts.chunk_by(|a, b| a.0.exchange == b.0.exchange);
        let mut likely: Vec<_> =
            by_exchange.rev().map(|counts| (score(counts, USUAL_BYTES), counts)).collect();
        likely.sort_by(|a, b| b.0.total_cmp(&a.0));
        let mut ranked = Vec::new();
        for (_, counts) in likely.into_iter().take(MOST_CONSIDERED) {
            let key = counts[0].0.exchange;
            // The shortest exchange would score most, so one that fails even then need not be looked up.
            let is_needed = self.knowledge.is_first_subject || ranked.len() < MOST_RANKED_LATER;
            if is_needed && score(counts, 0.0) >= least && !self.is_own_turn(key)? {
                let rows = self.reader.rows_of_exchange(key)?;
                ranked
                    .push((score(counts, rows.iter().map(|row| row.text_bytes as f32).sum()), key));
            }
        }
        ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
        Ok(ranked)
    }

    fn pointer_to(&mut self, question: &Question, link: &Link) -> Result<Pointer> {
        let first = &link.exchange.entries[0];
        // "Yes, do that" has the subject of the exchange before it.
        let mut subject = sessions::subject_of(&first.text).map(str::to_owned);
        if subject.is_none()
            && let Some(key) = self.reader.key_before(&link.exchange)?
            && let Some(before) = self.read(key)?
        {
            subject = sessions::subject_of(&before.entries[0].text).map(str::to_owned);
        }
        let line = |text, most| marker::without_markers(&text::headline(text, most));
        let whose = first.author.as_ref().map(|_| first.speaker() + ": ").unwrap_or_default();
        let (entry, start) = super::excerpts::start_of_answer(question, link);
        let answer = text::without_courtesies(&link.exchange.entries[entry].text[start..]);
        Ok(Pointer {
            date: first.date,
            id: first.id.clone(),
            name: name_of(link),
            subject: whose + &line(subject.as_deref().unwrap_or(&first.text), SUBJECT_CHARS),
            outcome: (entry > 0).then(|| line(answer, OUTCOME_CHARS)),
        })
    }
}

/// An exchange that was named for a few words is named once more when it turns out to match.
fn name_of(link: &Link) -> Id {
    let entry = Id::from_label(&link.exchange.entries[0].id);
    if link.matched == 0 && !link.is_later { entry } else { entry.and("matches") }
}
