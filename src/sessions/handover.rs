//! Gathers where a piece of earlier work stands, for the session that goes on from it.

use std::path::PathBuf;

use anyhow::Result;
use jiff::SignedDuration;

use super::digests::Task;
use super::stint::{Stint, since_last_rest};
use crate::checkpoints::{self, Bullet, Checkpoint, FAILED};
use crate::home::{Home, Mark};
use crate::log::{self, ActionKind, LogItem, Logs, ShownEntry};

/// Where no session has substance, a slight one is still worth going on from for this long.
const SLIGHT_SESSION_LASTS: SignedDuration = SignedDuration::from_hours(4 * 24);

/// Where a session stands.
pub struct LeftOff {
    pub checkpoint: Checkpoint,
    /// The file that has the rest.
    pub path: PathBuf,
    /// The colleague whose session it was.
    pub author: Option<String>,
    /// It is the asking session's own, after a compaction.
    pub is_own: bool,
    pub plan: Option<ShownEntry>,
}

/// The task to go on from where none is named, of these that come newest first.
pub fn latest_of<'a, 's: 'a>(
    home: &Home,
    tasks: impl Iterator<Item = &'a Task<'s>> + Clone,
) -> Option<Task<'s>> {
    let mut own = tasks.filter(|task| task.stints.iter().any(|stint| stint.author.is_none()));
    let is_fresh =
        |task: &&Task| home.now().duration_since(task.last().updated) < SLIGHT_SESSION_LASTS;
    let task = own.clone().find(|task| task.has_substance());
    task.or_else(|| own.next().filter(is_fresh)).map(Task::up_to_substance)
}

impl LeftOff {
    /// From the task's last session.
    pub fn of(home: &Home, logs: &Logs, task: &Task) -> Result<Option<Self>> {
        let last = task.last();
        let (checkpoint, path) = match task.saved_checkpoint(home, logs) {
            Some(saved) => {
                let path = checkpoints::rolling_path(home, &saved.project, &saved.session);
                (saved, path)
            }
            None => (from_log(home, logs, &task.of_session(&last.session))?, home.log(last.day)),
        };
        let plan = since_last_rest(&task.stints).iter().rev().find_map(|stint| stint.plan);
        let plan = plan.map(|place| place.read(home, logs)).transpose()?.flatten();
        let left = Self { checkpoint, path, author: last.author.clone(), is_own: false, plan };
        Ok(Some(left).filter(|left| !left.checkpoint.activity.is_empty()))
    }

    /// It has to-dos left, its last command failed, or its last request has no reply.
    pub fn has_open_work(&self) -> bool {
        let activity = &self.checkpoint.activity;
        !activity.todos.is_empty()
            || activity.last_reply.is_empty()
            || activity.commands.last().is_some_and(|command| command.text.starts_with(FAILED))
    }
}

/// A colleague's session comes with no checkpoint, so one is made from its entries.
fn from_log(home: &Home, logs: &Logs, stints: &[&Stint]) -> Result<Checkpoint> {
    let last = stints[stints.len() - 1];
    let mut checkpoint = Checkpoint {
        session: last.session.clone(),
        project: last.project.clone().unwrap_or_default(),
        updated: home.local(last.updated),
        ..Checkpoint::default()
    };
    let activity = &mut checkpoint.activity;
    activity.branch.clone_from(&last.branch);
    for of_day in stints.chunk_by(|a, b| a.day == b.day) {
        let day = of_day[0].day;
        let is_own =
            |item: &LogItem| of_day.iter().any(|stint| stint.project.as_deref() == item.project());
        let mut is_on_branch = false;
        log::read_clipped(&home.log(day), Mark::default(), |section| {
            for item in section.items().filter(is_own) {
                match item {
                    LogItem::Entry(placed) if placed.entry.session() == Some(&last.session) => {
                        let entry = placed.entry;
                        let branch = entry.origin.branch.as_deref();
                        is_on_branch = branch.is_none()
                            || of_day.iter().any(|it| it.branch.as_deref() == branch);
                        if is_on_branch && !logs.hides(day, &entry) {
                            let id = entry.id().unwrap_or_default();
                            activity.note_message(
                                id,
                                entry.role,
                                entry.origin.decision,
                                &entry.text,
                            );
                        }
                    }
                    LogItem::Action(action, _)
                        if is_on_branch && action.session == last.session =>
                    {
                        if let ActionKind::Edited(edit) = &action.kind
                            && !action.is_among(logs)
                        {
                            activity.files.retain(|file| file.text != edit.path);
                            activity.files.push(Bullet { id: action.id, text: edit.path.clone() });
                        }
                    }
                    _ => {}
                }
            }
        })?;
    }
    Ok(checkpoint)
}
