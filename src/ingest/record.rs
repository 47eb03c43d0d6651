//! What a host's transcript says, in terms that no host owns.

use jiff::Timestamp;

use crate::home::Config;
use crate::id::Id;
use crate::log::{Decision, Role, Turn};

#[derive(Clone, Debug, Default)]
pub struct Record {
    pub id: Id,
    /// The record that this one follows in the model's view of the conversation.
    pub parent: Option<Id>,
    pub at: Option<Timestamp>,
    pub turn: Option<Turn>,
    pub session: Option<String>,
    pub folder: Option<String>,
    pub git_branch: Option<String>,
    /// The address of the repository's origin, which may have a password in it.
    pub git_remote: Option<String>,
    /// The model wrote it, so it has seen all that came before.
    pub by_model: bool,
    /// Its prompt was typed during a turn, and fired no hook.
    pub is_interjection: bool,
    /// Its prompt as the hook was told it, where that is not what the person typed.
    pub sent_as: Option<String>,
    pub events: Vec<Event>,
}

impl Record {
    /// For an event that comes with no record of its own.
    pub fn of_event(event: Event) -> Self {
        Self { events: vec![event], ..Self::default() }
    }

    pub fn message_ids(&self) -> impl Iterator<Item = Id> {
        self.events.iter().filter_map(|event| {
            if let Event::Message { id, .. } = event { Some(*id) } else { None }
        })
    }

    /// Takes the events out, without those of a channel that the person has not listed.
    pub fn take_events<'a>(&mut self, config: &'a Config) -> impl Iterator<Item = Event> + use<'a> {
        std::mem::take(&mut self.events).into_iter().filter_map(|event| match event {
            Event::OnChannel { channel, id, role, text } => {
                config.lists_channel(&channel).then(|| Event::message(id, role, text))
            }
            _ => Some(event),
        })
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Event {
    Message {
        id: Id,
        role: Role,
        text: String,
        decision: Option<Decision>,
    },
    /// Said in a chat app. It becomes [`Event::Message`] if the person has listed that channel.
    OnChannel {
        channel: String,
        id: Id,
        role: Role,
        text: String,
    },
    Edited {
        call: Id,
        path: String,
        change: TextChange,
    },
    Ran {
        call: Id,
        command: String,
    },
    /// What became of a command or an edit.
    Ended {
        call: Id,
        outcome: Outcome,
        output: String,
    },
    /// Another program has given the prompt, for an answer that no person reads.
    MachineRun,
    /// The person has paused the host's own memory, or has resumed it.
    Paused(bool),
    /// The host has copied the session, and goes on under this id.
    ContinuedIn(String),
    /// The session's name in the host's list.
    Titled {
        title: String,
        by_person: bool,
    },
    /// The model has set a prompt to come later, which will look as if the person had typed it.
    Scheduled {
        prompt: String,
    },
    /// The whole list of open to-dos.
    Planned {
        call: Id,
        open: Vec<String>,
    },
    TaskOpened {
        number: String,
        subject: String,
    },
    TaskClosed {
        number: String,
    },
    /// A hook has blocked a prompt, which so has no record of its own.
    Blocked,
    /// The first line of something that a hook injected.
    Injected {
        opening: String,
        /// It stays even if no reply ever begins, as what comes at a session's start does.
        stays_unanswered: bool,
    },
    Compacted {
        preserved: Vec<Id>,
    },
}

/// Only the host's own word that a command worked makes it [`Self::Worked`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Outcome {
    Worked,
    Failed,
    NeverRan,
    Unknown,
    /// It is not known yet, since the command goes on in the background.
    Pending,
}

impl Outcome {
    pub fn of_exit_code(code: Option<i64>) -> Self {
        code.map_or(Self::Unknown, |code| if code == 0 { Self::Worked } else { Self::Failed })
    }
}

/// The lines that an edit wrote, and those that it wrote over. They are hashed, and never kept.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct TextChange {
    pub added: String,
    pub removed: String,
}

impl Event {
    /// A plain message.
    pub fn message(id: Id, role: Role, text: String) -> Self {
        Self::Message { id, role, text, decision: None }
    }
}
