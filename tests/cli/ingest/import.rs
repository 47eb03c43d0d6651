//! `import`

use serde_json::json;

use crate::support::chat::Chat;
use crate::support::*;

#[test]
fn messages_go_under_their_own_day_and_project_in_time_order() {
    let sandbox = Sandbox::new().with("TZ", "Asia/Shanghai").with("CLAUDE_CONFIG_DIR", "~/custom");
    let chat_in = |session: &str, folder| {
        let mut chat = Chat::new(&sandbox, session);
        (chat.transcript, chat.folder) = (
            sandbox.write(&format!("custom/projects/same/{session}.jsonl"), ""),
            sandbox.path(folder),
        );
        chat
    };
    let (mut one, mut two) = (chat_in("one", "a-b"), chat_in("two", "a/b"));
    one.unhooked_turn("first", "[!important] pin me");
    sandbox.wait(10_000);
    sandbox.prompt("live", "second");
    two.unhooked_turn("third", "ok");
    one.folder = sandbox.path("a-b/src");
    one.unhooked_turn("fourth", "ok");
    sandbox.set_time("2026-01-29T19:53:00Z");
    one.unhooked_turn("next day", "ok");

    let before = sandbox.files("");
    has(
        &sandbox.ok(&["import", "--dry-run", "--pins"]),
        &["Read 2 transcripts: 8 added, 0 already known", "pinned 1 note", "nothing was written"],
    );
    assert_eq!(sandbox.files(""), before);
    has(
        &sandbox.ok(&["import", "--since", "2026-01-30"]),
        &["2 added", "6 messages: before --since"],
    );
    has(&sandbox.ok(&["import"]), &["6 added, 2 already known"]);
    let prompts: Vec<_> =
        sandbox.entries().into_iter().filter(|entry| entry["role"] == "user").collect();
    assert_eq!(column(&prompts, "text"), ["first", "second", "third", "fourth", "next day"]);
    assert_eq!(column(&prompts, "project"), ["~/a-b", "~/app", "~/a/b", "~/a-b", "~/a-b"]);
    assert_eq!(
        (&prompts[4]["date"], &prompts[4]["time"]),
        (&json!("2026-01-30"), &json!("03:53:10"))
    );
    assert_eq!(sandbox.pins(), [""; 0]);

    let after = sandbox.files("");
    has(&sandbox.ok(&["import"]), &["0 added, 8 already known"]);
    assert_eq!(sandbox.files(""), after);
}

#[test]
fn transcripts_that_share_records_give_each_message_once() {
    let mut sandbox = Sandbox::new();
    let mut chat = Chat::new(&sandbox, "s");
    chat.unhooked_turn("[!important] shared", "A");
    chat.fork("t").unhooked_turn("forked", "B");
    has(&sandbox.ok(&["import", "--pins"]), &["4 added, 2 already known"]);
    assert_eq!(sandbox.pins(), ["shared"]);
    sandbox.set("TZ", "Pacific/Honolulu");
    has(&sandbox.ok(&["import"]), &["0 added"]);
}

#[test]
fn old_formats_are_read_and_what_is_no_transcript_is_passed_over() {
    let sandbox = Sandbox::new();
    let mut chat = Chat::new(&sandbox, "s");
    chat.write_raw(
        "\u{feff}{\"type\":\"summary\",\"summary\":\"no\",\"leafUuid\":\"x\"}\r\n\n{broken\n",
    );
    chat.user("<command-message>fix is running…</command-message>\n<command-name>fix</command-name>\n<command-args>it</command-args>");
    let blocks = json!([{ "type": "text", "text": "one" }, { "type": "tool_use", "name": "Read" }, "stray", { "type": "text", "text": "two" }]);
    chat.record(json!({ "type": "assistant", "message": { "content": blocks } }));
    chat.record(json!({ "type": "assistant", "message": { "content": [{ "type": "text", "text": "(no content)" }] } }));
    chat.record(json!({ "type": "progress", "message": "of another shape", "attachment": 7 }));
    chat.record(json!({ "type": "assistant", "timestamp": null, "message": { "content": "a plain string" } }));
    chat.flush_but(1);
    chat.write_raw(&chat.unwritten[0]);
    let transcript = std::fs::read(&chat.transcript).unwrap();
    for (name, bytes) in [
        ("agent-1.jsonl", &transcript[..]),
        ("s/subagents/x.jsonl", &transcript),
        ("notes.md", b"# no"),
        ("data.jsonl", b"{\"a\":1}\n"),
        ("binary.jsonl", b"\xFF\0\n"),
    ] {
        sandbox.write(&format!(".claude/projects/app/{name}"), bytes);
    }
    has(
        &sandbox.ok(&["import"]),
        &[
            "Read 1 transcript: 4 added",
            "2 files: not a transcript",
            "2 files: of a subagent",
            "1 line: not valid JSON",
        ],
    );
    assert_eq!(sandbox.said(), ["/fix it", "one", "two", "a plain string"]);
    sandbox.run(&["import", "missing"]).refused("cannot read missing");
    sandbox.run(&["import", "--since", "soon"]).refused("`soon` is not a day");
}

#[test]
fn an_interrupted_import_can_be_run_again() {
    let with_history = || {
        let sandbox = Sandbox::new();
        let mut chat = Chat::new(&sandbox, "s");
        for number in 0..200 {
            sandbox.wait(4 * 3_600_000);
            chat.unhooked_turn(&format!("question {number}"), "answer");
        }
        sandbox
    };
    let (interrupted, whole) = (with_history(), with_history());
    let logs = |sandbox: &Sandbox| {
        let files = sandbox.files(".klausbot/conversations").into_iter();
        files
            .filter(|(path, _)| path.extension().is_some())
            .map(|(_, bytes)| bytes)
            .collect::<Vec<_>>()
    };
    for days in [2, 10, 20] {
        let mut child = start(&mut interrupted.command(&["import"]), "");
        while std::fs::read_dir(interrupted.path(".klausbot/conversations"))
            .map_or(0, Iterator::count)
            < days
            && child.try_wait().unwrap().is_none()
        {}
        child.kill().and_then(|()| child.wait()).unwrap();
    }
    [&interrupted, &whole].iter().for_each(|sandbox| drop(sandbox.ok(&["import"])));
    assert!(logs(&whole).len() > 30 && logs(&interrupted) == logs(&whole));
}

/// Several threads write the days, and all read their entries from one scratch file.
#[test]
fn days_that_are_written_at_once_each_get_their_own_entries() {
    let sandbox = Sandbox::new();
    let mut chat = Chat::new(&sandbox, "s");
    let mut said = Vec::new();
    for number in 0..1_500 {
        sandbox.wait(10 * 60_000);
        let (question, answer) = (format!("question {number}"), format!("answer {number}"));
        chat.unhooked_turn(&question, &answer);
        said.extend([question, answer]);
    }
    sandbox.ok(&["import"]);
    assert!(sandbox.said() == said);
}

#[cfg(unix)]
#[test]
fn progress_shows_only_on_a_terminal() {
    let sandbox = Sandbox::new();
    Chat::new(&sandbox, "s").unhooked_turn("one", "two");
    has(
        &terminal::Terminal::open(&sandbox, &sandbox.binary, &["import"]).finish(),
        &[" left", "2 added"],
    );
    assert_eq!(sandbox.run(&["import"]).stderr, "");
}
