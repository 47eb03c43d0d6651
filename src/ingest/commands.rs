//! Picks the little that is kept of a shell command and of its output.

use std::path::Path;

use crate::redact::Filter;
use crate::text;

pub const COMMAND_CHARS: usize = 300;
pub const RESULT_CHARS: usize = 200;
const MOST_MADE: usize = 4;

/// The text without the checkout's own folder in its paths.
pub fn without_checkout(text: &str, checkout: &Path) -> String {
    match checkout.to_str() {
        Some(folder) if checkout.parent().is_some() => text.replace(&format!("{folder}/"), ""),
        _ => text.to_owned(),
    }
}

/// Noting a search would make it find itself, and noting `forget` would keep what it was to remove.
pub fn asks_the_memory(command: &str) -> bool {
    let words: Vec<_> =
        command.split_whitespace().map(|word| word.trim_matches(['"', '\''])).collect();
    words.windows(2).any(|pair| {
        pair[0].trim_end_matches(".exe").ends_with("klaus-hook")
            && ["search", "forget", "why"].contains(&pair[1])
    })
}

/// The line of a failed command's output that says what went wrong. Any other line could be
/// anything, such as the value of a variable.
pub fn error_line(output: &str) -> Option<&str> {
    let lines = || {
        output
            .lines()
            .map(str::trim)
            .filter(|line| !line.is_empty() && !line.starts_with("Exit code"))
    };
    let names_error = |line: &&str| {
        ["error:", "error[", "exception:", "fatal:", "panicked"]
            .iter()
            .any(|sign| line.to_ascii_lowercase().contains(sign))
    };
    lines().find(names_error).or_else(|| lines().find(|line| text::reports_error(line)))
}

/// What a command may make. It is read before the command is clipped.
#[derive(Clone, Copy, Default, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct MayMake {
    commit: bool,
    pull_request: bool,
    /// It commits in silence, and then prints the latest commits.
    lists_commit: bool,
}

impl MayMake {
    pub fn of(command: &str) -> Self {
        let has = |list| {
            command.split(|c: char| !c.is_alphanumeric()).any(|word| text::is_among(word, list))
        };
        Self {
            commit: has("git gt cz")
                && has("commit ci cherry revert rebase merge am create modify"),
            lists_commit: command.split_once("commit").is_some_and(|(_, rest)| {
                rest.split("&&").skip(1).any(|step| {
                    ["git log", "git show"].iter().any(|it| step.trim().starts_with(it))
                })
            }),
            pull_request: has("gh glab hub gt tea az")
                && has("pr mr pull pulls submit")
                && has("create new request submit"),
        }
    }

    /// The commits and pull requests that the output reports. Those that a command only lists or prints
    /// were not made by it.
    pub fn found_in(self, output: &str, has_worked: bool, filter: &Filter) -> Vec<String> {
        let made = |line: &str| {
            let commit = if self.commit { commit_in(line) } else { None };
            commit.or_else(|| {
                line.split_whitespace()
                    .find(|word| self.pull_request && is_pull_request(word))
                    .map(str::to_owned)
            })
        };
        let mut found: Vec<_> = output.lines().filter_map(made).take(MOST_MADE).collect();
        if self.commit
            && self.lists_commit
            && has_worked
            && !found.iter().any(|it| it.starts_with("commit "))
        {
            found.extend(output.lines().find_map(listed_commit));
        }
        found.into_iter().map(|made| text::excerpt(&filter.apply(made), RESULT_CHARS)).collect()
    }
}

/// Git prints `[main 3fa2b1c] Subject`, with a remark after the branch in the person's language.
fn commit_in(line: &str) -> Option<String> {
    let (place, subject) = line.trim_start().strip_prefix('[')?.split_once("] ")?;
    let (_, hash) = place.rsplit_once(' ')?;
    is_hash(hash).then(|| format!("commit {hash} {subject}"))
}

/// From a line of `git log`, in its short form or its long one.
fn listed_commit(line: &str) -> Option<String> {
    let line = line.strip_prefix("commit ").unwrap_or(line);
    let (hash, subject) = line.split_once(' ').unwrap_or((line, ""));
    is_hash(hash).then(|| format!("commit {hash} {subject}"))
}

fn is_hash(word: &str) -> bool {
    word.len() >= 7 && word.bytes().all(|byte| byte.is_ascii_hexdigit())
}

fn is_pull_request(word: &str) -> bool {
    let mut parts = word.rsplit('/');
    word.starts_with("http")
        && parts.next().is_some_and(|number| number.parse::<u64>().is_ok())
        && parts.next().is_some_and(|kind| {
            text::is_among(kind, "pull pulls merge_requests pull-requests pullrequest")
        })
}

#[test]
fn a_commit_is_read_from_each_form_of_gits_summary() {
    for place in ["main", "fix/a-b (root-commit)", "detached HEAD", "main (Root-Commit)"] {
        assert_eq!(
            commit_in(&format!("[{place} 3fa2b1c] Add [x] it")).unwrap(),
            "commit 3fa2b1c Add [x] it"
        );
    }
    assert_eq!(commit_in("[INFO 12:00:01] started"), None);
}
