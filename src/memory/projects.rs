//! Makes one project of the clones of a remote.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};

use super::{Memory, Place};
use crate::model::{Scope, text};
use crate::store::remotes::{self, Clone};
use crate::store::{log, project};
use crate::trace::OrTrace;

/// The survey runs once for each new clone, and that can be in a hook.
const SURVEY_PATIENCE: Duration = Duration::from_millis(600);

impl Memory {
    /// The project around a folder, which may be relative to the one that we run in.
    pub fn place(&self, folder: &Path) -> Place {
        let mut place = self.place_alone(&self.env.folder.join(folder));
        let is_gone = place.remote.is_none() && !place.start.exists();
        if place.remote.is_none() && !is_gone {
            return place;
        }
        let (mut clones, name) =
            (remotes::load(&self.home).or_trace().unwrap_or_default(), place.project.name.clone());
        let own = self.clone_at(&place);
        if let Some(own) = own.as_ref().filter(|own| !clones.contains(own)) {
            place.unrecorded = self
                .surveyed()
                .iter()
                .filter(|found| *found != own && !clones.contains(found))
                .chain([own])
                .cloned()
                .collect();
            clones.extend(place.unrecorded.clone());
        }
        // A folder that is gone, or that the config gives another's name, has the remote of its
        // name.
        let recorded = || {
            clones
                .iter()
                .rfind(|clone| clone.project == name)
                .filter(|_| is_gone || place.has_other_name)
                .cloned()
        };
        if let Some(Clone { remote, .. }) = own.or_else(recorded)
            && let Scope::Only(names) = &mut place.project.scope
        {
            for clone in clones.iter().filter(|clone| clone.remote == remote) {
                if !names.contains(&clone.project) && self.may_join(&clone.project) {
                    names.push(clone.project.clone());
                }
            }
        }
        place
    }

    /// The place, and what of the memory a model there may reach through its tools. `scope = "all"`
    /// is about what is injected, and does not widen that.
    pub fn reach_of_model(&mut self, folder: &Path, all_projects: bool) -> Result<(Place, Scope)> {
        self.require_privacy()?;
        self.config.all_projects = false;
        let place = self.place(folder);
        if self.is_off_record(&place) {
            bail!("this session has no memory, because of KLAUS_DISABLE or `exclude`");
        }
        let excluded = Scope::Except(
            self.config
                .exclude
                .iter()
                .map(|folder| self.env.user_home.abbreviate(folder))
                .collect(),
        );
        let scope = match &place.project.scope {
            Scope::Only(names) if !all_projects => Scope::Only(
                names.iter().filter(|name| excluded.admits(Some(name))).cloned().collect(),
            ),
            _ => excluded,
        };
        Ok((place, scope))
    }

    /// Whether anything was ever logged or pinned there.
    pub fn has_history(&self, place: &Place) -> Result<bool> {
        let name = &place.project.name;
        let has_pin = self.pins(&Scope::All)?.iter().any(|pin| pin.project.as_ref() == Some(name));
        Ok(has_pin
            || !log::days_holding(&self.home, &format!(" project={} ", text::encode_field(name)))?
                .is_empty())
    }

    /// The recorded clones that count as one project with the others of their remote.
    pub(super) fn clones(&self) -> Vec<Clone> {
        let recorded = remotes::load(&self.home).or_trace().unwrap_or_default();
        recorded.into_iter().filter(|clone| self.may_join(&clone.project)).collect()
    }

    fn place_alone(&self, folder: &Path) -> Place {
        Place::find(folder, &self.env.user_home, &self.home.root, &self.config)
    }

    /// `None` for a folder that the config names, or excludes.
    fn clone_at(&self, place: &Place) -> Option<Clone> {
        let remote = place
            .remote
            .clone()
            .filter(|_| self.may_join(&self.env.user_home.abbreviate(&place.root)))?;
        Some(Clone { remote, project: place.project.name.clone() })
    }

    /// A line under `[projects]` keeps a folder apart from the other clones.
    fn may_join(&self, name: &str) -> bool {
        let folder = self.env.user_home.expand(name);
        !project::is_excluded(&folder, &self.config)
            && self.config.projects.iter().all(|(named, _)| !folder.starts_with(named))
    }

    /// Keeps what [`Self::place`] found out. It does not wait for the lock, since a line that is
    /// lost is written again.
    pub(super) fn record_clones(&self, place: &Place) -> Result<()> {
        if place.unrecorded.is_empty() || self.config.privacy_unreadable {
            return Ok(());
        }
        self.add_clones(&place.unrecorded)
    }

    /// Before this memory travels to a machine that does not have its folders.
    pub(super) fn record_all_clones(&self) -> Result<()> {
        self.add_clones(self.surveyed())
    }

    fn add_clones(&self, clones: &[Clone]) -> Result<()> {
        let known = remotes::load(&self.home)?;
        let new: Vec<_> = clones.iter().filter(|clone| !known.contains(clone)).cloned().collect();
        if new.is_empty() { Ok(()) } else { self.home.inbox().add_clones(&new) }
    }

    /// The clones among the projects that the logs and pins name. Their remotes may never have been
    /// recorded: they were logged by an earlier release, or had none at the time.
    fn surveyed(&self) -> &[Clone] {
        self.survey.get_or_init(|| {
            let pins = self.pin_file().or_trace().map(|file| file.pins()).unwrap_or_default();
            let (mut names, started): (BTreeSet<_>, _) =
                (pins.into_iter().filter_map(|pin| pin.project).collect(), Instant::now());
            for day in log::days(&self.home).or_trace().unwrap_or_default().into_iter().rev() {
                if started.elapsed() < SURVEY_PATIENCE {
                    log::add_projects(&self.home.log(day), &mut names).or_trace();
                }
            }
            let clone_named = |name: &String| {
                let folder = Some(self.env.user_home.expand(name))
                    .filter(|folder| folder.has_root() && folder.exists())?;
                self.clone_at(&self.place_alone(&folder)).filter(|clone| clone.project == *name)
            };
            names.iter().filter_map(clone_named).collect()
        })
    }
}
