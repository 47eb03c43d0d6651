//! The daily logs.

mod conflicted;
mod parse;
mod reader;
mod render;
mod torn;
mod writer;

pub use conflicted::days_with_copies;
pub use parse::{Parsed, Section, is_structure, mentions, sections_in};
pub use reader::{
    add_projects, days, days_holding, line_at, mark_at, read, read_sections, tail, versions_in,
};
pub use render::{render, render_edit};
pub(super) use torn::undo_torn_append;
pub use writer::{append, merge, remove, reword};
