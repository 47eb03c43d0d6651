//! A machine that misbehaves: crowds, kills, full disks and read-only homes.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::time::Duration;

use serde_json::{Value, json};

use crate::support::chat::Chat;
use crate::support::*;

/// Every entry has its heading, its comment and its rule.
#[track_caller]
fn assert_untorn(sandbox: &Sandbox) {
    let log = sandbox.read(TODAY_LOG);
    let counts = ["\n## ", "\n<!-- klaus v=1", "\n---\n"].map(|piece| log.matches(piece).count());
    assert_eq!((counts, log.matches("# Conversation Log").count()), ([sandbox.said().len(); 3], 1));
}

#[test]
fn sixteen_sessions_write_at_once_beside_forget_and_import() {
    let sandbox = Sandbox::new();
    let turns = |session| {
        (0..4).map(move |turn| {
            [
                format!("[!important] ask {session} {turn}"),
                format!("answer {session} {turn} {}", "x".repeat(9_000)),
            ]
        })
    };
    std::thread::scope(|scope| {
        for session in 0..16 {
            let mut chat = Chat::new(&sandbox, &format!("s{session}"));
            scope.spawn(move || {
                turns(session).for_each(|[prompt, reply]| drop(chat.turn(&prompt, &reply)))
            });
        }
        for round in 0..3 {
            sandbox.prompt("doomed", &format!("regret {round}"));
            sandbox.ok(&["forget", "--matching", "regret", "--yes"]);
            sandbox.ok(&["import"]);
        }
    });
    // On a slow machine some calls will have set their text aside, for this one to log.
    sandbox.hook("session-end", json!({}));
    sandbox.ok(&["forget", "--matching", "regret", "--yes"]);
    assert!(sorted(sandbox.said()) == sorted((0..16).flat_map(turns).flatten().collect()));
    assert_untorn(&sandbox);
}

#[test]
fn a_hook_killed_at_any_moment_loses_and_doubles_nothing() {
    let sandbox = Sandbox::new();
    let mut chat = Chat::new(&sandbox, "s");
    let (mut said, mut pins) = (Vec::new(), Vec::new());
    for turn in 0..40_u64 {
        let killed = |chat: &Chat, hook, fields| {
            let mut child = start(&mut chat.command(hook), chat.payload(fields).to_string());
            std::thread::sleep(Duration::from_micros(turn * turn * 15));
            child.kill().and_then(|()| child.wait()).unwrap();
        };
        let (prompt, reply) =
            (format!("[!important] pin {turn}"), format!("reply {turn} {}", "x".repeat(20_000)));
        chat.next_turn();
        killed(&chat, "user-prompt-submit", json!({ "prompt": prompt }));
        chat.user(&*prompt);
        chat.assistant(&reply);
        chat.flush_but(1);
        killed(&chat, "stop", json!({ "last_assistant_message": reply }));
        chat.flush();
        said.extend([prompt, reply]);
        pins.push(format!("pin {turn}"));
    }
    chat.end();
    let starts = |texts: &[String]| {
        texts.iter().map(|text| format!("{text:.20} {}", text.len())).collect::<Vec<_>>()
    };
    assert_eq!(starts(&sandbox.said()), starts(&said));
    assert_eq!(sandbox.pins(), pins);
    assert_untorn(&sandbox);
}

#[test]
fn an_append_that_was_cut_short_is_undone_and_made_again() {
    for state_survives in [true, false] {
        let sandbox = Sandbox::new();
        let mut chat = Chat::new(&sandbox, "s");
        chat.prompt("question");
        let (before, state) = (sandbox.read(TODAY_LOG), sandbox.files(".klausbot/state"));
        chat.reply("a long answer");
        let after = sandbox.read(TODAY_LOG);

        sandbox.delete_state();
        sandbox.write(TODAY_LOG, &after[..after.find("answer").unwrap()]);
        if state_survives {
            state.iter().for_each(|(path, bytes)| drop(sandbox.write(&text(path), bytes)));
            sandbox.write(
                ".klausbot/state/appending",
                format!("2026-01-29 {} {}", before.len(), after.len() - before.len()),
            );
        }
        chat.end();
        let expected: &[&str] = if state_survives {
            &["question", "a long answer"]
        } else {
            &["question", "a long ", "a long answer"]
        };
        assert_eq!(sandbox.said(), expected);
    }
}

#[test]
fn damaged_state_is_as_good_as_none() {
    let sandbox = Sandbox::new();
    let mut chat = Chat::new(&sandbox, "s");
    chat.turn("one", "A");
    for (path, bytes) in sandbox.files(".klausbot/state") {
        fs::write(path, &bytes[..bytes.len() / 2]).unwrap();
    }
    lacks(&chat.turn("two", "B"), &[IDENTITY]);
    assert_eq!(sandbox.said(), ["one", "A", "two", "B"]);
}

/// Lives through a fault for one turn, and checks what the model and the person got.
fn turn_with_fault(chat: &mut Chat, afflict: impl Fn(&mut Command)) {
    let call = |chat: &Chat, hook, fields: Value| {
        let mut command = chat.command(hook);
        afflict(&mut command);
        finish(start(&mut command, chat.payload(fields).to_string())).ok()
    };
    chat.sandbox.write("app/SOUL.md", "news for the model");
    chat.next_turn();
    let prompt = call(chat, "user-prompt-submit", json!({ "prompt": "two" }));
    has(&prompt.context(), &["news for the model"]);
    has(&prompt.notice(), &["cannot write", "klaus-hook doctor"]);
    chat.user("two");
    chat.assistant("B");
    chat.flush();
    assert_eq!(call(chat, "stop", json!({ "last_assistant_message": "B" })).notice(), "");
}

#[test]
fn a_full_disk_tears_nothing_and_the_log_catches_up() {
    // The disk fills inside the next entry, or has no room for any file at all.
    for room in [Some(30), None] {
        let sandbox = Sandbox::new();
        let mut chat = Chat::new(&sandbox, "s");
        let long = "A".repeat(20_000);
        chat.turn("one", &long);
        let log = sandbox.read(TODAY_LOG);
        let most = room.map_or(0, |room| log.len() as libc::rlim_t + room);
        turn_with_fault(&mut chat, |command| limit_file_size(command, most));
        assert!(sandbox.read(TODAY_LOG) == log);
        chat.turn("three", "C");
        assert!(sandbox.said() == ["one", &long, "two", "B", "three", "C"]);
    }
}

/// A write past this size fails, as it does on a full disk.
pub fn limit_file_size(command: &mut Command, most: libc::rlim_t) {
    let limit = libc::rlimit { rlim_cur: most, rlim_max: most };
    // SAFETY: `setrlimit` is safe between fork and exec.
    let set = move || match unsafe { libc::setrlimit(libc::RLIMIT_FSIZE, &limit) } {
        0 => Ok(()),
        _ => Err(std::io::Error::last_os_error()),
    };
    unsafe { command.pre_exec(set) };
}

/// Root may write anywhere, so for root the hook runs as nobody.
pub fn without_privilege(command: &mut Command) {
    // SAFETY: takes nothing and cannot fail.
    if unsafe { libc::geteuid() } == 0 {
        command.uid(65_534).gid(65_534);
    }
}

/// A sandbox that [`without_privilege`] can enter.
pub fn open_sandbox() -> Sandbox {
    let mut sandbox = Sandbox::new();
    sandbox.binary = sandbox.root.join("klaus-hook");
    fs::copy(binary(), &sandbox.binary).unwrap();
    fs::set_permissions(&sandbox.root, Permissions::from_mode(0o755)).unwrap();
    fs::set_permissions(sandbox.root.join("tmp"), Permissions::from_mode(0o777)).unwrap();
    sandbox
}

pub fn set_modes(sandbox: &Sandbox, mode: u32) {
    for entry in walkdir::WalkDir::new(sandbox.path(".klausbot")).into_iter().flatten() {
        fs::set_permissions(entry.path(), Permissions::from_mode(mode)).unwrap();
    }
}

#[test]
fn a_read_only_home_still_gives_context_and_warns_once() {
    let sandbox = open_sandbox();
    let mut chat = Chat::new(&sandbox, "s");
    chat.turn("one", "A");
    set_modes(&sandbox, 0o555);
    turn_with_fault(&mut chat, without_privilege);
    set_modes(&sandbox, 0o700);
    chat.turn("three", "C");
    assert_eq!(sandbox.said(), ["one", "A", "two", "B", "three", "C"]);
}

#[test]
fn a_home_that_cannot_be_created_still_gives_an_identity() {
    let sandbox = Sandbox::new().with("KLAUS_HOME", "~/file/home");
    sandbox.write("file", "");
    let run = sandbox.prompt("s", "hi");
    has(&run.context(), &[IDENTITY]);
    has(&run.notice(), &["cannot write"]);
}

#[test]
fn a_lock_that_is_never_released_delays_a_prompts_text_and_does_not_drop_it() {
    let sandbox = Sandbox::new();
    sandbox.ok(&["init"]);
    let holder = File::open(sandbox.path(".klausbot")).unwrap();
    holder.lock().unwrap();
    has(&sandbox.prompt("s", "[!important] patient").context(), &[IDENTITY]);
    assert_eq!(sandbox.said(), [""; 0]);
    holder.unlock().unwrap();
    sandbox.prompt("other", "later");
    assert_eq!(sandbox.said(), ["[!important] patient", "later"]);
    has(&sandbox.reply("s", "ok").notice(), &["[Pinned] 1 more note"]);
}

#[test]
fn pipes_in_place_of_files_hang_nothing() {
    let sandbox = Sandbox::new();
    sandbox.ok(&["init"]);
    let mut chat = Chat::new(&sandbox, "s");
    for path in [
        chat.transcript.clone(),
        sandbox.path("app/SOUL.md"),
        sandbox.path("app/CLAUDE.md"),
        sandbox.path(PINS),
        sandbox.path("app/.git"),
    ] {
        let path = std::ffi::CString::new(text(&path)).unwrap();
        // SAFETY: the path is a valid C string.
        assert_eq!(unsafe { libc::mkfifo(path.as_ptr(), 0o600) }, 0);
    }
    chat.next_turn();
    let run = chat.call("user-prompt-submit", json!({ "prompt": "[!important] hi" }));
    has(&run.context(), &[IDENTITY]);
    has(&run.notice(), &["cannot read the transcript", "SOUL.md is left out"]);
    assert_eq!(sandbox.said(), ["[!important] hi"]);
}

#[test]
fn a_rewrite_keeps_links_and_modes() {
    let sandbox = Sandbox::new();
    sandbox.ok(&["init"]);
    for (link, target) in [(PINS, "dotfiles/pins.md"), (TODAY_LOG, "dotfiles/log.md")] {
        fs::set_permissions(sandbox.write(target, ""), Permissions::from_mode(0o640)).unwrap();
        symlink(sandbox.path(target), sandbox.path(link)).unwrap();
    }
    sandbox.prompt("s", "[!important] kept");
    sandbox.prompt("s", "[!important] dropped");
    sandbox.ok(&["forget", "--matching", "dropped", "--yes"]);
    assert_eq!(sandbox.files("dotfiles").len(), 2);
    for link in [PINS, TODAY_LOG] {
        assert!(
            sandbox.path(link).is_symlink()
                && sandbox.read(link).contains("kept")
                && !sandbox.read(link).contains("dropped")
        );
        assert_eq!(fs::metadata(sandbox.path(link)).unwrap().permissions().mode() & 0o777, 0o640);
    }
}

#[test]
fn the_error_log_is_capped() {
    let sandbox = Sandbox::new();
    sandbox.write(
        ".klausbot/state/errors.log",
        "2026-01-01T00:00:00Z stop: an old error\n".repeat(2_000),
    );
    sandbox.pipe(&["stop"], "{").refused("stops before its end");
    let log = sandbox.read(".klausbot/state/errors.log");
    assert!(
        log.len() <= 64 << 10 && log.starts_with("2026-") && log.contains("stops before its end")
    );
}

#[test]
fn a_log_that_a_person_saved_at_a_pages_end_keeps_its_last_entry() {
    let sandbox = Sandbox::new();
    sandbox.prompt("s", "last");
    let log = sandbox.read(TODAY_LOG).replace("\n\n---\n\n", "");
    sandbox.write(TODAY_LOG, format!("{log}{}", "t".repeat(4_096 - log.len())));
    sandbox.prompt("t", "next");
    assert!(sandbox.said()[0].starts_with("last"));
}

/// Returns what the command printed.
#[cfg(target_os = "linux")]
fn in_128_mb(sandbox: &Sandbox, command: &str, stdin: &str) -> String {
    let script = format!(r#"ulimit -v 131072; exec "$0" {command}"#);
    let mut shell = sandbox.program("/bin/sh", &["-c", &script, &text(&sandbox.binary)]);
    finish(start(&mut shell, stdin)).ok().stdout
}

#[test]
#[cfg(target_os = "linux")]
fn a_paste_of_encoded_data_is_indexed_under_a_limit_on_memory() {
    const BASE64: &[u8] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    let sandbox = Sandbox::new();
    let mut dice = Dice(1);
    let paste: String = (0..4_000_000).map(|_| char::from(*dice.pick(BASE64))).collect();
    sandbox.write(TODAY_LOG, format!("## 09:00:00\n\n**User:**\nmy image {paste}\n\n---\n"));
    in_128_mb(&sandbox, "stop", r#"{"session_id":"s","last_assistant_message":"ok"}"#);
    sandbox.delete_state();
    has(&in_128_mb(&sandbox, "search image", ""), &["my image"]);
}

#[test]
#[cfg(target_os = "linux")]
fn a_long_list_of_what_is_forgotten_is_heeded_without_state_under_a_limit_on_memory() {
    let sandbox = Sandbox::new();
    sandbox.prompt("s", "the heron is kept");
    sandbox.prompt("s", "the heron is regretted");
    let line = |id: String| {
        format!("message {id} session=old role=user at=1483315200 digest={}\r\n", &id[12..])
    };
    let others = (0..87_000).map(|number| format!("{number:016x}"));
    let list: String = others.chain([sandbox.id_of("the heron is regretted")]).map(line).collect();
    sandbox.write(".klausbot/forgotten.txt", list);
    sandbox.delete_state();
    let shown = in_128_mb(&sandbox, "show today", "");
    has(&shown, &["the heron is kept"]);
    lacks(&shown, &["regretted"]);
}
