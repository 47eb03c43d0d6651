//! Whether the person has approved our hooks. Codex skips the others without a word. Approving is
//! for the person alone, so this only reads.

use serde_json::json;
use sha2::{Digest, Sha256};
use toml::de::{DeTable, DeValue};

use super::{NAME, config_folder, config_text};
use crate::doctor::Checks;
use crate::home::Environment;
use crate::hosts::settings::{HookFile, Registration};
use crate::{platform, text};

const HOW: &str = "start `codex`, and choose to trust the hooks when it asks, or under /hooks";

fn lookup<'a>(table: &'a DeTable<'a>, keys: &[&str]) -> Option<&'a DeValue<'a>> {
    let (first, rest) = keys.split_first()?;
    let value = table.get(*first)?.get_ref();
    if rest.is_empty() { Some(value) } else { lookup(value.as_table()?, rest) }
}

pub fn reminder(file: &HookFile) -> Option<String> {
    let is_approved = waiting(file.setup.env, &file.registrations().ok()?).is_empty();
    (!is_approved).then(|| format!("Codex runs no hook until you approve it: {HOW}."))
}

/// The events whose hooks are not approved as they stand, or are switched off.
fn waiting(env: &Environment, found: &[Registration]) -> Vec<&'static str> {
    let folder = config_folder(env);
    let text = config_text(&folder);
    let (config, _) = DeTable::parse_recoverable(&text);
    let spellings = [platform::resolved(&folder), folder];
    let is_approved = |found: &Registration| {
        let event = found.handler.hook.subcommand().replace('-', "_");
        let (group, index) = found.position;
        spellings.iter().any(|folder| {
            let key = format!("{}:{event}:{group}:{index}", folder.join("hooks.json").display());
            let field = |name| lookup(config.get_ref(), &["hooks", "state", &key, name]);
            let is_current = |stored: &str| hash(&event, found).is_none_or(|hash| hash == stored);
            field("trusted_hash").and_then(DeValue::as_str).is_some_and(is_current)
                && field("enabled").and_then(DeValue::as_bool) != Some(false)
        })
    };
    found.iter().filter(|found| !is_approved(found)).map(|found| found.handler.event).collect()
}

/// What Codex stores on approval. `None` for a handler with fields that `install` does not write.
fn hash(event: &str, found: &Registration) -> Option<String> {
    if found.fields.as_object()?.len() != 3 {
        return None;
    }
    let timeout = found.fields["timeout"].as_u64()?;
    let command = json!(found.command());
    let identity = format!(
        r#"{{"event_name":"{event}","hooks":[{{"async":false,"command":{command},"timeout":{timeout},"type":"command"}}]}}"#
    );
    Some(format!("sha256:{}", text::hex(&Sha256::digest(identity))))
}

pub fn check(env: &Environment, found: &[Registration], checks: &mut Checks) {
    let folder = config_folder(env);
    let path = folder.join("config.toml");
    let text = config_text(&folder);
    let (config, errors) = DeTable::parse_recoverable(&text);
    if let Some(error) = errors.first() {
        let finding = format!("{} is not valid TOML ({})", path.display(), error.message());
        return checks.fault(NAME, finding, "correct it: Codex does not start like this");
    }
    let is_off = |name| {
        lookup(config.get_ref(), &["features", name]).and_then(DeValue::as_bool) == Some(false)
    };
    if is_off("hooks") || is_off("codex_hooks") {
        checks.fault(
            NAME,
            "all hooks are switched off",
            format!("remove `hooks = false` from [features] in {}", path.display()),
        );
    }
    let hooks = crate::hosts::settings::Settings::value_at(&folder.join("hooks.json"));
    let mut keys = hooks.as_object().into_iter().flat_map(|fields| fields.keys());
    if let Some(key) = keys.find(|key| !["hooks", "description"].contains(&key.as_str())) {
        checks.fault(
            NAME,
            format!("Codex ignores all of hooks.json, because of its key `{key}`"),
            "remove that key",
        );
    }
    let waiting = waiting(env, found);
    if !waiting.is_empty() {
        checks.fault(
            NAME,
            format!("not approved, so Codex skips them: {}", waiting.join(", ")),
            HOW,
        );
    }
}
