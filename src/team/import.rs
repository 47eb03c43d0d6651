//! Takes a colleague's export into the logs. It writes nothing else, so their words can neither pin nor
//! change an identity file.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use jiff::civil::{Date, Time};

use super::{ExportManifest, Handover, LOGS, MANIFEST, VERSION, check_name};
use crate::home::owners::{self, Owners};
use crate::home::{Home, Mark, Place, disk};
use crate::id::Id;
use crate::log::{self, LogItem, Logs};
use crate::{projects, text};

/// No hook takes a message that is longer, and a day of them is no conversation.
const LONGEST_LOG_MIB: u64 = 64;

pub struct Imported {
    pub author: String,
    pub project: String,
    pub added: usize,
    pub known: usize,
    /// What of the export was not read, and why.
    pub problems: Vec<String>,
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

/// The day of a log, also under the name that a download gives a second copy: `2026-01-29 (1).md`. A
/// link could lead to the person's own files, so it has none.
pub fn day_of(log: &Path) -> Option<Date> {
    let stem = log.file_name()?.to_str()?.strip_suffix(".md").filter(|_| !log.is_symlink())?;
    stem.get(..10)?.parse().ok()
}

/// `chosen` is the project that the person named, and `here` is where the command was typed.
pub fn import(
    home: &Home,
    folder: &Path,
    chosen: Option<&Place>,
    here: &Place,
    since: Date,
) -> Result<Imported> {
    let manifest = read_manifest(home, &folder.join(MANIFEST))?;
    let files = disk::children(&folder.join(LOGS))?;
    let is_too_long =
        |file: &&PathBuf| file.metadata().is_ok_and(|it| it.len() > LONGEST_LOG_MIB << 20);
    if let Some(file) = files.iter().find(is_too_long) {
        bail!(
            "{} is over the limit of {LONGEST_LOG_MIB} MiB, so nothing was imported; remove that file, or its longest entries",
            file.display()
        );
    }
    let place =
        chosen.map_or_else(|| place_for(home, &manifest, here), |place| Ok(place.clone()))?;
    if place.is_excluded {
        bail!("{} is under `exclude`, so nothing is kept for it", place.project.path());
    }
    owners::record(home, &place)?;
    let handover = Handover { home, author: &manifest.name, project: &place.project.label };
    let mut imported = Imported {
        author: manifest.name.clone(),
        project: place.project.path().to_owned(),
        added: 0,
        known: 0,
        problems: Vec::new(),
    };
    for path in files {
        let Some(their_day) = day_of(&path) else {
            imported.problems.push(format!("{} is no day's log, and was not read", path.display()));
            continue;
        };
        let mut by_day = arrivals_in(&handover, their_day, &path, &mut imported.problems)?;
        for (day, mut arrivals) in by_day.split_off(&since) {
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
                let entries = arrivals.into_iter().map(|it| (it.time, it.rendered));
                log::insert(&lock, &[(day, entries.collect())])?;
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

/// Our clone of their remote. An export with no remote goes where the command was typed.
fn place_for(home: &Home, manifest: &ExportManifest, here: &Place) -> Result<Place> {
    let is_theirs = |remote: &String| manifest.remotes.contains(remote);
    if manifest.remotes.is_empty() || here.remotes.iter().any(is_theirs) {
        return Ok(here.clone());
    }
    let owners = Owners::load(home)?;
    let known = owners.claims().rfind(|claim| claim.is_by_remote() && is_theirs(&claim.owner));
    known.map(|claim| projects::by_claim(home, &owners, claim)).with_context(|| {
        format!(
            "this export is of {}; run the import in your clone of that, or name a project with --project FOLDER",
            text::excerpt(&manifest.remotes[0], 200)
        )
    })
}

/// By our own days, which may not be theirs. What the person has forgotten stays out.
/// So does an item that is cut off, or the whole one could never take its place.
fn arrivals_in(
    handover: &Handover,
    their_day: Date,
    path: &Path,
    problems: &mut Vec<String>,
) -> Result<BTreeMap<Date, Vec<HandedItem>>> {
    let home = handover.home;
    let logs = Logs::open(home)?;
    let mut arrivals = BTreeMap::<Date, Vec<HandedItem>>::new();
    let mut local = their_day.to_datetime(Time::MIN);
    log::read(path, Mark::default(), |section| {
        for item in section.items().filter(|item| !item.is_among(their_day, &logs)) {
            let Some(id) = item.id() else { continue };
            let is_whole = match &item {
                LogItem::Entry(placed) => !placed.is_open,
                LogItem::Action(_, span) => section.text[span.clone()].trim_end().ends_with("-->"),
            };
            if !is_whole {
                problems.push(format!(
                    "an entry of {} is cut off, and was left out; import the whole export to get it",
                    path.display()
                ));
                continue;
            }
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
