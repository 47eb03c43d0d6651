//! Reads the logs for showing. What was forgotten is left out, even if an old copy of a log has
//! been put back.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap, HashSet};

use anyhow::Result;
use jiff::Timestamp;
use jiff::civil::Date;
use serde::Serialize;

use super::boundaries::Boundaries;
use super::forgotten::Cutoffs;
use super::parse::{PlacedEntry, Section};
use super::pending::{Digest, NEAR_SECONDS, Pending};
use super::{
    About, Action, ActionKind, Decision, Entry, Forgotten, ForgottenList, Role, ShellCommand,
    Unconfirmed, days, days_holding, read, receipts,
};
use crate::home::{Cutoff, Home, LoggedMessage, Mark, Place, Scope, Unwanted};
use crate::id::Id;
use crate::text;
use crate::trace::OrTrace;

/// An entry as commands give it.
#[derive(Serialize)]
pub struct ShownEntry {
    pub id: String,
    pub date: Date,
    pub time: jiff::civil::Time,
    pub role: Role,
    pub session: Option<String>,
    #[serde(serialize_with = "crate::home::label::serialize_path")]
    pub project: Option<String>,
    pub at: Option<jiff::Timestamp>,
    pub host: Option<String>,
    pub branch: Option<String>,
    #[serde(rename = "kind")]
    pub decision: Option<Decision>,
    pub text: String,
    /// The colleague from whose export it came.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub author: Option<String>,
    /// Those of the exchange that it began, once [`add_commands`] has looked for them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub commands: Vec<ShellCommand>,
    #[serde(skip)]
    pub has_lost_prompt: bool,
}

impl ShownEntry {
    pub fn begins_exchange(&self) -> bool {
        self.role.begins_exchange(self.decision) || self.has_lost_prompt
    }

    pub fn speaker(&self) -> String {
        self.role.speaker(self.author.as_deref(), self.decision, self.has_lost_prompt)
    }

    pub fn new(day: Date, entry: &Entry) -> Self {
        Self {
            id: entry.label(day),
            date: day,
            time: entry.time,
            role: entry.role,
            session: entry.session().map(str::to_owned),
            project: entry.project().map(str::to_owned),
            at: entry.instant(),
            host: entry.origin.host.as_deref().map(str::to_owned),
            branch: entry.origin.branch.as_deref().map(str::to_owned),
            decision: entry.origin.decision,
            text: entry.text.to_string(),
            author: entry.origin.author.as_deref().map(str::to_owned),
            commands: Vec::new(),
            has_lost_prompt: entry.origin.has_lost_prompt,
        }
    }
}

pub struct Logs<'a> {
    home: &'a Home,
    forgotten: ForgottenList<'a>,
    cutoffs: Cutoffs,
    /// `None` if those are shown like any other.
    unconfirmed: Option<Unconfirmed>,
    /// What was deleted by hand, for the days that have been asked about.
    deleted: RefCell<HashMap<Date, HashSet<Id>>>,
}

impl<'a> Logs<'a> {
    pub fn open(home: &'a Home) -> Result<Self> {
        if home.is_read_by_person { Self::as_stored(home) } else { Self::for_model(home) }
    }

    /// Without the prompts that may have been blocked, and their pins.
    pub fn for_model(home: &'a Home) -> Result<Self> {
        Ok(Self { unconfirmed: Some(Unconfirmed::load(home)?), ..Self::as_stored(home)? })
    }

    pub fn as_stored(home: &'a Home) -> Result<Self> {
        let forgotten = ForgottenList::open(home)?;
        Ok(Self {
            home,
            cutoffs: forgotten.cutoffs()?,
            forgotten,
            unconfirmed: None,
            deleted: RefCell::default(),
        })
    }

    pub fn hides_nothing(&self) -> bool {
        self.forgotten.is_empty() && self.unconfirmed.as_ref().is_none_or(|ids| ids.0.is_empty())
    }

    /// Whether nothing has been forgotten since this was opened.
    pub fn is_current(&self) -> bool {
        self.forgotten.is_current()
    }

    pub fn has_redacted_secrets(&self) -> bool {
        self.has_line(About::Secrets, |_| true)
    }

    /// Showing does not ask this, since the session may say the same words again.
    pub fn lists_quote(&self, quote: Id) -> bool {
        self.has_line(About::Quote(quote), |_| true)
    }

    pub fn hides(&self, day: Date, entry: &Entry) -> bool {
        self.withholds(entry) || !self.forgotten.is_empty() && entry.is_among(day, self)
    }

    fn withholds(&self, entry: &Entry) -> bool {
        self.unconfirmed.as_ref().is_some_and(|prompts| prompts.has_entry(self.home, entry))
    }

    /// The section's entries that are not forgotten. A log's sections must come in their order.
    pub fn entries_in<'s>(
        &self,
        day: Date,
        section: &Section<'s>,
        boundaries: &mut Boundaries,
    ) -> impl Iterator<Item = Entry<'s>> {
        section.entries().filter_map(move |PlacedEntry { mut entry, .. }| {
            if self.withholds(&entry) {
                return None;
            } else if self.hides(day, &entry) {
                boundaries.remove(&entry);
                return None;
            }
            entry.origin.has_lost_prompt |= boundaries.keep(&entry);
            Some(entry)
        })
    }

    /// What was deleted by hand from the logs of a session's days.
    pub fn deleted_since(&self, began: Option<Timestamp>, last: Date) -> HashSet<Id> {
        let first = began.map_or(last, |at| self.home.local(at).date());
        let days = first.series(jiff::Span::new().days(1)).take_while(|day| *day <= last);
        let read = |day: &Date| match receipts::is_whole(self.home, *day).or_trace() {
            Some(true) => HashSet::new(),
            _ => receipts::deleted_on(self.home, *day).or_trace().unwrap_or_default(),
        };
        let mut known = self.deleted.borrow_mut();
        days.flat_map(|day| known.entry(day).or_insert_with_key(read).clone()).collect()
    }

    pub fn is_muted(&self, entry: &str) -> bool {
        self.forgotten
            .muting(Id::from_label(entry))
            .or_trace()
            .flatten()
            .is_some_and(|line| line.is_muted)
    }

    /// Where the list cannot be read, it is safer to show nothing.
    fn has_line(&self, about: About, test: impl Fn(&Forgotten) -> bool) -> bool {
        self.forgotten.lines(about).or_trace().is_none_or(|lines| lines.iter().any(test))
    }

    /// Visits the day's entries after the mark, and returns the mark of the log's end.
    pub fn each_entry(&self, day: Date, from: Mark, visit: impl FnMut(Entry)) -> Result<Mark> {
        Ok(read(&self.home.log(day), from, self.for_entries(day, visit))?.end)
    }

    /// Makes a visitor of a log's sections out of one of its entries.
    pub fn for_entries(&self, day: Date, mut visit: impl FnMut(Entry)) -> impl FnMut(Section) {
        let mut boundaries = Boundaries::default();
        move |section| self.entries_in(day, &section, &mut boundaries).for_each(&mut visit)
    }
}

impl Unwanted for Logs<'_> {
    fn has_id(&self, id: Id) -> bool {
        self.unconfirmed.as_ref().is_some_and(|prompts| prompts.has_id(id))
            || self.has_line(About::Id(id), |line| matches!(line, Forgotten::Message { .. }))
    }

    fn cutoff(&self, label: Option<&str>) -> Option<Cutoff> {
        self.cutoffs.of(label).map(|at| Cutoff::new(self.home, at))
    }

    fn has_pin(&self, id: &str) -> bool {
        self.has_line(About::Pin(id), |_| true)
    }

    fn has_branch(&self, branch: &str) -> bool {
        self.has_line(About::Branch(Id::of(branch)), |_| true)
    }

    fn has_twin_of(&self, message: &LoggedMessage) -> bool {
        let role = if message.is_prompt { Role::User } else { Role::Assistant };
        let is_near = |pending: &Pending| {
            message
                .at
                .parse::<Timestamp>()
                .is_ok_and(|at| (at.as_second() - pending.at.as_second()).abs() <= NEAR_SECONDS)
        };
        let digest = Digest::of(message.text);
        let about =
            if message.is_from_payload { About::Twin(digest) } else { About::Text(role, digest) };
        self.has_line(about, |line| match line {
            Forgotten::Message { pending: Some(other), .. } | Forgotten::Twin(other) => {
                other.session == message.session && other.role == role && is_near(other)
            }
            _ => false,
        })
    }

    fn has_session(&self, session: &str) -> bool {
        self.has_line(About::Session(session), |line| matches!(line, Forgotten::Session(_)))
    }
}

/// The day's entries, in the order of the log.
pub fn entries_of(home: &Home, day: Date, scope: &Scope) -> Result<Vec<ShownEntry>> {
    let mut entries = Vec::new();
    Logs::open(home)?.each_entry(day, Mark::default(), |entry| {
        entries.extend(scope.admits(entry.project()).then(|| ShownEntry::new(day, &entry)));
    })?;
    Ok(entries)
}

/// Gives each prompt the commands that were run for it, which may have been after midnight.
pub fn add_commands(home: &Home, entries: &mut [ShownEntry]) -> Result<()> {
    let logs = Logs::open(home)?;
    let with_next = |entry: &ShownEntry| [entry.date, entry.date.tomorrow().unwrap_or(entry.date)];
    let days: BTreeSet<_> = entries.iter().flat_map(with_next).collect();
    let mut prompts: HashMap<_, _> =
        entries.iter_mut().map(|entry| (Id::from_label(&entry.id), entry)).collect();
    let mut actions = Vec::new();
    for day in days {
        read(&home.log(day), Mark::default(), |section| {
            let own = section.actions().map(|(action, _)| action);
            let own =
                own.filter(|action| prompts.contains_key(&action.entry) && !action.is_among(&logs));
            actions.extend(own.map(Action::into_owned));
        })?;
    }
    let ids: HashSet<_> = actions.iter().map(|action| action.id).collect();
    for Action { id, entry, kind, .. } in actions {
        if let (Some(prompt), ActionKind::Ran(ran)) = (prompts.get_mut(&entry), kind)
            && !ids.contains(&Action::id_of_ending(id))
        {
            prompt.commands.push(ran);
        }
    }
    Ok(())
}

/// A session counts for every branch that it was on, since people often branch after the work.
pub fn sessions_on_branch(home: &Home, scope: &Scope, branch: &str) -> Result<BTreeSet<String>> {
    let logs = Logs::open(home)?;
    let mut sessions = BTreeSet::new();
    for day in days_holding(home, &format!(" branch={} ", text::encode_field(branch)))? {
        logs.each_entry(day, Mark::default(), |entry| {
            if entry.origin.branch.as_deref() == Some(branch) && scope.admits(entry.project()) {
                sessions.extend(entry.session().map(str::to_owned));
            }
        })?;
    }
    Ok(sessions)
}

/// The day's log as it is written. `None` if there is none.
pub fn text_of(home: &Home, day: Date, scope: &Scope) -> Result<Option<String>> {
    let logs = Logs::open(home)?;
    let path = home.log(day);
    let mut kept = String::new();
    read(&path, Mark::default(), |section| {
        kept += &section.without(|item| item.is_among(day, &logs) || !scope.admits(item.project()));
    })?;
    Ok(path.exists().then(|| text::with_unix_line_ends(&kept)))
}

/// The session that spoke last in the project, and the day on which it did.
pub fn newest_session(home: &Home, place: &Place) -> Result<Option<(String, Date)>> {
    for day in days(home)?.into_iter().rev() {
        if let Some(session) = last_speaker(home, place, day)? {
            return Ok(Some((session, day)));
        }
    }
    Ok(None)
}

pub fn last_speaker(home: &Home, place: &Place, day: Date) -> Result<Option<String>> {
    let mut last = None;
    Logs::open(home)?.each_entry(day, Mark::default(), |entry| {
        if entry.session().is_some()
            && entry.origin.author.is_none()
            && place.project.own.iter().any(|own| entry.project() == Some(own))
        {
            last = entry.session().map(str::to_owned);
        }
    })?;
    Ok(last)
}
