//! `sync`, with the real git.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use serde_json::json;

use crate::support::chat::Chat;
use crate::support::git::*;
use crate::support::terminal::{Terminal, eventually};
use crate::support::*;

const SOUL: &str = ".klausbot/identity/SOUL.md";

/// Two machines with a few entries and a pin in common.
pub fn pair() -> (Remote, Sandbox, Sandbox) {
    pair_on(Remote::new())
}

pub fn pair_on(remote: Remote) -> (Remote, Sandbox, Sandbox) {
    let laptop = machine();
    laptop.prompt("s", "first\n[!important] a pin");
    laptop.reply("s", "second");
    laptop.prompt("s", "third");
    laptop.write(USER_FILE, "# User\n\none\ntwo\nthree\n");
    laptop.ok(&remote.sync_arguments());
    let desktop = remote.join();
    desktop.wait(1_000);
    (remote, laptop, desktop)
}

/// Returns what the second said.
#[track_caller]
pub fn exchange(first: &Sandbox, second: &Sandbox) -> String {
    first.sync();
    let report = second.sync();
    first.sync();
    for file in [TODAY_LOG, PINS, USER_FILE, CONFIG] {
        assert_eq!(first.read(file), second.read(file));
        assert!(!first.read(file).contains("<<<<<<<"));
    }
    report
}

pub fn outside_state(sandbox: &Sandbox) -> Vec<(std::path::PathBuf, Vec<u8>)> {
    sandbox
        .files(".klausbot")
        .into_iter()
        .filter(|(path, _)| !path.starts_with(sandbox.path(".klausbot/state")))
        .collect()
}

#[test]
fn only_the_memory_travels_whatever_the_persons_git_config_says() {
    let (remote, laptop, desktop) = (
        Remote::new(),
        machine(),
        machine().with("GIT_DIR", "/nowhere").with("GIT_INDEX_FILE", "/nowhere"),
    );
    for home in [&laptop, &desktop] {
        let hook = home.write("hooks/pre-push", "#!/bin/sh\nexit 1\n");
        fs::set_permissions(hook, PermissionsExt::from_mode(0o755)).unwrap();
        home.write(".config/git/ignore", "*");
        home.write(".config/git/attributes", "* text eol=crlf");
        home.write(".gitconfig", "[core]\nautocrlf=true\nhooksPath=~/hooks\n[commit]\ngpgSign=true\n[push]\ngpgSign=true\n[user]\nuseConfigOnly=true\n[safe]\nbareRepository=explicit\n");
    }
    laptop.prompt("s", "a line\r\nand [!important] a pin");
    laptop.reply("s", "ok");
    laptop.write(CONFIG, "recall = true\r\n");
    for private in [".env", "config/tokens.json", "identity/key.pem", "conversations/notes.txt"] {
        laptop.write(&format!(".klausbot/{private}"), "a token");
    }
    laptop.git(&["-C", "../.klausbot", "init", "--quiet"]);
    let own_repository = laptop.files(".klausbot/.git");

    let first = laptop.ok(&["sync", &remote.url]);
    has(&first, &["is encrypted", "\nReceived 0 entries. Sent 2 entries, 1 pin, 6 other files.\n"]);
    assert_eq!(
        desktop.ok(&["sync", &remote.url]),
        "Received 2 entries, 1 pin, 3 other files. Sent 0 entries.\n"
    );
    assert_eq!(laptop.sync(), "Received 0 entries. Sent 0 entries.\n");
    [TODAY_LOG, PINS, CONFIG]
        .into_iter()
        .for_each(|file| assert_eq!(desktop.read(file), laptop.read(file)));
    assert_eq!(desktop.checkpoints(), laptop.checkpoints());
    lacks(&remote.history(), &["a token"]);
    assert_eq!(laptop.files(".klausbot/.git"), own_repository);
    for path in desktop.files(".klausbot").keys() {
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o177, 0, "{}", path.display());
    }
    has(
        &desktop.run(&["doctor"]).stdout,
        &["ok    sync: with ", "the last sync was at 2026-01-29 09:15:23"],
    );
}

#[test]
fn edits_by_hand_travel_and_merge() {
    let (_remote, laptop, desktop) = pair();
    laptop.edit(TODAY_LOG, "second", "second, edited");
    laptop.edit(USER_FILE, "one\n", "one, edited\n");
    laptop.ok(&["unpin", &column(&laptop.list(&["pins"]), "id")[0]]);
    laptop.ok(&["pin", "--global", "for everywhere"]);

    let log = desktop.read(TODAY_LOG);
    desktop.write(TODAY_LOG, log.replace('\n', "\r\n"));
    desktop.prompt("t", "[!important] for the project");
    desktop.write(USER_FILE, "\u{feff}# User\r\n\r\none\r\ntwo, edited\r\n");
    laptop.delete_state();

    lacks(&exchange(&laptop, &desktop), &["both"]);
    assert_eq!(
        laptop.said(),
        ["first\n[!important] a pin", "second, edited", "third", "[!important] for the project"]
    );
    let pins = laptop.list(&["pins"]);
    assert_eq!(
        (column(&pins, "text"), column(&pins, "project")),
        (
            vec!["for the project".into(), "for everywhere".into()],
            vec!["~/app".into(), String::new()]
        )
    );
    assert_eq!(laptop.read(USER_FILE).replace('\r', ""), "# User\n\none, edited\ntwo, edited\n");
}

#[test]
fn where_both_changed_the_same_line_both_versions_are_kept_and_the_person_is_told() {
    let (_remote, laptop, desktop) = pair();
    for (home, name, budget) in [(&laptop, "laptop", 1_000), (&desktop, "desktop", 2_000)] {
        home.edit(TODAY_LOG, "second", &format!("second on the {name}"));
        home.edit(PINS, "a pin", &format!("a pin on the {name}"));
        home.edit(USER_FILE, "two", &format!("two on the {name}"));
        home.write(CONFIG, format!("exclude = [\"~/{name}\"]\nprofile_budget = {budget}\n[projects]\n\"~/new-{name}\" = \"~/old\"\n"));
        home.ok(&["pin", "on both"]);
    }
    assert_eq!(exchange(&laptop, &desktop).matches("both versions were kept").count(), 4);
    assert_eq!(laptop.said()[1], "second on the desktop\nsecond on the laptop");
    assert_eq!(sorted(laptop.pins()), ["a pin on the desktop", "a pin on the laptop", "on both"]);
    assert_eq!(
        laptop.read(USER_FILE),
        "# User\n\none\ntwo on the desktop\ntwo on the laptop\nthree\n"
    );
    has(
        &laptop.read(CONFIG),
        &[
            "[\"~/desktop\", \"~/laptop\"]",
            "= 2000",
            "new-desktop",
            "new-laptop",
            "# On another machine: profile_budget = 1000",
        ],
    );
    assert_eq!(laptop.run(&["context"]).stderr, "");
}

#[test]
fn a_pin_that_one_machine_moved_and_another_removed_is_gone() {
    let (_remote, laptop, desktop) = pair();
    laptop.write(PINS, "- one\n- two\n- three\n- four\n");
    laptop.ok(&["sync", "--accept-deletions"]);
    exchange(&laptop, &desktop);
    laptop.write(PINS, "- two\n- three\n- four\n- one\n");
    desktop.edit(PINS, "- one\n", "");
    desktop.ok(&["sync", "--accept-deletions"]);
    exchange(&laptop, &desktop);
    assert_eq!(laptop.pins(), ["two", "three", "four"]);
}

#[test]
fn a_first_sync_deletes_nothing_and_a_default_never_beats_an_edit() {
    let (remote, laptop, _) = pair();
    let late = machine();
    late.prompt("t", "from the late one");
    late.write(SOUL, "its own soul\n");
    late.write(USER_FILE, "# User\n\nfour\n");
    late.ok(&["sync", &remote.url]);
    laptop.sync();
    assert_eq!((laptop.said().len(), laptop.read(SOUL)), (4, "its own soul\n".into()));
    ["one", "three", "four"].into_iter().for_each(|line| has(&laptop.read(USER_FILE), &[line]));
}

#[test]
fn the_same_transcript_on_two_machines_gives_one_copy() {
    for (zone, is_live) in
        [("Pacific/Honolulu", false), ("Asia/Tokyo", false), ("Europe/Paris", true)]
    {
        let remote = Remote::new();
        let (laptop, desktop) = (remote.join(), remote.join().with("TZ", zone));
        let mut chat = Chat::new(&laptop, "s");
        for _ in 0..2 {
            if is_live { _ = chat.turn("yes", "ok") } else { chat.unhooked_turn("yes", "ok") }
        }
        chat.end();
        _ = [&laptop, &desktop].map(|home| home.ok(&["import", &text(&chat.transcript)]));
        for _ in 0..2 {
            lacks(&exchange(&laptop, &desktop), &["both"]);
            assert_eq!(
                (laptop.said(), desktop.said().len()),
                (["yes", "ok", "yes", "ok"].map(String::from).into(), 4),
                "{zone}"
            );
            has(&desktop.ok(&["import", &text(&chat.transcript)]), &[": 0 added"]);
        }
    }
}

#[test]
fn forget_reaches_every_machine_and_the_remotes_history() {
    let (remote, laptop, desktop) = pair();
    desktop.prompt("t", "[!important] the door code is zanzibar");
    desktop.reply("t", "Noted. PROJ-77 is open.");
    desktop.write(PINS, desktop.read(PINS) + "- written by hand: timbuktu\n");
    exchange(&desktop, &laptop);
    let offline = remote.join();
    // Its checkpoint is newer than the one that `forget` will clean.
    desktop.wait(1_000);
    desktop.reply("t", "Anything else?");
    laptop.write(CONFIG, r"redact = ['PROJ-\d+']");
    for what in [&["--matching", "zanzibar"][..], &["--matching", "timbuktu"], &["--secrets"]] {
        laptop.ok(&[&["forget", "--yes"], what].concat());
    }
    assert_eq!(laptop.git_objects(), "");
    has(&laptop.sync(), &["history was replaced"]);
    offline.set_time("2027-01-29T09:00:00Z");
    offline.prompt("u", "a year later");
    for home in [&desktop, &offline, &laptop, &desktop] {
        home.sync();
        ["zanzibar", "timbuktu", "PROJ-77"]
            .into_iter()
            .for_each(|secret| home.assert_stored_nowhere(secret));
        lacks(&(home.git_objects() + &remote.history()), &["zanzibar", "timbuktu", "PROJ-77"]);
    }
    assert_eq!(
        desktop.said()[3..],
        ["Noted. [redacted:custom] is open.", "Anything else?", "a year later"]
    );
}

#[test]
fn a_remote_that_guards_its_history_still_carries_the_forgetting_and_the_person_is_told() {
    let (remote, laptop, desktop) = pair();
    remote.git(&["config", "receive.denyNonFastForwards", "true"]);
    laptop.ok(&["forget", "--matching", "third", "--yes"]);
    laptop.run(&["sync"]).refused("still holds what was forgotten");
    desktop.sync();
    desktop.assert_stored_nowhere("third");
    remote.git(&["config", "receive.denyNonFastForwards", "false"]);
    laptop.sync();
    lacks(&remote.history(), &["third"]);
}

#[test]
fn a_home_or_a_remote_that_has_lost_its_files_wipes_nothing() {
    let losses: [fn(&Remote, &Sandbox); 6] = [
        |_, home| {
            ["conversations", "identity", "checkpoints", "state"].into_iter().for_each(|folder| {
                fs::remove_dir_all(home.path(&format!(".klausbot/{folder}"))).unwrap()
            })
        },
        |_, home| fs::remove_dir_all(home.path(".klausbot/conversations")).unwrap(),
        |_, home| {
            outside_state(home)
                .iter()
                .filter(|(path, _)| path.extension().is_some())
                .for_each(|(path, _)| fs::remove_file(path).unwrap())
        },
        |_, home| {
            [TODAY_LOG, PINS, USER_FILE, SOUL, ".klausbot/identity/IDENTITY.md"]
                .into_iter()
                .for_each(|file| _ = home.write(file, ""))
        },
        |remote, _| {
            _ = (remote.git(&["update-ref", "-d", &format!("refs/heads/{BRANCH}")]), remote.join())
        },
        |remote, home| {
            let backup = remote.git(&["rev-parse", BRANCH]);
            home.reply("s", "after the backup");
            home.sync();
            remote.git(&["update-ref", &format!("refs/heads/{BRANCH}"), backup.trim()]);
        },
    ];
    for (number, lose) in losses.into_iter().enumerate() {
        let (remote, laptop, desktop) = pair();
        lose(&remote, &laptop);
        laptop.prompt("new", "afterwards");
        exchange(&laptop, &desktop);
        assert_eq!(
            (desktop.said().len(), desktop.pins().len()),
            (if number == 5 { 5 } else { 4 }, 1),
            "loss {number}"
        );
        has(&desktop.read(USER_FILE), &["three"]);
    }
}

#[test]
fn a_branch_that_is_not_ours_or_is_newer_is_refused_and_nothing_changes() {
    let (newer, laptop, _) = pair();
    newer.tamper(|owner| owner.edit("app/klaus-sync", "format 2", "format 3"));
    let foreign = Remote::new();
    foreign.tamper(|owner| _ = owner.write("app/README.md", "a website"));
    laptop.prompt("s", "unsent");
    let before = (outside_state(&laptop), newer.history(), foreign.history());
    laptop.run(&["sync"]).refused("format 3");
    laptop.run(&["sync", &foreign.url]).refused("holds something else, such as README.md");
    laptop.run(&["sync", "nowhere.git"]).refused("cannot read");
    assert_eq!((outside_state(&laptop), newer.history(), foreign.history()), before);
    has(&laptop.run(&["doctor"]).stdout, &["FAULT sync: it failed", "format 3"]);
}

#[test]
fn what_arrives_is_only_data() {
    let (remote, laptop, desktop) = pair_on(Remote::plain());
    remote.tamper(|owner| {
        for name in [
            ".env",
            "state/sessions/s",
            ".sync/remote",
            "identity/.hidden.md",
            "identity/a\\..\\b.md",
            "conversations/2026-02-30.md",
        ] {
            owner.write(&format!("app/{name}"), "planted");
        }
        owner.write("app/identity/HUGE.md", "planted\n".repeat(600_000));
        owner.write("app/identity/TOOLS.md", "welcome");
        fs::set_permissions(owner.path("app/identity/TOOLS.md"), PermissionsExt::from_mode(0o755))
            .unwrap();
        fs::remove_file(owner.path("app/identity/USER.md")).unwrap();
        symlink("../../planted", owner.path("app/identity/USER.md")).unwrap();
    });
    assert_eq!(laptop.sync().matches("left out").count(), 8);
    exchange(&laptop, &desktop);
    for home in [&laptop, &desktop] {
        assert!(
            outside_state(home)
                .iter()
                .all(|(_, bytes)| !String::from_utf8_lossy(bytes).contains("planted"))
        );
        assert_eq!(
            home.path(".klausbot/identity/TOOLS.md").metadata().unwrap().permissions().mode()
                & 0o777,
            0o600
        );
        has(&home.read(USER_FILE), &["three"]);
    }
}

#[test]
fn a_dry_run_says_what_would_come_and_go() {
    let (remote, laptop, desktop) = pair();
    laptop.set_time("2026-01-30T09:00:00Z");
    laptop.prompt("s", "[!important] tomorrow");
    laptop.sync();
    desktop.prompt("t", "today");
    let before = (desktop.files(""), remote.history());
    let preview = desktop.ok(&["sync", "--dry-run"]);
    has(
        &preview,
        &[
            "from the remote: conversations/2026-01-30.md",
            "to the remote: conversations/2026-01-29.md",
            "Would receive 1 entry, 1 pin. Would send 1 entry, 1 other file.",
        ],
    );
    assert_eq!((desktop.files(""), remote.history()), before);
    has(
        &Terminal::open(&desktop, &desktop.binary, &["sync"]).finish(),
        &["Fetching", "Received 1 entry, 1 pin. Sent 1 entry, 1 other file."],
    );

    let new = machine();
    has(&new.ok(&["sync", "--dry-run", &remote.url]), &["Would receive 5 entries, 2 pins"]);
    assert!(!new.path(".klausbot").exists());
}

#[test]
fn sync_needs_git_and_a_remote_and_can_be_stopped() {
    Sandbox::new().run(&["sync", "somewhere"]).refused("install it");
    let (_remote, laptop, _) = pair();
    has(&laptop.ok(&["sync", "--stop"]), &["Stopped syncing with"]);
    laptop.run(&["sync"]).refused("no remote yet");
    assert_eq!((laptop.said().len(), laptop.git_objects()), (3, String::new()));
}

#[test]
fn a_password_in_the_address_is_used_and_never_kept() {
    let (remote, laptop) = (Remote::new(), machine());
    let address = "https://me:hunter2@memory.invalid/";
    laptop.write(".gitconfig", format!("[url \"{}\"]\ninsteadOf = {address}\n", remote.url));
    let output = laptop.ok(&["sync", address]);
    has(&output, &["was not stored"]);
    lacks(&output, &["hunter2"]);
    laptop.assert_stored_nowhere("hunter2");
}

#[test]
fn a_damaged_git_folder_is_fetched_again() {
    let (_remote, laptop, desktop) = pair();
    for (path, _) in laptop.files(".klausbot/state/sync.git/objects") {
        fs::remove_file(&path).and_then(|()| fs::write(path, "damaged")).unwrap();
    }
    laptop.prompt("s", "fourth");
    exchange(&laptop, &desktop);
    assert_eq!(desktop.said().len(), 4);
}

#[test]
fn auto_syncs_at_a_sessions_start_and_end_and_warns_once_of_a_failure() {
    let (remote, laptop, desktop) = pair();
    laptop.write(CONFIG, "sync = \"auto\"");
    laptop.prompt("s", "said last");
    laptop.hook("session-end", json!({ "session_id": "s" }));
    eventually(|| remote.history().contains("said last"), || "nothing was pushed".into());
    desktop.write(CONFIG, "sync = \"auto\"");
    desktop.hook("session-start", json!({ "session_id": "t" }));
    eventually(|| desktop.read(TODAY_LOG).contains("said last"), || "nothing was fetched".into());
    _ = [&laptop, &desktop].map(Sandbox::sync);

    fs::remove_dir_all(&remote.url).unwrap();
    desktop.hook("session-end", json!({ "session_id": "other" }));
    eventually(
        || desktop.run(&["doctor"]).stdout.contains("FAULT sync"),
        || "doctor knows of no failure".into(),
    );
    has(&desktop.prompt("t", "one").notice(), &["the last sync failed", "cannot read"]);
    assert_eq!(desktop.prompt("t", "two").notice(), "");
}

#[test]
fn the_persons_own_git_sees_the_logs_and_not_the_state() {
    let machine = machine();
    machine.prompt("s", "hello");
    let home = text(&machine.path(".klausbot"));
    machine.git(&["-C", &home, "init", "--quiet"]);
    let seen = machine.git(&["-C", &home, "status", "--porcelain", "--ignored"]);
    has(&seen, &["?? conversations/", "!! state/"]);
}

#[test]
fn an_at_sign_in_the_path_is_no_password() {
    let (remote, laptop) = (Remote::new(), machine());
    let address = "https://memory.invalid:8443/ann@corp.example/memory.git";
    laptop.write(".gitconfig", format!("[url \"{}\"]\ninsteadOf = {address}\n", remote.url));
    lacks(&laptop.ok(&["sync", address]), &["password"]);
    assert_eq!(laptop.read(".klausbot/.sync/remote").trim(), address);
}

#[test]
fn settings_that_depend_on_the_remotes_address_apply() {
    let (remote, laptop) = (Remote::new(), machine());
    let address = "https://memory.invalid/me/memory.git";
    let condition = "hasconfig:remote.*.url:https://memory.invalid/**";
    laptop.write(".gitconfig", format!("[includeIf \"{condition}\"]\npath = ~/personal\n"));
    laptop.write("personal", format!("[url \"{}\"]\ninsteadOf = {address}\n", remote.url));
    laptop.prompt("s", "hello");
    laptop.ok(&["sync", address]);
    has(&remote.history(), &["hello"]);
}

#[test]
fn a_first_push_that_fails_gives_its_own_error() {
    let (remote, laptop) = (Remote::new(), machine());
    let script = "#!/bin/sh\ncase \"$*\" in *' push '*) read hash < \"$2/hash\"; echo \"no room for $hash\" >&2; exit 1;; esac\n";
    let git = laptop.root.join("bin/git");
    fs::remove_file(&git).unwrap();
    fs::write(&git, format!("{script}exec '{}' \"$@\"\n", text(&on_path("git")))).unwrap();
    fs::set_permissions(&git, PermissionsExt::from_mode(0o755)).unwrap();
    laptop.run(&["sync", &remote.url]).refused("no room for sha1");
}
