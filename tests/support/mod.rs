//! Runs the real binary in a scratch home, with a cleared environment and a clock that the test
//! moves.

// Each test binary uses its own part of this.
#![allow(dead_code)]

pub mod chat;
#[cfg(unix)]
pub mod git;
mod index;
pub mod servers;
pub mod terminal;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io::Write;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::Mutex;

use jiff::{SignedDuration, Timestamp};
use serde_json::Value;

/// The program under test. `KLAUS_TEST_BINARY` names another build in place of this one.
pub fn binary() -> &'static str {
    std::env::var("KLAUS_TEST_BINARY").map_or(env!("CARGO_BIN_EXE_klaus-hook"), |path| path.leak())
}

pub const TODAY_LOG: &str = ".klausbot/conversations/2026-01-29.md";
pub const CONFIG: &str = ".klausbot/config/config.toml";
pub const PINS: &str = ".klausbot/important.md";
pub const USER_FILE: &str = ".klausbot/identity/USER.md";
/// A line of the default IDENTITY.md.
pub const IDENTITY: &str = "Name: Klaus";

pub struct Sandbox {
    _scratch: tempfile::TempDir,
    pub root: PathBuf,
    pub home: PathBuf,
    /// Where commands run.
    pub folder: PathBuf,
    pub binary: PathBuf,
    pub env: BTreeMap<String, String>,
    /// `None` leaves the real clock.
    pub clock: Mutex<Option<Timestamp>>,
}

#[derive(Debug)]
pub struct Run {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Sandbox {
    pub fn new() -> Self {
        let scratch = tempfile::tempdir().unwrap();
        let root = if cfg!(windows) {
            scratch.path().to_owned()
        } else {
            scratch.path().canonicalize().unwrap()
        };
        let (home, tools, temp) = (root.join("home"), root.join("bin"), root.join("tmp"));
        let folder = home.join("app");
        [&folder, &tools, &temp].into_iter().for_each(|folder| fs::create_dir_all(folder).unwrap());
        let paths = [
            ("HOME", &home),
            ("USERPROFILE", &home),
            ("PATH", &tools),
            ("TMPDIR", &temp),
            ("TMP", &temp),
            ("KLAUS_MANAGED_SETTINGS", &root.join("managed")),
        ];
        let mut env: BTreeMap<_, _> =
            paths.map(|(name, path)| (name.to_owned(), text(path))).into();
        env.insert("TZ".into(), "UTC".into());
        let clock = Mutex::new("2026-01-29T09:15:23Z".parse().ok());
        // The long runs can be made on another build, such as the last release.
        let binary = PathBuf::from(binary());
        Self { _scratch: scratch, root, home, folder, binary, env, clock }
    }

    pub fn with(mut self, name: &str, value: &str) -> Self {
        self.set(name, value);
        self
    }

    pub fn set(&mut self, name: &str, value: &str) {
        self.env.insert(name.into(), value.into());
    }

    pub fn now(&self) -> Timestamp {
        self.clock.lock().unwrap().unwrap_or_else(Timestamp::now)
    }

    pub fn set_time(&self, time: &str) {
        *self.clock.lock().unwrap() = Some(time.parse().unwrap());
    }

    pub fn wait(&self, milliseconds: i64) {
        self.clock
            .lock()
            .unwrap()
            .iter_mut()
            .for_each(|now| *now += SignedDuration::from_millis(milliseconds));
    }

    /// Makes the folder, under the home, the one that commands run in.
    pub fn cd(&mut self, folder: &str) {
        self.folder = self.path(folder);
        fs::create_dir_all(&self.folder).unwrap();
    }

    pub fn path(&self, relative: &str) -> PathBuf {
        self.home.join(relative).components().collect()
    }

    pub fn write(&self, relative: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(relative);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    /// Empty if there is no such file.
    pub fn read(&self, relative: &str) -> String {
        String::from_utf8_lossy(&fs::read(self.path(relative)).unwrap_or_default()).into_owned()
    }

    pub fn edit(&self, relative: &str, from: &str, to: &str) {
        assert!(self.read(relative).contains(from), "{relative} lacks {from}");
        self.write(relative, self.read(relative).replace(from, to));
    }

    pub fn delete_state(&self) {
        let _ = fs::remove_dir_all(self.path(".klausbot/state"));
    }

    /// Every file under a folder of the home, with its bytes.
    pub fn files(&self, relative: &str) -> BTreeMap<PathBuf, Vec<u8>> {
        let entries = walkdir::WalkDir::new(self.path(relative))
            .into_iter()
            .flatten()
            .filter(|entry| entry.file_type().is_file());
        let read = |entry: walkdir::DirEntry| match fs::read(entry.path()) {
            // The git of a sync that was killed may still be removing its temporary files.
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => None,
            bytes => Some((entry.into_path(), bytes.unwrap())),
        };
        entries.filter_map(read).collect()
    }

    pub fn checkpoints(&self) -> Vec<String> {
        self.files(".klausbot/checkpoints")
            .into_values()
            .map(|bytes| String::from_utf8(bytes).unwrap())
            .collect()
    }

    /// Also looks where the text would not stand as it is: among the index's stems, and inside the
    /// compressed objects of sync's git folder.
    #[track_caller]
    pub fn assert_stored_nowhere(&self, secret: &str) {
        for (path, bytes) in self.files(".klausbot") {
            assert!(
                !String::from_utf8_lossy(&bytes).contains(secret),
                "{} holds {secret}",
                path.display()
            );
        }
        // A word that is also said elsewhere has every right to be in the index.
        let markdown = self
            .files(".klausbot")
            .into_iter()
            .filter(|(path, _)| path.extension().is_some_and(|end| end == "md"));
        let still_said = index::stems(
            &markdown
                .map(|(_, bytes)| String::from_utf8_lossy(&bytes).into_owned())
                .collect::<String>(),
        );
        let indexed = self.indexed_terms();
        for stem in index::stems(secret).difference(&still_said) {
            assert!(!indexed.contains(stem), "the index holds {stem}");
        }

        #[cfg(unix)]
        assert!(!self.git_objects().contains(secret), "sync's git folder holds {secret}");
    }

    pub fn indexed_terms(&self) -> BTreeSet<String> {
        let files = self.files(".klausbot/state/index").into_iter();
        files
            .filter(|(path, _)| !path.ends_with("manifest"))
            .flat_map(|(_, table)| index::terms(&table))
            .collect()
    }

    pub fn program(&self, program: impl AsRef<Path>, arguments: &[&str]) -> Command {
        let mut command = Command::new(program.as_ref());
        command.args(arguments).env_clear().envs(&self.env).current_dir(&self.folder);
        command.envs(self.clock.lock().unwrap().map(|now| ("KLAUS_NOW", now.to_string())));
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        self.program(&self.binary, arguments)
    }

    pub fn run(&self, arguments: &[&str]) -> Run {
        self.pipe(arguments, "")
    }

    pub fn pipe(&self, arguments: &[&str], stdin: impl AsRef<[u8]>) -> Run {
        finish(start(&mut self.command(arguments), stdin))
    }

    /// The stdout of a command that must succeed.
    #[track_caller]
    pub fn ok(&self, arguments: &[&str]) -> String {
        self.run(arguments).ok().stdout
    }

    #[track_caller]
    pub fn list(&self, arguments: &[&str]) -> Vec<Value> {
        serde_json::from_str(&self.ok(&[arguments, &["--json"]].concat())).unwrap()
    }

    #[track_caller]
    pub fn hook(&self, hook: &str, payload: Value) -> Run {
        self.pipe(&[hook], payload.to_string()).ok()
    }

    /// A prompt with no host and no transcript.
    #[track_caller]
    pub fn prompt(&self, session: &str, prompt: &str) -> Run {
        self.hook(
            "user-prompt-submit",
            serde_json::json!({ "session_id": session, "prompt": prompt }),
        )
    }

    #[track_caller]
    pub fn reply(&self, session: &str, reply: &str) -> Run {
        self.hook(
            "stop",
            serde_json::json!({ "session_id": session, "last_assistant_message": reply }),
        )
    }

    /// The entries of every day.
    pub fn entries(&self) -> Vec<Value> {
        let logs = self.files(".klausbot/conversations").into_keys().filter(|path| {
            path.file_name().is_some_and(|name| name.len() == "2026-01-29.md".len())
        });
        logs.flat_map(|path| self.list(&["show", path.file_stem().unwrap().to_str().unwrap()]))
            .collect()
    }

    /// The text of every entry.
    pub fn said(&self) -> Vec<String> {
        column(&self.entries(), "text")
    }

    pub fn pins(&self) -> Vec<String> {
        column(&self.list(&["pins", "--all"]), "text")
    }

    pub fn id_of(&self, said: &str) -> String {
        self.entries().iter().find(|entry| entry["text"] == said).unwrap()["id"]
            .as_str()
            .unwrap()
            .to_owned()
    }
}

pub fn text(path: &Path) -> String {
    path.to_str().unwrap().to_owned()
}

pub fn column(rows: &[Value], name: &str) -> Vec<String> {
    rows.iter().map(|row| row[name].as_str().unwrap_or_default().to_owned()).collect()
}

pub fn sorted<T: Ord>(mut list: Vec<T>) -> Vec<T> {
    list.sort();
    list
}

pub fn start(command: &mut Command, stdin: impl AsRef<[u8]>) -> Child {
    let mut child = loop {
        match command.spawn() {
            // Another test's fork can briefly hold a binary that this test has just copied.
            Err(error) if error.kind() == std::io::ErrorKind::ExecutableFileBusy => {
                std::thread::yield_now()
            }
            // Wine now and then fails to start a process, with Windows' "internal error".
            Err(error) if cfg!(windows) && error.raw_os_error() == Some(1359) => {}
            result => break result.unwrap(),
        }
    };
    // A refusal may come before all of it is read.
    let _ = child.stdin.take().unwrap().write_all(stdin.as_ref());
    child
}

pub fn finish(child: Child) -> Run {
    let output = child.wait_with_output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Run { code: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) }
}

impl Run {
    #[track_caller]
    pub fn ok(self) -> Self {
        assert_eq!(self.code, Some(0), "{self:#?}");
        self
    }

    /// Exit 1, and one line that says this.
    #[track_caller]
    pub fn refused(&self, cause: &str) {
        assert!(
            self.code == Some(1) && self.stderr.lines().count() == 1 && self.stderr.contains(cause),
            "{self:#?}"
        );
    }

    pub fn field(&self, pointer: &str) -> String {
        let output: Value = if self.stdout.is_empty() {
            Value::Null
        } else {
            serde_json::from_str(&self.stdout).unwrap()
        };
        output.pointer(pointer).and_then(Value::as_str).unwrap_or_default().to_owned()
    }

    /// What the model gets, which must be within the host's cap.
    pub fn context(&self) -> String {
        let context = self.field("/hookSpecificOutput/additionalContext");
        assert!(context.encode_utf16().count() <= 10_000);
        context
    }

    /// The recall part, which must be within its own cap. Empty if there is none.
    pub fn recalled(&self) -> String {
        let context = self.context();
        let part = context
            .find("<recall>")
            .zip(context.find("</recall>\n"))
            .map_or("", |(start, end)| &context[start..end + 10]);
        assert!(part.encode_utf16().count() <= 2_400);
        part.to_owned()
    }

    /// What the person is told.
    pub fn notice(&self) -> String {
        self.field("/systemMessage")
    }
}

/// Asserts that the text holds each piece, in this order.
#[track_caller]
pub fn has(text: &str, pieces: &[&str]) {
    let mut rest = text;
    for piece in pieces {
        let Some((_, after)) = rest.split_once(piece) else {
            panic!("{piece:?} is missing or out of order in:\n{text}")
        };
        rest = after;
    }
}

/// Asserts that the text says something, and none of these.
#[track_caller]
pub fn lacks(text: &str, pieces: &[&str]) {
    assert!(
        !text.trim().is_empty(),
        "there is no text, so it proves nothing that it lacks {pieces:?}"
    );
    for piece in pieces {
        assert!(!text.contains(piece), "{piece:?} is in:\n{text}");
    }
}

/// The same cases on every run.
pub fn seeded(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(20_260_129);
    proptest::test_runner::Config {
        cases,
        rng_seed,
        failure_persistence: None,
        max_shrink_iters: 200,
        ..Default::default()
    }
}

/// The seeds of a long run. `SEEDS=1..500` chooses others, both ends included.
pub fn seeds_or(usual: RangeInclusive<u64>) -> RangeInclusive<u64> {
    let Ok(seeds) = std::env::var("SEEDS") else { return usual };
    let (first, last) = seeds.split_once("..").unwrap();
    first.parse().unwrap()..=last.parse().unwrap()
}

/// Seeded choices, for a test that makes them as it goes.
pub struct Dice(pub u64);

impl Dice {
    pub fn below(&mut self, limit: usize) -> usize {
        self.0 += 1;
        (xxhash_rust::xxh3::xxh3_64(&self.0.to_le_bytes()) % limit as u64) as usize
    }

    pub fn one_in(&mut self, chances: usize) -> bool {
        self.below(chances) == 0
    }

    pub fn pick<'a, T>(&mut self, choices: &'a [T]) -> &'a T {
        &choices[self.below(choices.len())]
    }
}
