//! `sync`

use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Result, anyhow, bail};

use super::terminal::{self, DIM, Steps, harmless, paint, say};
use crate::home::{Environment, Home};
use crate::platform;
use crate::sync::{self, Answer, Moved, PassphraseFor, Report, SyncOptions, SyncStep};
use crate::trace::OrTrace;

/// A remote that never answers must not keep every later sync waiting.
const UNATTENDED_PATIENCE: Duration = Duration::from_secs(20 * 60);

const MOST_LISTED: usize = 20;

/// Keep this memory the same on all your machines, through a git remote
///
/// Name the remote once on each machine. What is pushed is encrypted, and each machine is asked once for
/// the passphrase. Where there is no terminal, set KLAUS_SYNC_PASSPHRASE.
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
    /// Delete on every machine what you have deleted by hand on this one
    #[arg(long, conflicts_with_all = ["stop", "restore"])]
    accept_deletions: bool,
    /// Bring back what was deleted by hand on this machine
    #[arg(long, conflicts_with = "stop")]
    restore: bool,
    /// From now on, push plain text from this machine, which anyone with access to the remote can read
    #[arg(long, conflicts_with_all = ["stop", "new_passphrase"])]
    plain: bool,
    /// Set another passphrase, or encrypt a plain remote
    #[arg(long, conflicts_with = "stop")]
    new_passphrase: bool,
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
        let answer = match (self.accept_deletions, self.restore) {
            (true, _) => Answer::Delete,
            (_, true) => Answer::Restore,
            _ => Answer::Hold,
        };
        let Some(report) = self.sync(&home, answer)? else { return Ok(()) };
        print(&report, self.dry_run)?;
        if report.held.is_empty() || self.dry_run || !terminal::is_attended() {
            return Ok(());
        }
        let question = "[d]elete it on every machine, [r]estore it here, or Enter to decide later?";
        let answer = match &*terminal::ask(question)?.to_lowercase() {
            "d" | "delete" => Answer::Delete,
            "r" | "restore" => Answer::Restore,
            _ => return Ok(()),
        };
        let again = Self { new_passphrase: false, ..self };
        again.sync(&home, answer)?.map_or(Ok(()), |report| print(&report, false))
    }

    fn sync(&self, home: &Home, answer: Answer) -> Result<Option<Report>> {
        let steps = Steps::default();
        let options = SyncOptions {
            remote: self.remote.clone(),
            is_unattended: self.unattended,
            answer,
            is_plain: self.plain,
            sets_passphrase: self.new_passphrase,
            passphrase: &|purpose| steps.interrupt(|| passphrase(home, purpose)),
            upgrade: crate::migrate::as_utf8,
            progress: &|step| match step {
                SyncStep::Waiting => steps.begin("Waiting for another sync"),
                SyncStep::Fetching => steps.begin("Fetching"),
                SyncStep::Merging(done, all) => steps.show("Merging", done, all),
                SyncStep::Packing(done, all) => steps.show("Looking for changes", done, all),
                SyncStep::Pushing => steps.begin("Pushing"),
            },
        };
        let report = sync::run(home, &options)?;
        drop(steps);
        if report.as_ref().is_some_and(|it| !it.received.files.is_empty() || it.has_purged) {
            terminal::finish_index(home);
        }
        Ok(report)
    }
}

fn passphrase(home: &Home, purpose: PassphraseFor) -> Result<Option<String>> {
    let given = home.env.variable(sync::PASSPHRASE_VARIABLE);
    if given.is_some() || !terminal::is_attended() {
        return Ok(given);
    }
    let typed = terminal::ask_secret(match purpose {
        PassphraseFor::Opening => "The remote's passphrase:",
        PassphraseFor::NewKey => "Choose a passphrase for the remote:",
        PassphraseFor::Converting => {
            "The remote holds plain text. Choose a passphrase to encrypt it and replace its history, or press Enter only to receive:"
        }
    })?;
    if typed.is_empty() {
        return Ok(None);
    } else if !matches!(purpose, PassphraseFor::Opening)
        && terminal::ask_secret("Once more:")? != typed
    {
        bail!("the two passphrases differ, so nothing has changed; try again");
    }
    Ok(Some(typed))
}

fn print(report: &Report, is_dry_run: bool) -> Result<()> {
    if report.has_chosen_plain {
        say!(
            "The remote will hold your conversations as plain text, which anyone with access to it can read."
        )?;
    }
    if report.has_new_key && !is_dry_run {
        say!(
            "The remote is encrypted. Without the passphrase, or a machine that has joined, it cannot be read, and nobody can recover it for you."
        )?;
    }
    for remark in report.remarks() {
        say!("Note: {}.", harmless(&remark))?;
    }
    let Report { received, sent, .. } = report;
    if is_dry_run {
        list("from the remote", received)?;
        list("to the remote", sent)?;
    }
    if report.replaces_history {
        say!(
            "The remote's history {} replaced, since it {}.",
            if is_dry_run { "would be" } else { "was" },
            match (report.converts, report.has_new_key) {
                (true, _) => "held plain text",
                (_, true) => "opened with the old passphrase",
                _ => "may hold what was forgotten",
            }
        )?;
    }
    if is_dry_run {
        say!("Would receive {received}. Would send {sent}. Nothing has changed.")?;
    } else {
        say!("Received {received}. Sent {sent}.")?;
    }
    for (file, words) in report.held.iter().take(MOST_LISTED) {
        say!("  {} {}", paint(DIM, format_args!("gone from {file}:")), harmless(words))?;
    }
    if let Some(question) = report.question() {
        say!("{}.", harmless(&question))?;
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
