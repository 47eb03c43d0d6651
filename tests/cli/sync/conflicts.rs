//! Data homes that are synced by other means.

use crate::support::git::*;
use crate::support::*;

const PASTED: &str = "fix this:\n<<<<<<< HEAD\nleft\n=======\nright\n>>>>>>> theirs";
const SHARED: &str = "one\ntwo\nthree\nfour\nfive";

/// Two homes that began alike, and then each said, pinned and noted something.
fn diverged(in_between: impl FnOnce(&Sandbox), minutes_apart: i64) -> [Sandbox; 2] {
    let homes = [machine(), machine()];
    homes.iter().for_each(|home| _ = home.prompt("s", PASTED));
    in_between(&homes[0]);
    for (home, name, minutes) in [(&homes[0], "left", 1), (&homes[1], "right", 1 + minutes_apart)] {
        home.wait(60_000 * minutes);
        home.prompt(name, &format!("{name}ward\n{SHARED}\n[!important] pinned {name}"));
        home.reply(name, "ok");
        home.write(USER_FILE, format!("# User\nlikes {name}\n"));
    }
    homes
}

#[track_caller]
fn assert_has_both_sides(home: &Sandbox) {
    let prompts =
        ["left", "right"].map(|name| format!("{name}ward\n{SHARED}\n[!important] pinned {name}"));
    assert_eq!(
        sorted(home.said()),
        sorted(vec![
            PASTED.to_owned(),
            prompts[0].clone(),
            prompts[1].clone(),
            "ok".into(),
            "ok".into()
        ])
    );
    assert_eq!(sorted(home.pins()), ["pinned left", "pinned right"]);
    let context = home.ok(&["context"]);
    for text in [
        "likes left",
        "likes right",
        "User: leftward",
        "User: rightward",
        "- pinned right",
        "<<<<<<<",
        "=======",
        ">>>>>>>",
    ] {
        assert_eq!(context.matches(text).count(), 1, "{text} in {context}");
    }
    ["leftward", "rightward"]
        .into_iter()
        .for_each(|word| assert_eq!(home.list(&["search", word]).len(), 1));
}

/// The first call resolves the conflict in the files themselves.
fn assert_resolved(home: &Sandbox) {
    assert_has_both_sides(home);
    assert_eq!(home.files(".klausbot/conversations").len(), 1);
    assert_eq!(home.read(TODAY_LOG).matches("<<<<<<<").count(), 1);
    lacks(&(home.read(PINS) + &home.read(USER_FILE)), &["======="]);
}

#[test]
fn gits_conflict_markers_are_resolved_to_both_sides() {
    for (style, minutes_apart) in [("merge", 1), ("merge", 0), ("diff3", 1), ("zdiff3", 1)] {
        let in_home = |home: &Sandbox, arguments: &[&str]| {
            home.try_git(&[&["-C", "../.klausbot"], arguments].concat())
        };
        let commit = |home: &Sandbox| {
            [&["add", "--all"][..], &["commit", "--message", "memory"]]
                .map(|arguments| in_home(home, arguments))
        };
        let [left, right] = diverged(
            |home| _ = (in_home(home, &["init", "--initial-branch=main"]), commit(home)),
            minutes_apart,
        );
        in_home(&right, &["init"]);
        in_home(&right, &["fetch", &text(&left.path(".klausbot")), "main"]);
        in_home(&right, &["reset", "FETCH_HEAD"]);
        assert_eq!(left.list(&["search", "leftward"]).len(), 1);
        _ = [&left, &right].map(commit);
        in_home(&left, &["fetch", &text(&right.path(".klausbot")), "HEAD"]);
        assert!(
            !in_home(
                &left,
                &["-c", &format!("merge.conflictStyle={style}"), "merge", "FETCH_HEAD"]
            )
            .status
            .success()
        );
        lacks(&left.git(&["-C", "../.klausbot", "ls-files"]), &["state/", ".local/"]);
        assert_resolved(&left);
    }
}

#[test]
fn conflict_copies_are_merged_into_their_originals() {
    for sign in [".sync-conflict-20260129-101010-ABCDEFG", " (Sam's conflicted copy 2026-01-29)"] {
        let [left, right] = diverged(|_| {}, 1);
        assert_eq!(left.list(&["search", "rightward"]).len(), 0);
        let copy = || {
            [TODAY_LOG, PINS, USER_FILE].map(|file| {
                left.write(&file.replace(".md", &format!("{sign}.md")), right.read(file))
            })
        };
        copy();
        assert_resolved(&left);
        copy();
        left.ok(&["forget", "--matching", "pinned right", "--yes"]);
        left.assert_stored_nowhere("pinned right");
    }
}

#[test]
fn import_merges_another_data_home_and_honours_what_either_forgot() {
    let [left, right] = diverged(|_| {}, 1);
    let folder = text(&right.path(".klausbot"));
    right.write(".klausbot/config/tokens.json", "a token");
    std::os::unix::fs::symlink("../config/tokens.json", right.path(".klausbot/identity/TOOLS.md"))
        .unwrap();
    let before = left.files(".klausbot");
    has(&left.ok(&["import", "--dry-run", &folder]), &["Would take 2 entries, 1 pin"]);
    assert_eq!(left.files(".klausbot"), before);
    has(&left.ok(&["import", &folder]), &["TOOLS.md was left out", "Took 2 entries, 1 pin"]);
    assert_has_both_sides(&left);
    has(&left.ok(&["import", &folder]), &["Took 0 entries from"]);
    left.assert_stored_nowhere("a token");

    left.ok(&["forget", "--matching", "rightward", "--yes"]);
    right.ok(&["forget", "--matching", "fix this", "--yes"]);
    left.ok(&["import", &folder]);
    ["rightward", "fix this"].into_iter().for_each(|text| left.assert_stored_nowhere(text));
}

#[test]
fn a_hook_resolves_a_conflict_before_it_reads_and_heeds_the_other_sides_config() {
    let [left, right] = diverged(|_| {}, 1);
    for file in [TODAY_LOG, PINS] {
        left.write(&file.replace(".md", " 2.md"), right.read(file));
    }
    left.write(".klausbot/config/config (1).toml", "redact = ['walrus']\n");
    has(&left.prompt("new", "the walrus").context(), &["- pinned right", "User: rightward"]);
    left.assert_stored_nowhere("the walrus");
}

#[test]
fn our_own_side_is_kept_when_it_is_the_one_that_became_the_copy() {
    let [left, right] = diverged(|_| {}, 1);
    for file in [TODAY_LOG, PINS, USER_FILE] {
        let copy = file.replace(".md", " (conflicted copy).md");
        std::fs::rename(left.path(file), left.path(&copy)).unwrap();
        left.write(file, right.read(file));
    }
    assert_resolved(&left);
}
