//! For a host that has no command hooks, we install one source file that calls them.

use std::path::PathBuf;

use anyhow::{Result, bail};

use super::json::Object;
use super::{Installable, PROGRAM, Setup, can_run, hook_json};
use crate::context::Delivery;
use crate::doctor::Checks;
use crate::home::Environment;
use crate::hook::{Call, Hook};
use crate::trace::OrTrace;

const PROGRAM_LINE: &str = "const PROGRAM: string = ";

pub struct Extension<'a> {
    pub setup: &'a Setup<'a>,
    /// For `--host`.
    pub host: &'static str,
    /// Such as `pi's extension`.
    pub title: &'static str,
    pub source: &'static str,
    pub path: PathBuf,
}

impl Extension<'_> {
    fn source_for(&self, program: &str) -> String {
        let line = |program: &str| format!("{PROGRAM_LINE}{};", serde_json::Value::from(program));
        self.source.replacen(&line(PROGRAM), &line(program), 1)
    }

    /// Its source and the program that it runs, if it is there.
    fn installed(&self) -> Result<Option<(String, String)>> {
        let Some(source) = self.setup.disk.read_text(&self.path)? else {
            return Ok(None);
        };
        let quoted =
            source.lines().find_map(|line| line.strip_prefix(PROGRAM_LINE)?.strip_suffix(';'));
        let Some(program) = quoted.and_then(|quoted| serde_json::from_str(quoted).or_trace())
        else {
            bail!(
                "{} is not klaus-hook's extension, and was left as it is; move it away first",
                self.path.display()
            );
        };
        Ok(Some((source, program)))
    }
}

impl Installable for Extension<'_> {
    fn is_installed(&self) -> bool {
        self.installed().or_trace().flatten().is_some()
    }

    fn install(&self, program: &str) -> Result<String> {
        self.setup.require_plain()?;
        let wanted = self.source_for(program);
        if self.installed()?.is_none_or(|(source, _)| source != wanted) {
            self.setup.disk.replace(&self.path, wanted.as_bytes())?;
        }
        Ok(format!("{} is in {}.", self.title, self.path.display()))
    }

    fn uninstall(&self) -> Result<String> {
        self.setup.require_plain()?;
        if self.installed()?.is_none() {
            return Ok(format!("There is no extension at {}.", self.path.display()));
        }
        self.setup.disk.remove(&self.path)?;
        Ok(format!("Removed {}.", self.path.display()))
    }

    fn check(&self, checks: &mut Checks) {
        let path = self.path.display();
        let fix = format!("run: klaus-hook install --host {}", self.host);
        let (source, program) = self.installed().or_trace().flatten().unwrap_or_default();
        if !can_run(self.setup.env, &program) {
            checks.fault(self.host, format!("{path} runs {program}, which is not there"), fix);
        } else if !source.lines().eq(self.source_for(&program).lines()) {
            checks.fault(
                self.host,
                format!("{path} is from another release, or has been edited"),
                fix,
            );
        }
        checks.otherwise_fine(self.host, format!("the extension is in {path}"));
    }
}

/// The call as far as our extensions agree on it. They put the context in the system prompt.
pub fn call(hook: Hook, host: &'static str, payload: &Object, env: &Environment) -> Result<Call> {
    Ok(Call {
        is_importable: true,
        compacted_at: payload["compacted_at"].instant(),
        earlier_injections: payload["earlier_injections"].list(),
        delivery: Delivery::SystemPrompt { stable: true },
        ..hook_json::call(hook, host, payload, env)?
    })
}
