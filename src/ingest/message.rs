//! A message on its way to the log. Its text has passed the filter.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::path::PathBuf;

use jiff::Timestamp;
use jiff::civil::Time;
use serde::{Deserialize, Serialize};

use super::Record;
use crate::id::Id;
use crate::log::{Decision, Digest, Entry, Origin, Pending, Role, TextEnds, Turn};
use crate::redact::Filter;

/// A message from a transcript record.
pub struct Message<'a> {
    pub id: Id,
    pub session: &'a str,
    pub role: Role,
    pub at: Timestamp,
    pub turn: Option<Turn>,
    pub text: Cow<'a, str>,
    pub decision: Option<Decision>,
    /// As in [`Record`].
    pub is_interjection: bool,
    pub sent_as: Option<Digest>,
    /// As in [`Origin`].
    pub has_lost_prompt: bool,
}

/// Where a message was said.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Provenance {
    pub project: String,
    #[serde(default)]
    pub host: Option<String>,
    #[serde(default)]
    pub branch: Option<String>,
}

/// A message from a hook's payload. Its fields are also those of a file in `.local/spool`.
#[derive(Serialize, Deserialize)]
pub struct PayloadMessage {
    pub session: String,
    #[serde(flatten)]
    pub provenance: Provenance,
    pub role: Role,
    pub at: Timestamp,
    pub turn: Option<Turn>,
    pub text: String,
    /// Where a prompt will be confirmed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub transcript: Option<PathBuf>,
    #[serde(skip)]
    pub signature: OnceCell<(Digest, TextEnds)>,
}

impl<'a> Message<'a> {
    /// Adds what a record says of all its messages.
    pub fn within(self, record: &Record, filter: &Filter) -> Self {
        let sent_as = record.sent_as.as_ref().map(|text| Digest::of(&filter.apply(text.clone())));
        Self { turn: record.turn, is_interjection: record.is_interjection, sent_as, ..self }
    }

    pub fn new(
        id: Id,
        session: &'a str,
        role: Role,
        at: Timestamp,
        text: impl Into<Cow<'a, str>>,
        decision: Option<Decision>,
    ) -> Self {
        Self {
            id,
            session,
            role,
            at,
            turn: None,
            text: text.into(),
            decision,
            is_interjection: false,
            sent_as: None,
            has_lost_prompt: false,
        }
    }

    pub fn entry<'e>(&'e self, time: Time, provenance: &'e Provenance) -> Entry<'e> {
        let origin = Origin {
            id: Some(self.id.to_string().into()),
            session: Some(self.session.into()),
            project: Some(provenance.project.as_str().into()),
            at: Some(format!("{:.3}", self.at).into()),
            host: provenance.host.as_deref().map(Into::into),
            branch: provenance.branch.as_deref().map(Into::into),
            decision: self.decision,
            has_lost_prompt: self.has_lost_prompt,
            ..Origin::default()
        };
        Entry { time, role: self.role, text: Cow::Borrowed(&self.text), origin }
    }

    /// All that is needed to match it with the same message from the other source.
    pub fn pending(&self) -> Pending {
        Pending {
            id: self.id,
            session: self.session.to_owned(),
            role: self.role,
            at: self.at,
            turn: self.turn,
            digest: Digest::of(&self.text),
            ends: TextEnds::of(&self.text),
        }
    }
}

impl PayloadMessage {
    /// It takes long for a huge paste, so a hook asks for it before it takes the lock.
    pub fn signature(&self) -> &(Digest, TextEnds) {
        self.signature.get_or_init(|| (Digest::of(&self.text), TextEnds::of(&self.text)))
    }

    pub fn pending(&self, id: Id) -> Pending {
        let (digest, ends) = self.signature().clone();
        let Self { role, at, turn, .. } = *self;
        Pending { id, session: self.session.clone(), role, at, turn, digest, ends }
    }
    pub fn with_id(&self, id: Id) -> Message<'_> {
        Message {
            turn: self.turn,
            ..Message::new(id, &self.session, self.role, self.at, &self.text, None)
        }
    }
}
