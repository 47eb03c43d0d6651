//! Keeps this data home the same as others, through a git remote.
//!
//! A round fetches the remote's branch, merges what has changed there into our files, and pushes
//! what then differs. The push lands only if the branch has not moved, and else there is another
//! round. The lock is held for one file at a time, and never while git talks.

mod absence;
mod base;
mod encrypted;
mod excluded;
mod files;
mod folder;
mod git;
mod guarding;
mod incoming;
mod merge_base;
mod merging;
mod news;
mod outgoing;
mod purging;
mod pushes;
mod pushing;
mod removed;
mod report;
mod rounds;
mod stored;
mod twins;

use std::collections::BTreeMap;

use anyhow::{Context, Result};

use self::base::{Base, SyncTimes};
pub use self::files::{SyncedFile, all_in};
pub use self::folder::{import_home, is_data_home};
use self::git::Git;
use self::guarding::Findings;
pub use self::news::{is_automatic, note_outcome, take_news};
pub use self::removed::{purge_removed, removed_files};
pub use self::report::{Moved, Report};
pub use self::stored::{LastSync, note_forgetting, remote};
use crate::home::{Home, SyncJournal, origin};
use crate::log;
use crate::trace::{OrTrace, trace};

pub struct SyncOptions<'a> {
    /// The remote to join. `None` for the one that was joined before.
    pub remote: Option<String>,
    /// It was started by a hook, so nobody is there to answer or to read.
    pub is_unattended: bool,
    /// What looks like damage was deleted on purpose.
    pub accepts_deletions: bool,
    pub progress: &'a dyn Fn(SyncStep),
}

pub enum SyncStep {
    /// For another sync on this machine.
    Waiting,
    Fetching,
    /// So many files, of so many.
    Merging(usize, usize),
    Packing(usize, usize),
    FirstPush,
    Pushing,
}

/// One run.
struct Syncing<'a> {
    home: &'a Home,
    progress: &'a dyn Fn(SyncStep),
    git: Git,
    base: Base,
    report: Report,
    /// The person has been told that the remote holds plain text.
    has_warned: bool,
    accepts_deletions: bool,
    is_unattended: bool,
    has_new_remote: bool,
    /// The remote has answered, so a failure may lie with our git objects.
    has_reached_remote: bool,
    /// The blob of each of the remote's files, by its name.
    remote_files: BTreeMap<String, String>,
    /// Whatever the remote lacks was deleted on purpose. See [`Pushes::are_all_checked`].
    is_remote_checked: bool,
    /// The remote's history goes on from the one that we knew.
    is_history_as_known: bool,
    journal: SyncJournal,
    times: SyncTimes,
    findings: Findings,
    /// In a dry run, the files that the merge would have changed. `None` for one that it would have
    /// made the same as the remote's.
    unwritten: BTreeMap<String, Option<Vec<u8>>>,
}

/// `None` if it was left to another sync that is about to start.
pub fn run(home: &Home, options: SyncOptions) -> Result<Option<Report>> {
    let joined = stored::remote(home)?;
    let remote =
        options.remote.as_deref().map(|typed| remote_as_typed(home, typed)).or(joined.clone());
    let remote = remote.context("this data home has no remote yet; name one, as in: klaus-hook sync git@github.com:you/memory.git")?;
    let _turn = if home.is_dry_run() {
        None
    } else {
        let waiting = || (options.progress)(SyncStep::Waiting);
        let Some(turn) = stored::take_turn(home, options.is_unattended, waiting)? else {
            return Ok(None);
        };
        Some(turn)
    };
    let result = sync_with(home, &remote, &options);
    if !home.is_dry_run() && stored::remote(home)? == Some(without_password(&remote)) {
        note_outcome(home, result.as_ref(), options.is_unattended).or_trace();
    }
    result.map(Some)
}

/// Returns the remote that it had.
pub fn stop(home: &Home) -> Result<Option<String>> {
    let Some(remote) = stored::remote(home)? else { return Ok(None) };
    let _turn = if home.is_dry_run() { None } else { stored::take_turn(home, false, || {})? };
    stored::leave(&log::lock(home)?)?;
    Ok(Some(remote))
}

/// A folder must mean the same wherever a later sync runs.
fn remote_as_typed(home: &Home, typed: &str) -> String {
    match origin::local_path(typed) {
        Some(path) if path == typed => home.env.resolve(path).to_string_lossy().into_owned(),
        _ => typed.to_owned(),
    }
}

fn sync_with(home: &Home, remote: &str, options: &SyncOptions) -> Result<Report> {
    let program = home.env.find_program("git");
    let program = program.context("sync needs git, which is not on PATH; install it with your package manager, or from https://git-scm.com/downloads")?;
    let cache = stored::git_folder(home);
    let scratch = home.is_dry_run().then(tempfile::tempdir).transpose()?;
    let open = || {
        let folder = scratch.as_ref().map_or(cache.clone(), |scratch| scratch.path().join("git"));
        let git = Git::open(program.clone(), folder, remote.to_owned(), options.is_unattended)?;
        scratch.as_ref().map(|_| git.borrow_objects(&cache)).transpose()?;
        anyhow::Ok(git)
    };
    let had_cache = cache.exists();
    let report = Report {
        remote: without_password(remote),
        has_dropped_password: without_password(remote) != remote,
        is_dry_run: home.is_dry_run(),
        ..Report::default()
    };
    let mut run = Syncing {
        home,
        progress: options.progress,
        git: open()?,
        base: Base::first(),
        report,
        has_warned: false,
        accepts_deletions: options.accepts_deletions,
        is_unattended: options.is_unattended,
        has_new_remote: stored::remote(home)?
            .is_none_or(|joined| joined != without_password(remote)),
        has_reached_remote: false,
        remote_files: BTreeMap::new(),
        is_remote_checked: false,
        is_history_as_known: false,
        journal: SyncJournal::default(),
        times: SyncTimes::load(home),
        findings: Findings::default(),
        unwritten: BTreeMap::new(),
    };
    let mut result = run.run();
    if result.is_err()
        && scratch.is_none()
        && !run.git.is_sound(had_cache && run.has_reached_remote)
    {
        trace!("the sync starts again with a new git folder");
        run.git.discard();
        run.git = open()?;
        result = run.run();
    }
    if result.is_err()
        && (run.base.must_prune
            || !had_cache && run.base.tip.is_none()
            || stored::forgetting(home)?.is_some())
    {
        run.git.discard();
    }
    result.map(|()| run.report)
}

/// A password in an address is git's to keep, in its credential helper.
fn without_password(remote: &str) -> String {
    let web = remote.split_once("://").filter(|(scheme, _)| scheme.starts_with("http"));
    match web.and_then(|(scheme, rest)| Some((scheme, rest.rsplit_once('@')?))) {
        // A token can stand in the place of the name.
        Some((scheme, (name, address))) if name.contains(':') || name.len() >= 30 => {
            format!("{scheme}://{address}")
        }
        _ => remote.to_owned(),
    }
}
