//! Fills the ledger from the data home, reading no more of it than a question needs.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::Path;

use anyhow::Result;
use jiff::civil::Date;

use super::bookmarks::{Bookmarks, Claims};
use super::ledger::Ledger;
use super::load_session;
use crate::home::{Home, Lock, Mark};
use crate::id::Id;
use crate::log::forgotten::Cutoffs;
use crate::log::receipts::Present;
use crate::log::{self, About, ActionKind, Digest, ForgottenList, LogItem, PlacedEntry, Turn};
use crate::text;
use crate::trace::{OrTrace, trace};

pub struct Lookup<'a> {
    pub home: &'a Home,
    pub ledger: Ledger,
    /// How far each log has been read.
    pub marks: BTreeMap<Date, Mark>,
    whole_days: BTreeSet<Date>,
    pub forgotten: ForgottenList<'a>,
    pub cutoffs: Cutoffs,
    /// Claims that go into the ledger once an entry from before the marks does.
    packed_claims: Option<Claims>,
    /// The records of those claims, once they are unpacked.
    saved_claims: HashSet<Id>,
    /// The sessions whose saved claims and forgotten lines are in the ledger.
    sessions: HashSet<String>,
    /// The sessions that have been checked for being a fork's parent.
    pub replayed: HashMap<String, bool>,
    /// The days on which each session has entries, from the first day that was skimmed on.
    days_of_session: HashMap<Id, BTreeSet<Date>>,
    skimmed_since: Option<Date>,
    /// The notes that name an edited file and none of its lines, each with its day and its path.
    pub edits_without_lines: HashMap<Id, (Date, String)>,
    /// What a transcript has shown those to be. Only `import` rewrites them.
    pub completed_edits: BTreeMap<Date, HashMap<Id, ActionKind>>,
    /// For `import --restore`: an entry that was deleted by hand counts as never logged.
    pub restores: bool,
    /// The folder of the last record, and whether it is excluded.
    last_folder: Option<(String, bool)>,
}

impl<'a> Lookup<'a> {
    pub fn new(home: &'a Home) -> Result<Self> {
        let forgotten = ForgottenList::open(home)?;
        Ok(Self {
            home,
            ledger: Ledger::default(),
            marks: BTreeMap::new(),
            whole_days: BTreeSet::new(),
            cutoffs: forgotten.cutoffs()?,
            forgotten,
            packed_claims: None,
            saved_claims: HashSet::new(),
            sessions: HashSet::new(),
            replayed: HashMap::new(),
            days_of_session: HashMap::new(),
            skimmed_since: None,
            edits_without_lines: HashMap::new(),
            completed_edits: BTreeMap::new(),
            restores: false,
            last_folder: None,
        })
    }

    /// Goes on from where the session's last call stopped.
    pub fn resume(
        home: &'a Home,
        session: &str,
        bookmarks: &Bookmarks,
        claims: Claims,
    ) -> Result<Self> {
        let mut lookup =
            Self { marks: bookmarks.logs.clone(), packed_claims: Some(claims), ..Self::new(home)? };
        lookup.sessions.insert(session.to_owned());
        for pending in &bookmarks.pending {
            lookup.ledger.add_pending(pending.clone());
        }
        lookup.learn_forgotten_of(session)?;
        if !bookmarks.logs.is_empty() {
            let days: BTreeSet<_> = bookmarks.logs.keys().copied().chain([home.today()]).collect();
            for day in days {
                lookup.read_new_entries(day)?;
            }
        }
        Ok(lookup)
    }

    /// For a long run that has let go of the lock, during which `forget` may have been at work.
    pub fn reopen_forgotten(&mut self, lock: &Lock) -> Result<()> {
        if !self.forgotten.is_current() {
            self.forgotten.tend(lock).or_trace();
            self.forgotten = ForgottenList::open(self.home)?;
            self.cutoffs = self.forgotten.cutoffs()?;
        }
        Ok(())
    }

    pub fn tend_forgotten(&self, lock: &Lock) -> Result<()> {
        self.forgotten.tend(lock)
    }

    pub fn is_excluded(&mut self, folder: &str) -> bool {
        self.last_folder.take_if(|(last, _)| last != folder);
        self.last_folder
            .get_or_insert_with(|| (folder.to_owned(), self.home.is_excluded(Path::new(folder))))
            .1
    }

    pub fn learn_forgotten(&mut self, about: About) -> Result<()> {
        for line in self.forgotten.lines(about)? {
            self.unpack_claims();
            self.ledger.add_forgotten(line);
        }
        Ok(())
    }

    pub fn learn_forgotten_of(&mut self, session: &str) -> Result<()> {
        self.learn_forgotten(About::Session(session))?;
        self.learn_forgotten(About::MessagesOf(session))
    }

    /// Learns whether the record, the entry that it has claimed, or its turn is in `forgotten.txt`.
    pub fn learn_if_hidden(&mut self, record: Id, turn: Option<Turn>) -> Result<()> {
        self.learn_forgotten(About::Id(record))?;
        self.learn_forgotten(About::Id(self.ledger.entry_of(record)))?;
        turn.map_or(Ok(()), |turn| self.learn_forgotten(About::Turn(turn)))
    }

    fn unpack_claims(&mut self) {
        for claim in self.packed_claims.take().unwrap_or_default().iter() {
            self.saved_claims.insert(claim.record);
            self.ledger.add_claim(claim);
        }
    }

    pub fn is_saved_claim(&self, record: Id) -> bool {
        self.saved_claims.contains(&record)
    }

    /// Learns a session's saved claims and its forgotten lines, the first time that it is asked.
    pub fn learn_session(&mut self, session: &str) -> Result<()> {
        if self.sessions.contains(session) {
            return Ok(());
        }
        self.sessions.insert(session.to_owned());
        for claim in load_session(self.home, session).progress.claims.iter() {
            self.ledger.add_claim(claim);
        }
        self.learn_forgotten_of(session)
    }

    /// Reads what the day's log has gained, or all of it if it has been edited.
    pub fn read_new_entries(&mut self, day: Date) -> Result<()> {
        let Self { home, ledger, edits_without_lines, .. } = self;
        let from = self.marks.get(&day).copied().unwrap_or_default();
        let mut present = Present::default();
        let covered = log::read_clipped(&home.log(day), from, |section| {
            present.see(&section);
            for item in section.items() {
                match item {
                    LogItem::Entry(placed) => add_entry(home, ledger, day, placed),
                    LogItem::Action(action, _) => {
                        ledger.add_logged(action.id);
                        if let ActionKind::Edited(edit) = action.kind
                            && edit.lines.is_empty()
                        {
                            edits_without_lines.insert(action.id, (day, edit.path));
                        }
                    }
                }
            }
        })?;
        if covered.from_top {
            trace!("read the whole log of {day}");
            self.unpack_claims();
            self.whole_days.insert(day);
            if !self.restores {
                for receipt in present.deleted(self.home, day)? {
                    self.ledger.add_deleted(receipt);
                }
            }
        }
        self.marks.insert(day, covered.end);
        Ok(())
    }

    /// Makes sure that the day's log has been read to its end in this call, from wherever.
    pub fn read_once(&mut self, day: Date) -> Result<()> {
        if self.marks.contains_key(&day) { Ok(()) } else { self.read_new_entries(day) }
    }

    fn read_whole_day(&mut self, day: Date) -> Result<()> {
        if self.whole_days.contains(&day) {
            return Ok(());
        }
        self.marks.remove(&day);
        self.read_new_entries(day)
    }

    /// Reads in full the days on which any session may have logged a message of this day. Midnight
    /// or a change of time zone can put it on a neighbour, and a payload is always logged under
    /// today.
    pub fn read_around(&mut self, day: Date) -> Result<()> {
        let days =
            [day.yesterday().unwrap_or(day), day, day.tomorrow().unwrap_or(day), self.home.today()];
        for day in days {
            self.read_whole_day(day)?;
        }
        Ok(())
    }

    /// Reads in full every log since about this day that has an entry of the session. A hook can
    /// run days after the record that it tells of.
    pub fn read_session_since(&mut self, session: &str, day: Date) -> Result<()> {
        let since = day.saturating_sub(jiff::SignedDuration::from_hours(48));
        if self.skimmed_since.is_none_or(|skimmed| since < skimmed) {
            for day in self.days_to_skim(since)? {
                log::read(&self.home.log(day), Mark::default(), |section| {
                    if let Some(session) = section.session() {
                        self.days_of_session.entry(Id::of(&*session)).or_default().insert(day);
                    }
                })?;
            }
            self.skimmed_since = Some(since);
        }
        let days = self.days_of_session.remove(&Id::of(session)).unwrap_or_default();
        for day in days {
            self.read_whole_day(day)?;
        }
        Ok(())
    }

    /// A session's state still has its claims after a power cut has taken their entries.
    pub fn drop_claim_if_lost(&mut self, record: Id, session: &str, day: Date) -> Result<()> {
        let entry = self.ledger.entry_of(record);
        if entry != record && !self.ledger.knows(entry) {
            self.read_session_since(session, day)?;
            self.learn_forgotten(About::Id(entry))?;
            if !self.ledger.knows(entry) {
                self.ledger.drop_claim(record);
            }
        }
        Ok(())
    }

    /// Listing years of logs costs more than trying the names of a few weeks' worth.
    fn days_to_skim(&self, since: Date) -> Result<Vec<Date>> {
        let last = self.home.today().saturating_add(jiff::SignedDuration::from_hours(48));
        let mut days: Vec<_> = since
            .series(jiff::Span::new().days(1))
            .take_while(|&day| day <= last)
            .take(101)
            .collect();
        if days.len() > 100 {
            days = log::days(self.home)?;
        }
        let is_new = |day: &Date| self.skimmed_since.is_none_or(|skimmed| *day < skimmed);
        days.retain(|day| *day >= since && is_new(day) && !self.whole_days.contains(day));
        Ok(days)
    }

    /// Reads the session's entries of yesterday and today. A log that never names the session is
    /// only marked, which is far quicker, and that is every log at a session's first prompt.
    pub fn read_own_entries(&mut self, session: &str) -> Result<()> {
        let today = self.home.today();
        let field = format!("session={}", text::encode_field(session));
        let skim = |day| log::skim_for(&self.home.log(day), &field);
        let (is_named, end) = skim(today)?;
        let is_named = is_named || skim(today.yesterday().unwrap_or(today))?.0;
        self.marks.insert(today, end);
        if is_named { self.read_around(today) } else { Ok(()) }
    }
}

fn add_entry(
    home: &Home,
    ledger: &mut Ledger,
    day: Date,
    PlacedEntry { entry, is_open, .. }: PlacedEntry,
) {
    let Some(id) = entry.id() else { return };
    match entry.origin.digest {
        None if is_open => return ledger.add_open_ended(id, &entry.text),
        // It was cut short, so its record must not claim it.
        Some(digest) if is_open && !digest.agrees_with(Digest::of(&entry.text)) => return,
        _ => {}
    }
    if !ledger.is_settled(id)
        && let Some(pending) = entry.pending(home, day)
    {
        ledger.refresh_pending(pending);
    }
    ledger.add_logged(id);
}
