//! `sessions`

use anyhow::Result;

use super::Projects;
use super::terminal::{self, BOLD, DIM, harmless, paint, say};
use crate::home::{EVERY_DAY, label};
use crate::{hosts, sessions};

/// List this project's sessions, newest first
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  klaus-hook sessions --branch fix-login\n  klaus-hook sessions --project ~/code/app -n 5 --json"
)]
pub struct Sessions {
    #[command(flatten)]
    projects: Projects,
    #[command(flatten)]
    narrowing: super::Narrowing,
    /// The most sessions to show
    #[arg(long, short = 'n', value_name = "N", default_value_t = 20)]
    limit: usize,
    /// Print the sessions as a JSON array
    #[arg(long)]
    json: bool,
}

impl Sessions {
    pub fn run(self) -> Result<()> {
        let home = super::open_to_read()?;
        let place = self.projects.place(&home)?;
        let mut sessions = sessions::list(
            &home,
            self.projects.scope(&place),
            self.narrowing.days(&home)?,
            self.narrowing.branch.as_deref(),
            0..self.limit,
        )?;
        for session in sessions.iter_mut().filter(|session| session.author.is_none()) {
            let host = session.host.as_deref().map_or(Some(hosts::DEFAULT), hosts::named);
            session.resume = host.and_then(|host| host.resume_command(&home.env, &session.id));
        }
        if self.json {
            return terminal::print_json(&sessions);
        } else if sessions.is_empty() {
            terminal::note(&format!(
                "there are no {}sessions in {}; --all lists every project's",
                if self.narrowing.branch.is_some() || self.narrowing.days(&home)? != EVERY_DAY {
                    "such "
                } else {
                    ""
                },
                place.project.path()
            ));
        }
        for session in sessions {
            let heading = paint(
                BOLD,
                format_args!("{}  {}", session.updated.strftime("%Y-%m-%d %H:%M"), session.id),
            );
            let project = if self.projects.all {
                session.project.as_deref().map(|it| label::path(it).to_owned())
            } else {
                None
            };
            let details: Vec<_> =
                [project].into_iter().chain(session.details()).flatten().collect();
            say!("{heading}  {}", paint(DIM, harmless(&details.join(", "))))?;
            say!("  {}", harmless(&session.title))?;
            if let Some(command) = session.resume {
                say!("  {}", paint(DIM, command))?;
            }
            say!("")?;
        }
        Ok(())
    }
}
