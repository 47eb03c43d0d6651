//! `mute`

use anyhow::Result;

use super::terminal::{self, DIM, harmless, paint, say};
use crate::home::{Home, Scope};
use crate::log::ShownEntry;
use crate::{sessions, text};

/// Keep an exchange out of recall. It stays in the log and in search
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  klaus-hook mute 3fa2b1c9\n  klaus-hook mute --undo 3fa2b1c9\n  klaus-hook mute --list"
)]
pub struct Mute {
    /// An id of the exchange, as the [Recalled] line and `search` give it
    #[arg(value_name = "ID", required_unless_present = "list")]
    ids: Vec<String>,
    /// Let it be recalled again
    #[arg(long)]
    undo: bool,
    /// List the muted exchanges
    #[arg(long, conflicts_with_all = ["ids", "undo"])]
    list: bool,
    /// Print that list as a JSON array of each exchange's first entry
    #[arg(long, conflicts_with = "ids")]
    json: bool,
}

impl Mute {
    pub fn run(self) -> Result<()> {
        let home = super::open_to_read()?;
        if self.list {
            return list(&home, self.json);
        }
        // One wrong id must change nothing.
        for id in &self.ids {
            sessions::exchange_around(&home, id, &Scope::All)?;
        }
        for id in &self.ids {
            let (exchange, has_changed) = sessions::set_muted(&home.lock()?, id, !self.undo)?;
            let outcome = match (self.undo, has_changed) {
                (false, true) => "Muted",
                (false, false) => "Already muted",
                (true, true) => "No longer muted",
                (true, false) => "Was not muted",
            };
            say!("{outcome}: {}", line(&exchange[0]))?;
            if has_changed && !self.undo {
                say!("Undo: klaus-hook mute --undo {}", harmless(&exchange[0].id))?;
            }
        }
        Ok(())
    }
}

fn list(home: &Home, as_json: bool) -> Result<()> {
    let muted: Vec<_> =
        sessions::muted_exchanges(home)?.into_iter().map(|(first, _)| first).collect();
    if as_json {
        return terminal::print_json(&muted);
    } else if muted.is_empty() {
        terminal::note("nothing is muted");
    }
    Ok(muted.iter().try_for_each(|first| say!("{}", line(first)))?)
}

fn line(ShownEntry { id, date, text, .. }: &ShownEntry) -> String {
    format!("{}  {date} {}", paint(DIM, id), harmless(&text::excerpt(text, 80)))
}
