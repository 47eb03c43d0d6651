//! A project's sessions: the list that a person reads, and the few that a new session is told of.

mod branches;
mod going_on;
mod logged;
mod reading;
mod recent;

use std::ops::RangeInclusive;

use anyhow::Result;
use jiff::civil::{Date, DateTime};
use serde::Serialize;

pub use self::branches::{Branch, BranchState, Repositories};
pub use self::reading::{
    UnknownId, compactions_after, entries, exchange_around, exchanges_of, find_session,
    narration_among, title_of,
};
pub use self::recent::{RecentSessions, recent};
use crate::home::{Home, Scope};
use crate::log::{self, Logs};
use crate::trace::OrTrace;
use crate::{checkpoints, text};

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
    /// The newest log that has it.
    #[serde(skip)]
    pub log: Date,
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

/// Newest first, those that spoke on these days, and were on the branch if there is one.
pub fn list(
    home: &Home,
    scope: &Scope,
    days: RangeInclusive<Date>,
    branch: Option<&str>,
    limit: usize,
) -> Result<Vec<ListedSession>> {
    let on_branch =
        branch.map(|branch| log::sessions_on_branch(home, scope, branch)).transpose()?;
    let is_wanted = |session: &&logged::LoggedSession| {
        days.contains(&session.log)
            && on_branch.as_ref().is_none_or(|wanted| wanted.contains(&session.id))
    };
    let most = on_branch.as_ref().map_or(limit, |wanted| wanted.len().min(limit));
    let is_enough = |sessions: &[logged::LoggedSession]| {
        sessions.iter().filter(is_wanted).count() >= most
            || sessions.last().is_some_and(|last| last.log < *days.start())
    };
    let newest_first = log::days(home)?.into_iter().rev().filter(|day| day <= days.end());
    let mut sessions = logged::scan(home, scope, newest_first, is_enough)?;
    sessions.retain(|session| is_wanted(&session));
    sessions.truncate(limit);
    let mut repositories = Repositories::new(home);
    let logs = Logs::open(home)?;
    let list = |logged: logged::LoggedSession| {
        let path = logged
            .project
            .as_ref()
            .map(|project| checkpoints::rolling_path(home, project, &logged.id));
        // The checkpoint knows the host's title, and the start of a session that began long
        // before.
        let saved = path
            .and_then(|path| checkpoints::load(home, &path).or_trace()?)
            .map(|saved| saved.without_forgotten(&logs));
        let saved = saved.map(|saved| saved.activity).unwrap_or_default();
        let title = saved.heading().or(logged.first_request.as_ref().map(|quote| &quote.item));
        let with_state = |name| repositories.branch(logged.project.as_deref(), name);
        let branches: Vec<_> = logged.branches.into_iter().map(with_state).collect();
        let last = branches.iter().find(|branch| Some(&branch.name) == logged.branch.as_ref());
        ListedSession {
            branch_state: last.and_then(|branch| branch.state),
            branches,
            author: logged.author,
            title: title.map(|item| text::excerpt(&item.text, 100)).unwrap_or_default(),
            ending: logged.last_reply.map(|quote| text::excerpt(&quote.item.text, 200)),
            started: home.local(logged.started),
            updated: home.local(logged.updated),
            exchanges: logged.exchanges.max(saved.exchanges),
            log: logged.log,
            id: logged.id,
            project: logged.project,
            host: logged.host,
            branch: logged.branch,
            resume: None,
        }
    };
    Ok(sessions.into_iter().map(list).collect())
}
