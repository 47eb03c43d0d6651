//! The JSON that a hook gets on stdin.

use std::path::PathBuf;

use anyhow::Result;
use serde::Deserialize;

use super::wire::WireObject;
use super::{CAP, NAME, channels, history, loaded_files, starting_folder, typed};
use crate::context::Delivery;
use crate::home::Environment;
use crate::hook::{Call, Hook};
use crate::hosts::hook_json;
use crate::hosts::json::Loose;
use crate::id::Id;
use crate::ingest::Start;
use crate::log::Turn;

/// The values of `source` on a prompt that no person typed.
const MACHINE_SOURCES: [&str; 4] = ["system", "loop_wakeup", "schedule_wakeup", "poll_event"];

#[derive(Default, Deserialize)]
#[serde(default)]
struct ClaudePayload<'a> {
    #[serde(borrow)]
    session_id: Loose<'a>,
    transcript_path: Loose<'a>,
    cwd: Loose<'a>,
    prompt_id: Loose<'a>,
    agent_id: Loose<'a>,
    agent_type: Loose<'a>,
    source: Loose<'a>,
    reason: Loose<'a>,
    session_crons: Loose<'a>,
    prompt: Loose<'a>,
    last_assistant_message: Loose<'a>,
}

pub fn read(hook: Hook, json: &str, env: &Environment) -> Result<Option<Call>> {
    let payload: ClaudePayload = hook_json::parse(json)?;
    let message = hook_json::message(hook, payload.prompt, payload.last_assistant_message)?;
    let hook = match (hook, payload.agent_id.text()) {
        // A fork inherits the conversation, with all that was injected into it.
        (Hook::SubagentStart, _) if payload.agent_type.is("fork") => return Ok(None),
        (Hook::SessionStart, Some(_)) if payload.source.is("compact") => Hook::SubagentCompacted,
        (Hook::SubagentStart, _) | (_, None) => hook,
        (_, Some(_)) => return Ok(None),
    };
    let transcript = payload.transcript_path.string().map(|path| env.resolve(path));
    let named_by_transcript =
        || Some(transcript.as_ref()?.file_stem()?.to_string_lossy().into_owned());
    let current_folder = payload.cwd.string().map(PathBuf::from);
    let starting_folder = starting_folder(env);
    let moved = || {
        history::moved_to(transcript.as_ref()?, starting_folder.as_ref()?, current_folder.as_ref()?)
    };
    let project_folder = moved()
        .or(starting_folder.as_deref())
        .or(current_folder.as_deref())
        .unwrap_or(&env.folder)
        .to_owned();
    let source = payload.source.text();
    let on_channel = match (hook, &message) {
        (Hook::UserPromptSubmit, Some(prompt)) => channels::incoming(prompt),
        _ => None,
    };
    let (channel, from_channel) = on_channel.unzip();
    let is_machine_run = hook == Hook::UserPromptSubmit
        && message.as_ref().is_some_and(|prompt| typed::WORDINGS.is_machine_run(prompt, true));
    let mut call = Call {
        session: payload
            .session_id
            .string()
            .or_else(named_by_transcript)
            .map(hook_json::session_id),
        current_folder,
        turn: payload.prompt_id.text().map(|id| Turn::of(&id)),
        message: match hook {
            Hook::Stop => message.filter(|reply| !typed::WORDINGS.is_own_reply(reply)),
            _ if channel.is_some() => from_channel,
            _ if source.as_deref().is_some_and(|source| MACHINE_SOURCES.contains(&source)) => None,
            _ => message.and_then(typed::from_payload),
        },
        channel,
        drops_context_of_blocked_prompt: true,
        transcript: transcript.map(history::transcript),
        start: if payload.reason.is("clear") { Start::Cleared } else { start(source.as_deref()) },
        scheduled: payload
            .session_crons
            .list::<WireObject>()
            .iter()
            .filter_map(|cron| cron.prompt.string())
            .collect(),
        ..Call::new(hook, NAME, project_folder, Delivery::Conversation(Some(CAP)))
    };
    if is_machine_run {
        call.leave_to_machine();
    }
    // Without the variable it is a person with `echo`, who loads no files and means each call.
    if starting_folder.is_some() {
        call.loaded_files = loaded_files::lister(env);
        call.fingerprint = Some(Id::of(json).and(hook.subcommand()));
    }
    Ok(Some(call))
}

/// A source of a kind yet to come counts as the worst case, in which the model has lost everything.
fn start(source: Option<&str>) -> Start {
    match source {
        None | Some("startup" | "resume" | "fork") => Start::AsRecorded,
        Some("clear") => Start::Cleared,
        Some(_) => Start::Compacted,
    }
}
