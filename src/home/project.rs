//! Finds the project around a folder by reading `.git`, since running git would cost more than the
//! whole hook.

use std::path::{Path, PathBuf};

use super::{Config, UserHome, read_start_as_text, remotes};
use crate::platform;
use crate::trace::OrTrace;

#[derive(Clone, Debug)]
pub struct Project {
    pub name: String,
    pub scope: Scope,
}

#[derive(Clone, Debug)]
pub enum Scope {
    All,
    /// Every name that the project goes by.
    Only(Vec<String>),
    /// Every project but those in and under these folders.
    Except(Vec<String>),
}

impl Scope {
    /// What names no project belongs to all of them.
    pub fn admits(&self, project: Option<&str>) -> bool {
        match (self, project) {
            (Self::Only(names), Some(project)) => names.iter().any(|name| name == project),
            (Self::Except(folders), Some(project)) => {
                !folders.iter().any(|folder| Path::new(project).starts_with(folder))
            }
            _ => true,
        }
    }
}

/// Where a session works.
#[derive(Clone)]
pub struct Place {
    /// The real path of the folder that it started in.
    pub start: PathBuf,
    /// The top of this checkout, which for a worktree is not the project's own folder.
    pub checkout: PathBuf,
    pub project: Project,
    /// The project's own folder.
    pub root: PathBuf,
    /// Its `origin`, by [`remotes::name_of`].
    pub remote: Option<String>,
    /// The config gives it the name of another folder.
    pub has_other_name: bool,
    /// The clones that were found with it, and that `projects.txt` lacks.
    pub unrecorded: Vec<remotes::RepositoryClone>,
    git_folder: Option<PathBuf>,
}

impl Place {
    pub fn find(folder: &Path, user_home: &UserHome, data_home: &Path, config: &Config) -> Self {
        let start = platform::real_path_under(&user_home.0, folder)
            .unwrap_or_else(|_| folder.components().collect());
        // A repository at the home itself holds dotfiles, and would make one project of everything.
        let mut folders = start.ancestors().take_while(|folder| *folder != user_home.0);
        let (checkout, git_folder) =
            folders.find_map(|folder| Some((folder, git_folder(folder)?))).unzip();
        let checkout = checkout.unwrap_or(&start).to_owned();
        let repository =
            git_folder.as_deref().and_then(main_checkout).unwrap_or_else(|| checkout.clone());
        let root = git_folder
            .as_deref()
            .filter(|folder| !folder.starts_with(checkout.join(".git")))
            .and_then(submodule_checkout)
            .unwrap_or_else(|| repository.clone());

        let moved = config
            .projects
            .iter()
            .filter_map(|(folder, old)| Some((root.strip_prefix(folder).ok()?, old)));
        let old_name = moved
            .min_by_key(|(rest, _)| rest.components().count())
            .map(|(rest, old)| user_home.abbreviate(&user_home.expand(Path::new(old).join(rest))));
        let has_other_name =
            old_name.as_ref().is_some_and(|old| *old != user_home.abbreviate(&root));
        let names: Vec<_> = old_name
            .into_iter()
            .chain([user_home.abbreviate(&root), root.to_string_lossy().into_owned()])
            // What was stored from a worktree of a submodule may be under this name.
            .chain((repository != root).then(|| user_home.abbreviate(&repository)))
            .collect();
        let in_data_home =
            platform::real_path_under(&user_home.0, data_home).is_ok_and(|data_home| {
                start.starts_with(&data_home) && root.starts_with(&data_home) || start == data_home
            });
        let project = Project {
            name: names[0].clone(),
            scope: if config.all_projects || in_data_home {
                Scope::All
            } else {
                Scope::Only(names)
            },
        };
        let remote = git_folder
            .as_deref()
            .and_then(git_config)
            .and_then(|config| remotes::name_of(remotes::origin_in(&config)?, &root, user_home));
        Self {
            start,
            checkout,
            project,
            root,
            remote,
            has_other_name,
            unrecorded: Vec::new(),
            git_folder,
        }
    }

    /// A worktree is excluded with its repository.
    pub fn is_excluded(&self, config: &Config) -> bool {
        is_excluded(&self.start, config) || is_excluded(&self.root, config)
    }

    /// A repository in the reftable format keeps its branch in a binary file, and names `.invalid`
    /// here.
    pub fn git_branch(&self) -> Option<String> {
        let head = first_line(&self.git_folder.as_ref()?.join("HEAD"))?;
        head.strip_prefix("ref: refs/heads/")
            .filter(|branch| *branch != ".invalid")
            .map(str::to_owned)
    }
}

pub fn is_excluded(folder: &Path, config: &Config) -> bool {
    config.exclude.iter().any(|excluded| platform::inside(folder, excluded).is_some())
}

fn first_line(path: &Path) -> Option<String> {
    let start = read_start_as_text(path, 8 << 10).or_trace()?;
    Some(start.lines().next()?.trim().to_owned())
}

/// A worktree shares the config of its repository.
fn git_config(git_folder: &Path) -> Option<String> {
    let read = |folder: &Path| read_start_as_text(&folder.join("config"), 1 << 20).ok();
    read(git_folder).or_else(|| read(&git_folder.join(first_line(&git_folder.join("commondir"))?)))
}

/// In a worktree or a submodule, `.git` is a file that names the folder.
fn git_folder(checkout: &Path) -> Option<PathBuf> {
    let dot_git = checkout.join(".git");
    if dot_git.metadata().ok()?.is_dir() {
        return Some(dot_git);
    }
    Some(
        first_line(&dot_git)
            .and_then(|line| Some(checkout.join(line.strip_prefix("gitdir:")?.trim())))
            .unwrap_or(dot_git),
    )
}

/// The repository that a worktree belongs to.
fn main_checkout(git_folder: &Path) -> Option<PathBuf> {
    let common = platform::real_path(&git_folder.join(first_line(&git_folder.join("commondir"))?))
        .or_trace()?;
    Some(if common.file_name()?.as_encoded_bytes().starts_with(b".") {
        common.parent()?.to_owned()
    } else {
        common
    })
}

/// Where a submodule is checked out in the main checkout, for a worktree of the submodule or of the
/// repository around it.
fn submodule_checkout(git_folder: &Path) -> Option<PathBuf> {
    git_folder.components().find(|part| part.as_os_str() == "modules")?;
    let common = git_folder.join(first_line(&git_folder.join("commondir")).unwrap_or_default());
    let common = platform::real_path(&common).or_trace()?;
    // A worktree keeps its own copy under `worktrees/<name>/modules`.
    let of_worktree = common
        .ancestors()
        .find(|folder| folder.parent().is_some_and(|parent| parent.ends_with(".git/worktrees")));
    let in_main = of_worktree.and_then(|worktree| {
        Some(worktree.parent()?.parent()?.join(common.strip_prefix(worktree).ok()?))
    });
    let common = in_main.filter(|folder| folder.is_dir()).unwrap_or(common);
    let config = git_config(&common)?;
    let checkout = config
        .lines()
        .find_map(|line| line.trim().strip_prefix("worktree")?.trim().strip_prefix('='))?;
    platform::real_path(&common.join(checkout.trim().trim_matches('"'))).or_trace()
}
