//! The remote is encrypted unless this machine's person says otherwise.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use crate::migrate::released_home::released_home;
use crate::support::chat::Chat;
use crate::support::git::*;
use crate::support::terminal::Terminal;
use crate::support::*;
use crate::sync::merges::{exchange, outside_state, pair, pair_on};

fn without_passphrase(mut home: Sandbox) -> Sandbox {
    home.env.remove(PASSPHRASE_VARIABLE);
    home
}

#[test]
fn the_remote_shows_no_word_project_or_day() {
    let (remote, laptop, desktop) = pair();
    Chat::new(&laptop, "session-one").turn("about zanzibar", "ok");
    exchange(&laptop, &desktop);
    has(&remote.history(), &["zanzibar"]);
    let seconds = laptop.now().as_second().to_string();
    let words =
        ["zanzibar", "session-one", "~/app", "2026-", "USER.md", "conversations", &seconds[..7]];
    lacks(&remote.visible(), &words);
    for home in [laptop, desktop] {
        home.assert_stored_nowhere(PASSPHRASE);
    }
}

#[test]
fn a_terminal_asks_each_machine_once() {
    let remote = Remote::new();
    let [laptop, desktop] = [machine(), machine()].map(without_passphrase);
    laptop.prompt("s", "hello");
    let questions = [&["Choose a passphrase", "Once more"][..], &["The remote's passphrase"]];
    for (home, questions) in [&laptop, &desktop].into_iter().zip(questions) {
        let mut terminal = Terminal::open(home, &home.binary, &["sync", &remote.url]);
        for question in questions {
            terminal.wait_for(question);
            terminal.wait_until_still();
            terminal.press(&format!("{PASSPHRASE}\r"));
        }
        let shown = terminal.finish();
        lacks(&shown, &[PASSPHRASE]);
        assert_eq!(
            shown.contains("Without the passphrase, or a machine that has joined"),
            questions.len() == 2
        );
    }
    desktop.prompt("t", "and back");
    exchange(&desktop, &laptop);
    assert_eq!(laptop.said(), ["hello", "and back"]);
}

#[test]
fn a_missing_or_wrong_passphrase_changes_nothing() {
    let (remote, ..) = pair();
    let (empty, tip) = (Remote::new(), remote.tip());
    let home = without_passphrase(machine());
    home.prompt("s", "unsent");
    let before = outside_state(&home);
    home.run(&["sync", &empty.url]).refused("a new remote needs a passphrase");
    home.run(&["sync", &remote.url]).refused("needs its passphrase");
    home.run(&["sync", &remote.url, "--plain"]).refused("is encrypted");
    let home = home.with(PASSPHRASE_VARIABLE, "wrong");
    home.run(&["sync", &remote.url]).refused("the passphrase is wrong");
    assert_eq!((outside_state(&home), remote.tip(), empty.tip()), (before, tip, None));
}

#[test]
fn a_file_that_was_altered_swapped_or_planted_is_refused() {
    fn flip(owner: &Sandbox, name: &str) {
        let mut bytes = fs::read(owner.path(name)).unwrap();
        *bytes.last_mut().unwrap() ^= 1;
        owner.write(name, bytes);
    }
    fn rename(owner: &Sandbox, names: &[&str]) {
        for pair in names.windows(2) {
            fs::rename(owner.path(pair[1]), owner.path(pair[0])).unwrap();
        }
    }
    const FIRST: &str = "app/000/0/0.age";
    const LAST: &str = "app/000/0/1.age";
    let changes: [fn(&Sandbox); 10] = [
        |owner| flip(owner, FIRST),
        |owner| flip(owner, LAST),
        |owner| flip(owner, "app/key.age"),
        |owner| rename(owner, &["aside", FIRST, LAST, "aside"]),
        |owner| rename(owner, &["aside", FIRST]),
        |owner| rename(owner, &["app/000/0/2.age", LAST]),
        |owner| _ = fs::copy(owner.path(FIRST), owner.path("app/000/0/2.age")),
        |owner| _ = owner.write("app/identity/SOUL.md", "planted"),
        |owner| _ = owner.write("app/klaus-sync", "format 2\nplain\n"),
        |owner| _ = owner.write("app/klaus-sync", "format 2\nencrypted\nplanted\n"),
    ];
    let (remote, laptop, desktop) = pair();
    laptop.prompt("s", "fourth");
    laptop.sync();
    desktop.prompt("t", "unsent");
    let (sound, before) = (remote.tip().unwrap(), outside_state(&desktop));
    for change in changes {
        remote.tamper(change);
        let tip = remote.tip();
        desktop.run(&["sync"]).refused("altered");
        machine().run(&["sync", &remote.url]).refused("altered");
        assert_eq!((outside_state(&desktop), remote.tip()), (before.clone(), tip));
        remote.reset_to(&sound);
    }
    exchange(&desktop, &laptop);
    assert_eq!(laptop.said().len(), 5);
}

#[test]
fn a_remote_cannot_talk_a_machine_into_plain_text_or_a_strangers_key() {
    let (remote, laptop, _) = pair();
    laptop.prompt("s", "zanzibar");
    let before = outside_state(&laptop);
    for (flags, error) in [(&["--plain"][..], "holds plain text"), (&[], "no longer fits")] {
        remote.git(&["update-ref", "-d", &format!("refs/heads/{BRANCH}")]);
        let stranger = machine().with(PASSPHRASE_VARIABLE, "the stranger's own");
        stranger.prompt("x", "planted");
        stranger.ok(&[&["sync", &remote.url], flags].concat());
        let tip = remote.tip();
        laptop.run(&["sync"]).refused(error);
        assert_eq!((outside_state(&laptop), remote.tip()), (before.clone(), tip));
    }
    remote.git(&["update-ref", "-d", &format!("refs/heads/{BRANCH}")]);
    without_passphrase(laptop).sync();
    lacks(&remote.visible(), &["zanzibar"]);
    assert_eq!(remote.join().said().len(), 4);
}

#[test]
fn plain_text_is_each_machines_own_choice() {
    let (remote, laptop, _) = pair_on(Remote::plain());
    let late = without_passphrase(machine());
    late.prompt("t", "zanzibar");
    for arguments in [&["sync", &remote.url][..], &["sync"]] {
        late.run(arguments).refused("nothing was sent");
    }
    assert_eq!(late.said().len(), 4);
    lacks(&remote.visible(), &["zanzibar"]);
    has(&late.ok(&["sync", "--plain"]), &["plain text"]);
    has(&remote.visible(), &["zanzibar"]);

    let elsewhere = Remote::new();
    late.run(&["sync", &elsewhere.url]).refused("needs a passphrase");
    has(&laptop.ok(&["sync", "--new-passphrase"]), &["it held plain text"]);
    lacks(&remote.visible(), &["zanzibar", "third"]);
    late.run(&["sync"]).refused("needs its passphrase");
}

#[test]
fn a_machine_that_has_joined_sets_a_new_passphrase() {
    let (remote, laptop, desktop) = pair();
    let laptop = laptop.with(PASSPHRASE_VARIABLE, "another");
    has(&laptop.ok(&["sync", "--new-passphrase"]), &["opened with the old passphrase"]);
    let desktop = without_passphrase(desktop);
    desktop.prompt("t", "afterwards");
    desktop.sync();
    lacks(&remote.history(), &["third"]);
    machine().run(&["sync", &remote.url]).refused("the passphrase is wrong");
    let late = machine().with(PASSPHRASE_VARIABLE, "another");
    late.ok(&["sync", &remote.url]);
    assert_eq!(late.said().len(), 4);
}

/// Has the machine's git kill the sync at its call with this number: just before it, or just after.
fn kill_at(home: &Sandbox, call: usize, is_after: bool) {
    let (git, counter) = (home.root.join("bin/git"), text(&home.write("calls", "0\n")));
    let real = format!("'{}' \"$@\"", text(&on_path("git")));
    let last = if is_after { &real } else { "true" };
    let script = format!(
        "#!/bin/sh\nread n < '{counter}'; echo $((n + 1)) > '{counter}'\n[ $n = {call} ] || exec {real}\ncase \"$*\" in *fast-import*|*cat-file*) ;; *) {last};; esac\nkill -9 $PPID\n"
    );
    fs::remove_file(&git).unwrap();
    fs::write(&git, script).unwrap();
    fs::set_permissions(&git, PermissionsExt::from_mode(0o755)).unwrap();
}

#[test]
fn the_released_plain_remote_converts_whole_wherever_that_is_killed() {
    for step in 0.. {
        let (home, remote) = released_home();
        Chat::new(&home, "cart").end();
        kill_at(&home, step / 2, step % 2 == 1);
        let was_killed = home.run(&["sync"]).code.is_none();
        let git = home.root.join("bin/git");
        fs::remove_file(&git).and_then(|()| symlink(on_path("git"), git)).unwrap();
        home.sync();
        lacks(&remote.visible(), &["Carts expire", "conversations"]);
        let new = remote.join();
        assert_eq!((new.said(), new.pins()), (home.said(), home.pins()), "step {step}");
        assert_eq!((new.said().len(), new.read(USER_FILE)), (21, home.read(USER_FILE)));
        if !was_killed {
            return assert!(step > 10);
        }
    }
}

#[test]
fn a_released_machine_that_upgrades_later_sends_what_it_had_not() {
    let (home, remote) = released_home();
    let home = without_passphrase(home);
    let tip = remote.tip();
    home.run(&["sync"]).refused("nothing was sent");
    assert_eq!(remote.tip(), tip);

    let (later, _) = released_home();
    later.write(".klausbot/.sync/remote", &remote.url);
    let first = remote.join();
    first.prompt("new", "[!important] after the conversion");
    first.sync();
    lacks(&later.sync(), &["Note", "by hand"]);
    first.sync();
    assert_eq!((first.said().len(), first.pins().len()), (22, 8));
    assert_eq!(sorted(first.said()), sorted(later.said()));
    assert_eq!(first.read(USER_FILE), later.read(USER_FILE));
    lacks(&remote.visible(), &["The reminder is added"]);
}

#[test]
#[ignore = "needs the age program"]
fn the_standard_age_tool_reads_the_remote_by_the_manuals_steps() {
    let (remote, laptop, desktop) = pair();
    for (home, word) in [(&desktop, "zanzibar"), (&laptop, "timbuktu")] {
        Chat::new(home, word).turn(&format!("[!important] {word}"), "ok");
        exchange(&laptop, &desktop);
    }
    let manual = fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/docs/sync.md")).unwrap();
    let steps = manual.split("```").find(|block| block.contains("age --decrypt")).unwrap();
    let steps =
        steps.trim_start_matches("sh").replace("git@github.com:you/memory.git", &remote.url);
    let reader = machine();
    for tool in ["age", "tar", "gzip", "cat", "rm", "mkdir", "find"] {
        symlink(on_path(tool), reader.root.join("bin").join(tool)).unwrap();
    }
    let mut terminal = Terminal::open(&reader, &on_path("sh"), &["-ec", &steps]);
    terminal.wait_for("passphrase");
    terminal.wait_until_still();
    terminal.press(&format!("{PASSPHRASE}\r"));
    terminal.finish();
    for file in [TODAY_LOG, PINS, USER_FILE] {
        assert_eq!(reader.read(&file.replace(".klausbot", "app/memory")), laptop.read(file));
    }
}
