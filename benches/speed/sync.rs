//! An encrypted `sync`, with a remote in a local folder.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use jiff::ToSpan;
use jiff::civil::Date;

use crate::history::{Home, Prose, let_files_age};
use crate::measure::Samples;
use crate::waiting::{beside_prompts, print_heading};
use crate::work::{program, settle};

const DAYS: usize = 15;
const ENTRIES_A_DAY: usize = 34;

pub fn with_git(mut command: Command) -> Command {
    command.env("PATH", program("git").parent().unwrap()).stderr(Stdio::null());
    command
}

/// Runs in the project's folder.
pub fn git(home: &Home, arguments: &[&str]) -> Command {
    let settings =
        ["-c", "user.name=Bench", "-c", "user.email=bench@example.com", "-c", "gc.auto=0"];
    with_git(home.command(&program("git"), &[&settings, arguments].concat()))
}

fn new_remote(home: &Home) -> PathBuf {
    let remote = home.root.join("remote.git");
    Samples::default().run(git(home, &["init", "--quiet", "--bare"]).arg(&remote));
    remote
}

/// A home that has joined a remote, and logs one day after another.
pub struct DailySync<'a> {
    home: &'a Home,
    day: Date,
    prose: Prose,
    pub samples: Samples,
}

impl<'a> DailySync<'a> {
    pub fn join(home: &'a Home) -> Self {
        Samples::default().run(with_git(home.klaus(&["sync"])).arg(new_remote(home)));
        Samples::default().run(&mut with_git(home.klaus(&["sync"])));
        settle();
        let day =
            jiff::Timestamp::now().to_zoned_datetime(jiff::tz::TimeZone::UTC).date() + 1.day();
        Self { home, day, prose: Prose::new(77), samples: Samples::default() }
    }

    pub fn send_a_day(&mut self) {
        self.day += 1.day();
        self.send(ENTRIES_A_DAY);
    }

    fn send(&mut self, entries: usize) {
        self.log(entries);
        let printed = self.samples.run(&mut with_git(self.home.klaus(&["sync"])));
        assert!(printed.contains(&format!("Sent {entries} entries")), "{printed}");
    }

    fn log(&mut self, entries: usize) {
        let path = self.home.data(&format!("conversations/{}.md", self.day));
        let mut log = std::fs::File::options().create(true).append(true).open(path).unwrap();
        for _ in 0..entries {
            let (id, text) = (self.prose.uuid(), self.prose.text(600));
            write!(log, "## 10:00:00\n<!-- klaus v=1 id={id} -->\n\n**User:**\n{text}\n\n---\n\n")
                .unwrap();
        }
    }
}

pub fn sync([home, _]: &mut [Home; 2]) {
    let remote = new_remote(home);
    settle();
    print_heading();
    for (name, home) in
        [("a first `sync`", &*home), ("an empty home's first `sync`", &Home::empty())]
    {
        beside_prompts(name, home, with_git(home.klaus(&["sync"])).arg(&remote));
    }
    let mut daily = DailySync::join(home);
    for _ in 0..DAYS {
        daily.send_a_day();
    }
    let_files_age();
    for _ in 0..3 {
        daily.log(ENTRIES_A_DAY);
        beside_prompts("a day's `sync`", home, &mut with_git(home.klaus(&["sync"])));
    }
    println!("\nA sync of one new day takes {:.0} ms.", daily.samples.median());
}

/// The size of a remote after a year of ten syncs a day.
pub fn year() {
    let home = Home::empty();
    let mut daily = DailySync::join(&home);
    for _ in 0..365 {
        daily.day += 1.day();
        for _ in 0..10 {
            daily.send(4);
        }
    }
    let (remote, logs) = (home.root.join("remote.git"), home.bytes_in("conversations") as f64);
    let as_pushed = bytes_under(&remote) as f64 / logs;
    Samples::default().run(git(&home, &["gc", "--quiet"]).current_dir(&remote));
    println!(
        "\nAfter a year, the remote has {as_pushed:.1} times the {:.0} MB of the logs, and {:.1} times after `git gc`. The median sync took {:.0} ms.",
        logs / 1e6,
        bytes_under(&remote) as f64 / logs,
        daily.samples.median()
    );
}

fn bytes_under(folder: &Path) -> u64 {
    let entries = walkdir::WalkDir::new(folder).into_iter().flatten();
    entries
        .filter_map(|entry| entry.metadata().ok())
        .filter(|it| it.is_file())
        .map(|it| it.len())
        .sum()
}
