//! `search`

use std::path::PathBuf;

use anyhow::Result;

use super::Projects;
use super::terminal::{self, BOLD, DIM, MATCH, paint, say};
use crate::home::{Scope, label};
use crate::search::{self, Hits, SearchRequest, WantedFile};

const USUAL_LIMIT: usize = 10;

/// Search this project's logs and pins, best exchange first
#[derive(clap::Args)]
#[command(after_help = r#"Examples:
  klaus-hook search why did we drop redis
  klaus-hook search '"connection refused"' in March
  klaus-hook search --file src/queue.rs
  klaus-hook search --commands gh api
  klaus-hook search --all --since 2026-01-01 --json parse_config"#)]
pub struct Search {
    /// Words in any form, "quoted phrases", and days such as yesterday or in March
    #[arg(required_unless_present_any = ["file", "commands"])]
    words: Vec<String>,
    /// Only exchanges that edited this file or name it; with no words, all of them, newest first
    #[arg(long, value_name = "PATH")]
    file: Option<PathBuf>,
    /// Only the shell commands that were run; with no words, the newest
    #[arg(long, conflicts_with = "file")]
    commands: bool,
    /// Go by words alone, even after `klaus-hook embed`
    #[arg(long = "words")]
    only_words: bool,
    #[command(flatten)]
    projects: Projects,
    #[command(flatten)]
    narrowing: super::Narrowing,
    /// The most hits to show [default: 10, or all for --file alone]
    #[arg(long, short = 'n', value_name = "N")]
    limit: Option<usize>,
    /// Print the hits as a JSON array
    #[arg(long)]
    json: bool,
}

impl Search {
    pub fn run(self) -> Result<()> {
        let home = super::open_to_read()?;

        let place = self.projects.place(&home)?;
        let search = SearchRequest {
            query: &self.words.join(" "),
            file: self.file.map(|path| WantedFile::new(&home, &place, &path)),
            scope: self.projects.scope(&place),
            host: None,
            days: self.narrowing.days(&home)?,
            sessions: self
                .narrowing
                .branch
                .as_ref()
                .map(|branch| {
                    crate::log::sessions_on_branch(&home, self.projects.scope(&place), branch)
                })
                .transpose()?,
            only_commands: self.commands,
            uses_meaning: !self.only_words,
            limit: self.limit.unwrap_or(if self.words.is_empty() && !self.commands {
                usize::MAX
            } else {
                USUAL_LIMIT
            }),
        };
        let progress = terminal::Steps::default();
        let Hits { found, problems, remarks } =
            search::find(&home, &search, &|left| progress.show_indexing(left))?;
        drop(progress);

        for problem in problems.iter().chain(&remarks) {
            terminal::note(problem);
        }
        match search.scope {
            _ if self.json => return terminal::print_json(&found),
            _ if search.sessions.as_ref().is_some_and(|sessions| sessions.is_empty()) => {
                terminal::note(
                    "no session was on that branch; `klaus-hook sessions` names the branches",
                )
            }
            Scope::All | Scope::Except(_) if found.is_empty() => terminal::note("nothing matched"),
            Scope::Only(_) if found.is_empty() => {
                terminal::note(&format!(
                    "nothing matched in {}; --all searches every project",
                    place.project.path()
                ));
            }
            _ => {}
        }
        for hit in found {
            let heading = paint(
                BOLD,
                format_args!(
                    "{} {}  {}",
                    hit.date,
                    hit.time,
                    hit.project.as_deref().map_or("(any project)", label::path)
                ),
            );
            let edited = if hit.edited == Some(true) { "  edited it" } else { "" };
            let by_meaning = if hit.by_meaning { "  by meaning" } else { "" };
            let place = paint(
                DIM,
                format_args!(
                    "{}:{}  id {}{edited}{by_meaning}",
                    hit.path.display(),
                    hit.line,
                    hit.id
                ),
            );
            let [speaker, assistant] =
                [hit.speaker(), hit.assistant()].map(|it| terminal::harmless(&it));
            let pieces = hit
                .pieces
                .into_iter()
                .map(|(piece, is_match)| if is_match { paint(MATCH, piece) } else { piece });

            let answer =
                hit.answer.map(|answer| format!("  {assistant}: {answer}\n")).unwrap_or_default();
            say!("{heading}  {place}\n  {speaker}: {}\n{answer}", pieces.collect::<String>())?;
        }
        Ok(())
    }
}
