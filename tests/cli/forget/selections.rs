//! `forget`

use serde_json::json;

use crate::support::chat::Chat;
use crate::support::*;

/// Tries every way for forgotten text to come back.
#[track_caller]
fn assert_gone_for_good(chat: &mut Chat, text: &str) {
    let sandbox = chat.sandbox;
    sandbox.assert_stored_nowhere(text);
    chat.fork("fork").end();
    for _ in 0..2 {
        chat.call("stop", json!({}));
        chat.call("pre-compact", json!({}));
        sandbox.assert_stored_nowhere(text);
        sandbox.delete_state();
        sandbox.ok(&["import", "--pins"]);
    }
    sandbox.assert_stored_nowhere(text);
}

#[test]
fn an_entry_goes_with_its_pins_and_checkpoint_lines() {
    // The prompt's record has claimed its entry, and the reply's has not. With no state, neither
    // has.
    for (secret, has_state) in [("zebra", true), ("yak", true), ("zebra", false)] {
        let sandbox = Sandbox::new();
        let mut chat = Chat::new(&sandbox, "s");
        let turn = ["[!important] zebra", "[!important] yak"];
        chat.turn(turn[0], turn[1]);
        sandbox.hook("pre-compact", json!({ "session_id": "s" }));
        if !has_state {
            sandbox.delete_state();
        }
        let id = sandbox.id_of(&format!("[!important] {secret}"));
        let before = sandbox.files("");
        has(
            &sandbox.ok(&["forget", &id]),
            &[&id, secret, "would forget 1 entry, 1 pin and lines of 2 checkpoints", "--yes"],
        );
        assert_eq!(sandbox.files(""), before);

        has(
            &sandbox.ok(&["forget", &id, "--yes"]),
            &["Forgot 1 entry", "transcripts", "git history"],
        );
        chat.call("stop", json!({ "last_assistant_message": turn[1] }));
        assert_gone_for_good(&mut chat, secret);
        assert_eq!(
            sandbox.said(),
            turn.into_iter().filter(|said| !said.contains(secret)).collect::<Vec<_>>()
        );
        sandbox.ok(&["forget", &id, "--yes"]);
    }
}

#[test]
fn the_same_words_can_be_said_again() {
    let sandbox = Sandbox::new();
    let mut chat = Chat::new(&sandbox, "s");
    chat.turn("yes", "ok");
    sandbox.ok(&["forget", "--matching", "ok", "--yes"]);
    chat.turn("yes", "ok");
    chat.unhooked_turn("yes", "ok");
    chat.end();
    assert_eq!(sandbox.said(), ["yes", "yes", "ok", "yes", "ok"]);
}

#[test]
fn matching_reaches_commands_hand_written_pins_and_leftovers() {
    let sandbox = Sandbox::new();
    sandbox.write(PINS, "- the zebra  code\n- another\n");
    sandbox.write(".klausbot/conversations/.klaus-tmp-abc", "zebra code");
    let mut chat = Chat::new(&sandbox, "s");
    chat.prompt(&format!("zebra {} Zebra\ncode", "x".repeat(900)));
    chat.tool("Bash", json!({ "command": "echo zebra code" }), false);
    chat.reply("fine");
    sandbox.ok(&["forget", "--matching", "ZEBRA code", "--yes"]);
    assert_gone_for_good(&mut chat, "zebra");
    assert_eq!((sandbox.said(), sandbox.pins()), (vec!["fine".into()], vec!["another".into()]));
}

#[test]
fn matching_reaches_the_state_of_an_entry_that_was_deleted_by_hand() {
    let sandbox = Sandbox::new();
    let mut chat = Chat::new(&sandbox, "s");
    chat.turn("question", "zebra");
    sandbox.write(TODAY_LOG, "");
    sandbox.ok(&["forget", "--matching", "zebra", "--yes"]);
    assert_gone_for_good(&mut chat, "zebra");
}

#[test]
fn a_session_goes_whole_with_whatever_it_says_later() {
    let sandbox = Sandbox::new();
    let mut chat = Chat::new(&sandbox, "s");
    chat.turn("[!important] zebra", "zebra");
    Chat::new(&sandbox, "other").turn("kept", "too");
    sandbox.ok(&["forget", "--session", "s", "--yes"]);
    assert_gone_for_good(&mut chat, "zebra");
    chat.prompt("zebra again");
    chat.tool("Bash", json!({ "command": "zebra" }), false);
    chat.reply("zebra");
    sandbox.ok(&["import", &text(&chat.transcript)]);
    sandbox.assert_stored_nowhere("zebra");
    assert_eq!(sandbox.said(), ["kept", "too"]);
}

#[test]
fn a_mistake_forgets_nothing() {
    let sandbox = Sandbox::new();
    sandbox.prompt("s", "kept");
    let before = sandbox.files("");
    sandbox.run(&["forget", "--yes"]).refused("required");
    sandbox.run(&["forget", "--matching", " ", "--yes"]).refused("would match everything");
    sandbox
        .run(&["forget", &sandbox.id_of("kept"), "typo", "--yes"])
        .refused("no entry or pin has the id typo");
    assert_eq!(sandbox.files(""), before);
}

#[test]
fn logs_that_cannot_be_listed_are_an_error() {
    let sandbox = Sandbox::new();
    sandbox.prompt("s", "regret");
    std::fs::rename(sandbox.path(".klausbot/conversations"), sandbox.path("moved")).unwrap();
    sandbox.write(".klausbot/conversations", "");
    sandbox.run(&["forget", "--session", "s", "--yes"]).refused("cannot list");
}

#[test]
fn a_removed_pin_goes_with_its_entry_and_an_old_log_brings_nothing_back() {
    let sandbox = Sandbox::new();
    let said = "[!important] the door is bluebird";
    Chat::new(&sandbox, "s").turn(said, "Noted");
    let old_log = sandbox.read(TODAY_LOG);
    sandbox.ok(&["unpin", &column(&sandbox.list(&["pins"]), "id")[0]]);
    sandbox.ok(&["forget", &sandbox.id_of(said), "--yes"]);
    sandbox.assert_stored_nowhere("bluebird");

    sandbox.write(TODAY_LOG, old_log);
    for command in [&["show"][..], &["search", "door"], &["context"], &["sessions"]] {
        assert!(!sandbox.ok(command).contains("bluebird"), "{command:?}");
    }
}

#[test]
#[cfg(unix)]
fn the_check_that_text_is_stored_nowhere_sees_the_index_and_git() {
    let is_found = |sandbox: &Sandbox| {
        let check = std::panic::AssertUnwindSafe(|| sandbox.assert_stored_nowhere("Wandering"));
        std::panic::catch_unwind(check).is_err()
    };
    for folder in ["index", "sync.git"] {
        let remote = git::Remote::new();
        let sandbox = remote.join();
        sandbox.prompt("s", "Wandering albatrosses");
        sandbox.ok(&["search", "albatross"]);
        sandbox.reply("s", "ok");
        sandbox.sync();
        let kept = sandbox.files(&format!(".klausbot/state/{folder}"));
        sandbox.ok(&["forget", "--matching", "wandering", "--yes"]);
        assert!(!is_found(&sandbox));
        kept.iter().for_each(|(path, bytes)| drop(sandbox.write(&text(path), bytes)));
        if folder == "sync.git" {
            std::fs::create_dir_all(sandbox.path(".klausbot/state/sync.git/refs")).unwrap();
        }
        assert!(is_found(&sandbox), "{folder}");
    }
}

#[test]
fn a_text_is_found_whatever_its_accents_and_also_in_a_branchs_name() {
    let sandbox = Sandbox::new();
    sandbox.write("app/.git/HEAD", "ref: refs/heads/acquire-heronco\n");
    sandbox.prompt("s", "meet at the cafe\u{301}");
    sandbox.reply("s", "harmless");
    sandbox.ok(&["forget", "--matching", "Café", "--yes"]);
    has(
        &sandbox.ok(&["forget", "--matching", "heronco", "--yes"]),
        &["branch name", "acquire-heronco"],
    );
    sandbox.assert_stored_nowhere("heronco");
    assert_eq!(sandbox.said(), ["harmless"]);
}

#[test]
fn redacting_does_not_bring_back_what_was_deleted_by_hand() {
    let sandbox = Sandbox::new();
    let mut chat = Chat::new(&sandbox, "s");
    chat.turn("zanzibar", "ok");
    chat.turn("see PROJ-77", "PROJ-77 is open");
    sandbox.write(
        TODAY_LOG,
        sandbox.read(TODAY_LOG).split_inclusive("\n---\n\n").skip(1).collect::<String>(),
    );
    sandbox.write(CONFIG, r"redact = ['PROJ-\d+']");
    sandbox.ok(&["forget", "--secrets", "--yes"]);
    chat.turn("more", "done");
    assert_eq!(
        sandbox.said(),
        ["ok", "see [redacted:custom]", "[redacted:custom] is open", "more", "done"]
    );
    sandbox.assert_stored_nowhere("PROJ-77");
}

#[test]
fn a_numbered_copy_of_a_log_is_read_and_purged_and_the_persons_own_files_are_left_alone() {
    let sandbox = Sandbox::new();
    sandbox.prompt("s", "[!important] today");
    let own = ["important_REMOTE_work.md", "important 2025.md", "identity/NOTES 2.md"]
        .map(|name| sandbox.write(&format!(".klausbot/{name}"), "- mine\n"));
    for copy in ["2026-01-29 2.md", "2026-01-20 (1).md"] {
        sandbox.write(
            &format!(".klausbot/conversations/{copy}"),
            "## 08:00\nzanzibar\n## 08:30\nharmless\n",
        );
    }
    assert_eq!(sandbox.list(&["search", "zanzibar"]).len(), 2);
    sandbox.ok(&["forget", "--matching", "zanzibar", "--yes"]);
    sandbox.ok(&["pin", "another"]);
    sandbox.assert_stored_nowhere("zanzibar");
    assert_eq!((sandbox.list(&["search", "harmless"]).len(), sandbox.pins().len()), (2, 2));
    assert!(own.iter().all(|path| path.exists()));
}

#[test]
fn hundreds_of_forgotten_entries_stay_hidden_in_a_log_that_is_put_back() {
    let sandbox = Sandbox::new();
    let mut chat = Chat::new(&sandbox, "s");
    (0..300).for_each(|number| {
        chat.unhooked_turn(&format!("secret {number}"), &format!("kept {number}"))
    });
    sandbox.ok(&["import", &text(&chat.transcript)]);
    let backup = sandbox.read(TODAY_LOG);
    sandbox.ok(&["forget", "--matching", "secret", "--yes"]);
    assert!(sandbox.path(".klausbot/state/forgotten-table").exists());
    sandbox.write(TODAY_LOG, backup);
    assert_eq!(sandbox.said(), Vec::from_iter((0..300).map(|number| format!("kept {number}"))));

    // A conflict copy's lines hold too once the table has turned out to be damaged.
    sandbox.write(".klausbot/forgotten 2.txt", sandbox.id_of("kept 299"));
    let table = sandbox.path(".klausbot/state/forgotten-table");
    let mut bytes = std::fs::read(&table).unwrap();
    let middle = bytes.len() / 2;
    bytes[middle] ^= 1;
    std::fs::write(&table, bytes).unwrap();
    assert_eq!(sandbox.said(), Vec::from_iter((0..299).map(|number| format!("kept {number}"))));
}

#[test]
fn an_entry_or_a_pin_that_was_cleaned_by_hand_stays_when_its_quotation_goes() {
    let sandbox = Sandbox::new();
    let mut chat = Chat::new(&sandbox, "s");
    chat.turn("keep this design, word zanzibar", "[!important] deploy as zanzibar");
    for file in [TODAY_LOG, PINS] {
        sandbox.write(file, sandbox.read(file).replace("zanzibar", "X"));
    }
    has(&sandbox.ok(&["forget", "--matching", "zanzibar", "--yes"]), &["0 entries, 0 pins"]);
    chat.turn("next", "ok");
    sandbox.assert_stored_nowhere("zanzibar");
    assert_eq!(sandbox.said()[..2], ["keep this design, word X", "[!important] deploy as X"]);
    assert_eq!(sandbox.pins(), ["deploy as X"]);
}

#[test]
fn an_exchange_takes_the_open_to_dos_along() {
    let sandbox = Sandbox::new();
    let mut chat = Chat::new(&sandbox, "s");
    chat.turn("first", "ok");
    chat.prompt("plan the layoffs");
    let todos =
        json!({ "todos": [{ "content": "draft the zanzibar letter", "status": "pending" }] });
    chat.tool("TodoWrite", todos, false);
    chat.reply("Planned.");
    has(&sandbox.ok(&["recent"]), &["zanzibar"]);
    sandbox.ok(&["forget", "--exchange", &sandbox.id_of("plan the layoffs"), "--yes"]);
    assert_gone_for_good(&mut chat, "zanzibar");
}

#[test]
fn copies_of_a_log_are_reached_and_prose_is_named() {
    let sandbox = Sandbox::new();
    sandbox.prompt("s", "about zanzibar");
    let copies = ["2026-01-29 copy.md", "2026-01-29.md~", "2025.md", "old/2026-01-29.md.bak"];
    for name in copies {
        sandbox.write(&format!(".klausbot/conversations/{name}"), sandbox.read(TODAY_LOG));
    }
    let prose = [PINS, ".klausbot/important.md.bak", USER_FILE];
    for file in prose {
        sandbox.write(file, "A paragraph on Zanzibar.\n");
    }
    let report = sandbox.ok(&["forget", "--matching", "zanzibar", "--yes"]);
    has(&report, &["important.md has the text", "important.md.bak has", "USER.md has"]);
    for file in prose {
        std::fs::remove_file(sandbox.path(file)).unwrap();
    }
    sandbox.assert_stored_nowhere("zanzibar");
}
