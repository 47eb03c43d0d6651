//! `doctor`'s checks of the data home, the config, the context and the hooks' own record.

mod checks;
mod last_sync;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use jiff::{SignedDuration, Timestamp};

pub use self::checks::Checks;
use self::last_sync::check_sync;
use crate::context::{self, Briefing};
use crate::home::{Busy, Home, Place, Scope, state};
use crate::hook::Hook;
use crate::ingest::SessionState;
use crate::pins::PinFile;
use crate::search::meaning::{Coverage, Model};
use crate::text::{self, count, units};
use crate::trace::OrTrace;
use crate::{log, platform, projects, sessions};

const RECENT: SignedDuration = SignedDuration::from_hours(24);

/// No healthy process keeps the lock for longer than a hook waits for it.
const LOCK_PATIENCE: Duration = Duration::from_secs(2);

/// `briefing` is what a new session in the place would get.
pub fn check(home: &Home, place: &Place, briefing: &Briefing, checks: &mut Checks) {
    check_home(home, checks);
    check_config(home, place, checks);
    check_projects(home, checks);
    check_dates(home, checks);
    check_context(home, briefing, checks);
    check_pins(home, briefing, checks);
    check_meaning(home, checks);
    check_history(home, checks);
    check_sync(home, checks);
}

fn check_home(home: &Home, checks: &mut Checks) {
    if let Err(error) = try_writing(home) {
        let fix =
            "make it writable (chmod u+w), free some space, or set KLAUS_HOME to another folder";
        checks.fault("home", format!("{error:#}"), fix);
    } else if home.root.exists()
        && let Err(error) = home.lock_by(Instant::now() + LOCK_PATIENCE)
        && error.is::<Busy>()
    {
        let fix = "resume or end the klaus-hook that is stopped; `ps ax | grep klaus-hook` shows it with state T";
        checks.fault("home", format!("{error}, so nothing can be logged"), fix);
    }
    checks.otherwise_fine("home", format!("{} is writable", home.root.display()));
}

fn try_writing(home: &Home) -> Result<()> {
    for folder in [home.root.clone(), home.conversations(), home.checkpoints(), home.state()] {
        Home::check_writable(&folder)?;
    }
    for file in
        [home.log(home.today()), home.pins(), home.forgotten()].iter().filter(|file| file.exists())
    {
        platform::open_options()
            .append(true)
            .open(file)
            .with_context(|| format!("cannot write {}", file.display()))?;
    }
    Ok(())
}

fn check_config(home: &Home, place: &Place, checks: &mut Checks) {
    let config = home.config_file();
    let project = place.project.path();
    for problem in &home.problems {
        if Some(problem) == home.env.zone_problem.as_ref() {
            checks.fault("time", problem, "set TZ to a valid zone, or unset it");
        } else if Some(problem) == home.env.trace_problem.as_ref() {
            checks.fault("config", problem, "correct KLAUS_LOG, or unset it");
        } else {
            checks.fault("config", problem, format!("edit {}", config.display()));
        }
    }
    if home.env.disabled {
        checks.fault(
            "config",
            "KLAUS_DISABLE is set, which switches every hook off",
            "unset KLAUS_DISABLE",
        );
    }
    if place.is_excluded {
        let fix = format!("if that is not meant, edit {}", config.display());
        checks.fault(
            "config",
            format!("{project} is under `exclude`, or is a clone of what is, so it has no memory"),
            fix,
        );
    }
    checks.otherwise_fine("config", format!("this folder's project is {project}"));
    checks.otherwise_fine("time", home.env.now.strftime("it is %Y-%m-%d %H:%M %Z").to_string());
}

fn check_projects(home: &Home, checks: &mut Checks) {
    for (path, rivals) in projects::disputes(home) {
        let field = text::encode_field(&path);
        checks.fault(
            "projects",
            format!(
                "some entries or pins name only {path}, where several repositories were ({}), so they go to no other clone and into no export",
                rivals.join(", ")
            ),
            format!(
                "to give them all to one, make `{} {field}` the only line of {} that has that path and no `repo=`; to give it one entry, copy the `repo=` field of a newer one after its `project=`",
                rivals[0],
                home.projects().display()
            ),
        );
    }
}

fn check_dates(home: &Home, checks: &mut Checks) {
    let days = log::days(home).or_trace().unwrap_or_default();
    for day in days.into_iter().filter(|day| sessions::is_ahead(home, *day)) {
        let entries = log::entries_of(home, day, &Scope::All).or_trace().unwrap_or_default();
        let session = entries.into_iter().find_map(|entry| entry.session);
        let whose = session.map(|id| format!(", with session {id},")).unwrap_or_default();
        checks.fault(
            "time",
            format!("{}{whose} is dated in the future, so it counts as the oldest", home.log(day).display()),
            "correct the clock of the machine that wrote it; to drop a session, run: klaus-hook forget --session ID",
        );
    }
}

fn check_context(home: &Home, briefing: &Briefing, checks: &mut Checks) {
    for problem in &briefing.problems {
        checks.fault("context", problem, "correct or remove that file");
    }
    let budget = home.config.profile_budget;
    for file in context::over_budget(&briefing.files, budget) {
        let path = file.path.display();
        let size = units(&file.text);
        checks.fault(
            "context",
            format!(
                "{path} has {size} characters, and is over its share of profile_budget ({budget})"
            ),
            format!("shorten it, or raise profile_budget in {}", home.config_file().display()),
        );
    }
    let sent =
        count(briefing.files.iter().filter(|file| file.skipped.is_none()).count(), "profile file");
    checks.otherwise_fine("context", format!("{sent}; `klaus-hook context --list` shows them"));
}

fn check_pins(home: &Home, briefing: &Briefing, checks: &mut Checks) {
    let path = home.pins();
    if let Some(cut) = briefing
        .context
        .shares
        .iter()
        .find(|share| share.path == path)
        .and_then(|share| share.cut.as_ref())
    {
        let fix = "remove stale pins (klaus-hook pins, then unpin ID), or move lasting ones to USER.md or AGENTS.md";
        checks.fault("pins", format!("the pins no longer fit: a new session lacks {cut}"), fix);
    }
    for heading in
        PinFile::load(home).map(|file| file.false_scopes()).or_trace().unwrap_or_default()
    {
        checks.fine(
            "pins",
            format!(
                "`{heading}` in {} names no folder, so the pins under it hold everywhere",
                path.display()
            ),
        );
    }
}

fn check_meaning(home: &Home, checks: &mut Checks) {
    let Some(model) = Model::in_use(home) else { return };
    match model.ensure_unchanged().and_then(|()| model.coverage(home)) {
        Ok(Coverage { embedded, all }) => checks.fine(
            "meaning",
            format!("{embedded} of {all} exchanges are embedded, with {}", model.name),
        ),
        Err(error) => checks.fault(
            "meaning",
            format!("search goes by words alone: {error:#}"),
            "or run: klaus-hook embed --off",
        ),
    }
}

fn check_history(home: &Home, checks: &mut Checks) {
    let when = |at: Timestamp| home.local(at).strftime("%Y-%m-%d %H:%M:%S").to_string();
    let load = |path: &Path| Some(state::load::<SessionState>(home, path)?.last_runs);
    let paths: Vec<PathBuf> = state::session_paths(home).or_trace().unwrap_or_default();
    let runs: Vec<_> = paths.iter().filter_map(|path| load(path)).collect();
    for hook in Hook::ALL {
        let last = runs
            .iter()
            .filter_map(|runs| Timestamp::from_second(runs[hook.position()]?).ok())
            .max();
        checks.fine(
            hook.subcommand(),
            last.map_or("has never run".to_owned(), |at| format!("last ran {}", when(at))),
        );
    }
    let mut errors = state::errors(home);
    errors.retain(|(at, _)| home.now().duration_since(*at) < RECENT);
    if let Some((at, error)) = errors.last() {
        let errors = count(errors.len(), "hook error");
        checks.fault(
            "errors",
            format!("{errors} in the last day; the latest, at {}, from {error}", when(*at)),
            format!("deal with its cause, then delete {}", state::error_log_path(home).display()),
        );
    }
    checks.otherwise_fine("errors", "none in the last day");
}
