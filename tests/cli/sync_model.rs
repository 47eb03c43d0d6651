//! Three machines in different time zones do everything in any order, and suffer every kind of damage.
//! A small model says what each must hold in the end.
//!
//! `SEEDS=1..2000 cargo test --release --test cli many_seeds -- --ignored` runs more seeds, and
//! `KLAUS_TEST_BINARY` names another binary to run them on.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use serde_json::Value;

use crate::support::chat::Chat;
use crate::support::git::*;
use crate::support::*;

const ZONES: [&str; 3] = ["Pacific/Kiritimati", "UTC", "Pacific/Honolulu"];
const STEPS: usize = 24;
const SECRET_PATTERN: &str = r"secret\d+x";

/// What must become of a word. Each message, pin and edit is a word of its own.
#[derive(Clone, PartialEq)]
enum Fate {
    /// Every machine has it once.
    Kept,
    /// A person deleted it, and no machine shows it.
    Deleted,
    /// It is in no file and no git object, as long as some machine has these signs of the forgetting.
    Forgotten(Vec<String>),
    /// The test destroyed its last copy, or it was deleted where damage may bring it back.
    Open,
}

type Backup = Vec<(PathBuf, Vec<u8>)>;

struct World<'a> {
    dice: Dice,
    homes: &'a [Sandbox; 3],
    remote: Remote,
    chat: Chat<'a>,
    /// No step does damage, so a deletion must last.
    is_calm: bool,
    fates: BTreeMap<String, Fate>,
    /// The words that go with another: a pin or an edit with its entry.
    belongs_to: BTreeMap<String, String>,
    backups: [Option<Backup>; 3],
    remote_backup: Option<String>,
    steps: Vec<Step>,
}

/// What was done, and the text of every machine's files afterwards.
struct Step {
    done: String,
    files: Vec<(String, String)>,
}

fn words_in(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_ascii_alphanumeric())
        .filter(|word| word.len() > 5 && word.ends_with('x') && word.contains('0'))
}

/// The files that hold the memory itself.
fn memory(home: &Sandbox) -> Backup {
    let is_memory = |path: &PathBuf| {
        !["state", ".sync", "checkpoints"]
            .iter()
            .any(|folder| path.starts_with(home.path(".klausbot").join(folder)))
    };
    home.files(".klausbot").into_iter().filter(|(path, _)| is_memory(path)).collect()
}

impl World<'_> {
    fn word(&mut self, kind: &str) -> String {
        let word = format!("{kind}{:04}x", self.fates.len());
        self.fates.insert(word.clone(), Fate::Kept);
        word
    }

    fn word_of(&mut self, kind: &str, entry: &str) -> String {
        let word = self.word(kind);
        self.belongs_to.insert(word.clone(), entry.to_owned());
        word
    }

    /// One of the rows, with its first word of this kind.
    fn choose(&mut self, rows: Vec<Value>, kinds: &[&str]) -> Option<(String, Value)> {
        let word_of = |row: &Value| {
            Some(
                words_in(row["text"].as_str()?)
                    .find(|word| kinds.iter().any(|kind| word.starts_with(kind)))?
                    .to_owned(),
            )
        };
        let rows: Vec<_> = rows.into_iter().filter_map(|row| Some((word_of(&row)?, row))).collect();
        (!rows.is_empty()).then(|| self.dice.pick(&rows).clone())
    }

    fn set(&mut self, word: &str, fate: Fate) {
        if !matches!(self.fates[word], Fate::Forgotten(_)) {
            self.fates.insert(word.to_owned(), fate);
        }
    }

    fn delete(&mut self, word: &str) {
        self.set(word, if self.is_calm { Fate::Deleted } else { Fate::Open });
    }

    fn sync(&self, machine: usize) -> std::process::Command {
        self.homes[machine].command(&["sync", &self.remote.url])
    }

    fn say(&mut self, machine: usize) {
        let entry = self.word("entry");
        let mut text = format!("I say {entry}");
        if self.dice.one_in(3) {
            text += &format!("\n[!important] {}", self.word_of("pin", &entry));
        } else if self.dice.one_in(3) {
            let secret = self.word("secret");
            self.fates.insert(secret.clone(), Fate::Open);
            text += &format!(" and {secret}");
        }
        let session = format!("s{machine}");
        self.homes[machine].prompt(&session, &text);
        if self.dice.one_in(2) {
            self.homes[machine].reply(&session, &format!("I answer {}", self.word("entry")));
        }
    }

    /// What a person does.
    fn act(&mut self, machine: usize) -> Option<&'static str> {
        let home = &self.homes[machine];
        let log_of =
            |row: &Value| format!(".klausbot/conversations/{}.md", row["date"].as_str().unwrap());
        Some(match self.dice.below(13) {
            0..=2 => {
                self.say(machine);
                "says"
            }
            3 => {
                let [prompt, reply] = [(); 2].map(|()| format!("we chat of {}", self.word("chat")));
                self.chat.turn(&prompt, &reply);
                "waits for a turn on machine 0"
            }
            4 => {
                let transcript = Some(&self.chat.transcript).filter(|path| path.exists())?;
                home.ok(&["import", &text(transcript)]);
                "imports"
            }
            5 => {
                home.ok(&[&["pin", &self.word("note")][..], &["--global"][..self.dice.below(2)]]
                    .concat());
                "pins"
            }
            6 => {
                let (pin, row) = self.choose(home.list(&["pins", "--all"]), &["pin", "note"])?;
                home.ok(&["unpin", row["id"].as_str()?]);
                self.delete(&pin);
                "unpins"
            }
            7 => {
                let (entry, row) = self.choose(home.entries(), &["entry"])?;
                let log = home.read(&log_of(&row));
                let start = log.find(&entry)?;
                let end = start + log[start..].find("\n\n---\n")?;
                home.write(
                    &log_of(&row),
                    format!("{}\n{}{}", &log[..end], self.word_of("edit", &entry), &log[end..]),
                );
                "edits an entry"
            }
            8 => {
                let (entry, row) = self.choose(home.entries(), &["entry"])?;
                let log = home.read(&log_of(&row));
                let start = log[..log.find(&entry)?].rfind("\n## ")? + 1;
                let end = log[start..].find("\n## ").map_or(log.len(), |end| start + end + 1);
                home.write(&log_of(&row), [&log[..start], &log[end..]].concat());
                self.delete(&entry);
                "deletes an entry"
            }
            9 => {
                let mut lines: Vec<_> = home.read(USER_FILE).lines().map(str::to_owned).collect();
                lines.insert(self.dice.below(lines.len() + 1), self.word("line"));
                home.write(USER_FILE, lines.join("\n") + "\n");
                "adds to USER.md"
            }
            10 | 11 => {
                let (rows, kinds) = if self.dice.one_in(3) {
                    (home.list(&["pins", "--all"]), &["note"][..])
                } else {
                    (home.entries(), &["entry", "chat"][..])
                };
                let (word, row) = self.choose(rows, kinds)?;
                let list = || home.read(".klausbot/forgotten.txt");
                let before = list();
                home.ok(&["forget", row["id"].as_str()?, "--yes"]);
                let signs = list()
                    .lines()
                    .filter(|line| !before.contains(line))
                    .map(str::to_owned)
                    .collect();
                self.set(&word, Fate::Forgotten(signs));
                "forgets"
            }
            _ => {
                home.write(CONFIG, format!("redact = ['{SECRET_PATTERN}']\n"));
                home.ok(&["forget", "--secrets", "--yes"]);
                let secrets: Vec<_> =
                    self.fates.keys().filter(|word| word.starts_with("secret")).cloned().collect();
                let run = home.read(".klausbot/forgotten.txt").lines().last().map(str::to_owned);
                let signs: Vec<_> = run.into_iter().chain([SECRET_PATTERN.to_owned()]).collect();
                secrets.iter().for_each(|secret| self.set(secret, Fate::Forgotten(signs.clone())));
                "redacts"
            }
        })
    }

    /// What happens to a machine or to the remote.
    fn suffer(&mut self, machine: usize) -> Option<&'static str> {
        let home = &self.homes[machine];
        let files = memory(home);
        let (path, bytes) = (!files.is_empty()).then(|| self.dice.pick(&files).clone())?;
        let has_text = |at: usize| !bytes[at - 1..=at].iter().any(u8::is_ascii_whitespace);
        let cut = (2 + self.dice.below(bytes.len().max(1))..bytes.len()).find(|&at| has_text(at));
        let is_markdown = path.extension().is_some_and(|end| end == "md");
        let remove_folder = |folder: &str| _ = fs::remove_dir_all(home.path(folder));
        Some(match self.dice.below(12) {
            0 => fs::remove_file(path).map(|()| "loses a file").ok()?,
            1 => fs::remove_dir_all(home.path(".klausbot/conversations"))
                .map(|()| "loses its logs")
                .ok()?,
            2 if path.parent()?.ends_with("conversations") => {
                fs::write(path, &bytes[..cut?]).map(|()| "tears a log").ok()?
            }
            2 | 3 if is_markdown => fs::write(path, [&bytes[..cut?], &[0; 64]].concat())
                .map(|()| "zeroes a file")
                .ok()?,
            4 => {
                remove_folder([".klausbot/state", ".klausbot/.sync"][self.dice.below(2)]);
                "loses state/ or .sync/"
            }
            5 | 6 => {
                self.backups[machine] = Some(home.files(".klausbot").into_iter().collect());
                let tip = self.remote.owner.try_git(&[
                    "--git-dir",
                    &self.remote.url,
                    "rev-parse",
                    "--verify",
                    BRANCH,
                ]);
                self.remote_backup = tip
                    .status
                    .success()
                    .then(|| String::from_utf8_lossy(&tip.stdout).trim().to_owned());
                "is backed up, with the remote"
            }
            7 | 8 => {
                let backup = self.backups[machine].clone()?;
                let keeps_base = self.dice.one_in(2);
                let is_restored =
                    |path: &PathBuf| !keeps_base || !path.starts_with(home.path(".klausbot/.sync"));
                home.files(".klausbot")
                    .into_keys()
                    .filter(is_restored)
                    .for_each(|path| _ = fs::remove_file(path));
                for (path, bytes) in backup.iter().filter(|(path, _)| is_restored(path)) {
                    let file = fs::File::options()
                        .write(true)
                        .open(home.write(&text(path), bytes))
                        .unwrap();
                    file.set_modified(SystemTime::now() - Duration::from_secs(3_600)).unwrap();
                }
                "is restored"
            }
            9 => {
                self.remote.git(&[
                    "update-ref",
                    &format!("refs/heads/{BRANCH}"),
                    self.remote_backup.as_ref()?,
                ]);
                "sees the remote restored"
            }
            10 => {
                (self.remote, self.remote_backup) = (Remote::new(), None);
                "moves to a new remote"
            }
            _ => {
                let old = self.backups[machine]
                    .iter()
                    .flatten()
                    .find(|(old, _)| *old == path)
                    .map_or(&bytes, |(_, bytes)| bytes);
                let stem = path
                    .file_stem()?
                    .to_str()
                    .filter(|stem| is_markdown && !stem.contains([' ', '.']))?;
                let name = format!(
                    "{stem}{}.md",
                    self.dice.pick(&[" 2", ".sync-conflict-20260129-091523-ABCDEFG"])
                );
                fs::write(path.with_file_name(name), old).map(|()| "gets a conflict copy").ok()?
            }
        })
    }

    /// Only what the test itself has destroyed everywhere may be missing in the end.
    fn release_what_is_gone(&mut self) {
        let on_remote = self
            .remote
            .owner
            .try_git(&[
                "--git-dir",
                &self.remote.url,
                "grep",
                "-h",
                "",
                BRANCH,
                "--",
                ":!checkpoints",
            ])
            .stdout;
        let files = self.homes.iter().flat_map(memory).map(|(_, bytes)| bytes).chain([on_remote]);
        let all: String = files.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()).collect();
        for (word, fate) in &mut self.fates {
            let is_whole = |line: &str| {
                line.contains(&**word) && (!word.starts_with("pin") || line.starts_with("- "))
            };
            let is_in_whole_entry = |section: &str| {
                section
                    .split('\0')
                    .next()
                    .unwrap()
                    .split_once(&**word)
                    .is_some_and(|(_, after)| after.contains("\n---\n"))
            };
            let is_gone = match fate {
                // A torn entry gives way to a whole copy, and is kept only in `.sync/removed/`.
                Fate::Kept if word.starts_with("edit") => {
                    !all.split("\n## ").any(is_in_whole_entry)
                }
                Fate::Kept => !all.lines().any(is_whole),
                Fate::Forgotten(signs) => !signs.iter().all(|sign| all.contains(sign)),
                Fate::Deleted | Fate::Open => false,
            };
            if is_gone {
                *fate = Fate::Open;
            }
        }
    }

    fn step(&mut self) {
        let machine = self.dice.below(3);
        let done = match self.dice.below(20) {
            0..=8 => self.act(machine),
            9..=12 if !self.is_calm => {
                self.suffer(machine).inspect(|_| self.release_what_is_gone())
            }
            13 if !self.is_calm => {
                let mut child = start(&mut self.sync(machine), "");
                std::thread::sleep(Duration::from_millis(self.dice.below(100) as u64));
                child.kill().and_then(|()| child.wait()).map(|_| "is killed in a sync").ok()
            }
            14 => {
                let racing = [0, 1, 2].map(|machine| start(&mut self.sync(machine), ""));
                self.say(machine);
                _ = racing.map(|child| finish(child).ok());
                Some("says while all sync")
            }
            _ => {
                self.sync_now(machine);
                None
            }
        };
        done.into_iter().for_each(|done| self.note(machine, done));
        self.homes.iter().for_each(|home| home.wait(45 * 60_000));
    }

    /// Returns what it printed.
    fn sync_now(&mut self, machine: usize) -> String {
        let Run { stdout, stderr, .. } = finish(start(&mut self.sync(machine), "")).ok();
        self.note(machine, &format!("syncs: {:?}", stdout.clone() + &stderr));
        stdout
    }

    fn note(&mut self, machine: usize, done: &str) {
        let mut files = Vec::new();
        for (machine, home) in self.homes.iter().enumerate() {
            files.extend(home.files(".klausbot").into_iter().map(|(path, bytes)| {
                let name = text(path.strip_prefix(home.path(".klausbot")).unwrap());
                (format!("{machine}:{name}"), String::from_utf8_lossy(&bytes).into_owned())
            }));
        }
        self.steps.push(Step { done: format!("{machine} {done}"), files });
    }

    /// Syncs that race or are killed differ from run to run, so a failure must tell its own story:
    /// each step, and the files that then had the word which the fault names.
    fn story_of(&self, fault: &str) -> String {
        let word = words_in(fault).next().unwrap_or(fault);
        let line = |Step { done, files }: &Step| {
            let holders = files.iter().filter(|(_, content)| content.contains(word));
            format!("\n  {done} {:?}", Vec::from_iter(holders.map(|(name, _)| name)))
        };
        self.steps.iter().map(line).collect()
    }

    fn fate_of(&self, word: &str) -> Fate {
        let own = self.fates[word].clone();
        let has_edit =
            self.belongs_to.iter().any(|(edit, entry)| entry == word && edit.starts_with("edit"));
        match self.belongs_to.get(word).map(|entry| self.fate_of(entry)) {
            Some(forgotten @ Fate::Forgotten(_)) => forgotten,
            Some(Fate::Open) => Fate::Open,
            // A deletion gives way to an edit that it did not know of.
            None if own == Fate::Deleted && has_edit => Fate::Open,
            _ => own,
        }
    }

    fn check(&self) -> Result<(), String> {
        let history = self.remote.history();
        let mut shown = Vec::new();
        for (machine, home) in self.homes.iter().enumerate() {
            let (said, pins, user) = (
                sorted(home.said()).join("\n"),
                sorted(home.pins()).join("\n"),
                home.read(USER_FILE),
            );
            let files = home.files(".klausbot").into_iter();
            let mut stores: Vec<_> = files
                .map(|(path, bytes)| (text(&path), String::from_utf8_lossy(&bytes).into_owned()))
                .collect();
            let others = [
                ("its git objects", home.git_objects()),
                ("the remote", history.clone()),
                ("its index", String::from_iter(home.indexed_terms())),
            ];
            stores.extend(others.map(|(name, content)| (name.to_owned(), content)));
            for word in self.fates.keys() {
                let place = match &word[..3] {
                    "pin" | "not" => &pins,
                    "lin" => &user,
                    _ => &said,
                };
                let store = stores.iter().find(|(_, content)| content.contains(word));
                let fault = match (self.fate_of(word), place.matches(word).count()) {
                    (Fate::Forgotten(_), _) if store.is_some() => {
                        let (name, content) = store.unwrap();
                        let line = content.lines().find(|line| line.contains(word)).unwrap();
                        &format!("is back from forgetting, in {name} as {line:.200?},")
                    }
                    (Fate::Kept, 0) => "is lost",
                    (Fate::Deleted, 1) => "is back from deletion",
                    (_, 2..) => "is doubled",
                    _ => continue,
                };
                return Err(format!("{word} {fault} on machine {machine}"));
            }
            // An untouched default does not travel, so a machine that lost its own stays without.
            shown.push((said, pins, words_in(&user).collect::<String>()));
        }
        shown.dedup();
        if shown.len() == 1 { Ok(()) } else { Err(format!("the machines differ: {shown:?}")) }
    }
}

fn run(seed: u64) -> Result<(), String> {
    let remote = Remote::new();
    let homes = ZONES.map(|zone| machine().with("TZ", zone));
    let (fates, belongs_to, backups, remote_backup, steps) = Default::default();
    let chat = Chat::new(&homes[0], "chat");
    let mut world = World {
        dice: Dice(seed << 32),
        homes: &homes,
        remote,
        chat,
        is_calm: seed.is_multiple_of(4),
        fates,
        belongs_to,
        backups,
        remote_backup,
        steps,
    };
    (0..3).for_each(|machine| world.say(machine));
    (0..STEPS).for_each(|_| world.step());
    // What the last machine learns in one pass can make it forget more, which takes another to spread.
    let mut is_quiet = |machine| world.sync_now(machine) == "Received 0 entries. Sent 0 entries.\n";
    let mut quiet = 0;
    let converges = (0..15).any(|turn| {
        quiet = if is_quiet(turn % 3) { quiet + 1 } else { 0 };
        quiet >= 2 && turn >= 2
    });
    let verdict =
        if converges { world.check() } else { Err("the machines never come to rest".into()) };
    verdict.map_err(|fault| format!("seed {seed}: {fault}, after:{}", world.story_of(&fault)))
}

fn run_all(seeds: impl Iterator<Item = u64>) {
    let outcome = |seed| {
        std::panic::catch_unwind(|| run(seed))
            .unwrap_or_else(|_| Err(format!("seed {seed}: a command failed")))
    };
    let faults =
        seeds.filter_map(|seed| outcome(seed).err()).inspect(|fault| println!("{fault}")).count();
    assert_eq!(faults, 0);
}

#[test]
fn nothing_is_lost_doubled_or_back_from_forgetting() {
    run_all(1..=4);
}

#[test]
#[ignore = "takes minutes"]
fn that_holds_on_many_seeds() {
    run_all(seeds_or(5..=100));
}
