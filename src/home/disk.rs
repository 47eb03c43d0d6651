//! Every change to a file goes through here, so that a dry run is the real code with the writes
//! held back.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::fs::{self, File, OpenOptions};
use std::io::{self, ErrorKind, Read, Seek, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use tempfile::NamedTempFile;

use crate::list::map_on_threads;
use crate::trace::OrTrace;
use crate::{platform, text};

/// Starts the name of a rewrite in progress. One is left behind only by a process that was killed.
const TEMPORARY: &str = ".klaus-tmp-";

const MOST_LINKS: usize = 40;

/// Most of a rewrite is waiting for the disk, and files that are synced together share one wait.
const FILES_AT_ONCE: usize = 8;

#[derive(Default)]
pub struct Disk {
    /// In a dry run, what would have been written.
    plan: Option<RefCell<Vec<Planned>>>,
}

pub struct Planned {
    pub action: &'static str,
    pub path: PathBuf,
    pub bytes: Vec<u8>,
}

impl Disk {
    pub fn new(dry_run: bool) -> Self {
        Self { plan: dry_run.then(RefCell::default) }
    }

    pub fn is_dry_run(&self) -> bool {
        self.plan.is_some()
    }

    pub fn take_plan(&self) -> Vec<Planned> {
        self.plan.as_ref().map(RefCell::take).unwrap_or_default()
    }

    pub fn has_planned_removal(&self, path: &Path) -> bool {
        let is_removal = |planned: &Planned| planned.action == "remove" && planned.path == path;
        self.plan.as_ref().is_some_and(|plan| plan.borrow().iter().any(is_removal))
    }

    /// Whether this is a dry run, in which case the write is noted and must not be made.
    fn holds_back(&self, action: &'static str, path: &Path, bytes: &[u8]) -> bool {
        let Some(plan) = &self.plan else { return false };
        plan.borrow_mut().push(Planned { action, path: path.to_owned(), bytes: bytes.to_vec() });
        true
    }

    /// `None` if there is no such file. A dry run reads what it would have written.
    pub fn read(&self, path: &Path) -> Result<Option<Vec<u8>>> {
        if let Some(plan) = &self.plan
            && let Some(planned) = plan
                .borrow()
                .iter()
                .rfind(|planned| planned.action == "write" && planned.path == path)
        {
            return Ok(Some(planned.bytes.clone()));
        }
        let Some((file, length)) = open(path)? else { return Ok(None) };
        read_all(file, length).map(Some).with_context(|| cannot("read", path))
    }

    pub fn read_text(&self, path: &Path) -> Result<Option<String>> {
        Ok(self.read(path)?.map(|bytes| text::decode(&bytes).into_owned()))
    }

    /// Replaces the file in one step. A link stays a link, and the mode stays the mode.
    pub fn replace(&self, path: &Path, bytes: &[u8]) -> Result<()> {
        if self.holds_back("write", path, bytes) {
            return Ok(());
        }
        platform::sync_folder(&Staged::synced(path, bytes)?.put_in_place()?).or_trace();
        Ok(())
    }

    /// The same for a file that is not valid text, once the caller has made sense of its bytes.
    pub fn replace_converted(&self, path: &Path, bytes: &[u8]) -> Result<()> {
        let staged = Staged::synced_unchecked(path, bytes)?;
        platform::sync_folder(&staged.put_in_place()?).or_trace();
        Ok(())
    }

    /// Replaces several files, each in one step.
    pub fn replace_each(&self, files: &[(PathBuf, String)]) -> Result<()> {
        let files =
            files.iter().filter(|(path, new)| !self.holds_back("write", path, new.as_bytes()));
        let stage = |(path, new): &&(PathBuf, String)| Staged::synced(path, new.as_bytes());
        let mut folders = BTreeSet::new();
        for staged in map_on_threads(FILES_AT_ONCE, &Vec::from_iter(files), stage)? {
            folders.insert(staged?.put_in_place()?);
        }
        for folder in folders {
            platform::sync_folder(&folder).or_trace();
        }
        Ok(())
    }

    /// Like [`Self::replace`] without the sync, for a file that can be made again if a power cut
    /// empties it.
    pub fn refresh(&self, path: &Path, bytes: &[u8]) -> Result<()> {
        if self.holds_back("write", path, bytes) {
            return Ok(());
        }
        let staged = Staged::write(path, bytes).with_context(|| cannot("write", path))?;
        // After a swap the temporary name has the old version, which dropping it removes.
        if !platform::swap(staged.temporary.path(), &staged.target) {
            staged.put_in_place()?;
        }
        Ok(())
    }

    /// Adds text on a new line. It is added whole or not at all.
    pub fn append(&self, path: &Path, title: &str, text: &str) -> Result<()> {
        if text.is_empty() { Ok(()) } else { self.append_pieces(path, title, &[text], |_, _| {}) }
    }

    /// The same for a text in pieces, each of which takes one write. `announce` is told the offset and
    /// length of the whole just before those are made.
    pub fn append_pieces(
        &self,
        path: &Path,
        title: &str,
        pieces: &[&str],
        announce: impl FnOnce(u64, u64),
    ) -> Result<()> {
        let Some((&first, rest)) = pieces.split_first() else { return Ok(()) };
        if self.is_dry_run() {
            self.holds_back("append to", path, pieces.concat().as_bytes());
            return Ok(());
        }
        let open = || create(path, platform::open_options().read(true).append(true));
        let append = || {
            let mut file = open()?;
            if !can_be_read_in_pieces(&mut file)? {
                // Text is added as UTF-8, so the rest has to become that first. Windows may refuse to
                // replace a file that is open.
                drop(file);
                self.replace(path, self.read_text(path)?.unwrap_or_default().as_bytes())?;
                file = open()?;
            }
            let length = file.metadata()?.len();
            let lead = if length == 0 { title } else { missing_line_end(&file, length)? };
            let joined = (!lead.is_empty()).then(|| format!("{lead}{first}"));
            let mut pieces =
                [joined.as_deref().unwrap_or(first)].into_iter().chain(rest.iter().copied());
            announce(length, pieces.clone().map(str::len).sum::<usize>() as u64);
            let written = pieces.try_for_each(|piece| file.write_all(piece.as_bytes()));
            let written = written.inspect_err(|_| {
                // Windows lets a file that is open for appending do nothing else.
                platform::open_options()
                    .write(true)
                    .open(path)
                    .and_then(|file| file.set_len(length))
                    .or_trace();
            });
            anyhow::Ok(written?)
        };
        append().with_context(|| cannot("write", path))
    }

    /// Overwrites a file of `state/` in place, which is far cheaper than replacing it. A kill can
    /// leave it mixed.
    pub fn cache(&self, path: &Path, bytes: &[u8]) -> Result<()> {
        let overwrite = || {
            let mut file = create(path, platform::open_options().write(true))?;
            file.write_all(bytes)?;
            if file.metadata()?.len() > bytes.len() as u64 {
                file.set_len(bytes.len() as u64)
            } else {
                Ok(())
            }
        };
        if self.is_dry_run() { Ok(()) } else { overwrite().with_context(|| cannot("write", path)) }
    }

    pub fn remove(&self, path: &Path) -> Result<()> {
        if self.holds_back("remove", path, &[]) {
            return Ok(());
        }
        absent_as_none(fs::remove_file(path)).map(drop).with_context(|| cannot("remove", path))
    }
}

pub fn cannot(verb: &str, path: &Path) -> String {
    format!("cannot {verb} {}", path.display())
}

/// Takes the file's bytes. The error names the first line that is no text.
pub fn ensure_valid(path: &Path, bytes: &[u8]) -> Result<()> {
    let Some(line) = text::first_invalid_line(bytes) else { return Ok(()) };
    bail!(
        "{} line {line} is not valid UTF-8; mend that line, or save the file as UTF-8",
        path.display()
    )
}

fn absent_as_none<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Ok(None)
        }
        other => other.map(Some),
    }
}

/// The file and its length, or `None` if there is no such file.
pub fn open(path: &Path) -> Result<Option<(File, u64)>> {
    let opened =
        absent_as_none(platform::open_regular(path)).with_context(|| cannot("read", path))?;
    Ok(opened.map(|(file, metadata)| (file, metadata.len())))
}

pub fn read_all(file: impl Read, length: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    read_more(file, length, &mut bytes).map(|_| bytes)
}

/// Appends up to `length` bytes, and returns how many. `read_to_end` would feel its way there in
/// several reads.
pub fn read_more(mut file: impl Read, length: u64, bytes: &mut Vec<u8>) -> io::Result<usize> {
    let start = bytes.len();
    let mut got = 0;
    bytes.resize(start + length as usize, 0);
    while got < length as usize
        && let more @ 1.. = file.read(&mut bytes[start + got..])?
    {
        got += more;
    }
    bytes.truncate(start + got);
    Ok(got)
}

/// Visits a file in runs of whole lines. Fresh memory costs more than reading does, so one small
/// buffer serves.
pub fn each_chunk(mut file: impl Read, mut visit: impl FnMut(&[u8])) -> io::Result<()> {
    const CHUNK_BYTES: usize = 16 << 10;
    let mut buffer = vec![0; CHUNK_BYTES];
    let mut filled = 0;
    loop {
        let got = file.read(&mut buffer[filled..])?;
        filled += got;
        let whole = if got == 0 {
            filled
        } else {
            memchr::memrchr(b'\n', &buffer[..filled]).map_or(0, |end| end + 1)
        };
        visit(&buffer[..whole]);
        if got == 0 {
            return Ok(());
        }
        buffer.copy_within(whole..filled, 0);
        filled -= whole;
        buffer.resize(buffer.len().max(2 * filled), 0);
    }
}

pub trait ReadSeek: Read + Seek {}
impl<T: Read + Seek> ReadSeek for T {}

/// A file whose lines can be found in its bytes and then decoded one by one, with its length. That
/// is mostly the file itself, and else a decoded copy in memory. `None` if there is no such file.
pub fn open_by_lines(path: &Path) -> Result<Option<(Box<dyn ReadSeek>, u64)>> {
    let Some((mut file, length)) = open(path)? else { return Ok(None) };
    if can_be_read_in_pieces(&mut file).with_context(|| cannot("read", path))? {
        return Ok(Some((Box::new(file), length)));
    }
    let text = Disk::default().read_text(path)?.unwrap_or_default();
    let length = text.len() as u64;
    Ok(Some((Box::new(io::Cursor::new(text)), length)))
}

fn can_be_read_in_pieces(file: &mut File) -> io::Result<bool> {
    let mut start = [0; text::SAMPLE_BYTES];
    let length = file.read(&mut start)?;
    file.rewind()?;
    Ok(text::can_be_read_in_pieces(&start[..length]))
}

/// The paths in a folder, sorted. A folder that does not exist has none.
pub fn children(folder: &Path) -> Result<Vec<PathBuf>> {
    let list = || {
        let entries = absent_as_none(fs::read_dir(folder))?.into_iter().flatten();
        entries.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()
    };
    let mut paths = list().with_context(|| cannot("list", folder))?;
    paths.sort_unstable_by(|a, b| a.as_os_str().cmp(b.as_os_str()));
    Ok(paths)
}

/// Whether the file is a rewrite in progress, or what a killed process left of one.
pub fn is_temporary(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(TEMPORARY.as_bytes()))
}

/// Runs `attempt`, making the folder first only if that turns out to be needed.
pub fn in_folder<T>(folder: &Path, attempt: impl Fn() -> io::Result<T>) -> io::Result<T> {
    match attempt() {
        Err(error) if error.kind() == ErrorKind::NotFound => {
            platform::create_private_folder(folder).and_then(|()| attempt())
        }
        result => result,
    }
}

pub fn create(path: &Path, options: &mut OpenOptions) -> io::Result<File> {
    let options = &*options.create(true);
    in_folder(path.parent().unwrap_or(path), || options.open(path))
}

fn missing_line_end(file: &File, length: u64) -> io::Result<&'static str> {
    let mut last = [0];
    platform::read_at(file, &mut last, length - 1)?;
    Ok(if last == *b"\n" { "" } else { "\n" })
}

/// A file's next version, which lies beside it until it is put in its place or dropped.
pub(super) struct Staged {
    temporary: NamedTempFile,
    target: PathBuf,
}

impl Staged {
    fn write(path: &Path, bytes: &[u8]) -> Result<Self> {
        let follow = |link: &PathBuf| Some(link.parent()?.join(fs::read_link(link).ok()?));
        let links = std::iter::successors(Some(path.to_owned()), follow);
        let target = links.take(MOST_LINKS).last().unwrap_or_default();
        let folder = target.parent().unwrap_or(&target);
        // Opening it proves that we may write it: a rename would get around a read-only mode.
        let original = absent_as_none(
            platform::open_options().write(true).open(&target).and_then(|file| file.metadata()),
        )?;
        anyhow::ensure!(
            original.as_ref().is_none_or(|original| original.is_file()),
            "not a regular file"
        );
        let create = |path: &Path| platform::open_options().write(true).create_new(true).open(path);
        let mut temporary = in_folder(folder, || {
            tempfile::Builder::new().prefix(TEMPORARY).make_in(folder, create)
        })?;
        temporary.as_file_mut().write_all(bytes)?;
        if let Some(original) = &original {
            platform::copy_access(original, temporary.as_file())?;
        }
        Ok(Self { temporary, target })
    }

    /// Refuses to take the place of a file whose text could not be read, since that would lose it.
    pub fn synced(path: &Path, bytes: &[u8]) -> Result<Self> {
        if path.extension().is_some_and(|end| text::is_among(&end.to_string_lossy(), "md txt toml"))
        {
            ensure_valid(path, &Disk::default().read(path)?.unwrap_or_default())?;
        }
        Self::synced_unchecked(path, bytes)
    }

    fn synced_unchecked(path: &Path, bytes: &[u8]) -> Result<Self> {
        let synced =
            |staged: Self| Ok(platform::sync_file(staged.temporary.as_file()).map(|()| staged)?);
        Self::write(path, bytes).and_then(synced).with_context(|| cannot("write", path))
    }

    pub fn append(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.temporary.write_all(bytes)
    }

    /// `forget` removes every temporary file, since it may hold what was forgotten.
    pub fn is_still_there(&self) -> bool {
        self.temporary.path().exists()
    }

    /// Returns the folder, which must be synced before the change can outlast a power cut.
    pub fn put_in_place(mut self) -> Result<PathBuf> {
        match platform::rename_over(self.temporary.path(), &self.target) {
            // A file that is mounted by itself, as into a container, can only be written in place.
            Err(error) if error.kind() == io::ErrorKind::ResourceBusy => {
                std::fs::read(self.temporary.path())
                    .and_then(|new| std::fs::write(&self.target, new))
            }
            renamed => renamed.map(|()| self.temporary.disable_cleanup(true)),
        }
        .with_context(|| cannot("write", &self.target))?;
        Ok(self.target.parent().unwrap_or(&self.target).to_owned())
    }
}

/// The text of at most the first `most` bytes of a file.
pub fn read_start_as_text(path: &Path, most: u64) -> io::Result<String> {
    Ok(text::decode(&platform::read_start(path, most)?).into_owned())
}
