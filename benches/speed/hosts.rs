//! The prompt hook of every host, each with a transcript in its own format.

use std::fs::{self, OpenOptions};
use std::io::Write;

use jiff::Timestamp;
use serde_json::{Value, json};

use crate::history::{Home, Session, write};
use crate::measure::Samples;
use crate::work::settle;

const HOSTS: [&str; 6] = ["claude-code", "codex", "copilot", "gemini", "opencode", "pi"];

/// The hosts take turns in blocks, so that the machine's moods reach all alike.
const ROUNDS: usize = 8;
const TURNS_IN_ROUND: usize = 25;

struct Client<'a> {
    home: &'a Home,
    host: &'static str,
    session: Session,
    recalled: Vec<String>,
    prompts: Samples,
}

impl<'a> Client<'a> {
    fn new(home: &'a Home, host: &'static str, seed: u64) -> Self {
        let mut client = Self {
            home,
            host,
            session: Session::new(home, seed),
            recalled: Vec::new(),
            prompts: Samples::default(),
        };
        let id = client.session.id.clone();
        let folder = home.project();
        match host {
            "codex" => client.append([
                json!({ "type": "session_meta", "payload": { "id": id, "cwd": folder } }),
            ]),
            "copilot" => client.append([
                json!({ "type": "session.start", "id": id, "data": { "sessionId": id } }),
            ]),
            "gemini" => client.append([json!({ "sessionId": id, "projectHash": "" })]),
            _ => {}
        }
        client
    }

    fn append(&mut self, lines: impl IntoIterator<Item = Value>) {
        let mut file = OpenOptions::new().append(true).open(&self.session.path).unwrap();
        for mut line in lines {
            line["timestamp"] = Timestamp::now().to_string().into();
            file.write_all(format!("{line}\n").as_bytes()).unwrap();
        }
    }

    /// Returns its output.
    fn call(&self, hook: &str, mut payload: Value, samples: &mut Samples) -> Value {
        let session = &self.session;
        let shared = json!({
            "session_id": session.id, "transcript_path": session.path, "cwd": self.home.project(),
            "prompt_id": session.turn, "turn_id": session.turn, "earlier_injections": self.recalled,
        });
        payload.as_object_mut().unwrap().extend(shared.as_object().unwrap().clone());
        write(&self.home.root.join("payload"), &payload.to_string());
        let printed = samples.run(self.home.hook(hook).args(["--host", self.host]));
        assert!(!printed.contains("klaus-hook:"), "{printed}");
        serde_json::from_str(printed.lines().last().unwrap_or_default()).unwrap_or_default()
    }

    fn turn(&mut self, samples: &mut Samples) {
        let prompt = self.session.next_turn();
        let subjects = &self.home.old_subjects;
        let prompt = subjects
            .get(self.session.prose.below(4 * subjects.len() as u64) as usize)
            .cloned()
            .unwrap_or(prompt);
        let output = self.call(
            "user-prompt-submit",
            json!({ "prompt": prompt, "timestamp": Timestamp::now() }),
            samples,
        );
        let context = output["additionalContext"]
            .as_str()
            .or(output["hookSpecificOutput"]["additionalContext"].as_str())
            .unwrap();
        self.recalled.extend(
            output["besidePrompt"].as_str().and_then(|part| part.lines().next()).map(str::to_owned),
        );
        let stop = if self.host == "claude-code" {
            let reply = self.session.work(&prompt, context);
            self.session.end_turn(&reply);
            json!({ "last_assistant_message": reply })
        } else {
            self.work(&prompt, context)
        };
        self.call("stop", stop, &mut Samples::default());
    }

    /// Writes the turn's records, and returns what the host gives its Stop hook.
    fn work(&mut self, prompt: &str, context: &str) -> Value {
        let prose = &mut self.session.prose;
        let turn = self.session.turn.clone();
        let reply = prose.text(900);
        let output = prose.text(20_000);
        let ids = [0; 3].map(|_| prose.uuid());
        let now = Timestamp::now().as_millisecond();
        let item = |id, kind, text| json!({ "type": "event_msg", "payload": { "type": "item_completed", "turn_id": turn, "item": { "type": kind, "id": id, "content": [{ "text": text }] } } });
        let said = [("user", prompt), ("assistant", &reply)];
        match self.host {
            "codex" => self.append([
                item(&ids[0], "UserMessage", prompt),
                json!({ "type": "response_item", "payload": { "role": "developer", "content": [{ "text": context }] } }),
                json!({ "type": "response_item", "payload": { "type": "function_call_output", "output": output } }),
                item(&ids[2], "AgentMessage", &reply),
            ]),
            "copilot" => self.append([
                json!({ "type": "user.message", "id": ids[0], "data": { "content": prompt, "transformedContent": format!("<system_reminder>\n{context}") } }),
                json!({ "type": "tool.execution_complete", "id": ids[1], "data": { "result": { "content": output } } }),
                json!({ "type": "assistant.message", "id": ids[2], "data": { "content": reply } }),
            ]),
            "gemini" => {
                let added = format!("<hook_context>{}</hook_context>", context.replace('<', "&lt;"));
                self.append([
                    json!({ "type": "user", "id": ids[0], "content": [{ "text": prompt }, { "text": added }] }),
                    json!({ "type": "user", "id": ids[1], "content": [{ "functionResponse": { "response": { "output": output } } }] }),
                    json!({ "type": "gemini", "id": ids[2], "content": reply }),
                ]);
            }
            "opencode" => {
                let message = |(role, text)| json!({ "info": { "role": role, "time": { "created": now } }, "parts": [{ "type": "text", "text": text }] });
                return json!({ "messages": said.map(message) });
            }
            _ => return json!({ "messages": said.map(|(role, text)| json!({ "role": role, "timestamp": now, "content": text })) }),
        }
        json!({})
    }
}

pub fn prompt_hooks([home, _]: &mut [Home; 2]) {
    // Codex, OpenCode and Gemini CLI each look for their own file.
    fs::copy(home.project().join("CLAUDE.md"), home.project().join("AGENTS.md")).unwrap();
    let mut clients: Vec<_> =
        (0..).zip(HOSTS).map(|(seed, host)| Client::new(home, host, 500 + seed)).collect();
    clients.iter_mut().for_each(|client| (0..5).for_each(|_| client.turn(&mut Samples::default())));
    settle();
    for _ in 0..ROUNDS {
        for client in &mut clients {
            let mut samples = Samples::default();
            (0..TURNS_IN_ROUND).for_each(|_| client.turn(&mut samples));
            client.prompts.add(samples);
        }
    }
    fs::remove_file(home.project().join("AGENTS.md")).unwrap();
    println!("\n| Prompt hook in | Median | p99 | Beside Claude Code's |\n|---|---|---|---|");
    for Client { host, prompts, .. } in &clients {
        let median = prompts.median();
        let p99 = prompts.percentile(99);
        println!(
            "| {host} | {median:.2} ms | {p99:.2} ms | {:.2}× |",
            median / clients[0].prompts.median()
        );
    }
}
