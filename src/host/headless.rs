//! Runs one turn of `claude -p`.

use std::hash::{BuildHasher, RandomState};
use std::io::{Read, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use serde::Deserialize;

use super::json::Loose;
use crate::model::text;
use crate::platform;

/// How long the client gets to end its own children before it is killed.
const GRACE: Duration = Duration::from_secs(2);
const POLL: Duration = Duration::from_millis(10);

pub struct Request<'a> {
    pub claude: &'a Path,
    pub folder: &'a Path,
    pub session: &'a str,
    pub message: &'a str,
    pub system_prompt_file: &'a Path,
    pub allowed_tools: &'a [&'a str],
    pub variable: (&'a str, &'a str),
    pub model: Option<&'a str>,
    pub timeout: Duration,
}

/// A random UUID, which is the only kind of id that the client takes.
pub fn new_session_id() -> String {
    let [high, low] = [0, 1].map(|half| format!("{:016x}", RandomState::new().hash_one(half)));
    format!("{}-{}-4{}-8{}-{}", &high[..8], &high[8..12], &high[13..], &low[1..4], &low[4..])
}

/// Returns the reply. Whatever happens, the client and its children have ended by then.
pub fn run(request: &Request) -> Result<String> {
    let mut command = Command::new(request.claude);
    command.args(["-p", "--output-format", "json", "--session-id", request.session, "--permission-mode", "default"]);
    command.arg("--append-system-prompt-file").arg(request.system_prompt_file);
    if let Some(model) = request.model {
        command.args(["--model", model]);
    }
    command.arg("--allowedTools").args(request.allowed_tools);
    command.current_dir(request.folder).envs([request.variable]);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child =
        platform::spawn_group(&mut command).with_context(|| format!("cannot run {}", request.claude.display()))?;

    let (stdin, message) = (child.stdin.take(), request.message.to_owned());
    thread::spawn(move || stdin.map(|mut stdin| stdin.write_all(message.as_bytes())));
    let (stdout, stderr) = (collect(child.stdout.take()), collect(child.stderr.take()));
    let finished =
        wait(request.timeout, || platform::was_interrupted() || has_ended(&mut child)) && has_ended(&mut child);
    if !finished {
        platform::stop_group(&child, false);
        wait(GRACE, || has_ended(&mut child));
    }
    platform::stop_group(&child, true);
    let status = child.wait().context("cannot wait for claude")?;
    if platform::was_interrupted() {
        bail!("interrupted");
    } else if !finished {
        bail!("claude timed out after {} s; allow more with --timeout", request.timeout.as_secs_f64());
    }
    // Something that left the group could hold the pipes open for ever.
    wait(GRACE, || stdout.is_finished() && stderr.is_finished());
    let [stdout, stderr] =
        [stdout, stderr].map(|pipe| pipe.is_finished().then(|| pipe.join().ok()).flatten().unwrap_or_default());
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
        let _ = pipe.map(|mut pipe| pipe.read_to_end(&mut bytes));
        String::from_utf8_lossy(&bytes).into_owned()
    })
}

fn reply(stdout: &str, stderr: &str, succeeded: bool) -> Result<String> {
    #[derive(Default, Deserialize)]
    #[serde(default)]
    struct Wire<'a> {
        #[serde(borrow)]
        result: Loose<'a>,
        is_error: Loose<'a>,
    }
    // With `verbose` in the person's settings the output is every message, and the result comes last.
    let whole: Loose = serde_json::from_str(stdout).unwrap_or_default();
    let wire: Wire = whole.list().pop().or_else(|| whole.parse()).unwrap_or_default();
    match wire.result.string() {
        Some(reply) if succeeded && !wire.is_error.is_true() => Ok(reply),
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
