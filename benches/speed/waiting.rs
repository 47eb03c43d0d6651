//! How long a prompt can take while something else is at work on the heavy home.

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::json;

use crate::history::{Home, MEGABYTE, Session, write};
use crate::measure::{Samples, peak_megabytes};
use crate::work::settle;

pub fn print_heading() {
    println!("\n| Meanwhile | Its time | Its peak memory | Slowest prompt |\n|---|---|---|---|");
}

/// Runs the command while a session that has already begun keeps prompting.
pub fn beside_prompts(name: &str, home: &Home, command: &mut Command) {
    let prompt = |hooks: &mut Samples, words: &str| {
        write(
            &home.root.join("payload"),
            &json!({ "session_id": name, "prompt": words }).to_string(),
        );
        assert!(!hooks.run(&mut home.hook("user-prompt-submit")).contains("holds the lock"));
    };
    prompt(&mut Samples::default(), "the first prompt");
    settle();
    let started = Instant::now();
    let mut hooks = Samples::default();
    let mut peak = 0.0_f64;
    let mut work = command.stdout(Stdio::null()).spawn().unwrap();
    while work.try_wait().unwrap().is_none() {
        peak = peak.max(peak_megabytes(work.id()).unwrap_or_default());
        prompt(
            &mut hooks,
            &format!("what did we decide about postgres at {:?}", started.elapsed()),
        );
        std::thread::sleep(Duration::from_millis(20));
    }
    assert!(work.wait().unwrap().success());
    println!(
        "| {name} | {:.1} s | {peak:.0} MB | {:.0} ms |",
        started.elapsed().as_secs_f64(),
        hooks.slowest()
    );
}

/// It changes the home for good, so it comes last.
pub fn waiting([home, _]: &mut [Home; 2]) {
    print_heading();
    std::fs::remove_dir_all(home.data("state/index")).unwrap();
    beside_prompts("an index rebuild", home, &mut home.klaus(&["search", "postgres"]));
    (0..10).for_each(|number| {
        Session::new(home, 2_000 + number).grow(10 * MEGABYTE, 20 + 30 * number as i64)
    });
    beside_prompts("`import` of 100 MB", home, &mut home.klaus(&["import"]));
    beside_prompts("`forget --secrets`", home, &mut home.klaus(&["forget", "--secrets", "--yes"]));
    let forget = ["forget", "--matching", "postgres", "--yes"];
    beside_prompts("`forget` of a common word", home, &mut home.klaus(&forget));
    pastes(home);
}

fn pastes(home: &Home) {
    const BASE64: &[u8; 64] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    let mut stops = Vec::new();
    for megabytes in [4, 30] {
        let mut session = Session::new(home, 3_000 + megabytes);
        let path = home.root.join("paste");
        let mut paste = std::io::BufWriter::new(std::fs::File::create(&path).unwrap());
        let mut add = |bytes: &[u8]| std::io::Write::write_all(&mut paste, bytes).unwrap();
        add(br#"{"session_id":"pasting","prompt":""#);
        (0..megabytes * MEGABYTE).for_each(|_| add(&[BASE64[session.prose.below(64) as usize]]));
        add(br#""}"#);
        drop(paste);
        let mut pasting = home.klaus(&["user-prompt-submit"]);
        beside_prompts(
            &format!("another session's paste of {megabytes} MB"),
            home,
            pasting.stdin(std::fs::File::open(path).unwrap()),
        );
        write(
            &home.root.join("payload"),
            r#"{"session_id":"pasting","last_assistant_message":"ok"}"#,
        );
        let mut stop = Samples::default();
        stop.run(&mut home.hook("stop"));
        stops.push(format!(
            "{:.0} ms and {:.0} MB after {megabytes} MB",
            stop.slowest(),
            stop.peak_megabytes()
        ));
    }
    println!("\nThe Stop after a paste of base64 takes {}.", stops.join(", and "));
}
