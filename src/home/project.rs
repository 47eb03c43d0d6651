//! Where a session works, and which stored words it may see.

use std::path::{Path, PathBuf};

use super::owners::{CHECKOUT, Claim};
use super::{ExcludedProjects, GitFolder, Home, excluded, label, origin};
use crate::id::Id;
use crate::platform;
use crate::trace::OrTrace;

#[derive(Clone, Debug)]
pub struct Project {
    /// What is said here gets this label.
    pub label: String,
    /// Every label whose words are surely the project's. Only those are exported or forgotten with it.
    pub own: Vec<String>,
    /// What its sessions see. That is more if another repository was in this very folder before
    /// labels had ids, and everything with `scope = "all"`.
    pub scope: Scope,
}

impl Project {
    /// The project that has only this label.
    pub fn of(label: String) -> Self {
        Self { own: vec![label.clone()], scope: Scope::Only(vec![label.clone()]), label }
    }

    /// What people call it.
    pub fn path(&self) -> &str {
        label::path(&self.label)
    }
}

#[derive(Clone, Debug)]
pub enum Scope {
    All,
    /// A project's labels.
    Only(Vec<String>),
    Except(ExcludedProjects),
}

impl Scope {
    /// What has no label belongs to every project.
    pub fn admits(&self, label: Option<&str>) -> bool {
        match (self, label) {
            (Self::Only(labels), Some(label)) => labels.iter().any(|own| own == label),
            (Self::Except(excluded), Some(label)) => !excluded.has(label),
            _ => true,
        }
    }
}

#[derive(Clone)]
pub struct Place {
    /// The real path of the folder that the session started in.
    pub start: PathBuf,
    /// The top of this checkout, which for a worktree is not the project's own folder.
    pub checkout: PathBuf,
    /// The project's own folder.
    pub root: PathBuf,
    pub project: Project,
    /// The names by which its clones are known: see [`origin::names`].
    pub remotes: Vec<String>,
    /// It is under `exclude`, or is a worktree or a clone of a repository that is.
    pub is_excluded: bool,
    /// What was found out with it, and `projects.txt` lacks.
    pub unrecorded: Vec<Claim>,
    pub git: Option<GitFolder>,
}

impl Place {
    pub const USUAL_TRUNKS: [&str; 5] = ["main", "master", "trunk", "develop", "dev"];

    /// Looks only at the folder. `projects::find` adds which words are the project's.
    pub fn around(home: &Home, folder: &Path) -> Self {
        let env = &home.env;
        let start = platform::real_path_under(&env.user_home.0, folder)
            .unwrap_or_else(|_| folder.components().collect());
        // A repository at the home itself holds dotfiles, and would make one project of everything.
        let mut folders = start.ancestors().take_while(|folder| *folder != env.user_home.0);
        let (checkout, git) =
            folders.find_map(|folder| Some((folder, GitFolder::of(folder)?))).unzip();
        let checkout = checkout.unwrap_or(&start).to_owned();
        let root = git
            .as_ref()
            .filter(|git| !git.common.starts_with(checkout.join(".git")))
            .and_then(|git| git.submodule_checkout(env).or_else(|| git.main_checkout()))
            .unwrap_or_else(|| checkout.clone());
        let remotes = git.as_ref().map(|git| origin::names(git, &root, env)).unwrap_or_default();
        Self {
            project: Project::of(env.user_home.abbreviate(&root)),
            is_excluded: excluded::covers(home, [&start, &root], &remotes),
            start,
            checkout,
            root,
            remotes,
            unrecorded: Vec::new(),
            git,
        }
    }

    /// The two names by which this checkout is known again, whatever its remote. The first outlasts a
    /// move, and the second a copy back from a backup.
    pub fn marks(&self) -> Option<[String; 2]> {
        let git = self.git.as_ref()?;
        let birth = git.birth()?;
        let file_number = platform::file_number(&git.common.metadata().or_trace()?);
        let path = git.common.as_os_str().as_encoded_bytes();
        let mark = |id: Id| format!("{CHECKOUT}{id}");
        Some([birth.and(file_number.to_le_bytes()), birth.and(path)].map(mark))
    }

    /// The paths that a label with no id may have for this place, the usual one first.
    pub fn paths(&self, home: &Home) -> Vec<String> {
        let user_home = &home.env.user_home;
        let main_checkout = self.git.as_ref().and_then(GitFolder::main_checkout);
        let others = main_checkout.as_deref().into_iter();
        [user_home.abbreviate(&self.root), self.root.to_string_lossy().into_owned()]
            .into_iter()
            .chain(others.map(|folder| user_home.abbreviate(folder)))
            .collect()
    }

    pub fn git_branch(&self) -> Option<String> {
        self.git.as_ref()?.branch()
    }

    /// The branches that work is merged into. Each of their sessions is a task of its own.
    pub fn trunks(&self) -> Vec<String> {
        let default = self.git.as_ref().and_then(GitFolder::default_branch);
        default.into_iter().chain(Self::USUAL_TRUNKS.map(String::from)).collect()
    }
}
