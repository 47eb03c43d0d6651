//! The parts that bring back earlier exchanges: quotations, and pointers. Most prompts have neither.

use super::budget::{Part, Rendered, most_that_fit};
use super::held::{self, NAMED, RECALLED};
use super::markup;
use crate::id::Id;
use crate::recall::{self, Pointer, RECALL_ROOM, Recalled, Recollection};
use crate::text::{self, count, units};

const RELATED: &str = "related";
const RELATED_INTRO: &str = "History that may help: date, entry id, subject → outcome.\n";

pub fn parts(recollection: &Recollection) -> impl Iterator<Item = Part<'_>> {
    pointers(recollection).into_iter().chain(quotations(&recollection.exchanges))
}

/// A session's first come as a list. A later one is only a line, since a tag would double its cost.
fn pointers(Recollection { pointers, is_first_subject, .. }: &Recollection) -> Option<Part<'_>> {
    let line = move |Pointer { date, id, subject, outcome, .. }: &Pointer| {
        let lead = if *is_first_subject { "-" } else { "Related:" };
        let outcome = outcome.as_ref().map(|outcome| format!(" → {outcome}")).unwrap_or_default();
        markup::escape(&format!(
            "{lead} {date} {} {subject}{outcome}\n",
            text::excerpt(text::head(id, 8), 8)
        ))
        .into_owned()
    };
    let render = move |room: usize| {
        most_that_fit(pointers.len(), room, |shown| {
            let lines: String = pointers[..shown].iter().map(line).collect();
            Rendered {
                text: match is_first_subject {
                    true => format!("<{RELATED}>\n{RELATED_INTRO}{lines}</{RELATED}>\n"),
                    false => lines,
                },
                names: held::addition(NAMED, pointers[..shown].iter().map(|it| it.name)),
                summary: count(shown, "pointer"),
                cut: None,
            }
        })
    };
    let part = Part::new(RELATED, "".as_ref(), 2, render);
    (!pointers.is_empty()).then_some(part)
}

fn quotations(recalled: &[Recalled]) -> Option<Part<'_>> {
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
    let part = Part::new("recall", "".as_ref(), 12, render);
    (!recalled.is_empty()).then_some(part)
}
