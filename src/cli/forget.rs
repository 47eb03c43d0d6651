//! `forget`

use std::collections::HashSet;
use std::path::PathBuf;

use anyhow::{Result, bail};
use itertools::Itertools;

use super::terminal::{self, DIM, harmless, paint, say, shown};
use crate::forget::{self, PastOf, Selection};
use crate::home::{Home, Scope};
use crate::log::{ActionKind, ShownEntry};
use crate::sync::Thoroughness;
use crate::text::{self, count};
use crate::trace::OrTrace;
use crate::{hosts, ingest, sessions};

/// Remove messages from the logs, pins, checkpoints and state, for good
#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("what").required(true).multiple(true))]
#[command(
    after_help = "Examples:\n  klaus-hook forget --matching 'door code'\n  klaus-hook forget --secrets\n  klaus-hook forget --before 2026-01-01 --all\n  klaus-hook forget 3fa2b1c9d4e5f607 --yes"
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
    /// All that was said so far in the project with this folder or remote
    #[arg(long, value_name = "FOLDER", group = "what")]
    project: Option<PathBuf>,
    /// All that was said before this day, in the current project or the one that --project names
    #[arg(long, value_name = "DAY", group = "what", conflicts_with_all = ["ids", "exchange", "session", "matching"])]
    before: Option<String>,
    /// With --before: in every project
    #[arg(long, requires = "before", conflicts_with = "project")]
    all: bool,
    /// Everything that holds this text, whatever its letter case and accents
    #[arg(long, value_name = "TEXT", group = "what", allow_hyphen_values = true)]
    matching: Option<String>,
    /// Keep every entry, and redact in it what the filter would remove today
    #[arg(long, group = "what", conflicts_with_all = ["ids", "exchange", "session", "project", "before", "matching"])]
    secrets: bool,
    /// Do it. Without this, only show what would go
    #[arg(long)]
    yes: bool,
}

impl Forget {
    pub fn run(self) -> Result<()> {
        let real = super::open_after(Thoroughness::Everything, false)?;
        let mut home = Home::open(real.env.clone(), !self.yes);
        home.is_read_by_person = hosts::shell_session(&home.env).is_none();
        let is_done = self.yes;
        let past = self.past(&home)?;
        // Even a preview logs first what the sessions have said, or it could not name all that goes.
        ingest::catch_up_all(&real, hosts::format_of)?;
        let mut exchanges = HashSet::new();
        if let Some(typed) = &self.exchange {
            let entries = sessions::exchange_around(&home, typed, &Scope::All)?;
            exchanges.extend(entries.into_iter().map(|entry| entry.id));
        }
        let ids = self.ids.into_iter().chain(exchanges.clone()).collect();
        let selection =
            Selection { ids, exchanges, session: self.session, past, matching: self.matching };
        let (verb, done, total) = match self.secrets {
            true => ("redact", "Redacted", scrub(&home)?),
            false => ("forget", "Forgot", remove(&home, selection)?),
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
        let folders = places.map(|place| shown(&place)).join(", ");
        Ok(say!(
            "The host's transcripts ({folders}) and any git history or backup of the data home keep their own copies."
        )?)
    }

    /// What `--project` and `--before` stand for, which is said before anything is listed.
    fn past(&self, home: &Home) -> Result<Option<PastOf>> {
        let day = self
            .before
            .as_deref()
            .map(|day| home.days_named(day))
            .transpose()?
            .map(|days| *days.start());
        if day > Some(home.today()) {
            bail!("--before takes today or an earlier day, or what you say next would be lost too");
        } else if self.project.is_none() && day.is_none() {
            return Ok(None);
        }
        let place =
            (!self.all).then(|| super::chosen_place(home, self.project.as_deref())).transpose()?;
        let name = place.as_ref().map_or("every project".to_owned(), |place| {
            let remote = place.remotes.first().map(|remote| format!(" ({remote})"));
            format!("the project {}{}", place.project.path(), remote.unwrap_or_default())
        });
        let until = day.map_or("so far".to_owned(), |day| format!("before {day}"));
        say!("All that was said {until} in {}:", harmless(&name))?;
        Ok(match day {
            Some(day) => Some(PastOf::before(home, place, home.instant_of(day.into()))),
            None => place.map(PastOf::whole),
        })
    }
}

/// Lists what goes, and returns its sum in words.
fn remove(home: &Home, selection: Selection) -> Result<String> {
    let host_has = |session: &str| hosts::has_session(&home.env, session);
    let removed = forget::remove(home, selection, &host_has)?;
    for entry in removed.entries.iter() {
        print_entry(entry)?;
    }
    for pin in &removed.pins {
        say!("{}  pin: {}", paint(DIM, &pin.id), harmless(&text::excerpt(&pin.text, 100)))?;
    }
    for action in &removed.actions {
        match action {
            ActionKind::Edited(edit) => {
                say!("{}  {}", paint(DIM, "edited file"), harmless(&edit.path))?
            }
            ActionKind::Continued(copy) => {
                say!("{}  {}", paint(DIM, "continued in"), harmless(copy))?
            }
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
    for file in &removed.files_named {
        say!("{} has the text too, and is yours to edit.", shown(file))?;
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
    for entry in scrubbed.entries.iter() {
        print_entry(entry)?;
    }
    for action in scrubbed.actions.iter() {
        say!("command or file: {}", harmless(action))?;
    }
    for pin in scrubbed.pins.iter() {
        say!("pin: {}", harmless(&text::excerpt(pin, 100)))?;
    }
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
