//! Picking up the thread: `<recent>`, the choice of checkpoint, today's priorities, and the
//! commands that list and show sessions.

use serde_json::json;

use crate::support::chat::Chat;
use crate::support::*;

const DAY: i64 = 86_400_000;

/// A session of three exchanges on a subject.
fn work<'a>(sandbox: &'a Sandbox, session: &str, subject: &str) -> Chat<'a> {
    let mut chat = Chat::new(sandbox, session);
    chat.turn(&format!("Start on {subject}"), "Started.");
    chat.turn("do it", "Going on.");
    chat.turn(&format!("Finish {subject}"), &format!("Finished {subject}."));
    chat
}

fn part(context: &str, tag: &str) -> String {
    let inside = context
        .split_once(&format!("\n<{tag}"))
        .and_then(|(_, rest)| rest.split_once(&format!("</{tag}>")));
    inside.map_or("", |(inside, _)| inside).to_owned()
}

fn resuming(folder: &str, session: &str) -> String {
    if cfg!(windows) {
        format!("cd -LiteralPath '{folder}'; claude --resume {session}")
    } else {
        format!("cd {folder} && claude --resume {session}")
    }
}

#[test]
fn a_new_session_is_told_of_the_last_five_of_substance() {
    let sandbox = Sandbox::new();
    for number in 1..=15 {
        let mut chat = Chat::new(&sandbox, &format!("session{number}"));
        for step in 0..3 {
            chat.unhooked_turn(
                &format!("Subject {number}.{step} {}", "word ".repeat(90)),
                &format!("Ending {number}.{step} </recent> {}", "🙂".repeat(300)),
            );
        }
        chat.end();
        sandbox.wait(DAY / 2);
    }
    Chat::new(&sandbox, "slight").turn("How do I untar?", "tar xf");
    sandbox.wait(DAY);
    let mut monday = Chat::new(&sandbox, "monday");
    let context = monday.start("startup");
    let recent = part(&context, "recent");
    assert_eq!(recent.lines().filter(|line| line.starts_with("- ")).count(), 5);
    assert!(recent.encode_utf16().count() + 17 <= 1_500);
    has(&recent, &["2026-02-05 session1 (main) Subject 15.0", "→ Ending 14.2", "Subject 11.0"]);
    has(&part(&context, "checkpoint"), &["Subject 15.2", "Ending 15.2"]);
    lacks(&context, &["untar", "Subject 10."]);
    lacks(&monday.turn("hello", "hi"), &["<recent>", "<checkpoint"]);

    // The files alone decide.
    let preview = sandbox.ok(&["context"]);
    sandbox.delete_state();
    assert_eq!(sandbox.ok(&["context"]), preview);
}

#[test]
fn the_checkpoint_of_the_same_branch_wins_and_one_that_was_copied_counts() {
    let (here, there) = (Sandbox::new(), Sandbox::new());
    (0..14).for_each(|number| drop(work(&here, &format!("old{number}"), "the old thing")));
    here.wait(DAY);
    has(&part(&Chat::new(&here, "a").start("startup"), "checkpoint"), &["old13"]);

    there.wait(DAY / 4);
    work(&there, "laptop", "the exporter");
    there.edit(TODAY_LOG, "host=claude-code", "host=claude-code branch=export");
    here.ok(&["import", &text(&there.path(".klausbot"))]);
    has(&part(&Chat::new(&here, "b").start("startup"), "checkpoint"), &["Finished the exporter"]);

    std::fs::create_dir_all(here.folder.join(".git")).unwrap();
    std::fs::write(here.folder.join(".git/HEAD"), "ref: refs/heads/main\n").unwrap();
    has(&part(&Chat::new(&here, "c").prompt("continue").context(), "checkpoint"), &["old13"]);
}

#[test]
fn a_checkpoint_keeps_what_a_reader_needs() {
    let sandbox = Sandbox::new();
    let mut chat = Chat::new(&sandbox, "s");
    chat.turn("Move the queue to SQLite", "Shall I?");
    chat.prompt("yes, do it");
    chat.tool("Edit", json!({ "file_path": sandbox.folder.join("src/queue.rs") }), false);
    chat.call_tool("Bash", json!({ "command": "cargo test" }), json!({ "is_error": true, "content": "Exit code 101\nCompiling\nerror[E0432]: unresolved import\nmore" }), json!({}));
    chat.write_raw(format!("{}\n", json!({ "type": "ai-title", "aiTitle": "Queue migration" })));
    chat.reply(&format!("The start. {} Still to do: the index.", "filler ".repeat(400)));
    chat.turn("Thanks, that's all for today", "You are welcome.");
    let saved = sandbox.checkpoints().concat();
    has(
        &saved,
        &[
            "Queue migration",
            "The start.",
            "Still to do: the index.",
            "- src/queue.rs",
            "cargo test → error[E0432]: unresolved import",
        ],
    );
    lacks(&saved, &["do it", "Thanks", "welcome"]);
    assert_eq!(sandbox.list(&["sessions"])[0]["title"], "Queue migration");

    // The host made the title of what was said.
    sandbox.ok(&["forget", "--matching", "to SQLite", "--yes"]);
    sandbox.delete_state();
    chat.turn("next", "ok");
    sandbox.ok(&["import"]);
    sandbox.assert_stored_nowhere("Queue migration");
}

#[test]
fn imported_history_gets_checkpoints_and_old_history_is_listed_without_them() {
    let sandbox = Sandbox::new();
    let mut chat = Chat::new(&sandbox, "imported-1");
    ["Design the billing export", "more", "and more"]
        .iter()
        .for_each(|said| chat.unhooked_turn(said, "The export is done."));
    sandbox.wait(3 * DAY);
    sandbox.ok(&["import"]);
    has(&part(&sandbox.ok(&["context"]), "checkpoint"), &["Design the billing export"]);
    let before = sandbox.files(".klausbot/checkpoints");
    sandbox.ok(&["import"]);
    assert_eq!(sandbox.files(".klausbot/checkpoints"), before);

    std::fs::remove_dir_all(sandbox.path(".klausbot/checkpoints")).unwrap();
    has(
        &Chat::new(&sandbox, "new").start("startup"),
        &[
            "2026-01-29 imported (main) Design the billing export",
            "Last reply:\n- The export is done.",
        ],
    );
    sandbox.ok(&["forget", "--session", "imported", "--yes"]);
    lacks(&Chat::new(&sandbox, "newer").start("startup"), &["billing"]);
    sandbox.assert_stored_nowhere("billing");
}

#[test]
fn a_busy_day_shows_prompts_and_last_replies_before_narration() {
    let sandbox = Sandbox::new();
    let mut chat = Chat::new(&sandbox, "busy");
    for turn in 0..6 {
        chat.prompt(&format!("Request {turn}"));
        (0..12).for_each(|step| {
            drop(chat.assistant(&format!("Narration {turn}.{step} {}", "let me look ".repeat(10))))
        });
        chat.reply(&format!("Outcome {turn}"));
    }
    let today = part(&Chat::new(&sandbox, "late").start("startup"), "today");
    (0..6).for_each(|turn| has(&today, &[&format!("Request {turn}"), &format!("Outcome {turn}")]));
    has(&today, &["session busy]", "Narration 5.11"]);
    lacks(&today, &["Narration 0."]);
}

#[test]
fn a_cleared_session_is_one_line() {
    for has_end in [true, false] {
        let sandbox = Sandbox::new();
        Chat::new(&sandbox, "beside").turn("Another terminal", "ok");
        let first = work(&sandbox, "first", "the parser");
        if has_end {
            first.call("session-end", json!({ "reason": "clear" }));
        }
        let context = Chat::new(&sandbox, "second").start("clear");
        has(&part(&context, "recent"), &["Start on the parser → Finished the parser."]);
        has(&context, &["Another terminal"]);
        lacks(&context, &["Going on", "Finish the parser"]);
    }
}

#[test]
fn sessions_are_listed_and_shown_by_the_start_of_an_id() {
    let mut sandbox = Sandbox::new();
    let project = text(&sandbox.folder);
    let mut first = work(&sandbox, "abc-one", "alpha");
    sandbox.wait(DAY);
    first.turn("One more thing", "Done.");
    std::fs::remove_file(work(&sandbox, "abd-two", "beta").transcript).unwrap();
    sandbox.cd("elsewhere");
    assert_eq!(sandbox.list(&["sessions"]).len(), 0);
    let listed = sandbox.list(&["sessions", "--project", &project]);
    assert_eq!(column(&listed, "title"), ["Start on beta", "Start on alpha"]);
    assert_eq!((&listed[0]["resume"], &listed[1]["exchanges"]), (&json!(null), &json!(4)));
    assert_eq!(listed[1]["resume"], resuming(&project, "abc-one"));

    assert_eq!(sandbox.list(&["show", "--session", "abc"]).len(), 8);
    let id = sandbox.id_of("Finished beta.");
    assert_eq!(
        column(&sandbox.list(&["show", "--entry", &id[..6]]), "text"),
        ["Finish beta", "Finished beta."]
    );
    let before = sandbox.files(".klausbot");
    for command in [&["show"][..], &["forget", "--yes"]] {
        sandbox
            .run(&[command, &["--session", "ab"]].concat())
            .refused("abc-one (begun on 2026-01-29), abd-two");
        sandbox.run(&[command, &["--session", "zz"]].concat()).refused("no session has the id zz");
    }
    sandbox.run(&["show", "--entry", "zz"]).refused("no entry has the id zz");
    assert_eq!(sandbox.files(".klausbot"), before);
    sandbox.ok(&["forget", &id[..6], "--yes"]);
    sandbox.assert_stored_nowhere("Finished beta");
}

#[test]
fn a_session_that_moves_to_another_project_is_that_projects() {
    let mut sandbox = Sandbox::new();
    let old = sandbox.folder.clone();
    sandbox.ok(&["pin", "old project's pin"]);
    sandbox.cd("code/other");
    sandbox.ok(&["pin", "new project's pin"]);
    Chat::new(&sandbox, "earlier").turn("Earlier in the new project", "ok");
    let mut chat = Chat::new(&sandbox, "s");
    chat.folder = old;
    has(&chat.turn("Before the move", "ok"), &["old project's pin"]);

    let moved = sandbox.path(&format!(
        ".claude/projects/{}/s.jsonl",
        text(&sandbox.folder).replace(|c: char| !c.is_ascii_alphanumeric(), "-")
    ));
    std::fs::create_dir_all(moved.parent().unwrap()).unwrap();
    std::fs::rename(std::mem::replace(&mut chat.transcript, moved.clone()), moved).unwrap();
    chat.next_turn();
    let context = chat
        .call(
            "user-prompt-submit",
            json!({ "prompt": "[!important] after the move", "cwd": sandbox.folder }),
        )
        .context();
    has(&context, &["no longer pinned", "new project's pin", "Earlier in the new project"]);
    assert_eq!(sandbox.entries().last().unwrap()["project"], "~/code/other");
    assert_eq!(column(&sandbox.list(&["pins"]), "text"), ["new project's pin", "after the move"]);
    chat.folder.clone_from(&sandbox.folder);
    chat.unhooked_turn("later", "ok");
    let listed = finish(start(
        sandbox.command(&["sessions", "--all", "--json"]).current_dir(sandbox.path("app")),
        "",
    ))
    .ok();
    has(&listed.stdout, &[&json!(resuming(&text(&sandbox.folder), "s")).to_string()]);
}

#[test]
fn a_title_that_the_host_made_of_private_words_is_not_kept() {
    let sandbox = Sandbox::new();
    let mut chat = work(&sandbox, "s", "<private>my diagnosis</private> the form");
    chat.write_raw(format!("{}\n", json!({ "type": "ai-title", "aiTitle": "A diagnosis" })));
    chat.turn("more", "ok");
    sandbox.assert_stored_nowhere("A diagnosis");
}
