//! Machines that have the real `git`, and a bare repository between them.

use std::io::Read;
use std::path::PathBuf;

use super::*;

pub const BRANCH: &str = "klaus-memory";
pub const PASSPHRASE_VARIABLE: &str = "KLAUS_SYNC_PASSPHRASE";
pub const PASSPHRASE: &str = "correct horse";

pub fn on_path(tool: &str) -> PathBuf {
    let path = std::env::var_os("PATH").unwrap();
    let found =
        std::env::split_paths(&path).map(|folder| folder.join(tool)).find(|path| path.is_file());
    found.unwrap_or_else(|| panic!("these tests need {tool}"))
}

pub fn machine() -> Sandbox {
    let sandbox = Sandbox::new()
        .with("GIT_CONFIG_NOSYSTEM", "1")
        .with(PASSPHRASE_VARIABLE, PASSPHRASE)
        .with("KLAUS_TEST_WORK_FACTOR", "2");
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

    /// Every object of our own git folder, reachable or not, and decrypted.
    pub fn git_objects(&self) -> String {
        let folder = text(&self.path(".klausbot/state/sync.git"));
        if Path::new(&folder).exists() {
            readable(&self.blobs(&folder, None))
        } else {
            String::new()
        }
    }

    /// Those that `rev-list` reaches with these arguments, or else all.
    fn blobs(&self, folder: &str, reached_by: Option<&[&str]>) -> Vec<Vec<u8>> {
        let git = |arguments: &[&str]| {
            self.program(self.root.join("bin/git"), &[&["--git-dir", folder], arguments].concat())
        };
        let mut cat = git(&["cat-file", "--batch", "--batch-all-objects"]);
        if let Some(arguments) = reached_by {
            let list = [&["rev-list", "--objects", "--no-object-names"], arguments].concat();
            let mut listing = git(&list).spawn().unwrap();
            cat = git(&["cat-file", "--batch"]);
            cat.stdin(listing.stdout.take().unwrap());
            std::thread::spawn(move || listing.wait());
        }
        let output = cat.output().unwrap().stdout;
        let (mut rest, mut objects) = (&output[..], Vec::new());
        while let Some(end) = rest.iter().position(|byte| *byte == b'\n') {
            let header = String::from_utf8_lossy(&rest[..end]);
            let length: usize = header.rsplit(' ').next().unwrap().parse().unwrap();
            objects.push(rest[end + 1..][..length].to_vec());
            rest = &rest[end + length + 2..];
        }
        objects
    }
}

/// The text of git objects, with that of each archive which a key among them opens.
fn readable(objects: &[Vec<u8>]) -> String {
    let mut passphrase = age::scrypt::Identity::new(PASSPHRASE.into());
    passphrase.set_max_work_factor(18);
    let opened = objects.iter().filter_map(|object| age::decrypt(&passphrase, object).ok());
    let keys: Vec<age::x25519::Identity> =
        opened.map(|key| String::from_utf8(key).unwrap().trim().parse().unwrap()).collect();
    let mut all = Vec::new();
    for object in objects {
        match keys.iter().find_map(|key| age::decrypt(key, object).ok()) {
            Some(tar) => _ = flate2::read::GzDecoder::new(&tar[..]).read_to_end(&mut all).unwrap(),
            None => all.extend(object),
        }
    }
    String::from_utf8_lossy(&all).into_owned()
}

pub struct Remote {
    /// Where somebody else works on the repository.
    pub owner: Sandbox,
    pub url: String,
    pub is_plain: bool,
}

impl Remote {
    pub fn new() -> Self {
        let owner = machine();
        let url = text(&owner.path("remote.git"));
        owner.git(&["init", "--quiet", "--bare", &url]);
        Self { owner, url, is_plain: false }
    }

    /// Its machines join with `--plain`.
    pub fn plain() -> Self {
        Self { is_plain: true, ..Self::new() }
    }

    pub fn sync_arguments(&self) -> Vec<&str> {
        ["sync", &self.url].into_iter().chain(self.is_plain.then_some("--plain")).collect()
    }

    /// A machine that has synced once.
    pub fn join(&self) -> Sandbox {
        let sandbox = machine();
        sandbox.ok(&self.sync_arguments());
        sandbox
    }

    pub fn git(&self, arguments: &[&str]) -> String {
        self.owner.git(&[&["--git-dir", &self.url], arguments].concat())
    }

    /// All that the branch has ever had, decrypted.
    pub fn history(&self) -> String {
        readable(&self.owner.blobs(&self.url, Some(&[BRANCH])))
    }

    /// What someone without the passphrase can read of that.
    pub fn visible(&self) -> String {
        String::from_utf8_lossy(&self.owner.blobs(&self.url, Some(&[BRANCH])).concat()).into_owned()
    }

    pub fn tip(&self) -> Option<String> {
        let tip = self.owner.try_git(&["--git-dir", &self.url, "rev-parse", "--verify", BRANCH]);
        tip.status.success().then(|| String::from_utf8_lossy(&tip.stdout).trim().to_owned())
    }

    pub fn reset_to(&self, commit: &str) {
        self.git(&["update-ref", &format!("refs/heads/{BRANCH}"), commit]);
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
