//! Sums up a day's log by session and branch. Every list of sessions and of work is made from these.

use anyhow::Result;
use jiff::civil::Date;
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::titles::{is_plan, subject_of};
use crate::checkpoints::EXCHANGES_OF_SUBSTANCE;
use crate::home::{Home, Mark, Scope};
use crate::id::Id;
use crate::list::keep_last;
use crate::log::{
    self, Action, ActionKind, Edit, Entry, LogItem, Logs, PlacedEntry, Role, ShownEntry,
};
use crate::pins::{PIN_MARKER, marker};
use crate::text;

/// A reply to a sign-off that is shorter than this is only a courtesy.
const COURTESY_BYTES: usize = 100;

const LONG_REST: SignedDuration = SignedDuration::from_hours(14 * 24);

pub const MOST_COMMITS_SHOWN: usize = 3;

/// What one session did on one branch in one day's log.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Stint {
    pub day: Date,
    pub session: String,
    pub project: Option<String>,
    pub branch: Option<String>,
    pub host: Option<String>,
    /// The colleague from whose export it came.
    pub author: Option<String>,
    pub started: Timestamp,
    pub updated: Timestamp,
    pub exchanges: u32,
    pub has_edit: bool,
    has_pin: bool,
    is_signed_off: bool,
    /// Its first prompt with a subject, or else its first.
    pub request: Option<EntryPlace>,
    pub has_subject: bool,
    pub plan: Option<EntryPlace>,
    pub last_reply: Option<EntryPlace>,
    pub commits: Vec<String>,
    /// The subjects of the last few of those.
    pub last_commits: Vec<String>,
    pub pull_requests: Vec<PullRequest>,
    /// The session in which the host went on with this one.
    pub continued_in: Option<String>,
    /// Only commands need these, and they read the log anew.
    #[serde(skip)]
    pub edits: Vec<Edit>,
}

#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct PullRequest {
    pub number: u64,
    pub address: String,
    pub title: Option<String>,
}

/// Where an entry is, so that a cache can point to its text without holding it.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct EntryPlace {
    day: Date,
    offset: u64,
    bytes: u32,
    id: Id,
}

impl EntryPlace {
    /// `None` if the entry is no longer there, or must not be shown.
    pub fn read(self, home: &Home, logs: &Logs) -> Result<Option<ShownEntry>> {
        let mut found = None;
        log::read_sections(&home.log(self.day), &[(self.offset, self.bytes)], |section| {
            for PlacedEntry { entry, .. } in section.entries() {
                if entry.id() == Some(self.id) && !logs.hides(self.day, &entry) {
                    found = Some(ShownEntry::new(self.day, &entry));
                }
            }
        })?;
        Ok(found)
    }
}

/// Adds what the day's log has after the mark, and returns the mark of its end. If the log has been
/// changed before the mark, `stints` is made anew.
pub fn read_day(
    home: &Home,
    scope: &Scope,
    day: Date,
    from: Mark,
    stints: &mut Vec<Stint>,
) -> Result<Mark> {
    let logs = Logs::as_stored(home)?;
    let path = home.log(day);
    if from.offset == 0 || log::mark_at(&path, from.offset).ok() != Some(from) {
        stints.clear();
    }
    let covered = log::read(&path, from, |section| {
        for item in section.items() {
            if !scope.admits(item.project()) || !logs.hides_nothing() && item.is_among(day, &logs) {
                continue;
            }
            match item {
                LogItem::Entry(PlacedEntry { entry, .. }) => {
                    let (Some(session), Some(id)) = (entry.session(), entry.id()) else { continue };
                    let local = || home.instant_of(day.to_datetime(entry.time));
                    let bytes = section.stored.len() as u32;
                    let place = EntryPlace { day, offset: section.offset, bytes, id };
                    let stint = stint_for(stints, day, session, entry.origin.branch.as_deref());
                    stint.add_entry(&entry, entry.instant().unwrap_or_else(local), place);
                }
                LogItem::Action(action, _) => {
                    stint_for(stints, day, &action.session, None).add_action(action);
                }
            }
        }
    })?;
    Ok(covered.end)
}

/// The session's latest stint, unless it has moved to another branch since.
fn stint_for<'a>(
    stints: &'a mut Vec<Stint>,
    day: Date,
    session: &str,
    branch: Option<&str>,
) -> &'a mut Stint {
    let latest = stints.iter().rposition(|stint| stint.session == session);
    let is_same =
        |&at: &usize| stints[at].branch.as_deref().zip(branch).is_none_or(|(a, b)| a == b);
    let at = latest.filter(is_same).unwrap_or_else(|| {
        stints.push(Stint { day, session: session.to_owned(), ..Stint::default() });
        stints.len() - 1
    });
    if stints[at].branch.is_none() {
        stints[at].branch = branch.map(str::to_owned);
    }
    &mut stints[at]
}

impl Stint {
    /// One that has only notes of actions says nothing of when or where it was.
    pub fn has_entries(&self) -> bool {
        self.started != Timestamp::default()
    }

    /// Sorts the latest last. A clock that was far ahead must not make one the newest for ever.
    pub fn order(&self, home: &Home) -> (bool, Timestamp) {
        (!is_ahead(home, self.day), self.updated)
    }

    fn add_entry(&mut self, entry: &Entry, at: Timestamp, place: EntryPlace) {
        if !self.has_entries() {
            self.project = entry.project().map(str::to_owned);
            self.host = entry.origin.host.as_deref().map(str::to_owned);
            self.author = entry.origin.author.as_deref().map(str::to_owned);
            self.started = at;
        }
        self.has_pin |= text::find_ignoring_case(&entry.text, PIN_MARKER).is_some()
            && !marker::find(&entry.text, entry.role).is_empty();
        if is_plan(entry) {
            self.plan = Some(place);
        }
        match (entry.role, entry.origin.decision) {
            (_, Some(_)) => {}
            (Role::User, None) => {
                self.exchanges += 1;
                self.is_signed_off = text::is_sign_off(&entry.text);
                if !self.has_subject {
                    self.has_subject = subject_of(&entry.text).is_some();
                    self.request = self.request.filter(|_| !self.has_subject).or(Some(place));
                }
            }
            (Role::Assistant, None) => {
                let is_courtesy = self.is_signed_off && entry.text.len() < COURTESY_BYTES
                    || text::without_courtesies(&entry.text).is_empty();
                // The transcript can be later than Stop, and then narration is logged after the reply.
                if at >= self.updated && !is_courtesy {
                    self.last_reply = Some(place);
                }
            }
        }
        self.updated = self.updated.max(at);
    }

    fn add_action(&mut self, action: Action) {
        match action.kind {
            ActionKind::Edited(edit) => {
                self.has_edit = true;
                self.edits.push(edit);
            }
            ActionKind::Ran(ran) => {
                for (hash, subject) in ran.commits() {
                    self.commits.push(hash.to_owned());
                    self.last_commits.extend((!subject.is_empty()).then(|| subject.to_owned()));
                }
                keep_last(&mut self.last_commits, MOST_COMMITS_SHOWN);
                self.pull_requests.extend(ran.pull_requests().map(|(number, address)| {
                    PullRequest {
                        number,
                        address: address.to_owned(),
                        title: title_in(&ran.command),
                    }
                }));
            }
            ActionKind::Continued(copy) => self.continued_in = Some(copy),
        }
    }
}

/// Whether these are worth telling a new session of.
pub fn have_substance<'a>(stints: impl Iterator<Item = &'a Stint>) -> bool {
    let worth = |stint: &Stint| {
        if stint.has_edit || stint.has_pin { EXCHANGES_OF_SUBSTANCE } else { stint.exchanges }
    };
    stints.map(worth).sum::<u32>() >= EXCHANGES_OF_SUBSTANCE
}

/// Takes a branch's stints, oldest first. Names such as `fix` are used again, so a subject that comes
/// after a long rest begins new work.
pub fn since_last_rest<'w, 's>(work: &'w [&'s Stint]) -> &'w [&'s Stint] {
    let begins_anew = |two: &[&Stint]| {
        two[1].has_subject && two[1].started.duration_since(two[0].updated) > LONG_REST
    };
    &work[work.windows(2).rposition(begins_anew).map_or(0, |at| at + 1)..]
}

/// Whether no time zone could have reached this day yet.
pub fn is_ahead(home: &Home, day: Date) -> bool {
    day > home.today().saturating_add(SignedDuration::from_hours(48))
}

/// The title that a command gives its pull request. The command may be cut off after it.
fn title_in(command: &str) -> Option<String> {
    let (_, rest) =
        ["--title ", "--title=", " -t "].iter().find_map(|flag| command.split_once(flag))?;
    shlex::Shlex::new(rest).next().filter(|title| !title.starts_with('$'))
}
