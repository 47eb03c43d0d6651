//! The types that the other modules hand to each other. It imports none of them, and does no I/O.

mod check;
mod checkpoint;
mod command;
mod config;
mod entry;
mod hook;
mod id;
mod mark;
pub mod marker;
mod pending;
mod pin;
mod posting;
mod prefix;
mod profile;
mod project;
mod record;
pub mod text;

pub use check::Checks;
pub use checkpoint::{Activity, Checkpoint, EXCHANGES_OF_SUBSTANCE, FAILED, Item};
pub use command::SlashCommand;
pub use config::{Config, Inject, Mode};
pub use entry::{Decision, Edit, Entry, Origin, Role};
pub use hook::{Cap, Delivery, Hook, Start};
pub use id::{Id, Turn};
pub use mark::Mark;
pub use pending::{Claim, Digest, Forgotten, Likeness, NEAR_SECONDS, Outline, Pending, REDACTED};
pub use pin::{PIN_MARKER, Pin, without_attribution};
pub use posting::{ExchangeKey, NameHash, Page, Posting, Row, Traits};
pub use prefix::Prefix;
pub use profile::{ProfileFile, Skipped};
pub use project::{Project, Scope, UserHome, slashed, without_dots};
pub use record::{Event, Record};

/// Drops a list's oldest items, so that what a session remembers stays small.
pub fn keep_last<T>(list: &mut Vec<T>, most: usize) {
    list.drain(..list.len().saturating_sub(most));
}
