//! `export`

use std::path::PathBuf;

use anyhow::Result;

use super::terminal::{self, DIM, harmless, paint, say, shown};
use crate::team;
use crate::text::{self, count};

/// Write this project's conversations to a folder, for a colleague
///
/// It has no identity file, no pin and no other project. They take it in with `klaus-hook import FOLDER`.
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  klaus-hook export ~/handover --as Ana\n  klaus-hook export ~/handover --as Ana --session 20e91914"
)]
pub struct ExportCommand {
    /// A new or empty folder, or an earlier export to replace
    folder: PathBuf,
    /// The name under which your words are shown to them
    #[arg(long = "as", value_name = "NAME")]
    name: String,
    /// Only this session, by the start of its id. It can be given several times
    #[arg(long, value_name = "ID")]
    session: Vec<String>,
    /// Only the sessions that were on this git branch, beside any that --session names
    #[arg(long, value_name = "NAME")]
    branch: Option<String>,
    /// List what would be written, and write nothing
    #[arg(long)]
    dry_run: bool,
    /// Do not ask first
    #[arg(long, short)]
    yes: bool,
}

impl ExportCommand {
    pub fn run(self) -> Result<()> {
        let home = super::open(self.dry_run)?;
        home.require_privacy()?;
        let place = super::current_place(&home);
        let export = team::Export::plan(
            &home,
            &place,
            &self.folder,
            self.name.trim(),
            &self.session,
            self.branch.as_deref(),
        )?;
        let mut sessions: Vec<_> = export.sessions.iter().collect();
        sessions.sort_by_key(|(_, session)| session.day);
        for (id, session) in &sessions {
            let label =
                paint(DIM, format_args!("{} {}", session.day, harmless(text::short_session(id))));
            say!("{label}  {}", harmless(&session.first_words))?;
        }
        let entries = sessions.iter().map(|(_, session)| session.entries).sum();
        let actions = match (export.commands, export.edits) {
            (0, 0) => String::new(),
            (commands, edits) => format!(
                ", with {} and the names of {}",
                count(commands, "command"),
                count(edits, "edited file")
            ),
        };
        let what = format!(
            "{} of {} in {}{actions}",
            count(entries, "entry"),
            count(sessions.len(), "session"),
            harmless(place.project.path())
        );
        if self.dry_run {
            return Ok(say!("Would export {what}. This was a dry run, and nothing was written.")?);
        } else if !self.yes && !terminal::agrees(&format!("Export {what}?"))? {
            return Ok(say!("Nothing was written.")?);
        }
        export.write()?;
        Ok(say!(
            "Exported {what} to {}. It is plain markdown, so read it before you send it.",
            shown(&self.folder)
        )?)
    }
}
