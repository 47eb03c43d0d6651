//! The steps of a call that write a checkpoint.

use std::path::PathBuf;

use anyhow::Result;

use super::RunningHook;
use super::notices::Notices;
use crate::checkpoints::{self, Bullet, Checkpoint};
use crate::context;
use crate::home::Lock;
use crate::id::Id;
use crate::ingest::Progress;
use crate::pins::{self, Pin};
use crate::trace::OrTrace;

pub fn current(occasion: &RunningHook, progress: &Progress) -> Checkpoint {
    let mut activity = progress.work.activity.clone();
    activity.branch = activity.branch.or_else(|| occasion.git_branch());
    Checkpoint {
        session: occasion.session.to_owned(),
        project: occasion.place.project.name.clone(),
        worktree: Some(occasion.home.env.user_home.abbreviate(&occasion.place.checkout)),
        updated: occasion.home.env.now.datetime(),
        at: Some(occasion.home.now()),
        activity,
        pins: Vec::new(),
    }
}

pub fn refresh(occasion: &RunningHook, lock: &Lock, progress: &Progress) -> Result<()> {
    if progress.work.activity.is_empty() {
        Ok(())
    } else {
        save(occasion, lock, progress, false).map(drop)
    }
}

/// Keeps a checkpoint of the moment before a compaction, and returns the text for the summariser.
pub fn freeze(
    occasion: &RunningHook,
    lock: Option<&Lock>,
    progress: &mut Progress,
    notices: &mut Notices,
) -> String {
    let home = occasion.home;
    progress.live.expect_compaction(home.now());
    let frozen = lock.and_then(|lock| notices.or_report(save(occasion, lock, progress, true)));
    let pins =
        notices.or_report(pins::current(home, &occasion.place.project.scope)).unwrap_or_default();
    context::for_summariser(&pins, &home.pins(), frozen.as_deref())
}

fn save(
    occasion: &RunningHook,
    lock: &Lock,
    progress: &Progress,
    is_frozen: bool,
) -> Result<PathBuf> {
    let pins = pins::of_session(lock, occasion.session).or_trace().unwrap_or_default();
    // A person may have edited a secret into one.
    let item = |pin: Pin| Bullet { id: Id::from_label(&pin.id), text: lock.filter.apply(pin.text) };
    let checkpoint =
        Checkpoint { pins: pins.into_iter().map(item).collect(), ..current(occasion, progress) };
    checkpoints::save(lock, &checkpoint, is_frozen)
}
