//! Windows. `unix.rs` says what each item is for.

use std::borrow::Cow;
use std::fs::{self, File, Metadata, OpenOptions};
use std::io;
use std::os::windows::fs::FileExt;
use std::os::windows::io::{AsRawHandle, RawHandle};
use std::os::windows::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::sync::mpsc;
use std::time::Duration;

pub const HOME_VARIABLE: &str = "USERPROFILE";

pub fn open_options() -> OpenOptions {
    OpenOptions::new()
}

pub fn create_private_folder(path: &Path) -> io::Result<()> {
    fs::create_dir_all(path)
}

/// Git Bash, Cygwin and WSL write `C:\x` as `/c/x`, `/cygdrive/c/x` and `/mnt/c/x`.
pub fn native(path: &Path) -> Cow<'_, Path> {
    let on_drive = |text: &str| {
        let rest =
            ["/cygdrive/", "/mnt/", "/"].iter().find_map(|start| text.strip_prefix(start))?;
        let (drive, rest) = rest.split_once('/').unwrap_or((rest, ""));
        let is_drive = drive.len() == 1 && drive.starts_with(char::is_alphabetic);
        is_drive.then(|| PathBuf::from(format!("{}:/{rest}", drive.to_uppercase())))
    };
    path.to_str().and_then(on_drive).map_or(dunce::simplified(path).into(), Cow::Owned)
}

/// Without the `\\?\` prefix, which shells and people do not use.
pub fn real_path(path: &Path) -> io::Result<PathBuf> {
    dunce::canonicalize(path)
}

#[cfg(feature = "semantic")]
pub fn link_or_move(file: &Path, to: &Path) -> io::Result<()> {
    fs::rename(to.parent().unwrap_or(to).join(file), to)
}

/// Windows fills the whole buffer from a regular file, unless the file ends first.
pub fn read_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<()> {
    let is_whole = buffer.is_empty() || file.seek_read(buffer, offset)? == buffer.len();
    if is_whole { Ok(()) } else { Err(io::ErrorKind::UnexpectedEof.into()) }
}

/// Windows cannot lock a folder.
pub fn open_lockable_folder(_: &Path) -> io::Result<Option<File>> {
    Ok(None)
}

pub fn belongs_to_user_or_root(_: &Metadata) -> bool {
    true
}

pub fn is_executable(metadata: &Metadata) -> bool {
    metadata.is_file()
}

pub fn copy_access(original: &Metadata, file: &File) -> io::Result<()> {
    file.set_permissions(original.permissions())
}

pub fn sync_file(file: &File) -> io::Result<()> {
    file.sync_all()
}

pub fn sync_folder(_: &Path) -> io::Result<()> {
    Ok(())
}

/// A virus scanner or a sync client can hold either file for a moment, and the rename then fails.
pub fn rename_over(from: &Path, to: &Path) -> io::Result<()> {
    const ACCESS_DENIED: i32 = 5;
    const SHARING_VIOLATION: i32 = 32;
    for milliseconds in [1, 5, 25, 125] {
        match fs::rename(from, to) {
            Err(error)
                if matches!(error.raw_os_error(), Some(ACCESS_DENIED | SHARING_VIOLATION)) =>
            {
                std::thread::sleep(Duration::from_millis(milliseconds))
            }
            result => return result,
        }
    }
    fs::rename(from, to)
}

pub fn swap(_: &Path, _: &Path) -> bool {
    false
}

pub fn survive_file_size_limit() {}

pub fn has_address_space_limit() -> bool {
    false
}

pub fn read_stdin(into: &mut Vec<u8>, patience: Duration) -> io::Result<Option<usize>> {
    let (sender, receiver) = mpsc::channel();
    std::thread::spawn(move || {
        let mut bytes = Vec::new();
        let _ = sender.send(super::read_available(&mut bytes).map(|_| bytes));
    });
    let Ok(bytes) = receiver.recv_timeout(patience) else { return Ok(None) };
    let bytes = bytes?;
    into.extend(&bytes);
    Ok(Some(bytes.len()))
}

/// The console hands Ctrl-C to the child itself.
pub fn was_interrupted() -> bool {
    false
}

pub fn spawn_group(command: &mut Command) -> io::Result<Child> {
    command.spawn()
}

pub fn stop_group(child: &Child, _by_force: bool) {
    end_tree(child.id());
}

fn end_tree(process: u32) {
    let _ = Command::new("taskkill").args(["/T", "/F", "/PID", &process.to_string()]).output();
}

/// Tells a folder from one that has taken its place, and stays the same when it is renamed.
pub fn file_number(metadata: &Metadata) -> u64 {
    std::os::windows::fs::MetadataExt::creation_time(metadata)
}

/// When the file was last written, or copied here.
pub fn last_touched(metadata: &Metadata) -> io::Result<std::time::SystemTime> {
    Ok(metadata.modified()?.max(metadata.created()?))
}

pub fn spawn_detached(command: &mut Command) -> io::Result<()> {
    // With no console at all, each git that it ran would open a window.
    const CREATE_NO_WINDOW: u32 = 0x0800_0000;
    const CREATE_NEW_PROCESS_GROUP: u32 = 0x200;
    const HANDLE_FLAG_INHERIT: u32 = 1;
    unsafe extern "system" {
        fn SetHandleInformation(handle: RawHandle, mask: u32, flags: u32) -> i32;
    }
    // A child inherits every handle, and the host would wait until it had closed our output.
    for handle in
        [io::stdin().as_raw_handle(), io::stdout().as_raw_handle(), io::stderr().as_raw_handle()]
    {
        // SAFETY: the call only fails on a handle that is not valid.
        unsafe { SetHandleInformation(handle, HANDLE_FLAG_INHERIT, 0) };
    }
    command.creation_flags(CREATE_NO_WINDOW | CREATE_NEW_PROCESS_GROUP).spawn().map(drop)
}

pub fn end_with_children() -> ! {
    end_tree(std::process::id());
    std::process::exit(1)
}
