//! From what was said to what is kept: filtering, telling new from known, pins and checkpoints. No I/O.

mod activity;
mod filter;
mod ledger;
mod patterns;
pub mod pins;
mod repeats;
mod secrets;

pub use activity::{note_event, note_message};
pub use filter::Filter;
pub use ledger::{Fate, Ledger, Message, Reading};
pub use repeats::Repeats;
