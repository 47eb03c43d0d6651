//! What a new session is told of the ones before it: a line for each of the last few, and the
//! checkpoint to go on from.

use std::collections::HashSet;
use std::path::PathBuf;

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::going_on;
use super::logged::{self, LoggedSession, Pointer};
use crate::checkpoints::{self, Activity, Checkpoint, Summary};
use crate::home::{
    Caches, FileVersion, Home, Place, Scope, file_version, has_changed_since, state,
};
use crate::id::{Id, NameHash};
use crate::log::{self, Logs};
use crate::trace::OrTrace;

const MOST_SESSIONS: usize = 8;

/// Where no session has substance, a slight one is still worth going on from for this long.
const SLIGHT_SESSION_LASTS: SignedDuration = SignedDuration::from_hours(4 * 24);

#[derive(Default)]
pub struct RecentSessions {
    /// Newest first.
    pub sessions: Vec<Checkpoint>,
    pub to_go_on_from: Option<(Checkpoint, PathBuf)>,
}

/// A session of substance in the logs, which may have no checkpoint.
#[derive(Serialize, Deserialize)]
struct InLog {
    session: String,
    at: Timestamp,
    branch: Option<String>,
    first_request: Option<Pointer>,
    last_reply: Option<Pointer>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct LogCache {
    folder: Option<FileVersion>,
    sessions: Vec<InLog>,
}

impl RecentSessions {
    /// A branch is one task, whose sessions go on from one another, and from where it was planned. Any
    /// other checkpoint is kept only if it fits the session's first prompt, or left work open.
    pub fn fit_to(&mut self, home: &Home, place: &Place, first_prompt: Option<&str>) {
        let Some(branch) = place.git_branch() else { return };
        let theirs =
            self.to_go_on_from.as_ref().and_then(|(left, _)| left.activity.branch.as_ref());
        let is_same_task = theirs.is_none_or(|theirs| {
            *theirs == home.filter.apply(branch.clone()) || place.is_default_branch(theirs)
        });
        if is_same_task && !place.is_default_branch(&branch) {
            return;
        }
        let chosen = self.to_go_on_from.take();
        let candidates: Vec<_> = chosen
            .iter()
            .map(|(checkpoint, _)| checkpoint)
            .chain(&self.sessions)
            .filter(|checkpoint| !checkpoint.project.is_empty())
            .cloned()
            .collect();
        let on_subject = first_prompt.and_then(|prompt| going_on::on_subject(prompt, &candidates));
        let with_path = |checkpoint: &Checkpoint| {
            (
                checkpoint.clone(),
                checkpoints::rolling_path(home, &checkpoint.project, &checkpoint.session),
            )
        };
        self.to_go_on_from = on_subject.map(with_path).or(chosen.filter(|(checkpoint, _)| {
            going_on::has_open_work(checkpoint) || first_prompt.is_some_and(going_on::asks_to_go_on)
        }));
    }
}

/// `own` is the session that asks. `cleared` are those that it follows by `/clear`, which get a
/// line however slight they were.
pub fn recent(
    home: &Home,
    caches: &mut Caches,
    place: &Place,
    own: Option<&str>,
    cleared: &[String],
) -> Result<RecentSessions> {
    let logs = Logs::open(home)?;
    let mut recent = with_sound_cache(|distrusts_cache| {
        from_checkpoints(home, caches, &logs, place, own, cleared, distrusts_cache)
    })?;
    let at = |checkpoint: &Checkpoint| checkpoints::saved_at(home, checkpoint);
    let oldest_listed = recent.sessions.get(MOST_SESSIONS - 1).map(at);
    let is_missing = |found: &InLog| {
        own != Some(&found.session)
            && recent.sessions.iter().all(|listed| listed.session != found.session)
            && Some(found.at) > oldest_listed
    };
    let stand_ins = with_sound_cache(|distrusts_cache| {
        let found = in_logs(home, caches, &place.project.scope, distrusts_cache)?;
        let missing = found.into_iter().filter(is_missing);
        let read = missing.map(|found| stand_in(home, found, &logs)).collect::<Result<Vec<_>>>()?;
        let is_sound = read.iter().all(Option::is_some);
        Ok((read, is_sound))
    })?;
    recent.sessions.extend(stand_ins.into_iter().flatten());
    recent.sessions.sort_by_key(|checkpoint| std::cmp::Reverse(at(checkpoint)));
    recent.sessions.truncate(MOST_SESSIONS);
    Ok(recent)
}

/// `read` also says whether all that its cache pointed to was still there. If not, it runs again and is
/// told to distrust the cache.
fn with_sound_cache<T>(mut read: impl FnMut(bool) -> Result<(T, bool)>) -> Result<T> {
    match read(false)? {
        (found, true) => Ok(found),
        (_, false) => Ok(read(true)?.0),
    }
}

fn from_checkpoints(
    home: &Home,
    caches: &mut Caches,
    logs: &Logs,
    place: &Place,
    own: Option<&str>,
    cleared: &[String],
    distrusts_cache: bool,
) -> Result<(RecentSessions, bool)> {
    let scope = &place.project.scope;
    let mut is_sound = true;
    let mut known = Vec::new();
    for folder in checkpoints::folders(home, scope)? {
        let in_folder = checkpoints::summaries(home, caches, &folder, distrusts_cache)?;
        known.extend(in_folder.into_iter().map(|known| (folder.join(&known.file), known)));
    }
    known.retain(|(_, known)| known.session != NameHash::of(own));
    known.sort_by_key(|(_, known)| std::cmp::Reverse(known.at));
    // A session whose label changed on the way has a checkpoint in two folders.
    let mut met = HashSet::new();
    known.retain(|(_, known)| met.insert(known.session));
    let mut load = |path: &PathBuf| {
        let checkpoint = checkpoints::load(home, path).or_trace().flatten();
        is_sound &= checkpoint.is_some();
        checkpoint
            .filter(|it| scope.admits(Some(&*it.project).filter(|label| !label.is_empty())))
            .map(|checkpoint| checkpoint.without_forgotten(logs))
            .filter(|checkpoint| !checkpoint.activity.is_empty())
    };

    let chosen = choose(home, place, &known);
    let to_go_on_from = chosen.and_then(|path| Some((load(path)?, path.clone())));
    let of_substance = known.iter().filter(|(_, known)| known.has_substance).take(MOST_SESSIONS);
    let mut sessions: Vec<_> = of_substance.filter_map(|(path, _)| load(path)).collect();
    for session in cleared {
        let path = checkpoints::rolling_path(home, &place.project.label, session);
        if path.exists() && sessions.iter().all(|listed| listed.session != *session) {
            sessions.extend(load(&path));
        }
    }
    Ok((RecentSessions { sessions, to_go_on_from }, is_sound))
}

/// The latest of substance, from the same branch or worktree if there is one.
fn choose<'a>(home: &Home, place: &Place, known: &'a [(PathBuf, Summary)]) -> Option<&'a PathBuf> {
    let branch = home.branch_at(place).map(|branch| NameHash::of(Some(&branch)));
    let worktree = NameHash::of(Some(&home.env.user_home.abbreviate(&place.checkout)));
    let closeness = |known: &Summary| (Some(known.branch) == branch, known.worktree == worktree);
    let of_substance = known
        .iter()
        .rev()
        .filter(|(_, known)| known.has_substance)
        .max_by_key(|(_, known)| closeness(known));
    let slight = || {
        known
            .first()
            .filter(|(_, known)| home.now().duration_since(known.at) < SLIGHT_SESSION_LASTS)
    };
    of_substance.or_else(slight).map(|(path, _)| path)
}

/// The logs are read again only when one comes or goes, and then only those that have changed.
fn in_logs(
    home: &Home,
    caches: &mut Caches,
    scope: &Scope,
    distrusts_cache: bool,
) -> Result<Vec<InLog>> {
    let path = state::recent_folder(home).join(Id::of(format!("{scope:?}")).to_string());
    let folder = file_version(&home.conversations());
    let saved = if distrusts_cache { None } else { state::load::<LogCache>(home, &path) };
    let mut cache = saved.unwrap_or_default();
    if cache.folder == folder {
        return Ok(cache.sessions);
    }
    let has_changed =
        |day: &_| cache.folder.is_none_or(|(_, since)| has_changed_since(&home.log(*day), since));
    // No time zone can put a newer session than the oldest of a full list more than two logs before it.
    let first_day = cache
        .sessions
        .get(MOST_SESSIONS)
        .map(|oldest| home.local(oldest.at).date().saturating_sub(SignedDuration::from_hours(48)));
    let days = log::days(home)?.into_iter().rev().take_while(|day| Some(*day) >= first_day);
    let days = days.filter(has_changed);
    let is_enough = |sessions: &[LoggedSession]| {
        sessions.iter().filter(|session| session.has_substance()).count() > MOST_SESSIONS
    };
    for found in logged::scan(home, scope, days, is_enough)?
        .into_iter()
        .filter(LoggedSession::has_substance)
        .take(MOST_SESSIONS + 1)
    {
        cache.sessions.retain(|known| known.session != found.id || known.at > found.updated);
        if cache.sessions.iter().all(|known| known.session != found.id) {
            let [first_request, last_reply] =
                [found.first_request, found.last_reply].map(|quote| Some(quote?.pointer));
            cache.sessions.push(InLog {
                session: found.id,
                at: found.updated,
                branch: found.branch,
                first_request,
                last_reply,
            });
        }
    }
    cache.sessions.sort_by_key(|session| std::cmp::Reverse(session.at));
    cache.sessions.truncate(MOST_SESSIONS + 1);
    cache.folder = folder;
    caches.put(path, &cache);
    Ok(cache.sessions)
}

/// As much of a checkpoint as a line needs. `None` if the log has changed under the cache.
fn stand_in(home: &Home, found: InLog, logs: &Logs) -> Result<Option<Checkpoint>> {
    let mut activity = Activity { branch: found.branch, ..Activity::default() };
    for (pointer, list) in [
        (found.first_request, &mut activity.first_request),
        (found.last_reply, &mut activity.last_reply),
    ] {
        if let Some(pointer) = pointer {
            let Some(item) = pointer.read(home, logs)? else { return Ok(None) };
            list.push(item);
        }
    }
    Ok(Some(Checkpoint {
        session: found.session,
        updated: home.local(found.at),
        at: Some(found.at),
        activity,
        ..Checkpoint::default()
    }))
}

#[test]
fn the_saved_layout_is_unchanged() {
    state::assert_layout_unchanged::<LogCache>("logs");
}
