//! Limits on time, memory and growth, and odd surroundings.

use std::path::Path;
use std::process::Command;

use serde_json::json;

use crate::support::chat::Chat;
use crate::support::terminal::Terminal;
use crate::support::*;

#[test]
fn a_hook_that_runs_out_of_time_stops_and_the_next_goes_on() {
    let sandbox = Sandbox::new();
    let mut chat = Chat::new(&sandbox, "s");
    (0..5).for_each(|turn| chat.unhooked_turn(&format!("ask {turn}"), "ok"));
    // The hook's time runs while it waits for its input. A session's end has the least.
    let mut command = chat.command("session-end");
    let mut child = command.stdin(std::process::Stdio::piped()).spawn().unwrap();
    std::thread::sleep(std::time::Duration::from_millis(1_100));
    std::io::Write::write_all(
        child.stdin.as_mut().unwrap(),
        chat.payload(json!({})).to_string().as_bytes(),
    )
    .unwrap();
    assert!(child.wait().unwrap().success());
    assert!(sandbox.said().len() < 10);
    chat.end();
    assert_eq!(sandbox.said().len(), 10);
}

#[test]
fn an_exclude_added_in_mid_session_holds_from_then_on() {
    let sandbox = Sandbox::new();
    let mut chat = Chat::new(&sandbox, "s");
    chat.turn("before", "one");
    sandbox.write(CONFIG, "exclude = ['~/app']");
    assert_eq!(chat.turn("hush", "hush too"), "");
    sandbox.write(CONFIG, "");
    chat.turn("after", "two");
    sandbox.ok(&["import"]);
    assert_eq!(sandbox.said(), ["before", "one", "after", "two"]);
}

#[test]
#[cfg(target_os = "linux")]
fn under_a_cap_on_memory_a_huge_prompt_is_refused_and_not_aborted() {
    let sandbox = Sandbox::new();
    for megabytes in [60, 100] {
        let payload = sandbox
            .write("payload", format!(r#"{{"prompt":"{}\n"}}"#, "x".repeat(megabytes << 20)));
        let script = r#"ulimit -v 100000; exec "$0" user-prompt-submit < "$1""#;
        finish(start(
            &mut sandbox.program("/bin/sh", &["-c", script, binary(), &text(&payload)]),
            "",
        ))
        .refused("limit");
    }
    sandbox.prompt("s", "small");
    assert_eq!(sandbox.said(), ["small"]);
}

#[test]
fn the_state_of_long_ended_sessions_is_pruned_and_one_can_still_be_resumed() {
    let sandbox = Sandbox::new();
    let mut old = Chat::new(&sandbox, "old");
    old.turn("yes", "ok");
    sandbox.wait(50 * 86_400_000);
    Chat::new(&sandbox, "new").turn("hello", "hi");
    assert_eq!(sandbox.files(".klausbot/state/sessions").len(), 1);
    old.turn("yes", "ok");
    assert_eq!(sandbox.said(), ["yes", "ok", "hello", "hi", "yes", "ok"]);
}

#[test]
fn a_zone_without_dates_has_its_usual_summer() {
    let sandbox = Sandbox::new().with("TZ", "CET-1CEST");
    for (utc, local) in [("2026-03-20T10:00:00Z", "11:00"), ("2026-07-01T10:00:00Z", "12:00")] {
        sandbox.set_time(utc);
        let run = sandbox.prompt("s", "hi");
        has(&run.context(), &[local]);
        assert_eq!(run.notice(), "");
    }
}

#[test]
fn every_checkout_of_a_submodule_is_one_project() {
    let mut sandbox = Sandbox::new();
    let git = |folder: &str, arguments: &str| {
        let settings =
            "-c user.name=t -c user.email=t@example.invalid -c protocol.file.allow=always";
        let mut command = Command::new("git");
        command
            .env_clear()
            .env("HOME", &sandbox.home)
            .env("PATH", "/usr/bin:/bin:/usr/local/bin")
            .current_dir(sandbox.path(folder));
        let output =
            command.args(settings.split(' ').chain(arguments.split(' '))).output().unwrap();
        assert!(output.status.success(), "{output:?}");
    };
    for repository in ["lib", "app"] {
        git("", &format!("init {repository}"));
        git(repository, "commit --allow-empty -m first");
    }
    git("app", "submodule add ../lib vendor/lib");
    git("app", "commit -m second");
    git("app/vendor/lib", "worktree add ../../../of-lib");
    git("app", "worktree add ../of-app");
    git("of-app", "submodule update --init");
    sandbox.write("table/.git/HEAD", "ref: refs/heads/.invalid\n");
    for folder in ["app/vendor/lib", "of-lib", "of-app/vendor/lib", "table"] {
        sandbox.cd(folder);
        sandbox.prompt(folder, "hi");
    }
    assert_eq!(
        column(&sandbox.entries(), "project"),
        ["~/app/vendor/lib", "~/app/vendor/lib", "~/app/vendor/lib", "~/table"]
    );
    assert_eq!(sandbox.entries()[3]["branch"], json!(null));
}

#[test]
fn an_escape_sequence_in_a_folder_or_an_argument_does_not_reach_the_terminal() {
    // It would clear the screen, and the word before it with that.
    let (mut sandbox, hostile) = (Sandbox::new(), "before\u{1b}[2Jafter");
    sandbox.cd(hostile);
    let empty: [&[&str]; 5] = [
        &["sessions"],
        &["search", "x"],
        &["show", hostile],
        &["import", hostile],
        &["pre-compact"],
    ];
    let filled: [&[&str]; 8] = [
        &["pin", "x"],
        &["pins"],
        &["sessions", "--all"],
        &["search", "hi"],
        &["doctor"],
        &["context", "--list"],
        &["install", "--project"],
        &["unpin", hostile],
    ];
    for (number, arguments) in empty.into_iter().chain(filled).enumerate() {
        if number == empty.len() {
            sandbox.prompt("s", "hi");
        }
        let screen = Terminal::open(
            &sandbox,
            Path::new("/bin/sh"),
            &[&["-c", r#""$@"; true"#, "sh", binary()], arguments].concat(),
        )
        .finish();
        has(&screen.replace('\n', ""), &["before", "after"]);
    }
}

#[test]
fn only_the_hosts_own_wrappers_are_machine_text_live_and_by_import() {
    let typed = [
        "<channel><title>A feed</title></channel>",
        "<bash-stdout>x</bash-stdout> why this?",
        "/plan move the queue",
    ];
    for is_live in [true, false] {
        let sandbox = Sandbox::new();
        let mut chat = Chat::new(&sandbox, "s");
        for prompt in typed.into_iter().chain(["<channel source=\"hook\">ping</channel>"]) {
            chat.next_turn();
            if is_live {
                chat.call("user-prompt-submit", json!({ "prompt": prompt }));
            }
            let indented = |words| {
                format!(
                    "<command-name>/plan</command-name>\n            <command-message>plan</command-message>\n            <command-args>{words}</command-args>"
                )
            };
            chat.user(prompt.strip_prefix("/plan ").map_or(prompt.to_owned(), indented));
            chat.flush();
        }
        sandbox.ok(&["import"]);
        assert_eq!(sandbox.said(), typed);
    }
}

#[test]
fn a_colleague_without_the_program_gets_no_errors_from_shared_settings() {
    let sandbox = Sandbox::new();
    sandbox.ok(&["install", "--project"]);
    let settings: serde_json::Value =
        serde_json::from_str(&sandbox.read("app/.claude/settings.json")).unwrap();
    let command = settings["hooks"]["Stop"][0]["hooks"][0]["command"].as_str().unwrap();
    let run = || {
        finish(start(
            &mut sandbox.program("/bin/sh", &["-c", command]),
            r#"{"last_assistant_message":"hi"}"#,
        ))
        .ok()
    };
    assert_eq!(run().stderr, "");
    std::os::unix::fs::symlink(binary(), sandbox.root.join("bin/klaus-hook")).unwrap();
    run();
    assert_eq!(sandbox.said(), ["hi"]);
}

#[test]
fn local_settings_leave_no_backup_in_the_project() {
    let (sandbox, original) = (Sandbox::new(), r#"{"env":{"A":"b"}}"#);
    sandbox.write("app/.claude/settings.local.json", original);
    sandbox.ok(&["install", "--local"]);
    assert_eq!(sandbox.files("app").len(), 1);
    sandbox.ok(&["uninstall", "--local"]);
    assert_eq!(
        (sandbox.read("app/.claude/settings.local.json"), sandbox.files(".claude").len()),
        (original.to_owned(), 0)
    );
}
