//! `import`

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use jiff::civil::Date;

use super::HostChoice;
use super::terminal::{self, say, shown};
use crate::home::{Home, Place};
use crate::hosts::{self, discovery};
use crate::ingest::{self, ImportOptions, ImportTally};
use crate::text::count;
use crate::{migrate, projects, sync, team};

const MOST_NAMED: usize = 20;

/// Bring in the conversations that an agent still has
///
/// It is safe to run again, and beside running sessions.
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  klaus-hook import --dry-run\n  klaus-hook import --host codex\n  klaus-hook import --since 2026-01-01 --pins ~/backup/projects"
)]
pub struct Import {
    /// Transcripts of any host, folders of them, a colleague's export, or another data home [default: the host's own
    /// folder]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The program whose history is read [default: claude-code]
    #[arg(long, value_enum)]
    host: Option<HostChoice>,
    /// The project that an export goes to, and that of the transcripts that do not name theirs
    #[arg(long, value_name = "FOLDER")]
    project: Option<PathBuf>,
    /// Count what would be added, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Only messages of this day and later
    #[arg(long, value_name = "DAY")]
    since: Option<String>,
    /// Also pin the [!important] lines of the messages that are added
    #[arg(long)]
    pins: bool,
    /// Also bring back the entries that were deleted by hand
    #[arg(long)]
    restore: bool,
}

impl Import {
    pub fn run(mut self) -> Result<()> {
        let home = super::open(self.dry_run)?;
        home.require_privacy()?;
        let since = *home.days_between(self.since.as_deref(), None)?.start();
        let project =
            self.project.as_deref().map(|name| projects::named(&home, name)).transpose()?;
        self.paths = self.paths.iter().flat_map(|path| as_a_shell_would(&home, path)).collect();
        let (only, sources) = match self.host {
            None => (None, vec![hosts::DEFAULT]),
            Some(HostChoice::One(host)) => (Some(host.name()), vec![host]),
            Some(HostChoice::All) => (None, hosts::ALL.to_vec()),
        };
        if self.paths.is_empty() {
            let places: Vec<_> =
                sources.iter().flat_map(|host| host.history().places(&home.env)).collect();
            self.paths.extend(places.iter().filter(|place| place.exists()).cloned());
            if self.paths.is_empty() {
                let Some(usual) = places.first() else {
                    return Ok(say!("There is nothing to import.")?);
                };
                let folder = shown(usual);
                let variable = sources[0].history().moved_by();
                return Ok(say!(
                    "There is nothing to import: {folder} does not exist. Name a folder, or set {variable}."
                )?);
            }
        }
        for export in self.paths.extract_if(.., |path| team::is_export(path)).collect::<Vec<_>>() {
            self.take_export(&home, &export, project.as_ref(), since)?;
        }
        for other in self.paths.extract_if(.., |path| sync::is_data_home(path)).collect::<Vec<_>>()
        {
            self.merge_home(&home, &other)?;
        }
        if self.paths.is_empty() {
            return Ok(());
        }
        let mut tally = ImportTally::default();
        let files = discovery::transcripts_in(&self.paths, only, &mut tally)?;
        sync::mend_zeroed_logs(&home)?;
        migrate::keep_out_unmarked_turns(&home, &files)?;
        let progress = terminal::progress_bar(files.iter().map(|file| file.length).sum());
        let options = ImportOptions {
            since,
            project: project.map(Into::into),
            with_pins: self.pins,
            restores: self.restore,
        };
        let tally =
            ingest::import(&home, &files, options, tally, &|done| progress.set_position(done))?;
        progress.finish_and_clear();
        terminal::finish_index(&home);
        self.report(&tally)
    }

    fn take_export(
        &self,
        home: &Home,
        folder: &Path,
        chosen: Option<&Place>,
        since: Date,
    ) -> Result<()> {
        let team::Imported { author, project, added, known, problems } =
            team::import(home, folder, chosen, &super::current_place(home), since)?;
        for problem in problems.iter() {
            terminal::note(problem);
        }
        terminal::finish_index(home);
        let verb = if self.dry_run { "Would take" } else { "Took" };
        Ok(say!(
            "{verb} {} from {author} into {}; {known} already known.",
            count(added, "entry"),
            terminal::harmless(&project)
        )?)
    }

    fn merge_home(&self, home: &Home, other: &Path) -> Result<()> {
        if self.since.is_some() {
            bail!("{} is a data home, which is merged whole; leave out --since", other.display());
        }
        let steps = terminal::Steps::default();
        let report =
            sync::import_home(home, other, self.restore, migrate::as_utf8, &|done, all| {
                steps.show("Merging", done, all)
            })?;
        drop(steps);
        terminal::finish_index(home);
        for remark in report.remarks().iter() {
            say!("Note: {}.", terminal::harmless(remark))?;
        }
        let verb = if self.dry_run { "Would take" } else { "Took" };
        Ok(say!("{verb} {} from the data home {}.", report.received, shown(other))?)
    }

    fn report(
        &self,
        ImportTally { transcripts, added, known, pins, skipped, unknown_files, unplaced, problems }: &ImportTally,
    ) -> Result<()> {
        for problem in problems.iter() {
            terminal::note(problem);
        }
        let transcripts = count(*transcripts, "transcript");
        let all_skipped = skipped.values().sum::<usize>();
        say!("Read {transcripts}: {added} added, {known} already known, {all_skipped} skipped.")?;
        for ((what, why), number) in skipped {
            say!("  skipped {}: {why}", count(*number, what))?;
        }
        for file in unknown_files.iter().take(MOST_NAMED) {
            say!("  not read: {}", shown(file))?;
        }
        if unknown_files.len() > MOST_NAMED {
            say!("  and {} more", unknown_files.len() - MOST_NAMED)?;
        }
        for folder in unplaced {
            say!("  not placed: {}", shown(folder))?;
        }
        if !unplaced.is_empty() {
            say!(
                "Nothing shows which repository those sessions were in, so no repository gets them. `--project FOLDER` reaches them, and a line `REMOTE FOLDER` in projects.txt gives them to one."
            )?;
        }
        if self.pins {
            say!("  pinned {}", count(*pins, "note"))?;
        }
        if self.dry_run {
            say!("This was a dry run, and nothing was written.")?;
        }
        Ok(())
    }
}

/// No shell on Windows expands `~` or a wildcard.
fn as_a_shell_would(home: &Home, typed: &Path) -> Vec<PathBuf> {
    if typed.exists() {
        return vec![typed.to_owned()];
    }
    let path = home.env.user_home.expand(typed);
    let found: Vec<_> =
        glob::glob(&path.to_string_lossy()).into_iter().flatten().flatten().collect();
    if found.is_empty() { vec![path] } else { found }
}
