//! Machines that have the real `git`, and a bare repository between them.

use std::path::PathBuf;

use super::*;

pub const BRANCH: &str = "klaus-memory";

pub fn on_path(tool: &str) -> PathBuf {
    let path = std::env::var_os("PATH").unwrap();
    let found =
        std::env::split_paths(&path).map(|folder| folder.join(tool)).find(|path| path.is_file());
    found.unwrap_or_else(|| panic!("these tests need {tool}"))
}

pub fn machine() -> Sandbox {
    let sandbox = Sandbox::new().with("GIT_CONFIG_NOSYSTEM", "1");
    std::os::unix::fs::symlink(on_path("git"), sandbox.root.join("bin/git")).unwrap();
    sandbox
}

/// A machine in a repository that has one commit on `main`.
pub fn repository() -> Sandbox {
    let mut sandbox = machine();
    sandbox.clone_at("app", "https://example.com/acme/app");
    sandbox.git(&["checkout", "--quiet", "-b", "main"]);
    sandbox.write("app/README.md", "The first line of a small application.\n");
    sandbox.commit("Start");
    sandbox
}

impl Sandbox {
    pub fn try_git(&self, arguments: &[&str]) -> std::process::Output {
        let identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"];
        let mut git = self.program(self.root.join("bin/git"), &[&identity, arguments].concat());
        let now = format!("{} +0000", self.now().as_second());
        git.env("GIT_AUTHOR_DATE", &now).env("GIT_COMMITTER_DATE", &now).output().unwrap()
    }

    #[track_caller]
    pub fn git(&self, arguments: &[&str]) -> String {
        let output = self.try_git(arguments);
        assert!(output.status.success(), "{output:?}");
        String::from_utf8_lossy(&output.stdout).into_owned()
    }

    /// Goes into a new repository with this origin.
    pub fn clone_at(&mut self, folder: &str, url: &str) {
        self.cd(folder);
        self.git(&["init", "--quiet"]);
        self.git(&["remote", "add", "origin", url]);
    }

    /// Commits every change, at the sandbox's time, and returns the hash.
    pub fn commit(&self, subject: &str) -> String {
        self.wait(60_000);
        self.git(&["add", "--all"]);
        self.git(&["commit", "--quiet", "--allow-empty", "--message", subject]);
        self.git(&["rev-parse", "HEAD"]).trim().to_owned()
    }

    #[track_caller]
    pub fn sync(&self) -> String {
        self.ok(&["sync"])
    }

    /// Every object of our own git folder, reachable or not.
    pub fn git_objects(&self) -> String {
        let folder = self.path(".klausbot/state/sync.git");
        if folder.exists() {
            self.git(&["--git-dir", &text(&folder), "cat-file", "--batch-all-objects", "--batch"])
        } else {
            String::new()
        }
    }
}

pub struct Remote {
    /// Where somebody else works on the repository.
    pub owner: Sandbox,
    pub url: String,
}

impl Remote {
    pub fn new() -> Self {
        let owner = machine();
        let url = text(&owner.path("remote.git"));
        owner.git(&["init", "--quiet", "--bare", &url]);
        Self { owner, url }
    }

    /// A machine that has synced once.
    pub fn join(&self) -> Sandbox {
        let sandbox = machine();
        sandbox.ok(&["sync", &self.url]);
        sandbox
    }

    pub fn git(&self, arguments: &[&str]) -> String {
        self.owner.git(&[&["--git-dir", &self.url], arguments].concat())
    }

    /// All that the branch has ever had.
    pub fn history(&self) -> String {
        self.git(&["log", "--patch", "--text", BRANCH])
    }

    /// Pushes a commit that was made by hand in the owner's folder.
    pub fn tamper(&self, change: impl FnOnce(&Sandbox)) {
        self.owner.git(&["init", "--quiet"]);
        if self.owner.try_git(&["fetch", &self.url, BRANCH]).status.success() {
            self.owner.git(&["reset", "--hard", "FETCH_HEAD"]);
        }
        change(&self.owner);
        self.owner.git(&["add", "--all", "--force"]);
        self.owner.git(&["commit", "--quiet", "--message", "by hand"]);
        self.owner.git(&["push", "--quiet", &self.url, &format!("HEAD:refs/heads/{BRANCH}")]);
    }
}
