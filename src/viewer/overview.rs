//! How much was said on each day, in which project and through which host. A process that stays
//! keeps one, and reads a log again only when that has changed.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use jiff::civil::Date;

use crate::home::owners::Owners;
use crate::home::{Caches, FileVersion, Home, Mark, Scope, file_version, label};
use crate::log::{self, Logs};
use crate::trace::OrTrace;
use crate::{pins, projects, search, sessions};

#[derive(Default)]
pub struct Overview {
    days: BTreeMap<Date, (Option<FileVersion>, Vec<PromptCount>)>,
}

struct PromptCount {
    project: Option<String>,
    host: Option<String>,
    branches: BTreeSet<String>,
    prompts: usize,
}

pub struct ProjectSummary {
    /// The label of the clone which was used last.
    pub name: String,
    /// As much of the name's end as tells it from the others.
    pub short_name: String,
    pub exchanges: usize,
    pub last_day: Date,
}

impl Overview {
    pub fn refresh(&mut self, home: &Home) -> Result<()> {
        let mut known = std::mem::take(&mut self.days);
        let logs = Logs::open(home)?;
        for day in log::days(home)? {
            let version = file_version(&home.log(day));
            let unchanged = known.remove(&day).filter(|(seen, _)| *seen == version);
            self.days.insert(day, unchanged.unwrap_or_else(|| (version, tally(&logs, day))));
        }
        Ok(())
    }

    fn tallies(&self) -> impl DoubleEndedIterator<Item = (Date, &PromptCount)> {
        self.days.iter().flat_map(|(day, (_, tallies))| tallies.iter().map(|tally| (*day, tally)))
    }

    /// The number of exchanges on each day that has an entry.
    pub fn activity(&self, scope: &Scope) -> BTreeMap<Date, usize> {
        let mut activity = BTreeMap::new();
        for (day, tally) in
            self.tallies().filter(|(_, tally)| scope.admits(tally.project.as_deref()))
        {
            *activity.entry(day).or_default() += tally.prompts;
        }
        activity
    }

    /// The latest first. The clones of one remote are one.
    pub fn projects(&self, home: &Home) -> Vec<ProjectSummary> {
        let mut projects = Vec::new();
        let mut numbers = BTreeMap::new();
        let owners = Owners::load(home).or_trace().unwrap_or_default();
        let mut identities = BTreeMap::new();
        let pins = pins::list(home, &Scope::All).or_trace().unwrap_or_default();
        let of_pins = pins.iter().map(|pin| (pin.date.unwrap_or(home.today()), &pin.project, 0));
        for (last_day, project, prompts) in self
            .tallies()
            .rev()
            .map(|(day, tally)| (day, &tally.project, tally.prompts))
            .chain(of_pins)
        {
            let Some(name) = project.as_deref() else { continue };
            let key =
                *identities.entry(name).or_insert_with(|| projects::identity(home, &owners, name));
            let number = *numbers.entry(key).or_insert_with(|| {
                projects.push(ProjectSummary {
                    name: name.to_owned(),
                    short_name: key.to_owned(),
                    exchanges: 0,
                    last_day,
                });
                projects.len() - 1
            });
            projects[number].exchanges += prompts;
        }
        projects.sort_by_key(|project| std::cmp::Reverse(project.last_day));
        let paths: Vec<_> = projects.iter().map(|project| path_of(&project.name)).collect();
        for (project, path) in projects.iter_mut().zip(&paths) {
            let end = shortest_end(path, &paths);
            let is_shared = paths.iter().filter(|other| *other == path).count() > 1;
            project.short_name = match is_shared && project.short_name != *path {
                true => format!("{end} ({})", project.short_name),
                false => end.to_owned(),
            };
        }
        projects
    }

    /// `default` is the host of the entries that name none.
    pub fn hosts(&self, default: &str) -> BTreeSet<String> {
        let hosts: BTreeSet<_> =
            self.tallies().map(|(_, tally)| tally.host.as_deref().unwrap_or(default)).collect();
        hosts.into_iter().map(str::to_owned).collect()
    }

    /// Those that were worked on last, the latest first.
    pub fn branches(&self, scope: &Scope) -> Vec<String> {
        const MOST: usize = 200;
        let tallies =
            self.tallies().rev().filter(|(_, tally)| scope.admits(tally.project.as_deref()));
        let mut seen = BTreeSet::new();
        let names =
            tallies.flat_map(|(_, tally)| &tally.branches).filter(|name| seen.insert(*name));
        names.take(MOST).cloned().collect()
    }

    pub fn days_of_host(&self, host: &str, default: &str, scope: &Scope) -> BTreeSet<Date> {
        let is_wanted = |tally: &PromptCount| {
            tally.host.as_deref().unwrap_or(default) == host
                && scope.admits(tally.project.as_deref())
        };
        self.tallies().filter(|(_, tally)| is_wanted(tally)).map(|(day, _)| day).collect()
    }
}

fn shortest_end<'a>(name: &'a str, all: &[String]) -> &'a str {
    let is_distinct =
        |at: &usize| all.iter().all(|other| other == name || !other.ends_with(&name[*at..]));
    name.rmatch_indices('/')
        .map(|(at, _)| at)
        .filter(|at| at + 1 < name.len())
        .find(is_distinct)
        .map_or(name, |at| &name[at + 1..])
}

pub fn path_of(label: &str) -> String {
    label::path(label).to_owned()
}

/// Its path, for a clone that is listed under another's.
pub fn short_name(projects: &[ProjectSummary], name: &str) -> String {
    projects
        .iter()
        .find(|project| project.name == name)
        .map_or(label::path(name), |project| &project.short_name)
        .to_owned()
}

fn tally(logs: &Logs, day: Date) -> Vec<PromptCount> {
    let mut tallies = Vec::<PromptCount>::new();
    let read = logs.each_entry(day, Mark::default(), |entry| {
        let project = entry.project();
        let host = entry.origin.host.as_deref();
        let at = tallies
            .iter()
            .position(|tally| tally.project.as_deref() == project && tally.host.as_deref() == host);
        let mut tally = at.map_or_else(
            || PromptCount {
                project: project.map(str::to_owned),
                host: host.map(str::to_owned),
                branches: BTreeSet::new(),
                prompts: 0,
            },
            |at| tallies.remove(at),
        );
        tally.branches.extend(entry.origin.branch.as_deref().map(str::to_owned));
        tally.prompts += usize::from(entry.begins_exchange());
        tallies.push(tally);
    });
    read.or_trace();
    tallies
}

/// Writes the caches that reading would otherwise have to do without.
pub fn fill_caches(home: &Home, projects: &[ProjectSummary], progress: &dyn Fn(usize)) {
    if !home.is_created() {
        return;
    }
    search::finish_index(home, progress).or_trace();
    let mut caches = Caches::open(home);
    for place in projects.iter().flat_map(|project| projects::named(home, project.name.as_ref())) {
        sessions::latest(home, &mut caches, &place.project.scope).or_trace();
    }
    caches.save();
}
