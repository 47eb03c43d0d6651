//! The words of a text, the index over them, and the ranking of `search`.

mod command_hits;
pub mod commands;
mod file;
mod forms;
mod hit;
mod index;
pub mod lexicon;
mod matcher;
pub mod meaning;
mod phrases;
mod query;
mod rank;
mod request;
mod results;
mod signals;
mod snippet;
mod typos;
pub mod words;

pub use self::file::WantedFile;
pub use self::hit::Hit;
#[cfg(test)]
pub use self::index::Traits;
pub use self::index::{
    DocumentId, Exchange, ExchangeKey, ExchangeNumbers, ExchangeReader, Index, IndexBudget,
    Posting, ProjectFilter, Rescan, Row, Sketch, finish_index, mend_typo, with_index,
    with_whole_index,
};
pub use self::lexicon::Commonness;
pub use self::matcher::{Match, Matcher};
pub use self::request::{HostFilter, SearchRequest};
pub use self::results::{Hits, find, search_in};
pub use self::signals::Signal;
pub use self::typos::Typo;
pub use self::words::TermKind;
