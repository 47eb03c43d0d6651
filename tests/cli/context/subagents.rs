//! What a subagent is given.

use serde_json::json;

use crate::support::chat::Chat;
use crate::support::*;

#[test]
fn it_gets_the_pins_and_the_person_once_and_again_after_its_compaction() {
    let sandbox = Sandbox::new();
    let mut chat = Chat::new(&sandbox, "s");
    chat.turn("[!important] never touch prod", "I will not.");
    sandbox.write(USER_FILE, "Prefers tabs\n");
    chat.turn("go on", "ok");
    let log = sandbox.read(TODAY_LOG);
    let starts = ["a", "b"].map(|id| json!({ "agent_id": id, "agent_type": "Explore" }));
    let compacted = json!({ "agent_id": "a", "source": "compact" });
    for (hook, payload, event) in [
        ("subagent-start", &starts[0], "SubagentStart"),
        ("subagent-start", &starts[1], "SubagentStart"),
        ("session-start", &compacted, "SessionStart"),
    ] {
        let run = chat.call(hook, payload.clone());
        has(&run.context(), &["never touch prod", "Prefers tabs", "klaus-hook search"]);
        lacks(&run.context(), &[IDENTITY, "I will not.", "<today"]);
        assert_eq!(run.field("/hookSpecificOutput/hookEventName"), event);
    }
    assert_eq!(chat.call("subagent-start", starts[0].clone()).stdout, "", "registered twice");
    assert_eq!(
        chat.call("subagent-start", json!({ "agent_id": "c", "agent_type": "fork" })).stdout,
        ""
    );
    assert_eq!(sandbox.read(TODAY_LOG), log);
    lacks(&chat.turn("and on", "ok"), &["never touch prod", "Prefers tabs"]);

    sandbox.write(USER_FILE, "A long line about the person\n".repeat(2_000));
    has(
        &chat.call("subagent-start", json!({ "agent_id": "d" })).context(),
        &["never touch prod", "more characters"],
    );
    chat.env.push(("KLAUS_DISABLE", "1"));
    assert_eq!(chat.call("subagent-start", json!({ "agent_id": "e" })).stdout, "");
}

#[test]
fn an_install_without_its_hook_is_mentioned_and_is_no_fault() {
    let sandbox = Sandbox::new();
    sandbox.ok(&["install"]);
    let mut settings: serde_json::Value =
        serde_json::from_str(&sandbox.read(".claude/settings.json")).unwrap();
    settings["hooks"].as_object_mut().unwrap().remove("SubagentStart").unwrap();
    sandbox.write(".claude/settings.json", settings.to_string());
    has(&sandbox.ok(&["doctor"]), &["SubagentStart", "klaus-hook install"]);
}
