//! The daily logs.

mod action;
mod boundaries;
mod entry;
pub mod forgotten;
mod format;
mod merge;
mod parse;
mod pending;
mod reader;
pub mod receipts;
mod render;
mod shown;
mod torn;
mod unconfirmed;
mod writer;
mod zeros;

pub use self::action::{Action, ActionKind, Edit, ShellCommand};
pub use self::boundaries::Boundaries;
pub use self::entry::{Decision, Entry, Origin, Role};
pub use self::forgotten::{About, Forgotten, ForgottenList, Muting};
pub use self::format::LogFormat;
pub use self::merge::lines_of_entries;
pub use self::parse::{LogItem, PlacedEntry, sections_in};
pub use self::pending::{Digest, Likeness, NEAR_SECONDS, Pending, TextEnds, Turn};
pub use self::reader::{
    LogListing, add_labels, days, days_holding, line_at, mark_at, name_of, read, read_clipped,
    read_places, read_sections, set_aside, skim_for, tail,
};
pub use self::render::{render, rendered_pieces, title};
pub use self::shown::{
    Logs, ShownEntry, add_commands, entries_of, last_speaker, newest_session, sessions_on_branch,
    text_of,
};
pub use self::torn::{lock, undo_torn_append};
pub use self::unconfirmed::Unconfirmed;
pub use self::writer::{append_entries, insert, replace_actions};
