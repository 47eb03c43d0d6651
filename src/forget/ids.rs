//! Works out which entries, pins and sessions the person's ids stand for.

use std::collections::{BTreeSet, HashMap};

use anyhow::{Result, bail};

use super::Selection;
use crate::home::{Home, Mark, Scope, state};
use crate::id::{Id, Prefix};
use crate::ingest::PayloadMessage;
use crate::log::{self, About, Forgotten, ForgottenList};
use crate::pins::PinFile;
use crate::{sessions, text};

/// Completes each id from its start. One that fits nothing is an error, unless it was forgotten
/// before.
pub fn with_whole_ids(
    home: &Home,
    mut selection: Selection,
    host_has: &dyn Fn(&str) -> bool,
) -> Result<Selection> {
    let earlier = ForgottenList::open(home)?;
    if let Some(typed) = selection.session.take() {
        let was_forgotten =
            earlier.lines(About::Session(&typed))?.contains(&Forgotten::Session(typed.clone()));
        let is_whole =
            was_forgotten || state::session_path(home, &typed).exists() || host_has(&typed);
        let is_waiting = || {
            state::spooled::<PayloadMessage>(home)
                .any(|(_, message)| message.is_some_and(|message| message.session == typed))
        };
        selection.session = Some(
            match if is_whole { None } else { sessions::find_session(home, &typed, &Scope::All)? } {
                Some((session, _)) => session,
                None if is_whole || is_waiting() => typed,
                None => {
                    bail!("no session has the id {typed}; `klaus-hook sessions --all` lists them")
                }
            },
        );
    }
    let typed: Vec<_> = selection.ids.drain().collect();
    let mut prefixes: HashMap<_, _> =
        typed.iter().map(|typed| (typed.as_str(), Prefix::new(typed))).collect();
    // Ids can be given by the thousand, so each entry looks up its own starts.
    let lengths: BTreeSet<_> = typed.iter().map(String::len).collect();
    let mut offer = |id: &str, said: &str| {
        for start in lengths.iter().filter_map(|&length| id.get(..length)) {
            if let Some(prefix) = prefixes.get_mut(start) {
                prefix.offer(id, || text::excerpt(said, 40));
            }
        }
    };
    if !typed.is_empty() {
        for pin in PinFile::load(home)?.pins().iter() {
            offer(&pin.id, &pin.text);
        }
        for (day, path) in super::all_logs(home)? {
            log::read(&path, Mark::default(), |section| {
                for parsed in section.entries() {
                    offer(&parsed.entry.label(day), &parsed.entry.text);
                }
            })?;
        }
    }
    for (typed, prefix) in prefixes {
        let was_forgotten = !earlier.lines(About::Id(Id::from_label(typed)))?.is_empty()
            || !earlier.lines(About::Pin(typed))?.is_empty();
        match if was_forgotten { Some(typed.to_owned()) } else { prefix.resolve()? } {
            Some(id) => _ = selection.ids.insert(id),
            None => bail!(
                "no entry or pin has the id {typed}; `klaus-hook search` and `klaus-hook show` give ids, and a session's takes --session"
            ),
        }
    }
    Ok(selection)
}
