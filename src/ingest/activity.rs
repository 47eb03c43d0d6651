//! Keeps a session's checkpoint up to date, one event at a time, so that no turn rereads the
//! transcript.

use std::path::Path;

use super::Event;
use crate::checkpoints::{Activity, Bullet, Checkpoint, FAILED};
use crate::home::slashed;
use crate::id::Id;
use crate::list::keep_last;
use crate::log::{Decision, Entry, Role};
use crate::platform;
use crate::redact::Filter;
use crate::text::{self, is_mere_assent, is_sign_off};

const REQUESTS: usize = 3;
const DECISIONS: usize = 4;
const FILES: usize = 20;
const COMMANDS: usize = 8;
const TODOS: usize = 15;
const COUNTED: usize = 16;

const REQUEST_CHARS: usize = 400;
/// A long reply opens with what was done, and closes with what is left.
const REPLY_START_CHARS: usize = 480;
const REPLY_END_CHARS: usize = 320;
const DETAIL_CHARS: usize = 200;

/// A reply to a sign-off that is shorter than this is only a courtesy.
const COURTESY_BYTES: usize = 100;

/// Takes text that is already filtered. Noting a message again, as its record does after its
/// payload, adds nothing.
pub fn note_message(
    activity: &mut Activity,
    id: Id,
    role: Role,
    decision: Option<Decision>,
    filtered: &str,
) {
    let lists =
        [&activity.first_request, &activity.requests, &activity.decisions, &activity.last_reply];
    if activity.counted.contains(&id)
        || lists.iter().any(|list| list.iter().any(|item| item.id == id))
    {
        return;
    }
    if let Some(decision) = decision {
        let text = format!("{}: {}", decision.title(), text::excerpt(filtered, REQUEST_CHARS));
        return push(&mut activity.decisions, Bullet { id, text }, DECISIONS);
    } else if role == Role::Assistant {
        let result = text::without_courtesies(filtered);
        let is_courtesy =
            result.is_empty() || activity.is_signed_off && filtered.len() < COURTESY_BYTES;
        if !is_courtesy || activity.last_reply.is_empty() {
            let text = text::both_ends(
                if result.is_empty() { filtered } else { result },
                REPLY_START_CHARS,
                REPLY_END_CHARS,
            );
            activity.last_reply = vec![Bullet { id, text }];
        }
        return;
    }
    activity.exchanges += 1;
    activity.is_signed_off = is_sign_off(filtered);
    push(&mut activity.counted, id, COUNTED);
    if !is_mere_assent(filtered) {
        let is_first = activity.first_request.is_empty() && activity.requests.is_empty();
        let list = if is_first { &mut activity.first_request } else { &mut activity.requests };
        push(list, Bullet { id, text: text::excerpt(filtered, REQUEST_CHARS) }, REQUESTS);
    }
}

/// The id of the checkpoint's line that the event makes or changes, by which `forget` finds it.
pub fn item_id(event: &Event, session: &str) -> Option<Id> {
    match event {
        Event::Edited { call, .. }
        | Event::Ran { call, .. }
        | Event::Failed { call, .. }
        | Event::Succeeded { call, .. }
        | Event::Refused { call }
        | Event::Planned { call, .. } => Some(*call),
        Event::TaskOpened { number, .. } | Event::TaskClosed { number } => {
            Some(Id::of(session).and(number))
        }
        Event::Titled { .. } => Some(Checkpoint::title_id(session)),
        Event::Message { .. }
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
            push(&mut activity.files, earlier.unwrap_or(file), FILES);
        }
        Event::Planned { open, .. } => {
            activity.todos = open.into_iter().filter_map(item).take(TODOS).collect()
        }
        Event::TaskOpened { subject, .. } => {
            if let Some(todo) = item(subject) {
                push(&mut activity.todos, todo, TODOS);
            }
        }
        Event::TaskClosed { .. } => activity.todos.retain(|todo| todo.id != id),
        Event::Titled { title, .. } => activity.title = item(title).into_iter().collect(),
        Event::Ran { .. }
        | Event::Failed { .. }
        | Event::Succeeded { .. }
        | Event::Refused { .. }
        | Event::Message { .. }
        | Event::OnChannel { .. }
        | Event::Scheduled { .. }
        | Event::Blocked
        | Event::Injected { .. }
        | Event::Compacted { .. } => {}
    }
}

/// Takes a command that is already filtered.
pub fn note_command(activity: &mut Activity, id: Id, command: &str) {
    let text = text::excerpt(command, DETAIL_CHARS);
    if !text.is_empty() {
        activity.commands.retain(|earlier| earlier.id != id && earlier.text != text);
        push(&mut activity.commands, Bullet { id, text }, COMMANDS);
    }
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

fn push<T>(list: &mut Vec<T>, item: T, most: usize) {
    list.push(item);
    keep_last(list, most);
}

/// The lines in which a checkpoint would quote the entry.
pub fn quotes_of(entry: &Entry) -> Vec<Bullet> {
    let mut activity = Activity::default();
    note_message(&mut activity, Id::default(), entry.role, entry.origin.decision, &entry.text);
    activity.lists_mut().into_iter().flat_map(std::mem::take).collect()
}
