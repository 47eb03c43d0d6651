//! `sync`

use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Result, anyhow, bail};

use super::terminal::{self, DIM, Steps, harmless, paint, say};
use crate::home::{Environment, Home};
use crate::platform;
use crate::sync::{self, Moved, Report, SyncOptions, SyncStep};
use crate::trace::OrTrace;

/// A remote that never answers must not keep every later sync waiting.
const UNATTENDED_PATIENCE: Duration = Duration::from_secs(20 * 60);

const MOST_LISTED: usize = 20;

/// Keep this memory the same on all your machines, through a git remote
///
/// Name the remote once on each machine. It must be a private one, since it holds plain text, unless its
/// address starts with gcrypt::
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  klaus-hook sync git@github.com:you/memory.git\n  klaus-hook sync --dry-run\n  klaus-hook sync --stop"
)]
pub struct Sync {
    /// Any repository that git can push to [default: the one that was named before]
    remote: Option<String>,
    /// Say what would come and go, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Let a deletion travel that is more than a small edit, such as that of a whole file
    #[arg(long, conflicts_with = "stop")]
    accept_deletions: bool,
    /// Stop syncing this machine. It keeps its memory, and so does the remote
    #[arg(long, conflicts_with = "remote")]
    stop: bool,
    /// For the sync that a hook starts
    #[arg(long, hide = true)]
    unattended: bool,
}

impl Sync {
    pub fn run(self) -> Result<()> {
        let home = super::open(self.dry_run)?;
        if self.stop {
            return Ok(match sync::stop(&home)? {
                Some(remote) if self.dry_run => {
                    say!("This would stop syncing with {}.", harmless(&remote))
                }
                Some(remote) => {
                    say!("Stopped syncing with {}. Both keep what they have.", harmless(&remote))
                }
                None => say!("This data home was not syncing."),
            }?);
        } else if self.unattended {
            give_up_later(home.env.clone());
        }
        let steps = Steps::default();
        let progress = |step| {
            match step {
            SyncStep::Waiting => steps.begin("Waiting for another sync"),
            SyncStep::Fetching => steps.begin("Fetching"),
            SyncStep::Merging(done, all) => steps.show("Merging", done, all),
            SyncStep::Packing(done, all) => steps.show("Looking for changes", done, all),
            SyncStep::Pushing => steps.begin("Pushing"),
            SyncStep::FirstPush => steps.interrupt(|| {
                let _ = say!("The remote will hold your conversations as plain text, which anyone with access to it can read.");
            }),
        }
        };
        let synced = sync::run(
            &home,
            SyncOptions {
                remote: self.remote,
                is_unattended: self.unattended,
                accepts_deletions: self.accept_deletions,
                progress: &progress,
            },
        );
        drop(steps);
        let Some(report) = synced? else { return Ok(()) };
        if !report.received.files.is_empty() || report.has_purged {
            terminal::finish_index(&home);
        }
        print(&report, self.dry_run)
    }
}

fn print(report: &Report, is_dry_run: bool) -> Result<()> {
    report.remarks().iter().try_for_each(|remark| say!("Note: {}.", harmless(remark)))?;
    let Report { received, sent, .. } = report;
    if is_dry_run {
        list("from the remote", received)?;
        list("to the remote", sent)?;
    }
    if report.replaces_history {
        say!(
            "The remote's history {} replaced, since it may hold what was forgotten.",
            if is_dry_run { "would be" } else { "was" }
        )?;
    }
    if is_dry_run {
        say!("Would receive {received}. Would send {sent}. Nothing has changed.")?;
    } else {
        say!("Received {received}. Sent {sent}.")?;
    }
    report.shortfall().map_or(Ok(()), |shortfall| bail!(shortfall))
}

fn list(direction: &str, moved: &Moved) -> Result<()> {
    for (name, is_gone) in moved.files.iter().take(MOST_LISTED) {
        say!(
            "{} {}{}",
            paint(DIM, format_args!("{direction:>15}:")),
            harmless(name),
            if *is_gone { " (removed)" } else { "" }
        )?;
    }
    if moved.files.len() > MOST_LISTED {
        say!(
            "{} {} more files",
            paint(DIM, format_args!("{direction:>15}:")),
            moved.files.len() - MOST_LISTED
        )?;
    }
    Ok(())
}

/// Starts a sync that outlives the hook, and that the host does not wait for.
pub fn start_unattended() -> Result<()> {
    let mut command = Command::new(std::env::current_exe()?);
    command
        .args(["sync", "--unattended"])
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::null());
    Ok(platform::spawn_detached(&mut command)?)
}

fn give_up_later(env: Environment) {
    std::thread::spawn(move || {
        std::thread::sleep(UNATTENDED_PATIENCE);
        let error =
            anyhow!("it had not ended after {} minutes", UNATTENDED_PATIENCE.as_secs() / 60);
        sync::note_outcome(&Home::open(env.later(), false), Err(&error), true).or_trace();
        platform::end_with_children();
    });
}
