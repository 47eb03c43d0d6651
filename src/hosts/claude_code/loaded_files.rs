//! Which instruction files Claude Code gives the model by itself, as measured on the real client.

use std::cell::LazyCell;
use std::path::{Path, PathBuf};

use glob::{MatchOptions, Pattern};
use serde_json::Value;

use super::files;
use crate::context::LoadedFiles;
use crate::home::{Environment, read_start_as_text, slashed};
use crate::hosts::instructions::{Imports, MOST_BYTES_SCANNED};
use crate::hosts::settings::Settings;
use crate::trace::OrTrace;
use crate::{platform, text};

const CLAUDE_FILES: [&str; 3] = ["CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md"];
const FIRST_TO_READ_AGENTS_MD: [u32; 3] = [2, 1, 277];

pub fn lister(env: &Environment) -> LoadedFiles {
    let env = env.clone();
    Box::new(move |start| loaded_files(start, &env))
}

/// The real paths of the files, with those that the person has told the client to leave out.
fn loaded_files(start: &Path, env: &Environment) -> Vec<PathBuf> {
    let claude_config = &super::config_folder(env);
    let users_own = claude_config.join("CLAUDE.md");
    let found = |names: &[&str]| -> Vec<PathBuf> {
        let paths = start.ancestors().flat_map(|folder| names.iter().map(|name| folder.join(name)));
        paths.filter(|path| *path != users_own && path.is_file()).collect()
    };
    let mut files = found(&CLAUDE_FILES);
    let agents_files = found(&["AGENTS.md"]);
    let settings = if files.is_empty() && agents_files.is_empty() {
        Vec::new()
    } else {
        settings_on_files(claude_config, start)
    };
    let excludes =
        settings.iter().filter_map(|settings| settings["claudeMdExcludes"].as_array()).flatten();
    let excludes: Vec<_> =
        excludes.filter_map(|pattern| Pattern::new(pattern.as_str()?).or_trace()).collect();
    let options = MatchOptions { require_literal_separator: true, ..MatchOptions::new() };
    let is_excluded =
        |file: &PathBuf| excludes.iter().any(|pattern| pattern.matches_path_with(file, options));
    let mut loaded: Vec<_> = agents_files
        .iter()
        .filter(|file| is_excluded(file))
        .filter_map(|file| platform::real_path(file).or_trace())
        .collect();
    files.retain(|file| !is_excluded(file) && (agents_files.is_empty() || !is_blank(file)));
    let takes_agents_files = match settings.iter().rev().find_map(instruction_files) {
        Some("claude-md") => false,
        Some("claude-md-and-agents-md" | "managed-only") => true,
        _ => files.is_empty(),
    };
    if takes_agents_files && reads_agents_md(env) {
        files.extend(agents_files);
    }
    let is_approved = LazyCell::new(|| may_import_from_outside(env, start));
    let of_project = Imports {
        start,
        user_home: Some(&env.user_home),
        allows: &|file| file.starts_with(start) || *is_approved,
    };
    for file in files.iter() {
        of_project.add(file, &mut loaded);
    }
    Imports { allows: &|_| true, ..of_project }.add(&users_own, &mut loaded);
    loaded
}

/// The client asks the person once for each project.
fn may_import_from_outside(env: &Environment, start: &Path) -> bool {
    let projects = &Settings::value_at(&files::own_state(env))["projects"];
    let repository = start.ancestors().find(|folder| folder.join(".git").exists());
    [start]
        .into_iter()
        .chain(repository)
        .any(|folder| projects[slashed(folder)]["hasClaudeMdExternalIncludesApproved"] == true)
}

/// It is an option of a built-in plugin, whose name has changed.
fn instruction_files(settings: &Value) -> Option<&str> {
    let mut plugins = settings["pluginConfigs"]
        .as_object()?
        .iter()
        .filter(|(name, _)| name.contains("agents-md"));
    plugins.find_map(|(_, config)| config["options"]["instructionFiles"].as_str())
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

/// Those of the settings files that say which instruction files count. Few do, and the others are not parsed.
fn settings_on_files(claude_config: &Path, start: &Path) -> Vec<Value> {
    let read = |(_, path): (_, PathBuf)| {
        let bytes = platform::read_start(&path, MOST_BYTES_SCANNED).ok()?;
        ["claudeMdExcludes", "instructionFiles"]
            .iter()
            .find_map(|key| memchr::memmem::find(&bytes, key.as_bytes()))?;
        serde_json::from_str(&text::decode(&bytes)).or_trace()
    };
    files::of_folder(claude_config, start).into_iter().filter_map(read).collect()
}

/// Hooks get `AI_AGENT`, such as `claude-code_2-1-358_harness`, from all but old versions. Where it is
/// inherited from another agent, or this is no hook, the client is taken to be a current one.
fn reads_agents_md(env: &Environment) -> bool {
    let Some(agent) = env.variable("AI_AGENT") else {
        return super::starting_folder(env).is_none();
    };
    let numbers = agent.strip_prefix("claude-code_").and_then(|rest| rest.split('_').next());
    let version: Option<Vec<u32>> =
        numbers.and_then(|numbers| numbers.split('-').map(|number| number.parse().ok()).collect());
    version.is_none_or(|version| version[..] >= FIRST_TO_READ_AGENTS_MD[..])
}
