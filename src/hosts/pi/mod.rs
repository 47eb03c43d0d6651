//! The pi coding agent. Our extension calls the hooks, puts the context in the system prompt, and
//! hands over each turn's messages in place of a transcript.

mod history;
mod messages;

use std::path::{Path, PathBuf};

use anyhow::Result;
use jsonc_parser::json;

use super::extension::Extension;
use super::instructions::found_in;
use super::settings::ServerFile;
use super::{Host, HostFacts, Installable, Setup, hook_json, resume};
use crate::context::Surroundings;
use crate::home::{Environment, main_checkout_of};
use crate::hook::{Call, Hook};
use crate::hosts::extension;

const NAME: &str = "pi";

pub struct Pi;

impl Host for Pi {
    fn about(&self) -> HostFacts {
        HostFacts { name: NAME, title: NAME, history: &history::SessionFiles, config_folder }
    }

    fn read_call(&self, hook: Hook, json: &str, env: &Environment) -> Result<Option<Call>> {
        let payload = hook_json::parse(json)?;
        let call = extension::call(hook, NAME, &payload, env)?;
        let mut loaded_files: Vec<PathBuf> = payload["loaded_files"].list();

        // A file that the person has told pi to leave out must not come in through us.
        let overriding = loaded_files
            .iter()
            .filter(|file| file.ends_with("AGENTS.override.md"))
            .filter_map(|file| file.parent());
        let mut barred: Vec<_> = overriding.collect();
        if payload["loads_no_files"].is_true() {
            barred.extend(call.project_folder.ancestors());
        }
        let left_out: Vec<_> = barred
            .into_iter()
            .flat_map(|folder| ["AGENTS.md", "CLAUDE.md"].map(|name| folder.join(name)))
            .collect();
        loaded_files.extend(
            loaded_files
                .iter()
                .filter_map(|file| shadowed_by(file))
                .chain(left_out)
                .collect::<Vec<_>>(),
        );
        Ok(Some(Call {
            message: call.message.map(messages::as_typed),
            records: messages::records(
                payload["messages"],
                call.session.as_deref().unwrap_or_default(),
            ),
            loaded_files: Box::new(move |_| loaded_files.clone()),
            ..call
        }))
    }

    fn surroundings(&self, env: &Environment) -> Surroundings {
        let first =
            |folder: &Path| found_in(&[folder], &["AGENTS.md", "CLAUDE.md"]).into_iter().next();
        Surroundings {
            folder: env.folder.clone(),
            cap: None,
            loaded_files: Box::new(move |start| start.ancestors().filter_map(first).collect()),
        }
    }

    fn hooks<'a>(&self, setup: &'a Setup) -> Box<dyn Installable + 'a> {
        Box::new(Extension {
            setup,
            host: NAME,
            title: "pi's extension",
            source: include_str!("../../../hooks/pi/klaus.ts"),
            path: config_folder(setup.env).join("extensions").join("klaus-hook.ts"),
        })
    }

    fn server<'a>(&self, setup: &'a Setup) -> Box<dyn Installable + 'a> {
        // By default pi would keep the tools out of the model's sight.
        let entry =
            |program: &str| json!({ "command": program, "args": ["mcp"], "exposure": "direct" });
        let path = config_folder(setup.env).join("mcp.json");
        Box::new(ServerFile { entry, ..ServerFile::new(setup, NAME, path) })
    }

    fn resume_command(&self, env: &Environment, session: &str) -> Option<String> {
        resume::command_in(
            env,
            Some(&history::folder_of(env, session)?),
            &["pi", "--session", session],
        )
    }

    fn shell_session(&self, env: &Environment) -> Option<Option<String>> {
        env.variable("KLAUS_PI_PROCESS").map(|_| None)
    }
}

/// In a worktree that lies inside its repository, pi takes the worktree's file in place of the repository's.
fn shadowed_by(file: &Path) -> Option<PathBuf> {
    let worktree = file.parent().filter(|folder| folder.join(".git").is_file())?;
    Some(
        main_checkout_of(worktree)
            .filter(|main| worktree.starts_with(main))?
            .join(file.file_name()?),
    )
}

fn config_folder(env: &Environment) -> PathBuf {
    env.path_variable("PI_CODING_AGENT_DIR").unwrap_or_else(|| env.resolve("~/.pi/agent"))
}
