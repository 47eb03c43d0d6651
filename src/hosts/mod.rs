//! The programs that we give memory to. Each is one folder behind [`Host`], and one line in
//! [`ALL`].

pub mod claude_code;
mod codex;
mod copilot;
pub mod discovery;
mod edits;
mod events;
mod extension;
mod foreign;
mod gemini;
mod hook_json;
mod instructions;
mod json;
mod jsonl;
mod opencode;
mod pi;
mod resume;
mod settings;
mod wordings;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Result, bail};

use self::discovery::{FileKind, PossibleTranscript};
pub use self::foreign::Caller;
pub use self::hook_json::EXAMPLE;
pub use self::instructions::teams_files;
pub use self::json::without_lone_surrogates;
use crate::context::Surroundings;
use crate::doctor::Checks;
use crate::home::{Disk, Environment, Home};
use crate::hook::{Answer, Call, Hook};
use crate::ingest::{self, TranscriptFile, TranscriptFormat};

/// Our own name on PATH.
pub const PROGRAM: &str = "klaus-hook";

/// The name under which hosts know our MCP server.
const SERVER: &str = "klaus";

const READING_TOOLS: [&str; 5] = ["search", "read", "sessions", "recent", "why"];

pub const ALL: [&dyn Host; 6] = [
    &claude_code::ClaudeCode,
    &codex::Codex,
    &copilot::Copilot,
    &gemini::Gemini,
    &opencode::OpenCode,
    &pi::Pi,
];

/// The host that is meant where `--host` is left out.
pub const DEFAULT: &dyn Host = ALL[0];

pub fn named(name: &str) -> Option<&'static dyn Host> {
    ALL.into_iter().find(|host| host.name() == name)
}

/// The format of the transcripts that this host's hooks name.
pub fn format_of(host: &str) -> Option<&'static dyn TranscriptFormat> {
    named(host).map(|host| host.history() as _)
}

/// Decides what became of the latest prompts, before a command reads the memory.
pub fn settle_prompts(home: &Home) {
    ingest::settle_prompts(home, format_of, None, Instant::now() + Duration::from_secs(2));
}

/// Present if some host's model is running this process, with its session if the host tells that.
pub fn shell_session(env: &Environment) -> Option<Option<String>> {
    ALL.into_iter().find_map(|host| host.shell_session(env))
}

pub struct HostFacts {
    /// As `--host` takes it, and as entries record it.
    name: &'static str,
    /// As people call it.
    title: &'static str,
    history: &'static dyn History,
    config_folder: fn(&Environment) -> PathBuf,
}

pub trait Host: Sync {
    fn about(&self) -> HostFacts;

    fn name(&self) -> &'static str {
        self.about().name
    }

    fn title(&self) -> &'static str {
        self.about().title
    }

    fn history(&self) -> &'static dyn History {
        self.about().history
    }

    fn is_default(&self) -> bool {
        self.name() == DEFAULT.name()
    }

    /// Whether the person uses it, as its folder shows.
    fn is_present(&self, env: &Environment) -> bool {
        (self.about().config_folder)(env).is_dir()
    }

    /// Turns a payload into a call. `None` if the hook is to do nothing, as for a subagent.
    fn read_call(&self, hook: Hook, payload: &str, env: &Environment) -> Result<Option<Call>>;

    /// What the hook prints. Most hosts read Claude Code's JSON.
    fn render(&self, hook: Hook, answer: &Answer) -> String {
        hook_json::render(hook, answer)
    }

    /// What makes it call us.
    fn hooks<'a>(&self, setup: &'a Setup) -> Box<dyn Installable + 'a>;

    /// The entry of our MCP server.
    fn server<'a>(&self, setup: &'a Setup) -> Box<dyn Installable + 'a>;

    /// Adds to `doctor`'s findings whatever else keeps it from calling us.
    fn check(&self, _setup: &Setup, _checks: &mut Checks) {}

    /// The shell command that resumes a session, while the host still has it.
    fn resume_command(&self, env: &Environment, session: &str) -> Option<String>;

    /// Present if its model is running this process as a command, with the session if the host
    /// tells that.
    fn shell_session(&self, env: &Environment) -> Option<Option<String>>;

    /// What one of its sessions would be like, for a command that shows the context without being a
    /// hook.
    fn surroundings(&self, env: &Environment) -> Surroundings {
        let call = self
            .read_call(Hook::UserPromptSubmit, r#"{"session_id":"preview"}"#, env)
            .ok()
            .flatten();
        Surroundings {
            folder: env.folder.clone(),
            cap: call.as_ref().and_then(|call| call.delivery.cap()),
            loaded_files: call
                .map_or_else(|| Box::new(|_: &_| Vec::new()) as _, |call| call.loaded_files),
        }
    }
}

/// A host's own store of past conversations.
pub trait History: TranscriptFormat {
    /// The folders or files where it usually is, the main one first.
    fn places(&self, env: &Environment) -> Vec<PathBuf>;

    /// The variable that puts it elsewhere.
    fn moved_by(&self) -> &'static str;

    /// `None` if the file is not this host's.
    fn recognise(&self, file: &PossibleTranscript) -> Option<FileKind>;

    /// For the dry run of `pre-compact` on a session that no hook has seen.
    fn transcript_of(&self, _env: &Environment, _session: &str) -> Option<TranscriptFile> {
        None
    }

    /// The newest session that was started in a folder, for the same.
    fn newest_session(&self, _env: &Environment, _folder: &Path) -> Option<String> {
        None
    }
}

/// One thing that `install` puts among a host's files. Each change returns what was done, for the
/// person to read.
pub trait Installable {
    /// Running it twice is the same as once.
    fn install(&self, program: &str) -> Result<String>;

    /// It may have nothing to say if it was not there.
    fn uninstall(&self) -> Result<String>;

    /// Whether the host would use it here, were the binary in its place.
    fn is_installed(&self) -> bool;

    /// Adds its findings to `doctor`'s.
    fn check(&self, checks: &mut Checks);
}

/// What `install`, `uninstall` and `doctor` work on.
pub struct Setup<'a> {
    pub env: &'a Environment,
    pub disk: &'a Disk,
    pub level: Level,
    /// Lets the model read the data home without asking.
    pub trusts_memory: bool,
}

impl<'a> Setup<'a> {
    /// For the person's own settings, with no flag.
    pub fn plain(env: &'a Environment, disk: &'a Disk) -> Self {
        Self { env, disk, level: Level::User, trusts_memory: false }
    }

    /// Refuses the flags that only Claude Code's settings can express.
    fn require_plain(&self) -> Result<()> {
        if self.level != Level::User {
            bail!(
                "this host gets memory for all projects at once; leave out --project and --local"
            );
        } else if self.trusts_memory {
            bail!("only Claude Code has such rules; leave out --trust-memory");
        }
        Ok(())
    }
}

/// Whose settings are meant.
#[derive(Clone, Copy, PartialEq)]
pub enum Level {
    /// The person's, for all projects.
    User,
    /// The project's, which the team shares.
    Project,
    /// The person's, for this project.
    Local,
}

/// Whether any host still keeps the session, so that an import could bring it in.
pub fn has_session(env: &Environment, session: &str) -> bool {
    ALL.into_iter().any(|host| host.resume_command(env, session).is_some())
}

/// Whether the host's folder is there, or its program is.
pub fn is_used(host: &dyn Host, env: &Environment) -> bool {
    host.is_present(env) || env.find_program(host.name().trim_end_matches("-code")).is_some()
}

/// Whether a shell would find this program, given as a bare name or as a path.
fn can_run(env: &Environment, program: &str) -> bool {
    if program.contains('/') {
        env.resolve(program)
            .metadata()
            .is_ok_and(|metadata| crate::platform::is_executable(&metadata))
    } else {
        env.find_program(program).is_some()
    }
}
