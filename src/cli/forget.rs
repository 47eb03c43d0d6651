//! `forget`

use std::collections::HashSet;
use std::path::PathBuf;

use anyhow::Result;

use super::terminal::{self, DIM, harmless, paint, say, shown};
use crate::forget::{self, Selection};
use crate::home::{Home, Scope};
use crate::log::{ActionKind, ShownEntry};
use crate::text::{self, count};
use crate::trace::OrTrace;
use crate::{hosts, sessions};

/// Remove messages from the logs, pins, checkpoints and state, for good
#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("what").required(true).multiple(true))]
#[command(
    after_help = "Examples:\n  klaus-hook forget --matching 'door code'\n  klaus-hook forget --secrets\n  klaus-hook forget 3fa2b1c9d4e5f607 --yes"
)]
pub struct Forget {
    /// An entry's or a pin's id, as `search`, `show` and `pins` give it, or its start
    #[arg(value_name = "ID", group = "what")]
    ids: Vec<String>,
    /// The whole exchange around this entry: its prompt, and the replies to that
    #[arg(long, value_name = "ID", group = "what")]
    exchange: Option<String>,
    /// A whole session, and whatever it says from now on
    #[arg(long, value_name = "ID", group = "what")]
    session: Option<String>,
    /// All that was logged or pinned in the project in this folder
    #[arg(long, value_name = "FOLDER", group = "what")]
    project: Option<PathBuf>,
    /// Everything that holds this text, whatever its letter case and accents
    #[arg(long, value_name = "TEXT", group = "what", allow_hyphen_values = true)]
    matching: Option<String>,
    /// Keep every entry, and redact in it what the filter would remove today
    #[arg(long, group = "what", conflicts_with_all = ["ids", "exchange", "session", "project", "matching"])]
    secrets: bool,
    /// Do it. Without this, only show what would go
    #[arg(long)]
    yes: bool,
}

impl Forget {
    pub fn run(self) -> Result<()> {
        let mut home = super::open(!self.yes)?;
        // `scope = "all"` must not widen what goes.
        home.config.all_projects = false;
        let is_done = self.yes;
        let project = match &self.project {
            Some(folder) => super::chosen_place(&home, Some(folder))?.project.names(),
            None => Vec::new(),
        };
        let mut ids = HashSet::from_iter(self.ids);
        if let Some(typed) = &self.exchange {
            ids.extend(
                sessions::exchange_around(&home, typed, &Scope::All)?
                    .into_iter()
                    .map(|entry| entry.id),
            );
        }
        let (verb, done, total) = match self.secrets {
            true => ("redact", "Redacted", scrub(&home)?),
            false => (
                "forget",
                "Forgot",
                remove(
                    &home,
                    Selection { ids, session: self.session, project, matching: self.matching },
                )?,
            ),
        };
        terminal::finish_index(&home);
        if is_done {
            say!("{done} {total}.")?;
        } else {
            say!("This would {verb} {total}. Nothing has changed: add --yes to do it.")?;
        }
        let used =
            hosts::ALL.into_iter().filter(|host| host.is_default() || host.is_present(&home.env));
        let places = used.filter_map(|host| host.history().places(&home.env).into_iter().next());
        let folders = places.map(|place| shown(&place)).collect::<Vec<_>>().join(", ");
        Ok(say!(
            "The host's transcripts ({folders}) and any git history or backup of the data home keep their own copies."
        )?)
    }
}

/// Lists what goes, and returns its sum in words.
fn remove(home: &Home, selection: Selection) -> Result<String> {
    let host_has = |session: &str| hosts::has_session(&home.env, session);
    let removed = forget::remove(home, selection, &host_has)?;
    removed.entries.iter().try_for_each(print_entry)?;
    for pin in &removed.pins {
        say!("{}  pin: {}", paint(DIM, &pin.id), harmless(&text::excerpt(&pin.text, 100)))?;
    }
    for action in &removed.actions {
        match action {
            ActionKind::Edited(path) => say!("{}  {}", paint(DIM, "edited file"), harmless(path))?,
            ActionKind::Ran(ran) => say!(
                "{}  {}",
                paint(DIM, "command"),
                harmless(&text::excerpt(&ran.to_string(), 100))
            )?,
        }
    }
    for branch in &removed.branches {
        say!(
            "{}  {} (its entries stay, without this name)",
            paint(DIM, "branch name"),
            harmless(branch)
        )?;
    }
    for project in &removed.projects_named {
        say!(
            "The name of the project {} has the text too, and stays; `forget --project` takes the whole project.",
            harmless(project)
        )?;
    }
    if let [only] = &removed.entries[..]
        && home.is_dry_run()
    {
        say_what_stays(home, &only.id)?;
    }
    Ok(total(removed.entries.len(), removed.pins.len(), removed.checkpoints))
}

fn say_what_stays(home: &Home, id: &str) -> Result<()> {
    let mut rest = sessions::exchange_around(home, id, &Scope::All).or_trace().unwrap_or_default();
    rest.retain(|entry| entry.id != id);
    if !rest.is_empty() {
        say!(
            "The rest of its exchange stays. `klaus-hook forget --exchange {}` takes that too:",
            harmless(id)
        )?;
    }
    for entry in rest {
        say!("  stays: {}: {}", entry.speaker(), harmless(&text::excerpt(&entry.text, 100)))?;
    }
    Ok(())
}

fn scrub(home: &Home) -> Result<String> {
    let scrubbed = forget::redact_secrets(home)?;
    scrubbed.entries.iter().try_for_each(print_entry)?;
    scrubbed.actions.iter().try_for_each(|action| say!("command or file: {}", harmless(action)))?;
    scrubbed.pins.iter().try_for_each(|pin| say!("pin: {}", harmless(&text::excerpt(pin, 100))))?;
    Ok(total(scrubbed.entries.len(), scrubbed.pins.len(), scrubbed.checkpoints))
}

fn print_entry(entry @ ShownEntry { id, date, time, text, .. }: &ShownEntry) -> Result<()> {
    Ok(say!(
        "{}  {date} {time} {}: {}",
        paint(DIM, id),
        entry.role.speaker(entry.author.as_deref(), None, false),
        harmless(text)
    )?)
}

fn total(entries: usize, pins: usize, checkpoints: usize) -> String {
    format!(
        "{}, {} and lines of {}",
        count(entries, "entry"),
        count(pins, "pin"),
        count(checkpoints, "checkpoint")
    )
}
