//! Rolling and frozen checkpoints.

use serde_json::json;

use crate::support::chat::Chat;
use crate::support::*;

fn busy_session(sandbox: &Sandbox) -> Chat<'_> {
    let mut chat = Chat::new(sandbox, "s");
    chat.turn("build the queue", "[!important] the queue is SQLite");
    (1..=4).for_each(|number| drop(chat.turn(&format!("request {number}"), "ok")));
    chat.prompt("run the tests");
    chat.tool("Edit", json!({ "file_path": "src/queue.rs" }), false);
    chat.tool("Write", json!({ "file_path": "denied.rs" }), true);
    chat.tool("Bash", json!({ "command": "cargo build" }), false);
    chat.tool("Bash", json!({ "command": "cargo test" }), true);
    chat.tool("TodoWrite", json!({ "todos": [{ "content": "fix retry", "status": "pending" }, { "content": "old job", "status": "completed" }] }), false);
    for (id, subject) in [("1", "closed task"), ("2", "open task")] {
        let result = json!({ "content": [{ "type": "tool_result" }] });
        chat.record(
            json!({ "type": "user", "message": result, "toolUseResult": { "task": { "id": id, "subject": subject } } }),
        );
    }
    chat.tool("TaskUpdate", json!({ "taskId": "1", "status": "completed" }), false);
    chat.reply("one test fails");
    chat
}

#[track_caller]
fn assert_complete(checkpoint: &str) {
    has(
        checkpoint,
        &[
            "Project: ~/app",
            "Branch: main",
            "2026-01-29.md",
            "## First request",
            "build the queue",
            "request 4",
            "run the tests",
        ],
    );
    has(
        checkpoint,
        &[
            "## Last reply",
            "one test fails",
            "fix retry",
            "open task",
            "src/queue.rs",
            "- cargo build",
            "(failed) cargo test",
            "## Pins",
            "is SQLite",
        ],
    );
    lacks(checkpoint, &["request 1", "old job", "closed task", "denied.rs", "tool output"]);
}

#[test]
fn every_turn_refreshes_one_checkpoint_and_each_compaction_freezes_another() {
    let sandbox = Sandbox::new();
    let mut chat = busy_session(&sandbox);
    assert_eq!(sandbox.checkpoints().len(), 1);
    assert_complete(&sandbox.checkpoints()[0]);

    sandbox.delete_state();
    let printed = chat
        .call("pre-compact", json!({ "trigger": "manual", "custom_instructions": null }))
        .stdout;
    has(
        &printed,
        &[
            "These notes are pinned",
            "- the queue is SQLite",
            "checkpoint of this session is saved at",
        ],
    );
    let frozen = printed.trim_end().rsplit("saved at ").next().unwrap();
    assert_complete(&sandbox.read(frozen));

    chat.turn("later", "much later");
    chat.call("pre-compact", json!({ "trigger": "auto" }));
    assert_complete(&sandbox.read(frozen));
    assert_eq!(sandbox.checkpoints().len(), 3);
}

#[test]
fn with_no_transcript_and_no_state_the_checkpoint_comes_from_the_log() {
    let sandbox = Sandbox::new();
    sandbox.write("app/.git/HEAD", "ref: refs/heads/feature/x\n");
    sandbox.prompt("s", "the question");
    sandbox.prompt("other", "not this one");
    sandbox.delete_state();
    sandbox.reply("s", "the answer");
    has(&sandbox.checkpoints()[0], &["Branch: feature/x", "the question", "the answer"]);
    lacks(&sandbox.checkpoints()[0], &["not this one"]);
}

#[test]
fn pre_compact_by_hand_previews_this_projects_newest_session() {
    let mut sandbox = Sandbox::new();
    has(&sandbox.ok(&["pre-compact"]), &["no session in ~/app"]);
    assert!(sandbox.files("").is_empty());

    Chat::new(&sandbox, "older").turn("older request", "ok");
    busy_session(&sandbox);
    sandbox.cd("other");
    Chat::new(&sandbox, "elsewhere").turn("other project", "ok");
    sandbox.cd("app");
    sandbox.set_time("2026-02-03T09:00:00Z");
    sandbox.delete_state();
    let before = sandbox.files("");
    for stdin in ["", "{}", r#"{"trigger":"manual"}"#] {
        let shown = sandbox.pipe(&["pre-compact"], stdin).ok().stdout;
        has(
            &shown,
            &["Would write", "build the queue", "(failed) cargo test", "nothing was written"],
        );
        lacks(&shown, &["older request", "other project"]);
    }
    #[cfg(unix)]
    has(
        &terminal::Terminal::open(&sandbox, &sandbox.binary, &["pre-compact"]).finish(),
        &["build the queue"],
    );
    assert_eq!(sandbox.files(""), before);
}

#[test]
fn pre_compact_by_hand_finds_a_session_from_before_the_hooks() {
    let sandbox = Sandbox::new();
    let mut chat = Chat::new(&sandbox, "s");
    let mangled = text(&sandbox.folder).replace(|c: char| !c.is_ascii_alphanumeric(), "-");
    chat.transcript = sandbox.write(&format!(".claude/projects/{mangled}/s.jsonl"), "");
    chat.unhooked_turn("from before", "ok");
    has(&sandbox.ok(&["pre-compact"]), &["## First request", "from before"]);
    assert!(!sandbox.path(".klausbot").exists());
}
