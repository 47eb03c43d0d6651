//! A real client in a sandbox, talking only to the scripted model.

use std::fs::{self, File};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use serde_json::{Value, json};

use crate::model::Model;
use crate::support::terminal::{Terminal, eventually, within};
use crate::support::*;

pub const CURRENT: &str = "@anthropic-ai/claude-code@2.1.358";
pub const OLD: &str = "@anthropic-ai/claude-code@2.0.76";
pub const CODEX: &str = "@openai/codex@0.177.3";
pub const COPILOT: &str = "@github/copilot@1.0.102";
pub const GEMINI: &str = "@google/gemini-cli@0.72.0";
pub const OPENCODE: &str = "opencode-ai@1.19.5";
pub const PI: &str = "@earendil-works/pi-coding-agent@1.11.0";
pub const OLD_PI: &str = "@mariozechner/pi-coding-agent@0.73.1";

pub const KEY: &str = "dummy-key-for-loopback";
pub const SETTINGS: &str = ".claude/settings.json";

/// What the clients and their tools run. The sandbox's PATH has nothing else, so no other `claude`
/// can be found.
const TOOLS: [&str; 12] =
    ["node", "sh", "bash", "env", "git", "grep", "cat", "ls", "sleep", "touch", "which", "uname"];

/// Installs the packages once, and returns the folder that holds their `node_modules`.
pub fn npm_install(packages: &[&str]) -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR"))
        .join("npm")
        .join(packages.concat().replace(['@', '/'], "-"));
    fs::create_dir_all(&folder).unwrap();
    let lock = File::open(&folder).unwrap();
    lock.lock().unwrap();
    if !folder.join("installed").exists() {
        let flags = ["install", "--no-audit", "--no-fund", "--ignore-scripts", "--prefix"];
        let output = Command::new("npm")
            .args(flags)
            .arg(&folder)
            .args(packages)
            .output()
            .expect("these tests need npm");
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        fs::write(folder.join("installed"), "").unwrap();
    }
    folder
}

pub fn on_path(tool: &str) -> PathBuf {
    which::which(tool).unwrap_or_else(|_| panic!("these tests need {tool}"))
}

pub fn command_of(package: &str) -> &'static str {
    ["claude", "codex", "copilot", "gemini", "opencode", "pi"]
        .into_iter()
        .find(|name| package.contains(name))
        .unwrap()
}

/// An install script would put a native program from this platform's package in the place of a
/// stub. Scripts are not run, so that program is looked for.
fn program_of(package: &str) -> (&'static str, PathBuf) {
    // Whichever test comes first has all the clients installed, at once.
    static INSTALLED: std::sync::Once = std::sync::Once::new();
    INSTALLED.call_once(|| {
        for package in [CURRENT, OLD, CODEX, COPILOT, GEMINI, OPENCODE, PI, OLD_PI] {
            std::thread::spawn(move || npm_install(&[package]));
        }
    });
    let (name, modules) = (command_of(package), npm_install(&[package]).join("node_modules"));
    let folders = [modules.join("@anthropic-ai"), modules.clone()]
        .into_iter()
        .flat_map(fs::read_dir)
        .flatten();
    let paths = folders
        .map(|entry| entry.unwrap().path())
        .flat_map(|folder| [folder.join("claude"), folder.join("bin/opencode")]);
    let native = paths
        .filter(|path| {
            path.is_file() && path.ends_with(name) && !path.starts_with(modules.join(".bin"))
        })
        .min_by_key(|path| path.as_os_str().len());
    (name, native.unwrap_or_else(|| modules.join(".bin").join(name)))
}

pub struct Rig {
    pub sandbox: Sandbox,
    pub model: Model,
}

impl std::ops::Deref for Rig {
    type Target = Sandbox;

    fn deref(&self) -> &Sandbox {
        &self.sandbox
    }
}

impl Rig {
    /// With no hooks registered, and no `klaus-hook` on PATH.
    pub fn bare(packages: &[&str]) -> Self {
        let (mut sandbox, model) = (Sandbox::new(), Model::start());
        *sandbox.clock.lock().unwrap() = None;
        // A zone in which it is about noon, so that no test runs past midnight.
        let hour = jiff::Timestamp::now().as_second() / 3_600 % 24;
        let variables = [
            ("TZ", &*format!("NOON{}", hour - 12)),
            ("LANG", "C.UTF-8"),
            ("SHELL", &text(&sandbox.root.join("bin/bash"))),
            ("ANTHROPIC_API_KEY", KEY),
            ("ANTHROPIC_BASE_URL", &model.url),
            ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"),
            ("DISABLE_AUTOUPDATER", "1"),
            ("PI_OFFLINE", "1"),
        ];
        variables.iter().for_each(|(name, value)| sandbox.set(name, value));
        let rig = Self { sandbox, model };
        let tools = TOOLS.map(|tool| (tool, on_path(tool)));
        tools
            .into_iter()
            .chain(packages.iter().map(|package| program_of(package)))
            .for_each(|(name, path)| rig.link(name, &path));
        rig.write(SETTINGS, json!({ "permissions": { "defaultMode": "default" } }).to_string());
        rig
    }

    pub fn link(&self, name: &str, program: &Path) {
        symlink(program, self.tool(name)).unwrap();
    }

    pub fn tool(&self, name: &str) -> PathBuf {
        self.root.join("bin").join(name)
    }

    /// With `settings.example.json` copied to the project, and the tools that the scripts use
    /// allowed.
    pub fn new(packages: &[&str]) -> Self {
        let rig = Self::bare(packages);
        rig.link("klaus-hook", &rig.binary);
        rig.write("app/.claude/settings.json", include_str!("../../settings.example.json"));
        rig.edit_settings(SETTINGS, |settings| {
            settings["permissions"]["allow"] = json!(["Bash", "Write"])
        });
        rig
    }

    pub fn with_three_hooks(self) -> Self {
        self.edit_settings("app/.claude/settings.json", |settings| {
            settings["hooks"]
                .as_object_mut()
                .unwrap()
                .retain(|event, _| !event.starts_with("Session"));
        });
        self
    }

    pub fn edit_settings(&self, path: &str, edit: impl FnOnce(&mut Value)) {
        let mut settings = serde_json::from_str(&self.read(path)).unwrap();
        edit(&mut settings);
        self.write(path, settings.to_string());
    }

    /// Registers someone else's hook.
    pub fn add_hook(&self, event: &str, command: &str) {
        self.edit_settings(SETTINGS, |settings| {
            settings["hooks"][event] =
                json!([{ "hooks": [{ "type": "command", "command": command }] }])
        });
    }

    pub fn client(&self, name: &str, arguments: &[&str], stdin: &str) -> Run {
        finish(start(&mut self.program(self.tool(name), arguments), stdin))
    }

    /// One headless turn. Returns its session.
    #[track_caller]
    pub fn turn(&self, prompt: &str, arguments: &[&str]) -> String {
        let run = self.client(
            "claude",
            &[&["-p", "--output-format", "json"], arguments].concat(),
            prompt,
        );
        let result: Value =
            serde_json::from_str(&run.stdout).unwrap_or_else(|_| panic!("{run:#?}"));
        result["session_id"].as_str().unwrap().to_owned()
    }

    /// Every transcript's text.
    pub fn transcripts(&self) -> String {
        self.files(".claude/projects")
            .values()
            .map(|bytes| String::from_utf8_lossy(bytes))
            .collect()
    }

    pub fn interactive(&self) -> Interactive<'_> {
        let approved = json!({ "approved": [&KEY[KEY.len() - 20..]], "rejected": [] });
        let trusted = json!({ text(&self.folder): { "hasTrustDialogAccepted": true } });
        self.write(
            ".claude.json",
            json!({ "hasCompletedOnboarding": true, "customApiKeyResponses": approved, "projects": trusted })
                .to_string(),
        );
        let mut client =
            Interactive { rig: self, terminal: Terminal::open(self, &self.tool("claude"), &[]) };
        client.terminal.wait_for("❯");
        client.terminal.wait_until_still();
        if client.terminal.screen().contains("esc to decline") {
            client.press(ESCAPE);
        }
        client
    }
}

pub const ESCAPE: &str = "\u{1b}";

pub struct Interactive<'a> {
    rig: &'a Rig,
    pub terminal: Terminal,
}

impl Interactive<'_> {
    /// The pause keeps the client from taking several keys for a paste or an escape sequence.
    pub fn press(&mut self, keys: &str) {
        self.terminal.press(keys);
        std::thread::sleep(Duration::from_millis(300));
    }

    #[track_caller]
    pub fn until(&self, what: &str, happened: impl FnMut() -> bool) {
        eventually(happened, || format!("waited in vain for {what}:\n{}", self.terminal.screen()));
    }

    /// Clears the input, to which the client returns a withdrawn prompt, and enters the line.
    #[track_caller]
    pub fn enter(&mut self, line: &str) {
        let is_typed = |terminal: &Terminal| {
            terminal
                .screen()
                .lines()
                .rfind(|row| row.starts_with('❯'))
                .is_some_and(|row| row.trim_start_matches('❯').trim() == line)
        };
        let was_typed = is_typed(&self.terminal)
            || (0..25).any(|_| {
                self.press("\u{5}\u{15}");
                self.terminal.press(line);
                within(Duration::from_secs(2), || is_typed(&self.terminal))
            });
        assert!(was_typed, "cannot type {line}:\n{}", self.terminal.screen());
        self.press("\r");
    }

    /// Enters a prompt, and waits until the model has its request.
    #[track_caller]
    pub fn submit(&mut self, prompt: &str) {
        let before = self.rig.model.requests();
        self.enter(prompt);
        self.until("the request", || self.rig.model.requests() > before);
    }

    /// Does something, and waits until the transcript shows one more of `sign`.
    #[track_caller]
    pub fn expecting(&mut self, sign: &str, action: impl FnOnce(&mut Self)) {
        let count = |rig: &Rig| rig.transcripts().matches(sign).count();
        let before = count(self.rig);
        action(self);
        self.until(sign, || count(self.rig) > before);
    }

    /// A whole turn.
    #[track_caller]
    pub fn say(&mut self, prompt: &str) {
        self.expecting(TURN_END, |client| client.submit(prompt));
    }
}

pub const TURN_END: &str = r#""subtype":"stop_hook_summary""#;
pub const BOUNDARY: &str = r#""subtype":"compact_boundary""#;
