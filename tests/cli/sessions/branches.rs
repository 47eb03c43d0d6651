//! Branches: filters, and what git knows of each.

use serde_json::json;

use crate::support::git::machine;
use crate::support::servers::{Mcp, Viewer};
use crate::support::*;

fn repository() -> Sandbox {
    let sandbox = machine();
    sandbox.git(&["init", "--quiet", "--initial-branch=main"]);
    sandbox.git(&["commit", "--quiet", "--allow-empty", "-m", "first"]);
    sandbox
}

/// A session of the branch's name, with one commit.
fn work_on(sandbox: &Sandbox, branch: &str) {
    sandbox.wait(60_000);
    sandbox.git(&["switch", "--quiet", "-c", branch, "main"]);
    sandbox.prompt(branch, &format!("design the queue in {branch}"));
    sandbox.write(&format!("app/{branch}"), branch);
    sandbox.git(&["add", "."]);
    sandbox.git(&["commit", "--quiet", "-m", branch]);
    sandbox.git(&["switch", "--quiet", "main"]);
}

#[test]
fn a_session_says_what_git_can_show_of_its_branch() {
    let sandbox = repository();
    ["merged", "open", "squashed", "deleted"]
        .into_iter()
        .for_each(|branch| work_on(&sandbox, branch));
    sandbox.git(&["merge", "--quiet", "merged"]);
    sandbox.git(&["merge", "--quiet", "--squash", "squashed"]);
    sandbox.git(&["commit", "--quiet", "-m", "squash"]);
    sandbox.git(&["branch", "--quiet", "-D", "deleted"]);
    sandbox.wait(60_000);
    sandbox.prompt("main", "on the default branch");
    sandbox.git(&["switch", "--quiet", "-c", "unused"]);
    sandbox.wait(60_000);
    sandbox.prompt("unused", "nothing is committed");
    let states = ["not merged", "", "gone", "not merged", "not merged", "merged"];
    assert_eq!(column(&sandbox.list(&["sessions"]), "branch_state"), states);
    let labels = ["deleted (gone)", "open (not merged)", "merged (merged)"];
    has(&sandbox.ok(&["sessions"]), &labels);
    has(&Mcp::start(&sandbox, &[]).call("sessions", json!({})), &labels);
    has(&Viewer::start(&sandbox).read("sessions"), &labels);

    std::fs::remove_file(sandbox.root.join("bin/git")).unwrap();
    assert_eq!(column(&sandbox.list(&["sessions"]), "branch_state"), [""; 6]);
}

#[test]
fn a_session_counts_for_every_branch_that_it_was_on() {
    let sandbox = repository();
    sandbox.prompt("both", "design the queue on main");
    sandbox.set_time("2026-02-03T10:00:00Z");
    sandbox.git(&["switch", "--quiet", "-c", "fix/a"]);
    sandbox.prompt("both", "now commit it");
    sandbox.set_time("2026-02-10T10:00:00Z");
    work_on(&sandbox, "fix2");
    let sessions = |flags: &[&str]| column(&sandbox.list(&[&["sessions"], flags].concat()), "id");
    for flags in [["--branch", "main"], ["--branch", "fix/a"], ["--until", "2026-02-09"]] {
        assert_eq!(sessions(&flags), ["both"]);
    }
    assert_eq!(sessions(&["--since", "2026-02-04"]), ["fix2"]);
    assert_eq!(
        column(&sandbox.list(&["search", "queue", "--branch", "fix/a"]), "snippet"),
        ["design the queue on main"]
    );
    has(
        &sandbox.run(&["search", "queue", "--branch", "fi"]).ok().stderr,
        &["no session was on that branch"],
    );
    sandbox.run(&["sessions", "--since", "soon"]).refused("not a day");

    let mut mcp = Mcp::start(&sandbox, &[]);
    let site = Viewer::start(&sandbox);
    for found in [
        mcp.call("search", json!({ "query": "queue", "branch": "fix/a" })),
        mcp.call("sessions", json!({ "branch": "fix/a" })),
        site.read("search?q=design&branch=fix/a"),
        site.read("sessions?branch=fix/a"),
    ] {
        has(&found, &["queue on main"]);
        lacks(&found, &["queue in fix"]);
    }
}

#[test]
fn no_hook_starts_git() {
    let sandbox = repository();
    work_on(&sandbox, "open");
    let git = sandbox.root.join("bin/git");
    std::fs::remove_file(&git).unwrap();
    std::fs::write(&git, "#!/bin/sh\n: > \"$HOME/started\"\n").unwrap();
    std::fs::set_permissions(git, std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
    sandbox.prompt("new", "what happened to the queue?");
    sandbox.reply("new", "It is open.");
    assert!(!sandbox.path("started").exists());
    sandbox.ok(&["sessions"]);
    assert!(sandbox.path("started").exists());
}
