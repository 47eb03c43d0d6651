//! Reads the logs for showing. What was forgotten is left out, even if an old copy of a log has
//! been put back.

use anyhow::Result;
use jiff::civil::Date;
use serde::Serialize;

use super::entry::{Decision, Edit, Entry, Role};
use super::forgotten::{About, Forgotten, ForgottenList};
use super::reader::{days, read};
use crate::home::{Home, Mark, Place, Scope};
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
    pub project: Option<String>,
    pub at: Option<jiff::Timestamp>,
    pub host: Option<String>,
    pub branch: Option<String>,
    #[serde(rename = "kind")]
    pub decision: Option<Decision>,
    pub text: String,
}

impl ShownEntry {
    pub fn begins_exchange(&self) -> bool {
        self.role.begins_exchange(self.decision)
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
        }
    }
}

pub struct Logs<'a> {
    home: &'a Home,
    forgotten: ForgottenList<'a>,
}

impl<'a> Logs<'a> {
    pub fn open(home: &'a Home) -> Result<Self> {
        Ok(Self { home, forgotten: ForgottenList::open(home)? })
    }

    pub fn hides_nothing(&self) -> bool {
        self.forgotten.is_empty()
    }

    pub fn is_forgotten(&self, day: Date, entry: &Entry) -> bool {
        !self.forgotten.is_empty()
            && (self.hides(entry.id().unwrap_or_else(|| Id::from_label(&entry.label(day))))
                || entry.session().is_some_and(|session| self.hides_session(session)))
    }

    /// Whether the entry, tool call or pin with this id was forgotten.
    pub fn hides(&self, id: Id) -> bool {
        self.has_line(About::Id(id), |line| matches!(line, Forgotten::Message { .. }))
    }

    pub fn hides_session(&self, session: &str) -> bool {
        self.has_line(About::Session(session), |line| matches!(line, Forgotten::Session(_)))
    }

    pub fn hides_edit(&self, edit: &Edit) -> bool {
        !self.forgotten.is_empty()
            && (self.hides(edit.id) || self.hides(edit.entry) || self.hides_session(&edit.session))
    }

    /// Where the list cannot be read, it is safer to show nothing.
    fn has_line(&self, about: About, test: impl Fn(&Forgotten) -> bool) -> bool {
        self.forgotten.lines(about).or_trace().is_none_or(|lines| lines.iter().any(test))
    }

    /// Visits the day's entries after the mark, and returns the mark of the log's end.
    pub fn each_entry(&self, day: Date, from: Mark, mut visit: impl FnMut(Entry)) -> Result<Mark> {
        let covered = read(&self.home.log(day), from, |section| {
            section.each_entry(|parsed| {
                if !self.is_forgotten(day, &parsed.entry) {
                    visit(parsed.entry);
                }
            });
        })?;
        Ok(covered.end)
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

/// The day's log as it is written. `None` if there is none.
pub fn text_of(home: &Home, day: Date, scope: &Scope) -> Result<Option<String>> {
    let (logs, path) = (Logs::open(home)?, home.log(day));
    let mut kept = Vec::new();
    read(&path, Mark::default(), |section| {
        section.without(
            |entry| logs.is_forgotten(day, entry) || !scope.admits(entry.project()),
            |edit| logs.hides_edit(edit) || !scope.admits(Some(&edit.project)),
            |bytes| kept.extend_from_slice(bytes),
        );
    })?;
    Ok(path.exists().then(|| text::decode(kept)))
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
        if entry.session().is_some() && entry.project() == Some(&place.project.name) {
            last = entry.session().map(str::to_owned);
        }
    })?;
    Ok(last)
}
