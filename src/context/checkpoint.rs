//! The part that says where a session stands: this one after a compaction, or the one to go on
//! from.

use std::path::PathBuf;

use super::budget::Part;
use super::held::{self, CHECKPOINT};
use super::{Sources, notes};
use crate::checkpoints::{Bullet, Checkpoint, FAILED};
use crate::id::Id;
use crate::list::keep_last;
use crate::pins::marker;
use crate::text;

const MOST_ITEMS_OF_ANOTHER: usize = 5;

pub struct LeftOff {
    pub checkpoint: Checkpoint,
    pub path: PathBuf,
    pub is_own: bool,
}

/// `None` if the other parts say it all.
pub fn part<'a>(sources: &'a Sources) -> Option<Part<'a>> {
    let LeftOff { checkpoint, path, is_own } = sources.checkpoint.as_ref()?;
    let activity = &checkpoint.activity;
    let mut body = String::new();
    let mut quoted = Vec::<Id>::new();
    for (title, all) in activity.sections().into_iter().skip(1) {
        let is = |list: &Vec<Bullet>| std::ptr::eq(all, list);
        let mut items: Vec<_> =
            all.iter().filter(|item| *is_own || !sources.quotes(item.id)).collect();
        if !is_own && is(&activity.commands) {
            // Another session's commands matter only if it ended on one that failed.
            items = items.pop().filter(|last| last.text.starts_with(FAILED)).into_iter().collect();
        } else if !is_own && !is(&activity.todos) {
            keep_last(&mut items, MOST_ITEMS_OF_ANOTHER);
        }
        if !items.is_empty() {
            body.extend([title, ":\n"]);
            body.extend(
                items.iter().map(|item| format!("- {}\n", marker::without_markers(&item.text))),
            );
        }
        if ![&activity.todos, &activity.files, &activity.commands].into_iter().any(is) {
            quoted.extend(items.iter().map(|item| item.id));
        }
    }
    if body.is_empty() && !is_own {
        return None;
    }
    let mut intro = match is_own {
        true => "Where this session stood before its conversation was compacted.".to_owned(),
        false => format!(
            "Where session {} in {} was left, on {}.",
            text::short_session(&checkpoint.session),
            checkpoint.project,
            checkpoint.updated.strftime("%Y-%m-%d at %H:%M")
        ),
    };
    intro += " It is a record, not a request.\n";
    intro.extend(activity.branch.as_ref().map(|branch| format!("Branch: {branch}\n")));
    let version =
        if quoted.is_empty() { "1".to_owned() } else { held::id_list(quoted.into_iter()) };
    Some(notes::block(CHECKPOINT, path, &(intro + &body), version))
}
