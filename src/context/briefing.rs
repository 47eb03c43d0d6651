//! Gathers the sources of the context, for a hook, `ask` and the `context` command alike.

use std::path::PathBuf;

use anyhow::Result;
use jiff::civil::DateTime;

use super::budget::Share;
use super::earlier_work::EarlierWork;
use super::pins::PinList;
use super::stable::stable_context;
use super::todays_log::lacking_today;
use super::{Context, Delivery, Held, Note, Sources, compose, compose_beside_prompt};
use crate::checkpoints::{self, Checkpoint};
use crate::home::{Caches, Home, Place};
use crate::id::Id;
use crate::identity::{self, ProfileFile, Skipped};
use crate::recall::{self, Knowledge, Reason, Recollection};
use crate::trace::trace;
use crate::{pins, search, sessions};

/// The model that the context is for.
#[derive(Default)]
pub struct Audience<'a> {
    pub delivery: Delivery,
    pub session: Option<&'a str>,
    pub held: Held,
    /// The model has its own session's turns from this time on, or else all of them.
    pub has_own_since: Option<DateTime>,
    /// The entry of the prompt that the context comes with.
    pub prompt: Option<Id>,
    /// The host drops the context if another hook blocks that prompt, so it may have the prompt's pins.
    pub is_lost_with_prompt: bool,
    /// What that prompt says.
    pub asked: Option<&'a str>,
    pub is_first_prompt: bool,
    /// It is the session's first prompt that has a subject.
    pub is_first_subject: bool,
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

pub struct Briefing {
    pub context: Context,
    pub files: Vec<ProfileFile>,
    pub problems: Vec<String>,
    pub recollection: Recollection,
    /// What depends on the prompt, where that must stay out of a system prompt that the host caches.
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
        Recollection { reasons: vec![Reason::plain(reason)], ..Recollection::default() }
    };
    let audience = Audience {
        loaded_files,
        asked: prompt,
        is_first_subject: prompt.and_then(sessions::subject_of).is_some(),
        delivery,
        is_first_prompt: true,
        ..Audience::default()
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
    let own =
        audience.session.map(|session| (session, audience.has_own_since.unwrap_or(DateTime::MIN)));
    let is_first_subject = audience.is_first_subject;
    let mut recollection = Recollection::default();
    let mut beside_prompt = String::new();
    // What is recalled depends on what the other parts leave out.
    let mut recall = recall.map(|recall| {
        move |context: &Context, held: &Held| {
            recall(&Knowledge { held: &context.added_to(held), own, is_first_subject })
        }
    });
    let context = if let Delivery::SystemPrompt { stable: true } = audience.delivery {
        let held = audience.held.clone();
        let asked_for = EarlierWork::new(home, place, &audience).asked_for(caches);
        let handover = or_note(asked_for, &mut problems).unwrap_or_default();
        audience.asked = None;
        audience.held = Held::default();
        let context = stable_context(home, caches, place, audience, &files, &mut problems);
        recollection = recall.map(|mut recall| recall(&context, &held)).unwrap_or_default();
        beside_prompt = compose_beside_prompt(&handover, &recollection);
        context
    } else {
        compose_for(home, caches, place, audience, &files, &mut problems, |context, held| {
            recollection = recall.as_mut().map(|recall| recall(context, held)).unwrap_or_default();
            &recollection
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
    recall: impl FnOnce(&Context, &Held) -> &'r Recollection,
) -> Context {
    let Home { env, config, .. } = home;
    let project = Id::of(&place.project.label);
    if let (Delivery::SystemPrompt { .. }, Some(session)) = (audience.delivery, audience.session)
        && audience.has_own_since.is_some()
    {
        // The frozen one, since the rolling one would change the system prompt every turn.
        audience.restored = checkpoints::last_frozen(home, &place.project.label, session);
    }
    let pins = or_note(lacking_pins(home, place, &audience), problems);
    let (today, others_spoke) = or_note(lacking_today(home, place, &audience), problems);
    let mut earlier = EarlierWork::new(home, place, &audience);
    let recent = or_note(earlier.digests(caches), problems);
    let handover = or_note(earlier.handover(caches, others_spoke), problems).unwrap_or_default();
    let mut sources = Sources {
        now: &env.now,
        data_home: &home.root,
        user_file: &home.user_file(),
        pins_file: &home.pins(),
        log_file: &home.log(home.today()),
        files,
        profile_budget: config.profile_budget,
        pins,
        project,
        recent,
        handover,
        searched: audience.searched,
        has_tools: audience.has_tools,
        today,
        recollection: &Recollection::default(),
    };
    let context = compose(&sources, &audience.held, audience.delivery);
    sources.recollection = recall(&context, &audience.held);
    if sources.recollection.exchanges.is_empty() && sources.recollection.pointers.is_empty() {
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

/// A source that cannot be read is left out, and the others are still sent.
fn or_note<T: Default>(result: Result<T>, problems: &mut Vec<String>) -> T {
    result.unwrap_or_else(|error| {
        problems.push(format!("{error:#}"));
        T::default()
    })
}
