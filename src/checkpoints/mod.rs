//! Where a session stands.

mod file;
mod format;
mod messages;

use jiff::Timestamp;
use jiff::civil::DateTime;
use serde::{Deserialize, Serialize};

pub use self::file::{all, belongs_to, frozen_times, last_frozen, load, rolling_path, save};
pub use self::format::CheckpointFormat;
use crate::home::{Cutoff, Home, Unwanted};
use crate::id::Id;
use crate::log::Logs;
use crate::trace::OrTrace;

/// A session has substance from this many exchanges on, or once it edits a file or pins something.
pub const EXCHANGES_OF_SUBSTANCE: u32 = 3;

/// The lists of a checkpoint.
#[derive(Clone, Copy)]
pub enum Section {
    Title,
    FirstRequest,
    Requests,
    Decisions,
    LastReply,
    Todos,
    Files,
    Commands,
}

impl Section {
    pub fn title(self) -> &'static str {
        match self {
            Self::Title => "Title",
            Self::FirstRequest => "First request",
            Self::Requests => "Latest requests",
            Self::Decisions => "Decisions",
            Self::LastReply => "Last reply",
            Self::Todos => "Open to-dos",
            Self::Files => "Files edited",
            Self::Commands => "Recent commands",
        }
    }
}

/// How the line of a command that failed starts.
pub const FAILED: &str = "(failed) ";

/// One line of a checkpoint. The id is that of the entry or tool call behind it, so that `forget`
/// can find it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Bullet {
    pub id: Id,
    pub text: String,
}

/// What a session has done, filtered and clipped. Lists are oldest first.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Activity {
    pub branch: Option<String>,
    pub exchanges: u32,
    /// The time of its first message.
    pub began: Option<Timestamp>,
    /// The host's title for the session.
    pub title: Vec<Bullet>,
    pub first_request: Vec<Bullet>,
    pub requests: Vec<Bullet>,
    pub decisions: Vec<Bullet>,
    pub last_reply: Vec<Bullet>,
    pub files: Vec<Bullet>,
    pub commands: Vec<Bullet>,
    pub todos: Vec<Bullet>,
    /// The latest prompts that were counted, since a record tells of one again after its payload.
    pub counted: Vec<Id>,
    /// The latest prompt only said thanks or goodbye.
    pub is_signed_off: bool,
}

impl Activity {
    pub fn sections(&self) -> [(Section, &Vec<Bullet>); 8] {
        [
            (Section::Title, &self.title),
            (Section::FirstRequest, &self.first_request),
            (Section::Requests, &self.requests),
            (Section::Decisions, &self.decisions),
            (Section::LastReply, &self.last_reply),
            (Section::Todos, &self.todos),
            (Section::Files, &self.files),
            (Section::Commands, &self.commands),
        ]
    }

    /// In the order of [`Self::sections`].
    pub fn lists_mut(&mut self) -> [&mut Vec<Bullet>; 8] {
        let Self { title, first_request, requests, decisions, last_reply, .. } = self;
        let Self { todos, files, commands, .. } = self;
        [title, first_request, requests, decisions, last_reply, todos, files, commands]
    }

    /// A title alone is nothing to go on from.
    pub fn is_empty(&self) -> bool {
        self.sections()[1..].iter().all(|(_, items)| items.is_empty())
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Checkpoint {
    pub session: String,
    pub project: String,
    /// The top of the checkout that the session worked in.
    pub worktree: Option<String>,
    pub updated: DateTime,
    /// The same moment as an instant. An old checkpoint has only its local time.
    pub at: Option<Timestamp>,
    pub activity: Activity,
    /// The pins that the session made.
    pub pins: Vec<Bullet>,
}

impl Checkpoint {
    pub fn has_substance(&self) -> bool {
        let Activity { exchanges, first_request, requests, files, .. } = &self.activity;
        // An old checkpoint does not count its exchanges, but it lists the first few.
        let exchanges = (*exchanges).max((first_request.len() + requests.len()) as u32);
        exchanges >= EXCHANGES_OF_SUBSTANCE || !files.is_empty() || !self.pins.is_empty()
    }

    /// A checkpoint can have lines that were forgotten since, or whose entries were deleted by hand.
    pub fn without_forgotten(mut self, logs: &Logs) -> Self {
        let began = self.activity.began.or(self.at);
        let deleted = logs.deleted_since(began, self.updated.date());
        if !logs.hides_nothing() || !deleted.is_empty() {
            let is_past = |cutoff: Cutoff| cutoff.covers(began, Some(self.updated));
            let is_gone = logs.has_session(&self.session)
                || logs.cutoff(Some(&self.project)).is_some_and(is_past);
            for list in self.activity.lists_mut().into_iter().chain([&mut self.pins]) {
                list.retain(|bullet| {
                    !is_gone && !deleted.contains(&bullet.id) && !bullet.is_among(logs)
                });
            }
        }
        self
    }

    /// The id of its title's line.
    pub fn title_id(session: &str) -> Id {
        Id::of(session).and("title")
    }
}

pub fn saved_at(home: &Home, checkpoint: &Checkpoint) -> Timestamp {
    checkpoint.at.unwrap_or_else(|| home.instant_of(checkpoint.updated))
}

pub fn without_forgotten(home: &Home, checkpoint: Checkpoint) -> Checkpoint {
    Logs::open(home).or_trace().map(|logs| checkpoint.without_forgotten(&logs)).unwrap_or_default()
}
