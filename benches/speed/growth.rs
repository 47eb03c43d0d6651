//! Work that must grow no faster than what it works on, each at one size and at ten times that.

use std::process::Command;

use serde_json::json;

use crate::history::{Home, Prose, let_files_age, write};
use crate::measure::Samples;
use crate::work::{program, settle};

const CALLS: usize = 60;

pub fn growth() {
    println!("\n| Work | At 1× | At 10× | 10× ÷ 1× | 10× beside `cat` |\n|---|---|---|---|---|");
    let [small, large] = [2_000, 20_000].map(commands);
    for ((name, small), (_, large)) in small.into_iter().zip(large) {
        println!(
            "| {name}, 2,000 turns | {small:.0} ms | {large:.0} ms | {:.1} | |",
            large / small
        );
    }

    let [small, large] = [1, 10].map(one_huge_exchange);
    for ((name, small), (_, large)) in small.into_iter().zip(large) {
        println!("| {name} | {small:.0} ms | {large:.0} ms | {:.1} | |", large / small);
    }

    let homes = [1, 10].map(|times| {
        let home = Home::heavy(10);
        home.add_checkpoints(5_000 * times - 500);
        home
    });
    let payload = |round| json!({ "session_id": format!("session-{round}"), "source": "startup", "prompt": "go on" });
    alternate(&homes, "session-start, 5,000 checkpoints", |home, round| {
        write(&home.root.join("payload"), &payload(round).to_string());
        home.hook("session-start")
    });
    alternate(&homes, "sessions, 5,000 checkpoints", |home, _| home.klaus(&["sessions"]));

    for (home, lines) in homes.iter().zip([20_000, 200_000]) {
        let mut prose = Prose::new(7);
        write(
            &home.data("forgotten.txt"),
            &(0..lines)
                .map(|_| format!("message {:016x}\n", prose.below(u64::MAX)))
                .collect::<String>(),
        );
    }
    let_files_age();
    alternate(&homes, "stop, 20,000 forgotten lines", |home, round| {
        write(
            &home.root.join("payload"),
            &json!({ "session_id": "s", "last_assistant_message": format!("reply {round}") })
                .to_string(),
        );
        home.hook("stop")
    });
}

fn alternate(homes: &[Home; 2], name: &str, command: impl Fn(&Home, usize) -> Command) {
    settle();
    let mut samples = <[Samples; 2]>::default();
    let mut cat = Samples::default();
    for round in 0..CALLS {
        for (home, samples) in homes.iter().zip(&mut samples) {
            let mut command = command(home, round);
            cat.run(&mut home.with_payload(home.command(&program("cat"), &[])));
            samples.run(&mut command);
        }
    }
    let [small, large] = samples.map(|samples| samples.median());
    println!(
        "| {name} | {small:.2} ms | {large:.2} ms | {:.1} | {:.2}× |",
        large / small,
        large / cat.median()
    );
}

/// The milliseconds that each command takes on one session of this many turns, each of which pins
/// something.
fn commands(turns: usize) -> [(&'static str, f64); 3] {
    let live = Home::empty();
    let fresh = Home::empty();
    let mut transcript = String::new();
    let mut log = String::new();
    for turn in 0..turns {
        for (role, said) in
            [("User", "yes".to_owned()), ("Assistant", format!("[!important] Note number {turn}."))]
        {
            let time = format!("{:02}:{:02}:{:02}", turn / 3_600, turn / 60 % 60, turn % 60);
            let uuid = format!("{role}-{turn}");
            let at = format!("2026-01-05T{time}Z");
            let record = json!({ "type": role.to_lowercase(), "uuid": uuid, "sessionId": "s", "timestamp": at, "cwd": live.project(), "message": { "content": said } });
            transcript += &format!("{record}\n");
            let digest = xxhash_rust::xxh3::xxh3_64(said.as_bytes()) >> 32;
            log += &format!(
                "## {time}\n<!-- klaus v=1 id={uuid}-entry session=s project=~/code/app digest={digest:08x} -->\n\n**{role}:**\n{said}\n\n---\n\n"
            );
        }
    }
    let path = live.root.join("s.jsonl").display().to_string();
    write(path.as_ref(), &transcript);
    write(&live.data("conversations/2026-01-05.md"), &log);
    let time = |home: &Home, arguments: &[&str], outcome: &str| {
        let mut samples = Samples::default();
        let printed = samples.run(&mut home.klaus(arguments));
        assert!(printed.contains(outcome), "{printed}");
        samples.median()
    };
    [
        ("import of a logged session with no state", time(&live, &["import", &path], ": 0 added")),
        ("import --pins", time(&fresh, &["import", "--pins", &path], " 0 already known")),
        (
            "forget of pinned entries",
            time(&fresh, &["forget", "--matching", "note number", "--yes"], "Note number 1."),
        ),
    ]
}

/// The milliseconds for an exchange of very many commands, and for one command of very many flags.
fn one_huge_exchange(times: usize) -> [(&'static str, f64); 3] {
    let time = |commands: Vec<String>| {
        let home = Home::empty();
        let record = |number: usize, kind: &str, content| {
            let record = json!({ "type": kind, "uuid": format!("{kind}-{number}"), "sessionId": "s", "timestamp": "2026-01-05T10:00:00Z", "cwd": home.project(), "message": { "content": content } });
            format!("{record}\n")
        };
        let mut transcript = record(usize::MAX, "user", json!("run them"));
        for (number, command) in commands.iter().enumerate() {
            let id = format!("call-{number}");
            transcript += &record(
                number,
                "assistant",
                json!([{ "type": "tool_use", "id": id, "name": "Bash", "input": { "command": command } }]),
            );
            transcript += &record(
                number,
                "user",
                json!([{ "type": "tool_result", "tool_use_id": id, "content": "" }]),
            );
        }
        write(&home.root.join(".claude/projects/app/s.jsonl"), &transcript);
        [["import"].as_slice(), &["search", "deploy"]].map(|arguments| {
            let mut samples = Samples::default();
            assert!(!samples.run(&mut home.klaus(arguments)).is_empty());
            samples.median()
        })
    };
    let [import, search] =
        time((0..3_200 * times).map(|number| format!("deploy step {number}")).collect());
    let [flags, _] = time(vec![format!("deploy{}", " -u -p".repeat(133_000 * times))]);
    [
        ("import of one exchange, 3,200 commands", import),
        ("search in that exchange", search),
        ("import of one command, 0.8 MB of flags", flags),
    ]
}
