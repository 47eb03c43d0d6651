//! What keeps Gemini CLI from running hooks that are in its settings.

use std::path::Path;

use serde_json::Value;

use super::{NAME, config_folder, settings_files};
use crate::doctor::Checks;
use crate::home::Environment;
use crate::hosts::settings::{Registration, Settings};
use crate::platform;

pub fn check(env: &Environment, found: &[Registration], checks: &mut Checks) {
    let files = settings_files(&env.folder, &config_folder(env))
        .map(|path| (Settings::value_at(&path), path));
    let switch = |pointer| {
        files
            .iter()
            .find_map(|(settings, path)| Some((settings.pointer(pointer)?.as_bool()?, path)))
    };
    if let Some((false, path)) = switch("/hooksConfig/enabled") {
        checks.fault(
            NAME,
            "all hooks are switched off",
            format!("remove `hooksConfig.enabled` from {}", path.display()),
        );
    }
    for (settings, path) in &files {
        let is_ours = |name: &Value| {
            found.iter().any(|found| found.fields["name"] == *name || found.command() == name)
        };
        if settings["hooksConfig"]["disabled"]
            .as_array()
            .is_some_and(|names| names.iter().any(is_ours))
        {
            checks.fault(
                NAME,
                "one of the hooks is switched off",
                format!("remove it from `hooksConfig.disabled` in {}", path.display()),
            );
        }
    }
    if let Some(hasty) = found
        .iter()
        .find(|found| found.fields["timeout"].as_u64().is_some_and(|timeout| timeout < 1_000))
    {
        let finding = format!(
            "the {} hook has under a second, since Gemini CLI counts in milliseconds",
            hasty.handler.event
        );
        checks.fault(NAME, finding, r#"set its "timeout" to 10000"#);
    }
    if !matches!(switch("/security/folderTrust/enabled"), Some((false, _))) && !is_trusted(env) {
        let finding = "Gemini CLI does not trust this folder, so it runs no hook here";
        checks.fault(
            NAME,
            finding,
            "start `gemini` here and trust the folder, or change that with /permissions",
        );
    }
}

/// The longest rule that covers the folder decides.
fn is_trusted(env: &Environment) -> bool {
    if let Some(forced) = env.variable("GEMINI_CLI_TRUST_WORKSPACE") {
        return forced == "true";
    }
    let path = env
        .path_variable("GEMINI_CLI_TRUSTED_FOLDERS_PATH")
        .unwrap_or_else(|| config_folder(env).join("trustedFolders.json"));
    let rules = Settings::value_at(&path);
    let covers = |(folder, level): &(&String, &Value)| {
        let folder = Path::new(folder);
        let folder =
            if *level == "TRUST_PARENT" { folder.parent().unwrap_or(folder) } else { folder };
        env.folder.starts_with(platform::real_path(folder).as_deref().unwrap_or(folder))
    };
    let rule = rules
        .as_object()
        .into_iter()
        .flatten()
        .filter(covers)
        .max_by_key(|(folder, _)| folder.len());
    rule.is_some_and(|(_, level)| level != "DO_NOT_TRUST")
}
