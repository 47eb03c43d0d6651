//! Three machines in different time zones do everything in any order, and must end up the same.

use std::collections::BTreeSet;
use std::time::Duration;

use crate::support::git::*;
use crate::support::*;

const ZONES: [&str; 3] = ["Pacific/Kiritimati", "UTC", "Pacific/Honolulu"];

/// Each message, pin and edit is a word of its own.
#[derive(Default)]
struct Expected {
    words: usize,
    entries: BTreeSet<String>,
    pins: BTreeSet<String>,
    /// Each with the entry that it was added to.
    edits: Vec<(String, String)>,
    notes: Vec<String>,
    forgotten: BTreeSet<String>,
}

impl Expected {
    fn word(&mut self, kind: &str) -> String {
        self.words += 1;
        format!("{kind}{:04}x", self.words)
    }
}

fn first_word(text: &str) -> String {
    text.split_whitespace().next().unwrap().to_owned()
}

fn say(home: &Sandbox, session: &str, expected: &mut Expected, pins: bool) {
    let (entry, pin) = (expected.word("entry"), expected.word("pin"));
    home.prompt(
        session,
        &if pins { format!("{entry}\n[!important] {pin} {entry}") } else { entry.clone() },
    );
    expected.pins.extend(pins.then_some(pin));
    expected.entries.insert(entry);
}

fn act(homes: &[Sandbox], dice: &mut Dice, expected: &mut Expected) {
    let number = dice.below(homes.len());
    let (home, session) = (&homes[number], &format!("s{number}"));
    let chosen = |dice: &mut Dice, rows: Vec<serde_json::Value>| {
        (!rows.is_empty())
            .then(|| dice.pick(&rows).clone())
            .map(|row| (first_word(row["text"].as_str().unwrap()), row))
    };
    match dice.below(16) {
        0..=2 => say(home, session, expected, dice.one_in(2)),
        3 => {
            let reply = expected.word("entry");
            home.reply(session, &reply);
            expected.entries.insert(reply);
        }
        4 => {
            let pin = expected.word("pin");
            home.ok(&[&["pin", &pin][..], &["--global"][..dice.below(2)]].concat());
            expected.pins.insert(pin);
        }
        5 => {
            let Some((pin, row)) = chosen(dice, home.list(&["pins"])) else { return };
            home.ok(&["unpin", row["id"].as_str().unwrap()]);
            expected.pins.remove(&pin);
        }
        6 => {
            let Some((entry, row)) = chosen(dice, home.entries()) else { return };
            let (edit, log) = (
                expected.word("edit"),
                format!(".klausbot/conversations/{}.md", row["date"].as_str().unwrap()),
            );
            home.edit(&log, &format!("\n{entry}\n"), &format!("\n{entry}\n{edit}\n"));
            expected.edits.push((edit, entry));
        }
        7 => {
            let (note, mut lines) = (
                expected.word("note"),
                home.read(USER_FILE).lines().map(str::to_owned).collect::<Vec<_>>(),
            );
            lines.insert(dice.below(lines.len() + 1), note.clone());
            home.write(USER_FILE, lines.join("\n") + "\n");
            expected.notes.push(note);
        }
        8 => {
            let Some((entry, row)) = chosen(dice, home.entries()) else { return };
            home.ok(&["forget", row["id"].as_str().unwrap(), "--yes"]);
            let pinned = row["text"]
                .as_str()
                .unwrap()
                .split_whitespace()
                .filter(|word| word.starts_with("pin"));
            pinned.for_each(|pin| _ = expected.pins.remove(pin));
            expected.entries.remove(&entry);
            expected.forgotten.insert(entry);
        }
        9 => {
            let offline =
                finish(start(home.command(&["sync"]).env("GIT_ALLOW_PROTOCOL", "none"), ""));
            offline.refused("cannot read");
            if dice.one_in(3) {
                home.delete_state();
            }
        }
        10 | 11 => {
            let mut child = start(&mut home.command(&["sync"]), "");
            std::thread::sleep(Duration::from_millis(dice.below(150) as u64));
            child.kill().and_then(|()| child.wait()).unwrap();
        }
        12 => {
            let racing: Vec<_> =
                homes.iter().map(|home| start(&mut home.command(&["sync"]), "")).collect();
            (0..4).for_each(|turn| say(home, session, expected, turn % 2 == 0));
            racing.into_iter().for_each(|child| _ = finish(child).ok());
        }
        _ => _ = home.sync(),
    }
    homes.iter().for_each(|home| home.wait(20 * 60_000));
}

fn converge(seed: u64, steps: usize) {
    let (remote, mut dice, mut expected) = (Remote::new(), Dice(seed << 32), Expected::default());
    let homes = ZONES.map(|zone| remote.join().with("TZ", zone));
    (0..steps).for_each(|_| act(&homes, &mut dice, &mut expected));
    homes.iter().cycle().take(6).for_each(|home| _ = home.sync());

    let forgotten: Vec<_> = expected.forgotten.iter().map(String::as_str).collect();
    lacks(&remote.history(), &forgotten);
    for home in &homes {
        let (said, user) = (home.said(), home.read(USER_FILE));
        assert_eq!(
            sorted(said.iter().map(|text| first_word(text)).collect()),
            Vec::from_iter(expected.entries.clone()),
            "seed {seed}"
        );
        assert_eq!(
            sorted(home.pins().iter().map(|text| first_word(text)).collect()),
            Vec::from_iter(expected.pins.clone()),
            "seed {seed}"
        );
        for (edit, entry) in
            expected.edits.iter().filter(|(_, entry)| expected.entries.contains(entry))
        {
            let text = said.iter().find(|text| text.starts_with(entry)).unwrap();
            assert_eq!(text.matches(edit).count(), 1, "seed {seed}: {text}");
        }
        assert!(
            expected.notes.iter().all(|note| user.matches(note).count() == 1),
            "seed {seed}: {user}"
        );
        assert_eq!((said, user), (homes[0].said(), homes[0].read(USER_FILE)), "seed {seed}");
        forgotten.iter().for_each(|word| home.assert_stored_nowhere(word));
        lacks(&home.git_objects(), &forgotten);
    }
}

#[test]
fn three_machines_converge() {
    (1..=2).for_each(|seed| converge(seed, 70));
}

#[test]
#[ignore = "takes minutes"]
fn three_machines_converge_on_many_seeds() {
    (3..=40).for_each(|seed| converge(seed, 150));
}
