//! One message in a day's log.

use std::borrow::Cow;

use jiff::Timestamp;
use jiff::civil::{Date, Time};
use serde::{Deserialize, Serialize};

use super::{Digest, Pending, TextEnds, Turn};
use crate::home::Home;
use crate::id::Id;
use crate::text;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    User,
    Assistant,
}

impl Role {
    pub const ALL: [Self; 2] = [Self::User, Self::Assistant];

    pub fn name(self) -> &'static str {
        match self {
            Self::User => "user",
            Self::Assistant => "assistant",
        }
    }

    pub fn title(self) -> &'static str {
        match self {
            Self::User => "User",
            Self::Assistant => "Assistant",
        }
    }

    /// Such as `User`, or `User (refusal)` for what was said in a dialog. The words of a colleague
    /// never pass for the person's own.
    pub fn speaker(
        self,
        author: Option<&str>,
        decision: Option<Decision>,
        has_lost_prompt: bool,
    ) -> String {
        let name = match (author.map(|name| text::excerpt(name, 40)), self) {
            (None, _) => self.title().to_owned(),
            (Some(name), Self::User) => format!("Colleague {name}"),
            (Some(name), Self::Assistant) => format!("Assistant of {name}"),
        };
        match decision.map(Decision::name).or(has_lost_prompt.then_some("to a forgotten prompt")) {
            Some(remark) => format!("{name} ({remark})"),
            None => name,
        }
    }

    /// Whether a message of this role is a prompt. A decision in a dialog belongs to the exchange
    /// that is under way.
    pub fn begins_exchange(self, decision: Option<Decision>) -> bool {
        self == Self::User && decision.is_none()
    }

    pub fn parse(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|role| role.name() == name)
    }
}

/// What an entry is, if it was said through one of the host's dialogs.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Decision {
    /// Multiple-choice questions, each with the person's answer.
    Answer,
    /// The reason that the person gave for refusing a tool call.
    Refusal,
    /// What the person added when allowing one.
    Approval,
    /// The assistant's plan, once the person has approved it.
    Plan,
}

impl Decision {
    pub fn name(self) -> &'static str {
        match self {
            Self::Answer => "answer",
            Self::Refusal => "refusal",
            Self::Approval => "approval",
            Self::Plan => "plan",
        }
    }

    pub fn title(self) -> &'static str {
        match self {
            Self::Answer => "Answered",
            Self::Refusal => "Refused a tool call",
            Self::Approval => "Allowed a tool call",
            Self::Plan => "Approved plan",
        }
    }

    pub fn parse(name: &str) -> Option<Self> {
        [Self::Answer, Self::Refusal, Self::Approval, Self::Plan]
            .into_iter()
            .find(|decision| decision.name() == name)
    }
}

/// Borrows from the file that it was read from, since a search reads every entry ever written.
#[derive(Clone, Debug, PartialEq)]
pub struct Entry<'a> {
    pub time: Time,
    pub role: Role,
    pub text: Cow<'a, str>,
    pub origin: Origin<'a>,
}

/// What an entry's comment says. All of it is absent from an entry written by hand or by klausbot.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Origin<'a> {
    pub id: Option<Cow<'a, str>>,
    pub session: Option<Cow<'a, str>>,
    pub project: Option<Cow<'a, str>>,
    /// The instant, still as written, since few readers need it. [`Entry::instant`] reads it.
    pub at: Option<Cow<'a, str>>,
    pub host: Option<Cow<'a, str>>,
    pub branch: Option<Cow<'a, str>>,
    /// The colleague from whose export it came.
    pub author: Option<Cow<'a, str>>,
    pub decision: Option<Decision>,
    /// Its exchange's prompt was forgotten, so it begins the exchange itself.
    pub has_lost_prompt: bool,
    /// Present if the entry was logged from a hook's payload, ahead of its transcript record.
    pub digest: Option<Digest>,
    pub turn: Option<Turn>,
}

impl Entry<'_> {
    /// The id that commands show and accept.
    pub fn label(&self, day: Date) -> String {
        match &self.origin.id {
            Some(id) => id.to_string(),
            None => Id::of(format!("{day} {} {}", self.time, self.role.name()))
                .and(&*self.text)
                .to_string(),
        }
    }

    pub fn id(&self) -> Option<Id> {
        self.origin.id.as_deref().map(Id::from_label)
    }

    /// That of its [label](Self::label), which an entry by hand has too.
    pub fn id_on(&self, day: Date) -> Id {
        self.id().unwrap_or_else(|| Id::from_label(&self.label(day)))
    }

    pub fn speaker(&self) -> String {
        self.role.speaker(
            self.origin.author.as_deref(),
            self.origin.decision,
            self.origin.has_lost_prompt,
        )
    }

    pub fn begins_exchange(&self) -> bool {
        self.role.begins_exchange(self.origin.decision) || self.origin.has_lost_prompt
    }

    /// When it was said. An old entry has only its local time.
    pub fn instant(&self) -> Option<Timestamp> {
        self.origin.at.as_deref()?.parse().ok()
    }

    /// The entry as a pending message, if it was logged from a payload.
    pub fn pending(&self, home: &Home, day: Date) -> Option<Pending> {
        Some(Pending {
            digest: self.origin.digest?,
            id: self.id()?,
            session: self.session()?.to_owned(),
            role: self.role,
            at: self.instant().unwrap_or_else(|| home.instant_of(day.to_datetime(self.time))),
            turn: self.origin.turn,
            ends: TextEnds::of(&self.text),
        })
    }

    pub fn session(&self) -> Option<&str> {
        self.origin.session.as_deref()
    }

    pub fn project(&self) -> Option<&str> {
        self.origin.project.as_deref()
    }
}
