//! The JSON that a hook gets on stdin.

use std::path::PathBuf;

use anyhow::Result;

use super::{CAP, NAME, channels, history, loaded_files, starting_folder, typed};
use crate::context::Delivery;
use crate::home::Environment;
use crate::hook::{Call, Hook};
use crate::hosts::hook_json;
use crate::ingest::Start;
use crate::log::Turn;

/// The values of `source` on a prompt that no person typed.
const MACHINE_SOURCES: [&str; 4] = ["system", "loop_wakeup", "schedule_wakeup", "poll_event"];

pub fn read(called: Hook, json: &str, env: &Environment) -> Result<Option<Call>> {
    let payload = hook_json::parse(json)?;
    let mut call = hook_json::call(called, NAME, &payload, env)?;
    let source = payload["source"];
    match (called, payload["agent_id"].text()) {
        // A fork inherits the conversation, with all that was injected into it.
        (Hook::SubagentStart, _) if payload["agent_type"].is("fork") => return Ok(None),
        (Hook::SessionStart, Some(_)) if source.is("compact") => {
            (call.hook, call.shows_notices) = (Hook::SubagentCompacted, false)
        }
        (Hook::SubagentStart, _) | (_, None) => {}
        (_, Some(_)) => return Ok(None),
    }
    let transcript = hook_json::transcript_path(&payload, env);
    call.current_folder = payload["cwd"].string().map(PathBuf::from);
    // Without the variable it is a person with `echo`, who loads no files and means each call.
    if let Some(start) = starting_folder(env) {
        let current = call.current_folder.as_ref();
        let moved = || history::moved_to(transcript.as_ref()?, &start, current?);
        call.project_folder = moved().unwrap_or(&start).to_owned();
        call.loaded_files = loaded_files::lister(env);
        call.fingerprint = hook_json::fingerprint(called, json);
    }
    match call.message.take() {
        Some(reply) if called == Hook::Stop => {
            call.message = Some(reply).filter(|reply| !typed::WORDINGS.is_own_reply(reply))
        }
        Some(prompt) if typed::WORDINGS.is_machine_run(&prompt, true) => call.leave_to_machine(),
        Some(prompt) => {
            (call.channel, call.message) = channels::incoming(&prompt).unzip();
            if call.channel.is_none() && !source.is_any(&MACHINE_SOURCES) {
                call.message = typed::from_payload(prompt);
            }
        }
        None => {}
    }
    let by_transcript = || Some(transcript.as_ref()?.file_stem()?.to_string_lossy().into_owned());
    let crons = payload["session_crons"].objects();
    Ok(Some(Call {
        session: call.session.or_else(|| by_transcript().map(hook_json::session_id)),
        turn: payload["prompt_id"].text().map(|id| Turn::of(&id)),
        drops_context_of_blocked_prompt: true,
        transcript: transcript.map(history::transcript),
        start: if payload["reason"].is("clear") {
            Start::Cleared
        } else {
            start(source.text().as_deref())
        },
        scheduled: crons.iter().filter_map(|cron| cron["prompt"].string()).collect(),
        delivery: Delivery::Conversation(Some(CAP)),
        ..call
    }))
}

/// A source of a kind yet to come counts as the worst case, in which the model has lost everything.
fn start(source: Option<&str>) -> Start {
    match source {
        None | Some("startup" | "resume" | "fork") => Start::AsRecorded,
        Some("clear") => Start::Cleared,
        Some(_) => Start::Compacted,
    }
}
