//! `stats`

use anyhow::Result;

use super::Projects;
use super::terminal::{self, BOLD, DIM, harmless, paint, say};
use crate::stats::{self, PARTS};
use crate::text::count;

/// Show what the memory has cost in the last 30 days
#[derive(clap::Args)]
#[command(after_help = "Example:\n  klaus-hook stats --all")]
pub struct ShowStats {
    #[command(flatten)]
    projects: Projects,
    /// Print the figures as JSON, with those of each day
    #[arg(long)]
    json: bool,
}

impl ShowStats {
    pub fn run(self) -> Result<()> {
        let home = super::open(false)?;
        let place = self.projects.place(&home)?;
        let stats = stats::read(&home, self.projects.scope(&place))?;
        if self.json {
            return terminal::print_json(&stats);
        }
        let total = &stats.total;
        let all = total.all_characters();
        let name = if self.projects.all {
            "all projects".to_owned()
        } else {
            harmless(place.project.path())
        };
        say!(
            "{}",
            paint(
                BOLD,
                format_args!(
                    "Since {}, in {name}: {}",
                    stats.since,
                    count(total.prompts as usize, "prompt")
                )
            )
        )?;
        if all > 0 {
            say!(
                "{}",
                paint(
                    DIM,
                    format_args!(
                        "  {:12}{:>12}{:>8}{:>14}",
                        "part", "characters", "share", "for a prompt"
                    )
                )
            )?;
            let parts =
                PARTS.into_iter().map(|part| (part, total.of(part))).filter(|(_, sent)| *sent > 0);
            for (part, sent) in parts.chain([("all", all)]) {
                say!(
                    "  {part:12}{sent:>12}{:>7}%{:>14}",
                    (sent * 100 + all / 2) / all,
                    sent / total.prompts.max(1)
                )?;
            }
        }
        say!(
            "Recall spoke for {} of {}.",
            total.recalled,
            count(total.prompts as usize, "prompt")
        )?;
        say!("Muted: {}.", count(stats.muted.len(), "exchange"))?;
        for muted in stats.muted.iter() {
            say!("  {}  {}", paint(DIM, &muted.id), harmless(&muted.prompt))?;
        }
        Ok(())
    }
}
