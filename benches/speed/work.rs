//! The workloads, and their tables.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::history::{Home, MEGABYTE, Session, write};
use crate::measure::Samples;

pub const TURNS: usize = 300;
const FIRST_PROMPT: &str = "user-prompt-submit (a session's first)";
const STARTS: usize = 100;
const SEARCHES: usize = 15;
const QUERIES: [(&str, [&str; 3]); 2] = [
    ("search, common words", ["postgres", "migration", "timeout"]),
    ("search, absent words", ["zebra", "giraffe", "okapi"]),
];

/// The first is found at once. Most exchanges have the words of the others, and few or none have them
/// in this order.
const PHRASES: [&str; 3] = ["test file", "postgres migration timeout", "run the test file now"];

pub fn program(name: &str) -> PathBuf {
    let path = std::env::var_os("PATH").unwrap_or_default();
    std::env::split_paths(&path)
        .map(|folder| folder.join(name))
        .find(|path| path.is_file())
        .unwrap_or_else(|| panic!("the benchmark needs {name}"))
}

/// A command's samples, those of its baseline, and those of a stricter baseline.
pub type Row = [Samples; 3];

/// Calls hooks as the host does. Before each, `cat` gets the same payload.
pub struct Host<'a> {
    home: &'a Home,
    cat: PathBuf,
    pub samples: BTreeMap<&'static str, Row>,
}

impl<'a> Host<'a> {
    pub fn new(home: &'a Home) -> Self {
        Self { home, cat: program("cat"), samples: BTreeMap::new() }
    }

    /// Returns the context.
    fn call(&mut self, row: &'static str, session: &Session, field: (&str, &str)) -> String {
        let payload = json!({ "session_id": session.id, "transcript_path": session.path, "cwd": self.home.project(), "prompt_id": session.turn, field.0: field.1 });
        write(&self.home.root.join("payload"), &payload.to_string());
        let mut taken = Row::default();
        let [hook, cat, bare_cat] = &mut taken;
        // Loading a locale is a third of what `cat` does.
        bare_cat.run(self.home.with_payload(self.home.command(&self.cat, &[])).env_remove("LANG"));
        cat.run(&mut self.home.with_payload(self.home.command(&self.cat, &[])));
        let printed = hook.run(&mut self.home.hook(row.split(' ').next().unwrap()));
        assert!(!printed.contains("\"systemMessage\":\"klaus-hook:"), "{printed}");
        self.samples
            .entry(row)
            .or_default()
            .iter_mut()
            .zip(taken)
            .for_each(|(all, new)| all.add(new));
        let output: Value = serde_json::from_str(&printed).unwrap_or_default();
        output["hookSpecificOutput"]["additionalContext"].as_str().unwrap_or_default().to_owned()
    }

    fn start(&mut self, row: &'static str, session: &mut Session, source: &str) -> String {
        let context = self.call(row, session, ("source", source));
        if source == "compact" {
            session.compact();
        }
        session.inject("SessionStart", &context);
        session.flush();
        context
    }

    /// A new session's start, and its first prompt, which gets pointers.
    pub fn first_turn(&mut self, seed: u64) {
        let mut session = Session::new(self.home, seed);
        self.start("session-start (new session)", &mut session, "startup");
        let prompt = session.next_turn();
        self.call(FIRST_PROMPT, &session, ("prompt", &prompt));
        self.call("stop (a session's first)", &session, ("last_assistant_message", "ok"));
    }

    /// One prompt in four is about something old.
    pub fn turn(&mut self, session: &mut Session) -> String {
        let prompt = session.next_turn();
        let subjects = &self.home.old_subjects;
        let prompt = subjects
            .get(session.prose.below(4 * subjects.len() as u64) as usize)
            .cloned()
            .unwrap_or(prompt);
        let context = self.call("user-prompt-submit", session, ("prompt", &prompt));
        let reply = session.work(&prompt, &context);
        self.call("stop", session, ("last_assistant_message", &reply));
        session.end_turn(&reply);
        context
    }
}

fn print_heading(baseline: &str, stricter: &str) {
    println!(
        "\n| Work | Median | p99 | Peak memory | Beside {baseline} | Beside {stricter} | At a tenth | Full ÷ tenth |"
    );
    println!("|---|---|---|---|---|---|---|---|");
}

fn print_row(name: &str, [full, baselines @ ..]: &Row, [tenth, ..]: &Row) {
    let median = full.median();
    let p99 = full.percentile(99);
    let memory = full.peak_megabytes();
    let tenth = tenth.median();
    let [usual, strict] = baselines
        .each_ref()
        .map(|baseline| format!("{:.2}× {:.2} ms", median / baseline.median(), baseline.median()));
    println!(
        "| {name} | {median:.2} ms | {p99:.2} ms | {memory:.1} MB | {usual} | {strict} | {tenth:.2} ms | {:.2} |",
        median / tenth
    );
}

/// Lets the disk finish with what was generated, so that the hooks' own syncs do not wait for it.
pub fn settle() {
    // SAFETY: takes nothing and cannot fail.
    unsafe { libc::sync() };
}

/// A session with a long transcript, some turns after it was resumed.
pub fn live_session(home: &Home) -> (Host<'_>, Session) {
    let mut host = Host::new(home);
    let mut session = Session::new(home, 3);
    session.grow(100 * MEGABYTE / home.divisor, 5);
    host.start("session-start", &mut session, "resume");
    (0..10).for_each(|_| drop(host.turn(&mut session)));
    host.samples.clear();
    (host, session)
}

pub fn hooks(homes: &mut [Home; 2]) {
    let mut live = homes.each_ref().map(live_session);
    settle();
    for _ in 0..TURNS {
        live.iter_mut().for_each(|(host, session)| drop(host.turn(session)));
    }
    let mid_session = live.each_mut().map(|(host, _)| std::mem::take(&mut host.samples));
    let [full, tenth] = homes.each_ref();
    full.with_setting("recall = false", || {
        tenth.with_setting("recall = false", || {
            (0..TURNS)
                .for_each(|_| live.iter_mut().for_each(|(host, session)| drop(host.turn(session))));
        })
    });
    let without_recall = live.each_mut().map(|(host, _)| std::mem::take(&mut host.samples));
    for round in 0..STARTS {
        for (host, session) in &mut live {
            host.turn(session);
            host.call("subagent-start", session, ("agent_id", &round.to_string()));
            host.call("pre-compact", session, ("trigger", "auto"));
            host.start("session-start (after compaction)", session, "compact");
            host.first_turn(100 + round as u64);
        }
    }
    print_heading("`cat`", "`cat` with no locale");
    let [full, tenth] = &mid_session;
    full.keys().rev().for_each(|row| print_row(row, &full[row], &tenth[row]));
    let [full, tenth] = &without_recall;
    full.keys()
        .rev()
        .for_each(|row| print_row(&format!("{row} (`recall = false`)"), &full[row], &tenth[row]));
    let [full, tenth] = live.each_ref().map(|(host, _)| &host.samples);
    full.keys()
        .filter(|row| !mid_session[0].contains_key(*row))
        .for_each(|row| print_row(row, &full[row], &tenth[row]));

    let index = homes[0].bytes_in("state/index");
    let logs = homes[0].bytes_in("conversations");
    println!(
        "\nThe index takes {} MB, which is {}% of the logs.",
        index / MEGABYTE,
        100 * index / logs
    );
}

/// What it costs to note the one command of each turn. The turns alternate.
pub fn commands([home, _]: &mut [Home; 2]) {
    let settings = ["log_commands = true", "log_commands = false"];
    let mut sides = settings.map(|setting| (setting, Host::new(home), 0));
    let mut session = Session::new(home, 4);
    for _ in 0..TURNS {
        for (setting, host, bytes) in &mut sides {
            let before = home.bytes_in("conversations");
            home.with_setting(setting, || host.turn(&mut session));
            *bytes += home.bytes_in("conversations") - before;
        }
    }
    println!("\n| Setting | Stop | Bytes logged a turn |\n|---|---|---|");
    for (setting, host, bytes) in sides {
        println!(
            "| `{setting}` | {:.2} ms | {} |",
            host.samples["stop"][0].median(),
            bytes / TURNS as u64
        );
    }
}

/// What a new session's prompt costs, and what a paste does.
pub fn prompts([home, _]: &mut [Home; 2]) {
    println!("\n| Prompt | Median | Peak memory | Beside `cat` |\n|---|---|---|---|");
    for (name, bytes) in [
        ("a session's first, with no session-start before it", 200),
        ("that with a paste of 1 MB", MEGABYTE),
    ] {
        let mut host = Host::new(home);
        for round in 0..SEARCHES as u64 {
            let mut session = Session::new(home, bytes + round);
            let mut prompt = session.prose.text(2 * bytes);
            prompt
                .truncate((0..=bytes as usize).rfind(|&end| prompt.is_char_boundary(end)).unwrap());
            host.call("user-prompt-submit", &session, ("prompt", &prompt));
            host.call("stop", &session, ("last_assistant_message", "ok"));
        }
        let [hook, cat, _] = &host.samples["user-prompt-submit"];
        println!(
            "| {name} | {:.2} ms | {:.1} MB | {:.2}× |",
            hook.median(),
            hook.peak_megabytes(),
            hook.median() / cat.median()
        );
    }
}

pub fn search(homes: &mut [Home; 2]) {
    settle();
    print_heading("`rg -i`", "`rg -i --count`");
    for (name, words) in QUERIES {
        let mut rows: [Row; 2] = Default::default();
        for _ in 0..SEARCHES {
            for (home, [klaus, printing, counting]) in homes.iter().zip(&mut rows) {
                let ripgrep = |flags: &[&str]| {
                    home.command(
                        &program("rg"),
                        &[flags, &[&words.join("|"), "../../.klausbot/conversations"]].concat(),
                    )
                };
                let is_found = !counting.run(&mut ripgrep(&["-i", "--count"])).is_empty();
                printing.run(&mut ripgrep(&["-i"]));
                assert_eq!(
                    klaus
                        .run(
                            &mut home.klaus(&[&["search", "--all", "--json"][..], &words].concat())
                        )
                        .contains("snippet"),
                    is_found
                );
            }
        }
        print_row(name, &rows[0], &rows[1]);
    }
    println!("\n| Phrase | Median | Beside its words |\n|---|---|---|");
    for phrase in PHRASES {
        let [mut quoted, mut loose] = [(); 2].map(|()| Samples::default());
        for _ in 0..SEARCHES {
            quoted.run(&mut homes[0].klaus(&[
                "search",
                "--all",
                "--json",
                &format!("\"{phrase}\""),
            ]));
            loose.run(&mut homes[0].klaus(&["search", "--all", "--json", phrase]));
        }
        let median = quoted.median();
        println!("| {phrase} | {median:.1} ms | {:.1}× |", median / loose.median());
    }
}

pub fn injection([home, _]: &mut [Home; 2]) {
    let [once, always] = [(4, "once"), (5, "always")].map(|(seed, inject)| {
        home.with_setting(&format!("inject = \"{inject}\""), || {
            let mut host = Host::new(home);
            let mut session = Session::new(home, seed);
            let start = host.start("session-start", &mut session, "startup");
            let contexts = (0..50).map(|_| host.turn(&mut session)).chain([start]);
            contexts.map(|context| context.encode_utf16().count()).sum::<usize>()
        })
    });
    println!(
        "\nInjected over 50 prompts: {once} characters, against {always} with inject = \"always\" ({:.1}%).",
        100.0 * once as f64 / always as f64
    );
}

/// Unlike in [`import`], most of these bytes are logged and indexed.
pub fn conversations() {
    let home = Home::empty();
    let mut bytes = 0;
    for number in 0..200 {
        let mut session = Session::new(&home, 5_000 + number);
        session.talk(100, 1 + number as i64);
        bytes += session.path.metadata().unwrap().len();
    }
    settle();
    let mut samples = Samples::default();
    assert!(samples.run(&mut home.klaus(&["import"])).contains("40000 added"));
    let (megabytes, seconds) = (bytes as f64 / MEGABYTE as f64, samples.median() / 1e3);
    println!(
        "\n`import` of {megabytes:.0} MB that are mostly conversation takes {seconds:.2} s and {:.0} MB, which is {:.0} MB/s.",
        samples.peak_megabytes(),
        megabytes / seconds
    );
}

pub fn import() {
    let home = Home::empty();
    let transcripts: Vec<_> = (0..100)
        .map(|number| {
            let mut session = Session::new(&home, 1_000 + number);
            session.grow(10 * MEGABYTE, 1 + number as i64);
            session.path
        })
        .collect();
    let megabytes = transcripts.iter().map(|path| path.metadata().unwrap().len()).sum::<u64>()
        as f64
        / MEGABYTE as f64;
    settle();
    println!(
        "\n| Work on {megabytes:.0} MB of transcripts | Time | Speed | Peak memory |\n|---|---|---|---|"
    );
    let time = |name: &str, mut command: std::process::Command, outcome: &str| {
        let mut samples = Samples::default();
        assert!(samples.run(&mut command).contains(outcome));
        let seconds = samples.median() / 1e3;
        let speed = if name.starts_with("import") {
            format!("{:.0} MB/s", megabytes / seconds)
        } else {
            "stops at its deadline".to_owned()
        };
        println!("| {name} | {seconds:.2} s | {speed} | {:.1} MB |", samples.peak_megabytes());
    };
    time("import", home.klaus(&["import"]), " 0 already known");
    time("import again", home.klaus(&["import"]), ": 0 added");

    let fresh = Home::empty();
    let mut joined = File::create(fresh.root.join("joined.jsonl")).unwrap();
    for path in &transcripts {
        std::io::copy(&mut File::open(path).unwrap(), &mut joined).unwrap();
    }
    write(
        &fresh.root.join("payload"),
        &json!({ "transcript_path": fresh.root.join("joined.jsonl"), "prompt": "hello" })
            .to_string(),
    );
    settle();
    time(
        "user-prompt-submit, first sight of all of it as one",
        fresh.hook("user-prompt-submit"),
        "Klaus",
    );
}
