//! How the last sync went, and which files are in conflict.

use super::Checks;
use crate::home::{Home, conflicts, copies_in};
use crate::sync::{self, LastSync, SyncedFile};
use crate::trace::OrTrace;

const MOST_NAMED: usize = 10;

pub fn check_sync(home: &Home, checks: &mut Checks) {
    let when = |at| home.local(at).strftime("%Y-%m-%d %H:%M:%S").to_string();
    let LastSync { succeeded, failure, .. } = LastSync::load(home);
    let last = succeeded.map_or("no sync is on record".to_owned(), |at| {
        format!("the last sync was at {}", when(at))
    });
    match (sync::remote(home).or_trace().flatten(), failure) {
        (Some(_), Some((at, cause))) => {
            checks.fault(
                "sync",
                format!("it failed at {}: {cause}; {last}", when(at)),
                "deal with the cause, then run: klaus-hook sync",
            );
        }
        (Some(remote), None) => {
            let how = if sync::is_plain(home) { ", in plain text" } else { "" };
            checks.fine("sync", format!("with {remote}{how}; {last}"))
        }
        (None, _) if home.config.syncs_by_itself => checks
            .fine("sync", "`sync = \"auto\"` does nothing until you run: klaus-hook sync REMOTE"),
        (None, _) => {}
    }
    check_conflicts(home, checks);
}

fn check_conflicts(home: &Home, checks: &mut Checks) {
    let root = home.root.as_path();
    let fix = format!(
        "both sides are being read; to merge them for good, run: klaus-hook import {}",
        shlex::try_quote(&root.to_string_lossy()).unwrap_or_default()
    );
    let files = sync::all_in(root).or_trace().unwrap_or_default();
    let has_markers = |file: &&SyncedFile| {
        let text = home.read_text(&file.path(root));
        text.is_ok_and(|text| {
            conflicts::without_conflict_markers(file.format(), &text.unwrap_or_default()).is_some()
        })
    };
    let marked = files
        .iter()
        .filter(has_markers)
        .map(|file| format!("{} has conflict markers", file.path(root).display()));
    let mut folders: Vec<_> =
        files.iter().filter_map(|file| Some(file.path(root).parent()?.to_owned())).collect();
    folders.sort();
    folders.dedup();
    let copies = folders
        .iter()
        .flat_map(|folder| copies_in(folder))
        .filter(|(_, original)| files.iter().any(|file| file.path(root) == *original));
    for finding in marked
        .chain(copies.map(|(copy, _)| format!("{} is a conflict copy", copy.display())))
        .take(MOST_NAMED)
    {
        checks.fault("conflicts", finding, &fix);
    }
}
