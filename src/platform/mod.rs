//! Everything that differs between operating systems.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod system;

use std::fs::{File, Metadata};
use std::io::{self, Read};
use std::path::{Component, Path, PathBuf};

pub use system::*;

/// The most that one read of stdin adds.
pub const STDIN_CHUNK_BYTES: usize = 16 << 10;

fn read_available(into: &mut Vec<u8>) -> io::Result<usize> {
    let mut chunk = [0; STDIN_CHUNK_BYTES];
    let length = io::stdin().read(&mut chunk)?;
    into.extend_from_slice(&chunk[..length]);
    Ok(length)
}

/// The [`real_path`], or the path as it is if nothing is there.
pub fn resolved(path: &Path) -> PathBuf {
    real_path(path).unwrap_or_else(|_| path.to_owned())
}

/// Like [`real_path`], but quicker for a path under `real_base`, whose own parts need no second
/// look. On macOS and Windows they do: only the system knows their true letter case.
pub fn real_path_under(real_base: &Path, path: &Path) -> io::Result<PathBuf> {
    let is_plain = |part: &Path| {
        part.file_name().is_some()
            && part.symlink_metadata().is_ok_and(|metadata| !metadata.is_symlink())
    };
    let is_real = cfg!(target_os = "linux")
        && path.starts_with(real_base)
        && path.ancestors().take_while(|part| *part != real_base).all(is_plain);
    if is_real { Ok(path.components().collect()) } else { real_path(path) }
}

/// The rest of a path that a host or a person wrote, if it is in the folder. macOS and Windows
/// mostly take either letter case.
pub fn inside<'a>(path: &'a Path, folder: &Path) -> Option<&'a Path> {
    let mut rest = path.components();
    let is_next = |part: Component| {
        rest.next().is_some_and(|own| {
            own == part || !cfg!(target_os = "linux") && own.as_os_str().eq_ignore_ascii_case(part)
        })
    };
    folder.components().all(is_next).then_some(rest.as_path())
}

/// At most the first `most` bytes of a regular file.
pub fn read_start(path: &Path, most: u64) -> io::Result<Vec<u8>> {
    let (file, metadata) = open_regular(path)?;
    let length = metadata.len().min(most);
    let mut bytes = Vec::with_capacity(length as usize);
    file.take(length).read_to_end(&mut bytes).map(|_| bytes)
}

/// Opens a file for reading, and refuses a pipe or a device, which might never end.
pub fn open_regular(path: &Path) -> io::Result<(File, Metadata)> {
    let file = open_options().read(true).open(path)?;
    let metadata = file.metadata()?;
    if metadata.is_file() {
        Ok((file, metadata))
    } else {
        Err(io::Error::other("not a regular file"))
    }
}
