//! Merges the identity files, which are prose.

use std::path::Path;

use crate::home::{Format, Home, Unwanted};
use crate::merge::{Hunk, Merged, PartHash, sections};
use crate::text::Fences;

pub struct IdentityFormat;

impl Format for IdentityFormat {
    fn merge(&self, base: Option<&[PartHash]>, ours: &str, theirs: &str) -> Merged {
        sections::merge(base, ours, theirs)
    }

    /// Nothing is copied here from a conversation, and the files are the person's to edit. So
    /// `forget` leaves them as they are, and the manual says so.
    fn purge(&self, _: &Home, _: &Path, file: &str, _: &dyn Unwanted) -> Option<String> {
        Some(file.to_owned())
    }

    /// Instructions about git may well show a conflict in a code fence.
    fn keep_real_conflicts(&self, lines: &[&str], hunks: &mut Vec<Hunk>) {
        let mut fences = Fences::default();
        let is_code: Vec<_> = lines.iter().map(|line| fences.is_code(line)).collect();
        hunks.retain(|hunk| !is_code[hunk.opening]);
    }
}
