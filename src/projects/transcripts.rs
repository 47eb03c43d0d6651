//! Finds the project of an old transcript. Its folder may be gone, or hold another repository by now.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::checkout::Checkout;
use super::{find, load_owners, outside_git, project, recorded, repositories_at_gone};
use crate::checkpoints;
use crate::home::owners::{Claim, Owners};
use crate::home::{Home, Place, excluded, label, origin};
use crate::trace::OrTrace;

/// Nearly every repository has one of these, so they point to none.
const COMMON_BRANCHES: [&str; 7] =
    ["main", "master", "trunk", "develop", "dev", "staging", "gh-pages"];

/// What a transcript says of where it was.
pub struct Evidence<'a> {
    pub session: &'a str,
    /// The address of the repository's origin.
    pub remote: Option<&'a str>,
    pub branch: Option<&'a str>,
}

/// The repositories on this machine that a gone folder could have been a worktree of.
pub struct KnownRepositories(Vec<Place>);

impl KnownRepositories {
    /// Those that had sessions, and those around these folders.
    pub fn find(home: &Home, folders: impl Iterator<Item = PathBuf>) -> Self {
        let owners = load_owners(home);
        let recorded = owners.paths().map(|path| home.env.user_home.expand(path));
        let folders: BTreeSet<_> = recorded.chain(folders).filter(|it| it.exists()).collect();
        let mut places: Vec<_> = folders.iter().map(|folder| Place::around(home, folder)).collect();
        places.retain(|place| place.git.is_some());
        Self(places)
    }

    /// The one that lists the folder as a worktree, or else the only one that has the branch.
    fn owner_of(&self, folder: &Path, branch: Option<&str>) -> Option<&Place> {
        let with_git = || self.0.iter().filter_map(|place| Some((place, place.git.as_ref()?)));
        let listing = with_git()
            .find(|(_, git)| git.worktrees().iter().any(|worktree| folder.starts_with(worktree)));
        listing.map(|(place, _)| place).or_else(|| {
            let branch = branch.filter(|branch| !COMMON_BRANCHES.contains(branch))?;
            let mut having = with_git().filter(|(_, git)| git.has_branch(branch)).map(|it| it.0);
            let first =
                having.next().filter(|place| !place.trunks().iter().any(|it| it == branch))?;
            let is_clone = |other: &Place| {
                other.git.as_ref().map(|git| &git.common)
                    == first.git.as_ref().map(|git| &git.common)
                    || other.remotes.iter().any(|remote| first.remotes.contains(remote))
            };
            having.all(is_clone).then_some(first)
        })
    }
}

impl Evidence<'_> {
    /// `there` is what [`find`] says of the transcript's folder. Returns the place, and whether
    /// its repository is known. If not, it counts as a folder outside git.
    pub fn place<'k>(
        &self,
        home: &Home,
        there: &Place,
        known: impl FnOnce() -> &'k KnownRepositories,
    ) -> (Place, bool) {
        if there.is_excluded || home.config.goes_by_path(&there.root) {
            return (there.clone(), true);
        }
        let mut owners = load_owners(home);
        for claim in &there.unrecorded {
            owners.add(claim);
        }
        let is_gone = !there.start.exists();
        let mut candidates = repositories_at_gone(home, &owners, &there.start);
        if candidates.is_empty() {
            candidates = owners.repositories_at(there.project.path());
        }
        let as_recorded =
            |claim: &Claim| match there.project.own.contains(&claim.label) && !claim.is_bare() {
                true => there.clone(),
                false => recorded(home, &owners, claim, there.clone()),
            };
        let remote =
            self.remote.and_then(|it| origin::name_of(it, &there.root, &home.env.user_home));
        if let Some(remote) = remote {
            return (of_remote(home, &owners, there, remote), true);
        }
        let is_outside_git = there.git.is_none() && !is_gone;
        if candidates.len() + usize::from(is_outside_git) == 1 {
            return (there.clone(), true);
        }
        // The hooks wrote the session's checkpoint while it was still known where that ran.
        let mut hooked = candidates.iter().filter(|claim| self.has_checkpoint_of(home, claim));
        if let (Some(claim), None) = (hooked.next(), hooked.next()) {
            return (as_recorded(claim), true);
        }
        if is_outside_git && self.branch.is_none() {
            return (there.clone(), true);
        }
        let by_branch =
            known().owner_of(&there.start, self.branch).map(|it| find(home, &it.checkout));
        let was_there =
            |place: &Place| candidates.iter().any(|it| place.project.own.contains(&it.label));
        if let Some(place) = by_branch.filter(|place| candidates.is_empty() || was_there(place)) {
            let folders = (there.start.clone(), there.checkout.clone());
            return (Place { start: folders.0, checkout: folders.1, ..place }, true);
        }
        let mut owners = load_owners(home);
        let mut place = outside_git(home, &there.root);
        let checkout = Checkout::unplaced(home, &place, &owners);
        let project = project(home, checkout.label.clone(), checkout.holdings(&owners));
        (place.unrecorded, place.project) = (checkout.claim(home, &mut owners), project);
        (place, false)
    }

    fn has_checkpoint_of(&self, home: &Home, claim: &Claim) -> bool {
        let path = checkpoints::rolling_path(home, &claim.label, self.session);
        !claim.is_bare() && checkpoints::load(home, &path).or_trace().flatten().is_some()
    }
}

fn of_remote(home: &Home, owners: &Owners, there: &Place, remote: String) -> Place {
    if there.remotes.contains(&remote) {
        return there.clone();
    }
    let path = there.project.path();
    // It may be this very checkout, from before its origin was changed.
    let earlier = owners.at(path).iter().rfind(|claim| claim.owner == remote && !claim.is_bare());
    let label = earlier.map_or_else(|| label::new(path, &remote, ""), |claim| claim.label.clone());
    let remotes = vec![remote];
    Place {
        unrecorded: vec![Claim::new(&remotes[0], &label)],
        project: project(home, label, owners.held_by(&remotes, &[])),
        is_excluded: excluded::covers(home, [&there.start, &there.root], &remotes),
        remotes,
        git: None,
        ..there.clone()
    }
}
