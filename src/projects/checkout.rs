//! Gives a place its label, and decides which lines `projects.txt` must gain for it.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use crate::home::owners::{Claim, FOLDER, Holdings, Owners};
use crate::home::{GitFolder, Home, Place, label};
use crate::id::Id;
use crate::pins::PinFile;
use crate::trace::OrTrace;
use crate::{log, platform};

/// The survey runs once for each new clone, and that can be in a hook.
const SURVEY_PATIENCE: Duration = Duration::from_millis(600);

/// What is in a project's folder now: a repository, or no repository.
pub struct Checkout<'a> {
    place: &'a Place,
    pub label: String,
    /// The names that own its label.
    owning: Vec<String>,
    /// Those, and the other names by which it may have owned something.
    names: Vec<String>,
    paths: Vec<String>,
}

impl<'a> Checkout<'a> {
    pub fn of(home: &Home, place: &'a Place, owners: &Owners) -> Self {
        let paths = place.paths(home);
        let path = &paths[0];
        let marks = Vec::from_iter(place.marks().into_iter().flatten());
        let (label, owning) = match (place.remotes.first(), marks.first()) {
            // Copies of one disk image share the second mark, and may then get different remotes.
            (Some(remote), mark) => (
                label::new(path, remote, mark.map_or("", String::as_str)),
                place.remotes.iter().chain(mark).cloned().collect(),
            ),
            (None, Some(mark)) => (label::new(path, mark, mark), marks.clone()),
            (None, None) => (label_outside_git(owners, path), vec![folder_name(place)]),
        };
        // A git folder that lies apart from its checkout has owned labels by its path.
        let git_folder = place.git.iter().map(|git| home.env.user_home.abbreviate(&git.common));
        let names = place.remotes.iter().cloned().chain(marks).chain(git_folder).collect();
        Self { place, label, owning, names, paths }
    }

    /// For words whose repository is not known. No `git init` in that folder takes them.
    pub fn unplaced(home: &Home, place: &'a Place, owners: &Owners) -> Self {
        Self { owning: vec![format!("{FOLDER}gone")], ..Self::of(home, place, owners) }
    }

    fn is_repository(&self) -> bool {
        !self.owning[0].starts_with(FOLDER)
    }

    /// A folder outside git goes by its path, on every machine. It sees no repository that was there.
    pub fn holdings(&self, owners: &Owners) -> Holdings {
        if self.is_repository() {
            return owners.held_by(&self.names, &self.paths);
        }
        let mut own = BTreeSet::new();
        for path in &self.paths {
            let by_folders = owners.at(path).iter().filter(|claim| !claim.is_by_repository());
            own.extend(by_folders.map(|claim| claim.label.clone()));
            own.extend(owners.on(path).next().is_none().then(|| path.clone()));
        }
        Holdings { own: Vec::from_iter(own), disputed: Vec::new() }
    }

    /// Adds to `owners` what they lack, and returns that.
    pub fn claim(&self, home: &Home, owners: &mut Owners) -> Vec<Claim> {
        let is_new_here = self.is_repository()
            && owners.at(&self.paths[0]).iter().all(|claim| !self.names.contains(&claim.owner));
        let mut new = self.claim_alone(home, owners);
        if is_new_here {
            // Its other clones may have had no session since they got their remote.
            new.extend(survey(home, owners));
            // If the file has lost lines, the labels themselves still tell their remote.
            let remote = label::remote_hash(&self.label);
            for label in stored_labels(home).iter().filter(|it| label::remote_hash(it) == remote) {
                if owners.on(label).next().is_none() {
                    let claim = Claim::new(&self.owning[0], label);
                    new.extend(owners.add(&claim).then_some(claim));
                }
            }
        }
        new
    }

    fn claim_alone(&self, home: &Home, owners: &mut Owners) -> Vec<Claim> {
        let mut labels =
            if self.is_repository() { self.inherited(home, owners) } else { Vec::new() };
        labels.push(self.label.clone());
        let claims = labels
            .iter()
            .flat_map(|label| self.owning.iter().map(|owner| Claim::new(owner, label)));
        claims.filter(|claim| owners.add(claim)).collect()
    }

    /// The labels that this repository's words had before it got its present one.
    fn inherited(&self, home: &Home, owners: &Owners) -> Vec<String> {
        // What was said before there was a remote goes to the first one, and to no later one.
        let mut labels: Vec<_> = owners
            .claims()
            .filter(|claim| !claim.is_by_remote() && self.names.contains(&claim.owner))
            .filter(|claim| !owners.on(&claim.label).any(Claim::is_by_remote))
            .map(|claim| claim.label.clone())
            .collect();
        let path = &self.paths[0];
        let here = owners.at(path);
        if here.iter().any(|claim| claim.label == self.label) {
            return labels;
        }
        // `git init` makes a repository of the folder that is there, with all that was said in it.
        if !self.place.git.as_ref().is_some_and(GitFolder::was_cloned) {
            let folder = folder_name(self.place);
            let is_free = |claim: &&Claim| !owners.on(&claim.label).any(Claim::is_by_repository);
            let of_folder = here.iter().filter(|claim| claim.owner == folder).filter(is_free);
            labels.extend(of_folder.map(|claim| claim.label.clone()));
        }
        // What has only the path is taken to be of the first repository that is seen there.
        let is_ours = |claim: &Claim| claim.is_bare() && self.names.contains(&claim.owner);
        if here.iter().all(is_ours) && (!here.is_empty() || stored_labels(home).contains(path)) {
            labels.push(path.clone());
        }
        labels
    }
}

/// The path alone, unless a repository was there and may own that.
fn label_outside_git(owners: &Owners, path: &str) -> String {
    let repositories = owners.at(path).iter().filter(|claim| claim.is_by_repository());
    let labels: BTreeSet<_> = repositories.map(|claim| &*claim.label).collect();
    let all = String::from_iter(labels);
    if all.is_empty() { path.to_owned() } else { label::new(path, &all, FOLDER) }
}

/// Tells the folder from one that is made in its place later.
fn folder_name(place: &Place) -> String {
    let Ok(metadata) = place.root.metadata() else { return format!("{FOLDER}gone") };
    let made = metadata.created().ok().and_then(|made| jiff::Timestamp::try_from(made).ok());
    let number = Id::of(platform::file_number(&metadata).to_le_bytes());
    format!("{FOLDER}{}", number.and(made.unwrap_or_default().as_nanosecond().to_le_bytes()))
}

/// Makes the claims of every folder that the logs and pins name, as a session there would.
pub fn survey(home: &Home, owners: &mut Owners) -> Vec<Claim> {
    let paths: BTreeSet<_> = stored_labels(home).iter().map(|label| label::path(label)).collect();
    let mut new = Vec::new();
    for path in paths {
        let folder = home.env.user_home.expand(path);
        if folder.has_root() && folder.exists() && !home.config.goes_by_path(&folder) {
            let place = Place::around(home, &folder);
            if !place.is_excluded && place.project.path() == path {
                new.extend(Checkout::of(home, &place, owners).claim_alone(home, owners));
            }
        }
    }
    new
}

/// The labels of the pins and of the logs, as far back as there is time to look.
pub fn stored_labels(home: &Home) -> &BTreeSet<String> {
    home.stored_labels.get_or_init(|| {
        let pins = PinFile::load(home).or_trace().map(|file| file.pins()).unwrap_or_default();
        let mut labels = pins.into_iter().filter_map(|pin| pin.project).collect();
        let started = Instant::now();
        for day in log::days(home).or_trace().unwrap_or_default().into_iter().rev() {
            if started.elapsed() < SURVEY_PATIENCE {
                log::add_labels(&home.log(day), &mut labels).or_trace();
            }
        }
        labels
    })
}
