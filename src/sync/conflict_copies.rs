//! The copies that Dropbox, Syncthing, iCloud and the like leave beside a file that two machines changed.

use std::path::{Path, PathBuf};

use jiff::civil::Date;

use crate::text;

/// The files whose numbered namesakes are copies, beside the logs. Any other `NOTES 2.md` may be the
/// person's own.
const OWN_STEMS: &str = "important forgotten deleted projects config IDENTITY SOUL USER";

/// The name of the file that this is a conflict copy of.
pub fn original_of(name: &str) -> Option<String> {
    let (stem, extension) = name.rsplit_once('.')?;
    let is_number = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    let by_syncthing = || Some(stem.split_once(".sync-conflict-")?.0);
    let by_dropbox = || {
        let (original, _) =
            stem.split_once(" (").filter(|(_, remark)| remark.contains("conflicted copy"))?;
        Some(original)
    };
    let by_git = || {
        let (original, process) =
            stem.split_once("_LOCAL_").or_else(|| stem.split_once("_REMOTE_"))?;
        is_number(process).then_some(original)
    };
    // iCloud writes `NAME 2`, and Google Drive `NAME (1)`.
    let by_number = || {
        let (original, number) = stem.rsplit_once(' ')?;
        let is_ours = text::is_among(original, OWN_STEMS) || original.parse::<Date>().is_ok();
        (is_ours
            && number.len() <= 4
            && is_number(number.trim_matches(['(', ')']))
            && number.parse().unwrap_or(0) < 100)
            .then_some(original)
    };
    let original = by_syncthing().or_else(by_dropbox).or_else(by_git).or_else(by_number)?;
    Some(format!("{original}.{extension}"))
}

/// Each copy in the folder, after its original.
pub fn copies_in(folder: &Path) -> Vec<(PathBuf, PathBuf)> {
    let names = std::fs::read_dir(folder).into_iter().flatten().flatten().map(|it| it.file_name());
    let mut copies: Vec<_> = names
        .filter_map(|name| Some((folder.join(original_of(name.to_str()?)?), folder.join(&name))))
        .collect();
    copies.sort();
    copies
}
