//! The daily logs.

mod format;
mod reader;
mod writer;

pub use format::{Parsed, render};
pub use reader::{days, read};
pub use writer::{append, merge, remove, undo_torn_append};
