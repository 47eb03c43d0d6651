//! The part that brings back earlier exchanges. It is small, and most prompts have none.

use super::budget::{Part, Rendered};
use super::held::{self, RECALLED};
use super::markup;
use crate::id::Id;
use crate::recall::{BLOCK_CLOSING, BLOCK_OPENING, LONGEST_PASSAGE, RECALL_ROOM, Recalled};
use crate::text::{self, count, units};

impl Recalled {
    fn render(&self, most: usize) -> String {
        let mut lines = format!("[{}, id {}]", self.date, text::excerpt(&self.id, 16));
        let asker = if self.is_pin { " Pinned: " } else { " User: " };
        for (speaker, said) in [(asker, &self.asked), ("\n  Assistant: ", &self.answered)] {
            if let Some(said) = said {
                lines.extend([speaker, text::head(said, most)]);
            }
        }
        markup::escape(&lines).into_owned() + "\n"
    }
}

pub fn part(recalled: &[Recalled]) -> Option<Part<'_>> {
    let render = move |room: usize| {
        let ids = held::id_list(recalled.iter().map(|exchange| Id::from_label(&exchange.id)));
        // Escaping can lengthen a passage. All are then shortened, since one that is left out could
        // be a reversal.
        (1..=LONGEST_PASSAGE / 20).rev().find_map(|steps| {
            let body: String =
                recalled.iter().map(|exchange| exchange.render(steps * 20)).collect();
            let text = format!("{BLOCK_OPENING}{body}{BLOCK_CLOSING}");
            let names = format!("{RECALLED}={ids} ");
            let summary = count(recalled.len(), "earlier exchange");
            Some(Rendered { text, names, summary, cut: None })
                .filter(|part| units(&part.text) <= RECALL_ROOM && part.cost() <= room)
        })
    };
    let part = Part {
        name: "recall".to_owned(),
        path: "".as_ref(),
        weight: 8,
        is_file: false,
        render: Box::new(render),
    };
    (!recalled.is_empty()).then_some(part)
}
