//! Removes text from every place that holds it. A preview is the same work in a dry run.
//!
//! Ids go to `forgotten.txt` before their text goes, so a run that is cut short lets nothing come
//! back, and can be repeated.

mod ids;
mod quotations;
mod secrets;

use std::collections::{BTreeSet, HashMap, HashSet};

use anyhow::{Result, bail};
use jiff::civil::Date;

use self::ids::with_whole_ids;
use self::quotations::{scrub_checkpoints, scrub_state};
pub use self::secrets::redact_secrets;
use crate::checkpoints::Checkpoint;
use crate::home::{Lock, Mark, state};
use crate::id::Id;
use crate::ingest::{self, pending_of};
use crate::log::{self, Edit, Entry, Forgotten, ShownEntry, forgotten};
use crate::pins::{self, Meaning, Pin, PinFile, PinRequest};
use crate::search::index;
use crate::{sessions, sync, text};

/// What the person wants forgotten.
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

/// What has been found to go.
#[derive(Default)]
struct Removal {
    /// Of entries, of the records that claimed them, and of pins.
    ids: HashSet<Id>,
    days: BTreeSet<Date>,
    lines: Vec<Forgotten>,
    /// The pins that the entries ask for, with their session.
    pins: HashSet<(String, Meaning)>,
    pin_ids: Vec<String>,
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

    fn matches(&self, text: &str) -> bool {
        self.matching
            .as_ref()
            .is_some_and(|needle| text::one_line(text).to_lowercase().contains(needle))
    }

    fn has_session(&self, session: Option<&str>) -> bool {
        session.is_some() && session == self.session.as_deref()
    }

    fn has_entry(&self, entry: &Entry, day: Date) -> bool {
        self.has_session(entry.session())
            || !self.ids.is_empty() && self.ids.contains(&entry.label(day))
            || self.matches(&entry.text)
    }

    fn has_edit(&self, edit: &Edit, removal: &Removal) -> bool {
        self.has_session(Some(&edit.session))
            || self.matches(&edit.path)
            || removal.ids.contains(&edit.entry)
    }

    fn has_pin(&self, pin: &Pin, removal: &Removal) -> bool {
        let is_of_removed_entry = |entry: &String| {
            removal.ids.contains(&Id::from_label(entry)) || self.ids.contains(entry)
        };
        self.ids.contains(&pin.id)
            || self.has_session(pin.session.as_deref())
            || self.matches(&pin.text)
            || pin.entry.as_ref().is_some_and(is_of_removed_entry)
            || pin
                .session
                .clone()
                .is_some_and(|session| removal.pins.contains(&(session, pins::meaning(pin))))
    }
}

/// `host_has` says whether a host keeps a transcript of a session, which an import could bring
/// in.
pub fn remove(
    lock: &Lock,
    selection: Selection,
    host_has: &dyn Fn(&str) -> bool,
) -> Result<Removed> {
    let selection = &with_whole_ids(lock, selection, host_has)?;
    let (mut removal, mut removed) = (Removal::default(), Removed::default());
    find_in_logs(lock, selection, &mut removal, &mut removed)?;
    let mut pin_file = PinFile::load(lock)?;
    removed.pins = pin_file.remove(|pin| selection.has_pin(pin, &removal));
    removal.ids.extend(removed.pins.iter().map(|pin| Id::from_label(&pin.id)));
    removal.ids.extend(selection.ids.iter().map(|label| Id::from_label(label)));

    let sessions: BTreeSet<_> =
        removed.entries.iter().filter_map(|entry| entry.session.as_deref()).collect();
    removal.lines.extend(
        sessions
            .into_iter()
            .map(|session| Forgotten::Message { id: Checkpoint::title_id(session), pending: None }),
    );
    removal.lines.extend(selection.session.clone().map(Forgotten::Session));
    // Another machine's checkpoint may quote the pin, and knows it only by its own id.
    if sync::remote(lock)?.is_some() {
        let ids = removed.pins.iter().map(|pin| &pin.id).chain(&removal.pin_ids);
        let ids: BTreeSet<_> = ids.map(|id| Id::from_label(id)).collect();
        removal.lines.extend(ids.into_iter().map(|id| Forgotten::Message { id, pending: None }));
    }
    sync::note_forgetting(lock)?;
    forgotten::append(lock, &removal.lines)?;
    if !removed.pins.is_empty() {
        pin_file.save(lock)?;
    }
    // Taking words out of the index one by one would leave their traces in it.
    index::delete(lock)?;
    sessions::forget_caches(lock)?;
    lock.remove(&state::untold_pins_path(lock))?;
    let mut items = Vec::new();
    removed.checkpoints = scrub_checkpoints(lock, selection, &removal, &mut items)?;
    scrub_state(lock, selection, &removal, items)?;
    if !lock.is_dry_run() {
        for &day in &removal.days {
            log::remove(
                lock,
                day,
                |entry| selection.has_entry(entry, day),
                |edit| selection.has_edit(edit, &removal),
            )?;
        }
        lock.remove_leftovers()?;
    }
    Ok(removed)
}

fn find_in_logs(
    lock: &Lock,
    selection: &Selection,
    removal: &mut Removal,
    removed: &mut Removed,
) -> Result<()> {
    let (found, mut records_of_session) =
        (&mut removed.entries, HashMap::<String, HashMap<Id, Id>>::new());
    for day in log::days(lock)? {
        let mut add = |entry: Entry, removal: &mut Removal| {
            let id = Id::from_label(&entry.label(day));
            found.push(ShownEntry {
                text: text::excerpt(&entry.text, 100),
                ..ShownEntry::new(day, &entry)
            });
            let record = entry.session().and_then(|session| {
                let records = records_of_session.entry(session.to_owned()).or_insert_with(|| {
                    let claims = ingest::load_session(lock, session).progress.claims;
                    claims.iter().map(|claim| (claim.entry, claim.record)).collect()
                });
                records.get(&id).copied()
            });
            let pending = if record.is_some() { None } else { pending_of(lock, day, &entry) };
            removal.lines.push(Forgotten::Message {
                id,
                pending: pending.map(|pending| pending.without_text()),
            });
            removal.lines.extend(record.map(|id| Forgotten::Message { id, pending: None }));
            removal.ids.extend([id].into_iter().chain(record));
            // The host makes its title of what was said.
            removal.ids.extend(entry.session().map(Checkpoint::title_id));
            removal.days.insert(day);
            for request in PinRequest::in_entry(day, &entry) {
                // A checkpoint may still quote a pin that has been removed since.
                removal.ids.insert(Id::from_label(&request.pin.id));
                removal.pin_ids.push(request.pin.id.clone());
                let session = entry.session().unwrap_or_default();
                removal.pins.extend(request.repeats().map(|meaning| (session.to_owned(), meaning)));
            }
        };
        log::read(&lock.log(day), Mark::default(), |section| {
            section.each_entry(|parsed| {
                if selection.has_entry(&parsed.entry, day) {
                    add(parsed.entry, removal);
                }
            });
            section.each_edit(|edit, _| {
                if selection.has_edit(&edit, removal) {
                    removal.lines.push(Forgotten::Message { id: edit.id, pending: None });
                    removal.days.insert(day);
                    removed.edits.push(edit.path.into_owned());
                }
            });
        })?;
    }
    Ok(())
}
