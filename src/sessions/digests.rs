//! Says where each piece of work stands. People think in branches, so a branch is one task, however
//! many sessions it took. On a trunk, and outside git, each session is one.

use std::collections::HashMap;
use std::hash::Hash;
use std::ops::RangeInclusive;

use anyhow::Result;
use itertools::Itertools;
use jiff::civil::{Date, DateTime};
use serde::Serialize;

use super::branches::{Branch, BranchState, Repositories};
use super::stint::{MOST_COMMITS_SHOWN, PullRequest, Stint, have_substance, since_last_rest};
use super::{history, titles};
use crate::checkpoints::Checkpoint;
use crate::home::{Caches, EVERY_DAY, Home, Scope, label};
use crate::list::keep_last;
use crate::log::Logs;
use crate::pins::marker;
use crate::text;

const OUTCOME_CHARS: usize = 240;

pub struct Task<'a> {
    /// `None` for a session on a trunk.
    pub branch: Option<&'a str>,
    /// Oldest first, and never empty.
    pub stints: Vec<&'a Stint>,
}

#[derive(Serialize)]
pub struct TaskDigest {
    pub title: String,
    #[serde(serialize_with = "label::serialize_path")]
    pub project: Option<String>,
    pub branch: Option<String>,
    /// A hook runs no git, and leaves this out.
    pub branch_state: Option<BranchState>,
    pub pull_requests: Vec<PullRequest>,
    /// The subjects of its last few commits, oldest first.
    pub commits: Vec<String>,
    /// The start of the last reply.
    pub outcome: Option<String>,
    /// That reply's id.
    pub entry: Option<String>,
    pub todos: Vec<String>,
    /// `you`, and the colleagues from whose exports it came.
    pub people: Vec<String>,
    pub hosts: Vec<String>,
    /// Oldest first.
    pub sessions: Vec<String>,
    /// What each of those was about, where there are several. A hook leaves this out.
    pub steps: Vec<String>,
    pub started: DateTime,
    pub updated: DateTime,
}

/// Newest first. The stints come oldest first.
pub fn tasks<'a>(stints: &'a [Stint], trunks: &[String]) -> Vec<Task<'a>> {
    let mut tasks = Vec::<Task>::new();
    let mut places = HashMap::new();
    // People often branch after the work, so what a session did on a trunk goes to its next branch,
    // unless it was committed there.
    let mut next_branch = HashMap::new();
    for stint in stints.iter().rev() {
        if let Some(branch) = stint.branch.as_ref().filter(|branch| !trunks.contains(branch)) {
            next_branch.insert(&stint.session, branch.as_str());
        } else if stint.branch.is_some() && !stint.commits.is_empty() {
            next_branch.remove(&stint.session);
        }
        let branch = next_branch.get(&stint.session).copied();
        let project = stint.project.as_deref().map(|it| label::remote_hash(it).unwrap_or(it));
        let key = branch.map_or((None, &*stint.session), |branch| (project, branch));
        let place = *places.entry(key).or_insert(tasks.len());
        if place == tasks.len() {
            tasks.push(Task { branch, stints: Vec::new() });
        }
        tasks[place].stints.insert(0, stint);
    }
    tasks
}

impl<'a> Task<'a> {
    pub fn last(&self) -> &'a Stint {
        self.stints[self.stints.len() - 1]
    }

    /// A question or two on a trunk is no work to go on with.
    pub fn has_substance(&self) -> bool {
        self.branch.is_some() || have_substance(self.stints.iter().copied())
    }

    pub fn of_session(&self, session: &str) -> Vec<&'a Stint> {
        self.stints.iter().copied().filter(|stint| stint.session == session).collect()
    }

    /// Without the sessions that came after this one.
    pub fn up_to(&self, session: &str) -> Self {
        let end = self.stints.iter().rposition(|stint| stint.session == session).unwrap_or(0);
        Self { branch: self.branch, stints: self.stints[..=end].to_vec() }
    }

    /// A question in passing does not say where the work stands.
    pub fn up_to_substance(&self) -> Self {
        let has_substance = |it: &&&Stint| have_substance(self.of_session(&it.session).into_iter());
        self.up_to(&self.stints.iter().rfind(has_substance).unwrap_or(&self.last()).session)
    }

    /// The checkpoint that its last session has left, unless that session went on to another branch.
    pub fn saved_checkpoint(&self, home: &Home, logs: &Logs) -> Option<Checkpoint> {
        let last = self.last();
        titles::saved_checkpoint(home, logs, last).filter(|saved| {
            !saved.activity.is_empty()
                && (last.branch.is_none() || saved.activity.branch == last.branch)
        })
    }

    /// As far as it can be told without git.
    pub fn digest(&self, home: &Home, logs: &Logs) -> Result<TaskDigest> {
        let last = self.last();
        let reply = self.stints.iter().rev().find_map(|stint| stint.last_reply);
        let reply = reply.map(|place| place.read(home, logs)).transpose()?.flatten();
        let outcome = |reply: &str| text::headline(text::without_courtesies(reply), OUTCOME_CHARS);
        let saved = self.up_to_substance().saved_checkpoint(home, logs).unwrap_or_default();
        let mut commits = self.each_once(|stint| stint.last_commits.clone());
        keep_last(&mut commits, MOST_COMMITS_SHOWN);
        Ok(TaskDigest {
            commits,
            title: titles::title(home, logs, since_last_rest(&self.stints))?,
            project: last.project.clone(),
            branch: self.branch.map(str::to_owned).or(last.branch.clone()),
            branch_state: None,
            pull_requests: self.each_once(|stint| stint.pull_requests.clone()),
            outcome: reply.as_ref().map(|reply| marker::without_markers(&outcome(&reply.text))),
            entry: reply.map(|reply| reply.id),
            todos: saved.activity.todos.into_iter().map(|todo| todo.text).collect(),
            people: self.each_once(|stint| [stint.author.as_deref().unwrap_or("you").to_owned()]),
            hosts: self.each_once(|stint| stint.host.clone()),
            sessions: self.each_once(|stint| [stint.session.clone()]),
            steps: Vec::new(),
            started: home.local(self.stints[0].started),
            updated: home.local(last.updated),
        })
    }

    fn each_once<I: IntoIterator<Item: Clone + Eq + Hash>>(
        &self,
        of: fn(&Stint) -> I,
    ) -> Vec<I::Item> {
        self.stints.iter().copied().flat_map(of).unique().collect()
    }
}

impl TaskDigest {
    /// Its branch with its state, its pull requests, who worked on it, and for how long.
    pub fn details(&self) -> impl Iterator<Item = String> {
        let branch =
            self.branch.clone().map(|name| Branch { name, state: self.branch_state }.label());
        let pull_requests = self.pull_requests.iter().map(|it| format!("PR #{}", it.number));
        let people = (self.people != ["you"]).then(|| format!("by {}", self.people.join(" and ")));
        let sessions = match &self.sessions[..] {
            [only] => format!("session {}", text::short_session(only)),
            several => format!("{} sessions since {}", several.len(), self.started.date()),
        };
        branch.into_iter().chain(pull_requests).chain(people).chain([sessions])
    }

    /// The lines under its title, each with its label.
    pub fn lines(&self) -> impl Iterator<Item = (&'static str, &String)> {
        let steps = self.steps.iter().map(|step| ("Step", step));
        let outcome = self.outcome.iter().map(|outcome| ("Last", outcome));
        steps
            .chain(self.commits.iter().map(|subject| ("Commit", subject)))
            .chain(outcome)
            .chain(self.todos.iter().map(|todo| ("To do", todo)))
    }
}

/// Which digests a person or a tool asks for.
pub struct DigestRequest<'a> {
    pub scope: &'a Scope,
    pub days: RangeInclusive<Date>,
    pub branch: Option<&'a str>,
    pub limit: usize,
}

/// Newest first, with what git says of each branch.
pub fn digests(home: &Home, request: &DigestRequest) -> Result<Vec<TaskDigest>> {
    const MOST_STEPS: usize = 5;
    let DigestRequest { scope, days, branch, limit } = request;
    let mut repositories = Repositories::new(home);
    let mut stints = Vec::new();
    if *days == EVERY_DAY && branch.is_none() {
        // A hook's digests come from the same stints, and so have the same titles.
        let mut caches = Caches::open(home);
        stints = history::latest(home, &mut caches, scope)?;
        caches.save();
    }
    let mut trunks = repositories.trunks_of(&stints);
    if tasks(&stints, &trunks).len() < *limit {
        stints = history::scan(home, scope, days, *branch, |read| {
            tasks(read, &trunks).len() / 2 > *limit
        })?;
        trunks = repositories.trunks_of(&stints);
    }
    let is_wanted = |task: &Task| {
        days.contains(&task.last().day)
            && branch
                .is_none_or(|name| task.stints.iter().any(|it| it.branch.as_deref() == Some(name)))
    };
    let logs = Logs::open(home)?;
    let mut digests = Vec::new();
    for task in tasks(&stints, &trunks).into_iter().filter(is_wanted).take(*limit) {
        let mut digest = task.digest(home, &logs)?;
        digest.branch_state =
            task.branch.and_then(|name| repositories.branch(name, &task.stints).state);
        for session in digest.sessions.iter().rev().filter(|_| digest.sessions.len() > 1) {
            let own = task.of_session(session);
            if digest.steps.len() < MOST_STEPS
                && own.iter().any(|it| it.has_subject && days.contains(&it.day))
            {
                let step = titles::title(home, &logs, &own)?;
                if step != digest.title && !digest.steps.contains(&step) {
                    digest.steps.insert(0, step);
                }
            }
        }
        // What a model may not see has no title.
        digests.extend(Some(digest).filter(|digest| !digest.title.is_empty()));
    }
    Ok(digests)
}
