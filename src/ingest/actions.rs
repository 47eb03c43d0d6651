//! The files that a session's current exchange edits and the commands that it runs, on their way to
//! the log.
//!
//! A call's result comes after its record, so an action waits until the next prompt or the turn's end.

use std::collections::HashMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::commands::MayMake;
use crate::id::Id;
use crate::list::{keep_last, push_within};
use crate::log::{Action, ActionKind, ShellCommand};

const MOST_REMEMBERED: usize = 200;
const MOST_IN_BACKGROUND: usize = 16;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Actions {
    /// The record that began the exchange, and its entry. `None` if that is not in the log.
    exchange: Option<(Id, Id)>,
    pub waiting: Vec<WaitingAction>,
    /// The exchange's actions that are in the log.
    settled: Vec<Id>,
    /// The commands that go on in the background, as they are to be noted when they end.
    in_background: Vec<WaitingAction>,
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

    /// The command is noted with its exchange as it stands now, and again when it ends.
    pub fn send_to_background(&mut self, call: Id) {
        if let Some(start) = self.waiting.iter().rfind(|action| action.call == call) {
            let ending = WaitingAction { id: Action::id_of_ending(start.id), ..start.clone() };
            push_within(&mut self.in_background, ending, MOST_IN_BACKGROUND);
        }
    }

    /// The note of a command that has ended.
    pub fn command_of(&mut self, call: Id) -> Option<(&mut ShellCommand, MayMake)> {
        self.waiting.extend(self.in_background.extract_if(.., |action| action.call == call));
        let action = self.waiting.iter_mut().rfind(|action| action.call == call)?;
        match &mut action.kind {
            ActionKind::Ran(ran) => Some((ran, action.may_make)),
            ActionKind::Edited(_) | ActionKind::Continued(_) => None,
        }
    }

    /// For a call that did nothing.
    pub fn withdraw(&mut self, call: Id) {
        self.waiting.retain(|action| action.call != call);
    }

    /// Those that are left, each once. The edits of one file become one.
    pub fn settle(&mut self) -> Vec<WaitingAction> {
        let mut actions = Vec::<WaitingAction>::new();
        let mut places = HashMap::<Id, usize>::new();
        for action in self.waiting.drain(..).filter(|action| !self.settled.contains(&action.id)) {
            let place = *places.entry(action.id).or_insert(actions.len());
            match (actions.get_mut(place).map(|first| &mut first.kind), action) {
                (None, action) => actions.push(action),
                (
                    Some(ActionKind::Edited(first)),
                    WaitingAction { kind: ActionKind::Edited(next), .. },
                ) => {
                    first.add_lines(next.lines);
                }
                _ => {}
            }
        }
        self.settled.extend(actions.iter().map(|action| action.id));
        keep_last(&mut self.settled, MOST_REMEMBERED);
        actions
    }
}
