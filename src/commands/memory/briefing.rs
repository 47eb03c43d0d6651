//! Gathers the sources of the context, for a hook, `ask` and the `context` command alike.

use std::path::PathBuf;

use anyhow::Result;
use jiff::civil::DateTime;

use crate::commands::app::App;
use crate::context::{self, Context, Held, Note, Pins, Shape, Sources, Today};
use crate::host::{Delivery, Host, native};
use crate::model::{Checkpoint, Entry, Id, Mark, ProfileFile, Skipped};
use crate::store::project::Place;
use crate::store::{Listings, checkpoints, log, pins, profile};

/// The model that the context is for. The default is that of a new session.
#[derive(Default)]
pub struct Audience<'a> {
    pub session: Option<&'a str>,
    pub held: Held,
    /// For a host with no transcript of ours: the model has its own session's turns from this time on.
    pub has_own_since: Option<DateTime>,
    /// The entry of the prompt that the context comes with.
    pub prompt: Option<Id>,
    /// The session's own checkpoint, once its conversation has been compacted.
    pub restored: Option<Checkpoint>,
    pub loaded_files: Vec<PathBuf>,
    pub recalled: Option<Note>,
    pub listings: Listings,
}

pub struct Briefing {
    pub context: Context,
    pub files: Vec<ProfileFile>,
    pub problems: Vec<String>,
    pub listings: Listings,
}

pub fn brief(app: &App, place: &Place, host: Host, mut audience: Audience) -> Briefing {
    let App { env, home, config, .. } = app;
    if host.reads_claude_files {
        audience.loaded_files = native::loaded_files(&place.start, &env.claude_config, env.claude_agent.as_deref());
    }
    let files =
        profile::resolve(home, place, config, &audience.loaded_files, &mut audience.listings, env.now.timestamp());
    let refusal = |file: &ProfileFile| match &file.skipped {
        Some(Skipped::Refused(reason)) => Some(format!("{} is left out: {reason}", file.path.display())),
        _ => None,
    };
    let mut problems: Vec<_> = files.iter().filter_map(refusal).collect();
    let mut failed = |error: anyhow::Error| problems.push(format!("{error:#}"));

    let pins = pins_for(app, place, &audience.held).map_err(&mut failed).ok().flatten();
    let (today, others_spoke) = today(app, place, &audience).map_err(&mut failed).unwrap_or_default();
    let checkpoint = checkpoint(app, place, &audience, others_spoke).map_err(&mut failed).ok().flatten();
    let sources = Sources {
        now: &env.now,
        data_home: &home.root,
        user_file: &home.user_file(),
        pins_file: &home.pins(),
        log_file: &home.log(app.today()),
        files: &files,
        profile_budget: config.profile_budget,
        pins,
        notes: checkpoint.into_iter().chain(audience.recalled).collect(),
        today,
    };
    let shape = match host.delivery {
        Delivery::Conversation { cap } => Shape { cap: Some(cap), stable: false },
        Delivery::SystemPrompt { stable } => Shape { cap: None, stable },
    };
    Briefing {
        context: context::compose(&sources, &audience.held, &shape),
        files,
        problems,
        listings: audience.listings,
    }
}

/// The project's pins, unless the model has them as they are.
pub fn pins_for(app: &App, place: &Place, held: &Held) -> Result<Option<Pins>> {
    let version = pins::version(&app.home)?.and(format!("{:?}", place.project.scope));
    if held.has_pins(version) {
        return Ok(None);
    }
    let mut list = app.pin_file()?.pins();
    list.retain(|pin| place.project.scope.admits(pin.project.as_deref()));
    Ok(Some(Pins { version, list }))
}

/// What the model lacks of today, and whether another session of the project has a part in that.
fn today(app: &App, place: &Place, audience: &Audience) -> Result<(Today, bool)> {
    let path = app.home.log(app.today());
    // Only the newest entries can be shown, and the end of the log mostly has enough of them.
    let tails = audience.held.today().is_none().then_some([32 << 10, 256 << 10]).into_iter().flatten();
    for from in tails.filter_map(|bytes| log::tail(&path, bytes)) {
        let (mut today, others_spoke) = today_from(app, place, audience, from)?;
        if today.is_full() && (others_spoke || audience.restored.is_some()) {
            today.has_earlier = true;
            return Ok((today, others_spoke));
        }
    }
    today_from(app, place, audience, audience.held.today().unwrap_or_default())
}

fn today_from(app: &App, place: &Place, audience: &Audience, from: Mark) -> Result<(Today, bool)> {
    let (mut today, mut others_spoke) = (Today::default(), false);
    let mut consider = |entry: Entry| {
        let is_own = entry.session().is_some() && entry.session() == audience.session;
        others_spoke |= entry.session().is_some() && !is_own;
        let is_held = entry.id().is_some_and(|id| audience.prompt == Some(id) || audience.held.has_message(id))
            || is_own && audience.has_own_since.is_some_and(|since| app.today().to_datetime(entry.time) > since);
        if !is_held {
            today.add(&entry, is_own);
        }
    };
    let in_scope = |entry: &Entry| place.project.scope.admits(entry.project());
    let covered = log::read(&app.home.log(app.today()), from, |section| {
        section.each_entry(|parsed| Some(parsed.entry).filter(in_scope).into_iter().for_each(&mut consider));
    })?;
    today.end = covered.end;
    Ok((today, others_spoke))
}

fn checkpoint(app: &App, place: &Place, audience: &Audience, others_spoke: bool) -> Result<Option<Note>> {
    if audience.held.has_checkpoint() {
        return Ok(None);
    }
    if let Some(own) = &audience.restored {
        let path = checkpoints::rolling_path(&app.home, &own.project, &own.session);
        let stored = if own.activity.is_empty() { checkpoints::load(&app.home, &path)? } else { Some(own.clone()) };
        return Ok(stored.map(|checkpoint| Note::restored(&checkpoint, path)));
    }
    let is_a_new_morning = audience.held.today().is_none() && !others_spoke;
    let Some(path) =
        is_a_new_morning.then(|| checkpoints::latest(&app.home, &place.project.scope, audience.session)).flatten()
    else {
        return Ok(None);
    };
    let latest = checkpoints::load(&app.home, &path)?.filter(|latest| !latest.activity.is_empty());
    Ok(latest.map(|latest| Note::left_off(&latest, path)))
}
