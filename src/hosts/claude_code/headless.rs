//! Runs one turn of `claude -p`.

use std::io::{Read, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};

use super::history::Transcripts;
use super::rules::COMMAND_RULES;
use super::{NAME, loaded_files};
use crate::context::Delivery;
use crate::home::{ASK_VARIABLE, Environment};
use crate::hook::{Call, Hook};
use crate::hosts::History;
use crate::hosts::json::Loose;
use crate::trace::OrTrace;
use crate::{platform, text};

/// How long the client gets to end its own children before it is killed.
const GRACE: Duration = Duration::from_secs(2);
const POLL: Duration = Duration::from_millis(10);

/// The client may read its working folder, which is the data home, without any rule.
const ALLOWED_TOOLS: [&str; 3] = ["Edit(./identity/USER.md)", COMMAND_RULES[0], COMMAND_RULES[1]];

/// One turn in the data home, whose hooks we call ourselves.
pub struct HeadlessTurn {
    pub session: String,
    model: Option<String>,
    timeout: Duration,
}

impl HeadlessTurn {
    pub fn new(model: Option<String>, timeout: Duration) -> Self {
        // A UUID is the only kind of id that the client takes.
        Self { session: uuid::Uuid::new_v4().to_string(), model, timeout }
    }

    /// The call that the client would make at this hook.
    pub fn call(&self, env: &Environment, hook: Hook, message: Option<String>) -> Call {
        Call {
            session: Some(self.session.clone()),
            message,
            transcript: Transcripts.transcript_of(env, &self.session),
            loaded_files: loaded_files::lister(env),
            ..Call::new(hook, NAME, env.data_home.clone(), Delivery::SystemPrompt { stable: false })
        }
    }

    /// Returns the reply. Whatever happens, the client and its children have ended by then.
    pub fn run(&self, env: &Environment, message: &str, context: &str) -> Result<String> {
        let missing =
            "`claude` is not on PATH; install it with: npm install -g @anthropic-ai/claude-code";
        let mut command = Command::new(env.find_program("claude").context(missing)?);
        let system_prompt = private_file(&env.temp_folder, context)
            .with_context(|| format!("cannot write in {}", env.temp_folder.display()))?;
        command.args([
            "-p",
            "--output-format",
            "json",
            "--session-id",
            &self.session,
            "--permission-mode",
            "default",
        ]);
        command.arg("--append-system-prompt-file").arg(system_prompt.path());
        if let Some(model) = &self.model {
            command.args(["--model", model]);
        }
        command
            .arg("--allowedTools")
            .args(ALLOWED_TOOLS)
            .current_dir(&env.data_home)
            .env(ASK_VARIABLE, "1");
        converse(command, message, self.timeout)
    }
}

fn private_file(folder: &Path, text: &str) -> std::io::Result<tempfile::NamedTempFile> {
    let mut file = tempfile::Builder::new().prefix("klaus-").tempfile_in(folder)?;
    file.write_all(text.as_bytes())?;
    Ok(file)
}

fn converse(mut command: Command, message: &str, timeout: Duration) -> Result<String> {
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = platform::spawn_group(&mut command)
        .with_context(|| format!("cannot run {}", command.get_program().display()))?;

    let stdin = child.stdin.take();
    let message = message.to_owned();
    thread::spawn(move || stdin.map(|mut stdin| stdin.write_all(message.as_bytes()).or_trace()));
    let stdout = collect(child.stdout.take());
    let stderr = collect(child.stderr.take());
    let finished = wait(timeout, || platform::was_interrupted() || has_ended(&mut child))
        && has_ended(&mut child);
    if !finished {
        platform::stop_group(&child, false);
        wait(GRACE, || has_ended(&mut child));
    }
    platform::stop_group(&child, true);
    let status = child.wait().context("cannot wait for claude")?;
    if platform::was_interrupted() {
        bail!("interrupted");
    } else if !finished {
        bail!("claude timed out after {} s; allow more with --timeout", timeout.as_secs_f64());
    }
    // Something that left the group could hold the pipes open for ever.
    wait(GRACE, || stdout.is_finished() && stderr.is_finished());
    let [stdout, stderr] = [stdout, stderr]
        .map(|pipe| pipe.is_finished().then(|| pipe.join().ok()).flatten().unwrap_or_default());
    reply(&stdout, &stderr, status.success())
}

fn has_ended(child: &mut Child) -> bool {
    !matches!(child.try_wait(), Ok(None))
}

fn wait(most: Duration, mut done: impl FnMut() -> bool) -> bool {
    let started = Instant::now();
    while !done() {
        if started.elapsed() > most {
            return false;
        }
        thread::sleep(POLL);
    }
    true
}

fn collect(pipe: Option<impl Read + Send + 'static>) -> JoinHandle<String> {
    thread::spawn(move || {
        let mut bytes = Vec::new();
        if let Some(mut pipe) = pipe {
            pipe.read_to_end(&mut bytes).or_trace();
        }
        text::from_bytes(&bytes).into_owned()
    })
}

fn reply(stdout: &str, stderr: &str, succeeded: bool) -> Result<String> {
    // With `verbose` in the person's settings the output is every message, and the result comes
    // last.
    let whole: Loose = serde_json::from_str(stdout).unwrap_or_default();
    let wire = whole.objects().pop().unwrap_or_else(|| whole.object());
    match wire["result"].string() {
        Some(reply) if succeeded && !wire["is_error"].is_true() => Ok(reply),
        result => {
            let said = [result.as_deref().unwrap_or_default(), stderr, stdout]
                .into_iter()
                .find(|text| !text.trim().is_empty());
            bail!(
                "claude gave no reply ({}); check that `claude -p hello` works",
                text::excerpt(said.unwrap_or("it printed nothing"), 400)
            )
        }
    }
}
