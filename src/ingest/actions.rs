//! The files that a session's current exchange edits and the commands that it runs, on their way to
//! the log.
//!
//! A call's result comes after its record, so an action waits until the next prompt or the turn's end.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::commands::MayMake;
use crate::id::Id;
use crate::list::keep_last;
use crate::log::{Action, ActionKind, ShellCommand};

const MOST_REMEMBERED: usize = 200;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Actions {
    /// The record that began the exchange, and its entry. `None` if that is not in the log.
    exchange: Option<(Id, Id)>,
    pub waiting: Vec<WaitingAction>,
    /// The exchange's actions that are in the log.
    settled: Vec<Id>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct WaitingAction {
    /// The same in every reading of the transcript, and for every edit of one file in one exchange.
    pub id: Id,
    pub call: Id,
    may_make: MayMake,
    pub entry: Id,
    pub at: Timestamp,
    /// Filtered.
    pub kind: ActionKind,
}

impl WaitingAction {
    pub fn in_log<'a>(&self, session: &'a str, project: &'a str) -> Action<'a> {
        Action {
            id: self.id,
            entry: self.entry,
            session: session.into(),
            project: project.into(),
            kind: self.kind.clone(),
            after: None,
        }
    }
}

impl Actions {
    pub fn begin_exchange(&mut self, record: Id, entry: Option<Id>) {
        self.exchange = entry.map(|entry| (record, entry));
        self.settled.clear();
    }

    /// `name` tells it from the exchange's other actions. It is unfiltered, since the filter may change
    /// between two readings.
    pub fn attempt(
        &mut self,
        call: Id,
        name: &str,
        kind: ActionKind,
        may_make: MayMake,
        at: Timestamp,
    ) {
        if let Some((record, entry)) = self.exchange
            && !kind.texts()[0].trim().is_empty()
        {
            self.waiting.push(WaitingAction {
                id: record.and(name),
                call,
                may_make,
                entry,
                at,
                kind,
            });
        }
    }

    pub fn command_of(&mut self, call: Id) -> Option<(&mut ShellCommand, MayMake)> {
        let action = self.waiting.iter_mut().rfind(|action| action.call == call)?;
        match &mut action.kind {
            ActionKind::Ran(ran) => Some((ran, action.may_make)),
            ActionKind::Edited(_) => None,
        }
    }

    /// For a call that did nothing.
    pub fn withdraw(&mut self, call: Id) {
        self.waiting.retain(|action| action.call != call);
    }

    /// Those that are left, each once.
    pub fn settle(&mut self) -> Vec<WaitingAction> {
        let mut actions = std::mem::take(&mut self.waiting);
        actions.retain(|action| {
            let is_new = !self.settled.contains(&action.id);
            self.settled.extend(is_new.then_some(action.id));
            is_new
        });
        keep_last(&mut self.settled, MOST_REMEMBERED);
        actions
    }
}
