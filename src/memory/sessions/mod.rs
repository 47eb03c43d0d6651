//! A project's sessions: the list that a person reads, and the few that a new session is told of.

mod checkpointed;
mod logged;
mod reading;
mod recent;

use anyhow::Result;
use jiff::Timestamp;
use jiff::civil::{Date, DateTime};
use serde::Serialize;

pub use self::reading::{Unknown, narration_among};
pub use self::recent::{Recent, forget_caches};
#[cfg(test)]
pub use self::{checkpointed::Cache, recent::LogCache};
use super::Memory;
use super::logs::Logs;
use crate::model::{Checkpoint, Scope, text};
use crate::store::{checkpoints, log};
use crate::trace::OrTrace;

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

impl Memory {
    /// Newest first, from the logs up to that of `until`.
    pub fn sessions(&self, scope: &Scope, until: Date, limit: usize) -> Result<Vec<ListedSession>> {
        let days = log::days(&self.home)?.into_iter().rev().filter(|day| *day <= until);
        let mut sessions = logged::scan(self, scope, days, |sessions| sessions.len() >= limit)?;
        sessions.truncate(limit);
        let logs = Logs::open(self)?;
        let list = |logged: logged::LoggedSession| {
            let path = logged
                .project
                .as_ref()
                .map(|project| checkpoints::rolling_path(&self.home, project, &logged.id));
            // The checkpoint knows the host's title, and the start of a session that began long
            // before.
            let saved = path
                .and_then(|path| checkpoints::load(&self.home, &path).or_trace()?)
                .map(|saved| logs.without_forgotten(saved));
            let saved = saved.map(|saved| saved.activity).unwrap_or_default();
            let title = saved.heading().or(logged.first_request.as_ref().map(|quote| &quote.item));
            ListedSession {
                title: title.map(|item| text::excerpt(&item.text, 100)).unwrap_or_default(),
                ending: logged.last_reply.map(|quote| text::excerpt(&quote.item.text, 200)),
                started: self.local(logged.started),
                updated: self.local(logged.updated),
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

    /// For an old entry or checkpoint, which has only its local time.
    fn instant_of(&self, local: DateTime) -> Timestamp {
        self.env.now.time_zone().to_timestamp(local).unwrap_or_default()
    }

    pub(super) fn saved_at(&self, checkpoint: &Checkpoint) -> Timestamp {
        checkpoint.at.unwrap_or_else(|| self.instant_of(checkpoint.updated))
    }
}
