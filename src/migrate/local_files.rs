//! Version 1 kept in `state/` some things that cannot be worked out again.

use std::path::Path;

use anyhow::{Context, Result};

use crate::home::{Lock, disk, state};

const MOVED: &str =
    "model vectors servers replaced-pins untold-pins shared-pins user-version stats";

/// Caches that nothing reads any more. They quote messages, and `forget` would not reach them.
const UNUSED: &str = "claims latest recent";

pub fn move_out_of_state(lock: &Lock) -> Result<()> {
    for name in MOVED.split(' ') {
        move_all(&lock.state().join(name), &lock.local_folder().join(name))?;
        lock.remove_folder(&lock.state().join(name))?;
    }
    let spool = lock.state().join("spool");
    for path in disk::children(&spool)? {
        let file = lock.read(&path)?.unwrap_or_default();
        let file = match serde_json::from_slice::<serde_json::Value>(&file) {
            // The first release wrote no hash.
            Ok(message) if message.get("hash").is_none() => state::spool_bytes(&message)?,
            _ => file,
        };
        lock.replace(&state::spool_folder(lock).join(path.file_name().unwrap_or_default()), file)?;
        lock.remove(&path)?;
    }
    for name in UNUSED.split(' ').chain(["spool"]) {
        lock.remove_folder(&lock.state().join(name))?;
    }
    Ok(())
}

/// `state/` may be a link to another disk, which a rename cannot leave.
fn move_all(from: &Path, to: &Path) -> Result<()> {
    if from.is_dir() {
        for child in disk::children(from)? {
            move_all(&child, &to.join(child.file_name().unwrap_or_default()))?;
        }
    } else if from.is_file() {
        let copy = || std::fs::copy(from, to).and_then(|_| std::fs::remove_file(from));
        disk::in_folder(to.parent().unwrap_or(to), || {
            std::fs::rename(from, to).or_else(|_| copy())
        })
        .with_context(|| disk::cannot("move", from))?;
    }
    Ok(())
}
