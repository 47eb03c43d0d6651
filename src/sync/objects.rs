//! Reads blobs from our git folder, and writes commits to it, each through one git that keeps running.

use std::io::{self, BufRead, BufReader, BufWriter, Read, Write};
use std::process::{Child, ChildStdin, ChildStdout};

use anyhow::{Context, Result, anyhow, bail};

use super::git::{Git, TRACKING, finish};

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
            for bytes in request.iter() {
                self.requests.write_all(bytes)?;
            }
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
        let pipes = match &mut self.pipes {
            Some(pipes) => pipes,
            None => self.pipes.insert(Pipes::to(self.git.start("cat-file --batch", &[])?)?),
        };
        let header = pipes.ask(&[name.as_bytes(), b"\n"])?;
        let Some(length) = header.rsplit(' ').next().and_then(|length| length.parse::<u64>().ok())
        else {
            bail!("git has lost the object {name}");
        };
        let is_wanted = length <= limit && header.contains(" blob ");
        let mut bytes = vec![0; if is_wanted { length as usize } else { 0 }];
        pipes.answers.read_exact(&mut bytes)?;
        io::copy(
            &mut pipes.answers.by_ref().take(length + 1 - bytes.len() as u64),
            &mut io::sink(),
        )?;
        Ok(is_wanted.then_some(bytes))
    }
}

pub struct Commit(Pipes);

impl Commit {
    pub fn begin(git: &Git) -> Result<Self> {
        Pipes::to(git.start("fast-import --quiet --force --done --depth=0", &[])?).map(Self)
    }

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
        &mut self,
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
