//! Printing for people. Every write returns its error, so that a closed pipe ends a command quietly.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};

use anyhow::Result;
use clap::builder::styling::{AnsiColor, Style};
use serde::Serialize;

use crate::store::Disk;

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

pub fn paint(style: Style, text: impl Display) -> String {
    format!("{style}{}{style:#}", harmless(&text.to_string()))
}

/// Without the control characters with which stored text could command the terminal.
pub fn harmless(text: &str) -> String {
    text.replace(|c: char| c.is_control() && !"\n\t".contains(c), "\u{fffd}")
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
pub fn print_plan(disk: &Disk) -> Result<()> {
    for planned in disk.take_plan() {
        say!("{}", paint(BOLD, format_args!("Would {} {}", planned.action, planned.path.display())))?;
        say!("{}\n", harmless(crate::store::decode(planned.bytes).trim_end()))?;
    }
    Ok(())
}
