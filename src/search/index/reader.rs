//! Reads an exchange from the markdown, where the index says that it is.

use anyhow::Result;
use jiff::civil::Date;

use super::indexer::{self, entry_hash};
use super::refresh::unreadable;
use super::{DocumentId, ExchangeKey, Index, Row};
use crate::home::{Home, Scope};
use crate::id::NameHash;
use crate::log::{self, Entry, Logs, Origin, PlacedEntry, Role, ShownEntry};
use crate::pins::{self, Pin, PinRequest};

/// From this hour on, a reply may be followed by more of its turn after midnight.
const LATE_HOUR: i8 = 22;

pub struct Exchange {
    pub key: ExchangeKey,
    /// A pin is its one entry.
    pub entries: Vec<ShownEntry>,
    /// For each entry, the offset of its section, and how many lines of that come before its text.
    pub offsets: Vec<(u64, usize)>,
    pub pin: Option<Pin>,
}

impl Exchange {
    fn followed_by(mut self, rest: Self) -> Self {
        self.entries.extend(rest.entries);
        self.offsets.extend(rest.offsets);
        self
    }

    pub fn last_reply(&self) -> Option<&ShownEntry> {
        self.entries.iter().rfind(|entry| entry.role == Role::Assistant)
    }

    pub fn texts(&self) -> impl Iterator<Item = &str> {
        self.entries.iter().map(|entry| &*entry.text)
    }

    pub fn bytes(&self) -> usize {
        self.texts().map(str::len).sum()
    }

    /// The branch that it ended on, unless that is `own`.
    pub fn other_branch(&self, own: Option<&str>) -> Option<&str> {
        let last = self.entries.iter().rev().find_map(|entry| entry.branch.as_deref());
        last.filter(|branch| Some(*branch) != own)
    }

    pub fn is_in_session_of(&self, other: &Self) -> bool {
        self.key.document == other.key.document
            && self.entries[0].session == other.entries[0].session
    }

    /// The pin that it is, or those that it asked for.
    pub fn pins(&self) -> Vec<Pin> {
        let asked = self.entries.iter().flat_map(|entry| {
            let origin = Origin {
                project: entry.project.as_deref().map(Into::into),
                author: entry.author.as_deref().map(Into::into),
                decision: entry.decision,
                ..Origin::default()
            };
            PinRequest::in_entry(
                entry.date,
                &Entry {
                    time: entry.time,
                    role: entry.role,
                    text: entry.text.as_str().into(),
                    origin,
                },
            )
        });
        self.pin.iter().cloned().chain(asked.map(|request| request.pin)).collect()
    }
}

pub struct ExchangeReader<'a> {
    home: &'a Home,
    index: &'a Index,
    scope: &'a Scope,
    logs: Logs<'a>,
    /// Recall asks whose an exchange is, and then reads it.
    latest: Option<(ExchangeKey, Vec<Row>)>,
    pins: Option<Vec<Pin>>,
}

impl<'a> ExchangeReader<'a> {
    pub fn new(home: &'a Home, index: &'a Index, scope: &'a Scope) -> Result<Self> {
        Ok(Self {
            home,
            index,
            scope,
            logs: Logs::open(home).map_err(unreadable)?,
            latest: None,
            pins: None,
        })
    }

    pub fn rows_of_exchange(&mut self, key: ExchangeKey) -> Result<&[Row]> {
        let known = self.latest.take().filter(|(latest, _)| *latest == key);
        let rows = known.map_or_else(|| self.index.rows_of_exchange(key), |(_, rows)| Ok(rows))?;
        Ok(&self.latest.insert((key, rows)).1)
    }

    /// A pin is muted with the exchange that made it.
    pub fn is_muted(&self, exchange: &Exchange) -> bool {
        let source = exchange.pin.iter().flat_map(|pin| &pin.entry);
        exchange
            .entries
            .iter()
            .map(|entry| &entry.id)
            .chain(source)
            .any(|id| self.logs.is_muted(id))
    }

    /// Only those of its entries that are still as they were indexed, in scope, and not forgotten.
    /// `None` if that leaves none. An exchange that goes on past midnight has a key in each log, and
    /// either gives all of it, under the earlier key.
    pub fn read(&mut self, key: ExchangeKey) -> Result<Option<Exchange>> {
        let Some(exchange) = self.read_part(key)? else { return Ok(None) };
        let (first, last) = (&exchange.entries[0], &exchange.entries[exchange.entries.len() - 1]);
        if first.session.is_none() || exchange.pin.is_some() {
            return Ok(Some(exchange));
        }
        let session = NameHash::of(first.session.as_deref());
        let of_session = |day: Date| {
            let sketches = self.index.sketches(DocumentId::of(day))?.into_iter();
            anyhow::Ok(Vec::from_iter(sketches.filter(|it| it.session == session).map(|it| it.key)))
        };
        if !first.begins_exchange() && of_session(first.date)?.first() == Some(&key) {
            let before = of_session(first.date.yesterday()?)?.pop();
            let start = before.map(|key| self.read_part(key)).transpose()?.flatten();
            return Ok(Some(match start {
                Some(start) => start.followed_by(exchange),
                None => exchange,
            }));
        }
        let may_go_on = last.role == Role::User || last.time.hour() >= LATE_HOUR;
        if may_go_on
            && of_session(first.date)?.last() == Some(&key)
            && let Some(&next) = of_session(first.date.tomorrow()?)?.first()
            && let Some(rest) = self.read_part(next)?
            && !rest.entries[0].begins_exchange()
        {
            return Ok(Some(exchange.followed_by(rest)));
        }
        Ok(Some(exchange))
    }

    /// The key of the exchange before this one in its session, on its day.
    pub fn key_before(&self, exchange: &Exchange) -> Result<Option<ExchangeKey>> {
        let Some(session) = exchange.entries[0].session.as_deref() else { return Ok(None) };
        let mut sketches = self.index.sketches(exchange.key.document)?;
        sketches.retain(|it| it.session == NameHash::of(Some(session)) && it.key < exchange.key);
        Ok(sketches.pop().map(|sketch| sketch.key))
    }

    fn read_part(&mut self, key: ExchangeKey) -> Result<Option<Exchange>> {
        let rows = self.rows_of_exchange(key)?.to_vec();
        let exchange = match key.document.day() {
            Some(day) => self.read_entries(key, day, &rows),
            None => self.read_pin(key, &rows),
        };
        Ok(Some(exchange.map_err(unreadable)?).filter(|exchange| !exchange.entries.is_empty()))
    }

    /// Whether the exchange made a pin that has since been corrected, or has ended.
    pub fn is_outdated(&mut self, exchange: &Exchange) -> Result<bool> {
        let made = exchange.pins();
        let today = self.home.today();
        let outdates = |pin: &Pin| {
            made.iter().any(|made| {
                pin.replaces.contains(&made.id) || pin.id == made.id && pin.has_expired(today)
            })
        };
        Ok(!made.is_empty() && self.all_pins().map_err(unreadable)?.iter().any(outdates))
    }

    fn all_pins(&mut self) -> Result<&[Pin]> {
        if self.pins.is_none() {
            self.pins = Some(pins::as_stored(self.home)?);
        }
        Ok(self.pins.as_deref().unwrap_or_default())
    }

    fn read_entries(&self, key: ExchangeKey, day: Date, rows: &[Row]) -> Result<Exchange> {
        let mut exchange = Exchange { key, entries: Vec::new(), offsets: Vec::new(), pin: None };
        let mut places: Vec<_> = rows.iter().map(|row| (row.offset, row.section_bytes)).collect();
        places.dedup();
        log::read_sections(&self.home.log(day), &places, |section| {
            for PlacedEntry { entry, text_span, .. } in section.entries() {
                let place = (section.offset, entry_hash(&entry));
                if rows.iter().any(|row| (row.offset, row.hash) == place)
                    && self.scope.admits(entry.project())
                    && !self.logs.hides(day, &entry)
                {
                    exchange.entries.push(ShownEntry::new(day, &entry));
                    exchange.offsets.push((
                        section.offset,
                        section.text[..text_span.start].matches('\n').count(),
                    ));
                }
            }
        })?;
        Ok(exchange)
    }

    fn read_pin(&mut self, key: ExchangeKey, rows: &[Row]) -> Result<Exchange> {
        let scope = self.scope;
        let is_indexed = |pin: &&Pin| {
            rows[0].hash == entry_hash(&indexer::as_entry(pin))
                && scope.admits(pin.project.as_deref())
        };
        let pin = self
            .all_pins()?
            .get(key.number as usize)
            .filter(|pin| !rows.is_empty() && is_indexed(pin))
            .cloned()
            .filter(|pin| !pin.is_among(&self.logs));
        let shown = |pin: &Pin| {
            let entry =
                ShownEntry::new(pin.date.unwrap_or(self.home.today()), &indexer::as_entry(pin));
            ShownEntry { session: pin.session.clone(), ..entry }
        };
        Ok(Exchange { key, entries: pin.iter().map(shown).collect(), offsets: vec![(0, 0)], pin })
    }
}
