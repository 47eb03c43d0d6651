//! `recent`

use anyhow::Result;

use super::Projects;
use super::terminal::{self, BOLD, DIM, harmless, paint, say};
use crate::home::label;
use crate::sessions::{self, DigestRequest};

const USUAL_LIMIT: usize = 10;

/// Say where the latest work stands, with a digest for each branch
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  klaus-hook recent\n  klaus-hook recent --since 'last week' --until 'last week'\n  klaus-hook recent --branch fix-login --json"
)]
pub struct Recent {
    #[command(flatten)]
    projects: Projects,
    #[command(flatten)]
    narrowing: super::Narrowing,
    /// The most digests to show [default: 10, or all with --since]
    #[arg(long, short = 'n', value_name = "N")]
    limit: Option<usize>,
    /// Print the digests as a JSON array
    #[arg(long)]
    json: bool,
}

impl Recent {
    pub fn run(self) -> Result<()> {
        let home = super::open_to_read()?;
        let place = self.projects.place(&home)?;
        let request = DigestRequest {
            scope: self.projects.scope(&place),
            days: self.narrowing.days(&home)?,
            branch: self.narrowing.branch.as_deref(),
            limit: self.limit.unwrap_or(if self.narrowing.since.is_some() {
                usize::MAX
            } else {
                USUAL_LIMIT
            }),
        };
        let digests = sessions::digests(&home, &request)?;
        if self.json {
            return terminal::print_json(&digests);
        } else if digests.is_empty() {
            let project = place.project.path();
            terminal::note(&format!(
                "no such work is logged in {project}; --all lists every project's"
            ));
        }
        for digest in digests {
            let project = digest.project.as_deref().filter(|_| self.projects.all).map(label::path);
            let details: Vec<_> =
                project.map(str::to_owned).into_iter().chain(digest.details()).collect();
            say!(
                "{}",
                paint(BOLD, format_args!("{}  {}", digest.updated.date(), harmless(&digest.title)))
            )?;
            say!("  {}", paint(DIM, harmless(&details.join(", "))))?;
            for (label, line) in digest.lines() {
                say!("  {label}: {}", harmless(line))?;
            }
            say!("")?;
        }
        Ok(())
    }
}
