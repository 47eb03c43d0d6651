//! `pins`, `pin` and `unpin`

use anyhow::{Context, Result, bail};

use super::app::App;
use super::memory::{self, Wanted};
use super::terminal::{self, BOLD, DIM, harmless, paint, say};
use crate::capture::pins::Candidate;
use crate::model::Role;

/// List the pins that this project's sessions get
#[derive(clap::Args)]
#[command(after_help = "Example:\n  klaus-hook pins --all")]
pub struct Pins {
    /// List every project's pins
    #[arg(long)]
    all: bool,
    /// Print the pins as a JSON array
    #[arg(long)]
    json: bool,
}

/// Pin a note for this project
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  klaus-hook pin 'Postgres listens on 5433'\n  klaus-hook pin --global 'Answer in British English'"
)]
pub struct Add {
    /// The note, of up to 500 characters
    #[arg(required = true)]
    text: Vec<String>,
    /// Pin it for every project
    #[arg(long)]
    global: bool,
}

/// Remove a pin
#[derive(clap::Args)]
#[command(after_help = "Example:\n  klaus-hook unpin 3fa2b1c9")]
pub struct Unpin {
    /// The id that `klaus-hook pins` shows
    #[arg(required = true, value_name = "ID")]
    ids: Vec<String>,
}

impl Pins {
    pub fn run(self) -> Result<()> {
        let app = App::for_person(false)?;
        let scope = app.place(None).project.scope;
        let mut pins = app.pin_file()?.pins();
        pins.retain(|pin| self.all || scope.admits(pin.project.as_deref()));
        if self.json {
            return terminal::print_json(&pins);
        } else if pins.is_empty() {
            terminal::note("there are no pins here; add one with: klaus-hook pin TEXT");
        }
        for group in pins.chunk_by(|a, b| a.project == b.project) {
            say!("{}", paint(BOLD, group[0].project.as_deref().unwrap_or("Everywhere")))?;
            for pin in group {
                let attribution = pin.attribution().map(|attribution| paint(DIM, format_args!(" ({attribution})")));
                say!("  {}  {}{}", paint(DIM, &pin.id), harmless(&pin.text), attribution.unwrap_or_default())?;
            }
        }
        Ok(())
    }
}

impl Add {
    pub fn run(self) -> Result<()> {
        let app = App::for_person(false)?;
        app.require_privacy()?;
        let place = app.place(None);
        if !self.global && place.is_excluded(&app.config) {
            bail!(
                "{} is under `exclude`, so nothing is kept for it; pin with --global, or change the config",
                place.project.name
            );
        }
        let candidate = Candidate::from_request(&app.filter.apply(self.text.join(" ")))
            .context("there is nothing to pin; give the note's text")?;
        let project = (!self.global).then_some(&*place.project.name);
        let _lock = app.lock()?;
        match memory::pin_all(&app, &[Wanted::new(candidate, project, app.today(), Role::User)])?.pop() {
            Some(pin) => {
                say!("Pinned {} for {}: {}", pin.id, harmless(project.unwrap_or("every project")), harmless(&pin.text))?
            }
            None => say!("That is already pinned.")?,
        }
        Ok(())
    }
}

impl Unpin {
    pub fn run(self) -> Result<()> {
        let app = App::for_person(false)?;
        let _lock = app.lock()?;
        let mut file = app.pin_file()?;
        let removed = file.remove(|pin| self.ids.contains(&pin.id));
        if let Some(unknown) = self.ids.iter().find(|id| removed.iter().all(|pin| pin.id != **id)) {
            bail!("no pin has the id {unknown}; `klaus-hook pins --all` lists them");
        }
        file.save(&app.home)?;
        removed.iter().try_for_each(|pin| Ok(say!("Unpinned {}: {}", pin.id, harmless(&pin.text))?))
    }
}
