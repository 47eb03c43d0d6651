//! What every kind of stored file offers. `sync`, `import FOLDER`, conflict copies and `forget` are
//! written once against this.

use std::borrow::Cow;
use std::path::Path;

use anyhow::Result;

use super::{Home, Lock, conflicts};
use crate::id::Id;
use crate::merge::{Hunk, Merged, PartHash, lines};

pub trait Format {
    /// The hashes by which a version is remembered as a merge base.
    fn outline(&self, file: &str) -> Vec<PartHash> {
        lines::outline(Id::default(), file).collect()
    }

    /// Both versions end in a line end, which [`merge_versions`] sees to. With no `base`, nothing
    /// is deleted.
    fn merge(&self, base: Option<&[PartHash]>, ours: &str, theirs: &str) -> Merged;

    /// The file without what is unwanted, or `None` if all of it must go. Other lines stay as they
    /// are.
    fn purge(
        &self,
        home: &Home,
        path: &Path,
        file: &str,
        unwanted: &dyn Unwanted,
    ) -> Option<String>;

    /// Drops the conflicts that the file only quotes.
    fn keep_real_conflicts(&self, _lines: &[&str], _hunks: &mut Vec<Hunk>) {}
}

/// What a purge takes out: what was forgotten, or what the filter redacts.
pub trait Unwanted {
    /// The id of an entry, or of anything else that a log or a checkpoint has a line for.
    fn has_id(&self, _id: Id) -> bool {
        false
    }

    fn has_pin(&self, _id: &str) -> bool {
        false
    }

    fn has_session(&self, _session: &str) -> bool {
        false
    }

    /// Whether whatever holds this text must go.
    fn has_text(&self, _text: &str) -> bool {
        false
    }

    /// The text to put in this one's place, if it may not stay as it is.
    fn redact(&self, _text: &str) -> Option<String> {
        None
    }
}

/// For `forgotten.txt` and `projects.txt`, whose lines have no order and quote nobody.
pub struct SetFormat;

impl Format for SetFormat {
    fn merge(&self, base: Option<&[PartHash]>, ours: &str, theirs: &str) -> Merged {
        lines::merge_as_sets(base, ours, theirs)
    }

    fn purge(&self, _: &Home, _: &Path, file: &str, _: &dyn Unwanted) -> Option<String> {
        Some(file.to_owned())
    }
}

pub fn merge_versions(
    format: &dyn Format,
    base: Option<&[PartHash]>,
    ours: &str,
    theirs: &str,
) -> Merged {
    format.merge(base, &with_last_line_end(ours), &with_last_line_end(theirs))
}

fn with_last_line_end(file: &str) -> Cow<'_, str> {
    if file.is_empty() || file.ends_with('\n') { file.into() } else { format!("{file}\n").into() }
}

/// Purges a file together with its conflict copies. Returns whether anything was unwanted.
pub fn purge_file(
    lock: &Lock,
    format: &dyn Format,
    path: &Path,
    unwanted: &dyn Unwanted,
) -> Result<bool> {
    let Some(stored) = lock.read_text(path)? else { return Ok(false) };
    let whole = conflicts::with_all_sides(format, path, stored.clone())?;
    let purged = format.purge(lock, path, &whole, unwanted);
    let had_unwanted = purged.as_ref() != Some(&whole);
    // A side that the merge has passed over may hold unwanted text too.
    if had_unwanted || whole != stored {
        match purged {
            Some(purged) => lock.disk.replace(path, purged.as_bytes())?,
            None => lock.remove(path)?,
        }
        conflicts::remove_copies(lock, path)?;
    }
    Ok(had_unwanted)
}
