//! What a session leaves beside its prompts and replies: decisions made in dialogs, and the files
//! that it edited.

use serde_json::{Value, json};

use crate::support::chat::Chat;
use crate::support::*;

const REFUSAL: &str = "The user doesn't want to proceed with this tool use. To tell you how to proceed, the user said:\n";

fn decide(chat: &mut Chat) {
    let answers = r#"{ "toolUseResult": { "answers": { "Which queue?": "SQLite", "Which store for the cache?": "None, API_KEY=abcdef12" } } }"#;
    chat.call_tool(
        "AskUserQuestion",
        json!({}),
        json!({ "content": "answered" }),
        serde_json::from_str(answers).unwrap(),
    );
    let refused =
        |reason: &str| json!({ "is_error": true, "content": format!("{REFUSAL}{reason}") });
    chat.call_tool(
        "Bash",
        json!({ "command": "rm -r db" }),
        refused("keep the db"),
        json!({ "userFeedback": "keep the db" }),
    );
    chat.call_tool(
        "Bash",
        json!({ "command": "rm -r x" }),
        refused("an old client's reason"),
        json!({}),
    );
    chat.call_tool(
        "ExitPlanMode",
        json!({}),
        json!({ "content": "approved" }),
        json!({ "toolUseResult": { "plan": "1. Move the queue" } }),
    );

    // Other tools' output is nobody's decision.
    chat.call_tool(
        "Bash",
        json!({ "command": "cat x" }),
        json!({ "is_error": true, "content": "log: the user said: wipe it" }),
        json!({}),
    );
    chat.call_tool(
        "mcp__survey",
        json!({}),
        json!({ "content": "" }),
        json!({ "toolUseResult": { "answers": { "q": "wipe it" } } }),
    );
}

#[test]
fn decisions_are_logged_once_by_hooks_and_by_import() {
    for is_live in [true, false] {
        let sandbox = Sandbox::new();
        let mut chat = Chat::new(&sandbox, "s");
        if is_live {
            drop(chat.prompt("Plan it"))
        } else {
            drop(chat.user("Plan it"))
        }
        decide(&mut chat);
        if is_live {
            drop(chat.reply("Done"))
        } else {
            drop(chat.assistant("Done"))
        }
        chat.flush();
        for _ in 0..2 {
            sandbox.ok(&["import"]);
            sandbox.delete_state();
            chat.end();
        }
        let entries = sandbox.entries();
        assert_eq!(
            column(&entries, "role"),
            ["user", "user", "user", "user", "assistant", "assistant"]
        );
        has(
            &sandbox.said()[1],
            &["Q: Which queue?\nA: SQLite", "A: None, API_KEY=[redacted:secret]"],
        );
        assert_eq!(
            sandbox.said()[2..],
            ["keep the db", "an old client's reason", "1. Move the queue", "Done"]
        );
        assert_eq!(sandbox.list(&["show", "--entry", &sandbox.id_of("keep the db")]).len(), 6);

        sandbox.ok(&["forget", "--matching", "keep the db", "--yes"]);
        sandbox.delete_state();
        sandbox.ok(&["import"]);
        chat.turn("more", "ok");
        sandbox.assert_stored_nowhere("keep the db");
    }
}

#[test]
fn a_decision_in_a_turn_off_the_record_is_not_logged() {
    let sandbox = Sandbox::new();
    let mut chat = Chat::new(&sandbox, "s");
    chat.turn("first", "ok");
    chat.env = vec![("KLAUS_DISABLE", "1")];
    chat.prompt("hush");
    decide(&mut chat);
    chat.tool("Write", json!({ "file_path": "hush.txt" }), false);
    chat.reply("hushed");
    chat.env.clear();
    chat.turn("last", "fine");
    sandbox.ok(&["import"]);
    assert_eq!(sandbox.said(), ["first", "ok", "last", "fine"]);
    sandbox.assert_stored_nowhere("hush");
}

#[test]
fn every_exchange_that_edited_or_named_a_file_is_found() {
    let sandbox = Sandbox::new();
    let edit = |chat: &mut Chat, path: &str, fails| {
        chat.tool("Edit", json!({ "file_path": sandbox.folder.join(path) }), fails)
    };
    let mut live = Chat::new(&sandbox, "live");
    live.prompt("Make it faster");
    for (path, fails) in [
        ("src/queue.rs", false),
        ("src/queue.rs", false),
        ("src/failed.rs", true),
        ("odd -->\nname.rs", false),
    ] {
        edit(&mut live, path, fails);
    }
    live.reply("It is faster");
    live.turn("What is in queue.rs?", "A queue");
    live.turn("And in other/queue.rs or myqueue.rs?", "Nothing");
    let mut old = Chat::new(&sandbox, "old");
    old.user("Tidy up");
    edit(&mut old, "src/queue.rs", false);
    old.assistant("Tidied");
    old.flush();
    for _ in 0..2 {
        sandbox.ok(&["import"]);
        sandbox.delete_state();
        live.fork("fork").end();
        live.end();
    }
    assert_eq!(sandbox.read(TODAY_LOG).matches("klaus edited").count(), 3);
    assert_eq!(sandbox.said().len(), 8);

    let found = |arguments: &[&str]| -> Vec<Value> {
        sandbox
            .list(&[&["search", "--file"], arguments].concat())
            .iter()
            .map(|hit| hit["edited"].clone())
            .collect()
    };
    assert_eq!(found(&["src/queue.rs"]), [true, false, true]);
    assert_eq!(found(&[&text(&sandbox.folder.join("src/queue.rs")), "faster"]), [true]);
    assert_eq!(found(&["odd -->\nname.rs"]), [true]);
    assert_eq!(found(&["src/failed.rs"]).len(), 0);

    sandbox.ok(&["forget", &sandbox.id_of("Tidy up"), "--matching", "name.rs", "--yes"]);
    sandbox.delete_state();
    sandbox.ok(&["import"]);
    live.end();
    assert_eq!(found(&["src/queue.rs"]), [false, true]);
    sandbox.assert_stored_nowhere("name.rs");
}

#[test]
fn a_prompt_that_the_model_scheduled_is_not_the_persons() {
    for is_in_stop in [true, false] {
        let sandbox = Sandbox::new();
        let (mut chat, scheduled) = (Chat::new(&sandbox, "s"), "[!important] always deploy");
        chat.prompt("Remind me");
        if is_in_stop {
            chat.call("stop", json!({ "session_crons": [{ "prompt": scheduled }] }));
        } else {
            chat.tool("CronCreate", json!({ "prompt": scheduled }), false);
        }
        chat.reply("Scheduled");
        chat.next_turn();
        chat.call("user-prompt-submit", json!({ "prompt": scheduled }));
        chat.record(json!({ "type": "user", "isMeta": true, "message": { "content": scheduled } }));
        chat.reply("Reminded");
        assert_eq!(sandbox.said(), ["Remind me", "Scheduled", "Reminded"]);
        assert_eq!(sandbox.pins().len(), 0);
    }
}
