//! Our MCP server's table in `config.toml`. It is added as text at the end, so that removing it
//! gives back the bytes.

use std::path::PathBuf;

use anyhow::{Context, Result, anyhow, bail};
use toml_edit::{DocumentMut, Item, Value};

use super::NAME;
use crate::doctor::Checks;
use crate::hosts::settings::check_server;
use crate::hosts::{Installable, PROGRAM, SERVER, Setup};
use crate::text;

const SERVERS: &str = "mcp_servers";

pub struct ServerTable<'a> {
    pub setup: &'a Setup<'a>,
    pub path: PathBuf,
}

/// Codex gives a server few variables but those that are named.
fn table(program: &str) -> String {
    let program = Value::from(program);
    format!(
        "[{SERVERS}.{SERVER}]\ncommand = {program}\nargs = [\"mcp\"]\nenv_vars = [\"KLAUS_HOME\", \"KLAUS_DISABLE\", \"TZ\"]\n"
    )
}

impl ServerTable<'_> {
    fn parse(&self, text: &str) -> Result<DocumentMut> {
        text.parse().map_err(|error: toml_edit::TomlError| {
            let line = text::line_at(text, error.span().map_or(0, |span| span.start));
            let (path, cause) = (self.path.display(), error.message());
            anyhow!("{path} is not valid TOML at line {line} ({cause}); it was left as it is")
        })
    }

    /// The file's text, its settings, and the command of the server that has our name.
    fn read(&self) -> Result<(String, DocumentMut, Option<String>)> {
        let text = String::from_utf8(self.setup.disk.read(&self.path)?.unwrap_or_default());
        let text = text
            .map_err(|_| anyhow!("{} is not UTF-8; it was left as it is", self.path.display()))?;
        let config = self.parse(&text)?;
        let entry = config.get(SERVERS).and_then(|servers| servers.get(SERVER));
        let command = entry
            .map(|it| it.get("command").and_then(Item::as_str).unwrap_or_default())
            .map(str::to_owned);
        Ok((text, config, command))
    }

    /// The same, if that command is our program.
    fn read_if_installed(&self) -> Option<(String, DocumentMut, String)> {
        let (text, config, command) = self.read().ok()?;
        Some((text, config, command.filter(|command| command.contains(PROGRAM))?))
    }
}

impl Installable for ServerTable<'_> {
    fn install(&self, program: &str) -> Result<String> {
        let (text, mut config, command) = self.read()?;
        let path = self.path.display();
        let changed = match command {
            None if !self.path.exists() => table(program),
            None => format!("{text}\n{}", table(program)),
            Some(old) if old == program => {
                return Ok(format!("The MCP server is already in {path}."));
            }
            Some(old) if old.contains(PROGRAM) => {
                config[SERVERS][SERVER]["command"] = toml_edit::value(program);
                config.to_string()
            }
            Some(_) => bail!("another server is called `{SERVER}` in {path}; rename it first"),
        };
        let advice =
            "`mcp_servers` is written on one line there; give each server a table of its own";
        self.parse(&changed).context(advice)?;
        self.setup.disk.replace(&self.path, changed.as_bytes())?;
        Ok(format!("Registered the MCP server in {path}."))
    }

    fn uninstall(&self) -> Result<String> {
        let Some((text, mut config, program)) = self.read_if_installed() else {
            return Ok(String::new());
        };
        let rest = text.replacen(&format!("\n{}", table(&program)), "", 1);
        config[SERVERS].as_table_like_mut().map(|servers| servers.remove(SERVER));
        let edited = config.to_string();
        // Codex or the person may have added to the table since.
        let parsed_rest = self.parse(&rest).unwrap_or_default().to_string();
        let is_exact = parsed_rest.split_whitespace().eq(edited.split_whitespace());
        if text == table(&program) && !self.path.is_symlink() {
            self.setup.disk.remove(&self.path)?;
        } else {
            self.setup.disk.replace(&self.path, if is_exact { rest } else { edited }.as_bytes())?;
        }
        Ok(format!("Removed the MCP server from {}.", self.path.display()))
    }

    fn is_installed(&self) -> bool {
        self.read_if_installed().is_some()
    }

    fn check(&self, checks: &mut Checks) {
        let program = self.read_if_installed().map(|(.., program)| program);
        check_server(self.setup, NAME, &self.path, program, checks);
    }
}
