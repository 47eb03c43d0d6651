//! `context`

use std::path::PathBuf;

use anyhow::Result;
use serde::Serialize;

use super::app::App;
use super::memory::{self, Audience, Briefing};
use super::terminal::{self, BOLD, DIM, paint, say};
use crate::context::{self, Share};
use crate::host::{CLAUDE_CODE_CAP, Host};
use crate::model::text::units;

/// Print what a new session in this folder would get
///
/// Long files come whole here. A hook sends them over several prompts.
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  klaus-hook context --list\n  claude --append-system-prompt \"$(klaus-hook context)\""
)]
pub struct Context {
    /// Show each source, its share of the first call, and why it is in, cut or out
    #[arg(long)]
    list: bool,
    /// Print that list as JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Source {
    name: String,
    path: PathBuf,
    /// In UTF-16 units.
    size: usize,
    /// What it takes of the first call, tags included.
    sent: usize,
    status: &'static str,
    reason: String,
}

impl Context {
    pub fn run(self) -> Result<()> {
        let app = App::for_person(false)?;
        let place = app.place(None);
        if app.env.disabled || place.is_excluded(&app.config) {
            terminal::note("a session here gets no context, because of KLAUS_DISABLE or `exclude`");
            return if self.json { terminal::print("[]\n") } else { Ok(()) };
        }
        if let Err(error) = app.home.ensure() {
            terminal::note(&format!("{error:#}"));
        }
        let delivery = if self.list || self.json { Host::CLAUDE_CODE } else { Host::HEADLESS }.delivery;
        let briefing = memory::brief(
            &app,
            &place,
            Host { delivery, reads_claude_files: app.env.claude_project.is_some() },
            Audience::default(),
        );
        briefing.problems.iter().for_each(|problem| terminal::note(problem));
        if self.json {
            return terminal::print_json(&sources(&app, &briefing));
        } else if !self.list {
            return terminal::print_stored(&(briefing.context.text + "\n"));
        }
        say!("{}", paint(BOLD, format_args!("{:<14}{:>7} {:>6}  STATUS  PATH", "SOURCE", "SIZE", "SHARE")))?;
        for Source { name, path, size, sent, status, reason } in sources(&app, &briefing) {
            let share = 100.0 * sent as f64 / CLAUDE_CODE_CAP as f64;
            let row = format!("{name:<14}{size:>7} {share:>5.1}%  {status:<6}  {}", path.display());
            say!("{}  {}", terminal::harmless(&row), paint(DIM, format_args!("({reason})")))?;
        }
        let used = units(&briefing.context.text);
        Ok(say!(
            "\nProject {}. The first call takes {used} of {CLAUDE_CODE_CAP} UTF-16 units.",
            terminal::harmless(&place.project.name)
        )?)
    }
}

fn sources(app: &App, briefing: &Briefing) -> Vec<Source> {
    let row = |share: &Share| {
        let (status, reason) = match &share.cut {
            Some(cut) => ("cut", format!("no room for {cut}")),
            None if share.wanted == 0 => ("out", "there is nothing yet".to_owned()),
            None => ("in", "it fits".to_owned()),
        };
        Source {
            name: share.name.clone(),
            path: share.path.clone(),
            size: share.wanted,
            sent: share.sent,
            status,
            reason,
        }
    };
    let shares = &briefing.context.shares;
    let over_budget: Vec<_> =
        context::over_budget(&briefing.files, app.config.profile_budget).map(|file| &file.path).collect();
    let files = briefing.files.iter().map(|file| match shares.iter().find(|share| share.path == file.path) {
        Some(share) => {
            let mut source = Source { size: units(&file.text), ..row(share) };
            source.reason += match share.cut {
                _ if over_budget.contains(&&file.path) => "; its end is past profile_budget",
                Some(_) => "; the rest follows on the next prompts",
                None => "",
            };
            source
        }
        None => {
            let size = file.path.metadata().map_or(0, |metadata| metadata.len() as usize);
            let reason = file.skipped.as_ref().map(ToString::to_string).unwrap_or_default();
            Source { name: file.name(), path: file.path.clone(), size, sent: 0, status: "out", reason }
        }
    });
    let mut others = shares.iter().filter(|share| briefing.files.iter().all(|file| file.path != share.path)).map(row);
    let guidance = others.next();
    guidance.into_iter().chain(files).chain(others).collect()
}
