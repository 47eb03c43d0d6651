//! What every kind of stored file offers. `sync`, `import FOLDER`, conflict copies and `forget` are
//! written once against this.

use std::borrow::Cow;
use std::path::Path;

use anyhow::Result;
use jiff::Timestamp;
use jiff::civil::DateTime;

use super::owners::{Claim, Owners};
use super::{Home, Rewrite};
use crate::id::Id;
use crate::merge::{Hunk, Merged, Part, PartHash, conflict_markers, lines};
use crate::redact::{Filter, REDACTED};
use crate::text;

pub trait Format {
    /// Put together again, they say all that the file does.
    fn parts<'a>(&self, file: &'a str) -> Vec<Part<'a>> {
        lines::parts(Id::default(), file).collect()
    }

    /// The hashes by which a version is remembered as a merge base.
    fn outline(&self, file: &str) -> Vec<PartHash> {
        self.parts(file).into_iter().map(|(part, _)| part).collect()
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

    /// What is still whole in a file that [has zeros](crate::merge::has_zeros).
    fn without_zeros(&self, file: &str) -> String {
        file.split_inclusive('\n').filter(|line| !line.contains('\0')).collect()
    }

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

    /// All that was said under this label before the cutoff must go.
    fn cutoff(&self, _label: Option<&str>) -> Option<Cutoff> {
        None
    }

    /// Returns the lines of `projects.txt` that must go, and records what only they could tell.
    fn strike_claims(&self, _owners: &Owners) -> Vec<Claim> {
        Vec::new()
    }

    /// Whether the name of a branch must go. What was said on it stays.
    fn has_branch(&self, _branch: &str) -> bool {
        false
    }

    /// Whether it is a message that was forgotten under another id.
    fn has_twin_of(&self, _message: &LoggedMessage) -> bool {
        false
    }

    /// A purge calls this for each such message that it removes.
    fn record_twin(&self, _id: Id) {}

    /// Whether a checkpoint's line quotes a message that was forgotten under another id. It takes a
    /// `Bullet::quote_id`.
    fn has_quote(&self, _quote: Id) -> bool {
        false
    }

    /// Whether this entry or pin is known to stay. It may have been edited since a checkpoint quoted it.
    fn spares(&self, _id: Id) -> bool {
        false
    }

    /// Whether whatever holds this text must go.
    fn has_text(&self, _text: &str) -> bool {
        false
    }

    /// Whether [`Self::redact`] ever has anything.
    fn redacts(&self) -> bool {
        false
    }

    /// The text to put in this one's place, if it may not stay as it is.
    fn redact(&self, _text: &str) -> Option<String> {
        None
    }

    /// The same for a shell command or its error, in which more counts as a secret.
    fn redact_command(&self, _command: &str) -> Option<String> {
        None
    }
}

/// A moment, as an instant and in local time, since old entries and pins have only that.
#[derive(Clone, Copy)]
pub struct Cutoff {
    at: Timestamp,
    local: DateTime,
}

impl Cutoff {
    /// It covers even what has no date.
    pub const EVERYTHING: Self = Self { at: Timestamp::MAX, local: DateTime::MAX };

    pub fn new(home: &Home, at: Timestamp) -> Self {
        Self { at, local: home.local(at) }
    }

    pub fn covers(self, at: Option<Timestamp>, local: Option<DateTime>) -> bool {
        let is_earlier = at.map(|at| at < self.at).or(local.map(|local| local < self.local));
        is_earlier.unwrap_or(self.at == Timestamp::MAX)
    }
}

/// A message as one machine logged it. Another may have it under another id: one from a hook's payload,
/// and one from the transcript.
pub struct LoggedMessage<'a> {
    pub id: Id,
    pub session: &'a str,
    pub is_prompt: bool,
    pub is_from_payload: bool,
    pub at: &'a str,
    pub text: &'a str,
}

/// For `forgotten.txt`, `deleted.txt` and `projects.txt`, whose lines have no order and quote nobody.
pub struct SetFormat;

impl Format for SetFormat {
    fn merge(&self, _: Option<&[PartHash]>, ours: &str, theirs: &str) -> Merged {
        lines::union(ours, theirs)
    }

    fn purge(&self, _: &Home, path: &Path, file: &str, unwanted: &dyn Unwanted) -> Option<String> {
        if !path.ends_with(super::PROJECTS_FILE) {
            return Some(file.to_owned());
        }
        let gone = unwanted.strike_claims(&Owners::parse(file));
        let is_gone = |claim: Claim| gone.iter().any(|it| *it == claim && it.at == claim.at);
        Some(
            file.split_inclusive('\n')
                .filter(|line| !Claim::parse(line).is_some_and(is_gone))
                .collect(),
        )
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

/// Both sides as one file. `None` if it has no conflict.
pub fn without_conflict_markers(format: &dyn Format, file: &str) -> Option<String> {
    let [ours, theirs] =
        conflict_markers::sides(file, |lines, hunks| format.keep_real_conflicts(lines, hunks))?;
    Some(merge_versions(format, None, &ours, &theirs).text)
}

fn with_last_line_end(file: &str) -> Cow<'_, str> {
    if file.is_empty() || file.ends_with('\n') { file.into() } else { format!("{file}\n").into() }
}

/// Returns whether anything was unwanted.
pub fn purge_file(
    home: &Home,
    format: &dyn Format,
    path: &Path,
    unwanted: &dyn Unwanted,
) -> Result<bool> {
    let mut had_unwanted = false;
    let rewrite = Rewrite::prepare(
        || home.lock(),
        path,
        |stored| {
            let Some(stored) = stored else { return Ok(None) };
            let text = text::decode(stored);
            let purged = format.purge(home, path, &text, unwanted);
            had_unwanted = purged.as_deref() != Some(&text);
            Ok(if had_unwanted { purged.map(String::into_bytes) } else { Some(stored.to_vec()) })
        },
    )?;
    if rewrite.changes_anything() {
        rewrite.lock.note_if_lost(path, rewrite.stored.as_deref());
    }
    rewrite.finish().map(|_| had_unwanted)
}

impl Unwanted for Filter {
    fn redacts(&self) -> bool {
        true
    }

    fn redact(&self, text: &str) -> Option<String> {
        match self.apply(text.to_owned()) {
            filtered if filtered == text => None,
            // An entry with no text would no longer be one.
            filtered if filtered.trim().is_empty() => Some(format!("{REDACTED}private]")),
            filtered => Some(filtered),
        }
    }

    fn redact_command(&self, command: &str) -> Option<String> {
        Some(self.apply_to_command(command.to_owned()).text).filter(|filtered| filtered != command)
    }
}
