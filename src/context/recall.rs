//! The part that brings back earlier exchanges. It is small, and most prompts have none.

use super::budget::{Part, Rendered};
use super::held::{self, RECALLED};
use super::markup;
use crate::id::Id;
use crate::recall::{self, RECALL_ROOM, Recalled};
use crate::text::{count, units};

pub fn part(recalled: &[Recalled]) -> Option<Part<'_>> {
    let render = move |room: usize| {
        let mut shown = recalled.to_vec();
        loop {
            let ids = held::id_list(shown.iter().map(|exchange| Id::from_label(&exchange.id)));
            let part = Rendered {
                text: format!("<recall>\n{}</recall>\n", markup::escape(&recall::render(&shown))),
                names: format!("{RECALLED}={ids} "),
                summary: count(shown.len(), "earlier exchange"),
                cut: None,
            };
            if units(&part.text) <= RECALL_ROOM && part.cost() <= room {
                return Some(part);
            } else if !recall::shorten(&mut shown) {
                return None;
            }
        }
    };
    let part = Part {
        name: "recall".to_owned(),
        path: "".as_ref(),
        weight: 12,
        is_file: false,
        render: Box::new(render),
    };
    (!recalled.is_empty()).then_some(part)
}
