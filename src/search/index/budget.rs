//! How much indexing each kind of call can afford.

use jiff::civil::Date;

use crate::id::Id;

/// A segment is finished once it has this much text, which bounds the memory.
pub const BATCH_BYTES: u64 = 6 << 20;

/// Which logs are looked at for edits by hand. Today's and yesterday's always are, and so are all
/// once their folder changes.
#[derive(Clone, Copy, PartialEq)]
pub enum Rescan {
    None,
    Newest,
    All,
}

/// How much one call may do.
#[derive(Clone)]
pub struct IndexBudget {
    pub rescan: Rescan,
    /// The most text to index.
    pub most_bytes: u64,
    /// The most bytes of segments to write again.
    pub most_merged: u64,
    /// With less new text than this, nothing is written.
    pub least_saved: u64,
    /// The logs that the call has itself added to.
    pub written_days: Vec<Date>,
    /// The prompt being answered. It is left for the next call, so that its own words do not count
    /// as history.
    pub stop_at: Option<Id>,
}

impl IndexBudget {
    pub const BEFORE_PROMPT: Self = Self {
        rescan: Rescan::None,
        most_bytes: 512 << 10,
        most_merged: 1 << 20,
        least_saved: 4 << 10,
        written_days: Vec::new(),
        stop_at: None,
    };
    pub const BEFORE_SEARCH: Self = Self::with(Rescan::Newest, 32 << 10, 0);
    pub const AFTER_TURN: Self = Self::with(Rescan::None, 2 << 20, 48 << 20);
    /// One of many slices, which are merged only at the end.
    pub const SLICE: Self = Self::with(Rescan::None, BATCH_BYTES, 0);
    pub const ALL: Self = Self::with(Rescan::All, u64::MAX, u64::MAX);

    const fn with(rescan: Rescan, most_bytes: u64, most_merged: u64) -> Self {
        Self {
            rescan,
            most_bytes,
            most_merged,
            least_saved: 0,
            written_days: Vec::new(),
            stop_at: None,
        }
    }
}
