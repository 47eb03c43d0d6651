//! Programs that run our hooks for another host. Their payloads and transcripts differ, so treating
//! them as that host would record half of each turn.

use super::{Host, Setup, codex, copilot, gemini, hook_json};
use crate::home::{Disk, Environment, state};
use crate::hook::Hook;
use crate::id::Id;
use crate::trace::OrTrace;

pub enum Caller {
    Host(&'static dyn Host),
    Foreign(ForeignCaller),
}

pub struct ForeignCaller {
    title: &'static str,
    /// The host that it is, if it can have hooks of its own.
    host: Option<&'static dyn Host>,
    session: String,
}

/// Each with a variable that it sets for hooks alone. One that its shell tool inherits would also
/// reach a Claude Code started there.
const BY_VARIABLE: [(&str, &str, Option<&dyn Host>); 3] = [
    ("GEMINI_PROJECT_DIR", "Gemini CLI", Some(&gemini::Gemini)),
    ("COPILOT_PROJECT_DIR", "Copilot CLI", Some(&copilot::Copilot)),
    ("CURSOR_VERSION", "Cursor", None),
];

impl Caller {
    /// `named` is the host that the command names, if any.
    pub fn identify(named: Option<&'static dyn Host>, json: &str, env: &Environment) -> Self {
        let payload = || hook_json::parse(json).or_trace().unwrap_or_default();
        let foreign = |title, host| {
            let payload = payload();
            let session =
                payload["session_id"].string().or_else(|| payload["conversation_id"].string());
            Self::Foreign(ForeignCaller { title, host, session: session.unwrap_or_default() })
        };
        let has_path = |part: &str| {
            json.contains(part)
                && payload()["transcript_path"].text().is_some_and(|path| path.contains(part))
        };
        let by_variable = || BY_VARIABLE.iter().find(|(name, ..)| env.variable(name).is_some());
        // VS Code's own agent reads Copilot CLI's hooks too.
        if has_path(".copilot-chat") {
            foreign("VS Code", None)
        } else if let Some(host) = named {
            Self::Host(host)
        } else if let Some(&(_, title, host)) = by_variable() {
            foreign(title, host)
        } else if env.variable("CLAUDE_PROJECT_DIR").is_none()
            && (has_path("rollout-") || !payload()["turn_id"].is_absent())
        {
            // Codex sets no variable. Its events have the same names, so it can simply be served.
            Self::Host(&codex::Codex)
        } else {
            Self::Host(super::DEFAULT)
        }
    }
}

impl ForeignCaller {
    pub fn explanation(&self) -> String {
        let remedy = self.host.map_or("It is not supported".to_owned(), |host| {
            format!("Run `klaus-hook install --host {}`", host.name())
        });
        format!(
            "klaus-hook: {} ran another agent's hook, so it has no memory. {remedy}",
            self.title
        )
    }

    /// The explanation, once a session, in the form that reaches the person. There is none where
    /// its own hooks are at work beside these.
    pub fn render(&self, hook: Hook, env: &Environment) -> String {
        let disk = Disk::default();
        let setup = Setup::plain(env, &disk);
        let key = Id::of(self.title).and(&self.session);
        if !matches!(hook, Hook::SessionStart | Hook::UserPromptSubmit)
            || self.host.is_some_and(|host| host.hooks(&setup).is_installed())
            || !state::first_time_outside(&env.temp_folder, key)
        {
            return String::new();
        }
        let message = self.explanation();
        serde_json::json!({ "systemMessage": message, "type": "progress", "message": message })
            .to_string()
            + "\n"
    }
}
