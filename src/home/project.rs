//! Finds the project around a folder by reading `.git`, since running git would cost more than the
//! whole hook.

use std::path::{Path, PathBuf};

use super::environment::Environment;
use super::{Config, disk, origin, read_start_as_text, remotes};
use crate::platform;
use crate::trace::OrTrace;

#[derive(Clone, Debug)]
pub struct Project {
    pub name: String,
    pub scope: Scope,
}

impl Project {
    /// Every name that it goes by.
    pub fn names(&self) -> Vec<String> {
        if let Scope::Only(names) = &self.scope { names.clone() } else { vec![self.name.clone()] }
    }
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
    /// The names by which its clones are known: see [`origin::names`].
    pub remotes: Vec<String>,
    /// The config gives it the name of another folder.
    pub has_other_name: bool,
    /// The clones that were found with it, and that `projects.txt` lacks.
    pub unrecorded: Vec<remotes::RepositoryClone>,
    git_folder: Option<PathBuf>,
}

impl Place {
    pub fn find(folder: &Path, env: &Environment, config: &Config) -> Self {
        let Environment { user_home, data_home, .. } = env;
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
            .chain(former_root(&root).map(|former| user_home.abbreviate(former)))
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
        let mut remotes = git_folder
            .as_deref()
            .and_then(git_config)
            .map(|config| origin::names(&config, &root, env))
            .unwrap_or_default();
        // A git folder that lies apart from its checkout is all that joins that with its worktrees.
        if remotes.is_empty()
            && let Some(common) = git_folder.as_deref().and_then(separate_git_folder)
        {
            remotes.push(user_home.abbreviate(&common));
        }
        Self {
            start,
            checkout,
            project,
            root,
            remotes,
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

    /// The branch that the remote names as its own default, or else one with a usual name.
    pub fn is_default_branch(&self, branch: &str) -> bool {
        let named = self.git_folder.as_ref().and_then(|folder| {
            let read = |path: PathBuf| read_start_as_text(&path, 1 << 10).ok();
            let common = folder.join(read(folder.join("commondir")).unwrap_or_default().trim());
            read(common.join("refs/remotes/origin/HEAD"))
        });
        match named.as_ref().and_then(|line| line.trim().strip_prefix("ref: refs/remotes/origin/"))
        {
            Some(default) => branch == default,
            None => ["main", "master", "trunk"].contains(&branch),
        }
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

pub fn main_checkout_of(worktree: &Path) -> Option<PathBuf> {
    main_checkout(&git_folder(worktree)?)
}

/// The repository that a worktree belongs to.
fn main_checkout(git_folder: &Path) -> Option<PathBuf> {
    let common = platform::real_path(&git_folder.join(first_line(&git_folder.join("commondir"))?))
        .or_trace()?;
    let parent = common.parent()?;
    let is_of_parent = common.ends_with(".git")
        || common.ends_with(".bare")
        || self::git_folder(parent).and_then(|folder| platform::real_path(&folder).ok()).as_ref()
            == Some(&common);
    Some(if is_of_parent { parent.to_owned() } else { common })
}

/// The last release named a hidden bare repository after the folder around it. Where that folder has
/// no other, what was stored under that name is this one's.
fn former_root(root: &Path) -> Option<&Path> {
    let is_hidden_repository = |path: &Path| {
        path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
            && path.join("HEAD").is_file()
    };
    if !is_hidden_repository(root) {
        return None;
    }
    let parent = root.parent()?;
    let siblings = disk::children(parent).or_trace()?;
    (siblings.iter().filter(|path| is_hidden_repository(path)).count() == 1).then_some(parent)
}

/// The git folder that a checkout shares with its worktrees, unless that lies in a `.git`.
fn separate_git_folder(git_folder: &Path) -> Option<PathBuf> {
    if git_folder.components().any(|part| part.as_os_str() == ".git") {
        return None;
    }
    let common = git_folder.join(first_line(&git_folder.join("commondir")).unwrap_or_default());
    platform::real_path(&common).or_trace()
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
