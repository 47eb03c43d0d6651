//! Installs into a Claude Code settings file, beside a backup of it.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};

use crate::commands::app::App;
use crate::host::settings::{self, Settings};
use crate::platform;

/// The user's, the project's and the local settings. A later one overrides an earlier one.
pub fn settings_paths(app: &App) -> [PathBuf; 3] {
    let project = app.env.claude_project.as_ref().unwrap_or(&app.env.folder).join(".claude");
    [app.env.claude_config.join("settings.json"), project.join("settings.json"), project.join("settings.local.json")]
}

fn backup_path(path: &Path) -> PathBuf {
    path.with_extension("json.klaus-backup")
}

/// The file's text, if there is a file, and its settings.
pub fn read(app: &App, path: &Path) -> Result<(Option<String>, Settings)> {
    let not_utf8 =
        |_| anyhow!("{} is not UTF-8 (line 1 column 1); save it as UTF-8. It was left as it is", path.display());
    let text = app.home.disk.read(path)?.map(String::from_utf8).transpose().map_err(not_utf8)?;
    let settings = Settings::parse(text.as_deref().unwrap_or_default());
    Ok((
        text,
        settings.map_err(|error| {
            anyhow!("{} is not valid JSON: {error}. Fix that and run this again; it was left as it is", path.display())
        })?,
    ))
}

fn rules(app: &App) -> Vec<String> {
    settings::memory_rules(
        &app.env.user_home.abbreviate(&platform::real_path(&app.home.root).unwrap_or_else(|_| app.home.root.clone())),
    )
}

pub fn install(app: &App, path: &Path, program: &str, trust_memory: bool) -> Result<String> {
    let (before, settings) = read(app, path)?;
    let is_first_install = settings.registrations().is_empty();
    let edited =
        settings.register(program).and_then(|()| if trust_memory { settings.allow(&rules(app)) } else { Ok(()) });
    edited.with_context(|| format!("{} was left as it is", path.display()))?;
    if before.as_deref() == Some(&settings.text()) {
        return Ok(format!("The hooks are already in {}.", path.display()));
    }
    let backup = backup_path(path);
    let mut outcome = format!("Registered the hooks in {}.", path.display());
    if let Some(before) = before.filter(|_| !app.home.disk.is_dry_run() && (is_first_install || !backup.exists())) {
        app.home.disk.replace(&backup, before.as_bytes())?;
        outcome += &format!(" The file as it was is {}.", backup.display());
    }
    if trust_memory {
        outcome += "\nThe model may now read every project's logs, and edit USER.md, without asking.";
    }
    app.home.disk.replace(path, settings.text().as_bytes()).map(|()| outcome)
}

pub fn uninstall(app: &App, path: &Path) -> Result<String> {
    let (current, settings) = read(app, path)?;
    let rules = rules(app);
    let program = settings.registrations().pop().map(|found| found.program);
    if program.is_none() && !rules.iter().all(|rule| settings.allows(rule)) {
        return Ok(format!("The hooks are not in {}.", path.display()));
    }
    let backup = read(app, &backup_path(path)).ok().and_then(|(text, settings)| Some((text?, settings)));
    let original = backup.filter(|(_, original)| original.registrations().is_empty());
    let added_rules: Vec<_> = rules
        .iter()
        .filter(|rule| original.as_ref().is_none_or(|(_, original)| !original.allows(rule)))
        .cloned()
        .collect();

    // Adding can open up a line such as `{}`, which removing does not close again. So if installing into the backup
    // gives today's file, the person has changed nothing since, and the backup is the exact answer.
    let gives_current = |original: &Settings| {
        let is_current = |edit: Result<()>| edit.is_ok() && Some(original.text()) == current;
        is_current(original.register(program.as_deref().unwrap_or_default())) || is_current(original.allow(&rules))
    };
    settings.unregister();
    settings.disallow(&added_rules);
    match original {
        Some((text, original)) if gives_current(&original) => app.home.disk.replace(path, text.as_bytes())?,
        None if settings.is_empty() && !path.is_symlink() => app.home.disk.remove(path)?,
        _ => app.home.disk.replace(path, settings.text().as_bytes())?,
    }
    if backup_path(path).exists() {
        app.home.disk.remove(&backup_path(path))?;
    }
    Ok(format!("Removed the hooks from {}.", path.display()))
}
