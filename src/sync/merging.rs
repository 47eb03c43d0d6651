//! Makes one file of our version and another, for `sync` and `import FOLDER` alike.

use super::base::SyncedVersion;
use super::files::{Kind, SyncedFile};
use super::report::Report;
use crate::home::merge_salvaged;
use crate::id::Id;

use crate::text;

/// `None` for a side that lacks the file.
pub struct Versions<'a> {
    pub base: Option<&'a SyncedVersion>,
    /// The base's text, where git still has it.
    pub base_text: Option<&'a [u8]>,
    pub ours: Option<&'a [u8]>,
    pub theirs: Option<&'a [u8]>,
}

/// The merged file, or `None` if it goes. A side that is taken whole keeps its bytes. What the person
/// should know is added to the report.
pub fn merge(file: &SyncedFile, versions: Versions, report: &mut Report) -> Option<Vec<u8>> {
    let Versions { base, base_text, ours, theirs } = versions;
    let is_unchanged = match base {
        Some(base) => ours.is_some_and(|ours| Id::of(ours) == base.content),
        None => ours.is_none_or(|ours| theirs.is_some() && file.is_untouched_default(ours)),
    };
    let whole = match (ours, theirs) {
        _ if is_unchanged || ours == theirs => theirs,
        (Some(_), Some(theirs)) if base.is_none() && file.is_untouched_default(theirs) => ours,
        // One side has deleted the file, and the other has changed it. Entries and pins can go one
        // by one, and any other file stays whole.
        (Some(_), None) | (None, Some(_)) if !file.has_counted_parts() => ours.or(theirs),
        _ => {
            let format = file.format();
            let detailed = match base_text {
                Some(text) if file.kind == Kind::Log => {
                    Some(format.detailed_outline(&text::decode(text)))
                }
                _ => None,
            };
            let default = || file.default_text().map(|default| file.outline(default));
            let base = detailed.or_else(|| base.map(|base| base.outline.clone())).or_else(default);
            let merged = merge_salvaged(
                format,
                base,
                [ours, theirs].map(|side| text::decode(side.unwrap_or_default()).into_owned()),
            );
            report.clashes.extend(merged.has_clash.then(|| file.name.clone()));
            merged.remarks.into_iter().for_each(|remark| report.note(remark));
            return Some(merged.text.into_bytes());
        }
    };
    whole.map(<[u8]>::to_vec)
}
