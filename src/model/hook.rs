//! The moments at which a host calls, and the ways in which it takes context.

use super::text;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Hook {
    SessionStart,
    UserPromptSubmit,
    Stop,
    PreCompact,
    SessionEnd,
}

impl Hook {
    pub const ALL: [Self; 5] = [
        Self::SessionStart,
        Self::UserPromptSubmit,
        Self::Stop,
        Self::PreCompact,
        Self::SessionEnd,
    ];

    pub fn subcommand(self) -> &'static str {
        match self {
            Self::SessionStart => "session-start",
            Self::UserPromptSubmit => "user-prompt-submit",
            Self::Stop => "stop",
            Self::PreCompact => "pre-compact",
            Self::SessionEnd => "session-end",
        }
    }

    pub fn named(subcommand: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|hook| hook.subcommand() == subcommand)
    }
}

/// What the model has when a session starts.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Start {
    /// Whatever the transcript shows, which for a new session is nothing.
    AsRecorded,
    Cleared,
    Compacted,
}

/// How a host takes its context.
#[derive(Clone, Copy, Debug)]
pub enum Delivery {
    /// Added to the conversation, where it stays. The transcript shows what the model still holds.
    Conversation(Option<Cap>),
    /// In a system prompt that lasts one turn, so all of it each time. It is `stable` if there is a
    /// next turn, for which the provider may have cached it.
    SystemPrompt { stable: bool },
}

impl Delivery {
    /// For showing a first call within a cap, or else all of the context.
    pub fn for_preview(cap: Option<Cap>) -> Self {
        cap.map_or(Self::SystemPrompt { stable: false }, |cap| Self::Conversation(Some(cap)))
    }
}

/// The most context that a host takes from one call.
#[derive(Clone, Copy, Debug)]
pub struct Cap {
    pub most: usize,
    /// How the host counts: [`text::units`] for UTF-16 units, or [`str::len`] for bytes.
    pub measure: fn(&str) -> usize,
}

impl Cap {
    pub const fn in_bytes(most: usize) -> Self {
        Self { most, measure: str::len }
    }

    pub const fn in_units(most: usize) -> Self {
        Self { most, measure: text::units }
    }
}
