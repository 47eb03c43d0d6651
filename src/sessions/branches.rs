//! Asks git what became of a branch. The answer rests on what every clone has, where it can, so that
//! it is the same on a second machine.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::PathBuf;

use serde::Serialize;

use super::stint::{Stint, read_day};
use crate::git::{AddedLines, Repository};
use crate::home::{Home, Mark, Place, Scope};
use crate::projects;
use crate::trace::OrTrace;

/// A branch that was merged before this many commits of the trunk reads as gone.
const MOST_COMMITS: &str = "--max-count=20000";
const MOST_FILES: usize = 200;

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
    /// The commits that were made on a trunk itself, or that a trunk was moved up to.
    first_parents: HashSet<String>,
}

struct TrunkCommit {
    parents: Vec<String>,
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
        let log = ["log", MOST_COMMITS, "--format=%H %P%x09%s"]
            .into_iter()
            .chain(tips.iter().map(|it| &**it));
        let commit = |line: &str| {
            let (hashes, subject) = line.split_once('\t')?;
            let mut hashes = hashes.split_whitespace().map(str::to_owned);
            Some((
                hashes.next()?,
                TrunkCommit { parents: hashes.collect(), subject: subject.to_owned() },
            ))
        };
        let commits: HashMap<_, _> =
            git.ask(&Vec::from_iter(log)).or_trace()?.lines().filter_map(commit).collect();
        let line_from =
            |tip| std::iter::successors(Some(tip), |hash| commits.get(*hash)?.parents.first());
        let first_parents = tips.iter().flat_map(line_from).cloned().collect();
        Some(Self { checkout: place.checkout.clone(), refs, tips, commits, first_parents })
    }

    fn state_of(&self, home: &Home, branch: &str, work: &[&Stint]) -> BranchState {
        let refs: Vec<_> =
            self.refs.iter().filter(|(name, _)| branch_of(name) == Some(branch)).collect();
        let was_merged = || self.names(branch, work) || self.has_work(home, work);
        let is_merged = |(name, tip): &&(String, String)| match self.commits.contains_key(tip) {
            false => self.has_squashed(tip),
            // Git also calls a branch merged that was made and never committed to.
            true => {
                !self.first_parents.contains(tip) || self.had_commits(name, branch) || was_merged()
            }
        };
        if refs.is_empty() {
            if was_merged() { BranchState::Merged } else { BranchState::Gone }
        } else if refs.iter().any(is_merged)
            && refs.iter().all(|it| self.commits.contains_key(&it.1) || is_merged(it))
        {
            BranchState::Merged
        } else {
            BranchState::NotMerged
        }
    }

    /// Whether a merge names the branch, or a merge or a squash names one of its pull requests.
    fn names(&self, branch: &str, work: &[&Stint]) -> bool {
        let numbers: Vec<_> = work
            .iter()
            .flat_map(|it| &it.pull_requests)
            .map(|it| format!("#{}", it.number))
            .collect();
        self.commits.values().any(|TrunkCommit { parents, subject }| {
            let is_named = |word: &str| {
                word == branch
                    || word.split_once('/').is_some_and(|(_, name)| name == branch)
                    || numbers.iter().any(|number| number == word)
            };
            parents.len() > 1 && subject.split([' ', '\'', '(', ')']).skip(2).any(is_named)
                || numbers.iter().any(|number| subject.ends_with(&format!("({number})")))
        })
    }

    /// Whether the branch's own record shows a commit, or that it was checked out from a colleague's.
    fn had_commits(&self, reference: &str, branch: &str) -> bool {
        let moves = Repository(&self.checkout).ask(&[
            "log",
            "--walk-reflogs",
            "--format=%gs",
            reference,
            "--",
        ]);
        moves.or_trace().unwrap_or_default().lines().any(|step| {
            step.starts_with("commit")
                || step.starts_with("cherry-pick")
                || step.ends_with(&format!("/{branch}"))
        })
    }

    /// Whether a trunk has one of the commits that the logs know, or most of the lines.
    fn has_work(&self, home: &Home, work: &[&Stint]) -> bool {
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

    fn has_squashed(&self, tip: &str) -> bool {
        let git = Repository(&self.checkout);
        let bases = ["merge-base", tip].into_iter().chain(self.tips.iter().map(|it| &**it));
        let share = git.ask(&Vec::from_iter(bases)).and_then(|base| {
            let base = base.trim();
            Ok(self.share_on_trunk(&git.added_lines("diff", &[base, tip, "--"])?, Some(base)))
        });
        share.or_trace() >= Some(0.9)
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

fn branch_of(reference: &str) -> Option<&str> {
    reference
        .strip_prefix("refs/heads/")
        .or_else(|| Some(reference.strip_prefix("refs/remotes/")?.split_once('/')?.1))
}
