//! The pi coding agent. Its extension calls the same hooks, and hands over each turn's messages in place of a transcript.

use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::Deserialize;

use super::json::Loose;
use super::typed;
use crate::model::{Event, Id, Record, Role};

const EXTENSION: &str = include_str!("../../hooks/pi/klaus.ts");
const PROGRAM_LINE: &str = r#"const PROGRAM: string = "#;

pub fn extension_path(pi_config: &Path) -> PathBuf {
    pi_config.join("extensions").join("klaus-hook.ts")
}

/// The extension's source, set to run `program`.
pub fn extension(program: &str) -> String {
    let line = |program: &str| format!("{PROGRAM_LINE}{};", serde_json::Value::from(program));
    EXTENSION.replacen(&line("klaus-hook"), &line(program), 1)
}

/// The program that an installed extension runs, or `None` if the source is not ours.
pub fn program_of(source: &str) -> Option<String> {
    serde_json::from_str(source.lines().find_map(|line| line.strip_prefix(PROGRAM_LINE)?.strip_suffix(';'))?).ok()
}

/// A message, a block of its content, or a tool's arguments.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Wire<'a> {
    #[serde(borrow)]
    role: Loose<'a>,
    timestamp: Loose<'a>,
    content: Loose<'a>,
    tool_call_id: Loose<'a>,
    is_error: Loose<'a>,
    text: Loose<'a>,
    id: Loose<'a>,
    name: Loose<'a>,
    arguments: Loose<'a>,
    path: Loose<'a>,
    command: Loose<'a>,
}

pub(super) fn records(messages: Loose, session: &str) -> Vec<Record> {
    let record = |(position, message): (usize, Wire)| {
        let id = Id::of(session).and(message.timestamp.json()).and(position.to_string());
        let at = message.timestamp.parse().and_then(|milliseconds| Timestamp::from_millisecond(milliseconds).ok());
        Record { id, at, events: events(&message, id), ..Record::default() }
    };
    messages.list().into_iter().enumerate().map(record).collect()
}

fn events(message: &Wire, id: Id) -> Vec<Event> {
    let blocks: Vec<Wire> = message.content.list();
    let texts = message.content.string().into_iter().chain(blocks.iter().filter_map(|block| block.text.string()));
    let text = texts.reduce(|earlier, next| earlier + "\n" + &next);
    let said = |role, text: Option<String>| text.map(|text| Event::Said { id, role, text }).into_iter();
    match message.role.text().as_deref() {
        Some("user") => said(Role::User, text.and_then(typed::from_record)).collect(),
        Some("assistant") => said(Role::Assistant, text).chain(blocks.iter().filter_map(tool_call)).collect(),
        Some("toolResult") if message.is_error.is_true() => {
            vec![Event::Failed { call: Id::of(message.tool_call_id.json()) }]
        }
        _ => Vec::new(),
    }
}

fn tool_call(block: &Wire) -> Option<Event> {
    let (call, arguments) = (Id::of(block.id.json()), block.arguments.parse::<Wire>()?);
    match &*block.name.text()? {
        "edit" | "write" => Some(Event::Edited { call, path: arguments.path.string()? }),
        "bash" => Some(Event::Ran { call, command: arguments.command.string()? }),
        _ => None,
    }
}
