//! The data home: where its files are, the config, the projects, the lock, and safe writes.
//!
//! A function that reads takes a [`Home`]. One that writes takes a [`Lock`].

mod caches;
mod config;
mod deletions;
pub mod disk;
mod environment;
pub mod excluded;
mod format;
mod git_folder;
pub mod label;
mod lock;
pub mod losses;
pub mod mark;
pub mod origin;
pub mod owners;
mod paths;
mod project;
mod reftable;
mod rewrite;
pub mod servers;
mod setup;
pub mod state;
pub mod table;
mod versions;

use std::cell::{Cell, OnceCell};
use std::collections::BTreeSet;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use jiff::Timestamp;
use jiff::civil::{Date, DateTime};

pub use self::caches::{Caches, Sources};
pub use self::config::{Config, ConfigFormat, Inject, Mode, is_toml};
pub use self::deletions::Deletions;
pub use self::disk::{Disk, Planned, ReadSeek, read_start_as_text};
pub use self::environment::{ASK_VARIABLE, COPIED_VARIABLES, Environment, is_switched_on};
pub use self::excluded::ExcludedProjects;
pub use self::format::{
    Cutoff, Format, LoggedMessage, SetFormat, Unwanted, merge_versions, purge_file,
    without_conflict_markers,
};
pub use self::git_folder::{GitFolder, main_checkout_of};
pub use self::lock::{Busy, Lock};
pub use self::mark::Mark;
pub use self::paths::{UserHome, slashed, without_dots};
pub use self::project::{Place, Project, Scope};
pub use self::rewrite::Rewrite;
pub use self::setup::DEFAULT_IDENTITY;
pub use self::table::{Scan, Table, TableWriter, damaged, take};
pub use self::versions::{
    FileVersion, file_version, has_changed_since, listed_version, settled_time,
};
use crate::id::Id;
use crate::redact::Filter;
use crate::text::dates;

/// The version of the stored format.
pub const FORMAT: &str = "2\n";

pub const CONFIG_FILE: &str = "config/config.toml";
pub const DELETED_FILE: &str = "deleted.txt";
pub const FORGOTTEN_FILE: &str = "forgotten.txt";
pub const PINS_FILE: &str = "important.md";
pub const PROJECTS_FILE: &str = "projects.txt";

pub const EVERY_DAY: RangeInclusive<Date> = Date::MIN..=Date::MAX;

pub struct Home {
    pub root: PathBuf,
    pub env: Environment,
    pub config: Config,
    pub filter: Filter,
    /// What is wrong with the config or the environment. None of it stops a command.
    pub problems: Vec<String>,
    /// A person is reading, and no model, so prompts that may have been blocked are shown too.
    pub is_read_by_person: bool,
    /// The labels that the logs and pins have. Finding them is slow, so it is done at most once.
    pub stored_labels: OnceCell<BTreeSet<String>>,
    /// The repositories in the excluded folders, once they have been looked for.
    excluded_checkouts: OnceCell<Vec<(PathBuf, GitFolder)>>,
    /// In a hook, no wait for the lock goes past this.
    pub deadline: Option<Instant>,
    /// How long this process has held the lock since it last let others in.
    lock_held_for: Cell<Duration>,
    /// Private, so that other modules can write only through a [`Lock`].
    disk: Disk,
}

impl Home {
    /// In a dry run every write is held back, for [`Self::take_plan`] to show.
    pub fn open(env: Environment, dry_run: bool) -> Self {
        let config_path = env.data_home.join(CONFIG_FILE).components().collect::<PathBuf>();
        let (mut config, mut problems) = config::load(&config_path, &env);
        let filter = Filter::new(&config.redact).unwrap_or_else(|problem| {
            config.privacy_unreadable = true;
            problems.push(format!("{} {problem}", config_path.display()));
            Filter::default()
        });
        if config.privacy_unreadable {
            problems.push(
                "nothing is being recorded until `exclude` and `redact` in the config can be read"
                    .into(),
            );
        }
        problems.extend(env.zone_problem.iter().chain(&env.trace_problem).cloned());
        Self {
            root: env.data_home.clone(),
            env,
            config,
            filter,
            problems,
            is_read_by_person: false,
            stored_labels: OnceCell::new(),
            excluded_checkouts: OnceCell::new(),
            deadline: None,
            lock_held_for: Cell::default(),
            disk: Disk::new(dry_run),
        }
    }

    pub fn is_dry_run(&self) -> bool {
        self.disk.is_dry_run()
    }

    /// The writes that a dry run held back.
    pub fn take_plan(&self) -> Vec<Planned> {
        self.disk.take_plan()
    }

    /// Whether a dry run has held back the file's removal.
    pub fn has_planned_removal(&self, path: &Path) -> bool {
        self.disk.has_planned_removal(path)
    }

    /// `None` if there is no such file.
    pub fn read(&self, path: &Path) -> Result<Option<Vec<u8>>> {
        self.disk.read(path)
    }

    pub fn read_text(&self, path: &Path) -> Result<Option<String>> {
        self.disk.read_text(path)
    }

    /// Needs no lock, since a line that cannot be written lets a turn off the record be imported.
    /// `title` leads a new file.
    pub fn add_to_forgotten(&self, title: &str, lines: &str) -> Result<()> {
        self.disk.append(&self.forgotten(), title, lines)
    }

    /// The prompt has reached a model. Needs no lock, since only that prompt's own file goes.
    pub fn confirm_prompt(&self, entry: Id) -> Result<()> {
        self.disk.remove(&self.unconfirmed().join(entry.to_string()))
    }

    /// Whether a session in this place has no memory at all.
    pub fn is_off_record(&self, place: &Place) -> bool {
        self.env.disabled || place.is_excluded
    }

    /// For a folder that a session has moved to, which may be a worktree of an excluded repository.
    pub fn is_excluded(&self, folder: &Path) -> bool {
        !self.config.exclude.is_empty()
            && (self.config.exclude.has_folder(folder) || Place::around(self, folder).is_excluded)
    }

    /// The branch that is checked out, in the filtered form that the logs have.
    pub fn branch_at(&self, place: &Place) -> Option<String> {
        place.git_branch().map(|branch| self.filter.apply(branch))
    }

    /// Refuses to go on while the config cannot say what must not be stored.
    pub fn require_privacy(&self) -> Result<()> {
        if self.config.privacy_unreadable {
            bail!("fix {} first, then run this again", self.config_file().display());
        }
        Ok(())
    }
}

/// Where the files are.
impl Home {
    pub fn config_file(&self) -> PathBuf {
        self.root.join(CONFIG_FILE).components().collect()
    }

    pub fn identity(&self) -> PathBuf {
        self.root.join("identity")
    }

    pub fn user_file(&self) -> PathBuf {
        self.identity().join("USER.md")
    }

    pub fn conversations(&self) -> PathBuf {
        self.root.join("conversations")
    }

    pub fn log(&self, day: Date) -> PathBuf {
        self.conversations().join(format!("{day}.md"))
    }

    pub fn pins(&self) -> PathBuf {
        self.root.join(PINS_FILE)
    }

    pub fn checkpoints(&self) -> PathBuf {
        self.root.join("checkpoints")
    }

    pub fn forgotten(&self) -> PathBuf {
        self.root.join(FORGOTTEN_FILE)
    }

    pub fn projects(&self) -> PathBuf {
        self.root.join(PROJECTS_FILE)
    }

    pub fn unconfirmed(&self) -> PathBuf {
        self.local_folder().join("unconfirmed")
    }

    /// What belongs to this machine alone and, unlike `state/`, cannot be worked out again.
    pub fn local_folder(&self) -> PathBuf {
        self.root.join(".local")
    }

    /// It holds [`FORMAT`] once no file of an older format is left.
    pub fn format_file(&self) -> PathBuf {
        self.local_folder().join("format")
    }

    /// The files that a migration has rewritten, as they were.
    pub fn before_migration(&self) -> PathBuf {
        self.local_folder().join("before-migration")
    }

    /// The list of what has been written to this log.
    pub fn receipts_of(&self, log: &Path) -> PathBuf {
        self.local_folder().join("logged").join(log.file_stem().unwrap_or_default())
    }

    pub fn state(&self) -> PathBuf {
        self.root.join("state")
    }

    /// What `sync` must remember even if `state/` is deleted.
    pub fn sync_folder(&self) -> PathBuf {
        self.root.join(".sync")
    }

    pub fn merge_base(&self) -> PathBuf {
        self.sync_folder().join("base")
    }
}

/// The clock, which stands still from the start of the process.
impl Home {
    pub fn today(&self) -> Date {
        self.env.now.date()
    }

    pub fn now(&self) -> Timestamp {
        self.env.now.timestamp()
    }

    pub fn local(&self, at: Timestamp) -> DateTime {
        self.env.now.time_zone().to_datetime(at)
    }

    /// For an old entry or checkpoint, which has only its local time.
    pub fn instant_of(&self, local: DateTime) -> Timestamp {
        self.env.now.time_zone().to_timestamp(local).unwrap_or_default()
    }

    /// A name such as `last week` stands for several.
    pub fn days_named(&self, name: &str) -> Result<RangeInclusive<Date>> {
        let (first, last) = dates::parse_days(name, self.today()).with_context(|| {
            format!("`{name}` is not a day; write today, yesterday, a weekday, last week or a date such as 2026-01-29")
        })?;
        Ok(first..=last)
    }

    /// From the start of the one to the end of the other.
    pub fn days_between(
        &self,
        since: Option<&str>,
        until: Option<&str>,
    ) -> Result<RangeInclusive<Date>> {
        let days = |name: Option<&str>| name.map_or(Ok(EVERY_DAY), |name| self.days_named(name));
        Ok(*days(since)?.start()..=*days(until)?.end())
    }

    pub fn day_named(&self, name: &str) -> Result<Date> {
        let (first, last) = self.days_named(name)?.into_inner();
        ensure!(first == last, "`{name}` is not a day, but several; name one, such as {first}");
        Ok(first)
    }
}
