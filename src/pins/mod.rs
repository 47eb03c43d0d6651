//! Lists, adds, replaces and removes pins. None is added that its project already has.

mod additions;
mod file;
mod format;
pub mod marker;
mod pin;
mod replaced;
mod shared;

use std::collections::HashSet;

use anyhow::{Context, Result, bail};
use jiff::civil::Date;
use serde::{Deserialize, Serialize};

use self::additions::Adding;
pub use self::file::{PinFile, of_session, version};
pub use self::format::PinFormat;
use self::marker::MarkedLine;
pub use self::pin::{PIN_MARKER, Pin};
pub use self::replaced::restore;
pub use self::shared::{lately_shared, share};
use crate::home::{Home, Lock, Place, Scope, owners, state};
use crate::id::{Id, Prefix};
use crate::log::{Decision, Entry, Logs, Role, Unconfirmed};
use crate::text::{self, SlashCommand, dates};
use crate::trace::OrTrace;

/// A pin that a message or a command asks for.
#[derive(Clone, Serialize, Deserialize)]
pub struct PinRequest {
    pub candidate: MarkedLine,
    pub pin: Pin,
}

/// A pin that was made, and the one whose place it took.
#[derive(Clone, Serialize, Deserialize)]
pub struct NewPin {
    pub pin: Pin,
    pub replaced: Option<Pin>,
}

#[derive(Default)]
pub struct Pinned {
    pub new: Vec<NewPin>,
    /// Why a request changed nothing.
    pub refusals: Vec<String>,
}

/// What `klaus-hook pin` was told.
pub struct PinCommand<'a> {
    /// Empty to keep the text of the pin that it replaces.
    pub text: String,
    pub place: &'a Place,
    pub is_global: bool,
    pub replaces: Option<String>,
    pub until: Option<Date>,
    /// Present where the model ran the command, with its session if the host tells that.
    pub by_model: Option<Option<String>>,
}

/// A pin's scope, and what it says.
pub type Meaning = (Option<String>, String);

pub fn meaning(pin: &Pin) -> Meaning {
    (pin.project.clone(), marker::gist(&pin.text))
}

impl PinRequest {
    fn new(candidate: MarkedLine, project: Option<&str>, day: Date, role: Role) -> Self {
        let pin = Pin::new(candidate.text.clone(), project.map(str::to_owned));
        Self { candidate, pin: Pin { date: Some(day), role: Some(role), ..pin } }
    }

    pub fn in_entry(day: Date, entry: &Entry) -> Vec<Self> {
        let candidates = match (entry.role, SlashCommand::parse(&entry.text)) {
            _ if entry.origin.author.is_some() => Vec::new(),
            // The model wrote the question, and mostly the answer too.
            _ if entry.origin.decision == Some(Decision::Answer) => Vec::new(),
            (Role::User, Some(SlashCommand::Pin(text))) => {
                MarkedLine::from_request(text).into_iter().collect()
            }
            (Role::User, Some(SlashCommand::Recall(_))) => Vec::new(),
            _ => marker::find(&entry.text, entry.role),
        };
        let request = |candidate| {
            let mut request = Self::new(candidate, entry.project(), day, entry.role);
            request.pin.entry = Some(entry.label(day));
            request.pin.session = entry.session().map(str::to_owned);
            request
        };
        candidates.into_iter().map(request).collect()
    }

    /// The entry that asks for it.
    pub fn entry(&self) -> Option<Id> {
        self.pin.entry.as_deref().map(Id::from_label)
    }

    /// The pins that would say this already: in this project, or everywhere.
    pub fn repeats(&self) -> impl Iterator<Item = Meaning> {
        let gists = self.candidate.gists().into_iter();
        gists.flat_map(|gist| [(None, gist.clone()), (self.pin.project.clone(), gist)])
    }
}

/// The one pin whose id starts like this.
pub fn find<'a>(pins: impl Iterator<Item = &'a Pin> + Clone, typed: &str) -> Result<&'a Pin> {
    let mut prefix = Prefix::new(typed);
    for pin in pins.clone() {
        prefix.offer(&pin.id, || text::excerpt(&pin.text, 40));
    }
    let id = prefix.resolve()?;
    let unknown = || format!("no pin has the id {typed}; `klaus-hook pins --all` lists them");
    pins.into_iter().find(|pin| Some(&pin.id) == id.as_ref()).with_context(unknown)
}

/// With those that have expired.
pub fn list(home: &Home, scope: &Scope) -> Result<Vec<Pin>> {
    // A prompt is marked as unconfirmed before its pin is written, so they are read the other way round.
    let mut pins = PinFile::load(home)?.pins();
    let logs = Logs::open(home)?;
    pins.retain(|pin| scope.admits(pin.project.as_deref()) && !pin.is_among(&logs));
    Ok(pins)
}

/// Every project's, with those whose prompt is not confirmed yet.
pub fn as_stored(home: &Home) -> Result<Vec<Pin>> {
    let logs = Logs::as_stored(home)?;
    let mut pins = PinFile::load(home)?.pins();
    pins.retain(|pin| !pin.is_among(&logs));
    Ok(pins)
}

/// Those that the model gets. It may have those of `own_prompt` before that is confirmed.
pub fn current(home: &Home, scope: &Scope, own_prompt: Option<Id>) -> Result<Vec<Pin>> {
    let mut pins = as_stored(home)?;
    let mut withheld = Unconfirmed::load(home)?;
    withheld.0.retain(|prompt| Some(*prompt) != own_prompt);
    pins.retain(|pin| {
        scope.admits(pin.project.as_deref())
            && !pin.has_expired(home.today())
            && !pin.is_among(&withheld)
    });
    Ok(pins)
}

/// The last day of a pin, as a person names it.
pub fn last_day_named(home: &Home, name: &str) -> Result<Date> {
    let day = dates::parse_coming_day(name, home.today());
    let day = day.with_context(|| {
        format!(
            "`{name}` is not a day; write today, tomorrow, a weekday or a date such as 2026-01-29"
        )
    })?;
    if day < home.today() {
        bail!(
            "{day} is in the past, so the pin would never be sent; give {} or a later day",
            home.today()
        );
    }
    Ok(day)
}

/// `None` if it is pinned already.
pub fn add(lock: &Lock, command: PinCommand) -> Result<Option<NewPin>> {
    lock.require_privacy()?;
    let project = &command.place.project;
    if !command.is_global && command.place.is_excluded {
        bail!(
            "{} is under `exclude`, so nothing is kept for it; pin with --global, or change the config",
            project.path()
        );
    }
    owners::record(lock, command.place).or_trace();
    let mut text = lock.filter.apply(command.text);
    let pins = list(lock, if command.by_model.is_some() { &project.scope } else { &Scope::All })?;
    // The person can reach any pin by its id, and the model only those of its project.
    let old = command.replaces.as_ref().map(|typed| find(pins.iter(), typed)).transpose()?;
    if let Some(old) = old
        && text.trim().is_empty()
    {
        text.clone_from(&old.text);
    }
    let mut candidate =
        MarkedLine::from_request(&text).context("there is nothing to pin; give the note's text")?;
    let scope = if old.is_some() && command.by_model.is_none() {
        Scope::All
    } else {
        project.scope.clone()
    };
    candidate.replaces = old.map(|old| old.id.clone()).or(candidate.replaces);
    let is_named =
        |pin: &&Pin| candidate.replaces.as_ref().is_some_and(|typed| pin.id.starts_with(typed));
    if command.by_model.is_some()
        && let Some(old) = pins.iter().find(is_named)
        && !old.belongs_to(&project.label, &project.scope)
    {
        bail!("pin {} holds beyond this project, so only the person can replace it", old.id);
    }
    let role = if command.by_model.is_some() { Role::Assistant } else { Role::User };
    let mut request = PinRequest::new(
        candidate,
        (!command.is_global).then_some(&*project.label),
        lock.today(),
        role,
    );
    request.pin.until = command.until;
    request.pin.session = command.by_model.clone().flatten();

    let Pinned { mut new, refusals } = add_all(lock, &[request], Some(&scope))?;
    if let Some(refusal) = refusals.first() {
        bail!("{refusal}");
    }
    if command.by_model.is_some() && !new.is_empty() {
        state::update_list(lock, &state::untold_pins_path(lock), |it| it.extend(new.clone()))
            .or_trace();
    }
    Ok(new.pop())
}

/// `scope` has the pins that a request may replace. Without it, those are its own project's.
pub fn add_all(lock: &Lock, requests: &[PinRequest], scope: Option<&Scope>) -> Result<Pinned> {
    if requests.is_empty() {
        return Ok(Pinned::default());
    }
    let mut file = PinFile::load(lock)?;
    let mut adding = Adding::to(file.pins(), lock)?;
    for request in requests.iter() {
        adding.take(request, scope);
    }
    let Adding { mut pinned, removed, .. } = adding;
    if pinned.new.is_empty() {
        return Ok(pinned);
    }
    if !removed.is_empty() {
        file.remove(|pin| removed.contains(&pin.id));
    }
    pinned.new.sort_by(|a, b| a.pin.project.cmp(&b.pin.project));
    for of_project in pinned.new.chunk_by(|a, b| a.pin.project == b.pin.project) {
        file.add(&of_project.iter().map(|new| new.pin.clone()).collect::<Vec<_>>());
    }
    file.save(lock)?;
    replaced::remember(lock, &pinned.new).or_trace();
    Ok(pinned)
}

/// Removes all of them, or none if one id is unknown or ambiguous.
pub fn remove(lock: &Lock, typed: &[String]) -> Result<Vec<Pin>> {
    let mut file = PinFile::load(lock)?;
    let pins = file.pins();
    let ids = typed
        .iter()
        .map(|typed| Ok(&find(pins.iter(), typed)?.id))
        .collect::<Result<HashSet<_>>>()?;
    let removed = file.remove(|pin| ids.contains(&pin.id));
    file.save(lock)?;
    Ok(removed)
}

/// Takes the pins that the model made by a command in this session, or in one that its host
/// does not name.
pub fn take_untold(lock: &Lock, session: &str, scope: &Scope) -> Vec<NewPin> {
    let is_ours = |new: &mut NewPin| {
        new.pin.session.as_deref() == Some(session) || scope.admits(new.pin.project.as_deref())
    };
    let path = state::untold_pins_path(lock);
    let take = || {
        state::update_list(lock, &path, |untold| untold.extract_if(.., is_ours).collect())
            .or_trace()
    };
    path.exists().then(take).flatten().unwrap_or_default()
}

#[test]
fn the_saved_layout_is_unchanged() {
    state::assert_layout_unchanged::<Vec<NewPin>>("untold-pins");
}
