//! Runs the `git` program, on a bare folder of our own. Only plumbing is used, which no setting for
//! line ends, filters, signing or a user's name affects. The person's config is still read, since
//! it has their credentials, proxies and short names for remotes.

use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use anyhow::{Context, Result, anyhow, bail};
use itertools::Itertools;

use super::PASSPHRASE_VARIABLE;
use crate::home::disk;
use crate::trace::trace;
use crate::{platform, text};

pub const BRANCH: &str = "klaus-memory";
/// The remote's branch as it was fetched, or the commit that is being pushed.
pub const TRACKING: &str = "refs/klaus/memory";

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
    pub fn start(&self, words: &str, operands: &[&str]) -> Result<Child> {
        let mut command = Command::new(&self.program);
        command
            .arg("--git-dir")
            .arg(&self.folder)
            .args(SETTINGS.split(' ').flat_map(|setting| ["-c", setting]));
        // People choose their ssh key by `includeIf "hasconfig:remote.*.url:…"`, which needs this.
        command.args(["-c", &format!("remote.klaus-hook.url={}", self.remote)]);
        for name in FOREIGN_VARIABLES.split(' ').chain([PASSPHRASE_VARIABLE]) {
            command.env_remove(name);
        }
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

    /// In the order of the names.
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
            let line = text::from_bytes(line);
            let (fields, name) = line.split_once('\t')?;
            Some(TreeEntry {
                name: name.to_owned(),
                blob: fields.rsplit(' ').next()?.to_owned(),
                is_file: fields.starts_with("100"),
            })
        };
        Ok(listing.split(|byte| *byte == 0).filter_map(parse).collect())
    }

    /// It lands only if the branch is still at `tip`, and need not descend from that.
    pub fn push(&self, commit: &str, tip: Option<&str>) -> Result<Option<Refusal>> {
        let lease = format!("--force-with-lease=refs/heads/{BRANCH}:{}", tip.unwrap_or_default());
        let words =
            "push --porcelain --no-verify --no-signed --no-follow-tags --recurse-submodules=no";
        let output = self
            .start(words, &[&lease, "--", &self.remote, &format!("{commit}:refs/heads/{BRANCH}")])?
            .wait_with_output()?;
        let report = text::from_bytes(&output.stdout).into_owned();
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
        for mark in packs.iter().filter(|path| path.extension().is_some_and(|end| end == "keep")) {
            std::fs::remove_file(mark)?;
        }
        let settings = "-c gc.writeCommitGraph=false -c repack.writeBitmaps=false";
        self.run(&format!("{settings} gc --quiet --force --prune=now"), &[]).map(drop)
    }
}

/// Returns its output, or what it said as the error.
pub fn finish(child: Child) -> Result<String> {
    outcome(&child.wait_with_output()?)
}

fn outcome(output: &std::process::Output) -> Result<String> {
    if output.status.success() {
        return Ok(text::from_bytes(&output.stdout).into_owned());
    }
    let said = text::from_bytes(&output.stderr);
    let lines = said.lines().filter(|line| !line.starts_with("hint:")).join(" ");
    Err(anyhow!("git says: {}", text::excerpt(&lines, 400)))
}
