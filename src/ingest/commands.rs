//! Picks the little that is kept of a shell command and of its output.

use std::path::Path;

use crate::text;

pub const COMMAND_CHARS: usize = 300;
pub const RESULT_CHARS: usize = 200;
const FILTERED_UNITS: usize = 32 << 10;
const MOST_MADE: usize = 4;
const COMMITTING: &str = "commit ci cherry-pick revert rebase merge am create modify";

/// The part of a command that is filtered, since all of one of megabytes would take seconds. It is far
/// longer than what is kept and ends between words, so the cut leaves no half of a secret.
pub fn start_of(command: &str) -> &str {
    match text::head(command, FILTERED_UNITS) {
        start if start.len() == command.len() => command,
        start => start.trim_end_matches(|c: char| !c.is_whitespace()),
    }
}

/// The text without the checkout's own folder in its paths.
pub fn without_checkout(text: &str, checkout: &Path) -> String {
    match checkout.to_str() {
        Some(folder) if checkout.parent().is_some() => text.replace(&format!("{folder}/"), ""),
        _ => text.to_owned(),
    }
}

/// The words of each command in a line, near enough. Quotes are dropped, so that what `sh -c` runs counts.
fn steps(command: &str) -> impl Iterator<Item = Vec<&str>> {
    let steps = command.split(['&', '|', ';', '\n', '(']);
    steps.map(|step| {
        step.split_whitespace().map(|word| word.trim_matches(['"', '\'', '`'])).collect()
    })
}

/// The first three words after one of these programs, without the flags, and the folders that flags name.
fn verbs_of<'a>(step: &[&'a str], programs: &str) -> Vec<&'a str> {
    let is_program = |word: &&str| {
        let name = word.rsplit(['/', '\\']).next().unwrap_or(word);
        text::is_among(name.trim_end_matches(".exe"), programs)
    };
    let from_program = &step[step.iter().position(is_program).unwrap_or(step.len())..];
    let is_verb =
        |two: &&[&str]| !two[1].starts_with('-') && !text::is_among(two[0], "-c -r --repo");
    from_program.windows(2).filter(is_verb).map(|two| two[1]).take(3).collect()
}

/// Noting a search would make it find itself, and noting `forget` would keep what it was to remove.
pub fn asks_the_memory(command: &str) -> bool {
    steps(command).any(|step| {
        !matches!(step[..], ["git" | "gh", ..])
            && matches!(verbs_of(&step, "klaus-hook")[..], ["search" | "forget" | "why", ..])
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
        let mut may_make = Self::default();
        for step in steps(command) {
            let in_git = verbs_of(&step, "git gt cz").first().copied().unwrap_or_default();
            may_make.lists_commit |=
                may_make.commit && text::is_among(in_git, "log show") && command.contains("&&");
            may_make.commit |= text::is_among(in_git, COMMITTING);
            may_make.pull_request |= matches!(
                verbs_of(&step, "gh glab hub gt tea az")[..],
                ["pr" | "mr" | "pull" | "pulls", "create" | "new", ..]
                    | ["repos", "pr", "create"]
                    | ["pull-request" | "submit", ..]
            );
        }
        may_make
    }

    /// The commits and pull requests that the output reports. Those that a command only lists or prints
    /// were not made by it.
    pub fn found_in(self, output: &str, has_worked: bool) -> Vec<String> {
        if !self.commit && !self.pull_request {
            return Vec::new();
        }
        let opens = self.pull_request && !output.contains("already exists");
        let made = |line: &str| {
            let commit = if self.commit { commit_in(line) } else { None };
            commit.or_else(|| {
                line.split_whitespace()
                    .find(|word| opens && is_pull_request(word))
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
        found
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
    let (hash, rest) = line.split_once(' ').unwrap_or((line, ""));
    let subject =
        rest.strip_prefix("(HEAD").and_then(|it| it.split_once(") ")).map_or(rest, |it| it.1);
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
