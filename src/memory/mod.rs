//! The engine. It prints nothing and names no host.
//!
//! [`Memory`] reads. Taking the lock gives a [`Writer`], and only that can change the data home.

mod brief;
mod files;
mod forget;
mod health;
mod hook;
mod import;
mod index;
#[cfg(test)]
mod layout_tests;
mod logs;
mod overview;
mod pins;
mod projects;
mod recall;
mod record;
mod scrub;
mod search;
mod session;
mod sessions;
mod sync;
mod transcript;

use std::cell::OnceCell;
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use jiff::Timestamp;
use jiff::civil::{Date, DateTime};

pub use self::brief::{Briefing, Source, Surroundings};
pub use self::files::WantedFile;
pub use self::forget::Selection;
pub use self::hook::{Answer, Call, LoadedFiles, Wants};
pub use self::import::{ImportOptions, Importable, Tally};
pub use self::logs::ShownEntry;
pub use self::overview::{Overview, ProjectSummary};
pub use self::pins::{NewPin, PinCommand};
pub use self::search::{Found, Hits, HostFilter, Search};
pub use self::sessions::{ListedSession, Unknown, narration_among};
pub use self::sync::{Moved, Report, SyncOptions, SyncStep};
pub use self::transcript::{
    Cursor, LINE_LIMIT_MIB, Line, Position, Transcript, TranscriptFile, TranscriptFormat,
};
use crate::environment::Environment;
use crate::model::Config;
use crate::redact::Filter;
pub use crate::store::project::Place;
use crate::store::{self, Busy, Home, Lock, Planned};
use crate::trace::trace;

/// A person can wait longer than a hook may.
const LOCK_PATIENCE: Duration = Duration::from_secs(30);

pub struct Memory {
    pub env: Environment,
    pub config: Config,
    /// What is wrong with the config or the environment. None of it stops a command.
    pub problems: Vec<String>,
    home: Home,
    filter: Filter,
    survey: OnceCell<Vec<store::remotes::Clone>>,
}

/// The memory while this process holds its lock.
pub struct Writer<'a> {
    memory: &'a Memory,
    lock: Lock<'a>,
}

impl Deref for Writer<'_> {
    type Target = Memory;

    fn deref(&self) -> &Memory {
        self.memory
    }
}

impl Memory {
    /// In a dry run every write is held back, for [`Self::take_plan`] to show.
    pub fn open(env: Environment, dry_run: bool) -> Self {
        let home = Home::new(env.data_home.clone(), dry_run);
        let (mut config, mut problems) =
            store::config::load(&home, &env.user_home, env.mode.as_deref());
        let filter = Filter::new(&config.redact).unwrap_or_else(|problem| {
            config.privacy_unreadable = true;
            problems.push(format!("{} {problem}", home.config().display()));
            Filter::default()
        });
        if config.privacy_unreadable {
            problems.push(
                "nothing is being recorded until `exclude` and `redact` in the config can be read"
                    .into(),
            );
        }
        problems.extend(env.zone_problem.iter().chain(&env.trace_problem).cloned());
        Self { env, config, problems, home, filter, survey: OnceCell::new() }
    }

    /// Takes the lock, for a command that a person waits for, and creates the home on its first
    /// use.
    pub fn writer(&self) -> Result<Writer<'_>> {
        self.writer_within(LOCK_PATIENCE)
    }

    /// The same for a request to a server, which would rather be answered than wait.
    pub fn writer_soon(&self) -> Result<Writer<'_>> {
        self.writer_within(LOCK_PATIENCE / 10)
    }

    fn writer_within(&self, patience: Duration) -> Result<Writer<'_>> {
        let writer = self.writer_by(Instant::now() + patience).map_err(|error| {
            match error.downcast::<Busy>() {
                Ok(busy) => anyhow::Error::from(busy.with_advice()),
                Err(error) => error,
            }
        })?;
        writer.lock.ensure_home()?;
        Ok(writer)
    }

    fn writer_by(&self, deadline: Instant) -> Result<Writer<'_>> {
        let lock = Lock::acquire(&self.home, deadline)?;
        trace!("took the lock");
        lock.mend(self.today());
        Ok(Writer { memory: self, lock })
    }

    /// Creates the home on its first use. After that it does not even take the lock.
    pub fn ensure_home(&self) -> Result<()> {
        if self.home.is_created() { Ok(()) } else { self.writer().map(drop) }
    }

    /// Adds the identity files that are missing, and returns them.
    pub fn create_home(&self) -> Result<Vec<PathBuf>> {
        self.writer_by(Instant::now() + LOCK_PATIENCE)?.lock.create_home()
    }

    pub fn root(&self) -> &Path {
        &self.home.root
    }

    pub fn take_plan(&self) -> Vec<Planned> {
        self.home.take_plan()
    }

    pub fn today(&self) -> Date {
        self.env.now.date()
    }

    fn now(&self) -> Timestamp {
        self.env.now.timestamp()
    }

    fn local(&self, at: Timestamp) -> DateTime {
        self.env.now.time_zone().to_datetime(at)
    }

    pub fn day_named(&self, name: &str) -> Result<Date> {
        crate::search::parse_day(name, self.today()).with_context(|| {
            format!("`{name}` is not a day; write today, yesterday, a weekday or a date such as 2026-01-29")
        })
    }

    /// Whether a session in this place has no memory at all.
    pub fn is_off_record(&self, place: &Place) -> bool {
        self.env.disabled || place.is_excluded(&self.config)
    }

    /// Refuses to go on while the config cannot say what must not be stored.
    pub fn require_privacy(&self) -> Result<()> {
        if self.config.privacy_unreadable {
            bail!("fix {} first, then run this again", self.home.config().display());
        }
        Ok(())
    }
}
