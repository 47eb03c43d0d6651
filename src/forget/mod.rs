//! Removes text from every place that holds it. A preview is the same work in a dry run.
//!
//! Ids go to `forgotten.txt` before their text goes, so a run that is cut short lets nothing come
//! back, and can be repeated.

mod ids;
mod secrets;
mod state_files;

use std::collections::{BTreeSet, HashMap, HashSet};

use anyhow::{Result, bail};
use jiff::civil::Date;

use self::ids::with_whole_ids;
pub use self::secrets::redact_secrets;
use self::state_files::{purge_state, quoted_in_checkpoints};
use crate::checkpoints::{self, Checkpoint, CheckpointFormat};
use crate::home::{Caches, Home, Lock, Mark, Unwanted, purge_file};
use crate::id::Id;
use crate::ingest::{self, pending_of};
use crate::log::{
    self, Entry, Forgotten, LogFormat, LogItem, Pending, PlacedEntry, ShownEntry, forgotten,
};
use crate::pins::{self, Meaning, Pin, PinFile, PinFormat, PinRequest};
use crate::{sync, text};

/// What the person wants forgotten.
#[derive(Default)]
pub struct Selection {
    ids: HashSet<String>,
    session: Option<String>,
    /// In lower case, on one line.
    matching: Option<String>,
}

/// What went, or in a dry run would go.
#[derive(Default)]
pub struct Removed {
    /// With only the start of their text.
    pub entries: Vec<ShownEntry>,
    pub pins: Vec<Pin>,
    pub checkpoints: usize,
    /// The paths in notes of edited files.
    pub edits: Vec<String>,
}

/// The person's selection, and all that has been found to go with it.
#[derive(Default)]
struct Removal {
    selection: Selection,
    /// Of entries, of the records that claimed them, and of what checkpoints quote of them.
    ids: HashSet<Id>,
    days: BTreeSet<Date>,
    /// For `forgotten.txt`.
    lines: Vec<Forgotten>,
    /// The pins that the entries ask for, with their session.
    asked_pins: HashSet<(String, Meaning)>,
    /// The ids that those were given. A checkpoint may still quote one that was removed since.
    asked_pin_ids: Vec<String>,
    /// The pins that go.
    pin_ids: HashSet<String>,
}

impl Unwanted for Removal {
    fn has_id(&self, id: Id) -> bool {
        self.ids.contains(&id)
    }

    fn has_pin(&self, id: &str) -> bool {
        self.pin_ids.contains(id)
    }

    fn has_session(&self, session: &str) -> bool {
        self.selection.session.as_deref() == Some(session)
    }

    fn has_text(&self, text: &str) -> bool {
        let needle = self.selection.matching.as_ref();
        needle.is_some_and(|needle| text::one_line(text).to_lowercase().contains(needle))
    }
}

impl Removal {
    fn new(selection: Selection) -> Self {
        let ids = selection.ids.iter().map(|label| Id::from_label(label)).collect();
        Self { ids, pin_ids: selection.ids.clone(), selection, ..Self::default() }
    }

    /// A pin also goes if an entry that goes asked for it again in the same session.
    fn takes(&self, pin: &Pin) -> bool {
        let was_asked_for = |session| self.asked_pins.contains(&(session, pins::meaning(pin)));
        pin.is_among(self) || pin.session.clone().is_some_and(was_asked_for)
    }

    fn keep_out(&mut self, id: Id) {
        self.lines.push(Forgotten::Message { id, pending: None });
    }
}

impl Selection {
    pub fn new(
        ids: Vec<String>,
        session: Option<String>,
        matching: Option<String>,
    ) -> Result<Self> {
        let matching = matching.map(|needle| text::one_line(&needle).to_lowercase());
        if [&matching, &session].iter().any(|value| value.as_ref().is_some_and(String::is_empty)) {
            bail!("--matching and --session need some text; an empty one would match everything");
        }
        Ok(Self { ids: ids.into_iter().collect(), session, matching })
    }
}

/// `host_has` says whether a host keeps a transcript of a session, which an import could bring in.
pub fn remove(
    lock: &Lock,
    selection: Selection,
    host_has: &dyn Fn(&str) -> bool,
) -> Result<Removed> {
    let mut removal = Removal::new(with_whole_ids(lock, selection, host_has)?);
    let mut removed = Removed::default();
    find_in_logs(lock, &mut removal, &mut removed)?;
    removed.pins = find_pins(lock, &mut removal)?;
    let quoted = quoted_in_checkpoints(lock, &removal)?;

    let sessions: BTreeSet<_> =
        removed.entries.iter().filter_map(|entry| entry.session.as_deref()).collect();
    sessions.into_iter().for_each(|session| removal.keep_out(Checkpoint::title_id(session)));
    removal.lines.extend(removal.selection.session.clone().map(Forgotten::Session));
    sync::note_forgetting(lock)?;
    forgotten::append(lock, &removal.lines)?;

    Caches::clear(lock)?;
    if !removed.pins.is_empty() {
        purge_file(lock, &PinFormat, &lock.pins(), &removal)?;
    }
    removed.checkpoints = purge_checkpoints(lock, &removal)?;
    purge_state(lock, &removal, quoted)?;
    purge_logs(lock, &removal.days, &removal)?;
    Ok(removed)
}

/// Returns how many changed.
fn purge_checkpoints(lock: &Lock, unwanted: &dyn Unwanted) -> Result<usize> {
    let mut changed = 0;
    for path in checkpoints::all(lock)? {
        changed += usize::from(purge_file(lock, &CheckpointFormat, &path, unwanted)?);
    }
    Ok(changed)
}

/// The logs come last, so that a run which is cut short finds the same entries again.
fn purge_logs(lock: &Lock, days: &BTreeSet<Date>, unwanted: &dyn Unwanted) -> Result<()> {
    if lock.is_dry_run() {
        return Ok(());
    }
    for &day in days {
        purge_file(lock, &LogFormat, &lock.log(day), unwanted)?;
    }
    // A reader that began before the logs were purged must not save what it has read.
    Caches::clear(lock)?;
    lock.remove_leftovers()
}

fn find_in_logs(home: &Home, removal: &mut Removal, removed: &mut Removed) -> Result<()> {
    // For each session, the record that has claimed each entry.
    let mut claims = HashMap::<String, HashMap<Id, Id>>::new();
    let mut record_of = |entry: &Entry| {
        let session = entry.session()?;
        let of_session = claims.entry(session.to_owned()).or_insert_with(|| {
            let claims = ingest::load_session(home, session).progress.claims;
            claims.iter().map(|claim| (claim.entry, claim.record)).collect()
        });
        of_session.get(&entry.id()?).copied()
    };
    for day in log::days(home)? {
        log::read(&home.log(day), Mark::default(), |section| {
            for item in section.items() {
                if !item.is_among(day, removal) {
                    continue;
                }
                removal.days.insert(day);
                match item {
                    LogItem::Entry(PlacedEntry { entry, .. }) => {
                        let text = text::excerpt(&entry.text, 100);
                        removed.entries.push(ShownEntry { text, ..ShownEntry::new(day, &entry) });
                        add_entry(home, removal, day, &entry, record_of(&entry));
                    }
                    LogItem::Edit(edit, _) => {
                        removal.keep_out(edit.id);
                        removed.edits.push(edit.path.into_owned());
                    }
                }
            }
        })?;
    }
    Ok(())
}

/// `record` is the one that has claimed the entry, if that is known.
fn add_entry(home: &Home, removal: &mut Removal, day: Date, entry: &Entry, record: Option<Id>) {
    let id = Id::from_label(&entry.label(day));
    let pending = if record.is_some() { None } else { pending_of(home, day, entry) };
    removal.lines.push(Forgotten::Message { id, pending: pending.map(Pending::without_text) });
    record.into_iter().for_each(|record| removal.keep_out(record));
    removal.ids.extend([id].into_iter().chain(record));
    // The host makes its title of what was said.
    removal.ids.extend(entry.session().map(Checkpoint::title_id));
    for request in PinRequest::in_entry(day, entry) {
        let session = entry.session().unwrap_or_default();
        removal.asked_pins.extend(request.repeats().map(|meaning| (session.to_owned(), meaning)));
        removal.asked_pin_ids.push(request.pin.id);
    }
}

fn find_pins(home: &Home, removal: &mut Removal) -> Result<Vec<Pin>> {
    let mut pins = PinFile::load(home)?.pins();
    pins.retain(|pin| removal.takes(pin));
    removal.pin_ids.extend(pins.iter().map(|pin| pin.id.clone()));
    let ids = pins.iter().map(|pin| &pin.id).chain(&removal.asked_pin_ids);
    let ids: BTreeSet<_> = ids.map(|id| Id::from_label(id)).collect();
    removal.ids.extend(&ids);
    // Another machine's checkpoint may quote the pin, and knows it only by its own id.
    if sync::remote(home)?.is_some() {
        ids.into_iter().for_each(|id| removal.keep_out(id));
    }
    Ok(pins)
}
