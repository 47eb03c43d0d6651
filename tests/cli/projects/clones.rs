//! Clones of one remote are one project.

use crate::support::git::*;
use crate::support::*;

fn sees(sandbox: &Sandbox, word: &str) -> bool {
    let (in_search, in_context) =
        (!sandbox.list(&["search", word]).is_empty(), sandbox.ok(&["context"]).contains(word));
    assert_eq!(in_search, in_context, "{word}");
    in_search
}

#[test]
fn every_spelling_of_a_remote_is_one_project_and_no_other_is() {
    let mut sandbox = machine();
    sandbox.clone_at("first", "git@github.com:Acme/app.git");
    sandbox.prompt("s", "[!important] zanzibar");
    let remotes = [
        ("https://me:to/k3n@github.com/acme/app", true),
        ("ssh://git@ssh.github.com:443/acme/app.git/", true),
        ("https://github.com/acme/app.git?access=k3n", true),
        ("git@github.com:acme/app2.git", false),
        ("git@gitlab.com:acme/app.git", false),
    ];
    for (number, (url, is_same)) in remotes.into_iter().enumerate() {
        sandbox.clone_at(&format!("clone {number}"), url);
        assert_eq!(
            sandbox.prompt(&format!("s{number}"), "hello").context().contains("zanzibar"),
            is_same,
            "{url}"
        );
        assert_eq!(sandbox.ok(&["pin", "zanzibar"]).contains("already"), is_same);
    }
    sandbox.assert_stored_nowhere("k3n");
}

#[test]
fn a_project_keeps_its_past_after_a_move_and_without_state() {
    let mut sandbox = machine();
    sandbox.clone_at("old", "https://example.com/acme/app");
    sandbox.prompt("s", "zanzibar");
    std::fs::rename(sandbox.path("old"), sandbox.path("new")).unwrap();
    sandbox.delete_state();
    sandbox.cd("new/src");
    assert!(sees(&sandbox, "zanzibar"));
    sandbox.prompt("t", "timbuktu");
    assert_eq!(sandbox.list(&["sessions", "--project", &text(&sandbox.path("old"))]).len(), 2);
}

#[test]
fn what_was_logged_before_a_remote_was_recorded_counts() {
    let mut sandbox = machine();
    sandbox.cd("first");
    sandbox.prompt("s", "zanzibar");
    sandbox.clone_at("first", "https://example.com/acme/app");
    sandbox.clone_at("second", "git@example.com:acme/app");
    assert!(sees(&sandbox, "zanzibar"));
    sandbox.prompt("t", "hello");
    std::fs::remove_dir_all(sandbox.path("first")).unwrap();
    assert!(sees(&sandbox, "zanzibar"));
}

#[test]
fn the_config_keeps_a_clone_apart() {
    for config in
        ["[projects]\n\"~/second\" = \"~/second\"", "[projects]\n\"~/second\" = \"~/fork\""]
    {
        let mut sandbox = machine();
        for (folder, word) in [("second", "timbuktu"), ("first", "zanzibar")] {
            sandbox.clone_at(folder, "https://example.com/acme/app");
            sandbox.prompt(folder, word);
        }
        assert!(sees(&sandbox, "timbuktu"));
        sandbox.write(CONFIG, config);
        assert!(sees(&sandbox, "zanzibar") && !sees(&sandbox, "timbuktu"), "{config}");
        sandbox.cd("second");
        assert!(!sees(&sandbox, "zanzibar"), "{config}");
    }
}

#[test]
fn a_clone_on_another_machine_is_the_same_project() {
    let remote = Remote::new();
    let (mut laptop, mut desktop) = (machine(), remote.join());
    laptop.cd("code/app");
    laptop.prompt("s", "[!important] zanzibar");
    laptop.clone_at("code/app", "git@example.com:acme/app.git");
    laptop.ok(&["sync", &remote.url]);
    desktop.sync();
    desktop.clone_at("work/acme", "https://example.com/acme/app");
    assert!(sees(&desktop, "zanzibar"));
}

#[test]
fn ports_addresses_and_paths_tell_remotes_apart_and_aliases_do_not() {
    let mut sandbox = machine();
    sandbox.write(".gitconfig", "[url \"git@forge.example:\"]\n\tinsteadOf = short:\n");
    sandbox.write(".ssh/config", "Host work\n  HostName forge.example\n");
    let remotes = [
        ("https://host:8443/a/app", 1),
        ("https://host:9443/a/app", 1),
        ("ssh://[fd00::1]/a/app", 1),
        ("git@[fd00::2]:a/app", 1),
        ("https://gitlab.com/@team/app", 1),
        ("https://gitlab.org/@team/app", 1),
        ("https://forge.example/a/app", 1),
        ("short:a/app.git", 2),
        ("git@work:a/app", 3),
    ];
    for (number, (url, pins)) in remotes.into_iter().enumerate() {
        sandbox.clone_at(&format!("clone{number}"), url);
        sandbox.ok(&["pin", url]);
        assert_eq!(sandbox.list(&["pins"]).len(), pins, "{url}");
    }
}

#[test]
fn a_repository_is_one_project_with_its_own_worktrees_wherever_its_git_folder_is() {
    let mut sandbox = machine();
    sandbox.cd("code");
    sandbox.git(&["init", "--quiet", "--separate-git-dir", "../store", "main"]);
    sandbox.git(&["-C", "main", "commit", "--quiet", "--allow-empty", "--message", "first"]);
    sandbox.git(&["-C", "main", "worktree", "add", "--quiet", "../tree"]);
    for name in ["a", "b"] {
        sandbox.git(&["clone", "--quiet", "--bare", "main", &format!(".{name}.git")]);
        sandbox.git(&["-C", &format!(".{name}.git"), "remote", "remove", "origin"]);
        sandbox.git(&[
            "-C",
            &format!(".{name}.git"),
            "worktree",
            "add",
            "--quiet",
            &format!("../{name}"),
        ]);
    }
    for (folder, pins) in [("main", 1), ("tree", 2), ("a", 1), ("b", 1)] {
        sandbox.cd(&format!("code/{folder}"));
        sandbox.ok(&["pin", folder]);
        assert_eq!(sandbox.list(&["pins"]).len(), pins, "{folder}");
    }

    sandbox.cd("clients/acme");
    sandbox.git(&["init", "--quiet"]);
    sandbox.git(&["commit", "--quiet", "--allow-empty", "--message", "first"]);
    sandbox.git(&["worktree", "add", "--quiet", "../../elsewhere"]);
    sandbox.write(CONFIG, "exclude = [\"~/clients\"]");
    sandbox.cd("app");
    let mut chat = crate::support::chat::Chat::new(&sandbox, "moved");
    chat.call(
        "user-prompt-submit",
        serde_json::json!({ "prompt": "zanzibar", "cwd": sandbox.path("elsewhere") }),
    );
    chat.record(serde_json::json!({ "type": "user", "cwd": sandbox.path("elsewhere"), "message": { "content": "timbuktu" } }));
    chat.end();
    assert!(sandbox.said().is_empty());
}

#[test]
fn a_heading_that_was_edited_keeps_its_pins_to_their_project() {
    let mut sandbox = machine();
    sandbox.clone_at("blog", "git@example.com:me/blog.git");
    sandbox.clone_at("app", "git@example.com:acme/app.git");
    sandbox.ok(&["pin", "zanzibar"]);
    let pins = sandbox.read(PINS);
    for heading in ["## Billing", r"## \~/app", "## **~/app**"] {
        sandbox.write(PINS, pins.replace("## ~/app", heading));
        for (folder, has_pin) in [("blog", false), ("app", true)] {
            sandbox.cd(folder);
            assert_eq!(sandbox.ok(&["context"]).contains("zanzibar"), has_pin, "{heading}");
        }
    }
}

#[test]
fn a_session_that_moves_leaves_its_pins_with_their_project() {
    let mut sandbox = machine();
    sandbox.clone_at("billing", "git@example.com:acme/billing.git");
    sandbox.prompt("s", "[!important] zanzibar");
    sandbox.reply("s", "Noted.");
    sandbox.clone_at("blog", "git@example.com:me/blog.git");
    sandbox.prompt("s", "[!important] quokka");
    sandbox.reply("s", "Noted too.");
    let mut checkpoints = sandbox.files(".klausbot/checkpoints");
    checkpoints.retain(|path, _| text(path).contains("/blog-"));
    let of_blog = String::from_utf8(checkpoints.into_values().flatten().collect()).unwrap();
    has(&of_blog, &["quokka"]);
    lacks(&of_blog, &["zanzibar"]);
}
