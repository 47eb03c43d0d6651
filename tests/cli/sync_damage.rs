//! Only a person deletes: `sync` brings back what damage has taken, and merges edits whole.

use std::fs;

use crate::support::chat::Chat;
use crate::support::git::*;
use crate::support::*;
use crate::sync::{exchange, pair};

const ACCEPT: &str = "--accept-deletions";

fn without_entry(log: &str, word: &str) -> String {
    log.split_inclusive("\n---\n\n").filter(|entry| !entry.contains(word)).collect()
}

#[test]
fn a_machine_that_lost_its_logs_and_imported_one_transcript_deletes_nothing() {
    for (days, forgets) in [(5, false), (5, true), (1, false)] {
        let remote = Remote::new();
        let (laptop, desktop) = (remote.join(), remote.join());
        let mut transcript = String::new();
        for day in 1..=days {
            laptop.set_time(&format!("2026-01-0{day}T10:00:00Z"));
            laptop.prompt("other", &format!("other {day}"));
            let mut chat = Chat::new(&laptop, &format!("s{day}"));
            chat.turn(&format!("question {day}"), "answer");
            transcript = text(&chat.transcript);
        }
        exchange(&laptop, &desktop);
        if forgets {
            laptop.ok(&["forget", "--matching", "other 2", "--yes"]);
        }
        let expected = sorted(laptop.said());
        fs::remove_dir_all(laptop.path(".klausbot/conversations")).unwrap();
        laptop.ok(&["import", &transcript]);
        has(&laptop.sync(), &["was missing", "brought back", ACCEPT]);
        desktop.sync();
        assert_eq!([sorted(laptop.said()), sorted(desktop.said())], [expected.clone(), expected]);
    }
}

#[test]
fn a_file_that_is_torn_or_zeroed_anywhere_is_mended() {
    let (_remote, laptop, desktop) = pair();
    for file in [TODAY_LOG, PINS, USER_FILE] {
        let whole = laptop.read(file);
        let is_in_line = |at: &usize| !whole[at - 1..=*at].contains('\n');
        for (number, at) in (2..whole.len()).filter(is_in_line).step_by(whole.len() / 9).enumerate()
        {
            let zeros = "\0".repeat(if number % 2 == 0 { 0 } else { whole.len() - at + 4 });
            laptop.write(file, whole[..at].to_owned() + &zeros);
            has(&laptop.sync(), &["torn or zeroed"]);
            assert_eq!(laptop.read(file), whole, "at {at}");
        }
    }
    let log = laptop.read(TODAY_LOG);
    laptop.write(TODAY_LOG, log[..log.find("cond").unwrap()].to_owned() + &"\0".repeat(200));
    laptop.wait(5_000);
    laptop.prompt("new", "afterwards");
    exchange(&laptop, &desktop);
    assert_eq!(desktop.said()[1..], ["second", "third", "afterwards"]);
}

#[test]
fn a_file_that_is_torn_in_its_first_lines_and_then_added_to_is_mended() {
    let (_remote, laptop, desktop) = pair();
    let cuts = [
        (TODAY_LOG, "ation"),
        (TODAY_LOG, " Log"),
        (TODAY_LOG, ":15"),
        (PINS, "tant"),
        (PINS, "app"),
    ];
    for (number, (file, before)) in cuts.into_iter().enumerate() {
        let (said, pins, whole) = (laptop.said().len(), laptop.pins().len(), laptop.read(file));
        laptop.write(file, &whole[..whole.find(before).unwrap()]);
        laptop.prompt("new", &format!("[!important] afterwards {number}"));
        exchange(&laptop, &desktop);
        assert_eq!((desktop.said().len(), desktop.pins().len()), (said + 1, pins + 1), "{before}");
    }
}

#[test]
fn forgetting_the_entry_in_which_a_log_is_torn_deletes_none_of_those_after_it() {
    let cuts =
        [("d more", 0), ("d more", 1), (":", 1), ("\n<!--", 1), (" session=", 1), ("ser:**", 1)];
    for (before, forgetter) in cuts {
        let (_remote, laptop, desktop) = pair();
        let start = laptop.read(TODAY_LOG).len();
        for said in ["zanzibar and more", "last"] {
            laptop.prompt("s", said);
        }
        exchange(&laptop, &desktop);
        let log = laptop.read(TODAY_LOG);
        laptop.write(TODAY_LOG, &log[..start + log[start..].find(before).unwrap()]);
        [&laptop, &desktop][forgetter].ok(&["forget", "--matching", "zanzibar", "--yes"]);
        _ = [&desktop, &laptop, &desktop].map(Sandbox::sync);
        for home in [laptop, desktop] {
            assert_eq!(home.said()[2..], ["third", "last"], "{before}");
        }
    }
}

#[test]
fn an_import_into_a_torn_log_deletes_nothing_that_the_tear_took() {
    let (_remote, laptop, desktop) = pair();
    let cuts = ["cond", ":15", "\n<!--", " session=", "ser:**", "\n\n---"];
    for (number, before) in cuts.into_iter().flat_map(|before| [before; 2]).enumerate() {
        let (mut expected, log) = (laptop.said(), laptop.read(TODAY_LOG));
        let zeros = "\0".repeat(number % 2 * 200);
        let first_end = log.find("a pin").unwrap();
        let at = first_end + log[first_end..].find(before).unwrap();

        laptop.write(TODAY_LOG, log[..at].to_owned() + &zeros);
        let mut chat = Chat::new(&laptop, &format!("unhooked-{number}"));
        let turn = [format!("question {number}"), format!("answer {number}")];
        chat.unhooked_turn(&turn[0], &turn[1]);
        laptop.ok(&["import", &text(&chat.transcript)]);
        exchange(&laptop, &desktop);
        expected.extend(turn);
        assert_eq!(desktop.said(), expected, "{before:?} and {} zeros", zeros.len());
    }
}

#[test]
fn forgetting_the_pin_in_which_their_file_is_torn_deletes_none_of_those_after_it() {
    for forgetter in 0..2 {
        let (_remote, laptop, desktop) = pair();
        for note in ["zanzibar", "a later pin"] {
            laptop.ok(&["pin", note]);
        }
        exchange(&laptop, &desktop);
        let pins = laptop.read(PINS);
        laptop.write(PINS, &pins[..pins.find("zanzibar").unwrap() + "zanzibar (2026".len()]);
        [&laptop, &desktop][forgetter].ok(&["forget", "--matching", "zanzibar", "--yes"]);
        _ = [&desktop, &laptop, &desktop].map(Sandbox::sync);
        assert_eq!([laptop.pins(), desktop.pins()], [["a pin", "a later pin"]; 2]);
    }
}

#[test]
fn a_pin_that_is_torn_after_its_words_is_forgotten_with_its_entry() {
    for (kept, after) in [(" (", ""), (" (20", "\0\0\0\0\0"), (" (2026-01-29, user) <!-", "")] {
        for forgetter in 0..2 {
            let (_remote, laptop, desktop) = pair();
            laptop.prompt("s", "[!important] zanzibar");
            let pins = laptop.read(PINS);
            let words = &pins[..pins.rfind(" (2026").unwrap()];
            laptop.write(PINS, [words, kept, after].concat());
            desktop.write(TODAY_LOG, laptop.read(TODAY_LOG));
            let home = [&laptop, &desktop][forgetter];
            home.ok(&["forget", "--exchange", &home.id_of("[!important] zanzibar"), "--yes"]);
            _ = [&desktop, &laptop, &desktop].map(Sandbox::sync);
            [laptop, desktop].iter().for_each(|home| home.assert_stored_nowhere("zanzibar"));
        }
    }
}

#[test]
fn an_edit_in_a_torn_log_is_kept_and_a_conflict_copy_hides_no_damage() {
    let (_remote, laptop, desktop) = pair();
    let (log, pins) = (laptop.read(TODAY_LOG), laptop.read(PINS));
    laptop.ok(&["pin", "a later pin"]);
    exchange(&laptop, &desktop);
    let edited = log.replace("second", "second, edited");
    laptop.write(TODAY_LOG, &edited[..edited.find("hird").unwrap()]);
    laptop.write(".klausbot/important 2.md", &pins);
    laptop.write(PINS, pins[..pins.find("in (").unwrap()].to_owned() + &"\0".repeat(64));
    exchange(&laptop, &desktop);
    has(&desktop.said().join("|"), &["second, edited", "|third"]);
    assert_eq!(desktop.pins(), ["a pin", "a later pin"]);
}

#[test]
fn a_redaction_neither_undoes_a_deletion_nor_hides_a_loss() {
    for (redacter, is_damage) in [(0, false), (1, false), (1, true)] {
        let (_remote, laptop, desktop) = pair();
        let backup = laptop.read(TODAY_LOG);
        laptop.prompt("s", "look at PROJ-77");
        exchange(&laptop, &desktop);
        let homes = [&laptop, &desktop];
        homes[redacter].write(CONFIG, r"redact = ['PROJ-\d+']");
        homes[redacter].ok(&["forget", "--secrets", "--yes"]);
        let log = fs::File::options().write(true).open(laptop.write(TODAY_LOG, backup)).unwrap();
        if is_damage {
            log.set_modified(std::time::UNIX_EPOCH).unwrap();
        }
        _ = [&desktop, &laptop, &desktop].map(Sandbox::sync);
        for home in homes {
            assert_eq!(home.said().concat().contains("look at"), is_damage, "{redacter}");
        }
    }
}

#[test]
fn a_large_deletion_is_shown_and_travels_only_when_it_is_accepted() {
    let (_remote, laptop, desktop) = pair();
    (0..21).for_each(|number| _ = laptop.prompt("s", &format!("noise {number}")));
    exchange(&laptop, &desktop);
    let delete = || {
        laptop.write(TODAY_LOG, without_entry(&laptop.read(TODAY_LOG), "noise"));
    };
    delete();
    has(
        &laptop.ok(&["sync", "--dry-run"]),
        &["lacked 21 entries", "would be brought back", ACCEPT],
    );
    laptop.sync();
    assert_eq!(laptop.said().len(), 24);

    delete();
    fs::remove_file(laptop.path(".klausbot/identity/SOUL.md")).unwrap();
    has(&laptop.ok(&["sync", ACCEPT]), &["22 removals"]);
    desktop.sync();
    assert_eq!(
        (desktop.said().len(), desktop.read(".klausbot/identity/SOUL.md")),
        (3, String::new())
    );

    // What went is kept for 30 days, where `forget` reaches it.
    let kept = || {
        desktop
            .files(".klausbot/.sync/removed")
            .into_values()
            .map(|bytes| String::from_utf8(bytes).unwrap())
            .collect::<String>()
    };
    has(&kept(), &["noise 7", "noise 20"]);
    desktop.ok(&["forget", "--matching", "noise 20", "--yes"]);
    desktop.assert_stored_nowhere("noise 20");
    let folder = fs::read_dir(desktop.path(".klausbot/.sync/removed"))
        .unwrap()
        .next()
        .unwrap()
        .unwrap()
        .path();
    has(&desktop.ok(&["import", &text(&folder)]), &["Took 20 entries"]);
    desktop.set_time("2026-03-01T10:00:00Z");
    desktop.sync();
    assert_eq!(kept(), "");
}

#[test]
fn unpinning_many_is_no_damage() {
    let (_remote, laptop, desktop) = pair();
    laptop.write(PINS, (0..30).map(|number| format!("- note {number}\n")).collect::<String>());
    exchange(&laptop, &desktop);
    let ids = column(&laptop.list(&["pins"]), "id");
    laptop.ok(&[&["unpin"][..], &Vec::from_iter(ids.iter().map(String::as_str))].concat());
    exchange(&laptop, &desktop);
    assert!(desktop.pins().is_empty());
}

#[test]
fn a_backup_that_is_put_back_deletes_nothing() {
    for (folder, pushes) in [(".klausbot", 1), (".klausbot", 3), (".klausbot/conversations", 0)] {
        let (remote, laptop, desktop) = pair();
        laptop.set_time("2026-01-30T10:00:00Z");
        laptop.prompt("s", "on the next day");
        laptop.sync();
        let backup = (laptop.files(folder), remote.git(&["rev-parse", BRANCH]));
        laptop.reply("s", "after the backup");
        exchange(&laptop, &desktop);

        assert_eq!(laptop.said().len(), 5);
        fs::remove_dir_all(laptop.path(folder)).unwrap();
        backup.0.iter().for_each(|(path, bytes)| _ = laptop.write(&text(path), bytes));
        if pushes > 0 {
            remote.git(&["update-ref", &format!("refs/heads/{BRANCH}"), backup.1.trim()]);
        }
        for push in 0..pushes {
            laptop.prompt("t", &format!("push {push}"));
            laptop.sync();
        }
        exchange(&laptop, &desktop);
        assert!(
            [&laptop, &desktop].iter().all(|home| home.said().contains(&"after the backup".into())),
            "{folder}"
        );
    }
}

#[test]
fn a_commit_by_hand_that_removes_a_file_is_no_wish() {
    let (remote, laptop, desktop) = pair();
    remote.tamper(|owner| fs::remove_dir_all(owner.path("app/conversations")).unwrap());
    has(&laptop.sync(), &["on the remote", "was missing", "kept here"]);
    desktop.sync();
    assert_eq!((laptop.said().len(), desktop.said().len()), (3, 3));
}

#[test]
fn a_merge_keeps_items_whole_under_their_headings_and_both_edits_of_an_entry() {
    let (_remote, laptop, desktop) = pair();
    laptop.write(USER_FILE, "# User\n\n## Work\n- Rust\n\n## Home\n- Tea\n");
    laptop.prompt("s", "one\ntwo\nthree\nfour\nfive");
    exchange(&laptop, &desktop);
    for (home, place) in [(&laptop, "Staging"), (&desktop, "Production")] {
        home.write(
            PINS,
            format!(
                "{}- {place}:\n  never deploy on Fridays\n- {place} hosts\n  - are in Oslo\n",
                home.read(PINS)
            ),
        );
    }
    laptop.write(USER_FILE, "# User\n\n## Home\n- Tea\n\n## Work\n- Rust\n");
    desktop.edit(USER_FILE, "- Rust\n", "- Rust\n- Vim\n");
    laptop.edit(TODAY_LOG, "\ntwo\n", "\n");
    desktop.edit(TODAY_LOG, "\nfive\n", "\nfive, mended\n");

    lacks(&exchange(&laptop, &desktop), &["both"]);
    for place in ["Staging", "Production"] {
        has(
            &laptop.read(PINS),
            &[&format!(
                "- {place}:\n  never deploy on Fridays\n- {place} hosts\n  - are in Oslo\n"
            )],
        );
    }
    has(&laptop.read(USER_FILE), &["## Home\n- Tea\n", "## Work\n- Rust\n- Vim\n"]);
    assert_eq!(laptop.said()[3], "one\nthree\nfour\nfive, mended");
}

#[test]
fn of_two_ends_for_one_pin_the_later_holds() {
    let (_remote, laptop, desktop) = pair();
    laptop.ok(&["pin", "--until", "2026-03-01", "a pin"]);
    desktop.ok(&["pin", "--until", "2026-02-01", "a pin"]);
    let report = exchange(&laptop, &desktop);
    has(&report, &["the later holds: it ends after 2026-03-01"]);
    lacks(&report, &["both versions"]);
    assert_eq!(column(&laptop.list(&["pins"]), "until"), ["2026-03-01"]);
}

#[test]
fn a_config_that_cannot_be_read_is_not_sent() {
    let (_remote, laptop, desktop) = pair();
    desktop.write(CONFIG, "exclude = [\"~/clients\"");
    has(&desktop.sync(), &["config.toml was not sent", "doctor"]);
    laptop.sync();
    assert_eq!(laptop.read(CONFIG), "");
}

#[test]
fn a_remote_that_cannot_be_read_costs_no_cache_whatever_its_name() {
    let (remote, laptop) = (Remote::new(), machine());
    let url = text(&remote.owner.path("broken-object-sync.git"));
    fs::rename(&remote.url, &url).unwrap();
    laptop.ok(&["sync", &url]);
    fs::remove_dir_all(&url).unwrap();
    let cache = laptop.files(".klausbot/state/sync.git");
    laptop.run(&["sync"]).refused("cannot read");
    assert_eq!(laptop.files(".klausbot/state/sync.git"), cache);
}

#[test]
fn a_remote_with_the_newer_hash_syncs() {
    let (owner, laptop, desktop) = (machine(), machine(), machine());
    let url = text(&owner.path("remote.git"));
    owner.git(&["init", "--quiet", "--bare", "--object-format=sha256", &url]);
    laptop.prompt("s", "hello");
    _ = [&laptop, &desktop].map(|home| home.ok(&["sync", &url]));
    assert_eq!(desktop.said(), ["hello"]);
}
