//! Every merge ends in a purge: what is forgotten or redacted comes back from nowhere.

use std::fs;

use crate::support::chat::Chat;
use crate::support::git::*;
use crate::support::*;
use crate::sync::merges::{exchange, pair};

#[test]
fn what_either_machine_forgets_of_a_transcript_that_both_have_stays_out() {
    for (zone, forgetter) in
        [("Pacific/Honolulu", 0), ("Pacific/Honolulu", 1), ("Europe/Paris", 0), ("Europe/Paris", 1)]
    {
        let remote = Remote::new();
        let homes = [remote.join(), remote.join().with("TZ", zone)];
        let mut chat = Chat::new(&homes[0], "s");
        ["one", "two", "three"]
            .into_iter()
            .for_each(|word| _ = chat.turn(word, &format!("{word} noted")));
        chat.turn("four", "it is zanzibar");
        homes[1].ok(&["import", &text(&chat.transcript)]);
        homes[forgetter].ok(&["forget", &homes[forgetter].id_of("it is zanzibar"), "--yes"]);
        for _ in 0..2 {
            _ = homes.each_ref().map(Sandbox::sync);
        }
        for home in &homes {
            assert_eq!(home.said().len(), 7, "{zone} {:?}", home.said());
            home.assert_stored_nowhere("zanzibar");
        }
        lacks(&remote.history(), &["zanzibar"]);
    }
}

#[test]
fn a_forgotten_pin_stays_gone_on_a_new_remote_and_can_be_pinned_again() {
    let (_remote, laptop, desktop) = pair();
    laptop.ok(&["pin", "zanzibar"]);
    exchange(&laptop, &desktop);
    laptop.ok(&["forget", "--matching", "zanzibar", "--yes"]);
    let new = Remote::new();
    _ = [&desktop, &laptop, &desktop].map(|home| home.ok(&["sync", &new.url]));
    [&laptop, &desktop].into_iter().for_each(|home| home.assert_stored_nowhere("zanzibar"));
    lacks(&new.history(), &["zanzibar"]);

    desktop.ok(&["pin", "zanzibar"]);
    exchange(&desktop, &laptop);
    assert_eq!(laptop.pins(), ["a pin", "zanzibar"]);
}

#[test]
fn a_redacted_secret_does_not_come_back_in_a_running_sessions_checkpoint() {
    let (remote, laptop, desktop) = pair();
    let mut chat = Chat::new(&desktop, "t");
    chat.turn("look at PROJ-77", "ok");
    exchange(&desktop, &laptop);
    laptop.write(CONFIG, r"redact = ['PROJ-\d+']");
    laptop.ok(&["forget", "--secrets", "--yes"]);
    laptop.sync();
    for prompt in ["one more turn", "and another"] {
        chat.turn(prompt, "done");
        exchange(&desktop, &laptop);
        [&laptop, &desktop].into_iter().for_each(|home| home.assert_stored_nowhere("PROJ-77"));
        lacks(&remote.history(), &["PROJ-77"]);
    }
    assert_eq!(laptop.said().len(), 9);
}

#[test]
fn a_log_that_is_too_large_to_send_is_still_purged_on_the_remote() {
    let (remote, laptop, _) = pair();
    laptop.ok(&["forget", "--matching", "third", "--yes"]);
    fs::OpenOptions::new()
        .write(true)
        .open(laptop.path(TODAY_LOG))
        .unwrap()
        .set_len(65 << 20)
        .unwrap();
    laptop.write(CONFIG, "recall = false");
    has(&laptop.sync(), &["was not synced", "history was replaced"]);
    lacks(&remote.history(), &["third"]);
    has(&remote.history(), &["second"]);
}

#[test]
fn a_backup_branch_is_named_and_never_fetched() {
    let (remote, laptop, _) = pair();
    remote.git(&["branch", "klaus-memory-backup", BRANCH]);
    laptop.ok(&["forget", "--matching", "third", "--yes"]);
    has(&laptop.sync(), &["also has klaus-memory-backup"]);
    laptop.sync();
    laptop.assert_stored_nowhere("third");
}

#[test]
fn a_refused_forced_push_is_told_whatever_the_remotes_name() {
    let (remote, laptop) = (Remote::new(), machine());
    remote.git(&["config", "receive.denyNonFastForwards", "true"]);
    let url = text(&remote.owner.path("clock.git"));
    fs::rename(&remote.url, &url).unwrap();
    laptop.prompt("s", "zanzibar");
    laptop.ok(&["sync", &url]);
    laptop.ok(&["forget", "--matching", "zanzibar", "--yes"]);
    laptop.prompt("s", "later");
    laptop.run(&["sync"]).refused("still holds what was forgotten");
    let desktop = machine();
    desktop.ok(&["sync", &url]);
    assert_eq!(desktop.said(), ["later"]);
}

#[test]
fn text_under_exclude_stays_on_its_machine() {
    for remote in [Remote::new(), Remote::plain()] {
        let mut laptop = machine();
        laptop.prompt("s", "harmless");
        laptop.cd("clients/acme");
        Chat::new(&laptop, "t").turn("[!important] zanzibar", "zanzibar noted");
        laptop.write(CONFIG, "exclude = [\"~/clients\"]");
        laptop.ok(&remote.sync_arguments());
        let desktop = remote.join();
        desktop.prompt("d", "[!important] from the desktop");
        _ = [&desktop, &laptop, &desktop].map(Sandbox::sync);
        assert_eq!(laptop.sync(), "Received 0 entries. Sent 0 entries.\n");
        lacks(&remote.history(), &["zanzibar", "acme"]);
        assert_eq!(desktop.said(), ["harmless", "[!important] from the desktop"]);
        assert_eq!((laptop.said().len(), laptop.pins().len()), (4, 2));

        laptop.write(CONFIG, "exclude = []");
        _ = [&laptop, &desktop].map(Sandbox::sync);
        assert_eq!((desktop.said().len(), desktop.pins().len()), (4, 2));
    }
}

#[test]
fn a_checkpoint_loses_a_forgotten_message_whose_own_entry_is_lost() {
    let remote = Remote::new();
    let (laptop, desktop) = (remote.join(), remote.join());
    let mut chat = Chat::new(&laptop, "s");
    chat.turn("is it zanzibar", "Good catch. It is timbuktu, as the map shows.");
    fs::remove_dir_all(laptop.path(".klausbot/conversations")).unwrap();
    desktop.ok(&["import", &text(&chat.transcript)]);
    desktop.ok(&["forget", "--exchange", &desktop.id_of("is it zanzibar"), "--yes"]);
    _ = [&desktop, &laptop, &desktop].map(Sandbox::sync);
    for word in ["zanzibar", "timbuktu"] {
        [&laptop, &desktop].into_iter().for_each(|home| home.assert_stored_nowhere(word));
        lacks(&remote.history(), &[word]);
    }
}

#[test]
fn a_pin_that_was_forgotten_with_no_remote_leaves_the_other_machines_checkpoint() {
    let remote = Remote::new();
    let (laptop, desktop) = (remote.join(), machine());
    laptop.prompt("s", "[!important] The code word is zanzibar");
    laptop.reply("s", "Noted.");
    desktop.ok(&["import", &text(&laptop.path(".klausbot"))]);
    desktop.ok(&["forget", "--matching", "zanzibar", "--yes"]);
    laptop.prompt("s", "and a later turn");
    laptop.reply("s", "Done.");
    laptop.sync();
    desktop.ok(&["sync", &remote.url]);
    laptop.sync();
    [&laptop, &desktop].into_iter().for_each(|home| home.assert_stored_nowhere("zanzibar"));
    lacks(&remote.history(), &["zanzibar"]);
}

#[test]
fn a_sync_that_is_killed_before_it_prunes_leaves_that_to_the_next() {
    let (remote, laptop, desktop) = pair();
    laptop.prompt("s", "zanzibar");
    exchange(&laptop, &desktop);
    fs::remove_dir_all(desktop.path(".klausbot/.sync")).unwrap();
    desktop.ok(&["pin", "something to push"]);
    laptop.ok(&["forget", "--matching", "zanzibar", "--yes"]);
    laptop.sync();

    let git = desktop.root.join("bin/git");
    let real = text(&on_path("git"));
    fs::remove_file(&git).unwrap();
    let script = format!(
        "#!/bin/sh\ncase \"$*\" in *prune=now*) kill -9 $PPID;; *) exec '{real}' \"$@\";; esac\n"
    );
    fs::write(&git, script).unwrap();
    fs::set_permissions(&git, std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
    assert!(!desktop.command(&["sync", &remote.url]).output().unwrap().status.success());

    fs::remove_file(&git).unwrap();
    std::os::unix::fs::symlink(real, git).unwrap();
    desktop.sync();
    desktop.assert_stored_nowhere("zanzibar");
}

#[test]
fn a_checkpoint_that_forget_removed_is_no_damage_when_its_session_goes_on_elsewhere() {
    for forgetting_arrives_first in [false, true] {
        let (_remote, laptop, desktop) = pair();
        desktop.prompt("t", "about zanzibar");
        desktop.reply("t", "zanzibar is noted");
        exchange(&desktop, &laptop);
        laptop.ok(&["forget", "--matching", "zanzibar", "--yes"]);
        desktop.prompt("t", "about herons");
        desktop.reply("t", "herons are noted");
        let (first, second) =
            if forgetting_arrives_first { (&laptop, &desktop) } else { (&desktop, &laptop) };
        for home in [first, second, first] {
            let synced = home.run(&["sync"]).ok();
            lacks(&(synced.stdout + &synced.stderr), &["was missing"]);
        }
        for home in [&laptop, &desktop] {
            home.assert_stored_nowhere("zanzibar");
            let checkpoints = home.files(".klausbot/checkpoints").into_values().flatten().collect();
            has(&String::from_utf8(checkpoints).unwrap(), &["about herons"]);
        }
    }
}
