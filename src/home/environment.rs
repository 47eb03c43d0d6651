//! The variables, the folder and the clock that the process started with.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context, Result};
use jiff::tz::TimeZone;
use jiff::{Timestamp, ZonedDateTime};

use super::UserHome;
use crate::platform;
use crate::trace::{self, OrTrace};

/// Set for the client that `ask` runs. `ask` does that session's work itself, so its hooks stand
/// down.
pub const ASK_VARIABLE: &str = "KLAUS_ASK";

/// On GitHub's runners, one host passes its hooks only the variables that start like the second.
const DISABLING: [&str; 2] = ["KLAUS_DISABLE", "GEMINI_CLI_KLAUS_DISABLE"];

#[derive(Clone)]
pub struct Environment {
    pub started: Instant,
    pub now: ZonedDateTime,
    pub zone_problem: Option<String>,
    pub trace_problem: Option<String>,
    pub user_home: UserHome,
    pub data_home: PathBuf,
    pub folder: PathBuf,
    pub temp_folder: PathBuf,
    pub mode: Option<String>,
    pub disabled: bool,
    pub inside_ask: bool,
}

impl Environment {
    pub fn read() -> Result<Self> {
        let started = Instant::now();
        let home = variable(platform::HOME_VARIABLE).map(PathBuf::from).or_else(dirs::home_dir);
        let home = home.or_else(|| variable("KLAUS_HOME").map(PathBuf::from));
        let home = home.context("cannot find your home folder; set HOME or KLAUS_HOME")?;
        let user_home = UserHome(platform::resolved(&home));
        let trace_problem = variable("KLAUS_LOG").and_then(|path| {
            let path = user_home.expand(path);
            let error = trace::start(&path).err()?;
            Some(format!("cannot write KLAUS_LOG={} ({error}); name another file", path.display()))
        });
        let folder = std::env::current_dir().or_trace().unwrap_or_else(|| user_home.0.clone());
        let data_home = variable("KLAUS_HOME").unwrap_or_else(|| "~/.klausbot".into());

        let zone = local_zone();
        let zone_problem = zone.is_none().then(|| {
            let setting = match text("TZ") {
                Some(name) => format!("the time zone TZ={name}"),
                None => "the system's time zone".to_owned(),
            };
            format!(
                "{setting} is unknown, so times are in UTC; set TZ to a name such as Europe/London"
            )
        });
        let now = match text("KLAUS_NOW") {
            Some(time) => {
                time.parse().context("KLAUS_NOW must be a time such as 2026-01-29T09:15:23Z")?
            }
            None => Timestamp::now(),
        };
        Ok(Self {
            started,
            now: now.to_zoned_datetime(zone.unwrap_or(TimeZone::UTC)),
            zone_problem,
            trace_problem,
            data_home: folder.join(user_home.expand(data_home)),
            temp_folder: std::env::temp_dir(),
            mode: text("KLAUS_MODE"),
            disabled: DISABLING.into_iter().filter_map(text).any(|value| is_switched_on(&value)),
            inside_ask: variable(ASK_VARIABLE).is_some(),
            user_home,
            folder,
        })
    }

    /// The same environment with the clock moved on, for a command that has waited.
    pub fn later(&self) -> Self {
        let now = self.now.checked_add(self.started.elapsed()).unwrap_or_else(|_| self.now.clone());
        Self { started: Instant::now(), now, ..self.clone() }
    }

    /// Another program's variable, such as a host's. An empty one counts as unset.
    pub fn variable(&self, name: &str) -> Option<String> {
        text(name)
    }

    /// The path that such a variable holds.
    pub fn path_variable(&self, name: &str) -> Option<PathBuf> {
        variable(name).map(|path| self.resolve(path))
    }

    /// A path as a person or a host wrote it, made absolute.
    pub fn resolve(&self, path: impl AsRef<Path>) -> PathBuf {
        self.folder.join(self.user_home.expand(path))
    }

    /// What a shell would run for this bare name.
    pub fn find_program(&self, name: &str) -> Option<PathBuf> {
        let found = which::which_in(name, variable("PATH"), &self.folder).or_trace()?;
        Some(self.folder.join(found))
    }
}

/// The variables that must reach a hook, each with the name under which a host's settings can copy it.
pub const COPIED_VARIABLES: [(&str, &str); 2] =
    [("KLAUS_DISABLE", "HOSTS_KLAUS_DISABLE"), ("KLAUS_HOME", "HOSTS_KLAUS_HOME")];

/// How the value of a switch such as `KLAUS_DISABLE` is read.
pub fn is_switched_on(value: &str) -> bool {
    !["", "0", "false", "no", "n", "off"].contains(&&*value.trim().to_lowercase())
}

fn variable(name: &str) -> Option<OsString> {
    // An old host leaves `${NAME:-}` in the copy as it is written.
    let copy = || {
        let (_, copy) = COPIED_VARIABLES.into_iter().find(|(original, _)| *original == name)?;
        std::env::var_os(copy).filter(|value| !value.as_encoded_bytes().starts_with(b"${"))
    };
    std::env::var_os(name).or_else(copy).filter(|value| !value.is_empty())
}

fn text(name: &str) -> Option<String> {
    variable(name).map(|value| value.to_string_lossy().into_owned())
}

/// Reads the one zone file directly: jiff's own lookup lists the whole database first, which
/// doubles start-up.
fn local_zone() -> Option<TimeZone> {
    let from_file = |path: &Path| {
        TimeZone::tzif("local", &platform::read_start(path, u64::MAX).or_trace()?).or_trace()
    };
    let Some(name) = std::env::var_os("TZ") else {
        // A container often has no zone at all, and means UTC by that.
        let file = Path::new("/etc/localtime");
        let unset = || file.symlink_metadata().is_err().then_some(TimeZone::UTC);
        return from_file(file).or_else(|| TimeZone::try_system().or_trace()).or_else(unset);
    };
    match name.to_string_lossy().trim_start_matches(':') {
        "" | "UTC" => Some(TimeZone::UTC),
        name => from_file(&Path::new("/usr/share/zoneinfo").join(name))
            .or_else(|| TimeZone::try_system().or_trace())
            .or_else(|| with_usual_summer(name)),
    }
}

/// A zone such as `CET-1CEST` does not say when its summer time is. The C library then assumes the
/// dates of the United States, which is wrong for Europe's zones.
fn with_usual_summer(name: &str) -> Option<TimeZone> {
    let dates = match name.get(..3)? {
        "WET" | "GMT" => "M3.5.0/1,M10.5.0/2",
        "CET" | "MET" => "M3.5.0/2,M10.5.0/3",
        "EET" => "M3.5.0/3,M10.5.0/4",
        _ => "M3.2.0,M11.1.0",
    };
    TimeZone::posix(&format!("{name},{dates}")).or_trace()
}

#[cfg(test)]
impl super::Home {
    /// A data home in a scratch folder, for which no variable is read.
    pub fn for_test(folder: &Path) -> Self {
        let env = Environment {
            started: Instant::now(),
            now: Timestamp::UNIX_EPOCH.to_zoned_datetime(TimeZone::UTC),
            zone_problem: None,
            trace_problem: None,
            user_home: UserHome(folder.to_owned()),
            data_home: folder.to_owned(),
            folder: folder.to_owned(),
            temp_folder: folder.to_owned(),
            mode: None,
            disabled: false,
            inside_ask: false,
        };
        Self::open(env, false)
    }
}
