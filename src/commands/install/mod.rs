//! `install` and `uninstall`

pub mod claude_code;
mod pi;

use std::path::PathBuf;

use anyhow::{Context, Result, bail};

use super::app::App;
use super::hook::HostName;
use super::terminal::{self, say};
use crate::host::settings::PROGRAM;
use crate::platform;

#[derive(clap::Args)]
pub struct Target {
    /// Use this folder's .claude/settings.json, which the team shares
    #[arg(long, conflicts_with = "local")]
    project: bool,
    /// Use this folder's .claude/settings.local.json, which is yours alone
    #[arg(long)]
    local: bool,
    /// The program to give memory to
    #[arg(long, value_enum, default_value_t)]
    host: HostName,
    /// Show what would be written, and change nothing
    #[arg(long)]
    dry_run: bool,
}

/// Register the hooks in Claude Code's settings, for all your projects
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  klaus-hook install\n  klaus-hook install --local --trust-memory\n  klaus-hook install --host pi"
)]
pub struct Install {
    #[command(flatten)]
    target: Target,
    /// Also let the model read every project's logs and edit USER.md without asking
    #[arg(long)]
    trust_memory: bool,
}

/// Remove the hooks again, and keep the data
#[derive(clap::Args)]
#[command(after_help = "Example:\n  klaus-hook uninstall --project")]
pub struct Uninstall {
    #[command(flatten)]
    target: Target,
}

impl Target {
    fn app(&self) -> Result<App> {
        if self.host == HostName::Pi && (self.project || self.local) {
            bail!("pi's extension is installed for all projects; leave out --project and --local");
        }
        App::for_person(self.dry_run)
    }

    fn settings_path(&self, app: &App) -> PathBuf {
        let [user, project, local] = claude_code::settings_paths(app);
        match (self.project, self.local) {
            (true, _) => project,
            (_, true) => local,
            _ => user,
        }
    }

    /// Says what was done, or what would be.
    fn report(&self, app: &App, outcome: &str) -> Result<()> {
        terminal::print_plan(&app.home.disk)?;
        Ok(if self.dry_run { say!("This was a dry run, and nothing was written.") } else { say!("{outcome}") }?)
    }
}

impl Install {
    pub fn run(self) -> Result<()> {
        let app = self.target.app()?;
        // Other people's machines read a project's settings, so those name no path.
        let program = if self.target.project { PROGRAM.to_owned() } else { own_path(&app)? };
        let outcome = match self.target.host {
            HostName::ClaudeCode => {
                claude_code::install(&app, &self.target.settings_path(&app), &program, self.trust_memory)?
            }
            HostName::Pi if self.trust_memory => bail!("pi asks for no permissions; leave out --trust-memory"),
            HostName::Pi => pi::install(&app, &program)?,
        };
        if !self.target.dry_run {
            app.home.ensure()?;
        }
        if app.env.find_program(PROGRAM).is_none() {
            let effect =
                if self.target.project { "these hooks cannot run" } else { "the model cannot run `klaus-hook search`" };
            terminal::note(&format!("{PROGRAM} is not on PATH, so {effect} until its folder is added"));
        }
        let home = app.home.root.display();
        self.target.report(
            &app,
            &format!(
                "{outcome}\nNew sessions have memory, kept in {home}. `klaus-hook import` brings in earlier ones."
            ),
        )
    }
}

impl Uninstall {
    pub fn run(self) -> Result<()> {
        let app = self.target.app()?;
        let outcome = match self.target.host {
            HostName::ClaudeCode => claude_code::uninstall(&app, &self.target.settings_path(&app))?,
            HostName::Pi => pi::uninstall(&app)?,
        };
        self.target.report(&app, &format!("{outcome}\nYour memory is kept in {}.", app.home.root.display()))
    }
}

/// A link on PATH is preferred to its target, since a package manager moves the target at each upgrade.
fn own_path(app: &App) -> Result<String> {
    let real = std::env::current_exe()
        .and_then(|path| platform::real_path(&path))
        .context("cannot find this program's own path")?;
    let on_path =
        app.env.find_program(PROGRAM).filter(|found| platform::real_path(found).is_ok_and(|found| found == real));
    let path = on_path.unwrap_or(real);
    let text = path
        .to_str()
        .with_context(|| format!("{} is not valid UTF-8; move the program to another folder", path.display()))?;
    Ok(text.replace(std::path::MAIN_SEPARATOR, "/"))
}
