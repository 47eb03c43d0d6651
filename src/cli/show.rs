//! `show`

use std::path::PathBuf;

use anyhow::Result;

use super::terminal::{self, BOLD, DIM, harmless, paint, say};
use crate::home::Scope;
use crate::log::{self, ShownEntry};
use crate::sessions;

/// Print a day's log, a session, or the exchange around an entry
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  klaus-hook show yesterday\n  klaus-hook show --session 20e91914\n  klaus-hook show --entry 3fa2b1c9 --json"
)]
pub struct Show {
    /// today, yesterday, a weekday or a date
    #[arg(default_value = "today")]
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
        let home = super::open(false)?;
        let day = home.day_named(&self.day)?;
        let place =
            self.project.map(|folder| super::chosen_place(&home, Some(&folder))).transpose()?;
        let scope = place.map_or(Scope::All, |place| place.project.scope);
        let entries = match (&self.session, &self.entry) {
            (Some(session), _) => sessions::entries(&home, session, &scope)?,
            (_, Some(entry)) => sessions::exchange_around(&home, entry, &scope)?,
            _ if self.json => log::entries_of(&home, day, &scope)?,
            _ => {
                match log::text_of(&home, day, &scope)? {
                    Some(text) => terminal::print_stored(&text)?,
                    None => terminal::note(&format!("nothing was logged on {day}")),
                }
                return Ok(());
            }
        };
        if self.json {
            terminal::print_json(&entries)
        } else {
            entries.iter().try_for_each(print_entry)
        }
    }
}

fn print_entry(entry: &ShownEntry) -> Result<()> {
    let heading = paint(BOLD, format_args!("{} {} {}", entry.date, entry.time, entry.speaker()));
    Ok(say!(
        "{heading}  {}\n{}\n",
        paint(DIM, format_args!("id {}", entry.id)),
        harmless(entry.text.trim_end())
    )?)
}
