//! Asks git what became of a branch. No hook comes here, since starting git costs more than a hook.

use std::collections::HashMap;
use std::path::Path;
use std::process::{Command, Stdio};

use serde::Serialize;

use crate::home::{Home, Place};
use crate::{projects, text};

/// Only what git can show. A branch that was squashed is not merged in its eyes, and then gone.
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
    /// `None` for the default branch, and where git or the repository is not on this machine.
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
    by_project: HashMap<String, Option<Repository>>,
}

impl<'a> Repositories<'a> {
    pub fn new(home: &'a Home) -> Self {
        Self { home, by_project: HashMap::new() }
    }

    pub fn branch(&mut self, project: Option<&str>, name: String) -> Branch {
        let state = project.and_then(|project| {
            let known = self.by_project.entry(project.to_owned());
            known.or_insert_with(|| Repository::of(self.home, project)).as_ref()?.state_of(&name)
        });
        Branch { name, state }
    }
}

struct Repository {
    place: Place,
    refs: Vec<String>,
    merged: Vec<String>,
}

impl Repository {
    /// The project's own folder, or else another clone of its remote.
    fn of(home: &Home, project: &str) -> Option<Self> {
        let place = projects::checkout_of(home, project)?;
        let folder = place.checkout.clone();
        let list = |filter: &str| {
            git(
                &folder,
                &["for-each-ref", "--format=%(refname)", filter, "refs/heads", "refs/remotes"],
            )
        };
        let refs = list("--sort=refname")?;
        let defaults: Vec<_> = refs
            .iter()
            .filter(|name| branch_of(name).is_some_and(|branch| place.is_default_branch(branch)))
            .collect();
        let merged = defaults
            .iter()
            .filter_map(|default| list(&format!("--merged={default}")))
            .flatten()
            .collect();
        let has_default = !defaults.is_empty();
        has_default.then_some(Self { place, refs, merged })
    }

    fn state_of(&self, branch: &str) -> Option<BranchState> {
        let refs: Vec<_> =
            self.refs.iter().filter(|name| branch_of(name) == Some(branch)).collect();
        // Git calls a branch merged that was made and never committed to, though none of its work is.
        let was_never_used = || {
            let moves = git(
                &self.place.checkout,
                &["rev-list", "--walk-reflogs", "--max-count=2", refs[0], "--"],
            );
            refs.len() == 1
                && refs[0].starts_with("refs/heads/")
                && moves.is_some_and(|moves| moves.len() == 1)
        };
        if self.place.is_default_branch(branch) {
            None
        } else if refs.is_empty() {
            Some(BranchState::Gone)
        } else if refs.iter().all(|name| self.merged.contains(name)) && !was_never_used() {
            Some(BranchState::Merged)
        } else {
            Some(BranchState::NotMerged)
        }
    }
}

fn branch_of(reference: &str) -> Option<&str> {
    reference
        .strip_prefix("refs/heads/")
        .or_else(|| Some(reference.strip_prefix("refs/remotes/")?.split_once('/')?.1))
}

/// The lines that it prints. `None` if it fails.
fn git(folder: &Path, arguments: &[&str]) -> Option<Vec<String>> {
    let mut git = Command::new("git");
    git.arg("-C").arg(folder).args(arguments).stdin(Stdio::null());
    let output = git.env_remove("GIT_DIR").env_remove("GIT_WORK_TREE").output().ok()?;
    output
        .status
        .success()
        .then(|| text::decode(&output.stdout).lines().map(str::to_owned).collect())
}
