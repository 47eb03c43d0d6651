//! `show`

use anyhow::Result;
use serde_json::json;

use super::app::App;
use super::terminal;
use crate::model::Mark;
use crate::store::{self, log};

/// Print a day's log, of all projects
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  klaus-hook show yesterday\n  klaus-hook show 2026-01-29 --json")]
pub struct Show {
    /// today, yesterday, a weekday or a date
    #[arg(default_value = "today")]
    day: String,
    /// Print the entries as a JSON array, with their text exactly as it was said
    #[arg(long)]
    json: bool,
}

impl Show {
    pub fn run(self) -> Result<()> {
        let app = App::for_person(false)?;
        let day = app.day_named(&self.day)?;
        let path = app.home.log(day);
        if self.json {
            let mut entries = Vec::new();
            log::read(&path, Mark::default(), |section| {
                section.each_entry(|log::Parsed { entry, .. }| {
                    entries.push(json!({
                        "id": entry.label(day), "date": day, "time": entry.time, "role": entry.role,
                        "session": entry.session(), "project": entry.project(), "text": entry.text,
                    }));
                });
            })?;
            return terminal::print_json(&entries);
        }
        match app.home.disk.read(&path)?.map(store::decode) {
            Some(text) => terminal::print_stored(&text)?,
            None => terminal::note(&format!("nothing was logged on {day}")),
        }
        Ok(())
    }
}
