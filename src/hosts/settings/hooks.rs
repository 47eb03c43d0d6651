//! Our commands under `hooks` in a settings file. Four hosts share this layout, each with its own
//! names for the events.

use std::path::Path;

use anyhow::{Context, Result};
use jsonc_parser::cst::{CstArray, CstInputValue, CstObject};
use jsonc_parser::json;
use serde_json::Value;

use super::shell::Shell;
use super::{Settings, Syntax};
use crate::home::COPIED_VARIABLES;
use crate::hook::Hook;
use crate::hosts::PROGRAM;

/// Follows `command -v PROGRAM` at a command's start. Settings are shared with colleagues and with
/// containers, and one that lacks the program should get no error on every turn.
const OR_NOTHING: &str = " >/dev/null || exit 0; ";

pub struct Dialect {
    /// For `--host`. `None` for Claude Code.
    pub host: Option<&'static str>,
    pub syntax: Syntax,
    /// The `version` that the file must state.
    pub version: Option<u32>,
    pub handlers: &'static [Handler],
    /// The host may hide our variables from its hooks, but fills them into its settings.
    pub hides_variables: bool,
}

pub struct Handler {
    pub event: &'static str,
    pub hook: Hook,
    /// In the host's own unit.
    pub timeout: Option<u32>,
    pub matcher: Option<&'static str>,
}

impl Handler {
    pub const fn new(event: &'static str, hook: Hook, timeout: Option<u32>) -> Self {
        Self { event, hook, timeout, matcher: None }
    }
}

/// One of our commands in the file.
pub struct Registration {
    pub handler: &'static Handler,
    pub program: String,
    pub fields: Value,
    /// The place of its group among the event's, and its own in that group.
    pub position: (usize, usize),
    /// What stands before and after the program, such as a variable that the person set.
    around: Option<(String, String)>,
    object: CstObject,
    group: CstObject,
}

impl Dialect {
    pub fn registrations(&self, settings: &Settings) -> Vec<Registration> {
        let objects = |array: Option<CstArray>| {
            let nodes = array.into_iter().flat_map(|array| array.elements()).enumerate();
            nodes.filter_map(|(at, node)| Some((at, node.as_object()?)))
        };
        let hooks = settings.top.object_value("hooks");
        let mut found = Vec::new();
        for handler in self.handlers {
            let groups = hooks.as_ref().and_then(|hooks| hooks.array_value(handler.event));
            for (group_at, group) in objects(groups) {
                found.extend(objects(group.array_value("hooks")).filter_map(|(at, object)| {
                    Registration::read(self.shell(), handler, (group_at, at), object, &group)
                }));
            }
        }
        found
    }

    /// Leaves exactly one command for each handler, which runs `program`. One that is right already
    /// is not touched, since a host may ask for approval after any change.
    pub fn register(&self, settings: &Settings, program: &str, is_shared: bool) -> Result<()> {
        let quoted = self.shell().call(program)?;
        // The other hosts' commands end in a way that cannot fail, and Windows may have no such shell.
        let needs_guard = is_shared || self.host.is_none() && !cfg!(windows);
        let guard = if needs_guard { &format!("command -v {quoted}{OR_NOTHING}") } else { "" };
        if let Some(version) = self.version
            && settings.top.get("version").is_none()
        {
            settings.top.append("version", version.into());
        }
        let hooks = settings.section("hooks")?;
        // On Windows, Claude Code uses Git Bash or else PowerShell, and no quoting suits both. With `args` it uses neither.
        let needs_no_shell = cfg!(windows) && self.host.is_none() && quoted != program;
        for handler in self.handlers {
            let arguments = self.arguments(handler);
            let mut existing = self
                .registrations(settings)
                .into_iter()
                .filter(|found| found.handler.event == handler.event);
            let Some(kept) = existing.next() else {
                let groups = hooks.array_value_or_create(handler.event);
                let groups = groups
                    .with_context(|| format!("`hooks.{}` must be an array", handler.event))?;

                groups.append(if needs_no_shell {
                    handler.group(program.to_owned(), Some(handler.hook.subcommand()))
                } else {
                    handler.group(format!("{guard}{quoted}{arguments}"), None)
                });
                continue;
            };
            let is_whole = self.is_whole(&kept);
            let mut around = kept.around.clone();
            if needs_no_shell && around.take_if(|(before, _)| before.is_empty()).is_some() {
                kept.object
                    .append("args", CstInputValue::Array(vec![handler.hook.subcommand().into()]));
            }
            let lacks_guard = kept.around.is_some() && !kept.command().starts_with(guard);
            if (kept.program != program || lacks_guard || !is_whole || around != kept.around)
                && let Some(property) = kept.object.get("command")
            {
                let command = around.map_or(program.to_owned(), |(before, after)| {
                    let after = if is_whole { after } else { arguments };
                    format!("{guard}{before}{quoted}{after}")
                });
                property.set_value(CstInputValue::String(command));
            }
            existing.for_each(Registration::remove);
        }
        for found in self.registrations(settings).iter().filter(|_| self.hides_variables) {
            let env = found
                .object
                .object_value_or_create("env")
                .context("a hook's `env` must be an object")?;
            for (name, copy) in
                COPIED_VARIABLES.into_iter().filter(|(_, copy)| env.get(copy).is_none())
            {
                env.append(copy, format!("${{{name}:-}}").into());
            }
        }
        Ok(())
    }

    pub fn unregister(&self, settings: &Settings) {
        for found in self.registrations(settings) {
            let event = found.handler.event;
            found.remove();
            settings.prune("hooks", event);
        }
        if self.version.is_some()
            && settings.top.properties().len() == 1
            && let Some(version) = settings.top.get("version")
        {
            version.remove();
        }
    }

    /// Whether the command names its host, and cannot fail.
    pub fn is_whole(&self, found: &Registration) -> bool {
        self.host.is_none_or(|host| {
            found.command().contains(&format!("--host {host}"))
                && found.command().ends_with(self.shell().forgiveness())
        })
    }

    fn arguments(&self, handler: &Handler) -> String {
        let host = self
            .host
            .map(|host| format!(" --host {host}{}", self.shell().forgiveness()))
            .unwrap_or_default();
        format!(" {}{host}", handler.hook.subcommand())
    }

    fn shell(&self) -> Shell {
        if cfg!(windows) && self.host.is_some() { Shell::PowerShell } else { Shell::Posix }
    }
}

impl Handler {
    fn group(&self, command: String, argument: Option<&str>) -> CstInputValue {
        let field = |name: &str, value: CstInputValue| (name.to_owned(), value);
        let mut fields = vec![field("type", json!("command")), field("command", command.into())];
        fields.extend(argument.map(|argument| field("args", json!([argument]))));
        fields.extend(self.timeout.map(|timeout| field("timeout", timeout.into())));
        let mut group =
            Vec::from_iter(self.matcher.map(|matcher| field("matcher", matcher.into())));
        group.push(field("hooks", CstInputValue::Array(vec![CstInputValue::Object(fields)])));
        CstInputValue::Object(group)
    }
}

impl Registration {
    fn read(
        shell: Shell,
        handler: &'static Handler,
        position: (usize, usize),
        object: CstObject,
        group: &CstObject,
    ) -> Option<Self> {
        let fields = object.to_serde_value()?;
        let subcommand = handler.hook.subcommand();
        let command = fields["command"].as_str()?;
        let guarded =
            command.strip_prefix("command -v ").and_then(|rest| rest.split_once(OR_NOTHING));
        let command = guarded.map_or(command, |(_, command)| command);
        let (program, around) = if fields["args"][0] == subcommand {
            (command.to_owned(), None)
        } else {
            let end = command.rfind(&format!(" {subcommand}"))?;
            let (before, program) = shell.read_call(&command[..end])?;
            (program, Some((before.to_owned(), command[end..].to_owned())))
        };
        let is_ours = Path::new(&program).file_stem()?.to_str()?.starts_with(PROGRAM);
        is_ours.then(|| Self {
            handler,
            program,
            fields,
            position,
            around,
            object,
            group: group.clone(),
        })
    }

    pub fn command(&self) -> &str {
        self.fields["command"].as_str().unwrap_or_default()
    }

    fn remove(self) {
        self.object.remove();
        if self.group.array_value("hooks").is_some_and(|handlers| handlers.elements().is_empty()) {
            self.group.remove();
        }
    }
}
