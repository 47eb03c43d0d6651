//! From a line, a commit or a pull request to the exchange that wrote it.

use serde_json::json;

use crate::support::chat::Chat;
use crate::support::git::repository;
use crate::support::servers::{Mcp, Viewer};
use crate::support::*;

const LIMIT: &str = "const MOST_ATTEMPTS: u32 = 5;\nfn give_up(attempts: u32) -> bool {\n";
const JITTER: &str =
    "const JITTER_MILLISECONDS: u64 = 250;\nfn delay_before(attempt: u32) -> u64 {\n";

/// Two sessions have each added two lines to `retry.rs`, on a branch.
fn with_two_edits() -> Sandbox {
    let sandbox = repository();
    sandbox.git(&["checkout", "--quiet", "-b", "retries"]);
    let mut chat = Chat::new(&sandbox, "limit");
    chat.branch = "retries";
    chat.turn("should retries have a limit?", "I would stop at five. Shall I?");
    chat.prompt("yes");
    chat.edit("retry.rs", LIMIT);
    chat.reply("Done. It stops at five because the partner bans us at six.");
    let mut chat = Chat::new(&sandbox, "jitter");
    chat.branch = "retries";
    chat.prompt("spread the retries out");
    chat.edit("retry.rs", JITTER);
    chat.shell("gh pr create --fill", "https://example.com/acme/app/pull/12");
    chat.reply("They have jitter.");
    sandbox
}

fn sessions_behind(sandbox: &Sandbox, target: &str) -> Vec<String> {
    column(&sandbox.list(&["why", target]), "session")
}

#[test]
fn each_line_leads_to_its_own_exchange_before_and_after_a_squash() {
    let sandbox = with_two_edits();
    let check = || {
        assert_eq!(sessions_behind(&sandbox, "retry.rs:1")[0], "limit");
        assert_eq!(sessions_behind(&sandbox, "retry.rs:4")[0], "jitter");
    };
    check();
    sandbox.commit("By hand");
    check();
    assert_eq!(sorted(sessions_behind(&sandbox, "#12")), ["jitter", "limit"]);
    sandbox.wait(20 * 86_400_000);
    sandbox.git(&["checkout", "--quiet", "main"]);
    sandbox.git(&["merge", "--squash", "retries"]);
    let squash = sandbox.commit("Retry better (#12)");
    sandbox.git(&["branch", "-D", "retries"]);
    check();
    for target in ["HEAD", &squash[..6], "#12"] {
        assert_eq!(sorted(sessions_behind(&sandbox, target)), ["jitter", "limit"], "{target}");
    }
    assert_eq!(sandbox.git(&["status", "--porcelain"]), "");
}

#[test]
fn every_front_says_what_was_asked_the_reason_and_what_was_said_later() {
    let sandbox = with_two_edits();
    sandbox.commit("By hand");
    sandbox.prompt("later", "the limit on retries in retry.rs is too low for Acme");
    let said = [
        "should retries have a limit?",
        "because the partner bans us",
        "retry.rs",
        "too low for Acme",
    ];
    has(&sandbox.ok(&["why", "retry.rs:1"]), &said);
    has(&Mcp::start(&sandbox, &[]).call("why", json!({ "target": "retry.rs:1" })), &said);
    has(&Viewer::start(&sandbox).read("search?q=retry.rs:1"), &said);
}

#[test]
fn the_same_file_at_the_same_time_is_no_evidence() {
    let sandbox = with_two_edits();
    sandbox.commit("By the agent");
    sandbox.write("app/retry.rs", format!("{JITTER}{LIMIT}// A line that a person has written.\n"));
    sandbox.commit("By a person, who also moved some lines");
    for target in ["HEAD", "retry.rs:5", "#99"] {
        let run = sandbox.run(&["why", target, "--json"]).ok();
        assert_eq!(run.stdout.trim(), "[]");
        has(&run.stderr, &["search --file"]);
    }
}

#[test]
fn what_cannot_be_answered_says_why() {
    let mut sandbox = with_two_edits();
    sandbox.commit("By hand");
    sandbox.run(&["why", "retry.rs:5"]).refused("its lines are 1 to 4");
    sandbox.run(&["why", "gone.rs:1"]).refused("there is no file gone.rs");
    sandbox.run(&["why", "0123abc"]).refused("has no commit 0123abc");
    sandbox.run(&["why", "--", "--output=x"]).refused("has no commit");
    sandbox
        .run(&["why", &(text(&sandbox.write("loose.rs", "x\n")) + ":1")])
        .refused("outside this git repository");
    sandbox.git(&[
        "clone",
        "--quiet",
        "--depth=1",
        &format!("file://{}", text(&sandbox.folder)),
        "../shallow",
    ]);
    sandbox.cd("shallow");
    sandbox.run(&["why", "retry.rs:1"]).refused("git fetch --unshallow");
    std::fs::remove_file(sandbox.root.join("bin/git")).unwrap();
    sandbox.run(&["why", "HEAD"]).refused("git is not on PATH");
    sandbox.cd("plain");
    sandbox.run(&["why", "HEAD"]).refused("is not in a git repository");
}

#[test]
fn import_adds_the_hashes_to_old_notes_and_forget_takes_them_away() {
    let sandbox = with_two_edits();
    sandbox.commit("By hand");
    let log = sandbox.read(TODAY_LOG);
    sandbox.write(TODAY_LOG, &*regex::Regex::new(" lines=\\S+").unwrap().replace_all(&log, ""));
    assert!(sessions_behind(&sandbox, "retry.rs:1").is_empty());
    sandbox.ok(&["import"]);
    assert_eq!(sandbox.read(TODAY_LOG), log);
    sandbox.ok(&["forget", "--exchange", &sandbox.id_of("yes"), "--yes"]);
    assert_eq!(sandbox.read(TODAY_LOG).matches(" lines=").count(), 1);
    assert_eq!(sessions_behind(&sandbox, "HEAD"), ["jitter"]);
    lacks(&log, &["MOST_ATTEMPTS"]);
}

#[test]
fn no_hash_is_kept_of_a_line_that_the_filter_would_change() {
    let sandbox = Sandbox::new();
    let mut chat = Chat::new(&sandbox, "s");
    chat.prompt("set it up");
    chat.edit(".env", "DATABASE_PASSWORD=Xk9mQ2vL8pR4\n");
    chat.reply("Done.");
    chat.prompt("and use <private>correcthorse</private>");
    chat.edit("login.rs", "login(\"ann\", \"correcthorse\");\n");
    chat.reply("Done.");
    has(&sandbox.read(TODAY_LOG), &["edited path=.env", "edited path=login.rs"]);
    lacks(&sandbox.read(TODAY_LOG), &["lines="]);
}

#[test]
fn a_line_by_hand_in_the_same_commit_is_not_the_agents() {
    let sandbox = with_two_edits();
    let by_hand = (0..30).map(|number| format!("const TYPED_BY_HAND_{number}: u32 = {number};\n"));
    sandbox.write("app/retry.rs", format!("{LIMIT}{JITTER}{}", String::from_iter(by_hand)));
    for _ in 0..2 {
        let hits = [4, 5, 34].map(|line| sessions_behind(&sandbox, &format!("retry.rs:{line}")));
        assert_eq!(hits, [vec!["jitter"], vec![], vec![]]);
        sandbox.commit("Both");
    }
}

#[test]
fn a_target_is_read_as_people_paste_it_and_a_mention_is_no_merge() {
    let sandbox = with_two_edits();
    sandbox.commit("By hand");
    sandbox.git(&["checkout", "--quiet", "main"]);
    sandbox.git(&["merge", "--no-ff", "-m", "Merge pull request #12 from acme/retries", "retries"]);
    sandbox.commit("Speed up the mailer\n\nThe same idea as in pull request #12.");
    for target in ["PR 12", "pr #12", "https://example.com/acme/app/pull/12#issuecomment-1"] {
        assert_eq!(sorted(sessions_behind(&sandbox, target)), ["jitter", "limit"], "{target}");
    }
    for target in ["retry.rs:3:5", "retry.rs:3-4", "retry.rs#L3", "retry.rs:3:"] {
        assert_eq!(sessions_behind(&sandbox, target), ["jitter"], "{target}");
    }
    sandbox.run(&["why", "retry.rs"]).refused("as in retry.rs:1");
}

#[test]
fn the_address_of_another_repositorys_pull_request_is_refused() {
    let sandbox = with_two_edits();
    sandbox.git(&["config", "remote.fork.url", "git@example.com:me/App.git"]);
    for own in
        ["https://example.com/acme/app/pull/12", "https://example.com/acme/app/-/merge_requests/12"]
    {
        assert!(!sessions_behind(&sandbox, own).is_empty(), "{own}");
    }
    for other in [
        "https://example.com/acme/tool/pull/12",
        "https://example.com/app/myapp/-/merge_requests/12",
    ] {
        sandbox.run(&["why", other]).refused("no remote here");
    }
}
