//! GitHub Copilot CLI. Its payloads lack the reply, and its transcript lags a little.

mod events;
mod history;

use std::path::{Path, PathBuf};

use anyhow::Result;
use jsonc_parser::json;

use super::instructions::{found_in, up_to_repository};
use super::settings::{Dialect, Handler, HookFile, ServerFile, Settings, Syntax};
use super::{Host, HostFacts, Installable, Setup, hook_json, resume};
use crate::context::{Cap, Delivery};
use crate::doctor::Checks;
use crate::home::Environment;
use crate::hook::{Answer, Call, Hook};
use crate::ingest::TranscriptFile;

const NAME: &str = "copilot";

/// It takes 10,240 from all hooks together.
const CAP_AFTER_TOOL: Cap = Cap::in_units(8_000);

const SECONDS: Option<u32> = Some(10);

/// There is no SessionStart. It runs beside the first prompt's hook, and Esc drops its text.
const DIALECT: Dialect = Dialect {
    host: Some(NAME),
    syntax: Syntax::Json,
    version: Some(1),
    hides_variables: false,
    handlers: &[
        Handler::new("UserPromptSubmit", Hook::UserPromptSubmit, SECONDS),
        Handler::new("PostToolUse", Hook::SessionStart, SECONDS),
        Handler::new("Stop", Hook::Stop, SECONDS),
        Handler::new("PreCompact", Hook::PreCompact, SECONDS),
        Handler::new("SessionEnd", Hook::SessionEnd, SECONDS),
    ],
};

pub struct Copilot;

impl Host for Copilot {
    fn about(&self) -> HostFacts {
        HostFacts { name: NAME, title: "Copilot CLI", history: &history::EventLogs, config_folder }
    }

    fn read_call(&self, hook: Hook, json: &str, env: &Environment) -> Result<Option<Call>> {
        let payload = hook_json::parse(json)?;
        let mut call = hook_json::call(hook, NAME, &payload, env)?;
        call.fingerprint = hook_json::fingerprint(hook, json);
        // After a dialog, the transcript may have its question and still lack the answer.
        let is_dialog = payload["tool_name"].is_any(&["ask_user", "AskUserQuestion"]);
        let is_after_tool = payload["hook_event_name"].is("PostToolUse") && !is_dialog;
        if let Some(agent) = payload["agent_id"].text() {
            return Ok(call.for_subagent(&agent));
        } else if hook == Hook::SessionStart && !is_after_tool {
            return Ok(None);
        }
        let by_session = || history::path_of(env, call.session.as_ref()?);
        let path = hook_json::transcript_path(&payload, env).or_else(by_session);
        call.transcript = path.map(|path| TranscriptFile { path, format: &history::EventLogs });
        if let Some((transcript, at)) = call.transcript.as_ref().zip(payload["timestamp"].instant())
        {
            history::wait_until_written(&transcript.path, hook, at, env.started);
        }
        if is_after_tool {
            call.hook = Hook::AfterTool;
            call.delivery = Delivery::Conversation(Some(CAP_AFTER_TOOL));
        } else if let Some(prompt) = call.message.take_if(|_| hook == Hook::UserPromptSubmit) {
            call.message = events::WORDINGS.own_words(prompt);
            // The client throws away the context of its own notifications.
            call.takes_context &= call.message.is_some();
        }
        call.is_expanded = call.message.as_deref().is_some_and(events::is_expanded_skill);
        let config = config_folder(env);
        call.loaded_files = Box::new(move |start| loaded_files(start, &config));
        Ok(Some(call))
    }

    /// Context counts only at the top level, and only a line of progress reaches the person.
    fn render(&self, hook: Hook, answer: &Answer) -> String {
        let progress = answer
            .notices
            .iter()
            .map(|line| serde_json::json!({ "type": "progress", "message": line }));
        let has_context = !answer.context.is_empty() && hook != Hook::PreCompact;
        let context =
            has_context.then(|| serde_json::json!({ "additionalContext": answer.context }));
        progress.chain(context).map(|line| format!("{line}\n")).collect()
    }

    fn hooks<'a>(&self, setup: &'a Setup) -> Box<dyn Installable + 'a> {
        Box::new(HookFile::new(setup, &DIALECT, hooks_path(setup.env)))
    }

    fn server<'a>(&self, setup: &'a Setup) -> Box<dyn Installable + 'a> {
        let entry = |program: &str| json!({ "type": "local", "command": program, "args": ["mcp"], "tools": ["*"] });
        let path = config_folder(setup.env).join("mcp-config.json");
        Box::new(ServerFile { entry, ..ServerFile::new(setup, NAME, path) })
    }

    fn check(&self, setup: &Setup, checks: &mut Checks) {
        let config = config_folder(setup.env);
        let start = &*setup.env.folder;
        let top = up_to_repository(start).and_then(|mut folders| folders.pop()).unwrap_or(start);
        let files = [
            hooks_path(setup.env),
            config.join("settings.json"),
            config.join("config.json"),
            top.join(".github/copilot/settings.json"),
            top.join(".github/copilot/settings.local.json"),
        ];
        for path in files.iter().filter(|path| Settings::value_at(path)["disableAllHooks"] == true)
        {
            checks.fault(
                NAME,
                "all hooks are switched off",
                format!("remove \"disableAllHooks\" from {}", path.display()),
            );
        }
    }

    fn resume_command(&self, env: &Environment, session: &str) -> Option<String> {
        let folder = history::folder_of(&history::path_of(env, session)?)?;
        resume::command_in(env, Some(&folder), &["copilot", "--resume", session])
    }

    fn shell_session(&self, env: &Environment) -> Option<Option<String>> {
        env.variable("COPILOT_CLI").map(|_| env.variable("COPILOT_AGENT_SESSION_ID"))
    }
}

fn config_folder(env: &Environment) -> PathBuf {
    env.path_variable("COPILOT_HOME").unwrap_or_else(|| env.resolve("~/.copilot"))
}

fn hooks_path(env: &Environment) -> PathBuf {
    config_folder(env).join("hooks").join("klaus-hook.json")
}

fn loaded_files(start: &Path, config: &Path) -> Vec<PathBuf> {
    let folders = up_to_repository(start).unwrap_or_else(|| vec![start]);
    let mut files = found_in(
        &folders,
        &["AGENTS.md", "CLAUDE.md", "GEMINI.md", ".github/copilot-instructions.md"],
    );
    files.extend(found_in(&[config], &["copilot-instructions.md"]));
    files
}
