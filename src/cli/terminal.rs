//! Printing for people. Every write returns its error, so that a closed pipe ends a command
//! quietly.

use std::cell::OnceCell;
use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::path::Path;

use anyhow::Result;
use clap::builder::styling::{AnsiColor, Style};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use serde::Serialize;

pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const GOOD: Style = AnsiColor::Green.on_default();
pub const BAD: Style = AnsiColor::Red.on_default().bold();
pub const MATCH: Style = AnsiColor::Yellow.on_default().bold();

/// Prints a line. Its styles are dropped unless stdout is a terminal and `NO_COLOR` is unset.
macro_rules! say {
    ($($format:tt)*) => {
        std::io::Write::write_all(&mut anstream::stdout(), (format!($($format)*) + "\n").as_bytes())
    };
}
pub(super) use say;

use crate::home::{Home, Planned};
pub use crate::text::harmless;
use crate::trace::OrTrace;
use crate::{search, text};

pub fn paint(style: Style, text: impl Display) -> String {
    format!("{style}{}{style:#}", harmless(&text.to_string()))
}

/// A path that is safe to print.
pub fn shown(path: &Path) -> String {
    harmless(&path.to_string_lossy())
}

/// It shows only on a terminal.
pub fn progress_bar(bytes: u64) -> ProgressBar {
    let style = ProgressStyle::with_template("{wide_bar} {bytes}/{total_bytes}, {eta} left");
    ProgressBar::new(bytes).with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
}

/// One line that says what a long command is doing. It shows only on a terminal, and only once
/// there is something to say. It never redraws by itself, since git may be asking for a password.
#[derive(Default)]
pub struct Steps(OnceCell<ProgressBar>);

impl Steps {
    fn bar(&self, template: &str, what: &'static str) -> &ProgressBar {
        let bar =
            self.0.get_or_init(|| ProgressBar::no_length().with_finish(ProgressFinish::AndClear));
        bar.set_style(
            ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar()),
        );
        bar.set_message(what);
        bar
    }

    pub fn begin(&self, what: &'static str) {
        self.bar("{msg}…", what);
    }

    pub fn show(&self, what: &'static str, done: usize, all: usize) {
        self.bar("{msg} {wide_bar} {pos}/{len} files", what).update(|state| {
            state.set_len(all as u64);
            state.set_pos(done as u64);
        });
    }

    /// For work that tells only how much is left.
    pub fn show_indexing(&self, logs_left: usize) {
        if logs_left > 0 {
            let all =
                self.0.get().and_then(ProgressBar::length).map_or(logs_left, |all| all as usize);
            self.show("Indexing", all.saturating_sub(logs_left), all);
        }
    }

    pub fn interrupt<T>(&self, talk: impl FnOnce() -> T) -> T {
        match self.0.get() {
            Some(bar) => bar.suspend(talk),
            None => talk(),
        }
    }
}

/// After a command that has changed the logs. If it fails, the hooks and `search` do the work
/// later.
pub fn finish_index(home: &Home) {
    if home.config.recall {
        let progress = Steps::default();
        search::finish_index(home, &|left| progress.show_indexing(left)).or_trace();
    }
}

/// Prints exactly these bytes.
pub fn print(text: impl AsRef<[u8]>) -> Result<()> {
    let mut stdout = io::stdout().lock();
    Ok(stdout.write_all(text.as_ref()).and_then(|()| stdout.flush())?)
}

/// Prints stored text: as it is to a pipe, and made harmless to a terminal.
pub fn print_stored(text: &str) -> Result<()> {
    if io::stdout().is_terminal() { print(harmless(text)) } else { print(text) }
}

pub fn print_json(value: &impl Serialize) -> Result<()> {
    print(serde_json::to_string_pretty(value)? + "\n")
}

/// A remark beside the command's result.
pub fn note(message: &str) {
    let _ = writeln!(io::stderr(), "klaus-hook: {}", harmless(message));
}

/// Shows the writes that a dry run held back.
pub fn print_plan(plan: Vec<Planned>) -> Result<()> {
    for planned in plan {
        say!(
            "{}",
            paint(BOLD, format_args!("Would {} {}", planned.action, planned.path.display()))
        )?;
        say!(
            "{}\n",
            harmless(text::with_unix_line_ends(&text::decode(&planned.bytes)).trim_end())
        )?;
    }
    Ok(())
}

/// Whether a person is there to answer.
pub fn is_attended() -> bool {
    io::stdin().is_terminal()
}

pub fn ask(question: &str) -> io::Result<String> {
    eprint!("{question} ");
    let mut answer = String::new();
    io::stdin().read_line(&mut answer)?;
    Ok(answer.trim().to_owned())
}

/// What is typed does not show.
pub fn ask_secret(question: &str) -> io::Result<String> {
    eprint!("{question} ");
    console::Term::stderr().read_secure_line()
}

/// A script has nobody to ask, and has said what it wants.
pub fn agrees(question: &str) -> io::Result<bool> {
    Ok(!is_attended() || text::is_among(&ask(&format!("{question} [y/N]"))?, "y yes"))
}
