//! `forget`. The preview is the same work with its writes held back.
//!
//! Ids go to `forgotten.txt` before their text goes, so a run that is cut short lets nothing come back, and can be
//! repeated.

use std::collections::HashSet;

use anyhow::{Result, bail};
use jiff::civil::Date;

use super::app::App;
use super::memory::{self, Heard, Progress, Session, Wanted};
use super::terminal::{DIM, harmless, paint, say};
use crate::model::text::{self, count};
use crate::model::{Entry, Forgotten, Id, Item, Mark, Pin};
use crate::store::{checkpoints, forgotten, log, state};

/// Remove messages from the logs, pins, checkpoints and state, for good
#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("what").required(true).multiple(true))]
#[command(
    after_help = "Examples:\n  klaus-hook forget --matching 'door code'\n  klaus-hook forget 3fa2b1c9d4e5f607 --yes"
)]
pub struct Forget {
    /// An entry's or a pin's id, as `search`, `show` and `pins` give it
    #[arg(value_name = "ID", group = "what")]
    ids: Vec<String>,
    /// A whole session, and whatever it says from now on
    #[arg(long, value_name = "ID", group = "what")]
    session: Option<String>,
    /// Everything that holds this text, in any letter case
    #[arg(long, value_name = "TEXT", group = "what", allow_hyphen_values = true)]
    matching: Option<String>,
    /// Do it. Without this, only show what would go
    #[arg(long)]
    yes: bool,
}

/// What has been found to go.
#[derive(Default)]
struct Doomed {
    ids: HashSet<Id>,
    days: Vec<Date>,
    entries: usize,
    lines: Vec<Forgotten>,
    /// The pins that the entries ask for, with their session.
    pins: Vec<(Option<String>, Wanted)>,
    report: Vec<String>,
}

impl Forget {
    pub fn run(mut self) -> Result<()> {
        self.matching = self.matching.map(|needle| text::one_line(&needle).to_lowercase());
        if [&self.matching, &self.session].iter().any(|value| value.as_ref().is_some_and(String::is_empty)) {
            bail!("--matching and --session need some text; an empty one would match everything");
        }
        let app = App::for_person(!self.yes)?;
        let _lock = app.lock()?;
        let mut doomed = self.find_entries(&app)?;
        let mut pin_file = app.pin_file()?;
        let pins = pin_file.remove(|pin| self.dooms_pin(pin, &doomed));
        for pin in &pins {
            doomed.ids.insert(Id::from_label(&pin.id));
            doomed.report.push(format!("{}  pin: {}", paint(DIM, &pin.id), harmless(&text::excerpt(&pin.text, 100))));
        }
        self.check_ids(&app, &mut doomed)?;

        doomed.lines.extend(self.session.clone().map(Forgotten::Session));
        forgotten::append(&app.home, &doomed.lines)?;
        if !pins.is_empty() {
            pin_file.save(&app.home)?;
        }
        let checkpoints = self.scrub_copies(&app, &doomed)?;
        if self.yes {
            for &day in &doomed.days {
                log::remove(&app.home, day, |entry| self.dooms(entry, day))?;
            }
            app.home.sweep()?;
        }

        doomed.report.iter().try_for_each(|line| say!("{line}"))?;
        let total = format!(
            "{}, {} and lines of {}",
            count(doomed.entries, "entry"),
            count(pins.len(), "pin"),
            count(checkpoints, "checkpoint")
        );
        match self.yes {
            true => say!("Forgot {total}.")?,
            false => say!("This would forget {total}. Nothing has changed: add --yes to do it.")?,
        }
        let transcripts = app.env.claude_config.join("projects");
        Ok(say!(
            "The host's transcripts ({}) and any git history or backup of the data home keep their own copies.",
            transcripts.display()
        )?)
    }

    fn matches(&self, text: &str) -> bool {
        self.matching.as_ref().is_some_and(|needle| text::one_line(text).to_lowercase().contains(needle))
    }

    fn is_session(&self, session: Option<&str>) -> bool {
        session.is_some() && session == self.session.as_deref()
    }

    fn dooms(&self, entry: &Entry, day: Date) -> bool {
        self.is_session(entry.session())
            || !self.ids.is_empty() && self.ids.contains(&entry.label(day))
            || self.matches(&entry.text)
    }

    fn dooms_pin(&self, pin: &Pin, doomed: &Doomed) -> bool {
        self.ids.contains(&pin.id)
            || self.is_session(pin.session.as_deref())
            || self.matches(&pin.text)
            || pin.entry.as_deref().is_some_and(|entry| {
                doomed.ids.contains(&Id::from_label(entry)) || self.ids.iter().any(|id| id == entry)
            })
            || doomed
                .pins
                .iter()
                .any(|(session, wanted)| pin.session.is_some() && *session == pin.session && wanted.is_met_by(pin))
    }

    fn find_entries(&self, app: &App) -> Result<Doomed> {
        let mut doomed = Doomed::default();
        for day in log::days(&app.home) {
            let (before, mut claims) = (doomed.entries, None);
            let mut add = |entry: Entry| {
                let label = entry.label(day);
                doomed.entries += 1;
                doomed.ids.insert(Id::from_label(&label));
                doomed.pins.extend(
                    Wanted::in_entry(day, &entry)
                        .into_iter()
                        .map(|wanted| (entry.session().map(str::to_owned), wanted)),
                );
                let said = harmless(&text::excerpt(&entry.text, 100));
                doomed.report.push(format!(
                    "{}  {day} {} {}: {said}",
                    paint(DIM, label),
                    entry.time,
                    entry.role.title()
                ));
                // An entry written by hand has no transcript to come back from.
                let Some(id) = entry.id() else { return };
                let claims = claims.get_or_insert_with(|| state::claims(&app.home, day));
                let record = claims.iter().find(|claim| claim.entry == id).map(|claim| claim.record);
                let pending = memory::pending_of(app, day, &entry)
                    .filter(|_| record.is_none())
                    .map(|pending| pending.without_text());
                doomed.lines.push(Forgotten::Message { id, pending });
                doomed.ids.extend(record);
                doomed.lines.extend(record.map(|id| Forgotten::Message { id, pending: None }));
            };
            log::read(&app.home.log(day), Mark::default(), |section| {
                section.each_entry(|parsed| {
                    if self.dooms(&parsed.entry, day) {
                        add(parsed.entry);
                    }
                });
            })?;
            doomed.days.extend((doomed.entries > before).then_some(day));
        }
        Ok(doomed)
    }

    /// An id that was forgotten before is no mistake.
    fn check_ids(&self, app: &App, doomed: &mut Doomed) -> Result<()> {
        let earlier = forgotten::read(&app.home, Mark::default())?.lines;
        for label in &self.ids {
            let id = Id::from_label(label);
            if doomed.ids.insert(id)
                && !earlier.iter().any(|line| matches!(line, Forgotten::Message { id: known, .. } if *known == id))
            {
                bail!(
                    "no entry or pin has the id {label}; `klaus-hook search` and `klaus-hook show` give ids, and a session's takes --session"
                );
            }
        }
        Ok(())
    }

    /// Clears the checkpoints and the state, and returns how many checkpoints that touched.
    fn scrub_copies(&self, app: &App, doomed: &Doomed) -> Result<usize> {
        let home = &app.home;
        let is_doomed = |item: &Item| doomed.ids.contains(&item.id) || self.matches(&item.text);
        let (mut touched, mut removed, mut lines) = (0, Vec::new(), Vec::new());
        for path in checkpoints::all(home) {
            if self.session.as_ref().is_some_and(|session| checkpoints::belongs_to(&path, session)) {
                home.disk.remove(&path)?;
                touched += 1;
            } else {
                let items = checkpoints::remove_items(home, &path, is_doomed)?;
                touched += usize::from(!items.is_empty());
                removed.extend(items);
            }
        }
        for path in state::session_paths(home) {
            let is_kept = self.session.as_ref().is_none_or(|session| path != state::session_path(home, session));
            let Some(mut session) = state::load::<Session>(home, &path).filter(|_| is_kept) else {
                home.disk.remove(&path)?;
                continue;
            };
            let progress = &mut session.progress;
            let contents = |progress: &Progress| {
                (progress.activity.clone(), progress.shortcut.pending.len(), progress.waiting_pins.len())
            };
            let before = contents(progress);
            progress
                .activity
                .lists_mut()
                .into_iter()
                .for_each(|list| removed.extend(list.extract_if(.., |item| is_doomed(item))));
            progress.activity.branch.take_if(|branch| self.matches(branch));
            progress.shortcut.pending.retain(|pending| !doomed.ids.contains(&pending.id));
            // An entry that was deleted by hand is known only here, and its record has yet to come.
            let unlogged =
                progress.shortcut.pending.extract_if(.., |pending| removed.iter().any(|item| item.id == pending.id));
            lines.extend(
                unlogged.map(|pending| Forgotten::Message { id: pending.id, pending: Some(pending.without_text()) }),
            );
            progress.waiting_pins.retain(|wanted| !self.dooms_pin(&wanted.pin, doomed));
            if before != contents(progress) {
                state::save(home, &path, &session)?;
            }
        }
        // A command or a to-do is no log entry, but would come back from the transcript just the same.
        let mut calls: Vec<_> =
            removed.iter().map(|item| item.id).filter(|id| *id != Id::default() && !doomed.ids.contains(id)).collect();
        calls.sort_unstable();
        calls.dedup();
        lines.extend(calls.into_iter().map(|id| Forgotten::Message { id, pending: None }));
        for (path, heard) in state::spooled::<Heard>(home)
            .filter(|(_, heard)| self.is_session(Some(&heard.session)) || self.matches(&heard.text))
        {
            let id = Id::of(path.as_os_str().as_encoded_bytes());
            lines.push(Forgotten::Message { id, pending: Some(heard.pending(id).without_text()) });
            home.disk.remove(&path)?;
        }
        if state::errors(home).iter().any(|(_, error)| self.matches(error)) {
            home.disk.remove(&state::error_log_path(home))?;
        }
        forgotten::append(home, &lines).map(|()| touched)
    }
}
