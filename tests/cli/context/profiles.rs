//! Which files the model gets, and which project a folder is.

use crate::support::chat::Chat;
use crate::support::*;

const NEW_CLIENT: (&str, &str) = ("AI_AGENT", "claude-code_2-1-358_harness");

/// Writes files whose text is their own path.
fn with_files(paths: &[&str]) -> Sandbox {
    let sandbox = Sandbox::new();
    paths.iter().for_each(|path| drop(sandbox.write(path, format!("text of {path};"))));
    sandbox
}

fn sent(context: &str) -> Vec<&str> {
    context.split("text of ").skip(1).map(|rest| rest.split(';').next().unwrap()).collect()
}

#[test]
fn each_folder_gives_its_profile_else_agents_else_claude() {
    let mut sandbox = with_files(&[
        ".klausbot/identity/TOOLS.md",
        "CLAUDE.md",
        "app/AGENTS.md",
        "app/CLAUDE.md",
        "app/sub/User.MD",
        "app/sub/tools.md",
        "app/sub/identity.md",
        "app/sub/notes/MORE.md",
        "app/sub/AGENTS.md",
        "app/sub/below/SOUL.md",
    ]);
    sandbox.write(CONFIG, r#"extra_files = ["notes/MORE.md", "TOOLS.md"]"#);
    sandbox.write("app/SOUL.md", "\n");
    sandbox.cd("app/sub");
    let profile =
        ["app/sub/identity.md", "app/sub/User.MD", "app/sub/notes/MORE.md", "app/sub/tools.md"];
    assert_eq!(
        sent(&sandbox.prompt("s", "hi").context()),
        [&[".klausbot/identity/TOOLS.md", "CLAUDE.md", "app/AGENTS.md"][..], &profile].concat()
    );
    has(
        &sandbox.ok(&["context", "--list", "--host", "gemini"]),
        &["IDENTITY.md", " in ", "it is empty", "its folder gives AGENTS.md instead"],
    );

    sandbox.set("KLAUS_MODE", "profile-only");
    assert_eq!(
        sent(&sandbox.ok(&["context"])),
        [&[".klausbot/identity/TOOLS.md"][..], &profile].concat()
    );
    sandbox.set("KLAUS_MODE", "classic");
    assert_eq!(
        sent(&sandbox.ok(&["context"])),
        ["CLAUDE.md", "app/AGENTS.md", "app/sub/AGENTS.md"]
    );
    lacks(&sandbox.ok(&["context"]), &[IDENTITY]);
}

#[test]
fn agents_md_can_stand_beside_a_profile_in_any_mode() {
    let mut sandbox = with_files(&["app/SOUL.md", "app/AGENTS.md"]);
    sandbox.write(CONFIG, r#"extra_files = ["AGENTS.md"]"#);
    let both = &["app/SOUL.md", "app/AGENTS.md"][..];
    for (mode, expected) in [("auto", both), ("profile-only", both), ("classic", &both[1..])] {
        sandbox.set("KLAUS_MODE", mode);
        assert_eq!(sent(&sandbox.ok(&["context"])), expected);
    }
}

#[test]
fn what_claude_code_loads_itself_is_not_sent() {
    let cases: [(&[&str], &[&str], &[&str]); 5] = [
        (&["app/CLAUDE.md"], &[], &[]),
        (&["app/AGENTS.md", ".claude/CLAUDE.md"], &[], &["app/AGENTS.md"]),
        (&["app/AGENTS.md", "app/CLAUDE.md"], &["app/AGENTS.md"], &["app/AGENTS.md"]),
        (&["app/AGENTS.md", "CLAUDE.md"], &["app/AGENTS.md"], &["app/AGENTS.md"]),
        (&["app/AGENTS.md", "app/CLAUDE.local.md"], &["app/AGENTS.md"], &["app/AGENTS.md"]),
    ];
    for (files, under_new, under_old) in cases {
        let sandbox = with_files(files);
        let mut new = Chat::new(&sandbox, "new");
        new.env.push(NEW_CLIENT);
        assert_eq!(sent(&new.prompt("hi").context()), under_new, "{files:?}");
        assert_eq!(
            sent(&Chat::new(&sandbox, "old").prompt("hi").context()),
            under_old,
            "{files:?}"
        );
    }

    let mut sandbox = with_files(&["app/AGENTS.md"]);
    sandbox.write("app/CLAUDE.md", "See @AGENTS.md for more.");
    assert_eq!(sent(&Chat::new(&sandbox, "s").prompt("hi").context()), [""; 0]);
    assert_eq!(sent(&sandbox.ok(&["context"])), ["app/AGENTS.md"]);
    sandbox.set("CLAUDE_PROJECT_DIR", &text(&sandbox.folder));
    has(&sandbox.ok(&["context", "--list"]), &["AGENTS.md", "out", "the host loads it itself"]);
}

#[test]
fn no_file_is_sent_twice() {
    let mut sandbox = with_files(&["app/AGENTS.md"]);
    sandbox.write("app/sub/SOUL.md", "text of app/AGENTS.md;");
    sandbox.cd("app/sub");
    assert_eq!(sent(&sandbox.ok(&["context"])), ["app/AGENTS.md"]);
    sandbox.cd(".klausbot/identity");
    assert_eq!(sandbox.ok(&["context"]).matches(IDENTITY).count(), 1);
}

#[cfg(unix)]
#[test]
fn outside_the_data_home_only_the_projects_own_markdown_counts() {
    use std::os::unix::fs::{chown, symlink};
    let mut sandbox = with_files(&[
        "private.md",
        "app/.env",
        "app/docs/who.md",
        "app/.git/HEAD",
        "dotfiles/soul",
    ]);
    sandbox.write("app/sub/deep/SOUL.md", "x".repeat(5 << 20));
    sandbox.ok(&["init"]);
    std::fs::remove_file(sandbox.path(".klausbot/identity/SOUL.md")).unwrap();
    let links = [
        (".klausbot/identity/SOUL.md", "dotfiles/soul"),
        ("app/sub/IDENTITY.md", "app/docs/who.md"),
        ("app/sub/SOUL.md", "private.md"),
        ("app/sub/USER.md", "app/.env"),
    ];
    links
        .iter()
        .for_each(|(link, target)| symlink(sandbox.path(target), sandbox.path(link)).unwrap());
    sandbox.cd("app/sub/deep");
    let run = sandbox.prompt("s", "hi");
    assert_eq!(sent(&run.context()), ["dotfiles/soul", "app/docs/who.md"]);
    has(
        &run.notice(),
        &[
            "SOUL.md is left out: it is a link that leaves its project",
            "USER.md is left out: it is not a .md file",
            "limit of 4 MiB",
        ],
    );

    // Only root can give a file away.
    if chown(sandbox.path("app/docs/who.md"), Some(12_345), None).is_ok() {
        has(
            &sandbox.prompt("s", "hi").notice(),
            &["IDENTITY.md is left out: it belongs to another user"],
        );
    }
}

fn projects_seen(sandbox: &mut Sandbox, folder: &str) -> Vec<String> {
    sandbox.cd(folder);
    let context = sandbox.ok(&["context"]);
    context
        .lines()
        .filter_map(|line| line.split_once("User: said in "))
        .map(|(_, folder)| folder.to_owned())
        .collect()
}

#[test]
fn a_project_is_its_repository_with_its_subfolders_and_worktrees() {
    let mut sandbox = with_files(&["a/app/.git/HEAD", "b/app/.git/HEAD", ".git/HEAD"]);
    sandbox.write("a/app/.git/worktrees/fix/commondir", "../..\n");
    sandbox.write(
        "trees/fix/.git",
        format!("gitdir: {}\n", text(&sandbox.path("a/app/.git/worktrees/fix"))),
    );
    sandbox.write("a/app/vendor/.git", "gitdir: ../.git/modules/vendor\n");
    let folders =
        ["a/app", "a/app/src", "trees/fix", "b/app", "a/app/vendor", "notes", "notes/old"];
    for folder in folders {
        sandbox.cd(folder);
        sandbox.prompt(folder, &format!("said in {folder}"));
    }
    assert_eq!(
        column(&sandbox.entries(), "project"),
        ["~/a/app", "~/a/app", "~/a/app", "~/b/app", "~/a/app/vendor", "~/notes", "~/notes/old"]
    );
    assert_eq!(projects_seen(&mut sandbox, "trees/fix"), folders[..3]);
    assert_eq!(projects_seen(&mut sandbox, "b/app"), ["b/app"]);
    assert_eq!(projects_seen(&mut sandbox, ".klausbot"), folders);

    sandbox.write(CONFIG, "[projects]\n\"~/moved\" = \"~/b/app\"");
    assert_eq!(projects_seen(&mut sandbox, "moved"), ["b/app"]);
    sandbox.prompt("s", "after the move");
    assert_eq!(sandbox.entries().last().unwrap()["project"], "~/b/app");
    sandbox.write(CONFIG, "scope = \"all\"");
    assert_eq!(projects_seen(&mut sandbox, "notes"), folders);
}

#[test]
fn the_starting_folder_outranks_the_payloads_which_follows_cd() {
    let sandbox = Sandbox::new();
    let payload = serde_json::json!({ "prompt": "hi", "cwd": sandbox.path("elsewhere") });
    Chat::new(&sandbox, "s").send("user-prompt-submit", &payload);
    sandbox.wait(60_000);
    sandbox.hook("user-prompt-submit", payload);
    assert_eq!(column(&sandbox.entries(), "project"), ["~/app", "~/elsewhere"]);
}
