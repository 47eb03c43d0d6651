//! Our MCP server's table in `config.toml`. It is added as text at the end, so that removing it
//! gives back the bytes.

use std::path::PathBuf;

use anyhow::{Context, Result, anyhow, bail};
use toml_edit::{DocumentMut, Value};

use super::{NAME, config_folder};
use crate::doctor::Checks;
use crate::hosts::settings::check_server;
use crate::hosts::{PROGRAM, SERVER, Setup};

const SERVERS: &str = "mcp_servers";

fn path(setup: &Setup) -> PathBuf {
    config_folder(setup.env).join("config.toml")
}

/// Codex gives a server few variables but those that are named.
fn table(program: &str) -> String {
    let program = Value::from(program);
    format!(
        "[{SERVERS}.{SERVER}]\ncommand = {program}\nargs = [\"mcp\"]\nenv_vars = [\"KLAUS_HOME\", \"KLAUS_DISABLE\", \"TZ\"]\n"
    )
}

fn parse(setup: &Setup, text: &str) -> Result<DocumentMut> {
    text.parse().map_err(|error: toml_edit::TomlError| {
        let line = 1 + text
            .bytes()
            .take(error.span().map_or(0, |span| span.start))
            .filter(|byte| *byte == b'\n')
            .count();
        anyhow!(
            "{} is not valid TOML at line {line} ({}); it was left as it is",
            path(setup).display(),
            error.message()
        )
    })
}

/// The file's text, its settings, and the command of the server that has our name.
fn read(setup: &Setup) -> Result<(String, DocumentMut, Option<String>)> {
    let text = String::from_utf8(setup.disk.read(&path(setup))?.unwrap_or_default());
    let text = text
        .ok()
        .with_context(|| format!("{} is not UTF-8; it was left as it is", path(setup).display()))?;
    let config = parse(setup, &text)?;
    let entry = config.get(SERVERS).and_then(|servers| servers.get(SERVER));
    let command = entry.map(|entry| {
        entry.get("command").and_then(|command| command.as_str()).unwrap_or_default().to_owned()
    });
    Ok((text, config, command))
}

pub fn install(setup: &Setup, program: &str) -> Result<String> {
    let (text, mut config, command) = read(setup)?;
    let path = path(setup);
    let changed = match command {
        None if !path.exists() => table(program),
        None => format!("{text}\n{}", table(program)),
        Some(old) if old == program => {
            return Ok(format!("The MCP server is already in {}.", path.display()));
        }
        Some(old) if old.contains(PROGRAM) => {
            config[SERVERS][SERVER]["command"] = toml_edit::value(program);
            config.to_string()
        }
        Some(_) => {
            bail!("another server is called `{SERVER}` in {}; rename it first", path.display())
        }
    };
    parse(setup, &changed).context(
        "`mcp_servers` is written on one line there; give each server a table of its own",
    )?;
    setup.disk.replace(&path, changed.as_bytes())?;
    Ok(format!("Registered the MCP server in {}.", path.display()))
}

pub fn uninstall(setup: &Setup) -> Result<Option<String>> {
    let Ok((text, mut config, Some(program))) = read(setup) else { return Ok(None) };
    if !program.contains(PROGRAM) {
        return Ok(None);
    }
    let path = path(setup);
    let rest = text.replacen(&format!("\n{}", table(&program)), "", 1);
    config[SERVERS].as_table_like_mut().map(|servers| servers.remove(SERVER));
    // Codex or the person may have added to the table since.
    let is_exact = parse(setup, &rest).is_ok_and(|rest| {
        rest.to_string().split_whitespace().eq(config.to_string().split_whitespace())
    });
    if text == table(&program) && !path.is_symlink() {
        setup.disk.remove(&path)?;
    } else {
        setup.disk.replace(&path, if is_exact { rest } else { config.to_string() }.as_bytes())?;
    }
    Ok(Some(format!("Removed the MCP server from {}.", path.display())))
}

pub fn check(setup: &Setup, checks: &mut Checks) {
    if let Ok((.., Some(program))) = read(setup)
        && program.contains(PROGRAM)
    {
        check_server(setup, NAME, &path(setup), &program, checks);
    }
}
