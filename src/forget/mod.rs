//! Removes text from every place that holds it. A preview is the same work in a dry run.
//!
//! Ids go to `forgotten.txt` before their text goes, so a run that is cut short lets nothing come
//! back, and can be repeated. Everything is read without the lock, which is then taken for one file
//! at a time.

mod ids;
mod past;
mod secrets;

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use jiff::civil::Date;

use self::ids::with_whole_ids;
pub use self::past::PastOf;
pub use self::secrets::redact_secrets;
use crate::checkpoints::{self, Bullet, Checkpoint, CheckpointFormat};
use crate::home::owners::{Claim, Owners};
use crate::home::{
    Caches, Cutoff, Format, Home, Mark, PINS_FILE, SetFormat, Unwanted, disk, label, purge_file,
    state,
};
use crate::id::Id;
use crate::ingest;
use crate::log::{
    self, ActionKind, Digest, Entry, Forgotten, LogFormat, LogItem, Pending, PlacedEntry,
    ShownEntry, TextEnds, forgotten,
};
use crate::pins::{self, Meaning, Pin, PinFile, PinFormat, PinRequest};
use crate::text::fold;
use crate::trace::OrTrace;
use crate::{sync, text};

/// What the person wants forgotten.
#[derive(Default)]
pub struct Selection {
    pub ids: HashSet<String>,
    /// Those of the entries whose whole exchange goes, with whatever that goes on to say.
    pub exchanges: HashSet<String>,
    pub session: Option<String>,
    pub past: Option<PastOf>,
    pub matching: Option<String>,
}

/// What went, or in a dry run would go.
#[derive(Default)]
pub struct Removed {
    /// With only the start of their text.
    pub entries: Vec<ShownEntry>,
    pub pins: Vec<Pin>,
    pub checkpoints: usize,
    pub actions: Vec<ActionKind>,
    /// The branches whose name has the text. Their entries stay, without that name.
    pub branches: BTreeSet<String>,
    /// The projects whose name has the text. That name stays.
    pub projects_named: BTreeSet<String>,
    /// The files in which the person's own prose has the text. They are not edited.
    pub files_named: Vec<PathBuf>,
}

impl Removed {
    /// Changes if anything more or less would go.
    pub fn version(&self) -> Id {
        let entries = self.entries.iter().map(|entry| &entry.id);
        let pins = self.pins.iter().map(|pin| &pin.id);
        let actions = self.actions.iter().flat_map(ActionKind::texts);
        entries.chain(pins).chain(actions).fold(Id::default(), Id::and)
    }
}

/// The person's selection, and all that has been found to go with it.
#[derive(Default)]
struct Removal {
    selection: Selection,
    /// Of entries, of the records that claimed them, and of what checkpoints quote of them.
    ids: HashSet<Id>,
    /// The logs that hold any of it.
    logs: BTreeSet<PathBuf>,
    /// For `forgotten.txt`.
    lines: Vec<Forgotten>,
    /// The pins that the entries ask for, with their session.
    asked_pins: HashSet<(String, Meaning)>,
    /// The ids that those were given. A checkpoint may still quote one that was removed since.
    asked_pin_ids: Vec<String>,
    /// For each session, how its entries that go begin. A checkpoint that another machine has imported
    /// quotes them under other ids.
    openings: HashMap<String, HashSet<String>>,
    /// The entries and pins that stay.
    kept: HashSet<Id>,
    /// The sessions of which a whole exchange goes.
    lose_exchanges: HashSet<String>,
    /// The lines of checkpoints that go.
    quoted: HashSet<Id>,
    /// The pins that go.
    pin_ids: HashSet<String>,
}

impl Unwanted for Removal {
    fn has_id(&self, id: Id) -> bool {
        self.ids.contains(&id) || self.quoted.contains(&id)
    }

    fn spares(&self, id: Id) -> bool {
        self.kept.contains(&id)
    }

    fn has_pin(&self, id: &str) -> bool {
        self.pin_ids.contains(id)
    }

    fn has_session(&self, session: &str) -> bool {
        self.selection.session.as_deref() == Some(session)
    }

    fn cutoff(&self, label: Option<&str>) -> Option<Cutoff> {
        self.selection.past.as_ref()?.cutoff(label)
    }

    fn strike_claims(&self, owners: &Owners) -> Vec<Claim> {
        let past = self.selection.past.as_ref();
        owners
            .claims()
            .filter(|claim| past.is_some_and(|it| it.has_claim(claim)))
            .cloned()
            .collect()
    }

    fn has_branch(&self, branch: &str) -> bool {
        self.has_text(branch)
    }

    fn has_text(&self, text: &str) -> bool {
        let needle = self.selection.matching.as_ref();
        needle.is_some_and(|needle| fold::folded(text).contains(needle))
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
    fn with_folded_text(self) -> Result<Self> {
        let matching = self.matching.as_deref().map(fold::folded);
        if [&matching, &self.session]
            .iter()
            .any(|value| value.as_ref().is_some_and(String::is_empty))
        {
            bail!("--matching and --session need some text; an empty one would match everything");
        }
        Ok(Self { matching, ..self })
    }
}

/// `host_has` says whether a host keeps a transcript of a session, which an import could bring in.
pub fn remove(
    home: &Home,
    selection: Selection,
    host_has: &dyn Fn(&str) -> bool,
) -> Result<Removed> {
    let selection = selection.with_folded_text()?;
    drop(log::lock(home)?);
    let mut removal = Removal::new(with_whole_ids(home, selection, host_has)?);
    let mut removed = Removed::default();
    find_in_logs(home, &mut removal, &mut removed)?;
    removed.pins = find_pins(home, &mut removal)?;
    find_in_checkpoints(home, &mut removal)?;
    removed.files_named = prose_with_text(home, &removal)?;

    let sessions: BTreeSet<_> =
        removed.entries.iter().filter_map(|entry| entry.session.as_deref()).collect();
    for session in sessions {
        removal.keep_out(Checkpoint::title_id(session));
    }
    removal.lines.extend(removal.selection.past.iter().flat_map(|past| past.lines(home)));
    removal.lines.extend(removal.selection.session.clone().map(Forgotten::Session));
    removal.lines.extend(removed.branches.iter().map(|branch| Forgotten::Branch(Id::of(branch))));
    removed.checkpoints = purge_everywhere(home, &removal.lines, &removal.logs, &removal)?;
    Ok(removed)
}

/// Adds the lines to `forgotten.txt`, and purges. Returns how many checkpoints changed.
fn purge_everywhere(
    home: &Home,
    lines: &[Forgotten],
    logs: &BTreeSet<PathBuf>,
    unwanted: &dyn Unwanted,
) -> Result<usize> {
    forgotten::append_many(home, lines, sync::note_forgetting)?;

    purge_file(home, &PinFormat, &home.pins(), unwanted)?;
    // A running session writes its checkpoint from its state, so that comes first.
    ingest::purge_state(home, unwanted)?;
    let mut changed = 0;
    for path in checkpoints::all(home)? {
        changed += usize::from(purge_file(home, &CheckpointFormat, &path, unwanted)?);
    }
    if home.is_dry_run() {
        return Ok(changed);
    }
    // The logs come last, so that a run which is cut short finds the same entries again.
    Caches::clear(&home.lock()?)?;
    let listed: HashSet<_> = lines.iter().filter_map(Forgotten::message_id).collect();
    for path in logs {
        purge_file(home, &LogFormat, path, unwanted)?;
        log::receipts::withdraw(&home.lock()?, path, |id| listed.contains(&id))?;
    }
    sync::purge_removed(home, unwanted)?;
    purge_file(home, &SetFormat, &home.projects(), unwanted)?;
    // A reader that began before the logs were purged must not save what it has read.
    Caches::clear(&home.lock()?)?;
    home.remove_leftovers().map(|()| changed)
}

/// The logs, those that a person has moved or copied, and the earlier versions that
/// `sync` has kept.
fn all_logs(home: &Home) -> Result<Vec<(Date, PathBuf)>> {
    let mut logs: Vec<_> = log::days(home)?.into_iter().map(|day| (day, home.log(day))).collect();
    logs.extend(log::set_aside(home));
    let kept = sync::removed_files(home)?.into_iter();
    logs.extend(kept.filter_map(|(file, path)| Some((file.day()?, path))));
    Ok(logs)
}

/// The identity files, what stands between the pins, and an editor's backups of either.
fn prose_with_text(home: &Home, removal: &Removal) -> Result<Vec<PathBuf>> {
    let mut files = [disk::children(&home.root)?, disk::children(&home.identity())?].concat();
    files.retain(|path| {
        let is_markdown = path.file_name().is_some_and(|it| it.to_string_lossy().contains(".md"));
        let text = || {
            let text = home.read_text(path).or_trace()??;
            if *path == home.pins() {
                PinFormat.purge(home, path, &text, removal)
            } else {
                Some(text)
            }
        };
        is_markdown && text().is_some_and(|text| removal.has_text(&text))
    });
    Ok(files)
}

/// A command or a to-do is no log entry, but would come back from the transcript just the same.
fn find_in_checkpoints(home: &Home, removal: &mut Removal) -> Result<()> {
    let mut quoted = BTreeSet::new();
    for path in checkpoints::all(home)? {
        let Some(Checkpoint { activity, pins, session, .. }) = checkpoints::load(home, &path)?
        else {
            continue;
        };
        for bullet in activity.sections().into_iter().flat_map(|(_, list)| list).chain(&pins) {
            let is_of_twin = !removal.kept.contains(&bullet.id)
                && removal
                    .openings
                    .get(&session)
                    .is_some_and(|openings| openings.contains(&bullet.opening()));
            // A to-do does not say which exchange wrote it.
            let may_be_of_exchange =
                removal.lose_exchanges.contains(&session) && activity.todos.contains(bullet);
            let goes = bullet.is_among(removal) || is_of_twin || may_be_of_exchange;
            if !goes || bullet.id == Id::default() || removal.has_id(bullet.id) {
                continue;
            } else if removal.spares(bullet.id) {
                removal.lines.push(Forgotten::Quote(bullet.quote_id(&state::file_stem(&session))));
            } else {
                quoted.insert(bullet.id);
            }
        }
    }
    for id in quoted {
        removal.keep_out(id);
        removal.quoted.insert(id);
    }
    Ok(())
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
    let mut found = HashSet::new();
    for (day, path) in all_logs(home)? {
        log::read(&path, Mark::default(), |section| {
            for item in section.items() {
                if !item.is_among(day, removal) {
                    removal.kept.extend(item.id());
                    note_names(&item, &path, removal, removed);
                    continue;
                }
                removal.logs.insert(path.clone());
                if item.id().is_some_and(|id| !found.insert(id)) {
                    continue;
                }
                match item {
                    LogItem::Entry(PlacedEntry { entry, .. }) => {
                        let text = text::excerpt(&entry.text, 100);
                        removed.entries.push(ShownEntry { text, ..ShownEntry::new(day, &entry) });
                        add_entry(home, removal, day, &entry, record_of(&entry));
                    }
                    LogItem::Action(action, _) => {
                        removal.keep_out(action.id);
                        if let ActionKind::Ran(ran) = &action.kind {
                            removal.openings.entry(action.session.to_string()).or_default().insert(
                                Bullet { id: action.id, text: ran.command.clone() }.opening(),
                            );
                        }
                        removed.actions.push(action.kind);
                    }
                }
            }
        })?;
    }
    Ok(())
}

/// An item that stays may still have the text in the name of its branch or its project.
fn note_names(item: &LogItem, log: &Path, removal: &mut Removal, removed: &mut Removed) {
    removed.projects_named.extend(
        item.project().map(label::path).filter(|name| removal.has_text(name)).map(str::to_owned),
    );
    if let LogItem::Entry(placed) = item
        && let Some(branch) = &placed.entry.origin.branch
        && removal.has_branch(branch)
    {
        removed.branches.insert(branch.to_string());
        removal.logs.insert(log.to_owned());
    }
}

/// `record` is the one that has claimed the entry, if that is known.
fn add_entry(home: &Home, removal: &mut Removal, day: Date, entry: &Entry, record: Option<Id>) {
    let id = entry.id_on(day);
    let pending = if record.is_some() { None } else { entry.pending(home, day) };
    let pending = pending.map(Pending::without_text);
    removal.lines.push(Forgotten::Message { id, pending: pending.clone() });
    if entry.begins_exchange() && removal.selection.exchanges.contains(&entry.label(day)) {
        removal.lose_exchanges.extend(entry.session().map(str::to_owned));
        removal.lines.push(Forgotten::Prompt { id, pending });
        removal.lines.extend(record.map(|id| Forgotten::Prompt { id, pending: None }));
    }
    if let Some(record) = record {
        removal.keep_out(record);
    }
    if let Some((session, at)) = entry.session().zip(entry.instant()) {
        for quote in ingest::quotes_of(entry) {
            if removal.openings.entry(session.to_owned()).or_default().insert(quote.opening()) {
                removal.lines.push(Forgotten::Quote(quote.quote_id(&state::file_stem(session))));
            }
        }
        if entry.origin.digest.is_none() && entry.origin.decision.is_none() {
            let digest = Digest::of(&entry.text).shortened();
            let twin = Pending {
                id,
                session: session.to_owned(),
                role: entry.role,
                at,
                turn: None,
                digest,
                ends: TextEnds::default(),
            };
            removal.lines.push(Forgotten::Twin(twin));
        }
    }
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
    for (_, path) in sync::removed_files(home)?.iter().filter(|(file, _)| file.name == PINS_FILE) {
        pins.extend(PinFile::of(home.read_text(path)?.unwrap_or_default(), home).pins());
    }
    let mut ids: BTreeSet<_> = removal.asked_pin_ids.iter().map(|id| Id::from_label(id)).collect();
    let mut found = HashSet::new();
    let staying = pins.iter().filter(|pin| !removal.takes(pin)).map(|pin| Id::from_label(&pin.id));
    removal.kept.extend(Vec::from_iter(staying));
    pins.retain(|pin| removal.takes(pin) && found.insert(pin.id.clone()));
    removal.lines.extend(pins.iter().map(|pin| Forgotten::Pin(pin.id.clone())));
    removal.pin_ids.extend(found);
    ids.extend(pins.iter().map(|pin| Id::from_label(&pin.id)));
    removal.ids.extend(&ids);
    // Another machine's checkpoint may quote the pin, and knows it only by its own id.
    for id in ids {
        removal.keep_out(id);
    }
    Ok(pins)
}
