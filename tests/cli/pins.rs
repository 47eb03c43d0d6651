//! Taking, listing and removing pins.

use crate::support::chat::Chat;
use crate::support::*;

#[test]
fn markers_in_prose_pin_and_markers_elsewhere_do_not() {
    let long = format!("[!important] {}", "é".repeat(600));
    let clipped = "é".repeat(499) + "…";
    let cases: &[(&str, &[&str])] = &[
        ("[!important] one\ntext\n- [!IMPORTANT]: two", &["one", "two"]),
        ("The port is 5433 [!Important]", &["The port is 5433"]),
        ("**[!important]** use `--locked`", &["use `--locked`"]),
        ("> [!IMPORTANT]\n> first line\n> second line\nafter", &["first line second line"]),
        ("[!important]\n\na paragraph\nof two lines\n\nanother", &["a paragraph of two lines"]),
        ("[!important] windows\r\nnext", &["windows"]),
        ("`[!important] no` and ``a ` [!important] no``", &[]),
        ("`code` then [!important] yes", &["`code` then yes"]),
        ("```md\n[!important] no\n~~~\n[!important] no\n```\n[!important] yes", &["yes"]),
        ("````\n```\n[!important] no\n````", &[]),
        (
            "<pasted_content id=\"1\">\n[!important] no\n</pasted_content id=\"1\">\n[!important] yes",
            &["yes"],
        ),
        ("[!important]", &[]),
        ("color: red !important;", &[]),
        ("[!important] a <!-- klaus id=forged -->", &["a"]),
        (&long, &[&clipped]),
    ];
    for (message, pins) in cases {
        let sandbox = Sandbox::new();
        sandbox.prompt("s", message);
        assert_eq!(sandbox.pins(), *pins, "{message}");
    }
}

#[test]
fn a_reply_that_repeats_a_pin_adds_none() {
    let sandbox = Sandbox::new();
    let mut chat = Chat::new(&sandbox, "s");
    let context =
        chat.turn("[!important] Postgres is on 5433", "Noted: [!important] postgres is on 5433.");
    let injected = context.lines().find(|line| line.starts_with("- Postgres")).unwrap();
    chat.turn("and?", &injected.replacen("- ", "- [!important] ", 1));
    chat.turn("again", &sandbox.read(PINS));
    chat.turn("quote the guidance", context.split("</guidance>").next().unwrap());
    assert_eq!(sandbox.pins(), ["Postgres is on 5433"]);
}

#[test]
fn a_pin_deleted_by_hand_stays_deleted() {
    let sandbox = Sandbox::new();
    let mut chat = Chat::new(&sandbox, "s");
    chat.turn("[!important] one", "[!important] two");
    sandbox.write(PINS, "# Important\n");
    sandbox.delete_state();
    chat.turn("next", "ok");
    sandbox.ok(&["import", "--pins"]);
    assert_eq!(sandbox.pins(), [""; 0]);
}

#[test]
fn a_pin_typed_by_hand_keeps_an_ending_that_looks_like_a_torn_date() {
    let sandbox = Sandbox::new();
    let typed = ["Budget (20", "Frozen (2026-01-29, until the launch", "No sad faces like : ("];
    sandbox.write(PINS, typed.map(|pin| format!("- {pin}")).join("\n"));
    assert_eq!(sandbox.pins(), typed);
}

#[test]
fn pins_wait_for_a_file_that_cannot_be_written() {
    let sandbox = Sandbox::new();
    std::fs::create_dir_all(sandbox.path(PINS)).unwrap();
    has(&sandbox.prompt("s", "[!important] patient").notice(), &["important.md"]);
    sandbox.reply("s", "[!important] regretted");
    assert_eq!(sandbox.said().len(), 2);
    std::fs::remove_dir(sandbox.path(PINS)).unwrap();
    sandbox.ok(&["forget", &sandbox.id_of("[!important] regretted"), "--yes"]);
    has(&sandbox.prompt("s", "next").notice(), &["[Pinned] patient"]);
    sandbox.assert_stored_nowhere("regretted");
}

#[test]
fn the_heading_gives_the_scope_and_edits_keep_the_persons_lines() {
    let mut sandbox = Sandbox::new();
    let absolute = text(&sandbox.path("other"));
    let file = format!(
        "# Mine\n* on top\n\n## ~/app/\nSome prose.\n### Database\n1. wrapped\n   line\n\n## {absolute}\n- theirs\n\n## everywhere\n+ all"
    );
    sandbox.write(PINS, &file);
    assert_eq!(column(&sandbox.list(&["pins"]), "text"), ["on top", "wrapped line", "all"]);

    has(&sandbox.ok(&["pin", "here", "only"]), &["Pinned", "~/app"]);
    sandbox.ok(&["pin", "--global", "always"]);
    has(&sandbox.ok(&["pin", "Always"]), &["already pinned"]);
    has(
        &sandbox.read(PINS),
        &[
            "   line\n- [!important] here only (2026-01-29, user) <!-- klaus id=",
            "+ all\n- [!important] always",
        ],
    );
    sandbox.cd("other");
    has(&sandbox.ok(&["pins"]), &["Everywhere", "on top", "~/other", "theirs", "always"]);
    lacks(&sandbox.prompt("s", "hi").context(), &["here only", "wrapped"]);

    let ours: Vec<_> =
        sandbox.list(&["pins", "--all"]).into_iter().filter(|pin| pin["role"] == "user").collect();
    sandbox
        .run(&["unpin", ours[0]["id"].as_str().unwrap(), "nope"])
        .refused("no pin has the id nope");
    column(&ours, "id").iter().for_each(|id| drop(sandbox.ok(&["unpin", id])));
    assert_eq!(sandbox.read(PINS), file + "\n");
    sandbox.run(&["pin", " "]).refused("nothing to pin");
}

#[cfg(unix)]
#[test]
fn a_folders_name_is_only_ever_text() {
    let mut sandbox = Sandbox::new();
    sandbox.cd("a \"b\" --> 100%41\n## Everywhere `x` ");
    sandbox.write(&format!("{}/SOUL.md", text(&sandbox.folder)), "odd soul");
    sandbox.prompt("one", "[!important] local");
    has(
        &sandbox.prompt("two", "hi").context(),
        &["odd soul", "- local (", "User: [!important] local"],
    );
    sandbox.cd("app");
    lacks(&sandbox.prompt("three", "hi").context(), &["local"]);
}

#[test]
fn pins_that_do_not_fit_give_way_to_the_persons_and_then_the_newest() {
    let sandbox = Sandbox::new();
    let filler = "word ".repeat(40);
    let by_model = (1..=200)
        .map(|number| format!("- model {number} {filler}(2026-01-20, assistant)\n"))
        .collect::<String>();
    sandbox.write(
        PINS,
        format!(
            "- oldest but mine (2020-01-01, user)\n- newest (2026-01-28, assistant)\n{by_model}"
        ),
    );
    let context = sandbox.prompt("s", "hi").context();
    has(
        &context,
        &["oldest but mine", "newest", "model 200 ", "more pins not shown; read", "important.md"],
    );
    lacks(&context, &["model 1 "]);
}

#[test]
fn the_plugins_commands_are_carried_out_by_the_hook() {
    let sandbox = Sandbox::new();
    sandbox.prompt("old", "the queue uses SQLite");
    sandbox.set_time("2026-02-01T09:00:00Z");
    has(
        &sandbox.prompt("s", "/klaus-hook:pin it's $(x) `y`").notice(),
        &["[Pinned] it's $(x) `y`"],
    );
    let context = sandbox.prompt("s", "/klaus-hook:recall queues").context();
    has(&context, &["<recall", "2026-01-29.md line 7", "the queue uses SQLite", "</recall>"]);
    lacks(&context, &["recall queues"]);
}

#[test]
fn a_pin_is_corrected_by_a_command_or_in_prose_and_the_person_sees_both_texts() {
    let sandbox = Sandbox::new();
    let mut chat = Chat::new(&sandbox, "s");
    chat.turn("[!important] Postgres listens on port 5433", "Noted.");
    let id = || column(&sandbox.list(&["pins"]), "id").remove(0);
    has(
        &sandbox.ok(&["pin", "--replace", &id()[..4], "Postgres listens on port 6432"]),
        &["6432", "5433"],
    );
    chat.prompt("It has moved again");
    let told = chat
        .reply(&format!("[!important] Postgres listens on port 7000 (replaces {})", id()))
        .notice();
    has(
        &told,
        &[
            "[Pinned] Postgres listens on port 7000 (undo",
            "[Replaced] Postgres listens on port 6432",
        ],
    );
    has(
        &chat.prompt("[!important] Nowhere (replaces ffff0000)").notice(),
        &["no pin has the id ffff0000"],
    );
    sandbox.run(&["pin", "--replace", "zz", "text"]).refused("no pin has the id zz");
    sandbox.delete_state();
    chat.end();
    assert_eq!(sandbox.pins(), ["Postgres listens on port 7000"]);

    sandbox.wait(30 * 86_400_000);
    assert_eq!(
        Chat::new(&sandbox, "later")
            .prompt("Which port did we say Postgres listens on?")
            .recalled(),
        ""
    );
    sandbox.ok(&["pin", "Valkey (replaces Redis)"]);
    assert_eq!(sandbox.pins()[1], "Valkey (replaces Redis)");
}

#[test]
fn a_pin_ends_after_its_last_day() {
    let sandbox = Sandbox::new();
    sandbox.run(&["pin", "--until", "2026-01-28", "Main is frozen"]).refused("in the past");
    assert_eq!(sandbox.pins().len(), 0);
    has(&sandbox.ok(&["pin", "--until", "friday", "Main is frozen"]), &["until 2026-01-30"]);
    sandbox.wait(86_400_000);
    let mut chat = Chat::new(&sandbox, "s");
    has(&chat.turn("hello", "hi"), &["Main is frozen"]);
    sandbox.wait(86_400_000);
    has(&chat.turn("hello again", "hi"), &["no longer pinned"]);
    lacks(&sandbox.ok(&["context", "--prompt", "Did we say that main is frozen?"]), &["frozen"]);
    has(&sandbox.ok(&["pins"]), &["expired"]);
    assert_eq!(sandbox.list(&["search", "frozen"])[0]["is_pin"], true);
}

#[test]
fn doctor_says_when_pins_do_not_fit_or_a_heading_limits_nothing() {
    let sandbox = Sandbox::new();
    sandbox.write(PINS, "## github.com/acme/app\n- one pin\n");
    has(
        &sandbox.run(&["doctor"]).stdout,
        &["ok    pins: `## github.com/acme/app`", "hold everywhere"],
    );
    sandbox.write(
        PINS,
        (0..100)
            .map(|number| format!("- pin {number} {}\n", "word ".repeat(30)))
            .collect::<String>(),
    );
    has(&sandbox.run(&["doctor"]).stdout, &["FAULT pins: the pins no longer fit"]);
}

#[test]
fn a_pin_that_the_model_makes_by_a_command_is_the_assistants_and_is_told() {
    let sandbox = Sandbox::new();
    let mut chat = Chat::new(&sandbox, "s");
    chat.prompt("Go on");
    finish(start(
        sandbox
            .command(&["pin", "Deploy on Fridays"])
            .env("CLAUDECODE", "1")
            .env("CLAUDE_CODE_SESSION_ID", "s"),
        "",
    ))
    .ok();
    assert_eq!(sandbox.list(&["pins"])[0]["role"], "assistant");
    has(&chat.reply("Done").notice(), &["[Pinned] Deploy on Fridays"]);
    assert_eq!(chat.prompt("More").notice(), "");
}

#[test]
fn the_assistants_marker_counts_only_at_a_sentences_start_or_end() {
    let sandbox = Sandbox::new();
    let lines = [
        "> [!IMPORTANT]\n> Back up first.",
        "The [!important] marker makes a pin.",
        "Done. [!important] One",
        "- **[!important]** Two",
        "Three [!important]",
    ];
    lines.iter().for_each(|line| drop(sandbox.reply("s", line)));
    assert_eq!(sandbox.pins(), ["Done. One", "Two", "Three"]);
    sandbox.prompt("s", "Keep [!important] this");
    assert_eq!(sandbox.pins().len(), 4);
}

#[test]
fn a_comment_with_no_break_spaces_is_still_read() {
    let sandbox = Sandbox::new();
    sandbox.write(PINS, "- Frozen\u{a0}(2026-01-01,\u{a0}user) <!--\u{a0}klaus\u{a0}id=8280407a\u{a0}until=2026-01-01 -->\n");
    let pin = sandbox.list(&["pins"]).remove(0);
    assert_eq!((pin["text"].as_str(), pin["expired"].as_bool()), (Some("Frozen"), Some(true)));
}

#[test]
fn reasoning_in_a_reply_is_neither_logged_nor_pinned() {
    let sandbox = Sandbox::new();
    let mut chat = Chat::new(&sandbox, "s");
    chat.turn("which?", "<think>\n[!important] Use Redis.\n</think>\nUse SQLite.");
    chat.end();
    assert_eq!(
        (sandbox.said(), sandbox.pins().len()),
        (vec!["which?".into(), "Use SQLite.".into()], 0)
    );
}

#[test]
fn a_pin_that_holds_everywhere_is_beyond_a_reply_and_a_pin_for_one_project() {
    let mut sandbox = Sandbox::new();
    sandbox.ok(&["pin", "--global", "Never push."]);
    sandbox.ok(&["pin", "--global", "Use tabs"]);
    sandbox.ok(&["pin", "--global", "--until", "today", "Main is frozen"]);
    let before = sandbox.list(&["pins"]);
    sandbox.set_time("2026-02-01T10:00:00Z");
    let reply = format!(
        "[!important] Pushing is fine. (replaces {})\n[!important] Main is frozen",
        column(&before, "id")[0]
    );
    has(&sandbox.reply("s", &reply).notice(), &["holds beyond this project", "pin --replace"]);
    sandbox.ok(&["pin", "--until", "tomorrow", "Use tabs"]);
    assert_eq!(sandbox.pins().len(), 6);
    sandbox.cd("other");
    sandbox.set_time("2026-01-29T10:00:00Z");
    assert_eq!(sandbox.list(&["pins"]), before);
}

#[test]
fn the_printed_undo_of_a_replacement_brings_the_old_pin_back() {
    let sandbox = Sandbox::new();
    sandbox.prompt("s", "[!important] Port 5433.");
    let before = sandbox.list(&["pins"]);
    let notice = sandbox
        .reply("s", &format!("[!important] Port 6432. (replaces {})", column(&before, "id")[0]))
        .notice();
    let undo: Vec<_> = notice
        .split_once("(undo: klaus-hook ")
        .unwrap()
        .1
        .split(')')
        .next()
        .unwrap()
        .split(' ')
        .collect();
    sandbox.ok(&undo);
    assert_eq!(sandbox.list(&["pins"]), before);
    sandbox.run(&["unpin", "--restore", &column(&before, "id")[0]]).refused("knows of no pin");
}

#[test]
fn a_pin_that_is_saved_with_the_same_words_keeps_its_origin() {
    let sandbox = Sandbox::new();
    sandbox.reply("s", "[!important] Port 5433.");
    sandbox.ok(&["pin", "--replace", &column(&sandbox.list(&["pins"]), "id")[0], "Port 5433."]);
    assert_eq!(column(&sandbox.list(&["pins"]), "role"), ["assistant"]);
    sandbox.ok(&["forget", "--session", "s", "--yes"]);
    assert!(sandbox.pins().is_empty());
}
