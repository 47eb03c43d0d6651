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

use super::hook_json::{self, Payload};
use super::instructions::{MOST_BYTES_SCANNED, found_in};
use super::settings::{Dialect, Handler, HookFile, Syntax};
use super::{Host, HostFacts, Setup, resume};
use crate::context::Cap;
use crate::doctor::Checks;
use crate::home::{Environment, read_start_as_text};
use crate::hook::{Answer, Call, Hook};
use crate::id::Id;
use crate::ingest::{Record, Start};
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
        let payload: Payload = hook_json::parse(json)?;
        let mut call = payload.call(hook, NAME, json, Some(CAP), env)?;
        if let Some(agent) = payload.agent_id.text() {
            // One that was forked from its parent has all that the parent had.
            let start = payload
                .transcript_path
                .string()
                .and_then(|path| read_start_as_text(&env.resolve(path), MOST_BYTES_SCANNED).ok());
            let has_context = start.is_some_and(|start| start.contains("<klaus parts="));
            return Ok(if has_context { None } else { call.for_subagent(&agent) });
        }
        call.turn = payload.turn_id.text().map(|id| Turn::of(&id));
        call.transcript = payload.transcript(&history::Rollouts, env);
        if let Some(prompt) = call.message.take_if(|_| hook == Hook::UserPromptSubmit) {
            if items::WORDINGS.is_machine_run(&prompt, call.transcript.is_some()) {
                call.leave_to_machine();
            } else {
                // With a transcript, the answers come from there.
                let events =
                    items::late_answers(Id::of(payload.turn_id.json()).and(&prompt), &prompt);
                call.records.extend(
                    call.transcript.is_none().then(|| Record { events, ..Record::default() }),
                );
                call.message = items::WORDINGS.own_words(prompt);
            }
        }
        call.start = match payload.source.text().as_deref() {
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

    fn install(&self, setup: &Setup, program: &str) -> Result<String> {
        let outcome = hook_file(setup).install(program)?;
        let is_approved =
            approval::waiting(setup.env, &hook_file(setup).registrations()?).is_empty();
        Ok(if is_approved {
            outcome
        } else {
            format!("{outcome}\nCodex runs no hook until you approve it: {}.", approval::HOW)
        })
    }

    fn uninstall(&self, setup: &Setup) -> Result<String> {
        hook_file(setup).uninstall()
    }

    fn install_server(&self, setup: &Setup, program: &str) -> Result<String> {
        server::install(setup, program)
    }

    fn uninstall_server(&self, setup: &Setup) -> Result<Option<String>> {
        server::uninstall(setup)
    }

    fn is_installed(&self, setup: &Setup) -> bool {
        hook_file(setup).is_installed()
    }

    fn check(&self, setup: &Setup, checks: &mut Checks) {
        hook_file(setup).check(checks, |found, checks| approval::check(setup.env, found, checks));
        server::check(setup, checks);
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
    HookFile { setup, dialect: &DIALECT, path: config_folder(setup.env).join("hooks.json") }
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
