//! Keeps this data home the same as others, through a git remote.
//!
//! A round fetches the remote's branch, merges what has changed there into our files, and pushes
//! what then differs. The push lands only if the branch has not moved, and else there is another
//! round. The lock is held for one file at a time, and never while git talks.

mod access;
mod archives;
mod base;
mod branch;
mod conflict_copies;
mod files;
mod folder;
mod git;
mod incoming;
mod inspection;
mod key;
mod news;
mod objects;
mod outgoing;
mod purge;
mod removed;
mod report;
mod rounds;
mod stored;
mod twins;
mod versions;

use anyhow::{Context, Result};

pub use self::access::PassphraseFor;
pub use self::base::{Base, SyncedVersion};
pub use self::files::{SyncedFile, all_in};
pub use self::folder::{import_home, is_data_home, mend_zeroed_logs};
use self::git::Git;
pub use self::inspection::{Thoroughness, inspect};
pub use self::news::{is_automatic, note_outcome, take_news};
pub use self::removed::{purge_removed, removed_files};
pub use self::report::{Moved, Report};
pub use self::stored::{LastSync, is_plain, note_forgetting, remote};
pub use self::versions::Answer;
use crate::home::{Home, origin};
use crate::log;
use crate::trace::{OrTrace, trace};

pub const PASSPHRASE_VARIABLE: &str = "KLAUS_SYNC_PASSPHRASE";

#[derive(Clone)]
pub struct SyncOptions<'a> {
    /// The remote to join. `None` for the one that was joined before.
    pub remote: Option<String>,
    /// It was started by a hook, so nobody is there to answer or to read.
    pub is_unattended: bool,
    /// What becomes of the entries and pins that are gone by hand.
    pub answer: Answer,
    pub is_plain: bool,
    pub sets_passphrase: bool,
    /// Asks the person. `None` if there is nobody, or they gave none.
    pub passphrase: &'a dyn Fn(PassphraseFor) -> Result<Option<String>>,
    pub progress: &'a dyn Fn(SyncStep),
    pub upgrade: Upgrade,
}

/// Gives another machine's file in today's format, whichever release has stored it.
pub type Upgrade = fn(Vec<u8>) -> Vec<u8>;

pub enum SyncStep {
    /// For another sync on this machine.
    Waiting,
    Fetching,
    /// So many files, of so many.
    Merging(usize, usize),
    Packing(usize, usize),
    Pushing,
}

/// `None` if it was left to another sync that is about to start.
pub fn run(home: &Home, options: &SyncOptions) -> Result<Option<Report>> {
    let joined = stored::remote(home)?;
    let remote = options.remote.as_deref().map(|typed| remote_as_typed(home, typed)).or(joined);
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
    let result = sync_with(home, &remote, options);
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
        if scratch.is_some() {
            git.borrow_objects(&cache)?;
        }
        anyhow::Ok(git)
    };
    let had_cache = cache.exists();
    let mut run = rounds::Run::new(home, options, open()?, without_password(remote));
    let mut result = run.until_pushed();
    if result.is_err()
        && scratch.is_none()
        && !run.git.is_sound(had_cache && run.has_reached_remote)
    {
        trace!("the sync starts again with a new git folder");
        run.git.discard();
        run.git = open()?;
        result = run.until_pushed();
    }
    // The folder may hold what was forgotten, or the whole of a remote that was never joined.
    if result.is_err()
        && (Base::load(home).must_prune
            || !had_cache && stored::remote(home)?.is_none()
            || stored::forgetting(home)?.is_some())
    {
        run.git.discard();
    }
    result.map(|()| run.report)
}

/// A password in an address is git's to keep, in its credential helper.
fn without_password(remote: &str) -> String {
    let shorter = || {
        let (scheme, rest) = remote.split_once("://").filter(|(it, _)| it.starts_with("http"))?;
        let (name, _) = rest.split('/').next()?.rsplit_once('@')?;
        // A token can stand in the place of the name.
        let is_secret = name.contains(':') || name.len() >= 30;
        is_secret.then(|| format!("{scheme}://{}", &rest[name.len() + 1..]))
    };
    shorter().unwrap_or_else(|| remote.to_owned())
}
