//! Works out which stored words are a project's. A project is a repository, wherever its clones
//! lie. Outside git it is a folder.

mod checkout;
mod transcripts;

use std::path::Path;

use anyhow::{Result, bail};
use itertools::Itertools;

use self::checkout::{Checkout, stored_labels};
pub use self::transcripts::{Evidence, KnownRepositories};
use crate::home::owners::{self, Claim, Holdings, Owners};
use crate::home::{ExcludedProjects, Home, Place, Project, Scope, label};
use crate::platform;
use crate::trace::OrTrace;

/// The project around a folder, which may be relative to the one that we run in.
pub fn find(home: &Home, folder: &Path) -> Place {
    let mut place = Place::around(home, &home.env.folder.join(folder));
    let mut owners = load_owners(home);
    if let Some(other) = path_in_config(home, &place.root) {
        place.project = configured(home, &owners, &place, &other);
    } else if let [only] = repositories_at_gone(home, &owners, &place.start)[..] {
        place = recorded(home, &owners, only, place);
    } else {
        let checkout = Checkout::of(home, &place, &owners);
        let new = if place.is_excluded { Vec::new() } else { checkout.claim(home, &mut owners) };
        place.project = project(home, checkout.label.clone(), checkout.holdings(&owners));
        place.unrecorded = new;
    }
    let Home { env, config, .. } = home;
    let in_data_home = platform::real_path_under(&env.user_home.0, &env.data_home)
        .is_ok_and(|data_home| place.root.starts_with(&data_home) || place.start == data_home);
    if config.all_projects || in_data_home {
        place.project.scope = Scope::All;
    }
    place
}

/// The project that a person names: by its folder, by a folder that it once had, or by its remote.
/// A name that fits none is an error, and never stands for the project around it.
pub fn named(home: &Home, typed: &Path) -> Result<Place> {
    let folder = home.env.resolve(typed);
    if folder.is_dir() {
        return Ok(find(home, &folder));
    }
    let owners = load_owners(home);
    let name = typed.to_string_lossy();
    if let Some(claim) =
        owners.claims().rfind(|it| it.owner == name || it.label == name && !it.is_bare())
    {
        return Ok(by_claim(home, &owners, claim));
    }
    let path = home.env.user_home.abbreviate(&folder);
    let has_path = |label: &String| label::path(label) == path;
    match owners.repositories_at(&path)[..] {
        [] if !owners.at(&path).is_empty() || stored_labels(home).iter().any(has_path) => {
            let place = outside_git(home, &folder);
            let checkout = Checkout::of(home, &place, &owners);
            let project = project(home, checkout.label.clone(), checkout.holdings(&owners));
            Ok(Place { project, ..place })
        }
        [] => bail!(
            "there is no folder {}, and no project was there; `klaus-hook sessions --all` names the projects",
            folder.display()
        ),
        [only] => Ok(recorded(home, &owners, only, outside_git(home, &folder))),
        ref several => bail!(
            "several repositories were at {path}; give --project one of these: {}",
            several.iter().map(|claim| &*claim.owner).join(", ")
        ),
    }
}

/// The place, and what of the memory a model there may reach through its tools. `scope = "all"`
/// is about what is injected, and does not widen that.
pub fn reach_of_model(
    home: &mut Home,
    folder: &Path,
    all_projects: bool,
) -> Result<(Place, Scope)> {
    home.require_privacy()?;
    home.config.all_projects = false;
    let place = find(home, folder);
    if home.is_off_record(&place) {
        bail!("this session has no memory, because of KLAUS_DISABLE or `exclude`");
    }
    let scope = match &place.project.scope {
        Scope::Only(_) if !all_projects => place.project.scope.clone(),
        _ => Scope::Except(ExcludedProjects::load(home)),
    };
    Ok((place, scope))
}

/// The checkout on this machine that has the label's words, if there is one.
pub fn checkout_of(home: &Home, label: &str) -> Option<Place> {
    let owners = load_owners(home);
    let names: Vec<_> = owners.on(label).map(|claim| &claim.owner).collect();
    let clones = owners.claims().rev().filter(|claim| names.contains(&&claim.owner));
    [label]
        .into_iter()
        .chain(clones.map(|claim| &*claim.label))
        .map(|label| home.env.user_home.expand(label::path(label)))
        .filter(|folder| folder.has_root() && folder.join(".git").exists())
        .chain([home.env.folder.clone()])
        .map(|folder| find(home, &folder))
        .find(|place| place.git.is_some() && place.project.own.iter().any(|own| own == label))
}

/// What stands for the label's whole project in a list: its remote, its checkout, or its path.
pub fn identity<'a>(home: &Home, owners: &'a Owners, label: &'a str) -> &'a str {
    let path = label::path(label);
    let is_unclear = label == path && !owners.rivals_for(path).is_empty();
    if is_unclear || home.config.goes_by_path(&home.env.user_home.expand(path)) {
        return path;
    }
    let mut claims: Vec<_> = owners.on(label).filter(|it| it.is_by_repository()).collect();
    if claims.is_empty() && label == path && owners.on(label).next().is_none() {
        claims = owners.repositories_at(path);
    }
    let by_remote = claims.iter().find(|claim| claim.is_by_remote());
    by_remote.or(claims.last()).map_or(path, |claim| &claim.owner)
}

/// The bare labels in use that several repositories may own, each with those.
pub fn disputes(home: &Home) -> Vec<(String, Vec<String>)> {
    let owners = load_owners(home);
    let dispute = |path: &str| {
        let rivals: Vec<_> = owners.rivals_for(path).iter().map(|it| it.owner.clone()).collect();
        (!rivals.is_empty() && stored_labels(home).contains(path))
            .then(|| (path.to_owned(), rivals))
    };
    owners.paths().filter_map(dispute).collect()
}

/// Before this memory travels to a machine that does not have its folders.
pub fn record_all(home: &Home) -> Result<()> {
    owners::add_claims(home, &checkout::survey(home, &mut Owners::load(home)?))
}

fn load_owners(home: &Home) -> Owners {
    Owners::load(home).or_trace().unwrap_or_default()
}

/// Leaves out the clones that the config excludes or keeps apart.
fn project(home: &Home, label: String, held: Holdings) -> Project {
    let may_join = |other: &String| {
        let folder = home.env.user_home.expand(label::path(other));
        *other != label
            && (label::path(other) == label::path(&label)
                || !home.config.exclude.has_folder(&folder) && !home.config.goes_by_path(&folder))
    };
    let own: Vec<_> =
        [label.clone()].into_iter().chain(held.own.into_iter().filter(may_join)).collect();
    Project { scope: Scope::Only([own.clone(), held.disputed].concat()), own, label }
}

/// The path that a line under `[projects]` gives the folder.
fn path_in_config(home: &Home, root: &Path) -> Option<String> {
    let user_home = &home.env.user_home;
    let lines = home.config.projects.iter();
    lines
        .filter_map(|(folder, other)| Some((root.strip_prefix(folder).ok()?, other)))
        .min_by_key(|(rest, _)| rest.components().count())
        .map(|(rest, other)| user_home.abbreviate(&user_home.expand(Path::new(other).join(rest))))
}

/// The person has said what the folder is: all that was ever at its own path, and the project that
/// was last at the other.
fn configured(home: &Home, owners: &Owners, place: &Place, other: &str) -> Project {
    let paths = place.paths(home);
    let last_there = owners.repositories_at(other).into_iter().next().filter(|_| other != paths[0]);
    let mut project = last_there.map_or_else(
        || Project::of(other.to_owned()),
        |claim| recorded_project(home, owners, claim),
    );
    let labels_at = |path: &String| owners.at(path).iter().map(|claim| claim.label.clone());
    let by_folders = owners.at(other).iter().filter(|claim| !claim.is_by_repository());
    let more = paths.iter().flat_map(labels_at).chain(by_folders.map(|claim| claim.label.clone()));
    for label in more.chain(paths.clone()) {
        if !project.own.contains(&label) {
            project.own.push(label);
        }
    }
    Project { scope: Scope::Only(project.own.clone()), ..project }
}

/// For a folder that is gone: the repositories that were there, or in a gone folder around it.
fn repositories_at_gone<'a>(home: &Home, owners: &'a Owners, folder: &Path) -> Vec<&'a Claim> {
    let gone = folder.ancestors().take_while(|folder| !folder.exists());
    gone.map(|folder| owners.repositories_at(&home.env.user_home.abbreviate(folder)))
        .find(|repositories| !repositories.is_empty())
        .unwrap_or_default()
}

/// The folder by itself, even if a repository lies around it.
fn outside_git(home: &Home, folder: &Path) -> Place {
    let place = Place::around(home, folder);
    let [checkout, root] = [(); 2].map(|()| place.start.clone());
    let project = Project::of(home.env.user_home.abbreviate(&root));
    Place { checkout, root, project, remotes: Vec::new(), git: None, ..place }
}

/// The project of the checkout that made this claim, as its own sessions would see it.
fn recorded_project(home: &Home, owners: &Owners, claim: &Claim) -> Project {
    let same_checkout = owners.on(&claim.label).filter(|same| !claim.is_bare() || *same == claim);
    let names: Vec<_> = same_checkout.map(|same| same.owner.clone()).collect();
    let path = label::path(&claim.label).to_owned();
    project(home, claim.label.clone(), owners.held_by(&names, &[path]))
}

/// `place` has the folders, and the claim says whose they were.
fn recorded(home: &Home, owners: &Owners, claim: &Claim, place: Place) -> Place {
    Place {
        project: recorded_project(home, owners, claim),
        remotes: Vec::from_iter(claim.is_by_remote().then(|| claim.owner.clone())),
        is_excluded: place.is_excluded || ExcludedProjects::load(home).has(&claim.label),
        unrecorded: Vec::new(),
        git: None,
        ..place
    }
}

/// The project of a remote or a checkout, whether or not this machine has it.
pub fn by_claim(home: &Home, owners: &Owners, claim: &Claim) -> Place {
    let claim = owners
        .on(&claim.label)
        .find(|it| it.is_by_remote() && !claim.is_by_remote())
        .unwrap_or(claim);
    let folder = home.env.user_home.expand(label::path(&claim.label));
    let mut place = recorded(home, owners, claim, outside_git(home, &folder));
    if claim.is_by_remote() {
        // A checkout that has another origin by now is another project.
        let held = owners.held_by(std::slice::from_ref(&claim.owner), &[]);
        let label = match held.own.contains(&claim.label) {
            true => claim.label.clone(),
            false => label::new(label::path(&claim.label), &claim.owner, ""),
        };
        place.unrecorded.push(Claim::new(&claim.owner, &label));
        place.project = project(home, label, held);
    }
    match checkout_of(home, &claim.label) {
        Some(here) if here.remotes.contains(&claim.owner) || !claim.is_by_remote() => here,
        _ => place,
    }
}
