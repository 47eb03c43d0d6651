//! Asks the `git` program about a project's repository, and changes nothing there. No hook comes
//! here, since starting git costs more than a whole hook.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Result, bail};

use crate::id::LineHash;
use crate::text;

/// With its own marks for added and removed lines, a line of a file cannot pass for a header.
const PLAIN_DIFF: &str = "--patch --unified=0 --no-color --no-ext-diff --no-textconv --no-prefix \
    --find-renames --output-indicator-new=> --output-indicator-old=<";

/// By the file's path from the top of the checkout, each telling line's number and hash.
pub type AddedLines = BTreeMap<String, Vec<(usize, LineHash)>>;

/// Runs git in this folder.
#[derive(Clone, Copy)]
pub struct Repository<'a>(pub &'a Path);

impl Repository<'_> {
    pub fn ask(self, arguments: &[&str]) -> Result<String> {
        let mut git = Command::new("git");
        git.arg("-C").arg(self.0).args([
            "-c",
            "core.quotePath=false",
            "-c",
            "log.showSignature=false",
        ]);
        git.args(["--literal-pathspecs", "--no-optional-locks"])
            .args(arguments)
            .stdin(Stdio::null());
        let output = match git.env_remove("GIT_DIR").env_remove("GIT_WORK_TREE").output() {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                bail!("git is not on PATH; install it, or add its folder")
            }
            output => output?,
        };
        if !output.status.success() {
            bail!("git says: {}", text::excerpt(&text::from_bytes(&output.stderr), 200));
        }
        Ok(text::from_bytes(&output.stdout).into_owned())
    }

    /// `command` is one that prints diffs. A line that was only moved or indented does not count.
    pub fn added_lines(self, command: &str, arguments: &[&str]) -> Result<AddedLines> {
        let words: Vec<_> = [command].into_iter().chain(PLAIN_DIFF.split(' ')).collect();
        Ok(added_in(&self.ask(&[&words, arguments].concat())?))
    }
}

/// The pull request that a commit with this subject has merged or squashed.
pub fn pull_request_in(subject: &str) -> Option<u64> {
    let number_after = |lead| {
        let (_, rest) = subject.rsplit_once(lead)?;
        rest.split([' ', ':', ')']).next()?.parse().ok()
    };
    if subject.starts_with("Merge") {
        ["pull request #", "Merged PR ", "(#"].into_iter().find_map(number_after)
    } else {
        subject.strip_suffix(')')?.rsplit_once("(#")?.1.parse().ok()
    }
}

fn added_in(diff: &str) -> AddedLines {
    let mut added = AddedLines::new();
    for file in diff.split("\ndiff --git ") {
        let Some(path) = file.lines().find_map(|line| line.strip_prefix("+++ ")) else { continue };
        let removed: foldhash::HashSet<_> =
            file.lines().filter_map(|line| LineHash::of(line.strip_prefix('<')?)).collect();
        let lines = added.entry(path.trim_end_matches('\t').to_owned()).or_default();
        let mut number = 0;
        for line in file.lines() {
            if let Some(hunk) = line.strip_prefix("@@ ") {
                let start = hunk.split_once('+').and_then(|(_, new)| new.split([',', ' ']).next());
                number = start.and_then(|start| start.parse().ok()).unwrap_or(0);
            } else if let Some(line) = line.strip_prefix('>') {
                let hash = LineHash::of(line).filter(|hash| !removed.contains(hash));
                lines.extend(hash.map(|hash| (number, hash)));
                number += 1;
            }
        }
    }
    added
}
