//! `import`: finds the transcripts, and reports what became of their messages.

mod importer;
mod queue;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use indicatif::{ProgressBar, ProgressStyle};
use jiff::civil::Date;
use walkdir::WalkDir;

use self::importer::Importer;
use super::app::App;
use super::terminal::{self, say};
use crate::model::text::count;

/// Bring in the conversations that Claude Code's transcripts still hold
///
/// It is safe to run again, and beside running sessions.
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  klaus-hook import --dry-run\n  klaus-hook import --since 2026-01-01 --pins ~/backup/projects"
)]
pub struct Import {
    /// Transcripts, or folders of them [default: Claude Code's projects folder]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Count what would be added, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Only messages of this day and later
    #[arg(long, value_name = "DAY")]
    since: Option<String>,
    /// Also pin the [!important] lines of the messages that are added
    #[arg(long)]
    pins: bool,
}

#[derive(Default)]
struct Tally {
    transcripts: usize,
    added: usize,
    known: usize,
    pins: usize,
    /// By what was skipped, and why.
    skipped: BTreeMap<(&'static str, &'static str), usize>,
}

impl Tally {
    fn skip(&mut self, what: &'static str, why: &'static str) {
        *self.skipped.entry((what, why)).or_default() += 1;
    }
}

impl Import {
    pub fn run(mut self) -> Result<()> {
        let app = App::for_person(self.dry_run)?;
        app.require_privacy()?;
        let since = self.since.as_deref().map_or(Ok(Date::MIN), |day| app.day_named(day))?;
        if self.paths.is_empty() {
            let projects = app.env.claude_config.join("projects");
            if !projects.exists() {
                return Ok(say!(
                    "There is nothing to import: {} does not exist. Name a folder, or set CLAUDE_CONFIG_DIR.",
                    projects.display()
                )?);
            }
            self.paths.push(projects);
        }
        let mut tally = Tally::default();
        let files = self.files(&mut tally)?;
        let style = ProgressStyle::with_template("{wide_bar} {bytes}/{total_bytes}, {eta} left")?;
        let progress = ProgressBar::new(files.iter().map(|(_, length)| length).sum()).with_style(style);

        let mut importer = Importer::new(&app, since, self.pins, tally)?;
        for (path, length) in &files {
            let start = progress.position();
            importer.read(path, *length, |offset| progress.set_position(start + offset))?;
            progress.set_position(start + length);
        }
        let tally = importer.finish()?;
        progress.finish_and_clear();
        self.report(&tally)
    }

    /// With their lengths, oldest first, so that a message belongs to its first session and not to a fork's copy.
    fn files(&self, tally: &mut Tally) -> Result<Vec<(PathBuf, u64)>> {
        let mut files = Vec::new();
        for root in &self.paths {
            let metadata = root
                .metadata()
                .with_context(|| format!("cannot read {}; name a transcript or a folder of them", root.display()))?;
            if !metadata.is_dir() && !metadata.is_file() {
                bail!("{} is neither a file nor a folder", root.display());
            }
            for entry in WalkDir::new(root).follow_links(true) {
                match entry.and_then(|entry| Ok((entry.metadata()?, entry))) {
                    Ok((metadata, _)) if metadata.is_dir() => {}
                    Ok((_, entry)) if is_subagents(entry.path()) => tally.skip("file", "of a subagent"),
                    Ok((metadata, entry))
                        if entry.depth() == 0
                            || metadata.is_file() && entry.path().extension().is_some_and(|end| end == "jsonl") =>
                    {
                        files.push((metadata.created().ok(), entry.into_path(), metadata.len()));
                    }
                    Ok(_) => tally.skip("file", "not a transcript"),
                    Err(error) => {
                        terminal::note(&error.to_string());
                        tally.skip("file", "unreadable");
                    }
                }
            }
        }
        files.sort();
        files.dedup();
        Ok(files.into_iter().map(|(_, path, length)| (path, length)).collect())
    }

    fn report(&self, tally: &Tally) -> Result<()> {
        let Tally { transcripts, added, known, pins, skipped } = tally;
        let all_skipped: usize = skipped.values().sum();
        say!(
            "Read {}: {added} added, {known} already known, {all_skipped} skipped.",
            count(*transcripts, "transcript")
        )?;
        for ((what, why), number) in skipped {
            say!("  skipped {}: {why}", count(*number, what))?;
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

fn is_subagents(path: &Path) -> bool {
    path.parent().is_some_and(|folder| folder.ends_with("subagents"))
        || path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"agent-"))
}
