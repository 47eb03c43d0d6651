//! A prompt that is forgotten leaves the boundary of its exchange. Without that, its reply would
//! pass for the answer to the question before.

use std::collections::HashSet;

use super::entry::Entry;

/// Follows a log from its top, and knows the sessions whose latest prompt is gone.
#[derive(Default)]
pub struct Boundaries {
    without_prompt: HashSet<Option<String>>,
}

impl Boundaries {
    pub fn remove(&mut self, entry: &Entry) {
        if entry.begins_exchange() {
            self.without_prompt.insert(entry.session().map(str::to_owned));
        }
    }

    /// Takes an entry that stays, and returns whether it must now begin the exchange.
    pub fn keep(&mut self, entry: &Entry) -> bool {
        !self.without_prompt.is_empty()
            && self.without_prompt.remove(&entry.session().map(str::to_owned))
            && !entry.begins_exchange()
    }
}
