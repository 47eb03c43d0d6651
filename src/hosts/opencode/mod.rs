//! OpenCode. Our plugin calls the hooks, puts the context in the system prompt, and hands over each
//! turn's messages, since the history is a database.

mod database;
mod messages;

use std::path::{Path, PathBuf};

use anyhow::Result;
use jsonc_parser::json;

use super::extension::Extension;
use super::instructions::{found_in, up_to_repository};
use super::json::Object;
use super::settings::{ServerFile, Syntax};
use super::{Host, HostFacts, Installable, Setup, hook_json, resume};
use crate::doctor::Checks;
use crate::home::Environment;
use crate::hook::{Call, Hook};
use crate::hosts::extension;
use crate::ingest::Start;
use crate::text::is_among;

const NAME: &str = "opencode";

pub struct OpenCode;

impl Host for OpenCode {
    fn about(&self) -> HostFacts {
        HostFacts { name: NAME, title: "OpenCode", history: &database::Database, config_folder }
    }

    fn read_call(&self, hook: Hook, json: &str, env: &Environment) -> Result<Option<Call>> {
        let payload = hook_json::parse(json)?;
        let call = extension::call(hook, NAME, &payload, env)?;
        let configured: Vec<String> = payload["loaded_files"].list();
        let configured =
            configured.iter().map(|name| env.user_home.expand(name)).collect::<Vec<_>>();
        let reads_claude_md =
            !["OPENCODE_DISABLE_CLAUDE_CODE", "OPENCODE_DISABLE_CLAUDE_CODE_PROMPT"]
                .iter()
                .any(|name| is_set(env, name));
        let own = [config_folder(env).join("AGENTS.md"), env.resolve("~/.claude/CLAUDE.md")];
        let record =
            |it: &Object| messages::record(&it["info"].object(), &it["parts"].objects(), false);
        Ok(Some(Call {
            message: call.message.and_then(|prompt| messages::WORDINGS.own_words(prompt)),
            records: payload["messages"].objects().iter().map(record).collect(),
            loaded_files: Box::new(move |start| {
                let mut files = loaded_files(start, &configured, reads_claude_md);
                files.extend(
                    own[..1 + usize::from(reads_claude_md)]
                        .iter()
                        .find(|file| file.is_file())
                        .cloned(),
                );
                files
            }),
            // Our plugin calls that hook only after a compaction.
            start: if hook == Hook::SessionStart { Start::Compacted } else { call.start },
            ..call
        }))
    }

    fn hooks<'a>(&self, setup: &'a Setup) -> Box<dyn Installable + 'a> {
        Box::new(Extension {
            setup,
            host: NAME,
            title: "OpenCode's plugin",
            source: include_str!("../../../hooks/opencode/klaus.ts"),
            path: config_folder(setup.env).join("plugins").join("klaus-hook.ts"),
        })
    }

    fn server<'a>(&self, setup: &'a Setup) -> Box<dyn Installable + 'a> {
        let [plain, commented] =
            ["opencode.json", "opencode.jsonc"].map(|name| config_folder(setup.env).join(name));
        let path = if commented.exists() && !plain.exists() { commented } else { plain };
        Box::new(ServerFile {
            syntax: Syntax::Jsonc,
            keys: vec!["mcp".to_owned()],
            entry: |program| json!({ "type": "local", "command": [program, "mcp"] }),
            ..ServerFile::new(setup, NAME, path)
        })
    }

    fn check(&self, setup: &Setup, checks: &mut Checks) {
        let folders: Vec<_> = setup.env.folder.ancestors().collect();
        for copy in found_in(
            &folders,
            &[".opencode/plugins/klaus-hook.ts", ".opencode/plugin/klaus-hook.ts"],
        ) {
            checks.fault(
                NAME,
                format!("the plugin is loaded twice, also from {}", copy.display()),
                "remove that copy",
            );
        }
        if is_set(setup.env, "OPENCODE_PURE") {
            checks.fault(
                NAME,
                "OPENCODE_PURE is set, which switches all plugins off",
                "unset OPENCODE_PURE",
            );
        }
    }

    fn resume_command(&self, env: &Environment, session: &str) -> Option<String> {
        resume::command_in(
            env,
            Some(&database::folder_of(env, session)?),
            &["opencode", "--session", session],
        )
    }

    fn shell_session(&self, env: &Environment) -> Option<Option<String>> {
        env.variable("OPENCODE_PID").map(|_| None)
    }
}

/// As OpenCode reads its switches.
fn is_set(env: &Environment, name: &str) -> bool {
    env.variable(name).is_some_and(|value| is_among(&value, "1 true yes y on"))
}

fn config_folder(env: &Environment) -> PathBuf {
    env.path_variable("XDG_CONFIG_HOME").unwrap_or_else(|| env.resolve("~/.config")).join(NAME)
}

/// The project's files. `configured` is `instructions` in OpenCode's config.
fn loaded_files(start: &Path, configured: &[PathBuf], reads_claude_md: bool) -> Vec<PathBuf> {
    let folders = up_to_repository(start).unwrap_or_else(|| start.ancestors().collect());
    let mut files = found_in(&folders, &["AGENTS.md"]);
    // A file that the person has told OpenCode to leave out must not come in through us.
    if files.is_empty() || !reads_claude_md {
        files.extend(found_in(&folders, &["CLAUDE.md"]));
    }
    [files, found_in(&folders, configured)].concat()
}
