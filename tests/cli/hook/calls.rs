//! What each hook reads, logs and prints.

use std::io::Write;

use serde_json::json;

use crate::support::chat::Chat;
use crate::support::*;

const HOOKS: [&str; 5] =
    ["session-start", "user-prompt-submit", "stop", "pre-compact", "session-end"];

#[test]
fn first_use_creates_a_private_home_and_overwrites_nothing() {
    let sandbox = Sandbox::new();
    sandbox.write(".klausbot/identity/soul.md", "my own soul");
    sandbox.write(".klausbot/config/gateway.json", "{}");
    has(
        &sandbox.prompt("s", "hello [!important] x").context(),
        &["<guidance", IDENTITY, "my own soul", "## Preferences", "Now: Thu 2026-01-29 09:15"],
    );
    sandbox.reply("s", "hi");
    assert_eq!(sandbox.files(".klausbot/identity").len(), 3);
    assert!(sandbox.files(".klausbot/identity").values().all(|text| text.len() < 600));
    assert!(sandbox.files("app").is_empty());

    let before = sandbox.files(".klausbot");
    sandbox.ok(&["init"]);
    assert_eq!(sandbox.files(".klausbot"), before);
}

#[cfg(unix)]
#[test]
fn everything_in_the_home_is_for_its_owner_alone() {
    use std::os::unix::fs::PermissionsExt;
    let sandbox = Sandbox::new();
    Chat::new(&sandbox, "s").turn("[!important] x", "y");
    sandbox.ok(&["forget", "--matching", "y", "--yes"]);
    for entry in walkdir::WalkDir::new(sandbox.path(".klausbot")).into_iter().flatten() {
        let wanted = if entry.file_type().is_dir() { 0o700 } else { 0o600 };
        assert_eq!(
            entry.path().metadata().unwrap().permissions().mode() & 0o777,
            wanted,
            "{}",
            entry.path().display()
        );
    }
}

#[test]
fn klaus_home_moves_the_home() {
    let sandbox = Sandbox::new().with("KLAUS_HOME", "~/elsewhere");
    sandbox.ok(&["init"]);
    assert!(
        sandbox.read("elsewhere/identity/IDENTITY.md").contains(IDENTITY)
            && !sandbox.path(".klausbot").exists()
    );
}

#[test]
fn bad_input_is_one_line_and_exit_1() {
    let sandbox = Sandbox::new();
    let nested = format!(r#"{{"x":{}"#, "[".repeat(100_000));
    let cases = [
        (r#"{"prompt":"hi"#, "stops before its end"),
        ("hello", "not a JSON object"),
        ("[1]", "not a JSON object"),
        (r#"{"prompt":hi}"#, "not valid JSON"),
        (r#"{"prompt":7}"#, "`prompt` on stdin must be a string"),
        (&nested, "stops before its end"),
    ];
    for hook in HOOKS {
        cases.iter().for_each(|(stdin, cause)| sandbox.pipe(&[hook], stdin).refused(cause));
        sandbox.run(&[hook, "--dryrun"]).refused("--dry-run");
    }
    sandbox.run(&["stop"]).refused("nothing came on stdin");
    sandbox.run(&["stopp"]).refused("'stop'");
    assert_eq!(sandbox.run(&[]).code, Some(1));
    assert!(!sandbox.path(".klausbot").exists());
}

#[test]
fn stdin_that_stays_open_does_not_hold_a_hook() {
    let sandbox = Sandbox::new();
    let with_open_stdin = |written: &str| {
        let mut child = sandbox.command(&["user-prompt-submit"]).spawn().unwrap();
        let mut stdin = child.stdin.take().unwrap();
        stdin.write_all(written.as_bytes()).unwrap();
        finish(child)
    };
    has(&with_open_stdin(r#"{"prompt":"a } in \"quotes\" \\"}"#).ok().context(), &[IDENTITY]);
    assert_eq!(sandbox.said(), [r#"a } in "quotes" \"#]);
    with_open_stdin("").refused("nothing came on stdin");
}

#[test]
fn every_field_may_be_absent_null_or_unknown() {
    for transcript in [json!(""), json!(null), json!("/no/such/file"), json!(7)] {
        let sandbox = Sandbox::new();
        let payload = |name: &str, said| json!({ "session_id": "s", "transcript_path": transcript, "cwd": null, "new": [{}], name: said });
        assert_eq!(sandbox.hook("user-prompt-submit", payload("prompt", "question")).notice(), "");
        assert_eq!(sandbox.hook("stop", payload("last_assistant_message", "answer")).stdout, "");
        sandbox.hook("pre-compact", payload("trigger", "auto"));
        HOOKS.iter().for_each(|hook| drop(sandbox.hook(hook, json!({}))));
        assert_eq!(sandbox.said(), ["question", "answer"]);
        assert_eq!(
            sandbox
                .checkpoints()
                .iter()
                .filter(|text| text.contains("question") && text.contains("answer"))
                .count(),
            2
        );
    }
}

#[test]
fn prose_before_a_tool_call_is_logged_and_pinned() {
    let sandbox = Sandbox::new();
    let mut chat = Chat::new(&sandbox, "s");
    chat.prompt("go");
    chat.assistant("[!important] x");
    chat.tool("Bash", json!({ "command": "ls" }), false);
    has(&chat.reply("Done").notice(), &["[Pinned] x"]);
    chat.end();
    assert_eq!(sandbox.said(), ["go", "[!important] x", "Done"]);
    assert_eq!(column(&sandbox.entries(), "role"), ["user", "assistant", "assistant"]);
    assert_eq!(sandbox.pins(), ["x"]);
}

#[test]
fn each_entry_goes_under_its_own_local_day() {
    let sandbox = Sandbox::new().with("TZ", "Asia/Shanghai");
    sandbox.set_time("2026-01-29T15:59:00Z");
    let mut chat = Chat::new(&sandbox, "s");
    chat.prompt("late");
    sandbox.set_time("2026-01-29T16:01:00Z");
    chat.reply("early");
    sandbox.set_time("2026-01-29T19:53:00Z");
    chat.turn("night", "ok");
    has(&sandbox.read(TODAY_LOG), &["# Conversation Log - 2026-01-29", "## 23:59:10", "late"]);
    has(
        &sandbox.read(".klausbot/conversations/2026-01-30.md"),
        &["## 00:01:00", "early", "## 03:53:10", "night"],
    );
    assert_eq!(sandbox.said().len(), 4);
}

#[test]
fn only_what_a_person_typed_and_the_model_wrote_is_logged() {
    let sandbox = Sandbox::new();
    let mut chat = Chat::new(&sandbox, "s");
    for machine in ["<task-notification>[!important] no</task-notification>", "/clear", "!ls"] {
        has(&chat.call("user-prompt-submit", json!({ "prompt": machine })).context(), &[IDENTITY]);
    }
    chat.call("user-prompt-submit", json!({ "prompt": "wake up", "source": "loop_wakeup" }));
    for content in [
        "<task-notification>[!important] no</task-notification>",
        "<command-name>/new-built-in</command-name>\n            <command-message>x</command-message>",
        "<command-message>clear</command-message><command-name>/clear</command-name>",
        "<local-command-stdout>no</local-command-stdout>",
        "<bash-input>no</bash-input>",
        "[Request interrupted by user for tool use]",
    ] {
        chat.user(content);
    }
    for mark in [
        json!({ "isMeta": true }),
        json!({ "isSidechain": true }),
        json!({ "isCompactSummary": true }),
        json!({ "origin": { "kind": "peer" } }),
    ] {
        let mut record = mark;
        (record["type"], record["message"]) = ("user".into(), json!({ "content": "no" }));
        chat.record(record);
    }
    let no = json!([{ "type": "text", "text": "no" }]);
    chat.record(
        json!({ "type": "assistant", "isApiErrorMessage": true, "message": { "content": no } }),
    );
    chat.record(
        json!({ "type": "assistant", "message": { "model": "<synthetic>", "content": no } }),
    );
    chat.record(json!({ "type": "assistant", "message": { "content": [{ "type": "thinking", "thinking": "no" }] } }));
    chat.record(json!({ "type": "kind-to-come", "message": { "role": "user", "content": "no" } }));
    chat.record(json!({ "type": "attachment", "attachment": { "type": "queued_command", "prompt": "no", "commandMode": "task-notification" } }));
    chat.injected("UserPromptSubmit", "[!important] no");
    chat.user(json!([
        { "type": "text", "text": "<ide_opened_file>no</ide_opened_file>" },
        { "type": "text", "text": "what is a <system-reminder> for?\n<system-reminder>no</system-reminder>" },
        { "type": "image", "source": {} },
    ]));
    chat.user("<command-message>hello</command-message>\n<command-name>/hello</command-name>\n<command-args>world</command-args>");
    chat.end();
    assert_eq!(sandbox.said().len(), 2);
    assert_eq!(sandbox.said()[1], "/hello world");
    assert_eq!(sandbox.said()[0], "what is a <system-reminder> for?");
    assert_eq!(sandbox.pins(), [""; 0]);
}

#[test]
fn a_subagents_call_does_nothing() {
    let sandbox = Sandbox::new();
    for hook in HOOKS {
        assert_eq!(
            sandbox.hook(hook, json!({ "session_id": "s", "agent_id": "a", "prompt": "x" })).stdout,
            ""
        );
    }
    assert!(!sandbox.path(".klausbot").exists());
}

#[test]
fn a_dry_run_shows_its_work_and_changes_nothing() {
    let sandbox = Sandbox::new();
    let payload =
        json!({ "session_id": "s", "prompt": "[!important] dry", "last_assistant_message": "run" })
            .to_string();
    let dry = |hook| sandbox.pipe(&[hook, "--dry-run"], &payload).ok().stdout;
    has(
        &dry("user-prompt-submit"),
        &[
            "Would print",
            IDENTITY,
            "- dry (2026-01-29, user",
            "Would write",
            "important.md",
            "Would append to",
            "**User:**",
        ],
    );
    assert!(!sandbox.path(".klausbot").exists());

    Chat::new(&sandbox, "s").turn("one", "two");
    let before = sandbox.files("");
    has(&dry("stop"), &["Would append to", "run", "Would write", "# Checkpoint"]);
    HOOKS.iter().for_each(|hook| has(&dry(hook), &["Would print"]));
    assert_eq!(sandbox.files(""), before);
}

#[test]
fn half_an_emoji_and_bytes_that_are_not_utf8_are_logged_as_replacements() {
    let sandbox = Sandbox::new();
    let mut chat = Chat::new(&sandbox, "s");
    let payload = chat.payload(json!({ "prompt": "HALF" })).to_string();
    sandbox
        .pipe(&["user-prompt-submit"], format!("\u{feff}{}", payload.replace("HALF", r"hi \ud83d")))
        .ok();
    chat.user("HALF");
    chat.assistant("OTHER");
    let lines = chat
        .unwritten
        .drain(..)
        .map(|line| line + "\n")
        .collect::<String>()
        .replace("HALF", r"hi \ud83d");
    chat.write_raw(
        lines
            .replace("OTHER", r"\udc00 \ud83d\ude00 \\ud83d ~")
            .bytes()
            .map(|byte| if byte == b'~' { 0xFF } else { byte })
            .collect::<Vec<_>>(),
    );
    chat.end();
    assert_eq!(sandbox.said(), ["hi \u{fffd}", "\u{fffd} 😀 \\ud83d \u{fffd}"]);
}

#[test]
fn a_huge_paste_is_logged_whole_and_what_is_past_a_limit_is_refused_alone() {
    let sandbox = Sandbox::new();
    let mut chat = Chat::new(&sandbox, "s");
    let paste = format!("{}\n", "x".repeat(999)).repeat(10_000);
    chat.call("user-prompt-submit", json!({ "prompt": paste }));
    assert!(sandbox.read(TODAY_LOG).contains(&paste));

    let sandbox = Sandbox::new();
    chat = Chat::new(&sandbox, "s");
    sandbox
        .pipe(&["user-prompt-submit"], format!(r#"{{"prompt":"{}"}}"#, "x".repeat(65 << 20)))
        .refused("limit of 64 MiB");
    chat.write_raw(format!("{{\"uuid\":\"{}\"}}\n", "x".repeat(33 << 20)));
    chat.write_raw(format!(
        "{{\"uuid\":\"u\",\"type\":\"user\",\"message\":{}{}}}\n",
        "[".repeat(100_000),
        "]".repeat(100_000)
    ));
    has(&chat.prompt("after").notice(), &["over the limit of 32 MiB"]);
    chat.assistant("still read");
    chat.end();
    assert_eq!(sandbox.said(), ["after", "still read"]);
}

#[test]
fn a_session_id_is_only_ever_text() {
    let sandbox = Sandbox::new();
    let session = "../../../x --> project=other\n## 10:00:00";
    sandbox.prompt(session, "[!important] one");
    sandbox.reply(session, "two");
    assert_eq!(column(&sandbox.entries(), "session"), [session, session]);
    assert_eq!(sandbox.files("").len(), sandbox.files(".klausbot").len());
    has(&sandbox.checkpoints()[0], &["## Pins", "- one"]);
}
