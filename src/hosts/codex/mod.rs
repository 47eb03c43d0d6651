//! Codex CLI. Its hooks are Claude Code's, but each needs the person's approval, and its cap is in
//! bytes.

mod approval;
mod history;
mod items;
mod rollout;
mod server;

use std::path::{Path, PathBuf};

use anyhow::Result;
use toml::de::DeTable;

use super::instructions::{MOST_BYTES_SCANNED, found_in};
use super::settings::{Dialect, Handler, HookFile, Syntax};
use super::{Host, HostFacts, Installable, Setup, hook_json, resume};
use crate::context::{Cap, Delivery};
use crate::doctor::Checks;
use crate::home::{Environment, read_start_as_text};
use crate::hook::{Answer, Call, Hook};
use crate::ingest::{Record, Start, TranscriptFile};
use crate::log::Turn;

const NAME: &str = "codex";

/// One byte more, and the middle is cut out.
const CAP: Cap = Cap::in_bytes(10_000);

/// Timeouts are in seconds. A change to a handler voids its approval for everyone who reinstalls.
const DIALECT: Dialect = Dialect {
    host: Some(NAME),
    syntax: Syntax::Json,
    version: None,
    hides_variables: false,
    handlers: &[
        Handler::new("SessionStart", Hook::SessionStart, Some(10)),
        Handler::new("UserPromptSubmit", Hook::UserPromptSubmit, Some(10)),
        Handler::new("Stop", Hook::Stop, Some(10)),
        Handler::new("PreCompact", Hook::PreCompact, Some(10)),
        Handler::new("SessionEnd", Hook::SessionEnd, Some(3)),
    ],
};

pub struct Codex;

impl Host for Codex {
    fn about(&self) -> HostFacts {
        HostFacts { name: NAME, title: "Codex", history: &history::Rollouts, config_folder }
    }

    fn read_call(&self, hook: Hook, json: &str, env: &Environment) -> Result<Option<Call>> {
        let payload = hook_json::parse(json)?;
        let mut call = hook_json::call(hook, NAME, &payload, env)?;
        call.fingerprint = hook_json::fingerprint(hook, json);
        call.delivery = Delivery::Conversation(Some(CAP));
        let path = hook_json::transcript_path(&payload, env);
        if let Some(agent) = payload["agent_id"].text() {
            // One that was forked from its parent has all that the parent had.
            let start = path.and_then(|path| read_start_as_text(&path, MOST_BYTES_SCANNED).ok());
            let has_context = start.is_some_and(|start| start.contains("<klaus parts="));
            return Ok(if has_context { None } else { call.for_subagent(&agent) });
        }
        call.turn = payload["turn_id"].text().map(|id| Turn::of(&id));
        call.transcript = path.map(|path| TranscriptFile { path, format: &history::Rollouts });
        if let Some(prompt) = call.message.take_if(|_| hook == Hook::UserPromptSubmit) {
            if items::WORDINGS.is_machine_run(&prompt, call.transcript.is_some()) {
                call.leave_to_machine();
            } else {
                // With a transcript, the answers come from there.
                let events = items::late_answers(payload["turn_id"].id().and(&prompt), &prompt);
                call.records.extend(
                    call.transcript.is_none().then(|| Record { events, ..Record::default() }),
                );
                call.message = items::WORDINGS.own_words(prompt);
            }
        }
        call.start = match payload["source"].text().as_deref() {
            Some("clear") => Start::Cleared,
            // A transcript shows the compaction by now, and also whether a `resume` has already
            // answered it.
            Some("compact")
                if !call.transcript.as_ref().is_some_and(history::is_just_compacted) =>
            {
                Start::Compacted
            }
            _ => Start::AsRecorded,
        };
        let config = config_folder(env);
        call.loaded_files = Box::new(move |start| loaded_files(start, &config));
        Ok(Some(call))
    }

    fn render(&self, hook: Hook, answer: &Answer) -> String {
        match hook {
            // Not even the summariser would get it.
            Hook::PreCompact => String::new(),
            Hook::SubagentStart => hook_json::render(Hook::UserPromptSubmit, answer),
            _ => hook_json::render(hook, answer),
        }
    }

    fn hooks<'a>(&self, setup: &'a Setup) -> Box<dyn Installable + 'a> {
        Box::new(HookFile { remark: approval::reminder, ..hook_file(setup) })
    }

    fn server<'a>(&self, setup: &'a Setup) -> Box<dyn Installable + 'a> {
        Box::new(server::ServerTable { setup, path: config_folder(setup.env).join("config.toml") })
    }

    fn check(&self, setup: &Setup, checks: &mut Checks) {
        if let Ok(found) = hook_file(setup).registrations() {
            approval::check(setup.env, &found, checks);
        }
    }

    fn resume_command(&self, env: &Environment, session: &str) -> Option<String> {
        let rollout = history::find(&config_folder(env).join("sessions"), session)?;
        resume::command_in(
            env,
            history::folder_of(&rollout).as_deref(),
            &["codex", "resume", session],
        )
    }

    fn shell_session(&self, env: &Environment) -> Option<Option<String>> {
        env.variable("CODEX_THREAD_ID").map(Some)
    }
}

fn config_folder(env: &Environment) -> PathBuf {
    env.path_variable("CODEX_HOME").unwrap_or_else(|| env.resolve("~/.codex"))
}

fn hook_file<'a>(setup: &'a Setup) -> HookFile<'a> {
    HookFile::new(setup, &DIALECT, config_folder(setup.env).join("hooks.json"))
}

/// Empty if there is none.
fn config_text(config: &Path) -> String {
    read_start_as_text(&config.join("config.toml"), MOST_BYTES_SCANNED).unwrap_or_default()
}

/// An `AGENTS.md` that is overridden, or in a project that the person distrusts, is listed too,
/// since it must not come in through us.
fn loaded_files(start: &Path, config: &Path) -> Vec<PathBuf> {
    let text = config_text(config);
    let table = if text.contains("project_") {
        DeTable::parse_recoverable(&text).0.into_inner()
    } else {
        Default::default()
    };
    let names = |key: &str| {
        let list = table.get(key)?.get_ref().as_array()?;
        Some(list.iter().filter_map(|name| name.get_ref().as_str()).collect::<Vec<_>>())
    };
    let markers = names("project_root_markers").unwrap_or_else(|| vec![".git"]);
    let above = start
        .ancestors()
        .position(|folder| markers.iter().any(|marker| folder.join(marker).exists()));
    let folders: Vec<_> = start.ancestors().take(above.unwrap_or(0) + 1).collect();
    let mut files =
        found_in(&[&folders[..], &[config]].concat(), &["AGENTS.md", "AGENTS.override.md"]);
    files.extend(found_in(&folders, &names("project_doc_fallback_filenames").unwrap_or_default()));
    files
}
