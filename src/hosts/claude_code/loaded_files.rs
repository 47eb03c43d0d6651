//! Which instruction files Claude Code gives the model by itself, as measured on the real client.

use std::path::{Path, PathBuf};

use glob::{MatchOptions, Pattern};
use serde_json::Value;

use super::files;
use crate::context::LoadedFiles;
use crate::home::{Environment, read_start_as_text};
use crate::hosts::instructions::{MOST_BYTES_SCANNED, add_with_imports};
use crate::trace::OrTrace;
use crate::{platform, text};

const CLAUDE_FILES: [&str; 3] = ["CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md"];
const FIRST_TO_READ_AGENTS_MD: [u32; 3] = [2, 1, 277];

pub fn lister(env: &Environment) -> LoadedFiles {
    let config = super::config_folder(env);
    let agent = env.variable("AI_AGENT");
    Box::new(move |start| loaded_files(start, &config, agent.as_deref()))
}

/// The real paths of the files, with those that the person has told the client to leave out.
/// `agent` is the `AI_AGENT` variable, such as `claude-code_2-1-358_harness`.
fn loaded_files(start: &Path, claude_config: &Path, agent: Option<&str>) -> Vec<PathBuf> {
    let users_own = claude_config.join("CLAUDE.md");
    let found = |names: &[&str]| -> Vec<PathBuf> {
        let paths = start.ancestors().flat_map(|folder| names.iter().map(|name| folder.join(name)));
        paths.filter(|path| *path != users_own && path.is_file()).collect()
    };
    let mut files = found(&CLAUDE_FILES);
    let agents_files = found(&["AGENTS.md"]);
    let excludes = if files.is_empty() && agents_files.is_empty() {
        Vec::new()
    } else {
        excludes(claude_config, start)
    };
    let options = MatchOptions { require_literal_separator: true, ..MatchOptions::new() };
    let is_excluded =
        |file: &PathBuf| excludes.iter().any(|pattern| pattern.matches_path_with(file, options));
    let mut loaded: Vec<_> = agents_files
        .iter()
        .filter(|file| is_excluded(file))
        .filter_map(|file| platform::real_path(file).or_trace())
        .collect();
    files.retain(|file| !is_excluded(file) && (agents_files.is_empty() || !is_blank(file)));
    if files.is_empty()
        && version(agent).is_some_and(|version| version[..] >= FIRST_TO_READ_AGENTS_MD[..])
    {
        files = agents_files;
    }
    // An import from outside the starting folder waits for the person's approval, which we cannot
    // see.
    for file in &files {
        add_with_imports(file, start, start, &mut loaded);
    }
    add_with_imports(&users_own, start, Path::new(""), &mut loaded);
    loaded
}

/// The client drops comments, and a file with nothing else does not keep `AGENTS.md` out.
fn is_blank(file: &Path) -> bool {
    let text = read_start_as_text(file, MOST_BYTES_SCANNED).or_trace().unwrap_or_default();
    let mut rest = text.trim_start();
    while let Some((_, after)) =
        rest.strip_prefix("<!--").and_then(|comment| comment.split_once("-->"))
    {
        rest = after.trim_start();
    }
    rest.is_empty()
}

fn excludes(claude_config: &Path, start: &Path) -> Vec<Pattern> {
    let patterns = |(_, path): (_, PathBuf)| {
        let bytes = platform::read_start(&path, MOST_BYTES_SCANNED).ok()?;
        memchr::memmem::find(&bytes, b"claudeMdExcludes")?;
        let mut settings: Value = serde_json::from_str(&text::decode(&bytes)).or_trace()?;
        serde_json::from_value::<Vec<String>>(settings.get_mut("claudeMdExcludes")?.take())
            .or_trace()
    };
    files::of_folder(claude_config, start)
        .into_iter()
        .filter_map(patterns)
        .flatten()
        .filter_map(|pattern| Pattern::new(&pattern).or_trace())
        .collect()
}

fn version(agent: Option<&str>) -> Option<Vec<u32>> {
    let numbers = agent?.strip_prefix("claude-code_")?.split('_').next()?;
    numbers.split('-').map(|number| number.parse().ok()).collect()
}
