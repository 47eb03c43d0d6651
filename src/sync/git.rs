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
    core.fsmonitor=false gc.auto=0 maintenance.auto=false init.defaultObjectFormat=sha1 \
    init.defaultRefFormat=files fetch.writeCommitGraph=false push.pushOption= \
    core.ignoreCase=false";

pub struct Git {
    program: PathBuf,
    folder: PathBuf,
    remote: String,
    /// Nobody is there to type a password.
    is_unattended: bool,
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
        if !git.folder.join("ready").exists() {
            git.discard();
            platform::create_private_folder(&git.folder)?;
            git.run("init --quiet --bare --template= --shared=0600", &[])?;
            platform::open_options().write(true).create(true).open(git.folder.join("ready"))?;
        }
        // Only one sync runs at a time, so a lock is what a killed git left.
        for name in [&format!("{TRACKING}.lock"), "packed-refs.lock"] {
            let _ = std::fs::remove_file(git.folder.join(name));
        }
        Ok(git)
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

    fn run(&self, words: &str, operands: &[&str]) -> Result<String> {
        finish(self.start(words, operands)?)
    }

    /// Returns the branch's commit, if the remote has the branch.
    pub fn fetch(&self) -> Result<Option<String>> {
        // With a pattern, a branch that is not there is no error.
        let refspec = format!("+refs/heads/{BRANCH}*:{TRACKING}*");
        let flags = "--quiet --prune --no-prune-tags --no-tags --no-write-fetch-head --recurse-submodules=no";
        let fetch = || self.run(&format!("fetch {flags} --"), &[&self.remote, &refspec]);
        match fetch() {
            // The git of a sync that was killed can still be at work, and move the ref under ours.
            Err(error) if error.to_string().contains(TRACKING) => fetch(),
            result => result,
        }?;
        // Asking git would cost another process, and a fetch leaves a ref that it writes as a file.
        let tip = match std::fs::read_to_string(self.folder.join(TRACKING)) {
            Ok(tip) => tip,
            Err(_) => self.run("for-each-ref --format=%(objectname)", &[TRACKING])?,
        };
        Ok(Some(tip.trim().to_owned()).filter(|tip| !tip.is_empty()))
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

    pub fn blobs(&self) -> Result<Blobs> {
        Pipes::to(self.start("cat-file --batch", &[])?).map(Blobs)
    }

    pub fn commit(&self) -> Result<Commit> {
        Pipes::to(self.start("fast-import --quiet --force --done --depth=0", &[])?).map(Commit)
    }

    /// It lands only if the branch is still at `tip`, and need not descend from that.
    pub fn push(&self, commit: &str, tip: Option<&str>) -> Result<()> {
        let lease = format!("--force-with-lease=refs/heads/{BRANCH}:{}", tip.unwrap_or_default());
        let flags = "--quiet --no-verify --no-signed --no-follow-tags --recurse-submodules=no";
        let refspec = format!("{commit}:refs/heads/{BRANCH}");
        self.run(&format!("push {flags}"), &[&lease, "--", &self.remote, &refspec]).map(drop)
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
    let output = child.wait_with_output()?;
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

pub struct Blobs(Pipes);

impl Blobs {
    /// `None` for one that is over the limit, or is no file.
    pub fn read(&mut self, name: &str, limit: u64) -> Result<Option<Vec<u8>>> {
        let header = self.0.ask(&[name.as_bytes(), b"\n"])?;
        let Some(length) = header.rsplit(' ').next().and_then(|length| length.parse::<u64>().ok())
        else {
            bail!("git has lost the object {name}");
        };
        let is_wanted = length <= limit && header.contains(" blob ");
        let mut bytes = vec![0; if is_wanted { length as usize } else { 0 }];
        self.0.answers.read_exact(&mut bytes)?;
        io::copy(
            &mut self.0.answers.by_ref().take(length + 1 - bytes.len() as u64),
            &mut io::sink(),
        )?;
        Ok(is_wanted.then_some(bytes))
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
