//! Keeps an exchange out of recall. It stays in the log, and in search.

use std::collections::{BTreeSet, HashMap};

use anyhow::Result;
use jiff::civil::Date;

use crate::home::{Home, Lock, Scope};
use crate::id::Id;
use crate::log::{Forgotten, ForgottenList, Muting, ShownEntry, forgotten};

/// Mutes the exchange around an entry, or undoes that. Returns it, and whether anything changed.
pub fn set_muted(lock: &Lock, typed: &str, is_muted: bool) -> Result<(Vec<ShownEntry>, bool)> {
    let exchange = super::exchange_around(lock, typed, &Scope::All)?;
    let list = ForgottenList::open(lock)?;
    let mut lines = Vec::new();
    for ShownEntry { id, date, .. } in &exchange {
        let entry = Id::from_label(id);
        let last = list.muting(entry)?;
        if last.is_some_and(|last| last.is_muted) != is_muted {
            let round = last.map_or(1, |last| last.round.saturating_add(1));
            lines.push(Forgotten::Muting(Muting {
                entry,
                is_muted,
                round,
                log: *date,
                on: lock.today(),
            }));
        }
    }
    forgotten::append(lock, &lines)?;
    Ok((exchange, !lines.is_empty()))
}

/// The first entry of each muted exchange, oldest first, with the day on which it was muted.
pub fn muted_exchanges(home: &Home) -> Result<Vec<(ShownEntry, Date)>> {
    let lines = forgotten::muted(home)?;
    let muted_on: HashMap<_, _> = lines.iter().map(|line| (line.entry, line.on)).collect();
    let mut muted = Vec::new();
    for day in lines.iter().map(|line| line.log).collect::<BTreeSet<_>>() {
        for exchange in super::exchanges_of(home, day, &Scope::All)? {
            let on =
                exchange.iter().find_map(|entry| muted_on.get(&Id::from_label(&entry.id))).copied();
            // The rest of an exchange that began before midnight is listed with its start.
            let goes_on = |(start, _): &(ShownEntry, Date)| {
                !exchange[0].begins_exchange()
                    && start.session == exchange[0].session
                    && start.date < day
            };
            if !muted.iter().any(goes_on) {
                muted.extend(exchange.into_iter().next().zip(on));
            }
        }
    }
    Ok(muted)
}
