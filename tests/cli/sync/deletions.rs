//! A deletion is a record, never an inference.

use std::fs;

use serde_json::json;

use crate::support::chat::Chat;
use crate::support::git::*;
use crate::support::terminal::{Terminal, eventually};
use crate::support::*;
use crate::sync::merges::{exchange, pair};

const ACCEPT: [&str; 2] = ["sync", "--accept-deletions"];
const QUIET: &str = "Received 0 entries. Sent 0 entries.\n";

fn delete_entry(home: &Sandbox, word: &str) {
    let log = home.read(TODAY_LOG);
    let start = log[..log.find(word).unwrap()].rfind("\n## ").unwrap() + 1;
    let end = log[start..].find("\n## ").map_or(log.len(), |end| start + end + 1);
    home.write(TODAY_LOG, [&log[..start], &log[end..]].concat());
}

fn delete_pin(home: &Sandbox, word: &str) {
    let pins = home.read(PINS);
    home.write(PINS, String::from_iter(pins.split_inclusive('\n').filter(|it| !it.contains(word))));
}

#[test]
fn what_is_gone_by_hand_is_held_until_the_person_answers() {
    for (answer, entries, pins) in [("--accept-deletions", 4, 0), ("--restore", 5, 1)] {
        let (remote, laptop, desktop) = pair();
        delete_entry(&laptop, "second");
        delete_pin(&laptop, "a pin");
        laptop.prompt("s", "from the laptop");
        desktop.prompt("t", "from the desktop");
        for _ in 0..2 {
            desktop.sync();
            has(
                &laptop.sync(),
                &[".md: second", "a pin", "2 items", "--accept-deletions", "--restore"],
            );
        }
        let tip = remote.tip();
        assert_eq!((laptop.said().len(), laptop.pins().len()), (4, 0));
        assert_eq!((desktop.said().len(), desktop.pins().len()), (5, 1));
        assert_eq!((remote.join().said().len(), remote.tip()), (5, tip));

        laptop.ok(&["sync", answer]);
        exchange(&laptop, &desktop);
        assert_eq!((desktop.said().len(), desktop.pins().len()), (entries, pins), "{answer}");
        assert_eq!(laptop.sync(), QUIET);
    }
}

#[test]
fn a_terminal_asks() {
    for (keys, entries) in [("d\r", [2, 2]), ("r\r", [3, 3]), ("\r", [2, 3])] {
        let (_remote, laptop, desktop) = pair();
        delete_entry(&laptop, "second");
        let mut terminal = Terminal::open(&laptop, &laptop.binary, &["sync"]);
        terminal.wait_for("[d]elete it on every machine");
        terminal.press(keys);
        terminal.finish();
        desktop.sync();
        assert_eq!([laptop.said().len(), desktop.said().len()], entries, "{keys}");
    }
}

#[test]
fn an_automatic_sync_tells_the_next_session_once() {
    let (remote, laptop, _) = pair();
    delete_entry(&laptop, "second");
    laptop.write(CONFIG, "sync = \"auto\"");
    let mut notices = String::new();
    for word in ["heron", "walrus"] {
        notices += &laptop.prompt("s", word).notice();
        notices += &laptop.hook("session-end", json!({ "session_id": "s" })).notice();
        eventually(|| remote.history().contains(word), || "nothing was pushed".into());
        laptop.ok(&["sync", "--unattended"]);
    }
    notices += &laptop.prompt("s", "last").notice();
    assert_eq!(notices.matches("deleted by hand").count(), 1, "{notices}");
    lacks(&notices, &["second"]);
}

#[test]
fn a_shortened_line_or_pin_is_an_edit() {
    let (_remote, laptop, desktop) = pair();
    laptop.write(PINS, laptop.read(PINS) + "- typed by hand, at length\n");
    laptop.ok(&["pin", "deploy on Mondays only"]);
    exchange(&laptop, &desktop);
    laptop.write(USER_FILE, "# User\n\none\ntwo\nthr");
    laptop.edit(PINS, "a pin", "a p");
    laptop.edit(PINS, ", at length", "");
    let pins = laptop.read(PINS);
    laptop.write(PINS, &pins[..pins.find(" only").unwrap()]);
    lacks(&laptop.sync(), &["by hand", "restored"]);
    exchange(&laptop, &desktop);
    assert_eq!(desktop.read(USER_FILE), "# User\n\none\ntwo\nthr");
    assert_eq!(desktop.pins(), ["a p", "typed by hand", "deploy on Mondays"]);
}

#[test]
fn a_line_that_was_deleted_can_be_typed_again() {
    let (_remote, laptop, desktop) = pair();
    for (home, text) in [(&laptop, "one\n"), (&desktop, "one\ntwo\n"), (&laptop, "one\n")] {
        home.write(USER_FILE, text);
        exchange(&laptop, &desktop);
        assert_eq!(laptop.read(USER_FILE), text);
    }
}

#[test]
fn a_pin_that_was_unpinned_can_be_pinned_again() {
    let (_remote, laptop, desktop) = pair();
    for home in [&laptop, &desktop] {
        home.ok(&["pin", "--global", "use pnpm"]);
        exchange(&laptop, &desktop);
        assert_eq!(laptop.pins(), ["a pin", "use pnpm"]);
        laptop.ok(&["unpin", &column(&laptop.list(&["pins"]), "id")[1]]);
        exchange(&laptop, &desktop);
        assert_eq!(desktop.pins(), ["a pin"]);
    }
}

#[test]
fn a_stale_copy_of_one_file_takes_nothing_from_other_machines() {
    let (_remote, laptop, desktop) = pair();
    let stale = [TODAY_LOG, PINS].map(|file| (file, laptop.read(file)));
    laptop.edit(TODAY_LOG, "second", "second, edited");
    laptop.prompt("s", "[!important] a later pin");
    laptop.ok(&["unpin", &column(&laptop.list(&["pins"]), "id")[0]]);
    exchange(&laptop, &desktop);
    let before = (desktop.said(), desktop.pins());
    for (file, text) in stale {
        laptop.write(file, text);
    }
    has(&laptop.sync(), &["3 items"]);
    desktop.sync();
    assert_eq!((desktop.said(), desktop.pins()), before);
    laptop.ok(&["sync", "--restore"]);
    assert_eq!((laptop.said(), laptop.pins()), before);
}

#[test]
fn a_log_that_is_cut_short_takes_nothing_from_other_machines() {
    let (_remote, laptop, desktop) = pair();
    let (said, log) = (laptop.said(), laptop.read(TODAY_LOG));
    for before in ["cond", "**Assistant", "\n\n---"] {
        laptop.write(TODAY_LOG, &log[..log.find(before).unwrap()]);
        has(&laptop.sync(), &["deleted by hand"]);
        desktop.sync();
        assert_eq!(desktop.said(), said, "{before}");
        laptop.ok(&["sync", "--restore"]);
        assert_eq!(laptop.said(), said, "{before}");
    }
}

#[test]
fn a_backup_that_links_a_log_does_not_bring_back_a_deleted_pin() {
    let (_remote, laptop, _) = pair();
    fs::hard_link(laptop.path(TODAY_LOG), laptop.path("backup.md")).unwrap();
    delete_pin(&laptop, "a pin");
    laptop.sync();
    assert!(laptop.pins().is_empty());
}

#[test]
fn a_whole_file_goes_only_if_the_flag_answers_no_other_question() {
    const SOUL: &str = ".klausbot/identity/SOUL.md";
    let (_remote, laptop, desktop) = pair();
    laptop.write(SOUL, "Be brief.\n");
    exchange(&laptop, &desktop);
    delete_entry(&laptop, "second");
    laptop.sync();
    for kept in ["Be brief.\n", ""] {
        fs::remove_file(laptop.path(SOUL)).unwrap();
        laptop.ok(&ACCEPT);
        exchange(&laptop, &desktop);
        assert_eq!([laptop.read(SOUL), desktop.read(SOUL)], [kept; 2]);
    }
    assert_eq!(desktop.said().len(), 2);
}

#[test]
fn what_a_sync_removed_is_kept_for_30_days_where_forget_reaches_it() {
    let (_remote, laptop, desktop) = pair();
    for word in ["second", "third"] {
        delete_entry(&laptop, word);
    }
    has(&laptop.ok(&ACCEPT), &["2 removals"]);
    desktop.sync();
    let kept = || desktop.files(".klausbot/.sync/removed");
    desktop.ok(&["forget", "--matching", "third", "--yes"]);
    desktop.assert_stored_nowhere("third");
    let folder = kept().into_keys().next().unwrap().ancestors().nth(2).unwrap().to_owned();
    has(&desktop.ok(&["import", &text(&folder)]), &["Took 1 entry"]);
    desktop.sync();
    laptop.sync();
    assert_eq!(laptop.said()[1..], ["second"]);
    desktop.set_time("2026-03-01T10:00:00Z");
    desktop.sync();
    assert!(kept().is_empty());
}

#[test]
fn no_hook_or_plain_import_brings_back_an_entry_that_was_deleted_by_hand() {
    for (is_hooked, days_later, loses_state) in
        [(true, 0, false), (true, 50, true), (false, 1, true)]
    {
        let home = Sandbox::new();
        let mut chat = Chat::new(&home, "s");
        for (prompt, reply) in
            [("fix the zanzibar bug", "Fixed."), ("and the tests", "They pass in timbuktu.")]
        {
            if is_hooked { _ = chat.turn(prompt, reply) } else { chat.unhooked_turn(prompt, reply) }
        }
        let transcript = text(&chat.transcript);
        home.ok(&["import", &transcript]);
        for word in ["zanzibar", "timbuktu"] {
            delete_entry(&home, word);
        }
        home.wait(days_later * 86_400_000);
        if loses_state {
            home.delete_state();
        }
        let mut context = Chat::new(&home, "new").prompt("go on where we left off").context();
        context += &home.ok(&["recent"]);
        chat.fork("forked").turn("in the fork", "ok");
        chat.call("pre-compact", json!({ "trigger": "auto" }));
        chat.boundary(&[]);
        context += &chat.start("compact");
        context += &chat.turn("after the compaction", "ok");
        has(
            &home.ok(&["import", &transcript]),
            &["0 added", "2 messages: deleted by hand; --restore"],
        );
        lacks(&(context + &home.said().concat()), &["zanzibar", "timbuktu"]);

        has(&home.ok(&["import", "--restore", &transcript]), &["2 added"]);
        chat.turn("once more", "ok");
        assert_eq!(home.said().concat().matches("zanzibar").count(), 1);
    }
}

#[test]
fn a_deletion_that_arrives_keeps_the_entry_out_of_its_own_machines_log() {
    let remote = Remote::new();
    let (laptop, desktop) = (remote.join(), remote.join());
    let mut chat = Chat::new(&desktop, "s");
    chat.unhooked_turn("about zanzibar", "ok");
    let import = ["import", &text(&chat.transcript)];
    desktop.ok(&import);
    exchange(&desktop, &laptop);
    delete_entry(&laptop, "zanzibar");
    laptop.ok(&ACCEPT);
    desktop.sync();
    has(&desktop.ok(&import), &["0 added"]);
    desktop.ok(&[&import[..], &["--restore"]].concat());
    desktop.sync();
    laptop.sync();
    assert_eq!(sorted(laptop.said()), ["about zanzibar", "ok"]);
}

#[test]
fn conflict_markers_in_any_fence_are_left_alone() {
    let (_remote, laptop, desktop) = pair();
    for fence in ["~~~", "````", "  ```"] {
        let notes = format!("{fence}text\n<<<<<<< a\nleft\n=======\nright\n>>>>>>> b\n{fence}\n");
        laptop.write(USER_FILE, &notes);
        _ = [&laptop, &desktop].map(Sandbox::sync);
        assert_eq!(desktop.read(USER_FILE), notes);
    }
}
