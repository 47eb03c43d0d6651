//! `context`

use anyhow::Result;

use super::HostName;
use super::terminal::{self, BOLD, DIM, harmless, paint, say};
use crate::context::{self, Cap, Delivery, SourceRow, Surroundings};
use crate::{hosts, text};

/// Print what a new session in this folder would get
///
/// Long files come whole here. A hook sends them over several prompts.
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  klaus-hook context --list\n  klaus-hook context --prompt 'why SQLite?' --list\n  claude --append-system-prompt \"$(klaus-hook context --host claude-code)\""
)]
pub struct ShowContext {
    /// Take this as the first prompt, and add what it would recall
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    prompt: Option<String>,
    /// For the project in this folder [default: the current one]
    #[arg(long, value_name = "FOLDER")]
    project: Option<std::path::PathBuf>,
    /// As this program would get it, without the files that it loads by itself [default: claude-code, for --list]
    #[arg(long, value_enum)]
    host: Option<HostName>,
    /// Show each source, its share of the first call, and why it is in, cut or out
    #[arg(long)]
    list: bool,
    /// Print that list as JSON
    #[arg(long)]
    json: bool,
}

impl ShowContext {
    pub fn run(self) -> Result<()> {
        let home = super::open(false)?;
        let host = self.host.map_or(hosts::DEFAULT, |host| host.0);
        let Surroundings { cap, loaded_files, .. } = host.surroundings(&home.env);
        let is_list = self.list || self.json;
        let place = super::chosen_place(&home, self.project.as_deref())?;
        if home.is_off_record(&place) {
            terminal::note("a session here gets no context, because of KLAUS_DISABLE or `exclude`");
            return if self.json { terminal::print("[]\n") } else { Ok(()) };
        }
        if let Err(error) = home.ensure_created() {
            terminal::note(&format!("{error:#}"));
        }
        let cap = if is_list { cap } else { None };
        // Without a host, the text may be for any program, which loads no files.
        let loaded =
            if is_list || self.host.is_some() { loaded_files(&place.start) } else { Vec::new() };
        let delivery = Delivery::for_preview(cap);
        let briefing = context::preview(&home, &place, delivery, loaded, self.prompt.as_deref());
        for problem in briefing.problems.iter() {
            terminal::note(problem);
        }
        if !is_list {
            return terminal::print_stored(&(briefing.context.text + "\n"));
        }
        let cap = cap.unwrap_or(Cap::in_units(text::units(&briefing.context.text)));

        let sources = briefing.sources(home.config.profile_budget);
        if self.json {
            return terminal::print_json(&sources);
        }
        say!(
            "{}",
            paint(BOLD, format_args!("{:<14}{:>7} {:>6}  STATUS  PATH", "SOURCE", "SIZE", "SHARE"))
        )?;
        for SourceRow { name, path, size, sent, status, reason } in sources {
            let share = 100.0 * sent as f64 / cap.most as f64;
            let row = format!("{name:<14}{size:>7} {share:>5.1}%  {status:<6}  {}", path.display());
            say!("{}  {}", harmless(&row), paint(DIM, format_args!("({reason})")))?;
        }
        if self.prompt.is_some() {
            say!("\n{}", paint(BOLD, "RECALL"))?;
            for reason in &briefing.recollection.reasons {
                say!("{}", harmless(&reason.to_string()))?;
            }
        }
        let project = harmless(place.project.path());
        let unit = if (cap.measure)("é") == 1 { "UTF-16 units" } else { "bytes" };
        let used = (cap.measure)(&briefing.context.text);
        Ok(say!("\nProject {project}. The first call takes {used} of {} {unit}.", cap.most)?)
    }
}
