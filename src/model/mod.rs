//! The types that the other modules hand to each other. It imports none of them.

mod checkpoint;
mod config;
mod entry;
mod id;
mod mark;
mod pending;
mod pin;
mod profile;
mod project;
mod record;
pub mod text;

pub use checkpoint::{Activity, Checkpoint, Item};
pub use config::{Config, Inject, Mode};
pub use entry::{Entry, Origin, Role};
pub use id::{Id, Turn};
pub use mark::Mark;
pub use pending::{Claim, Digest, Ends, Forgotten, Likeness, Pending, REDACTED};
pub use pin::{PIN_MARKER, Pin, without_attribution};
pub use profile::{ProfileFile, Skipped};
pub use project::{Project, Scope, UserHome};
pub use record::{Event, Record, Start};
