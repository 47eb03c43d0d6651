//! `why`

use anyhow::Result;

use super::terminal::{self, BOLD, DIM, harmless, paint, say};
use crate::text;
use crate::why::{self, Target};

/// Find the exchanges that wrote a line, a commit or a pull request
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  klaus-hook why src/queue.rs:42\n  klaus-hook why HEAD~2\n  klaus-hook why '#12' --json"
)]
pub struct Why {
    /// FILE:LINE, a commit, or '#NUMBER'
    target: String,
    /// Print the hits as a JSON array
    #[arg(long)]
    json: bool,
}

impl Why {
    pub fn run(self) -> Result<()> {
        let home = super::open_to_read()?;
        let place = crate::projects::find(&home, &home.env.folder);
        let causes =
            why::explain(&home, &place, &place.project.scope, &Target::parse(&self.target))?;
        if causes.is_empty() {
            terminal::note(why::NOT_KNOWN);
        }
        if self.json {
            return terminal::print_json(&causes);
        }
        for cause in causes {
            let hit = &cause.hit;
            let session = text::short_session(hit.session.as_deref().unwrap_or_default());
            let ids = harmless(&format!("id {}  session {session}", hit.id));
            say!(
                "{}  {}",
                paint(BOLD, format_args!("{} {}", hit.date, hit.time)),
                paint(DIM, ids)
            )?;
            for (label, line) in cause.lines() {
                say!("  {}", harmless(&format!("{label}: {line}")))?;
            }
            say!("")?;
        }
        Ok(())
    }
}
