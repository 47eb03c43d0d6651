//! Tells the model in a line that a memory exists. A wrong pointer costs little, so these need far
//! less evidence than a quotation.

use anyhow::Result;
use jiff::civil::Date;

use super::Recall;
use super::chains::Link;
use super::question::Question;
use crate::id::Id;
use crate::pins::marker;
use crate::search::ExchangeKey;
use crate::{sessions, text};

const MOST_AT_FIRST: usize = 5;
const MOST_LATER: usize = 2;
/// What an exchange's words must be worth, once the session is under way.
const LEAST_LATER: f32 = 0.6;
/// Below this share of the best, an exchange only happens to have a word.
const SHARE_OF_BEST: f32 = 0.3;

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
        ranked: &[(f32, ExchangeKey)],
    ) -> Result<Vec<Pointer>> {
        let is_first = self.knowledge.is_first_subject;
        let held = self.knowledge.held;
        let is_named = |link: &Link| held.has_pointer(name_of(link));
        let mut chosen = unsure;
        chosen.retain(|link| !is_named(link));
        chosen.sort_by_key(|link| std::cmp::Reverse(link.rank));
        chosen.truncate(MOST_LATER + usize::from(is_first));
        let most = if is_first { MOST_AT_FIRST } else { MOST_LATER + 1 };
        let mut least = if is_first { 0.0 } else { LEAST_LATER };
        let mut places_left = if is_first { usize::MAX } else { MOST_LATER };
        for &(score, key) in ranked {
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
