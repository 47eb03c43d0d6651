//! What format version 1 allowed is converted once, whatever interrupts that.

use serde_json::json;

use crate::support::chat::Chat;
use crate::support::*;

const FORMAT: &str = ".klausbot/.local/format";

/// Copies a fixture to the data home. In its text, `/HOME/` and `/home/you/` stand for the
/// sandbox's home.
fn with_fixture(name: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    let fixture =
        std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(name);
    // Under Wine that path lacks its drive.
    let fixture = std::path::absolute(fixture).unwrap();
    let home = format!("{}/", text(&sandbox.home).replace('\\', "/"));
    for (path, bytes) in sandbox.files(&text(&fixture)) {
        let bytes = match String::from_utf8(bytes) {
            Ok(text) => text.replace("/HOME/", &home).replace("/home/you/", &home).into_bytes(),
            Err(binary) => binary.into_bytes(),
        };
        sandbox.write(&format!(".klausbot/{}", text(path.strip_prefix(&fixture).unwrap())), bytes);
    }
    sandbox
}

/// The first release wrote the fixture. Its last reply has yet to be claimed, and a prompt waits in
/// `state/spool`.
#[test]
fn a_session_of_the_first_release_goes_on_exactly_once() {
    let sandbox = with_fixture("session-in-progress");
    let (old_log, settings) = (sandbox.read(TODAY_LOG), sandbox.read(".klausbot/settings.json"));
    let mut chat = Chat::new(&sandbox, "upgrade");
    chat.transcript = sandbox.path(".klausbot/transcript.jsonl");
    chat.user("[!important] had to wait");
    chat.reply("ok");
    chat.unhooked_turn("yes", "ok");
    chat.turn("yes", "ok");
    chat.end();
    assert_eq!(
        sandbox.said(),
        ["yes", "ok", "yes", "ok", "[!important] had to wait", "ok", "yes", "ok", "yes", "ok"]
    );
    assert_eq!(sandbox.pins(), ["had to wait"]);
    assert!(sandbox.read(TODAY_LOG).starts_with(&old_log));

    sandbox.write("app/.claude/settings.json", settings);
    has(&sandbox.ok(&["uninstall", "--project"]), &["Removed the hooks"]);
    assert!(!sandbox.path("app/.claude/settings.json").exists());
}

#[test]
fn a_version_1_home_opens_whole() {
    let sandbox = with_fixture("version-1");
    let said = [
        "Which queue did we pick?",
        "[!important] The queue is SQLite.",
        "## 09:00:00\n\\---\nticket [redacted:custom]",
        "Noted.",
    ];
    assert_eq!(sandbox.said(), said);
    assert_eq!(sandbox.pins(), ["Answer in British English.", "The queue is SQLite."]);
    assert_eq!(sandbox.list(&["search", "queues"]).len(), 1);

    // Its ids, digests and forgotten lines still match the transcript that it was made from.
    has(
        &sandbox.ok(&["import", "../.klausbot/transcript.jsonl"]),
        &["0 added, 4 already known", "2 messages: forgotten", "2 messages: off the record"],
    );
    sandbox.set_time("2026-01-30T08:00:00Z");
    has(
        &sandbox.ok(&["context"]),
        &[
            "Likes tea",
            "British English",
            "<checkpoint",
            "Branch: main",
            "Which queue did we pick?",
        ],
    );
}

fn latin1(text: &str) -> Vec<u8> {
    text.chars().map(|c| c as u8).collect()
}

#[test]
fn latin1_and_unmarked_utf16_are_converted_once_and_forget_reaches_their_copies() {
    let utf16 = |text: &str| text.encode_utf16().flat_map(u16::to_be_bytes).collect::<Vec<_>>();
    for encode in [&latin1 as &dyn Fn(&str) -> Vec<u8>, &utf16] {
        let sandbox = Sandbox::new();
        let files = [
            (USER_FILE, "Zoë likes café\n"),
            (CONFIG, "redact = ['Zoë']\n"),
            (PINS, "- déjà vu\n"),
            (TODAY_LOG, "## 08:00:00\n**User:** naïve walrus\n"),
        ];
        for (file, text) in files {
            sandbox.write(file, encode(text));
        }
        let run = sandbox.prompt("s", "ask Zoë");
        has(&run.context(), &["Zoë likes café", "déjà vu", "naïve walrus"]);
        assert_eq!(run.notice().matches("has been converted").count(), 4);
        assert_eq!(sandbox.said(), ["naïve walrus", "ask [redacted:custom]"]);
        assert!(files.iter().all(|(file, text)| sandbox.read(file).starts_with(text)));
        let copy = sandbox.path(".klausbot/.local/before-migration/important.md");
        assert_eq!(std::fs::read(&copy).unwrap(), encode(files[2].1));

        sandbox.ok(&["forget", "--matching", "walrus", "--yes"]);
        assert!(!copy.exists());
        sandbox.assert_stored_nowhere("walrus");
        sandbox.write(PINS, encode(files[2].1));
        has(&sandbox.run(&["pins"]).stderr, &["important.md line 1 is not valid UTF-8"]);
    }
}

#[test]
fn each_line_of_a_latin1_file_that_was_added_to_keeps_its_letters() {
    let sandbox = Sandbox::new();
    let stray = ["- Порт ".as_bytes(), b"\xff\n"].concat();
    let path =
        sandbox.write(PINS, [&latin1("- café\n")[..], "- чай\n".as_bytes(), &stray].concat());
    has(&sandbox.run(&["pins"]).stderr, &["important.md line 3 is not valid UTF-8"]);
    assert_eq!(std::fs::read(path).unwrap(), ["- café\n- чай\n".as_bytes(), &stray].concat());
}

#[test]
fn hooks_migrate_years_of_logs_in_steps_from_the_newest() {
    let sandbox = Sandbox::new();
    let log = |day| format!(".klausbot/conversations/2025-03-{day:02}.md");
    let text = format!("## 08:00:00\n**User:** café {}\n", "x".repeat(400_000));
    for day in 1..=5 {
        sandbox.write(&log(day), latin1(&text));
    }
    sandbox.prompt("s", "one");
    assert!(sandbox.read(&log(5)) == text && sandbox.read(&log(1)) != text);
    sandbox.reply("s", "two");
    assert!((1..=5).all(|day| sandbox.read(&log(day)) == text));
    assert_eq!(sandbox.read(FORMAT), "2\n");
}

#[test]
fn a_dry_run_migrates_nothing() {
    let sandbox = with_fixture("session-in-progress");
    let before = sandbox.files("");
    sandbox.pipe(&["pre-compact"], "{}").ok();
    sandbox.ok(&["import", "--dry-run"]);
    assert!(sandbox.files("") == before);
}

#[test]
fn an_old_entry_that_is_deleted_by_hand_after_the_upgrade_stays_out() {
    let sandbox = with_fixture("version-1");
    sandbox.ok(&["pins"]);
    let log = sandbox.read(TODAY_LOG);
    sandbox.write(TODAY_LOG, &log[..log.rfind("\n## ").unwrap() + 1]);
    has(&sandbox.ok(&["import", "../.klausbot/transcript.jsonl"]), &["0 added", "deleted by hand"]);
}

#[test]
fn a_reply_that_was_logged_with_its_reasoning_is_not_doubled() {
    let sandbox = Sandbox::new();
    let mut chat = Chat::new(&sandbox, "s");
    chat.prompt("which?");
    sandbox.reply("s", "<muse>Redis?</muse>SQLite.");
    chat.assistant("<think>Redis?</think>SQLite.");
    sandbox.edit(TODAY_LOG, "muse>", "think>");
    sandbox.delete_state();
    std::fs::remove_dir_all(sandbox.path(".klausbot/.local")).unwrap();
    has(&sandbox.ok(&["import"]), &[": 0 added"]);
}

#[test]
#[cfg(unix)]
fn what_was_stored_under_the_folder_of_a_hidden_bare_repository_is_its_own() {
    let mut sandbox = crate::support::git::machine();
    sandbox.git(&["init", "--quiet", "--bare", ".bare"]);
    sandbox.git(&["--git-dir=.bare", "worktree", "add", "--orphan", "-b", "main", "main"]);
    sandbox.write(PINS, "## ~/app\n- from before\n");
    sandbox.cd("app/main");
    assert_eq!(column(&sandbox.list(&["pins"]), "text"), ["from before"]);
}

#[test]
fn what_cannot_be_worked_out_again_outlasts_the_caches() {
    let sandbox = Sandbox::new();
    sandbox.ok(&["pin", "Postgres is on 5432"]);
    let old = column(&sandbox.list(&["pins"]), "id").remove(0);
    sandbox.ok(&["pin", "--replace", &old, "Postgres is on 5433"]);
    sandbox.hook("session-start", json!({ "session_id": "s" }));
    sandbox.delete_state();
    has(&sandbox.ok(&["stats"]), &["guidance"]);
    let new = column(&sandbox.list(&["pins"]), "id").remove(0);
    has(&sandbox.ok(&["unpin", "--restore", &new]), &["5432"]);
}
