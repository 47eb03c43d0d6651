//! Every fault at once, from a seed: each message must still be logged exactly once.

use std::collections::BTreeMap;
use std::fs;
use std::process::Child;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::support::chat::Chat;
use crate::support::*;

const SESSIONS_AT_ONCE: usize = 4;
const STOCK_PHRASES: [[&str; 3]; 2] =
    [["yes", "run the tests", "go on"], ["Done.", "OK.", "The tests pass."]];
const ZONES: [&str; 3] = ["UTC", "EAST-11", "WEST8"];

struct Story<'a> {
    sandbox: &'a Sandbox,
    dice: Dice,
    /// How often each session's role said each text, less how often it is logged.
    balance: BTreeMap<[String; 3], i32>,
    /// Calls that run after their session's next.
    held_back: BTreeMap<String, (&'static str, Value)>,
    kills_in_mid_work: usize,
}

impl Story<'_> {
    fn words(&mut self, chat: &Chat, role: &str) -> String {
        let said = match self.dice.below(10) {
            0..5 => (*self.dice.pick(&STOCK_PHRASES[usize::from(role == "assistant")])).to_owned(),
            5 => format!("long {} {}", self.dice.0, "x".repeat(9_000)),
            _ => format!("message {}", self.dice.0),
        };
        *self.balance.entry([chat.session.clone(), role.to_owned(), said.clone()]).or_default() +=
            1;
        said
    }

    /// Starts the call, unless something befalls it.
    fn call(&mut self, chat: &Chat, hook: &'static str, fields: Value) -> Vec<Child> {
        let payload = chat.payload(fields);
        let run = |hook, payload: &Value| start(&mut chat.command(hook), payload.to_string());
        let mut running = match self.dice.below(100) {
            0..8 => Vec::new(),
            8..16 => vec![run(hook, &payload), run(hook, &payload)],
            16..20 => {
                self.held_back.insert(chat.session.clone(), (hook, payload));
                return Vec::new();
            }
            20..28 => {
                self.kill_in_mid_work(chat, hook, &payload);
                Vec::new()
            }
            _ => vec![run(hook, &payload)],
        };
        if let Some((hook, payload)) = self.held_back.remove(&chat.session) {
            running.drain(..).for_each(|child| drop(finish(child).ok()));
            running.push(run(hook, &payload));
        }
        running
    }

    /// The trace shows when the hook has the lock, and whether it got to its end.
    fn kill_in_mid_work(&mut self, chat: &Chat, hook: &str, payload: &Value) {
        let trace = self.sandbox.write("trace", "");
        let mut child = start(chat.command(hook).env("KLAUS_LOG", &trace), payload.to_string());
        let has_traced = |step| self.sandbox.read("trace").contains(step);
        while !has_traced("took the lock") && child.try_wait().unwrap().is_none() {
            std::thread::yield_now();
        }
        let until = Instant::now() + Duration::from_micros(self.dice.below(1_200) as u64);
        while Instant::now() < until {
            std::hint::spin_loop();
        }
        child.kill().and_then(|()| child.wait()).unwrap();
        self.kills_in_mid_work +=
            usize::from(has_traced("took the lock") && !has_traced("done, with"));
    }

    fn any_file(&mut self, folder: &str) -> Option<std::path::PathBuf> {
        let entries = walkdir::WalkDir::new(self.sandbox.path(folder))
            .sort_by_file_name()
            .into_iter()
            .flatten();
        let files: Vec<_> = entries
            .filter(|entry| entry.file_type().is_file())
            .map(walkdir::DirEntry::into_path)
            .collect();
        (!files.is_empty()).then(|| self.dice.pick(&files).clone())
    }

    fn mistreat_the_home(&mut self, chats: &mut [Chat]) {
        match self.dice.below(100) {
            0..2 => drop(fs::remove_dir_all(self.sandbox.path(".klausbot/state"))),
            2..10 => {
                let Some(path) = self.any_file(".klausbot/state") else { return };
                let mut bytes = fs::read(&path).unwrap();
                let at = self.dice.below(bytes.len() + 1);
                match bytes.get_mut(at) {
                    Some(byte) if self.dice.one_in(2) => *byte ^= 1,
                    _ => bytes.truncate(at),
                }
                fs::write(path, bytes).unwrap();
            }
            10..12 => {
                let Some(path) = self.any_file(".klausbot/conversations") else { return };
                let log = fs::read_to_string(&path).unwrap();
                let edited = if self.dice.one_in(2) {
                    log.replacen("\n\n", "\n\nA note by hand.\n\n", 1)
                } else {
                    log.replace("\n---\n", "\n***\n")
                };
                fs::write(path, edited).unwrap();
            }
            12 => self.sandbox.wait(-(self.dice.below(3_600_000) as i64)),
            13..16 => self.sandbox.wait(self.dice.below(40 * 3_600_000) as i64),
            16 => chats[0].env = vec![("TZ", *self.dice.pick(&ZONES))],
            17 => drop(self.sandbox.ok(&["import", &text(&chats[0].transcript)])),
            _ => {}
        }
    }

    fn play_round(&mut self, chats: &mut [Chat]) {
        for (hook, role, field) in [
            ("user-prompt-submit", "user", "prompt"),
            ("stop", "assistant", "last_assistant_message"),
        ] {
            let (mut running, mut prompts) = (Vec::new(), Vec::new());
            for chat in chats.iter_mut() {
                let said = self.words(chat, role);
                if role == "user" {
                    chat.next_turn();
                    // The other sessions speak within the same few seconds.
                    self.sandbox.wait(-9_000);
                    prompts.push(said.clone());
                } else {
                    if self.dice.one_in(4) {
                        chat.assistant(&self.words(chat, role));
                        chat.tool("Edit", json!({ "file_path": "src/main.rs" }), false);
                    }
                    chat.assistant(&said);
                    chat.flush_but(self.dice.below(2));
                }
                running.extend(self.call(chat, hook, json!({ field: said })));
            }
            running.into_iter().for_each(|child| drop(finish(child).ok()));
            chats.iter_mut().zip(prompts).for_each(|(chat, said)| drop(chat.user(said)));
            chats.iter_mut().for_each(Chat::flush);
            self.sandbox.wait(3_000);
            self.mistreat_the_home(chats);
        }
    }
}

/// Returns how many kills landed in mid-work.
fn play(seed: u64, turns: usize) -> usize {
    let sandbox = Sandbox::new();

    let mut story = Story {
        sandbox: &sandbox,
        dice: Dice(seed << 32),
        balance: BTreeMap::new(),
        held_back: BTreeMap::new(),
        kills_in_mid_work: 0,
    };
    let new_chat = |number: usize| Chat::new(&sandbox, &format!("session-{number}"));
    let mut chats: Vec<_> = (0..SESSIONS_AT_ONCE).map(new_chat).collect();
    for round in 0..turns / SESSIONS_AT_ONCE {
        story.play_round(&mut chats);
        if story.dice.one_in(10) {
            chats.remove(0).end();
            chats.push(new_chat(SESSIONS_AT_ONCE + round));
        }
    }
    chats.iter_mut().for_each(Chat::end);
    for entry in sandbox.entries().iter().filter(|entry| entry["session"].is_string()) {
        *story
            .balance
            .entry(
                ["session", "role", "text"].map(|field| entry[field].as_str().unwrap().to_owned()),
            )
            .or_default() -= 1;
    }
    let faults: Vec<_> = story
        .balance
        .iter()
        .filter(|(_, lost)| **lost != 0)
        .map(|([session, role, said], lost)| format!("{session} {role} {said:.30}: {lost}"))
        .collect();
    assert!(faults.is_empty(), "seed {seed} lost (+) or doubled (-): {faults:#?}");
    story.kills_in_mid_work
}

#[test]
fn a_short_run_loses_and_doubles_nothing() {
    assert!(play(1, 240) > 0);
}

#[test]
#[ignore = "takes many minutes; run it with --release"]
fn a_long_run_loses_and_doubles_nothing() {
    const TURNS: usize = 2_000;
    let seeds = seeds_or(1..=50);
    let turns = TURNS * seeds.clone().count();
    let kills: usize = seeds.map(|seed| play(seed, TURNS)).sum();
    println!("{kills} kills landed in mid-work, in {turns} turns");
    assert!(kills > turns / 100);
}
