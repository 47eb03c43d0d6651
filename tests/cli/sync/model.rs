//! Three machines in different time zones do everything in any order, and suffer every kind of damage.
//! A small model says what each must hold in the end.
//!
//! `SEEDS=1..2000 cargo test --release --test cli many_seeds -- --ignored` runs more seeds.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::PathBuf;
use std::time::Duration;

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
    /// A person deleted it, and no machine shows it, as long as some machine has these signs of that.
    Deleted(Vec<String>),
    /// It is in no file and no git object, on the same terms.
    Forgotten(Vec<String>),
    /// One step destroyed its last copy, or the last sign of its deletion. Or the person took it out
    /// by an edit, which damage may undo before it is synced.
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
    /// The words whose line has lost its end. Where that edit is undone, both wordings are kept.
    shortened: BTreeSet<String>,
    /// What a step has taken from each machine's files, and so may be held there.
    taken: [BTreeSet<String>; 3],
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
        !["state", ".sync", ".local", "checkpoints"]
            .iter()
            .any(|folder| path.starts_with(home.path(".klausbot").join(folder)))
    };
    home.files(".klausbot").into_iter().filter(|(path, _)| is_memory(path)).collect()
}

fn text_of(files: Backup) -> String {
    files
        .into_iter()
        .map(|(_, bytes)| String::from_utf8_lossy(&bytes).into_owned() + "\n## ")
        .collect()
}

/// The words that stand in a whole entry, pin or line. Half an entry gives way to a whole one.
fn whole_words(home: &Sandbox) -> BTreeSet<String> {
    let mut words = BTreeSet::new();
    for (path, bytes) in memory(home) {
        let file = String::from_utf8_lossy(&bytes);
        let is_log = path.parent().unwrap().ends_with("conversations");
        let pieces: Vec<_> = if is_log {
            file.split("\n## ").filter_map(|section| Some(section.split_once("\n---")?.0)).collect()
        } else {
            file.lines().collect()
        };
        let found = pieces.into_iter().filter(|piece| !piece.contains('\0')).flat_map(words_in);
        words.extend(found.filter(|word| !is_log || !is_pinned(word)).map(str::to_owned));
    }
    words
}

fn is_pinned(word: &str) -> bool {
    ["pin", "note", "rider"].iter().any(|kind| word.starts_with(kind))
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

    /// Runs a command that deletes these words, and takes the lines that it adds to a list for its signs.
    fn signs_of(&self, machine: usize, list: &str, arguments: &[&str]) -> Vec<String> {
        let read = || self.homes[machine].read(&format!(".klausbot/{list}"));
        let before = read();
        self.homes[machine].ok(arguments);
        read().lines().filter(|line| !before.contains(line)).map(str::to_owned).collect()
    }

    fn sync(&self, machine: usize) -> std::process::Command {
        self.homes[machine].command(&self.remote.sync_arguments())
    }

    /// A new machine that has only read the remote.
    fn copy_of_remote(&self) -> Sandbox {
        let copy = machine();
        if self.remote.tip().is_some() {
            let scratch = Remote { is_plain: self.remote.is_plain, ..Remote::new() };
            self.remote.git(&["push", "--quiet", &scratch.url, BRANCH]);
            copy.ok(&scratch.sync_arguments());
        }
        copy
    }

    fn say(&mut self, machine: usize) {
        let entry = self.word("entry");
        let mut text = format!("I say {entry} {}", self.word_of("tail", &entry));
        if self.dice.one_in(3) {
            let pin = self.word_of("pin", &entry);
            text += &format!("\n[!important] {pin} {}", self.word_of("rider", &pin));
        } else if self.dice.one_in(3) {
            let secret = self.word("secret");
            self.fates.insert(secret.clone(), Fate::Open);
            text += &format!("\nand {secret}");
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
        Some(match self.dice.below(17) {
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
                let signs = self.signs_of(machine, "deleted.txt", &["unpin", row["id"].as_str()?]);
                let has_one_id = self.is_calm || !self.shortened.contains(&pin);
                self.set(&pin, if has_one_id { Fate::Deleted(signs) } else { Fate::Open });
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
                self.take_from(machine, |_| {
                    home.write(&log_of(&row), [&log[..start], &log[end..]].concat());
                    Some("deletes an entry")
                })?
            }
            9 => {
                let mut lines: Vec<_> = home.read(USER_FILE).lines().map(str::to_owned).collect();
                let line = self.word("line");
                let line = format!("{line} {}", self.word_of("clause", &line));
                lines.insert(self.dice.below(lines.len() + 1), line);
                home.write(USER_FILE, lines.join("\n") + "\n");
                "adds to USER.md"
            }
            12 | 13 => {
                let (path, bytes) = Some(memory(home))
                    .filter(|it| !it.is_empty())
                    .map(|it| self.dice.pick(&it).clone())?;
                let file = String::from_utf8(bytes).ok()?;
                let kinds = if path.ends_with("important.md") {
                    &["rider"][..]
                } else {
                    &["tail", "clause"]
                };
                let mut ends =
                    words_in(&file).filter(|it| kinds.iter().any(|kind| it.starts_with(kind)));
                let end = ends.next()?.to_owned();
                fs::write(path, file.replacen(&format!(" {end}"), "", 1)).ok()?;
                self.shortened.insert(self.belongs_to[&end].clone());
                self.set(&end, if self.is_calm { Fate::Deleted(Vec::new()) } else { Fate::Open });
                "shortens a line"
            }
            14 | 15 => self.answer(machine),
            10 | 11 => {
                let (rows, kinds) = if self.dice.one_in(3) {
                    (home.list(&["pins", "--all"]), &["note"][..])
                } else {
                    (home.entries(), &["entry", "chat"][..])
                };
                let (word, row) = self.choose(rows, kinds)?;
                let forget = ["forget", row["id"].as_str()?, "--yes"];
                let signs = self.signs_of(machine, "forgotten.txt", &forget);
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

    /// The person answers what a sync has listed as gone by hand.
    fn answer(&mut self, machine: usize) -> &'static str {
        if !self.sync_now(machine).contains("--restore") || self.dice.one_in(2) {
            self.homes[machine].ok(&["sync", "--restore"]);
            return "restores";
        }
        let held = &whole_words(&self.copy_of_remote()) - &whole_words(&self.homes[machine]);
        let signs = self.signs_of(machine, "deleted.txt", &["sync", "--accept-deletions"]);
        let here = whole_words(&self.homes[machine]);
        for word in &held & &self.taken[machine] {
            // A chat may be under another id or day elsewhere, and part of an entry may be merged back.
            let is_for_good = word.starts_with("entry") || word.starts_with("note");
            let is_for_good = is_for_good
                && !here.contains(&word)
                && !text_of(memory(&self.homes[machine])).contains(&word);
            self.set(&word, if is_for_good { Fate::Deleted(signs.clone()) } else { Fate::Open });
        }
        // An old wording that was accepted has the words that an edit had taken out.
        for word in here {
            if self.fates[&word] == Fate::Deleted(Vec::new()) {
                self.set(&word, Fate::Open);
            }
        }
        "accepts the deletions"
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
        Some(match self.dice.below(14) {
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
                self.remote_backup = self.remote.tip();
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
                    home.write(&text(path), bytes);
                }
                "is restored"
            }
            9 => {
                self.remote.reset_to(self.remote_backup.as_ref()?);
                "sees the remote restored"
            }
            10 => {
                self.remote = Remote { is_plain: self.remote.is_plain, ..Remote::new() };
                self.remote_backup = None;
                "moves to a new remote"
            }
            11 | 12 => {
                let (_, old) =
                    self.backups[machine].iter().flatten().find(|(old, _)| *old == path)?;
                fs::write(path, old).map(|()| "gets a stale copy of one file").ok()?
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

    /// Runs a step that may destroy something. Only what was there before it, and is nowhere after it,
    /// may be missing in the end. So a word that a sync has lost is never excused.
    fn take_from(
        &mut self,
        machine: usize,
        step: impl FnOnce(&mut Self) -> Option<&'static str>,
    ) -> Option<&'static str> {
        let homes = self.homes;
        let everywhere = |remote: &Sandbox| {
            let all = || homes.iter().chain([remote]);
            let words: BTreeSet<_> = all().flat_map(whole_words).collect();
            (words, all().map(|home| text_of(memory(home))).collect::<String>())
        };
        let (mut remote, tip) = (self.copy_of_remote(), self.remote.tip());
        let (words_before, text_before) = everywhere(&remote);
        let (here_before, user_before) =
            (whole_words(&homes[machine]), homes[machine].read(USER_FILE));
        let done = step(self)?;
        if self.remote.tip() != tip {
            remote = self.copy_of_remote();
        }
        let (words, text) = everywhere(&remote);
        self.taken[machine].extend(&here_before - &whole_words(&homes[machine]));
        // An identity file merges three ways, so a stale one that is whole is an edit like any other.
        let user = homes[machine].read(USER_FILE);
        let is_edited = |word: &str| {
            !user.is_empty()
                && !user.contains('\0')
                && user_before.contains(word)
                && !user.contains(word)
        };
        let is_destroyed = |sign: &String| text_before.contains(sign) && !text.contains(sign);
        for (word, fate) in &mut self.fates {
            let is_excused = match fate {
                Fate::Kept => {
                    words_before.contains(word) && !words.contains(word) || is_edited(word)
                }
                Fate::Forgotten(signs) | Fate::Deleted(signs) => signs.iter().any(is_destroyed),
                Fate::Open => false,
            };
            if is_excused {
                *fate = Fate::Open;
            }
        }
        Some(done)
    }

    fn step(&mut self) {
        let machine = self.dice.below(3);
        let done = match self.dice.below(20) {
            0..=8 => self.act(machine),
            9..=12 if !self.is_calm => self.take_from(machine, |world| world.suffer(machine)),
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
        let is_part = !word.starts_with("pin");
        match self.belongs_to.get(word).map(|whole| self.fate_of(whole)) {
            Some(forgotten @ Fate::Forgotten(_)) => forgotten,
            Some(deleted @ Fate::Deleted(_)) if is_part => deleted,
            Some(Fate::Open) if is_part => Fate::Open,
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
                    _ if is_pinned(word) => &pins,
                    "lin" | "cla" => &user,
                    _ => &said,
                };
                let is_shortened = |word: &String| self.shortened.contains(word);
                let has_two_wordings = (is_shortened(word)
                    || self.belongs_to.get(word).is_some_and(is_shortened))
                    && BTreeSet::from_iter(place.lines().filter(|it| {
                        it.contains(&word[..word.len()])
                            || self.belongs_to.get(word).is_some_and(|head| it.contains(head))
                    }))
                    .len()
                        == 2
                    && !self.is_calm;
                let store = stores.iter().find(|(_, content)| content.contains(word));
                let fault = match (self.fate_of(word), place.matches(word).count()) {
                    (Fate::Forgotten(_), _) if store.is_some() => {
                        let (name, content) = store.unwrap();
                        let line = content.lines().find(|line| line.contains(word)).unwrap();
                        &format!("is back from forgetting, in {name} as {line:.200?},")
                    }
                    (Fate::Kept, 0) => "is lost",
                    (Fate::Deleted(_), 1..) if !has_two_wordings => "is back from deletion",
                    (_, 2) if has_two_wordings => continue,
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
    let remote = if seed.is_multiple_of(3) { Remote::plain() } else { Remote::new() };
    let homes = ZONES.map(|zone| machine().with("TZ", zone));
    let (fates, belongs_to, shortened, taken, backups, remote_backup, steps) = Default::default();
    let chat = Chat::new(&homes[0], "chat");
    let mut world = World {
        dice: Dice(seed << 32),
        homes: &homes,
        remote,
        chat,
        is_calm: seed.is_multiple_of(4),
        fates,
        belongs_to,
        shortened,
        taken,
        backups,
        remote_backup,
        steps,
    };
    (0..3).for_each(|machine| world.say(machine));
    (0..STEPS).for_each(|_| world.step());
    // What the last machine learns in one pass can make it forget more, which takes another to spread.
    let mut is_quiet = |machine| {
        let report = world.sync_now(machine);
        if report.contains("--restore") {
            homes[machine].ok(&["sync", "--restore"]);
        }
        report == "Received 0 entries. Sent 0 entries.\n"
    };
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
