//! Where `install` has registered the server, so that a hook can name its tools without reading
//! the host's settings.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::{Home, Lock, state};

/// A host, and the folder that it holds in. An empty one stands for all.
type Registrations = Vec<(String, PathBuf)>;

fn path(home: &Home) -> PathBuf {
    home.local_folder().join("servers")
}

pub fn is_registered(home: &Home, host: &str, folder: &Path) -> bool {
    let known: Registrations = state::load(home, &path(home)).unwrap_or_default();
    known.iter().any(|(own, within)| own == host && folder.starts_with(within))
}

pub fn note(lock: &Lock, host: &str, folder: &Path, is_registered: bool) -> Result<()> {
    state::update_list(lock, &path(lock), |known: &mut Registrations| {
        known.retain(|(own, within)| (&**own, &**within) != (host, folder));
        known.extend(is_registered.then(|| (host.to_owned(), folder.to_owned())));
    })
}
