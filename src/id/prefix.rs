//! Any id can be given by its first few characters, as long as they fit no other.

use std::collections::BTreeMap;

use anyhow::{Result, bail};

const MOST_NAMED: usize = 5;

/// Collects the ids that start with what was typed.
pub struct Prefix<'a> {
    typed: &'a str,
    /// Each with a few words by which the person can tell it from the others.
    fitting: BTreeMap<String, String>,
}

impl<'a> Prefix<'a> {
    pub fn new(typed: &'a str) -> Self {
        Self { typed, fitting: BTreeMap::new() }
    }

    pub fn offer(&mut self, id: &str, describe: impl FnOnce() -> String) {
        if !self.typed.is_empty() && id.starts_with(self.typed) && !self.fitting.contains_key(id) {
            self.fitting.insert(id.to_owned(), describe());
        }
    }

    /// Whether an id is exactly what was typed, so that no later one can matter.
    pub fn is_settled(&self) -> bool {
        self.fitting.contains_key(self.typed)
    }

    /// The whole id, or `None` if none fits. Where several do, the error names them.
    pub fn resolve(self) -> Result<Option<String>> {
        if self.is_settled() {
            return Ok(Some(self.typed.to_owned()));
        } else if self.fitting.len() < 2 {
            return Ok(self.fitting.into_keys().next());
        }
        let mut named: Vec<_> = self
            .fitting
            .iter()
            .take(MOST_NAMED)
            .map(|(id, what)| format!("{id} ({what})"))
            .collect();
        if self.fitting.len() > MOST_NAMED {
            named.push(format!("and {} more", self.fitting.len() - MOST_NAMED));
        }
        bail!(
            "the id {} is ambiguous; give more of it. It could be {}",
            self.typed,
            named.join(", ")
        )
    }
}
