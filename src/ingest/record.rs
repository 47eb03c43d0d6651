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
    /// The ids under which an earlier release may have logged its message.
    pub former_ids: Vec<Id>,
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
    },
    Ran {
        call: Id,
        command: String,
    },
    Failed {
        call: Id,
        output: String,
    },
    /// A shell command has ended well.
    Succeeded {
        call: Id,
        output: String,
    },
    /// The person did not let a call run.
    Refused {
        call: Id,
    },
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

impl Event {
    /// A plain message.
    pub fn message(id: Id, role: Role, text: String) -> Self {
        Self::Message { id, role, text, decision: None }
    }
}
