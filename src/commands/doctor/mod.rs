//! `doctor`

mod registration;

use std::path::Path;
use std::process::ExitCode;

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};
use serde::Serialize;

use super::app::App;
use super::memory::{self, Audience, Session};
use super::terminal::{self, BAD, GOOD, harmless, paint, say};
use crate::environment::Environment;
use crate::host::{Hook, Host};
use crate::model::text::{count, units};
use crate::store::{Home, state};
use crate::{context, platform};

const RECENT: SignedDuration = SignedDuration::from_hours(24);

/// Find out why memory is not working, and how to fix it
///
/// Exits with 1 if it finds a fault.
#[derive(clap::Args)]
#[command(
    after_help = "Run it in the project whose sessions lack memory. Example:\n  cd ~/code/app && klaus-hook doctor"
)]
pub struct Doctor {
    /// Print the checks as a JSON array
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Check {
    topic: &'static str,
    ok: bool,
    finding: String,
    fix: Option<String>,
}

#[derive(Default)]
struct Checks(Vec<Check>);

impl Checks {
    fn fine(&mut self, topic: &'static str, finding: impl Into<String>) {
        self.0.push(Check { topic, ok: true, finding: finding.into(), fix: None });
    }

    fn fault(&mut self, topic: &'static str, finding: impl Into<String>, fix: impl Into<String>) {
        self.0.push(Check { topic, ok: false, finding: finding.into(), fix: Some(fix.into()) });
    }

    /// Says that all is well with the topic, unless a fault was found in it.
    fn otherwise_fine(&mut self, topic: &'static str, finding: impl Into<String>) {
        if self.0.iter().all(|check| check.topic != topic || check.ok) {
            self.fine(topic, finding);
        }
    }
}

impl Doctor {
    pub fn run(self) -> Result<ExitCode> {
        let app = App::new(Environment::read()?, false);
        let mut checks = Checks::default();
        for check in [registration::check, data_home, config, profile, history] {
            check(&app, &mut checks);
        }
        let faults = checks.0.iter().filter(|check| !check.ok).count();
        if self.json {
            terminal::print_json(&checks.0)?;
        } else {
            for Check { topic, ok, finding, fix } in &checks.0 {
                say!(
                    "{} {topic}: {}",
                    if *ok { paint(GOOD, "ok   ") } else { paint(BAD, "FAULT") },
                    harmless(finding)
                )?;
                fix.iter().try_for_each(|fix| say!("      fix: {}", harmless(fix)))?;
            }
            say!(
                "\n{}",
                if faults == 0 { "All is well.".to_owned() } else { format!("Found {}.", count(faults, "fault")) }
            )?;
        }
        Ok(ExitCode::from(u8::from(faults > 0)))
    }
}

fn data_home(app: &App, checks: &mut Checks) {
    let home = &app.home;
    let folders = [home.root.clone(), home.conversations(), home.checkpoints(), home.state()];
    let files = [home.log(app.today()), home.pins(), home.forgotten()];
    let can_append = |file: &Path| {
        platform::open_options()
            .append(true)
            .open(file)
            .map(drop)
            .map_err(|error| anyhow::anyhow!("cannot write {}: {error}", file.display()))
    };
    let mut results = folders
        .iter()
        .map(|folder| Home::check_writable(folder))
        .chain(files.iter().filter(|file| file.exists()).map(|file| can_append(file)));
    if let Some(error) = results.find_map(Result::err) {
        checks.fault(
            "home",
            format!("{error:#}"),
            "make it writable (chmod u+w), free some space, or set KLAUS_HOME to another folder",
        );
    }
    checks.otherwise_fine("home", format!("{} is writable", home.root.display()));
}

fn config(app: &App, checks: &mut Checks) {
    for problem in &app.problems {
        match Some(problem) == app.env.zone_problem.as_ref() {
            true => checks.fault("time", problem, "set TZ to a valid zone, or unset it"),
            false => checks.fault("config", problem, format!("edit {}", app.home.config().display())),
        }
    }
    if app.env.disabled {
        checks.fault("config", "KLAUS_DISABLE is set, which switches every hook off", "unset KLAUS_DISABLE");
    }
    let place = app.place(None);
    if place.is_excluded(&app.config) {
        checks.fault(
            "config",
            format!("{} is under `exclude`, so it has no memory", place.project.name),
            format!("if that is not meant, edit {}", app.home.config().display()),
        );
    }
    checks.otherwise_fine("config", format!("this folder's project is {}", place.project.name));
    checks.otherwise_fine("time", app.env.now.strftime("it is %Y-%m-%d %H:%M %Z").to_string());
}

fn profile(app: &App, checks: &mut Checks) {
    let briefing = memory::brief(app, &app.place(None), Host::CLAUDE_CODE, Audience::default());
    for problem in &briefing.problems {
        checks.fault("context", problem, "correct or remove that file");
    }
    let budget = app.config.profile_budget;
    for file in context::over_budget(&briefing.files, budget) {
        let finding = format!(
            "{} has {} characters, and is over its share of profile_budget ({budget})",
            file.path.display(),
            units(&file.text)
        );
        checks.fault(
            "context",
            finding,
            format!("shorten it, or raise profile_budget in {}", app.home.config().display()),
        );
    }
    let sent = briefing.files.iter().filter(|file| file.skipped.is_none()).count();
    checks
        .otherwise_fine("context", format!("{}; `klaus-hook context --list` shows them", count(sent, "profile file")));
}

fn history(app: &App, checks: &mut Checks) {
    let when = |at: Timestamp| app.local(at).strftime("%Y-%m-%d %H:%M:%S").to_string();
    let sessions =
        state::session_paths(&app.home).into_iter().filter_map(|path| state::load::<Session>(&app.home, &path));
    let runs: Vec<_> = sessions.map(|session| session.last_runs).collect();
    for hook in Hook::ALL {
        let last = runs.iter().filter_map(|runs| Timestamp::from_second(runs[hook as usize]?).ok()).max();
        checks.fine(hook.subcommand(), last.map_or("has never run".to_owned(), |at| format!("last ran {}", when(at))));
    }
    let mut errors = state::errors(&app.home);
    errors.retain(|(at, _)| app.env.now.timestamp().duration_since(*at) < RECENT);
    if let Some((at, error)) = errors.last() {
        let finding = format!(
            "{} in the last day; the latest, at {}, from {error}",
            count(errors.len(), "hook error"),
            when(*at)
        );
        checks.fault(
            "errors",
            finding,
            format!("deal with its cause, then delete {}", state::error_log_path(&app.home).display()),
        );
    }
    checks.otherwise_fine("errors", "none in the last day");
}
