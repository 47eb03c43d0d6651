//! The command line. A command's file reads its arguments, makes one call, and prints.

mod ask;
mod context;
mod doctor;
mod embed;
mod export;
mod forget;
mod help;
mod hook;
mod import;
mod init;
mod install;
mod manual;
mod mute;
mod pins;
mod recent;
mod search;
mod serve;
mod sessions;
mod show;
mod stats;
mod stdin;
mod sync;
mod terminal;
mod why;

use std::ffi::OsString;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Result, bail};
use clap::builder::PossibleValue;
use clap::error::ErrorKind;
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand, ValueEnum};
use jiff::civil::Date;

use crate::home::{Environment, Home, Place, Scope};
use crate::hook::Hook;
use crate::hosts::{self, Host};
use crate::sync::Thoroughness;
use crate::trace::trace;
use crate::{opening, projects, text};

const EXAMPLES: &str = "\
Examples:
  klaus-hook install                      give Claude Code memory
  klaus-hook search queue decision        find a past exchange
  klaus-hook recent                       see where the work stands
  klaus-hook pin 'Postgres is on 5433'    have this project's sessions told a fact
  klaus-hook view                         look around in your browser
  klaus-hook doctor                       find out why memory is not working

Memory is kept in $KLAUS_HOME, else ~/.klausbot.";

/// Memory for Claude Code and other coding agents, in plain markdown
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
    Context(context::ShowContext),
    Show(show::Show),
    Sessions(sessions::Sessions),
    Recent(recent::Recent),
    Why(why::Why),
    Search(search::Search),
    View(serve::View),
    Pins(pins::Pins),
    Pin(pins::Add),
    Unpin(pins::Unpin),
    Mute(mute::Mute),
    Forget(forget::Forget),
    Import(import::Import),
    Embed(embed::Embed),
    Export(export::ExportCommand),
    Stats(stats::ShowStats),
    Sync(sync::Sync),
    Ask(ask::Ask),
    Mcp(serve::Mcp),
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
    /// Hook: print the pins and USER.md for a subagent
    SubagentStart(hook::Options),
    Completions(manual::Completions),
    /// Print the man page
    #[command(after_help = "Example:\n  klaus-hook man | man -l -")]
    Man,
    /// Print the version
    Version,
}

pub fn run(arguments: Vec<OsString>) -> Result<ExitCode> {
    // Building clap's description of every command would add a tenth to the call.
    if let Some((hook, host)) = plain_hook_call(&arguments) {
        return hook::Options::for_host(host).run(hook).map(|()| ExitCode::SUCCESS);
    }
    let parsed = help::grouped(Cli::command()).try_get_matches_from(arguments);
    let command = match parsed.and_then(|matches| Cli::from_arg_matches(&matches)) {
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
        Command::Sessions(command) => command.run(),
        Command::Recent(command) => command.run(),
        Command::Why(command) => command.run(),
        Command::Search(command) => command.run(),
        Command::Pins(command) => command.run(),
        Command::Pin(command) => command.run(),
        Command::Unpin(command) => command.run(),
        Command::Mute(command) => command.run(),
        Command::Forget(command) => command.run(),
        Command::Import(command) => command.run(),
        Command::Embed(command) => command.run(),
        Command::Export(command) => command.run(),
        Command::Stats(command) => command.run(),
        Command::Sync(command) => command.run(),
        Command::SubagentStart(options) => options.run(Hook::SubagentStart),
        Command::View(command) => command.run(),
        Command::Mcp(command) => command.run(),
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

/// Recognises `HOOK` and `HOOK --host NAME`, which is how hosts call.
fn plain_hook_call(arguments: &[OsString]) -> Option<(Hook, Option<HostName>)> {
    let hook = Hook::named(arguments.get(1)?.to_str()?)?;
    match &arguments[2..] {
        [] => Some((hook, None)),
        [flag, name] if flag == "--host" => {
            Some((hook, Some(HostName(hosts::named(name.to_str()?)?))))
        }
        _ => None,
    }
}

/// The value of `--host`.
#[derive(Clone, Copy)]
struct HostName(&'static dyn Host);

impl ValueEnum for HostName {
    fn value_variants<'a>() -> &'a [Self] {
        hosts::ALL.map(Self).to_vec().leak()
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        Some(PossibleValue::new(self.0.name()))
    }
}

/// The value of `--host`, for a command that can work on several.
#[derive(Clone, Copy)]
enum HostChoice {
    One(&'static dyn Host),
    All,
}

impl ValueEnum for HostChoice {
    fn value_variants<'a>() -> &'a [Self] {
        Vec::from_iter(hosts::ALL.map(Self::One).into_iter().chain([Self::All])).leak()
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        Some(PossibleValue::new(if let Self::One(host) = self { host.name() } else { "all" }))
    }
}

/// Which projects a command lists.
#[derive(clap::Args)]
struct Projects {
    /// Every project
    #[arg(long)]
    all: bool,
    /// The project in this folder [default: the current one]
    #[arg(long, value_name = "FOLDER", conflicts_with = "all")]
    project: Option<PathBuf>,
}

impl Projects {
    fn place(&self, home: &Home) -> Result<Place> {
        chosen_place(home, self.project.as_deref())
    }

    fn scope<'a>(&self, place: &'a Place) -> &'a Scope {
        if self.all { &Scope::All } else { &place.project.scope }
    }
}

/// Which of the history a command lists.
#[derive(clap::Args)]
struct Narrowing {
    /// Only this day and later, such as monday, 2026-01-29 or 'last week'
    #[arg(long, value_name = "DAY")]
    since: Option<String>,
    /// Only this day and earlier
    #[arg(long, value_name = "DAY")]
    until: Option<String>,
    /// Only sessions that were on this git branch at some time
    #[arg(long, value_name = "NAME")]
    branch: Option<String>,
}

impl Narrowing {
    fn days(&self, home: &Home) -> Result<RangeInclusive<Date>> {
        home.days_between(self.since.as_deref(), self.until.as_deref())
    }
}

/// Opens the memory for a command that a person typed, who is told its problems at once.
fn open(dry_run: bool) -> Result<Home> {
    open_after(Thoroughness::Changed, dry_run)
}

fn open_after(thoroughness: Thoroughness, dry_run: bool) -> Result<Home> {
    let home = opening::for_command(Environment::read()?, dry_run, thoroughness);
    for problem in &home.problems {
        terminal::note(problem);
    }
    hosts::settle_prompts(&home);
    Ok(home)
}

/// The same for a command whose output is read by whoever ran it, who may be a model.
fn open_to_read() -> Result<Home> {
    let mut home = open(false)?;
    home.is_read_by_person = hosts::shell_session(&home.env).is_none();
    Ok(home)
}

/// The project that `--project` names, or else the current one.
fn chosen_place(home: &Home, folder: Option<&Path>) -> Result<Place> {
    folder.map_or_else(|| Ok(current_place(home)), |folder| projects::named(home, folder))
}

/// The project that a command is typed in.
fn current_place(home: &Home) -> Place {
    projects::find(home, &hosts::DEFAULT.surroundings(&home.env).folder)
}

/// Says why the command failed, in one line, since a host shows no more.
pub fn report(error: &anyhow::Error) {
    // The message may quote an argument, which may be a person's words.
    trace!("failed, and said why on stderr");
    terminal::note(&text::one_line(&format!("{error:#}")));
}

/// clap would exit with 2, and say it in several lines of which the host shows one.
fn usage(error: &clap::Error) -> Result<ExitCode> {
    if !error.use_stderr() || error.kind() == ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand {
        error.print()?;
        return Ok(ExitCode::from(u8::from(error.use_stderr())));
    }
    let message = error.to_string();
    let paragraphs = message.trim_start_matches("error: ").split("\n\n");
    let cause: Vec<_> = paragraphs
        .take_while(|text| !text.starts_with("Usage:") && !text.starts_with("For more"))
        .collect();
    bail!("{}; see klaus-hook --help", cause.join("; "))
}
