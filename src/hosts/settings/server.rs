//! Our MCP server's entry in a host's JSON settings.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use jsonc_parser::cst::CstInputValue;
use jsonc_parser::json;
use serde_json::Value;

use super::{Dialect, Settings, SettingsFile, Syntax};
use crate::doctor::Checks;
use crate::hosts::{Installable, PROGRAM, SERVER, Setup, can_run};

pub struct ServerFile<'a> {
    pub setup: &'a Setup<'a>,
    pub host: &'static str,
    pub path: PathBuf,
    pub syntax: Syntax,
    /// The keys that lead to the object of all servers.
    pub keys: Vec<String>,
    pub entry: fn(&str) -> CstInputValue,
    /// Present if our hooks are in the same file, and so share its backup.
    pub hooks: Option<&'static Dialect>,
    /// Adds or removes the rules that allow its reading tools, where the host has such. Returns a
    /// line about them.
    pub set_rules: fn(&Setup, bool) -> Result<String>,
}

impl<'a> ServerFile<'a> {
    /// In the layout that most hosts have.
    pub fn new(setup: &'a Setup, host: &'static str, path: PathBuf) -> Self {
        let entry = |program: &str| json!({ "command": program, "args": ["mcp"] });
        Self {
            setup,
            host,
            path,
            syntax: Syntax::Json,
            keys: vec!["mcpServers".to_owned()],
            entry,
            hooks: None,
            set_rules: |_, _| Ok(String::new()),
        }
    }

    fn entry_in(&self, settings: &Settings) -> Value {
        self.keys.iter().fold(&settings.value(), |value, key| &value[key])[SERVER].clone()
    }

    /// `None` unless the server of our name is ours.
    fn program_in(&self, settings: &Settings) -> Option<String> {
        let command = &self.entry_in(settings)["command"];
        command
            .as_str()
            .or(command[0].as_str())
            .filter(|program| program.contains(PROGRAM))
            .map(str::to_owned)
    }

    fn with_file<T>(&self, work: impl FnOnce(SettingsFile) -> T) -> T {
        let has_hooks = |settings: &Settings| {
            self.hooks.is_some_and(|dialect| !dialect.registrations(settings).is_empty())
        };
        let has_ours =
            |settings: &Settings| self.program_in(settings).is_some() || has_hooks(settings);
        work(SettingsFile::new(self.setup.disk, self.path.clone(), self.syntax, &has_ours))
    }

    /// One that is there already keeps whatever the person has added to it.
    fn register(&self, settings: &Settings, program: &str) -> Result<()> {
        let mut servers = settings.top.clone();
        for key in &self.keys {
            servers = servers
                .object_value_or_create(key)
                .with_context(|| format!("`{key}` must be an object"))?;
        }
        let command = servers.object_value(SERVER).and_then(|entry| entry.get("command"));
        match (self.program_in(settings), command) {
            (Some(old), _) if old == program => {}
            (Some(_), Some(command)) => match command.array_value() {
                Some(words) => {
                    words.insert(0, program.into());
                    words.elements().remove(1).remove();
                }
                None => command.set_value(program.into()),
            },
            _ if servers.get(SERVER).is_some() => {
                bail!("another server is called `{SERVER}` there; rename it first")
            }
            _ => _ = servers.append(SERVER, (self.entry)(program)),
        }
        Ok(())
    }

    fn unregister(&self, settings: &Settings) {
        let objects = self.keys.iter().scan(settings.top.clone(), |object, key| {
            Some((std::mem::replace(object, object.object_value(key)?), key))
        });
        let mut path: Vec<_> = objects.collect();
        let Some(servers) = path.last().and_then(|(parent, key)| parent.object_value(key)) else {
            return;
        };
        if self.program_in(settings).is_none() {
            return;
        }
        if let Some(entry) = servers.get(SERVER) {
            entry.remove();
        }
        while let Some((parent, key)) = path.pop()
            && parent.object_value(key).is_some_and(|object| object.properties().is_empty())
        {
            if let Some(emptied) = parent.get(key) {
                emptied.remove();
            }
        }
    }

    fn installed_program(&self) -> Option<String> {
        self.program_in(&self.with_file(|file| file.read()).ok()?.1)
    }
}

impl Installable for ServerFile<'_> {
    fn install(&self, program: &str) -> Result<String> {
        let register = |settings: &Settings| self.register(settings, program);
        let outcome = self.with_file(|file| file.add("MCP server", &register))?;
        Ok(outcome + &(self.set_rules)(self.setup, true)?)
    }

    fn is_installed(&self) -> bool {
        self.installed_program().is_some()
    }

    fn uninstall(&self) -> Result<String> {
        (self.set_rules)(self.setup, false)?;
        if !self.is_installed() {
            return Ok(String::new());
        }
        let hooks = |settings: &Settings| {
            self.hooks.map_or(Ok(()), |dialect| dialect.register(settings, PROGRAM, false))
        };
        let strip = |settings: &Settings| {
            self.unregister(settings);
            self.hooks.inspect(|dialect| dialect.unregister(settings));
        };
        self.with_file(|file| {
            file.remove(&[&hooks, &|settings| self.register(settings, PROGRAM)], &strip)
        })?;
        let and_hooks = if self.hooks.is_some() { " and the hooks" } else { "" };
        Ok(format!("Removed the MCP server{and_hooks} from {}.", self.path.display()))
    }

    fn check(&self, checks: &mut Checks) {
        check_server(self.setup, self.host, &self.path, self.installed_program(), checks);
    }
}

/// `program` is what the file at `path` starts as our server.
pub fn check_server(
    setup: &Setup,
    host: &str,
    path: &Path,
    program: Option<String>,
    checks: &mut Checks,
) {
    let Some(program) = program else { return };
    if can_run(setup.env, &program) {
        checks.fine("mcp", format!("the server is in {}", path.display()));
    } else {
        let fix = format!("run: klaus-hook install --host {host}");
        checks.fault("mcp", format!("{} runs {program}, which is not there", path.display()), fix);
    }
}
