//! What a host says and wants: its payloads, transcripts, settings and output.

pub mod headless;
pub mod input;
mod json;
pub mod native;
pub mod output;
mod payload;
pub mod pi;
mod record;
pub mod settings;
mod transcript;
pub mod typed;

pub use payload::Payload;
pub use transcript::{Cursor, LINE_LIMIT_MIB, Line, Transcript, find_transcript, newest_transcript};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Hook {
    SessionStart,
    UserPromptSubmit,
    Stop,
    PreCompact,
    SessionEnd,
}

impl Hook {
    pub const ALL: [Self; 5] =
        [Self::SessionStart, Self::UserPromptSubmit, Self::Stop, Self::PreCompact, Self::SessionEnd];

    /// Its name in Claude Code.
    pub fn event(self) -> &'static str {
        match self {
            Self::SessionStart => "SessionStart",
            Self::UserPromptSubmit => "UserPromptSubmit",
            Self::Stop => "Stop",
            Self::PreCompact => "PreCompact",
            Self::SessionEnd => "SessionEnd",
        }
    }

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

/// How a host takes its context.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Delivery {
    /// Added to the conversation, where it stays, at most this many UTF-16 units a call.
    Conversation { cap: usize },
    /// In a system prompt that lasts one turn, so all of it each time. It is `stable` if there is a next turn,
    /// for which the provider may have cached it.
    SystemPrompt { stable: bool },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Host {
    pub delivery: Delivery,
    /// It reads `CLAUDE.md` and its kin by the rules in [`native`]. Other hosts list what they read in the payload.
    pub reads_claude_files: bool,
}

/// One unit more, and the model silently gets a preview instead.
pub const CLAUDE_CODE_CAP: usize = 10_000;

impl Host {
    pub const CLAUDE_CODE: Self =
        Self { delivery: Delivery::Conversation { cap: CLAUDE_CODE_CAP }, reads_claude_files: true };
    /// A person trying a hook with `echo`.
    pub const BY_HAND: Self = Self { reads_claude_files: false, ..Self::CLAUDE_CODE };
    /// `claude -p`, run by `ask`.
    pub const HEADLESS: Self = Self { delivery: Delivery::SystemPrompt { stable: false }, reads_claude_files: true };
    pub const PI: Self = Self { delivery: Delivery::SystemPrompt { stable: true }, reads_claude_files: false };
}
