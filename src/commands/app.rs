//! What every command starts from: the environment, the data home and its config.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use jiff::Timestamp;
use jiff::civil::{Date, DateTime};

use super::terminal;
use crate::capture::Filter;
use crate::environment::Environment;
use crate::model::Config;
use crate::search;
use crate::store::pins::PinFile;
use crate::store::project::Place;
use crate::store::{self, Disk, Home, Lock};

/// A person can wait longer than a hook may.
const LOCK_PATIENCE: Duration = Duration::from_secs(30);

pub struct App {
    pub env: Environment,
    pub home: Home,
    pub config: Config,
    pub filter: Filter,
    /// What is wrong with the config or the time zone. None of it stops a command.
    pub problems: Vec<String>,
}

impl App {
    pub fn new(env: Environment, dry_run: bool) -> Self {
        let home = Home { root: env.data_home.clone(), disk: Disk::new(dry_run) };
        let (mut config, mut problems) = store::config::load(&home, &env.user_home, env.mode.as_deref());
        let filter = Filter::new(&config.redact).unwrap_or_else(|problem| {
            config.privacy_unreadable = true;
            problems.push(format!("{} {problem}", home.config().display()));
            Filter::default()
        });
        if config.privacy_unreadable {
            problems
                .push("nothing is being recorded until `exclude` and `redact` in the config can be read".to_owned());
        }
        problems.extend(env.zone_problem.clone());
        Self { env, home, config, filter, problems }
    }

    /// For a command that a person typed, who is told the problems at once.
    pub fn for_person(dry_run: bool) -> Result<Self> {
        let app = Self::new(Environment::read()?, dry_run);
        app.problems.iter().for_each(|problem| terminal::note(problem));
        Ok(app)
    }

    pub fn today(&self) -> Date {
        self.env.now.date()
    }

    pub fn local(&self, at: Timestamp) -> DateTime {
        self.env.now.time_zone().to_datetime(at)
    }

    pub fn day_named(&self, name: &str) -> Result<Date> {
        search::parse_day(name, self.today()).with_context(|| {
            format!("`{name}` is not a day; write today, yesterday, a weekday or a date such as 2026-01-29")
        })
    }

    /// Where a session works, given the folder that its payload names.
    pub fn place(&self, reported: Option<&Path>) -> Place {
        self.place_of(self.env.claude_project.as_deref().or(reported).unwrap_or(&self.env.folder))
    }

    pub fn place_of(&self, folder: &Path) -> Place {
        Place::find(&self.env.folder.join(folder), &self.env.user_home, &self.home.root, &self.config)
    }

    pub fn pin_file(&self) -> Result<PinFile<'_>> {
        PinFile::load(&self.home, &self.env.user_home)
    }

    /// Takes the lock, and creates the home if this is its first use.
    pub fn lock(&self) -> Result<Lock> {
        let lock = Lock::acquire(&self.home, Instant::now() + LOCK_PATIENCE)?;
        let lock = lock.with_context(|| {
            format!("another klaus-hook is still writing in {}; try again when it ends", self.home.root.display())
        })?;
        self.home.ensure().map(|()| lock)
    }

    pub fn require_privacy(&self) -> Result<()> {
        if self.config.privacy_unreadable {
            bail!("fix {} first, then run this again", self.home.config().display());
        }
        Ok(())
    }
}
