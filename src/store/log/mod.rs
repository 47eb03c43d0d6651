//! The daily logs.

mod format;
mod reader;
mod writer;

pub use format::{Parsed, mentions, render};
pub use reader::{days, read, tail};
pub use writer::{append, merge, remove, undo_torn_append};
