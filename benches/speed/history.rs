//! Generates data homes and transcripts, the same on every run but for their dates.

use std::fs::{self, File, OpenOptions};
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::Command;

use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

pub const MEGABYTE: u64 = 1_000_000;

/// Commonest first. Rarer words than these are made up.
const WORDS: &str = "the to a of and is in it that for this with not on be we you as test file now error run so can function return \
    code from if will when should but type value add change use because build first then call line config request path data fix \
    check user new which only each after before server query cache table module string branch commit deploy queue retry timeout \
    token: `parse_config` src/main.rs don’t — café https://example.com/docs --force migration postgres latency webhook schema";

pub struct Prose(u64, Vec<&'static str>);

impl Prose {
    pub fn new(seed: u64) -> Self {
        Self(seed, WORDS.split_whitespace().collect())
    }

    pub fn below(&mut self, limit: u64) -> u64 {
        self.0 =
            self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.0 >> 33) % limit
    }

    /// About this many bytes of words, whose frequencies follow Zipf's law over a vocabulary of
    /// 130,000.
    pub fn text(&mut self, bytes: u64) -> String {
        let mut text = String::new();
        let length = bytes / 2 + self.below(bytes);
        while (text.len() as u64) < length {
            let mut rank = 2_f64.powf(self.below(17_000) as f64 / 1e3) as usize - 1;
            match self.1.get(rank) {
                Some(word) => text += word,
                None => {
                    while rank > 0 {
                        text += [
                            "ra", "ten", "co", "mi", "sul", "de", "po", "ver", "li", "an", "que",
                            "st", "fo", "gu", "be", "tion",
                        ][rank % 16];
                        rank /= 16;
                    }
                }
            }
            text += [". ", ".\n", ", ", "\n\n- "].get(self.below(40) as usize).unwrap_or(&" ");
        }
        text + "done"
    }

    pub fn uuid(&mut self) -> String {
        let [a, b, c, d] = [0; 4].map(|_| self.below(1 << 31));
        format!("{a:08x}-{:04x}-4{:03x}-8000-{c:08x}{:04x}", b & 0xFFFF, b >> 19, d & 0xFFFF)
    }
}

/// Writes a transcript with the records of Claude Code 2.1, at about their real sizes.
pub struct Session {
    pub id: String,
    pub path: PathBuf,
    pub prose: Prose,
    pub turn: String,
    /// `None` for the real clock.
    pub clock: Option<Timestamp>,
    /// The file, and the lines that were added to it.
    pub last_edit: Option<(PathBuf, String)>,
    folder: PathBuf,
    file: BufWriter<File>,
    tip: Option<String>,
}

impl Session {
    pub fn new(home: &Home, seed: u64) -> Self {
        let mut prose = Prose::new(seed);
        let id = prose.uuid();
        let path = home.root.join(format!(".claude/projects/app/{id}.jsonl"));
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        let file =
            BufWriter::new(OpenOptions::new().create(true).append(true).open(&path).unwrap());
        Self {
            id,
            path,
            prose,
            turn: String::new(),
            clock: None,
            last_edit: None,
            folder: home.project(),
            file,
            tip: None,
        }
    }

    fn record(&mut self, kind: &str, fields: Value) {
        let uuid = self.prose.uuid();
        self.clock = self.clock.map(|clock| clock + SignedDuration::from_secs(5));
        let mut record = json!({
            "parentUuid": self.tip.replace(uuid.clone()), "isSidechain": false, "type": kind, "uuid": uuid, "userType": "external",
            "timestamp": format!("{:.3}", self.clock.unwrap_or_else(Timestamp::now)), "entrypoint": "cli", "cwd": self.folder,
            "sessionId": self.id, "version": "2.1.358", "gitBranch": "main",
        });
        record.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        writeln!(self.file, "{record}").unwrap();
    }

    fn user(&mut self, content: Value, result: Value) {
        self.record("user", json!({ "promptId": self.turn, "message": { "role": "user", "content": content }, "toolUseResult": result }));
    }

    fn assistant(&mut self, block: Value) {
        let usage: serde_json::Map<_, _> =
            (0..16).map(|field| (format!("some_kind_of_tokens_{field}"), json!(field))).collect();
        self.record(
            "assistant",
            json!({ "message": { "model": "m", "role": "assistant", "content": [block], "usage": usage } }),
        );
    }

    fn request(&mut self) {
        let text = json!(self.prose.text(2_500));
        writeln!(
            self.file,
            r#"{{"type":"api-request-blob","sessionId":"{}","message":{{"content":{text}}}}}"#,
            self.id
        )
        .unwrap();
    }

    /// Returns the prompt, of which one in ten holds something to redact.
    pub fn next_turn(&mut self) -> String {
        self.turn = self.prose.uuid();
        self.prose.text(200)
            + ["\nexport DB_PASSWORD=abc123xyz", " see TICKET-1234"]
                .get(self.prose.below(20) as usize)
                .unwrap_or(&"")
    }

    pub fn inject(&mut self, event: &str, context: &str) {
        let attachment =
            json!({ "type": "hook_additional_context", "content": [context], "hookEvent": event });
        self.record(
            "attachment",
            json!({ "attachment": attachment, "rendered": [{ "content": context }] }),
        );
    }

    /// Everything between the prompt's hook and Stop, about 40 kB with its three tool calls.
    /// Returns the reply.
    pub fn work(&mut self, prompt: &str, context: &str) -> String {
        self.user(prompt.into(), Value::Null);
        self.inject("UserPromptSubmit", context);
        let remark = self.prose.text(150);
        self.assistant(json!({ "type": "text", "text": remark }));
        for name in ["Read", "Edit", "Bash"] {
            self.request();
            let id = self.prose.uuid();
            let output = self.prose.text(3_500);
            let file = self.folder.join(format!("src/file_{}.rs", self.prose.below(50)));
            let mut input = json!({ "file_path": file, "command": self.prose.text(60) });
            if name == "Edit" {
                let lines: Vec<_> =
                    (0..8).map(|_| self.prose.text(50).replace('\n', " ")).collect();
                input["new_string"] = lines.join("\n").into();
                self.last_edit = Some((file, lines.join("\n")));
            }
            self.assistant(json!({ "type": "tool_use", "id": id, "name": name, "input": input }));
            self.user(
                json!([{ "type": "tool_result", "tool_use_id": id, "content": output }]),
                json!({ "stdout": output }),
            );
        }
        self.request();
        self.flush();
        self.prose.text(1_000)
    }

    pub fn end_turn(&mut self, reply: &str) {
        self.assistant(json!({ "type": "text", "text": reply }));
        self.record("system", json!({ "subtype": "stop_hook_summary" }));
        self.flush();
    }

    pub fn compact(&mut self) {
        self.tip = None;
        self.record("system", json!({ "subtype": "compact_boundary" }));
    }

    pub fn flush(&mut self) {
        self.file.flush().unwrap();
    }

    /// Adds turns with no tool, whose replies are long.
    pub fn talk(&mut self, turns: usize, days_ago: i64) {
        self.clock = Some(Timestamp::now() - SignedDuration::from_hours(24 * days_ago));
        for _ in 0..turns {
            let prompt = self.next_turn();
            self.user(prompt.into(), Value::Null);
            let reply = self.prose.text(3_000);
            self.end_turn(&reply);
        }
        self.clock = None;
    }

    /// Fills the transcript with turns that start this many days ago.
    pub fn grow(&mut self, bytes: u64, days_ago: i64) {
        self.clock = Some(Timestamp::now() - SignedDuration::from_hours(24 * days_ago));
        while self.path.metadata().unwrap().len() < bytes {
            let prompt = self.next_turn();
            let reply = self.work(&prompt, "");
            self.end_turn(&reply);
            if self.prose.below(50) == 0 {
                self.compact();
            }
        }
        self.clock = None;
    }
}

pub struct Home {
    _scratch: tempfile::TempDir,
    pub root: PathBuf,
    binary: PathBuf,
    pub divisor: u64,
    /// The starts of some old prompts, with which a new one can call for recall.
    pub old_subjects: Vec<String>,
}

impl Home {
    pub fn empty() -> Self {
        Self::empty_for(measured_binary())
    }

    pub fn empty_for(binary: PathBuf) -> Self {
        let scratch = tempfile::tempdir().unwrap();
        let home = Self {
            root: scratch.path().canonicalize().unwrap(),
            _scratch: scratch,
            binary,
            divisor: 1,
            old_subjects: Vec::new(),
        };
        write(&home.project().join(".git/HEAD"), "ref: refs/heads/main\n");
        write(&home.project().join("CLAUDE.md"), &Prose::new(1).text(3_000));
        write(
            &home.data("config/config.toml"),
            "redact = ['TICKET-\\d+', 'corp_[a-z0-9]{24}']\nexclude = ['~/private']\n",
        );
        assert!(home.klaus(&["init"]).output().unwrap().status.success());
        home
    }

    pub fn heavy(divisor: u64) -> Self {
        Self::heavy_for(measured_binary(), divisor)
    }

    /// Ten years of one project's logs in 100 MB, 2 MB today, 500 pins and 5,000 checkpoints, each
    /// divided by `divisor`.
    pub fn heavy_for(binary: PathBuf, divisor: u64) -> Self {
        let mut home = Self { divisor, ..Self::empty_for(binary) };
        let mut prose = Prose::new(2);
        write(&home.data("identity/USER.md"), &prose.text(2_000));
        let today = Timestamp::now().to_zoned_datetime(TimeZone::get(ZONE).unwrap()).date();
        for (age, day) in
            today.series(jiff::Span::new().days(-1)).take(3_650 / divisor as usize).enumerate()
        {
            let mut log = BufWriter::new(
                File::create(home.data(&format!("conversations/{day}.md"))).unwrap(),
            );
            let exchanges = if age == 0 { 1_250 / divisor } else { 17 };
            let sessions = [0; 3].map(|_| prose.uuid());
            writeln!(log, "# Conversation Log - {day}\n").unwrap();
            for second in 0..exchanges {
                let session = prose.below(3) as usize;
                for (role, bytes) in [("User", 200), ("Assistant", 1_050)] {
                    let [id, more, digest, turn] = [0; 4].map(|_| prose.below(1 << 31));
                    let fields = format!(
                        "id={id:08x}{more:08x} session={} project=~/code/app branch={}",
                        sessions[session],
                        if session == 0 { format!("topic-{}", age / 3) } else { "main".into() }
                    );
                    let heading = format!(
                        "## 00:{:02}:{:02}\n<!-- klaus v=1 {fields} digest={digest:08x} turn={turn:08x} -->",
                        second / 60,
                        second % 60
                    );
                    let text = prose.text(bytes);
                    if role == "User" && second == 0 && age > 1 {
                        home.old_subjects
                            .push(text.split_whitespace().take(14).collect::<Vec<_>>().join(" "));
                    }
                    writeln!(log, "{heading}\n\n**{role}:**\n{text}\n\n---\n").unwrap();
                    if role == "User" && second % 3 == 0 {
                        let lines =
                            [0; 4].map(|_| format!("{:06x}", prose.below(1 << 24))).join(",");
                        let edit =
                            format!("path=src/file_{}.rs id={digest:08x}{turn:08x}", turn % 50);
                        let session = &sessions[session];
                        writeln!(log, "<!-- klaus edited {edit} entry={id:08x}{more:08x} session={session} lines={lines} project=~/code/app -->\n").unwrap();
                    }
                }
            }
        }
        let pin = |number| {
            let text = prose.text(80).replace('\n', " ");
            let session = prose.uuid();
            format!(
                "- [!important] {text} ({today}, user) <!-- klaus id={number:08x} entry={number:016x} session={session} -->\n"
            )
        };
        write(
            &home.data("important.md"),
            &format!(
                "# Important\n\n## ~/code/app\n{}",
                (0..500 / divisor).map(pin).collect::<String>()
            ),
        );

        write(
            &home.root.join("payload"),
            r#"{"session_id":"first","last_assistant_message":"hello"}"#,
        );
        assert!(home.hook("stop").output().unwrap().status.success());
        home.add_checkpoints(5_000 / divisor);
        let_files_age();
        assert!(home.klaus(&["search", "index"]).output().unwrap().status.success());
        home
    }

    /// Adds those of sessions of substance that ended last year.
    pub fn add_checkpoints(&self, number: u64) {
        let folder =
            fs::read_dir(self.data("checkpoints")).unwrap().next().unwrap().unwrap().path();
        let mut prose = Prose::new(number);
        let last_year = Timestamp::now() - jiff::SignedDuration::from_hours(365 * 24);
        for age in 0..number {
            let session = prose.uuid();
            let at = last_year - jiff::SignedDuration::from_hours(age as i64);
            let updated = at.strftime("%Y-%m-%dT%H:%M:%S");
            let mut text = format!(
                "# Checkpoint\n<!-- klaus v=1 session={session} project=~/code/app updated={updated} exchanges=5 -->\n\n- Branch: main\n"
            );
            for (title, bytes) in [
                ("First request", 200),
                ("Latest requests", 200),
                ("Last reply", 700),
                ("Files edited", 20),
            ] {
                text += &format!(
                    "\n## {title}\n\n- {} <!-- klaus id={:016x} -->\n",
                    prose.text(bytes).replace('\n', " "),
                    prose.below(u64::MAX)
                );
            }
            fs::write(folder.join(session + ".md"), text).unwrap();
        }
    }

    /// Does the work with one more line in the config.
    pub fn with_setting<T>(&self, line: &str, work: impl FnOnce() -> T) -> T {
        let path = self.data("config/config.toml");
        let config = fs::read_to_string(self.data("config/config.toml")).unwrap();
        write(&path, &format!("{line}\n{config}"));
        let outcome = work();
        write(&path, &config);
        outcome
    }

    pub fn bytes_in(&self, folder: &str) -> u64 {
        fs::read_dir(self.data(folder))
            .unwrap()
            .map(|file| file.unwrap().metadata().unwrap().len())
            .sum()
    }

    pub fn project(&self) -> PathBuf {
        self.root.join("code/app")
    }

    pub fn data(&self, relative: &str) -> PathBuf {
        self.root.join(".klausbot").join(relative)
    }

    pub fn command(&self, program: &Path, arguments: &[&str]) -> Command {
        let mut command = Command::new(program);
        command
            .args(arguments)
            .env_clear()
            .env("HOME", &self.root)
            .env("TZ", ZONE)
            .env("LANG", "C.UTF-8")
            .env("KLAUS_SYNC_PASSPHRASE", "a passphrase for the benchmark")
            .current_dir(self.project());
        command
    }

    pub fn klaus(&self, arguments: &[&str]) -> Command {
        self.command(&self.binary, arguments)
    }

    pub fn with_payload(&self, mut command: Command) -> Command {
        command
            .env("CLAUDE_PROJECT_DIR", self.project())
            .env("AI_AGENT", "claude-code_2-1-358_harness");
        command.stdin(File::open(self.root.join("payload")).unwrap());
        command
    }

    pub fn hook(&self, name: &str) -> Command {
        self.with_payload(self.klaus(&[name]))
    }
}

/// `KLAUS_BENCH_BINARY` names another build to measure in place of this one.
pub fn measured_binary() -> PathBuf {
    std::env::var_os("KLAUS_BENCH_BINARY").unwrap_or(env!("CARGO_BIN_EXE_klaus-hook").into()).into()
}

const ZONE: &str = "Europe/London";

pub fn write(path: &Path, text: &str) {
    fs::create_dir_all(path.parent().unwrap()).and_then(|()| fs::write(path, text)).unwrap();
}

/// For two seconds after a file is written, its time cannot be trusted, and every call looks at it again.
pub fn let_files_age() {
    std::thread::sleep(std::time::Duration::from_secs(3));
}
