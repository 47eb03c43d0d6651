//! The parts that say where a session stands: this one after a compaction, or the one to go on from,
//! with its plan.

use super::budget::Part;
use super::held::{self, CHECKPOINT, NAMED};
use super::notes;
use crate::checkpoints::{Bullet, FAILED, Section};
use crate::home::label;
use crate::id::Id;
use crate::list::keep_last;
use crate::pins::marker;
use crate::sessions::handover::LeftOff;
use crate::text;

const PLAN: &str = "plan";
/// The model has the ids of another session's exchanges, and can read the rest.
const MOST_ITEMS_OF_ANOTHER: usize = 5;
const REQUEST_OF_ANOTHER: usize = 200;
const REPLY_OF_ANOTHER: usize = 300;
/// Of a command that worked, its start is enough to say what was done.
const COMMAND: usize = 80;

/// What the model is to get of earlier work.
#[derive(Default)]
pub struct Handover {
    pub left_off: Option<LeftOff>,
    /// The model lacks the checkpoint.
    pub with_checkpoint: bool,
    /// The prompt asks for this work, so its plan comes whole. Otherwise it is only named.
    pub with_plan: bool,
}

/// `is_quoted` tells the entries that another part shows.
pub fn parts<'a>(handover: &'a Handover, is_quoted: &dyn Fn(Id) -> bool) -> Vec<Part<'a>> {
    let Some(left) = &handover.left_off else { return Vec::new() };
    let plan = left.plan.as_ref().filter(|_| handover.with_plan);
    let is_shown = |id| is_quoted(id) || plan.is_some_and(|plan| Id::from_label(&plan.id) == id);
    let checkpoint = handover.with_checkpoint.then(|| checkpoint(left, &is_shown, plan.is_none()));
    let plan = plan.map(|plan| {
        let intro =
            format!("The plan of {}, entry {}. It is a record, not a request.", plan.date, plan.id);
        let text = format!("{intro}\n{}\n", plan.text.replace("[!important]", ""));
        let names = held::addition(NAMED, [Id::of(&plan.id).and(PLAN)].into_iter());
        Part { weight: 12, ..notes::block(PLAN, &left.path, &text, names) }
    });
    checkpoint.flatten().into_iter().chain(plan).collect()
}

impl Handover {
    /// Leaves out what the model has.
    pub fn new(left: LeftOff, is_asked_for: bool, held: &held::Held) -> Self {
        let lacks_plan =
            left.plan.as_ref().is_some_and(|it| !held.lists(NAMED, Id::of(&it.id).and(PLAN)));
        Self {
            with_checkpoint: left.is_own || !held.lists(NAMED, Id::of(&left.checkpoint.session)),
            with_plan: is_asked_for && lacks_plan,
            left_off: Some(left),
        }
    }
}

/// `None` if the other parts say it all.
fn checkpoint<'a>(
    left: &'a LeftOff,
    is_shown: &dyn Fn(Id) -> bool,
    names_plan: bool,
) -> Option<Part<'a>> {
    let LeftOff { checkpoint, path, author, is_own, plan } = left;
    let activity = &checkpoint.activity;
    let mut body = String::new();
    let mut named = vec![Id::of(&checkpoint.session)];
    let mut quoted = Vec::<Id>::new();
    for (section, all) in activity.sections().into_iter().skip(1) {
        let mut items: Vec<&Bullet> =
            all.iter().filter(|item| *is_own || !is_shown(item.id)).collect();
        match section {
            _ if *is_own => {}
            Section::Todos => {}
            // Another session's commands matter only if it ended on one that failed.
            Section::Commands => {
                items = Vec::from_iter(items.pop().filter(|it| it.text.starts_with(FAILED)))
            }
            _ => keep_last(&mut items, MOST_ITEMS_OF_ANOTHER),
        }
        if !items.is_empty() {
            body.extend([section.title(), ":\n"]);
            for item in &items {
                let said = marker::without_markers(&item.text);
                let line = match section {
                    Section::Commands if !said.starts_with(FAILED) => text::excerpt(&said, COMMAND),
                    _ if *is_own => said,
                    Section::LastReply => {
                        text::both_ends(&said, REPLY_OF_ANOTHER, REPLY_OF_ANOTHER)
                    }
                    Section::FirstRequest | Section::Requests => {
                        named.push(item.id);
                        format!(
                            "{} (id {})",
                            text::excerpt(&said, REQUEST_OF_ANOTHER),
                            item.id.short(8)
                        )
                    }
                    Section::Decisions => text::excerpt(&said, REPLY_OF_ANOTHER),
                    _ => said,
                };
                body.extend(["- ", &line, "\n"]);
            }
        }
        if !matches!(section, Section::Todos | Section::Files | Section::Commands) {
            quoted.extend(items.iter().map(|item| item.id));
        }
    }
    if body.is_empty() && !is_own {
        return None;
    }
    let mut intro = match is_own {
        true => "Where this session stood before its conversation was compacted.".to_owned(),
        false => format!(
            "Where session {}{} in {} was left, on {}.",
            text::short_session(&checkpoint.session),
            author
                .as_ref()
                .map(|name| format!(" of colleague {}", text::excerpt(name, 40)))
                .unwrap_or_default(),
            label::path(&checkpoint.project),
            checkpoint.updated.strftime("%Y-%m-%d at %H:%M")
        ),
    };
    intro += " It is a record, not a request.\n";
    intro.extend(activity.branch.as_ref().map(|branch| format!("Branch: {branch}\n")));
    intro.extend(
        plan.iter()
            .filter(|_| names_plan)
            .map(|plan| format!("Plan: entry {}\n", text::head(&plan.id, 8))),
    );
    let version =
        if quoted.is_empty() { "1".to_owned() } else { held::id_list(quoted.into_iter()) };
    let names = format!("{CHECKPOINT}={version} {}", held::addition(NAMED, named.into_iter()));
    Some(notes::block(CHECKPOINT, path, &(intro + &body), names))
}
