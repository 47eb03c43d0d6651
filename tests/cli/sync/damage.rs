//! `sync` and `import` bring back what damage has taken, and `sync` merges edits whole.

use std::fs;

use crate::support::chat::Chat;
use crate::support::git::*;
use crate::support::*;
use crate::sync::merges::{exchange, pair, pair_on};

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
        has(&laptop.sync(), &["was restored"]);
        desktop.sync();
        assert_eq!([sorted(laptop.said()), sorted(desktop.said())], [expected.clone(), expected]);
    }
}

#[test]
fn a_file_that_is_zeroed_anywhere_is_restored() {
    let (_remote, laptop, desktop) = pair();
    for file in [TODAY_LOG, PINS, USER_FILE] {
        let whole = laptop.read(file);
        for (number, at) in (0..whole.len() - 4).step_by(whole.len() / 9).enumerate() {
            let end = if number % 2 == 0 { whole.len() } else { whole.len().min(at + 40) };
            laptop.write(file, [&whole[..at], &"\0".repeat(end - at), &whole[end..]].concat());
            let report = laptop.sync();
            assert_eq!(laptop.read(file), whole, "at {at}");
            has(&report, &["was restored", "Sent 0 entries.\n"]);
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
fn half_a_pin_is_no_pin_and_does_not_outlast_forgetting() {
    for forgets_first in [true, false] {
        let (_remote, laptop, desktop) = pair();
        laptop.prompt("s", "a rule\n[!important] deploy on Fridays only with a review");
        exchange(&laptop, &desktop);
        let whole = laptop.read(PINS);
        laptop.write(PINS, whole[..whole.find(" only").unwrap()].to_owned() + &"\0".repeat(64));
        assert_eq!(laptop.pins(), ["a pin"]);
        if !forgets_first {
            laptop.sync();
        }
        let rule = laptop.entries().pop().unwrap();
        laptop.ok(&["forget", rule["id"].as_str().unwrap(), "--yes"]);
        laptop.assert_stored_nowhere("Fridays");
        exchange(&laptop, &desktop);
        laptop.assert_stored_nowhere("Fridays");
    }
}

#[test]
fn half_an_entry_that_fills_a_new_remote_gives_way_to_the_whole() {
    let (_remote, laptop, desktop) = pair();
    let log = laptop.read(TODAY_LOG);
    laptop.write(TODAY_LOG, &log[..log.find("ird").unwrap()]);
    let new_remote = Remote::new();
    laptop.ok(&new_remote.sync_arguments());
    desktop.ok(&new_remote.sync_arguments());
    laptop.ok(&["sync", "--restore"]);
    assert_eq!([&laptop.said()[2], &desktop.said()[2]], ["third", "third"]);
}

#[test]
fn an_entry_that_is_redacted_on_one_machine_and_edited_on_another_stays_single() {
    let (remote, laptop, desktop) = pair();
    laptop.prompt("s", "a long first line\nand swordfish");
    exchange(&laptop, &desktop);
    let bystander = remote.join();
    laptop.write(CONFIG, "redact = ['swordfish']\n");
    laptop.ok(&["forget", "--secrets", "--yes"]);
    desktop.edit(TODAY_LOG, "a long first line", "a line");
    exchange(&desktop, &laptop);
    lacks(&bystander.sync(), &["both"]);
    assert_eq!(bystander.said()[3], "a line\nand [redacted:custom]");
}

#[test]
fn a_command_that_rewrites_a_zeroed_file_does_not_hide_the_loss() {
    let (_remote, laptop, desktop) = pair();
    laptop.ok(&["pin", "a later pin"]);
    exchange(&laptop, &desktop);
    for (file, word) in [(TODAY_LOG, "cond"), (PINS, "later")] {
        let whole = laptop.read(file);
        laptop.write(file, whole[..whole.find(word).unwrap()].to_owned() + &"\0".repeat(64));
    }
    let mut chat = Chat::new(&laptop, "unhooked");
    chat.unhooked_turn("question", "answer");
    laptop.ok(&["import", &text(&chat.transcript)]);
    laptop.ok(&["pin", "one more"]);
    lacks(&laptop.sync(), &["deleted by hand"]);
    desktop.sync();
    for home in [laptop, desktop] {
        assert_eq!(sorted(home.said())[2..], ["question", "second", "third"]);
        assert_eq!(sorted(home.pins()), ["a later pin", "a pin", "one more"]);
    }
}

#[test]
fn import_restores_a_lost_log_though_the_state_knows_its_records() {
    let losses: [fn(&str) -> Option<String>; 4] = [
        |_| None,
        |_| Some(String::new()),
        |log| Some(log[..log.find("wo\n").unwrap()].to_owned() + &"\0".repeat(300)),
        |log| Some("\0".repeat(log.len())),
    ];
    for (number, lose) in losses.into_iter().enumerate() {
        let home = Sandbox::new();
        let mut chat = Chat::new(&home, "s");
        for (prompt, reply) in [("one", "first"), ("two", "second"), ("three", "third")] {
            chat.turn(prompt, reply);
        }
        chat.end();
        let said = home.said();
        match lose(&home.read(TODAY_LOG)) {
            Some(rest) => _ = home.write(TODAY_LOG, rest),
            None => fs::remove_file(home.path(TODAY_LOG)).unwrap(),
        }
        home.prompt("other", "afterwards");
        home.ok(&["import", &text(&chat.transcript)]);
        assert_eq!(sorted(home.said())[1..], sorted(said), "loss {number}");
        has(&home.ok(&["import", &text(&chat.transcript)]), &[": 0 added"]);
    }
}

#[test]
fn forgetting_reaches_a_log_that_another_machine_has_archived() {
    let (_remote, laptop, desktop) = pair();
    laptop.write(".klausbot/conversations/2026/2026-01-29.md", laptop.read(TODAY_LOG));
    desktop.ok(&["forget", "--matching", "third", "--yes"]);
    exchange(&desktop, &laptop);
    laptop.assert_stored_nowhere("third");
}

#[test]
fn a_restored_remote_undoes_no_edit_and_no_unpin() {
    let (remote, laptop, desktop) = pair();
    let (backup, stale) = (remote.tip().unwrap(), remote.join());
    laptop.edit(USER_FILE, "two\n", "two and a half\nfour\n");
    laptop.edit(TODAY_LOG, "second", "sec");
    laptop.ok(&["unpin", &column(&laptop.list(&["pins"]), "id")[0]]);
    exchange(&laptop, &desktop);
    remote.reset_to(&backup);
    stale.prompt("t", "from the stale one");
    _ = [&stale, &desktop, &laptop, &stale].map(Sandbox::sync);
    for home in [laptop, desktop, stale] {
        assert_eq!(home.read(USER_FILE), "# User\n\none\ntwo and a half\nfour\nthree\n");
        assert_eq!(home.said()[1..], ["sec", "third", "from the stale one"]);
        assert!(home.pins().is_empty());
    }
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
        laptop.ok(&["sync", "--restore"]);
        exchange(&laptop, &desktop);
        assert!(
            [&laptop, &desktop].iter().all(|home| home.said().contains(&"after the backup".into())),
            "{folder}"
        );
    }
}

#[test]
fn a_commit_by_hand_that_removes_a_file_is_no_wish() {
    let (remote, laptop, desktop) = pair_on(Remote::plain());
    remote.tamper(|owner| fs::remove_dir_all(owner.path("app/conversations")).unwrap());
    has(&laptop.sync(), &["Sent 3 entries"]);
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
    has(&desktop.sync(), &["config.toml was not synced", "doctor"]);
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
