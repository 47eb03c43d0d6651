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

use std::path::PathBuf;

use anyhow::Result;

use super::{Host, HostFacts, Installable, Setup};
use crate::context::{Cap, Surroundings};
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

    fn hooks<'a>(&self, setup: &'a Setup) -> Box<dyn Installable + 'a> {
        Box::new(install::Hooks(setup))
    }

    fn server<'a>(&self, setup: &'a Setup) -> Box<dyn Installable + 'a> {
        Box::new(install::server_file(setup))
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
