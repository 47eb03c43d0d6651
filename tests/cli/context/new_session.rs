//! A new session's start fits its task.

use serde_json::json;

use crate::support::chat::Chat;
use crate::support::*;

fn on_branch<'a>(sandbox: &'a Sandbox, session: &str, branch: &'a str) -> Chat<'a> {
    sandbox.write("app/.git/HEAD", format!("ref: refs/heads/{branch}\n"));
    let mut chat = Chat::new(sandbox, session);
    chat.branch = branch;
    chat
}

fn finish_task(chat: &mut Chat, request: &str) {
    chat.prompt(request);
    chat.tool("Write", json!({ "file_path": "notes.txt" }), false);
    chat.reply("You're right. The change is in, and its tests pass.");
    chat.turn("one typo, I mended it myself", "Good catch.");
}

#[test]
fn on_the_default_branch_a_checkpoint_comes_only_if_it_is_asked_for_or_left_work_open() {
    let sandbox = Sandbox::new();
    finish_task(
        &mut on_branch(&sandbox, "older", "main"),
        "Add retries with jitter to the webhook sender",
    );
    finish_task(&mut on_branch(&sandbox, "newer", "main"), "Translate the invoice template");
    sandbox.set_time("2026-01-30T10:00:00Z");
    let start = |session, branch, prompt| {
        let mut chat = on_branch(&sandbox, session, branch);
        chat.start("startup") + &chat.prompt(prompt).context()
    };
    let unrelated = start("a", "main", "Upgrade the linter");
    has(&unrelated, &["<recent>", "Translate the invoice template → The change is in"]);
    lacks(&unrelated, &["<checkpoint", "Good catch"]);
    has(&start("b", "main", "The webhook retries need a limit"), &["<recall>", "Add retries"]);
    lacks(&start("e", "feature", "Upgrade the compiler"), &["<checkpoint"]);
    sandbox.write("app/.git/refs/remotes/origin/HEAD", "ref: refs/remotes/origin/develop\n");
    lacks(&start("c", "develop", "Upgrade the formatter"), &["<checkpoint"]);
    sandbox.set_time("2026-01-31T10:00:00Z");
    has(&start("d", "main", "Let's pick up where we left off"), &["Where session newer"]);

    let mut open = on_branch(&sandbox, "open", "develop");
    open.tool(
        "TodoWrite",
        json!({ "todos": [{ "content": "migrate the rows", "status": "pending" }] }),
        false,
    );
    finish_task(&mut open, "Split the table");
    has(&start("f", "develop", "Upgrade the bundler"), &["Where session open", "migrate the rows"]);
}

#[test]
fn older_work_is_listed_by_its_title_alone() {
    let sandbox = Sandbox::new();
    for (session, branch) in [("first", "main"), ("second", "a"), ("third", "b"), ("fourth", "c")] {
        finish_task(
            &mut on_branch(&sandbox, session, branch),
            &format!("The widget's {session} task"),
        );
        sandbox.wait(86_400_000);
    }
    let context = on_branch(&sandbox, "new", "main").start("startup");
    has(&context, &["fourth task → ", "third task → ", "second task\n", "first task\n"]);
}

#[test]
fn the_checkpoint_of_one_branch_is_another_task_to_the_next() {
    let sandbox = Sandbox::new();
    finish_task(&mut on_branch(&sandbox, "old", "webhooks"), "Add retries to the webhook sender");
    sandbox.set_time("2026-01-30T10:00:00Z");
    for (session, branch, prompt, is_given) in [
        ("a", "linter", "Upgrade the linter", false),
        ("b", "limits", "The webhook retries need a limit", false),
        ("d", "linter", "Go on with the webhooks branch", true),
        ("c", "webhooks", "Upgrade the formatter", true),
    ] {
        let mut chat = on_branch(&sandbox, session, branch);
        let context = chat.start("startup") + &chat.prompt(prompt).context();
        assert_eq!(context.contains("Where session old"), is_given, "{context}");
    }
}

#[test]
fn todays_room_goes_to_this_branch_first() {
    let sandbox = Sandbox::new();
    let words = "and some more words ".repeat(15);
    let mut own = on_branch(&sandbox, "own", "mine");
    (0..3).for_each(|turn| {
        _ = own.turn(&format!("own prompt {turn} {words}"), &format!("own reply {turn} {words}"))
    });
    let mut other = on_branch(&sandbox, "other", "theirs");
    (0..20).for_each(|turn| {
        _ = other.turn(&format!("far prompt {turn} {words}"), &format!("far reply {turn} {words}"))
    });
    let context = on_branch(&sandbox, "new", "mine").start("startup");
    let today = context.split_once("<today").unwrap().1;
    has(
        today,
        &["own prompt 0", "own reply 2", "branch theirs] User: far prompt 19", "far reply 19"],
    );
    assert_eq!(today.matches("branch theirs").count(), 1);
    lacks(today, &["far reply 18"]);
}
