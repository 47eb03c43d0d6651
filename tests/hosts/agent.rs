//! How each agent other than Claude Code is set up and driven.

use std::fs;
use std::time::Duration;

use serde_json::{Value, json};

use crate::model::Block::{self, Tool};
use crate::rig::*;
use crate::support::terminal::{Terminal, eventually, within};
use crate::support::*;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Codex,
    Copilot,
    Gemini,
    OpenCode,
    Pi,
    OldPi,
}

pub struct Agent<'a> {
    pub rig: &'a Rig,
    pub kind: Kind,
}

/// What [`Agent::create`] writes.
pub const CREATED: &str = "a line that is long enough to be told from others";

/// Codex documents this flag for automation. A person approves the hooks instead.
pub const UNAPPROVED: &str = "--dangerously-bypass-hook-trust";

impl Kind {
    pub fn package(self) -> &'static str {
        match self {
            Self::Codex => CODEX,
            Self::Copilot => COPILOT,
            Self::Gemini => GEMINI,
            Self::OpenCode => OPENCODE,
            Self::Pi => PI,
            Self::OldPi => OLD_PI,
        }
    }

    /// Of its program, and for `--host`.
    pub fn name(self) -> &'static str {
        command_of(self.package())
    }
}

/// A git project, with these clients pointed at the scripted model.
pub fn rig_for(kinds: &[Kind], others: &[&str]) -> Rig {
    let packages: Vec<_> =
        kinds.iter().map(|kind| kind.package()).chain(others.iter().copied()).collect();
    let mut rig = Rig::bare(&packages);
    rig.client("git", &["init", "--quiet"], "").ok();
    let (url, folder) = (rig.model.url.clone(), text(&rig.folder));
    for kind in kinds {
        let variables = match kind {
            Kind::Codex => {
                let config = format!(
                    r#"model = "gpt-5.5"
model_provider = "loopback"
sandbox_mode = "workspace-write"
sandbox_workspace_write.exclude_slash_tmp = true
check_for_update_on_startup = false
analytics.enabled = false
notice.model_migrations = {{ "gpt-5.5" = "gpt-6-sol" }}
features = {{ apps = false, plugins = false, daemon_auto_start = false, daemon_updates = false }}
projects."{folder}".trust_level = "trusted"

[model_providers.loopback]
name = "loopback"
base_url = "{url}/v1"
env_key = "ANTHROPIC_API_KEY"
"#
                );
                rig.write(".codex/config.toml", config);
                vec![]
            }
            Kind::Copilot => {
                rig.write(
                    ".copilot/config.json",
                    json!({ "trustedFolders": [folder] }).to_string(),
                );
                vec![
                    ("COPILOT_OFFLINE", "true".into()),
                    ("COPILOT_AUTO_UPDATE", "false".into()),
                    ("COPILOT_MODEL", "scripted".into()),
                    ("COPILOT_PROVIDER_API_KEY", KEY.into()),
                    ("COPILOT_PROVIDER_BASE_URL", format!("{url}/v1")),
                    ("COPILOT_PROVIDER_MAX_PROMPT_TOKENS", "200000".into()),
                ]
            }
            Kind::Gemini => {
                let settings = json!({
                    "security": { "auth": { "selectedType": "gemini-api-key" } },
                    "model": { "name": "gemini-2.5-pro" },
                    "general": { "enableAutoUpdate": false, "enableAutoUpdateNotification": false },
                    "privacy": { "usageStatisticsEnabled": false },
                });
                rig.write(
                    ".gemini/settings.json",
                    format!("// the person's comment\n{settings:#}\n"),
                );
                rig.write(
                    ".gemini/trustedFolders.json",
                    json!({ &folder: "TRUST_FOLDER" }).to_string(),
                );
                vec![
                    ("GEMINI_API_KEY", KEY.into()),
                    ("GOOGLE_GEMINI_BASE_URL", url.clone()),
                    ("GEMINI_CLI_NO_RELAUNCH", "true".into()),
                ]
            }
            Kind::OpenCode => {
                let provider = json!({
                    "npm": "@ai-sdk/openai-compatible",
                    "options": { "baseURL": format!("{url}/v1"), "apiKey": KEY },
                    "models": { "scripted": { "limit": { "context": 200_000, "output": 8_000 } } },
                });
                let config = json!({ "model": "rig/scripted", "provider": { "rig": provider }, "enabled_providers": ["rig"], "share": "disabled" });
                vec![
                    ("OPENCODE_CONFIG_CONTENT", config.to_string()),
                    ("OPENCODE_DISABLE_AUTOUPDATE", "1".into()),
                    ("OPENCODE_DISABLE_MODELS_FETCH", "1".into()),
                    ("OPENCODE_DISABLE_LSP_DOWNLOAD", "1".into()),
                    ("npm_config_offline", "true".into()),
                ]
            }
            Kind::Pi | Kind::OldPi => {
                let provider = json!({ "baseUrl": url, "api": "anthropic-messages", "apiKey": KEY, "models": [{ "id": "scripted" }] });
                rig.write(
                    ".pi/agent/models.json",
                    json!({ "providers": { "loopback": provider } }).to_string(),
                );
                rig.write(".pi/agent/settings.json", json!({ "defaultProvider": "loopback", "defaultModel": "scripted", "compaction": { "keepRecentTokens": 1 } }).to_string());
                vec![]
            }
        };
        variables.iter().for_each(|(name, value): &(&str, String)| rig.sandbox.set(name, value));
    }
    rig
}

impl<'a> Agent<'a> {
    pub fn installed(rig: &'a Rig, kind: Kind) -> Self {
        rig.ok(&["install", "--host", kind.name()]);
        Self { rig, kind }
    }

    /// One headless turn. `flags` go before the prompt.
    #[track_caller]
    pub fn run(&self, flags: &[&str], prompt: &str, variables: &[(&str, &str)]) -> Run {
        self.try_run(flags, prompt, variables).ok()
    }

    pub fn try_run(&self, flags: &[&str], prompt: &str, variables: &[(&str, &str)]) -> Run {
        let (before, after): (&[&str], &[&str]) = match self.kind {
            Kind::Codex => (&["exec", UNAPPROVED], &[]),
            Kind::Copilot => (&["--allow-all-tools"], &["-p"]),
            Kind::Gemini => (&["--approval-mode", "yolo"], &["-p"]),
            Kind::OpenCode => (&["run"], &[]),
            Kind::Pi | Kind::OldPi => (&[], &["-p"]),
        };
        let mut command = self
            .rig
            .program(self.rig.tool(self.kind.name()), &[before, flags, after, &[prompt]].concat());
        finish(start(command.envs(variables.iter().copied()), ""))
    }

    /// A new session's first turn. Returns the session.
    #[track_caller]
    pub fn begin(&self, prompt: &str) -> String {
        let run = self.run(&[], prompt, &[]);
        let entries = self.rig.entries();
        let logged = entries.iter().rfind(|entry| entry["text"] == prompt);
        logged.unwrap_or_else(|| panic!("{prompt} was not logged: {run:#?}"))["session"]
            .as_str()
            .unwrap()
            .to_owned()
    }

    pub fn resuming<'s>(&self, session: &'s str) -> [&'s str; 2] {
        match self.kind {
            Kind::Codex => ["resume", session],
            Kind::Copilot | Kind::Gemini => ["--resume", session],
            _ => ["--session", session],
        }
    }

    #[track_caller]
    pub fn resume(&self, session: &str, prompt: &str) -> Run {
        self.run(&self.resuming(session), prompt, &[])
    }

    pub fn shell(&self, command: &str) -> Block {
        match self.kind {
            Kind::Codex => Tool("exec_command", json!({ "cmd": command, "login": false })),
            Kind::Gemini => Tool("run_shell_command", json!({ "command": command })),
            _ => Tool("bash", json!({ "command": command, "description": "a command" })),
        }
    }

    pub fn create(&self, name: &str) -> Block {
        let path = text(&self.rig.folder.join(name));
        match self.kind {
            Kind::Codex => Tool(
                "apply_patch",
                Value::from(format!(
                    "*** Begin Patch\n*** Add File: {name}\n+{CREATED}\n*** End Patch\n"
                )),
            ),
            Kind::Copilot => Tool("create", json!({ "path": path, "file_text": CREATED })),
            Kind::Gemini => Tool("write_file", json!({ "file_path": name, "content": CREATED })),
            Kind::OpenCode => Tool("write", json!({ "filePath": path, "content": CREATED })),
            Kind::Pi | Kind::OldPi => Tool("write", json!({ "path": name, "content": CREATED })),
        }
    }

    /// Imports its history, which must add nothing: with the sessions' state, and without it.
    #[track_caller]
    pub fn assert_import_adds_nothing(&self) {
        let import = || self.rig.ok(&["import", "--pins", "--host", self.kind.name()]);
        let before = self.rig.files(".klausbot/conversations");
        for _ in 0..2 {
            has(&import(), &[": 0 added, "]);
            lacks(&import(), &[" 0 already", "unknown", "not read"]);
            assert!(self.rig.files(".klausbot/conversations") == before);
            self.rig.delete_state();
        }
    }

    /// Makes the hooks run another program, as if ours had been replaced.
    pub fn replace_binary(&self, script: Option<&str>) {
        let path = self.rig.path("bin/klaus-hook");
        let _ = fs::remove_file(&path);
        if let Some(script) = script {
            self.rig.write("bin/klaus-hook", format!("#!/bin/sh\n{script}\n"));
            fs::set_permissions(&path, std::os::unix::fs::PermissionsExt::from_mode(0o755))
                .unwrap();
        }
        let files = [
            ".codex/hooks.json",
            ".copilot/hooks/klaus-hook.json",
            ".gemini/settings.json",
            ".config/opencode/plugins/klaus-hook.ts",
            ".pi/agent/extensions/klaus-hook.ts",
        ];
        for file in files.into_iter().filter(|file| self.rig.read(file).contains(binary())) {
            self.rig.edit(file, binary(), &text(&path));
        }
    }

    /// Its terminal client, once it shows `ready`.
    #[track_caller]
    pub fn open(&self, arguments: &[&str], ready: &str) -> Screen<'a> {
        let terminal = Terminal::open(self.rig, &self.rig.tool(self.kind.name()), arguments);
        terminal.wait_for(ready);
        terminal.wait_until_still();
        Screen { rig: self.rig, terminal }
    }
}

/// How long a client gets to react to a key before the key counts as missed.
const REACTION: Duration = Duration::from_secs(3);

pub struct Screen<'a> {
    rig: &'a Rig,
    pub terminal: Terminal,
}

impl Screen<'_> {
    /// The pause keeps the client from taking several keys for a paste or an escape sequence.
    pub fn press(&mut self, keys: &str) {
        self.terminal.press(keys);
        std::thread::sleep(Duration::from_millis(600));
    }

    #[track_caller]
    pub fn enter(&mut self, line: &str) {
        // A client that is still busy can drop keys, or put an earlier prompt back into the input.
        // So the line is typed until it shows on its own.
        let is_alone = |screen: String| {
            screen.rfind(line).is_some_and(|at| !screen[..at].ends_with(char::is_alphanumeric))
        };
        let was_typed = (0..10).any(|attempt| {
            if attempt > 0 {
                self.press("\u{5}\u{15}");
            }
            self.press(line);
            within(2 * REACTION, || is_alone(self.terminal.screen()))
        });
        assert!(was_typed, "cannot type {line}:\n{}", self.terminal.screen());
        self.press("\r");
    }

    #[track_caller]
    pub fn until(&self, what: &str, happened: impl FnMut() -> bool) {
        eventually(happened, || format!("waited in vain for {what}:\n{}", self.terminal.screen()));
    }

    /// A whole turn, which ends when its reply is logged.
    #[track_caller]
    pub fn say(&mut self, prompt: &str, reply: &'static str) {
        self.rig.model.will_say(&[&[Block::Text(reply)]]);
        self.enter(prompt);
        self.until(reply, || self.rig.said().iter().any(|said| said == reply));
        self.terminal.wait_until_still();
    }

    /// Presses Esc before the model has said anything, and clears the input.
    #[track_caller]
    pub fn interrupt(&mut self, prompt: &str) {
        let model = &self.rig.model;
        let (requests, hang_ups) = (model.requests(), model.hang_ups());
        let has_hung_up = || model.hang_ups() > hang_ups;
        model.will_say(&[&[Block::Hold, Block::Text("never seen")]]);
        self.enter(prompt);
        self.until("the request", || model.requests() > requests);
        // Some clients ask for a second Esc, and Copilot waits only half a second for it. To the
        // others a second one means "rewind". A busy machine can miss the moment, hence the tries.
        let was_cancelled = (0..8).any(|_| {
            self.terminal.press(ESCAPE);
            let wants_another = || self.terminal.screen().contains("esc again");
            if within(REACTION, || has_hung_up() || wants_another()) && !has_hung_up() {
                self.terminal.press(ESCAPE);
            }
            within(REACTION, has_hung_up)
        });
        assert!(was_cancelled, "Esc did not cancel the request:\n{}", self.terminal.screen());
        self.terminal.wait_until_still();
        self.press("\u{5}\u{15}");
    }
}
