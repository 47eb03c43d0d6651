//! Keeps a session's checkpoint up to date, one event at a time, so that no turn rereads the transcript.

use super::Filter;
use crate::model::{Activity, Event, Id, Item, Role, text};

const FAILED: &str = "(failed) ";

const REQUESTS: usize = 3;
const FILES: usize = 20;
const COMMANDS: usize = 8;
const TODOS: usize = 15;

const REQUEST_CHARS: usize = 400;
const REPLY_CHARS: usize = 800;
const DETAIL_CHARS: usize = 200;

/// Takes text that is already filtered. Noting a message again, as its record does after its payload, adds nothing.
pub fn note_message(activity: &mut Activity, id: Id, role: Role, filtered: &str) {
    let item = |most| Item { id, text: text::excerpt(filtered, most) };
    match role {
        Role::Assistant if activity.last_reply.iter().any(|item| item.id == id) => {}
        Role::Assistant => activity.last_reply = vec![item(REPLY_CHARS)],
        Role::User if activity.first_request.iter().chain(&activity.requests).any(|item| item.id == id) => {}
        Role::User if activity.first_request.is_empty() && activity.requests.is_empty() => {
            activity.first_request.push(item(REQUEST_CHARS));
        }
        Role::User => push(&mut activity.requests, item(REQUEST_CHARS), REQUESTS),
    }
}

/// `is_hidden` tells the tool calls that were forgotten.
pub fn note_event(
    activity: &mut Activity,
    session: &str,
    event: Event,
    filter: &Filter,
    is_hidden: impl Fn(Id) -> bool,
) {
    // The filter comes before the cut, which could leave half a secret that no pattern knows.
    let item = |id, raw| {
        let item = Item { id, text: text::excerpt(&filter.apply(raw), DETAIL_CHARS) };
        (!is_hidden(id) && !item.text.is_empty()).then_some(item)
    };
    let task = |number: &str| Id::of(session).and(number);
    match event {
        Event::Edited { call, path } => {
            let Some(file) = item(call, path) else { return };
            activity.files.retain(|earlier| earlier.text != file.text);
            push(&mut activity.files, file, FILES);
        }
        Event::Ran { call, command } => {
            let Some(command) = item(call, command) else { return };
            activity.commands.retain(|earlier| earlier.id != call);
            push(&mut activity.commands, command, COMMANDS);
        }
        Event::Failed { call } => {
            activity.files.retain(|file| file.id != call);
            for command in
                activity.commands.iter_mut().filter(|command| command.id == call && !command.text.starts_with(FAILED))
            {
                command.text.insert_str(0, FAILED);
            }
        }
        Event::Planned { call, open } => {
            activity.todos = open.into_iter().filter_map(|todo| item(call, todo)).take(TODOS).collect()
        }
        Event::TaskOpened { number, subject } => {
            if let Some(todo) = item(task(&number), subject) {
                push(&mut activity.todos, todo, TODOS);
            }
        }
        Event::TaskClosed { number } => activity.todos.retain(|todo| todo.id != task(&number)),
        Event::Said { .. } | Event::Injected { .. } | Event::Compacted { .. } => {}
    }
}

fn push(list: &mut Vec<Item>, item: Item, most: usize) {
    list.push(item);
    list.drain(..list.len().saturating_sub(most));
}
