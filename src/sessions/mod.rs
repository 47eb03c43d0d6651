//! A project's sessions, and the work that they add up to.

mod branches;
mod digests;
pub mod handover;
mod history;
mod lookup;
mod mutes;
mod request;
mod stint;
mod titles;

use std::collections::{HashMap, HashSet};
use std::ops::{Range, RangeInclusive};

use anyhow::Result;
use jiff::civil::{Date, DateTime};
use serde::Serialize;

use self::branches::Repositories;
pub use self::branches::{Branch, BranchState};
pub use self::digests::{DigestRequest, Task, TaskDigest, digests, tasks};
pub use self::history::{further_back, latest};
pub use self::lookup::{
    UnknownId, compactions_after, entries, exchange_around, exchanges_of, find_session,
    narration_among,
};
pub use self::mutes::{muted_exchanges, set_muted};
pub use self::request::Request;
pub use self::stint::{Stint, is_ahead};
pub use self::titles::subject_of;
use crate::home::{Home, Scope};
use crate::log::Logs;
use crate::text;

#[derive(Serialize)]
pub struct ListedSession {
    pub id: String,
    #[serde(serialize_with = "crate::home::label::serialize_path")]
    pub project: Option<String>,
    pub host: Option<String>,
    /// The last one, and what git knows of it now.
    pub branch: Option<String>,
    pub branch_state: Option<BranchState>,
    /// Every branch that it was on.
    pub branches: Vec<Branch>,
    /// The colleague from whose export it came.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub author: Option<String>,
    pub title: String,
    /// The start of its last reply.
    pub ending: Option<String>,
    pub started: DateTime,
    pub updated: DateTime,
    pub exchanges: u32,
    /// The command that resumes it, while its host still has it.
    pub resume: Option<String>,
}

impl ListedSession {
    /// Its branches with their states, its host, and whose it is.
    pub fn details(&self) -> impl Iterator<Item = Option<String>> {
        let author = self.author.as_ref().map(|author| format!("from {author}"));
        let exchanges = text::count(self.exchanges as usize, "exchange");
        self.branches.iter().map(|branch| Some(branch.label())).chain([
            self.host.clone(),
            author,
            Some(exchanges),
        ])
    }
}

/// Newest first, those that spoke on these days, and were on the branch if there is one. `places`
/// says which of that list are wanted.
pub fn list(
    home: &Home,
    scope: &Scope,
    days: RangeInclusive<Date>,
    branch: Option<&str>,
    places: Range<usize>,
) -> Result<Vec<ListedSession>> {
    let is_wanted = |stint: &&Stint| {
        days.contains(&stint.day) && branch.is_none_or(|name| stint.branch.as_deref() == Some(name))
    };
    let is_enough = |stints: &[Stint]| {
        stints.iter().filter(is_wanted).map(|it| &it.session).collect::<HashSet<_>>().len()
            >= places.end
    };
    let mut stints = history::scan(home, scope, &days, branch, is_enough)?;
    let mut wanted: Vec<_> = stints.iter().filter(is_wanted).map(|it| it.session.clone()).collect();
    if let (Some(_), Some(first)) = (branch, stints.iter().map(|stint| stint.day).min()) {
        // Those sessions may have been on other branches, on the days around.
        let last = stints.iter().map(|stint| stint.day).max().unwrap_or(first);
        let last = last.saturating_add(jiff::Span::new().days(7)).min(*days.end());
        stints = history::scan(home, scope, &(first..=last), None, |_| false)?;
    }
    wanted.sort();
    let mut by_session = HashMap::<_, Vec<_>>::new();
    for stint in stints.iter().filter(|stint| wanted.binary_search(&stint.session).is_ok()) {
        by_session.entry(&stint.session).or_default().push(stint);
    }
    let mut lister = Lister::new(home)?;
    let newest_first = stints.iter().rev().filter_map(|stint| by_session.remove(&stint.session));
    newest_first
        .take(places.end)
        .skip(places.start)
        .map(|own| lister.session(&own, &stints))
        .collect()
}

/// The session that spoke on these days, as [`list`] would give it.
pub fn one(home: &Home, id: &str, days: RangeInclusive<Date>) -> Result<Option<ListedSession>> {
    let stints = history::scan(home, &Scope::All, &days, None, |_| false)?;
    let own: Vec<_> = stints.iter().filter(|stint| stint.session == id).collect();
    let mut lister = Lister::new(home)?;
    (!own.is_empty()).then(|| lister.session(&own, &stints)).transpose()
}

struct Lister<'a> {
    home: &'a Home,
    logs: Logs<'a>,
    repositories: Repositories<'a>,
    /// By project and name.
    states: HashMap<(Option<String>, String), Branch>,
}

impl<'a> Lister<'a> {
    fn new(home: &'a Home) -> Result<Self> {
        let repositories = Repositories::new(home);
        Ok(Self { home, logs: Logs::open(home)?, repositories, states: HashMap::new() })
    }

    /// `own` are the session's stints, oldest first. Those of others help to tell a branch's state.
    fn session(&mut self, own: &[&Stint], all: &[Stint]) -> Result<ListedSession> {
        let (home, last) = (self.home, own[own.len() - 1]);
        let mut branches = Vec::<Branch>::new();
        for Stint { project, branch, .. } in own {
            if let Some(name) =
                branch.as_ref().filter(|name| branches.iter().all(|it| it.name != **name))
            {
                let work = || {
                    Vec::from_iter(
                        all.iter().filter(|it| (&it.project, &it.branch) == (project, branch)),
                    )
                };
                let known = self.states.entry((project.clone(), name.clone()));
                branches
                    .push(known.or_insert_with(|| self.repositories.branch(name, &work())).clone());
            }
        }
        let branch = own.iter().rev().find_map(|stint| stint.branch.clone());
        let digest = Task { branch: None, stints: own.to_vec() }.digest(home, &self.logs)?;
        Ok(ListedSession {
            id: last.session.clone(),
            project: digest.project,
            host: last.host.clone(),
            branch_state: branches
                .iter()
                .find(|it| Some(&it.name) == branch.as_ref())
                .and_then(|it| it.state),
            branch,
            branches,
            author: last.author.clone(),
            title: digest.title,
            ending: digest.outcome,
            started: digest.started,
            updated: digest.updated,
            exchanges: own.iter().map(|stint| stint.exchanges).sum(),
            resume: None,
        })
    }
}
