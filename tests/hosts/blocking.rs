//! A prompt that somebody else's hook blocks reaches no model through us.

use serde_json::{Value, json};

use crate::agent::*;
use crate::rig::*;
use crate::support::*;

const FORBIDDEN: &str = "[!important] the vault code is zanzibar";

/// The hooks of a guard that blocks any prompt with that word.
fn guard() -> Value {
    let command = r#"grep -q zanzibar && echo '{"decision":"block","reason":"not allowed"}'; true"#;
    json!({ "hooks": [{ "type": "command", "command": command }] })
}

/// `turn` takes the session to resume, and a prompt.
fn assert_no_request_has_it(rig: &Rig, turn: impl Fn(Option<&str>, &str)) {
    turn(None, "first words");
    let session = column(&rig.entries(), "session").remove(0);
    turn(Some(&session), FORBIDDEN);
    turn(None, "what is the vault code?");
    turn(Some(&session), "[!important] later words");
    turn(None, FORBIDDEN);
    turn(None, "what did we say about the vault code?");

    let requests = rig.model.all_seen();
    assert_eq!(requests.len(), 4);
    has(&requests[3], &["later words", "first words"]);
    lacks(&requests.concat(), &["zanzibar"]);
}

#[test]
#[ignore = "needs npm"]
fn claude_code_says_so_and_the_prompt_leaves_the_log() {
    let rig = Rig::new(&[CURRENT]);
    rig.edit_settings(SETTINGS, |settings| {
        settings["hooks"]["UserPromptSubmit"] = json!([guard()])
    });
    assert_no_request_has_it(&rig, |session, prompt| {
        let resuming = session.map_or(vec![], |session| vec!["--resume", session]);
        rig.turn(prompt, &resuming);
    });
    rig.assert_stored_nowhere("zanzibar");
}

fn with_guard(kind: Kind, hooks_file: &str) -> Rig {
    let rig = rig_for(&[kind], &[]);
    let agent = Agent::installed(&rig, kind);
    rig.edit_settings(hooks_file, |settings| {
        let guard = if kind == Kind::Copilot { guard()["hooks"][0].clone() } else { guard() };
        settings["hooks"]["UserPromptSubmit"].as_array_mut().unwrap().push(guard);
    });
    assert_no_request_has_it(&rig, |session, prompt| {
        let resuming = session.map_or(vec![], |session| agent.resuming(session).to_vec());
        agent.try_run(&resuming, prompt, &[]);
    });
    rig
}

#[test]
#[ignore = "needs npm"]
fn codex_never_sends_it() {
    with_guard(Kind::Codex, ".codex/hooks.json");
}

#[test]
#[ignore = "needs npm"]
fn copilot_says_so_and_the_prompt_leaves_the_log() {
    with_guard(Kind::Copilot, ".copilot/hooks/klaus-hook.json").assert_stored_nowhere("zanzibar");
}
