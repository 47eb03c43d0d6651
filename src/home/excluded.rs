//! Which repositories `exclude` covers: those that it names, and every clone of them.

use std::collections::{BTreeSet, VecDeque};
use std::path::{Path, PathBuf};

use super::config::Exclusions;
use super::owners::{Claim, Owners};
use super::{Cutoff, GitFolder, Home, Unwanted, UserHome, label, origin};
use crate::trace::OrTrace;

/// How far under an excluded folder repositories are looked for, and in how many folders in all.
/// Every hook pays for this search.
const DEEPEST: usize = 2;
const MOST_FOLDERS: usize = 200;

/// Whether a place with these folders and remotes is off the record.
pub fn covers(home: &Home, folders: [&Path; 2], remotes: &[String]) -> bool {
    let exclude = &home.config.exclude;
    if exclude.is_empty() {
        return false;
    }
    folders.iter().any(|folder| exclude.has_folder(folder))
        || !remotes.is_empty() && {
            let owners = Owners::load(home).or_trace().unwrap_or_default();
            remotes.iter().any(|remote| covers_remote(home, &owners, remote))
        }
}

fn covers_remote(home: &Home, owners: &Owners, remote: &str) -> bool {
    let Home { config, env, .. } = home;
    // A line under `[projects]` keeps a folder apart from the other clones.
    let is_excluded =
        |folder: &Path| config.exclude.has_folder(folder) && !config.goes_by_path(folder);
    let short_name = remote.rsplit('/').next().unwrap_or_default().to_lowercase();
    let is_clone = |(checkout, git): &(PathBuf, GitFolder)| {
        is_excluded(checkout)
            && git.config_mentions(&short_name)
            && origin::names(git, checkout, env).iter().any(|name| name == remote)
    };
    let recorded = owners.claims().filter(|claim| claim.owner == remote);
    // The remote may itself be an excluded folder.
    let mut folders = recorded.map(|claim| label::path(&claim.label)).chain([remote]);
    config.exclude.has_remote(remote)
        || folders.any(|folder| is_excluded(&env.user_home.expand(folder)))
        || home
            .excluded_checkouts
            .get_or_init(|| checkouts_in(&config.exclude))
            .iter()
            .any(is_clone)
}

fn checkouts_in(exclude: &Exclusions) -> Vec<(PathBuf, GitFolder)> {
    let mut found = Vec::new();
    let mut waiting: VecDeque<_> = exclude.folders().into_iter().map(|it| (it, 0)).collect();
    let mut room = MOST_FOLDERS;
    while let Some((folder, depth)) = waiting.pop_front() {
        if let Some(git) = GitFolder::of(&folder) {
            found.push((folder, git));
        } else if depth < DEEPEST && room > 0 {
            for entry in folder.read_dir().into_iter().flatten().flatten().take(room) {
                room -= 1;
                if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                    waiting.push_back((entry.path(), depth + 1));
                }
            }
        }
    }
    found
}

/// Tells the stored words that were said in a project before it was excluded.
#[derive(Clone, Debug)]
pub struct ExcludedProjects {
    exclude: Exclusions,
    user_home: UserHome,
    /// The labels of excluded remotes, wherever their clones lie.
    labels: BTreeSet<String>,
}

impl ExcludedProjects {
    pub fn load(home: &Home) -> Self {
        let exclude = home.config.exclude.clone();
        let mut labels = BTreeSet::new();
        if !exclude.is_empty() {
            let owners = Owners::load(home).or_trace().unwrap_or_default();
            let by_remotes = owners.claims().filter(|claim| claim.is_by_remote());
            let remotes: BTreeSet<_> = by_remotes.map(|claim| claim.owner.clone()).collect();
            for remote in remotes.into_iter().filter(|it| covers_remote(home, &owners, it)) {
                let claims = owners.claims().filter(|claim| claim.owner == remote);
                labels.extend(claims.map(|claim| claim.label.clone()));
                labels.extend(owners.held_by(&[remote], &[]).own);
            }
        }
        Self { exclude, user_home: home.env.user_home.clone(), labels }
    }

    pub fn is_empty(&self) -> bool {
        self.exclude.is_empty()
    }

    pub fn has(&self, label: &str) -> bool {
        !self.exclude.is_empty()
            && (self.labels.contains(label)
                || self.exclude.has_folder(&self.user_home.expand(label::path(label))))
    }
}

impl Unwanted for ExcludedProjects {
    fn cutoff(&self, label: Option<&str>) -> Option<Cutoff> {
        self.has(label?).then_some(Cutoff::EVERYTHING)
    }

    fn strike_claims(&self, owners: &Owners) -> Vec<Claim> {
        owners.claims().filter(|claim| self.has(&claim.label)).cloned().collect()
    }
}
