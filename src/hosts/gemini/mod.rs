//! Gemini CLI. Its payloads have the prompt only as expanded, and a reply that can repeat itself,
//! so messages are logged from its transcript.

mod history;
mod journal;
mod message;
mod trust;

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::instructions::{Imports, MOST_BYTES_SCANNED, found_in, up_to_repository};
use super::settings::{Dialect, Handler, HookFile, ServerFile, Settings, Syntax};
use super::{Host, HostFacts, Installable, READING_TOOLS, SERVER, Setup, hook_json, resume};
use crate::context::{Cap, Delivery};
use crate::doctor::Checks;
use crate::home::Environment;
use crate::hook::{Answer, Call, Hook};
use crate::ingest::{Start, TranscriptFile};
use crate::platform;

const NAME: &str = "gemini";

/// Past 40,000 characters, it cuts the middle out of a tool's output and the context together.
const CAP_AFTER_TOOL: Cap = Cap::in_units(16_000);

const MILLISECONDS: Option<u32> = Some(10_000);

const DIALECT: Dialect = Dialect {
    host: Some(NAME),
    syntax: Syntax::JsonWithComments,
    version: None,
    hides_variables: true,
    handlers: &[
        Handler::new("SessionStart", Hook::SessionStart, MILLISECONDS),
        Handler::new("BeforeAgent", Hook::UserPromptSubmit, MILLISECONDS),
        Handler::new("AfterTool", Hook::SessionStart, MILLISECONDS),
        Handler::new("AfterAgent", Hook::Stop, MILLISECONDS),
        // The automatic one fires before every request, mostly with no compression to follow.
        Handler {
            matcher: Some("manual"),
            ..Handler::new("PreCompress", Hook::PreCompact, MILLISECONDS)
        },
        Handler::new("SessionEnd", Hook::SessionEnd, MILLISECONDS),
    ],
};

pub struct Gemini;

impl Host for Gemini {
    fn about(&self) -> HostFacts {
        HostFacts { name: NAME, title: "Gemini CLI", history: &history::Chats, config_folder }
    }

    fn read_call(&self, hook: Hook, json: &str, env: &Environment) -> Result<Option<Call>> {
        let payload = hook_json::parse(json)?;
        let mut call = hook_json::call(hook, NAME, &payload, env)?;
        call.fingerprint = hook_json::fingerprint(hook, json);
        if payload["trigger"].is("auto") {
            return Ok(None);
        }
        call.transcript = hook_json::transcript_path(&payload, env)
            .map(|path| TranscriptFile { path, format: &history::Chats });
        let path = call.transcript.as_ref().map(|transcript| &transcript.path);
        match hook {
            Hook::UserPromptSubmit => {
                call.message = call.message.and_then(|prompt| message::typed(&prompt));
                call.is_expanded = path.and_then(|path| path.parent()).is_some_and(Path::is_dir);
            }
            Hook::Stop if path.is_some_and(|path| path.is_file()) => call.message = None,
            Hook::Stop => {
                call.message = call.message.filter(|reply| !message::WORDINGS.is_own_reply(reply))
            }
            Hook::SessionStart if payload["hook_event_name"].is("AfterTool") => {
                call.hook = Hook::AfterTool;
                call.delivery = Delivery::Conversation(Some(CAP_AFTER_TOOL));
            }
            // Context from here is lost or takes the prompt with it, and the path may be a stub's.
            Hook::SessionStart => {
                call.takes_context = false;
                call.transcript = None;
            }
            _ => {}
        }
        if payload["source"].is("clear") || payload["reason"].is("clear") {
            call.start = Start::Cleared;
        }
        let config = config_folder(env);
        call.loaded_files = Box::new(move |start| loaded_files(start, &config));
        Ok(Some(call))
    }

    /// Gemini writes our `<` as `&lt;`, which is how we guard stored text, so that gets one more
    /// level. It also decodes each read of the pipe alone, which only ASCII survives.
    fn render(&self, hook: Hook, answer: &Answer) -> String {
        if hook == Hook::PreCompact {
            return String::new();
        }
        let json = hook_json::render(hook, answer).replace("&lt;", "&amp;lt;");
        let mut ascii = String::with_capacity(json.len());
        for unit in json.encode_utf16() {
            match u8::try_from(unit) {
                Ok(byte) if byte.is_ascii() => ascii.push(byte.into()),
                _ => ascii += &format!("\\u{unit:04x}"),
            }
        }
        ascii
    }

    fn hooks<'a>(&self, setup: &'a Setup) -> Box<dyn Installable + 'a> {
        let remark = |_: &HookFile| {
            Some(
                "Gemini CLI runs hooks only in a folder that you have told it to trust.".to_owned(),
            )
        };
        Box::new(HookFile { remark, ..hook_file(setup) })
    }

    fn server<'a>(&self, setup: &'a Setup) -> Box<dyn Installable + 'a> {
        Box::new(ServerFile {
            syntax: DIALECT.syntax,
            hooks: Some(&DIALECT),
            set_rules: set_policy,
            ..ServerFile::new(setup, NAME, hook_file(setup).path)
        })
    }

    fn check(&self, setup: &Setup, checks: &mut Checks) {
        if let Ok(found) = hook_file(setup).registrations() {
            trust::check(setup.env, &found, checks);
        }
    }

    fn resume_command(&self, env: &Environment, session: &str) -> Option<String> {
        let chat = history::find(env, session)?;
        resume::command_in(
            env,
            history::project_of(&chat).as_deref().map(Path::new),
            &["gemini", "--resume", session],
        )
    }

    fn shell_session(&self, env: &Environment) -> Option<Option<String>> {
        env.variable("GEMINI_CLI").map(|_| None)
    }
}

fn config_folder(env: &Environment) -> PathBuf {
    env.path_variable("GEMINI_CLI_HOME").unwrap_or_else(|| env.resolve("~")).join(".gemini")
}

fn hook_file<'a>(setup: &'a Setup) -> HookFile<'a> {
    HookFile::new(setup, &DIALECT, config_folder(setup.env).join("settings.json"))
}

fn set_policy(setup: &Setup, is_wanted: bool) -> Result<String> {
    let path = config_folder(setup.env).join("policies").join("klaus-hook.toml");
    let rule = |tool| {
        format!(
            "[[rule]]\nmcpName = \"{SERVER}\"\ntoolName = \"{tool}\"\ndecision = \"allow\"\npriority = 100\n"
        )
    };
    match (path.exists(), is_wanted) {
        (false, true) => {
            setup.disk.replace(&path, READING_TOOLS.map(rule).join("\n").as_bytes())?
        }
        (true, false) => setup.disk.remove(&path)?,
        _ => {}
    }
    Ok(format!("\n{} lets the model use its reading tools without asking.", path.display()))
}

/// The project's settings outrank the person's, so they come first.
fn settings_files(start: &Path, config: &Path) -> [PathBuf; 2] {
    [start.join(".gemini/settings.json"), config.join("settings.json")]
}

/// `GEMINI.md` is none of ours, but is often a link to `AGENTS.md`, or imports it.
fn loaded_files(start: &Path, config: &Path) -> Vec<PathBuf> {
    let names_in = |path: &PathBuf| {
        memchr::memmem::find(&platform::read_start(path, MOST_BYTES_SCANNED).ok()?, b"fileName")?;
        let names = Settings::value_at(path)["context"]["fileName"].clone();
        serde_json::from_value(names.clone())
            .ok()
            .or_else(|| Some(vec![names.as_str()?.to_owned()]))
    };
    let mut names: Vec<String> =
        settings_files(start, config).iter().find_map(names_in).unwrap_or_default();
    names.push("GEMINI.md".to_owned());
    let folders = up_to_repository(start).unwrap_or_else(|| vec![start]);
    let mut loaded = Vec::new();
    for file in found_in(&[&folders[..], &[config]].concat(), &names) {
        Imports { start, user_home: None, allows: &|_| true }.add(&file, &mut loaded);
    }
    loaded
}
