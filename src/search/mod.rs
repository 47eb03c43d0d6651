//! Words, the ranking of `search`, and recall's decision to speak. The caller brings what the index
//! and the logs say. No I/O.

mod file;
mod fold;
mod forms;
mod hits;
mod index;
pub mod lexicon;
mod matcher;
mod query;
mod rank;
mod snippet;
mod typos;
pub mod words;

pub use self::file::WantedFile;
pub use self::fold::is_unspaced;
pub use self::hits::{Hit, Hits, HostFilter, SearchRequest, find, search_in};
pub use self::index::{
    DocumentId, Exchange, ExchangeKey, ExchangeNumbers, ExchangeReader, Index, IndexBudget,
    Posting, ProjectFilter, Rescan, Row, Traits, finish_index, mend_typo, with_index,
    with_whole_index,
};
pub use self::lexicon::{Commonness, Signal};
pub use self::matcher::{Match, Matcher};
pub use self::typos::Typo;
pub use self::words::TermKind;
