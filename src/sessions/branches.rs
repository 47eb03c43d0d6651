//! Asks git what became of a branch. The answer rests on what every clone has, where it can, so that
//! it is the same on a second machine.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::PathBuf;

use anyhow::Result;
use serde::Serialize;

use super::stint::{Stint, read_day, since_last_rest};
use crate::git::{AddedLines, Repository, pull_request_in};
use crate::home::{Home, Mark, Place, Scope};
use crate::trace::OrTrace;
use crate::{projects, text};

/// A branch that was merged before this many commits of the trunk reads as gone.
const MOST_COMMITS: &str = "--max-count=20000";
const MOST_FILES: usize = 200;
const DAY_SECONDS: i64 = 86_400;

#[derive(Clone, Copy, PartialEq, Serialize)]
pub enum BranchState {
    #[serde(rename = "merged")]
    Merged,
    #[serde(rename = "not merged")]
    NotMerged,
    #[serde(rename = "gone")]
    Gone,
}

#[derive(Clone, Serialize)]
pub struct Branch {
    pub name: String,
    /// `None` for a trunk, and where git or the repository is not on this machine.
    pub state: Option<BranchState>,
}

impl Branch {
    /// Such as `fix-login (merged)`.
    pub fn label(&self) -> String {
        let state = match self.state {
            None => "",
            Some(BranchState::Merged) => " (merged)",
            Some(BranchState::NotMerged) => " (not merged)",
            Some(BranchState::Gone) => " (gone)",
        };
        format!("{}{state}", self.name)
    }
}

/// Asks about each project's repository once.
pub struct Repositories<'a> {
    home: &'a Home,
    places: HashMap<String, Option<Place>>,
    trunks: HashMap<PathBuf, Option<Trunk>>,
}

impl<'a> Repositories<'a> {
    pub fn new(home: &'a Home) -> Self {
        Self { home, places: HashMap::new(), trunks: HashMap::new() }
    }

    fn place_of(&mut self, stint: &Stint) -> Option<&Place> {
        let label = stint.project.as_ref()?;
        self.places
            .entry(label.clone())
            .or_insert_with(|| projects::checkout_of(self.home, label))
            .as_ref()
    }

    /// The names of the trunks of all their projects.
    pub fn trunks_of(&mut self, stints: &[Stint]) -> Vec<String> {
        let projects: HashMap<_, _> = stints.iter().map(|stint| (&stint.project, stint)).collect();
        let own = projects.into_values().filter_map(|stint| Some(self.place_of(stint)?.trunks()));
        own.flatten().chain(Place::USUAL_TRUNKS.map(String::from)).collect()
    }

    /// `work` is what the logs know to have been done on it.
    pub fn branch(&mut self, name: &str, work: &[&Stint]) -> Branch {
        let place = work.iter().rev().find_map(|stint| self.place_of(stint).cloned());
        let state =
            place.filter(|place| place.trunks().iter().all(|it| it != name)).and_then(|place| {
                let trunk =
                    self.trunks.entry(place.checkout.clone()).or_insert_with(|| Trunk::of(&place));
                Some(trunk.as_ref()?.state_of(self.home, name, work))
            });
        Branch { name: name.to_owned(), state }
    }
}

/// What git knows of the branches that work is merged into.
struct Trunk {
    checkout: PathBuf,
    /// Every branch's ref, with its commit.
    refs: Vec<(String, String)>,
    tips: Vec<String>,
    commits: HashMap<String, TrunkCommit>,
}

struct TrunkCommit {
    parents: Vec<String>,
    /// In Unix seconds.
    time: i64,
    subject: String,
}

impl Trunk {
    fn of(place: &Place) -> Option<Self> {
        let git = Repository(&place.checkout);
        let listed = git.ask(&[
            "for-each-ref",
            "--format=%(refname) %(objectname)",
            "refs/heads",
            "refs/remotes",
        ]);
        let pair = |line: &str| {
            line.split_once(' ').map(|(name, commit)| (name.to_owned(), commit.to_owned()))
        };
        let refs: Vec<_> = listed.or_trace()?.lines().filter_map(pair).collect();
        let names = place.trunks();
        let is_trunk = |name: &str| names.iter().any(|trunk| branch_of(name) == Some(trunk));
        let tips: Vec<_> =
            refs.iter().filter(|(name, _)| is_trunk(name)).map(|it| it.1.clone()).collect();
        tips.first()?;
        let log = ["log", MOST_COMMITS, "--format=%ct %H %P%x09%s"]
            .into_iter()
            .chain(tips.iter().map(|it| &**it));
        let commit = |line: &str| {
            let (fields, subject) = line.split_once('\t')?;
            let mut fields = fields.split_whitespace().map(str::to_owned);
            let (time, hash) = (fields.next()?.parse().ok()?, fields.next()?);
            Some((
                hash,
                TrunkCommit { parents: fields.collect(), time, subject: subject.to_owned() },
            ))
        };
        let commits: HashMap<_, _> =
            git.ask(&Vec::from_iter(log)).or_trace()?.lines().filter_map(commit).collect();
        Some(Self { checkout: place.checkout.clone(), refs, tips, commits })
    }

    fn state_of(&self, home: &Home, branch: &str, work: &[&Stint]) -> BranchState {
        let merges = self.merges_of(branch, work);
        let refs: Vec<_> =
            self.refs.iter().filter(|(name, _)| branch_of(name) == Some(branch)).collect();
        if refs.is_empty() {
            // A name is used again, so a merge from the days before the last edit was another branch's.
            let last_edit =
                work.iter().rfind(|stint| stint.has_edit).map(|it| it.started.as_second());
            let is_late = |merge: &&str| Some(self.commits[*merge].time + DAY_SECONDS) > last_edit;
            let is_merged = merges.iter().any(is_late) || self.has_work(home, work);
            return if is_merged { BranchState::Merged } else { BranchState::Gone };
        }
        let (inside, ahead): (Vec<_>, Vec<_>) =
            refs.into_iter().partition(|(_, tip)| self.commits.contains_key(tip));
        // Git also calls a branch merged that was made and never committed to.
        let had_work = |(reference, tip): &&(String, String)| {
            self.merge_after(&merges, tip).is_some()
                || self.had_commits(reference, branch, work)
                || self.has_work(home, work)
        };
        let is_merged = if ahead.is_empty() {
            inside.iter().any(had_work)
        } else {
            ahead.iter().all(|(_, tip)| self.has_squashed(tip, &merges).or_trace() == Some(true))
        };
        if is_merged { BranchState::Merged } else { BranchState::NotMerged }
    }

    /// The merges that name the branch, and the merges and squashes that name one of its pull requests.
    fn merges_of(&self, branch: &str, work: &[&Stint]) -> Vec<&str> {
        let is_own =
            |number| work.iter().flat_map(|it| &it.pull_requests).any(|it| it.number == number);
        let merges = self.commits.iter().filter(|(_, TrunkCommit { parents, subject, .. })| {
            parents.len() > 1 && names_branch(subject, branch)
                || pull_request_in(subject).is_some_and(is_own)
        });
        merges.map(|(hash, _)| &**hash).collect()
    }

    /// The latest of the merges that this commit does not have. Those that it has were an earlier branch's.
    fn merge_after(&self, merges: &[&str], commit: &str) -> Option<&TrunkCommit> {
        let mut earlier = HashSet::new();
        let mut unseen = if merges.is_empty() { Vec::new() } else { vec![commit] };
        while let Some(hash) = unseen.pop() {
            if earlier.insert(hash) {
                unseen.extend(
                    self.commits.get(hash).iter().flat_map(|it| &it.parents).map(|it| &**it),
                );
            }
        }
        let later = merges.iter().filter(|merge| !earlier.contains(*merge));
        later.map(|merge| &self.commits[*merge]).max_by_key(|merge| merge.time)
    }

    /// Whether the branch's own record shows a commit, or that a colleague's was checked out only to be read.
    fn had_commits(&self, reference: &str, branch: &str, work: &[&Stint]) -> bool {
        let moves = ["log", "--walk-reflogs", "--format=%gs", reference, "--"];
        Repository(&self.checkout).ask(&moves).or_trace().unwrap_or_default().lines().any(|step| {
            step.starts_with("commit")
                || step.starts_with("cherry-pick")
                || step.ends_with(&format!("/{branch}")) && work.iter().all(|stint| !stint.has_edit)
        })
    }

    /// Whether a trunk has one of the commits that the logs know, or most of the lines.
    fn has_work(&self, home: &Home, work: &[&Stint]) -> bool {
        // What the session did on a trunk before it branched counts only if the branch has no edit.
        let branch = work.last().map(|stint| &stint.branch);
        let own = Vec::from_iter(
            since_last_rest(work).iter().copied().filter(|it| Some(&it.branch) == branch),
        );
        let work = if own.iter().any(|stint| stint.has_edit) { &own } else { work };
        let is_on_trunk = |short: &String| self.commits.keys().any(|hash| hash.starts_with(short));
        if work.iter().flat_map(|stint| &stint.commits).next_back().is_some_and(is_on_trunk) {
            return true;
        }
        let mut lines = AddedLines::new();
        for day in work.iter().map(|stint| stint.day).collect::<BTreeSet<_>>() {
            let mut of_day = Vec::new();
            read_day(home, &Scope::All, day, Mark::default(), &mut of_day).or_trace();
            of_day.retain(|read| work.iter().any(|it| (it.day, it.started) == (day, read.started)));
            for edit in of_day.into_iter().flat_map(|stint| stint.edits) {
                if !edit.path.starts_with(['/', '~'])
                    && !edit.path.starts_with("..")
                    && !edit.path.contains(':')
                {
                    lines
                        .entry(edit.path)
                        .or_default()
                        .extend(edit.lines.into_iter().map(|hash| (0, hash)));
                }
            }
        }
        // Many lines are written anew before they are committed.
        self.share_on_trunk(&lines, None) >= 0.5
    }

    /// Its last commit must have arrived too, since people go on committing after a squash.
    fn has_squashed(&self, tip: &str, merges: &[&str]) -> Result<bool> {
        let git = Repository(&self.checkout);
        let bases = ["merge-base", tip].into_iter().chain(self.tips.iter().map(|it| &**it));
        let base = git.ask(&Vec::from_iter(bases))?;
        let base = base.trim();
        let share = |command, commits: &[&str]| {
            let lines = git.added_lines(command, &[commits, &["--"]].concat())?;
            let has_lines = lines.values().any(|lines| !lines.is_empty());
            anyhow::Ok(has_lines.then(|| self.share_on_trunk(&lines, Some(base))))
        };
        let merge = self.merge_after(merges, base);
        if merge.is_none() && share("diff", &[base, tip])? < Some(0.9) {
            return Ok(false);
        }
        let last = ["--max-count=1", "--no-merges", "--first-parent", "--format=%ct", tip];
        Ok(match (share("log", &last)?, merge) {
            (Some(share), _) => share >= 0.5,
            (None, None) => true,
            (None, Some(merge)) => {
                merge.time >= git.ask(&[&["log"], &last[..], &["--"]].concat())?.trim().parse()?
            }
        })
    }

    /// The share of these lines that the trunks have gained, since that commit if there is one.
    fn share_on_trunk(&self, lines: &AddedLines, since: Option<&str>) -> f32 {
        let files: Vec<_> =
            lines.iter().filter(|(_, lines)| !lines.is_empty()).take(MOST_FILES).collect();
        if files.is_empty() {
            return 0.0;
        }
        let since = since.map(|commit| format!("^{commit}"));
        let mut arguments = vec!["--format=", "--max-count=300"];
        arguments.extend(self.tips.iter().chain(&since).map(|it| &**it));
        arguments.extend(["--"].into_iter().chain(files.iter().map(|(path, _)| &***path)));
        let gained = Repository(&self.checkout)
            .added_lines("log", &arguments)
            .or_trace()
            .unwrap_or_default();
        let gained: HashSet<_> = gained.into_values().flatten().map(|(_, hash)| hash).collect();
        let wanted: Vec<_> = files.iter().flat_map(|(_, lines)| *lines).collect();
        wanted.iter().filter(|(_, hash)| gained.contains(hash)).count() as f32 / wanted.len() as f32
    }
}

/// As git and the forges word it: `Merge branch 'x' into y`, `… from owner/x` and `Merged in x`.
fn names_branch(subject: &str, branch: &str) -> bool {
    let (before_title, _) = subject.split_once(": ").unwrap_or((subject, ""));
    let words: Vec<_> =
        before_title.split(' ').map(|word| word.trim_matches(['\'', '"', ','])).collect();
    words.windows(2).any(|pair| {
        let has_owner = pair[0] == "from" || subject.contains("remote");
        text::is_among(pair[0], "merge merged branch branches and from in into")
            && (pair[1] == branch
                || has_owner && pair[1].split_once('/').is_some_and(|it| it.1 == branch))
    })
}

fn branch_of(reference: &str) -> Option<&str> {
    reference
        .strip_prefix("refs/heads/")
        .or_else(|| Some(reference.strip_prefix("refs/remotes/")?.split_once('/')?.1))
}
