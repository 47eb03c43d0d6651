//! `projects.txt`: which projects are clones of which remote. Clones of one remote are one project,
//! even after a folder has moved or on a machine that never had it.

use anyhow::Result;

use super::{Home, Place, SetFormat, conflicts};
use crate::text;

const TITLE: &str = "# klaus v=1: a git remote, and a project that is a clone of it.\n";

#[derive(Clone, Debug, PartialEq)]
pub struct RepositoryClone {
    pub remote: String,
    pub project: String,
}

pub fn load(home: &Home) -> Result<Vec<RepositoryClone>> {
    let path = home.projects();
    let Some(file) = home.read_text(&path)? else { return Ok(Vec::new()) };
    let parse = |line: &str| {
        let mut words = line.split_whitespace().map(|word| text::percent_decode(word).into_owned());
        Some(RepositoryClone { remote: words.next()?, project: words.next()? })
    };
    let file = conflicts::with_all_sides(&SetFormat, &path, file)?;
    Ok(file.lines().filter(|line| !line.starts_with('#')).filter_map(parse).collect())
}

/// Keeps what finding the project found out. It does not wait for the lock, since a line that is
/// lost is written again.
pub fn record_clones(home: &Home, place: &Place) -> Result<()> {
    if place.unrecorded.is_empty() || home.config.privacy_unreadable {
        return Ok(());
    }
    add_clones(home, &place.unrecorded)
}

/// Adds those that the file lacks.
pub fn add_clones(home: &Home, clones: &[RepositoryClone]) -> Result<()> {
    let known = load(home)?;
    let line = |clone: &RepositoryClone| {
        format!("{} {}\n", text::encode_field(&clone.remote), text::encode_field(&clone.project))
    };
    let new = clones.iter().filter(|clone| !known.contains(clone));
    home.append_without_lock(&home.projects(), TITLE, &new.map(line).collect::<String>())
}
