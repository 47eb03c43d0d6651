//! Chooses what a session is told of the work before it.

use std::rc::Rc;

use anyhow::Result;

use super::Audience;
use super::checkpoint::Handover;
use super::recent::MOST_DIGESTS;
use crate::checkpoints;
use crate::home::{Caches, Home, Place};
use crate::log::Logs;
use crate::sessions::handover::{LeftOff, latest_of};
use crate::sessions::{self, Request, Stint, Task, TaskDigest};

pub struct EarlierWork<'a> {
    home: &'a Home,
    place: &'a Place,
    audience: &'a Audience<'a>,
    /// Those of other sessions. Most prompts need none, so they are read when first asked for.
    stints: Option<Vec<Stint>>,
    logs: Option<Rc<Logs<'a>>>,
}

impl<'a> EarlierWork<'a> {
    pub fn new(home: &'a Home, place: &'a Place, audience: &'a Audience) -> Self {
        Self { home, place, audience, stints: None, logs: None }
    }

    fn is_new_session(&self) -> bool {
        self.audience.held.today().is_none() && self.audience.restored.is_none()
    }

    /// They remember what they have found out, so all steps share them.
    fn logs(&mut self) -> Result<Rc<Logs<'a>>> {
        let logs = self.logs.take().map_or_else(|| Logs::open(self.home).map(Rc::new), Ok)?;
        Ok(self.logs.insert(logs).clone())
    }

    fn stints(&mut self, caches: &mut Caches) -> Result<&[Stint]> {
        if self.stints.is_none() {
            let stints = sessions::latest(self.home, caches, &self.place.project.scope)?;
            self.stints = Some(of_others(stints, self.audience));
        }
        Ok(self.stints.as_deref().unwrap_or_default())
    }

    fn tasks(&mut self, caches: &mut Caches) -> Result<Vec<Task<'_>>> {
        let trunks = self.place.trunks();
        Ok(sessions::tasks(self.stints(caches)?, &trunks))
    }

    /// For a new session. What it follows by `/clear` gets a line however slight that was.
    pub fn digests(&mut self, caches: &mut Caches) -> Result<Vec<TaskDigest>> {
        if !self.is_new_session() {
            return Ok(Vec::new());
        }
        let (home, cleared) = (self.home, &self.audience.cleared);
        let logs = self.logs()?;
        let tasks = self.tasks(caches)?;
        let listed = tasks
            .iter()
            .filter(|task| task.has_substance() || cleared.contains(&task.last().session));
        let mut digests = listed
            .take(MOST_DIGESTS)
            .map(|task| task.digest(home, &logs))
            .collect::<Result<Vec<_>>>()?;
        digests.retain(|digest| !digest.title.is_empty());
        Ok(digests)
    }

    /// The session's own checkpoint after a compaction, the work that the prompt asks for, or else
    /// this branch's. `others_spoke` says that today's part has other sessions' words.
    pub fn handover(
        &mut self,
        caches: &mut Caches,
        others_spoke: bool,
    ) -> Result<Option<Handover>> {
        let Self { home, place, audience, .. } = *self;
        if let Some(own) = self.restored()? {
            return Ok(Some(Handover::new(own, false, &audience.held)));
        } else if let asked_for @ Some(_) = self.asked_for(caches)? {
            return Ok(asked_for);
        } else if !self.is_new_session() || audience.held.has_checkpoint() {
            return Ok(None);
        }
        let (branch, logs) = (home.branch_at(place), self.logs()?);
        let tasks = self.tasks(caches)?;
        let Some(task) =
            latest_of(home, tasks.iter().filter(|task| is_on(task, branch.as_deref())))
        else {
            return Ok(None);
        };
        let left = LeftOff::of(home, &logs, &task)?.filter(|left| {
            // Sessions on a trunk are mostly unrelated, and today's entries say more than a slight one.
            (task.branch.is_some() || branch.is_none() || left.has_open_work())
                && (task.has_substance() || !others_spoke)
                && !audience.cleared.contains(&left.checkpoint.session)
        });
        Ok(left.map(|left| Handover::new(left, false, &audience.held)))
    }

    /// The work that the prompt names, or the latest if it only asks to go on.
    pub fn asked_for(&mut self, caches: &mut Caches) -> Result<Option<Handover>> {
        let Self { home, place, audience, .. } = *self;
        let Some(request) =
            audience.asked.and_then(|it| Request::read(it, audience.is_first_prompt))
        else {
            return Ok(None);
        };
        let (logs, scope, trunks) = (self.logs()?, &place.project.scope, place.trunks());
        let hand_over = |task: Task| {
            let left = LeftOff::of(home, &logs, &task)?;
            Ok(left.map(|left| Handover::new(left, !request.is_about_merging, &audience.held)))
        };
        let latest = self.stints(caches)?;
        let tasks = sessions::tasks(latest, &trunks);
        if let Some(task) = request.named(&tasks) {
            return hand_over(task);
        } else if let older @ [_, ..] = &request.older_session(home, scope)?[..]
            && Some(&*older[0].session) != audience.session
        {
            return hand_over(Task { branch: None, stints: older.iter().collect() });
        }
        let has_name = request.has_name();
        if !(request.asks_for_latest || request.goes_on && has_name) {
            return Ok(None);
        }
        let branch = home.branch_at(place);
        let wanted = Wanted { home, request: &request, branch: branch.as_deref() };
        if let Some(task) = wanted.among(&tasks) {
            return hand_over(task);
        }
        let is_enough = |read: &[Stint]| {
            wanted.among(&sessions::tasks(&of_others(read.to_vec(), audience), &trunks)).is_some()
        };
        let older = of_others(sessions::further_back(home, scope, latest, is_enough)?, audience);
        let task = wanted.among(&sessions::tasks(&older, &trunks));
        let any_branch = || if has_name { None } else { latest_of(home, tasks.iter()) };
        task.or_else(any_branch).map_or(Ok(None), hand_over)
    }

    fn restored(&self) -> Result<Option<LeftOff>> {
        let Self { home, audience, .. } = *self;
        let Some(own) = audience.restored.as_ref().filter(|_| !audience.held.has_checkpoint())
        else {
            return Ok(None);
        };
        let path = checkpoints::rolling_path(home, &own.project, &own.session);
        let stored = if own.activity.is_empty() {
            checkpoints::load(home, &path)?
        } else {
            Some(own.clone())
        };
        let checkpoint = stored.map(|stored| checkpoints::without_forgotten(home, stored));
        Ok(checkpoint.map(|checkpoint| LeftOff {
            checkpoint,
            path,
            author: None,
            is_own: true,
            plan: None,
        }))
    }
}

fn of_others(mut stints: Vec<Stint>, audience: &Audience) -> Vec<Stint> {
    stints.retain(|stint| Some(&*stint.session) != audience.session || stint.author.is_some());
    stints
}

/// The work that a prompt names, or else this branch's.
struct Wanted<'a> {
    home: &'a Home,
    request: &'a Request,
    branch: Option<&'a str>,
}

impl Wanted<'_> {
    fn among<'s>(&self, tasks: &[Task<'s>]) -> Option<Task<'s>> {
        if self.request.has_name() {
            return self.request.named(tasks);
        }
        latest_of(self.home, tasks.iter().filter(|task| is_on(task, self.branch)))
    }
}

/// Where the branch is not known, as outside git, any may be the same.
fn is_on(task: &Task, branch: Option<&str>) -> bool {
    task.branch
        .or(task.last().branch.as_deref())
        .zip(branch)
        .is_none_or(|(theirs, ours)| theirs == ours)
}
