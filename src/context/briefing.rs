//! Gathers the sources of the context, for a hook, `ask` and the `context` command alike.

use std::cell::OnceCell;
use std::path::PathBuf;

use anyhow::Result;
use jiff::civil::DateTime;

use super::budget::Share;
use super::checkpoint::LeftOff;
use super::pins::PinList;
use super::stable::stable_context;
use super::today::Today;
use super::{Context, Delivery, Held, Note, Sources, compose, compose_recall, held};
use crate::checkpoints::{self, Checkpoint};
use crate::home::{Caches, Home, Mark, Place};
use crate::id::Id;
use crate::identity::{self, ProfileFile, Skipped};
use crate::log::{self, Entry, Logs, Unconfirmed};
use crate::recall::{self, InContext, Knowledge, Recalled, Recollection};
use crate::sessions::{self, RecentSessions};
use crate::trace::trace;
use crate::{pins, search};

/// How much of the end of today's log is read for a new session, if that has enough to show.
const MOST_READ: u64 = 256 << 10;

/// The model that the context is for.
pub struct Audience<'a> {
    pub delivery: Delivery,
    pub session: Option<&'a str>,
    pub held: Held,
    /// The model has its own session's turns from this time on.
    pub has_own_since: DateTime,
    /// The entry of the prompt that the context comes with.
    pub prompt: Option<Id>,
    /// The host drops the context if another hook blocks that prompt, so it may have the prompt's pins.
    pub is_lost_with_prompt: bool,
    /// The session's first prompt, while that is what the model is answering or is sent all anew.
    pub first_prompt: Option<String>,
    /// The session's own checkpoint, once its conversation has been compacted.
    pub restored: Option<Checkpoint>,
    /// The sessions that it follows by `/clear`.
    pub cleared: Vec<String>,
    pub loaded_files: Vec<PathBuf>,
    /// It has the MCP server's tools.
    pub has_tools: bool,
    /// What the recall command found.
    pub searched: Option<Note>,
}

impl Audience<'_> {
    /// The model of a new session, which has nothing yet.
    pub fn new(delivery: Delivery) -> Self {
        Self {
            delivery,
            session: None,
            held: Held::default(),
            has_own_since: DateTime::MIN,
            prompt: None,
            is_lost_with_prompt: false,
            first_prompt: None,
            restored: None,
            cleared: Vec::new(),
            loaded_files: Vec::new(),
            has_tools: false,
            searched: None,
        }
    }
}

pub struct Briefing {
    pub context: Context,
    pub files: Vec<ProfileFile>,
    pub problems: Vec<String>,
    pub recollection: Recollection,
    /// The recall part, where it must stay out of a system prompt that the host caches.
    pub beside_prompt: String,
}

/// Finds what to recall for a model that has this.
pub type Recaller<'a> = &'a mut dyn FnMut(&Knowledge) -> Recollection;

/// What a new session in this place would get, with this as its first prompt if there is one.
pub fn preview(
    home: &Home,
    place: &Place,
    delivery: Delivery,
    loaded_files: Vec<PathBuf>,
    prompt: Option<&str>,
) -> Briefing {
    let mut recall = |knowledge: &Knowledge| {
        let reason = match prompt {
            None => return Recollection::default(),
            Some(_) if !home.config.recall => "`recall = false` is set in the config".to_owned(),
            Some(prompt) => {
                let prompt = home.filter.apply(prompt.to_owned());
                match search::with_whole_index(home, &|_| {}, |index| {
                    recall::find(home, index, &prompt, place, knowledge, true)
                }) {
                    Ok(recollection) => return recollection,
                    Err(error) => format!("{error:#}"),
                }
            }
        };
        Recollection { exchanges: Vec::new(), reasons: vec![reason] }
    };
    let audience = Audience {
        loaded_files,
        first_prompt: prompt.map(str::to_owned),
        ..Audience::new(delivery)
    };
    brief(home, &mut Caches::open(home), place, audience, Some(&mut recall))
}

pub fn brief(
    home: &Home,
    caches: &mut Caches,
    place: &Place,
    mut audience: Audience,
    recall: Option<Recaller>,
) -> Briefing {
    let files = identity::resolve(home, caches, place, &audience.loaded_files);
    let refusal = |file: &ProfileFile| match &file.skipped {
        Some(Skipped::Refused(reason)) => {
            Some(format!("{} is left out: {reason}", file.path.display()))
        }
        _ => None,
    };
    let mut problems: Vec<_> = files.iter().filter_map(refusal).collect();

    audience.held.enter_project(Id::of(&place.project.label));
    let own = audience.session.map(|session| (session, audience.has_own_since));
    let mut recollection = Recollection::default();
    let mut beside_prompt = String::new();
    // What is recalled depends on what the other parts leave out.
    let mut recall = recall.map(|recall| {
        move |context: &Context, held: &Held| {
            recall(&Knowledge { held: &context.added_to(held), own })
        }
    });
    let context = if let Delivery::SystemPrompt { stable: true } = audience.delivery {
        let held = audience.held.clone();
        let context = stable_context(home, caches, place, audience, &files, &mut problems);
        recollection = recall.map(|mut recall| recall(&context, &held)).unwrap_or_default();
        beside_prompt = compose_recall(&recollection.exchanges);
        context
    } else {
        compose_for(home, caches, place, audience, &files, &mut problems, |context, held| {
            recollection = recall.as_mut().map(|recall| recall(context, held)).unwrap_or_default();
            &recollection.exchanges
        })
    };
    for Share { name, sent, wanted, .. } in &context.shares {
        trace!("part {name}: sent {sent} of {wanted} units");
    }
    Briefing { context, files, problems, recollection, beside_prompt }
}

/// What `recall` finds takes its room from the other parts.
pub fn compose_for<'r>(
    home: &Home,
    caches: &mut Caches,
    place: &Place,
    mut audience: Audience,
    files: &[ProfileFile],
    problems: &mut Vec<String>,
    recall: impl FnOnce(&Context, &Held) -> &'r [Recalled],
) -> Context {
    let Home { env, config, .. } = home;
    let project = Id::of(&place.project.label);
    if let (Delivery::SystemPrompt { .. }, Some(session)) = (audience.delivery, audience.session)
        && audience.has_own_since != DateTime::MIN
    {
        // The frozen one, since the rolling one would change the system prompt every turn.
        audience.restored = checkpoints::last_frozen(home, &place.project.label, session);
    }
    let pins = or_note(lacking_pins(home, place, &audience), problems);
    let (today, others_spoke) = or_note(lacking_today(home, place, &audience), problems);
    let is_new = audience.held.today().is_none() && audience.restored.is_none();
    let may_go_on = audience.first_prompt.is_some()
        && audience.restored.is_none()
        && !audience.held.has_checkpoint()
        && place.git_branch().is_some();
    let recent = (is_new || may_go_on).then(|| {
        let mut recent =
            sessions::recent(home, caches, place, audience.session, &audience.cleared)?;
        recent.fit_to(home, place, audience.first_prompt.as_deref());
        anyhow::Ok(recent)
    });
    let RecentSessions { sessions, to_go_on_from } =
        or_note(recent.transpose(), problems).unwrap_or_default();
    // Today's entries are more to go on than a slight session of another day.
    let is_wanted = |(checkpoint, _): &(Checkpoint, _)| {
        !audience.cleared.contains(&checkpoint.session)
            && (checkpoint.has_substance() || !others_spoke)
    };
    let earlier = to_go_on_from.filter(is_wanted).map(|(checkpoint, path)| LeftOff {
        checkpoint,
        path,
        is_own: false,
    });
    let checkpoint = or_note(restored(home, &audience), problems).or(earlier);
    let mut sources = Sources {
        now: &env.now,
        data_home: &home.root,
        user_file: &home.user_file(),
        pins_file: &home.pins(),
        log_file: &home.log(home.today()),
        files,
        profile_budget: config.profile_budget,
        pins,
        checkpoints: &home.checkpoints(),
        project,
        branch: sessions.first().and_then(|_| home.branch_at(place)),
        recent: sessions,
        checkpoint: if audience.held.has_checkpoint() { None } else { checkpoint },
        searched: audience.searched,
        has_tools: audience.has_tools,
        today,
        recalled: &[],
    };
    let context = compose(&sources, &audience.held, audience.delivery);
    sources.recalled = recall(&context, &audience.held);
    if sources.recalled.is_empty() {
        context
    } else {
        compose(&sources, &audience.held, audience.delivery)
    }
}

pub fn pins_version(home: &Home, place: &Place) -> Result<Id> {
    Ok(pins::version(home)?.and(format!("{:?}", place.project.scope)).and(home.today().to_string()))
}

/// The project's pins, unless the model has them as they are.
fn lacking_pins(home: &Home, place: &Place, audience: &Audience) -> Result<Option<PinList>> {
    let version = pins_version(home, place)?;
    if audience.held.has_pins(version) {
        return Ok(None);
    }
    let own_prompt = audience.prompt.filter(|_| audience.is_lost_with_prompt);
    let list = pins::current(home, &place.project.scope, own_prompt)?;
    Ok(Some(PinList { version, list, shared: pins::lately_shared(home) }))
}

/// What the model lacks of today, and whether another session of the project has a part in
/// that.
fn lacking_today(home: &Home, place: &Place, audience: &Audience) -> Result<(Today, bool)> {
    if let Some(told) = audience.held.today() {
        return today_from(home, place, audience, told);
    }
    // Only the newest entries can be shown, and the end of the log mostly has enough of them.
    let path = home.log(home.today());
    for bytes in [32 << 10, MOST_READ] {
        let Some(from) = log::tail(&path, bytes) else { break };
        let (mut today, others_spoke) = today_from(home, place, audience, from)?;
        if today.is_full(bytes == MOST_READ) && (others_spoke || audience.restored.is_some()) {
            today.has_earlier = true;
            return Ok((today, others_spoke));
        }
    }
    today_from(home, place, audience, Mark::default())
}

fn today_from(
    home: &Home,
    place: &Place,
    audience: &Audience,
    from: Mark,
) -> Result<(Today, bool)> {
    let day = home.today();
    let mut today = Today::default();
    let mut others_spoke = false;
    let own_branch = OnceCell::new();
    let is_first = audience.held.today().is_none();
    let has_no_transcript = matches!(audience.delivery, Delivery::SystemPrompt { .. });
    let unconfirmed = Unconfirmed::load(home)?;
    let mut take = |entry: Entry| {
        if !place.project.scope.admits(entry.project()) {
            return;
        }
        let is_own = entry.session().is_some()
            && entry.session() == audience.session
            && entry.origin.author.is_none();
        if unconfirmed.has_entry(home, &entry) {
            today.skipped.extend(entry.id().filter(|_| !is_own));
            return;
        }
        others_spoke |= entry.session().is_some() && !is_own;
        let is_cleared = |session| audience.cleared.iter().any(|cleared| cleared == session);
        if is_first
            && entry.session().is_some_and(is_cleared)
            && !(is_own && audience.restored.is_some())
        {
            return;
        }
        let is_held = entry
            .id()
            .is_some_and(|id| audience.prompt == Some(id) || audience.held.has_message(id))
            || is_own && has_no_transcript && day.to_datetime(entry.time) > audience.has_own_since;
        if !is_held {
            let own_branch = || own_branch.get_or_init(|| home.branch_at(place)).as_deref();
            let other_branch = entry
                .origin
                .branch
                .as_deref()
                .filter(|&branch| !is_own && Some(branch) != own_branch());
            today.add(
                entry.id().unwrap_or_else(|| Id::from_label(&entry.label(day))),
                &entry,
                is_own,
                other_branch,
            );
        }
    };
    let logs = Logs::as_stored(home)?;
    let was_skipped = |id: &Id| audience.held.lists(held::SKIPPED, *id);
    let mut still_skipped: Vec<_> = unconfirmed.0.iter().copied().filter(was_skipped).collect();
    let mut late = Vec::new();
    // The mark has moved past a prompt that has been confirmed since.
    if !is_first
        && held::id_list(still_skipped.iter().copied()).len()
            < audience.held.version(held::SKIPPED).map_or(0, str::len)
    {
        logs.each_clipped_entry(day, Mark::default(), |entry| {
            if let Some(id) = entry.id().filter(|id| was_skipped(id) && !still_skipped.contains(id))
            {
                late.push(id);
                take(entry);
            }
        })?;
    }
    let end = logs.each_clipped_entry(day, from, |entry| {
        if entry.id().is_none_or(|id| !late.contains(&id) && !still_skipped.contains(&id)) {
            take(entry);
        }
    })?;
    today.end = end;
    today.skipped.append(&mut still_skipped);
    Ok((today, others_spoke))
}

/// The session's own checkpoint, after a compaction.
fn restored(home: &Home, audience: &Audience) -> Result<Option<LeftOff>> {
    let Some(own) = &audience.restored else { return Ok(None) };
    if audience.held.has_checkpoint() {
        return Ok(None);
    }
    let path = checkpoints::rolling_path(home, &own.project, &own.session);
    let stored =
        if own.activity.is_empty() { checkpoints::load(home, &path)? } else { Some(own.clone()) };
    Ok(stored.map(|stored| LeftOff {
        checkpoint: checkpoints::without_forgotten(home, stored),
        path,
        is_own: true,
    }))
}

/// A source that cannot be read is left out, and the others are still sent.
fn or_note<T: Default>(result: Result<T>, problems: &mut Vec<String>) -> T {
    result.unwrap_or_else(|error| {
        problems.push(format!("{error:#}"));
        T::default()
    })
}
