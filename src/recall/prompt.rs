//! Picks the terms of a prompt that could call for something earlier.

use jiff::civil::Date;

use super::cues::Cues;
use super::terms::Terms;
use crate::search::{Commonness, TermKind, lexicon, words};
use crate::text::fold::is_unspaced;
use crate::text::{self, Period, dates};

const MOST_TERMS: usize = Terms::BITS as usize;

const HEAD_UNITS: usize = 1_500;
const TAIL_BYTES: usize = 400;

/// Only in a prompt this short are typos mended and dates read. In a paste they are not the
/// person's.
const TYPED_BYTES: usize = 300;

pub struct PromptTerm {
    pub text: String,
    /// How much the word could say, before the history is asked how common it is there.
    pub prior: f32,
    /// The word that it is from, as it was typed.
    pub word: String,
    pub may_be_typo: bool,
    /// It may be no word at all, so a history that lacks it says little.
    pub is_guess: bool,
}

impl PromptTerm {
    /// Becomes the term that a typo was meant to be, which may be a common one.
    pub fn mend(&mut self, meant: String) {
        self.prior = prior_of_word(lexicon::commonness(&meant));
        self.text = meant;
    }
}

/// How much a word could say, before the history is asked.
pub fn prior_of_word(commonness: Commonness) -> f32 {
    match commonness {
        Commonness::Chatter | Commonness::Work => 0.0,
        Commonness::Common => COMMON,
        Commonness::Ordinary => ORDINARY,
        Commonness::Rare => 1.0,
    }
}

/// A stretch of the prompt that is scored by itself: the whole of it, or one error line.
#[derive(Default)]
pub struct Stretch {
    pub terms: Terms,
    /// The weight of the terms for which there was no room.
    pub unread: f32,
    pub is_error_line: bool,
}

/// A prompt, as far as recall reads it.
pub struct Prompt {
    /// All of a short prompt, and the two ends of a long one.
    pub text: String,
    pub terms: Vec<PromptTerm>,
    /// Words such as "commit", which can lead to a pointer, and never to a quotation.
    pub work_terms: Vec<String>,
    pub stretches: Vec<Stretch>,
    /// The past days that it names.
    pub periods: Vec<Period>,
    pub cues: Cues,
    /// It is short enough to have been typed, and not pasted.
    pub is_typed: bool,
    /// It is a plan, and so already says all that the model is to do.
    pub is_plan: bool,
}

impl Prompt {
    pub fn read(text: &str, today: Date) -> Self {
        let text = text.trim();
        let is_typed = text.len() <= TYPED_BYTES;
        let mut cues = Cues::read(text::head(text, TYPED_BYTES));
        cues.asks_about_past &= is_typed;
        cues.is_question &= is_typed;
        let mut prompt = Self {
            text: both_ends(text),
            terms: Vec::new(),
            work_terms: Vec::new(),
            stretches: Vec::new(),
            periods: Vec::new(),
            cues,
            is_typed,
            is_plan: text::plan_title(text).is_some(),
        };
        let mut words = prompt.text.clone();
        if is_typed && prompt.cues.is_in_past_tense {
            let named = dates::find(text, today);
            prompt.periods = named.periods;
            prompt.periods.retain(|period| *period != Period::Between(today, today));
            if !prompt.periods.is_empty() {
                words = named.other_words;
            }
        }
        // They come first, so that a long paste cannot use up the terms before them.
        for line in text::error_lines(text) {
            let stretch = prompt.stretch_of(line, false);
            prompt.stretches.push(Stretch { is_error_line: true, ..stretch });
        }
        let whole = prompt.stretch_of(&words, is_typed);
        prompt.stretches.push(whole);
        prompt.stretches.retain(|stretch| stretch.terms != 0);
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
        self.cues.asks_about_past
            && !self.periods.is_empty()
            && self.terms.iter().all(|term| term.prior < COMMON)
    }

    fn stretch_of(&mut self, text: &str, is_typed: bool) -> Stretch {
        let mut stretch = Stretch::default();
        words::each_token(text, |_, token| {
            let mut rarest_piece = 0.0_f32;
            words::each_term(token, |term, kind| {
                let known = self.terms.iter().position(|known| known.text == term);
                let prior = known.map_or_else(
                    || self.prior(term, kind, rarest_piece),
                    |number| self.terms[number].prior,
                );
                if prior == 0.0
                    && is_typed
                    && lexicon::is_work(term)
                    && self.work_terms.iter().all(|it| it != term)
                {
                    self.work_terms.push(term.to_owned());
                }
                if kind == TermKind::Piece {
                    rarest_piece = rarest_piece.max(prior / PIECE);
                }
                let number = if prior == 0.0 || known.is_some() {
                    known
                } else if self.terms.len() == MOST_TERMS {
                    stretch.unread += prior;
                    None
                } else {
                    let (word, may_be_typo) =
                        (text::head(token, 60).to_owned(), is_typed && kind == TermKind::Word);
                    let is_guess = matches!(kind, TermKind::Pair | TermKind::Whole)
                        || term.contains(|c: char| c.is_ascii_digit());
                    self.terms.push(PromptTerm {
                        text: term.to_owned(),
                        prior,
                        word,
                        may_be_typo,
                        is_guess,
                    });
                    Some(self.terms.len() - 1)
                };
                stretch.terms |= number.map_or(0, |number| 1 << number);
            });
        });
        stretch
    }

    fn prior(&self, term: &str, kind: TermKind, rarest_piece: f32) -> f32 {
        if term.chars().all(|c| c.is_ascii_digit()) {
            // A status or a port can say something. A count does not.
            return if (3..=5).contains(&term.len()) { COMMON } else { 0.0 };
        }
        let of_word = || match lexicon::commonness(term) {
            _ if term.chars().count() == 1 => 0.0,
            _ if self.cues.only_asks(term) => 0.0,
            // In "what did we decide about tests", the tests are the subject.
            Commonness::Work if self.cues.asks_about_past => WORK_AS_SUBJECT,
            commonness => prior_of_word(commonness),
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

const WORK_AS_SUBJECT: f32 = 0.25;
const COMMON: f32 = 0.35;
const ORDINARY: f32 = 0.65;
/// The words of an identifier also count as a whole, so each counts for less by itself.
const PIECE: f32 = 0.7;
const WHOLE: f32 = 0.75;
/// A word of three characters gives two pairs.
const PAIR: f32 = 0.7;

/// Characters that glue the words of Chinese and Japanese together.
fn is_particle(c: char) -> bool {
    ('\u{3040}'..='\u{309F}').contains(&c)
        || "的了是吗呢吧啊我你他她它们这那在和与或把被给就都也还又很请".contains(c)
}

/// Of a long text, the person's own words are mostly at its two ends.
pub fn both_ends(text: &str) -> String {
    let head = text::head(text, HEAD_UNITS);
    match text::boundary(text, text.len().saturating_sub(TAIL_BYTES)) {
        tail if tail <= head.len() => text.to_owned(),
        tail => format!("{head}\n{}", &text[tail..]),
    }
}
