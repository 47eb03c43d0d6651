//! Writes an export.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use jiff::civil::Date;

use super::{ExportManifest, Handover, LOGS, MANIFEST, VERSION, check_name, is_export};
use crate::home::{Disk, Home, Mark, Place, Scope, disk};
use crate::log::{self, ActionKind, Boundaries, Logs};
use crate::{platform, sessions, text};

/// What would be written, for the person to look over first.
pub struct Export {
    folder: PathBuf,
    manifest: ExportManifest,
    logs: BTreeMap<Date, String>,
    pub commands: usize,
    pub edits: usize,
    /// By id.
    pub sessions: BTreeMap<String, ExportedSession>,
}

pub struct ExportedSession {
    pub day: Date,
    pub first_words: String,
    pub entries: usize,
}

impl Export {
    pub fn plan(
        home: &Home,
        place: &Place,
        folder: &Path,
        name: &str,
        typed_sessions: &[String],
        branch: Option<&str>,
    ) -> Result<Self> {
        check_name(name)?;
        let folder = home.env.resolve(folder);
        check_folder(home, &folder)?;
        let scope = Scope::Only(place.project.own.clone());
        let project = place.project.path();
        let mut only = BTreeSet::new();
        for typed in typed_sessions {
            let unknown = || {
                format!(
                    "no session of {project} has the id {typed}; `klaus-hook sessions` lists them"
                )
            };
            only.insert(sessions::find_session(home, typed, &scope)?.with_context(unknown)?.0);
        }
        if let Some(branch) = branch {
            let on_branch = log::sessions_on_branch(home, &scope, branch)?;
            if on_branch.is_empty() {
                bail!(
                    "no session of {project} was on the branch {branch}; `klaus-hook recent` names the branches"
                );
            }
            only.extend(on_branch);
        }
        let manifest = ExportManifest {
            version: VERSION,
            name: name.to_owned(),
            remotes: place.remotes.clone(),
        };
        let mut export = Self {
            folder,
            manifest,
            logs: BTreeMap::new(),
            sessions: BTreeMap::new(),
            commands: 0,
            edits: 0,
        };
        // An entry that names no project belongs to all of them, and so is not this one's to give away.
        let is_wanted = |id: &str, project: Option<&str>| {
            (only.is_empty() || only.contains(id)) && project.is_some() && scope.admits(project)
        };
        let logs = Logs::open(home)?;
        for day in log::days(home)? {
            export.add_day(home, &logs, day, is_wanted)?;
        }
        if export.sessions.is_empty() {
            bail!(
                "nothing was logged in {}; run this in the project that you want to export",
                place.project.path()
            );
        }
        Ok(export)
    }

    fn add_day(
        &mut self,
        home: &Home,
        logs: &Logs,
        day: Date,
        is_wanted: impl Fn(&str, Option<&str>) -> bool,
    ) -> Result<()> {
        let project = self.manifest.remotes.first().map_or("exported", String::as_str);
        let handover = Handover { home, author: &self.manifest.name, project };
        let mut body = String::new();
        let mut boundaries = Boundaries::default();
        log::read(&home.log(day), Mark::default(), |section| {
            for entry in logs.entries_in(day, &section, &mut boundaries) {
                let Some(id) = entry.session().filter(|id| is_wanted(id, entry.project())) else {
                    continue;
                };
                let first = || ExportedSession {
                    day,
                    first_words: text::excerpt(&home.filter.apply(entry.text.to_string()), 70),
                    entries: 0,
                };
                self.sessions.entry(id.to_owned()).or_insert_with(first).entries += 1;
                body += &handover.entry(&entry);
            }
            let mut actions = String::new();
            for (action, _) in section.actions() {
                if is_wanted(&action.session, Some(&action.project)) && !action.is_among(logs) {
                    match action.kind {
                        ActionKind::Ran(_) => self.commands += 1,
                        ActionKind::Edited(_) => self.edits += 1,
                        ActionKind::Continued(_) => {}
                    }
                    actions += &handover.action(action);
                }
            }
            // A markdown viewer hides comments, and the person must see all that they send.
            if !actions.is_empty() {
                body.extend(["~~~\n", actions.trim_end(), "\n~~~\n\n"]);
            }
        })?;
        if !body.is_empty() {
            self.logs.insert(day, log::title(day) + &body);
        }
        Ok(())
    }

    pub fn write(&self) -> Result<()> {
        let disk = Disk::new(false);
        disk.replace(&self.folder.join(MANIFEST), &serde_json::to_vec_pretty(&self.manifest)?)?;
        // An earlier export may have had more, or what has been forgotten since.
        for old in disk::children(&self.folder.join(LOGS))? {
            if super::import::day_of(&old).is_some() {
                disk.remove(&old)?;
            }
        }
        for (day, log) in &self.logs {
            disk.replace(&self.folder.join(LOGS).join(format!("{day}.md")), log.as_bytes())?;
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
