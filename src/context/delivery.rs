//! The ways in which a host takes context.

use std::path::{Path, PathBuf};

use crate::text;

/// How a host takes its context.
#[derive(Clone, Copy, Debug)]
pub enum Delivery {
    /// Added to the conversation, where it stays. The transcript shows what the model still holds.
    Conversation(Option<Cap>),
    /// In a system prompt that lasts one turn, so all of it each time. It is `stable` if there is a
    /// next turn, for which the provider may have cached it.
    SystemPrompt { stable: bool },
}

impl Default for Delivery {
    fn default() -> Self {
        Self::Conversation(None)
    }
}

impl Delivery {
    pub fn cap(self) -> Option<Cap> {
        match self {
            Self::Conversation(cap) => cap,
            Self::SystemPrompt { .. } => None,
        }
    }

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

/// Lists the instruction files that the host gives the model by itself, for a session that started
/// in this folder.
pub type LoadedFiles = Box<dyn Fn(&Path) -> Vec<PathBuf>>;

/// What a host's sessions are like, for showing the context without being a hook.
pub struct Surroundings {
    /// The folder that decides the project.
    pub folder: PathBuf,
    pub cap: Option<Cap>,
    pub loaded_files: LoadedFiles,
}
