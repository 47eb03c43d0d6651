//! Plays Claude Code's part in one session: it calls the hooks and writes the transcript, as late
//! as a test likes.

use std::collections::VecDeque;
use std::fs::OpenOptions;
use std::io::Write;
use std::path::PathBuf;

use serde_json::{Value, json};

use super::{Run, Sandbox, finish, start, text};

pub struct Chat<'a> {
    pub sandbox: &'a Sandbox,
    pub session: String,
    pub transcript: PathBuf,
    pub folder: PathBuf,
    pub branch: &'a str,
    pub env: Vec<(&'static str, &'static str)>,
    /// Whether turns have a `prompt_id`, as they do from 2.1 on.
    pub has_turn_ids: bool,
    /// The last record on the live branch. Setting it back is what Esc and `/rewind` do.
    pub tip: Option<String>,
    pub unwritten: VecDeque<String>,
    records: usize,
    turns: usize,
}

impl<'a> Chat<'a> {
    pub fn new(sandbox: &'a Sandbox, session: &str) -> Self {
        let transcript = sandbox.path(&format!(".claude/projects/app/{session}.jsonl"));
        std::fs::create_dir_all(transcript.parent().unwrap()).unwrap();
        let (env, tip, unwritten, records, turns) = Default::default();
        Self {
            sandbox,
            session: session.into(),
            transcript,
            folder: sandbox.folder.clone(),
            branch: "main",
            env,
            has_turn_ids: true,
            tip,
            unwritten,
            records,
            turns,
        }
    }

    /// A new session that starts with copies of this one's records, not yet written.
    pub fn fork(&mut self, session: &str) -> Self {
        self.flush();
        let mut fork = Self {
            tip: self.tip.clone(),
            has_turn_ids: self.has_turn_ids,
            ..Self::new(self.sandbox, session)
        };
        for line in std::fs::read_to_string(&self.transcript).unwrap().lines() {
            let mut record: Value = serde_json::from_str(line).unwrap();
            record["sessionId"] = session.into();
            record
                .get_mut("promptId")
                .into_iter()
                .for_each(|id| *id = json!(self.has_turn_ids.then(|| format!("{session}-turn-1"))));
            fork.unwritten.push_back(record.to_string());
        }
        fork
    }

    pub fn next_turn(&mut self) {
        self.turns += 1;
        self.sandbox.wait(10_000);
    }

    fn turn_id(&self) -> Option<String> {
        self.has_turn_ids.then(|| format!("{}-turn-{}", self.session, self.turns))
    }

    pub fn payload(&self, fields: Value) -> Value {
        merged(
            json!({ "session_id": self.session, "transcript_path": self.transcript, "cwd": self.folder, "prompt_id": self.turn_id() }),
            fields,
        )
    }

    pub fn command(&self, hook: &str) -> std::process::Command {
        let mut command = self.sandbox.command(&[hook]);
        command.env("CLAUDE_PROJECT_DIR", &self.folder).envs(self.env.iter().copied());
        command
    }

    #[track_caller]
    pub fn send(&self, hook: &str, payload: &Value) -> Run {
        self.sandbox.wait(20);
        finish(start(&mut self.command(hook), payload.to_string())).ok()
    }

    #[track_caller]
    pub fn call(&self, hook: &str, fields: Value) -> Run {
        self.send(hook, &self.payload(fields))
    }

    /// Adds a record, to be written at the next flush, and returns its uuid.
    pub fn record(&mut self, fields: Value) -> String {
        self.records += 1;
        self.sandbox.wait(20);
        let uuid = format!("{}-record-{}", self.session, self.records);
        let common = json!({
            "uuid": uuid, "parentUuid": self.tip.replace(uuid.clone()), "sessionId": self.session,
            "timestamp": self.sandbox.now(), "cwd": text(&self.folder), "gitBranch": self.branch,
        });
        self.unwritten.push_back(merged(common, fields).to_string());
        uuid
    }

    pub fn user(&mut self, content: impl Into<Value>) -> String {
        self.record(json!({ "type": "user", "promptId": self.turn_id(), "message": { "role": "user", "content": content.into() } }))
    }

    pub fn assistant(&mut self, said: &str) -> String {
        self.record(
            json!({ "type": "assistant", "message": { "model": "m", "content": [{ "type": "text", "text": said }] } }),
        )
    }

    pub fn tool(&mut self, name: &str, input: Value, fails: bool) {
        self.call_tool(
            name,
            input,
            json!({ "is_error": fails, "content": "[!important] tool output" }),
            json!({}),
        );
    }

    /// `result` has fields of the result's block, and `beside` those of its record.
    pub fn call_tool(&mut self, name: &str, input: Value, result: Value, beside: Value) {
        let id = format!("{}-call-{}", self.session, self.records);
        self.record(json!({ "type": "assistant", "message": { "content": [{ "type": "tool_use", "id": id, "name": name, "input": input }] } }));
        let block = merged(json!({ "type": "tool_result", "tool_use_id": id }), result);
        self.record(merged(json!({ "type": "user", "promptId": self.turn_id(), "message": { "content": [block] } }), beside));
    }

    /// A shell command, with its output. One that starts with `Exit code` is a failure's.
    pub fn shell(&mut self, command: &str, output: &str) {
        let result = json!({ "is_error": output.starts_with("Exit code"), "content": output });
        self.call_tool("Bash", json!({ "command": command }), result, json!({}));
    }

    /// Adds the lines to a file of the folder, on the disk and in the transcript.
    pub fn edit(&mut self, file: &str, lines: &str) {
        let path = self.folder.join(file);
        OpenOptions::new()
            .create(true)
            .append(true)
            .open(&path)
            .unwrap()
            .write_all(lines.as_bytes())
            .unwrap();
        self.tool(
            "Edit",
            json!({ "file_path": path, "old_string": "", "new_string": lines }),
            false,
        );
    }

    pub fn queued(&mut self, prompt: &str) {
        self.record(json!({ "type": "attachment", "attachment": { "type": "queued_command", "prompt": prompt, "commandMode": "prompt" } }));
    }

    pub fn injected(&mut self, event: &str, context: &str) -> String {
        self.record(json!({ "type": "attachment", "attachment": { "type": "hook_additional_context", "hookEvent": event, "content": [context] } }))
    }

    pub fn boundary(&mut self, preserved: &[&str]) {
        self.tip = None;
        self.record(json!({ "type": "system", "subtype": "compact_boundary", "compactMetadata": { "preservedMessages": { "uuids": preserved } } }));
        self.record(json!({ "type": "user", "isCompactSummary": true, "message": { "content": "A summary." } }));
    }

    pub fn write_raw(&self, bytes: impl AsRef<[u8]>) {
        OpenOptions::new()
            .create(true)
            .append(true)
            .open(&self.transcript)
            .unwrap()
            .write_all(bytes.as_ref())
            .unwrap();
    }

    pub fn flush(&mut self) {
        self.flush_but(0);
    }

    /// Writes all but the last few records.
    pub fn flush_but(&mut self, lag: usize) {
        let lines: String = self
            .unwritten
            .drain(..self.unwritten.len().saturating_sub(lag))
            .map(|line| line + "\n")
            .collect();
        if !lines.is_empty() {
            self.write_raw(lines);
        }
    }

    /// Returns the context.
    #[track_caller]
    pub fn start(&mut self, source: &str) -> String {
        let context = self.call("session-start", json!({ "source": source })).context();
        if source == "compact" {
            self.boundary(&[]);
        }
        self.injected("SessionStart", &context);
        context
    }

    #[track_caller]
    pub fn prompt(&mut self, prompt: &str) -> Run {
        self.next_turn();
        let run = self.call("user-prompt-submit", json!({ "prompt": prompt }));
        self.user(prompt);
        self.injected("UserPromptSubmit", &run.context());
        self.flush();
        run
    }

    /// As in the interactive client, the reply reaches the transcript only after Stop.
    #[track_caller]
    pub fn reply(&mut self, reply: &str) -> Run {
        self.assistant(reply);
        self.flush_but(1);
        let run = self.call("stop", json!({ "last_assistant_message": reply }));
        self.flush();
        run
    }

    /// Returns the prompt's context.
    #[track_caller]
    pub fn turn(&mut self, prompt: &str, reply: &str) -> String {
        let context = self.prompt(prompt).context();
        self.reply(reply);
        context
    }

    /// A turn that no hook saw.
    pub fn unhooked_turn(&mut self, prompt: &str, reply: &str) {
        self.next_turn();
        self.user(prompt);
        self.assistant(reply);
        self.flush();
    }

    /// On a busy machine the hook can run out of time, and is then called again.
    #[track_caller]
    pub fn end(&mut self) {
        self.flush();
        let trace = self.sandbox.root.join(format!("end-of-{}", self.session));
        loop {
            std::fs::write(&trace, "").unwrap();
            let mut command = self.command("session-end");
            if !self.sandbox.env.contains_key("KLAUS_LOG") {
                command.env("KLAUS_LOG", &trace);
            }
            self.sandbox.wait(20);
            assert_eq!(
                finish(start(&mut command, self.payload(json!({})).to_string())).ok().stdout,
                ""
            );
            if !std::fs::read_to_string(&trace).unwrap().contains("out of time: true") {
                return;
            }
        }
    }
}

pub fn merged(mut base: Value, fields: Value) -> Value {
    base.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    base
}
