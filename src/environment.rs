//! The variables, the folder and the clock, read once so that everything else is a function of its arguments.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context, Result};
use jiff::tz::TimeZone;
use jiff::{Timestamp, ZonedDateTime};

use crate::model::UserHome;
use crate::platform;

/// Set for the `claude` that `ask` runs. `ask` does that session's work itself, so its hooks stand down.
pub const ASK_VARIABLE: &str = "KLAUS_ASK";

#[derive(Clone)]
pub struct Environment {
    pub started: Instant,
    pub now: ZonedDateTime,
    pub zone_problem: Option<String>,
    pub user_home: UserHome,
    pub data_home: PathBuf,
    pub folder: PathBuf,
    pub temp_folder: PathBuf,
    pub search_path: OsString,
    pub mode: Option<String>,
    pub disabled: bool,
    pub inside_ask: bool,
    /// Set by Claude Code, and only for hooks.
    pub claude_project: Option<PathBuf>,
    pub claude_agent: Option<String>,
    pub claude_config: PathBuf,
    pub pi_config: PathBuf,
}

impl Environment {
    pub fn read() -> Result<Self> {
        let started = Instant::now();
        let home = variable(platform::HOME_VARIABLE).map(PathBuf::from).or_else(dirs::home_dir);
        let home = home.or_else(|| variable("KLAUS_HOME").map(PathBuf::from));
        let home = home.context("cannot find your home folder; set HOME or KLAUS_HOME")?;
        let user_home = UserHome(platform::real_path(&home).unwrap_or(home));
        let folder = std::env::current_dir().unwrap_or_else(|_| user_home.0.clone());
        let path =
            |name, default: &str| folder.join(user_home.expand(variable(name).unwrap_or_else(|| default.into())));

        let zone = local_zone();
        let zone_problem = zone.is_none().then(|| {
            let setting =
                text("TZ").map_or("the system's time zone".to_owned(), |name| format!("the time zone TZ={name}"));
            format!("{setting} is unknown, so times are in UTC; set TZ to a name such as Europe/London")
        });
        let now = match text("KLAUS_NOW") {
            Some(time) => time.parse().context("KLAUS_NOW must be a time such as 2026-01-29T09:15:23Z")?,
            None => Timestamp::now(),
        };
        Ok(Self {
            started,
            now: now.to_zoned_datetime(zone.unwrap_or(TimeZone::UTC)),
            zone_problem,
            data_home: path("KLAUS_HOME", "~/.klausbot"),
            claude_config: path("CLAUDE_CONFIG_DIR", "~/.claude"),
            pi_config: path("PI_CODING_AGENT_DIR", "~/.pi/agent"),
            temp_folder: std::env::temp_dir(),
            search_path: variable("PATH").unwrap_or_default(),
            mode: text("KLAUS_MODE"),
            disabled: text("KLAUS_DISABLE")
                .is_some_and(|value| !["0", "false", "no"].contains(&&*value.to_lowercase())),
            inside_ask: variable(ASK_VARIABLE).is_some(),
            claude_project: variable("CLAUDE_PROJECT_DIR").map(PathBuf::from),
            claude_agent: text("AI_AGENT"),
            user_home,
            folder,
        })
    }

    /// The same environment with the clock moved on, for a command that has waited.
    pub fn later(&self) -> Self {
        let now = self.now.checked_add(self.started.elapsed()).unwrap_or_else(|_| self.now.clone());
        Self { started: Instant::now(), now, ..self.clone() }
    }

    /// What a shell would run for this bare name.
    pub fn find_program(&self, name: &str) -> Option<PathBuf> {
        std::env::split_paths(&self.search_path)
            .flat_map(|folder| {
                platform::PROGRAM_SUFFIXES.iter().map(move |suffix| folder.join(format!("{name}{suffix}")))
            })
            .map(|path| self.folder.join(path))
            .find(|path| path.metadata().is_ok_and(|metadata| platform::is_executable(&metadata)))
    }
}

fn variable(name: &str) -> Option<OsString> {
    std::env::var_os(name).filter(|value| !value.is_empty())
}

fn text(name: &str) -> Option<String> {
    variable(name).map(|value| value.to_string_lossy().into_owned())
}

/// Reads the one zone file directly: jiff's own lookup lists the whole database first, which doubles start-up.
fn local_zone() -> Option<TimeZone> {
    let from_file = |path: &Path| TimeZone::tzif("local", &platform::read_start(path, u64::MAX).ok()?).ok();
    let Some(name) = std::env::var_os("TZ") else {
        // A container often has no zone at all, and means UTC by that.
        let file = Path::new("/etc/localtime");
        let unset = || file.symlink_metadata().is_err().then_some(TimeZone::UTC);
        return from_file(file).or_else(|| TimeZone::try_system().ok()).or_else(unset);
    };
    match name.to_string_lossy().trim_start_matches(':') {
        "" | "UTC" => Some(TimeZone::UTC),
        name => from_file(&Path::new("/usr/share/zoneinfo").join(name)).or_else(|| TimeZone::try_system().ok()),
    }
}
