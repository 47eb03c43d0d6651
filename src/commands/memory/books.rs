//! Fills the ledger from the data home, reading no more of it than a question needs.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use jiff::civil::Date;

use super::shortcut::Shortcut;
use crate::capture::Ledger;
use crate::commands::app::App;
use crate::model::{Claim, Ends, Entry, Forgotten, Mark, Pending};
use crate::store::{forgotten, log, state};

pub struct Books<'a> {
    app: &'a App,
    pub ledger: Ledger,
    /// How far each file has been read.
    pub logs: BTreeMap<Date, Mark>,
    pub forgotten: Mark,
    /// The files that were read from the top.
    whole_logs: BTreeSet<Date>,
    whole_forgotten: bool,
    /// Forgotten pending messages, which wait until their day's claims are known.
    dormant: BTreeMap<Date, Vec<Pending>>,
}

/// The entry as a pending message, if it was logged from a payload.
pub fn pending_of(app: &App, day: Date, entry: &Entry) -> Option<Pending> {
    Some(Pending {
        digest: entry.origin.digest?,
        id: entry.id()?,
        session: entry.session()?.to_owned(),
        role: entry.role,
        at: app.env.now.time_zone().to_timestamp(day.to_datetime(entry.time)).ok()?,
        turn: entry.origin.turn,
        ends: Ends::of(&entry.text),
    })
}

impl<'a> Books<'a> {
    pub fn new(app: &'a App, shortcut: &Shortcut) -> Self {
        let mut ledger = Ledger::default();
        shortcut.pending.iter().cloned().for_each(|pending| ledger.add_pending(pending));
        let (logs, forgotten) = (shortcut.logs.clone(), shortcut.forgotten);
        Self {
            app,
            ledger,
            logs,
            forgotten,
            whole_logs: BTreeSet::new(),
            whole_forgotten: false,
            dormant: BTreeMap::new(),
        }
    }

    /// Reads what `forgotten.txt` has gained. Returns whether any of that could concern the session.
    pub fn update_forgotten(&mut self, session: &str) -> Result<bool> {
        self.whole_forgotten |= self.forgotten.offset == 0;
        let read = forgotten::read(&self.app.home, self.forgotten)?;
        self.forgotten = read.end;
        let mut concerned = false;
        for line in read.lines {
            concerned |= match &line {
                Forgotten::Prompt { pending: Some(pending), .. } => pending.session == session,
                Forgotten::Prompt { .. } | Forgotten::Turn(_) => false,
                Forgotten::Message { .. } | Forgotten::Session(_) => true,
            };
            let Some(pending) = self.ledger.add_forgotten(line) else { continue };
            match self.app.local(pending.at).date() {
                day if self.whole_logs.contains(&day) => self.ledger.add_pending(pending),
                day => self.dormant.entry(day).or_default().push(pending),
            }
        }
        Ok(concerned)
    }

    /// Reads what the day's log has gained.
    pub fn update(&mut self, day: Date) -> Result<()> {
        let Self { app, ledger, .. } = self;
        let from = self.logs.get(&day).copied().unwrap_or_default();
        let read_claims =
            |ledger: &mut Ledger| state::claims(&app.home, day).into_iter().for_each(|claim| ledger.add_claim(claim));
        // With the claims known first, the entries that they settle need no closer look.
        if from.offset == 0 {
            read_claims(ledger);
        }
        let covered = log::read(&app.home.log(day), from, |section| {
            section.each_entry(|parsed| {
                let Some(id) = parsed.entry.id().filter(|_| !parsed.torn) else { return };
                if !ledger.is_taken(id) {
                    pending_of(app, day, &parsed.entry).into_iter().for_each(|pending| ledger.add_pending(pending));
                }
                ledger.add_logged(id);
            });
        })?;
        if covered.from_top {
            if from.offset > 0 {
                read_claims(ledger);
            }
            self.dormant.remove(&day).into_iter().flatten().for_each(|pending| ledger.add_pending(pending));
            self.whole_logs.insert(day);
        }
        self.logs.insert(day, covered.end);
        Ok(())
    }

    /// Reads in full every place where a message of this day could be: its neighbours too, since midnight or a change
    /// of time zone can come between a payload and its record, and today's, where a payload is always logged.
    pub fn cover(&mut self, day: Date) -> Result<()> {
        if !self.whole_forgotten {
            self.forgotten = Mark::default();
            self.update_forgotten("")?;
        }
        for day in [day.yesterday().unwrap_or(day), day, day.tomorrow().unwrap_or(day), self.app.today()] {
            if !self.whole_logs.contains(&day) {
                self.logs.remove(&day);
                self.update(day)?;
            }
        }
        Ok(())
    }

    /// Like [`Self::cover`] for today, but a log that never names the session is only marked, which is far quicker.
    /// That is every log, at a session's first prompt.
    pub fn cover_session(&mut self, session: &str) -> Result<()> {
        let today = self.app.today();
        let mut is_named =
            self.dormant.values().flatten().any(|pending| pending.session == session) || !self.whole_forgotten;
        let (mut end, mentions) = (Mark::default(), log::mentions(session));
        for day in [today.yesterday().unwrap_or(today), today] {
            end = log::read(&self.app.home.log(day), Mark::default(), |section| is_named |= mentions(&section))?.end;
        }
        self.logs.insert(today, end);
        if is_named { self.cover(today) } else { Ok(()) }
    }

    /// Files each new claim under the days of both its record and its entry, so that reading either finds it.
    pub fn save_claims(&mut self) -> Result<()> {
        let mut by_day = BTreeMap::<Date, Vec<Claim>>::new();
        for (claim, times) in self.ledger.take_new_claims() {
            for day in BTreeSet::from(times.map(|at| self.app.local(at).date())) {
                by_day.entry(day).or_default().push(claim);
            }
        }
        by_day.iter().try_for_each(|(&day, claims)| state::add_claims(&self.app.home, day, claims))
    }
}
