//! How much indexing each kind of call can afford.

use std::time::Duration;

use jiff::civil::Date;

use crate::id::Id;

/// After this long, it is quicker to read the markdown again next time than to wait for the lock.
pub const SAVING_PATIENCE: Duration = Duration::from_millis(300);
/// Text is indexed once there is this much of it, and a segment is finished once it has this many
/// terms. Both bound the memory.
pub const BATCH_BYTES: u64 = 12 << 20;
pub const BATCH_TERMS: usize = 120_000;
/// More text than a Stop takes on is shared between two threads.
pub const LEAST_SHARED_BYTES: u64 = 3 << 20;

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
    /// A person is waiting for the model, so no step may take long.
    pub is_before_prompt: bool,
    /// How long to wait for the lock to save what is new. With `None` it stays in memory.
    pub patience: Option<Duration>,
    /// The logs that the call has itself added to.
    pub written_days: Vec<Date>,
    /// The prompt being answered. It is left for the next call, so that its own words do not count
    /// as history.
    pub stop_at: Option<Id>,
}

impl IndexBudget {
    /// Everything, for a person who waits.
    pub const ALL: Self = Self {
        rescan: Rescan::All,
        most_bytes: u64::MAX,
        most_merged: u64::MAX,
        is_before_prompt: false,
        patience: Some(SAVING_PATIENCE),
        written_days: Vec::new(),
        stop_at: None,
    };

    pub fn before_prompt() -> Self {
        Self {
            most_merged: 1 << 20,
            is_before_prompt: true,
            patience: Some(Duration::ZERO),
            ..Self::of(Rescan::None, 512 << 10)
        }
    }

    pub fn after_turn() -> Self {
        Self { most_merged: 48 << 20, ..Self::of(Rescan::None, 2 << 20) }
    }

    pub fn before_search() -> Self {
        Self::of(Rescan::Newest, 32 << 10)
    }

    /// As much as fits in the time that a hook has.
    pub fn for_recall_command(keeps_index: bool) -> Self {
        Self {
            most_merged: 48 << 20,
            patience: keeps_index.then_some(Duration::ZERO),
            ..Self::of(Rescan::All, 48 << 20)
        }
    }

    /// One of many slices, which are merged only at the end.
    pub fn slice(rescan: Rescan) -> Self {
        Self::of(rescan, BATCH_BYTES)
    }

    fn of(rescan: Rescan, most_bytes: u64) -> Self {
        Self { rescan, most_bytes, most_merged: 0, ..Self::ALL }
    }
}
