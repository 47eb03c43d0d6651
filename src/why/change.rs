//! Asks git what a line, a commit or a pull request changed.

use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use jiff::Timestamp;

use crate::git::{AddedLines, Repository, pull_request_in};
use crate::home::{Home, Place, slashed, without_dots};
use crate::id::LineHash;
use crate::platform;

/// What a person asks about.
pub enum Target<'a> {
    Line(&'a Path, usize),
    Commit(&'a str),
    /// With the name of its repository, if it was given by its address.
    PullRequest(u64, Option<String>),
}

impl<'a> Target<'a> {
    /// `None` unless the text can only be one of the three. A search box has other things in it too.
    pub fn recognise(typed: &'a str) -> Option<Self> {
        let typed = typed.trim();
        if let named @ Some(_) = pull_request_named(typed) {
            return named;
        }
        let is_hash = typed.len() >= 6
            && typed.bytes().all(|byte| byte.is_ascii_hexdigit())
            && typed.contains(char::is_numeric);
        let line = || {
            let (file, rest) = typed.split_once("#L").or_else(|| split_at_line(typed))?;
            let line = rest.split([':', '-']).next()?.parse().ok()?;
            file.contains(char::is_alphabetic).then(|| Self::Line(Path::new(file), line))
        };
        if is_hash { Some(Self::Commit(typed)) } else { line() }
    }

    /// Anything else is taken for one of git's names for a commit, such as `HEAD~2`.
    pub fn parse(typed: &'a str) -> Self {
        Self::recognise(typed).unwrap_or(Self::Commit(typed))
    }
}

/// Such as `#12`, `PR 12` or an address.
fn pull_request_named(typed: &str) -> Option<Target<'static>> {
    let typed = typed.to_lowercase();
    if typed.starts_with("http") {
        let (start, rest) =
            ["/pull/", "/merge_requests/"].iter().find_map(|it| typed.split_once(it))?;
        let repository = start.trim_end_matches("/-").rsplit('/').next().map(str::to_owned);
        return Some(Target::PullRequest(
            rest.split(['/', '#', '?']).next()?.parse().ok()?,
            repository,
        ));
    }
    let after_name =
        ["pr", "mr"].iter().find_map(|name| typed.strip_prefix(name)).map(str::trim_start);
    let number = after_name.unwrap_or(&typed).strip_prefix(['#', '!']).or(after_name)?;
    Some(Target::PullRequest(number.parse().ok()?, None))
}

/// Every repository numbers its pull requests from 1. A fork has another owner than the one that
/// they go to, so only the name counts.
pub fn ensure_is_this_repository(place: &Place, name: &str) -> Result<()> {
    let remotes = Repository(&place.checkout)
        .ask(&["remote", "--verbose"])
        .unwrap_or_default()
        .to_lowercase();
    let is_named = |word: &str| {
        word.trim_end_matches('/').trim_end_matches(".git").rsplit(['/', ':']).next() == Some(name)
    };
    ensure!(
        remotes.is_empty() || remotes.split_whitespace().any(is_named),
        "that pull request is of {name}, which is no remote here; ask in its clone, or give '#NUMBER'"
    );
    Ok(())
}

/// A column or a last line may follow the line's number, as compilers and editors print them.
fn split_at_line(typed: &str) -> Option<(&str, &str)> {
    let file = typed.trim_end_matches(|c: char| c.is_ascii_digit() || ":-".contains(c));
    let colon = file.len() + typed[file.len()..].find(':')?;
    Some((&typed[..colon], &typed[colon + 1..]))
}

#[derive(Default)]
pub struct Change {
    pub added: AddedLines,
    /// The one line that is asked about, by its number among those.
    pub line: Option<usize>,
    /// `None` for what is not committed yet.
    pub commit: Option<Commit>,
    pub pull_request: Option<u64>,
}

#[derive(Default)]
pub struct Commit {
    pub hash: String,
    pub subject: String,
    /// A rebase keeps the first, and a squash makes both anew. `None` if git does not have the commit.
    pub times: Option<(Timestamp, Timestamp)>,
}

impl Change {
    pub fn of(home: &Home, place: &Place, target: &Target) -> Result<Self> {
        let git = Repository(&place.checkout);
        ensure!(
            place.git.is_some(),
            "{} is not in a git repository; `klaus-hook search --file FILE` finds the exchanges that edited a file",
            place.start.display()
        );
        match *target {
            Target::Commit(name) => Self::of_commit(git, name, &[]).map_err(|error| {
                let hint = || anyhow!("{name} is a file; name one of its lines, as in {name}:1");
                if place.start.join(name).is_file() { hint() } else { error }
            }),
            Target::Line(file, line) => {
                let absolute = without_dots(&place.start.join(home.env.user_home.expand(file)));
                let absolute = platform::real_path(&absolute)
                    .or_else(|_| platform::real_path(&place.checkout.join(file)));
                let absolute = absolute.ok().filter(|path| path.is_file()).with_context(|| {
                    format!(
                        "there is no file {}; for one that is gone, try `klaus-hook search --file`",
                        file.display()
                    )
                })?;
                let inside = platform::inside(&absolute, &place.checkout).with_context(|| {
                    format!(
                        "{} is outside this git repository; try `klaus-hook search --file`",
                        file.display()
                    )
                })?;
                Self::of_line(
                    git,
                    &home.read_text(&absolute)?.unwrap_or_default(),
                    &slashed(inside),
                    line,
                )
            }
            Target::PullRequest(number, _) => {
                let mentions = format!("--grep=(#|PR |!){number}\\b");
                let found = git.ask(&["log", "--all", "-E", "--format=%H %B%x00", &mentions])?;
                // Any commit can mention it. Only GitLab says below the subject that it has merged it.
                let merge = found.split('\0').find_map(|commit| {
                    let (hash, message) = commit.trim().split_once(' ')?;
                    let is_from_gitlab = message.lines().any(|line| {
                        line.starts_with("See merge request")
                            && line.ends_with(&format!("!{number}"))
                    });
                    let is_merge = pull_request_in(message.lines().next()?) == Some(number);
                    (is_merge || is_from_gitlab).then_some(hash)
                });
                let change = merge.map(|hash| Self::of_commit(git, hash, &[])).transpose()?;
                let change = change.unwrap_or_default();
                Ok(Self { pull_request: Some(number), ..change })
            }
        }
    }

    fn of_commit(git: Repository, name: &str, only: &[&str]) -> Result<Self> {
        git.ask(&["--version"])?;
        let wanted = format!("{name}^{{commit}}");
        let described = git.ask(&[
            "log",
            "--max-count=1",
            "--format=%H%n%P%n%at%n%ct%n%s",
            "--end-of-options",
            &wanted,
            "--",
        ]);
        let described = described.ok().with_context(|| {
            format!(
                "this repository has no commit {name}; fetch it, or give FILE:LINE or '#NUMBER'"
            )
        })?;
        let lines: Vec<_> = described.lines().chain([""]).collect();
        let [hash, parents, authored, committed, subject, ..] = lines[..] else {
            bail!("git did not describe {name}")
        };
        let added = match parents.split(' ').next().filter(|parent| !parent.is_empty()) {
            Some(parent) => git.added_lines("diff", &[&[parent, hash, "--"], only].concat())?,
            None if git.ask(&["rev-parse", "--is-shallow-repository"])?.trim() == "true" => {
                bail!(
                    "this clone is shallow, and cannot show what {} changed; run: git fetch --unshallow",
                    &hash[..7]
                )
            }
            None => git.added_lines("show", &[&["--format=", hash, "--"], only].concat())?,
        };
        let time = |seconds: &str| anyhow::Ok(Timestamp::from_second(seconds.parse()?)?);
        let times = Some((time(authored)?, time(committed)?));
        let commit = Some(Commit { hash: hash.to_owned(), subject: subject.to_owned(), times });
        Ok(Self { added, commit, ..Self::default() })
    }

    fn of_line(git: Repository, text: &str, path: &str, line: usize) -> Result<Self> {
        let length = text.lines().count();
        ensure!(
            (1..=length).contains(&line),
            "{path} has no line {line}; its lines are 1 to {length}"
        );
        if git.ask(&["ls-files", "--", path])?.is_empty()
            || git.ask(&["rev-parse", "HEAD"]).is_err()
        {
            let lines = (1..)
                .zip(text.lines())
                .filter_map(|(number, line)| Some((number, LineHash::of(line)?)));
            let added = AddedLines::from([(path.to_owned(), lines.collect())]);
            return Ok(Self { added, line: Some(line), ..Self::default() });
        }
        let blame =
            git.ask(&["blame", "--porcelain", "-w", "-L", &format!("{line},{line}"), "--", path])?;
        let mut header = blame.split_whitespace();
        let (hash, line_then) =
            header.next().zip(header.next()).context("git did not say whose line that is")?;
        if hash.bytes().all(|digit| digit == b'0') {
            let added = git.added_lines("diff-index", &["HEAD", "--", path])?;
            return Ok(Self { added, line: Some(line), ..Self::default() });
        }
        let path_then = blame.lines().find_map(|it| it.strip_prefix("filename ")).unwrap_or(path);
        Ok(Self { line: line_then.parse().ok(), ..Self::of_commit(git, hash, &[path_then])? })
    }
}
