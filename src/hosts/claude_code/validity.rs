//! What makes the client ignore a whole settings file, or one hook in it, as measured on the real
//! client. It knows hundreds of keys, and these are the ones that people mostly set.

use serde_json::Value;

/// A malformed hook under any other event costs only that hook.
const GUARDING_EVENTS: [&str; 2] = ["PreToolUse", "PermissionRequest"];

const MODES: &str = "default manual acceptEdits plan bypassPermissions dontAsk auto delegate";

type Shape = (&'static str, fn(&Value) -> bool, &'static [&'static str]);

const SHAPES: [Shape; 5] = [
    ("a string", Value::is_string, &["/model", "/apiKeyHelper", "/outputStyle", "/language"]),
    (
        "a whole number above 0",
        |days| days.as_f64().is_some_and(|days| days > 0.0 && days.fract() == 0.0),
        &["/cleanupPeriodDays"],
    ),
    (
        "an object",
        Value::is_object,
        &["/env", "/permissions", "/statusLine", "/enabledPlugins", "/sandbox"],
    ),
    (
        "true or false",
        Value::is_boolean,
        &[
            "/disableAllHooks",
            "/includeCoAuthoredBy",
            "/alwaysThinkingEnabled",
            "/enableAllProjectMcpServers",
        ],
    ),
    (
        "a list",
        Value::is_array,
        &[
            "/permissions/allow",
            "/permissions/deny",
            "/permissions/ask",
            "/permissions/additionalDirectories",
            "/claudeMdExcludes",
        ],
    ),
];

/// Why the client would ignore the file.
pub fn flaw(settings: &Value) -> Option<String> {
    for (shape, has_shape, keys) in SHAPES {
        if let Some(key) =
            keys.iter().find(|key| settings.pointer(key).is_some_and(|value| !has_shape(value)))
        {
            return Some(format!("`{}` must be {shape}", key[1..].replace('/', ".")));
        }
    }
    if settings
        .pointer("/permissions/defaultMode")
        .is_some_and(|mode| MODES.split(' ').all(|known| mode != known))
    {
        return Some("`permissions.defaultMode` is no mode that it knows".to_owned());
    }
    let is_sound = |groups: &Value| {
        groups.is_null()
            || groups.as_array().is_some_and(|groups| groups.iter().all(is_sound_group))
    };
    let event = GUARDING_EVENTS.into_iter().find(|event| !is_sound(&settings["hooks"][event]))?;
    Some(format!(
        r#"`hooks.{event}` must be a list like [{{"matcher": "…", "hooks": [{{"type": "command", "command": "…"}}]}}]"#
    ))
}

fn is_sound_group(group: &Value) -> bool {
    group.get("matcher").is_none_or(Value::is_string)
        && group["hooks"].as_array().is_some_and(|handlers| handlers.iter().all(is_sound_handler))
}

fn is_sound_handler(handler: &Value) -> bool {
    let needed = match handler["type"].as_str() {
        Some("command") => "command",
        Some("prompt" | "agent") => "prompt",
        Some("http") => "url",
        Some("mcp_tool") => "tool",
        _ => return false,
    };
    handler[needed].is_string()
        && handler.get("timeout").is_none_or(|timeout| timeout.as_f64() > Some(0.0))
}

/// Why one of our own hooks would not bring the model its memory.
pub fn flaw_of_ours(handler: &Value, gives_context: bool) -> Option<&'static str> {
    if !is_sound_handler(handler) {
        Some(r#"needs "type": "command", and a "timeout" that is a number above 0 if it has one"#)
    } else if handler.get("if").is_some() {
        Some(r#"has an "if", with which only a tool's hooks run"#)
    } else {
        (gives_context && handler["async"] == true)
            .then_some(r#"is "async", so its context comes too late"#)
    }
}
