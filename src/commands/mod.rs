//! The command line: one file for each subcommand. This is the only module that joins the others.

mod app;
mod ask;
mod context;
mod doctor;
mod forget;
mod hook;
mod import;
mod init;
mod install;
mod manual;
mod memory;
mod pins;
mod search;
mod show;
mod terminal;

use std::ffi::OsString;
use std::process::ExitCode;

use anyhow::{Result, bail};
use clap::error::ErrorKind;
use clap::{Parser, Subcommand};

use crate::host::Hook;

const EXAMPLES: &str = "\
Examples:
  klaus-hook install                      give Claude Code memory
  klaus-hook search queue decision        find a past exchange
  klaus-hook pin 'Postgres is on 5433'    have this project's sessions told a fact
  klaus-hook doctor                       find out why memory is not working

Memory is kept in $KLAUS_HOME, else ~/.klausbot.";

/// Memory for Claude Code in plain markdown
#[derive(Parser)]
#[command(name = "klaus-hook", version, after_help = EXAMPLES)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Install(install::Install),
    Uninstall(install::Uninstall),
    /// Create the data home and its identity files, overwriting nothing
    Init,
    Doctor(doctor::Doctor),
    Context(context::Context),
    Show(show::Show),
    Search(search::Search),
    Pins(pins::Pins),
    Pin(pins::Add),
    Unpin(pins::Unpin),
    Forget(forget::Forget),
    Import(import::Import),
    Ask(ask::Ask),
    /// Hook: print the context at a session's start, and after a compaction
    SessionStart(hook::Options),
    /// Hook: log the prompt, and print the context that the model lacks
    UserPromptSubmit(hook::Options),
    /// Hook: log the reply, and refresh the checkpoint
    Stop(hook::Options),
    /// Hook: freeze a checkpoint. Typed at a terminal, it shows the one that it would write
    PreCompact(hook::Options),
    /// Hook: log what is left
    SessionEnd(hook::Options),
    Completions(manual::Completions),
    /// Print the man page
    #[command(after_help = "Example:\n  klaus-hook man | man -l -")]
    Man,
    /// Print the version
    Version,
}

pub fn run(arguments: Vec<OsString>) -> Result<ExitCode> {
    // This is how a host calls, and building clap's description of every command would add a tenth to the call.
    if let [_, name] = &arguments[..]
        && let Some(hook) = name.to_str().and_then(Hook::named)
    {
        return hook::Options::default().run(hook).map(|()| ExitCode::SUCCESS);
    }
    let command = match Cli::try_parse_from(arguments) {
        Ok(cli) => cli.command,
        Err(error) => return usage(&error),
    };
    match command {
        Command::Install(command) => command.run(),
        Command::Uninstall(command) => command.run(),
        Command::Init => init::run(),
        Command::Doctor(command) => return command.run(),
        Command::Context(command) => command.run(),
        Command::Show(command) => command.run(),
        Command::Search(command) => command.run(),
        Command::Pins(command) => command.run(),
        Command::Pin(command) => command.run(),
        Command::Unpin(command) => command.run(),
        Command::Forget(command) => command.run(),
        Command::Import(command) => command.run(),
        Command::Ask(command) => command.run(),
        Command::SessionStart(options) => options.run(Hook::SessionStart),
        Command::UserPromptSubmit(options) => options.run(Hook::UserPromptSubmit),
        Command::Stop(options) => options.run(Hook::Stop),
        Command::PreCompact(options) => options.run(Hook::PreCompact),
        Command::SessionEnd(options) => options.run(Hook::SessionEnd),
        Command::Completions(command) => command.run(),
        Command::Man => manual::man(),
        Command::Version => manual::version(),
    }
    .map(|()| ExitCode::SUCCESS)
}

/// clap would exit with 2, and say it in several lines of which the host shows one.
fn usage(error: &clap::Error) -> Result<ExitCode> {
    if !error.use_stderr() || error.kind() == ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand {
        error.print()?;
        return Ok(ExitCode::from(u8::from(error.use_stderr())));
    }
    let message = error.to_string();
    let paragraphs = message.trim_start_matches("error: ").split("\n\n");
    let cause: Vec<_> =
        paragraphs.take_while(|text| !text.starts_with("Usage:") && !text.starts_with("For more")).collect();
    bail!("{}; see klaus-hook --help", cause.join("; "))
}
