//! Takes a colleague's export into the logs. It writes nothing else, so their words can neither pin nor
//! change an identity file.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use jiff::civil::{Date, Time};

use super::{ExportManifest, Handover, LOGS, MANIFEST, VERSION, check_name};
use crate::home::{Home, Mark, Place, disk, remotes};
use crate::id::Id;
use crate::log::{self, LogItem, Logs};
use crate::projects;

pub struct Imported {
    pub author: String,
    pub project: String,
    pub added: usize,
    pub known: usize,
}

/// An item as it will stand in our log.
struct HandedItem {
    id: Id,
    time: Time,
    is_entry: bool,
    rendered: String,
}

pub fn is_export(folder: &Path) -> bool {
    folder.join(MANIFEST).is_file()
}

/// Oldest first. A link could lead to the person's own files, so it is passed over.
pub fn logs_in(folder: &Path) -> Result<Vec<(Date, PathBuf)>> {
    let day_of = |path: PathBuf| {
        Some((path.file_name()?.to_str()?.strip_suffix(".md")?.parse().ok()?, path))
    };
    let files = disk::children(&folder.join(LOGS))?.into_iter().filter(|path| !path.is_symlink());
    let mut logs: Vec<_> = files.filter_map(day_of).collect();
    logs.sort();
    Ok(logs)
}

/// `here` is where the command was typed.
pub fn import(home: &Home, folder: &Path, here: &Place, since: Date) -> Result<Imported> {
    let manifest = read_manifest(home, &folder.join(MANIFEST))?;
    let project = project_for(home, &manifest, here)?;
    let handover = Handover { home, author: &manifest.name, project: &project };
    let mut imported =
        Imported { author: manifest.name.clone(), project: project.clone(), added: 0, known: 0 };
    for (their_day, path) in logs_in(folder)? {
        for (day, mut arrivals) in arrivals_in(&handover, their_day, &path)?.split_off(&since) {
            let lock = log::lock(home)?;
            let entries = |arrivals: &[HandedItem]| {
                arrivals.iter().filter(|arrival| arrival.is_entry).count()
            };
            let offered = entries(&arrivals);
            let mut known = ids_around(home, day)?;
            arrivals.retain(|arrival| known.insert(arrival.id));
            imported.added += entries(&arrivals);
            imported.known += offered - entries(&arrivals);
            if !arrivals.is_empty() && !home.is_dry_run() {
                arrivals.sort_by_key(|arrival| arrival.time);
                let entries = arrivals.iter().map(|arrival| (arrival.time, &arrival.rendered));
                log::insert(&lock, &[(day, entries.collect())], |&rendered| Ok(rendered.clone()))?;
            }
        }
    }
    Ok(imported)
}

fn read_manifest(home: &Home, path: &Path) -> Result<ExportManifest> {
    let damaged = || format!("{} is damaged; ask for the export again", path.display());
    let manifest: ExportManifest =
        serde_json::from_str(&home.read_text(path)?.unwrap_or_default()).with_context(damaged)?;
    if manifest.version > VERSION {
        bail!("{} is from a newer klaus-hook; upgrade, and import it again", path.display());
    }
    check_name(&manifest.name).with_context(damaged)?;
    Ok(manifest)
}

/// Our own name for their project. One with no remote goes where the command was typed.
fn project_for(home: &Home, manifest: &ExportManifest, here: &Place) -> Result<String> {
    let is_theirs = |remote: &String| manifest.remotes.contains(remote);
    let elsewhere =
        if here.remotes.iter().any(is_theirs) { None } else { manifest.remotes.first() };
    let Some(remote) = elsewhere else {
        if here.is_excluded(&home.config) {
            bail!("{} is under `exclude`, so nothing is kept for it", here.project.name);
        }
        remotes::record_clones(home, here)?;
        return Ok(here.project.name.clone());
    };
    let clone = projects::clones(home).into_iter().find(|clone| is_theirs(&clone.remote));
    Ok(clone
        .with_context(|| {
            format!("this export is of {remote}; run the import in your clone of that")
        })?
        .project)
}

/// By our own days, which may not be theirs. What the person has forgotten stays out.
fn arrivals_in(
    handover: &Handover,
    their_day: Date,
    path: &Path,
) -> Result<BTreeMap<Date, Vec<HandedItem>>> {
    let home = handover.home;
    let logs = Logs::open(home)?;
    let mut arrivals = BTreeMap::<Date, Vec<HandedItem>>::new();
    let mut local = their_day.to_datetime(Time::MIN);
    log::read(path, Mark::default(), |section| {
        for item in section.items().filter(|item| !item.is_among(their_day, &logs)) {
            let Some(id) = item.id() else { continue };
            let (is_entry, rendered) = match item {
                LogItem::Entry(mut placed) => {
                    let entry = &mut placed.entry;
                    local = entry
                        .instant()
                        .map_or(their_day.to_datetime(entry.time), |at| home.local(at));
                    entry.time = local.time();
                    (true, handover.entry(entry))
                }
                LogItem::Action(action, _) => (false, handover.action(action)),
            };
            arrivals.entry(local.date()).or_default().push(HandedItem {
                id,
                time: local.time(),
                is_entry,
                rendered,
            });
        }
    })?;
    Ok(arrivals)
}

/// A change of time zone can have put an item on a neighbouring day.
fn ids_around(home: &Home, day: Date) -> Result<HashSet<Id>> {
    let mut ids = HashSet::new();
    for day in [day.yesterday()?, day, day.tomorrow()?] {
        log::read(&home.log(day), Mark::default(), |section| {
            ids.extend(section.items().filter_map(|item| item.id()))
        })?;
    }
    Ok(ids)
}
