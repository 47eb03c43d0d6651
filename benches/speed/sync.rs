//! `sync` on the heavy home, with a remote in a local folder.

use std::process::{Command, Stdio};

use jiff::ToSpan;

use crate::history::{Home, Prose, write};
use crate::measure::Samples;
use crate::waiting::{beside_prompts, print_heading};
use crate::work::{program, settle};

const DAYS: i64 = 15;

fn with_git(mut command: Command) -> Command {
    command.env("PATH", program("git").parent().unwrap()).stderr(Stdio::null());
    command
}

fn git(home: &Home, arguments: &[&str]) -> Command {
    let identity =
        ["-c", "user.name=Bench", "-c", "user.email=bench@example.com", "-c", "gc.auto=0"];
    let mut command = with_git(home.command(&program("git"), &[&identity, arguments].concat()));
    command.current_dir(home.data(""));
    command
}

pub fn sync([home, _]: &mut [Home; 2]) {
    let ours = home.root.join("ours.git");
    let plain = home.root.join("plain.git");
    let run = |arguments: &[&str]| _ = Samples::default().run(&mut git(home, arguments));
    [&ours, &plain]
        .iter()
        .for_each(|remote| run(&["init", "--quiet", "--bare", remote.to_str().unwrap()]));
    Samples::default().run(&mut home.klaus(&["init"]));
    settle();
    print_heading();
    for (name, home) in
        [("a first `sync`", &*home), ("an empty home's first `sync`", &Home::empty())]
    {
        beside_prompts(name, home, with_git(home.klaus(&["sync"])).arg(&ours));
    }

    let by_hand = [
        &["add", "-A"][..],
        &["commit", "--quiet", "-m", "a day"],
        &["push", "--quiet", plain.to_str().unwrap(), "HEAD"],
    ];
    run(&["init", "--quiet"]);
    by_hand.iter().for_each(|arguments| run(arguments));
    Samples::default().run(&mut with_git(home.klaus(&["sync"])));
    settle();
    let mut syncs = Samples::default();
    let mut steps = [(); 3].map(|()| Samples::default());
    let mut prose = Prose::new(77);
    for later in 2..2 + DAYS {
        let day =
            jiff::Timestamp::now().to_zoned_datetime(jiff::tz::TimeZone::UTC).date() + later.days();
        let entry = |_| {
            format!(
                "## 10:00:00\n<!-- klaus v=1 id={} -->\n\n**User:**\n{}\n\n---\n\n",
                prose.uuid(),
                prose.text(600)
            )
        };
        write(
            &home.data(&format!("conversations/{day}.md")),
            &(0..34).map(entry).collect::<String>(),
        );
        assert!(syncs.run(&mut with_git(home.klaus(&["sync"]))).contains("Sent 34 entries"));
        by_hand
            .iter()
            .zip(&mut steps)
            .for_each(|(arguments, samples)| _ = samples.run(&mut git(home, arguments)));
    }
    let by_hand: f64 = steps.iter().map(Samples::median).sum();
    println!(
        "\nA sync of one new day takes {:.0} ms, which is {:.2}× the {by_hand:.0} ms of `git add -A`, commit and push.",
        syncs.median(),
        syncs.median() / by_hand
    );
}
