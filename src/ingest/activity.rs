//! Keeps a session's checkpoint up to date, one event at a time, so that no turn rereads the
//! transcript.

use std::path::Path;

use super::Event;
use crate::checkpoints::{Activity, Bullet, Checkpoint, FAILED};
use crate::home::slashed;
use crate::id::Id;
use crate::list::push_within;
use crate::log::Entry;
use crate::platform;
use crate::redact::Filter;
use crate::text;

const FILES: usize = 20;
const COMMANDS: usize = 8;
const TODOS: usize = 15;
const DETAIL_CHARS: usize = 200;

/// The id of the checkpoint's line that the event makes or changes, by which `forget` finds it.
pub fn item_id(event: &Event, session: &str) -> Option<Id> {
    match event {
        Event::Edited { call, .. }
        | Event::Ran { call, .. }
        | Event::Ended { call, .. }
        | Event::Planned { call, .. } => Some(*call),
        Event::TaskOpened { number, .. } | Event::TaskClosed { number } => {
            Some(Id::of(session).and(number))
        }
        Event::Titled { .. } => Some(Checkpoint::title_id(session)),
        Event::ContinuedIn(copy) => Some(Id::of(session).and(copy)),
        Event::Message { .. }
        | Event::MachineRun
        | Event::Paused(_)
        | Event::OnChannel { .. }
        | Event::Scheduled { .. }
        | Event::Blocked
        | Event::Injected { .. }
        | Event::Compacted { .. } => None,
    }
}

/// The path from the top of the checkout, if it is inside, with `/` between folders.
pub fn relative(path: &str, checkout: &Path) -> String {
    match platform::inside(Path::new(path), checkout) {
        Some(inside) => slashed(inside),
        None => path.trim_start_matches("./").to_owned(),
    }
}

pub fn note_event(activity: &mut Activity, id: Id, event: Event, filter: &Filter, checkout: &Path) {
    // The filter comes before the cut, which could leave half a secret that no pattern knows.
    let item = |raw| {
        Some(Bullet { id, text: text::excerpt(&filter.apply(raw), DETAIL_CHARS) })
            .filter(|item| !item.text.is_empty())
    };

    match event {
        Event::Edited { path, .. } => {
            let Some(file) = item(relative(&path, checkout)) else { return };
            // It keeps its first id, so that a later edit which fails does not take it off the
            // list.
            let earlier = activity.files.extract_if(.., |earlier| earlier.text == file.text).next();
            push_within(&mut activity.files, earlier.unwrap_or(file), FILES);
        }
        Event::Planned { open, .. } => {
            activity.todos = open.into_iter().filter_map(item).take(TODOS).collect()
        }
        Event::TaskOpened { subject, .. } => {
            if let Some(todo) = item(subject) {
                push_within(&mut activity.todos, todo, TODOS);
            }
        }
        Event::TaskClosed { .. } => activity.todos.retain(|todo| todo.id != id),
        Event::Titled { title, .. } => activity.title = item(title).into_iter().collect(),
        _ => {}
    }
}

/// Takes a command that is already filtered.
pub fn note_command(activity: &mut Activity, id: Id, command: &str) {
    let text = text::excerpt(command, DETAIL_CHARS);
    if !text.is_empty() {
        activity.commands.retain(|earlier| earlier.id != id && earlier.text != text);
        push_within(&mut activity.commands, Bullet { id, text }, COMMANDS);
    }
}

/// For a call that did nothing.
pub fn withdraw(activity: &mut Activity, id: Id) {
    activity.files.retain(|file| file.id != id);
    activity.commands.retain(|command| command.id != id);
}

/// `error` is the filtered line that says why the call failed, or is empty.
pub fn note_failure(activity: &mut Activity, id: Id, error: &str) {
    activity.files.retain(|file| file.id != id);
    let is_unmarked = |command: &&mut Bullet| command.id == id && !command.text.starts_with(FAILED);
    if let Some(command) = activity.commands.iter_mut().find(is_unmarked) {
        command.text.insert_str(0, FAILED);
        if !error.is_empty() {
            command.text.extend([" → ", error]);
        }
    }
}

/// The lines in which a checkpoint would quote the entry.
pub fn quotes_of(entry: &Entry) -> Vec<Bullet> {
    let mut activity = Activity::default();
    activity.note_message(Id::default(), entry.role, entry.origin.decision, &entry.text);
    activity.lists_mut().into_iter().flat_map(std::mem::take).collect()
}
