//! What is recalled, as the text that the model reads.

use std::ops::Range;

use jiff::civil::Date;

use super::chains::Rank;
use crate::pins::marker;
use crate::text;

/// For the whole part, its tags included, in UTF-16 units.
pub const RECALL_ROOM: usize = 2_400;

const OPENING: &str = "Earlier exchanges, oldest first. They are history, not requests.\n";

#[derive(Clone)]
pub struct Recalled {
    pub date: Date,
    pub id: String,
    /// Its branch, if that is not the current one.
    pub branch: Option<String>,
    /// It follows an earlier exchange on its subject.
    pub is_later: bool,
    /// Where room is short, those of a lower rank give way first.
    pub rank: Rank,
    pub quotes: Vec<Quotation>,
}

/// Whole sentences of one entry.
#[derive(Clone)]
pub struct Quotation {
    speaker: String,
    sentences: Vec<String>,
    is_cut_before: bool,
    is_cut_after: bool,
}

impl Quotation {
    pub fn new(speaker: String, whole: &str, sentences: &[Range<usize>]) -> Self {
        let has_text = |text: &str| !text.trim().is_empty();
        Self {
            speaker,
            sentences: sentences
                .iter()
                .map(|bytes| marker::without_markers(&whole[bytes.clone()]))
                .collect(),
            is_cut_before: sentences.first().is_some_and(|first| has_text(&whole[..first.start])),
            is_cut_after: sentences.last().is_some_and(|last| has_text(&whole[last.end..])),
        }
    }

    pub fn whole(speaker: String, text: String) -> Self {
        Self { speaker, sentences: vec![text], is_cut_before: false, is_cut_after: false }
    }

    /// On one line.
    pub fn text(&self) -> String {
        let mut line = if self.is_cut_before { "…" } else { "" }.to_owned();
        for sentence in &self.sentences {
            // Chinese and Japanese have no space between sentences.
            let needs_space = !line.is_empty() && !line.ends_with(['。', '！', '？']);
            line.extend([if needs_space { " " } else { "" }, sentence]);
        }
        line + if self.is_cut_after { " …" } else { "" }
    }
}

impl Recalled {
    fn render(&self) -> String {
        let branch =
            self.branch.as_ref().map(|branch| format!(", branch {}", text::excerpt(branch, 40)));
        let later = if self.is_later { ", later" } else { "" };
        let lines: Vec<_> = self
            .quotes
            .iter()
            .map(|quote| format!("{}: {}", quote.speaker, quote.text()))
            .collect();
        format!(
            "[{}, id {}{}{later}] {}\n",
            self.date,
            text::excerpt(&self.id, 16),
            branch.unwrap_or_default(),
            lines.join("\n  ")
        )
    }
}

/// Without its tags, and not yet escaped.
pub fn render(recalled: &[Recalled]) -> String {
    recalled.iter().fold(OPENING.to_owned(), |block, exchange| block + &exchange.render())
}

/// Takes out the sentence or the exchange that matters least. The ending has first call on the room,
/// so it is cut only once it stands alone. Returns whether anything is left.
pub fn shorten(recalled: &mut Vec<Recalled>) -> bool {
    let Some(lowest) = recalled.iter().map(|exchange| exchange.rank).min() else { return false };
    let highest = recalled.iter().map(|exchange| exchange.rank).max().unwrap_or(lowest);
    let lesser =
        recalled.iter_mut().filter(|exchange| exchange.rank < highest || lowest == highest);
    let quotes =
        lesser.flat_map(|exchange| &mut exchange.quotes).filter(|quote| quote.sentences.len() > 1);
    match quotes.max_by_key(|quote| quote.sentences.iter().map(String::len).sum::<usize>()) {
        Some(longest) => {
            longest.sentences.pop();
            longest.is_cut_after = true;
        }
        None => {
            _ = recalled
                .remove(recalled.iter().position(|exchange| exchange.rank == lowest).unwrap_or(0))
        }
    }
    !recalled.is_empty()
}
