//! Where the work stands: titles, the states of branches, and the same digests in every front.

use serde_json::json;

use crate::support::chat::Chat;
use crate::support::git::{machine, repository};
use crate::support::servers::{Mcp, Viewer};
use crate::support::*;

/// A session that writes a file on a new branch, and commits nothing.
pub fn work_on<'a>(sandbox: &'a Sandbox, branch: &'a str, prompt: &str) -> Chat<'a> {
    sandbox.git(&["checkout", "--quiet", "-B", branch, "main"]);
    let name = branch.replace('/', "-");
    let mut chat = Chat::new(sandbox, &format!("{name}-session"));
    chat.branch = branch;
    chat.prompt(prompt);
    chat.edit(
        &format!("{name}.txt"),
        &format!("the first line that {name} has written\nand the second line of {name}\n"),
    );
    chat.reply(&format!("The work on {name} is written."));
    chat
}

fn state_of(sandbox: &Sandbox, branch: &str) -> String {
    let [digests, sessions] = ["recent", "sessions"]
        .map(|list| column(&sandbox.list(&[list, "--branch", branch]), "branch_state"));
    assert_eq!(digests, sessions);
    digests.concat()
}

#[test]
fn every_front_gives_one_digest_for_a_branch() {
    let sandbox = repository();
    let branch = "ann/app-221-session-type-consolidation";
    let mut chat = work_on(
        &sandbox,
        branch,
        "Implement the following plan:\n\n# Plan: Cap the retries\n\n1. Count",
    );
    chat.prompt("open it");
    chat.shell("gh pr create --fill", "https://example.com/acme/app/pull/12");
    chat.tool(
        "TodoWrite",
        json!({ "todos": [{ "content": "tell support", "status": "pending" }] }),
        false,
    );
    chat.reply("Retries stop at five.");
    sandbox.commit("Cap");
    sandbox.wait(86_400_000);
    sandbox.git(&["checkout", "--quiet", "main"]);
    let mut review = Chat::new(&sandbox, "review");
    review.prompt("/review");
    review.edit("notes.txt", "a note\n");
    review.reply("The invoice rounding has two faults.");

    let titles = column(&sandbox.list(&["recent"]), "title");
    assert_eq!(titles, ["The invoice rounding has two faults.", "Cap the retries"]);
    has(
        &sandbox.ok(&["recent"]),
        &[
            &format!("{branch} (not merged), PR #12"),
            "Retries stop at five.",
            "To do: tell support",
        ],
    );
    has(
        &sandbox.ok(&["context"]),
        &[
            "<recent>",
            &titles[0],
            "type-consolidation, PR #12) Cap the retries → Retries stop",
            "1 to-do",
        ],
    );
    has(
        &Mcp::start(&sandbox, &[]).call("recent", json!({})),
        &[&titles[0], "not merged", &titles[1], "tell support"],
    );
    has(&Viewer::start(&sandbox).read(""), &[&titles[0], &titles[1], "tell support", "not merged"]);
}

#[test]
fn days_are_named_as_in_a_search() {
    let sandbox = Sandbox::new();
    for (day, subject) in
        [("01-13", "awnings"), ("01-20", "bollards"), ("01-25", "culverts"), ("01-28", "dormers")]
    {
        sandbox.set_time(&format!("2026-{day}T10:00:00Z"));
        sandbox.prompt(day, &format!("paint the {subject}"));
    }
    let titles = |flags: &[&str]| column(&sandbox.list(&[&["recent"], flags].concat()), "title");
    assert_eq!(
        titles(&["--since", "last week", "--until", "last week"]),
        ["paint the culverts", "paint the bollards"]
    );
    assert_eq!(titles(&["--since", "January"]).len(), 4);
    assert_eq!(titles(&["--until", "2 weeks ago"]), ["paint the awnings"]);
    sandbox.run(&["recent", "--since", "whenever"]).refused("is not a day");
}

#[test]
fn merged_means_merged_on_any_machine() {
    let sandbox = repository();
    for branch in ["by-merge", "squashed", "kept-squashed", "rebased", "dropped", "open"] {
        work_on(&sandbox, branch, "write the widget");
        sandbox.commit(branch);
        sandbox.git(&["checkout", "--quiet", "main"]);
        match branch {
            "by-merge" => drop(sandbox.git(&[
                "merge",
                "--no-ff",
                "-m",
                "Merge pull request #3 from acme/by-merge",
                branch,
            ])),
            "rebased" => drop(sandbox.git(&["merge", "--ff-only", branch])),
            "dropped" | "open" => {}
            _ => drop((sandbox.git(&["merge", "--squash", branch]), sandbox.commit("A squash"))),
        }
        if !["open", "kept-squashed"].contains(&branch) {
            sandbox.git(&["branch", "-D", branch]);
        }
    }
    work_on(&sandbox, "empty", "write the widget");
    sandbox.git(&["clean", "--force"]);
    let states = [
        ("by-merge", "merged"),
        ("squashed", "merged"),
        ("kept-squashed", "merged"),
        ("rebased", "merged"),
        ("dropped", "gone"),
        ("open", "not merged"),
        ("empty", "not merged"),
    ];
    let mut other = machine();
    other.git(&["clone", "--quiet", &text(&sandbox.folder), &text(&other.path("elsewhere"))]);
    other.cd("elsewhere");
    other.git(&["remote", "set-url", "origin", "git@example.com:acme/app.git"]);
    other.git(&["remote", "set-head", "origin", "main"]);
    other.ok(&["import", &text(&sandbox.path(".klausbot"))]);
    for (branch, state) in states {
        assert_eq!([state_of(&sandbox, branch), state_of(&other, branch)], [state; 2], "{branch}");
    }
}

#[test]
fn a_reftable_repository_with_a_trunk_called_develop_is_like_any() {
    let sandbox = machine();
    // Git has had this format since 2.45.
    if !sandbox.try_git(&["init", "--ref-format=reftable", "-b", "develop"]).status.success() {
        return;
    }
    sandbox.commit("Start");
    sandbox.prompt("planning", "plan the widget");
    for number in 0..40 {
        sandbox.git(&["branch", &format!("AAA-{number}")]);
    }
    sandbox.git(&["checkout", "--quiet", "-b", "widget"]);
    sandbox.prompt("building", "build the widget");
    sandbox.commit("Widget");
    assert_eq!(column(&sandbox.list(&["recent"]), "branch"), ["widget", "develop"]);
    assert_eq!(state_of(&sandbox, "widget"), "not merged");
    sandbox.git(&["checkout", "--quiet", "develop"]);
    sandbox.git(&["merge", "--no-ff", "--no-edit", "widget"]);
    assert_eq!(state_of(&sandbox, "widget"), "merged");
}

#[test]
fn a_session_is_listed_once_across_days_and_a_copy() {
    let sandbox = Sandbox::new();
    let mut chat = Chat::new(&sandbox, "first");
    for day in 0..3 {
        chat.turn(&format!("dig trench {day}"), "Dug.");
        sandbox.wait(86_400_000);
    }
    let mut copy = chat.fork("copy");
    chat.write_raw(
        json!({ "type": "continued-in", "sessionId": "first", "continuedInSessionId": "copy" })
            .to_string()
            + "\n",
    );
    chat.end();
    copy.flush();
    copy.turn("fill it in", "Filled.");
    assert_eq!(column(&sandbox.list(&["sessions"]), "id"), ["copy"]);
    assert_eq!(column(&sandbox.list(&["recent"]), "title"), ["dig trench 0"]);
}

#[test]
fn a_session_from_a_wrong_clock_is_not_the_newest() {
    let sandbox = Sandbox::new();
    for (time, session) in [("2027-03-05T10:00:00Z", "ahead"), ("2026-01-29T10:00:00Z", "present")]
    {
        sandbox.set_time(time);
        sandbox.prompt(session, &format!("[!important] the {session} widget"));
    }
    assert_eq!(column(&sandbox.list(&["sessions"]), "id"), ["present", "ahead"]);
    has(&sandbox.ok(&["context"]), &["<recent>", "present widget", "ahead widget", "</recent>"]);
    has(
        &sandbox.run(&["doctor"]).stdout,
        &["2027-03-05.md, with session ahead, is dated in the future"],
    );
}

#[test]
fn work_that_never_reached_the_trunk_is_not_merged() {
    let sandbox = repository();
    let git = |command: &str| drop(sandbox.git(&Vec::from_iter(command.split(' '))));
    let merge = |branch: &str, subject: &str| {
        git("checkout --quiet main");
        sandbox.git(&["merge", "--no-ff", "-m", subject, branch]);
    };
    for branch in ["api", "docs", "ann/api", "other", "fix"] {
        work_on(&sandbox, branch, "write the widget");
        sandbox.commit(branch);
    }
    git("checkout --quiet -b stacked");
    sandbox.prompt("stacked", "think about jitter");
    merge("ann/api", "Merge branch 'ann/api'");
    merge("other", "Merged PR 7: Take the index from docs");
    merge("fix", "Merge branch 'fix'");
    git("branch -D api docs fix");
    assert_eq!(
        ["api", "docs", "stacked"].map(|it| state_of(&sandbox, it)),
        ["gone", "gone", "not merged"]
    );

    sandbox.wait(20 * 86_400_000);
    git("checkout --quiet -b fix");
    let mut chat = Chat::new(&sandbox, "again");
    chat.branch = "fix";
    chat.prompt("stop the kafka crash");
    chat.edit(
        "kafka.rs",
        "let consumer = restart_after(crash);\nlet offsets = commit_all(consumer);\n",
    );
    chat.reply("It is stopped.");
    let digest = &sandbox.list(&["recent"])[0];
    assert_eq!([&digest["title"], &digest["branch_state"]], ["stop the kafka crash", "not merged"]);
}

#[test]
fn a_squash_that_names_the_pull_request_counts_until_the_branch_gains_more() {
    let sandbox = repository();
    let mut chat = work_on(&sandbox, "retries", "cap the retries");
    chat.prompt("open it");
    chat.shell("gh pr create --fill", "https://example.com/acme/app/pull/12");
    chat.reply("It is open.");
    sandbox.commit("Cap");
    sandbox.git(&["checkout", "--quiet", "main"]);
    sandbox.git(&["merge", "--squash", "retries"]);
    sandbox.edit("app/retries.txt", "second line", "reviewer's line");
    sandbox.commit("Cap the retries (#12)");
    assert_eq!(state_of(&sandbox, "retries"), "merged");
    sandbox.git(&["checkout", "--quiet", "retries"]);
    for follow_up in ["a line that mends the overflow\n", "}\n"] {
        sandbox.write("app/more.txt", follow_up);
        sandbox.commit("Follow up");
        assert_eq!(state_of(&sandbox, "retries"), "not merged");
    }
}

#[test]
fn to_dos_stay_with_their_branch_whatever_is_asked_in_passing() {
    let sandbox = repository();
    let plan = |chat: &mut Chat, todo: &str| {
        chat.prompt("plan the rest of it");
        chat.tool(
            "TodoWrite",
            json!({ "todos": [{ "content": todo, "status": "pending" }] }),
            false,
        );
        chat.edit(&format!("{todo}.txt"), "a line\n");
        chat.reply("Planned.");
    };
    plan(&mut work_on(&sandbox, "retries", "cap the retries"), "jitter");
    let mut aside = Chat::new(&sandbox, "aside");
    aside.branch = "retries";
    aside.turn("what zone does cron use?", "UTC.");
    let mut chat = work_on(&sandbox, "banner", "paint the banner");
    sandbox.git(&["checkout", "--quiet", "-b", "invoices"]);
    chat.branch = "invoices";
    plan(&mut chat, "backfill");
    let todos = sandbox.list(&["recent"]).into_iter().map(|digest| digest["todos"].to_string());
    assert_eq!(Vec::from_iter(todos), [r#"["backfill"]"#, "[]", r#"["jitter"]"#]);
    has(&sandbox.ok(&["context", "--prompt", "pick up the retries branch"]), &["- jitter"]);
}
