//! A project's sessions: the list that a person reads, and the few that a new session is told of.

mod logged;
mod reading;
mod recent;

use anyhow::Result;
use jiff::civil::{Date, DateTime};
use serde::Serialize;

pub use self::reading::{
    UnknownId, compactions_after, entries, exchange_around, exchanges_of, find_session,
    narration_among, pins_made_by, title_of,
};
pub use self::recent::{RecentSessions, recent};
use crate::home::{Home, Scope};
use crate::log::{self, Logs};
use crate::trace::OrTrace;
use crate::{checkpoints, text};

#[derive(Serialize)]
pub struct ListedSession {
    pub id: String,
    pub project: Option<String>,
    pub host: Option<String>,
    pub branch: Option<String>,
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

/// Newest first, from the logs up to that of `until`.
pub fn list(home: &Home, scope: &Scope, until: Date, limit: usize) -> Result<Vec<ListedSession>> {
    let days = log::days(home)?.into_iter().rev().filter(|day| *day <= until);
    let mut sessions = logged::scan(home, scope, days, |sessions| sessions.len() >= limit)?;
    sessions.truncate(limit);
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
        ListedSession {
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
