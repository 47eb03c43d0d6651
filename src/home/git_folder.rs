//! Reads what a repository keeps in its `.git`, since running git would cost more than the whole hook.

use std::path::{Path, PathBuf};

use gix_config::file::{Metadata, includes, init};

use super::{Environment, disk, file_version, read_start_as_text, reftable};
use crate::id::Id;
use crate::platform;
use crate::trace::OrTrace;

const MOST_CONFIG_BYTES: u64 = 1 << 20;
const MOST_REFS_BYTES: u64 = 64 << 20;

#[derive(Clone)]
pub struct GitFolder {
    /// It has what belongs to this checkout alone, such as `HEAD`.
    own: PathBuf,
    /// It has what the worktrees share. In the main checkout it is the same folder.
    pub common: PathBuf,
}

impl GitFolder {
    /// `None` unless the folder is the top of a checkout. In a worktree or a submodule, `.git` is a
    /// file that names the git folder.
    pub fn of(checkout: &Path) -> Option<Self> {
        let dot_git = checkout.join(".git");
        if dot_git.metadata().ok()?.is_dir() {
            return Some(Self { own: dot_git.clone(), common: dot_git });
        }
        let named = first_line(&dot_git)
            .and_then(|line| Some(checkout.join(line.strip_prefix("gitdir:")?.trim())));
        let own = named.unwrap_or(dot_git);
        let own = platform::resolved(&own);
        let common = first_line(&own.join("commondir"))
            .and_then(|path| platform::real_path(&own.join(path)).or_trace());
        Some(Self { common: common.unwrap_or_else(|| own.clone()), own })
    }

    /// For a worktree, the folder of the repository that it belongs to.
    pub fn main_checkout(&self) -> Option<PathBuf> {
        let common = Some(&self.common).filter(|common| **common != self.own)?;
        let parent = common.parent()?;
        let is_of_parent = common.ends_with(".git")
            || common.ends_with(".bare")
            || Self::of(parent).is_some_and(|folder| folder.own == *common);
        Some(if is_of_parent { parent } else { common }.to_owned())
    }

    /// For a submodule, where it is checked out in the main checkout. This may be a worktree of the
    /// submodule, or lie in a worktree of the repository around it.
    pub fn submodule_checkout(&self, env: &Environment) -> Option<PathBuf> {
        self.common.components().find(|part| part.as_os_str() == "modules")?;
        // A worktree keeps its own copy under `worktrees/<name>/modules`.
        let of_worktree = self.common.ancestors().find(|folder| {
            folder.parent().is_some_and(|parent| parent.ends_with(".git/worktrees"))
        });
        let in_main = of_worktree.and_then(|worktree| {
            Some(worktree.parent()?.parent()?.join(self.common.strip_prefix(worktree).ok()?))
        });
        let common = in_main.filter(|folder| folder.is_dir()).unwrap_or(self.common.clone());
        let config = self.read_config(&common.join("config"), env)?;
        platform::real_path(&common.join(config.string("core.worktree")?.to_string())).or_trace()
    }

    pub fn config(&self, env: &Environment) -> Option<gix_config::File> {
        self.read_config(&self.common.join("config"), env)
    }

    /// Any git config, with the files that it includes for this repository.
    pub fn read_config(&self, path: &Path, env: &Environment) -> Option<gix_config::File> {
        let text = read_start_as_text(path, MOST_CONFIG_BYTES).ok()?;
        let mut includes = includes::Options::follow_without_conditional(Some(&env.user_home.0));
        includes.conditional.git_dir = Some(&self.common);
        includes.err_on_max_depth_exceeded = false;
        let options = init::Options { includes, lossy: true, ignore_io_errors: true };
        // The parser's own message could quote a password.
        gix_config::File::from_bytes_owned(
            &mut text.into_bytes(),
            Metadata::api().at(path),
            options,
        )
        .map_err(|_| format!("git could not read {} either", path.display()))
        .or_trace()
    }

    /// Whether the config has this word in any letter case, which is far quicker than reading it.
    pub fn config_mentions(&self, lowercase: &str) -> bool {
        read_start_as_text(&self.common.join("config"), MOST_CONFIG_BYTES)
            .is_ok_and(|config| config.to_lowercase().contains(lowercase))
    }

    /// Stands for the moment at which the repository was made or cloned: git writes these files
    /// then, and never again.
    pub fn birth(&self) -> Option<Id> {
        let (_, written) = ["description", "info/exclude", "objects/info"]
            .iter()
            .find_map(|name| file_version(&self.common.join(name)))?;
        Some(Id::of(written.to_le_bytes()))
    }

    /// Whether it came from elsewhere, and was not begun here with `git init`.
    pub fn was_cloned(&self) -> bool {
        read_start_as_text(&self.common.join("logs/HEAD"), 1 << 10)
            .is_ok_and(|log| log.lines().next().is_some_and(|first| first.contains("\tclone: ")))
    }

    pub fn branch(&self) -> Option<String> {
        Some(symbolic_ref(&self.own, "HEAD")?.strip_prefix("refs/heads/")?.to_owned())
    }

    /// The branch that the remote names as its own default.
    pub fn default_branch(&self) -> Option<String> {
        let target = symbolic_ref(&self.common, "refs/remotes/origin/HEAD")?;
        Some(target.strip_prefix("refs/remotes/origin/")?.to_owned())
    }

    pub fn has_branch(&self, branch: &str) -> bool {
        let packed = read_start_as_text(&self.common.join("packed-refs"), MOST_REFS_BYTES);
        let packed = packed.unwrap_or_default();
        ["refs/heads/", "refs/remotes/origin/"].iter().any(|folder| {
            let name = format!("{folder}{branch}");
            self.common.join(&name).is_file()
                || reftable::look_up(&self.common, &name).is_some()
                || packed.contains(&format!(" {name}\n"))
        })
    }

    /// Git goes on listing a worktree whose folder was deleted, until it prunes them.
    pub fn worktrees(&self) -> Vec<PathBuf> {
        let listed = disk::children(&self.common.join("worktrees")).or_trace().unwrap_or_default();
        let checkout = |folder: PathBuf| {
            let dot_git = super::without_dots(&folder.join(first_line(&folder.join("gitdir"))?));
            Some(dot_git.parent()?.to_owned())
        };
        listed.into_iter().filter_map(checkout).collect()
    }
}

pub fn main_checkout_of(worktree: &Path) -> Option<PathBuf> {
    GitFolder::of(worktree)?.main_checkout()
}

/// The ref that this one points to.
fn symbolic_ref(git_folder: &Path, name: &str) -> Option<String> {
    let line = read_start_as_text(&git_folder.join(name), 1 << 10).unwrap_or_default();
    match line.trim().strip_prefix("ref: ") {
        // A repository that keeps its refs in a reftable has only this stand-in as a file.
        None | Some("refs/heads/.invalid") => reftable::look_up(git_folder, name)?,
        target => target.map(str::to_owned),
    }
}

fn first_line(path: &Path) -> Option<String> {
    let start = read_start_as_text(path, 8 << 10).or_trace()?;
    Some(start.lines().next()?.trim().to_owned())
}
