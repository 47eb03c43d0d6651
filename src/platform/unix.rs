//! Linux and macOS.

use std::borrow::Cow;
use std::fs::{self, DirBuilder, File, Metadata, OpenOptions};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::{DirBuilderExt, FileExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

/// Names the home folder, ahead of what the system has on record.
pub const HOME_VARIABLE: &str = "HOME";

/// Options that create a file for its owner alone, and that never wait on a named pipe.
pub fn open_options() -> OpenOptions {
    let mut options = OpenOptions::new();
    options.mode(0o600).custom_flags(libc::O_NONBLOCK);
    options
}

pub fn create_private_folder(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

/// A path that a person wrote, in the form that the system takes.
pub fn native(path: &Path) -> Cow<'_, Path> {
    path.into()
}

/// Makes the file appear at a second path, from whose folder `file` is counted. Where links need a privilege, it is moved there.
#[cfg(feature = "semantic")]
pub fn link_or_move(file: &Path, to: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(file, to)
}

pub fn real_path(path: &Path) -> io::Result<PathBuf> {
    fs::canonicalize(path)
}

/// Fills the buffer from that offset, in one system call.
/// Several threads may read one file at once, so this must not depend on the file's position.
pub fn read_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<()> {
    file.read_exact_at(buffer, offset)
}

/// The folder, opened to be locked. `None` on a network file system, where a lock on a folder would
/// hold on this machine alone.
pub fn open_lockable_folder(path: &Path) -> io::Result<Option<File>> {
    let folder = File::open(path)?;
    Ok(if is_on_network(&folder) { None } else { Some(folder) })
}

fn is_on_network(file: &File) -> bool {
    // SAFETY: all zeros is a valid `statfs`, and the descriptor is open.
    let mut system: libc::statfs = unsafe { std::mem::zeroed() };
    let is_known = unsafe { libc::fstatfs(file.as_raw_fd(), &mut system) } == 0;
    is_known && is_network_system(&system)
}

#[cfg(target_os = "linux")]
fn is_network_system(system: &libc::statfs) -> bool {
    const NFS_AND_SMB: [u32; 4] = [0x6969, 0x517B, 0xFE53_4D42, 0xFF53_4D42];
    NFS_AND_SMB.contains(&(system.f_type as u32))
}

#[cfg(not(target_os = "linux"))]
fn is_network_system(system: &libc::statfs) -> bool {
    u64::from(system.f_flags) & libc::MNT_LOCAL as u64 == 0
}

pub fn belongs_to_user_or_root(metadata: &Metadata) -> bool {
    // SAFETY: takes nothing and cannot fail.
    metadata.uid() == 0 || metadata.uid() == unsafe { libc::geteuid() }
}

pub fn is_executable(metadata: &Metadata) -> bool {
    metadata.is_file() && metadata.permissions().mode() & 0o111 != 0
}

/// Gives `file` the mode of `original`, and its owner where that is allowed.
pub fn copy_access(original: &Metadata, file: &File) -> io::Result<()> {
    let _ = std::os::unix::fs::fchown(file, Some(original.uid()), Some(original.gid()));
    file.set_permissions(original.permissions())
}

/// Makes a rename in the folder survive a power cut, on the file systems that can.
pub fn sync_folder(path: &Path) -> io::Result<()> {
    sync_file(&File::open(path)?)
}

/// Some file systems cannot be asked to, such as SMB and FUSE on macOS. The write stands all the same.
pub fn sync_file(file: &File) -> io::Result<()> {
    let is_refusal =
        |code| [libc::ENOTSUP, libc::EOPNOTSUPP, libc::EINVAL, libc::ENOSYS].contains(&code);
    file.sync_all().or_else(|error| {
        if error.raw_os_error().is_some_and(is_refusal) { Ok(()) } else { Err(error) }
    })
}

pub fn rename_over(from: &Path, to: &Path) -> io::Result<()> {
    fs::rename(from, to)
}

/// Exchanges two files in one step, and returns whether that worked. Unlike a rename over a file,
/// it does not make ext4 write the data out first.
#[cfg(target_os = "linux")]
pub fn swap(one: &Path, other: &Path) -> bool {
    let name = |path: &Path| std::ffi::CString::new(path.as_os_str().as_encoded_bytes());
    let (Ok(one), Ok(other)) = (name(one), name(other)) else { return false };
    let here = libc::AT_FDCWD;
    let flags = libc::RENAME_EXCHANGE;
    // SAFETY: both names are valid C strings.
    unsafe {
        libc::syscall(libc::SYS_renameat2, here, one.as_ptr(), here, other.as_ptr(), flags) == 0
    }
}

#[cfg(not(target_os = "linux"))]
pub fn swap(_: &Path, _: &Path) -> bool {
    false
}

/// Makes a write past the file size limit an error to handle, and not the end of the process.
pub fn survive_file_size_limit() {
    // SAFETY: installs no handler.
    unsafe { libc::signal(libc::SIGXFSZ, libc::SIG_IGN) };
}

pub fn has_address_space_limit() -> bool {
    let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: libc::RLIM_INFINITY };
    // SAFETY: the pointer is valid.
    unsafe { libc::getrlimit(libc::RLIMIT_AS, &mut limit) };
    limit.rlim_cur != libc::RLIM_INFINITY
}

/// Appends what stdin has, and returns how much: 0 at its end, `None` if nothing came in time.
pub fn read_stdin(into: &mut Vec<u8>, patience: Duration) -> io::Result<Option<usize>> {
    let mut stdin = libc::pollfd { fd: libc::STDIN_FILENO, events: libc::POLLIN, revents: 0 };
    // SAFETY: one valid `pollfd`, and its count.
    match unsafe { libc::poll(&mut stdin, 1, patience.as_millis() as libc::c_int) } {
        0 => Ok(None),
        -1 => Err(io::Error::last_os_error()),
        _ => super::read_available(into).map(Some),
    }
}

static INTERRUPTED: AtomicBool = AtomicBool::new(false);

pub fn was_interrupted() -> bool {
    INTERRUPTED.load(Ordering::Relaxed)
}

/// Starts a child that can be stopped with all that it starts. The terminal's signals no longer
/// reach such a child, so from here on they show in [`was_interrupted`] for the caller to pass on.
pub fn spawn_group(command: &mut Command) -> io::Result<Child> {
    extern "C" fn note(_: libc::c_int) {
        INTERRUPTED.store(true, Ordering::Relaxed);
    }
    for signal in [libc::SIGINT, libc::SIGTERM, libc::SIGHUP] {
        // SAFETY: the handler only stores to an atomic.
        unsafe { libc::signal(signal, note as extern "C" fn(libc::c_int) as libc::sighandler_t) };
    }
    command.process_group(0).spawn()
}

pub fn stop_group(child: &Child, by_force: bool) {
    // SAFETY: takes no pointers, and names the group that `spawn_group` made.
    unsafe {
        libc::killpg(
            child.id() as libc::pid_t,
            if by_force { libc::SIGKILL } else { libc::SIGTERM },
        )
    };
}

/// Tells a folder from one that has taken its place, and stays the same when it is renamed.
pub fn file_number(metadata: &Metadata) -> u64 {
    metadata.ino()
}

/// When the file was last written, moved or copied here.
pub fn last_touched(metadata: &Metadata) -> io::Result<std::time::SystemTime> {
    Ok(std::time::UNIX_EPOCH
        + Duration::new(metadata.ctime().max(0) as u64, metadata.ctime_nsec() as u32))
}

/// Starts a child that outlives us, with no terminal on which it or its own children could ask
/// anything.
pub fn spawn_detached(command: &mut Command) -> io::Result<()> {
    // SAFETY: `setsid` is safe to call between a fork and an exec.
    unsafe {
        command
            .pre_exec(|| if libc::setsid() < 0 { Err(io::Error::last_os_error()) } else { Ok(()) })
    };
    command.spawn().map(drop)
}

/// Ends a process that [`spawn_detached`] started, with all that it has started.
pub fn end_with_children() -> ! {
    // SAFETY: takes no pointers. A process that leads no group has none of this number.
    unsafe { libc::killpg(std::process::id() as libc::pid_t, libc::SIGTERM) };
    std::process::exit(1)
}
