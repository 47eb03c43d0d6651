//! `why`, `recent` and `sessions` on the heavy home, in a real repository.

use crate::history::{Home, Session, write};
use crate::measure::Samples;
use crate::sync::{git, with_git};
use crate::work::{Host, settle};

const RUNS: usize = 20;

pub fn why([home, _]: &mut [Home; 2]) {
    let run_git = |arguments: &[&str]| _ = Samples::default().run(&mut git(home, arguments));
    run_git(&["init", "--quiet"]);
    let mut session = Session::new(home, 6);
    Host::new(home).turn(&mut session);
    let (file, lines) = session.last_edit.take().unwrap();
    write(&file, &lines);
    run_git(&["add", "--all"]);
    run_git(&["commit", "--quiet", "--message", "An edit"]);
    settle();
    println!("\n| Command | Median |\n|---|---|");
    let line = format!("{}:1", file.display());
    for (name, arguments, outcome) in [
        ("why COMMIT", &["why", "HEAD"][..], "Wrote"),
        ("why FILE:LINE", &["why", &line], "Wrote"),
        ("recent", &["recent"], "Last: "),
        (
            "recent --branch, for a branch of nine years ago",
            &["recent", "--branch", "topic-1100"],
            "topic-1100",
        ),
        ("sessions", &["sessions"], "main"),
    ] {
        let mut samples = Samples::default();
        for _ in 0..RUNS {
            let printed = samples.run(&mut with_git(home.klaus(arguments)));
            assert!(printed.contains(outcome), "{printed}");
        }
        println!("| {name} | {:.0} ms |", samples.median());
    }
}
