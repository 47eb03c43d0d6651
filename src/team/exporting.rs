//! Writes an export.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use jiff::civil::Date;

use super::{ExportManifest, Handover, LOGS, MANIFEST, VERSION, check_name, is_export};
use crate::home::{Disk, Home, Mark, Place, Scope, disk};
use crate::log::{self, Boundaries, Logs};
use crate::{platform, sessions, text};

/// What would be written, for the person to look over first.
pub struct Export<'a> {
    home: &'a Home,
    folder: PathBuf,
    manifest: ExportManifest,
    scope: Scope,
    days: BTreeSet<Date>,
    /// By id.
    pub sessions: BTreeMap<String, ExportedSession>,
}

pub struct ExportedSession {
    pub day: Date,
    pub first_words: String,
    pub entries: usize,
}

impl<'a> Export<'a> {
    pub fn plan(
        home: &'a Home,
        place: &Place,
        folder: &Path,
        name: &str,
        session: Option<&str>,
    ) -> Result<Self> {
        check_name(name)?;
        let folder = home.env.resolve(folder);
        check_folder(home, &folder)?;
        let scope = Scope::Only(place.project.names());
        let (session, days) = match session {
            None => (None, log::days(home)?.into_iter().collect()),
            Some(typed) => {
                let unknown = || {
                    format!(
                        "no session of {} has the id {typed}; `klaus-hook sessions` lists them",
                        place.project.name
                    )
                };
                let (id, days) =
                    sessions::find_session(home, typed, &scope)?.with_context(unknown)?;
                (Some(id), days)
            }
        };
        let manifest = ExportManifest {
            version: VERSION,
            name: name.to_owned(),
            remotes: place.remotes.clone(),
        };
        let mut export = Self {
            home,
            folder,
            manifest,
            scope,
            days: BTreeSet::new(),
            sessions: BTreeMap::new(),
        };
        let logs = Logs::open(home)?;
        for day in days {
            logs.each_entry(day, Mark::default(), |entry| {
                if let Some(id) =
                    entry.session().filter(|id| session.as_ref().is_none_or(|only| only == id))
                    && export.is_of_project(entry.project())
                {
                    let first = || ExportedSession {
                        day,
                        first_words: text::excerpt(&home.filter.apply(entry.text.to_string()), 70),
                        entries: 0,
                    };
                    export.sessions.entry(id.to_owned()).or_insert_with(first).entries += 1;
                    export.days.insert(day);
                }
            })?;
        }
        if export.sessions.is_empty() {
            bail!(
                "nothing was logged in {}; run this in the project that you want to export",
                place.project.name
            );
        }
        Ok(export)
    }

    /// An entry that names no project belongs to all of them, and so is not this one's to give away.
    fn is_of_project(&self, project: Option<&str>) -> bool {
        project.is_some() && self.scope.admits(project)
    }

    pub fn write(&self) -> Result<()> {
        let home = self.home;
        let project = self.manifest.remotes.first().map_or("exported", String::as_str);
        let handover = Handover { home, author: &self.manifest.name, project };
        let is_wanted = |session: Option<&str>, project: Option<&str>| {
            session.is_some_and(|id| self.sessions.contains_key(id)) && self.is_of_project(project)
        };
        let logs = Logs::open(home)?;
        let disk = Disk::new(false);
        disk.replace(&self.folder.join(MANIFEST), &serde_json::to_vec_pretty(&self.manifest)?)?;
        // An earlier export may have had more, or what has been forgotten since.
        super::importing::logs_in(&self.folder)?
            .iter()
            .try_for_each(|(_, old)| disk.remove(old))?;
        for &day in &self.days {
            let mut file = log::title(day);
            let mut boundaries = Boundaries::default();
            log::read(&home.log(day), Mark::default(), |section| {
                for entry in logs.entries_in(day, &section, &mut boundaries) {
                    if is_wanted(entry.session(), entry.project()) {
                        file += &handover.entry(&entry);
                    }
                }
                for (action, _) in section.actions() {
                    if is_wanted(Some(&action.session), Some(&action.project))
                        && !action.is_among(&logs)
                    {
                        file += &handover.action(action);
                    }
                }
            })?;
            disk.replace(&self.folder.join(LOGS).join(format!("{day}.md")), file.as_bytes())?;
        }
        Ok(())
    }
}

fn check_folder(home: &Home, folder: &Path) -> Result<()> {
    let real = |path: &Path| {
        path.ancestors().find_map(|above| {
            Some(platform::real_path(above).ok()?.join(path.strip_prefix(above).ok()?))
        })
    };
    if real(folder).zip(real(&home.root)).is_some_and(|(folder, root)| folder.starts_with(root)) {
        bail!("{} is inside the data home; name a folder outside it", folder.display());
    } else if folder.exists()
        && !is_export(folder)
        && !(folder.is_dir() && disk::children(folder)?.is_empty())
    {
        bail!("{} is in use; name a folder that is new or empty", folder.display());
    }
    Ok(())
}
