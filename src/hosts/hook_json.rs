//! The JSON that Claude Code's hooks read and print. Other hosts have copied it, and our own
//! extensions speak it.

use std::path::PathBuf;

use anyhow::{Result, anyhow, bail};
use serde::Serialize;

use super::json::Object;
use crate::context::Delivery;
use crate::home::Environment;
use crate::hook::{Answer, Call, Hook};
use crate::id::Id;

pub const EXAMPLE: &str =
    r#"pipe in the hook's JSON, such as {"session_id":"demo","prompt":"hello"}"#;

/// Longer ids are replaced by their hash, since every entry repeats the id.
const LONGEST_SESSION_ID: usize = 128;

pub const fn event_name(hook: Hook) -> &'static str {
    match hook {
        Hook::SessionStart | Hook::AfterTool | Hook::SubagentCompacted => "SessionStart",
        Hook::SubagentStart => "SubagentStart",
        Hook::UserPromptSubmit => "UserPromptSubmit",
        Hook::Stop => "Stop",
        Hook::PreCompact => "PreCompact",
        Hook::SessionEnd => "SessionEnd",
    }
}

pub fn parse(payload: &str) -> Result<Object<'_>> {
    serde_json::from_str(payload)
        .map_err(|error| anyhow!("stdin is not valid JSON ({error}); {EXAMPLE}"))
}

/// The call as far as all hosts agree on it.
pub fn call(hook: Hook, host: &'static str, payload: &Object, env: &Environment) -> Result<Call> {
    let folder = payload["cwd"].string().map_or_else(|| env.folder.clone(), PathBuf::from);
    Ok(Call {
        session: payload["session_id"].string().map(session_id),
        message: message(hook, payload)?,
        ..Call::new(hook, host, folder, Delivery::Conversation(None))
    })
}

/// For a host that may call twice with this JSON.
pub fn fingerprint(hook: Hook, json: &str) -> Option<Id> {
    Some(Id::of(json).and(hook.subcommand()))
}

pub fn transcript_path(payload: &Object, env: &Environment) -> Option<PathBuf> {
    Some(env.resolve(payload["transcript_path"].string()?))
}

pub fn session_id(id: String) -> String {
    if id.len() > LONGEST_SESSION_ID { Id::of(id).to_string() } else { id }
}

/// The hook's own message. One of another type is refused, since passing over it would lose it in
/// silence.
fn message(hook: Hook, payload: &Object) -> Result<Option<String>> {
    let (prompt, reply) = (payload["prompt"], payload["last_assistant_message"]);
    let reply = if reply.is_absent() { payload["prompt_response"] } else { reply };
    for (name, field) in [("prompt", prompt), ("last_assistant_message", reply)] {
        if !field.json().is_empty() && !field.json().starts_with('"') {
            bail!("`{name}` on stdin must be a string; {EXAMPLE}");
        }
    }
    Ok(match hook {
        Hook::UserPromptSubmit => prompt.string(),
        Hook::Stop => reply.string(),
        _ => None,
    })
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Output<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    hook_specific_output: Option<HookOutput<'a>>,
    #[serde(skip_serializing_if = "String::is_empty")]
    system_message: String,
    /// For our own extensions, which put the context into a system prompt and this beside the
    /// prompt.
    #[serde(skip_serializing_if = "str::is_empty")]
    beside_prompt: &'a str,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct HookOutput<'a> {
    hook_event_name: &'a str,
    additional_context: &'a str,
}

pub fn render(hook: Hook, answer: &Answer) -> String {
    let context = match hook {
        Hook::SessionStart
        | Hook::AfterTool
        | Hook::UserPromptSubmit
        | Hook::SubagentStart
        | Hook::SubagentCompacted => answer.context.as_str(),
        // Context from Stop would make the model go on with the turn.
        Hook::Stop => "",
        Hook::PreCompact => return answer.context.clone(),
        Hook::SessionEnd => return String::new(),
    };
    if context.is_empty() && answer.notices.is_empty() && answer.beside_prompt.is_empty() {
        return String::new();
    }
    let specific = HookOutput { hook_event_name: event_name(hook), additional_context: context };
    let output = Output {
        hook_specific_output: (!context.is_empty()).then_some(specific),
        system_message: answer.notices.join("\n"),
        beside_prompt: &answer.beside_prompt,
    };
    serde_json::to_string(&output).unwrap_or_default() + "\n"
}
