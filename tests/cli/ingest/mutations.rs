//! Every file that we parse, with arbitrary and mutated bytes: nothing panics, and what is written
//! afterwards reads back.

use proptest::prelude::*;
use serde_json::json;

use crate::support::chat::Chat;
use crate::support::*;

/// Pieces that mean something to one of the parsers.
const PIECES: [&str; 22] = [
    "\n",
    "\r",
    "\n## 10:00\n",
    "\n---\n",
    "<!-- klaus ",
    "\n<!-- klaus edited ",
    " -->",
    "**User:**",
    "- ",
    "=",
    "%",
    "\"",
    "\\",
    "é🙂",
    "\u{feff}",
    "{",
    "password",
    ": ",
    "://",
    " -p",
    "<private>",
    "[!important]",
];

type Mutation = (prop::sample::Index, usize, Vec<u8>);

fn mutations() -> impl Strategy<Value = Vec<Mutation>> {
    let piece = prop::sample::select(&PIECES[..]).prop_map(|piece| piece.as_bytes().to_vec());
    let inserted = prop_oneof![4 => piece, 1 => prop::collection::vec(any::<u8>(), 0..40)];
    prop::collection::vec(
        (
            any::<prop::sample::Index>(),
            prop_oneof![9 => 0..12_usize, 1 => 0..2_000_usize],
            inserted,
        ),
        1..12,
    )
}

fn mutated(mut bytes: Vec<u8>, mutations: &[Mutation]) -> Vec<u8> {
    for (at, removed, inserted) in mutations {
        let at = at.index(bytes.len() + 1);
        bytes.splice(at..bytes.len().min(at + removed), inserted.iter().copied());
    }
    bytes
}

proptest! {
    #![proptest_config(seeded(24))]

    #[test]
    fn a_mutated_home_and_transcript_still_take_new_words(mutations in mutations()) {
        let sandbox = Sandbox::new();
        let mut chat = Chat::new(&sandbox, "old");
        chat.prompt("[!important] the queue is SQLite");
        chat.tool("Edit", json!({ "file_path": "src/queue.rs" }), false);
        chat.reply("Noted");
        sandbox.prompt("other", "regret");
        sandbox.ok(&["forget", "--matching", "regret", "--yes"]);
        sandbox.delete_state();
        for (path, bytes) in sandbox.files("") {
            if !text(&path).contains("config") {
                std::fs::write(sandbox.home.join(path), mutated(bytes, &mutations)).unwrap();
            }
        }
        chat.start("resume");
        let mut new = Chat::new(&sandbox, "new");
        new.turn("[!important] what did we say of the queue?", "a new reply");
        for command in [&["import"][..], &["sessions"], &["search", "--file", "queue.rs"], &["forget", "--secrets", "--yes"], &["forget", "--matching", "sqlite", "--yes"]] {
            // A file that is no longer text is never rewritten, and is named.
            let run = sandbox.run(command);
            let is_named = run.stderr.lines().last().is_some_and(|line| line.contains("is not valid UTF-8"));
            prop_assert!(run.code == Some(0) || run.code == Some(1) && is_named, "{command:?}: {run:?}");
        }
        // What had to wait for such a file comes once the person has mended it.
        for file in [TODAY_LOG, PINS].into_iter().filter(|file| sandbox.path(file).exists()) {
            let bytes = std::fs::read(sandbox.path(file)).unwrap();
            sandbox.write(file, String::from_utf8_lossy(&bytes).replace('\0', ""));
        }
        new.prompt("go on");
        prop_assert_eq!(column(&sandbox.list(&["show", "--session", "new"]), "text"), ["[!important] what did we say of the queue?", "a new reply", "go on"]);
        prop_assert!(column(&sandbox.list(&["pins", "--all"]), "text").contains(&"what did we say of the queue?".to_owned()));
    }

    #[test]
    fn the_filter_takes_any_text(mutations in mutations()) {
        let sandbox = Sandbox::new();
        let mut chat = Chat::new(&sandbox, "s");
        let lines = include_str!("../../fixtures/redaction/secrets.txt").lines().chain(include_str!("../../fixtures/redaction/harmless.txt").lines());
        let texts: Vec<_> = lines.enumerate().map(|(number, line)| mutated(line.replace('↵', "\n").into(), &mutations[number % mutations.len()..])).collect();
        texts.iter().for_each(|bytes| drop(chat.assistant(&format!("kept\n{}", String::from_utf8_lossy(bytes)))));
        chat.flush();
        sandbox.ok(&["import"]);
        prop_assert_eq!(sandbox.said().iter().filter(|said| said.starts_with("kept")).count(), texts.len());
    }
}
