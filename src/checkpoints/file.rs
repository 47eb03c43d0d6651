//! `checkpoints/<project>/<session>.md` is refreshed every turn. `<session>.<time>.md` is frozen at
//! a compaction.

use std::fmt::Write;
use std::path::{Path, PathBuf};

use anyhow::Result;
use itertools::chain;
use jiff::civil::DateTime;
use walkdir::WalkDir;

use super::{Bullet, Checkpoint, CheckpointFormat};
use crate::home::label::{self, add_field};
use crate::home::{Home, Lock, disk, state, without_conflict_markers};
use crate::id::Id;
use crate::text;
use crate::trace::OrTrace;

const COMMENT: &str = " <!-- klaus ";
const FROZEN_TIME: &str = "%Y%m%d-%H%M%S";
const PINS: &str = "Pins";

/// The folder's own name for people, and a hash that keeps `a/app` apart from `b/app`. Clones of a
/// remote that were at one path in turn share a folder, since containers can make thousands of those.
fn folder_name(project: &str) -> String {
    let path = label::path(project);
    let hash =
        label::remote_hash(project).iter().fold(Id::of(path), |hash, remote| hash.and(remote));
    let name = path
        .rsplit('/')
        .next()
        .unwrap_or_default()
        .chars()
        .filter(|&c| c.is_ascii_alphanumeric() || "-_".contains(c));
    let name: String = name.take(40).collect();
    format!("{}-{}", if name.is_empty() { "project" } else { &name }, hash.short(8))
}

fn folder(home: &Home, project: &str) -> PathBuf {
    home.checkpoints().join(folder_name(project))
}

pub fn rolling_path(home: &Home, project: &str, session: &str) -> PathBuf {
    folder(home, project).join(state::file_stem(session) + ".md")
}

/// A path that no earlier compaction has taken.
fn frozen_path(home: &Home, checkpoint: &Checkpoint) -> PathBuf {
    let rolling = rolling_path(home, &checkpoint.project, &checkpoint.session);
    let time = checkpoint.updated.strftime(FROZEN_TIME);
    let endings = (2..).map(|copy| format!("{time}-{copy}.md"));
    let mut paths = chain([format!("{time}.md")], endings).map(|end| rolling.with_extension(end));
    paths.find(|path| !path.exists()).unwrap_or_default()
}

/// The project's frozen checkpoints, each with the local time that its name gives.
pub fn frozen_times(home: &Home, project: &str) -> Vec<(PathBuf, DateTime)> {
    let time = |path: &Path| {
        DateTime::strptime(FROZEN_TIME, path.file_name()?.to_str()?.split('.').nth(1)?.get(..15)?)
            .ok()
    };
    let paths = disk::children(&folder(home, project)).or_trace().unwrap_or_default();
    paths.into_iter().filter_map(|path| time(&path).map(|time| (path, time))).collect()
}

pub fn last_frozen(home: &Home, project: &str, session: &str) -> Option<Checkpoint> {
    let rolling = rolling_path(home, project, session);
    let frozen = disk::children(rolling.parent()?)
        .or_trace()?
        .into_iter()
        .rfind(|path| belongs_to(path, session) && *path != rolling)?;
    load(home, &frozen).or_trace()?
}

fn render(home: &Home, checkpoint: &Checkpoint) -> String {
    let Checkpoint { session, project, worktree, updated, at, activity, pins } = checkpoint;
    let mut out = format!("# Checkpoint\n{}v=1", COMMENT.trim_start());
    add_field(&mut out, "session", Some(session));
    add_field(&mut out, "project", Some(project));
    add_field(&mut out, "updated", Some(updated.strftime("%Y-%m-%dT%H:%M:%S")));
    add_field(&mut out, "at", at.map(|at| format!("{at:.3}")));
    add_field(&mut out, "worktree", worktree.as_ref());
    add_field(&mut out, "exchanges", Some(activity.exchanges));
    add_field(&mut out, "began", activity.began.map(|at| format!("{at:.3}")));
    out.push_str(" -->\n\n");
    let log = home.log(updated.date());
    let updated = updated.strftime("%Y-%m-%d %H:%M:%S").to_string();
    for (name, value) in [
        ("Project", Some(label::path(project))),
        ("Branch", activity.branch.as_deref()),
        ("Updated", Some(&updated)),
        ("Log", Some(&log.to_string_lossy())),
    ] {
        let _ = value.map(|value| writeln!(out, "- {name}: {}", text::one_line(value)));
    }

    for (title, items) in activity
        .sections()
        .map(|(section, items)| (section.title(), items))
        .into_iter()
        .chain([(PINS, pins)])
        .filter(|(_, items)| !items.is_empty())
    {
        out.extend(["\n## ", title, "\n\n"]);
        for item in items {
            let _ = writeln!(out, "- {}{COMMENT}id={} -->", item.text, item.id);
        }
    }
    out
}

pub fn parse_bullet(line: &str) -> Option<Bullet> {
    let item = &*text::with_plain_comment(text::list_item(line)?);
    let (said, comment) = item.rsplit_once(COMMENT).unwrap_or((item, ""));
    let id = text::field(comment, "id").map(Id::from_label);
    Some(Bullet { id: id.unwrap_or_default(), text: said.to_owned() })
}

pub fn load(home: &Home, path: &Path) -> Result<Option<Checkpoint>> {
    Ok(home.read_text(path)?.map(parse))
}

pub fn parse(file: String) -> Checkpoint {
    let file = without_conflict_markers(&CheckpointFormat, &file).unwrap_or(file);
    let mut checkpoint = Checkpoint::default();
    let mut blocks = file.split("\n## ");
    for line in blocks.next().unwrap_or_default().lines() {
        if let Some(branch) = line.strip_prefix("- Branch: ") {
            checkpoint.activity.branch = Some(branch.to_owned());
        }
        for (name, value) in
            text::fields(line.strip_prefix(COMMENT.trim_start()).unwrap_or_default())
        {
            match name {
                "session" => checkpoint.session = text::percent_decode(value).into_owned(),
                "project" => checkpoint.project = label::at(value, line).into_owned(),
                "updated" => checkpoint.updated = value.parse().unwrap_or_default(),
                "began" => checkpoint.activity.began = value.parse().ok(),
                "at" => checkpoint.at = value.parse().ok(),
                "worktree" => checkpoint.worktree = Some(text::percent_decode(value).into_owned()),
                "exchanges" => checkpoint.activity.exchanges = value.parse().unwrap_or_default(),
                _ => {}
            }
        }
    }
    let titles = checkpoint.activity.sections().map(|(section, _)| section.title());
    for (title, body) in blocks.filter_map(|block| block.split_once('\n')) {
        if let Some(index) = titles.iter().position(|known| *known == title.trim()) {
            checkpoint.activity.lists_mut()[index].extend(body.lines().filter_map(parse_bullet));
        } else if title.trim() == PINS {
            checkpoint.pins.extend(body.lines().filter_map(parse_bullet));
        }
    }
    checkpoint
}

/// A rolling checkpoint is made anew every turn, so only a frozen one is worth waiting for the
/// disk.
pub fn save(lock: &Lock, checkpoint: &Checkpoint, frozen: bool) -> Result<PathBuf> {
    let rendered = render(lock, checkpoint);
    if frozen {
        let path = frozen_path(lock, checkpoint);
        return lock.replace(&path, rendered).map(|()| path);
    }
    let path = rolling_path(lock, &checkpoint.project, &checkpoint.session);
    lock.disk.refresh(&path, rendered.as_bytes()).map(|()| path)
}

fn is_checkpoint(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "md")
}

pub fn all(home: &Home) -> Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    if home.checkpoints().is_dir() {
        for entry in WalkDir::new(home.checkpoints()).follow_links(true).sort_by_file_name() {
            let entry = entry?;
            if entry.file_type().is_file() && is_checkpoint(entry.path()) {
                paths.push(entry.into_path());
            }
        }
    }
    Ok(paths)
}

pub fn belongs_to(path: &Path, session: &str) -> bool {
    path.file_name().and_then(|name| name.to_str()?.split('.').next())
        == Some(&state::file_stem(session))
}
