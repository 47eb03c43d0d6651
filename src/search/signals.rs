//! Words that say something about their sentence: that it gives a rule, or takes one back.

use std::sync::LazyLock;

use foldhash::HashMap;

use crate::text::list_named;

const LISTS: &str = include_str!("lexicon/signals.txt");
const DECIDING: &str = list_named(LISTS, "deciding");
const LIMITING: &str = list_named(LISTS, "limiting");
const REVERSING: &str = list_named(LISTS, "reversing");
const CHANGING: &str = list_named(LISTS, "changing");

const LONGEST_WORD: usize = 24;

#[derive(Clone, Copy, Default)]
pub struct Signal {
    /// It gives a reason or a rule, as "because" does.
    pub decides: bool,
    /// It may give a rule, as "only" does.
    pub limits: bool,
    /// One thing has taken another's place.
    pub reverses: bool,
    /// That may be so, as with "now".
    pub changes: bool,
}

static SIGNALS: LazyLock<HashMap<&[u8], Signal>> = LazyLock::new(|| {
    let mut signals = HashMap::<_, Signal>::with_capacity_and_hasher(200, Default::default());
    for (kind, list) in [DECIDING, LIMITING, REVERSING, CHANGING].into_iter().enumerate() {
        for word in list.split_ascii_whitespace() {
            let Signal { decides, limits, reverses, changes } =
                signals.entry(word.as_bytes()).or_default();
            *[decides, limits, reverses, changes][kind] = true;
        }
    }
    signals
});

impl Signal {
    pub fn of(token: &str) -> Option<Self> {
        if token.len() < 3 || token.len() > LONGEST_WORD {
            None
        } else if token.bytes().all(|byte| byte.is_ascii_lowercase()) {
            SIGNALS.get(token.as_bytes()).copied()
        } else {
            SIGNALS.get(token.to_lowercase().replace('’', "'").as_bytes()).copied()
        }
    }

    pub fn states_rule(self) -> bool {
        self.decides || self.limits
    }

    pub fn revises(self) -> bool {
        self.reverses || self.changes
    }
}
