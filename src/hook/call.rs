//! A hook call and its answer, in terms that no host owns. A host's adapter makes the one and
//! prints the other.

use std::path::PathBuf;

use jiff::Timestamp;
use jiff::civil::Date;

use crate::context::{Delivery, LoadedFiles};
use crate::id::Id;
use crate::ingest::{Event, Record, Start, TranscriptFile};
use crate::log::Turn;

/// The moments at which a host calls.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Hook {
    SessionStart,
    UserPromptSubmit,
    Stop,
    PreCompact,
    SessionEnd,
    SubagentStart,
    /// A subagent has lost what its start gave it. It shares the subcommand of [`Self::SessionStart`].
    SubagentCompacted,
    /// In a host with no hook after a compaction, the one moment at which a turn that was compacted
    /// can be reached. It shares the subcommand of [`Self::SessionStart`].
    AfterTool,
}

impl Hook {
    /// One for each subcommand.
    pub const ALL: [Self; 6] = [
        Self::SessionStart,
        Self::UserPromptSubmit,
        Self::Stop,
        Self::PreCompact,
        Self::SessionEnd,
        Self::SubagentStart,
    ];

    pub fn subcommand(self) -> &'static str {
        match self {
            Self::SessionStart | Self::AfterTool | Self::SubagentCompacted => "session-start",
            Self::SubagentStart => "subagent-start",
            Self::UserPromptSubmit => "user-prompt-submit",
            Self::Stop => "stop",
            Self::PreCompact => "pre-compact",
            Self::SessionEnd => "session-end",
        }
    }

    /// Its subcommand's place in [`Self::ALL`].
    pub fn position(self) -> usize {
        Self::named(self.subcommand()).unwrap_or(self) as usize
    }

    pub fn named(subcommand: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|hook| hook.subcommand() == subcommand)
    }
}

pub struct Call {
    pub hook: Hook,
    /// The host's name, as `--host` takes it.
    pub host: &'static str,
    pub session: Option<String>,
    /// The folder that decides the project.
    pub project_folder: PathBuf,
    /// Where the session has gone since, which may be under `exclude`.
    pub current_folder: Option<PathBuf>,
    /// `None` for a host that has no id for a turn.
    pub turn: Option<Turn>,
    /// What the person typed, or at Stop the reply. `None` for machine text, and where only the
    /// transcript will tell.
    pub message: Option<String>,
    /// The host may have expanded the prompt, so it is only a question for recall. Its record will
    /// say what was typed.
    pub is_expanded: bool,
    /// The chat app that the prompt came from.
    pub channel: Option<String>,
    pub transcript: Option<TranscriptFile>,
    /// The turn's messages, from a host that has no transcript file.
    pub records: Vec<Record>,
    /// That host keeps the conversation all the same, where `import` will find it.
    pub is_importable: bool,
    /// At a session's end, `Cleared` says that the next session follows from it.
    pub start: Start,
    /// The prompts that the model has set to come later.
    pub scheduled: Vec<String>,
    pub delivery: Delivery,
    /// False where the host would lose the context, or do harm with it.
    pub takes_context: bool,
    /// False where the host keeps the context of a prompt that another hook blocks, or may.
    pub drops_context_of_blocked_prompt: bool,
    pub loaded_files: LoadedFiles,
    /// When the conversation was last compacted, from a host whose transcript we do not follow.
    pub compacted_at: Option<Timestamp>,
    /// The first lines of the recall parts that the model still has, from such a host.
    pub earlier_injections: Vec<String>,
    /// The payload's hash, if the host may call twice with it.
    pub fingerprint: Option<Id>,
    /// Whether the host shows this hook's notices to the person. If not, they wait for a hook whose
    /// notices it shows.
    pub shows_notices: bool,
    /// The day from whose log the checkpoint is built if there is nothing else. `None` for today.
    pub last_active: Option<Date>,
}

impl Call {
    /// For a host that gives a subagent its task as a prompt, and calls the other hooks for it too.
    pub fn for_subagent(self, agent: &str) -> Option<Self> {
        let fingerprint = Some(Id::of(agent));
        (self.hook == Hook::UserPromptSubmit).then_some(Self {
            hook: Hook::SubagentStart,
            message: None,
            fingerprint,
            ..self
        })
    }

    /// For a prompt that another program has given. That turn is not logged, and needs no memory.
    pub fn leave_to_machine(&mut self) {
        self.message = None;
        self.takes_context = false;
        self.records.push(Record::of_event(Event::MachineRun));
    }

    /// A call that says nothing yet.
    pub fn new(
        hook: Hook,
        host: &'static str,
        project_folder: PathBuf,
        delivery: Delivery,
    ) -> Self {
        Self {
            hook,
            host,
            session: None,
            project_folder,
            current_folder: None,
            turn: None,
            message: None,
            is_expanded: false,
            channel: None,
            transcript: None,
            records: Vec::new(),
            is_importable: false,
            start: Start::AsRecorded,
            scheduled: Vec::new(),
            delivery,
            takes_context: true,
            drops_context_of_blocked_prompt: false,
            loaded_files: Box::new(|_| Vec::new()),
            compacted_at: None,
            earlier_injections: Vec::new(),
            fingerprint: None,
            shows_notices: matches!(hook, Hook::SessionStart | Hook::UserPromptSubmit | Hook::Stop),
            last_active: None,
        }
    }
}

#[derive(Default)]
pub struct Answer {
    /// For the model, or from `pre-compact` for the summariser.
    pub context: String,
    /// For the model too. It goes beside the prompt, where the context goes into a system prompt.
    pub beside_prompt: String,
    /// For the person, a line each.
    pub notices: Vec<String>,
    /// What went wrong, in a hook whose notices the host does not show.
    pub unshown_warnings: Vec<String>,
    /// A sync is due, in a process of its own.
    pub starts_sync: bool,
}
