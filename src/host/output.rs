//! What a hook prints.

use serde::Serialize;

use super::Hook;

#[derive(Default)]
pub struct Output {
    /// For the model, or from `pre-compact` for the summariser.
    pub context: String,
    /// For the person.
    pub notices: Vec<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Wire<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    hook_specific_output: Option<Specific<'a>>,
    #[serde(skip_serializing_if = "String::is_empty")]
    system_message: String,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Specific<'a> {
    hook_event_name: &'a str,
    additional_context: &'a str,
}

/// Whether the host shows this hook's notices to the person.
pub fn shows_notices(hook: Hook) -> bool {
    matches!(hook, Hook::SessionStart | Hook::UserPromptSubmit | Hook::Stop)
}

impl Output {
    pub fn render(&self, hook: Hook) -> String {
        let context = match hook {
            Hook::SessionStart | Hook::UserPromptSubmit => self.context.as_str(),
            // Context from Stop would make the model go on with the turn.
            Hook::Stop => "",
            Hook::PreCompact => return self.context.clone(),
            Hook::SessionEnd => return String::new(),
        };
        if context.is_empty() && self.notices.is_empty() {
            return String::new();
        }
        let specific = Specific { hook_event_name: hook.event(), additional_context: context };
        let wire = Wire {
            hook_specific_output: (!context.is_empty()).then_some(specific),
            system_message: self.notices.join("\n"),
        };
        serde_json::to_string(&wire).unwrap_or_default() + "\n"
    }
}
