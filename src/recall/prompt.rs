//! Picks the terms of a prompt that could call for something earlier.

use jiff::civil::Date;

use super::terms::Terms;
use crate::search::{Commonness, TermKind, is_unspaced, lexicon, words};
use crate::text::{self, Period, dates};

const MOST_TERMS: usize = Terms::BITS as usize;

/// Of a long prompt, the person's own words are mostly at its two ends.
const HEAD_UNITS: usize = 1_500;
const TAIL_BYTES: usize = 400;

/// Only in a prompt this short are typos mended and dates read. In a paste they are not the
/// person's.
const TYPED_BYTES: usize = 300;

/// How far from each end of a paste its error lines are looked for.
const ERROR_SEARCH_BYTES: usize = 32 << 10;
const LONGEST_ERROR_LINE: usize = 300;

/// Ways to refer to an earlier conversation, in [plain](words::plain) form.
const CUES: &str = "did we,didn t we,didnt we,have we,haven t we,had we,were we,do we use,\
    do we still,are we using,why do we,why don t we,why are we,why aren t we,how do we,\
    what do we,where do we,we use for,we decide,we decided,we agreed,we settled,we chose,\
    we picked,we discussed,we talked,we entry,we went,we ended,we left,we fixed,we had,we did,\
    we tried,we were,did you,you entry,you told,you mentioned,you suggested,did i,i told you,\
    remind me,remember,last time,the other day,a while ago,a while back,what was,what were,\
    what s our,what is our,whats our,the decision,our decision,is back,мы решили,решили,\
    мы выбрали,договорились,напомни,почему мы,зачем мы,прошлыи раз,прошлый раз,помнишь,haben wir,\
    hatten wir,letztes mal,erinnere mich,decidimos,elegimos,acordamos,recuerdame,ultima vez,\
    avons nous,a t on,on a decide,on a choisi,rappelle moi,derniere fois,上 次,之 前,决 定,当 时,为 什 么,\
    前 回,決 め,以 前,な ぜ";

/// Words that put a named day in the past. Without one, "on Friday" may be a deadline.
const PAST: &str = "yesterday,ago,last,from,since,was,did,вчера,gestern,ayer,ontem,ieri";

pub struct PromptTerm {
    pub text: String,
    /// How much the word could say, before the history is asked how common it is there.
    pub prior: f32,
    /// The word as it was typed, where it could be a typo.
    pub typed: Option<String>,
    /// It may be no word at all, so a history that lacks it says little.
    pub is_guess: bool,
}

impl PromptTerm {
    /// Becomes the term that a typo was meant to be, which may be a common one.
    pub fn mend(&mut self, meant: String) {
        self.prior = match lexicon::commonness(&meant) {
            Commonness::Chatter => 0.0,
            Commonness::Common => COMMON,
            Commonness::Ordinary => ORDINARY,
            Commonness::Rare => 1.0,
        };
        self.text = meant;
    }
}

/// A stretch of the prompt that is scored by itself: the whole of it, or one error line.
#[derive(Default)]
pub struct Stretch {
    pub terms: Terms,
    /// The numbers of terms that stand side by side.
    pub pairs: Vec<(usize, usize)>,
    /// The weight of the terms for which there was no room.
    pub unread: f32,
}

#[derive(Default)]
pub struct Prompt {
    pub terms: Vec<PromptTerm>,
    pub views: Vec<Stretch>,
    /// The past days that it names.
    pub periods: Vec<Period>,
    /// It refers to an earlier conversation outright.
    pub asks_about_past: bool,
}

impl Prompt {
    pub fn read(text: &str, today: Date) -> Self {
        let text = text.trim();
        let mut prompt = Self::default();
        let head = text::head(text, HEAD_UNITS);
        let opening = words::plain(text::head(text, TYPED_BYTES));
        let has = |phrases: &str| {
            phrases.split(',').any(|phrase| opening.contains(&format!(" {phrase} ")))
        };
        if text.len() > TYPED_BYTES {
            error_lines(text).into_iter().for_each(|line| prompt.add_view(line, false));
            let tail = &text
                [text::boundary(text, text.len().saturating_sub(TAIL_BYTES)).max(head.len())..];
            prompt.add_view(&format!("{head}\n{tail}"), false);
            return prompt;
        }
        prompt.asks_about_past = has(CUES);
        let named = dates::find(text, today);
        if !named.periods.is_empty() && (prompt.asks_about_past || has(PAST)) {
            prompt.periods = named.periods;
            prompt.periods.retain(|period| *period != Period::Between(today, today));
        }
        prompt.add_view(if prompt.periods.is_empty() { text } else { &named.other_words }, true);
        if text.contains('\n') {
            error_lines(text).into_iter().for_each(|line| prompt.add_view(line, false));
        }
        prompt
    }

    /// Whether there is nothing to look up, as in "yes, go on".
    pub fn is_empty(&self) -> bool {
        self.terms.is_empty() && self.periods.is_empty()
    }

    pub fn names_day(&self, day: Date) -> bool {
        self.periods.iter().any(|period| period.holds(day))
    }

    /// It asks what happened on a day, and names no subject.
    pub fn asks_only_when(&self) -> bool {
        self.asks_about_past
            && !self.periods.is_empty()
            && self.terms.iter().all(|term| term.prior < COMMON)
    }

    fn add_view(&mut self, text: &str, is_typed: bool) {
        let mut view = Stretch::default();
        let mut last_word = None;
        words::each_token(text, |_, token| {
            let mut rarest_piece = 0.0_f32;
            words::each_term(token, |term, kind| {
                let known = self.terms.iter().position(|known| known.text == term);
                let prior = known.map_or_else(
                    || self.prior(term, kind, rarest_piece),
                    |number| self.terms[number].prior,
                );
                if kind == TermKind::Piece {
                    rarest_piece = rarest_piece.max(prior / PIECE);
                }
                let number = if prior == 0.0 || known.is_some() {
                    known
                } else if self.terms.len() == MOST_TERMS {
                    view.unread += prior;
                    None
                } else {
                    let typed = (is_typed && kind == TermKind::Word).then(|| token.to_owned());
                    let is_guess = matches!(kind, TermKind::Pair | TermKind::Whole)
                        || term.contains(|c: char| c.is_ascii_digit());
                    self.terms.push(PromptTerm { text: term.to_owned(), prior, typed, is_guess });
                    Some(self.terms.len() - 1)
                };
                view.terms |= number.map_or(0, |number| 1 << number);
                if kind == TermKind::Word {
                    view.pairs.extend(
                        std::mem::replace(&mut last_word, number)
                            .zip(number)
                            .filter(|(a, b)| a != b),
                    );
                }
            });
        });
        if view.terms != 0 {
            self.views.push(view);
        }
    }

    fn prior(&self, term: &str, kind: TermKind, rarest_piece: f32) -> f32 {
        if term.chars().all(|c| c.is_ascii_digit()) {
            // A status or a port can say something. A count does not.
            return if (3..=5).contains(&term.len()) { COMMON } else { 0.0 };
        }
        let of_word = || match lexicon::commonness(term) {
            _ if term.chars().count() == 1 => 0.0,
            _ if self.asks_about_past && is_about_asking(term) => 0.0,
            // In "what did we decide about tests", the chatter is the subject.
            Commonness::Chatter if self.asks_about_past && can_be_a_subject(term) => {
                CHATTER_AS_SUBJECT
            }
            Commonness::Chatter => 0.0,
            Commonness::Common => COMMON,
            Commonness::Ordinary => ORDINARY,
            Commonness::Rare => 1.0,
        };
        match kind {
            TermKind::Word => of_word(),
            TermKind::Piece => PIECE * of_word(),
            // Every project has a `console.log`, and few a `dunning.py`.
            TermKind::Whole => WHOLE + (1.0 - WHOLE) * rarest_piece.min(ORDINARY) / ORDINARY,
            TermKind::Pair if term.chars().all(|c| is_unspaced(c) && !is_particle(c)) => {
                PAIR * of_word()
            }
            TermKind::Pair | TermKind::Character => 0.0,
        }
    }
}

const CHATTER_AS_SUBJECT: f32 = 0.25;
const COMMON: f32 = 0.35;
const ORDINARY: f32 = 0.65;
/// The words of an identifier also count as a whole, so each counts for less by itself.
const PIECE: f32 = 0.7;
const WHOLE: f32 = 0.75;
/// A word of three characters gives two pairs.
const PAIR: f32 = 0.7;

/// The chatter that names a part of the work, about which a project can have a rule.
fn can_be_a_subject(term: &str) -> bool {
    [
        "test", "commit", "branch", "merg", "lint", "review", "rebas", "squash", "push", "comment",
        "error", "build", "pr", "git",
    ]
    .contains(&term)
}

/// The words with which people ask about a decision, whatever it was.
fn is_about_asking(term: &str) -> bool {
    [
        "rule", "posit", "polici", "caus", "convent", "conclus", "verdict", "outcom", "stanc",
        "solut", "time", "week", "day",
    ]
    .contains(&term)
}

/// Characters that glue the words of Chinese and Japanese together.
fn is_particle(c: char) -> bool {
    ('\u{3040}'..='\u{309F}').contains(&c)
        || "的了是吗呢吧啊我你他她它们这那在和与或把被给就都也还又很请".contains(c)
}

/// The first two and the last two lines that report an error. The frames between them are the same
/// for any error.
fn error_lines(text: &str) -> Vec<&str> {
    let reports_error = |line: &&str| {
        let lower = line.to_ascii_lowercase();
        let is_frame = ["at ", "file \"", "raise ", "throw ", "traceback"]
            .iter()
            .any(|start| lower.starts_with(start));
        !is_frame && text::reports_error(line)
    };
    let clipped = |line| text::head(str::trim(line), LONGEST_ERROR_LINE);
    let start = &text[..text::boundary(text, ERROR_SEARCH_BYTES)];
    let end = &text[text::boundary(text, text.len().saturating_sub(ERROR_SEARCH_BYTES))..];
    let mut lines: Vec<_> = start.lines().map(clipped).filter(reports_error).take(2).collect();
    for line in end.lines().rev().map(clipped).filter(reports_error).take(2) {
        if !lines.contains(&line) {
            lines.push(line);
        }
    }
    // In prose, "fails" is only a word of a sentence.
    if text.lines().nth(1).is_none() { Vec::new() } else { lines }
}
