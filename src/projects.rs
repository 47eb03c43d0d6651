//! Makes one project of the clones of a remote.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};

use crate::home::{Home, Place, RepositoryClone, Scope, project, remotes};
use crate::pins::{self, PinFile};
use crate::trace::OrTrace;
use crate::{log, text};

/// The survey runs once for each new clone, and that can be in a hook.
const SURVEY_PATIENCE: Duration = Duration::from_millis(600);

/// The project around a folder, which may be relative to the one that we run in.
pub fn find(home: &Home, folder: &Path) -> Place {
    let mut place = place_alone(home, &home.env.folder.join(folder));
    let is_gone = place.remotes.is_empty() && !place.start.exists();
    if place.remotes.is_empty() && !is_gone {
        return place;
    }
    let mut clones = remotes::load(home).or_trace().unwrap_or_default();
    let name = place.project.name.clone();
    let mut own = clones_at(home, &place);
    if !own.iter().all(|own| clones.contains(own)) {
        let others = surveyed(home).iter().filter(|found| !own.contains(found));
        place.unrecorded =
            others.chain(&own).filter(|found| !clones.contains(found)).cloned().collect();
        clones.extend(place.unrecorded.clone());
    }
    // A folder that is gone, or that the config gives another's name, has the remote of its
    // name.
    if own.is_empty() && (is_gone || place.has_other_name) {
        own.extend(clones.iter().rfind(|clone| clone.project == name).cloned());
    }
    if let Scope::Only(names) = &mut place.project.scope {
        for clone in clones.iter().filter(|clone| own.iter().any(|own| own.remote == clone.remote))
        {
            if !names.contains(&clone.project) && may_join(home, &clone.project) {
                names.push(clone.project.clone());
            }
        }
    }
    place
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
    let excluded = Scope::Except(
        home.config.exclude.iter().map(|folder| home.env.user_home.abbreviate(folder)).collect(),
    );
    let scope = match &place.project.scope {
        Scope::Only(names) if !all_projects => {
            Scope::Only(names.iter().filter(|name| excluded.admits(Some(name))).cloned().collect())
        }
        _ => excluded,
    };
    Ok((place, scope))
}

/// Whether anything was ever logged or pinned there.
pub fn has_history(home: &Home, place: &Place) -> Result<bool> {
    let name = &place.project.name;
    let has_pin =
        pins::list(home, &Scope::All)?.iter().any(|pin| pin.project.as_ref() == Some(name));
    Ok(has_pin
        || !log::days_holding(home, &format!(" project={} ", text::encode_field(name)))?.is_empty())
}

/// The recorded clones that count as one project with the others of their remote.
pub fn clones(home: &Home) -> Vec<RepositoryClone> {
    let recorded = remotes::load(home).or_trace().unwrap_or_default();
    recorded.into_iter().filter(|clone| may_join(home, &clone.project)).collect()
}

fn place_alone(home: &Home, folder: &Path) -> Place {
    Place::find(folder, &home.env, &home.config)
}

/// One for each name of its remote, and none for a folder that the config names or excludes.
fn clones_at(home: &Home, place: &Place) -> Vec<RepositoryClone> {
    if !may_join(home, &home.env.user_home.abbreviate(&place.root)) {
        return Vec::new();
    }
    let clone = |remote: &String| RepositoryClone {
        remote: remote.clone(),
        project: place.project.name.clone(),
    };
    place.remotes.iter().map(clone).collect()
}

/// A line under `[projects]` keeps a folder apart from the other clones.
fn may_join(home: &Home, name: &str) -> bool {
    let folder = home.env.user_home.expand(name);
    !project::is_excluded(&folder, &home.config)
        && home.config.projects.iter().all(|(named, _)| !folder.starts_with(named))
}

/// Before this memory travels to a machine that does not have its folders.
pub fn record_all_clones(home: &Home) -> Result<()> {
    remotes::add_clones(home, surveyed(home))
}

/// The clones among the projects that the logs and pins name. Their remotes may never have been
/// recorded: they were logged by an earlier release, or had none at the time.
fn surveyed(home: &Home) -> &[RepositoryClone] {
    home.surveyed_clones.get_or_init(|| {
        let pins = PinFile::load(home).or_trace().map(|file| file.pins()).unwrap_or_default();
        let mut names: BTreeSet<_> = pins.into_iter().filter_map(|pin| pin.project).collect();
        let started = Instant::now();
        for day in log::days(home).or_trace().unwrap_or_default().into_iter().rev() {
            if started.elapsed() < SURVEY_PATIENCE {
                log::add_projects(&home.log(day), &mut names).or_trace();
            }
        }
        let clone_named = |name: &String| {
            let folder = Some(home.env.user_home.expand(name))
                .filter(|folder| folder.has_root() && folder.exists())?;
            Some(clones_at(home, &place_alone(home, &folder)))
                .filter(|clones| clones.iter().all(|clone| clone.project == *name))
        };
        names.iter().filter_map(clone_named).flatten().collect()
    })
}
