//! `show`

use std::path::PathBuf;

use anyhow::{Result, anyhow};

use super::terminal::{self, BOLD, DIM, harmless, paint, say};
use crate::home::{Home, Scope};
use crate::log::{self, ShownEntry};
use crate::sessions::{self, UnknownId};

/// Print a day's log, a session, or the exchange around an entry
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  klaus-hook show yesterday\n  klaus-hook show 20e91914\n  klaus-hook show --entry 3fa2b1c9 --json"
)]
pub struct Show {
    /// today, yesterday, a weekday or a date; or the id of an entry or a session
    #[arg(default_value = "today", value_name = "DAY|ID")]
    day: String,
    /// A whole session, by the start of its id
    #[arg(long, value_name = "ID", conflicts_with_all = ["day", "entry", "project"])]
    session: Option<String>,
    /// The exchange around an entry, by the start of its id
    #[arg(long, value_name = "ID", conflicts_with_all = ["day", "project"])]
    entry: Option<String>,
    /// Only the day's entries of the project in this folder [default: all projects]
    #[arg(long, value_name = "FOLDER")]
    project: Option<PathBuf>,
    /// Print the entries as a JSON array, with their text exactly as it was said
    #[arg(long)]
    json: bool,
}

impl Show {
    pub fn run(self) -> Result<()> {
        let home = super::open_to_read()?;

        let place =
            self.project.map(|folder| super::chosen_place(&home, Some(&folder))).transpose()?;
        let scope = place.map_or(Scope::All, |place| place.project.scope);
        let mut entries = match (&self.session, &self.entry, home.day_named(&self.day)) {
            (Some(session), ..) => sessions::entries(&home, session, &scope)?,
            (_, Some(entry), _) => sessions::exchange_around(&home, entry, &scope)?,
            (.., Err(not_a_day)) => by_id(&home, &self.day, &scope)?
                .ok_or_else(|| anyhow!("{not_a_day:#}, or the id of an entry or a session"))?,
            (.., Ok(day)) if self.json => log::entries_of(&home, day, &scope)?,
            (.., Ok(day)) => {
                match log::text_of(&home, day, &scope)? {
                    Some(text) => terminal::print_stored(&text)?,
                    None => terminal::note(&format!("nothing was logged on {day}")),
                }
                return Ok(());
            }
        };
        log::add_commands(&home, &mut entries)?;
        if self.json {
            terminal::print_json(&entries)
        } else {
            for entry in entries.iter() {
                print_entry(entry)?;
            }
            Ok(())
        }
    }
}

/// `None` if the id is of nothing.
fn by_id(home: &Home, typed: &str, scope: &Scope) -> Result<Option<Vec<ShownEntry>>> {
    for read in [sessions::entries, sessions::exchange_around] {
        match read(home, typed, scope) {
            Err(error) if error.is::<UnknownId>() => {}
            found => return found.map(Some),
        }
    }
    Ok(None)
}

fn print_entry(entry: &ShownEntry) -> Result<()> {
    let heading = paint(BOLD, format_args!("{} {} {}", entry.date, entry.time, entry.speaker()));
    let commands = entry
        .commands
        .iter()
        .map(|ran| format!("{}\n", paint(DIM, format_args!("  $ {}", harmless(&ran.to_string())))));
    Ok(say!(
        "{heading}  {}\n{}\n{}",
        paint(DIM, format_args!("id {}", entry.id)),
        harmless(entry.text.trim_end()),
        commands.collect::<String>()
    )?)
}
