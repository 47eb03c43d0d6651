//! `projects.txt`: which projects are clones of which remote. Clones of one remote are one project,
//! even after a folder has moved or on a machine that never had it.

use std::path::Path;

use anyhow::Result;

use super::{Home, Place, SetFormat, UserHome, conflicts, without_dots};
use crate::{platform, text};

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

/// The `url` of `origin` in a git config.
pub fn origin_in(config: &str) -> Option<&str> {
    let mut lines = config.lines().map(str::trim);
    lines.find(|line| {
        line.split_whitespace().collect::<String>().eq_ignore_ascii_case("[remote\"origin\"]")
    })?;
    let mut fields =
        lines.take_while(|line| !line.starts_with('[')).filter_map(|line| line.split_once('='));
    let (_, url) = fields.find(|(name, _)| name.trim().eq_ignore_ascii_case("url"))?;
    let url = url.trim();
    url.strip_prefix('"')
        .map_or_else(|| url.split([';', '#']).next(), |quoted| quoted.split('"').next())
        .map(str::trim)
}

/// A path on this machine, by git's rule: a colon before any slash makes it a host's name.
pub fn local_path(url: &str) -> Option<&str> {
    let has_host = url
        .split_once(':')
        .is_some_and(|(before, _)| before.len() > 1 && !before.contains(['/', '\\']));
    url.strip_prefix("file://").or((!has_host).then_some(url))
}

/// The same for each spelling of a remote, and with no credentials: `github.com/acme/app`.
pub fn name_of(url: &str, checkout: &Path, user_home: &UserHome) -> Option<String> {
    let bare = |name: &str| {
        name.trim_end_matches('/').trim_end_matches(".git").trim_end_matches('/').to_owned()
    };
    if let Some(path) = local_path(url) {
        let path = checkout.join(user_home.expand(path));
        let name = user_home
            .abbreviate(&platform::real_path(&path).unwrap_or_else(|_| without_dots(&path)));
        return (!url.is_empty()).then(|| bare(&name));
    }
    let (has_scheme, rest) = url.split_once("://").map_or((false, url), |(_, rest)| (true, rest));
    let address = rest.rsplit('@').next()?.split(['?', '#']).next()?.to_lowercase();
    let (host, path) = address.split_once(if has_scheme { '/' } else { ':' })?;
    let host = host.split(':').next()?;
    // Some forges have another host, or another start of the path, for one of the two protocols.
    let host = ["ssh.", "altssh.", "www."]
        .iter()
        .find_map(|lead| host.strip_prefix(lead).filter(|rest| rest.contains('.')))
        .unwrap_or(host);
    let path = path.trim_start_matches('/').replace("/_git/", "/");
    let path = ["v3/", "scm/"]
        .iter()
        .find_map(|lead| path.strip_prefix(lead).filter(|rest| rest.contains('/')))
        .unwrap_or(&path);
    Some(bare(&format!("{host}/{path}")))
}
