//! What 2fe4d4d stored opens whole: a data home with every kind of line and file, and its plain remote.

use crate::support::chat::Chat;
use crate::support::git::*;
use crate::support::*;

const FIXTURE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/2fe4d4d");

/// In the order of the logs. The remote lacks the last two.
const SAID: [&str; 20] = [
    "A note typed by hand.",
    "So it does.",
    "Why are refunds slow?",
    "Refunds wait for the ledger lock.",
    "[!important] Carts expire after nine days.",
    "Q: Warn first?\nA: By email",
    "Expiry is in, see [redacted:custom].",
    "Is the banner teal?",
    "It is mauve.",
    "I will not repeat that.",
    "[!important] Invoices round up.",
    "They do.",
    "Draft a post on sourdough.",
    "Here is a draft.",
    "[!important] The plotter is on ttyUSB0.",
    "Understood.",
    "List my errands.",
    "Stamps and string.",
    "Add the reminder.",
    "The reminder is added.",
];

const PINNED: [&str; 7] = [
    "Carts expire after nine days.",
    "The freeze lasts all year.",
    "Postgres is on 5433.",
    "Reminders go out at noon.",
    "Answer in British English.",
    "Invoices round up.",
    "The plotter is on ttyUSB0.",
];

/// The machine as it was, in the project `shop`, and its remote.
pub fn released_home() -> (Sandbox, Remote) {
    let (mut sandbox, remote) = (machine(), Remote::new());
    let stream = std::fs::read(format!("{FIXTURE}/remote.export")).unwrap();
    let arguments = ["--git-dir", &remote.url, "fast-import", "--quiet"];
    finish(start(&mut remote.owner.program(on_path("git"), &arguments), stream)).ok();

    let stored = format!("{FIXTURE}/home");
    for (path, bytes) in sandbox.files(&stored) {
        sandbox.write(&format!(".klausbot/{}", text(path.strip_prefix(&stored).unwrap())), bytes);
    }
    sandbox.write(".klausbot/.sync/remote", &remote.url);
    for session in ["cart", "old"] {
        let transcript = sandbox.read(&format!("{FIXTURE}/{session}.jsonl"));
        let moved = transcript.replace("/home/you", &text(&sandbox.home));
        sandbox.write(&format!(".claude/projects/app/{session}.jsonl"), moved);
    }
    sandbox.cd("notes");
    sandbox.cd("local");
    sandbox.git(&["init", "--quiet"]);
    sandbox.clone_at("workspace", "https://example.com/me/blog");
    sandbox.clone_at("shop", "git@example.com:acme/shop.git");
    sandbox.set_time("2026-01-22T10:00:00Z");
    (sandbox, remote)
}

#[test]
fn every_line_and_file_opens() {
    let (mut sandbox, _) = released_home();
    assert_eq!(sandbox.said(), SAID);
    assert_eq!(sandbox.pins(), PINNED);
    has(
        &sandbox.ok(&["show", "cart"]),
        &["cargo test cart", "error: cart_expiry failed", "commit 3fa2b1c Expiry"],
    );
    has(&sandbox.ok(&["search", "refunds"]), &["Colleague Ana"]);
    has(&sandbox.ok(&["search", "--file", "src/cart.rs"]), &["Carts expire"]);
    has(&sandbox.ok(&["mute", "--list"]), &["Is the banner teal?"]);
    has(&sandbox.ok(&["pins"]), &["The freeze lasts all year.", "until 2026-12-31"]);
    has(&sandbox.ok(&["context", "--prompt", "go on"]), &["green tea", "Carts expire"]);
    has(&sandbox.ok(&["recent"]), &["Write the reminder"]);
    assert!(
        sandbox.read(".klausbot/.sync/removed/20260121-120000-1/identity/USER.md").contains("tea")
    );

    for (folder, word) in [("local", "plotter"), ("notes", "errands"), ("workspace", "sourdough")] {
        sandbox.cd(folder);
        sandbox.prompt(folder, "hello");
        assert!(!sandbox.list(&["search", word]).is_empty(), "{folder}");
    }
    sandbox.clone_at("second-shop", "https://example.com/acme/shop");
    has(&sandbox.ok(&["pins"]), &["Carts expire"]);
}

#[test]
fn what_only_state_knew_is_still_known() {
    let (sandbox, _) = released_home();
    has(&sandbox.ok(&["stats"]), &["guidance"]);
    let run = Chat::new(&sandbox, "new").prompt("hello");
    has(&run.notice(), &["[Pinned] Reminders go out at noon."]);
    has(&run.context(), &["MCP server"]);
    assert!(sandbox.said().contains(&"This one had to wait.".to_owned()));
    has(&sandbox.ok(&["unpin", "--restore", "39b87d47"]), &["Restored", "Postgres is on 5432."]);
}

#[test]
fn its_transcripts_double_nothing_and_bring_back_nothing() {
    let (sandbox, _) = released_home();
    Chat::new(&sandbox, "cart").end();
    has(&sandbox.ok(&["import"]), &[": 0 added"]);
    assert_eq!(sandbox.said(), [&SAID[..], &["This one had to wait."]].concat());
    for word in ["heron", "walrus", "pelican", "TICKET-7"] {
        sandbox.assert_stored_nowhere(word);
    }
}

#[test]
fn its_remote_opens_on_a_new_machine_and_takes_what_was_unsent() {
    let (sandbox, remote) = released_home();
    let remote = Remote { is_plain: true, ..remote };
    let new = remote.join();
    assert_eq!(new.said(), SAID[..18]);
    Chat::new(&sandbox, "cart").end();
    lacks(&sandbox.ok(&["sync", "--plain"]), &["Note"]);
    new.sync();
    assert_eq!(new.said(), [&SAID[..], &["This one had to wait."]].concat());
    assert_eq!(new.pins(), PINNED);
    assert_eq!(new.read(USER_FILE), sandbox.read(USER_FILE));
}

/// Each run is killed at a later moment than the last, on a home of its own, until one gets to its end.
#[test]
fn it_opens_whole_after_a_migration_that_was_killed() {
    let mut was_cut_short = false;
    for microseconds in (0..).map(|step| 500 * step + 100 * step * step) {
        let (sandbox, _) = released_home();
        let mut migration = start(&mut sandbox.command(&["pins"]), "");
        while !sandbox.path(".klausbot/.local").exists() {
            std::thread::yield_now();
        }
        std::thread::sleep(std::time::Duration::from_micros(microseconds));
        migration.kill().and_then(|()| migration.wait()).unwrap();
        let is_done = sandbox.read(".klausbot/.local/format") == "2\n";
        was_cut_short |= !is_done;
        Chat::new(&sandbox, "cart").end();
        assert_eq!(sandbox.said(), [&SAID[..], &["This one had to wait."]].concat());
        assert_eq!(sandbox.pins(), PINNED);
        has(&sandbox.ok(&["unpin", "--restore", "39b87d47"]), &["Postgres is on 5432."]);
        if is_done && was_cut_short {
            break;
        } else if is_done {
            assert!(microseconds < 200_000, "no kill came in time");
        }
    }
}

#[test]
fn an_edit_and_an_unpin_from_before_the_upgrade_reach_the_other_machines() {
    let (sandbox, remote) = released_home();
    sandbox.edit(USER_FILE, "green tea", "black coffee");
    let pins = sandbox.read(PINS);
    let pin = pins.lines().find(|line| line.contains("The freeze lasts")).unwrap();
    let id = &pin.split_once(" id=").unwrap().1[..8];
    sandbox.edit(PINS, &format!("{pin}\n"), "");
    sandbox.write(
        ".klausbot/.sync/journal",
        format!("removed {:016x}\n", xxhash_rust::xxh3::xxh3_64(id.as_bytes())),
    );

    lacks(&sandbox.ok(&["sync", "--plain"]), &["gone", "both"]);
    let new = Remote { is_plain: true, ..remote }.join();
    assert_eq!(new.read(USER_FILE), sandbox.read(USER_FILE));
    lacks(&new.read(USER_FILE), &["green tea"]);
    lacks(&new.read(PINS), &["The freeze lasts"]);
}
