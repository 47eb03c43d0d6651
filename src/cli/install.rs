//! `install` and `uninstall`

use std::path::PathBuf;

use anyhow::{Context, Result, anyhow};

use super::HostChoice;
use super::terminal::{self, harmless, say};
use crate::home::{Disk, Environment, Home, servers};
use crate::hosts::{self, Host, Level, PROGRAM, Setup};
use crate::platform;
use crate::trace::OrTrace;

#[derive(clap::Args)]
pub struct Target {
    /// Use this folder's .claude/settings.json, which the team shares
    #[arg(long, conflicts_with = "local")]
    project: bool,
    /// Use this repository's .claude/settings.local.json, which is yours alone
    #[arg(long)]
    local: bool,
    /// The program to give memory to, or all that are found
    #[arg(long, value_enum, default_value = "claude-code")]
    host: HostChoice,
    /// Show what would be written, and change nothing
    #[arg(long)]
    dry_run: bool,
}

/// Give Claude Code or another agent memory, for all your projects
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  klaus-hook install\n  klaus-hook install --local --no-mcp\n  klaus-hook install --host codex\n  klaus-hook install --host all"
)]
pub struct Install {
    #[command(flatten)]
    target: Target,
    /// Also let the model read every project's logs and edit USER.md without asking
    #[arg(long)]
    trust_memory: bool,
    /// Register the MCP server with --project too. Everywhere else that is the default
    #[arg(long)]
    mcp: bool,
    /// Leave out the MCP server, with which the model can search this project's past
    #[arg(long, conflicts_with = "mcp")]
    no_mcp: bool,
}

/// Remove the hooks again, and keep the data
#[derive(clap::Args)]
#[command(after_help = "Example:\n  klaus-hook uninstall --project")]
pub struct Uninstall {
    #[command(flatten)]
    target: Target,
}

impl Target {
    fn level(&self) -> Level {
        match (self.project, self.local) {
            (true, _) => Level::Project,
            (_, true) => Level::Local,
            _ => Level::User,
        }
    }

    /// Makes a change to each host's files, and says what was done or what would be. One host's
    /// failure does not keep the others from their change.
    fn change(
        &self,
        setup: &Setup,
        is_meant: impl Fn(&dyn Host) -> bool,
        change: impl Fn(&dyn Host, &Setup) -> Result<String>,
    ) -> Result<()> {
        let mut chosen = match self.host {
            HostChoice::One(host) => vec![host],
            HostChoice::All => hosts::ALL.into_iter().filter(|host| is_meant(*host)).collect(),
        };
        if chosen.is_empty() {
            chosen.push(hosts::DEFAULT);
        }
        let mut failures = Vec::new();
        for host in chosen {
            let is_bystander = matches!(self.host, HostChoice::All) && !host.is_default();
            match change(
                host,
                &Setup { trusts_memory: setup.trusts_memory && !is_bystander, ..*setup },
            ) {
                Ok(_) if self.dry_run => terminal::print_plan(setup.disk.take_plan())?,
                Ok(outcome) => say!("{}", harmless(&outcome))?,
                Err(error) => failures.push(format!("{error:#}")),
            }
        }
        if failures.is_empty() { Ok(()) } else { Err(anyhow!(failures.join("; "))) }
    }

    fn note_server(&self, home: &Home, host: &dyn Host, is_registered: bool) {
        let folder = if self.level() == Level::User {
            PathBuf::new()
        } else {
            super::current_place(home).checkout
        };
        let note = || servers::note(&home.lock()?, host.name(), &folder, is_registered);
        if !self.dry_run && (is_registered || home.is_created()) {
            note().or_trace();
        }
    }

    fn conclude(&self, outcome: &str) -> Result<()> {
        let dry = "This was a dry run, and nothing was written.";
        Ok(say!("{}", harmless(if self.dry_run { dry } else { outcome }))?)
    }
}

impl Install {
    pub fn run(self) -> Result<()> {
        let home = super::open(self.target.dry_run)?;
        let disk = Disk::new(self.target.dry_run);
        let env = &home.env;
        let root = home.root.display();
        // Other people's machines read a project's settings, so those name no path.
        let program = if self.target.project { PROGRAM.to_owned() } else { own_path(env)? };
        let setup = Setup {
            env,
            disk: &disk,
            level: self.target.level(),
            trusts_memory: self.trust_memory,
        };
        let is_meant = |host: &dyn Host| host.is_default() || hosts::is_used(host, env);
        self.target.change(&setup, is_meant, |host, setup| {
            let hooks = host.hooks(setup).install(&program)?;
            Ok(if self.mcp || !self.no_mcp && !self.target.project {
                let server = host.server(setup).install(&program)?;
                self.target.note_server(&home, host, true);
                format!("{hooks}\n{server}")
            } else {
                hooks
            })
        })?;
        home.ensure_created()?;

        let (flag, is_default) = match self.target.host {
            HostChoice::One(host) if host.is_default() => (String::new(), true),
            HostChoice::One(host) => (format!(" --host {}", host.name()), false),
            HostChoice::All => (" --host all".to_owned(), false),
        };
        let mut outcome = format!(
            "New sessions have memory, kept in {root}. `klaus-hook import{flag}` brings in earlier ones.\nThe assistant is called Klaus; change the name in {}.",
            home.identity().join("IDENTITY.md").display()
        );
        let lacks_memory =
            |host: &&dyn Host| hosts::is_used(*host, env) && !host.hooks(&setup).is_installed();
        let others: Vec<_> = hosts::ALL
            .into_iter()
            .skip(1)
            .filter(lacks_memory)
            .map(|host| format!("{} (--host {})", host.title(), host.name()))
            .collect();
        if is_default && !others.is_empty() {
            outcome += &format!(
                "\nAlso found: {}. `klaus-hook install --host all` gives them the same memory.",
                others.join(", ")
            );
        }
        self.target.conclude(&outcome)?;
        if env.find_program(PROGRAM).is_none() {
            let effect = if self.target.project {
                "these hooks cannot run"
            } else {
                "the model cannot run `klaus-hook search`"
            };
            terminal::note(&format!(
                "{PROGRAM} is not on PATH, so {effect} until its folder is added"
            ));
        }
        Ok(())
    }
}

impl Uninstall {
    pub fn run(self) -> Result<()> {
        let home = super::open(self.target.dry_run)?;
        let disk = Disk::new(self.target.dry_run);
        let setup =
            Setup { env: &home.env, disk: &disk, level: self.target.level(), trusts_memory: false };
        let is_installed = |host: &dyn Host| host.hooks(&setup).is_installed();
        self.target.change(&setup, is_installed, |host, setup| {
            let had_hooks = is_installed(host);
            let server = host.server(setup).uninstall()?;
            self.target.note_server(&home, host, false);
            // Where both are in one file, the hooks go with the server.
            if had_hooks != is_installed(host) {
                return Ok(server);
            }
            Ok(format!("{}\n{server}", host.hooks(setup).uninstall()?).trim_end().to_owned())
        })?;
        let left: Vec<_> = hosts::ALL
            .into_iter()
            .filter(|host| host.hooks(&setup).is_installed())
            .map(Host::title)
            .collect();
        let mut outcome = format!("Your memory is kept in {}.", home.root.display());
        if !left.is_empty() {
            outcome += &format!(
                "\nIt is still installed in {}. `klaus-hook uninstall --host all` removes it there, and `klaus-hook doctor` says from which files.",
                left.join(", ")
            );
        }
        self.target.conclude(&outcome)
    }
}

/// A link on PATH is preferred to its target, since a package manager moves the target at each
/// upgrade.
fn own_path(env: &Environment) -> Result<String> {
    let real = std::env::current_exe().and_then(|path| platform::real_path(&path));
    let real = real.context("cannot find this program's own path")?;
    let on_path = env
        .find_program(PROGRAM)
        .filter(|found| platform::real_path(found).is_ok_and(|found| found == real));
    let path = on_path.unwrap_or(real);
    let not_utf8 =
        || format!("{} is not valid UTF-8; move the program to another folder", path.display());
    Ok(path.to_str().with_context(not_utf8)?.replace(std::path::MAIN_SEPARATOR, "/"))
}
