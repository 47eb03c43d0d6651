//! OpenCode. Our plugin calls the hooks, puts the context in the system prompt, and hands over each
//! turn's messages, since the history is a database.

mod database;
mod messages;

use std::path::{Path, PathBuf};

use anyhow::Result;
use jsonc_parser::json;

use super::extension::{Extension, ExtensionPayload};
use super::instructions::{found_in, up_to_repository};
use super::settings::{ServerFile, Syntax};
use super::{Host, HostFacts, Setup, hook_json, resume};
use crate::doctor::Checks;
use crate::home::Environment;
use crate::hook::{Call, Hook};
use crate::ingest::Start;
use crate::text::is_among;

const NAME: &str = "opencode";

pub struct OpenCode;

impl Host for OpenCode {
    fn about(&self) -> HostFacts {
        HostFacts { name: NAME, title: "OpenCode", history: &database::Database, config_folder }
    }

    fn read_call(&self, hook: Hook, json: &str, env: &Environment) -> Result<Option<Call>> {
        let payload: ExtensionPayload = hook_json::parse(json)?;
        let call = payload.call(hook, NAME, env)?;
        let configured: Vec<String> = payload.loaded_files.list();
        let configured =
            configured.iter().map(|name| env.user_home.expand(name)).collect::<Vec<_>>();
        let reads_claude_md =
            !["OPENCODE_DISABLE_CLAUDE_CODE", "OPENCODE_DISABLE_CLAUDE_CODE_PROMPT"]
                .iter()
                .any(|name| is_set(env, name));
        let own = [config_folder(env).join("AGENTS.md"), env.resolve("~/.claude/CLAUDE.md")];
        Ok(Some(Call {
            message: call.message.and_then(|prompt| messages::WORDINGS.own_words(prompt)),
            records: payload
                .messages
                .list()
                .iter()
                .map(|message| messages::record(message, false))
                .collect(),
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

    fn install(&self, setup: &Setup, program: &str) -> Result<String> {
        plugin(setup).install(program)
    }

    fn uninstall(&self, setup: &Setup) -> Result<String> {
        plugin(setup).uninstall()
    }

    fn install_server(&self, setup: &Setup, program: &str) -> Result<String> {
        server_file(setup).install(program)
    }

    fn uninstall_server(&self, setup: &Setup) -> Result<Option<String>> {
        server_file(setup).uninstall()
    }

    fn is_installed(&self, setup: &Setup) -> bool {
        plugin(setup).is_installed()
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
        plugin(setup).check(checks);
        server_file(setup).check(NAME, checks);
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

fn plugin<'a>(setup: &'a Setup) -> Extension<'a> {
    Extension {
        setup,
        host: NAME,
        title: "OpenCode's plugin",
        source: include_str!("../../../hooks/opencode/klaus.ts"),
        path: config_folder(setup.env).join("plugins").join("klaus-hook.ts"),
    }
}

fn server_file<'a>(setup: &'a Setup) -> ServerFile<'a> {
    let [plain, commented] =
        ["opencode.json", "opencode.jsonc"].map(|name| config_folder(setup.env).join(name));
    ServerFile {
        syntax: Syntax::Jsonc,
        keys: vec!["mcp".to_owned()],
        entry: |program| json!({ "type": "local", "command": [program, "mcp"] }),
        ..ServerFile::new(
            setup,
            if commented.exists() && !plain.exists() { commented } else { plain },
        )
    }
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
