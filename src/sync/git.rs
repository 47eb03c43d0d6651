//! Runs the `git` program, on a bare folder of our own. Only plumbing is used, which no setting for
//! line ends, filters, signing or a user's name affects. The person's config is still read, since
//! it has their credentials, proxies and short names for remotes.

use std::io::{self, BufRead, BufReader, BufWriter, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};

use anyhow::{Context, Result, anyhow, bail};

use crate::home::disk;
use crate::trace::trace;
use crate::{platform, text};

pub const BRANCH: &str = "klaus-memory";
/// The remote's branch as it was fetched, or the commit that is being pushed.
const TRACKING: &str = "refs/klaus/memory";

const MOST_LISTING_BYTES: u64 = 64 << 20;

/// These would point git at another repository, as they do when we run inside one of its hooks.
const FOREIGN_VARIABLES: &str = "GIT_DIR GIT_WORK_TREE GIT_INDEX_FILE GIT_COMMON_DIR \
    GIT_OBJECT_DIRECTORY GIT_ALTERNATE_OBJECT_DIRECTORIES GIT_QUARANTINE_PATH GIT_NAMESPACE \
    GIT_SHALLOW_FILE GIT_DEFAULT_HASH GIT_DEFAULT_REF_FORMAT";

const SETTINGS: &str = "core.hooksPath=/dev/null core.logAllRefUpdates=false \
    core.fsmonitor=false gc.auto=0 maintenance.auto=false \
    init.defaultRefFormat=files fetch.writeCommitGraph=false push.pushOption= \
    core.ignoreCase=false";

#[derive(Clone)]
pub struct Git {
    program: PathBuf,
    pub folder: PathBuf,
    pub remote: String,
    /// Nobody is there to type a password.
    is_unattended: bool,
}

/// The remote's branches and tags.
pub struct Refs {
    /// The commit of our branch, if the remote has that.
    pub tip: Option<String>,
    pub others: Vec<String>,
    /// `None` for an empty remote, which does not tell.
    pub hash: Option<&'static str>,
}

/// A push that did not land.
pub struct Refusal {
    pub error: anyhow::Error,
    /// The remote was reached, and said no.
    pub is_rejection: bool,
}

/// A line of a tree's listing.
pub struct TreeEntry {
    pub name: String,
    pub blob: String,
    /// As opposed to a link or a submodule.
    pub is_file: bool,
}

impl Git {
    pub fn open(
        program: PathBuf,
        folder: PathBuf,
        remote: String,
        is_unattended: bool,
    ) -> Result<Self> {
        let git = Self { program, folder, remote, is_unattended };
        if git.hash().is_none() {
            git.start_anew("sha1")?;
        }
        // Only one sync runs at a time, so a lock is what a killed git left.
        for name in [&format!("{TRACKING}.lock"), "packed-refs.lock"] {
            let _ = std::fs::remove_file(git.folder.join(name));
        }
        Ok(git)
    }

    /// The kind of hash that the folder uses. `None` if it was never finished.
    pub fn hash(&self) -> Option<String> {
        std::fs::read_to_string(self.folder.join("hash")).ok().filter(|hash| !hash.is_empty())
    }

    pub fn start_anew(&self, hash: &str) -> Result<()> {
        self.discard();
        platform::create_private_folder(&self.folder)?;
        self.run(
            &format!("init --quiet --bare --template= --shared=0600 --object-format={hash}"),
            &[],
        )?;
        Ok(disk::create(&self.folder.join("hash"), platform::open_options().write(true))?
            .write_all(hash.as_bytes())?)
    }

    pub fn at(&self, folder: &Path, remote: &str) -> Self {
        Self { folder: folder.to_owned(), remote: remote.to_owned(), ..self.clone() }
    }

    /// A kill or a full disk can damage the folder, and `forget` removes it at any moment. Reading all its
    /// objects takes a while, so the caller says whether they could matter.
    pub fn is_sound(&self, with_objects: bool) -> bool {
        self.hash().is_some()
            && self
                .run(
                    if with_objects {
                        "fsck --no-dangling --no-progress"
                    } else {
                        "rev-parse --git-dir"
                    },
                    &[],
                )
                .is_ok()
    }

    /// Spares a dry run from fetching what another folder has.
    pub fn borrow_objects(&self, other: &Path) -> Result<()> {
        let objects = other.join("objects");
        if objects.is_dir() {
            std::fs::write(
                self.folder.join("objects/info/alternates"),
                objects.as_os_str().as_encoded_bytes(),
            )?;
        }
        Ok(())
    }

    pub fn discard(&self) {
        let _ = std::fs::remove_dir_all(&self.folder);
    }

    /// `words` are our own, and are split at spaces. `operands` are passed as they are.
    fn start(&self, words: &str, operands: &[&str]) -> Result<Child> {
        let mut command = Command::new(&self.program);
        command
            .arg("--git-dir")
            .arg(&self.folder)
            .args(SETTINGS.split(' ').flat_map(|setting| ["-c", setting]));
        FOREIGN_VARIABLES.split(' ').for_each(|name| _ = command.env_remove(name));
        if self.is_unattended {
            command.envs([
                ("GIT_TERMINAL_PROMPT", "0"),
                ("GIT_ASKPASS", ""),
                ("SSH_ASKPASS_REQUIRE", "never"),
                ("GCM_INTERACTIVE", "never"),
            ]);
        }
        trace!("running git {words}");
        command.args(words.split(' ')).args(operands);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command.spawn().with_context(|| format!("cannot run {}", self.program.display()))
    }

    pub fn run(&self, words: &str, operands: &[&str]) -> Result<String> {
        finish(self.start(words, operands)?)
    }

    /// Returns the branch's commit, if the remote has the branch.
    pub fn refs(&self) -> Result<Refs> {
        let listing = self.run("ls-remote --refs --", &[&self.remote])?;
        let mut refs = Refs { tip: None, others: Vec::new(), hash: None };
        for (commit, name) in listing.lines().filter_map(|line| line.split_once('\t')) {
            refs.hash = Some(if commit.len() == 64 { "sha256" } else { "sha1" });
            match name.strip_prefix("refs/heads/") {
                Some(BRANCH) => refs.tip = Some(commit.to_owned()),
                branch => refs
                    .others
                    .extend(branch.or(name.strip_prefix("refs/tags/")).map(str::to_owned)),
            }
        }
        Ok(refs)
    }

    /// Returns the branch's commit, which may have moved since the remote listed its refs.
    pub fn fetch(&self, refs: &Refs) -> Result<Option<String>> {
        if let Some(hash) = refs.hash
            && self.hash().as_deref() != Some(hash)
        {
            self.start_anew(hash)?;
        }
        let Some(tip) = &refs.tip else { return Ok(None) };
        // Asking git would cost another process, and a fetch leaves a ref that it writes as a file.
        let fetched = || {
            std::fs::read_to_string(self.folder.join(TRACKING))
                .or_else(|_| self.run("for-each-ref --format=%(objectname)", &[TRACKING]))
        };
        if fetched()?.trim() != tip {
            let refspec = format!("+refs/heads/{BRANCH}:{TRACKING}");
            let fetch = || {
                self.run(
                    "fetch --quiet --no-tags --no-write-fetch-head --recurse-submodules=no --",
                    &[&self.remote, &refspec],
                )
            };
            // The git of a sync that was killed can still be at work, and move the ref under ours.
            fetch().or_else(|_| fetch())?;
        }
        Ok(Some(fetched()?.trim().to_owned()))
    }

    pub fn is_ancestor(&self, earlier: &str, later: &str) -> bool {
        earlier == later || self.run("merge-base --is-ancestor", &[earlier, later]).is_ok()
    }

    pub fn list(&self, commit: &str) -> Result<Vec<TreeEntry>> {
        let mut child = self.start("ls-tree -r -z --full-tree", &[commit])?;
        let mut listing = Vec::new();
        child
            .stdout
            .take()
            .context("no output")?
            .take(MOST_LISTING_BYTES)
            .read_to_end(&mut listing)?;
        if listing.len() as u64 == MOST_LISTING_BYTES {
            bail!("the branch {BRANCH} has far more files than a memory does");
        }
        finish(child)?;
        let parse = |line: &[u8]| {
            let line = text::from_program(line);
            let (fields, name) = line.split_once('\t')?;
            Some(TreeEntry {
                name: name.to_owned(),
                blob: fields.rsplit(' ').next()?.to_owned(),
                is_file: fields.starts_with("100"),
            })
        };
        Ok(listing.split(|byte| *byte == 0).filter_map(parse).collect())
    }

    pub fn commit(&self) -> Result<Commit> {
        Pipes::to(self.start("fast-import --quiet --force --done --depth=0", &[])?).map(Commit)
    }

    /// It lands only if the branch is still at `tip`, and need not descend from that.
    pub fn push(&self, commit: &str, tip: Option<&str>) -> Result<Option<Refusal>> {
        self.push_to(BRANCH, commit, tip)
    }

    pub fn push_to(
        &self,
        branch: &str,
        commit: &str,
        tip: Option<&str>,
    ) -> Result<Option<Refusal>> {
        let lease = format!("--force-with-lease=refs/heads/{branch}:{}", tip.unwrap_or_default());
        let words =
            "push --porcelain --no-verify --no-signed --no-follow-tags --recurse-submodules=no";
        let output = self
            .start(words, &[&lease, "--", &self.remote, &format!("{commit}:refs/heads/{branch}")])?
            .wait_with_output()?;
        let report = text::from_program(&output.stdout).into_owned();
        let rejection =
            report.lines().find_map(|line| line.strip_prefix("!\t")?.rsplit('\t').next());
        Ok(outcome(&output).err().map(|error| Refusal {
            error: anyhow!("{error} {}", rejection.unwrap_or_default()),
            is_rejection: rejection.is_some(),
        }))
    }

    /// Removes every object that the latest commit does not need.
    pub fn prune(&self) -> Result<()> {
        // A git that was killed leaves marks that protect its packs.
        let packs = disk::children(&self.folder.join("objects/pack"))?;
        packs
            .iter()
            .filter(|path| path.extension().is_some_and(|end| end == "keep"))
            .try_for_each(std::fs::remove_file)?;
        let settings = "-c gc.writeCommitGraph=false -c repack.writeBitmaps=false";
        self.run(&format!("{settings} gc --quiet --force --prune=now"), &[]).map(drop)
    }
}

/// Returns its output, or what it said as the error.
fn finish(child: Child) -> Result<String> {
    outcome(&child.wait_with_output()?)
}

fn outcome(output: &std::process::Output) -> Result<String> {
    if output.status.success() {
        return Ok(text::from_program(&output.stdout).into_owned());
    }
    let said = text::from_program(&output.stderr);
    let lines =
        said.lines().filter(|line| !line.starts_with("hint:")).collect::<Vec<_>>().join(" ");
    Err(anyhow!("git says: {}", text::excerpt(&lines, 400)))
}

/// A git that answers requests one by one.
struct Pipes {
    child: Option<Child>,
    requests: BufWriter<ChildStdin>,
    answers: BufReader<ChildStdout>,
}

impl Pipes {
    fn to(mut child: Child) -> Result<Self> {
        let (requests, answers) =
            child.stdin.take().zip(child.stdout.take()).context("no pipes to git")?;
        Ok(Self {
            child: Some(child),
            requests: BufWriter::new(requests),
            answers: BufReader::new(answers),
        })
    }

    /// Returns the first line of the answer. An error of git's is no I/O error of ours, which a
    /// closed pipe would pass for.
    fn ask(&mut self, request: &[&[u8]]) -> Result<String> {
        let mut line = String::new();
        let mut exchange = || {
            request.iter().try_for_each(|bytes| self.requests.write_all(bytes))?;
            self.requests.flush()?;
            self.answers.read_line(&mut line)
        };
        match exchange() {
            Ok(1..) => Ok(line.trim_end().to_owned()),
            _ => Err(self
                .child
                .take()
                .and_then(|child| finish(child).err())
                .unwrap_or_else(|| anyhow!("git stopped early"))),
        }
    }
}

impl Drop for Pipes {
    fn drop(&mut self) {
        if let Some(child) = &mut self.child {
            let _ = child.kill();
            let _ = child.wait();
        }
    }
}

/// Reads files from git, which is started for the first.
pub struct Blobs {
    git: Git,
    pipes: Option<Pipes>,
}

impl Blobs {
    pub fn of(git: &Git) -> Self {
        Self { git: git.clone(), pipes: None }
    }

    /// `None` for one that is over the limit, or is no file.
    pub fn read(&mut self, name: &str, limit: u64) -> Result<Option<Vec<u8>>> {
        self.ask(name, limit)?.with_context(|| format!("git has lost the object {name}"))
    }

    /// For an old version, which goes when the history is replaced.
    pub fn read_if_there(&mut self, name: &str) -> Result<Option<Vec<u8>>> {
        Ok(if name.is_empty() { None } else { self.ask(name, u64::MAX)?.flatten() })
    }

    fn ask(&mut self, name: &str, limit: u64) -> Result<Option<Option<Vec<u8>>>> {
        let pipes = match &mut self.pipes {
            Some(pipes) => pipes,
            None => self.pipes.insert(Pipes::to(self.git.start("cat-file --batch", &[])?)?),
        };
        let header = pipes.ask(&[name.as_bytes(), b"\n"])?;
        let Some(length) = header.rsplit(' ').next().and_then(|length| length.parse::<u64>().ok())
        else {
            return Ok(None);
        };
        let is_wanted = length <= limit && header.contains(" blob ");
        let mut bytes = vec![0; if is_wanted { length as usize } else { 0 }];
        pipes.answers.read_exact(&mut bytes)?;
        io::copy(
            &mut pipes.answers.by_ref().take(length + 1 - bytes.len() as u64),
            &mut io::sink(),
        )?;
        Ok(Some(is_wanted.then_some(bytes)))
    }
}

pub struct Commit(Pipes);

impl Commit {
    /// Stores the bytes, and returns git's name for them.
    pub fn add_blob(&mut self, bytes: &[u8]) -> Result<String> {
        self.0.ask(&[
            format!("blob\nmark :1\ndata {}\n", bytes.len()).as_bytes(),
            bytes,
            b"\nget-mark :1\n",
        ])
    }

    /// `files` are changes to the parent's, or with `is_whole` all that there are. Each has its
    /// blob, or `None` if it goes. Returns the commit's name.
    pub fn finish<'a>(
        mut self,
        parent: Option<&str>,
        is_whole: bool,
        files: impl Iterator<Item = (&'a str, Option<&'a str>)>,
        seconds: i64,
    ) -> Result<String> {
        let mut script = format!(
            "reset {TRACKING}\ncommit {TRACKING}\nmark :1\ncommitter klaus-hook <klaus-hook@localhost> {seconds} +0000\ndata 5\nSync\n"
        );
        script.extend(parent.map(|parent| format!("from {parent}\n")));
        script += if is_whole { "deleteall\n" } else { "" };
        // The name of a synced file has no quote and no backslash.
        script.extend(files.map(|(name, blob)| {
            blob.map_or_else(
                || format!("D \"{name}\"\n"),
                |blob| format!("M 100644 {blob} \"{name}\"\n"),
            )
        }));
        let commit = self.0.ask(&[script.as_bytes(), b"\nget-mark :1\ndone\n"])?;
        self.0.child.take().map(finish).transpose()?;
        Ok(commit)
    }
}
