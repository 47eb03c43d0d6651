//! `ask`, against a shell script in the place of `claude`. The real client is in `tests/hosts`.

use std::os::unix::fs::PermissionsExt;

use crate::support::terminal::eventually;
use crate::support::*;

fn with_claude(script: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    let path = sandbox.write("../bin/claude", format!("#!/bin/sh\nPATH=/usr/bin:/bin\n{script}\n"));
    std::fs::set_permissions(path, std::fs::Permissions::from_mode(0o755)).unwrap();
    sandbox
}

#[test]
fn the_message_goes_by_stdin_and_the_exchange_is_logged() {
    let sandbox = with_claude(
        r#"cat > ~/stdin; pwd > ~/call; printf '%s\n' "$@" >> ~/call; printf '%s' '{"result":"[!important] hello"}'"#,
    );
    let message = "--dangerously-skip-permissions $(touch x) 'quoted'";
    assert_eq!(sandbox.ok(&["ask", "--model", "small", "--", message]), "[!important] hello\n");
    assert_eq!(sandbox.read("stdin"), message);
    has(
        &sandbox.read("call"),
        &[".klausbot\n-p\n", "--append-system-prompt-file", "--model\nsmall\n"],
    );
    lacks(&sandbox.read("call"), &["dangerously", "touch"]);

    has(
        &sandbox.pipe(&["ask", "--json"], "from stdin\n").ok().stdout,
        &["\"reply\": \"[!important] hello\"", "\"session\""],
    );
    assert_eq!(sandbox.said(), [message, "[!important] hello", "from stdin", "[!important] hello"]);
    assert_eq!(sandbox.pins(), ["hello"]);
    assert!(sandbox.files("../tmp").is_empty());
    sandbox.run(&["ask"]).refused("there is no message");
}

#[test]
fn a_failure_is_explained_and_keeps_the_question() {
    let cases = [
        (Sandbox::new(), "`claude` is not on PATH"),
        (
            with_claude(r#"echo '{"is_error":true,"result":"API Error: 500"}'; exit 1"#),
            "API Error: 500",
        ),
        (with_claude("echo 'not logged in' >&2; exit 2"), "not logged in"),
    ];
    for (sandbox, cause) in cases {
        sandbox.run(&["ask", "the question"]).refused(cause);
        assert_eq!(sandbox.said(), ["the question"]);
    }
}

#[test]
fn a_time_out_or_an_interrupt_leaves_no_child_running() {
    for interrupts in [false, true] {
        // The grandchild ignores a polite request.
        let sandbox = with_claude("trap '' TERM; sleep 600 & echo $! > ~/grandchild; wait");
        let child = start(
            &mut sandbox.command(&[
                "ask",
                "--timeout",
                if interrupts { "600" } else { "2" },
                "slow",
            ]),
            "",
        );
        eventually(|| sandbox.read("grandchild").ends_with('\n'), || "claude never started".into());
        if interrupts {
            // SAFETY: takes no pointers, and names our own child.
            unsafe { libc::kill(child.id() as libc::pid_t, libc::SIGINT) };
        }
        finish(child).refused(if interrupts { "interrupted" } else { "timed out after 2 s" });
        let state = || {
            finish(start(
                &mut sandbox
                    .program("/bin/ps", &["-o", "stat=", "-p", sandbox.read("grandchild").trim()]),
                "",
            ))
            .stdout
        };
        eventually(
            || state().trim().is_empty() || state().starts_with('Z'),
            || "the grandchild lives on".into(),
        );
        assert_eq!(sandbox.said(), ["slow"]);
    }
}
