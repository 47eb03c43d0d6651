//! `pins`, `pin` and `unpin`

use anyhow::Result;
use itertools::Itertools;
use serde::Serialize;

use super::Projects;
use super::terminal::{self, BOLD, DIM, harmless, paint, say};
use crate::hosts;
use crate::pins::{self, NewPin, Pin, PinCommand};

/// List this project's pins
#[derive(clap::Args)]
#[command(after_help = "Example:\n  klaus-hook pins --all")]
pub struct Pins {
    #[command(flatten)]
    projects: Projects,
    /// Print the pins as a JSON array
    #[arg(long)]
    json: bool,
}

/// Pin a note for this project, or correct one
#[derive(clap::Args)]
#[command(after_help = "Examples:
  klaus-hook pin 'Postgres listens on 5433'
  klaus-hook pin --global 'Answer in British English'
  klaus-hook pin --replace 3fa2 'Postgres listens on 6432'
  klaus-hook pin --until friday 'Main is frozen'
  klaus-hook pin --share 3fa2")]
pub struct Add {
    /// The note, of up to 500 characters
    #[arg(required_unless_present_any = ["replace", "share"])]
    text: Vec<String>,
    /// Pin it for every project
    #[arg(long)]
    global: bool,
    /// Put it in the place of this pin
    #[arg(long, value_name = "ID")]
    replace: Option<String>,
    /// The last day on which it is sent: today, tomorrow, a weekday or a date
    #[arg(long, value_name = "DAY")]
    until: Option<String>,
    /// Move this pin into the repository's AGENTS.md or CLAUDE.md, for the team
    #[arg(long, value_name = "ID", conflicts_with_all = ["text", "global", "replace", "until"])]
    share: Option<String>,
}

/// Remove a pin
#[derive(clap::Args)]
#[command(after_help = "Example:\n  klaus-hook unpin 3fa2b1c9")]
pub struct Unpin {
    /// The id that `klaus-hook pins` shows, or its start
    #[arg(required = true, value_name = "ID")]
    ids: Vec<String>,
    /// Also put back the pin that it replaced
    #[arg(long)]
    restore: bool,
}

#[derive(Serialize)]
struct ListedPin {
    #[serde(flatten)]
    pin: Pin,
    expired: bool,
}

impl Pins {
    pub fn run(self) -> Result<()> {
        let home = super::open_to_read()?;
        let pins = pins::list(&home, self.projects.scope(&self.projects.place(&home)?))?;
        let pins: Vec<_> = pins
            .into_iter()
            .map(|pin| ListedPin {
                expired: pin.has_expired(home.today()),
                pin: Pin { project: pin.project_path().map(str::to_owned), ..pin },
            })
            .collect();
        if self.json {
            return terminal::print_json(&pins);
        } else if pins.is_empty() {
            terminal::note("there are no pins here; add one with: klaus-hook pin TEXT");
        }
        for group in pins.chunk_by(|a, b| a.pin.project == b.pin.project) {
            say!("{}", paint(BOLD, group[0].pin.project.as_deref().unwrap_or("Everywhere")))?;
            for ListedPin { pin, expired } in group {
                let end = pin.until.map(|day| {
                    format!("{} {day}", if *expired { "expired after" } else { "until" })
                });
                let notes = pin.attribution().into_iter().chain(end).join(", ");
                let notes =
                    if notes.is_empty() { notes } else { paint(DIM, format_args!(" ({notes})")) };
                say!("  {}  {}{notes}", paint(DIM, &pin.id), harmless(&pin.text))?;
            }
        }
        Ok(())
    }
}

impl Add {
    pub fn run(self) -> Result<()> {
        let home = super::open_to_read()?;
        home.require_privacy()?;
        if let Some(id) = &self.share {
            let place = super::current_place(&home);
            let (pin, files) =
                pins::share(&home.lock()?, &place, id, &hosts::teams_files(&place.checkout))?;
            say!(
                "Moved {} into {}: {}",
                harmless(&pin.id),
                files.iter().map(|file| terminal::shown(file)).join(" and "),
                harmless(&pin.text)
            )?;
            let which = if files.len() == 1 { "that file" } else { "those files" };
            return Ok(say!("Commit {which}, so that your colleagues get it.")?);
        }
        let command = PinCommand {
            text: self.text.join(" "),
            place: &super::current_place(&home),
            is_global: self.global,
            replaces: self.replace,
            until: self.until.map(|day| pins::last_day_named(&home, &day)).transpose()?,
            by_model: hosts::shell_session(&home.env),
        };
        let Some(NewPin { pin, replaced }) = pins::add(&home.lock()?, command)? else {
            return Ok(say!("That is already pinned.")?);
        };
        let until = pin.until.map(|day| format!(", until {day}")).unwrap_or_default();
        let project = harmless(pin.project_path().unwrap_or("every project"));
        say!("Pinned {} for {project}{until}: {}", harmless(&pin.id), harmless(&pin.text))?;
        for old in replaced.iter() {
            say!("It replaces {}: {}", harmless(&old.id), harmless(&old.text))?;
        }
        Ok(())
    }
}

impl Unpin {
    pub fn run(self) -> Result<()> {
        let home = super::open_to_read()?;
        if self.restore {
            return self.ids.iter().try_for_each(|id| {
                let (removed, old) = pins::restore(&home.lock()?, id)?;
                say!("Unpinned {}: {}", harmless(&removed.id), harmless(&removed.text))?;
                Ok(say!("Restored {}: {}", harmless(&old.id), harmless(&old.text))?)
            });
        }
        let removed = pins::remove(&home.lock()?, &self.ids)?;
        for pin in removed.iter() {
            say!("Unpinned {}: {}", harmless(&pin.id), harmless(&pin.text))?;
        }
        Ok(())
    }
}
