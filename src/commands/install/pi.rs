//! Installs pi's extension, which is one file.

use std::path::PathBuf;

use anyhow::{Result, bail};

use crate::commands::app::App;
use crate::host::pi;
use crate::store;

/// The extension's path, and its source if it is there.
fn installed(app: &App) -> Result<(PathBuf, Option<String>)> {
    let path = pi::extension_path(&app.env.pi_config);
    let source = app.home.disk.read(&path)?.map(store::decode);
    if source.as_deref().is_some_and(|source| pi::program_of(source).is_none()) {
        bail!("{} is not klaus-hook's extension, and was left as it is; move it away first", path.display());
    }
    Ok((path, source))
}

pub fn install(app: &App, program: &str) -> Result<String> {
    let (path, source) = installed(app)?;
    let wanted = pi::extension(program);
    if source.as_ref() != Some(&wanted) {
        app.home.disk.replace(&path, wanted.as_bytes())?;
    }
    Ok(format!("pi's extension is in {}.", path.display()))
}

pub fn uninstall(app: &App) -> Result<String> {
    match installed(app)? {
        (path, Some(_)) => app.home.disk.remove(&path).map(|()| format!("Removed {}.", path.display())),
        (path, None) => Ok(format!("There is no extension at {}.", path.display())),
    }
}
