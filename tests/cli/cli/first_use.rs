//! What a new user meets first must neither confuse nor alarm.

use serde_json::json;

use crate::support::chat::Chat;
use crate::support::*;

#[test]
fn an_empty_session_and_a_blank_block_are_nothing_to_report() {
    let sandbox = Sandbox::new();
    sandbox.write(".claude/projects/app/empty.jsonl", "");
    sandbox.write(
        ".claude/projects/app/closed.jsonl",
        json!({ "type": "file-history-snapshot", "messageId": "m" }).to_string() + "\n",
    );
    Chat::new(&sandbox, "s").unhooked_turn("hello", "\n\n");
    assert_eq!(
        sandbox.ok(&["import"]),
        "Read 1 transcript: 1 added, 0 already known, 0 skipped.\n"
    );
}

#[test]
fn uninstall_says_what_is_left_and_the_guidance_names_what_the_model_may_use() {
    let sandbox = Sandbox::new();
    sandbox.ok(&["install", "--no-mcp", "--trust-memory"]);
    let guidance = |session| sandbox.prompt(session, "hello").context();
    for command in guidance("a")
        .split('`')
        .filter_map(|code| code.strip_prefix("klaus-hook ")?.split(' ').next())
    {
        has(&sandbox.read(".claude/settings.json"), &[&format!("Bash(klaus-hook {command}:*)")]);
    }
    sandbox.ok(&["install", "--host", "codex"]);
    lacks(&guidance("b"), &["MCP server"]);
    sandbox.ok(&["install"]);
    has(&guidance("c"), &["`search` tool of the MCP server"]);
    has(&sandbox.ok(&["uninstall"]), &["still installed in Codex", "uninstall --host all"]);
    lacks(&guidance("d"), &["MCP server"]);
    lacks(&sandbox.ok(&["uninstall", "--host", "all"]), &["still installed"]);
}

#[test]
fn the_list_of_sources_is_what_the_host_would_really_get() {
    let sandbox = Sandbox::new();
    sandbox.write("app/CLAUDE.md", "A rule.\n".repeat(3_000));
    let sent = |flags: &[&str]| {
        sandbox
            .list(&[&["context"], flags].concat())
            .iter()
            .find(|row| row["name"] == "CLAUDE.md")
            .unwrap()["sent"]
            .as_u64()
            .unwrap()
    };
    assert_eq!((sent(&[]), sent(&["--host", "copilot"]), sent(&["--host", "pi"])), (0, 0, 0));
    assert!((5_000..10_000).contains(&sent(&["--host", "codex"])));
    has(&sandbox.ok(&["context"]), &["A rule."]);
}

#[test]
fn show_takes_the_id_of_an_entry_or_a_session() {
    let sandbox = Sandbox::new();
    let mut chat = Chat::new(&sandbox, "session-one");
    chat.turn("first", "one");
    chat.turn("second", "two");
    assert_eq!(
        column(&sandbox.list(&["show", &sandbox.id_of("two")[..8]]), "text"),
        ["second", "two"]
    );
    assert_eq!(sandbox.list(&["show", "session-o"]).len(), 4);
    sandbox.run(&["show", "nothing"]).refused("or the id of an entry or a session");
}
