//! Claude Code. It calls all six hooks, keeps what they inject in the conversation, and writes a
//! transcript.

mod channels;
mod check;
mod files;
pub mod headless;
mod history;
mod install;
mod loaded_files;
mod payload;
mod record;
mod rules;
mod subagents;
mod tools;
mod typed;
mod validity;
mod wire;

use std::path::PathBuf;

use anyhow::Result;

use super::{Host, HostFacts, Setup};
use crate::context::{Cap, Surroundings};
use crate::doctor::Checks;
use crate::home::Environment;
use crate::hook::{Call, Hook};

const NAME: &str = "claude-code";

/// One UTF-16 unit more, and the model silently gets a preview instead.
const CAP: Cap = Cap::in_units(10_000);

pub struct ClaudeCode;

impl Host for ClaudeCode {
    fn about(&self) -> HostFacts {
        HostFacts {
            name: NAME,
            title: "Claude Code",
            history: &history::Transcripts,
            config_folder,
        }
    }

    fn read_call(&self, hook: Hook, payload: &str, env: &Environment) -> Result<Option<Call>> {
        payload::read(hook, payload, env)
    }

    fn install(&self, setup: &Setup, program: &str) -> Result<String> {
        install::install(setup, program)
    }

    fn uninstall(&self, setup: &Setup) -> Result<String> {
        install::uninstall(setup)
    }

    fn install_server(&self, setup: &Setup, program: &str) -> Result<String> {
        install::install_server(setup, program)
    }

    fn uninstall_server(&self, setup: &Setup) -> Result<Option<String>> {
        install::server_file(setup).uninstall()
    }

    fn is_installed(&self, setup: &Setup) -> bool {
        check::is_installed(setup)
    }

    fn check(&self, setup: &Setup, checks: &mut Checks) {
        check::check(setup, checks);
        install::server_file(setup).check(NAME, checks);
    }

    fn resume_command(&self, env: &Environment, session: &str) -> Option<String> {
        history::resume_command(env, session)
    }

    fn shell_session(&self, env: &Environment) -> Option<Option<String>> {
        env.variable("CLAUDECODE").map(|_| env.variable("CLAUDE_CODE_SESSION_ID"))
    }

    fn surroundings(&self, env: &Environment) -> Surroundings {
        Surroundings {
            loaded_files: loaded_files::lister(env),
            folder: starting_folder(env).unwrap_or_else(|| env.folder.clone()),
            cap: Some(CAP),
        }
    }
}

fn config_folder(env: &Environment) -> PathBuf {
    env.path_variable("CLAUDE_CONFIG_DIR").unwrap_or_else(|| env.resolve("~/.claude"))
}

/// The client sets this for hooks alone. Unlike a payload's `cwd`, it does not follow the model's
/// `cd`.
fn starting_folder(env: &Environment) -> Option<PathBuf> {
    env.path_variable("CLAUDE_PROJECT_DIR")
}
