//! The remote's branch, plain or encrypted, as files that can be listed, read and changed.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail};

use super::archives::{self, MORE, Members, SEAL};
use super::base::Base;
use super::files::SyncedFile;
use super::git::{BRANCH, Git, TreeEntry};
use super::key::Key;
use super::objects::{Blobs, Commit};
use crate::text;

/// The one file that says that the branch is ours, and in which format.
const MARKER: &str = "klaus-sync";
const PLAIN_MARKER: &str = "format 2\nplain\n";
const ENCRYPTED_MARKER: &str = "format 2\nencrypted\n";
const KEY_FILE: &str = "key.age";

/// A large push is split, since an archive is read whole for any one of its files.
const ARCHIVE_BYTES: usize = 1 << 20;
const MOST_ARCHIVE_BYTES: u64 = 80 << 20;
/// A file that has grown this often is sent whole again, so that reading it stays quick.
const MOST_PIECES: usize = 64;

/// The blobs that hold a file: its own, or the archives that have its pieces.
pub type Location = Vec<String>;

#[derive(Clone, Copy, PartialEq)]
pub enum Layout {
    /// The remote has no such branch.
    Empty,
    Plain,
    Encrypted,
}

pub struct Branch {
    pub tip: Option<String>,
    pub layout: Layout,
    /// Empty until [`Self::list_files`].
    pub files: BTreeMap<String, Location>,
    /// The names of what is no part of a memory, each with the reason.
    pub strays: Vec<(String, &'static str)>,
    tree: Vec<TreeEntry>,
    blobs: Blobs,
    key: Option<Key>,
    /// Files are read in the order of their names, so the next is mostly in the same archive.
    last_opened: Option<(String, Members)>,
}

impl Branch {
    /// A branch that is not ours is refused.
    pub fn at(git: &Git, tip: Option<String>) -> Result<Self> {
        let mut branch = Self {
            tree: tip.as_deref().map(|tip| git.list(tip)).transpose()?.unwrap_or_default(),
            tip,
            layout: Layout::Empty,
            files: BTreeMap::new(),
            strays: Vec::new(),
            blobs: Blobs::of(git),
            key: None,
            last_opened: None,
        };
        if branch.tip.is_some() {
            branch.layout = branch.read_marker()?;
        }
        Ok(branch)
    }

    fn read_marker(&mut self) -> Result<Layout> {
        let marker = self.read_small(MARKER)?;
        match text::decode(&marker).split_whitespace().collect::<Vec<_>>()[..] {
            ["format", "2", "encrypted", ..] => Ok(Layout::Encrypted),
            ["format", "1" | "2", ..] if self.tree.iter().all(|file| file.name != KEY_FILE) => {
                Ok(Layout::Plain)
            }
            ["format", format, ..] if !["1", "2"].contains(&format) => bail!(
                "it is in format {}, and this klaus-hook knows only 1 and 2; upgrade it",
                text::excerpt(format, 20)
            ),
            _ if self.tree.iter().any(|file| file.name == KEY_FILE) => Err(self.altered()),
            _ => {
                let example = self.tree.first().map(|file| text::excerpt(&file.name, 60));
                bail!(
                    "its branch {BRANCH} holds something else{}; delete that branch, or use another remote",
                    example.map_or(String::new(), |name| format!(", such as {name}"))
                )
            }
        }
    }

    /// Empty if there is no such file.
    fn read_small(&mut self, name: &str) -> Result<Vec<u8>> {
        let Some(file) = self.tree.iter().find(|file| file.name == name && file.is_file) else {
            return Ok(Vec::new());
        };
        Ok(self.blobs.read(&file.blob, 1 << 20)?.unwrap_or_default())
    }

    pub fn wrapped_key(&mut self) -> Result<Vec<u8>> {
        self.read_small(KEY_FILE)
    }

    pub fn altered(&self) -> anyhow::Error {
        anyhow::anyhow!(
            "a file on its branch {BRANCH} was altered, swapped or put there by someone without the key, so nothing was taken or sent; undo that commit, or delete the branch and run `klaus-hook sync` on a machine that has joined"
        )
    }

    fn archives(&self) -> impl DoubleEndedIterator<Item = &TreeEntry> {
        self.tree.iter().filter(|file| ![MARKER, KEY_FILE].contains(&&*file.name))
    }

    /// Whether the key's own machines have made every file of the branch, just as it is.
    pub fn is_sealed_by(&mut self, key: &Key) -> Result<bool> {
        let Some(last) = self.archives().next_back() else { return Ok(false) };
        let others = self.tree.iter().filter(|file| file.name != last.name);
        let seal = archives::seal_of(others.map(|file| (&*file.name, &*file.blob)));
        let is_in_order = last.name == archives::name_of(self.archives().count() - 1);
        let blob = last.blob.clone();
        let archive = self.blobs.read(&blob, MOST_ARCHIVE_BYTES)?.unwrap_or_default();
        let Ok(members) = archives::unpack(key, &archive) else { return Ok(false) };
        if !is_in_order || members.get(SEAL) != Some(&seal) {
            return Ok(false);
        }
        (self.key, self.last_opened) = (Some(key.clone()), Some((blob, members)));
        Ok(true)
    }

    /// Of an encrypted branch, only the archives that the base does not know are read.
    pub fn list_files(&mut self, base: &Base) -> Result<()> {
        if self.layout != Layout::Encrypted {
            for TreeEntry { name, blob, is_file } in &self.tree {
                match SyncedFile::named(name) {
                    Some(_) if *is_file => _ = self.files.insert(name.clone(), vec![blob.clone()]),
                    Some(_) => self.strays.push((name.clone(), "it is not a plain file")),
                    None if name == MARKER => {}
                    None => self.strays.push((name.clone(), "it is no part of a memory")),
                }
            }
            return Ok(());
        }
        let mut unread: Vec<_> = self.archives().map(|file| file.blob.clone()).collect();
        if let Some(known) = unread.iter().position(|blob| Some(blob) == base.archive.as_ref()) {
            unread.drain(..=known);
            let known = base.files.iter().map(|(name, it)| (name.clone(), it.location.clone()));
            self.files = known.collect();
        }
        for blob in unread {
            let members = self.open(&blob)?.iter();
            let members: Vec<_> = members.map(|(name, it)| (name.clone(), it.is_empty())).collect();
            for (name, is_gone) in members {
                match name.strip_suffix(MORE) {
                    Some(name) => self.files.entry(name.to_owned()).or_default().push(blob.clone()),
                    None if is_gone || name == SEAL => _ = self.files.remove(&name),
                    None => _ = self.files.insert(name, vec![blob.clone()]),
                }
            }
        }
        Ok(())
    }

    pub fn last_archive(&self) -> Option<String> {
        let last = self.archives().next_back().filter(|_| self.layout == Layout::Encrypted);
        last.map(|file| file.blob.clone())
    }

    fn open(&mut self, blob: &str) -> Result<&Members> {
        if self.last_opened.as_ref().is_none_or(|(opened, _)| opened != blob) {
            let archive = self.blobs.read(blob, MOST_ARCHIVE_BYTES)?.unwrap_or_default();
            let members = archives::unpack(self.key.as_ref().context("no key")?, &archive)?;
            self.last_opened = Some((blob.to_owned(), members));
        }
        Ok(&self.last_opened.get_or_insert_default().1)
    }

    /// `None` if the branch has no such file, or one that is over the limit.
    pub fn read(&mut self, file: &SyncedFile) -> Result<Option<Vec<u8>>> {
        self.files.get(&file.name).cloned().map_or(Ok(None), |it| self.read_at(file, &it))
    }

    pub fn read_at(&mut self, file: &SyncedFile, at: &Location) -> Result<Option<Vec<u8>>> {
        if self.layout != Layout::Encrypted {
            return at.first().map_or(Ok(None), |blob| self.blobs.read(blob, file.limit_bytes()));
        }
        let mut bytes = Vec::new();
        for blob in at {
            let members = self.open(blob)?;
            let piece = members.get(&file.name).or(members.get(&(file.name.clone() + MORE)));
            bytes.extend(piece.context("an archive lacks one of its files")?);
        }
        Ok(Some(bytes))
    }
}

/// The commit that is being made.
pub struct Push<'a> {
    commit: Commit,
    /// `None` for plain text.
    key: Option<&'a Key>,
    /// It has every file, and keeps none of the branch's.
    is_whole: bool,
    /// The blob of each file that the commit changes. `None` for one that goes.
    tree: BTreeMap<String, Option<String>>,
    /// The number of the next archive.
    next: usize,
    unpacked: Members,
    /// Where each file that was added now lies. An empty location stands for one that is gone.
    pub locations: BTreeMap<String, Location>,
    pub last_archive: Option<String>,
}

impl<'a> Push<'a> {
    pub fn onto(git: &Git, branch: &Branch, key: Option<&'a Key>, is_whole: bool) -> Result<Self> {
        Ok(Self {
            commit: Commit::begin(git)?,
            key,
            is_whole,
            tree: BTreeMap::new(),
            next: if is_whole { 0 } else { branch.archives().count() },
            unpacked: Members::new(),
            locations: BTreeMap::new(),
            last_archive: None,
        })
    }

    /// `old` is the branch's version, and `new` is `None` for a file that goes.
    pub fn add(
        &mut self,
        name: &str,
        old: Option<(&Location, &[u8])>,
        new: Option<&[u8]>,
    ) -> Result<()> {
        if self.key.is_none() {
            let blob = new.map(|bytes| self.commit.add_blob(bytes)).transpose()?;
            self.locations.insert(name.to_owned(), Vec::from_iter(blob.clone()));
            self.tree.insert(name.to_owned(), blob);
            return Ok(());
        }
        let new = new.unwrap_or_default();
        let old = old.filter(|(pieces, _)| !self.is_whole && pieces.len() < MOST_PIECES);
        let (member, location, bytes) =
            match old.and_then(|(pieces, old)| Some((pieces, new.strip_prefix(old)?))) {
                Some((pieces, more)) => (format!("{name}{MORE}"), pieces.clone(), more),
                None => (name.to_owned(), Location::new(), new),
            };
        self.locations.insert(name.to_owned(), location);
        self.unpacked.insert(member, bytes.to_vec());
        let is_full = self.unpacked.values().map(Vec::len).sum::<usize>() >= ARCHIVE_BYTES;
        if is_full { self.close_archive() } else { Ok(()) }
    }

    fn close_archive(&mut self) -> Result<()> {
        let members = std::mem::take(&mut self.unpacked);
        let blob = self.commit.add_blob(&archives::pack(self.key.context("no key")?, &members)?)?;
        for (member, _) in members.iter().filter(|(_, bytes)| !bytes.is_empty()) {
            if let Some(location) = self.locations.get_mut(member.trim_end_matches(MORE)) {
                location.push(blob.clone());
            }
        }
        self.tree.insert(archives::name_of(self.next), Some(blob.clone()));
        self.next += 1;
        self.last_archive = Some(blob);
        Ok(())
    }

    /// Returns the commit's name.
    pub fn finish(
        &mut self,
        branch: &Branch,
        parent: Option<&str>,
        seconds: i64,
    ) -> Result<String> {
        let marker = if self.key.is_some() { ENCRYPTED_MARKER } else { PLAIN_MARKER };
        self.tree.insert(MARKER.to_owned(), Some(self.commit.add_blob(marker.as_bytes())?));
        if let Some(key) = self.key {
            self.tree.insert(KEY_FILE.to_owned(), Some(self.commit.add_blob(&key.wrapped)?));
            let kept = branch.tree.iter().filter(|_| !self.is_whole);
            let mut all: BTreeMap<_, _> = kept.map(|file| (&*file.name, &*file.blob)).collect();
            all.extend(self.tree.iter().filter_map(|(name, it)| Some((&**name, it.as_deref()?))));
            self.unpacked.insert(SEAL.to_owned(), archives::seal_of(all.into_iter()));
            self.close_archive()?;
        }
        // A commit's time would show the days on which the person worked.
        let seconds = if self.key.is_some() { 0 } else { seconds };
        let files = self.tree.iter().map(|(name, blob)| (&**name, blob.as_deref()));
        self.commit.finish(parent, self.is_whole, files, seconds)
    }
}
